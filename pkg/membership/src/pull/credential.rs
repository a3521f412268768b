//! An agent's certificate and key: how they are obtained, and the kubeconfig in which they are kept.

use std::{collections::BTreeMap, fmt, time::Duration};

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::{
    ByteString,
    api::{
        certificates::v1::{CertificateSigningRequest, CertificateSigningRequestSpec},
        core::v1::Secret,
    },
};
use keelson_api::keys::annotation;
use keelson_core::{
    cluster::registration::{self, JoiningCluster, approval},
    object::{meta::MetaExt, names::ClusterName},
};
use keelson_pki::{Certificate, GenerateError, Key, Validity};
use keelson_runtime::cause;
use kube::{
    Api, Client, Config,
    api::PostParams,
    config::{AuthInfo, Kubeconfig},
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::{discovery, token::random_word};
use crate::{registration::marked, server::POLL_PERIOD};

/// The member's Secret that holds the hub's kubeconfig, and the key within it.
pub const KUBECONFIG_SECRET: &str = "karmada-kubeconfig";

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum IssueError {
    #[error("cannot make a key and a signing request: {0}")]
    Key(#[from] GenerateError),
    #[error("the hub takes no signing request: {}", request_error_message(.0))]
    Request(Box<kube::Error>),
    #[error("the hub refused: {0}")]
    Denied(String),
    #[error("the hub has not approved the request {name} in {waited:?}; check that its manager runs agentcsrapproving")]
    NotApproved { name: String, waited: Duration },
    #[error("the hub has not signed the request {name} in {waited:?}; its kube-controller-manager must run csrsigning")]
    NotSigned { name: String, waited: Duration },
    #[error("the hub answered the request {0} with something other than this agent's certificate")]
    WrongCertificate(String),
}

/// Gives an API server's message alone, since kube's `Display` adds a dump of the whole status.
fn request_error_message(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        other => cause(other),
    }
}

#[derive(Clone)]
pub struct Credential {
    pub cluster: ClusterName,
    pub validity: Validity,
    /// The certificate and the key are PEM in base64, as a kubeconfig has them.
    certificate: String,
    key: SecretString,
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credential").field("cluster", &self.cluster).finish_non_exhaustive()
    }
}

impl Credential {
    /// Returns `None` unless the kubeconfig's user is an agent, with its certificate and key inline.
    pub fn of(user: &AuthInfo) -> Option<Self> {
        Self::new(user.client_certificate_data.clone()?, user.client_key_data.clone()?)
    }

    fn new(certificate: String, key: SecretString) -> Option<Self> {
        let leaf = Certificate::first_in(&BASE64_STANDARD.decode(&certificate).ok()?)?;
        let cluster = registration::cluster_of(leaf.subject().common_names.first()?)?;
        Some(Self { cluster, validity: leaf.validity(), certificate, key })
    }

    /// A copy of the hub's configuration that authenticates with this credential and no other.
    pub fn applied_to(&self, hub: &Config) -> Config {
        let mut config = hub.clone();
        config.auth_info = AuthInfo::default();
        config.auth_info.client_certificate_data = Some(self.certificate.clone());
        config.auth_info.client_key_data = Some(self.key.clone());
        config
    }

    /// Gets a certificate for a new key. With an `applicant`, `hub` must use a bootstrap token. Without one, it must be
    /// the agent itself, which renews its certificate.
    pub async fn obtain(
        hub: Client,
        cluster: &ClusterName,
        applicant: Option<&JoiningCluster>,
        lifetime: Duration,
        timeout: Duration,
    ) -> Result<Self, IssueError> {
        let api = Api::<CertificateSigningRequest>::all(hub);
        let key = Key::generate()?;
        let start = Instant::now();
        let failed = |error| IssueError::Request(Box::new(error));
        let request = signing_request(cluster, &key, applicant, lifetime)?;
        let mut csr = api.create(&PostParams::default(), &request).await.map_err(failed)?;
        let name = request.metadata.name.unwrap_or_default();
        loop {
            let is_pending = approval::is_pending(&csr);
            let status = csr.status.clone().unwrap_or_default();
            if let Some(ByteString(chain)) = status.certificate {
                let key = BASE64_STANDARD.encode(key.to_pem());
                let issued = Self::new(BASE64_STANDARD.encode(chain), key.into());
                return issued.filter(|issued| issued.cluster == *cluster).ok_or(IssueError::WrongCertificate(name));
            }
            let mut conditions = status.conditions.into_iter().flatten();
            if let Some(refusal) = conditions.find(|condition| matches!(condition.type_.as_str(), "Denied" | "Failed"))
            {
                return Err(IssueError::Denied(
                    refusal.message.unwrap_or(refusal.type_).replace(char::is_control, " "),
                ));
            }
            if start.elapsed() >= timeout {
                return Err(if is_pending {
                    IssueError::NotApproved { name, waited: timeout }
                } else {
                    IssueError::NotSigned { name, waited: timeout }
                });
            }
            sleep(POLL_PERIOD.max(start.elapsed() / 10)).await;
            csr = api.get(&name).await.map_err(failed)?;
        }
    }
}

