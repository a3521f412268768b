//! What a WorkloadRebalancer asks of bindings, and what it reports.

use std::{collections::BTreeMap, time::Duration};

use jiff::SignedDuration;
use keelson_api::{
    apps::{ObservedWorkload, RebalancerStatus, SUCCESSFUL, WorkloadRebalancer},
    meta::Time,
    work::ResourceBinding,
};

use super::history;

/// The workloads to report on, in order. One that has no result yet still has to be rescheduled.
pub fn workloads(rebalancer: &WorkloadRebalancer) -> Vec<ObservedWorkload> {
    let pending = |workload| ObservedWorkload { workload: Clone::clone(workload), ..Default::default() };
    let mut all: BTreeMap<_, _> =
        rebalancer.spec.workloads.iter().map(|workload| (workload, pending(workload))).collect();
    for known in rebalancer.status.iter().flat_map(|status| &status.observed_workloads) {
        if known.result == SUCCESSFUL || all.contains_key(&known.workload) {
            all.insert(&known.workload, known.clone());
        }
    }
    all.into_values().collect()
}

/// The binding with its `rescheduleTriggeredAt` at the time when the rebalancer was `created`, unless it has been set
/// since. `is_scheduled_here` is false if another scheduler, such as karmada-scheduler, is to act on it.
pub fn trigger(binding: &ResourceBinding, created: Time, is_scheduled_here: bool) -> Option<ResourceBinding> {
    if binding.spec.reschedule_triggered_at >= Some(created) {
        return None;
    }
    let mut triggered = binding.clone();
    if is_scheduled_here {
        history::request_reschedule(&mut triggered, created);
    } else {
        // Times are in whole seconds, and that scheduler ignores a request that is not after the last scheduling.
        let last = binding.status.as_ref().and_then(|status| status.last_scheduled_time);
        let earliest = last.and_then(|last| last.timestamp().checked_add(SignedDuration::from_secs(1)).ok());
        triggered.spec.reschedule_triggered_at =
            Some(earliest.map_or(created, |earliest| created.max(earliest.into())));
    }
    Some(triggered)
}

pub fn status(
    rebalancer: &WorkloadRebalancer,
    observed_workloads: Vec<ObservedWorkload>,
    now: Time,
) -> RebalancerStatus {
    let old = rebalancer.status.clone().unwrap_or_default();
    let observed_generation = rebalancer.metadata.generation.unwrap_or_default();
    let is_finished = observed_workloads.iter().all(|workload| !workload.result.is_empty());
    let is_same = (&observed_workloads, observed_generation) == (&old.observed_workloads, old.observed_generation);
    let earlier_finish = if is_same { old.finish_time } else { None };
    let finish_time = is_finished.then(|| earlier_finish.unwrap_or(now));
    RebalancerStatus { observed_workloads, observed_generation, finish_time }
}

/// How long until the rebalancer is deleted, if it is to be. An edit that has yet to be acted on stops the clock.
pub fn time_left(rebalancer: &WorkloadRebalancer, now: Time) -> Option<Duration> {
    let status = rebalancer
        .status
        .as_ref()
        .filter(|status| Some(status.observed_generation) == rebalancer.metadata.generation)?;
    let lived = now.timestamp().duration_since(status.finish_time?.timestamp());
    let ttl = SignedDuration::from_secs(rebalancer.spec.ttl_seconds_after_finished?.into());
    Some(ttl.saturating_sub(lived).try_into().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use keelson_api::apps::{FAILED, RebalancerSpec, WorkloadReference};

    use super::*;

    fn at(second: i64) -> Time {
        jiff::Timestamp::from_second(second).unwrap().into()
    }

    fn observed(name: &str, result: &str) -> ObservedWorkload {
        let workload = WorkloadReference { name: name.into(), ..Default::default() };
        ObservedWorkload { workload, result: result.into(), ..Default::default() }
    }

    fn rebalancer(names: &[&str]) -> WorkloadRebalancer {
        let workloads = names.iter().map(|name| observed(name, "").workload).collect();
        let mut object =
            WorkloadRebalancer::new("r", RebalancerSpec { workloads, ttl_seconds_after_finished: Some(60) });
        object.metadata.generation = Some(1);
        object
    }

    #[test]
    fn results_are_final_and_only_a_success_outlives_its_entry() {
        let mut object = rebalancer(&["d", "c", "d"]);
        let earlier = vec![observed("a", SUCCESSFUL), observed("b", FAILED), observed("c", FAILED)];
        object.status = Some(status(&object, earlier, at(1)));
        assert_eq!(workloads(&object), [observed("a", SUCCESSFUL), observed("c", FAILED), observed("d", "")]);
    }

    #[test]
    fn the_time_to_live_runs_from_the_last_result_or_edit() {
        let mut object = rebalancer(&["a"]);
        let left = |object: &WorkloadRebalancer, now| time_left(object, at(now)).map(|left| left.as_secs());
        object.status = Some(status(&object, workloads(&object), at(0)));
        assert_eq!(left(&object, 100), None);
        object.status = Some(status(&object, vec![observed("a", SUCCESSFUL)], at(10)));
        assert_eq!(object.status, Some(status(&object, workloads(&object), at(20))));
        assert_eq!([left(&object, 20), left(&object, 100)], [Some(50), Some(0)]);
        object.metadata.generation = Some(2);
        assert_eq!(left(&object, 100), None);
        object.status = Some(status(&object, workloads(&object), at(100)));
        assert_eq!(left(&object, 100), Some(60));
    }

    #[test]
    fn a_binding_is_triggered_once_and_after_its_last_scheduling() {
        for (asked, last, expected) in [
            (None, None, Some(10)),
            (Some(9), Some(9), Some(10)),
            (None, Some(10), Some(11)),
            (Some(10), Some(12), None),
            (Some(11), None, None),
        ] {
            let mut binding = ResourceBinding::default();
            binding.spec.reschedule_triggered_at = asked.map(at);
            binding.status.get_or_insert_default().last_scheduled_time = last.map(at);
            let for_other = trigger(&binding, at(10), false);
            assert_eq!(for_other.and_then(|it| it.spec.reschedule_triggered_at), expected.map(at));
            // Karmada's clients compare the time with the rebalancer's own.
            let for_own = trigger(&binding, at(10), true).inspect(|it| assert!(history::is_reschedule_pending(it)));
            assert_eq!(for_own.and_then(|it| it.spec.reschedule_triggered_at), expected.map(|_| at(10)));
        }
    }
}
