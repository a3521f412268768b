//! Adds a member in pull mode: obtains its agent's certificate from the hub, and installs the agent.

use std::time::Duration;

use jiff::Timestamp;
use keelson_api::meta::{StringMap, Taint};
use keelson_api::{
    cluster::{Cluster, READY},
    keys::namespace,
};
use keelson_core::{
    access::apis::AggregatedApi,
    cluster::registration::JoiningCluster,
    object::{meta::MetaExt, names::ClusterName},
};
use keelson_runtime::{
    api,
    server::{RequestError, Server, poll},
};
use kube::Config;

use super::{AgentKubeconfig, Credential, TokenDiscovery, installation::Installation};
use crate::{
    Error, PreconditionError, Report,
    registration::{self, ACCOUNT_PREFIX, IMPERSONATOR},
    report::ReportBuilder,
    server::{HUB, MEMBER, cluster_id, connect},
};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RegisterRequest {
    pub name: ClusterName,
    /// The member's namespace in which the agent runs.
    pub namespace: String,
    /// A proxy through which the hub could reach the member.
    pub proxy_url: String,
    pub provider: String,
    pub region: String,
    pub zones: Vec<String>,
    /// A Cluster that exists keeps its own labels and taints.
    pub labels: StringMap,
    pub taints: Vec<Taint>,
    pub image: String,
    pub replicas: u16,
    pub certificate_life: Duration,
    /// Whether the agent renews its certificate.
    pub renews: bool,
    /// How long to watch for the Cluster to become Ready. Registration succeeds even if it doesn't.
    pub wait: Duration,
    /// Reads and checks, and reports the writes without making them.
    pub dry_run: bool,
}

impl RegisterRequest {
    pub const DEFAULT_IMAGE: &str = "keelson";
    pub const DEFAULT_CERTIFICATE_LIFE: Duration = Duration::from_secs(365 * 24 * 60 * 60);
    pub const DEFAULT_WAIT: Duration = Duration::from_secs(20);

    pub fn new(name: ClusterName) -> Self {
        Self {
            name,
            namespace: namespace::DEFAULT_SYSTEM.into(),
            proxy_url: String::new(),
            provider: String::new(),
            region: String::new(),
            zones: Vec::new(),
            labels: StringMap::new(),
            taints: Vec::new(),
            image: Self::DEFAULT_IMAGE.into(),
            replicas: 1,
            certificate_life: Self::DEFAULT_CERTIFICATE_LIFE,
            renews: true,
            wait: Self::DEFAULT_WAIT,
            dry_run: false,
        }
    }
}

#[derive(Debug)]
#[non_exhaustive]
pub struct Registered {
    pub report: Report,
    /// `None` in a dry run that would have asked for a certificate.
    pub kubeconfig: Option<AgentKubeconfig>,
    /// Whether the agent has reported its cluster Ready.
    pub is_ready: bool,
}

/// Registers `member` in pull mode, and installs its agent. The certificate of an earlier run is kept while it works.
pub async fn register(
    discovery: &TokenDiscovery,
    member: &Config,
    request: &RegisterRequest,
) -> Result<Registered, Error> {
    if format!("{ACCOUNT_PREFIX}{}", request.name) == IMPERSONATOR {
        return Err(PreconditionError::ReservedName { name: request.name.to_string() }.into());
    }
    let report = ReportBuilder::default();
    let member = connect(MEMBER, member, request.dry_run, &report)?;
    let installation = Installation { member: &member, namespace: &request.namespace };
    let joining = JoiningCluster {
        id: cluster_id(&member).await?,
        api_endpoint: member.url().into(),
        proxy_url: request.proxy_url.clone(),
        provider: request.provider.clone(),
        region: request.region.clone(),
        zones: request.zones.clone(),
        labels: request.labels.clone(),
        taints: request.taints.clone(),
    };
    let url = registration::endpoint(&discovery.hub);
    let mut config = discovery.hub.clone();
    config.root_cert = Some(discovery.run().await.map_err(|source| Error::Discovery { url, source })?);
    let hub = TrustedHub { config, report: &report, name: request.name.as_str() };

    let credential = match installation.kubeconfig().await? {
        Some(stored) if !stored.is_for(&hub.config) => {
            return Err(PreconditionError::OtherAgent { namespace: request.namespace.clone() }.into());
        }
        Some(stored) if hub.has_registered(&stored.credential, &joining).await => Some(stored.credential),
        _ => hub.request_certificate(discovery, &joining, request).await?,
    };
    let has_tunnel = match &credential {
        Some(credential) => hub.offers_tunnels(credential).await?,
        None => false,
    };
    let kubeconfig = credential.map(|credential| AgentKubeconfig::new(&hub.config, credential));
    installation.store(kubeconfig.as_ref()).await?;
    installation.grant().await?;
    installation.deploy(request, &joining, has_tunnel).await?;

    let is_ready = if !request.dry_run
        && let Some(kubeconfig) = &kubeconfig
    {
        hub.is_ready_within(request.wait, &kubeconfig.credential).await?
    } else {
        false
    };
    Ok(Registered { report: report.build(), kubeconfig, is_ready })
}

