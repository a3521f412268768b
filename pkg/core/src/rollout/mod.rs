//! A release that reaches its clusters in stages.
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
//! A release is one or more templates, and a *revision* of it is a version of each. The whole state is on one object: a
//! workload's binding, or a policy's Release. The manager and `keelson rollout` both write it only on the resourceVersion
//! that they read, and before the Works that follow from it.

mod commands;
mod deferral;
pub mod gate;
mod packed;
mod progress;
pub mod record;
pub mod revision;
mod step;
mod steps;
pub mod template_status;
#[cfg(test)]
mod tests;
pub mod window;

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{keys::annotation, meta::RawJson, strategy::ReleaseSpec};
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::record::{ReleaseObject, ReleaseRecord, UNKNOWN};
pub use self::{
    commands::{CommandRefused, Requester, RolloutCommand},
    deferral::unavailability,
    progress::{Advance, ClusterProgress},
    step::{Clock, RevisionHealth, State, Step},
    steps::Steps,
};
use crate::object::meta::MetaExt;

/// The state of a release's rollout.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rollout {
    pub phase: Phase,
    /// What is awaited or what went wrong, as a sentence.
    pub message: String,
    /// The revision that is being rolled out: the templates and their overrides as they are now.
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
    pub steps: Steps,
    /// The clusters that an unfinished rollout had reached when a newer edit replaced it, and the revisions that they
    /// got.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub overtaken: BTreeMap<String, String>,
    #[serde(skip)]
    pub record: ReleaseRecord,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    #[default]
    Progressing,
    Halted,
    RolledBack,
    Complete,
}

impl Rollout {
    /// The state on a binding. One that can't be parsed counts as absent, which leaves each cluster as it is until its
    /// turn.
    pub fn read(binding: &ObjectMeta) -> Option<Self> {
        Self::parse(binding.annotation(annotation::ROLLOUT)?, binding.annotation(annotation::RELEASE))
    }

    /// Cheaper than [`Self::read`], and true for a state that can't be parsed too.
    pub fn is_recorded_on(binding: &ObjectMeta) -> bool {
        binding.annotation(annotation::ROLLOUT).is_some()
    }

    pub fn of_release(release: &ReleaseSpec) -> Option<Self> {
        Self::parse(release.rollout.as_ref()?.as_str(), release.record.as_ref().map(RawJson::as_str))
    }

    fn parse(rollout: &str, record: Option<&str>) -> Option<Self> {
        let record = record.map(serde_json::from_str).transpose().ok()?.unwrap_or_default();
        Self { record, ..serde_json::from_str(rollout).ok()? }.unpacked()
    }

    /// Stores the state on a binding, or with `None` removes it.
    pub fn write(rollout: Option<&Self>, binding: &mut ObjectMeta) {
        let rollout = rollout.map(|rollout| rollout.packed_if_longer(packed::room_on(binding)));
        let rollout = rollout.as_deref();
        let record = rollout.map(|it| &it.record).filter(|it| !it.objects.is_empty() || it.packed.is_some());
        binding.set_annotation(annotation::ROLLOUT, rollout.and_then(|it| serde_json::to_string(it).ok()).as_deref());
        binding.set_annotation(annotation::RELEASE, record.and_then(|it| serde_json::to_string(it).ok()).as_deref());
    }

    pub fn write_to_release(&self, release: &mut ReleaseSpec) {
        let rollout = self.packed_if_longer(packed::MAX_PLAIN_BYTES);
        release.rollout = Some(RawJson::from(&json!(rollout)));
        release.record = Some(RawJson::from(&json!(rollout.record)));
    }

    /// The state of configuration that has a strategy, and goes out with the releases that name it. An earlier `keelson
    /// rollout` waits for every binding with a strategy to have a state with the latest `inputs`.
    pub fn placeholder(inputs: String) -> Self {
        let message = "It goes out with the workloads that name it.".into();
        Self { phase: Phase::Complete, message, inputs, ..Default::default() }
    }

    pub fn is_placeholder(&self) -> bool {
        self.target.is_empty()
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
        self.record = old.record;
        self.record.refused_since = None;
        let was_complete = std::mem::take(&mut self.record.is_catching_up) && old.phase != Phase::RolledBack;
        let reached = old.steps.iter().filter(|step| step.state != State::Waiting);
        match old.phase {
            Phase::Complete => self.stable = Some(old.target).filter(|target| target != UNKNOWN),
            // Taking the edit back is a rollback by hand, and needs no stages.
            _ if old.stable.as_deref() == Some(revision) && !was_complete => self.complete(),
            Phase::RolledBack => self.stable = old.stable,
            Phase::Progressing | Phase::Halted => {
                self.overtaken = old.overtaken;
                self.overtaken.extend(reached.map(|step| (step.cluster.clone(), old.target.clone())));
                self.stable = if was_complete { Some(old.target) } else { old.stable };
            }
        }
    }

    /// The revision that a cluster is allowed. `None` if it should keep what it has, whose revision is unknown.
    pub fn revision_for(&self, cluster: &str) -> Option<&str> {
        let has_started = || self.step(cluster).is_some_and(|step| step.state != State::Waiting);
        let behind = self.record.behind(cluster);
        let allowed = match self.phase {
            Phase::Complete => behind.or(Some(&self.target)),
            Phase::RolledBack => behind.or(self.stable.as_deref()),
            _ if has_started() => Some(self.target.as_str()),
            _ => {
                let usual = if self.record.is_catching_up { Some(&self.target) } else { self.stable.as_ref() };
                self.overtaken.get(cluster).map(String::as_str).or(behind).or(usual.map(String::as_str))
            }
        };
        allowed.filter(|revision| *revision != UNKNOWN)
    }

