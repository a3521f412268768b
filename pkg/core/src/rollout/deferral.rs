//! The clusters that a rollout goes on without, and how they catch up.
//!
//! A cluster is deferred while it is no target, or while it is out of service and the strategy or a user says so. If the
//! rollout completes meanwhile, the cluster is left *behind* on the revision that it was allowed. Its return opens the
//! rollout again for it alone, so that it still passes through its stage.

use std::collections::{BTreeMap, BTreeSet};

use keelson_api::{
    cluster::Cluster,
    keys::taint,
    strategy::{StrategySpec, Unavailability},
};

use super::{ClusterProgress, Phase, Rollout, State, progress::StageClusters};
use crate::cluster::is_ready;

/// The ways in which a cluster is out of service.
pub fn unavailability(cluster: &Cluster) -> impl Iterator<Item = Unavailability> + use<> {
    let is_cordoned = cluster.spec.taints.iter().any(|it| it.key == taint::UNSCHEDULABLE);
    let not_ready = (!is_ready(cluster)).then_some(Unavailability::NotReady);
    is_cordoned.then_some(Unavailability::Cordoned).into_iter().chain(not_ready)
}

/// Whether the cluster is expected back, even if a drain or a failover has taken the release off it.
pub(super) fn is_out_of_service(strategy: &StrategySpec, cluster: &Cluster) -> bool {
    unavailability(cluster).any(|state| state == Unavailability::Cordoned || strategy.defer_clusters.contains(&state))
}

impl Rollout {
    pub(super) fn is_deferred_by_user(&self, cluster: &str) -> bool {
        self.record.clusters.get(cluster).is_some_and(|record| record.is_deferred)
    }

    /// Why the rollout goes on without the cluster, if it does.
    pub(super) fn deferral(&self, strategy: &StrategySpec, progress: &ClusterProgress) -> Option<&'static str> {
        if !progress.is_target {
            return Some("it is not a target");
        }
        let is_deferred = |state: &Unavailability| {
            self.is_deferred_by_user(progress.name()) || strategy.defer_clusters.contains(state)
        };
        unavailability(progress.cluster).find(is_deferred).map(|state| match state {
            Unavailability::Cordoned => "it is cordoned",
            _ => "it is not Ready",
        })
    }

    /// Records which clusters are targets, and forgets those that have left the fleet.
    pub(super) fn record_clusters(&mut self, clusters: &[ClusterProgress]) {
        let mut known = std::mem::take(&mut self.record.clusters);
        for progress in clusters {
            let mut record = known.remove(progress.name()).unwrap_or_default();
            record.is_absent = !progress.is_target;
            record.is_deferred &= unavailability(progress.cluster).next().is_some();
            self.record.clusters.insert(progress.name().into(), record);
        }
    }

    /// Leaves a new target behind if all the other clusters of its stage are. Otherwise replicas that move within a stage
    /// would get a revision which that stage has never been allowed. Returns whether there was any.
    pub(super) fn leave_newcomers_with_their_stage(&mut self, stages: &[StageClusters]) -> bool {
        let known_before = self.record.clusters.len();
        for stage in stages {
            let (known, newcomers): (Vec<&str>, Vec<&str>) =
                stage.clusters.keys().partition(|name| self.record.clusters.contains_key(**name));
            let behind: Option<Vec<&str>> = known.iter().map(|name| self.record.behind(name)).collect();
            let Some(revision) = behind.and_then(|behind| behind.first().map(ToString::to_string)) else { continue };
            for name in newcomers {
                self.record.clusters.entry(name.into()).or_default().behind = Some(revision.clone());
            }
        }
        self.record.clusters.len() > known_before
    }

    /// A target that needed no step has the same copies in the target revision, and is no longer behind.
    pub(super) fn catch_up_unaffected(&mut self) {
        let with_step: BTreeSet<&str> = self.steps.iter().map(|step| step.cluster.as_str()).collect();
        for (name, record) in &mut self.record.clusters {
            record.behind.take_if(|_| !record.is_absent && !with_step.contains(name.as_str()));
        }
    }

    /// Opens a complete rollout again if a cluster that was left behind is back.
    pub(super) fn reopen_for_returned(&mut self, strategy: &StrategySpec, clusters: &[ClusterProgress]) {
        let deferrals: BTreeMap<_, _> = clusters.iter().map(|it| (it.name(), self.deferral(strategy, it))).collect();
        let is_behind = |name: &str| self.record.behind(name).is_some();
        if deferrals.iter().any(|(name, deferral)| deferral.is_none() && is_behind(name)) {
            // If no cluster has taken the target, as after scaling to zero, this is its first rollout.
            self.record.is_catching_up = clusters.iter().any(|progress| !is_behind(progress.name()));
            self.steps.retain(|step| step.state == State::Waiting);
            self.phase = Phase::Progressing;
            return;
        }
        // A cluster that was deferred in mid-step has the target already.
        let is_still_deferred = |name: &str| deferrals.get(name).is_some_and(Option::is_some);
        let before = self.deferred_clusters().count();
        self.steps
            .retain(|step| !step.is_deferred() || step.state == State::Passed || is_still_deferred(&step.cluster));
        if before > 0 {
            self.message = self.completion_message();
        }
    }

    /// Forgets the absent clusters that may return on the target: it has been proved, and their stage holds nothing back.
    pub(super) fn forget_absent(&mut self, strategy: &StrategySpec, stages: &[StageClusters]) {
        if self.paused || !self.steps.iter().any(|step| step.state == State::Passed) {
            return;
        }
        for StageClusters { name, spec, clusters } in stages {
            let is_approved = !spec.approval || self.approved.contains(*name);
            if is_approved && spec.windows.is_empty() && spec.gate.is_none() {
                let is_absent = |name: &str| {
                    clusters.get(name).is_some_and(|it| !it.is_target && !is_out_of_service(strategy, it.cluster))
                };
                self.steps.retain(|step| step.state == State::Failed || !is_absent(&step.cluster));
                self.record.clusters.retain(|name, _| !is_absent(name));
            }
        }
    }
}
