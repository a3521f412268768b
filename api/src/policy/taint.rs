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
    /// They outlast the policy.
    #[schemars(length(min = 1))]
    pub taints: Vec<PolicyTaint>,
}

/// A test of one of a cluster's conditions. It fails if the cluster doesn't have that condition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MatchCondition {
    pub condition_type: String,
    pub operator: MatchOperator,
    pub status_values: Vec<ConditionStatus>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum MatchOperator {
    In,
    NotIn,
}

/// Two taints are the same one if their keys and effects are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PolicyTaint {
    pub key: String,
    pub effect: TaintEffect,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub value: String,
}
