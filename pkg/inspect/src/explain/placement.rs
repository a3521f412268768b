//! Why each cluster has a copy or has none, and how the replicas were shared out.

use keelson_api::{keys::annotation, meta::Time, policy::DivisionPreference, work::ResourceBinding};
use keelson_core::{
    binding,
    object::meta::MetaExt,
    schedule::{self, GroupAttempt, Reason, descheduling},
    work::render,
};
use keelson_propagation::schedule::Candidates;
use keelson_state::{HubView, Settings, Snapshot};
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterResult {
    pub cluster: String,
    pub is_chosen: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,
    pub reason: String,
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
    let targets = binding::targets(spec);
    let has_failed = binding::scheduling_failure(binding).is_some();
    let result = |cluster: &schedule::ClusterInfo| {
        let name = cluster.name();
        let own = spec.clusters.iter().find(|target| target.name == name);
        let parents = spec.required_by.iter().filter(|parent| parent.clusters.iter().any(|target| target.name == name));
        let parents: Vec<_> = parents.map(|parent| parent.name.as_str()).collect();
        let mut reasons: Vec<_> =
            attempts.iter().filter_map(|attempt| reason(attempt, name, own.is_some(), has_failed)).collect();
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
        if !parents.is_empty() {
            reasons.push(format!("needed by {}", parents.join(", ")));
        } else if reasons.is_empty() {
            reasons.push("nothing there needs it".into());
        }
        ClusterResult {
            cluster: name.into(),
            is_chosen: targets.iter().any(|target| target.name == name),
            replicas: if render::is_workload(spec) { own.map(|target| target.replicas) } else { None },
            reason: reasons.join("; "),
        }
    };
    fleet.clusters.iter().map(|cluster| result(cluster)).collect()
}

fn reason(attempt: &GroupAttempt, cluster: &str, is_target: bool, has_failed: bool) -> Option<String> {
    let result = attempt.results.iter().find(|result| result.cluster == cluster)?;
    let mut text = attempt.group.map(|group| format!("group {group}: ")).unwrap_or_default();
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
    Some(text)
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
