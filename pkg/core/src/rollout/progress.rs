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

/// The stage of the clusters that no stage selects. No strategy can have this name.
const REST: &str = "(rest)";
/// Karmada's agent doesn't say which manifest it reports on, so its first word after an update proves nothing.
const UNDATED_SOAK_SECONDS: i64 = 30;
const CAUSE_LIMIT: usize = 300;

/// One of the binding's clusters.
pub struct ClusterProgress<'a> {
    pub cluster: &'a Cluster,
    /// Whether the target would change its copy.
    pub is_affected: bool,
    pub health: RevisionHealth,
}

/// How the target revision fares in a cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RevisionHealth {
    Healthy,
    /// Healthy, by a report that may be about the revision before.
    Undated,
    Unhealthy(String),
    /// Nothing can be sent to it.
    Suspended,
}

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub now: Timestamp,
    /// When this manager began to watch. Time in which nobody did is neither a soak nor a failure.
    pub watching_since: Timestamp,
}

impl Clock {
    fn start_of(self, step: &Step) -> Timestamp {
        step.since.map_or(self.now, |since| since.timestamp().max(self.watching_since))
    }

    /// A stored time is rounded down, so a wait gets one more second.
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
        self.cause = cause[..cause.floor_char_boundary(CAUSE_LIMIT)].trim_end_matches('.').into();
    }

    fn bank_time(&mut self, clock: Clock) {
        if self.state == State::Updating {
            self.spent += clock.now.duration_since(clock.start_of(self)).as_secs().max(0);
        }
    }

    /// Returns when its state will change, unless its sign does first.
    fn observe(&mut self, health: &RevisionHealth, stage: &Stage, deadline: i64, clock: Clock) -> Option<Timestamp> {
        match (self.state, health) {
            (State::Waiting | State::Failed, _)
            | (State::Passed, RevisionHealth::Healthy | RevisionHealth::Undated | RevisionHealth::Suspended) => None,
            (_, RevisionHealth::Suspended) => {
                self.bank_time(clock);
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
            (_, RevisionHealth::Healthy | RevisionHealth::Undated) => {
                if self.state != State::Soaking || self.since.is_none() {
                    self.bank_time(clock);
                    self.enter(State::Soaking, clock);
                }
                let least = if *health == RevisionHealth::Undated { UNDATED_SOAK_SECONDS } else { 0 };
                let due = clock.after(self, least.max(stage.soak_seconds.into()));
                if due <= clock.now {
                    self.enter(State::Passed, clock);
                    self.spent = 0;
                }
                Some(due).filter(|due| *due > clock.now)
            }
        }
    }

    fn is_underway(&self) -> bool {
        matches!(self.state, State::Updating | State::Soaking)
    }
}

/// A stage and its clusters, by name.
struct Wave<'a> {
    name: &'a str,
    terms: &'a Stage,
    sites: BTreeMap<&'a str, &'a ClusterProgress<'a>>,
}

fn waves<'a>(strategy: &'a StrategySpec, sites: &'a [ClusterProgress]) -> Vec<Wave<'a>> {
    let named = strategy.stages.iter().map(|stage| (stage.name.as_str(), stage));
    let all = named.chain(strategy.stages.last().map(|last| (REST, last)));
    let mut waves: Vec<_> = all.map(|(name, terms)| Wave { name, terms, sites: BTreeMap::new() }).collect();
    for site in sites {
        let selects = |wave: &&mut Wave| {
            wave.name == REST || wave.terms.clusters.as_ref().is_none_or(|it| cluster_matches(it, site.cluster))
        };
        if let Some(wave) = waves.iter_mut().find(selects) {
            wave.sites.insert(name_of(site.cluster), site);
        }
    }
    waves
}

