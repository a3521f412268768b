//! One cluster's progress in a rollout.

use jiff::{SignedDuration, Timestamp};
use keelson_api::{meta::Time, strategy::Stage};
use serde::{Deserialize, Serialize};

/// The shortest soak for a report that may be stale. Karmada's agent doesn't say which manifest it reports on, so its
/// first report after an update proves nothing.
const UNCONFIRMED_SOAK_SECONDS: i64 = 30;
const MAX_CAUSE_BYTES: usize = 300;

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
    /// Why the rollout goes on without the cluster. Empty if it doesn't.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub deferred: String,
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

/// The health of the target revision in one cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RevisionHealth {
    Healthy,
    /// Healthy, by a report that may be about the revision before.
    HealthyUnconfirmed,
    Unhealthy(String),
    /// Dispatching to the cluster is suspended.
    Suspended,
    /// Shared configuration waits for another release. The text names both.
    Blocked(String),
    /// The same, while that release waits for this one in another cluster.
    Deadlocked(String),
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
    pub(super) fn enter(&mut self, state: State, clock: Clock) {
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
    pub(super) fn observe(
        &mut self,
        health: &RevisionHealth,
        stage: &Stage,
        deadline: i64,
        clock: Clock,
    ) -> Option<Timestamp> {
        match (self.state, health) {
            (State::Waiting | State::Failed, _)
            | (
                State::Passed,
                RevisionHealth::Healthy | RevisionHealth::HealthyUnconfirmed | RevisionHealth::Suspended,
            ) => None,
            (_, RevisionHealth::Suspended | RevisionHealth::Blocked(_) | RevisionHealth::Deadlocked(_)) => {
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

    /// A cluster that leaves in mid-step has failed: a failover may have removed its copy for the very problem that the
    /// stage is there to find.
    pub(super) fn fail_if_under_way(&mut self, clock: Clock) {
        if self.is_in_progress() && self.since.is_some() {
            self.fail("it stopped being a target before it had passed", clock);
        }
    }

    /// Starts the step again, with its whole deadline.
    pub(super) fn retry(&mut self) {
        self.state = State::Updating;
        self.since = None;
        self.spent = 0;
        self.cause.clear();
    }

    /// Whether it has started, and its time stands still.
    pub fn is_held_up(&self) -> bool {
        self.state == State::Updating && self.since.is_none() && !self.is_deferred()
    }

    pub fn is_deferred(&self) -> bool {
        !self.deferred.is_empty()
    }

    /// Whether the rollout can't complete before this step has.
    pub(super) fn is_open(&self) -> bool {
        !self.is_deferred() && (self.is_in_progress() || self.state == State::Waiting)
    }

    pub(super) fn is_in_progress(&self) -> bool {
        matches!(self.state, State::Updating | State::Soaking)
    }
}
