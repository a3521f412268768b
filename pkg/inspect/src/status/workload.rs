//! The status of one template.

use std::collections::BTreeSet;

use keelson_api::work::{FULLY_APPLIED, PASSED_OVER, ResourceBinding, SCHEDULED, Work};
use keelson_core::{
    binding,
    object::ObjectId,
    policy::claim::Claim,
    rollout::{self, Phase, Rollout},
    schedule, status,
};
use keelson_runtime::discovery::{Catalog, Lookup};
use serde::Serialize;

use super::{ClusterStatuses, CopyStatus, copy};
use crate::rollouts::recorded::{Recorded, RecordedRollouts};

const UNCONFIRMED: &str = "The manager has yet to confirm that its latest change has reached its clusters.";

/// Ordered from best to worst. A workload takes the worst of its own state and its copies'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum State {
    Healthy,
    Drifted,
    Suspended,
    Removing,
    Pending,
    RollingOut,
    /// A cluster that the policy names can't take it.
    Partial,
    Unplaced,
    Unhealthy,
    Unreachable,
    Halted,
    RolledBack,
    Failed,
}

impl State {
    pub const ALL: [Self; 13] = [
        Self::Healthy,
        Self::Drifted,
        Self::Suspended,
        Self::Removing,
        Self::Pending,
        Self::RollingOut,
        Self::Partial,
        Self::Unplaced,
        Self::Unhealthy,
        Self::Unreachable,
        Self::Halted,
        Self::RolledBack,
        Self::Failed,
    ];

