//! Karmada's metrics, under its names and labels.

use std::time::Instant;

use keelson_core::object::Gvk;
use keelson_runtime::queue::QueueMetrics;
use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::{cluster::gauges::Capacity, failover::EvictionMetrics};

type Labels = Vec<(&'static str, String)>;

fn labels(pairs: &[(&'static str, &str)]) -> Labels {
    pairs.iter().map(|&(name, value)| (name, value.into())).collect()
}

/// The value of a `result` label.
pub(crate) fn result<T, E>(outcome: &Result<T, E>) -> (&'static str, &'static str) {
    ("result", if outcome.is_ok() { "success" } else { "error" })
}

#[derive(Clone)]
pub(crate) struct Timer(Family<Labels, Histogram>);

impl Timer {
    pub(crate) fn observe(&self, started: Instant, pairs: &[(&'static str, &str)]) {
        self.0.get_or_create(&labels(pairs)).observe(started.elapsed().as_secs_f64());
    }
}

#[derive(Clone)]
pub(crate) struct Tally(Family<Labels, Counter>);

impl Tally {
    pub(crate) fn count(&self, pairs: &[(&'static str, &str)]) {
        self.0.get_or_create(&labels(pairs)).inc();
    }
}

/// Counts one sort of write to members. A gauge that only rises, because the library appends `_total` to the name of
/// every counter, and Karmada's names have none.
#[derive(Clone)]
pub(crate) struct Writes(Family<Labels, Gauge>);

impl Writes {
    pub(crate) fn count(&self, cluster: &str, gvk: &Gvk, more: &[(&'static str, &str)]) {
        let common = [("apiversion", gvk.api_version.as_str()), ("kind", &gvk.kind), ("member_cluster", cluster)];
        self.0.get_or_create(&labels(&[&common, more].concat())).inc();
    }
}

#[derive(Clone)]
pub(crate) struct Metrics {
    pub(crate) queues: QueueMetrics,
    pub(crate) match_policy: Timer,
    pub(crate) apply_policy: Timer,
    pub(crate) apply_attempts: Tally,
    pub(crate) preemptions: Tally,
    pub(crate) schedule_attempts: Tally,
    pub(crate) schedule_incoming: Tally,
    pub(crate) schedule_whole: Timer,
    pub(crate) schedule_algorithm: Timer,
    pub(crate) evictions: EvictionMetrics,
    pub(crate) sync_work: Timer,
    pub(crate) sync_workload: Timer,
    pub(crate) creates: Writes,
    pub(crate) updates: Writes,
    pub(crate) deletes: Writes,
    pub(crate) sync_cluster_status: Timer,
    pub(crate) capacity: Capacity,
    cluster_ready: Family<Labels, Gauge>,
}

impl Metrics {
    pub(crate) fn new(registry: &mut Registry) -> Self {
        fn add<M: prometheus_client::registry::Metric + Clone>(
            registry: &mut Registry,
            name: &str,
            help: &str,
            metric: M,
        ) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let timer = |registry: &mut Registry, name, help| {
            let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(0.001, 2.0, 12));
            Timer(add(registry, name, help, Family::new_with_constructor(histogram)))
        };
        let tally = |registry: &mut Registry, name, help| Tally(add(registry, name, help, Family::default()));
        let gauge = |registry: &mut Registry, name, help| add(registry, name, help, Family::<Labels, Gauge>::default());

        let build = [
            ("git_version", concat!("v", env!("CARGO_PKG_VERSION"))),
            ("compiler", "rustc"),
            ("implementation", "keelson"),
        ];
        gauge(registry, "karmada_build_info", "Always 1, with the version as a label")
            .get_or_create(&labels(&build))
            .set(1);
        let queues = QueueMetrics::default();
        queues.register(registry);
        Self {
            queues,
            match_policy: timer(registry, "resource_match_policy_duration_seconds", "Time to find a template's policy"),
            apply_policy: timer(
                registry,
                "resource_apply_policy_duration_seconds",
                "Time to update a template's binding",
            ),
            apply_attempts: tally(registry, "policy_apply_attempts", "Times that a policy was applied to a template"),
            preemptions: tally(registry, "policy_preemption", "Claims taken from another policy"),
            schedule_attempts: tally(registry, "karmada_scheduler_schedule_attempts", "Scheduling decisions"),
            schedule_incoming: tally(
                registry,
                "karmada_scheduler_queue_incoming_bindings",
                "Bindings queued for scheduling",
            ),
            schedule_whole: timer(
                registry,
                "karmada_scheduler_e2e_scheduling_duration_seconds",
                "Time to schedule a binding and store the result",
            ),
            schedule_algorithm: timer(
                registry,
                "karmada_scheduler_scheduling_algorithm_duration_seconds",
                "Time to choose clusters and counts",
            ),
            evictions: EvictionMetrics::new(registry),
            sync_work: timer(registry, "binding_sync_work_duration_seconds", "Time to update a binding's Works"),
            sync_workload: timer(registry, "work_sync_workload_duration_seconds", "Time to execute a Work"),
            creates: Writes(gauge(registry, "create_resource_to_cluster", "Objects created in members")),
            updates: Writes(gauge(registry, "update_resource_to_cluster", "Objects updated in members")),
            deletes: Writes(gauge(registry, "delete_resource_from_cluster", "Objects deleted from members")),
            sync_cluster_status: timer(registry, "cluster_sync_status_duration_seconds", "Time to probe a member"),
            capacity: Capacity::register(registry),
            cluster_ready: gauge(registry, "cluster_ready_state", "1 while a member is Ready, else 0"),
        }
    }

    /// `None` when the Cluster is gone.
    pub(crate) fn set_cluster_ready(&self, cluster: &str, is_ready: Option<bool>) {
        let series = labels(&[("member_cluster", cluster)]);
        if let Some(is_ready) = is_ready {
            self.cluster_ready.get_or_create(&series).set(is_ready.into());
        } else {
            self.cluster_ready.remove(&series);
            self.sync_cluster_status.0.remove(&series);
        }
    }
}
