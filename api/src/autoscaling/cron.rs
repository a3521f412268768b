use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ScaleTarget;
use crate::meta::Time;

/// What is scaled, and when.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "autoscaling.karmada.io", version = "v1alpha1", kind = "CronFederatedHPA")]
#[kube(plural = "cronfederatedhpas", namespaced, status = "CronFederatedHpaStatus")]
#[kube(
    doc = "Sets a template's replicas, or a FederatedHPA's bounds, on a schedule.",
    derive = "Default",
    derive = "PartialEq"
)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CronFederatedHpaSpec {
    /// A template or a FederatedHPA, in the same namespace.
    pub scale_target_ref: ScaleTarget,
    /// The times, each with its count.
    #[serde(default)]
    pub rules: Vec<CronRule>,
}

/// One time and one count.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CronRule {
    /// Unique, and up to 32 characters.
    pub name: String,
    /// Five cron fields, or a descriptor such as @hourly.
    pub schedule: String,
    /// An IANA name. Empty means the manager's own zone.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub time_zone: String,
    /// Whether the rule is skipped.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub suspend: bool,
    /// For a template.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_replicas: Option<i32>,
    /// For a FederatedHPA.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_min_replicas: Option<i32>,
    /// For a FederatedHPA.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_max_replicas: Option<i32>,
    /// From 1 to 32. Unset means 3.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successful_history_limit: Option<i32>,
    /// From 0 to 32. Unset means 3.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_history_limit: Option<i32>,
}

/// What each rule has done, and will do next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CronFederatedHpaStatus {
    /// One for each rule.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub execution_histories: Vec<RuleHistory>,
}

/// One rule's record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RuleHistory {
    /// The rule's name.
    pub rule_name: String,
    /// Unset while it is suspended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_execution_time: Option<Time>,
    /// The newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub successful_executions: Vec<Execution>,
    /// The newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_executions: Vec<Execution>,
}

/// One time that a rule fired.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Execution {
    /// When it was due.
    pub schedule_time: Time,
    /// When it fired.
    pub execution_time: Time,
    /// What it set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub applied_replicas: Option<i32>,
    /// What it set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub applied_min_replicas: Option<i32>,
    /// What it set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub applied_max_replicas: Option<i32>,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
}
