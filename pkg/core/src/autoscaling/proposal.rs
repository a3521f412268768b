//! From the members' observations to a number of replicas for the template.

use keelson_api::autoscaling::{Metric, MetricTarget};
use serde_json::{Value, json};

use super::tally::{Observation, Tally};
use crate::object::quantity::Quantity;

/// What each of the binding's clusters said, or why it said nothing.
pub type Reports = [(String, Result<Observation, String>)];

/// How far below and above 1 a ratio may be before anything changes.
#[derive(Clone, Copy, Debug)]
pub struct Tolerance {
    pub down: f64,
    pub up: f64,
}

#[derive(Debug, Default, PartialEq)]
pub struct Proposal {
    /// The count, and the metric that asks for it. `None` if no metric could be read anywhere.
    pub replicas: Option<(i32, String)>,
    /// For `status.currentMetrics`.
    pub current_metrics: Vec<Value>,
    /// The first thing that could not be read, with the type of its metric. While there is one, nothing is scaled down.
    pub gap: Option<(String, String)>,
}

/// `copies` is how many times the binding places the template's count: once, unless it is duplicated.
pub fn propose(metrics: &[Metric], reports: &Reports, current: i32, copies: usize, tolerance: Tolerance) -> Proposal {
    let mut proposal = Proposal::default();
    for (index, metric) in metrics.iter().enumerate() {
        let mut fleet = FleetTally::default();
        for (cluster, report) in reports {
            if let Err(cause) = report.as_ref().map_err(Clone::clone).and_then(|seen| fleet.add(seen, index, metric)) {
                proposal.gap.get_or_insert((metric.type_.clone(), format!("{cluster}: {cause}")));
            }
        }
        match fleet.replicas(metric, current, tolerance) {
            Some(replicas) => {
                let replicas = replicas.max(round_up(fleet.needed / copies as f64).min(current));
                proposal.current_metrics.push(fleet.status(metric));
                if proposal.replicas.as_ref().is_none_or(|(most, _)| replicas > *most) {
                    proposal.replicas = Some((replicas, describe(metric)));
                }
            }
            None => drop(proposal.gap.get_or_insert((metric.type_.clone(), "no pod has been measured".into()))),
        }
    }
    if let Some((replicas, _)) = proposal.replicas.as_mut().filter(|_| proposal.gap.is_some()) {
        *replicas = current.max(*replicas);
    }
    proposal
}

/// One metric, over the members that have reported it.
#[derive(Default)]
struct FleetTally {
    tally: Tally,
    wanted: f64,
    present: f64,
    /// The sum of the pods that each member's load needs. A member can add nothing to it, but can take nothing away, so
    /// no report of many idle pods scales down those that are busy elsewhere.
    needed: f64,
}

impl FleetTally {
    fn add(&mut self, seen: &Observation, index: usize, metric: &Metric) -> Result<(), String> {
        let tally = seen.tallies.get(index).ok_or("it left a metric out")?.as_ref()?;
        if !tally.is_plausible() {
            return Err("its figures are negative or absurd".into());
        }
        // Pods that have no samples may be the busy ones. Those that are starting will have some.
        let are_all_starting = tally.unready.count > 0.0 && tally.missing.count == 0.0;
        if metric.object.is_none() && seen.wanted > 0 && tally.measured.count == 0.0 && !are_all_starting {
            return Err("it has no metrics for any pod".into());
        }
        self.tally.add(tally);
        self.needed += pods_needed(tally, metric).filter(|pods| pods.is_finite()).unwrap_or_default();
        self.wanted += f64::from(seen.wanted);
        self.present += f64::from(seen.present);
        Ok(())
    }

