//! How a rollout moves on, given what its clusters report.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use keelson_api::{
    cluster::Cluster,
    meta::Time,
    rollout::{OnFailure, Stage, StrategySpec},
};

use super::{Phase, Rollout, State, Step};
use crate::object::selector::{cluster_matches, name_of};

/// The name of the final stage, which has the clusters that no stage selects. No strategy can use this name.
const REST_STAGE: &str = "(rest)";
/// The shortest soak for a report that may be stale. Karmada's agent doesn't say which manifest it reports on, so its
/// first report after an update proves nothing.
const UNCONFIRMED_SOAK_SECONDS: i64 = 30;
const MAX_CAUSE_BYTES: usize = 300;

/// What one of the binding's clusters reports about the target revision.
pub struct ClusterProgress<'a> {
    pub cluster: &'a Cluster,
    /// Whether the target would change its copy.
    pub is_affected: bool,
    pub health: RevisionHealth,
}

/// The health of the target revision in one cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RevisionHealth {
    Healthy,
    /// Healthy, by a report that may be about the revision before.
    HealthyUnconfirmed,
    Unhealthy(String),
    /// Dispatching to the cluster is suspended.
    Suspended,
}

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub now: Timestamp,
    /// When this manager began to watch. Time in which no manager watched counts toward neither a soak nor a deadline.
    pub watching_since: Timestamp,
}

impl Clock {
    fn start_of(self, step: &Step) -> Timestamp {
        step.since.map_or(self.now, |since| since.timestamp().max(self.watching_since))
    }

    /// The time `seconds` after the step's start. A stored time is rounded down, so a wait gets one more second.
    fn after(self, step: &Step, seconds: i64) -> Timestamp {
        let wait = SignedDuration::from_secs(if seconds > 0 { seconds + 1 } else { 0 });
        self.start_of(step).checked_add(wait).unwrap_or(Timestamp::MAX)
    }
}

impl Step {
    fn enter(&mut self, state: State, clock: Clock) {
        self.state = state;
        self.since = Some(Time::from(clock.now));
        self.cause.clear();
    }

    fn fail(&mut self, cause: &str, clock: Clock) {
        self.enter(State::Failed, clock);
        self.cause = cause[..cause.floor_char_boundary(MAX_CAUSE_BYTES)].trim_end_matches('.').into();
    }

    fn add_unhealthy_time(&mut self, clock: Clock) {
        if self.state == State::Updating {
            self.spent += clock.now.duration_since(clock.start_of(self)).as_secs().max(0);
        }
    }

    /// Updates the step from its cluster's health. Returns when its state will next change if that health stays the
    /// same.
    fn observe(&mut self, health: &RevisionHealth, stage: &Stage, deadline: i64, clock: Clock) -> Option<Timestamp> {
        match (self.state, health) {
            (State::Waiting | State::Failed, _)
            | (
                State::Passed,
                RevisionHealth::Healthy | RevisionHealth::HealthyUnconfirmed | RevisionHealth::Suspended,
            ) => None,
            (_, RevisionHealth::Suspended) => {
                self.add_unhealthy_time(clock);
                self.state = State::Updating;
                self.since = None;
                None
            }
            (_, RevisionHealth::Unhealthy(cause)) => {
                if self.state != State::Updating || self.since.is_none() {
                    self.enter(State::Updating, clock);
                }
                let due = clock.after(self, deadline - self.spent);
                if due <= clock.now {
                    self.fail(&format!("not healthy within {deadline} s: {cause}"), clock);
                }
                Some(due).filter(|due| *due > clock.now)
            }
            (_, RevisionHealth::Healthy | RevisionHealth::HealthyUnconfirmed) => {
                if self.state != State::Soaking || self.since.is_none() {
                    self.add_unhealthy_time(clock);
                    self.enter(State::Soaking, clock);
                }
                let min_soak = if *health == RevisionHealth::HealthyUnconfirmed { UNCONFIRMED_SOAK_SECONDS } else { 0 };
                let due = clock.after(self, min_soak.max(stage.soak_seconds.into()));
                if due <= clock.now {
                    self.enter(State::Passed, clock);
                    self.spent = 0;
                }
                Some(due).filter(|due| *due > clock.now)
            }
        }
    }

    fn is_in_progress(&self) -> bool {
        matches!(self.state, State::Updating | State::Soaking)
    }
}

/// A stage and its clusters, by cluster name.
struct StageClusters<'a> {
    name: &'a str,
    spec: &'a Stage,
    clusters: BTreeMap<&'a str, &'a ClusterProgress<'a>>,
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
            stage.clusters.insert(name_of(progress.cluster), progress);
        }
    }
    stages
}

