//! Why each cluster has a copy or has none, and how the replicas were shared out.

use keelson_api::{
    keys::annotation,
    policy::{DivisionPreference, Placement},
    work::ResourceBinding,
};
use keelson_core::{
    binding,
    object::{meta::MetaExt, selector::cluster_matches},
    schedule::{self, GroupAttempt, Reason},
    work::render,
};
use keelson_propagation::schedule::Candidates;
use keelson_state::{HubView, Snapshot};
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterVerdict {
    pub cluster: String,
    pub is_chosen: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,
    pub reason: String,
}

pub(super) fn results(view: &Snapshot, binding: &ResourceBinding) -> Vec<ClusterVerdict> {
    let spec = &binding.spec;
    let candidates = Candidates::for_binding(view, binding);
    let fleet = candidates.fleet();
    let settings = view.settings().scheduling();
    // A division that stands is not looked into again, so the reasons are those of a decision made afresh.
    let mut afresh = binding.clone();
    afresh.metadata.set_annotation(annotation::APPLIED_PLACEMENT, None);
    let attempts =
        if spec.placement.is_some() { schedule::schedule(&afresh, &fleet, settings).attempts } else { Vec::new() };
    let targets = binding::targets(spec);
    let verdict = |cluster: &schedule::ClusterInfo| {
        let (name, own) = (cluster.name(), spec.clusters.iter().find(|it| it.name == cluster.name()));
        let parents = spec.required_by.iter().filter(|it| it.clusters.iter().any(|it| it.name == name));
        let parents: Vec<_> = parents.map(|parent| parent.name.as_str()).collect();
        let mut reasons: Vec<_> = attempts.iter().filter_map(|attempt| reason(attempt, name, own.is_some())).collect();
        if let Some(weight) =
            spec.placement.as_ref().filter(|_| schedule::is_divided(spec)).and_then(|it| weight(it, cluster))
        {
            reasons.push(format!("weight {weight}"));
        }
        match parents.is_empty() {
            false => reasons.push(format!("needed by {}", parents.join(", "))),
            true if reasons.is_empty() => reasons.push("nothing there needs it".into()),
            true => {}
        }
        ClusterVerdict {
            cluster: name.into(),
            is_chosen: targets.iter().any(|target| target.name == name),
            replicas: own.filter(|_| render::is_workload(spec)).map(|target| target.replicas),
            reason: reasons.join("; "),
        }
    };
    fleet.clusters.iter().map(|cluster| verdict(cluster)).collect()
}

fn reason(attempt: &GroupAttempt, cluster: &str, is_target: bool) -> Option<String> {
    let verdict = attempt.results.iter().find(|verdict| verdict.cluster == cluster)?;
    let mut text = attempt.group.map(|group| format!("group {group}: ")).unwrap_or_default();
    text += &match (verdict.reason, is_target) {
        (Reason::Chosen | Reason::Stays, true) => "selected by the placement, and fits".into(),
        (Reason::Chosen, false) => {
            "fits, but replicas that are placed don't move; a WorkloadRebalancer moves them".into()
        }
        (reason, true) => format!("keeps what it has, although now: {reason}"),
        (reason, false) => reason.to_string(),
    };
    text.extend(verdict.free.filter(|free| *free < i32::MAX.into()).map(|free| format!(", with room for {free} more")));
    Some(text)
}

fn weight(placement: &Placement, cluster: &schedule::ClusterInfo) -> Option<i64> {
    let how = placement
        .replica_scheduling
        .as_ref()
        .filter(|it| it.replica_division_preference != Some(DivisionPreference::Aggregated))?;
    let list = &how.weight_preference.as_ref().filter(|it| it.dynamic_weight.is_none())?.static_weight_list;
    list.iter().filter(|it| cluster_matches(&it.target_cluster, cluster.cluster())).map(|it| it.weight).max()
}

pub(super) fn division(binding: &ResourceBinding) -> Option<String> {
    let (spec, total) = (&binding.spec, binding.spec.replicas);
    let placement = spec.placement.as_ref().filter(|_| render::is_workload(spec))?;
    let Some(how) = placement.replica_scheduling.as_ref().filter(|_| schedule::is_divided(spec)) else {
        return Some(format!("Duplicated: each cluster runs all {total}."));
    };
    let rule = match (how.replica_division_preference, &how.weight_preference) {
        (Some(DivisionPreference::Aggregated), _) => "packed into as few clusters as have room",
        (_, Some(it)) if it.dynamic_weight.is_some() => "by each cluster's free capacity when they were placed",
        (_, Some(it)) if !it.static_weight_list.is_empty() => "by static weights",
        _ => "evenly",
    };
    let shares: Vec<_> = spec.clusters.iter().map(|it| format!("{} to {}", it.replicas, it.name)).collect();
    Some(format!(
        "Divided {rule}: of {total}, {}.",
        if shares.is_empty() { "none is placed".into() } else { shares.join(", ") }
    ))
}
