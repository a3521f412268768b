//! A change that reaches a binding's clusters in stages.
//!
//! ```text
//!              ┌────────────── resume ──────────────┐
//! edit ──▶ Progressing ──over budget──▶ Halted, or RolledBack ◀── undo
//!              └──every stage done──▶ Complete
//!
//! each cluster:  Waiting ──▶ Updating ◀──▶ Soaking ──▶ Passed
//!                               └──deadline──▶ Failed
//! ```
//!
//! The whole state is one annotation on the binding. The manager and `keelson rollout` both write it only on the
//! resourceVersion that they read, and before the Works that follow from it.

mod commands;
mod progress;
pub mod revision;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{keys::annotation, meta::Time};
use serde::{Deserialize, Serialize};

pub use self::{
    commands::{CommandRefused, RolloutCommand},
    progress::{Clock, ClusterProgress, RevisionHealth},
};
use crate::object::meta::MetaExt;

/// The state of a binding's rollout. Revisions are named by their digests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rollout {
    pub phase: Phase,
    /// What is awaited or what went wrong, as a sentence.
    pub message: String,
    /// The revision that is being rolled out: the template and its overrides as they are now.
    pub target: String,
    /// The last revision before the target to have reached every cluster, if it is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stable: Option<String>,
    /// See [`revision::inputs`].
    pub inputs: String,
    /// While this is set, no further cluster starts. A pause outlasts a change of target.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
    /// The names of the stages that have been approved.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub approved: BTreeSet<String>,
    /// The stage that can't start until it is approved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub awaiting: Option<String>,
    /// Each cluster's progress, by stage and then by name. A cluster whose copy doesn't change has no step.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
    /// The clusters that an unfinished rollout had reached when a newer edit replaced it, and the revisions that they
    /// got.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub overtaken: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    #[default]
    Progressing,
    Halted,
    RolledBack,
    Complete,
}

/// One cluster's progress in a rollout.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Step {
    pub cluster: String,
    pub stage: String,
    pub state: State,
    /// When the step entered its state. Only the manager sets this, and while it is unset no time counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Time>,
    /// The seconds for which the copy was unhealthy before `since`, so that one which flaps still runs out of time.
    #[serde(skip_serializing_if = "is_zero")]
    pub spent: i64,
    /// Why the step failed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cause: String,
}

fn is_zero(number: &i64) -> bool {
    *number == 0
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    #[default]
    Waiting,
    Updating,
    Soaking,
    Passed,
    Failed,
}

impl Rollout {
    /// An annotation that can't be parsed counts as absent, which leaves each cluster as it is until its turn.
    pub fn read(binding: &ObjectMeta) -> Option<Self> {
        serde_json::from_str(binding.annotation(annotation::ROLLOUT)?).ok()
    }

    pub fn text(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// Makes `revision` the target. Approvals were for the old one, and lapse.
    pub fn set_target(&mut self, revision: &str) {
        if self.target == revision {
            return;
        }
        let old = std::mem::take(self);
        self.target = revision.into();
        self.paused = old.paused;
        self.inputs = old.inputs;
        match old.phase {
            Phase::Complete => self.stable = Some(old.target),
            // Taking the edit back is a rollback by hand, and needs no stages.
            _ if old.stable.as_deref() == Some(revision) => self.complete(),
            Phase::RolledBack => self.stable = old.stable,
            Phase::Progressing | Phase::Halted => {
                self.stable = old.stable;
                self.overtaken = old.overtaken;
                let reached = old.steps.into_iter().filter(|step| step.state != State::Waiting);
                self.overtaken.extend(reached.map(|step| (step.cluster, old.target.clone())));
            }
        }
    }

    /// The revision that a cluster should run. `None` if it should keep what it has, whose revision is unknown.
    pub fn revision_for(&self, cluster: &str) -> Option<&str> {
        let has_started = || self.step(cluster).is_some_and(|step| step.state != State::Waiting);
        match self.phase {
            Phase::Complete => Some(&self.target),
            Phase::RolledBack => self.stable.as_deref(),
            _ if has_started() => Some(&self.target),
            _ => self.overtaken.get(cluster).or(self.stable.as_ref()).map(String::as_str),
        }
    }

    /// The revisions that a cluster runs, or that an undo would return to.
    pub fn revisions(&self) -> BTreeSet<&str> {
        self.overtaken.values().chain(&self.stable).chain([&self.target]).map(String::as_str).collect()
    }

    /// Whether some cluster may lack the target, or has yet to pass with it.
    pub fn is_open(&self) -> bool {
        self.phase != Phase::Complete
    }

    pub fn step(&self, cluster: &str) -> Option<&Step> {
        self.steps.iter().find(|step| step.cluster == cluster)
    }

    fn complete(&mut self) {
        let failed = self.clusters_in(State::Failed);
        self.message = if failed.is_empty() {
            "Every cluster has the latest revision.".into()
        } else {
            format!("Every cluster has the latest revision. It failed in {failed}, within the budget.")
        };
        self.phase = Phase::Complete;
        self.overtaken.clear();
    }

    fn roll_back(&mut self, cause: &str) {
        self.phase = Phase::RolledBack;
        self.awaiting = None;
        self.overtaken.clear();
        self.message =
            format!("{cause} Every cluster returns to the revision before, and the template stays as it is.");
    }

    /// The names of the clusters in this state, cut short if there are many.
    fn clusters_in(&self, state: State) -> String {
        const MAX_LISTED: usize = 5;
        let names: Vec<_> =
            self.steps.iter().filter(|step| step.state == state).map(|step| step.cluster.as_str()).collect();
        match names.split_at_checked(MAX_LISTED) {
            Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
            _ => names.join(", "),
        }
    }
}
