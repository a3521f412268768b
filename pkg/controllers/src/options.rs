//! The options of a [`Manager`](crate::Manager).

use std::{collections::BTreeSet, net::SocketAddr, time::Duration};

pub use keelson_admission::{MountedCertificate, Settings as AdmissionOptions};
use keelson_api::{keys::namespace, policy::ClusterPurgeMode};
pub use keelson_apiserver::{Settings as ApiOptions, tunnel::TunnelMode};
pub use keelson_core::{
    admission::EnabledAdmission, autoscaling::AutoscalerSettings, policy::scope::Scope, schedule::WhenNoClusterFits,
};
pub use keelson_interpreter::DuplicatedStatus;
use keelson_runtime::lease;
pub use keelson_runtime::{client::RateLimit, lease::LeaseTiming, queue::Backoff};

pub use crate::controllers::cluster_profile::ClusterProfileOptions;
use crate::{Controller, Error};

/// A manager's settings. Start from [`Options::default`] and change the fields that matter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The control plane's namespace. It is never propagated, and it holds the Leases unless
    /// [`LeaderElection::namespace`] is set.
    pub system_namespace: String,
    /// `None` runs the controllers and the scheduler at once, with no Lease.
    pub leader_election: Option<LeaderElection>,
    /// Where `/metrics` is served.
    pub metrics_address: Option<SocketAddr>,
    /// Where `/healthz` and `/readyz` are served.
    pub health_address: Option<SocketAddr>,
    /// The admission server, which every replica runs. `None` leaves it off.
    pub admission: Option<AdmissionOptions>,
    /// The aggregated API server, which every replica runs. `None` leaves it off.
    pub api: Option<ApiOptions>,
    /// The optional controllers that run.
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
    /// What happens to a binding's existing copies when no cluster fits its placement.
    pub when_no_cluster_fits: WhenNoClusterFits,
    /// How many objects may leave one cluster at once for a change of placement. Above that, they wait for
    /// `keelson withdraw --approve`. `None` sets no limit.
    pub max_withdrawals: Option<usize>,
    /// How the members' statuses are combined for a workload that runs in full in each of its clusters.
    pub duplicated_status: DuplicatedStatus,
    /// The client-side limit on the controllers' requests to the hub.
    pub hub_rate_limit: RateLimit,
    /// The client-side limit on requests to a member. Each member has its own allowance.
    pub member_rate_limit: RateLimit,
    /// How soon a failed reconcile is tried again.
    pub backoff: Backoff,
    /// How many workers the controllers have.
    pub concurrency: Concurrency,
    /// The periods and timeouts for monitoring and removing member clusters.
    pub clusters: ClusterTiming,
    /// Whether each push member's Nodes and Pods are watched, and summed up in its Cluster's status.
    pub resource_modeling: bool,
    /// When and how workloads are evicted from a cluster.
    pub failover: Failover,
    /// How FederatedHPAs are evaluated.
    pub autoscaler: AutoscalerSettings,
    /// Whether a FederatedResourceQuota's `overall` limits the bindings of its namespace.
    pub enforces_quotas: bool,
    /// Whether a placement's `workloadAffinity` is followed.
    pub workload_affinity: bool,
    /// The scheduler estimator. `None` schedules by the Clusters' resource summaries alone.
    pub estimator: Option<EstimatorOptions>,
    /// The `ResourceQuotaEstimate` feature gate.
    pub estimates_quotas: bool,
    /// The `SchedulingOvercommitProtection` feature gate.
    pub prevents_overcommit: bool,
    /// The `PriorityBasedScheduling` feature gate.
    pub schedules_by_priority: bool,
    /// When [`Controller::Descheduler`] moves replicas.
    pub descheduler: DeschedulerOptions,
    /// The `MultiClusterService` feature gate.
    pub multi_cluster_services: bool,
    /// How long a provider may be not Ready before other clusters lose its endpoints.
    pub endpoint_grace_period: Duration,
    /// Where each Cluster is published as a ClusterProfile. `None` publishes none.
    pub cluster_profiles: Option<ClusterProfileOptions>,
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
            api: None,
            autoscaler: AutoscalerSettings::default(),
            enforces_quotas: false,
            workload_affinity: false,
            estimator: None,
            estimates_quotas: false,
            prevents_overcommit: false,
            schedules_by_priority: false,
            descheduler: DeschedulerOptions::default(),
            multi_cluster_services: false,
            cluster_profiles: None,
            endpoint_grace_period: Duration::from_secs(30),
            controllers: Controller::ALL.iter().copied().filter(|controller| controller.is_default()).collect(),
            scope: Scope::default(),
            preemption: false,
            dependencies: true,
            components: false,
            scheduler_name: keelson_api::policy::DEFAULT_SCHEDULER.into(),
            propagate_empty_workloads: false,
            when_no_cluster_fits: WhenNoClusterFits::default(),
            max_withdrawals: None,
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
    /// The options that affect placement, which `plan` and `explain` need too. The type is internal.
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
            evicts_for_taints: self.evicts_for_taints(),
            workload_affinity: self.workload_affinity,
            enforces_quotas: self.enforces_quotas && self.runs(Controller::QuotaEnforcement),
            has_estimator: self.estimator.is_some(),
            estimates_quotas: self.estimates_quotas,
            prevents_overcommit: self.prevents_overcommit,
            schedules_by_priority: self.schedules_by_priority,
            multi_cluster_services: self.multi_cluster_services && self.runs(Controller::MultiClusterService),
            max_withdrawals: self.max_withdrawals,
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
        self.cluster_profiles.iter().try_for_each(ClusterProfileOptions::validate)?;
        if self.clusters.status_period.is_zero() || self.clusters.monitor_period.is_zero() {
            return Err(Error::Options("the clusters' status period and monitor period can't be zero".into()));
        }
        Ok(())
    }
}

