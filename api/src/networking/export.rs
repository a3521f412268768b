use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::meta::Conditions;

/// It has no settings.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "multicluster.x-k8s.io", version = "v1alpha1", kind = "ServiceExport")]
#[kube(namespaced, status = "ServiceExportStatus")]
#[kube(doc = "Offers a Service's endpoints to other clusters.", derive = "Default", derive = "PartialEq")]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ServiceExportSpec {}

/// What other controllers report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ServiceExportStatus {
    /// Their conditions.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
}

/// How an exported Service is called.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "multicluster.x-k8s.io", version = "v1alpha1", kind = "ServiceImport")]
#[kube(namespaced, status = "ServiceImportStatus")]
#[kube(doc = "Brings the exported Service of this name to a cluster.", derive = "Default", derive = "PartialEq")]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ServiceImportSpec {
    /// Only ClusterSetIP gets a derived Service.
    #[serde(rename = "type")]
    pub type_: ImportType,
    /// The ports of the derived Service.
    pub ports: Vec<ImportedPort>,
    /// Not read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ips: Vec<String>,
    /// Not read.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub session_affinity: String,
    /// Not read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_affinity_config: Option<SessionAffinityConfig>,
}

/// How an imported Service is addressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ImportType {
    /// By one address.
    #[default]
    #[serde(rename = "ClusterSetIP")]
    ClusterSetIp,
    /// By the addresses of its pods.
    Headless,
}

/// One port.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ImportedPort {
    /// The name of the exported Service's port.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// TCP, UDP or SCTP. Empty means TCP.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub protocol: String,
    /// Its number.
    pub port: i32,
    /// Its application protocol.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub app_protocol: String,
}

/// How long a client keeps its endpoint.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SessionAffinityConfig {
    /// For affinity by address.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "clientIP")]
    pub client_ip: Option<ClientIpConfig>,
}

/// For affinity by address.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ClientIpConfig {
    /// How long.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<i32>,
}

/// What other controllers report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ServiceImportStatus {
    /// The clusters that export the Service.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<ExportingCluster>,
}

/// One cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ExportingCluster {
    /// Its name.
    pub cluster: String,
}
