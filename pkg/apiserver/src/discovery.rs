//! The resources of each API. The hub also asks for them to learn whether this server is available.

use http::Response;
use keelson_core::access::apis::AggregatedApi;
use serde_json::{Value, json};

use crate::{
    call::Call,
    fleet::{self, Fanout},
    response::{self, Body, StatusError},
};

const STORED: &[&str] = &["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"];
const STATUS: &[&str] = &["get", "patch", "update"];
const PROXY: &[&str] = &["create", "delete", "get", "patch", "update"];
const READ: &[&str] = &["get", "list"];

pub(crate) async fn resources(api: AggregatedApi, fanout: &Fanout, call: &Call) -> Result<Response<Body>, StatusError> {
    let resources = match api {
        AggregatedApi::Tunnel => {
            vec![resource("tunnels", "Tunnel", &[]), resource("tunnels/proxy", "Tunnel", &["get"])]
        }
        AggregatedApi::Cluster => vec![
            stored("clusters", "Cluster"),
            resource("clusters/status", "Cluster", STATUS),
            resource("clusters/proxy", "ClusterProxyOptions", PROXY),
        ],
        AggregatedApi::Search => vec![
            stored("resourceregistries", "ResourceRegistry"),
            resource("resourceregistries/status", "ResourceRegistry", STATUS),
            resource("search", "Search", &[]),
            resource("proxying", "Proxying", &[]),
        ],
        AggregatedApi::Metrics => {
            let mut pods = resource("pods", "PodMetrics", READ);
            pods["namespaced"] = true.into();
            vec![resource("nodes", "NodeMetrics", READ), pods]
        }
        AggregatedApi::CustomMetricsV1Beta1 | AggregatedApi::CustomMetricsV1Beta2 => {
            fleet::custom_metric_names(fanout, call).await
        }
    };
    let list = json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": api.api_version(), "resources": resources});
    Ok(response::json(&list))
}

fn resource(name: &str, kind: &str, verbs: &[&str]) -> Value {
    json!({"name": name, "singularName": "", "kind": kind, "namespaced": false, "verbs": verbs})
}

fn stored(name: &str, kind: &str) -> Value {
    let mut resource = resource(name, kind, STORED);
    resource["singularName"] = kind.to_lowercase().into();
    resource["categories"] = json!(["karmada-io"]);
    resource
}
