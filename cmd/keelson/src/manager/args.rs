//! The manager's flags, and the [`Options`] that they stand for.

use std::{path::PathBuf, sync::LazyLock};

use anyhow::{Context, anyhow, bail, ensure};
use clap::{
    ArgAction,
    builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser},
};
use http::Uri;
use keelson_api::policy::ClusterPurgeMode;
use keelson_cli::flags::address::{self, BindAddress};
use keelson_cli::{
    daemon::{ElectionFlags, ProbeFlags, ProcessFlags, RateFlags},
    flags::{
        self, GoDuration, List,
        controllers::{self, Controllers, Switch},
        gates::{self, Gates},
        ignored::Ignored,
    },
    program,
};
use keelson_controllers::{
    ApiOptions, ClusterTiming, Concurrency, Controller, DuplicatedStatus, Failover, LeaderElection, Options, Scope,
    WhenNoClusterFits,
};
use keelson_core::policy::scope::DEFAULT_SKIPPED_NAMESPACES;

use super::{admission::Admission, ignored};
use crate::cli::{Cli, Command};

static DEFAULT: LazyLock<Options> = LazyLock::new(Options::default);

#[derive(clap::Args)]
#[command(
    after_help = "Every other flag of karmada-controller-manager and karmada-scheduler is accepted with a warning."
)]
pub(crate) struct Args {
    /// The hub's kubeconfig [default: KUBECONFIG, else the pod's service account, else ~/.kube/config]
    #[arg(long, value_name = "FILE", value_parser = flags::path())]
    pub(super) kubeconfig: Option<PathBuf>,
    /// The hub's context [default: the current one]
    #[arg(long, visible_alias = "context", value_name = "NAME")]
    pub(super) karmada_context: Option<String>,
    /// The hub's address, in place of the kubeconfig's
    #[arg(long, value_name = "URL", value_parser = server)]
    pub(super) master: Option<Uri>,
    /// Holds the Leases, and is never propagated
    #[arg(long, value_name = "NAME", value_parser = flags::namespace)]
    #[arg(default_value_t = DEFAULT.system_namespace.clone())]
    system_namespace: String,
    /// The controllers to run: * for the usual ones, NAME for one, -NAME to leave one out
    #[arg(long, value_name = "LIST", value_parser = switches, default_value = "*")]
    controllers: Vec<List<Switch>>,
    /// How long the caches may take to sync at start, or 0 for the default
    #[arg(long, value_name = "DURATION", default_value_t = GoDuration(DEFAULT.sync_timeout))]
    cluster_cache_sync_timeout: GoDuration,
    /// Where the aggregated APIs (the cluster proxy, search and metrics) are served, or 0 for nowhere
    #[arg(long, value_name = "ADDRESS", value_parser = address::parse, default_value = "0")]
    api_bind_address: BindAddress,
    #[command(flatten)]
    process: ProcessFlags,
    #[command(flatten)]
    propagation: Propagation,
    #[command(flatten)]
    members: Members,
    #[command(flatten)]
    eviction: Eviction,
    #[command(flatten)]
    autoscaler: super::autoscaler::AutoscalerFlags,
    #[command(flatten)]
    capacity: super::capacity::CapacityFlags,
    #[command(flatten)]
    admission: Admission,
    #[command(flatten)]
    pub(super) ui: super::ui::UiFlags,
    #[command(flatten)]
    pub(super) cluster_profiles: super::cluster_profiles::ClusterProfileFlags,
    #[command(flatten)]
    election: ElectionFlags,
    /// The scheduler's Lease
    #[arg(long, value_name = "NAME", value_parser = flags::object_name)]
    #[arg(default_value_t = LeaderElection::default().scheduler_lease)]
    leader_elect_resource_name: String,
    #[command(flatten)]
    rates: RateFlags,
    #[command(flatten)]
    workers: Workers,
    #[command(flatten)]
    ignored: Ignored<ignored::Flags>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Propagation")]
struct Propagation {
    /// APIs to leave on the hub, separated by semicolons: GROUP, GROUP/VERSION or GROUP/VERSION/KIND,KIND
    #[arg(long, value_name = "APIS")]
    skipped_propagating_apis: Option<String>,
    /// Namespaces to leave on the hub, as regular expressions that match a whole name
    #[arg(long, value_name = "LIST", value_parser = flags::strings, default_value = DEFAULT_SKIPPED_NAMESPACES)]
    skipped_propagating_namespaces: Vec<List<String>>,
    /// Schedule the bindings that name this scheduler
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    #[arg(default_value_t = DEFAULT.scheduler_name.clone())]
    scheduler_name: String,
    /// Keep a copy in the clusters that are given no replicas
    #[arg(long)]
    enable_empty_workload_propagation: bool,
    /// What becomes of the copies when a placement no longer matches any cluster [default: hold]
    #[arg(long, value_name = "ACTION", value_parser = when_no_cluster_fits())]
    when_no_cluster_fits: Option<WhenNoClusterFits>,
    /// How many objects may leave a cluster at once without `keelson withdraw --approve`, or 0 for any number
    #[arg(long, value_name = "N", default_value_t = 0)]
    max_withdrawals: usize,
    /// How replicas are counted when each cluster runs them all: sum or slowest [default: sum]
    #[arg(long, value_name = "RULE")]
    duplicated_status: Option<DuplicatedStatus>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Members")]
struct Members {
    #[command(flatten)]
    probes: ProbeFlags,
    /// How long a Cluster's removal may stall before its remaining objects are abandoned
    #[arg(long, value_name = "DURATION", value_parser = GoDuration::positive)]
    #[arg(default_value_t = GoDuration(DEFAULT.clusters.removal_patience))]
    cluster_removal_patience: GoDuration,
    /// How often the Leases of pull members are checked
    #[arg(long, value_name = "DURATION", value_parser = GoDuration::positive)]
    #[arg(default_value_t = GoDuration(DEFAULT.clusters.monitor_period))]
    cluster_monitor_period: GoDuration,
    /// How long a pull member may be silent before Ready turns Unknown
    #[arg(long, value_name = "DURATION", value_parser = GoDuration::positive)]
    #[arg(default_value_t = GoDuration(DEFAULT.clusters.monitor_grace))]
    cluster_monitor_grace_period: GoDuration,
    /// The same, for a member that has never reported
    #[arg(long, value_name = "DURATION", value_parser = GoDuration::positive)]
    #[arg(default_value_t = GoDuration(DEFAULT.clusters.startup_grace))]
    cluster_startup_grace_period: GoDuration,
    /// How long a member may be not Ready before other clusters lose its endpoints
    #[arg(long, value_name = "DURATION", default_value_t = GoDuration(DEFAULT.endpoint_grace_period))]
    endpoint_grace_period: GoDuration,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Failover")]
struct Eviction {
    /// Move workloads off a cluster whose NoExecute taint they don't tolerate; needs --feature-gates=Failover=true
    #[arg(long)]
    enable_no_execute_taint_eviction: bool,
    /// False overrules the above
    #[arg(long, action = ArgAction::Set, default_value_t = true)]
    enable_taint_manager: bool,
    /// Whether the old copy goes at once or waits for a healthy new one, unless its policy says [default: Gracefully]
    #[arg(long, value_name = "MODE", value_parser = purge_mode())]
    no_execute_taint_eviction_purge_mode: Option<ClusterPurgeMode>,
    /// Evictions for taints in a second, or 0 to pause them
    #[arg(long, value_name = "RATE", value_parser = flags::non_negative)]
    #[arg(default_value_t = DEFAULT.failover.eviction_rate)]
    resource_eviction_rate: f64,
    /// How long an evicted copy waits for a healthy replacement
    #[arg(long, value_name = "DURATION", default_value_t = GoDuration(DEFAULT.failover.graceful_timeout))]
    graceful_eviction_timeout: GoDuration,
}

#[derive(clap::Args)]
struct Workers {
    /// Policies worked on at once
    #[arg(long, value_name = "N", value_parser = flags::workers, default_value_t = DEFAULT.concurrency.policies)]
    concurrent_propagation_policy_syncs: usize,
    /// Raises the above: both kinds share their workers
    #[arg(long, value_name = "N", value_parser = flags::workers)]
    concurrent_cluster_propagation_policy_syncs: Option<usize>,
    /// Templates worked on at once
    #[arg(long, value_name = "N", value_parser = flags::workers, default_value_t = DEFAULT.concurrency.templates)]
    concurrent_resource_template_syncs: usize,
    /// Bindings worked on at once
    #[arg(long, value_name = "N", value_parser = flags::workers, default_value_t = DEFAULT.concurrency.bindings)]
    concurrent_resourcebinding_syncs: usize,
    /// Raises the above: both kinds share their workers
    #[arg(long, value_name = "N", value_parser = flags::workers)]
    concurrent_clusterresourcebinding_syncs: Option<usize>,
    /// Works worked on at once, in each member
    #[arg(long, value_name = "N", value_parser = flags::workers, default_value_t = DEFAULT.concurrency.works)]
    concurrent_work_syncs: usize,
    /// Namespaces worked on at once
    #[arg(long, value_name = "N", value_parser = flags::workers, default_value_t = DEFAULT.concurrency.namespaces)]
    concurrent_namespace_syncs: usize,
    /// Clusters worked on at once
    #[arg(long, value_name = "N", value_parser = flags::workers, default_value_t = DEFAULT.concurrency.clusters)]
    concurrent_cluster_syncs: usize,
}

impl Args {
    /// Parses the flags that another command takes for a manager, after its `--`.
    pub(crate) fn from_flags<'a>(flags: impl IntoIterator<Item = &'a str>) -> anyhow::Result<Box<Self>> {
        let parsed = program::parse::<Cli>(["keelson", "manager"].into_iter().chain(flags));
        match parsed.map_err(|error| anyhow!(program::usage_error_message(&error))).context("after --")?.command {
            Command::Manager(args) => Ok(args),
            _ => bail!("expected the manager's flags after --"),
        }
    }

