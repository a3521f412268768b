//! The agent's watch of its own Cluster.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use keelson_api::{
    cluster::{Cluster, READY},
    meta::ConditionStatus,
    work::Work,
};
use keelson_core::object::meta::MetaExt;
use keelson_runtime::{
    api::Api,
    cache::{Informer, Selection, Store, Subscription, typed, unindexed},
};
use tokio::sync::watch;

use super::AgentContext;
use crate::{execution::DependencyGate, hub::is_ready, member::synced};

/// Whether the latest Cluster of this name was deleted on purpose, as opposed to lost with the hub's data.
#[derive(Clone, Default)]
pub(super) struct Deletion(Arc<AtomicBool>);

impl Deletion {
    pub(super) fn was_seen(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    pub(super) fn note(&self, is_deleted: bool) {
        self.0.store(is_deleted, Ordering::SeqCst);
    }
}

impl DependencyGate for Deletion {
    fn is_leaving(&self, _: &str) -> bool {
        self.was_seen()
    }

    /// An agent may not read bindings.
    fn awaits_dependencies(&self, _: &str, _: &Work) -> bool {
        false
    }
}

pub(super) struct Record {
    pub(super) clusters: Store<Cluster>,
    /// False while Ready is False. Unknown only says that the hub hasn't heard from this agent.
    pub(super) is_open: watch::Receiver<bool>,
    _watch: (Subscription, Informer<Cluster>),
}

impl Record {
    pub(super) async fn follow(post: &AgentContext) -> Self {
        // RBAC lets a rule with a resourceName cover a list or a watch that selects that name.
        let by_name = Some(format!("metadata.name={}", post.options.cluster_name));
        let selection = Selection { fields: by_name, ..Default::default() };
        let mut informer = Informer::<Cluster>::start(Api::of::<Cluster>(&post.hub), selection, typed, unindexed);
        let clusters = synced(&mut informer).await;
        let (opening, is_open) = watch::channel(false);
        let (store, deletion, metrics) = (clusters.clone(), post.deletion.clone(), post.metrics.clone());
        let subscription = clusters.subscribe(move |change| {
            match change.new {
                Some(cluster) => deletion.note(cluster.metadata.is_deleting()),
                None if store.is_current() => deletion.note(true),
                // It is missing from a fresh list, which says nothing of why.
                None => {}
            }
            let ready = change.new.and_then(|cluster| cluster.status.as_ref()?.conditions.get(READY));
            opening.send_replace(ready.is_none_or(|ready| ready.status != ConditionStatus::False));
            metrics.set_cluster_ready(change.key.name(), change.new.map(is_ready));
            metrics.capacity.set(change.key.name(), change.new);
        });
        Self { clusters, is_open, _watch: (subscription, informer) }
    }
}