    fn replicas(&self, metric: &Metric, current: i32, tolerance: Tolerance) -> Option<i32> {
        // About 1 for a divided workload, and the number of clusters for a duplicated one.
        let copies = self.wanted / f64::from(current);
        let is_tolerated = |ratio: f64| (1.0 - tolerance.down..=1.0 + tolerance.up).contains(&ratio);
        let count = |ratio: f64, pods: f64| {
            if is_tolerated(ratio) { current } else { round_up(ratio * pods / copies) }
        };
        let Tally { usage, measured, unready, missing } = self.tally;
        let target = target_of(metric)?;
        if copies <= 0.0 {
            return None;
        }
        if metric.object.is_some() {
            let (goal, pods) = match millis(&target.average_value) {
                Some(each) => (each * self.present, self.present),
                None => (millis(&target.value)?, measured.count),
            };
            return (pods > 0.0).then(|| count(usage / goal, pods));
        }

        let allowance = |count: f64, requests: f64| allowance(target, count, requests);
        let ratio = usage / allowance(measured.count, measured.requests).filter(|allowed| *allowed > 0.0)?;
        let is_up = ratio > 1.0;
        if missing.count == 0.0 && !(is_up && unready.count > 0.0) {
            return Some(count(ratio, measured.count));
        }
        // Pods that can't be measured are assumed to work against the change.
        let counted = if is_up { vec![measured, missing, unready] } else { vec![measured, missing] };
        let pods = counted.iter().map(|group| group.count).sum();
        let assumed = if is_up { 0.0 } else { allowance(missing.count, missing.requests)?.max(missing.requests) };
        let cautious = (usage + assumed) / allowance(pods, counted.iter().map(|group| group.requests).sum())?;
        let replicas = count(cautious, pods);
        Some(if (cautious > 1.0) != is_up || (replicas > current) != is_up { current } else { replicas })
    }

    /// A MetricStatus of `autoscaling/v2`.
    fn status(&self, metric: &Metric) -> Value {
        let Tally { usage, measured, .. } = self.tally;
        let quantity = |millis: f64| Quantity::from_millis(millis as i64).to_string();
        let target = target_of(metric).cloned().unwrap_or_default();
        let mut current = match (&metric.object, &target.average_value) {
            (Some(_), None) => json!({"value": quantity(usage)}),
            (Some(_), Some(_)) => json!({"averageValue": quantity(usage / self.present)}),
            (None, _) => json!({"averageValue": quantity(usage / measured.count)}),
        };
        if target.average_utilization.is_some() {
            current["averageUtilization"] = ((100.0 * usage / measured.requests) as i32).into();
        }
        let mut status = json!(metric);
        for source in
            status.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()).filter_map(Value::as_object_mut)
        {
            source.remove("target");
            source.insert("current".into(), current.clone());
        }
        status
    }
}

/// What some pods may use together, if they are just at the target.
fn allowance(target: &MetricTarget, count: f64, requests: f64) -> Option<f64> {
    match target.average_utilization {
        Some(percent) => Some(requests * f64::from(percent) / 100.0),
        None => Some(count * millis(&target.average_value)?),
    }
}

/// How many pods would carry one member's load at the target.
fn pods_needed(Tally { usage, measured, .. }: &Tally, metric: &Metric) -> Option<f64> {
    let target = target_of(metric)?;
    let allowed = match millis(&target.value) {
        Some(value) if metric.object.is_some() && target.average_value.is_none() => value,
        _ => allowance(target, measured.count, measured.requests)?,
    };
    Some(usage / allowed * measured.count)
}

/// A result that is whole but for an error in its last digits stays as it is.
fn round_up(pods: f64) -> i32 {
    (pods - 1e-9).ceil() as i32
}

pub(crate) fn target_of(metric: &Metric) -> Option<&MetricTarget> {
    let of_resource = metric.resource.as_ref().or(metric.container_resource.as_ref()).map(|source| &source.target);
    of_resource.or(metric.pods.as_ref().or(metric.object.as_ref()).map(|source| &source.target))
}

fn millis(amount: &Option<keelson_api::meta::Quantity>) -> Option<f64> {
    Some(amount.as_ref()?.0.parse::<Quantity>().ok()?.to_f64() * 1000.0)
}

