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

/// The objects to keep in the cluster whose execution namespace holds the Work.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "work.karmada.io", version = "v1alpha1", kind = "Work", namespaced)]
#[kube(doc = "Manifests for one member cluster.", derive = "Default", derive = "PartialEq")]
#[kube(status = "WorkStatus")]
#[serde(rename_all = "camelCase")]
pub struct WorkSpec {
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub workload: Workload,
    /// Pause creation, updates and repair. Deletion goes on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspend_dispatching: Option<bool>,
    /// Leave the objects in the cluster when the Work is deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preserve_resources_on_deletion: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Workload {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub manifests: Vec<RawJson>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkStatus {
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub manifest_statuses: Vec<ManifestStatus>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManifestStatus {
    pub identifier: ResourceIdentifier,
    /// The part of the copy's status that is reflected to the hub.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<RawJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health: Option<Health>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceIdentifier {
    /// The manifest's position in the Work.
    pub ordinal: i64,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub group: String,
    pub version: String,
    pub kind: String,
    pub resource: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Health {
    Healthy,
    Unhealthy,
    Unknown,
}
