//! Which clusters get a binding's Works, and which lose them.

use std::collections::HashSet;

use keelson_api::{
    keys::annotation,
    work::{BindingSpec, ResourceBinding, TargetCluster},
};

use crate::{
    failover::{self, EvictedCopy},
    object::meta::MetaExt,
    schedule::{WhenNoClusterFits, moves},
};

/// Whether an empty list of clusters would be a decision, as opposed to the state of a binding that was never
/// scheduled.
pub fn has_scheduling_result(binding: &ResourceBinding) -> bool {
    binding.spec.placement.is_none() || binding.metadata.annotation(annotation::APPLIED_PLACEMENT).is_some()
}

/// The scheduled clusters, and then those of the bindings that need this one.
pub fn targets(spec: &BindingSpec) -> Vec<&TargetCluster> {
    let mut seen = HashSet::new();
    let required = spec.required_by.iter().flat_map(|parent| &parent.clusters);
    spec.clusters.iter().chain(required).filter(|target| seen.insert(&target.name)).collect()
}

/// The names of the targets, and of the clusters that keep their copy until another has taken over.
pub fn clusters_with_copy(binding: &ResourceBinding) -> Vec<String> {
    let targets = targets(&binding.spec).into_iter().map(|target| target.name.clone());
    let evicted = binding.spec.graceful_eviction_tasks.iter().map(|task| task.from_cluster.clone());
    targets.chain(evicted).chain(moves::origins(&binding.metadata).into_iter().map(|origin| origin.name)).collect()
}

/// Whether [`clusters_with_copy`] has this one. A scheduled cluster is found without making that list.
pub fn has_copy_in(binding: &ResourceBinding, cluster: &str) -> bool {
    binding.spec.clusters.iter().any(|target| target.name == cluster)
        || clusters_with_copy(binding).iter().any(|name| name == cluster)
}

/// Which of the `clusters_with_work` lose their Work. `has_placed` says whether some target was just given one.
pub fn clusters_to_withdraw_from<'a>(
    binding: &ResourceBinding,
    clusters_with_work: &[&'a str],
    has_placed: bool,
    when: WhenNoClusterFits,
) -> Vec<&'a str> {
    let targets: HashSet<&str> = targets(&binding.spec).iter().map(|target| target.name.as_str()).collect();
    let is_target = |cluster: &&str| targets.contains(cluster);
    // If no target has a Work yet, the old ones hold the last good copies.
    let may_withdraw = (targets.is_empty() && has_scheduling_result(binding))
        || has_placed
        || clusters_with_work.iter().any(is_target);
    let origins = moves::origins(&binding.metadata);
    let is_dropped = |cluster: &&str| match failover::evicted_copy(&binding.spec, cluster, false, when) {
        Some(evicted) => evicted == EvictedCopy::Purge,
        None => may_withdraw && !is_target(cluster) && !origins.iter().any(|origin| origin.name == *cluster),
    };
    clusters_with_work.iter().copied().filter(is_dropped).collect()
}

pub fn is_suspended(spec: &BindingSpec, cluster: &str) -> bool {
    spec.suspension.as_ref().is_some_and(|suspension| {
        let mut names = suspension.dispatching_on_clusters.iter().flat_map(|clusters| &clusters.cluster_names);
        suspension.dispatching == Some(true) || names.any(|name| name == cluster)
    })
}

/// Whether some copy, being suspended or evicted, doesn't follow edits, and so still needs what it needed before.
pub fn has_frozen_copy(spec: &BindingSpec) -> bool {
    spec.clusters.iter().any(|target| is_suspended(spec, &target.name))
        || spec.graceful_eviction_tasks.iter().any(|task| task.suppress_deletion != Some(false))
}

/// Removes every mention of a cluster.
pub fn remove_cluster(spec: &mut BindingSpec, cluster: &str) {
    spec.clusters.retain(|target| target.name != cluster);
    spec.graceful_eviction_tasks.retain(|task| task.from_cluster != cluster);
    spec.required_by.iter_mut().for_each(|parent| parent.clusters.retain(|target| target.name != cluster));
}
