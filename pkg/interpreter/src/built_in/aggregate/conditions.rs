//! A Deployment's conditions. One holds when it does in every cluster, and otherwise names those where it doesn't.

use keelson_api::work::Health;
use keelson_core::object::ObjectExt;
use serde_json::{Value, json};

use super::{
    Fleet,
    report::{Report, quote},
};

const AVAILABLE: &str = "Available";
const PROGRESSING: &str = "Progressing";
const REPLICA_FAILURE: &str = "ReplicaFailure";
/// The reason by which Helm knows that a rollout has ended.
const ROLLED_OUT: &str = "NewReplicaSetAvailable";
/// The reason by which kubectl and Helm know that a rollout has failed.
const TIMED_OUT: &str = "ProgressDeadlineExceeded";

/// One cluster's say on a condition.
struct Verdict<'a> {
    cluster: &'a str,
    standing: Standing,
    reason: &'a str,
    message: &'a str,
}

/// From worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    False,
    Unknown,
    Underway,
    True,
}

pub(super) fn merge(fleet: &Fleet<'_>) -> Vec<Value> {
    let mut conditions = vec![
        everywhere(fleet, AVAILABLE, "MinimumReplicasAvailable", "Every cluster has enough replicas available."),
        everywhere(fleet, PROGRESSING, ROLLED_OUT, "Every cluster has finished its rollout."),
    ];
    let failures: Vec<_> = fleet
        .reports
        .iter()
        .filter(|report| report.status.is_condition_true(REPLICA_FAILURE) && !report.is_unreachable())
        .filter_map(|report| Some((report.cluster, report.status.find_condition(REPLICA_FAILURE)?)))
        .collect();
    if let Some((_, first)) = failures.first() {
        let sayings: Vec<_> =
            failures.iter().map(|(cluster, failure)| (*cluster, failure.str_at(&["message"]))).collect();
        conditions.push(condition(fleet, REPLICA_FAILURE, "True", first.str_at(&["reason"]), &quote(&sayings)));
    }
    conditions
}

fn everywhere(fleet: &Fleet<'_>, name: &str, reason: &str, message: &str) -> Value {
    if fleet.reports.is_empty() && !fleet.is_scaled_to_zero() {
        return condition(fleet, name, "Unknown", "NotPlaced", "No cluster has a copy.");
    }
    let mut objections: Vec<_> = fleet.reports.iter().map(|report| verdict(report, name)).collect();
    objections.retain(|verdict| verdict.standing != Standing::True);
    objections.sort_by_key(|verdict| (verdict.standing, verdict.reason != TIMED_OUT));
    let Some(worst) = objections.first() else { return condition(fleet, name, "True", reason, message) };
    let status = match worst.standing {
        Standing::False => "False",
        Standing::Unknown => "Unknown",
        Standing::Underway | Standing::True => "True",
    };
    let sayings: Vec<_> = objections.iter().map(|verdict| (verdict.cluster, verdict.message)).collect();
    condition(fleet, name, status, worst.reason, &quote(&sayings))
}

fn verdict<'a>(report: &'a Report<'_>, name: &str) -> Verdict<'a> {
    let (standing, reason, message) = match (report.failure, report.status.find_condition(name)) {
        _ if report.is_unreachable() => (Standing::Unknown, "ClusterUnreachable", "its last report is out of date"),
        // A copy whose update was refused makes no progress, but may well be available.
        (Some(failure), own) if name == PROGRESSING || own.is_none() => (Standing::False, "ApplyFailed", failure),
        (_, Some(own)) => {
            let standing = match own.str_at(&["status"]) {
                "True" if name == PROGRESSING && own["reason"] != ROLLED_OUT => Standing::Underway,
                "True" => Standing::True,
                "False" => Standing::False,
                _ => Standing::Unknown,
            };
            (standing, own.str_at(&["reason"]), own.str_at(&["message"]))
        }
        // Karmada's agent reflects no conditions, but calls a copy healthy once it is updated and available.
        _ if report.touched && report.health == Some(Health::Healthy) => (Standing::True, "", ""),
        _ => (Standing::Unknown, "AwaitingReport", "not reported yet"),
    };
    Verdict { cluster: report.cluster, standing, reason, message }
}

/// Keeps the template's timestamps while the status is unchanged.
fn condition(fleet: &Fleet<'_>, name: &str, status: &str, reason: &str, message: &str) -> Value {
    let unchanged = fleet.template["status"].find_condition(name).filter(|current| current["status"] == status);
    let mut condition = json!({"type": name, "status": status, "message": message});
    condition.set_or_omit_at(&["reason"], reason);
    for field in ["lastUpdateTime", "lastTransitionTime"] {
        condition.set_at(&[field], unchanged.map_or_else(|| json!(fleet.now), |current| current[field].clone()));
    }
    condition
}
