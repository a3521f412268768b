//! The execution controller's metrics, under Karmada's names.

use keelson_core::object::Gvk;
use keelson_runtime::metrics::{Gauges, Label, Metrics, Timers};

pub(crate) struct ExecutionMetrics {
    pub(crate) sync_duration: Timers,
    pub(crate) creates: MemberWrites,
    pub(crate) updates: MemberWrites,
    pub(crate) deletes: MemberWrites,
}

impl ExecutionMetrics {
    pub(crate) fn register(metrics: &Metrics) -> Self {
        Self {
            sync_duration: metrics.timer("work_sync_workload_duration_seconds", "Time to execute a Work"),
            creates: MemberWrites(metrics.gauge("create_resource_to_cluster", "Objects created in members")),
            updates: MemberWrites(metrics.gauge("update_resource_to_cluster", "Objects updated in members")),
            deletes: MemberWrites(metrics.gauge("delete_resource_from_cluster", "Objects deleted from members")),
        }
    }
}

/// Counts one sort of write to members. It is a gauge that only rises, because the library appends `_total` to the name
/// of every counter, and Karmada's names have none.
pub(crate) struct MemberWrites(Gauges);

impl MemberWrites {
    pub(crate) fn count(&self, cluster: &str, gvk: &Gvk, more: &[Label]) {
        let common = [("apiversion", gvk.api_version.as_str()), ("kind", &gvk.kind), ("member_cluster", cluster)];
        self.0.add(&[&common, more].concat(), 1);
    }
}
