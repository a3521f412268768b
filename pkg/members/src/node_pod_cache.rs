//! A member's Nodes and Pods, of which only the fields that capacity is counted from are kept.

use std::sync::{Arc, OnceLock};

use k8s_openapi::api::core::v1 as core;
use keelson_api::cluster::{NodeSummary, ResourceModel, ResourceSummary};
use keelson_core::cluster::{
    estimate::{NodeLedger, RoomQuestion},
    summary::{Node, Pod, summarize},
};
use keelson_runtime::{
    Subscription,
    api::Api,
    cache::{CacheOptions, Indexed, Informer, Selection, Store, typed, unindexed},
    client::Connection,
    controller::{Replay, Watchable},
};
use parking_lot::RwLock;

const UNFINISHED: &str = "status.phase!=Succeeded,status.phase!=Failed";

pub struct NodePodCache {
    nodes: Store<Node>,
    pods: Store<Pod>,
    /// Kept from the first estimate on, with the subscriptions that keep it current.
    ledger: OnceLock<(Arc<RwLock<NodeLedger>>, [Subscription; 2])>,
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
        async move { Self { nodes: nodes.synced(|_| {}).await, pods: pods.synced(|_| {}).await, ledger: OnceLock::new() } }
    }

    /// A count that is partial or stale would mislead the scheduler.
    fn is_current(&self) -> bool {
        self.nodes.is_watching() && self.pods.is_watching()
    }

    /// `None` unless both watches are working.
    pub(crate) fn room(&self, question: &RoomQuestion) -> Option<i64> {
        let (ledger, _) = self.ledger.get_or_init(|| {
            let ledger = Arc::new(RwLock::new(NodeLedger::default()));
            let [for_nodes, for_pods] = [ledger.clone(), ledger.clone()];
            let nodes =
                self.nodes.subscribe(Replay::Existing, move |it| for_nodes.write().replace_node(it.old, it.new));
            let pods = self.pods.subscribe(Replay::Existing, move |it| for_pods.write().replace_pod(it.old, it.new));
            (ledger, [nodes, pods])
        });
        self.is_current().then(|| ledger.read().room(question))
    }

    /// `None` unless both watches are working.
    pub fn summary(&self, models: &[ResourceModel]) -> Option<(NodeSummary, ResourceSummary)> {
        if !self.is_current() {
            return None;
        }
        let nodes = self.nodes.all();
        let pods = self.pods.all();
        let nodes: Vec<&Node> = nodes.iter().map(Arc::as_ref).collect();
        let pods: Vec<&Pod> = pods.iter().map(Arc::as_ref).collect();
        Some(summarize(&nodes, &pods, models))
    }
}
