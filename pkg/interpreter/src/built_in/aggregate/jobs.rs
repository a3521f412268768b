//! Jobs and CronJobs.

use keelson_api::meta::Time;
use keelson_core::object::ObjectExt;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Fleet, report::quote};
use crate::built_in::job_has_finished;

/// Failed if any copy is, and Complete if all are.
///
/// The hub holds a Job's status to a state machine: counters never fall, a time is never rewritten, each outcome needs
/// the condition that announces it, and a finished Job has a start time and no active pod, and stays as it is.
pub(super) fn job(fleet: &Fleet<'_>, status: &mut Value) {
    if job_has_finished(status) {
        return;
    }
    for field in ["succeeded", "failed"] {
        status.set_or_omit_at(&[field], fleet.sum(field).max(status.count_at(&[field])));
    }
    let failures: Vec<_> = fleet
        .reports
        .iter()
        .filter(|report| report.status.is_condition_true("Failed"))
        .filter_map(|report| Some((report.cluster, report.status.find_condition("Failed")?.str_at(&["message"]))))
        .collect();
    let complete =
        !fleet.reports.is_empty() && fleet.reports.iter().all(|report| report.status.is_condition_true("Complete"));
    let finished = complete || !failures.is_empty();
    status.set_or_omit_at(&["active"], if finished { 0 } else { fleet.sum("active") });

    // The earliest start is known only when every copy has started.
    let earliest = times(fleet, "startTime").min();
    let start = time(status, "startTime").or(match finished {
        true => earliest.or(times(fleet, "completionTime").min()).or(Some(fleet.now)),
        false => earliest.filter(|_| times(fleet, "startTime").count() == fleet.reports.len()),
    });
    status.set_or_omit_at(&["startTime"], json!(start));

    if !failures.is_empty() {
        conclude(fleet, status, ["FailureTarget", "Failed"], "JobFailed", &quote(&failures));
    } else if complete {
        conclude(
            fleet,
            status,
            ["SuccessCriteriaMet", "Complete"],
            "Completed",
            "Every cluster has finished its part.",
        );
        let end = times(fleet, "completionTime").max().unwrap_or(fleet.now);
        status.set_at(&["completionTime"], json!(start.max(Some(end))));
    }
}

fn conclude(fleet: &Fleet<'_>, status: &mut Value, names: [&str; 2], reason: &str, message: &str) {
    let conditions = names.map(|name| {
        json!({
            "type": name, "status": "True", "reason": reason, "message": message,
            "lastProbeTime": fleet.now, "lastTransitionTime": fleet.now,
        })
    });
    status.set_at(&["conditions"], conditions);
}

pub(super) fn cron_job(fleet: &Fleet<'_>, status: &mut Value) {
    let active = fleet.reports.iter().flat_map(|report| report.status.list_at(&["active"]));
    status.set_or_omit_at(&["active"], Value::from_iter(active.cloned()));
    for field in ["lastScheduleTime", "lastSuccessfulTime"] {
        status.set_or_omit_at(&[field], json!(times(fleet, field).max()));
    }
}

fn time(status: &Value, field: &str) -> Option<Time> {
    Time::deserialize(&status[field]).ok()
}

fn times(fleet: &Fleet<'_>, field: &str) -> impl Iterator<Item = Time> {
    fleet.reports.iter().filter_map(move |report| time(&report.status, field))
}
