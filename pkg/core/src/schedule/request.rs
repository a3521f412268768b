//! Takes one binding through its affinity groups, and decides what it keeps when that goes wrong.

use std::collections::BTreeSet;

use keelson_api::{
    keys::annotation,
    policy::Placement,
    work::{BindingSpec, ResourceBinding, SCHEDULED},
};

use super::{
    ClusterInfo, ClusterLimit, ClusterResult, Fleet, GroupAttempt, GroupFailure, Outcome, Reason, RoomByCluster,
    Settings, WhenNoClusterFits,
    capacity::ReplicaRequests,
    explanation::MAX_LISTED,
    filter::{self, Candidate},
    fleet::{KindId, sort_key},
    group::{self, Group},
    history,
    peers::Peers,
    spread::{self, Spread},
    strategy::{Mode, Shares, Strategy, sorted_lookup, sum},
};
use crate::{
    admission::defaults,
    binding,
    object::{meta::MetaExt, packing},
    policy::support,
};

/// The most times that scheduling is repeated on its own result, to reach one that the next call won't change.
const MAX_REPEATS: usize = 3;

const NEEDS_GATE: &str = "spec.placement.workloadAffinity needs --feature-gates=WorkloadAffinity=true: nothing is \
                          scheduled, and existing copies stay put.";

/// One binding, and all that its placement depends on.
pub(super) struct Request<'a> {
    pub(super) spec: &'a BindingSpec,
    pub(super) placement: Placement,
    /// The placement that `current` follows from.
    pub(super) applied: Option<Placement>,
    pub(super) current: Shares<'a>,
    /// The affinity group that `current` is from.
    pub(super) group: &'a str,
    pub(super) is_reschedule: bool,
    has_failed: bool,
    pub(super) kind: KindId,
    /// The apiVersion and the kind that a cluster must serve.
    pub(super) kind_name: [&'a str; 2],
    pub(super) needed_in: BTreeSet<&'a str>,
    pub(super) limit: Option<&'a ClusterLimit>,
    pub(super) peers: Option<&'a Peers>,
    pub(super) room: Option<&'a RoomByCluster>,
    /// What one replica requests. `None` if free capacity plays no part.
    pub(super) requests: Option<ReplicaRequests>,
    strategy: Strategy<'a>,
    spread: Option<Spread>,
    /// Every Cluster, sorted by name.
    pub(super) clusters: Vec<&'a ClusterInfo>,
    absent: BTreeSet<&'a str>,
    pub(super) settings: Settings,
}

pub(super) struct Resolution<'a> {
    pub(super) shares: Shares<'a>,
    pub(super) outcome: Outcome,
    pub(super) attempts: Vec<GroupAttempt<'a>>,
}

impl<'a> Request<'a> {
    pub(super) fn new(binding: &'a ResourceBinding, fleet: &Fleet<'a>, settings: Settings) -> Self {
        let spec = &binding.spec;
        let placement = spec.placement.as_ref().map(defaults::placement).unwrap_or_default();
        let applied = binding.metadata.annotation(annotation::APPLIED_PLACEMENT);
        let last = binding.status.as_ref().and_then(|status| status.conditions.get(SCHEDULED));
        let strategy = Strategy::of(spec);
        let mut spread = Spread::of(&placement, spec.replicas);
        let mut requests =
            (spread.is_some() || matches!(strategy, Strategy::ByCapacity(_))).then(|| ReplicaRequests::of(spec));
        // A workload of components goes whole, so its size matters only when one cluster is to be chosen for it.
        if let Some(spread) = spread.as_mut().filter(|it| it.clusters.max == Some(1) && !spec.components.is_empty()) {
            spread.replicas = 1;
            requests = Some(ReplicaRequests::sets(&spec.components));
        }
        let [api_version, kind, _] = binding::placed_object(binding);
        let mut clusters = fleet.clusters.clone();
        clusters.sort_by_cached_key(|&cluster| cluster.sort_key());
        Self {
            spec,
            placement,
            applied: applied.and_then(packing::read).as_ref().map(defaults::placement),
            current: spec.clusters.iter().map(|target| (target.name.as_str(), target.replicas.max(0))).collect(),
            group: history::group_in_use(binding),
            is_reschedule: history::is_reschedule_pending(binding),
            has_failed: last.is_some_and(|last| !last.is_true()),
            kind: KindId::new(api_version, kind),
            kind_name: [api_version, kind],
            needed_in: fleet.needed_in.clone(),
            limit: fleet.limit,
            peers: fleet.peers,
            room: fleet.room,
            requests,
            strategy,
            spread,
            clusters,
            absent: fleet.absent.clone(),
            settings,
        }
    }

