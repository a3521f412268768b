use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FailoverBehavior, Placement};
use crate::meta::LabelSelector;

/// The scheduler that a policy gets when it names none.
pub const DEFAULT_SCHEDULER: &str = "default-scheduler";

/// Which objects are sent to which clusters.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "policy.karmada.io", version = "v1alpha1", kind = "PropagationPolicy", namespaced)]
#[kube(doc = "Sends objects of its own namespace to member clusters.", derive = "Default", derive = "PartialEq")]
#[serde(rename_all = "camelCase")]
pub struct PropagationSpec {
    /// An object is selected if any entry matches it.
    #[schemars(length(min = 1))]
    pub resource_selectors: Vec<ResourceSelector>,
    /// Has no effect. Use propagateDeps.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub association: bool,
    /// Also send the ConfigMaps, Secrets and other objects that a selected object needs.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub propagate_deps: bool,
    /// Empty means every cluster.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub placement: Placement,
    /// Among the policies that match an unclaimed object, the highest wins.
    #[serde(default)]
    pub priority: i32,
    /// Whether this policy takes objects that a lower one has claimed.
    #[serde(default)]
    pub preemption: Preemption,
    /// Override policies that must exist before anything is claimed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependent_overrides: Vec<String>,
    /// The scheduler that places the selected objects.
    #[serde(default = "default_scheduler")]
    pub scheduler_name: String,
    /// How a workload leaves a cluster that fails it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failover: Option<FailoverBehavior>,
    /// What to do when a member already has an object of the same name.
    #[serde(default)]
    pub conflict_resolution: ConflictResolution,
    /// With Lazy, a policy change waits for each object's next edit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activation_preference: Option<ActivationPreference>,
    /// Pauses creation, updates and repair in members. Deletion goes on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspension: Option<Suspension>,
    /// Leave the copies in the members when they are withdrawn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preserve_resources_on_deletion: Option<bool>,
    /// Where a binding's place in the scheduling queue comes from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule_priority: Option<SchedulePriority>,
}

/// Which objects are sent to which clusters.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "policy.karmada.io", version = "v1alpha1", kind = "ClusterPropagationPolicy")]
#[kube(doc = "Sends cluster-scoped objects, and objects of any namespace, to member clusters.")]
#[kube(derive = "Default", derive = "PartialEq")]
#[serde(transparent)]
pub struct ClusterPropagationSpec(pub PropagationSpec);

fn default_scheduler() -> String {
    DEFAULT_SCHEDULER.into()
}

/// Selects objects of one kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceSelector {
    /// The objects' API group and version.
    pub api_version: String,
    /// The objects' kind.
    pub kind: String,
    /// Empty means the policy's own namespace, or every namespace for a cluster-scoped policy.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// The name of one object. When set, labelSelector is ignored.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// Selects by labels. Every entry must hold, so an empty selector matches everything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_selector: Option<LabelSelector>,
}

/// Whether a policy takes objects that a lower one has claimed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Preemption {
    /// The policy takes them.
    Always,
    /// The policy takes only unclaimed objects.
    #[default]
    Never,
}

/// What to do when a member already has an object of the same name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ConflictResolution {
    /// Leave the member's object alone, and report the conflict.
    #[default]
    Abort,
    /// Take the member's object over.
    Overwrite,
}

/// With Lazy, a policy change waits for each object's next edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ActivationPreference {
    /// A policy change waits for each object's next edit.
    Lazy,
}

/// Pauses creation, updates and repair in members. Deletion goes on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Suspension {
    /// Pause every cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dispatching: Option<bool>,
    /// Pause only these clusters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dispatching_on_clusters: Option<SuspendedClusters>,
}

/// The clusters to which dispatching is paused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SuspendedClusters {
    /// The names of the clusters.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cluster_names: Vec<String>,
}

/// Where a binding's place in the scheduling queue comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SchedulePriority {
    /// The kind of object that priorityClassName refers to.
    pub priority_class_source: PriorityClassSource,
    /// The name of the priority class.
    pub priority_class_name: String,
}

/// A kind of object that holds a priority.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum PriorityClassSource {
    /// A Kubernetes PriorityClass.
    KubePriorityClass,
}
