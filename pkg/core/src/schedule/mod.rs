//! Chooses a binding's clusters and their replica counts.
//!
//! ```text
//!             for each affinity group, until one succeeds
//!         ┌───────────────────────────────────────────────────┐
//! fleet ──┴─filters──▶ candidates ──spread──▶ few ──strategy──┴─▶ shares ──holds──▶ Decision
//! ```
//!
//! A hold keeps a copy that the placement would withdraw when the edit looks like a mistake. The applied-placement
//! annotation doesn't advance meanwhile, which is how the next call knows that the edit is still in question.

pub mod autoscaling;
mod capacity;
pub mod descheduling;
mod division;
mod explanation;
mod filter;
mod fleet;
mod group;
mod history;
mod limit;
pub mod moves;
mod passed_over;
pub mod peers;
pub mod rebalance;
mod region;
mod request;
mod spread;
mod strategy;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use jiff::Timestamp;
use keelson_api::{
    keys::{annotation, label},
    policy::DEFAULT_SCHEDULER,
    work::{BindingSpec, ResourceBinding, TargetCluster},
};
use serde::{Deserialize, Serialize};

pub use self::{
    capacity::has_gained_capacity,
    division::{divide, job_completions},
    explanation::{ClusterResult, GroupAttempt, GroupFailure, Reason},
    filter::tolerates_taint,
    fleet::{ClusterInfo, Fleet, KnownRoom, RoomByCluster},
    group::{selectable_names, selects},
    history::group_in_use,
    limit::ClusterLimit,
    passed_over::{named_without_copy, passed_over},
    strategy::static_weight,
};
pub(crate) use self::{explanation::list_names, filter::tolerates};
use self::{
    request::{Request, Resolution},
    strategy::{Shares, Strategy},
};
use crate::{
    cluster::estimate::Demand,
    object::{meta::MetaExt, packing},
    policy,
    rollout::Rollout,
};

/// Karmada reads the applied placement, so it stays plain for as long as there is room for a packed rollout beside it.
const MAX_PLAIN_PLACEMENT_BYTES: usize = 180 << 10;

/// `--when-no-cluster-fits`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WhenNoClusterFits {
    /// Keep the copies that a mistaken edit would withdraw.
    #[default]
    Hold,
    /// Follow every placement exactly, as Karmada does.
    Withdraw,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    pub when_no_cluster_fits: WhenNoClusterFits,
    /// Whether a cluster whose share is zero still gets the workload.
    pub propagate_empty_workloads: bool,
    /// The time, if NoExecute taints evict. A toleration that has run out by then admits no new copy.
    pub evicts_at: Option<Timestamp>,
    pub has_estimator: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decision<'a> {
    /// In the binding's own order if it has the same clusters, else by name.
    pub clusters: Vec<TargetCluster>,
    /// The annotations that change. They must be stored in the same write as the clusters.
    pub annotations: Vec<(&'static str, String)>,
    pub outcome: Outcome,
    /// The affinity groups that were tried, in order, with a result for every cluster.
    pub attempts: Vec<GroupAttempt<'a>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Placed,
    /// An edit brought in the `unknown` names, so the clusters in `kept`, which it drops, keep their copies.
    Held {
        unknown: Vec<String>,
        kept: Vec<String>,
    },
    NoClusterFit(String),
    /// Some clusters fit, but they are too few or too full. The binding keeps the clusters that it has.
    Unschedulable(String),
    /// The same, when the estimator or a count of component sets finds the few clusters of a spread constraint too full.
    NoRoomInSpread(String),
    /// The placement uses a field that has no behaviour yet.
    Unsupported(String),
    /// The decision would take the namespace above a quota. The binding keeps the clusters and counts that it has.
    QuotaExceeded(String),
}

impl Outcome {
    pub fn is_success(&self) -> bool {
        matches!(self, Self::Placed | Self::Held { .. })
    }

    /// Whether more free capacity might end a failure. The outcome names only the first group's failure, so with
    /// several groups a later one may lack capacity.
    pub fn waits_for_capacity(&self, spec: &BindingSpec) -> bool {
        let has_fallback = spec.placement.as_ref().is_some_and(|placement| placement.cluster_affinities.len() > 1);
        matches!(self, Self::Unschedulable(_) | Self::NoRoomInSpread(_))
            || matches!(self, Self::NoClusterFit(_)) && has_fallback
    }
}

/// Whether the scheduler of this name should place the binding now.
pub fn is_for_scheduler(binding: &ResourceBinding, scheduler_name: &str) -> bool {
    let spec = &binding.spec;
    let named = if spec.scheduler_name.is_empty() { DEFAULT_SCHEDULER } else { &spec.scheduler_name };
    let is_suspended = spec.suspension.as_ref().is_some_and(|suspension| suspension.scheduling == Some(true));
    // A binding that its policy has released has none of these, and stays as it is.
    let has_owner = [label::POLICY_ID, label::CLUSTER_POLICY_ID, label::BINDING_MANAGED_BY]
        .iter()
        .filter_map(|key| binding.metadata.labels.as_ref()?.get(*key))
        .any(|value| !value.is_empty());
    named == scheduler_name && !is_suspended && has_owner && spec.placement.is_some()
}

/// Whether the binding's status is about an earlier spec. A manager writes that status only once it has rendered the
/// Works, so until then they may be applied and healthy, and still hold an earlier version.
pub fn is_status_outdated(binding: &ResourceBinding) -> bool {
    let observed = binding.status.as_ref().map_or(0, |status| status.scheduler_observed_generation);
    // Another scheduler need not say which generation it has seen.
    is_for_scheduler(binding, DEFAULT_SCHEDULER)
        && !binding.metadata.is_deleting()
        && (1..binding.metadata.generation.unwrap_or_default()).contains(&observed)
}

