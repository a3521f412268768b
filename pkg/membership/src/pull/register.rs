use std::time::Duration;

use jiff::Timestamp;
use keelson_api::{
    cluster::{Cluster, READY},
    keys::namespace,
};
use keelson_core::{
    cluster::registration::JoiningCluster,
    object::{meta::MetaExt, names::ClusterName},
};
use kube::Config;
use tokio::time::{Instant, sleep};

use super::{AgentKubeconfig, Credential, Discovery, installation::Installation};
use crate::{
    Error, Refusal, Report, Side, Verb,
    registration::{self, ACCOUNT_PREFIX, IMPERSONATOR},
    server::{Journal, POLL_PERIOD, Server},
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
    pub image: String,
    pub replicas: u16,
    pub certificate_life: Duration,
    /// Whether the agent renews its certificate.
    pub renews: bool,
    /// How long to watch for the Cluster to become Ready. It is no failure if it doesn't.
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
pub async fn register(discovery: &Discovery, member: &Config, request: &RegisterRequest) -> Result<Registered, Error> {
    if format!("{ACCOUNT_PREFIX}{}", request.name) == IMPERSONATOR {
        return Err(Refusal::ReservedName { name: request.name.to_string() }.into());
    }
    let journal = Journal::new(request.dry_run);
    let member = Server::connect(Side::Member, member, &journal)?;
    let installation = Installation { member: &member, namespace: &request.namespace };
    let applicant = JoiningCluster {
        id: member.id().await?,
        api_endpoint: member.url.clone(),
        proxy_url: request.proxy_url.clone(),
        provider: request.provider.clone(),
        region: request.region.clone(),
        zones: request.zones.clone(),
    };
    let (mut config, url) = (discovery.hub.clone(), registration::endpoint(&discovery.hub));
    config.root_cert = Some(discovery.run().await.map_err(|cause| Error::Discovery { url, cause })?);
    let hub = Hub { config, journal: &journal, name: request.name.as_str() };

    let credential = match installation.kubeconfig().await? {
        Some(stored) if !stored.is_for(&hub.config) => {
            return Err(Refusal::OtherAgent { namespace: request.namespace.clone() }.into());
        }
        Some(stored) if hub.has_registered(&stored.credential, &applicant).await => Some(stored.credential),
        _ => hub.apply(discovery, &applicant, request).await?,
    };
    let kubeconfig = credential.map(|credential| AgentKubeconfig::new(&hub.config, credential));
    installation.store(kubeconfig.as_ref()).await?;
    installation.grant().await?;
    installation.deploy(request, &applicant).await?;

    let is_ready = match kubeconfig.as_ref().filter(|_| !request.dry_run) {
        Some(kubeconfig) => hub.is_ready_within(request.wait, &kubeconfig.credential).await?,
        None => false,
    };
    Ok(Registered { report: journal.report(), kubeconfig, is_ready })
}

/// The hub, once it is trusted.
struct Hub<'a> {
    config: Config,
    journal: &'a Journal,
    name: &'a str,
}

impl Hub<'_> {
    fn as_agent(&self, credential: &Credential) -> Result<Server<'_>, Error> {
        Server::connect(Side::Hub, &credential.applied_to(&self.config), self.journal)
    }

    /// Whether a new request would change nothing.
    async fn has_registered(&self, credential: &Credential, applicant: &JoiningCluster) -> bool {
        if credential.cluster.as_str() != self.name || credential.validity.left(Timestamp::now()).is_zero() {
            return false;
        }
        let Ok(hub) = self.as_agent(credential) else { return false };
        let Ok(Some(cluster)) = hub.all::<Cluster>().get(self.name).await else { return false };
        let is_ours = cluster.spec.id == applicant.id && !cluster.metadata.is_deleting();
        is_ours && applicant.cluster(self.name, Some(&cluster)) == cluster
    }

    async fn apply(
        &self,
        discovery: &Discovery,
        applicant: &JoiningCluster,
        request: &RegisterRequest,
    ) -> Result<Option<Credential>, Error> {
        self.journal.record(Side::Hub, Verb::Create, "a CertificateSigningRequest");
        if request.dry_run {
            return Ok(None);
        }
        let mut config = self.config.clone();
        config.auth_info.token = Some(discovery.token.reveal().into());
        let client = Server::connect(Side::Hub, &config, self.journal)?.client;
        let (life, patience) = (request.certificate_life, discovery.timeout);
        let credential = Credential::obtain(client, &request.name, Some(applicant), life, patience).await?;

        // An API server learns of a new role a moment after it is stored.
        let (hub, start) = (self.as_agent(&credential)?, Instant::now());
        loop {
            match hub.all::<Cluster>().get(self.name).await {
                Err(error) if error.has_code(403) && start.elapsed() < patience => sleep(POLL_PERIOD).await,
                Err(error) if error.has_code(403) => return Err(Error::NoRights),
                outcome => return outcome.map(|_| Some(credential)),
            }
        }
    }

    async fn is_ready_within(&self, wait: Duration, credential: &Credential) -> Result<bool, Error> {
        let (hub, start) = (self.as_agent(credential)?, Instant::now());
        loop {
            let status = hub.all::<Cluster>().get(self.name).await.ok().flatten().and_then(|cluster| cluster.status);
            let is_ready = status.is_some_and(|status| status.conditions.is_true(READY));
            if is_ready || start.elapsed() >= wait {
                return Ok(is_ready);
            }
            sleep(POLL_PERIOD).await;
        }
    }
}
