//! The agent's flags, and the [`AgentOptions`] that they stand for.

use std::{path::PathBuf, sync::LazyLock};

use anyhow::ensure;
use keelson_controllers::{AgentElection, AgentOptions, CertRotation, ReportSecrets, TunnelMode};
use keelson_core::object::names::ClusterName;

use crate::{
    daemon::{ElectionFlags, ProbeFlags, ProcessFlags, RateFlags},
    flags::{
        self, GoDuration, List,
        controllers::{self, Controllers, Switch},
        gates,
        ignored::{FlagTable, FlagType, Ignored},
    },
};

static DEFAULT: LazyLock<AgentOptions> = LazyLock::new(|| AgentOptions::new(""));

const CLUSTER_STATUS: &str = "clusterStatus";
const EXECUTION: &str = "execution";
const WORK_STATUS: &str = "workStatus";
const CERT_ROTATION: &str = "certRotation";
const ENDPOINT_SLICE_COLLECT: &str = "endpointsliceCollect";
const SERVICE_EXPORT: &str = "serviceExport";

/// The flags that only karmada-agent has, and that have no effect in Keelson.
struct IgnoredFlags;

impl FlagTable for IgnoredFlags {
    const ROWS: &[(FlagType, &str)] =
        &[(FlagType::Duration, "cluster-cache-sync-timeout"), (FlagType::Count, "concurrent-cluster-syncs")];
}