fn describe(metric: &Metric) -> String {
    let resource = metric.resource.as_ref().or(metric.container_resource.as_ref()).map(|source| &source.name);
    let custom = metric.pods.as_ref().or(metric.object.as_ref()).map(|source| &source.metric.name);
    resource.or(custom).cloned().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::autoscaling::{metrics_of, tally::PodGroup};

    const TOLERANCE: Tolerance = Tolerance { down: 0.1, up: 0.1 };

    /// Each pod requests 100, and the measured ones use `percent` of that. The target is 80.
    fn member(percent: u32, [measured, unready, missing]: [u32; 3]) -> Result<Observation, String> {
        let group = |count: u32| PodGroup { count: count.into(), requests: f64::from(count) * 100.0 };
        let tally = Tally {
            usage: f64::from(percent * measured),
            measured: group(measured),
            unready: group(unready),
            missing: group(missing),
        };
        let all = measured + unready + missing;
        Ok(Observation { wanted: all, present: all, tallies: vec![Ok(tally)] })
    }

    /// A workload of two replicas is duplicated, and any other is divided.
    fn replicas(current: i32, members: Vec<Result<Observation, String>>) -> Option<i32> {
        let copies = if current == 2 { members.len() } else { 1 };
        let reports: Vec<_> = members.into_iter().map(|report| ("m".into(), report)).collect();
        propose(&metrics_of(&Default::default()), &reports, current, copies, TOLERANCE).replicas.map(|(count, _)| count)
    }

    #[test]
    fn the_count_follows_the_load_of_all_copies_together() {
        for (current, members, expected) in [
            (4, vec![member(160, [2, 0, 0]), member(160, [2, 0, 0])], Some(8)),
            (2, vec![member(160, [2, 0, 0]), member(160, [2, 0, 0])], Some(4)),
            (4, vec![member(160, [2, 0, 0]), member(0, [2, 0, 0])], Some(4)),
            (4, vec![member(85, [4, 0, 0])], Some(4)),
            (4, vec![member(20, [4, 0, 0])], Some(1)),
            (4, vec![member(160, [2, 2, 0])], Some(4)),
            (4, vec![member(0, [2, 0, 2])], Some(3)),
            (4, vec![member(160, [2, 0, 0]), Err("down".into())], Some(8)),
            (4, vec![member(0, [2, 0, 0]), member(0, [0, 0, 2])], Some(4)),
            (6, vec![member(0, [3, 0, 0]), member(0, [0, 1, 2])], Some(6)),
            (8, vec![member(120, [4, 0, 0]), member(0, [4, 0, 0])], Some(6)),
            (8, vec![member(120, [4, 0, 0]), member(0, [4000, 0, 0])], Some(6)),
            (4, vec![Err("down".into())], None),
        ] {
            assert_eq!(replicas(current, members.clone()), expected, "{current} {members:?}");
        }
    }

    #[test]
    fn an_objects_value_is_added_up_and_divided_among_the_copies_once() {
        let source = json!({"metric": {"name": "queue"}, "target": {"type": "AverageValue", "averageValue": "100m"}});
        let metric = serde_json::from_value(json!({"type": "Object", "object": source})).unwrap();
        let reports = [("a".into(), member(300, [2, 0, 0])), ("b".into(), member(300, [2, 0, 0]))];
        let proposal = propose(&[metric], &reports, 2, 2, TOLERANCE);
        assert_eq!(proposal.replicas, Some((6, "queue".into())));
        assert_eq!(proposal.current_metrics[0]["object"]["current"], json!({"averageValue": "300m"}));
    }

    proptest! {
        #[test]
        fn a_member_that_is_silent_or_lies_never_lowers_the_count(
            current in 1..50_i32,
            others in prop::collection::vec((0..300_u32, [0..9_u32, 0..9, 0..9]), 0..4),
            fault in 0..3_usize,
        ) {
            let mut negative = member(1, [1, 0, 0]).unwrap();
            negative.tallies[0].as_mut().unwrap().usage = -1e6;
            let faulty = [Err("down".into()), member(0, [0, 0, 3]), Ok(negative)][fault].clone();
            let members = others.into_iter().map(|(percent, pods)| member(percent, pods)).chain([faulty]).collect();
            prop_assert!(replicas(current, members).is_none_or(|count| count >= current));
        }
    }
}
