//! Merges the statuses of Jobs and CronJobs.

use keelson_api::meta::Time;
use keelson_core::object::{ObjectExt, size};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{AggregationInput, report::join_messages};
use crate::built_in::is_job_finished;

/// A Job is Failed if any copy is, and Complete if all are.
///
/// The hub validates a Job's status as a state machine. Counters never fall, a time is never rewritten, and each
/// outcome needs the condition that announces it. A finished Job must have a start time and no active pod, and can't
/// change again.
pub(super) fn job(input: &AggregationInput<'_>, status: &mut Value) {
    if is_job_finished(status) {
        return;
    }
    for field in ["succeeded", "failed"] {
        status.set_or_omit_at(&[field], input.sum(field).max(status.count_at(&[field])));
    }
    let failures: Vec<_> = input
        .reports
        .iter()
        .filter(|report| report.status.is_condition_true("Failed"))
        .filter_map(|report| Some((report.cluster, report.status.find_condition("Failed")?.str_at(&["message"]))))
        .collect();
    let complete =
        !input.reports.is_empty() && input.reports.iter().all(|report| report.status.is_condition_true("Complete"));
    let finished = complete || !failures.is_empty();
    status.set_or_omit_at(&["active"], if finished { 0 } else { input.sum("active") });

    let earliest = times(input, "startTime").min();
    let start_of_copies = if finished {
        earliest.or(times(input, "completionTime").min()).or(Some(input.now))
    } else if times(input, "startTime").count() == input.reports.len() {
        earliest
    } else {
        // The earliest start is known only when every copy has started.
        None
    };
    let start = time(status, "startTime").or(start_of_copies);
    status.set_or_omit_at(&["startTime"], json!(start));

    if !failures.is_empty() {
        set_final_conditions(input, status, ["FailureTarget", "Failed"], "JobFailed", &join_messages(&failures));
    } else if complete {
        set_final_conditions(
            input,
            status,
            ["SuccessCriteriaMet", "Complete"],
            "Completed",
            "Every cluster has finished its part.",
        );
        let end = times(input, "completionTime").max().unwrap_or(input.now);
        status.set_at(&["completionTime"], json!(start.max(Some(end))));
    }
}

fn set_final_conditions(
    input: &AggregationInput<'_>,
    status: &mut Value,
    names: [&str; 2],
    reason: &str,
    message: &str,
) {
    let conditions = names.map(|name| {
        json!({
            "type": name, "status": "True", "reason": reason, "message": message,
            "lastProbeTime": input.now, "lastTransitionTime": input.now,
        })
    });
    status.set_at(&["conditions"], conditions);
}

pub(super) fn cron_job(input: &AggregationInput<'_>, status: &mut Value) {
    let active = input.reports.iter().flat_map(|report| report.status.list_at(&["active"]));
    status.set_or_omit_at(&["active"], Value::from_iter(size::take_within(active, size::MAX_STATUS_BYTES).cloned()));
    for field in ["lastScheduleTime", "lastSuccessfulTime"] {
        status.set_or_omit_at(&[field], json!(times(input, field).max()));
    }
}

fn time(status: &Value, field: &str) -> Option<Time> {
    Time::deserialize(&status[field]).ok()
}

fn times(input: &AggregationInput<'_>, field: &str) -> impl Iterator<Item = Time> {
    input.reports.iter().filter_map(move |report| time(&report.status, field))
}
