//! A circuit breaker. While a server is down, calls fail at once, so that a thousand objects don't each wait for a
//! timeout.

use std::time::Duration;

use keelson_core::object::ObjectId;
use parking_lot::Mutex;
use tokio::time::Instant;

/// How long calls fail at once after a failure, before one is let through.
pub(super) const PROBE_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct CircuitBreaker(Mutex<State>);

#[derive(Default)]
struct State {
    /// How many calls the server has responded to.
    responses: u64,
    /// The first object whose call went unanswered since the last response. One object may be the cause of its own
    /// failure, so it takes a second one to start an outage.
    suspect: Option<ObjectId>,
    outage: Option<Outage>,
    /// Whether the one call that tests for the end of an outage is in progress.
    probing: bool,
}

struct Outage {
    cause: String,
    next_probe: Instant,
}

/// Permission to make one call.
pub(super) struct Permit<'a> {
    breaker: &'a CircuitBreaker,
    responses_before: u64,
    is_probe: bool,
}

/// What a call showed about the server. A failure holds the message to repeat while calls are refused.
pub(super) enum CallOutcome {
    /// The server is alive, even if its response was of no use.
    Responded,
    /// No request was sent, so any other would fare the same.
    Unreachable(String),
    /// The server is hanging or crashing, though perhaps only on this object.
    Unanswered(String),
}

impl CircuitBreaker {
    /// Fails during an outage. The error repeats the outage's cause word for word, so that it makes no new event.
    pub(super) fn admit(&self) -> Result<Permit<'_>, String> {
        let mut state = self.0.lock();
        let is_probe = match &state.outage {
            Some(outage) if state.probing || Instant::now() < outage.next_probe => return Err(outage.cause.clone()),
            outage => outage.is_some(),
        };
        state.probing |= is_probe;
        Ok(Permit { breaker: self, responses_before: state.responses, is_probe })
    }
}

impl Permit<'_> {
    /// Records how the call about `object` ended. Returns whether that ended an outage.
    pub(super) fn record(self, outcome: CallOutcome, object: impl FnOnce() -> ObjectId) -> bool {
        let mut state = self.breaker.0.lock();
        let cause = match outcome {
            CallOutcome::Responded => {
                state.responses += 1;
                state.suspect = None;
                return state.outage.take().is_some();
            }
            // The server answered another call in the meantime, so it isn't down.
            _ if state.responses != self.responses_before => None,
            CallOutcome::Unreachable(cause) => Some(cause),
            CallOutcome::Unanswered(cause) => {
                let object = object();
                let is_second = *state.suspect.get_or_insert_with(|| object.clone()) != object;
                (is_second || state.outage.is_some()).then_some(cause)
            }
        };
        if let Some(cause) = cause {
            state.outage = Some(Outage { cause, next_probe: Instant::now() + PROBE_INTERVAL });
        }
        false
    }
}

/// Lets the next probe through, even if this one was cancelled.
impl Drop for Permit<'_> {
    fn drop(&mut self) {
        if self.is_probe {
            self.breaker.0.lock().probing = false;
        }
    }
}

#[cfg(test)]
mod tests {
    use keelson_core::object::Gvk;
    use tokio::time::advance;

    use super::*;

    fn record(permit: Permit<'_>, name: &str, failure: Option<fn(String) -> CallOutcome>) -> bool {
        let object = || ObjectId { gvk: Gvk::new("v1", "Widget"), namespace: String::new(), name: name.into() };
        permit.record(failure.map_or(CallOutcome::Responded, |failure| failure("cause".into())), object)
    }

    #[tokio::test(start_paused = true)]
    async fn an_outage_lets_one_probe_through_after_each_pause() {
        let breaker = CircuitBreaker::default();
        assert!(!record(breaker.admit().unwrap(), "a", Some(CallOutcome::Unreachable)));
        for (outcome, recovers) in [(Some(CallOutcome::Unanswered as fn(_) -> _), false), (None, true)] {
            assert_eq!(breaker.admit().err().unwrap(), "cause");
            advance(PROBE_INTERVAL).await;
            let probe = breaker.admit().unwrap();
            advance(PROBE_INTERVAL * 10).await;
            assert!(breaker.admit().is_err());
            assert_eq!(record(probe, "a", outcome), recovers);
        }
        let first = breaker.admit().unwrap();
        let second = breaker.admit().unwrap();
        assert!(!record(first, "a", None) && !record(second, "b", None));
    }

    #[tokio::test(start_paused = true)]
    async fn a_cancelled_probe_makes_way() {
        let breaker = CircuitBreaker::default();
        record(breaker.admit().unwrap(), "a", Some(CallOutcome::Unreachable));
        advance(PROBE_INTERVAL).await;
        drop(breaker.admit().unwrap());
        assert!(breaker.admit().is_ok());
    }

    #[tokio::test(start_paused = true)]
    async fn it_takes_two_unanswered_objects_to_make_an_outage() {
        let breaker = CircuitBreaker::default();
        for name in ["a", "a", "a", "b"] {
            record(breaker.admit().unwrap(), name, Some(CallOutcome::Unanswered));
        }
        assert!(breaker.admit().is_err());
    }

    #[tokio::test(start_paused = true)]
    async fn a_server_that_answers_others_is_not_down() {
        let breaker = CircuitBreaker::default();
        let a = breaker.admit().unwrap();
        let b = breaker.admit().unwrap();
        record(breaker.admit().unwrap(), "c", None);
        record(a, "a", Some(CallOutcome::Unanswered));
        record(b, "b", Some(CallOutcome::Unanswered));
        assert!(breaker.admit().is_ok());
    }
}
