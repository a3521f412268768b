//! Smooths proposals: stabilization windows, limits on the rate, and the bounds.

use std::time::Duration;

use jiff::Timestamp;
use keelson_api::autoscaling::{FederatedHpaSpec, ScalingPolicy, ScalingRules};

use super::{AutoscalerSettings, proposal::Tolerance};
use crate::object::quantity::Quantity;

/// The longest window or period that an autoscaler may have.
const REMEMBERED_SECONDS: i64 = 3600;

/// What an autoscaler has proposed and done. It is kept in memory.
pub struct History {
    proposals: Vec<(Timestamp, i32)>,
    /// Each with the number of replicas that it added, or took away.
    changes: Vec<(Timestamp, i32)>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Decision {
    pub replicas: i32,
    /// The reason of the AbleToScale condition, if a window has held the proposal back.
    pub stabilized: Option<&'static str>,
    /// The reason of the ScalingLimited condition, if a bound or a rate has.
    pub limited: Option<&'static str>,
}

pub fn tolerance(spec: &FederatedHpaSpec, settings: &AutoscalerSettings) -> Tolerance {
    let behavior = spec.behavior.clone().unwrap_or_default();
    let own = |rules: Option<ScalingRules>| Some(rules?.tolerance?.0.parse::<Quantity>().ok()?.to_f64());
    let [down, up] = [behavior.scale_down, behavior.scale_up].map(|rules| own(rules).unwrap_or(settings.tolerance));
    Tolerance { down, up }
}

impl History {
    /// It starts with the current count, so that a restart scales nothing down before a window has passed.
    pub fn new(current: i32, now: Timestamp) -> Self {
        Self { proposals: vec![(now, current)], changes: Vec::new() }
    }

    pub fn record_change(&mut self, added: i32, now: Timestamp) {
        self.changes.push((now, added));
    }

    /// Counts as a proposal to stay, so that an outage of the metrics doesn't use up a window.
    pub fn record_outage(&mut self, current: i32, now: Timestamp) {
        self.proposals.retain(|(_, replicas)| *replicas != current);
        self.proposals.push((now, current));
    }

    pub fn decide(
        &mut self,
        spec: &FederatedHpaSpec,
        current: i32,
        proposed: i32,
        default_window: Duration,
        now: Timestamp,
    ) -> Decision {
        let default_window = default_window.as_secs().try_into().unwrap_or(i64::MAX);
        let age = |time: Timestamp| now.duration_since(time).as_secs();
        self.proposals.retain(|(time, _)| age(*time) < REMEMBERED_SECONDS.max(default_window));
        self.changes.retain(|(time, _)| age(*time) < REMEMBERED_SECONDS);

        let behavior = spec.behavior.clone().unwrap_or_default();
        let up = behavior.scale_up.unwrap_or_default();
        let down = behavior.scale_down.unwrap_or_default();
        let within =
            |seconds: i64| self.proposals.iter().filter(move |(time, _)| age(*time) < seconds).map(|(_, count)| *count);
        let lowest = within(up.stabilization_window_seconds.map_or(0, i64::from)).fold(proposed, i32::min);
        let highest =
            within(down.stabilization_window_seconds.map_or(default_window, i64::from)).fold(proposed, i32::max);
        let stable = current.clamp(lowest, highest);
        self.proposals.push((now, proposed));

        let fastest_up = match spec.behavior {
            None => current.saturating_mul(2).max(4),
            Some(_) => self.furthest(&up, &[("Pods", 4), ("Percent", 100)], current, 1, now),
        };
        let fastest_down = self.furthest(&down, &[("Percent", 100)], current, -1, now);
        let least = spec.min_replicas.unwrap_or(1);
        let (replicas, limited) = match stable {
            _ if stable > fastest_up && fastest_up < spec.max_replicas => (fastest_up, Some("ScaleUpLimit")),
            _ if stable > spec.max_replicas => (spec.max_replicas, Some("TooManyReplicas")),
            _ if stable < fastest_down && fastest_down > least => (fastest_down, Some("ScaleDownLimit")),
            _ if stable < least => (least, Some("TooFewReplicas")),
            _ => (stable, None),
        };
        let stabilized = (stable != proposed).then_some(if proposed > current {
            "ScaleUpStabilized"
        } else {
            "ScaleDownStabilized"
        });
        Decision { replicas, stabilized, limited }
    }