pub(crate) fn validate_lease_timing(timing: &LeaseTiming) -> Result<(), Error> {
    lease::validate_timing(timing).map_err(|invalid| Error::Options(format!("leader election: {invalid}")))
}

/// How members are asked for their room.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EstimatorOptions {
    /// How long a member may take to answer.
    pub timeout: Duration,
    /// Whether pull members are asked too, through their tunnels.
    pub asks_pull_members: bool,
}

impl Default for EstimatorOptions {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(3), asks_pull_members: true }
    }
}

/// When replicas that can't be scheduled in their cluster are moved.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeschedulerOptions {
    /// How often a Deployment that lacks ready replicas is looked at.
    pub interval: Duration,
    /// How long a pod must have been unschedulable.
    pub unschedulable_threshold: Duration,
}

impl Default for DeschedulerOptions {
    fn default() -> Self {
        Self { interval: Duration::from_secs(2 * 60), unschedulable_threshold: Duration::from_secs(5 * 60) }
    }
}

/// The election among a manager's replicas, on two Leases in the hub.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LeaderElection {
    /// The namespace of both Leases. `None` means [`Options::system_namespace`].
    pub namespace: Option<String>,
    /// The name of the Lease whose holder runs the controllers.
    pub controllers_lease: String,
    /// The name of the Lease whose holder schedules. Only the controllers' leader tries to acquire it.
    pub scheduler_lease: String,
    /// The duration and renewal of both Leases.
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
    /// Workers for PropagationPolicies and ClusterPropagationPolicies.
    pub policies: usize,
    /// The detector's workers for each kind of template, and the scheduler's workers.
    pub templates: usize,
    /// Workers for each kind of template, in the binding controller and in the binding status controller.
    pub bindings: usize,
    /// Workers that execute Works, for each member.
    pub works: usize,
    /// Workers that propagate namespaces.
    pub namespaces: usize,
    /// Workers in each of the cluster, taint policy, application failover and graceful eviction controllers.
    pub clusters: usize,
}

/// Executing a Work takes two writes in a row, and rendering it takes one. With extra workers execution keeps up in a
/// fan-out, so that no binding's status has to be written before its Works have reported.
impl Default for Concurrency {
    fn default() -> Self {
        Self { policies: 4, templates: 8, bindings: 8, works: 24, namespaces: 4, clusters: 5 }
    }
}

/// The periods and timeouts for monitoring and removing member clusters.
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
    /// How long a pull member's Lease may go without a renewal before Ready turns Unknown.
    pub monitor_grace: Duration,
    /// How long a new pull member may take to report for the first time before Ready turns Unknown.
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
    /// The purge mode for a policy that doesn't set `failover.cluster.purgeMode`.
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

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;
    use crate::{Agent, AgentElection, AgentOptions, CancellationToken, Manager};

    /// Renew deadlines that are equal to the Lease's duration, and longer than it.
    fn unsafe_timings() -> [LeaseTiming; 2] {
        let default = LeaderElection::default().timing;
        [default.duration, default.duration * 2].map(|renew_deadline| LeaseTiming { renew_deadline, ..default })
    }

    /// The listener only reserves a port. Invalid options must be refused before any request is sent.
    fn config_for(listener: &TcpListener) -> kube::Config {
        kube::Config::new(format!("http://{}", listener.local_addr().unwrap()).parse().unwrap())
    }

    async fn assert_refuses_renew_deadline(run: impl Future<Output = Result<(), Error>>) {
        let result = tokio::time::timeout(Duration::from_secs(5), run).await.expect("it should not have started");
        let Err(Error::Options(message)) = result else { panic!("expected invalid options, got {result:?}") };
        assert!(message.contains("the renew deadline must be shorter than the Lease's duration"), "{message}");
    }

    #[tokio::test]
    async fn a_manager_refuses_a_renew_deadline_that_is_not_shorter_than_the_lease() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        for timing in unsafe_timings() {
            let leader_election = Some(LeaderElection { timing, ..Default::default() });
            let manager = Manager::new(config_for(&listener), Options { leader_election, ..Default::default() });
            assert_refuses_renew_deadline(manager.run(CancellationToken::new())).await;
        }
    }

    #[tokio::test]
    async fn an_agent_refuses_a_renew_deadline_that_is_not_shorter_than_the_lease() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        for timing in unsafe_timings() {
            let leader_election = Some(AgentElection { timing, ..Default::default() });
            let options = AgentOptions { leader_election, ..AgentOptions::new("edge") };
            let agent = Agent::new(config_for(&listener), config_for(&listener), options);
            assert_refuses_renew_deadline(agent.run(CancellationToken::new())).await;
        }
    }
}
