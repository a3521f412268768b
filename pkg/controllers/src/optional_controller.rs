//! The controllers that `--controllers` turns on and off.

/// A controller that can be left out. The detector and the scheduler always run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Controller {
    /// Manages each Cluster's finalizer, health taints, execution namespace and removal, and monitors the agents'
    /// Leases. Eviction for NoExecute taints needs it too.
    Cluster,
    /// Writes the result of probing each push member to its Cluster's status.
    ClusterStatus,
    /// Keeps one Work for each of a binding's clusters.
    Binding,
    /// Aggregates the status of Works into their binding and its template.
    BindingStatus,
    /// Applies Works to the push members.
    Execution,
    /// Copies the status of the objects in push members to their Works.
    WorkStatus,
    /// Propagates the hub's namespaces to every member.
    Namespace,
    /// Ends a binding's eviction tasks, which lets the evicted copies be removed.
    GracefulEviction,
    /// Evicts a workload from a cluster in which it has been unhealthy for longer than its policy tolerates.
    ApplicationFailover,
    /// Taints Clusters as the ClusterTaintPolicies ask. It needs [`Failover::enabled`](crate::Failover::enabled).
    ClusterTaintPolicy,
    /// Reschedules the workloads that a WorkloadRebalancer lists.
    WorkloadRebalancer,
    /// Approves or denies the agents' CertificateSigningRequests, and maintains the agents' RBAC.
    AgentCsrApproving,
    /// Labels the target of each propagated HorizontalPodAutoscaler, so that the members keep their own replica counts.
    /// It is off by default.
    HpaScaleTargetMarker,
    /// Sets a divided Deployment's replicas on the hub to the total that the members' autoscalers chose. It is off by
    /// default.
    DeploymentReplicasSyncer,
    /// Tells each member whom the hub may impersonate. It needs [`Options::api`](crate::Options::api).
    UnifiedAuth,
    /// Scales templates as their FederatedHPAs ask.
    FederatedHpa,
    /// Fires the rules of CronFederatedHPAs.
    CronFederatedHpa,
    /// Sends each static assignment of a FederatedResourceQuota to its cluster.
    QuotaSync,
    /// Writes the status of FederatedResourceQuotas.
    QuotaStatus,
    /// Keeps each namespace's bindings within its quotas. It needs [`Options::enforces_quotas`](crate::Options::enforces_quotas).
    QuotaEnforcement,
    /// Lists on each Cluster the actions of the Remedies that apply.
    Remedy,
    /// Places the Service of each MultiClusterService, and asks its providers for their endpoints. It needs the gate.
    MultiClusterService,
    /// Reports the push members' endpoints for MultiClusterServices.
    EndpointSliceCollect,
    /// Sends a MultiClusterService's endpoints to its consumers.
    EndpointSliceDispatch,
    /// Reports the push members' endpoints for ServiceExports.
    ServiceExport,
    /// Keeps an EndpointSlice on the hub for each one that is exported.
    EndpointSlice,
    /// Derives a Service from each ServiceImport.
    ServiceImport,
    /// Moves a Deployment's unschedulable replicas to other clusters. It is off by default.
    Descheduler,
}

impl Controller {
    /// Every optional controller, including those that are off by default.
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
        Self::UnifiedAuth,
        Self::FederatedHpa,
        Self::CronFederatedHpa,
        Self::QuotaSync,
        Self::QuotaStatus,
        Self::QuotaEnforcement,
        Self::Remedy,
        Self::MultiClusterService,
        Self::EndpointSliceCollect,
        Self::EndpointSliceDispatch,
        Self::ServiceExport,
        Self::EndpointSlice,
        Self::ServiceImport,
        Self::Descheduler,
    ];

    /// Whether it runs unless it is turned off.
    pub fn is_default(self) -> bool {
        !matches!(self, Self::HpaScaleTargetMarker | Self::DeploymentReplicasSyncer | Self::Descheduler)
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
            Self::UnifiedAuth => "unifiedAuth",
            Self::FederatedHpa => "federatedHorizontalPodAutoscaler",
            Self::CronFederatedHpa => "cronFederatedHorizontalPodAutoscaler",
            Self::QuotaSync => "federatedResourceQuotaSync",
            Self::QuotaStatus => "federatedResourceQuotaStatus",
            Self::QuotaEnforcement => "federatedResourceQuotaEnforcement",
            Self::Remedy => "remedy",
            Self::MultiClusterService => "multiclusterservice",
            Self::EndpointSliceCollect => "endpointsliceCollect",
            Self::EndpointSliceDispatch => "endpointsliceDispatch",
            Self::ServiceExport => "serviceExport",
            Self::EndpointSlice => "endpointSlice",
            Self::ServiceImport => "serviceImport",
            Self::Descheduler => "descheduler",
        }
    }
}
