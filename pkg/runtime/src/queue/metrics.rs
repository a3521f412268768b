use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

type Name = [(&'static str, String); 1];

/// The metrics of every queue, under client-go's names.
#[derive(Clone)]
pub struct QueueMetrics {
    depth: Family<Name, Gauge>,
    adds: Family<Name, Counter>,
    retries: Family<Name, Counter>,
    duration: Family<Name, Histogram>,
}

impl Default for QueueMetrics {
    fn default() -> Self {
        Self {
            depth: Family::default(),
            adds: Family::default(),
            retries: Family::default(),
            duration: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.0001, 10.0, 7))),
        }
    }
}

impl QueueMetrics {
    pub fn register(&self, registry: &mut Registry) {
        registry.register("workqueue_depth", "Keys that wait for a worker", self.depth.clone());
        registry.register("workqueue_adds", "Keys handed to the queue", self.adds.clone());
        registry.register("workqueue_retries", "Reconciles that failed", self.retries.clone());
        registry.register("workqueue_work_duration_seconds", "Time that a reconcile took", self.duration.clone());
    }

    pub(super) fn series_of(&self, queue: &str) -> QueueSeries {
        let name = [("name", queue.to_owned())];
        QueueSeries {
            depth: self.depth.get_or_create_owned(&name),
            adds: self.adds.get_or_create_owned(&name),
            retries: self.retries.get_or_create_owned(&name),
            duration: self.duration.get_or_create_owned(&name),
        }
    }

    /// Drops the series of a queue that is gone for good.
    pub fn forget(&self, queue: &str) {
        let name = [("name", queue.to_owned())];
        self.depth.remove(&name);
        self.adds.remove(&name);
        self.retries.remove(&name);
        self.duration.remove(&name);
    }
}

/// One queue's series of each metric.
pub(super) struct QueueSeries {
    pub(super) depth: Gauge,
    pub(super) adds: Counter,
    pub(super) retries: Counter,
    pub(super) duration: Histogram,
}
