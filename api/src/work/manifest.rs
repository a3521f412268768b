use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::meta::{Conditions, RawJson};

/// The condition that says whether a Work's manifests are in its cluster.
pub const APPLIED: &str = "Applied";
/// The condition that is false while a Work is suspended.
pub const DISPATCHING: &str = "Dispatching";
/// The condition that a Work has while a copy differs from its manifest and is left like that.
pub const DRIFTED: &str = "keelson.dev/Drifted";
/// The condition that a Work has while its copy is unhealthy for a known cause, and is not merely starting.
pub const DEGRADED: &str = "keelson.dev/Degraded";
/// The condition that a Work has while its copy is unhealthy in a way that application failover ignores.
pub const FAILOVER_EXEMPT: &str = "keelson.dev/FailoverExempt";

/// The objects to keep in the cluster whose execution namespace holds the Work.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "work.karmada.io", version = "v1alpha1", kind = "Work", namespaced)]
#[kube(doc = "Manifests for one member cluster.", derive = "Default", derive = "PartialEq")]
#[kube(status = "WorkStatus")]
#[serde(rename_all = "camelCase")]
pub struct WorkSpec {
    /// The objects to keep in the cluster.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub workload: Workload,
    /// Pause creation, updates and repair. Deletion goes on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspend_dispatching: Option<bool>,
    /// Leave the objects in the cluster when the Work is deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preserve_resources_on_deletion: Option<bool>,
}

/// The content of a Work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Workload {
    /// Whole objects, as they are to be in the cluster.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub manifests: Vec<RawJson>,
}

/// What a cluster reports about a Work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkStatus {
    /// Whether the Work is Applied, and what holds it up.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
    /// A report for each manifest whose copy exists.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub manifest_statuses: Vec<ManifestStatus>,
}

/// The report on one manifest's copy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManifestStatus {
    /// The manifest that this report is about.
    pub identifier: ResourceIdentifier,
    /// The part of the copy's status that is reflected to the hub.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<RawJson>,
    /// The copy's health.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health: Option<Health>,
}

/// Names one of a Work's manifests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceIdentifier {
    /// The manifest's position in the Work.
    pub ordinal: i64,
    /// The object's API group. Empty for the core group.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub group: String,
    /// The object's API version, without its group.
    pub version: String,
    /// The object's kind.
    pub kind: String,
    /// The plural name of the object's resource.
    pub resource: String,
    /// The object's namespace. Empty for a cluster-scoped object.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// The object's name.
    pub name: String,
}

/// The health of a copy, as the interpreter reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Health {
    /// The copy works as it should.
    Healthy,
    /// The copy doesn't work, or not yet.
    Unhealthy,
    /// There is no report to go by.
    Unknown,
}
