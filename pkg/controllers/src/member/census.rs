//! Watches a member's Nodes and Pods, keeping a few numbers of each.

use std::time::Duration;

use k8s_openapi::api::core::v1 as core;
use keelson_api::cluster::{NodeSummary, ResourceModel, ResourceSummary};
use keelson_core::cluster::summary::{Node, Pod, summarize};
use keelson_runtime::{
    api::Api,
    cache::{Informer, Selection, Store, typed, unindexed},
    client::Connection,
};

const UNFINISHED: &str = "status.phase!=Succeeded,status.phase!=Failed";

pub(super) struct NodePodCache {
    informers: (Informer<Node>, Informer<Pod>),
    stores: Option<(Store<Node>, Store<Pod>)>,
}

impl NodePodCache {
    pub(super) fn start(member: &Connection) -> Self {
        let nodes = Informer::start(Api::of::<core::Node>(member), Selection::default(), typed, unindexed);
        let unfinished = Selection { fields: Some(UNFINISHED.into()), ..Default::default() };
        let pods = Informer::start(Api::of::<core::Pod>(member), unfinished, typed, unindexed);
        Self { informers: (nodes, pods), stores: None }
    }

    /// Returns when the first lists are complete, and never again after that.
    pub(super) async fn completion(&mut self) {
        if self.stores.is_some() {
            return std::future::pending().await;
        }
        self.stores = Some(futures::join!(synced(&mut self.informers.0), synced(&mut self.informers.1)));
    }

    /// `None` unless both watches are working: a count that is partial or stale would steer the scheduler wrongly.
    pub(super) fn summary(&self, models: &[ResourceModel]) -> Option<(NodeSummary, ResourceSummary)> {
        let (nodes, pods) = self.stores.as_ref().filter(|(nodes, pods)| nodes.is_current() && pods.is_current())?;
        let (nodes, pods) = (nodes.all(), pods.all());
        let nodes: Vec<&Node> = nodes.iter().map(|(_, node)| &**node).collect();
        let pods: Vec<&Pod> = pods.iter().map(|(_, pod)| &**pod).collect();
        Some(summarize(&nodes, &pods, models))
    }
}

/// Waits through any number of failures. The informer's connection has their causes.
pub(crate) async fn synced<T: Send + Sync + 'static>(informer: &mut Informer<T>) -> Store<T> {
    loop {
        match informer.synced().await {
            Ok(store) => return store,
            // An informer that has stopped fails at once, for ever.
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}
