//! A member's Nodes and Pods, of which only the fields that capacity is counted from are kept.

use std::sync::Arc;

use k8s_openapi::api::core::v1 as core;
use keelson_api::cluster::{NodeSummary, ResourceModel, ResourceSummary};
use keelson_core::cluster::summary::{Node, Pod, summarize};
use keelson_runtime::{
    api::Api,
    cache::{CacheOptions, Indexed, Informer, Selection, Store, typed, unindexed},
    client::Connection,
};

const UNFINISHED: &str = "status.phase!=Succeeded,status.phase!=Failed";

pub struct NodePodCache {
    nodes: Store<Node>,
    pods: Store<Pod>,
}

impl NodePodCache {
    /// Starts both watches at once. The future ends when both have been listed; the connection's broken watches have the
    /// cause of any delay.
    pub(crate) fn start(member: &Connection) -> impl Future<Output = Self> + Send + use<> {
        let all = Selection::default();
        let mut nodes = Informer::start(Api::of::<core::Node>(member), &all, CacheOptions::LARGE, typed, unindexed);
        let unfinished = Selection { fields: Some(UNFINISHED.into()), ..all };
        let mut pods =
            Informer::start(Api::of::<core::Pod>(member), &unfinished, CacheOptions::LARGE, typed, unindexed);
        async move { Self { nodes: nodes.synced(|_| {}).await, pods: pods.synced(|_| {}).await } }
    }

    /// `None` unless both watches are working: a count that is partial or stale would mislead the scheduler.
    pub fn summary(&self, models: &[ResourceModel]) -> Option<(NodeSummary, ResourceSummary)> {
        if !self.nodes.is_watching() || !self.pods.is_watching() {
            return None;
        }
        let nodes = self.nodes.all();
        let pods = self.pods.all();
        let nodes: Vec<&Node> = nodes.iter().map(Arc::as_ref).collect();
        let pods: Vec<&Pod> = pods.iter().map(Arc::as_ref).collect();
        Some(summarize(&nodes, &pods, models))
    }
}
