use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How a workload leaves a cluster that fails it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FailoverBehavior {
    /// Applies when the workload itself is unhealthy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub application: Option<ApplicationFailover>,
    /// Applies when the cluster has a NoExecute taint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<ClusterFailover>,
}

/// How a workload leaves a cluster in which it is unhealthy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApplicationFailover {
    /// When the workload counts as failed.
    pub decision_conditions: DecisionConditions,
    /// When the old copy is removed.
    #[serde(default)]
    pub purge_mode: PurgeMode,
    /// The longest that a graceful purge waits for the new copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grace_period_seconds: Option<i32>,
    /// Carries values from the old copy's status to labels on the new copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state_preservation: Option<StatePreservation>,
}

/// When an unhealthy workload counts as failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DecisionConditions {
    /// How long the workload may stay unhealthy.
    #[serde(default = "default_toleration_seconds")]
    pub toleration_seconds: i32,
}

fn default_toleration_seconds() -> i32 {
    300
}

/// When the copy in a cluster that is being left is removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum PurgeMode {
    /// Before the new copy is made.
    Directly,
    /// Once the new copy is healthy, or the grace period is over.
    #[default]
    Gracefully,
    /// Only when someone ends the eviction task.
    Never,
    /// An older spelling of Directly.
    Immediately,
    /// An older spelling of Gracefully.
    Graciously,
}

/// How a workload leaves a cluster that has a NoExecute taint.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterFailover {
    /// When the old copy is removed.
    #[serde(default)]
    pub purge_mode: ClusterPurgeMode,
    /// Carries values from the old copy's status to labels on the new copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state_preservation: Option<StatePreservation>,
}

/// When the copy in a tainted cluster is removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ClusterPurgeMode {
    /// Before the new copy is made.
    Directly,
    /// Once the new copy is healthy, or the grace period is over.
    #[default]
    Gracefully,
}

/// Carries values from the old copy's status to labels on the new copy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StatePreservation {
    /// One rule for each value.
    pub rules: Vec<StatePreservationRule>,
}

/// Carries one value from the old copy's status to a label.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StatePreservationRule {
    /// The label to set.
    pub alias_label_name: String,
    /// Where the value lies in the status.
    pub json_path: String,
}
