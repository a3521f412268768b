//! How a rollout moves on, given what its clusters report.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use keelson_api::{
    cluster::Cluster,
    rollout::OnFailure,
    strategy::{Stage, StrategySpec, Unavailability},
};

use super::{
    Clock, Phase, RevisionHealth, Rollout, State, Step, deferral::is_out_of_service, gate::GateAnswer, list,
    record::ClusterRecord, unavailability, window,
};
use crate::object::selector::{cluster_matches, name_of};

/// The name of the final stage, which has the clusters that no stage selects. No strategy can use this name.
const REST_STAGE: &str = "(rest)";
/// How often a gate's answer is looked for while a stage waits for it.
const GATE_POLL: SignedDuration = SignedDuration::from_secs(1);

/// What is known of the target revision in one cluster that the release is placed on, or was.
pub struct ClusterProgress<'a> {
    pub cluster: &'a Cluster,
    pub is_target: bool,
    /// Whether the target would change one of its copies.
    pub is_affected: bool,
    pub health: RevisionHealth,
}

impl<'a> ClusterProgress<'a> {
    pub(super) fn name(&self) -> &'a str {
        name_of(self.cluster)
    }
}

/// What [`Rollout::advance`] found, besides the new state.
#[derive(Debug, Default)]
pub struct Advance {
    /// When the next step is due, if no cluster's health changes before.
    pub due_at: Option<Timestamp>,
    /// Whether the rollout's message names something that won't pass by itself.
    pub is_stalled: bool,
}

/// A stage and its clusters, by cluster name.
pub(super) struct StageClusters<'a> {
    pub(super) name: &'a str,
    pub(super) spec: &'a Stage,
    pub(super) clusters: BTreeMap<&'a str, &'a ClusterProgress<'a>>,
}

fn group_by_stage<'a>(strategy: &'a StrategySpec, clusters: &'a [ClusterProgress]) -> Vec<StageClusters<'a>> {
    let named = strategy.stages.iter().map(|stage| (stage.name.as_str(), stage));
    let all = named.chain(strategy.stages.last().map(|last| (REST_STAGE, last)));
    let mut stages: Vec<_> = all.map(|(name, spec)| StageClusters { name, spec, clusters: BTreeMap::new() }).collect();
    for progress in clusters {
        let selects = |stage: &&mut StageClusters| {
            stage.name == REST_STAGE
                || stage.spec.clusters.as_ref().is_none_or(|affinity| cluster_matches(affinity, progress.cluster))
        };
        if let Some(stage) = stages.iter_mut().find(selects) {
            stage.clusters.insert(progress.name(), progress);
        }
    }
    stages
}

impl Rollout {
    /// Takes every step that is due. Called again with the same arguments, it changes nothing. `ask_gate` is called only
    /// when a stage waits for nothing else.
    pub fn advance(
        &mut self,
        strategy: &StrategySpec,
        clusters: &[ClusterProgress],
        ask_gate: &dyn Fn(&Stage) -> GateAnswer,
        clock: Clock,
    ) -> Advance {
        let stages = group_by_stage(strategy, clusters);
        let has_newcomers_behind = self.leave_newcomers_with_their_stage(&stages);
        self.record_clusters(clusters);
        self.record.is_catching_up &= self.phase != Phase::RolledBack;
        if self.phase == Phase::Complete {
            // What the clusters report is worked out only for an open rollout, so that takes another call.
            self.reopen_for_returned(strategy, clusters);
            return Advance::default();
        }
        // Whether a newcomer is affected depends on the revision that it has just been given.
        if self.phase != Phase::Progressing || has_newcomers_behind {
            return Advance::default();
        }
        let steps_due_at = self.observe_steps(strategy, &stages, clock);

        self.awaiting = None;
        let failures = self.steps.iter().filter(|step| step.state == State::Failed).count();
        let targets = clusters.iter().filter(|progress| progress.is_target).count();
        if failures > strategy.max_failures.as_ref().and_then(|budget| budget.of(targets)).unwrap_or(0) {
            let first = self.steps.iter().find(|step| step.state == State::Failed).map_or("", |step| &step.cause);
            self.stop(strategy.on_failure, format!("It failed in {}: {first}.", self.clusters_in(State::Failed)));
            return Advance::default();
        }
        let open = self.steps.iter().find(|step| step.is_open());
        let Some(stage) = open.and_then(|step| stages.iter().find(|stage| stage.name == step.stage)) else {
            self.forget_absent(strategy, &stages);
            self.catch_up_unaffected();
            self.complete();
            return Advance::default();
        };
        let mut advance = self.advance_stage(strategy, stage, clusters, ask_gate, clock);
        advance.due_at = advance.due_at.into_iter().chain(steps_due_at).min();
        advance
    }