    pub(crate) fn names_hub(&self) -> bool {
        self.kubeconfig.is_some() || self.karmada_context.is_some() || self.master.is_some()
    }

    pub(crate) fn options(&self) -> anyhow::Result<Options> {
        let Self { process, propagation, members, rates, .. } = self;
        let controllers = Controllers::new(&self.controllers);
        let gates = process.gates();
        let is_on = |controller: &Controller| controllers.is_on(controller.name(), controller.is_default());
        let mut options = Options::default();
        options.system_namespace = self.system_namespace.clone();
        options.metrics_address = process.metrics_address();
        options.health_address = process.health_address();
        if !self.cluster_cache_sync_timeout.0.is_zero() {
            options.sync_timeout = self.cluster_cache_sync_timeout.0;
        }
        options.controllers = Controller::ALL.iter().copied().filter(is_on).collect();
        options.leader_election = self.leader_election()?;

        let skipped_apis = propagation.skipped_propagating_apis.as_deref().unwrap_or_default();
        options.scope = Scope::new(skipped_apis, &List::concat(&propagation.skipped_propagating_namespaces))?;
        options.preemption = gates.is_on(gates::PREEMPTION);
        options.dependencies = gates.is_on(gates::DEPENDENCIES);
        options.components = gates.is_on(gates::COMPONENTS);
        options.enforces_quotas = gates.is_on(gates::QUOTA_ENFORCEMENT);
        options.workload_affinity = gates.is_on(gates::WORKLOAD_AFFINITY);
        options.estimator = self.capacity.estimator();
        options.descheduler = self.capacity.descheduler();
        options.estimates_quotas = gates.is_on(gates::QUOTA_ESTIMATE);
        options.prevents_overcommit = gates.is_on(gates::OVERCOMMIT_PROTECTION);
        options.schedules_by_priority = gates.is_on(gates::PRIORITY);
        options.multi_cluster_services = gates.is_on(gates::MULTI_CLUSTER_SERVICE);
        options.endpoint_grace_period = members.endpoint_grace_period.0;
        options.autoscaler = self.autoscaler.settings();
        options.scheduler_name = propagation.scheduler_name.clone();
        options.propagate_empty_workloads = propagation.enable_empty_workload_propagation;
        options.when_no_cluster_fits = propagation.when_no_cluster_fits.unwrap_or_default();
        options.max_withdrawals = Some(propagation.max_withdrawals).filter(|limit| *limit > 0);
        options.duplicated_status = propagation.duplicated_status.unwrap_or_default();

        options.clusters = members.timing();
        options.resource_modeling = members.probes.resource_modeling();
        options.failover = self.eviction.failover(&gates);
        options.admission = self.admission.options();
        options.api = self.api_bind_address.0.map(ApiOptions::new);

        options.hub_rate_limit = rates.hub();
        options.member_rate_limit = rates.member();
        options.backoff = rates.backoff()?;
        options.concurrency = self.workers.concurrency();
        Ok(options)
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        let mut warnings: Vec<_> = self.ignored.warnings().chain(self.process.warnings(gates::HONOURED)).collect();
        warnings.extend(Controllers::new(&self.controllers).warning());
        warnings.extend(self.admission.warning());
        warnings.extend(self.ui.warning());
        if self.eviction.enable_no_execute_taint_eviction && !self.process.gates().is_on(gates::FAILOVER) {
            warnings
                .push("--enable-no-execute-taint-eviction does nothing without --feature-gates=Failover=true".into());
        }
        warnings
    }

