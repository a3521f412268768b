//! `keelson register` and `keelson unregister`.

use std::{
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, ensure};
use http::Uri;
use keelson_api::keys::namespace;
use keelson_cli::{
    flags::{
        self, GoDuration, List,
        ignored::{Ignored, Klog},
    },
    logging, output,
};
use keelson_core::object::names::ClusterName;
use keelson_membership::{
    UnjoinRequest,
    pull::{self, RegisterRequest, TokenDiscovery, UnregisterRequest},
};
use keelson_runtime::kubeconfig;
use kube::{Config, config::Kubeconfig};
use tokio_util::sync::CancellationToken;

use crate::{
    description,
    membership::{predict_unjoin, print_report, print_unjoin_outcome},
};

const INTERRUPTED: &str = "interrupted; run the same command again to finish";

#[derive(clap::Args)]
pub(crate) struct RegisterArgs {
    /// The hub's API server, as HOST:PORT or an https URL
    #[arg(value_parser = endpoint)]
    endpoint: Uri,
    /// A token from `keelson token create`
    // The token is checked later, because clap would quote a mistyped one in its error.
    #[arg(long, env = "KEELSON_TOKEN", hide_env_values = true)]
    token: String,
    /// The hash of the hub's certificate authority, as sha256:HEX
    #[arg(long, value_name = "LIST", value_parser = |text: &str| List::parse(text, pin))]
    discovery_token_ca_cert_hash: Vec<List<String>>,
    /// Go without that hash, and take whoever knows the token for the hub
    #[arg(long)]
    discovery_token_unsafe_skip_ca_verification: bool,
    /// How long the hub gets to answer, and again to issue the certificate
    #[arg(long, value_name = "DURATION", value_parser = GoDuration::positive, default_value = "30s")]
    discovery_timeout: GoDuration,
    /// The member's kubeconfig [default: KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE", value_parser = flags::path())]
    kubeconfig: Option<PathBuf>,
    /// The member's context [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The member's namespace for the agent
    #[arg(long, short, value_name = "NAME", value_parser = flags::namespace, default_value = namespace::DEFAULT_SYSTEM)]
    namespace: String,
    /// The cluster's name on the hub [default: that of the context's cluster]
    #[arg(long, value_name = "NAME")]
    cluster_name: Option<ClusterName>,
    #[arg(long, hide = true, value_parser = [namespace::CLUSTER])]
    cluster_namespace: Option<String>,
    /// The member's provider, for policies to select by
    #[arg(long, value_name = "NAME", value_parser = flags::label_value)]
    cluster_provider: Option<String>,
    /// The member's region, for policies to select by
    #[arg(long, value_name = "NAME", value_parser = flags::label_value)]
    cluster_region: Option<String>,
    /// The member's zones, for policies to select by
    #[arg(long, value_name = "LIST", value_parser = |text: &str| List::parse(text, flags::label_value))]
    cluster_zones: Vec<List<String>>,
    #[command(flatten)]
    description: description::Args,
    /// A proxy through which the hub could reach the member
    #[arg(long, value_name = "URL")]
    proxy_server_address: Option<String>,
    /// An image with `keelson` on its PATH
    #[arg(long, visible_alias = "image", value_name = "IMAGE", default_value = RegisterRequest::DEFAULT_IMAGE)]
    karmada_agent_image: String,
    /// How many agents run; one of them leads
    #[arg(long, value_name = "N", default_value_t = 1)]
    karmada_agent_replicas: u16,
    /// Whether the agent renews its certificate
    #[arg(long, default_value = "true", action = clap::ArgAction::Set)]
    enable_cert_rotation: bool,
    /// The life of each certificate, at least 600
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(600..=i32::MAX as u64))]
    #[arg(default_value_t = RegisterRequest::DEFAULT_CERTIFICATE_LIFE.as_secs())]
    cert_expiration_seconds: u64,
    /// Also write the agent's kubeconfig for the hub here, to run it outside the member
    #[arg(long, value_name = "FILE")]
    write_kubeconfig: Option<PathBuf>,
    /// How long to watch for the Cluster to become Ready [default: 20s, or 0 with --write-kubeconfig or no replicas]
    #[arg(long, value_name = "DURATION")]
    wait: Option<GoDuration>,
    /// Check the token and the hash, and list the writes without making them
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    klog: Ignored<Klog>,
}

