//! `keelson_api::work`, as released.

use std::fmt::Debug;

use keelson_api::{
    meta::{Conditions, RawJson, Requirement, ResourceList, StringMap, Time, Toleration},
    policy::{ConflictResolution, FailoverBehavior, Placement, PurgeMode, SuspendedClusters},
    work::*,
};
use kube::{
    CustomResourceExt, Resource,
    api::ObjectMeta,
    core::object::{HasSpec, HasStatus},
};
use serde::{Serialize, de::DeserializeOwned};

const _: &str = SCHEDULED;
const _: &str = FULLY_APPLIED;
const _: &str = APPLIED;
const _: &str = DISPATCHING;
const _: &str = DRIFTED;

fields!(BindingSpec {
    resource: ObjectReference,
    propagate_deps: bool,
    replica_requirements: Option<ReplicaRequirements>,
    replicas: i32,
    components: Vec<Component>,
    clusters: Vec<TargetCluster>,
    placement: Option<Placement>,
    graceful_eviction_tasks: Vec<EvictionTask>,
    required_by: Vec<BindingSnapshot>,
    scheduler_name: String,
    failover: Option<FailoverBehavior>,
    conflict_resolution: ConflictResolution,
    reschedule_triggered_at: Option<Time>,
    suspension: Option<BindingSuspension>,
    preserve_resources_on_deletion: Option<bool>,
    schedule_priority: Option<BindingPriority>,
    workload_affinity_groups: Option<WorkloadAffinityGroups>,
});
implements!(BindingSpec: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ResourceBinding { metadata: ObjectMeta, spec: BindingSpec, status: Option<BindingStatus> });
implements!(
    ResourceBinding: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned, Resource, CustomResourceExt,
    HasSpec, HasStatus
);
const _: fn(&str, BindingSpec) -> ResourceBinding = ResourceBinding::new;

const _: fn(BindingSpec) -> ClusterBindingSpec = ClusterBindingSpec;
implements!(ClusterBindingSpec: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ClusterResourceBinding {
    metadata: ObjectMeta,
    spec: ClusterBindingSpec,
    status: Option<BindingStatus>,
});
implements!(
    ClusterResourceBinding: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned, Resource,
    CustomResourceExt, HasSpec, HasStatus
);
const _: fn(&str, ClusterBindingSpec) -> ClusterResourceBinding = ClusterResourceBinding::new;

fields!(ObjectReference {
    api_version: String,
    kind: String,
    namespace: String,
    name: String,
    uid: String,
    resource_version: String,
});
implements!(ObjectReference: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(TargetCluster { name: String, replicas: i32 });
implements!(TargetCluster: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(BindingSnapshot { namespace: String, name: String, clusters: Vec<TargetCluster> });
implements!(BindingSnapshot: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(EvictionTask {
    from_cluster: String,
    purge_mode: Option<PurgeMode>,
    replicas: Option<i32>,
    reason: String,
    message: String,
    producer: String,
    grace_period_seconds: Option<i32>,
    suppress_deletion: Option<bool>,
    preserved_label_state: StringMap,
    creation_timestamp: Option<Time>,
    clusters_before_failover: Vec<String>,
});
implements!(EvictionTask: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(BindingSuspension {
    dispatching: Option<bool>,
    dispatching_on_clusters: Option<SuspendedClusters>,
    scheduling: Option<bool>,
});
implements!(BindingSuspension: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(BindingPriority { priority: i32 });
implements!(BindingPriority: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(WorkloadAffinityGroups { affinity_group: String, anti_affinity_group: String });
implements!(WorkloadAffinityGroups: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(BindingStatus {
    scheduler_observed_generation: i64,
    scheduler_observing_affinity_name: String,
    last_scheduled_time: Option<Time>,
    conditions: Conditions,
    aggregated_status: Vec<AggregatedStatusItem>,
});
implements!(BindingStatus: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(AggregatedStatusItem {
    cluster_name: String,
    status: Option<RawJson>,
    applied: bool,
    applied_message: String,
    health: Option<Health>,
});
implements!(AggregatedStatusItem: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(WorkSpec {
    workload: Workload,
    suspend_dispatching: Option<bool>,
    preserve_resources_on_deletion: Option<bool>,
});
implements!(WorkSpec: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(Work { metadata: ObjectMeta, spec: WorkSpec, status: Option<WorkStatus> });
implements!(
    Work: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned, Resource, CustomResourceExt, HasSpec,
    HasStatus
);
const _: fn(&str, WorkSpec) -> Work = Work::new;

fields!(Workload { manifests: Vec<RawJson> });
implements!(Workload: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(WorkStatus { conditions: Conditions, manifest_statuses: Vec<ManifestStatus> });
implements!(WorkStatus: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ManifestStatus {
    identifier: ResourceIdentifier,
    status: Option<RawJson>,
    health: Option<Health>,
});
implements!(ManifestStatus: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ResourceIdentifier {
    ordinal: i64,
    group: String,
    version: String,
    kind: String,
    resource: String,
    namespace: String,
    name: String,
});
implements!(ResourceIdentifier: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

variants!(Health { Healthy, Unhealthy, Unknown });
implements!(Health: Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned);

fields!(ReplicaRequirements {
    node_claim: Option<NodeClaim>,
    resource_request: ResourceList,
    namespace: String,
    priority_class_name: String,
});
implements!(ReplicaRequirements: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(Component {
    name: String,
    replicas: i32,
    replica_requirements: Option<ComponentRequirements>,
});
implements!(Component: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ComponentRequirements {
    node_claim: Option<NodeClaim>,
    resource_request: ResourceList,
    priority_class_name: String,
});
implements!(ComponentRequirements: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(NodeClaim {
    hard_node_affinity: Option<NodeSelector>,
    node_selector: StringMap,
    tolerations: Vec<Toleration>,
});
implements!(NodeClaim: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(NodeSelector { node_selector_terms: Vec<NodeSelectorTerm> });
implements!(NodeSelector: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(NodeSelectorTerm { match_expressions: Vec<Requirement>, match_fields: Vec<Requirement> });
implements!(NodeSelectorTerm: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);