impl Rollout {
    /// Takes every step that is due, and returns when the next one will be if no cluster's health changes before.
    /// Called again with the same arguments, it changes nothing.
    pub fn advance(
        &mut self,
        strategy: &StrategySpec,
        clusters: &[ClusterProgress],
        clock: Clock,
    ) -> Option<Timestamp> {
        if self.phase != Phase::Progressing {
            return None;
        }
        let stages = group_by_stage(strategy, clusters);
        let deadline = strategy.progress_deadline_seconds.into();
        let mut known: BTreeMap<_, _> = self.steps.drain(..).map(|step| (step.cluster.clone(), step)).collect();
        let mut due_times = Vec::new();
        let lacks_stable_revision = self.stable.is_none() && clusters.iter().any(|cluster| cluster.is_affected);
        for (stage, (&name, progress)) in
            stages.iter().flat_map(|stage| stage.clusters.iter().map(move |progress| (stage, progress)))
        {
            let started = known.remove(name).filter(|step| step.state != State::Waiting);
            // A cluster whose copy stays the same still needs a step if it has never passed with that copy.
            let is_unproven = self.overtaken.contains_key(name)
                || (lacks_stable_revision && progress.health != RevisionHealth::Healthy);
            let fresh =
                || (progress.is_affected || is_unproven).then(|| Step { cluster: name.into(), ..Default::default() });
            let Some(mut step) = started.or_else(fresh) else { continue };
            step.stage = stage.name.into();
            due_times.extend(step.observe(&progress.health, stage.spec, deadline, clock));
            self.steps.push(step);
        }
        // A cluster that leaves in mid-step has failed: a failover may have removed its copy for the very problem that
        // the stage is there to find.
        for mut step in known.into_values() {
            if step.is_in_progress() && step.since.is_some() {
                step.fail("it stopped being a target before it had passed", clock);
            }
            self.steps.extend(Some(step).filter(|step| step.state == State::Failed));
        }

        self.awaiting = None;
        let failures = self.steps.iter().filter(|step| step.state == State::Failed).count();
        if failures > strategy.max_failures.as_ref().and_then(|budget| budget.of(clusters.len())).unwrap_or(0) {
            self.handle_failure(strategy.on_failure);
            return None;
        }
        let is_open = |step: &&Step| step.is_in_progress() || step.state == State::Waiting;
        let open =
            self.steps.iter().find(is_open).and_then(|step| stages.iter().find(|stage| stage.name == step.stage));
        match open {
            Some(stage) => self.advance_stage(stage, clock),
            None => self.complete(),
        }
        due_times.into_iter().min()
    }

    fn advance_stage(&mut self, stage: &StageClusters, clock: Clock) {
        let StageClusters { name, spec, clusters } = stage;
        let count =
            |matches: fn(&Step) -> bool| self.steps.iter().filter(|step| step.stage == *name && matches(step)).count();
        let waiting = count(|step| step.state == State::Waiting);
        let in_progress = count(Step::is_in_progress);
        if spec.approval && !self.approved.contains(*name) && waiting > 0 {
            self.awaiting = Some((*name).into());
        } else if !self.paused {
            let limit =
                spec.max_concurrency.as_ref().and_then(|limit| limit.of(clusters.len())).unwrap_or(clusters.len());
            let can_start = |step: &&mut Step| {
                step.state == State::Waiting
                    && clusters.get(&*step.cluster).is_some_and(|cluster| cluster.health != RevisionHealth::Suspended)
            };
            for step in self.steps.iter_mut().filter(can_start).take(limit.max(1).saturating_sub(in_progress)) {
                step.enter(State::Updating, clock);
                self.overtaken.remove(&step.cluster);
            }
        }
        let is_moving = |step: &Step| step.stage == *name && step.is_in_progress() && step.since.is_some();
        self.message = if self.awaiting.is_some() {
            format!("Stage {name} waits for approval.")
        } else if self.paused {
            format!("It is paused in stage {name}.")
        } else if self.steps.iter().any(is_moving) {
            format!("Stage {name} is under way.")
        } else {
            format!("Stage {name} waits for clusters to which dispatching is suspended.")
        };
    }

    fn handle_failure(&mut self, how: OnFailure) {
        let first = self.steps.iter().find(|step| step.state == State::Failed).map_or("", |step| &step.cause);
        let cause = format!("It failed in {}: {first}.", self.clusters_in(State::Failed));
        match (how, &self.stable) {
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