#[derive(clap::Args)]
pub(crate) struct UnregisterArgs {
    /// The cluster's name on the hub
    name: ClusterName,
    /// A kubeconfig for the hub that may delete the Cluster, as the agent's may not
    #[arg(long, value_name = "FILE")]
    karmada_config: PathBuf,
    /// The hub's context [default: the current one]
    #[arg(long, value_name = "NAME")]
    karmada_context: Option<String>,
    /// The member's kubeconfig
    #[arg(long, value_name = "FILE")]
    cluster_kubeconfig: PathBuf,
    /// The member's context [default: the current one]
    #[arg(long, value_name = "NAME")]
    cluster_context: Option<String>,
    /// The member's namespace for the agent
    #[arg(long, short, value_name = "NAME", value_parser = flags::namespace, default_value = namespace::DEFAULT_SYSTEM)]
    namespace: String,
    /// The agent's Deployment
    #[arg(long, value_name = "NAME", value_parser = flags::object_name)]
    #[arg(default_value = UnregisterRequest::DEFAULT_DEPLOYMENT)]
    agent_name: String,
    /// The member's namespace for the accounts whose tokens the agent reported
    #[arg(long, value_name = "NAME", value_parser = flags::namespace, default_value = namespace::CLUSTER)]
    cluster_namespace: String,
    /// Leave everything that was propagated running in the member
    #[arg(long)]
    keep_resources: bool,
    /// How long the agent gets to withdraw the workloads
    #[arg(long, value_name = "DURATION", value_parser = GoDuration::positive)]
    #[arg(default_value_t = GoDuration(UnjoinRequest::DEFAULT_WAIT))]
    wait: GoDuration,
    /// Remove the Cluster anyway once the wait is over
    #[arg(long)]
    force: bool,
    /// Check everything and list the writes, without making them
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    klog: Ignored<Klog>,
}

pub(crate) async fn register(args: RegisterArgs, shutdown: CancellationToken) -> anyhow::Result<()> {
    logging::to_stderr()?;
    args.klog.warnings().for_each(|warning| output::warning(&warning));
    shutdown.run_until_cancelled(args.run()).await.context(INTERRUPTED)?
}

pub(crate) async fn unregister(args: UnregisterArgs, shutdown: CancellationToken) -> anyhow::Result<()> {
    logging::to_stderr()?;
    args.klog.warnings().for_each(|warning| output::warning(&warning));
    shutdown.run_until_cancelled(args.run()).await.context(INTERRUPTED)?
}

impl RegisterArgs {
    async fn run(&self) -> anyhow::Result<()> {
        let discovery = self.discovery()?;
        let member = kubeconfig::load(self.kubeconfig.as_deref(), self.context.as_deref()).await?;
        ensure!(
            member.cluster_url != discovery.hub.cluster_url || self.kubeconfig.is_some() || self.context.is_some(),
            "the current context is the hub itself; name the member with --kubeconfig or --context"
        );
        let request = self.request()?;
        let mut registered = pull::register(&discovery, &member, &request).await?;

        if !self.dry_run
            && let Some(path) = &self.write_kubeconfig
            && let Some(kubeconfig) = &registered.kubeconfig
        {
            write_private(path, &kubeconfig.reveal()).with_context(|| format!("cannot write {path:?}"))?;
        }
        if !registered.is_ready && !self.dry_run && !request.wait.is_zero() {
            let namespace = &self.namespace;
            registered.report.warnings.push(format!(
                "the agent has not reported yet; see `kubectl -n {namespace} describe pods -l app=karmada-agent` in the \
                 member, and check that it can pull the image {}",
                request.image
            ));
        }
        let outcome = if registered.report.changes.is_empty() { "had already registered" } else { "registered" };
        print_report(&registered.report, self.dry_run, &format!("cluster {} {outcome}", request.name))
    }

