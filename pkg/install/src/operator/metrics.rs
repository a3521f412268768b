//! client-go's `workqueue_*` metrics. kube's `Controller` doesn't show its queue, so the controller reports each step.

use std::{collections::HashMap, fmt, sync::Arc, time::Duration};

use keelson_runtime::Key;
use parking_lot::Mutex;
use prometheus_client::{
    encoding::{EncodeMetric, MetricEncoder},
    metrics::{
        MetricType,
        counter::Counter,
        gauge::ConstGauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use tokio::time::Instant;

pub(super) struct WorkqueueMetrics {
    depth: Depth,
    adds: Counter,
    retries: Counter,
    work_duration: Histogram,
}

/// When each queued instance is due. One that waits for a timer counts towards the depth only once that has expired.
#[derive(Clone, Debug, Default)]
struct Depth(Arc<Mutex<HashMap<Key, Instant>>>);

impl EncodeMetric for Depth {
    fn encode(&self, encoder: MetricEncoder) -> fmt::Result {
        let now = Instant::now();
        let waiting = self.0.lock().values().filter(|due| **due <= now).count();
        ConstGauge::new(i64::try_from(waiting).unwrap_or(i64::MAX)).encode(encoder)
    }

    fn metric_type(&self) -> MetricType {
        MetricType::Gauge
    }
}

impl WorkqueueMetrics {
    pub(super) fn register(registry: &mut Registry, queue: &'static str) -> Self {
        let metrics = Self {
            depth: Depth::default(),
            adds: Counter::default(),
            retries: Counter::default(),
            work_duration: Histogram::new(exponential_buckets(0.0001, 10.0, 7)),
        };
        let registry = registry.sub_registry_with_label(("name".into(), queue.into()));
        registry.register("workqueue_depth", "Keys that wait for a worker", metrics.depth.clone());
        registry.register("workqueue_adds", "Keys handed to the queue", metrics.adds.clone());
        registry.register("workqueue_retries", "Reconciles that failed", metrics.retries.clone());
        registry.register(
            "workqueue_work_duration_seconds",
            "Time that a reconcile took",
            metrics.work_duration.clone(),
        );
        metrics
    }

    pub(super) fn added(&self, key: Key) {
        self.adds.inc();
        self.requeued(key, Duration::ZERO);
    }

    pub(super) fn retried(&self, key: Key, delay: Duration) {
        self.retries.inc();
        self.requeued(key, delay);
    }

    /// The earlier of two due times counts, as it does in kube's scheduler.
    pub(super) fn requeued(&self, key: Key, delay: Duration) {
        let due = Instant::now() + delay;
        self.depth.0.lock().entry(key).and_modify(|earlier| *earlier = due.min(*earlier)).or_insert(due);
    }

    pub(super) fn dequeued(&self, key: &Key) {
        self.depth.0.lock().remove(key);
    }

    pub(super) fn worked(&self, duration: Duration) {
        self.work_duration.observe(duration.as_secs_f64());
    }
}

#[cfg(test)]
mod tests {
    use prometheus_client::encoding::text::encode;

    use super::*;

    #[test]
    fn the_depth_counts_each_due_instance_once() {
        let mut registry = Registry::default();
        let metrics = WorkqueueMetrics::register(&mut registry, "karmada");
        let [waiting, delayed, running] = ["waiting", "delayed", "running"].map(|name| Key::new("ns", name));
        metrics.added(waiting.clone());
        metrics.added(waiting.clone());
        metrics.requeued(waiting, Duration::from_secs(3600));
        metrics.retried(delayed, Duration::from_secs(3600));
        metrics.added(running.clone());
        metrics.dequeued(&running);
        metrics.worked(Duration::from_secs(1));

        let mut text = String::new();
        encode(&mut text, &registry).unwrap();
        for (name, value) in [("depth", 1), ("adds_total", 3), ("retries_total", 1), ("work_duration_seconds_count", 1)]
        {
            assert!(text.contains(&format!("workqueue_{name}{{name=\"karmada\"}} {value}\n")), "{name} in {text}");
        }
    }
}
