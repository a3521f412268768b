//! Throttles a script that goes over its time or memory limit. The controllers retry a failure every few seconds for
//! every object, so a script that loops would otherwise hold their workers, and a core, for good.

use std::{
    hash::{BuildHasher, RandomState},
    time::{Duration, Instant},
};

use super::{error::ScriptError, vm::Arguments};

/// How long the same arguments get the same failure without a run.
const FAILURE_TTL: Duration = Duration::from_secs(60);
/// What each violation adds to the script's debt, which shrinks as time passes. This keeps calls that time out to a
/// tenth of a core.
const PENALTY: Duration = Duration::from_secs(10);
/// A script with more debt is not run. A few bad objects stay below it, and so don't hold up the good ones.
const MAX_DEBT: Duration = Duration::from_secs(25);

#[derive(Default)]
pub(super) struct ScriptThrottle {
    hasher: RandomState,
    /// The recent violations. The list stays short, because a script with too much debt isn't run.
    violations: Vec<LimitViolation>,
    in_debt_until: Option<Instant>,
}

/// A call that went over a limit.
struct LimitViolation {
    /// A hash of the call's arguments.
    arguments: u64,
    at: Instant,
    error: ScriptError,
}

impl ScriptThrottle {
    /// Fails if the same arguments recently went over a limit, or if the script has too much debt.
    pub(super) fn admit(&mut self, arguments: &Arguments, now: Instant) -> Result<(), ScriptError> {
        self.violations.retain(|violation| now.duration_since(violation.at) < FAILURE_TTL);
        if !self.violations.is_empty() {
            let hash = self.hasher.hash_one(arguments);
            if let Some(violation) = self.violations.iter().find(|violation| violation.arguments == hash) {
                return Err(violation.error.clone());
            }
        }
        if self.debt(now) > MAX_DEBT { Err(ScriptError::Paused) } else { Ok(()) }
    }

    pub(super) fn record(&mut self, arguments: &Arguments, error: ScriptError, now: Instant) {
        self.violations.push(LimitViolation { arguments: self.hasher.hash_one(arguments), at: now, error });
        self.in_debt_until = Some(now + self.debt(now) + PENALTY);
    }

    fn debt(&self, now: Instant) -> Duration {
        self.in_debt_until.map_or(Duration::ZERO, |until| until.duration_since(now))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::lua::error::ScriptLine;

    const TIMEOUT: ScriptError = ScriptError::Timeout(ScriptLine(Some(3)));

    fn object(number: u64) -> Arguments {
        [number.into(), Value::Null]
    }

    #[test]
    fn one_bad_object_is_refused_for_a_while_and_the_others_are_not() {
        let mut throttle = ScriptThrottle::default();
        let start = Instant::now();
        throttle.record(&object(1), TIMEOUT, start);
        assert_eq!(throttle.admit(&object(1), start + FAILURE_TTL / 2).unwrap_err().to_string(), TIMEOUT.to_string());
        assert!(throttle.admit(&object(2), start).is_ok());
        assert!(throttle.admit(&object(1), start + FAILURE_TTL).is_ok());
    }

    #[test]
    fn a_script_that_overruns_for_every_object_is_run_once_in_ten_seconds() {
        let mut throttle = ScriptThrottle::default();
        let start = Instant::now();
        let mut runs = 0;
        for second in 0..1000 {
            let now = start + Duration::from_secs(second);
            match throttle.admit(&object(second), now) {
                Ok(()) => {
                    runs += 1;
                    throttle.record(&object(second), TIMEOUT, now);
                }
                Err(error) => assert!(matches!(error, ScriptError::Paused), "{error}"),
            }
        }
        assert_eq!(runs, 103);
        assert!(throttle.violations.len() <= 7);
    }
}