    /// Gives each cluster that needs one a step, and updates it from that cluster's health.
    fn observe_steps(&mut self, strategy: &StrategySpec, stages: &[StageClusters], clock: Clock) -> Option<Timestamp> {
        let deadline = strategy.progress_deadline_seconds.into();
        let mut known: BTreeMap<_, _> = self.steps.drain(..).map(|step| (step.cluster.clone(), step)).collect();
        let all = || stages.iter().flat_map(|stage| stage.clusters.values().map(move |progress| (stage, *progress)));
        let lacks_stable_revision = self.stable.is_none()
            && !self.record.is_catching_up
            && all().any(|(_, progress)| progress.is_target && progress.is_affected);
        let mut due_times = Vec::new();
        for (stage, progress) in all() {
            let name = progress.name();
            let started = known.remove(name).filter(|step| step.state != State::Waiting);
            // A cluster whose copy stays the same still needs a step if it has never passed with that copy.
            let is_unproven = self.overtaken.contains_key(name)
                || (lacks_stable_revision && progress.health != RevisionHealth::Healthy);
            let fresh =
                || (progress.is_affected || is_unproven).then(|| Step { cluster: name.into(), ..Default::default() });
            let Some(mut step) = started.or_else(fresh) else { continue };
            step.stage = stage.name.into();
            let is_drained = unavailability(progress.cluster).any(|state| state == Unavailability::Cordoned);
            if !progress.is_target && !is_drained {
                step.fail_if_under_way(clock);
            }
            let deferral = self.deferral(strategy, progress);
            if step.state == State::Failed && self.is_deferred_by_user(name) {
                step.retry();
            }
            step.deferred = deferral.filter(|_| step.state != State::Failed).unwrap_or_default().into();
            let health = if deferral.is_some() { &RevisionHealth::Suspended } else { &progress.health };
            due_times.extend(step.observe(health, stage.spec, deadline, clock));
            self.steps.push(step);
        }
        for mut step in known.into_values() {
            step.fail_if_under_way(clock);
            self.steps.extend(Some(step).filter(|step| step.state == State::Failed));
        }
        due_times.into_iter().min()
    }

    fn advance_stage(
        &mut self,
        strategy: &StrategySpec,
        stage: &StageClusters,
        all_clusters: &[ClusterProgress],
        ask_gate: &dyn Fn(&Stage) -> GateAnswer,
        clock: Clock,
    ) -> Advance {
        let StageClusters { name, spec, clusters } = stage;
        let open = || self.steps.iter().filter(|step| step.stage == *name && step.is_open());
        let has_waiting = open().any(|step| step.state == State::Waiting);
        let targets = clusters.values().filter(|progress| progress.is_target).count();
        let limit = spec.max_concurrency.as_ref().and_then(|limit| limit.of(targets)).unwrap_or(targets).max(1);
        let room = limit.saturating_sub(open().filter(|step| step.is_in_progress()).count());
        let can_start = |step: &&Step| {
            step.state == State::Waiting
                && clusters.get(&*step.cluster).is_some_and(|progress| progress.health != RevisionHealth::Suspended)
        };
        let next: BTreeSet<String> = open().filter(can_start).take(room).map(|step| step.cluster.clone()).collect();
        let batch_ends_at = self.record.batch_ends_at.filter(|end| *end > clock.now);
        let refused_since = self.record.refused_since.take();
        let mut advance = Advance::default();
        let deadlock = clusters.values().find_map(|progress| match &progress.health {
            RevisionHealth::Deadlocked(blocker) => Some(blocker),
            _ => None,
        });

        self.message = if spec.approval && !self.approved.contains(*name) && has_waiting {
            self.awaiting = Some((*name).into());
            format!("Stage {name} waits for approval.")
        } else if self.paused {
            format!("It is paused in stage {name}.")
        } else if let Some(blocker) = deadlock {
            advance.is_stalled = true;
            format!(
                "Stage {name} waits for {blocker} and waits for this one in another cluster. Give both the same order \
                 of stages."
            )
        } else if next.is_empty() {
            self.describe_stage(stage)
        } else if batch_ends_at.is_some() {
            advance.due_at = batch_ends_at;
            "It waits a moment for further edits.".into()
        } else if let Some(canaries) = self.deferred_canaries(strategy, name, all_clusters) {
            advance.is_stalled = true;
            format!(
                "Stage {name} waits, because no cluster before it is in service to try the release. Bring back \
                 {canaries}, or go on with keelson rollout defer."
            )
        } else if let Some(opening) = window::next_opening(&spec.windows, clock.now) {
            advance.due_at = Some(opening);
            format!("Stage {name} waits for its window, which opens at {opening}.")
        } else {
            let answer = if spec.gate.is_some() { ask_gate(spec) } else { GateAnswer::Passed };
            if answer != GateAnswer::Passed {
                return self.wait_for_gate(strategy, name, answer, refused_since, clock);
            }
            for step in self.steps.iter_mut().filter(|step| next.contains(&step.cluster)) {
                step.enter(State::Updating, clock);
                self.overtaken.remove(&step.cluster);
            }
            self.describe_stage(stage)
        };
        advance
    }

