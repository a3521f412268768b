//! Moving a workload off a cluster that fails it.
//!
//! ```text
//! NoExecute taint ─┐                              ┌─▶ replaced ─────▶ the old copy goes
//!                  ├─▶ eviction task on a binding ┤
//! unhealthy copy ──┘                              └─▶ not replaced ─▶ held, until it is or the cause goes
//! ```
//!
//! An eviction task keeps the scheduler away from its cluster, and keeps the copy there unless it purges directly. A
//! task whose `suppressDeletion` is false no longer protects its copy.

mod cluster_copy;
mod eviction;
mod graceful;
mod json_path;
mod state_preservation;
mod taint_policy;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub use cluster_copy::{ClusterCopies, ClusterCopy};
pub(crate) use eviction::deadline_for;
pub use eviction::{Deadline, EvictionCause, evict, ignored_taints, taint_deadline};
pub use graceful::{EVICTION_HELD, EvictionProgress, Settings, check_progress};
use keelson_api::{
    policy::PurgeMode,
    work::{BindingSpec, EvictionTask, TargetCluster},
};
pub use state_preservation::{StatePreservationError, inherited_labels, unreadable_rules};
pub use taint_policy::apply_taint_policies;

use crate::{
    binding,
    schedule::{self, WhenNoClusterFits},
};

fn is_direct(task: &EvictionTask) -> bool {
    matches!(task.purge_mode, Some(PurgeMode::Directly | PurgeMode::Immediately))
}

/// The tasks that still protect their copies, except those whose cluster is a target for another reason.
fn open_tasks(spec: &BindingSpec) -> impl Iterator<Item = &EvictionTask> {
    let is_target = |task: &EvictionTask| binding::targets(spec).iter().any(|target| target.name == task.from_cluster);
    spec.graceful_eviction_tasks.iter().filter(move |task| task.suppress_deletion != Some(false) && !is_target(task))
}

/// Whether the scheduled clusters have been given the whole workload.
pub(crate) fn is_replaced(spec: &BindingSpec) -> bool {
    let assigned: i64 = spec.clusters.iter().map(|target| i64::from(target.replicas)).sum();
    !spec.clusters.is_empty() && (assigned >= i64::from(spec.replicas) || !schedule::is_divided(spec))
}

fn former_target(spec: &BindingSpec, task: &EvictionTask) -> TargetCluster {
    let share = if schedule::is_divided(spec) { task.replicas } else { None };
    TargetCluster {
        name: task.from_cluster.clone(),
        replicas: share.map_or(spec.replicas, |share| share.min(spec.replicas)),
    }
}

/// What becomes of a copy that is being evicted.
#[derive(Clone, Debug, PartialEq)]
pub enum EvictedCopy {
    /// The copy stays as it is while its replacement starts.
    Wait,
    /// The copy has no replacement, so it goes on following its template: the next edit may fix it.
    StandIn(TargetCluster),
    /// The copy must be gone before any other cluster is written to.
    Purge,
}

/// The binding's targets, and the evicted copies that are rendered like them because nothing replaces them.
/// `has_work` says whether a cluster has a Work that is not being deleted.
pub fn targets_with_stand_ins(
    spec: &BindingSpec,
    has_work: impl Fn(&str) -> bool,
    when: WhenNoClusterFits,
) -> Vec<TargetCluster> {
    let evicted = open_tasks(spec).map(|task| task.from_cluster.as_str()).collect::<BTreeSet<_>>();
    let stand_ins = evicted.into_iter().filter(|cluster| has_work(cluster)).filter_map(|cluster| {
        if let Some(EvictedCopy::StandIn(target)) = evicted_copy(spec, cluster, false, when) {
            Some(target)
        } else {
            None
        }
    });
    binding::targets(spec).into_iter().cloned().chain(stand_ins).collect()
}

/// `None` unless the binding is being evicted from the cluster. `is_deleting` says that its Work is being deleted.
pub fn evicted_copy(
    spec: &BindingSpec,
    cluster: &str,
    is_deleting: bool,
    when: WhenNoClusterFits,
) -> Option<EvictedCopy> {
    let task = open_tasks(spec).find(|task| task.from_cluster == cluster)?;
    Some(if when == WhenNoClusterFits::Hold && !is_deleting && !is_replaced(spec) {
        EvictedCopy::StandIn(former_target(spec, task))
    } else if is_direct(task) {
        EvictedCopy::Purge
    } else {
        EvictedCopy::Wait
    })
}
