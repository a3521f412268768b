//! The manager's flags, and the [`Options`] that they stand for.

use std::{path::PathBuf, sync::LazyLock};

use anyhow::ensure;
use clap::{
    ArgAction,
    builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser},
    value_parser,
};
use http::Uri;
use keelson_controllers::{
    Backoff, Concurrency, DuplicatedStatus, LeaderElection, LeaseTiming, Options, RateLimit, Scope, WhenNoClusterFits,
};
use keelson_core::scope::DEFAULT_SKIPPED_NAMESPACES;

use super::switches::{self, IGNORED_CONTROLLERS, IGNORED_GATES, Switch};
use crate::flags::{
    self, GoDuration, List,
    address::{self, BindAddress},
    ignored::{Components, Ignored, Klog},
};

static DEFAULT: LazyLock<Options> = LazyLock::new(Options::default);
static ELECTION: LazyLock<LeaderElection> = LazyLock::new(LeaderElection::default);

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
    /// Where /metrics is served, or 0 for nowhere
    #[arg(long, value_name = "ADDRESS", value_parser = address::parse, default_value = ":8080")]
    metrics_bind_address: BindAddress,
    /// Where /healthz and /readyz are served, or 0 for nowhere
    #[arg(long, value_name = "ADDRESS", value_parser = address::parse, default_value = ":10357")]
    health_probe_bind_address: BindAddress,
    /// The controllers to run: * for all, NAME for one, -NAME to leave one out
    #[arg(long, value_name = "LIST", value_parser = switches::controllers, default_value = "*")]
    controllers: Vec<List<Switch>>,
    /// PropagationPolicyPreemption=true lets a policy take templates from another
    #[arg(long, value_name = "GATE=BOOL,...", value_parser = switches::gates)]
    feature_gates: Vec<List<Switch>>,
    #[command(flatten)]
    propagation: Propagation,
    #[command(flatten)]
    members: Members,
    #[command(flatten)]
    election: Election,
    #[command(flatten)]
    pace: Pace,
    #[command(flatten)]
    ignored: Ignored<Components>,
    #[command(flatten)]
    klog: Ignored<Klog>,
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
    /// How replicas are counted when each cluster runs them all: sum or slowest [default: sum]
    #[arg(long, value_name = "RULE")]
    duplicated_status: Option<DuplicatedStatus>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Members")]