    /// The clusters ahead of `stage` that were drained or that only the strategy defers, if no cluster has tried the target. Going on would
    /// make the next stage the canary.
    fn deferred_canaries(&self, strategy: &StrategySpec, stage: &str, clusters: &[ClusterProgress]) -> Option<String> {
        let is_tried = self.steps.iter().any(|step| step.state != State::Waiting && !step.is_deferred())
            || self.steps.iter().any(|step| step.state == State::Passed);
        if is_tried || self.record.is_catching_up {
            return None;
        }
        let ahead = self.steps.iter().take_while(|step| step.stage != stage);
        let out_of_service: BTreeSet<&str> =
            clusters.iter().filter(|it| is_out_of_service(strategy, it.cluster)).map(ClusterProgress::name).collect();
        let is_awaited =
            |step: &&Step| out_of_service.contains(&*step.cluster) && !self.is_deferred_by_user(&step.cluster);
        Some(list(ahead.filter(is_awaited))).filter(|names| !names.is_empty())
    }

    fn describe_stage(&self, StageClusters { name, clusters, .. }: &StageClusters) -> String {
        let open = || self.steps.iter().filter(|step| step.stage == *name && step.is_open());
        if open().any(|step| step.is_in_progress() && step.since.is_some()) {
            return format!("Stage {name} is under way.");
        }
        let blocker = open().find_map(|step| match &clusters.get(&*step.cluster)?.health {
            RevisionHealth::Blocked(blocker) => Some(blocker.as_str()),
            _ => None,
        });
        format!("Stage {name} waits for {}.", blocker.unwrap_or("clusters to which dispatching is suspended"))
    }

    /// Only a refusal counts against the release. A gate that gives no usable answer says nothing about it.
    fn wait_for_gate(
        &mut self,
        strategy: &StrategySpec,
        stage: &str,
        answer: GateAnswer,
        refused_since: Option<Timestamp>,
        clock: Clock,
    ) -> Advance {
        let mut advance = Advance { due_at: Some(clock.now + GATE_POLL), is_stalled: false };
        match answer {
            GateAnswer::Passed | GateAnswer::Pending => {
                self.record.refused_since = refused_since;
                self.message = format!("Stage {stage} waits for its gate.");
            }
            GateAnswer::Unusable(cause) => {
                advance.is_stalled = true;
                self.message = format!("Stage {stage} waits, because its gate gives no usable answer: {cause}.");
            }
            GateAnswer::Refused(cause) => {
                let since = refused_since.unwrap_or(clock.now);
                let deadline = strategy.progress_deadline_seconds;
                if clock.now.duration_since(since.max(clock.watching_since)).as_secs() >= deadline.into() {
                    self.stop(
                        strategy.on_failure,
                        format!("The gate of stage {stage} refused for {deadline} s: {cause}."),
                    );
                    return Advance::default();
                }
                self.record.refused_since = Some(since);
                self.message = format!("Stage {stage} waits, because its gate refuses: {cause}.");
            }
        }
        advance
    }

    fn stop(&mut self, how: OnFailure, cause: String) {
        match (how, &self.stable) {
            // The rest of the fleet may have run this revision for weeks.
            _ if self.record.is_catching_up => self.halt(format!("{cause} The other clusters keep the revision.")),
            (OnFailure::Rollback, Some(_)) => self.roll_back(&cause),
            (OnFailure::Rollback, None) => self.halt(format!("{cause} No earlier revision is known to return to.")),
            (OnFailure::Pause, _) => self.halt(format!("{cause} Every cluster stays as it is.")),
        }
    }

    fn halt(&mut self, message: String) {
        self.phase = Phase::Halted;
        self.message = message;
    }

    /// Takes the place of [`advance`](Self::advance) when the strategy is missing or invalid. Only a change that
    /// affects no cluster can then complete.
    pub fn wait_for_strategy(&mut self, message: &str, clusters: &[ClusterProgress]) {
        // Without its stages, any cluster that is behind may share a newcomer's.
        let behind = self.record.clusters.values().find_map(|record| record.behind.clone());
        for newcomer in clusters.iter().map(ClusterProgress::name) {
            let record = || ClusterRecord { behind: behind.clone(), ..Default::default() };
            self.record.clusters.entry(newcomer.into()).or_insert_with(record);
        }
        self.record_clusters(clusters);
        let affects_no_cluster =
            self.steps.is_empty() && self.overtaken.is_empty() && !clusters.iter().any(|cluster| cluster.is_affected);
        match self.phase {
            Phase::Progressing if affects_no_cluster => self.complete(),
            Phase::Progressing => {
                self.message = message.into();
                self.awaiting = None;
            }
            _ => {}
        }
    }
}