/// Whether the clusters share one count, as opposed to each having a whole copy.
pub fn is_divided(spec: &BindingSpec) -> bool {
    Strategy::of(spec).total().is_some()
}

/// Whether the clusters have been given as many replicas as the template asks for.
pub fn has_all_replicas(spec: &BindingSpec) -> bool {
    let mut shares = spec.clusters.iter().map(|target| i64::from(target.replicas));
    let wanted = i64::from(spec.replicas);
    if is_divided(spec) { shares.sum::<i64>() >= wanted } else { shares.all(|share| share >= wanted) }
}

/// Whether the binding's clusters and their shares follow from names alone, and not from labels or capacity.
pub fn goes_by_names(spec: &BindingSpec) -> bool {
    let has_spread = spec.placement.as_ref().is_some_and(|placement| !placement.spread_constraints.is_empty());
    // Affinities and weights are the only parts of a placement that have selectors.
    let text = serde_json::to_string(&spec.placement).unwrap_or_default();
    let has_selector = text.contains(r#""labelSelector""#) || text.contains(r#""fieldSelector""#);
    selectable_names(spec).is_some()
        && !has_selector
        && !has_spread
        && !matches!(Strategy::of(spec), Strategy::ByCapacity(_))
}

/// Whether a workload's clusters, or their shares, are chosen by how much room they have.
pub fn goes_by_room(spec: &BindingSpec) -> bool {
    let has_spread = spec.placement.as_ref().is_some_and(|placement| !placement.spread_constraints.is_empty());
    (has_spread || matches!(Strategy::of(spec), Strategy::ByCapacity(_))) && Demand::of(spec).is_some()
}

/// What to ask the clusters' estimators about, if the next decision depends on their room.
pub fn demand_to_estimate(binding: &ResourceBinding, fleet: &Fleet, settings: Settings) -> Option<Demand> {
    if Request::new(binding, fleet, settings).needs_room() { Demand::of(&binding.spec) } else { None }
}

/// Decides where a binding belongs. Once the decision is stored, with its outcome as the Scheduled condition, the same
/// fleet gives the same decision again.
pub fn schedule<'a>(binding: &'a ResourceBinding, fleet: &Fleet<'a>, settings: Settings) -> Decision<'a> {
    let mut request = Request::new(binding, fleet, settings);
    let is_reschedule = request.is_reschedule;
    let Resolution { shares, outcome, attempts } = request.resolve();

    let mut annotations = Vec::new();
    let advances = match outcome {
        Outcome::Placed => true,
        Outcome::NoClusterFit(_) => !request.is_hold_enabled(),
        Outcome::Held { .. }
        | Outcome::Unschedulable(_)
        | Outcome::NoRoomInSpread(_)
        | Outcome::Unsupported(_)
        | Outcome::QuotaExceeded(_) => false,
    };
    if advances && request.applied.as_ref() != Some(&request.placement) {
        let text = packing::pack_if_longer(&request.placement, MAX_PLAIN_PLACEMENT_BYTES);
        annotations.extend(text.map(|text| (annotation::APPLIED_PLACEMENT, text)));
    }
    // Only a reschedule goes back to an earlier group, so an edit that is in question must not move the binding on.
    if outcome == Outcome::Placed
        && let Some(group) = attempts.last().and_then(|attempt| attempt.group)
        && group != request.group
    {
        annotations.push(history::group_annotation(binding, group));
    }
    if is_reschedule && outcome.is_success() {
        annotations.push(history::reschedule_annotation(binding));
    }
    Decision { clusters: to_targets(&shares, &binding.spec.clusters), annotations, outcome, attempts }
}

/// Puts the decision into `binding`.
pub fn schedule_in_place(binding: &mut ResourceBinding, fleet: &Fleet, settings: Settings) -> Outcome {
    let Decision { clusters, annotations, outcome, .. } = schedule(binding, fleet, settings);
    let before = std::mem::replace(&mut binding.spec.clusters, clusters);
    annotations.iter().for_each(|(key, value)| binding.metadata.set_annotation(key, Some(value)));
    if !annotations.is_empty() {
        Rollout::make_room(&mut binding.metadata);
    }
    if policy::annotations::starts_first(&binding.metadata) {
        moves::record(binding, &before);
    }
    moves::forget_undone_drains(binding);
    outcome
}

/// Takes away the replicas that the template no longer has, and adds none. It stands in for a decision that was refused.
pub fn shrink_to_template(spec: &mut BindingSpec) {
    let current: Shares = spec.clusters.iter().map(|target| (target.name.as_str(), target.replicas)).collect();
    let strategy = Strategy::of(spec);
    if strategy.total().is_some_and(|total| i64::from(total) >= strategy::sum(&current)) {
        return;
    }
    let mut shares = strategy.rescale(&current);
    shares.iter_mut().for_each(|(name, share)| *share = current[name].min(*share));
    spec.clusters = to_targets(&shares, &spec.clusters);
}

/// The shares as targets. The existing order is kept for the same clusters, so that another scheduler's order causes no
/// write.
fn to_targets(shares: &Shares, existing: &[TargetCluster]) -> Vec<TargetCluster> {
    let target = |name: &str, replicas| TargetCluster { name: name.into(), replicas };
    let names = || existing.iter().map(|target| target.name.as_str());
    if existing.len() == shares.len() && !names().is_sorted() && BTreeSet::from_iter(names()).iter().eq(shares.keys()) {
        names().map(|name| target(name, shares[name])).collect()
    } else {
        shares.iter().map(|(name, &replicas)| target(name, replicas)).collect()
    }
}