struct Members {
    /// How often each member is probed
    #[arg(long, value_name = "DURATION", value_parser = GoDuration::positive)]
    #[arg(default_value_t = GoDuration(DEFAULT.clusters.status_period))]
    cluster_status_update_frequency: GoDuration,
    /// How long a member must answer before it is Ready again
    #[arg(long, value_name = "DURATION", default_value_t = GoDuration(DEFAULT.clusters.success_threshold))]
    cluster_success_threshold: GoDuration,
    /// How long a member must fail before it stops being Ready
    #[arg(long, value_name = "DURATION", default_value_t = GoDuration(DEFAULT.clusters.failure_threshold))]
    cluster_failure_threshold: GoDuration,
    /// How long a Cluster's removal may stall before its remaining objects are abandoned
    #[arg(long, value_name = "DURATION", value_parser = GoDuration::positive)]
    #[arg(default_value_t = GoDuration(DEFAULT.clusters.removal_patience))]
    cluster_removal_patience: GoDuration,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Leader election")]
struct Election {
    /// Work only while holding the Leases, so that several replicas can run
    #[arg(long, action = ArgAction::Set, default_value_t = DEFAULT.leader_election.is_some())]
    leader_elect: bool,
    /// Where the Leases are [default: the system namespace]
    #[arg(long, value_name = "NAME", value_parser = flags::namespace)]
    leader_elect_resource_namespace: Option<String>,
    /// The scheduler's Lease
    #[arg(long, value_name = "NAME", value_parser = flags::object_name)]
    #[arg(default_value_t = ELECTION.scheduler_lease.clone())]
    leader_elect_resource_name: String,
    /// How long the others wait for a silent leader
    #[arg(long, value_name = "DURATION", default_value_t = GoDuration(ELECTION.timing.duration))]
    leader_elect_lease_duration: GoDuration,
    /// How long a leader goes on without a renewal
    #[arg(long, value_name = "DURATION", default_value_t = GoDuration(ELECTION.timing.renew_deadline))]
    leader_elect_renew_deadline: GoDuration,
    /// How often a Lease is renewed or tried for
    #[arg(long, value_name = "DURATION", value_parser = GoDuration::positive)]
    #[arg(default_value_t = GoDuration(ELECTION.timing.retry_period))]
    leader_elect_retry_period: GoDuration,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Rates and concurrency")]
struct Pace {
    /// Requests a second to the hub
    #[arg(long, value_name = "RATE", value_parser = flags::rate, default_value_t = DEFAULT.hub_rate_limit.per_second)]
    kube_api_qps: f64,
    /// Requests to the hub in one burst
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    #[arg(default_value_t = DEFAULT.hub_rate_limit.burst)]
    kube_api_burst: u32,
    /// Requests a second to each member
    #[arg(long, value_name = "RATE", value_parser = flags::rate)]
    #[arg(default_value_t = DEFAULT.member_rate_limit.per_second)]
    cluster_api_qps: f64,
    /// Requests to each member in one burst
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    #[arg(default_value_t = DEFAULT.member_rate_limit.burst)]
    cluster_api_burst: u32,
    #[arg(long, value_name = "DURATION", value_parser = GoDuration::positive)]
    #[arg(help = format!("The first delay before a retry [default: {}]", GoDuration(DEFAULT.backoff.base)))]
    rate_limiter_base_delay: Option<GoDuration>,
    #[arg(long, value_name = "DURATION", value_parser = GoDuration::positive)]
    #[arg(help = format!("The longest delay before a retry [default: {}]", GoDuration(DEFAULT.backoff.max)))]
    rate_limiter_max_delay: Option<GoDuration>,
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
    pub(super) fn options(&self) -> anyhow::Result<Options> {
        let Self { propagation, members, pace, .. } = self;
        let mut options = Options::default();
        options.system_namespace = self.system_namespace.clone();
        options.metrics_address = self.metrics_bind_address.0;
        options.health_address = self.health_probe_bind_address.0;
        options.controllers = switches::enabled_controllers(&List::concat(&self.controllers));
        options.preemption = switches::preemption(&List::concat(&self.feature_gates)).unwrap_or(options.preemption);
        options.leader_election = self.election.settings()?;

        let skipped_apis = propagation.skipped_propagating_apis.as_deref().unwrap_or_default();
        options.scope = Scope::new(skipped_apis, &List::concat(&propagation.skipped_propagating_namespaces))?;
        options.scheduler_name = propagation.scheduler_name.clone();
        options.propagate_empty_workloads = propagation.enable_empty_workload_propagation;
        options.when_no_cluster_fits = propagation.when_no_cluster_fits.unwrap_or_default();
        options.duplicated_status = propagation.duplicated_status.unwrap_or_default();

        options.clusters.status_period = members.cluster_status_update_frequency.0;
        options.clusters.success_threshold = members.cluster_success_threshold.0;
        options.clusters.failure_threshold = members.cluster_failure_threshold.0;
        options.clusters.removal_patience = members.cluster_removal_patience.0;

        options.hub_rate_limit = RateLimit { per_second: pace.kube_api_qps, burst: pace.kube_api_burst };
        options.member_rate_limit = RateLimit { per_second: pace.cluster_api_qps, burst: pace.cluster_api_burst };
        options.backoff = pace.backoff()?;
        options.concurrency = pace.concurrency();
        Ok(options)
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let controllers = List::concat(&self.controllers);
        let mut warnings: Vec<_> = self.ignored.warnings().chain(self.klog.warnings()).collect();
        warnings.extend(switches::warnings("controller", IGNORED_CONTROLLERS, &controllers));
        warnings.extend(switches::warnings("feature gate", IGNORED_GATES, &List::concat(&self.feature_gates)));
        if switches::enabled_controllers(&controllers).is_empty() {
            warnings.push("--controllers turns every controller off; to leave out only one, write *,-NAME".into());
        }
        warnings
    }
}

impl Election {
    fn settings(&self) -> anyhow::Result<Option<LeaderElection>> {
        if !self.leader_elect {
            return Ok(None);
        }
        let (lease, renew) = (self.leader_elect_lease_duration, self.leader_elect_renew_deadline);
        let retry = self.leader_elect_retry_period;
        ensure!(
            renew.0 < lease.0,
            "--leader-elect-renew-deadline ({renew}) must be shorter than --leader-elect-lease-duration ({lease})"
        );
        ensure!(
            retry.0 < renew.0,
            "--leader-elect-retry-period ({retry}) must be shorter than --leader-elect-renew-deadline ({renew})"
        );
        let name = &self.leader_elect_resource_name;
        ensure!(
            *name != ELECTION.controllers_lease,
            "--leader-elect-resource-name is the scheduler's Lease, and {name} is the controllers'"
        );

        let mut election = LeaderElection::default();
        election.namespace = self.leader_elect_resource_namespace.clone();
        election.scheduler_lease = name.clone();
        election.timing = LeaseTiming { duration: lease.0, renew_deadline: renew.0, retry_period: retry.0 };
        Ok(Some(election))
    }
}

impl Pace {
    /// A bound that isn't given yields to the one that is, since Karmada's defaults are further apart than ours.
    fn backoff(&self) -> anyhow::Result<Backoff> {
        let (base, max) =
            (self.rate_limiter_base_delay.map(|base| base.0), self.rate_limiter_max_delay.map(|max| max.0));
        let max = max.unwrap_or(DEFAULT.backoff.max.max(base.unwrap_or_default()));
        let base = base.unwrap_or(DEFAULT.backoff.base.min(max));
        ensure!(base <= max, "--rate-limiter-base-delay must not be longer than --rate-limiter-max-delay");
        Ok(Backoff { base, max })
    }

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

fn server(text: &str) -> Result<Uri, &'static str> {
    let scheme = if text.contains("://") { "" } else { "https://" };
    let url = format!("{scheme}{text}").parse::<Uri>().ok();
    url.filter(|url| matches!(url.scheme_str(), Some("http" | "https"))).ok_or("expected an http or https URL")
}

fn when_no_cluster_fits() -> impl TypedValueParser<Value = WhenNoClusterFits> {
    PossibleValuesParser::new(["hold", "withdraw"])
        .map(|action| if action == "hold" { WhenNoClusterFits::Hold } else { WhenNoClusterFits::Withdraw })
}
