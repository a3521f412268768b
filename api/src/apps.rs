//! `apps.karmada.io/v1alpha1`: requests to place workloads afresh.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::meta::Time;

/// Which workloads are scheduled afresh, once each.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "apps.karmada.io", version = "v1alpha1", kind = "WorkloadRebalancer")]
#[kube(doc = "A request to schedule workloads afresh.", derive = "Default", derive = "PartialEq")]
#[kube(status = "RebalancerStatus")]
#[serde(rename_all = "camelCase")]
pub struct RebalancerSpec {
    /// The templates to schedule afresh.
    #[schemars(length(min = 1))]
    pub workloads: Vec<WorkloadReference>,
    /// How long the rebalancer is kept once it has finished. Unset means for ever.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ttl_seconds_after_finished: Option<i32>,
}

/// Names a template.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadReference {
    /// The template's API group and version.
    pub api_version: String,
    /// The template's kind.
    pub kind: String,
    /// Empty for a cluster-scoped template.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// The template's name.
    pub name: String,
}

/// How far a rebalancer has got.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RebalancerStatus {
    /// The workloads of the spec, and those that succeeded before they were removed from it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub observed_workloads: Vec<ObservedWorkload>,
    /// The generation of the spec that this status describes.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub observed_generation: i64,
    /// When the last workload got its result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finish_time: Option<Time>,
}

/// What became of one workload.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ObservedWorkload {
    /// The template.
    pub workload: WorkloadReference,
    /// Successful once the scheduler has been asked, or Failed. Its answer is the binding's Scheduled condition.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub result: String,
    /// Why the request failed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

/// The [`ObservedWorkload::result`] once the scheduler has been asked.
pub const SUCCESSFUL: &str = "Successful";
/// The [`ObservedWorkload::result`] when the scheduler could not be asked.
pub const FAILED: &str = "Failed";
/// The [`ObservedWorkload::reason`] for a template that has no binding.
pub const BINDING_NOT_FOUND: &str = "ReferencedBindingNotFound";
