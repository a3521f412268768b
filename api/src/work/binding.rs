use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Component, Health, ReplicaRequirements};
use crate::{
    meta::{Conditions, RawJson, StringMap, Time},
    policy::{ConflictResolution, FailoverBehavior, Placement, PurgeMode, SuspendedClusters},
};

/// The condition that says whether a binding has been given its clusters.
pub const SCHEDULED: &str = "Scheduled";
/// The condition that says whether every one of a binding's clusters has its copy.
pub const FULLY_APPLIED: &str = "FullyApplied";
/// The condition that a binding has while a cluster that its placement names can't take it.
pub const PASSED_OVER: &str = "keelson.dev/PassedOver";
/// The condition that a binding has while it has too many clusters for its status to hold each one's whole report.
pub const SHORTENED: &str = "keelson.dev/Shortened";

/// One template, the rules that its policy gave it, and the clusters that the scheduler chose.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "work.karmada.io", version = "v1alpha2", kind = "ResourceBinding", namespaced)]
#[kube(doc = "The placement of one namespaced template.", derive = "Default", derive = "PartialEq")]
#[kube(status = "BindingStatus")]
#[serde(rename_all = "camelCase")]
pub struct BindingSpec {
    /// The template.
    pub resource: ObjectReference,
    /// Whether the objects that the template needs go with it.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub propagate_deps: bool,
    /// What one replica needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica_requirements: Option<ReplicaRequirements>,
    /// The count that the template asks for.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub replicas: i32,
    /// The pod templates of a workload that has several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub components: Vec<Component>,
    /// The scheduler's choice.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<TargetCluster>,
    /// The policy's placement. Unset on a binding that only follows those in requiredBy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placement: Option<Placement>,
    /// Clusters that the template is leaving.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub graceful_eviction_tasks: Vec<EvictionTask>,
    /// The bindings whose templates need this one, and where they are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub required_by: Vec<BindingSnapshot>,
    /// The scheduler that places this binding.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub scheduler_name: String,
    /// How a workload leaves a cluster that fails it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failover: Option<FailoverBehavior>,
    /// What to do when a member already has an object of the same name.
    #[serde(default)]
    pub conflict_resolution: ConflictResolution,
    /// A time after status.lastScheduledTime asks for a fresh placement.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reschedule_triggered_at: Option<Time>,
    /// Pauses dispatching or scheduling.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspension: Option<BindingSuspension>,
    /// Leave the copies in the members when they are withdrawn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preserve_resources_on_deletion: Option<bool>,
    /// The binding's place in the scheduling queue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule_priority: Option<BindingPriority>,
    /// The groups that the workload is kept with, or apart from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload_affinity_groups: Option<WorkloadAffinityGroups>,
}

/// One template, the rules that its policy gave it, and the clusters that the scheduler chose.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "work.karmada.io", version = "v1alpha2", kind = "ClusterResourceBinding")]
#[kube(doc = "The placement of one cluster-scoped template.", derive = "Default", derive = "PartialEq")]
#[kube(status = "BindingStatus")]
#[serde(transparent)]
pub struct ClusterBindingSpec(pub BindingSpec);

/// Names a binding's template.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ObjectReference {
    /// The template's API group and version.
    pub api_version: String,
    /// The template's kind.
    pub kind: String,
    /// The template's namespace. Empty for a cluster-scoped template.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// The template's name.
    pub name: String,
    /// The template's UID.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub uid: String,
    /// The template's version when the binding was last written.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub resource_version: String,
}

/// A cluster that the scheduler chose.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TargetCluster {
    /// The cluster's name.
    pub name: String,
    /// How many replicas the cluster runs. Zero for an object that has none.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub replicas: i32,
}

/// A binding whose template needs this one, and its clusters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BindingSnapshot {
    /// That binding's namespace. Empty for a ClusterResourceBinding.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// That binding's name.
    pub name: String,
    /// That binding's clusters.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<TargetCluster>,
}

/// The eviction of a workload from one cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EvictionTask {
    /// The cluster that the workload is leaving.
    pub from_cluster: String,
    /// When the old copy is removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purge_mode: Option<PurgeMode>,
    /// How many replicas the cluster had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,
    /// The cause, as one CamelCase word for programs.
    pub reason: String,
    /// The cause, for people.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The controller that asked for the eviction.
    pub producer: String,
    /// The longest that a graceful purge waits for the new copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grace_period_seconds: Option<i32>,
    /// True keeps the old copy, and false ends the task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suppress_deletion: Option<bool>,
    /// Values from the old copy's status, which become labels on the new copy.
    #[serde(default, skip_serializing_if = "StringMap::is_empty")]
    pub preserved_label_state: StringMap,
    /// When the grace period began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub creation_timestamp: Option<Time>,
    /// The binding's clusters when the eviction began. None of them gets preservedLabelState.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clusters_before_failover: Vec<String>,
}

/// What is paused for a binding.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BindingSuspension {
    /// Pause every cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dispatching: Option<bool>,
    /// Pause only these clusters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dispatching_on_clusters: Option<SuspendedClusters>,
    /// Keep the scheduler away.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduling: Option<bool>,
}

/// A binding's place in the scheduling queue.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BindingPriority {
    /// A higher number goes first.
    #[serde(default)]
    pub priority: i32,
}

/// The groups that a workload is kept with, or apart from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadAffinityGroups {
    /// The group whose workloads go to the same clusters.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub affinity_group: String,
    /// The group whose workloads go to different clusters.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub anti_affinity_group: String,
}

/// How a binding's scheduling went, and what its clusters report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BindingStatus {
    /// The generation that was last scheduled with success.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub scheduler_observed_generation: i64,
    /// The entry of clusterAffinities in use.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub scheduler_observing_affinity_name: String,
    /// When the binding was last scheduled with success.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_scheduled_time: Option<Time>,
    /// Whether the binding is Scheduled and FullyApplied, and what holds it up.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
    /// Each cluster's report, by name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aggregated_status: Vec<AggregatedStatusItem>,
}

/// One cluster's report on its copy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AggregatedStatusItem {
    /// The cluster's name.
    pub cluster_name: String,
    /// The part of the copy's status that is reflected to the hub.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<RawJson>,
    /// Whether the copy is in the cluster.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub applied: bool,
    /// Why the copy could not be applied.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub applied_message: String,
    /// The copy's health.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health: Option<Health>,
}
