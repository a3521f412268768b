//! The CPU and memory that pods and nodes use, from each member's `metrics.k8s.io`.

use keelson_api::keys::annotation;
use keelson_core::object::{ObjectExt, quantity::Quantity};
use serde::Serialize;
use serde_json::Value;

use super::{Answers, Member, MemberError, Members, objects::Query, pods::PodQuery};

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub cluster: String,
    pub namespace: String,
    pub name: String,
    pub cpu_millicores: i64,
    pub memory_bytes: i64,
    /// A sandbox's node has made the figures up.
    pub simulated: bool,
}

impl Members {
    pub async fn pod_usage(&self, members: &[Member], query: &PodQuery) -> Answers<Vec<Usage>> {
        Self::ask_each(members, async |cluster| {
            usages(cluster, self.select(cluster, query, "pods.metrics.k8s.io").await)
        })
        .await
    }

    /// An empty name means every node.
    pub async fn node_usage(&self, members: &[Member], name: &str, label_selector: &str) -> Answers<Vec<Usage>> {
        let query = Query { kind: "nodes.metrics.k8s.io", name, label_selector, ..Query::default() };
        Self::ask_each(members, async |cluster| {
            usages(cluster, self.list_in(cluster, query).await.map(|listing| listing.items.unwrap_or_default()))
        })
        .await
    }
}

fn usages(cluster: &str, samples: Result<Vec<Value>, MemberError>) -> Result<Vec<Usage>, MemberError> {
    match samples {
        Err(MemberError::UnknownKind(kind)) if kind.ends_with("metrics.k8s.io") => Err(MemberError::NoMetrics),
        samples => Ok(samples?.iter().map(|sample| usage(cluster, sample)).collect()),
    }
}

fn usage(cluster: &str, sample: &Value) -> Usage {
    let total = |resource: &str, amount: fn(Quantity) -> i64| {
        let parts = sample["containers"].as_array().into_iter().flatten().chain([sample]);
        let quantities = parts.filter_map(|part| part["usage"][resource].as_str()?.parse().ok());
        quantities.map(amount).fold(0, i64::saturating_add)
    };
    Usage {
        cluster: cluster.into(),
        namespace: sample.namespace().into(),
        name: sample.name().into(),
        cpu_millicores: total("cpu", Quantity::to_millis),
        memory_bytes: total("memory", Quantity::to_units),
        simulated: sample.annotation(annotation::SIMULATED) == Some("true"),
    }
}