    /// Whether it won't become healthy without somebody's help, as far as is known.
    pub fn is_failure(self) -> bool {
        self > Self::RollingOut
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Workload {
    #[serde(flatten)]
    pub object: ObjectId,
    pub state: State,
    /// Its state apart from those of its copies.
    #[serde(skip)]
    pub own_state: State,
    /// The reason for a state that concerns the whole workload, such as its scheduling or its rollout.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    pub policy: Option<String>,
    /// The name of the envelope that holds it on the hub.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub envelope: Option<String>,
    /// The bindings that have it as a dependency.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needed_by: Vec<String>,
    /// In order of their clusters.
    pub copies: Vec<CopyStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Rollout>,
    /// The workload or the policy whose rollout that is.
    #[serde(skip)]
    pub release: Option<ObjectId>,
}

impl Workload {
    pub(super) fn new(
        object: ObjectId,
        binding: Option<&ResourceBinding>,
        works: &[&Work],
        clusters: &ClusterStatuses,
        rollouts: &RecordedRollouts,
    ) -> Self {
        let recorded = binding.and_then(|binding| rollout_of(binding, rollouts));
        let (release, rollout) = recorded.map(|it| (it.subject, it.rollout)).unzip();
        let mut copies = copy::statuses(binding, works, clusters);
        if let Some(rollout) = &rollout {
            for copy in &mut copies {
                copy.is_on_earlier_revision =
                    rollout.record.running(&copy.cluster).is_some_and(|running| running != rollout.target);
            }
        }
        let scheduled = binding.and_then(|binding| binding.status.as_ref()?.conditions.get(SCHEDULED));
        let passed_over = binding.and_then(|binding| binding.status.as_ref()?.conditions.get(PASSED_OVER));
        let (mut own, mut reason) = match (scheduled.filter(|condition| condition.reason != "Success"), &rollout) {
            (Some(condition), _) => {
                (if condition.is_true() { State::Pending } else { State::Unplaced }, condition.message.clone())
            }
            (_, Some(Rollout { phase: Phase::Progressing, message, .. })) => (State::RollingOut, message.clone()),
            (_, Some(Rollout { phase: Phase::Halted, message, .. })) => (State::Halted, message.clone()),
            (_, Some(Rollout { phase: Phase::RolledBack, message, .. })) => (State::RolledBack, message.clone()),
            (_, Some(rollout)) if rollout.deferred_clusters().next().is_some() => {
                (State::Partial, rollout.message.clone())
            }
            _ if binding.is_some_and(is_held_back) => {
                (State::RollingOut, "A rollout has yet to bring it everywhere.".into())
            }
            _ if !copies.is_empty() => (State::Healthy, String::new()),
            _ if scheduled.is_some() => (State::Healthy, "It has no replicas, so it is placed nowhere.".into()),
            _ => (State::Unplaced, "It is placed nowhere. keelson explain says why.".into()),
        };
        if let Some(condition) = passed_over.filter(|_| own == State::Healthy) {
            own = State::Partial;
            reason.clone_from(&condition.message);
        }
        if own == State::Healthy && binding.is_some_and(schedule::is_status_outdated) {
            own = State::Pending;
            reason = UNCONFIRMED.into();
        }
        let steps = rollout.iter().flat_map(|rollout| &rollout.steps);
        let updating: BTreeSet<&str> =
            steps.filter(|step| step.state == rollout::State::Updating).map(|step| step.cluster.as_str()).collect();
        // A copy that a rollout is updating is expected to be unhealthy for a while.
        let is_updating = |copy: &CopyStatus| {
            own == State::RollingOut && copy.state == State::Unhealthy && updating.contains(copy.cluster.as_str())
        };
        Self {
            state: copies.iter().filter(|copy| !is_updating(copy)).map(|copy| copy.state).fold(own, State::max),
            own_state: own,
            policy: binding.and_then(|binding| Claim::read(&binding.metadata)).map(|claim| claim.to_string()),
            needed_by: binding
                .iter()
                .flat_map(|binding| &binding.spec.required_by)
                .map(|parent| parent.name.clone())
                .collect(),
            envelope: binding.filter(|it| binding::enveloped(it).is_some()).map(|it| it.spec.resource.name.clone()),
            object: binding.and_then(binding::enveloped).unwrap_or(object),
            reason,
            copies,
            rollout,
            release,
        }
    }

    /// The template has an edit that `binding` lacks, so its copies report on an earlier version.
    pub(super) fn note_unbound_edit(&mut self, binding: &ResourceBinding) {
        let is_needed = !binding.spec.required_by.is_empty();
        // A released dependency, whose copies are on their way out.
        if binding.spec.placement.is_none() && !is_needed {
            return;
        }
        let (state, reason) = if binding::has_lost_policy(binding) && !is_needed {
            (State::Unplaced, "No policy claims it any more, so its latest edit reaches no cluster.")
        } else {
            (State::Pending, "The manager has yet to act on its latest edit, or has refused it. Run keelson explain.")
        };
        if self.own_state < state || self.reason == UNCONFIRMED {
            self.own_state = state;
            self.state = self.state.max(state);
            self.reason = reason.into();
        }
    }

    /// Its copy in one cluster.
    pub fn copy_in(&self, cluster: &str) -> Option<&CopyStatus> {
        self.copies.binary_search_by_key(&cluster, |copy| &copy.cluster).ok().map(|position| &self.copies[position])
    }

    /// As an overview shows it. That leaves out a dependency that nothing needs any more, though it keeps its binding.
    pub(super) fn in_overview(mut self, catalog: &Catalog) -> Option<Self> {
        let gvk = &self.object.gvk;
        if catalog.lookup(&gvk.api_version, &gvk.kind) == Lookup::NotServed && self.envelope.is_none() {
            self.own_state = self.own_state.max(State::Unplaced);
            self.state = self.state.max(State::Unplaced);
            self.reason = format!("The hub no longer serves {gvk}, so its copies stay as they are.");
        }
        (self.policy.is_some() || !self.copies.is_empty()).then_some(self)
    }
}

/// Whether the binding's status says that a rollout keeps some cluster from the latest template.
pub(crate) fn is_held_back(binding: &ResourceBinding) -> bool {
    let applied = binding.status.as_ref().and_then(|status| status.conditions.get(FULLY_APPLIED));
    applied.is_some_and(|applied| !applied.is_true() && applied.message.contains(status::HELD_BY_ROLLOUT))
}

/// The template's own rollout, or else that of a release which it waits for or shows the health of.
fn rollout_of(binding: &ResourceBinding, rollouts: &RecordedRollouts) -> Option<Recorded> {
    let own = Recorded::of_binding(binding);
    if own.as_ref().is_some_and(|own| own.rollout.is_open())
        || !(is_held_back(binding) || binding::is_workload(binding))
    {
        return own;
    }
    let holding = rollouts.holding(&(&binding.spec.resource).into());
    holding.min_by_key(|it| (!it.rollout.is_open(), it.rollout.is_at_rest())).cloned().or(own)
}
