//! The evictions that wait for their turn, under Karmada's metric names.

use std::{collections::HashMap, sync::Arc, time::Instant};

use keelson_runtime::Key;
use parking_lot::Mutex;
use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

type Labels = Vec<(&'static str, String)>;

#[derive(Clone)]
pub(crate) struct EvictionMetrics {
    /// The clusters that each binding waits to leave.
    waiting: Arc<Mutex<HashMap<Key, Vec<String>>>>,
    depth: Family<Labels, Gauge>,
    by_kind: Family<Labels, Gauge>,
    processed: Family<Labels, Counter>,
    latency: Family<Labels, Histogram>,
}

impl EvictionMetrics {
    pub(crate) fn new(registry: &mut Registry) -> Self {
        let new = Self {
            waiting: Arc::default(),
            depth: Family::default(),
            by_kind: Family::default(),
            processed: Family::default(),
            latency: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 2.0, 15))),
        };
        registry.register("eviction_queue_depth", "Evictions that wait for their turn", new.depth.clone());
        registry.register("eviction_kind_total", "Waiting evictions, by cluster and kind", new.by_kind.clone());
        registry.register("eviction_processing", "Evictions that have had their turn", new.processed.clone());
        registry.register("eviction_processing_latency_seconds", "Time to store an eviction", new.latency.clone());
        new
    }

    pub(super) fn set_waiting(&self, binding: &Key, clusters: &[String]) {
        let mut waiting = self.waiting.lock();
        let before = match clusters {
            [] => waiting.remove(binding),
            _ => waiting.insert(binding.clone(), clusters.into()),
        };
        let kind = if binding.is_namespaced() { "ResourceBinding" } else { "ClusterResourceBinding" };
        for (cluster, step) in before.iter().flatten().map(|it| (it, -1)).chain(clusters.iter().map(|it| (it, 1))) {
            let series = vec![("member_cluster", cluster.clone()), ("resource_kind", kind.into())];
            self.by_kind.get_or_create(&series).inc_by(step);
            self.depth.get_or_create(&vec![queue_name(binding)]).inc_by(step);
        }
    }

    pub(super) fn count_turn(&self, binding: &Key, started: Instant, (label, result): (&'static str, &str)) {
        self.processed.get_or_create(&vec![queue_name(binding), (label, result.into())]).inc();
        self.latency.get_or_create(&vec![queue_name(binding)]).observe(started.elapsed().as_secs_f64());
    }
}

fn queue_name(binding: &Key) -> (&'static str, String) {
    ("name", if binding.is_namespaced() { "binding-eviction" } else { "cluster-binding-eviction" }.into())
}
