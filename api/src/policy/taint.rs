use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ClusterAffinity;
use crate::meta::{ConditionStatus, TaintEffect};

/// Which conditions of which clusters lead to which taints.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "policy.karmada.io", version = "v1alpha1", kind = "ClusterTaintPolicy")]
#[kube(doc = "Taints clusters according to their conditions.", derive = "Default", derive = "PartialEq")]
#[serde(rename_all = "camelCase")]
pub struct ClusterTaintSpec {
    /// Unset means every cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_clusters: Option<ClusterAffinity>,
    /// The taints are added when all of these hold. Empty never adds them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub add_on_conditions: Vec<MatchCondition>,
    /// The taints are removed when all of these hold. Empty never removes them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remove_on_conditions: Vec<MatchCondition>,
    /// The taints to add and remove. Deleting the policy doesn't remove them.
    #[schemars(length(min = 1))]
    pub taints: Vec<PolicyTaint>,
}

/// A test of one of a cluster's conditions. It fails if the cluster doesn't have that condition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MatchCondition {
    /// The type of the condition, such as Ready.
    pub condition_type: String,
    /// Whether the condition's status must be among statusValues, or must not.
    pub operator: MatchOperator,
    /// The statuses to compare with.
    pub status_values: Vec<ConditionStatus>,
}

/// How a condition's status is compared with a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum MatchOperator {
    /// The status is in the list.
    In,
    /// The status is not in the list.
    NotIn,
}

/// A taint that a policy adds and removes. Two taints are the same one if their keys and effects are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PolicyTaint {
    /// The taint's name, in the form of a label key.
    pub key: String,
    /// What the taint does to the workloads that don't tolerate it.
    pub effect: TaintEffect,
    /// A value that a toleration can ask for.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub value: String,
}
