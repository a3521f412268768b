//! `remedy.karmada.io/v1alpha1`: actions for other controllers, which are published on Clusters.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Which clusters get which actions, and when.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "remedy.karmada.io", version = "v1alpha1", kind = "Remedy")]
#[kube(plural = "remedies")]
#[kube(doc = "Lists actions on the Clusters whose conditions match.", derive = "Default", derive = "PartialEq")]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RemedySpec {
    /// Unset means every cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_affinity: Option<RemedyClusters>,
    /// Any one must hold. Unset means always.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision_matches: Option<Vec<DecisionMatch>>,
    /// What goes into the status.remedyActions of a Cluster, such as TrafficControl.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<String>,
}

/// Some clusters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RemedyClusters {
    /// Their names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cluster_names: Vec<String>,
}

/// One reason for a remedy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DecisionMatch {
    /// A test of one condition. Unset always holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_condition_match: Option<ConditionRequirement>,
}

/// Compares a condition's status. A condition that is absent meets no requirement.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ConditionRequirement {
    /// The condition's type.
    pub condition_type: String,
    /// How to compare.
    pub operator: ConditionOperator,
    /// True, False or Unknown.
    pub condition_status: String,
}

/// How a status is compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum ConditionOperator {
    /// It is that status.
    #[default]
    Equal,
    /// It is another.
    NotEqual,
}
