//! Moves that start the new replicas first, and remove the old ones only when those are healthy.
//!
//! The binding's clusters are the new placement from the start. The old shares, its *origins*, are kept in an annotation
//! that is written together with them, and each origin goes on being rendered at its old size until that is removed.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{
    keys::annotation,
    meta::Time,
    work::{ResourceBinding, SCHEDULED, TargetCluster},
};

use super::{Fleet, Outcome, Settings, group::Group, history, is_divided, schedule_in_place};
use crate::{
    binding::{job, placed_kind},
    failover::{self, ClusterCopies, ClusterCopy},
    object::{meta::MetaExt, packing},
    policy::annotations,
};

/// The shares that a move is taking the binding from. Empty if none is under way.
pub fn origins(binding: &ObjectMeta) -> Vec<TargetCluster> {
    binding.annotation(annotation::MOVING_FROM).and_then(packing::read).unwrap_or_default()
}

fn set_origins(binding: &mut ObjectMeta, origins: &[TargetCluster]) {
    let text = if origins.is_empty() { None } else { packing::pack_if_long(&origins) };
    binding.set_annotation(annotation::MOVING_FROM, text.as_deref());
}

/// Lets go of the old replicas.
pub fn finish(binding: &mut ObjectMeta) {
    set_origins(binding, &[]);
}

/// The clusters in `these` that have more than they have in `others`, or that `others` lacks.
fn with_more<'a>(these: &'a [TargetCluster], others: &'a [TargetCluster]) -> impl Iterator<Item = &'a TargetCluster> {
    let others: HashMap<&str, i32> = others.iter().map(|other| (other.name.as_str(), other.replicas)).collect();
    these.iter().filter(move |this| others.get(this.name.as_str()).is_none_or(|replicas| *replicas < this.replicas))
}

/// Starts a move, if the policy asks for that order and a decision has taken replicas from `before` to other clusters. One
/// that is under way keeps its origins, since they are the last shares that are known to work.
pub(super) fn record(binding: &mut ResourceBinding, before: &[TargetCluster]) {
    let after = &binding.spec.clusters;
    let has_moved = with_more(before, after).next().is_some() && with_more(after, before).next().is_some();
    if has_moved && origins(&binding.metadata).is_empty() && can_run_twice(binding) {
        set_origins(&mut binding.metadata, before);
    }
}

fn can_run_twice(binding: &ResourceBinding) -> bool {
    !job::has_identity(&placed_kind(binding))
}

/// The origins that stay for now, each with the size that it keeps. An evicted one follows its eviction task instead.
pub fn held_origins(binding: &ResourceBinding) -> Vec<TargetCluster> {
    let spec = &binding.spec;
    let mut origins = origins(&binding.metadata);
    origins.retain(|origin| !spec.graceful_eviction_tasks.iter().any(|task| task.from_cluster == origin.name));
    for origin in &mut origins {
        origin.replicas = if is_divided(spec) { origin.replicas.min(spec.replicas) } else { spec.replicas };
    }
    origins
}

/// The clusters that a move takes replicas to.
pub fn destinations(binding: &ResourceBinding) -> Vec<String> {
    with_more(&binding.spec.clusters, &held_origins(binding)).map(|target| target.name.clone()).collect()
}

/// What the old replicas still wait for. `is_rendered` says that `copies` were made from this generation of the binding.
pub fn obstacle(binding: &ResourceBinding, copies: &ClusterCopies, is_rendered: bool) -> Option<String> {
    let spec = &binding.spec;
    let status = binding.status.clone().unwrap_or_default();
    let scheduled = status.conditions.get(SCHEDULED);
    if let Some(failure) = scheduled.filter(|condition| !condition.is_true()) {
        return Some(failure.message.clone());
    }
    if !is_rendered || Some(status.scheduler_observed_generation) < binding.metadata.generation {
        return Some("the manager has yet to act on it".into());
    }
    if spec.replicas > 0 && !failover::is_replaced(spec) {
        return Some("no other cluster has been scheduled to take over".into());
    }
    let absent = ClusterCopy::default();
    let unready = |name: &String| Some(format!("{name}: {}", copies.get(name).unwrap_or(&absent).why_not_ready()?));
    destinations(binding).iter().find_map(unready)
}

/// The clusters that `keelson drain` has moved the binding off, and that it has not returned to.
pub fn drained_from(binding: &ObjectMeta) -> Vec<String> {
    binding.annotation(annotation::DRAINED_FROM).map(packing::read_names).unwrap_or_default()
}

pub fn is_drained_from(binding: &ObjectMeta, cluster: &str) -> bool {
    drained_from(binding).iter().any(|name| name == cluster)
}

fn set_drained_from(binding: &mut ObjectMeta, names: &[String]) {
    let text = if names.is_empty() { None } else { packing::pack_names_if_long(names) };
    binding.set_annotation(annotation::DRAINED_FROM, text.as_deref());
}

