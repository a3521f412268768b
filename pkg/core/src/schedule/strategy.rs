//! How many replicas each cluster gets.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
};

use keelson_api::{
    cluster::Cluster,
    policy::StaticWeight,
    work::{BindingSpec, TargetCluster},
};

use super::{GroupFailure, division::apportion, filter::Candidate};
use crate::{object::selector::cluster_matches, policy::support};

/// Replicas by cluster.
pub(super) type Shares<'a> = BTreeMap<&'a str, i32>;

#[derive(Clone, Copy)]
pub(super) enum Strategy<'a> {
    /// The object has no one count: it is no workload, or has several components.
    Uncounted,
    Duplicated {
        replicas: i32,
    },
    Weighted {
        total: i32,
        weights: &'a [StaticWeight],
        uid: &'a str,
    },
    ByCapacity(ByCapacity<'a>),
}

/// A division by free capacity: dynamic weights, or Aggregated.
#[derive(Clone, Copy)]
pub(super) struct ByCapacity<'a> {
    total: i32,
    /// Whether as few clusters as possible are used.
    is_aggregated: bool,
    uid: &'a str,
    targets: &'a [TargetCluster],
}

/// How a division by capacity treats the replicas that are already placed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// Nothing has changed that should move them.
    Steady,
    /// The replicas stay as far as the total, the candidates and the tiers allow.
    Adjust,
    /// The replicas are placed afresh, and count only as capacity.
    Fresh,
}

/// The weight that a binding's placement lists for a cluster, if it divides by such a list.
pub fn static_weight(spec: &BindingSpec, cluster: &Cluster) -> Option<i64> {
    match Strategy::of(spec) {
        Strategy::Weighted { weights, .. } => greatest_weight(weights, cluster),
        _ => None,
    }
}

fn greatest_weight(weights: &[StaticWeight], cluster: &Cluster) -> Option<i64> {
    let matching = weights.iter().filter(|entry| cluster_matches(&entry.target_cluster, cluster));
    matching.map(|entry| entry.weight).max()
}

impl<'a> Strategy<'a> {
    pub(super) fn of(spec: &'a BindingSpec) -> Self {
        // A workload that is scaled to zero and requests nothing can't be told from any other object.
        if spec.replicas <= 0 && spec.replica_requirements.is_none() || spec.components.len() > 1 {
            return Self::Uncounted;
        }
        let total = spec.replicas.max(0);
        let uid = &spec.resource.uid;
        match spec.placement.as_ref().and_then(support::division) {
            None => Self::Duplicated { replicas: total },
            Some(division) if support::is_aggregated(division) || support::has_dynamic_weight(division) => {
                Self::ByCapacity(ByCapacity {
                    total,
                    is_aggregated: support::is_aggregated(division),
                    uid,
                    targets: &spec.clusters,
                })
            }
            Some(division) => Self::Weighted {
                total,
                weights: division.weight_preference.as_ref().map_or(&[], |preference| &preference.static_weight_list),
                uid,
            },
        }
    }

    /// The count that the clusters share, if they do.
    pub(super) fn total(self) -> Option<i32> {
        match self {
            Self::Uncounted | Self::Duplicated { .. } => None,
            Self::Weighted { total, .. } | Self::ByCapacity(ByCapacity { total, .. }) => Some(total),
        }
    }

    /// Gives every candidate its share, which may be zero, of what the `pinned` targets leave over.
    pub(super) fn assign(
        self,
        candidates: &[Candidate<'a>],
        pinned: &Shares,
        has_tiers: bool,
        mode: Mode,
    ) -> Result<Shares<'a>, GroupFailure> {
        let each = |replicas| candidates.iter().map(|candidate| (candidate.info.name(), replicas)).collect();
        let rest = |total: i32| total - pinned.values().sum::<i32>();
        Ok(match self {
            Self::Uncounted => each(0),
            Self::Duplicated { replicas } => each(replicas),
            Self::Weighted { total, weights, uid } => {
                let weight = |cluster| greatest_weight(weights, cluster).unwrap_or_default();
                let weights =
                    candidates.iter().map(|candidate| (candidate.info.name(), weight(candidate.info.cluster())));
                divide_by_weight(rest(total), weights.collect(), uid)
            }
            Self::ByCapacity(rule) => {
                let total = rest(rule.total);
                let mut candidates = candidates.to_vec();
                if has_tiers && !(mode == Mode::Steady && assigned(&candidates) == i64::from(total)) {
                    rule.fill_tiers(total, &mut candidates, mode)?
                } else {
                    rule.divide(total, &mut candidates, mode)?
                }
                candidates.sort_unstable_by_key(|candidate| candidate.index);
                candidates.iter().map(|candidate| (candidate.info.name(), candidate.assigned)).collect()
            }
        })
    }

