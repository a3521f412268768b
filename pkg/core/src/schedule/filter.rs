//! Which clusters can take a binding, and why the others can't.

use keelson_api::{
    cluster::READY,
    keys::taint,
    meta::{Taint, TaintEffect, Toleration},
    policy::SpreadField,
};

use super::{ClusterInfo, Reason, Request, Verdict, group::Group, strategy::in_turn};

type Filter = for<'a> fn(&Request<'a>, &'a ClusterInfo) -> Result<(), Reason<'a>>;

/// What every target must pass, beside its affinity.
const ALWAYS: &[Filter] = &[is_not_evicting, has_spread_fields];
/// What only a newcomer must pass: a taint or a gap in discovery is no reason to withdraw a copy.
const ON_ENTRY: &[Filter] = &[serves_kind, has_no_untolerated_taint];

/// A cluster that fits.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub(super) profile: &'a ClusterInfo,
    /// Its place among all clusters, by name.
    pub(super) index: usize,
    pub(super) tier: usize,
    pub(super) is_target: bool,
    /// The replicas that it has now.
    pub(super) held: i32,
    /// How many more it has room for.
    pub(super) free: i64,
}

impl Candidate<'_> {
    pub(super) fn room(&self) -> i64 {
        self.free + i64::from(self.held)
    }
}

/// The clusters that fit and a verdict on every cluster, both by name.
pub(super) fn run<'a>(request: &Request<'a>, group: Group) -> (Vec<Candidate<'a>>, Vec<Verdict<'a>>) {
    let mut candidates = Vec::with_capacity(request.clusters.len());
    let mut held_by = in_turn(&request.current);
    let verdicts = request.clusters.iter().enumerate().map(|(index, &profile)| {
        let cluster = profile.name();
        let held = held_by(profile.name());
        match judge(request, group, profile, held.is_some()) {
            Ok(tier) => {
                let free = request.needs.as_ref().map(|needs| profile.capacity.room_for(needs));
                let is_target = held.is_some();
                let held = held.unwrap_or_default();
                candidates.push(Candidate { profile, index, tier, is_target, held, free: free.unwrap_or_default() });
                Verdict { cluster, reason: Reason::Fits, free }
            }
            Err(reason) => Verdict { cluster, reason, free: None },
        }
    });
    let verdicts = verdicts.collect();
    (candidates, verdicts)
}

/// Gives the tier of a cluster that fits.
fn judge<'a>(
    request: &Request<'a>,
    group: Group,
    profile: &'a ClusterInfo,
    is_target: bool,
) -> Result<usize, Reason<'a>> {
    if profile.is_terminating() {
        return Err(Reason::Terminating);
    }
    let tier = group.tier_of(profile.cluster()).ok_or(Reason::NotSelected)?;
    ALWAYS.iter().chain(if is_target { &[] } else { ON_ENTRY }).try_for_each(|filter| filter(request, profile))?;
    Ok(tier)
}

fn is_not_evicting<'a>(request: &Request<'a>, profile: &'a ClusterInfo) -> Result<(), Reason<'a>> {
    let evicting = request.spec.graceful_eviction_tasks.iter().any(|task| task.from_cluster == profile.name());
    if evicting { Err(Reason::Evicting) } else { Ok(()) }
}

fn has_spread_fields<'a>(request: &Request<'a>, profile: &'a ClusterInfo) -> Result<(), Reason<'a>> {
    let cluster = &profile.cluster().spec;
    let mut fields = request.placement.spread_constraints.iter().filter_map(|constraint| constraint.spread_by_field);
    let lacking = fields.find(|field| match field {
        SpreadField::Cluster => false,
        SpreadField::Region => cluster.region.is_empty(),
        SpreadField::Zone => cluster.zones.is_empty() && cluster.zone.is_empty(),
        SpreadField::Provider => cluster.provider.is_empty(),
    });
    lacking.map_or(Ok(()), |field| Err(Reason::Lacks(field)))
}

fn serves_kind<'a>(request: &Request<'a>, profile: &'a ClusterInfo) -> Result<(), Reason<'a>> {
    if profile.serves(request.kind) { Ok(()) } else { Err(Reason::NotServing(&request.spec.resource)) }
}

fn has_no_untolerated_taint<'a>(request: &Request<'a>, profile: &'a ClusterInfo) -> Result<(), Reason<'a>> {
    let cluster = profile.cluster();
    // The health taints are removed one write after Ready turns True. Whatever was divided in between would stay
    // lopsided.
    let is_ready = || cluster.status.as_ref().is_some_and(|status| status.conditions.is_true(READY));
    let is_stale = |taint: &Taint| {
        taint.effect == TaintEffect::NoSchedule
            && [taint::NOT_READY, taint::UNREACHABLE].contains(&taint.key.as_str())
            && is_ready()
    };
    let obstacle = (cluster.spec.taints.iter())
        .filter(|taint| taint.effect != TaintEffect::PreferNoSchedule && !is_stale(taint))
        .find(|taint| !request.placement.cluster_tolerations.iter().any(|toleration| tolerates(toleration, taint)));
    obstacle.map_or(Ok(()), |taint| Err(Reason::Tainted(taint)))
}

fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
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
