//! Why each cluster has a copy or has none, and how the replicas were shared out.

use std::collections::{BTreeSet, HashMap, HashSet};

use keelson_api::{cluster::Cluster, keys::annotation, meta::Time, policy::DivisionPreference, work::ResourceBinding};
use keelson_core::{
    binding,
    object::meta::MetaExt,
    schedule::{self, Reason, descheduling},
    work::render,
};
use keelson_propagation::schedule::Candidates;
use keelson_state::{HubView, Settings, Snapshot};
use serde::Serialize;

use crate::{
    Reader,
    reader::gvk_of,
    status::{MOST_CLUSTERS_READ_SINGLY, Placed},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterResult {
    pub cluster: String,
    pub is_chosen: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,
    pub reason: String,
}

/// In a fleet of more than this many clusters, those that a placement doesn't name aren't read.
const WIDE_FLEET: u64 = 200;

/// The only Clusters that need reading, or `None` for all. That is for a placement of a few named clusters in a wide fleet.
pub(super) async fn concerned_clusters(hub: &Reader, placed: &Placed) -> Option<BTreeSet<String>> {
    let binding = placed.binding.as_ref().filter(|binding| binding::scheduling_failure(binding).is_none())?;
    let mut names = placed.cluster_names();
    if let Some(placement) = &binding.spec.placement {
        let terms = placement.cluster_affinities.iter();
        let overflows = terms.clone().flat_map(|term| &term.overflow_affinities).map(|it| &it.affinity);
        let affinities: Vec<_> =
            placement.cluster_affinity.iter().chain(terms.map(|it| &it.affinity)).chain(overflows).collect();
        if affinities.is_empty() || affinities.iter().any(|affinity| affinity.cluster_names.is_empty()) {
            return None;
        }
        names.extend(affinities.into_iter().flat_map(|affinity| affinity.cluster_names.clone()));
    }
    // If the count fails, so does the list, which then says why.
    let fleet_size = hub.api(&gvk_of::<Cluster>()).ok()?.count().await.ok()??;
    (fleet_size > WIDE_FLEET && names.len() <= MOST_CLUSTERS_READ_SINGLY).then_some(names)
}

pub(super) fn results(view: &Snapshot, binding: &ResourceBinding) -> Vec<ClusterResult> {
    let spec = &binding.spec;
    let candidates = Candidates::for_binding(view, binding);
    let fleet = candidates.fleet();
    let settings = view.settings().scheduling();
    // The scheduler doesn't evaluate a placement that it has already applied. Without the annotation it decides again,
    // and gives its reasons.
    let mut unapplied = binding.clone();
    unapplied.metadata.set_annotation(annotation::APPLIED_PLACEMENT, None);
    let attempts = if spec.placement.is_some() && !view.knows_only_cluster_names {
        schedule::schedule(&unapplied, &fleet, settings).attempts
    } else {
        Vec::new()
    };
    let targets: HashSet<&str> = binding::targets(spec).iter().map(|target| target.name.as_str()).collect();
    let scheduled: HashMap<&str, _> = spec.clusters.iter().map(|target| (target.name.as_str(), target)).collect();
    let mut parents = HashMap::<&str, Vec<&str>>::new();
    for parent in &spec.required_by {
        parent.clusters.iter().for_each(|target| parents.entry(&target.name).or_default().push(&parent.name));
    }
    let mut results = HashMap::<&str, Vec<_>>::new();
    for attempt in &attempts {
        attempt
            .results
            .iter()
            .for_each(|result| results.entry(result.cluster).or_default().push((attempt.group, result)));
    }
    let has_failed = binding::scheduling_failure(binding).is_some();
    let result = |cluster: &schedule::ClusterInfo| {
        let name = cluster.name();
        let own = scheduled.get(name);
        let results = results.get(name).into_iter().flatten();
        let mut reasons: Vec<_> =
            results.map(|(group, result)| reason(*group, result, own.is_some(), has_failed)).collect();
        if let Some(weight) = schedule::static_weight(spec, cluster.cluster()) {
            reasons.push(format!("weight {weight}"));
        }
        if view.knows_only_cluster_names && spec.placement.is_some() {
            reasons
                .insert(0, if own.is_some() { "the scheduler's choice" } else { "not the scheduler's choice" }.into());
        }
        let is_forbidden = fleet.limit.is_some_and(|limit| !limit.allows(cluster.cluster()));
        if is_forbidden && attempts.is_empty() {
            reasons.push(Reason::NotAllowed.to_string());
        }
        if let Some(parents) = parents.get(name) {
            reasons.push(format!("needed by {}", parents.join(", ")));
        } else if reasons.is_empty() {
            reasons.push("nothing there needs it".into());
        }
        ClusterResult {
            cluster: name.into(),
            is_chosen: targets.contains(name),
            replicas: if render::is_workload(spec) { own.map(|target| target.replicas) } else { None },
            reason: reasons.join("; "),
        }
    };
    fleet.clusters.iter().map(|cluster| result(cluster)).collect()
}

fn reason(group: Option<&str>, result: &schedule::ClusterResult, is_target: bool, has_failed: bool) -> String {
    let mut text = group.map(|group| format!("group {group}: ")).unwrap_or_default();
    text += &match (result.reason, is_target) {
        (Reason::Chosen | Reason::Stays, true) => "selected by the placement, and fits".into(),
        (Reason::Chosen, false) if has_failed => "fits by its summary, but the manager has not placed it".into(),
        (Reason::Chosen, false) => {
            "fits, but replicas that are placed don't move; a WorkloadRebalancer moves them".into()
        }
        (reason, true) => format!("keeps what it has, although now: {reason}"),
        (reason, false) => reason.to_string(),
    };
    if let Some(free) = result.free
        && free < i32::MAX.into()
    {
        text += &format!(", with room for {free} more");
    }
    text
}

pub(super) fn notes(settings: &Settings, binding: &ResourceBinding) -> Vec<String> {
    let mut notes = Vec::from_iter(room_caveat(settings, binding).map(String::from));
    notes.extend(binding.spec.schedule_priority.as_ref().map(|it| format!("Its priority is {}.", it.priority)));
    for (cluster, since) in descheduling::avoided(&binding.metadata, Time::now()) {
        notes.push(format!(
            "The descheduler took replicas from {cluster} at {}, so it gets none for an hour.",
            since.timestamp()
        ));
    }
    notes
}

/// Only the manager can ask members for estimates, and knows the replicas that have yet to start.
pub(crate) fn room_caveat(settings: &Settings, binding: &ResourceBinding) -> Option<&'static str> {
    ((settings.has_estimator || settings.prevents_overcommit) && schedule::goes_by_room(&binding.spec))
        .then_some("Room is counted here from the Clusters' summaries. The manager's own estimates may find less.")
}

pub(super) fn division(binding: &ResourceBinding) -> Option<String> {
    let spec = &binding.spec;
    let total = spec.replicas;
    if !render::is_workload(spec) {
        return None;
    }
    let scheduling = match &spec.placement.as_ref()?.replica_scheduling {
        Some(scheduling) if schedule::is_divided(spec) => scheduling,
        _ => return Some(format!("Duplicated: each cluster runs all {total}.")),
    };
    let rule = match (scheduling.replica_division_preference, &scheduling.weight_preference) {
        (Some(DivisionPreference::Aggregated), _) => "packed into as few clusters as have room",
        (_, Some(weights)) if weights.dynamic_weight.is_some() => {
            "by each cluster's free capacity when they were placed"
        }
        (_, Some(weights)) if !weights.static_weight_list.is_empty() => "by static weights",
        _ => "evenly",
    };
    let shares: Vec<_> = spec.clusters.iter().map(|target| format!("{} to {}", target.replicas, target.name)).collect();
    Some(format!(
        "Divided {rule}: of {total}, {}.",
        if shares.is_empty() { "none is placed".into() } else { shares.join(", ") }
    ))
}