/// The hub, with the CAs that discovery has verified.
struct TrustedHub<'a> {
    config: Config,
    report: &'a ReportBuilder,
    name: &'a str,
}

impl TrustedHub<'_> {
    fn as_agent(&self, credential: &Credential) -> Result<Server, Error> {
        Ok(Server::connect(HUB, &credential.applied_to(&self.config))?)
    }

    async fn offers_tunnels(&self, credential: &Credential) -> Result<bool, Error> {
        let hub = self.as_agent(credential)?;
        let path = format!("/apis/{}", AggregatedApi::Tunnel.api_version());
        match api::get(hub.connection(), &path, "application/json").await {
            Ok(_) => Ok(true),
            // An APIService whose server is down answers 503.
            Err(error) if error.status().is_some() => Ok(error.status().is_some_and(|status| status.code == 503)),
            Err(error) => Err(hub.error("ask whether it offers tunnels", error).into()),
        }
    }

    /// Whether this credential still works and the Cluster is as wanted, so that a new request would change nothing.
    async fn has_registered(&self, credential: &Credential, joining: &JoiningCluster) -> bool {
        if credential.cluster.as_str() != self.name || credential.validity.left(Timestamp::now()).is_zero() {
            return false;
        }
        let Ok(hub) = self.as_agent(credential) else { return false };
        let Ok(Some(cluster)) = hub.cluster_scoped::<Cluster>().get(self.name).await else { return false };
        let is_ours = cluster.spec.id == joining.id && !cluster.metadata.is_deleting();
        is_ours && joining.cluster(self.name, Some(&cluster)) == cluster
    }

    /// Returns once the new certificate has its rights. A dry run only reports the request, and returns `None`.
    async fn request_certificate(
        &self,
        discovery: &TokenDiscovery,
        joining: &JoiningCluster,
        request: &RegisterRequest,
    ) -> Result<Option<Credential>, Error> {
        self.report.add_change("create a CertificateSigningRequest", HUB);
        if request.dry_run {
            return Ok(None);
        }
        let mut config = self.config.clone();
        config.auth_info.token = Some(discovery.token.reveal().into());
        let client = Server::connect(HUB, &config)?.connection().client();
        let credential =
            Credential::obtain(client, &request.name, Some(joining), request.certificate_life, discovery.timeout)
                .await?;

        // An API server learns of a new role a moment after it is stored.
        let hub = self.as_agent(&credential)?;
        let clusters = hub.cluster_scoped::<Cluster>();
        let is_authorised = |read: &Result<_, RequestError>| !read.as_ref().is_err_and(RequestError::is_forbidden);
        match poll(discovery.timeout, || clusters.get(self.name), is_authorised).await {
            Ok(_) => Ok(Some(credential)),
            Err(error) if error.is_forbidden() => Err(Error::NoRights),
            Err(error) => Err(error.into()),
        }
    }

    async fn is_ready_within(&self, wait: Duration, credential: &Credential) -> Result<bool, Error> {
        let hub = self.as_agent(credential)?;
        let is_ready = || async {
            let status =
                hub.cluster_scoped::<Cluster>().get(self.name).await.ok().flatten().and_then(|cluster| cluster.status);
            status.is_some_and(|status| status.conditions.is_true(READY))
        };
        Ok(poll(wait, is_ready, |is_ready| *is_ready).await)
    }
}
