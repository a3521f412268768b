//! The aggregated APIs that a manager serves.

use keelson_api::keys::label;
use serde_json::Value;

use crate::object::{ObjectExt, split_api_version};

/// One version of an API group, which one APIService leads to the manager.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AggregatedApi {
    Tunnel,
    Cluster,
    Search,
    Metrics,
    CustomMetricsV1Beta1,
    CustomMetricsV1Beta2,
}

/// The APIs that are turned on and off together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    Proxy,
    Search,
    Metrics,
}

impl Feature {
    pub const ALL: [Self; 3] = [Self::Proxy, Self::Search, Self::Metrics];
}

impl AggregatedApi {
    pub const ALL: [Self; 6] = [
        Self::Tunnel,
        Self::Cluster,
        Self::Search,
        Self::Metrics,
        Self::CustomMetricsV1Beta1,
        Self::CustomMetricsV1Beta2,
    ];

    pub fn api_version(self) -> &'static str {
        match self {
            Self::Tunnel => "tunnel.keelson.dev/v1alpha1",
            Self::Cluster => "cluster.karmada.io/v1alpha1",
            Self::Search => "search.karmada.io/v1alpha1",
            Self::Metrics => "metrics.k8s.io/v1beta1",
            Self::CustomMetricsV1Beta1 => "custom.metrics.k8s.io/v1beta1",
            Self::CustomMetricsV1Beta2 => "custom.metrics.k8s.io/v1beta2",
        }
    }

    pub fn group_version(self) -> (&'static str, &'static str) {
        split_api_version(self.api_version())
    }

    /// The name of its APIService.
    pub fn service_name(self) -> String {
        let (group, version) = self.group_version();
        format!("{version}.{group}")
    }

    /// Every feature reaches pull members through their tunnels, so that API comes with any of them.
    pub fn is_needed_by(self, features: &[Feature]) -> bool {
        match self {
            Self::Tunnel => !features.is_empty(),
            Self::Cluster => features.contains(&Feature::Proxy),
            Self::Search => features.contains(&Feature::Search),
            Self::Metrics | Self::CustomMetricsV1Beta1 | Self::CustomMetricsV1Beta2 => {
                features.contains(&Feature::Metrics)
            }
        }
    }
}

/// Whether an APIService leads to a Keelson manager.
pub fn is_ours(api_service: &Value) -> bool {
    api_service.label(label::API) == Some("true")
}

/// Whether an APIService leads to somebody else's server. One that the hub made for a CRD leads to none.
pub fn is_foreign(api_service: &Value) -> bool {
    api_service["spec"]["service"].is_object() && !is_ours(api_service)
}

/// `None` once the hub has reached the manager through an APIService, and can verify it.
pub fn why_unavailable(api_service: &Value) -> Option<&str> {
    if api_service.str_at(&["spec", "caBundle"]).is_empty() {
        return Some("no manager with --api-bind-address has put its CA in it");
    }
    let mut conditions = api_service["status"]["conditions"].as_array().into_iter().flatten();
    match conditions.find(|condition| condition["type"] == "Available" && condition["reason"] != "Local") {
        Some(condition) if condition["status"] == "True" => None,
        Some(condition) => Some(condition.str_at(&["message"])),
        None => Some("the hub has yet to check it"),
    }
}

/// Where a cluster's API is found under the hub's address.
pub fn proxy_path(cluster: &str) -> String {
    format!("/apis/{}/clusters/{cluster}/proxy", AggregatedApi::Cluster.api_version())
}

/// Where a cluster's agent opens its tunnel. A hub cuts off an upgraded request after a minute, unless it is for a
/// subresource named `proxy`.
pub fn tunnel_path(cluster: &str) -> String {
    format!("/apis/{}/tunnels/{cluster}/proxy", AggregatedApi::Tunnel.api_version())
}