    fn leader_election(&self) -> anyhow::Result<Option<LeaderElection>> {
        let Some(timing) = self.election.timing()? else { return Ok(None) };
        let mut election = LeaderElection::default();
        let name = &self.leader_elect_resource_name;
        ensure!(
            *name != election.controllers_lease,
            "--leader-elect-resource-name is the scheduler's Lease, and {name} is the controllers'"
        );
        election.namespace = self.election.namespace();
        election.scheduler_lease = name.clone();
        election.timing = timing;
        Ok(Some(election))
    }
}

impl Members {
    fn timing(&self) -> ClusterTiming {
        let mut timing = self.probes.timing();
        timing.removal_patience = self.cluster_removal_patience.0;
        timing.monitor_period = self.cluster_monitor_period.0;
        timing.monitor_grace = self.cluster_monitor_grace_period.0;
        timing.startup_grace = self.cluster_startup_grace_period.0;
        timing
    }
}

impl Eviction {
    fn failover(&self, gates: &Gates) -> Failover {
        let mut failover = Failover::default();
        failover.enabled = gates.is_on(gates::FAILOVER);
        failover.state_injection = gates.is_on(gates::STATE_INJECTION);
        failover.no_execute_eviction = self.enable_no_execute_taint_eviction && self.enable_taint_manager;
        failover.purge_mode = self.no_execute_taint_eviction_purge_mode.unwrap_or(failover.purge_mode);
        failover.eviction_rate = self.resource_eviction_rate;
        failover.graceful_timeout = self.graceful_eviction_timeout.0;
        failover
    }
}

impl Workers {
    fn concurrency(&self) -> Concurrency {
        let shared = |namespaced: usize, cluster_scoped: Option<usize>| namespaced.max(cluster_scoped.unwrap_or(0));
        let mut workers = Concurrency::default();
        workers.policies =
            shared(self.concurrent_propagation_policy_syncs, self.concurrent_cluster_propagation_policy_syncs);
        workers.templates = self.concurrent_resource_template_syncs;
        workers.bindings = shared(self.concurrent_resourcebinding_syncs, self.concurrent_clusterresourcebinding_syncs);
        workers.works = self.concurrent_work_syncs;
        workers.namespaces = self.concurrent_namespace_syncs;
        workers.clusters = self.concurrent_cluster_syncs;
        workers
    }
}

fn switches(text: &str) -> Result<List<Switch>, String> {
    let own: Vec<_> = Controller::ALL.iter().map(|controller| controller.name()).collect();
    controllers::parse(text, &own)
}

fn purge_mode() -> impl TypedValueParser<Value = ClusterPurgeMode> {
    PossibleValuesParser::new(["Gracefully", "Directly"])
        .map(|mode| if mode == "Directly" { ClusterPurgeMode::Directly } else { ClusterPurgeMode::Gracefully })
}

pub(super) fn server(text: &str) -> Result<Uri, &'static str> {
    let scheme = if text.contains("://") { "" } else { "https://" };
    let url = format!("{scheme}{text}").parse::<Uri>().ok();
    url.filter(|url| matches!(url.scheme_str(), Some("http" | "https"))).ok_or("expected an http or https URL")
}

fn when_no_cluster_fits() -> impl TypedValueParser<Value = WhenNoClusterFits> {
    PossibleValuesParser::new(["hold", "withdraw"])
        .map(|action| if action == "hold" { WhenNoClusterFits::Hold } else { WhenNoClusterFits::Withdraw })
}
