//! Which clusters can take a binding, and why the others can't.

use std::collections::BTreeMap;

use keelson_api::{
    cluster::{Cluster, READY},
    keys::taint,
    meta::{Taint, TaintEffect, Toleration},
};

use super::Request;
use crate::selector::{cluster_matches, name_of};

/// Rejects a cluster with a reason, worded to follow its name.
type Filter = fn(&Request, &Cluster) -> Result<(), String>;

/// What every target must pass.
const ALWAYS: &[Filter] = &[is_staying, matches_affinity, is_not_evicting];
/// What only a newcomer must pass: a taint or a gap in discovery is no reason to withdraw a copy.
const ON_ENTRY: &[Filter] = &[serves_kind, has_no_untolerated_taint];

/// The most names or reasons that a message lists.
const LISTED: usize = 5;

#[derive(Default)]
pub(super) struct Verdicts<'a> {
    pub(super) fitting: Vec<&'a Cluster>,
    /// The clusters' names, by reason.
    rejected: BTreeMap<String, Vec<&'a str>>,
}

pub(super) fn run<'a>(request: &Request, clusters: &[&'a Cluster]) -> Verdicts<'a> {
    let mut verdicts = Verdicts::default();
    for &cluster in clusters {
        let on_entry = if request.current.contains_key(name_of(cluster)) { &[] } else { ON_ENTRY };
        match ALWAYS.iter().chain(on_entry).try_for_each(|filter| filter(request, cluster)) {
            Ok(()) => verdicts.fitting.push(cluster),
            Err(reason) => verdicts.rejected.entry(reason).or_default().push(name_of(cluster)),
        }
    }
    verdicts
}

impl Verdicts<'_> {
    /// Says why nothing fits, at a bounded length. `unknown` are the placement's names that no Cluster has.
    pub(super) fn explain(&self, unknown: Vec<&str>) -> String {
        let mut reasons: Vec<_> =
            self.rejected.iter().take(LISTED).map(|(reason, names)| format!("{} ({reason})", list(names))).collect();
        let unlisted: usize = self.rejected.values().skip(LISTED).map(Vec::len).sum();
        if unlisted > 0 {
            reasons.push(format!("{unlisted} more for other reasons"));
        }
        let misspelt = match unknown.is_empty() {
            true => String::new(),
            false => format!(" No Cluster is named {}: check clusterNames.", list(&unknown)),
        };
        match reasons.is_empty() {
            true => format!("No cluster fits, because none has joined.{misspelt}"),
            false => format!("No cluster fits.{misspelt} Ruled out: {}.", reasons.join("; ")),
        }
    }
}

fn list(names: &[&str]) -> String {
    let mut names: Vec<_> = names.iter().copied().map(clipped).collect();
    names.sort_unstable();
    match names.split_at_checked(LISTED) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

fn clipped(text: &str) -> &str {
    &text[..text.floor_char_boundary(64)]
}

pub(super) fn is_terminating(cluster: &Cluster) -> bool {
    cluster.metadata.deletion_timestamp.is_some()
}

fn is_staying(_: &Request, cluster: &Cluster) -> Result<(), String> {
    if is_terminating(cluster) { Err("being deleted".into()) } else { Ok(()) }
}

fn matches_affinity(request: &Request, cluster: &Cluster) -> Result<(), String> {
    match &request.placement.cluster_affinity {
        Some(affinity) if !cluster_matches(affinity, cluster) => Err("not selected by clusterAffinity".into()),
        _ => Ok(()),
    }
}

fn is_not_evicting(request: &Request, cluster: &Cluster) -> Result<(), String> {
    let evicting = request.spec.graceful_eviction_tasks.iter().any(|task| task.from_cluster == name_of(cluster));
    if evicting { Err("this object is being evicted from it".into()) } else { Ok(()) }
}

fn serves_kind(request: &Request, cluster: &Cluster) -> Result<(), String> {
    let wanted = &request.spec.resource;
    let served = (cluster.status.iter().flat_map(|status| &status.api_enablements))
        .filter(|api| api.group_version == wanted.api_version)
        .any(|api| api.resources.iter().any(|resource| resource.kind == wanted.kind));
    if served {
        Ok(())
    } else {
        Err(format!("not known to serve {} {}", clipped(&wanted.api_version), clipped(&wanted.kind)))
    }
}

fn has_no_untolerated_taint(request: &Request, cluster: &Cluster) -> Result<(), String> {
    // The health taints are removed one write after Ready turns True. Whatever was divided in between would stay
    // lopsided.
    let is_ready = cluster.status.as_ref().is_some_and(|status| status.conditions.is_true(READY));
    let is_stale = |taint: &Taint| is_ready && [taint::NOT_READY, taint::UNREACHABLE].contains(&taint.key.as_str());
    let obstacle = (cluster.spec.taints.iter())
        .filter(|taint| taint.effect != TaintEffect::PreferNoSchedule && !is_stale(taint))
        .find(|taint| !request.placement.cluster_tolerations.iter().any(|toleration| tolerates(toleration, taint)));
    obstacle.map_or(Ok(()), |taint| Err(format!("untolerated taint {}:{}", clipped(&taint.key), effect_of(taint))))
}

fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    (toleration.key.is_empty() || toleration.key == taint.key)
        && (toleration.effect.is_empty() || toleration.effect == effect_of(taint))
        && match toleration.operator.as_str() {
            "" | "Equal" => toleration.value == taint.value,
            operator => operator == "Exists",
        }
}

fn effect_of(taint: &Taint) -> &'static str {
    match taint.effect {
        TaintEffect::NoSchedule => "NoSchedule",
        TaintEffect::PreferNoSchedule => "PreferNoSchedule",
        TaintEffect::NoExecute => "NoExecute",
    }
}
