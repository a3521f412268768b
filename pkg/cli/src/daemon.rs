//! The flags that the manager and the agent have in common.
//!
//! clap turns doc comments into help text, so the groups of flags have plain comments.

use std::{net::SocketAddr, sync::LazyLock};

use anyhow::{bail, ensure};
use clap::{ArgAction, value_parser};
use keelson_controllers::{Backoff, ClusterTiming, LeaderElection, LeaseTiming, Options, RateLimit};
use keelson_runtime::lease::{InvalidLeaseTiming, validate_timing};

use crate::flags::{
    self, GoDuration, List,
    address::{self, BindAddress},
    gates::{self, Gate, Gates},
    ignored::{DaemonFlags, Ignored, Klog},
};

static DEFAULT: LazyLock<Options> = LazyLock::new(Options::default);
static ELECTION: LazyLock<LeaderElection> = LazyLock::new(LeaderElection::default);

// Listen addresses, feature gates, and the ignored flags that both programs share.
#[derive(clap::Args)]
pub struct ProcessFlags {
    /// Where /metrics is served, or 0 for nowhere
    #[arg(long, value_name = "ADDRESS", value_parser = address::parse, default_value = ":8080")]
    metrics_bind_address: BindAddress,
    /// Where /healthz and /readyz are served, or 0 for nowhere
    #[arg(long, value_name = "ADDRESS", value_parser = address::parse, default_value = ":10357")]
    health_probe_bind_address: BindAddress,
    /// Karmada's feature gates
    #[arg(long, value_name = "GATE=BOOL,...", value_parser = gates::parse)]
    feature_gates: Vec<List<gates::Setting>>,
    #[command(flatten)]
    ignored: Ignored<DaemonFlags>,
    #[command(flatten)]
    klog: Ignored<Klog>,
}

impl ProcessFlags {
    pub fn metrics_address(&self) -> Option<SocketAddr> {
        self.metrics_bind_address.0
    }

    pub fn health_address(&self) -> Option<SocketAddr> {
        self.health_probe_bind_address.0
    }

    pub fn gates(&self) -> Gates {
        Gates::new(&self.feature_gates)
    }

    /// A warning for each given setting that has no effect. `gates_read` lists the feature gates that this program acts
    /// on.
    pub fn warnings(&self, gates_read: &[Gate]) -> impl Iterator<Item = String> {
        self.ignored.warnings().chain(self.klog.warnings()).chain(self.gates().warnings(gates_read))
    }
}

// How member clusters are probed, and what is reported about them.
#[derive(clap::Args)]
pub struct ProbeFlags {
    /// How often a member is probed
    #[arg(long, value_name = "DURATION", value_parser = GoDuration::positive)]
    #[arg(default_value_t = GoDuration(DEFAULT.clusters.status_period))]
    cluster_status_update_frequency: GoDuration,
    /// How long a member must answer before it is Ready again
    #[arg(long, value_name = "DURATION", default_value_t = GoDuration(DEFAULT.clusters.success_threshold))]
    cluster_success_threshold: GoDuration,
    /// How long a member must fail before it stops being Ready
    #[arg(long, value_name = "DURATION", default_value_t = GoDuration(DEFAULT.clusters.failure_threshold))]
    cluster_failure_threshold: GoDuration,
    /// Sum up a member's nodes and pods in its Cluster's status, which division by capacity needs
    #[arg(long, action = ArgAction::Set, default_value_t = DEFAULT.resource_modeling)]
    enable_cluster_resource_modeling: bool,
}

impl ProbeFlags {
    pub fn timing(&self) -> ClusterTiming {
        let mut timing = ClusterTiming::default();
        timing.status_period = self.cluster_status_update_frequency.0;
        timing.success_threshold = self.cluster_success_threshold.0;
        timing.failure_threshold = self.cluster_failure_threshold.0;
        timing
    }

