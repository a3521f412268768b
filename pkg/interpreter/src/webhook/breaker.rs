//! Spares a thousand objects a thousand slow calls to a server that is down.

use std::time::Duration;

use keelson_core::object::ObjectId;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::link::Fault;

/// How long calls fail at once after a failure, before one is let through.
pub(super) const PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Breaker(Mutex<State>);

#[derive(Default)]
struct State {
    answers: u64,
    /// The object whose call went unanswered since the last answer. One alone may be the cause of its own failure.
    suspect: Option<ObjectId>,
    outage: Option<Outage>,
    probing: bool,
}

struct Outage {
    cause: String,
    next_probe: Instant,
}

/// Leave to make one call.
pub(super) struct Admission<'a> {
    breaker: &'a Breaker,
    answers_before: u64,
    is_probe: bool,
}

pub(super) struct Settled {
    pub(super) has_recovered: bool,
}

impl Breaker {
    /// A refusal repeats the outage's cause word for word, so that it makes no new event.
    pub(super) fn admit(&self) -> Result<Admission<'_>, String> {
        let mut state = self.0.lock();
        let is_probe = match &state.outage {
            Some(outage) if state.probing || Instant::now() < outage.next_probe => return Err(outage.cause.clone()),
            outage => outage.is_some(),
        };
        state.probing |= is_probe;
        Ok(Admission { breaker: self, answers_before: state.answers, is_probe })
    }
}

impl Admission<'_> {
    pub(super) fn settle(self, fault: Option<&Fault>, object: impl FnOnce() -> ObjectId) -> Settled {
        let mut state = self.breaker.0.lock();
        let cause = match fault {
            None | Some(Fault::Unusable(_)) => {
                (state.answers, state.suspect) = (state.answers + 1, None);
                return Settled { has_recovered: state.outage.take().is_some() };
            }
            // The server answered someone else in the meantime.
            Some(_) if state.answers != self.answers_before => None,
            Some(Fault::Unreachable(cause)) => Some(cause),
            Some(Fault::Unanswered(cause)) => {
                let object = object();
                let is_second = *state.suspect.get_or_insert_with(|| object.clone()) != object;
                (is_second || state.outage.is_some()).then_some(cause)
            }
        };
        if let Some(cause) = cause {
            state.outage = Some(Outage { cause: cause.clone(), next_probe: Instant::now() + PAUSE });
        }
        Settled { has_recovered: false }
    }
}

/// A probe that is cancelled must make way for the next.
impl Drop for Admission<'_> {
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

    fn settle(admission: Admission<'_>, name: &str, fault: Option<fn(String) -> Fault>) -> bool {
        let object = || ObjectId { gvk: Gvk::new("v1", "Widget"), namespace: String::new(), name: name.into() };
        admission.settle(fault.map(|fault| fault("cause".into())).as_ref(), object).has_recovered
    }

    #[tokio::test(start_paused = true)]
    async fn an_outage_lets_one_probe_through_after_each_pause() {
        let breaker = Breaker::default();
        assert!(!settle(breaker.admit().unwrap(), "a", Some(Fault::Unreachable)));
        for (outcome, recovers) in [(Some(Fault::Unanswered as fn(_) -> _), false), (None, true)] {
            assert_eq!(breaker.admit().err().unwrap(), "cause");
            advance(PAUSE).await;
            let probe = breaker.admit().unwrap();
            advance(PAUSE * 10).await;
            assert!(breaker.admit().is_err());
            assert_eq!(settle(probe, "a", outcome), recovers);
        }
        let (first, second) = (breaker.admit().unwrap(), breaker.admit().unwrap());
        assert!(!settle(first, "a", None) && !settle(second, "b", None));
    }

    #[tokio::test(start_paused = true)]
    async fn a_cancelled_probe_makes_way() {
        let breaker = Breaker::default();
        settle(breaker.admit().unwrap(), "a", Some(Fault::Unreachable));
        advance(PAUSE).await;
        drop(breaker.admit().unwrap());
        assert!(breaker.admit().is_ok());
    }

    #[tokio::test(start_paused = true)]
    async fn it_takes_two_unanswered_objects_to_make_an_outage() {
        let breaker = Breaker::default();
        for name in ["a", "a", "a", "b"] {
            settle(breaker.admit().unwrap(), name, Some(Fault::Unanswered));
        }
        assert!(breaker.admit().is_err());
    }

    #[tokio::test(start_paused = true)]
    async fn a_server_that_answers_others_is_not_down() {
        let breaker = Breaker::default();
        let (a, b) = (breaker.admit().unwrap(), breaker.admit().unwrap());
        settle(breaker.admit().unwrap(), "c", Some(Fault::Unusable));
        settle(a, "a", Some(Fault::Unanswered));
        settle(b, "b", Some(Fault::Unanswered));
        assert!(breaker.admit().is_ok());
    }
}
