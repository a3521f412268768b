//! `search.karmada.io/v1alpha1`: which objects of which members can be searched through the hub.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{cluster::SecretReference, meta::Conditions, policy::ClusterAffinity};

/// Keelson's own condition, which is there, and False, while some part of a registry has no effect.
pub const ACCEPTED: &str = "Accepted";

/// Some kinds, in some clusters. Registries add up.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "search.karmada.io", version = "v1alpha1", kind = "ResourceRegistry", plural = "resourceregistries")]
#[kube(doc = "Makes some kinds in some clusters searchable.", derive = "Default", derive = "PartialEq")]
#[kube(status = "ResourceRegistryStatus")]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ResourceRegistrySpec {
    /// The clusters. Empty means all of them.
    #[serde(default)]
    pub target_cluster: ClusterAffinity,
    /// The kinds.
    #[serde(default)]
    pub resource_selectors: Vec<SearchSelector>,
    /// Where Karmada copies the objects to. Keelson copies them nowhere.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backend_store: Option<BackendStore>,
}

/// One kind, perhaps in one namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SearchSelector {
    /// The group and version, such as apps/v1.
    #[schemars(regex(pattern = r"^([^/]+/)?[^/]+$"))]
    pub api_version: String,
    /// The kind, such as Deployment.
    pub kind: String,
    /// Empty means every namespace.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(regex(pattern = r"^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$"))]
    pub namespace: String,
}

/// A store outside the hub.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BackendStore {
    /// An OpenSearch cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_search: Option<OpenSearch>,
}

/// How to reach OpenSearch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct OpenSearch {
    /// Its URLs.
    pub addresses: Vec<String>,
    /// A Secret with the keys username and password.
    pub secret_ref: SecretReference,
}

/// What is wrong with a registry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ResourceRegistryStatus {
    /// Accepted is False while some part of the registry has no effect.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
}