    /// The revision from which a cluster gets one object. Configuration goes ahead, and the rest follows it.
    pub fn revision_of(&self, object: &ReleaseObject, cluster: &str) -> Option<&str> {
        let allowed = self.revision_for(cluster);
        let running = self.record.running(cluster);
        if object.is_configuration { allowed.or(running) } else { running.or(allowed) }
    }

    /// The object's digest, if every cluster is allowed that same one, even a cluster that is yet to be added.
    pub fn digest_everywhere<'a>(&self, object: &'a ReleaseObject) -> Option<&'a str> {
        let digest = object.digest_in(&self.target).filter(|_| !self.record.has_cluster_behind())?;
        let mut clusters = self.record.clusters.keys().map(String::as_str).chain([""]);
        let has_it = |cluster| self.revision_of(object, cluster).and_then(|it| object.digest_in(it)) == Some(digest);
        (clusters.all(has_it) && self.deferred_clusters().next().is_none()).then_some(digest)
    }

    /// The revisions that a cluster runs or would return on, or that an undo would return to.
    pub fn revisions(&self) -> BTreeSet<&str> {
        let of_clusters = self.record.clusters.values().flat_map(|record| record.running.iter().chain(&record.behind));
        let all = self.overtaken.values().chain(&self.stable).chain([&self.target]).chain(of_clusters);
        all.map(String::as_str).filter(|revision| *revision != UNKNOWN).collect()
    }

    /// Takes the revisions that nothing needs out of the record, and then the objects that are neither held nor `named`.
    pub fn forget_unused(&mut self, is_named: impl Fn(&ReleaseObject) -> bool) {
        let needed: BTreeSet<String> = self.revisions().into_iter().map(String::from).collect();
        self.record.objects.retain_mut(|object| {
            object.digests.retain(|revision, _| needed.contains(revision));
            object.pruned.take_if(|_| object.digests.is_empty());
            !object.digests.is_empty() || is_named(object)
        });
    }

    /// Skips what is left of the stages, soaks and approvals, as a plan does.
    pub fn assume_success(&mut self) {
        self.steps.clear();
        self.complete();
        for record in self.record.clusters.values_mut() {
            record.behind = None;
            record.running = Some(self.target.clone());
        }
    }

    /// Whether only an edit can move the rollout, and no report from a cluster.
    pub fn is_at_rest(&self) -> bool {
        !self.is_open()
            && !self.has_lagging_cluster()
            && !self.record.clusters.values().any(|record| record.is_deferred)
            && self.deferred_clusters().next().is_none()
    }

    /// Whether the workloads in some cluster that the release is placed on have yet to be given the target.
    pub fn has_lagging_cluster(&self) -> bool {
        self.record.clusters.values().any(|record| !record.is_absent && record.running.as_ref() != Some(&self.target))
    }

    /// The clusters that the release is placed on, and that the rollout goes on without.
    pub fn deferred_clusters(&self) -> impl Iterator<Item = &Step> {
        let is_unfinished = |step: &&Step| step.is_in_progress() || step.state == State::Waiting;
        self.steps.iter().filter(is_unfinished).filter(|it| it.is_deferred() && self.record.is_placed_on(&it.cluster))
    }

    /// Whether some cluster may lack the target, or has yet to pass with it.
    pub fn is_open(&self) -> bool {
        self.phase != Phase::Complete
    }

    pub fn step(&self, cluster: &str) -> Option<&Step> {
        self.steps.of(cluster)
    }

    /// Leaves each cluster that has yet to start on the revision that it is allowed.
    fn complete(&mut self) {
        for step in &self.steps {
            let allowed = self.revision_for(&step.cluster).or(self.record.running(&step.cluster));
            let behind = (step.state == State::Waiting).then(|| allowed.unwrap_or(UNKNOWN).to_owned());
            if let Some(record) = self.record.clusters.get_mut(&step.cluster) {
                record.behind = behind;
            }
        }
        self.phase = Phase::Complete;
        self.overtaken.clear();
        self.record.is_catching_up = false;
        self.message = self.completion_message();
    }

    fn completion_message(&self) -> String {
        let mut message = match list(self.deferred_clusters()) {
            deferred if deferred.is_empty() => "Every cluster has the latest revision.".to_owned(),
            deferred => format!("It is complete without {deferred}, which will catch up when back in service."),
        };
        let failed = self.clusters_in(State::Failed);
        if !failed.is_empty() {
            message += &format!(" It failed in {failed}, within the budget.");
        }
        message
    }

    fn roll_back(&mut self, cause: &str) {
        self.phase = Phase::RolledBack;
        self.awaiting = None;
        self.overtaken.clear();
        self.record.is_catching_up = false;
        self.message =
            format!("{cause} Every cluster returns to the revision before, and the template stays as it is.");
    }

    fn clusters_in(&self, state: State) -> String {
        list(self.steps.iter().filter(|step| step.state == state))
    }
}

/// The names of the steps' clusters, cut short if there are many.
fn list<'a>(steps: impl Iterator<Item = &'a Step>) -> String {
    const MAX_LISTED: usize = 5;
    let names: Vec<_> = steps.map(|step| step.cluster.as_str()).collect();
    match names.split_at_checked(MAX_LISTED) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