    pub(super) fn is_hold_enabled(&self) -> bool {
        self.settings.when_no_cluster_fits == WhenNoClusterFits::Hold
    }

    /// Whether the decision will depend on how much room the clusters have.
    pub(super) fn needs_room(&self) -> bool {
        self.requests.is_some() && (self.spec.components.is_empty() || self.counts_sets()) && !self.is_settled()
    }

    fn counts_sets(&self) -> bool {
        matches!(self.requests, Some(ReplicaRequests::Sets(_)))
    }

    pub(super) fn resolve(&mut self) -> Resolution<'a> {
        let mut unsupported: Vec<_> = support::unsupported_placement(&self.placement).collect();
        if self.peers.is_none() && support::has_workload_affinity(&self.placement) {
            unsupported.push(NEEDS_GATE.into());
        }
        if !unsupported.is_empty() {
            return self.without_scheduling(
                self.strategy.rescale(&self.remaining()),
                Outcome::Unsupported(unsupported.join(" ")),
            );
        }
        if self.is_settled() {
            return self.without_scheduling(self.current.clone(), Outcome::Placed);
        }
        // What fits and what has room depend on the current targets. A hold, a failure or an empty result is scheduled
        // again on the next call, so that is done here already, to give the result that would follow.
        let mut resolution = self.place();
        for _ in 0..MAX_REPEATS {
            let Resolution { shares, outcome, .. } = &resolution;
            let is_reschedule_done = self.is_reschedule && outcome.is_success();
            if *outcome == Outcome::Placed && !shares.is_empty() || *shares == self.current && !is_reschedule_done {
                break;
            }
            self.is_reschedule &= !is_reschedule_done;
            self.current = resolution.shares;
            resolution = self.place();
        }
        resolution
    }

    fn is_applied(&self) -> bool {
        self.applied.as_ref().is_some_and(|applied| group::is_same_for_group(applied, &self.placement, self.group))
    }

    fn adds_up(&self) -> bool {
        self.strategy.total().is_none_or(|total| sum(&self.current) == i64::from(total))
    }

    /// Whether the current division stays. Moving replicas restarts pods, so a change in the fleet alone moves none.
    fn is_settled(&self) -> bool {
        // A hold leaves the counts adding up, so only the Scheduled condition shows that the last attempt failed.
        self.strategy.total().is_some()
            && !self.has_failed
            && !self.is_reschedule
            && self.adds_up()
            && self.is_applied()
            && self.current.keys().all(|name| self.is_staying(name) && self.is_allowed(name))
    }

    fn without_scheduling(&self, shares: Shares<'a>, outcome: Outcome) -> Resolution<'a> {
        let mut share_of = sorted_lookup(&shares);
        let results = self.clusters.iter().map(move |&info| {
            let reason = if share_of(info.name()).is_some() { Reason::Stays } else { Reason::NotConsidered };
            ClusterResult { cluster: info.name(), reason, free: None }
        });
        let group = Group::all(self.spec).iter().find_map(|group| group.name.filter(|&name| name == self.group));
        let attempts = vec![GroupAttempt { group, results: results.collect(), failure: None }];
        Resolution { shares, outcome, attempts }
    }

    fn place(&self) -> Resolution<'a> {
        let unknown = if self.is_hold_enabled() { self.newly_unknown() } else { Vec::new() };
        let mode = if self.is_reschedule {
            Mode::Fresh
        } else if self.adds_up() && (self.is_applied() || !unknown.is_empty()) {
            Mode::Steady
        } else {
            Mode::Adjust
        };
        let mut groups = Group::all(self.spec);
        if !self.is_reschedule {
            groups.drain(..groups.iter().position(|group| group.name == Some(self.group)).unwrap_or_default());
        }

        let mut attempts = Vec::new();
        let mut absent = Shares::new();
        for &group in &groups {
            absent = self.retained(|name| self.absent.contains(name) && group.admits_name(name));
            let (candidates, results) = filter::run(self, group);
            let mut attempt = GroupAttempt { group: group.name, results, failure: None };
            let result = self.select(candidates, &absent, mode).and_then(|selected| {
                let shares = self.assign(group, &selected, &absent, mode)?;
                let result = self.hold(group, &selected, shares, &unknown, mode)?;
                record_selection(&mut attempt.results, &selected, &result.0);
                Ok(result)
            });
            attempt.failure = result.as_ref().err().copied();
            attempts.push(attempt);
            match result {
                Ok((shares, outcome)) => return Resolution { shares, outcome, attempts },
                // That a Cluster is missing is no evidence that its group has failed.
                Err(_) if !absent.is_empty() => break,
                Err(_) => {}
            }
        }
        self.fail(&groups, attempts, absent)
    }

    fn select(
        &self,
        mut candidates: Vec<Candidate<'a>>,
        absent: &Shares,
        mode: Mode,
    ) -> Result<Vec<Candidate<'a>>, GroupFailure> {
        if candidates.is_empty() {
            return Err(GroupFailure::NothingFits);
        }
        if self.requests.is_some() {
            spread::rank(&mut candidates);
        }
        let Some(spread) = self.spread else { return Ok(candidates) };
        let present = candidates.iter().filter(|candidate| candidate.is_target).count();
        // A complete division gets here only because the status still shows an earlier failure, so it keeps its
        // clusters.
        if mode == Mode::Steady
            && matches!(self.strategy, Strategy::ByCapacity(_))
            && present > 0
            && present + absent.len() == self.current.len()
            && self.is_applied()
        {
            candidates.retain(|candidate| candidate.is_target);
            return Ok(candidates);
        }
        spread.without_absent(absent.len(), sum(absent), present).select(candidates, mode == Mode::Steady)
    }

    /// The `pinned` targets keep their counts, and the selected clusters share the rest.
    fn assign(
        &self,
        group: Group,
        selected: &[Candidate<'a>],
        pinned: &Shares<'a>,
        mode: Mode,
    ) -> Result<Shares<'a>, GroupFailure> {
        let mut shares = self.strategy.assign(selected, pinned, group.has_tiers(), mode)?;
        if !self.settings.propagate_empty_workloads && !matches!(self.strategy, Strategy::Uncounted) {
            shares.retain(|_, replicas| *replicas > 0);
        }
        shares.extend(pinned);
        Ok(shares)
    }

    /// Puts back the targets that `shares` drop, if the edit also brought in `unknown` names.
    fn hold(
        &self,
        group: Group,
        selected: &[Candidate<'a>],
        shares: Shares<'a>,
        unknown: &[&str],
        mode: Mode,
    ) -> Result<(Shares<'a>, Outcome), GroupFailure> {
        let is_dropped = |name: &str| !shares.contains_key(name) && self.is_staying(name) && self.is_allowed(name);
        if unknown.is_empty() || !self.current.keys().any(|name| is_dropped(name)) {
            return Ok((shares, Outcome::Placed));
        }
        let kept = self.current.keys().filter(|name| is_dropped(name)).map(|&name| name.into()).collect();
        let pinned = self.retained(|name| is_dropped(name) || self.absent.contains(name));
        let others: Vec<_> =
            selected.iter().filter(|candidate| !pinned.contains_key(candidate.info.name())).copied().collect();
        let mut shares: Shares =
            self.remaining().into_keys().filter(|name| self.is_allowed(name)).map(|name| (name, 0)).collect();
        shares.extend(self.assign(group, &others, &pinned, mode)?);
        Ok((shares, Outcome::Held { unknown: unknown.iter().map(|&name| name.into()).collect(), kept }))
    }

    /// The result when no group took the binding. As in Karmada, the first group's failure decides the outcome.
    fn fail(&self, groups: &[Group], attempts: Vec<GroupAttempt<'a>>, absent: Shares<'a>) -> Resolution<'a> {
        let explain = |(attempt, group): (&GroupAttempt, &Group)| {
            attempt.explain(self.spec.replicas, &self.unknown(group.names()))
        };
        let message = attempts.iter().zip(groups).take(MAX_LISTED).map(explain).collect::<Vec<_>>().join(" ");
        if attempts.first().is_some_and(|first| first.failure != Some(GroupFailure::NothingFits)) {
            let shares = self.strategy.retain(&self.remaining());
            let lacks_room = attempts[0].failure == Some(GroupFailure::InsufficientCapacity) && self.spread.is_some();
            let outcome = if lacks_room && (self.counts_sets() || self.settings.has_estimator) {
                Outcome::NoRoomInSpread(message)
            } else {
                Outcome::Unschedulable(message)
            };
            return Resolution { shares, outcome, attempts };
        }
        let awaits_return =
            !absent.is_empty() && attempts.iter().all(|attempt| attempt.failure == Some(GroupFailure::NothingFits));
        let kept = if self.is_hold_enabled() { self.remaining() } else { absent.clone() };
        let outcome =
            if awaits_return && kept.len() == absent.len() { Outcome::Placed } else { Outcome::NoClusterFit(message) };
        let lacks_capacity = attempts.iter().any(|attempt| attempt.failure == Some(GroupFailure::InsufficientCapacity));
        let shares = if lacks_capacity { self.strategy.retain(&kept) } else { self.strategy.rescale(&kept) };
        Resolution { shares, outcome, attempts }
    }

    fn find(&self, name: &str) -> Option<&'a ClusterInfo> {
        self.clusters
            .binary_search_by_key(&sort_key(name), |cluster| cluster.sort_key())
            .ok()
            .map(|index| self.clusters[index])
    }

    /// Whether a target is neither leaving the fleet nor gone from it.
    fn is_staying(&self, name: &str) -> bool {
        self.find(name).map_or_else(|| self.absent.contains(name), |cluster| !cluster.is_terminating())
    }

    /// A target that its namespace may no longer use is kept only while no other cluster can take its place.
    fn is_allowed(&self, name: &str) -> bool {
        self.limit.is_none_or(|limit| self.find(name).is_none_or(|info| limit.allows(info.cluster())))
    }

    fn remaining(&self) -> Shares<'a> {
        self.current.iter().filter(|(name, _)| self.is_staying(name)).map(|(&name, &count)| (name, count)).collect()
    }

    /// Some of the current targets, each with its part of the template's count.
    fn retained(&self, is_wanted: impl Fn(&str) -> bool) -> Shares<'a> {
        if !self.current.keys().any(|name| is_wanted(name)) {
            return Shares::new();
        }
        let mut shares = self.strategy.retain(&self.current);
        shares.retain(|name, _| is_wanted(name));
        shares
    }

    /// The names that the last edit brought in and that no Cluster has.
    fn newly_unknown(&self) -> Vec<&str> {
        let before: BTreeSet<_> = self.applied.iter().flat_map(group::names_in).collect();
        self.unknown(group::names_in(&self.placement).filter(|name| !before.contains(name)))
    }

    fn unknown<'n>(&self, names: impl Iterator<Item = &'n str>) -> Vec<&'n str> {
        names.filter(|name| self.find(name).is_none()).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

/// Updates the result of each cluster that passed the filters, now that the shares are known.
fn record_selection(results: &mut [ClusterResult], selected: &[Candidate], shares: &Shares) {
    selected.iter().for_each(|candidate| results[candidate.index].reason = Reason::NoShare);
    let mut share_of = sorted_lookup(shares);
    for result in results {
        match result.reason {
            Reason::NoShare if share_of(result.cluster).is_some() => result.reason = Reason::Chosen,
            Reason::Fits => result.reason = Reason::OutsideSpread,
            _ => {}
        }
    }
}
