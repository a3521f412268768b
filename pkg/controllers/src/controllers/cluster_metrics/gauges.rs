//! Karmada's metrics of a member's readiness and capacity, read off its Cluster's status.

use std::sync::{Arc, atomic::AtomicU64};

use keelson_api::{
    cluster::{Cluster, ClusterStatus},
    meta::ResourceList,
};
use keelson_core::{cluster, object::quantity::Quantity};
use keelson_runtime::metrics::{Gauges, Metrics};
use prometheus_client::metrics::{family::Family, gauge::Gauge};

type ByCluster = Family<[(&'static str, String); 1], Gauge<f64, AtomicU64>>;
/// Reads one gauge's value from a status. Returns `None` if the status lacks that summary.
type ReadValue = fn(&ClusterStatus) -> Option<f64>;

const GAUGES: [(&str, &str, ReadValue); 8] = [
    ("cluster_node_number", "A member's nodes", |status| Some(status.node_summary.as_ref()?.total_num.into())),
    ("cluster_ready_node_number", "Its nodes that are Ready", |status| {
        Some(status.node_summary.as_ref()?.ready_num.into())
    }),
    ("cluster_cpu_allocatable_number", "The CPUs that its nodes offer", |status| allocatable(status, "cpu")),
    ("cluster_memory_allocatable_bytes", "The memory that its nodes offer", |status| allocatable(status, "memory")),
    ("cluster_pod_allocatable_number", "The pods that its nodes can hold", |status| allocatable(status, "pods")),
    ("cluster_cpu_allocated_number", "The CPUs that the pods on its nodes ask for", |status| allocated(status, "cpu")),
    ("cluster_memory_allocated_bytes", "The memory that the pods on its nodes ask for", |status| {
        allocated(status, "memory")
    }),
    ("cluster_pod_allocated_number", "The unfinished pods on its nodes", |status| allocated(status, "pods")),
];

fn allocatable(status: &ClusterStatus, resource: &str) -> Option<f64> {
    Some(amount(&status.resource_summary.as_ref()?.allocatable, resource))
}

fn allocated(status: &ClusterStatus, resource: &str) -> Option<f64> {
    Some(amount(&status.resource_summary.as_ref()?.allocated, resource))
}

fn amount(list: &ResourceList, resource: &str) -> f64 {
    list.get(resource).and_then(|text| text.0.parse().ok()).map_or(0.0, Quantity::to_f64)
}

#[derive(Clone)]
pub(crate) struct ClusterGauges {
    ready: Gauges,
    capacity: Arc<[(ByCluster, ReadValue)]>,
}

impl ClusterGauges {
    pub(crate) fn register(metrics: &Metrics) -> Self {
        let capacity =
            GAUGES.map(|(name, help, read_value)| (metrics.register(name, help, ByCluster::default()), read_value));
        Self {
            ready: metrics.gauge("cluster_ready_state", "1 while a member is Ready, else 0"),
            capacity: Arc::new(capacity),
        }
    }

    /// Updates a cluster's series, or removes them if `cluster` is `None`.
    pub(crate) fn set(&self, name: &str, cluster: Option<&Cluster>) {
        match cluster {
            Some(cluster) => self.ready.set(&[("member_cluster", name)], cluster::is_ready(cluster).into()),
            None => self.ready.remove(&[("member_cluster", name)]),
        }
        let series = [("member_cluster", name.to_owned())];
        for (family, read_value) in self.capacity.iter() {
            if let Some(value) = cluster.and_then(|cluster| read_value(cluster.status.as_ref()?)) {
                family.get_or_create(&series).set(value);
            } else {
                family.remove(&series);
            }
        }
    }
}