fn signing_request(
    cluster: &ClusterName,
    key: &Key,
    applicant: Option<&JoiningCluster>,
    lifetime: Duration,
) -> Result<CertificateSigningRequest, GenerateError> {
    let request = keelson_pki::signing_request(key, registration::AGENTS, &registration::user(cluster.as_str()))?;
    // The name is random because tokens and agents may read any request that they can name, and this one may hold the
    // cluster's ID.
    let mut metadata = marked(&format!("{cluster}-{}", random_word(20).ok_or_else(GenerateError::no_randomness)?));
    metadata.set_annotation(annotation::APPLICANT, applicant.map(|applicant| json!(applicant).to_string()).as_deref());
    let spec = CertificateSigningRequestSpec {
        request: ByteString(request.into()),
        signer_name: registration::SIGNER.into(),
        usages: Some(registration::USAGES.map(String::from).into()),
        expiration_seconds: Some(lifetime.as_secs().try_into().unwrap_or(i32::MAX)),
        ..Default::default()
    };
    Ok(CertificateSigningRequest { metadata, spec, status: None })
}

/// The content of [`KUBECONFIG_SECRET`].
#[derive(Clone, Debug)]
pub struct AgentKubeconfig {
    hub: kube::config::Cluster,
    pub credential: Credential,
}

impl AgentKubeconfig {
    /// The configuration's proxy is left out, because it belongs to the machine on which this runs and not to the
    /// agent.
    pub fn new(hub: &Config, credential: Credential) -> Self {
        let mut entry =
            discovery::entry(&crate::registration::endpoint(hub), hub.root_cert.as_deref().unwrap_or_default());
        entry.certificate_authority_data.take_if(|data| data.is_empty());
        entry.tls_server_name.clone_from(&hub.tls_server_name);
        Self { hub: entry, credential }
    }

    /// Returns `None` unless the Secret holds a kubeconfig whose current user is an agent.
    pub fn read(secret: &Secret) -> Option<Self> {
        let text = str::from_utf8(&secret.data.as_ref()?.get(KUBECONFIG_SECRET)?.0).ok()?;
        let Kubeconfig { clusters, auth_infos, contexts, current_context, .. } = Kubeconfig::from_yaml(text).ok()?;
        let context = contexts.into_iter().find(|entry| Some(&entry.name) == current_context.as_ref())?.context?;
        let user = auth_infos.into_iter().find(|entry| Some(&entry.name) == context.user.as_ref())?.auth_info?;
        let hub = clusters.into_iter().find(|entry| entry.name == context.cluster)?.cluster?;
        Some(Self { hub, credential: Credential::of(&user)? })
    }

    /// Whether this kubeconfig is for `hub`. A hub may change its address or its CA, but is another hub if both differ.
    pub fn is_for(&self, hub: &Config) -> bool {
        let ours = discovery::authorities_of(&self.hub);
        self.has_address_of(hub) || hub.root_cert.iter().flatten().any(|authority| ours.contains(authority))
    }

    fn has_address_of(&self, hub: &Config) -> bool {
        self.hub.server.as_deref().is_some_and(|url| url.trim_end_matches('/') == crate::registration::endpoint(hub))
    }

    /// The whole file, private key included. It is JSON, which every reader of kubeconfigs takes.
    pub fn reveal(&self) -> String {
        let Credential { cluster, certificate, key, .. } = &self.credential;
        let user = json!({"client-certificate-data": certificate, "client-key-data": key.expose_secret()});
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "hub",
            "contexts": [{"name": "hub", "context": {"cluster": "hub", "user": cluster.as_str()}}],
            "clusters": [{"name": "hub", "cluster": self.hub}],
            "users": [{"name": cluster.as_str(), "user": user}],
        });
        format!("{kubeconfig:#}\n")
    }

    pub fn secret(&self) -> Secret {
        let data = BTreeMap::from([(KUBECONFIG_SECRET.into(), ByteString(self.reveal().into()))]);
        Secret { metadata: marked(KUBECONFIG_SECRET), data: Some(data), ..Secret::default() }
    }
}