    fn discovery(&self) -> anyhow::Result<TokenDiscovery> {
        let pins = List::concat(&self.discovery_token_ca_cert_hash);
        ensure!(
            !pins.is_empty() || self.discovery_token_unsafe_skip_ca_verification,
            "--discovery-token-ca-cert-hash is missing; `keelson token create --print-register-command` prints it"
        );
        let token = self.token.parse().context("cannot use --token")?;
        let hub = kubeconfig::with_ambient_proxy(Config::new(self.endpoint.clone()))?;
        Ok(TokenDiscovery { hub, token, pins, timeout: self.discovery_timeout.0 })
    }

    fn request(&self) -> anyhow::Result<RegisterRequest> {
        let name = self.cluster_name.clone().or_else(|| self.name_in_context());
        let mut request =
            RegisterRequest::new(name.context("the context suggests no valid name; pass --cluster-name")?);
        request.namespace.clone_from(&self.namespace);
        request.proxy_url = self.proxy_server_address.clone().unwrap_or_default();
        request.provider = self.cluster_provider.clone().unwrap_or_default();
        request.region = self.cluster_region.clone().unwrap_or_default();
        request.zones = List::concat(&self.cluster_zones);
        request.labels = self.description.labels();
        request.taints = self.description.taints();
        request.image.clone_from(&self.karmada_agent_image);
        request.replicas = self.karmada_agent_replicas;
        request.renews = self.enable_cert_rotation;
        request.certificate_life = Duration::from_secs(self.cert_expiration_seconds);
        let expects_pod = self.write_kubeconfig.is_none() && request.replicas > 0;
        request.wait =
            self.wait.as_ref().map_or(if expects_pod { request.wait } else { Duration::ZERO }, |wait| wait.0);
        request.dry_run = self.dry_run;
        Ok(request)
    }

    fn name_in_context(&self) -> Option<ClusterName> {
        let file = self.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from).ok()?;
        let chosen = self.context.clone().or(file.current_context)?;
        file.contexts.into_iter().find(|named| named.name == chosen)?.context?.cluster.parse().ok()
    }
}

impl UnregisterArgs {
    async fn run(&self) -> anyhow::Result<()> {
        let hub = kubeconfig::load(Some(&self.karmada_config), self.karmada_context.as_deref()).await?;
        let member = kubeconfig::load(Some(&self.cluster_kubeconfig), self.cluster_context.as_deref()).await?;
        let mut removal = UnjoinRequest::new(self.name.clone());
        removal.namespace.clone_from(&self.cluster_namespace);
        removal.wait = self.wait.0;
        removal.force = self.force;
        removal.keep_resources = self.keep_resources;
        removal.dry_run = self.dry_run;
        let mut request = UnregisterRequest::new(removal);
        request.namespace.clone_from(&self.namespace);
        request.deployment.clone_from(&self.agent_name);

        let prediction = predict_unjoin(&hub, &request.removal).await;
        let report = pull::unregister(&hub, &member, &request).await?;
        print_unjoin_outcome(prediction, self.dry_run);
        let outcome = if report.changes.is_empty() { "is not a member" } else { "unregistered" };
        print_report(&report, self.dry_run, &format!("cluster {} {outcome}", self.name))
    }
}

/// Replaces the file in one step. Only its owner may read it.
fn write_private(path: &Path, text: &str) -> std::io::Result<()> {
    let path = std::path::absolute(path)?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(text.as_bytes())?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

fn endpoint(text: &str) -> Result<Uri, &'static str> {
    let url = if text.contains("://") { text.parse() } else { format!("https://{text}").parse::<Uri>() };
    let is_usable = |url: &Uri| url.scheme_str() == Some("https") && url.host().is_some_and(|host| !host.is_empty());
    url.ok().filter(is_usable).ok_or("expected HOST:PORT, or an https URL")
}

fn pin(text: &str) -> Result<String, &'static str> {
    let pin = text.to_ascii_lowercase();
    let is_valid = pin
        .strip_prefix("sha256:")
        .is_some_and(|hex| hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()));
    is_valid.then_some(pin).ok_or("expected sha256: and then 64 hexadecimal digits")
}
