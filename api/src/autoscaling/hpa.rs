//! The fields are those of `autoscaling/v2`.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::meta::{Conditions, LabelSelector, Quantity, RawJson, Time};

/// The condition that says whether the target's count can be read and set.
pub const ABLE_TO_SCALE: &str = "AbleToScale";
/// The condition that says whether a count can be worked out.
pub const SCALING_ACTIVE: &str = "ScalingActive";
/// The condition that says whether a bound or a rate holds the count back.
pub const SCALING_LIMITED: &str = "ScalingLimited";
/// The reason of ScalingActive while every member has reported every metric.
pub const VALID_METRIC_FOUND: &str = "ValidMetricFound";

/// What is scaled, by which metrics, and within which bounds.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "autoscaling.karmada.io", version = "v1alpha1", kind = "FederatedHPA")]
#[kube(plural = "federatedhpas", namespaced, status = "FederatedHpaStatus")]
#[kube(
    doc = "Scales a template by the metrics of its pods in every cluster.",
    derive = "Default",
    derive = "PartialEq"
)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FederatedHpaSpec {
    /// A template in the same namespace.
    pub scale_target_ref: ScaleTarget,
    /// Unset means 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_replicas: Option<i32>,
    /// The most that the template's replicas are set to.
    pub max_replicas: i32,
    /// The largest proposal wins. Empty means 80% of the requested CPU.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<Metric>,
    /// How fast the count may change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub behavior: Option<Behavior>,
}

/// Names an object in the same namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ScaleTarget {
    /// Its group and version.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub api_version: String,
    /// Its kind.
    pub kind: String,
    /// Its name.
    pub name: String,
}

/// One source, which `type` names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Metric {
    /// Resource, ContainerResource, Pods or Object.
    #[serde(rename = "type")]
    pub type_: String,
    /// A resource that whole pods use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<ResourceMetric>,
    /// A resource that one container of each pod uses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container_resource: Option<ResourceMetric>,
    /// A custom metric of each pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pods: Option<CustomMetric>,
    /// A custom metric of one object, added up over the clusters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<CustomMetric>,
    /// Not supported, as in Karmada.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external: Option<CustomMetric>,
}

/// A resource, from `metrics.k8s.io`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ResourceMetric {
    /// cpu or memory.
    pub name: String,
    /// The container, for ContainerResource.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub container: String,
    /// What to aim for.
    pub target: MetricTarget,
}

/// A metric from `custom.metrics.k8s.io`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CustomMetric {
    /// Which metric.
    pub metric: MetricName,
    /// The object, for Object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub described_object: Option<ScaleTarget>,
    /// What to aim for.
    pub target: MetricTarget,
}

/// Names a custom metric.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MetricName {
    /// Its name.
    pub name: String,
    /// Narrows its series.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<LabelSelector>,
}

/// One of three kinds of goal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MetricTarget {
    /// Utilization, AverageValue or Value.
    #[serde(rename = "type")]
    pub type_: String,
    /// A percentage of what the pods request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub average_utilization: Option<i32>,
    /// An amount for each pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub average_value: Option<Quantity>,
    /// An amount in all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Quantity>,
}

/// The rules for each direction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Behavior {
    /// Unset means 4 pods or 100% in 15 s, whichever is more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale_up: Option<ScalingRules>,
    /// Unset means any number, after the manager's stabilization window.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale_down: Option<ScalingRules>,
}

/// Limits on one direction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ScalingRules {
    /// How long a proposal must have held.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stabilization_window_seconds: Option<i32>,
    /// Max, Min or Disabled. Empty means Max.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub select_policy: String,
    /// The changes that are allowed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub policies: Vec<ScalingPolicy>,
    /// How far a metric may be from its target, in place of the manager's tolerance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<Quantity>,
}

/// A change that is allowed within a period.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ScalingPolicy {
    /// Pods or Percent.
    #[serde(rename = "type")]
    pub type_: String,
    /// How many.
    pub value: i32,
    /// From 1 to 1800.
    pub period_seconds: i32,
}

/// What the autoscaler last saw and did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FederatedHpaStatus {
    /// The template's replicas.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub current_replicas: i32,
    /// What they were last worked out to be.
    #[serde(default)]
    pub desired_replicas: i32,
    /// When they were last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_scale_time: Option<Time>,
    /// The generation that this describes.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub observed_generation: i64,
    /// Each metric's value, as in `autoscaling/v2`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub current_metrics: Vec<RawJson>,
    /// AbleToScale, ScalingActive and ScalingLimited.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
}
