//! What a [`Manager`](crate::Manager) can be told.

use std::{collections::BTreeSet, net::SocketAddr, time::Duration};

pub use keelson_admission::{MountedCertificate, Settings as AdmissionOptions};
use keelson_api::{keys::namespace, policy::ClusterPurgeMode};
pub use keelson_core::{admission::EnabledAdmission, policy::scope::Scope, schedule::WhenNoClusterFits};
pub use keelson_interpreter::DuplicatedStatus;
use keelson_runtime::lease;
pub use keelson_runtime::{client::RateLimit, lease::LeaseTiming, queue::Backoff};

use crate::Error;

/// A manager's settings. Start from [`Options::default`] and change the fields that matter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Holds the Leases unless [`LeaderElection::namespace`] says otherwise, and is never propagated.
    pub system_namespace: String,
    /// `None` runs the controllers and the scheduler at once, with no Lease.
    pub leader_election: Option<LeaderElection>,
    /// Where `/metrics` is served.
    pub metrics_address: Option<SocketAddr>,
    /// Where `/healthz` and `/readyz` are served.
    pub health_address: Option<SocketAddr>,
    /// The admission server, which every replica runs. `None` leaves it off.
    pub admission: Option<AdmissionOptions>,
    pub controllers: BTreeSet<Controller>,
    /// The APIs and namespaces that are never propagated.
    pub scope: Scope,
    /// The `PropagationPolicyPreemption` feature gate.
    pub preemption: bool,
    /// The `PropagateDeps` feature gate.
    pub dependencies: bool,
    /// The `MultiplePodTemplatesScheduling` feature gate.
    pub components: bool,
    /// Only bindings that name this scheduler are scheduled.
    pub scheduler_name: String,
    /// Keeps a copy in the clusters that are given no replicas.
    pub propagate_empty_workloads: bool,
    pub when_no_cluster_fits: WhenNoClusterFits,
    pub duplicated_status: DuplicatedStatus,
    pub hub_rate_limit: RateLimit,
    /// Applies to each member separately.
    pub member_rate_limit: RateLimit,
    /// How soon a failed reconcile is tried again.
    pub backoff: Backoff,
    pub concurrency: Concurrency,
    pub clusters: ClusterTiming,
    /// Whether each push member's Nodes and Pods are watched, and summed up in its Cluster's status.
    pub resource_modeling: bool,
    pub failover: Failover,
    /// How long the hub's caches may take to sync before the manager gives up.
    pub sync_timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            system_namespace: namespace::DEFAULT_SYSTEM.into(),
            leader_election: Some(LeaderElection::default()),
            metrics_address: None,
            health_address: None,
            admission: None,
            controllers: Controller::ALL.iter().copied().filter(|controller| controller.is_default()).collect(),
            scope: Scope::default(),
            preemption: false,
            dependencies: true,
            components: false,
            scheduler_name: keelson_api::policy::DEFAULT_SCHEDULER.into(),
            propagate_empty_workloads: false,
            when_no_cluster_fits: WhenNoClusterFits::default(),
            duplicated_status: DuplicatedStatus::default(),
            hub_rate_limit: RateLimit { per_second: 1000.0, burst: 2000 },
            member_rate_limit: RateLimit { per_second: 500.0, burst: 1000 },
            backoff: Backoff { base: Duration::from_millis(50), max: Duration::from_secs(30) },
            concurrency: Concurrency::default(),
            clusters: ClusterTiming::default(),
            resource_modeling: true,
            failover: Failover::default(),
            sync_timeout: Duration::from_secs(5 * 60),
        }
    }
}

impl Options {
    /// The part that decides what goes where. Its type is internal.
    #[doc(hidden)]
    pub fn settings(&self) -> keelson_state::Settings {
        keelson_state::Settings {
            system_namespace: self.system_namespace.clone(),
            scope: self.scope.clone().reserving(&self.system_namespace),
            preemption: self.preemption,
            dependencies: self.dependencies,
            components: self.components,
            state_injection: self.failover.state_injection,
            syncs_namespaces: self.controllers.contains(&Controller::Namespace),
            scheduler_name: self.scheduler_name.clone(),
            propagate_empty_workloads: self.propagate_empty_workloads,
            when_no_cluster_fits: self.when_no_cluster_fits,
        }
    }

    pub(crate) fn runs(&self, controller: Controller) -> bool {
        self.controllers.contains(&controller)
    }

    pub(crate) fn evicts_for_taints(&self) -> bool {
        self.failover.enabled && self.failover.no_execute_eviction && self.runs(Controller::Cluster)
    }

    /// Refuses the settings that would allow two leaders, or make the manager spin.
    pub(crate) fn validate(&self) -> Result<(), Error> {
        if let Some(election) = &self.leader_election {
            validate_lease_timing(&election.timing)?;
        }
        if self.clusters.status_period.is_zero() || self.clusters.monitor_period.is_zero() {
            return Err(Error::Options("the clusters' status period and monitor period can't be zero".into()));
        }
        Ok(())
    }
}

pub(crate) fn validate_lease_timing(timing: &LeaseTiming) -> Result<(), Error> {
    lease::validate_timing(timing).map_err(|invalid| Error::Options(format!("leader election: {invalid}")))
}