    /// The furthest count that the rules allow now, in the direction of `sign`.
    fn furthest(&self, rules: &ScalingRules, defaults: &[(&str, i32)], current: i32, sign: i32, now: Timestamp) -> i32 {
        let written = |policy: &ScalingPolicy| (policy.type_ == "Percent", policy.value, policy.period_seconds);
        let mut policies: Vec<_> = rules.policies.iter().map(written).collect();
        if policies.is_empty() {
            policies = defaults.iter().map(|(kind, value)| (*kind == "Percent", *value, 15)).collect();
        }
        let steps = policies.into_iter().map(|(is_percent, value, period)| {
            let recent = self.changes.iter().filter(|(time, _)| now.duration_since(*time).as_secs() < period.into());
            let start = f64::from(current) - recent.map(|(_, added)| f64::from(*added)).sum::<f64>();
            let allowed = if is_percent { (start * f64::from(value) / 100.0).ceil() } else { value.into() };
            ((start - f64::from(current)) * f64::from(sign) + allowed).max(0.0) as i32
        });
        let step = match rules.select_policy.as_str() {
            "Disabled" => None,
            "Min" => steps.min(),
            _ => steps.max(),
        };
        current.saturating_add(sign * step.unwrap_or(0))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    /// The count after each proposal, when they are 15 s apart and the default window is a minute.
    fn follow(behavior: Value, mut current: i32, proposals: &[i32]) -> Vec<i32> {
        let spec = json!({"scaleTargetRef": {"kind": "A", "name": "a"}, "minReplicas": 2, "maxReplicas": 40, "behavior": behavior});
        let spec = serde_json::from_value(spec).unwrap();
        let mut history = History::new(current, Timestamp::UNIX_EPOCH);
        let step = |(proposed, round): (&i32, i64)| {
            let now = Timestamp::from_second(round * 15).unwrap();
            let replicas = history.decide(&spec, current, *proposed, Duration::from_secs(60), now).replicas;
            history.record_change(replicas - current, now);
            current = replicas;
            replicas
        };
        proposals.iter().zip(0..).map(step).collect()
    }

    #[test]
    fn a_change_waits_for_its_window_and_keeps_to_its_rate() {
        let pods = |value, period| json!({"type": "Pods", "value": value, "periodSeconds": period});
        let half = json!({"type": "Percent", "value": 50, "periodSeconds": 15});
        for (behavior, proposed, expected) in [
            (Value::Null, 99, [20, 40, 40, 40, 40]),
            (Value::Null, 1, [10, 10, 10, 10, 2]),
            (json!({"scaleUp": {"policies": [pods(3, 30)]}}), 99, [13, 13, 16, 16, 19]),
            (json!({"scaleUp": {"stabilizationWindowSeconds": 30}}), 12, [10, 10, 12, 12, 12]),
            (
                json!({"scaleDown": {"stabilizationWindowSeconds": 0, "policies": [half, pods(1, 15)]}}),
                1,
                [5, 2, 2, 2, 2],
            ),
            (
                json!({"scaleDown": {"stabilizationWindowSeconds": 0, "selectPolicy": "Min", "policies": [half, pods(1, 15)]}}),
                1,
                [9, 8, 7, 6, 5],
            ),
            (json!({"scaleDown": {"selectPolicy": "Disabled"}}), 1, [10; 5]),
        ] {
            assert_eq!(follow(behavior.clone(), 10, &[proposed; 5]), expected, "{behavior}");
        }
    }

    proptest! {
        #[test]
        fn the_count_stays_in_bounds_and_never_moves_away_from_the_proposal(proposals in prop::collection::vec(0..i32::MAX, 1..20), small in 1..60_i32) {
            let proposals: Vec<_> = proposals.into_iter().map(|count| if count % 4 == 0 { count } else { count % small }).collect();
            let mut before = 10;
            for (after, proposed) in follow(json!({}), before, &proposals).into_iter().zip(proposals) {
                prop_assert!((2..=40).contains(&after) && (before.min(proposed)..=before.max(proposed)).contains(&after));
                before = after;
            }
        }
    }
}
