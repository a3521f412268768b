//! A process's Prometheus metrics. Each controller registers its own when it starts.

use std::{any::Any, collections::HashMap, fmt, sync::Arc, time::Duration};

use parking_lot::Mutex;
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Metric, Registry},
};

use crate::queue::QueueMetrics;

/// The name and the value of one label.
pub type Label<'a> = (&'static str, &'a str);
type LabelSet = Vec<(&'static str, String)>;

fn label_set(labels: &[Label]) -> LabelSet {
    labels.iter().map(|&(name, value)| (name, value.into())).collect()
}

/// The `result` label for an outcome.
pub fn result_label<T, E>(outcome: &Result<T, E>) -> Label<'static> {
    ("result", if outcome.is_ok() { "success" } else { "error" })
}

/// A handle to the registry that `/metrics` serves.
#[derive(Clone)]
pub struct Metrics {
    registered: Arc<Mutex<Registered>>,
    queues: QueueMetrics,
}

struct Registered {
    registry: Registry,
    by_name: HashMap<&'static str, Box<dyn Any + Send>>,
}

impl Metrics {
    pub fn new(mut registry: Registry) -> Self {
        let queues = QueueMetrics::default();
        queues.register(&mut registry);
        Self { registered: Arc::new(Mutex::new(Registered { registry, by_name: HashMap::new() })), queues }
    }

    pub fn queues(&self) -> &QueueMetrics {
        &self.queues
    }

    /// Registers `metric`, or returns the one that has the name already: a controller may start more than once.
    pub fn register<M: Metric + Clone>(&self, name: &'static str, help: &str, metric: M) -> M {
        let mut registered = self.registered.lock();
        if let Some(existing) = registered.by_name.get(name).and_then(|existing| existing.downcast_ref::<M>()) {
            return existing.clone();
        }
        registered.registry.register(name, help, metric.clone());
        registered.by_name.insert(name, Box::new(metric.clone()));
        metric
    }

    /// The library appends `_total` to the name.
    pub fn counter(&self, name: &'static str, help: &str) -> Counters {
        Counters(self.register(name, help, Family::default()))
    }

    pub fn gauge(&self, name: &'static str, help: &str) -> Gauges {
        Gauges(self.register(name, help, Family::default()))
    }

    /// A histogram of durations from 1 ms to 2 s.
    pub fn timer(&self, name: &'static str, help: &str) -> Timers {
        self.timer_with(name, help, || Histogram::new(exponential_buckets(0.001, 2.0, 12)))
    }

    /// A histogram of durations, with the buckets that `histogram` gives it.
    pub fn timer_with(&self, name: &'static str, help: &str, histogram: fn() -> Histogram) -> Timers {
        Timers(self.register(name, help, Family::new_with_constructor(histogram)))
    }

    pub(crate) fn encode(&self) -> Result<String, fmt::Error> {
        let mut text = String::new();
        encode(&mut text, &self.registered.lock().registry)?;
        Ok(text)
    }
}

/// A counter for each set of labels.
#[derive(Clone)]
pub struct Counters(Family<LabelSet, Counter>);

impl Counters {
    pub fn increment(&self, labels: &[Label]) {
        self.0.get_or_create(&label_set(labels)).inc();
    }
}

/// A gauge for each set of labels.
#[derive(Clone)]
pub struct Gauges(Family<LabelSet, Gauge>);

impl Gauges {
    pub fn set(&self, labels: &[Label], value: i64) {
        self.0.get_or_create(&label_set(labels)).set(value);
    }

    pub fn add(&self, labels: &[Label], amount: i64) {
        self.0.get_or_create(&label_set(labels)).inc_by(amount);
    }

    pub fn remove(&self, labels: &[Label]) {
        self.0.remove(&label_set(labels));
    }
}

/// A histogram of durations for each set of labels.
#[derive(Clone)]
pub struct Timers(Family<LabelSet, Histogram>);

impl Timers {
    pub fn observe(&self, labels: &[Label], duration: Duration) {
        self.0.get_or_create(&label_set(labels)).observe(duration.as_secs_f64());
    }

    pub fn remove(&self, labels: &[Label]) {
        self.0.remove(&label_set(labels));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_metric_that_is_registered_twice_is_one_metric() {
        let metrics = Metrics::new(Registry::default());
        for _ in 0..2 {
            metrics.counter("starts", "Starts").increment(&[]);
        }
        let text = metrics.encode().unwrap();
        assert_eq!(text.matches("# TYPE starts counter").count(), 1, "{text}");
        assert!(text.lines().any(|line| line.starts_with("starts_total") && line.ends_with(" 2")), "{text}");
    }
}
