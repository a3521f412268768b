//! What a script's overruns cost it. The controllers retry a failure every few seconds for every object, so a script
//! that loops would otherwise hold their workers, and a core, for good.

use std::{
    hash::{BuildHasher, RandomState},
    time::{Duration, Instant},
};

use super::{fault::Fault, vm::Arguments};

/// How long the same arguments get the same failure without a run.
const REMEMBERED_FOR: Duration = Duration::from_secs(60);
/// What an overrun adds to the script's debt, which passing time pays off. So overruns take at most a tenth of a core.
const PENALTY: Duration = Duration::from_secs(10);
/// A script with more debt is not run. A few bad objects stay below it, and so don't hold up the good ones.
const MAX_DEBT: Duration = Duration::from_secs(25);

#[derive(Default)]
pub(super) struct ScriptThrottle {
    hasher: RandomState,
    /// The pause keeps this short.
    overruns: Vec<Overrun>,
    in_debt_until: Option<Instant>,
}

struct Overrun {
    arguments: u64,
    at: Instant,
    fault: Fault,
}

impl ScriptThrottle {
    pub(super) fn admit(&mut self, arguments: &Arguments, now: Instant) -> Result<(), Fault> {
        self.overruns.retain(|overrun| now.duration_since(overrun.at) < REMEMBERED_FOR);
        if !self.overruns.is_empty() {
            let hash = self.hasher.hash_one(arguments);
            if let Some(overrun) = self.overruns.iter().find(|overrun| overrun.arguments == hash) {
                return Err(overrun.fault.clone());
            }
        }
        if self.debt(now) > MAX_DEBT { Err(Fault::Paused) } else { Ok(()) }
    }

    pub(super) fn record(&mut self, arguments: &Arguments, fault: Fault, now: Instant) {
        self.overruns.push(Overrun { arguments: self.hasher.hash_one(arguments), at: now, fault });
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
    use crate::lua::fault::Line;

    const OVERRUN: Fault = Fault::Time(Line(Some(3)));

    fn object(number: u64) -> Arguments {
        [number.into(), Value::Null]
    }

    #[test]
    fn one_bad_object_is_refused_for_a_while_and_the_others_are_not() {
        let (mut probation, start) = (ScriptThrottle::default(), Instant::now());
        probation.record(&object(1), OVERRUN, start);
        assert_eq!(probation.admit(&object(1), start + REMEMBERED_FOR / 2), Err(OVERRUN));
        assert_eq!(probation.admit(&object(2), start), Ok(()));
        assert_eq!(probation.admit(&object(1), start + REMEMBERED_FOR), Ok(()));
    }

    #[test]
    fn a_script_that_overruns_for_every_object_is_run_once_in_ten_seconds() {
        let (mut probation, start) = (ScriptThrottle::default(), Instant::now());
        let mut runs = 0;
        for second in 0..1000 {
            let now = start + Duration::from_secs(second);
            match probation.admit(&object(second), now) {
                Ok(()) => {
                    runs += 1;
                    probation.record(&object(second), OVERRUN, now);
                }
                Err(fault) => assert_eq!(fault, Fault::Paused),
            }
        }
        assert_eq!(runs, 103);
        assert!(probation.overruns.len() <= 7);
    }
}