    /// Brings the counts of targets that don't move in line with the template's.
    pub(super) fn rescale(self, targets: &Shares<'a>) -> Shares<'a> {
        let each = |replicas| targets.keys().map(|&name| (name, replicas)).collect();
        match self {
            Self::Uncounted => each(0),
            Self::Duplicated { replicas } => each(replicas),
            _ if self.total().map(i64::from) == Some(sum(targets)) => targets.clone(),
            Self::Weighted { total, uid, .. } | Self::ByCapacity(ByCapacity { total, uid, .. }) => {
                divide_by_weight(total, targets.iter().map(|(&name, &replicas)| (name, replicas.into())).collect(), uid)
            }
        }
    }

    /// Like [`rescale`](Self::rescale), but adds no replica that would need free capacity.
    pub(super) fn retain(self, targets: &Shares<'a>) -> Shares<'a> {
        match self {
            Self::ByCapacity(rule) if sum(targets) <= rule.total.into() => targets.clone(),
            _ => self.rescale(targets),
        }
    }
}

/// Both functions leave each candidate's new share in its `assigned`. Ties go to the candidate that comes first.
impl ByCapacity<'_> {
    fn fill_tiers(self, mut left: i32, candidates: &mut [Candidate], mode: Mode) -> Result<(), GroupFailure> {
        candidates.sort_by_key(|candidate| candidate.tier);
        for tier in candidates.chunk_by_mut(|one, next| one.tier == next.tier) {
            let capacity = tier.iter().map(Candidate::max_replicas).sum::<i64>();
            let part = left.min(capacity.try_into().unwrap_or(i32::MAX));
            self.divide(part, tier, mode)?;
            left -= part;
        }
        if left > 0 { Err(GroupFailure::InsufficientCapacity) } else { Ok(()) }
    }

    fn divide(self, total: i32, candidates: &mut [Candidate], mode: Mode) -> Result<(), GroupFailure> {
        // The part of the total that is handed out, and whether it comes on top of what is already assigned.
        let (count, adds, weight): (_, _, fn(&Candidate) -> i64) = match i32::try_from(assigned(candidates)) {
            _ if mode == Mode::Fresh => (total, false, |candidate| candidate.max_replicas()),
            Ok(assigned) if assigned == total => return Ok(()),
            Ok(assigned) if assigned < total => (total - assigned, true, |candidate| candidate.free),
            _ => {
                let positions: HashMap<_, _> =
                    self.targets.iter().map(|target| target.name.as_str()).zip(0..).collect();
                candidates.sort_by_cached_key(|candidate| positions.get(candidate.info.name()).copied());
                (total, false, |candidate| candidate.assigned.into())
            }
        };
        if candidates.iter().map(weight).sum::<i64>() < count.into() {
            return Err(GroupFailure::InsufficientCapacity);
        }
        let mut used = candidates.len();
        if self.is_aggregated {
            candidates.sort_by_key(|candidate| (adds && candidate.assigned == 0, Reverse(weight(candidate))));
            let mut shortfall = i64::from(count);
            let suffices = |candidate: &Candidate| {
                shortfall -= weight(candidate);
                shortfall <= 0
            };
            used = candidates.iter().position(suffices).map_or(used, |last| last + 1);
        }
        let (used, unused) = candidates.split_at_mut(used);
        used.sort_unstable_by_key(|candidate| candidate.index);
        let shares = apportion(count, &used.iter().map(weight).collect::<Vec<_>>(), self.uid);
        for (candidate, share) in used.iter_mut().zip(shares).chain(unused.iter_mut().map(|candidate| (candidate, 0))) {
            candidate.assigned = if adds { candidate.assigned + share } else { share };
        }
        Ok(())
    }
}

fn assigned(candidates: &[Candidate]) -> i64 {
    candidates.iter().map(|candidate| i64::from(candidate.assigned)).sum()
}

/// A function that looks up shares in one pass over them. It must be called with names in ascending order.
pub(super) fn sorted_lookup(shares: &Shares) -> impl FnMut(&str) -> Option<i32> {
    let mut rest = shares.iter().peekable();
    move |name| {
        while rest.next_if(|(other, _)| **other < name).is_some() {}
        rest.next_if(|(other, _)| **other == name).map(|(_, replicas)| *replicas)
    }
}

pub(super) fn sum(shares: &Shares) -> i64 {
    shares.values().copied().map(i64::from).sum()
}

/// Divides `total` by weight. If no cluster has a positive weight, all get the same.
fn divide_by_weight<'a>(total: i32, mut named: Vec<(&'a str, i64)>, uid: &str) -> Shares<'a> {
    named.sort_unstable();
    let are_equal = named.iter().all(|&(_, weight)| weight <= 0);
    let weights: Vec<_> = named.iter().map(|&(_, weight)| if are_equal { 1 } else { weight }).collect();
    named.iter().map(|&(name, _)| name).zip(apportion(total, &weights, uid)).collect()
}