/// A controller that can be left out. The detector and the scheduler always run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Controller {
    Cluster,
    ClusterStatus,
    Binding,
    BindingStatus,
    Execution,
    WorkStatus,
    Namespace,
    GracefulEviction,
    ApplicationFailover,
    ClusterTaintPolicy,
    WorkloadRebalancer,
    AgentCsrApproving,
    HpaScaleTargetMarker,
    DeploymentReplicasSyncer,
}

impl Controller {
    pub const ALL: &[Self] = &[
        Self::Cluster,
        Self::ClusterStatus,
        Self::Binding,
        Self::BindingStatus,
        Self::Execution,
        Self::WorkStatus,
        Self::Namespace,
        Self::GracefulEviction,
        Self::ApplicationFailover,
        Self::ClusterTaintPolicy,
        Self::WorkloadRebalancer,
        Self::AgentCsrApproving,
        Self::HpaScaleTargetMarker,
        Self::DeploymentReplicasSyncer,
    ];

    /// Whether it runs unless it is turned off.
    pub fn is_default(self) -> bool {
        !matches!(self, Self::HpaScaleTargetMarker | Self::DeploymentReplicasSyncer)
    }

    /// Its name in `--controllers`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cluster => "cluster",
            Self::ClusterStatus => "clusterStatus",
            Self::Binding => "binding",
            Self::BindingStatus => "bindingStatus",
            Self::Execution => "execution",
            Self::WorkStatus => "workStatus",
            Self::Namespace => "namespace",
            Self::GracefulEviction => "gracefulEviction",
            Self::ApplicationFailover => "applicationFailover",
            Self::ClusterTaintPolicy => "clustertaintpolicy",
            Self::WorkloadRebalancer => "workloadRebalancer",
            Self::AgentCsrApproving => "agentcsrapproving",
            Self::HpaScaleTargetMarker => "hpaScaleTargetMarker",
            Self::DeploymentReplicasSyncer => "deploymentReplicasSyncer",
        }
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LeaderElection {
    /// `None` means the system namespace.
    pub namespace: Option<String>,
    pub controllers_lease: String,
    pub scheduler_lease: String,
    pub timing: LeaseTiming,
}

impl Default for LeaderElection {
    fn default() -> Self {
        Self {
            namespace: None,
            controllers_lease: "karmada-controller-manager".into(),
            scheduler_lease: "karmada-scheduler".into(),
            timing: LeaseTiming {
                duration: Duration::from_secs(15),
                renew_deadline: Duration::from_secs(10),
                retry_period: Duration::from_secs(2),
            },
        }
    }
}

/// How many objects of one kind each controller works on at once.
///
/// Each stage has more workers than the one that feeds it, so that a fan-out builds no backlog between stages and an
/// object's status is written once.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Concurrency {
    pub policies: usize,
    pub templates: usize,
    pub bindings: usize,
    /// In each member.
    pub works: usize,
    pub namespaces: usize,
    pub clusters: usize,
}

/// Executors make two writes in a row where a binding makes one. With workers to spare they keep up in a fan-out, and
/// no binding's status has to be written before its Works have reported.
impl Default for Concurrency {
    fn default() -> Self {
        Self { policies: 4, templates: 8, bindings: 8, works: 24, namespaces: 4, clusters: 5 }
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClusterTiming {
    /// How often each push member is probed.
    pub status_period: Duration,
    /// How long a member must answer before Ready turns True again.
    pub success_threshold: Duration,
    /// How long a member must fail before Ready turns False.
    pub failure_threshold: Duration,
    /// How long the removal of a Cluster may make no progress before its remaining objects are abandoned.
    pub removal_patience: Duration,
    /// How often the Leases of pull members are checked.
    pub monitor_period: Duration,
    /// How long a pull member's Lease may stand still before Ready turns Unknown.
    pub monitor_grace: Duration,
    /// The same, for a member that has never reported.
    pub startup_grace: Duration,
}

impl Default for ClusterTiming {
    fn default() -> Self {
        Self {
            status_period: Duration::from_secs(10),
            success_threshold: Duration::from_secs(30),
            failure_threshold: Duration::from_secs(30),
            removal_patience: Duration::from_secs(45),
            monitor_period: Duration::from_secs(5),
            monitor_grace: Duration::from_secs(40),
            startup_grace: Duration::from_secs(60),
        }
    }
}

/// When workloads are moved off a cluster that fails them. By default they never are.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failover {
    /// The `Failover` feature gate. As in Karmada, application failover does not depend on it.
    pub enabled: bool,
    /// Whether a NoExecute taint evicts what doesn't tolerate it. It needs `enabled` too.
    pub no_execute_eviction: bool,
    /// For a policy that doesn't set `failover.cluster.purgeMode`.
    pub purge_mode: ClusterPurgeMode,
    /// Evictions for taints, per second. Zero pauses them.
    pub eviction_rate: f64,
    /// How long an evicted copy waits for a healthy replacement, unless its task says otherwise.
    pub graceful_timeout: Duration,
    /// The `StatefulFailoverInjection` feature gate.
    pub state_injection: bool,
}

impl Default for Failover {
    fn default() -> Self {
        Self {
            enabled: false,
            no_execute_eviction: false,
            purge_mode: ClusterPurgeMode::Gracefully,
            eviction_rate: 0.5,
            graceful_timeout: Duration::from_secs(10 * 60),
            state_injection: false,
        }
    }
}
