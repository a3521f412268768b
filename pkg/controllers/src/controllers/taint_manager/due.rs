//! The evictions that wait for their turn, and their metrics under Karmada's names.

use std::{collections::HashMap, sync::Arc};

use keelson_runtime::{
    Key, Subscribers, Subscription,
    metrics::{Gauges, Label, Metrics},
};
use parking_lot::Mutex;

type Handler = dyn Fn(&Key) + Send + Sync;

pub(super) struct DueEvictions {
    /// The clusters that each binding waits to leave.
    waiting: Mutex<HashMap<Key, Vec<String>>>,
    subscribers: Subscribers<Handler>,
    depth: Gauges,
    by_cluster: Gauges,
}

impl DueEvictions {
    pub(super) fn new(metrics: &Metrics) -> Self {
        Self {
            waiting: Mutex::default(),
            subscribers: Subscribers::default(),
            depth: metrics.gauge("eviction_queue_depth", "Evictions that wait for their turn"),
            by_cluster: metrics.gauge("eviction_kind_total", "Waiting evictions, by cluster and kind"),
        }
    }

    /// Calls `handler` for each binding that is due now, and for each that becomes due.
    pub(super) fn subscribe(&self, handler: impl Fn(&Key) + Send + Sync + 'static) -> Subscription {
        let handler = Arc::new(handler);
        let subscription = self.subscribers.add(handler.clone());
        self.waiting.lock().keys().for_each(|binding| handler(binding));
        subscription
    }

    /// `clusters` are all that the binding must leave now, and may be none.
    pub(super) fn set(&self, binding: &Key, clusters: &[String]) {
        let mut waiting = self.waiting.lock();
        let before = if clusters.is_empty() {
            waiting.remove(binding)
        } else {
            waiting.insert(binding.clone(), clusters.into())
        };
        let kind = if binding.is_namespaced() { "ResourceBinding" } else { "ClusterResourceBinding" };
        let count = |cluster: &String, step| {
            self.by_cluster.add(&[("member_cluster", cluster), ("resource_kind", kind)], step);
            self.depth.add(&[queue_label(binding)], step);
        };
        before.iter().flatten().for_each(|cluster| count(cluster, -1));
        clusters.iter().for_each(|cluster| count(cluster, 1));
        drop(waiting);
        if !clusters.is_empty() {
            self.subscribers.notify(|handler| handler(binding));
        }
    }
}

/// Karmada has one queue for each kind of binding, and its metrics say which.
pub(super) fn queue_label(binding: &Key) -> Label<'static> {
    ("name", if binding.is_namespaced() { "binding-eviction" } else { "cluster-binding-eviction" })
}
