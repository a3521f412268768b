//! The agent's watch of its own Cluster.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use keelson_api::cluster::Cluster;
use keelson_core::object::meta::MetaExt;
use keelson_runtime::{
    Subscription,
    api::Api,
    cache::{CacheOptions, Informer, Selection, Store, typed, unindexed},
    controller::{Replay, Watchable},
};

use super::AgentContext;
use crate::controllers::cluster_metrics::ClusterGauges;

/// Whether the latest Cluster of this name was deleted on purpose, as opposed to lost with the hub's data.
#[derive(Clone, Default)]
pub(super) struct DeletionFlag(Arc<AtomicBool>);

impl DeletionFlag {
    pub(super) fn was_seen(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    pub(super) fn set(&self, is_deleted: bool) {
        self.0.store(is_deleted, Ordering::SeqCst);
    }
}

/// A cache of the agent's own Cluster. For as long as it lives, it updates the [`DeletionFlag`] and the cluster's gauges.
pub(super) struct ClusterWatch {
    pub(super) clusters: Store<Cluster>,
    _subscription: Subscription,
}

impl ClusterWatch {
    pub(super) async fn start(context: &AgentContext) -> Self {
        // RBAC lets a rule with a resourceName cover a list or a watch that selects that name.
        let by_name = Some(format!("metadata.name={}", context.options.cluster_name));
        let selection = Selection { fields: by_name, ..Default::default() };
        let mut informer = Informer::<Cluster>::start(
            Api::of::<Cluster>(&context.hub),
            &selection,
            CacheOptions::LARGE,
            typed,
            unindexed,
        );
        let clusters = informer.synced(|_| {}).await;
        let store = clusters.clone();
        let deletion = context.deletion.clone();
        let gauges = ClusterGauges::register(&context.metrics);
        let subscription = clusters.subscribe(Replay::Existing, move |change| {
            match change.new {
                Some(cluster) => deletion.set(cluster.metadata.is_deleting()),
                None if store.is_watching() => deletion.set(true),
                // The Cluster is missing from a relist, so it may have been deleted or lost with the hub's data.
                None => {}
            }
            gauges.set(change.key.name(), change.new);
        });
        Self { clusters, _subscription: subscription }
    }
}
