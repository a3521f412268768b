//! Which clusters can take a binding, and why the others can't.

use keelson_api::{
    cluster::READY,
    keys::taint,
    meta::{Taint, TaintEffect, Toleration},
    policy::SpreadField,
    work::BindingSpec,
};

use super::{
    ClusterInfo, ClusterResult, Reason, Request, capacity::ReplicaRequests, group::Group, strategy::sorted_lookup,
};
use crate::failover;

type Filter = for<'a> fn(&Request<'a>, &'a ClusterInfo) -> Result<(), Reason<'a>>;

/// The filters that every cluster must pass, beside the affinity.
const FILTERS: &[Filter] = &[is_allowed_for_namespace, is_not_evicting, has_spread_fields];
/// The filters that only a new target must pass: a taint or a gap in discovery is no reason to withdraw a copy.
const NEW_TARGET_FILTERS: &[Filter] = &[serves_kind, has_no_untolerated_taint, has_no_spent_toleration, suits_peers];

/// A cluster that fits.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub(super) info: &'a ClusterInfo,
    /// The cluster's position among all clusters, sorted by name.
    pub(super) index: usize,
    /// 0 if the group's own affinity selects the cluster, else the number of the overflow affinity that does.
    pub(super) tier: usize,
    pub(super) is_target: bool,
    /// The replicas that the cluster has now.
    pub(super) assigned: i32,
    /// How many more replicas the cluster has room for.
    pub(super) free: i64,
}

impl Candidate<'_> {
    pub(super) fn max_replicas(&self) -> i64 {
        self.free + i64::from(self.assigned)
    }
}

/// The clusters that fit, and a result for every cluster. Both are sorted by name.
pub(super) fn run<'a>(request: &Request<'a>, group: Group) -> (Vec<Candidate<'a>>, Vec<ClusterResult<'a>>) {
    let mut candidates = Vec::with_capacity(request.clusters.len());
    let mut assigned_to = sorted_lookup(&request.current);
    let results = request.clusters.iter().enumerate().map(|(index, &info)| {
        let cluster = info.name();
        let assigned = assigned_to(info.name());
        match check_cluster(request, group, info, assigned.is_some()) {
            Ok(tier) => {
                let is_target = assigned.is_some();
                let free = request.requests.as_ref().map(|requests| room_in(request, info, requests, is_target));
                let assigned = assigned.unwrap_or_default();
                candidates.push(Candidate { info, index, tier, is_target, assigned, free: free.unwrap_or_default() });
                ClusterResult { cluster, reason: Reason::Fits, free }
            }
            Err(reason) => ClusterResult { cluster, reason, free: None },
        }
    });
    let results = results.collect();
    (candidates, results)
}

/// The least of what the cluster's summary and its estimator allow.
fn room_in(request: &Request, info: &ClusterInfo, requests: &ReplicaRequests, is_target: bool) -> i64 {
    let mut room = info.capacity.available_replicas(requests);
    if let Some(known) = request.room.and_then(|room| room.get(info.name())) {
        if !known.assumed.is_empty() {
            room = room.min(info.capacity.without(&known.assumed).available_replicas(requests));
        }
        room = room.min(known.at_most.unwrap_or(room)).max(0);
    }
    // A set has no count in the binding, so the one that a target has is counted here.
    room + i64::from(is_target && matches!(requests, ReplicaRequests::Sets(_)))
}

/// Runs the filters on one cluster, and gives its tier if it fits.
fn check_cluster<'a>(
    request: &Request<'a>,
    group: Group,
    info: &'a ClusterInfo,
    is_target: bool,
) -> Result<usize, Reason<'a>> {
    if info.is_terminating() {
        return Err(Reason::Terminating);
    }
    let tier = group.tier_of(info.cluster()).ok_or(Reason::NotSelected)?;
    FILTERS
        .iter()
        .chain(if is_target { &[] } else { NEW_TARGET_FILTERS })
        .try_for_each(|filter| filter(request, info))?;
    Ok(tier)
}

