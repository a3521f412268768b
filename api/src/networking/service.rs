use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::meta::Conditions;

/// The type of a MultiClusterService whose endpoints are shared between clusters.
pub const CROSS_CLUSTER: &str = "CrossCluster";
/// The condition that says whether the Service is in every provider and consumer.
pub const SERVICE_APPLIED: &str = "ServiceApplied";
/// The condition that says whether every consumer has every provider's endpoints.
pub const ENDPOINT_SLICE_DISPATCHED: &str = "EndpointSliceDispatched";

/// Which clusters run a Service, and which call it.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "networking.karmada.io", version = "v1alpha1", kind = "MultiClusterService")]
#[kube(namespaced, status = "MultiClusterServiceStatus")]
#[kube(doc = "Shares the endpoints of the Service of this name.", derive = "Default", derive = "PartialEq")]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MultiClusterServiceSpec {
    /// CrossCluster, or LoadBalancer for an outside controller.
    pub types: Vec<String>,
    /// For an outside controller: the ports that it exposes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<ExposedPort>,
    /// The clusters whose endpoints are shared. Empty means all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub provider_clusters: Vec<NamedCluster>,
    /// The clusters that receive them. Empty means all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub consumer_clusters: Vec<NamedCluster>,
    /// Not read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<ExposureRange>,
    /// Not read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub service_provision_clusters: Vec<String>,
    /// Not read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub service_consumption_clusters: Vec<String>,
}

/// One port of the Service.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ExposedPort {
    /// Its name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// Its number.
    pub port: i32,
}

/// One cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct NamedCluster {
    /// Its name.
    pub name: String,
}

/// Some clusters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ExposureRange {
    /// Their names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cluster_names: Vec<String>,
}

/// How far the Service and its endpoints have come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MultiClusterServiceStatus {
    /// ServiceApplied and EndpointSliceDispatched.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
    /// What an outside controller reports.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load_balancer: Option<LoadBalancerStatus>,
}

/// Where a load balancer listens.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LoadBalancerStatus {
    /// Its addresses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ingress: Vec<LoadBalancerIngress>,
}

/// One address of a load balancer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LoadBalancerIngress {
    /// Its DNS name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub hostname: String,
    /// Its IP address.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub ip: String,
    /// VIP or Proxy.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub ip_mode: String,
    /// Its ports.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<PortStatus>,
}

/// One port of a load balancer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PortStatus {
    /// Its number.
    pub port: i32,
    /// TCP, UDP or SCTP.
    pub protocol: String,
    /// What is wrong with it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub error: String,
}