#[derive(clap::Args)]
#[command(after_help = "Every other flag of karmada-agent is accepted with a warning.")]
#[command(mut_arg("kube_api_qps", |arg| arg.default_value(DEFAULT.hub_rate_limit.per_second.to_string())))]
#[command(mut_arg("kube_api_burst", |arg| arg.default_value(DEFAULT.hub_rate_limit.burst.to_string())))]
pub struct Args {
    /// This member's name on the hub
    #[arg(long, value_name = "NAME")]
    cluster_name: ClusterName,
    /// The hub's kubeconfig
    #[arg(long, value_name = "FILE", value_parser = flags::path())]
    pub(super) karmada_kubeconfig: Option<PathBuf>,
    /// The hub's context [default: the current one]
    #[arg(long, value_name = "NAME")]
    pub(super) karmada_context: Option<String>,
    /// The member's kubeconfig [default: KUBECONFIG, else the pod's service account, else ~/.kube/config]
    #[arg(long, value_name = "FILE", value_parser = flags::path())]
    pub(super) kubeconfig: Option<PathBuf>,
    /// The controllers to run: * for the usual ones, NAME for one, -NAME to leave one out
    #[arg(long, value_name = "LIST", value_parser = switches, default_value = "*")]
    controllers: Vec<List<Switch>>,
    #[command(flatten)]
    process: ProcessFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
    #[command(flatten)]
    rotation: CertRotationFlags,
    #[command(flatten)]
    election: ElectionFlags,
    #[command(flatten)]
    rates: RateFlags,
    /// Works worked on at once
    #[arg(long, value_name = "N", value_parser = flags::workers, default_value_t = DEFAULT.concurrent_works)]
    concurrent_work_syncs: usize,
    #[command(flatten)]
    ignored: Ignored<IgnoredFlags>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The Cluster")]
struct ClusterFlags {
    /// Holds the reported credentials, on the hub and in the member
    #[arg(long, value_name = "NAME", value_parser = flags::namespace)]
    #[arg(default_value_t = DEFAULT.cluster_namespace.clone())]
    cluster_namespace: String,
    /// The member's address, for a cluster proxy that has no tunnel; propagation doesn't use it
    #[arg(long, value_name = "URL")]
    cluster_api_endpoint: Option<String>,
    /// A proxy on the way to that address
    #[arg(long, value_name = "URL")]
    proxy_server_address: Option<String>,
    /// The member's provider, for policies to select by
    #[arg(long, value_name = "NAME", value_parser = flags::label_value)]
    cluster_provider: Option<String>,
    /// The member's region, for policies to select by
    #[arg(long, value_name = "NAME", value_parser = flags::label_value)]
    cluster_region: Option<String>,
    /// The member's zones, for policies to select by
    #[arg(long, value_name = "LIST", value_parser = |text: &str| List::parse(text, flags::label_value))]
    cluster_zones: Vec<List<String>>,
    /// The member's tokens to store on the hub, or None [default: KubeCredentials,KubeImpersonator, unless
    /// --tunnel is given]
    #[arg(long, value_name = "LIST", value_parser = |text: &str| List::parse(text, reported_secret))]
    report_secrets: Vec<List<ReportSecrets>>,
    /// What the hub's users may do in the member, through the tunnel that the agent opens: full, read-only or off
    /// [default: full]
    #[arg(long, value_name = "MODE", value_parser = tunnel_mode)]
    tunnel: Option<TunnelMode>,
    #[command(flatten)]
    probes: ProbeFlags,
    /// The duration that the Cluster's Lease states
    #[arg(long, value_name = "DURATION", value_parser = GoDuration::positive)]
    #[arg(default_value_t = GoDuration(DEFAULT.lease_duration))]
    cluster_lease_duration: GoDuration,
    /// The share of that duration after which the Lease is renewed
    #[arg(long, value_name = "FRACTION", value_parser = renew_fraction, default_value_t = DEFAULT.lease_renew_fraction)]
    cluster_lease_renew_interval_fraction: f64,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Certificate rotation")]
struct CertRotationFlags {
    /// How often the certificate for the hub is looked at
    #[arg(long, value_name = "DURATION", value_parser = GoDuration::positive)]
    #[arg(default_value_t = GoDuration(CertRotation::default().check_period))]
    cert_rotation_checking_interval: GoDuration,
    /// The share of its life that is left when it is renewed
    #[arg(long, value_name = "FRACTION", value_parser = remaining_threshold)]
    #[arg(default_value_t = CertRotation::default().remaining_threshold)]
    cert_rotation_remaining_time_threshold: f64,
    /// The member's namespace that holds the Secret with the hub's kubeconfig
    #[arg(long, value_name = "NAME", value_parser = flags::namespace)]
    #[arg(default_value_t = CertRotation::default().kubeconfig_namespace)]
    karmada_kubeconfig_namespace: String,
}

impl Args {
    pub(super) fn options(&self) -> anyhow::Result<AgentOptions> {
        let Self { process, cluster, rates, .. } = self;
        // With neither flag, the hub's kubeconfig would default to the member's.
        ensure!(
            self.karmada_kubeconfig.as_ref().is_some_and(|path| !path.as_os_str().is_empty())
                || non_empty(&self.karmada_context).is_some(),
            "name the hub with --karmada-kubeconfig; --kubeconfig is the member"
        );
        let mut options = AgentOptions::new(self.cluster_name.as_str());
        options.metrics_address = process.metrics_address();
        options.health_address = process.health_address();
        options.leader_election = self.election.timing()?.map(|timing| {
            let mut election = AgentElection::default();
            election.namespace = self.election.namespace().unwrap_or(election.namespace);
            election.timing = timing;
            election
        });

        let controllers = Controllers::new(&self.controllers);
        options.reports_cluster = controllers.is_on(CLUSTER_STATUS, true);
        options.executes = controllers.is_on(EXECUTION, true);
        options.reflects_status = controllers.is_on(WORK_STATUS, true);
        options.collects_for_multi_cluster_services = controllers.is_on(ENDPOINT_SLICE_COLLECT, true);
        options.collects_for_service_exports = controllers.is_on(SERVICE_EXPORT, true);
        let rotates = controllers.is_on(CERT_ROTATION, DEFAULT.cert_rotation.is_some());
        options.cert_rotation = rotates.then(|| self.rotation.settings());

        options.cluster_namespace = cluster.cluster_namespace.clone();
        options.api_endpoint = non_empty(&cluster.cluster_api_endpoint);
        options.proxy_url = non_empty(&cluster.proxy_server_address);
        options.provider = non_empty(&cluster.cluster_provider);
        options.region = non_empty(&cluster.cluster_region);
        options.zones = List::concat(&cluster.cluster_zones);
        options.report_secrets = cluster.secrets();
        options.tunnel = cluster.tunnel.unwrap_or_default();
        options.clusters = cluster.probes.timing();
        options.resource_modeling = cluster.probes.resource_modeling();
        options.lease_duration = cluster.cluster_lease_duration.0;
        options.lease_renew_fraction = cluster.cluster_lease_renew_interval_fraction;

        options.hub_rate_limit = rates.hub();
        options.member_rate_limit = rates.member();
        options.backoff = rates.backoff()?;
        options.concurrent_works = self.concurrent_work_syncs;
        Ok(options)
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        // The agent follows the manager in this gate: it reports endpoints whenever it is asked.
        let flags = self.ignored.warnings().chain(self.process.warnings(&[gates::MULTI_CLUSTER_SERVICE]));
        flags.chain(Controllers::new(&self.controllers).warning()).collect()
    }
}

impl ClusterFlags {
    fn secrets(&self) -> ReportSecrets {
        // A token on the hub would be a way around the tunnel's limits.
        if self.report_secrets.is_empty() && self.tunnel.is_none() {
            return DEFAULT.report_secrets;
        }
        let named = List::concat(&self.report_secrets);
        ReportSecrets {
            credentials: named.iter().any(|secrets| secrets.credentials),
            impersonator: named.iter().any(|secrets| secrets.impersonator),
        }
    }
}

impl CertRotationFlags {
    fn settings(&self) -> CertRotation {
        let mut rotation = CertRotation::default();
        rotation.check_period = self.cert_rotation_checking_interval.0;
        rotation.remaining_threshold = self.cert_rotation_remaining_time_threshold;
        rotation.kubeconfig_namespace = self.karmada_kubeconfig_namespace.clone();
        rotation
    }
}

/// `karmadactl register` writes every flag, with an empty value for those that it wasn't given.
fn non_empty(flag: &Option<String>) -> Option<String> {
    flag.clone().filter(|text| !text.is_empty())
}

fn switches(text: &str) -> Result<List<Switch>, String> {
    controllers::parse(
        text,
        &[CLUSTER_STATUS, EXECUTION, WORK_STATUS, CERT_ROTATION, ENDPOINT_SLICE_COLLECT, SERVICE_EXPORT],
    )
}

fn reported_secret(name: &str) -> Result<ReportSecrets, &'static str> {
    match name {
        "KubeCredentials" => Ok(ReportSecrets { credentials: true, impersonator: false }),
        "KubeImpersonator" => Ok(ReportSecrets { credentials: false, impersonator: true }),
        "None" => Ok(ReportSecrets::default()),
        _ => Err("expected KubeCredentials, KubeImpersonator or None"),
    }
}

fn tunnel_mode(name: &str) -> Result<TunnelMode, &'static str> {
    match name {
        "full" => Ok(TunnelMode::Full),
        "read-only" => Ok(TunnelMode::ReadOnly),
        "off" => Ok(TunnelMode::Off),
        _ => Err("expected full, read-only or off"),
    }
}

fn renew_fraction(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| *share > 0.0 && *share < 1.0).ok_or("expected a number above 0 and below 1")
}

fn remaining_threshold(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("expected a number from 0 to 1")
}
