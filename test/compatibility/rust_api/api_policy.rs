//! `keelson_api::policy`, as released.

use std::fmt::Debug;

use keelson_api::{
    meta::{ConditionStatus, LabelSelector, Requirement, StringMap, TaintEffect, Toleration},
    policy::*,
};
use kube::{CustomResourceExt, Resource, api::ObjectMeta, core::object::HasSpec};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

const _: &str = DEFAULT_SCHEDULER;

fields!(FailoverBehavior {
    application: Option<ApplicationFailover>,
    cluster: Option<ClusterFailover>,
});
implements!(FailoverBehavior: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ApplicationFailover {
    decision_conditions: DecisionConditions,
    purge_mode: PurgeMode,
    grace_period_seconds: Option<i32>,
    state_preservation: Option<StatePreservation>,
});
implements!(ApplicationFailover: Clone, Debug, PartialEq, Serialize, DeserializeOwned);

fields!(DecisionConditions { toleration_seconds: i32 });
implements!(DecisionConditions: Clone, Debug, PartialEq, Serialize, DeserializeOwned);

variants!(PurgeMode { Directly, Gracefully, Never, Immediately, Graciously });
implements!(PurgeMode: Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, DeserializeOwned);

fields!(ClusterFailover {
    purge_mode: ClusterPurgeMode,
    state_preservation: Option<StatePreservation>,
});
implements!(ClusterFailover: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

variants!(ClusterPurgeMode { Directly, Gracefully });
implements!(ClusterPurgeMode: Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, DeserializeOwned);

fields!(StatePreservation { rules: Vec<StatePreservationRule> });
implements!(StatePreservation: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(StatePreservationRule { alias_label_name: String, json_path: String });
implements!(StatePreservationRule: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(OverrideSpec {
    resource_selectors: Vec<ResourceSelector>,
    override_rules: Vec<OverrideRule>,
    target_cluster: Option<ClusterAffinity>,
    overriders: Overriders,
});
implements!(OverrideSpec: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(OverridePolicy { metadata: ObjectMeta, spec: OverrideSpec });
implements!(
    OverridePolicy: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned, Resource, CustomResourceExt,
    HasSpec
);
const _: fn(&str, OverrideSpec) -> OverridePolicy = OverridePolicy::new;

const _: fn(OverrideSpec) -> ClusterOverrideSpec = ClusterOverrideSpec;
implements!(ClusterOverrideSpec: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ClusterOverridePolicy { metadata: ObjectMeta, spec: ClusterOverrideSpec });
implements!(
    ClusterOverridePolicy: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned, Resource,
    CustomResourceExt, HasSpec
);
const _: fn(&str, ClusterOverrideSpec) -> ClusterOverridePolicy = ClusterOverridePolicy::new;

fields!(OverrideRule { target_cluster: Option<ClusterAffinity>, overriders: Overriders });
implements!(OverrideRule: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(Overriders {
    plaintext: Vec<PlaintextOverrider>,
    image_overrider: Vec<ImageOverrider>,
    command_overrider: Vec<CommandArgsOverrider>,
    args_overrider: Vec<CommandArgsOverrider>,
    labels_overrider: Vec<MetadataOverrider>,
    annotations_overrider: Vec<MetadataOverrider>,
    field_overrider: Vec<FieldOverrider>,
});
implements!(Overriders: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

variants!(Operator { Add, Remove, Replace });
implements!(Operator: Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned);

variants!(ListOperator { Add, Remove });
implements!(ListOperator: Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned);

fields!(PlaintextOverrider { path: String, operator: Operator, value: Value });
implements!(PlaintextOverrider: Clone, Debug, PartialEq, Serialize, DeserializeOwned);

fields!(ImageOverrider {
    predicate: Option<ImagePredicate>,
    component: ImageComponent,
    operator: Operator,
    value: String,
});
implements!(ImageOverrider: Clone, Debug, PartialEq, Serialize, DeserializeOwned);

fields!(ImagePredicate { path: String });
implements!(ImagePredicate: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

variants!(ImageComponent { Registry, Repository, Tag });
implements!(ImageComponent: Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned);

fields!(CommandArgsOverrider {
    container_name: String,
    operator: ListOperator,
    value: Vec<String>,
});
implements!(CommandArgsOverrider: Clone, Debug, PartialEq, Serialize, DeserializeOwned);

fields!(MetadataOverrider { operator: Operator, value: StringMap });
implements!(MetadataOverrider: Clone, Debug, PartialEq, Serialize, DeserializeOwned);

fields!(FieldOverrider { field_path: String, json: Vec<DocumentPatch>, yaml: Vec<DocumentPatch> });
implements!(FieldOverrider: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(DocumentPatch { sub_path: String, operator: Operator, value: Value });
implements!(DocumentPatch: Clone, Debug, PartialEq, Serialize, DeserializeOwned);

fields!(Placement {
    cluster_affinity: Option<ClusterAffinity>,
    cluster_affinities: Vec<ClusterAffinityTerm>,
    cluster_tolerations: Vec<Toleration>,
    spread_constraints: Vec<SpreadConstraint>,
    replica_scheduling: Option<ReplicaScheduling>,
    workload_affinity: Option<WorkloadAffinity>,
});
implements!(Placement: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ClusterAffinity {
    label_selector: Option<LabelSelector>,
    field_selector: Option<FieldSelector>,
    cluster_names: Vec<String>,
    exclude: Vec<String>,
});
implements!(ClusterAffinity: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(FieldSelector { match_expressions: Vec<Requirement> });
implements!(FieldSelector: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ClusterAffinityTerm {
    affinity_name: String,
    affinity: ClusterAffinity,
    overflow_affinities: Vec<OverflowAffinity>,
});
implements!(ClusterAffinityTerm: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(OverflowAffinity { affinity_name: String, affinity: ClusterAffinity });
implements!(OverflowAffinity: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(SpreadConstraint {
    spread_by_field: Option<SpreadField>,
    spread_by_label: String,
    max_groups: i64,
    min_groups: i64,
});
implements!(SpreadConstraint: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

variants!(SpreadField { Cluster, Region, Zone, Provider });
implements!(SpreadField: Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned);

fields!(ReplicaScheduling {
    replica_scheduling_type: ReplicaSchedulingType,
    replica_division_preference: Option<DivisionPreference>,
    weight_preference: Option<WeightPreference>,
});
implements!(ReplicaScheduling: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

variants!(ReplicaSchedulingType { Duplicated, Divided });
implements!(ReplicaSchedulingType: Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, DeserializeOwned);

variants!(DivisionPreference { Aggregated, Weighted });
implements!(DivisionPreference: Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned);

fields!(WeightPreference {
    static_weight_list: Vec<StaticWeight>,
    dynamic_weight: Option<DynamicWeight>,
});
implements!(WeightPreference: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(StaticWeight { target_cluster: ClusterAffinity, weight: i64 });
implements!(StaticWeight: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

variants!(DynamicWeight { AvailableReplicas });
implements!(DynamicWeight: Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned);

fields!(WorkloadAffinity { affinity: Option<WorkloadGroup>, anti_affinity: Option<WorkloadGroup> });
implements!(WorkloadAffinity: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(WorkloadGroup { group_by_label_key: String });
implements!(WorkloadGroup: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(PropagationSpec {
    resource_selectors: Vec<ResourceSelector>,
    association: bool,
    propagate_deps: bool,
    placement: Placement,
    priority: i32,
    preemption: Preemption,
    dependent_overrides: Vec<String>,
    scheduler_name: String,
    failover: Option<FailoverBehavior>,
    conflict_resolution: ConflictResolution,
    activation_preference: Option<ActivationPreference>,
    suspension: Option<Suspension>,
    preserve_resources_on_deletion: Option<bool>,
    schedule_priority: Option<SchedulePriority>,
});
implements!(PropagationSpec: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(PropagationPolicy { metadata: ObjectMeta, spec: PropagationSpec });
implements!(
    PropagationPolicy: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned, Resource, CustomResourceExt,
    HasSpec
);
const _: fn(&str, PropagationSpec) -> PropagationPolicy = PropagationPolicy::new;

const _: fn(PropagationSpec) -> ClusterPropagationSpec = ClusterPropagationSpec;
implements!(ClusterPropagationSpec: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ClusterPropagationPolicy { metadata: ObjectMeta, spec: ClusterPropagationSpec });
implements!(
    ClusterPropagationPolicy: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned, Resource,
    CustomResourceExt, HasSpec
);
const _: fn(&str, ClusterPropagationSpec) -> ClusterPropagationPolicy = ClusterPropagationPolicy::new;

fields!(ResourceSelector {
    api_version: String,
    kind: String,
    namespace: String,
    name: String,
    label_selector: Option<LabelSelector>,
});
implements!(ResourceSelector: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

variants!(Preemption { Always, Never });
implements!(Preemption: Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, DeserializeOwned);

variants!(ConflictResolution { Abort, Overwrite });
implements!(ConflictResolution: Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, DeserializeOwned);

variants!(ActivationPreference { Lazy });
implements!(ActivationPreference: Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned);

fields!(Suspension {
    dispatching: Option<bool>,
    dispatching_on_clusters: Option<SuspendedClusters>,
});
implements!(Suspension: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(SuspendedClusters { cluster_names: Vec<String> });
implements!(SuspendedClusters: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(SchedulePriority { priority_class_source: PriorityClassSource, priority_class_name: String });
implements!(SchedulePriority: Clone, Debug, PartialEq, Serialize, DeserializeOwned);

variants!(PriorityClassSource { KubePriorityClass });
implements!(PriorityClassSource: Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned);

fields!(ClusterTaintSpec {
    target_clusters: Option<ClusterAffinity>,
    add_on_conditions: Vec<MatchCondition>,
    remove_on_conditions: Vec<MatchCondition>,
    taints: Vec<PolicyTaint>,
});
implements!(ClusterTaintSpec: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ClusterTaintPolicy { metadata: ObjectMeta, spec: ClusterTaintSpec });
implements!(
    ClusterTaintPolicy: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned, Resource, CustomResourceExt,
    HasSpec
);
const _: fn(&str, ClusterTaintSpec) -> ClusterTaintPolicy = ClusterTaintPolicy::new;

fields!(MatchCondition {
    condition_type: String,
    operator: MatchOperator,
    status_values: Vec<ConditionStatus>,
});
implements!(MatchCondition: Clone, Debug, PartialEq, Serialize, DeserializeOwned);

variants!(MatchOperator { In, NotIn });
implements!(MatchOperator: Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned);

fields!(PolicyTaint { key: String, effect: TaintEffect, value: String });
implements!(PolicyTaint: Clone, Debug, PartialEq, Serialize, DeserializeOwned);