    pub fn resource_modeling(&self) -> bool {
        self.enable_cluster_resource_modeling
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Leader election")]
pub struct ElectionFlags {
    /// Work only while holding the Lease, so that several replicas can run
    #[arg(long, action = ArgAction::Set, default_value_t = DEFAULT.leader_election.is_some())]
    leader_elect: bool,
    /// Where that Lease is [default: the system namespace]
    #[arg(long, value_name = "NAME", value_parser = flags::namespace)]
    leader_elect_resource_namespace: Option<String>,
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

impl ElectionFlags {
    /// `None` when there is no election.
    pub fn timing(&self) -> anyhow::Result<Option<LeaseTiming>> {
        if !self.leader_elect {
            return Ok(None);
        }
        let lease = self.leader_elect_lease_duration;
        let renew = self.leader_elect_renew_deadline;
        let retry = self.leader_elect_retry_period;
        let timing = LeaseTiming { duration: lease.0, renew_deadline: renew.0, retry_period: retry.0 };
        match validate_timing(&timing) {
            Ok(()) => Ok(Some(timing)),
            Err(InvalidLeaseTiming::RenewDeadlineTooLong) => bail!(
                "--leader-elect-renew-deadline ({renew}) must be shorter than --leader-elect-lease-duration ({lease})"
            ),
            Err(InvalidLeaseTiming::RetryPeriodTooLong) => bail!(
                "--leader-elect-retry-period ({retry}) must be shorter than --leader-elect-renew-deadline ({renew})"
            ),
            Err(other) => Err(other.into()),
        }
    }

    pub fn namespace(&self) -> Option<String> {
        self.leader_elect_resource_namespace.clone()
    }
}

// Rate limits for requests, and the backoff for retries.
#[derive(clap::Args)]
#[command(next_help_heading = "Rates and concurrency")]
pub struct RateFlags {
    /// Requests a second to the hub
    #[arg(long, value_name = "RATE", value_parser = flags::rate, default_value_t = DEFAULT.hub_rate_limit.per_second)]
    kube_api_qps: f64,
    /// Requests to the hub in one burst
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    #[arg(default_value_t = DEFAULT.hub_rate_limit.burst)]
    kube_api_burst: u32,
    /// Requests a second to a member
    #[arg(long, value_name = "RATE", value_parser = flags::rate)]
    #[arg(default_value_t = DEFAULT.member_rate_limit.per_second)]
    cluster_api_qps: f64,
    /// Requests to a member in one burst
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    #[arg(default_value_t = DEFAULT.member_rate_limit.burst)]
    cluster_api_burst: u32,
    #[arg(long, value_name = "DURATION", value_parser = GoDuration::positive)]
    #[arg(help = format!("The first delay before a retry [default: {}]", GoDuration(DEFAULT.backoff.base)))]
    rate_limiter_base_delay: Option<GoDuration>,
    #[arg(long, value_name = "DURATION", value_parser = GoDuration::positive)]
    #[arg(help = format!("The longest delay before a retry [default: {}]", GoDuration(DEFAULT.backoff.max)))]
    rate_limiter_max_delay: Option<GoDuration>,
}

impl RateFlags {
    pub fn hub(&self) -> RateLimit {
        RateLimit { per_second: self.kube_api_qps, burst: self.kube_api_burst }
    }

    pub fn member(&self) -> RateLimit {
        RateLimit { per_second: self.cluster_api_qps, burst: self.cluster_api_burst }
    }

    /// If only one bound is given, the other's default moves so as not to cross it. Karmada's defaults are further
    /// apart than Keelson's, so a value that was written for Karmada may lie outside Keelson's range.
    pub fn backoff(&self) -> anyhow::Result<Backoff> {
        let base = self.rate_limiter_base_delay.map(|base| base.0);
        let max = self.rate_limiter_max_delay.map(|max| max.0);
        let max = max.unwrap_or(DEFAULT.backoff.max.max(base.unwrap_or_default()));
        let base = base.unwrap_or(DEFAULT.backoff.base.min(max));
        ensure!(base <= max, "--rate-limiter-base-delay must not be longer than --rate-limiter-max-delay");
        Ok(Backoff { base, max })
    }
}
