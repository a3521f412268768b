//! Whether a signing request gets an agent's certificate.

use k8s_openapi::{api::certificates::v1::CertificateSigningRequest, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use keelson_api::{
    cluster::{Cluster, SyncMode},
    keys::annotation,
};

use super::{
    AGENTS, BOOTSTRAPPERS, JoiningCluster, SIGNER, USAGES, USER_PREFIX, cluster_of, secrets, x509::SigningRequest,
};
use crate::object::{meta::MetaExt, names::ClusterName};

/// A hub that Karmada installed lets the agent of this name write any role, so no cluster may register under it.
const RESERVED_NAME: &str = "rbac-generator";
/// A key usage that is allowed but not required. Karmada's agent asks for it.
const OPTIONAL_USAGE: &str = "key encipherment";

/// A well-formed CertificateSigningRequest from someone who may make it.
#[derive(Debug, PartialEq)]
pub enum AgentCsr {
    Register(ClusterName, JoiningCluster),
    Renew(ClusterName),
}

/// Why a request is denied. The requester reads the message, so none reveals anything about another cluster.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Denial {
    #[error("the request is not one PEM block of at most 16 KiB that holds a PKCS#10 request")]
    Unreadable,
    #[error("an agent's certificate must come from the signer {SIGNER}")]
    Signer,
    #[error("an agent's certificate may be used only for client auth, digital signature and key encipherment")]
    Usages,
    #[error("the subject must be exactly O={AGENTS}, CN={USER_PREFIX}<cluster>, with a valid name for the cluster")]
    Subject,
    #[error("an agent's certificate may have no alternative name or other extension")]
    Extensions,
    #[error("the request does not bear a valid ECDSA, RSA or Ed25519 signature of its own key")]
    Signature,
    #[error("only that agent itself, or a bootstrap token in the group {BOOTSTRAPPERS}, may ask for this identity")]
    Requester,
    #[error("the name {RESERVED_NAME} is reserved; register with `keelson register`, under another name")]
    ReservedName,
    #[error("the request does not describe the cluster that it is for; register with `keelson register`")]
    NoClusterInfo,
    #[error("the name {0} belongs to a different cluster; choose another name, or remove that cluster first")]
    NameTaken(ClusterName),
    #[error("this cluster is already a member under another name; remove that Cluster first")]
    OtherName,
    #[error("Cluster {0} is being deleted; register again once it is gone")]
    Leaving(ClusterName),
    #[error("the hub's Secret {0} is used for something else; choose another name")]
    SecretTaken(String),
    #[error("the hub has no Cluster {0} in Pull mode; register it again")]
    NotRegistered(ClusterName),
}

/// Whether a request still awaits a decision.
pub fn is_pending(csr: &CertificateSigningRequest) -> bool {
    let mut conditions = csr.status.iter().flat_map(|status| status.conditions.iter().flatten());
    !conditions.any(|condition| matches!(condition.type_.as_str(), "Approved" | "Denied" | "Failed"))
}

/// Checks a request without looking at the hub. `None` if it has nothing to do with agents.
pub fn review(csr: &CertificateSigningRequest) -> Option<Result<AgentCsr, Denial>> {
    let request = SigningRequest::parse(&csr.spec.request.0);
    let names_agent = request.as_ref().is_some_and(|SigningRequest { subject, .. }| {
        subject.common_names.iter().any(|name| name.starts_with(USER_PREFIX))
            || subject.organisations.iter().any(|name| name == AGENTS)
    });
    let is_from_member = csr.spec.signer_name == SIGNER && (is_in(csr, AGENTS) || is_in(csr, BOOTSTRAPPERS));
    (names_agent || is_from_member).then(|| check_request(csr, &request.ok_or(Denial::Unreadable)?))
}

fn check_request(csr: &CertificateSigningRequest, request: &SigningRequest) -> Result<AgentCsr, Denial> {
    let subject = &request.subject;
    let ([user], [group], 0) = (&*subject.common_names, &*subject.organisations, subject.others) else {
        return Err(Denial::Subject);
    };
    let name = cluster_of(user).ok_or(Denial::Subject)?;
    require(group == AGENTS, Denial::Subject)?;
    let mut usages: Vec<_> = csr.spec.usages.iter().flatten().filter(|usage| *usage != OPTIONAL_USAGE).collect();
    usages.sort();
    require(csr.spec.signer_name == SIGNER, Denial::Signer)?;
    require(usages == USAGES, Denial::Usages)?;
    require(!request.has_attributes, Denial::Extensions)?;
    require(request.is_signed, Denial::Signature)?;
    require(name.as_str() != RESERVED_NAME, Denial::ReservedName)?;

    let requester = csr.spec.username.as_deref().unwrap_or_default();
    if requester == user {
        return Ok(AgentCsr::Renew(name));
    }
    require(requester.starts_with("system:bootstrap:") && is_in(csr, BOOTSTRAPPERS), Denial::Requester)?;
    let joining = csr.metadata.annotation(annotation::APPLICANT).and_then(JoiningCluster::parse);
    Ok(AgentCsr::Register(name, joining.ok_or(Denial::NoClusterInfo)?))
}

/// The objects on the hub that decide whether an [`AgentCsr`] is approved.
pub struct HubRecords<'a> {
    /// The Cluster that already has the requested name.
    pub existing: Option<&'a Cluster>,
    /// The Clusters that have other names.
    pub others: &'a [&'a Cluster],
    /// Those of the name's [`secrets`] that exist.
    pub secrets: &'a [ObjectMeta],
}

impl AgentCsr {
    pub fn name(&self) -> &ClusterName {
        let (Self::Register(name, _) | Self::Renew(name)) = self;
        name
    }

    /// Checks that the name and its Secrets are free, or this cluster's own. A name is reserved by its Cluster, which
    /// the manager creates before it approves.
    pub fn check(&self, hub: &HubRecords) -> Result<(), Denial> {
        let is_pull = |cluster: &Cluster| cluster.spec.sync_mode == SyncMode::Pull;
        let (name, joining) = match self {
            Self::Renew(name) => {
                return require(hub.existing.is_some_and(is_pull), Denial::NotRegistered(name.clone()));
            }
            Self::Register(name, joining) => (name, joining),
        };
        if let Some(cluster) = hub.existing {
            require(is_pull(cluster) && cluster.spec.id == joining.id, Denial::NameTaken(name.clone()))?;
            return require(!cluster.metadata.is_deleting(), Denial::Leaving(name.clone()));
        }
        require(hub.others.iter().all(|other| other.spec.id != joining.id), Denial::OtherName)?;
        for reference in secrets(name.as_str()) {
            let mut used =
                hub.others.iter().flat_map(|other| [&other.spec.secret_ref, &other.spec.impersonator_secret_ref]);
            let stored = hub.secrets.iter().find(|secret| secret.name.as_ref() == Some(&reference.name));
            let is_foreign = stored.is_some_and(|secret| super::rights::owner(secret, name.as_str()).is_none());
            if is_foreign || used.any(|used| used.as_ref() == Some(&reference)) {
                return Err(Denial::SecretTaken(format!("{}/{}", reference.namespace, reference.name)));
            }
        }
        Ok(())
    }
}

fn is_in(csr: &CertificateSigningRequest, group: &str) -> bool {
    csr.spec.groups.iter().flatten().any(|name| name == group)
}

fn require(condition: bool, denial: Denial) -> Result<(), Denial> {
    if condition { Ok(()) } else { Err(denial) }
}