fn set_drained(binding: &mut ObjectMeta, cluster: &str, is_drained: bool) {
    let mut names = drained_from(binding);
    names.retain(|name| name != cluster);
    names.extend(is_drained.then(|| cluster.into()));
    set_drained_from(binding, &names);
}

/// Forgets the drains of the clusters that are targets again.
pub(super) fn forget_undone_drains(binding: &mut ResourceBinding) {
    let mut names = drained_from(&binding.metadata);
    if !names.is_empty() {
        let targets: HashSet<&String> = binding.spec.clusters.iter().map(|target| &target.name).collect();
        names.retain(|name| !targets.contains(name));
        set_drained_from(&mut binding.metadata, &names);
    }
}

/// Makes the present shares the origins, unless a move has some already.
fn begin(binding: &mut ResourceBinding) {
    if origins(&binding.metadata).is_empty() && can_run_twice(binding) {
        set_origins(&mut binding.metadata, &binding.spec.clusters);
    }
}

/// Schedules the binding without a cluster, which must be cordoned in `fleet`, and keeps its copy there meanwhile.
pub fn drain(binding: &mut ResourceBinding, cluster: &str, fleet: &Fleet, settings: Settings) -> Outcome {
    begin(binding);
    let mut origins = origins(&binding.metadata);
    let leaving: Vec<_> = binding.spec.clusters.extract_if(.., |target| target.name == cluster).collect();
    if !origins.iter().any(|origin| origin.name == cluster) {
        origins.extend(leaving);
    }
    set_origins(&mut binding.metadata, &origins);
    set_drained(&mut binding.metadata, cluster, true);
    schedule_in_place(binding, fleet, settings)
}

/// Schedules the binding afresh, from its first affinity group. `preferred` is a cluster that it was drained from.
pub fn bring_back(
    binding: &mut ResourceBinding,
    preferred: Option<&str>,
    fleet: &Fleet,
    settings: Settings,
    now: Time,
) -> Outcome {
    begin(binding);
    if let Some(first) = Group::all(&binding.spec)[0].name {
        let (key, value) = history::group_annotation(binding, first);
        binding.metadata.set_annotation(key, Some(&value));
    }
    match preferred.filter(|_| !is_divided(&binding.spec)) {
        // Among clusters that fit, the scheduler keeps its targets.
        Some(name) => {
            binding.spec.clusters = vec![TargetCluster { name: name.into(), replicas: binding.spec.replicas }]
        }
        None => history::request_reschedule(binding, now),
    }
    preferred.inspect(|name| set_drained(&mut binding.metadata, name, false));
    schedule_in_place(binding, fleet, settings)
}

/// For how long the first affinity group must be fit, if the binding is in a later one and is to return by itself.
pub fn failback_delay(binding: &ResourceBinding) -> Option<Duration> {
    let delay = annotations::failback_delay(&binding.metadata)?;
    (!is_in_first_group(binding) && can_run_twice(binding)).then_some(delay)
}

pub fn is_in_first_group(binding: &ResourceBinding) -> bool {
    let in_use = history::group_in_use(binding);
    Group::all(&binding.spec).iter().skip(1).all(|group| group.name != Some(in_use))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_origins_of_a_move_across_ten_thousand_clusters_fit_in_an_annotation() {
        let share = |number| TargetCluster { name: format!("store-{number:05}-europe-west"), replicas: 3 };
        for (clusters, is_plain) in [(600, true), (10_000, false)] {
            let shares: Vec<_> = (0..clusters).map(share).collect();
            let mut binding = ObjectMeta::default();
            set_origins(&mut binding, &shares);
            let text = binding.annotation(annotation::MOVING_FROM).unwrap();
            assert!(text.starts_with('[') == is_plain && text.len() < 50 << 10, "{} bytes", text.len());
            assert_eq!(origins(&binding), shares);
        }
    }

    #[test]
    fn the_drains_of_ten_thousand_clusters_fit_in_an_annotation_and_fewer_stay_a_plain_list() {
        for (clusters, is_plain) in [(1, true), (1_000, true), (10_000, false)] {
            let names: Vec<_> = (0..clusters).map(|number| format!("store-{number:05}-europe-west")).collect();
            let mut binding = ResourceBinding::new("web", Default::default());
            binding.metadata.set_annotation(annotation::DRAINED_FROM, Some(&names.join(",")));
            set_drained(&mut binding.metadata, "returning", true);
            assert!(is_drained_from(&binding.metadata, "returning"));

            binding.spec.clusters = vec![TargetCluster { name: "returning".into(), replicas: 1 }];
            forget_undone_drains(&mut binding);
            let text = binding.metadata.annotation(annotation::DRAINED_FROM).unwrap();
            assert!((text == names.join(",")) == is_plain && text.len() < 40 << 10, "{} bytes", text.len());
            assert_eq!(drained_from(&binding.metadata), names);
        }
    }
}