impl Rollout {
    /// Takes every step that is due, and returns when the next one will be if no cluster has news before. Called again
    /// with the same arguments, it changes nothing.
    pub fn advance(&mut self, strategy: &StrategySpec, sites: &[ClusterProgress], clock: Clock) -> Option<Timestamp> {
        if self.phase != Phase::Progressing {
            return None;
        }
        let waves = waves(strategy, sites);
        let deadline = strategy.progress_deadline_seconds.into();
        let mut known: BTreeMap<_, _> = self.steps.drain(..).map(|step| (step.cluster.clone(), step)).collect();
        let mut alarms = Vec::new();
        let is_blind = self.stable.is_none() && sites.iter().any(|it| it.is_affected);
        for (wave, (&name, site)) in waves.iter().flat_map(|wave| wave.sites.iter().map(move |site| (wave, site))) {
            let started = known.remove(name).filter(|step| step.state != State::Waiting);
            // A copy that stays the same proves nothing if it has never passed with what it has.
            let is_unproven = self.overtaken.contains_key(name) || (is_blind && site.health != RevisionHealth::Healthy);
            let fresh =
                || (site.is_affected || is_unproven).then(|| Step { cluster: name.into(), ..Default::default() });
            let Some(mut step) = started.or_else(fresh) else { continue };
            step.stage = wave.name.into();
            alarms.extend(step.observe(&site.health, wave.terms, deadline, clock));
            self.steps.push(step);
        }
        // A failover may have removed a copy for the very fault that the stage is there to find.
        for mut step in known.into_values() {
            if step.is_underway() && step.since.is_some() {
                step.fail("it stopped being a target before it had passed", clock);
            }
            self.steps.extend(Some(step).filter(|step| step.state == State::Failed));
        }

        self.awaiting = None;
        let failures = self.steps.iter().filter(|step| step.state == State::Failed).count();
        if failures > strategy.max_failures.as_ref().and_then(|budget| budget.of(sites.len())).unwrap_or(0) {
            self.give_up(strategy.on_failure);
            return None;
        }
        let is_open = |step: &&Step| step.is_underway() || step.state == State::Waiting;
        let open = self.steps.iter().find(is_open).and_then(|step| waves.iter().find(|wave| wave.name == step.stage));
        match open {
            Some(wave) => self.work_on(wave, clock),
            None => self.complete(),
        }
        alarms.into_iter().min()
    }

    fn work_on(&mut self, wave: &Wave, clock: Clock) {
        let Wave { name, terms, sites } = wave;
        let count = |is_it: fn(&Step) -> bool| self.steps.iter().filter(|it| it.stage == *name && is_it(it)).count();
        let waiting = count(|step| step.state == State::Waiting);
        let underway = count(Step::is_underway);
        if terms.approval && !self.approved.contains(*name) && waiting > 0 {
            self.awaiting = Some((*name).into());
        } else if !self.paused {
            let limit = terms.max_concurrency.as_ref().and_then(|limit| limit.of(sites.len())).unwrap_or(sites.len());
            let can_start = |step: &&mut Step| {
                step.state == State::Waiting
                    && sites.get(&*step.cluster).is_some_and(|it| it.health != RevisionHealth::Suspended)
            };
            for step in self.steps.iter_mut().filter(can_start).take(limit.max(1).saturating_sub(underway)) {
                step.enter(State::Updating, clock);
                self.overtaken.remove(&step.cluster);
            }
        }
        let is_moving = |step: &Step| step.stage == *name && step.is_underway() && step.since.is_some();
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

    fn give_up(&mut self, how: OnFailure) {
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

    /// For a strategy that is missing or invalid. Only a change that affects no cluster gets anywhere.
    pub fn stall(&mut self, fault: &str, sites: &[ClusterProgress]) {
        let is_moot = self.steps.is_empty() && self.overtaken.is_empty() && !sites.iter().any(|it| it.is_affected);
        match self.phase {
            Phase::Progressing if is_moot => self.complete(),
            Phase::Progressing => {
                self.message = fault.into();
                self.awaiting = None;
            }
            _ => {}
        }
    }
}
