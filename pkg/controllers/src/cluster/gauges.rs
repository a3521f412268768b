//! Karmada's metrics of a member's capacity, read off its Cluster's status.

use std::sync::{Arc, atomic::AtomicU64};

use keelson_api::{
    cluster::{Cluster, ClusterStatus},
    meta::ResourceList,
};
use keelson_core::object::quantity::Quantity;
use prometheus_client::{
    metrics::{family::Family, gauge::Gauge},
    registry::Registry,
};

type ByCluster = Family<[(&'static str, String); 1], Gauge<f64, AtomicU64>>;
/// `None` while the status has no such summary.
type Reading = fn(&ClusterStatus) -> Option<f64>;

const GAUGES: [(&str, &str, Reading); 8] = [
    ("cluster_node_number", "A member's nodes", |it| Some(it.node_summary.as_ref()?.total_num.into())),
    ("cluster_ready_node_number", "Its nodes that are Ready", |it| Some(it.node_summary.as_ref()?.ready_num.into())),
    ("cluster_cpu_allocatable_number", "The CPUs that its nodes offer", |it| offered(it, "cpu")),
    ("cluster_memory_allocatable_bytes", "The memory that its nodes offer", |it| offered(it, "memory")),
    ("cluster_pod_allocatable_number", "The pods that its nodes can hold", |it| offered(it, "pods")),
    ("cluster_cpu_allocated_number", "The CPUs that the pods on its nodes ask for", |it| taken(it, "cpu")),
    ("cluster_memory_allocated_bytes", "The memory that the pods on its nodes ask for", |it| taken(it, "memory")),
    ("cluster_pod_allocated_number", "The unfinished pods on its nodes", |it| taken(it, "pods")),
];

fn offered(status: &ClusterStatus, resource: &str) -> Option<f64> {
    Some(amount(&status.resource_summary.as_ref()?.allocatable, resource))
}

fn taken(status: &ClusterStatus, resource: &str) -> Option<f64> {
    Some(amount(&status.resource_summary.as_ref()?.allocated, resource))
}

fn amount(list: &ResourceList, resource: &str) -> f64 {
    list.get(resource).and_then(|text| text.0.parse().ok()).map_or(0.0, Quantity::to_f64)
}

#[derive(Clone)]
pub(crate) struct Capacity(Arc<[(ByCluster, Reading)]>);

impl Capacity {
    pub(crate) fn register(registry: &mut Registry) -> Self {
        Self(Arc::new(GAUGES.map(|(name, help, reading)| {
            let family = ByCluster::default();
            registry.register(name, help, family.clone());
            (family, reading)
        })))
    }

    /// `None` when the Cluster is gone.
    pub(crate) fn set(&self, name: &str, cluster: Option<&Cluster>) {
        let series = [("member_cluster", name.to_owned())];
        for (family, reading) in self.0.iter() {
            if let Some(value) = cluster.and_then(|cluster| reading(cluster.status.as_ref()?)) {
                family.get_or_create(&series).set(value);
            } else {
                family.remove(&series);
            }
        }
    }
}
