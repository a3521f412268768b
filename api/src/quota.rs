//! `policy.karmada.io/v1alpha1`: a namespace's quota across clusters.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::meta::ResourceList;

/// A namespace's limits, in all and in each cluster.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "policy.karmada.io", version = "v1alpha1", kind = "FederatedResourceQuota")]
#[kube(namespaced, status = "QuotaStatus")]
#[kube(doc = "Limits what a namespace may request across clusters.", derive = "Default", derive = "PartialEq")]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct QuotaSpec {
    /// The limits for all clusters together.
    pub overall: ResourceList,
    /// Each becomes a ResourceQuota in its cluster.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub static_assignments: Vec<StaticAssignment>,
}

/// One cluster's share.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StaticAssignment {
    /// The cluster's name.
    pub cluster_name: String,
    /// Its limits.
    pub hard: ResourceList,
}

/// How much is used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct QuotaStatus {
    /// The limits that are in force.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    pub overall: ResourceList,
    /// What the bindings request if quotas are enforced, and else the sum of the clusters' usage.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    pub overall_used: ResourceList,
    /// Each assignment's status, by cluster name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aggregated_status: Vec<ClusterQuotaStatus>,
}

/// The status of one cluster's ResourceQuota.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ClusterQuotaStatus {
    /// The cluster's name.
    #[serde(default)]
    pub cluster_name: String,
    /// Its limits.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    pub hard: ResourceList,
    /// Its usage.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    pub used: ResourceList,
}
