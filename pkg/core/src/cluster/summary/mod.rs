//! The node and resource summaries in a Cluster's status: what the member's nodes offer, and what its pods request.
//!
//! [`Node`] and [`Pod`] are deserialized from the objects of those names, and keep only the fields that a summary
//! or an estimate needs.

mod grades;
pub(super) mod requests;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};

use keelson_api::{
    cluster::{NodeSummary, ResourceModel, ResourceSummary},
    meta::{self, ResourceList, StringMap, Taint, TaintEffect},
};
use serde::Deserialize;

use self::{grades::Grades, requests::Requests};
use crate::object::quantity::Quantity;

const CORDON: &str = "node.kubernetes.io/unschedulable";

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "RawNode")]
pub struct Node {
    pub(super) name: Box<str>,
    is_ready: bool,
    pub(super) allocatable: Box<[(String, Quantity)]>,
    /// One `key=value` on each line. A map of twenty labels would take several times the memory.
    labels: Box<str>,
    /// Those that keep new pods off. A cordon is one of them.
    pub(super) taints: Box<[Taint]>,
}

impl Node {
    pub(super) fn label(&self, key: &str) -> Option<&str> {
        self.labels.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))
    }
}

/// A pod that has not finished.
#[derive(Debug, Deserialize)]
#[serde(from = "RawPod")]
pub struct Pod {
    /// Empty while the pod waits to be scheduled.
    pub(super) node: Box<str>,
    pub(super) requests: Requests,
}

/// The order of `nodes` and `pods` makes no difference.
pub fn summarize(nodes: &[&Node], pods: &[&Pod], models: &[ResourceModel]) -> (NodeSummary, ResourceSummary) {
    let mut allocating = Requests::default();
    let mut allocated = Requests::default();
    let mut by_node = HashMap::<&str, Requests>::new();
    for pod in pods {
        if pod.node.is_empty() {
            allocating.add(&pod.requests);
        } else {
            allocated.add(&pod.requests);
            by_node.entry(&pod.node).or_default().add(&pod.requests);
        }
    }

    // A sum is printed in the notation of its first term, so the nodes need a stable order.
    let mut nodes = nodes.to_vec();
    nodes.sort_by_key(|node| &node.name);
    let mut allocatable = BTreeMap::<&str, Quantity>::new();
    let mut grades = Grades::new(models);
    for node in &nodes {
        for (resource, amount) in &node.allocatable {
            let sum = allocatable.entry(resource).or_default();
            *sum = sum.checked_add(*amount).unwrap_or(*sum);
        }
        grades.count(node, by_node.get(&*node.name));
    }

    let count = |nodes: usize| nodes.try_into().unwrap_or(i32::MAX);
    let ready_num = count(nodes.iter().filter(|node| node.is_ready).count());
    let resources = ResourceSummary {
        allocatable: to_resource_list(allocatable),
        allocating: to_resource_list(allocating.quantities()),
        allocated: to_resource_list(allocated.quantities()),
        allocatable_modelings: grades.into_counts(),
    };
    (NodeSummary { total_num: count(nodes.len()), ready_num }, resources)
}

/// Karmada's Cluster server reads each quantity and prints it again, which turns `1000000` into `1M`. Doing that
/// first keeps an unchanged summary equal to the stored one.
fn to_resource_list<'a>(amounts: impl IntoIterator<Item = (&'a str, Quantity)>) -> ResourceList {
    let canonical = |amount: Quantity| amount.to_string().parse().unwrap_or(amount).to_string();
    amounts.into_iter().map(|(resource, amount)| (resource.into(), meta::Quantity(canonical(amount)))).collect()
}

/// An amount that can't be parsed is left out. The API server stores no such amount.
pub(super) fn parse_amounts(list: ResourceList) -> impl Iterator<Item = (String, Quantity)> {
    list.into_iter().filter_map(|(resource, text)| Some((resource, text.0.parse().ok()?)))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawNode {
    metadata: NodeMetadata,
    spec: NodeSpec,
    status: NodeStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeMetadata {
    name: Box<str>,
    labels: StringMap,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeSpec {
    unschedulable: bool,
    taints: Vec<Taint>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeStatus {
    allocatable: ResourceList,
    conditions: Vec<NodeCondition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeCondition {
    r#type: String,
    status: String,
}

impl From<RawNode> for Node {
    fn from(RawNode { metadata, spec, status }: RawNode) -> Self {
        let is_ready =
            status.conditions.iter().any(|condition| condition.r#type == "Ready" && condition.status == "True");
        let mut taints = spec.taints;
        taints.retain(|taint| taint.effect != TaintEffect::PreferNoSchedule);
        if spec.unschedulable {
            let effect = TaintEffect::NoSchedule;
            taints.push(Taint { key: CORDON.into(), value: String::new(), effect, time_added: None });
        }
        Self {
            name: metadata.name,
            is_ready,
            allocatable: parse_amounts(status.allocatable).collect(),
            labels: metadata.labels.iter().map(|(key, value)| format!("{key}={value}\n")).collect(),
            taints: taints.into(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawPod {
    spec: PodSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodSpec {
    node_name: Box<str>,
    containers: Option<Vec<Container>>,
    init_containers: Vec<Container>,
    overhead: ResourceList,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    resources: Resources,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resources {
    requests: ResourceList,
}

impl From<RawPod> for Pod {
    fn from(RawPod { spec }: RawPod) -> Self {
        let mut requests = Requests::one_pod();
        for container in spec.containers.into_iter().flatten() {
            requests.include(parse_amounts(container.resources.requests), i64::saturating_add);
        }
        for container in spec.init_containers {
            requests.include(parse_amounts(container.resources.requests), i64::max);
        }
        requests.include(parse_amounts(spec.overhead), i64::saturating_add);
        Self { node: spec.node_name, requests }
    }
}