fn is_allowed_for_namespace<'a>(request: &Request<'a>, info: &'a ClusterInfo) -> Result<(), Reason<'a>> {
    if request.limit.is_none_or(|limit| limit.allows(info.cluster())) { Ok(()) } else { Err(Reason::NotAllowed) }
}

fn is_not_evicting<'a>(request: &Request<'a>, info: &'a ClusterInfo) -> Result<(), Reason<'a>> {
    let evicting = request.spec.graceful_eviction_tasks.iter().any(|task| task.from_cluster == info.name());
    if evicting { Err(Reason::Evicting) } else { Ok(()) }
}

fn has_spread_fields<'a>(request: &Request<'a>, info: &'a ClusterInfo) -> Result<(), Reason<'a>> {
    let cluster = &info.cluster().spec;
    let mut fields = request.placement.spread_constraints.iter().filter_map(|constraint| constraint.spread_by_field);
    let missing = fields.find(|field| match field {
        SpreadField::Cluster => false,
        SpreadField::Region => cluster.region.is_empty(),
        SpreadField::Zone => cluster.zones.is_empty() && cluster.zone.is_empty(),
        SpreadField::Provider => cluster.provider.is_empty(),
    });
    missing.map_or(Ok(()), |field| Err(Reason::Lacks(field)))
}

fn suits_peers<'a>(request: &Request<'a>, info: &'a ClusterInfo) -> Result<(), Reason<'a>> {
    request.peers.map_or(Ok(()), |peers| peers.admit(info.name()))
}

fn serves_kind<'a>(request: &Request<'a>, info: &'a ClusterInfo) -> Result<(), Reason<'a>> {
    if info.serves(request.kind) { Ok(()) } else { Err(Reason::NotServing(request.kind_name)) }
}

fn has_no_untolerated_taint<'a>(request: &Request<'a>, info: &'a ClusterInfo) -> Result<(), Reason<'a>> {
    let cluster = info.cluster();
    // The health taints are removed one write after Ready turns True. They are ignored in between, or replicas that
    // were divided at that moment would leave the cluster out for good.
    let is_ready = || cluster.status.as_ref().is_some_and(|status| status.conditions.is_true(READY));
    let is_stale = |taint: &Taint| {
        taint.effect == TaintEffect::NoSchedule
            && [taint::NOT_READY, taint::UNREACHABLE].contains(&taint.key.as_str())
            && is_ready()
    };
    let untolerated = (cluster.spec.taints.iter())
        .filter(|taint| taint.effect != TaintEffect::PreferNoSchedule && !is_stale(taint))
        .filter(|taint| taint.effect == TaintEffect::NoExecute || !request.needed_in.contains(info.name()))
        .find(|taint| !request.placement.cluster_tolerations.iter().any(|toleration| tolerates(toleration, taint)));
    untolerated.map_or(Ok(()), |taint| Err(Reason::Tainted(taint)))
}

/// A copy that was placed there would be evicted again at once.
fn has_no_spent_toleration<'a>(request: &Request<'a>, info: &'a ClusterInfo) -> Result<(), Reason<'a>> {
    let Some(now) = request.settings.evicts_at else { return Ok(()) };
    let is_spent = |taint: &&Taint| failover::deadline_for(request.spec, taint).has_passed(now);
    info.cluster().spec.taints.iter().find(is_spent).map_or(Ok(()), |taint| Err(Reason::Tainted(taint)))
}

pub fn tolerates_taint(spec: &BindingSpec, taint: &Taint) -> bool {
    spec.placement.iter().flat_map(|placement| &placement.cluster_tolerations).any(|it| tolerates(it, taint))
}

pub(crate) fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    (toleration.key.is_empty() || toleration.key == taint.key)
        && (toleration.effect.is_empty() || toleration.effect == effect_of(taint))
        && match toleration.operator.as_str() {
            "" | "Equal" => toleration.value == taint.value,
            operator => operator == "Exists",
        }
}

pub(super) fn effect_of(taint: &Taint) -> &'static str {
    match taint.effect {
        TaintEffect::NoSchedule => "NoSchedule",
        TaintEffect::PreferNoSchedule => "PreferNoSchedule",
        TaintEffect::NoExecute => "NoExecute",
    }
}
