//! Merges a Deployment's conditions. A condition is True when it is True in every cluster. Otherwise its message names
//! the clusters where it isn't.

use keelson_api::work::Health;
use keelson_core::object::ObjectExt;
use serde_json::{Value, json};

use super::{
    AggregationInput,
    report::{ClusterReport, join_messages},
};

const AVAILABLE: &str = "Available";
const PROGRESSING: &str = "Progressing";
const REPLICA_FAILURE: &str = "ReplicaFailure";
/// The reason by which Helm knows that a rollout has ended.
const ROLLED_OUT: &str = "NewReplicaSetAvailable";
/// The reason by which kubectl and Helm know that a rollout has failed.
const TIMED_OUT: &str = "ProgressDeadlineExceeded";

/// The state of one condition in one cluster.
struct ClusterCondition<'a> {
    cluster: &'a str,
    state: ConditionState,
    reason: &'a str,
    message: &'a str,
}

/// A condition's state, ordered from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ConditionState {
    False,
    Unknown,
    /// Progressing is True, but the rollout has not ended.
    InProgress,
    True,
}

pub(super) fn merge(input: &AggregationInput<'_>) -> Vec<Value> {
    let mut conditions = vec![
        merge_condition(input, AVAILABLE, "MinimumReplicasAvailable", "Every cluster has enough replicas available."),
        merge_condition(input, PROGRESSING, ROLLED_OUT, "Every cluster has finished its rollout."),
    ];
    let failures: Vec<_> = input
        .reports
        .iter()
        .filter(|report| report.status.is_condition_true(REPLICA_FAILURE) && !report.is_unreachable())
        .filter_map(|report| Some((report.cluster, report.status.find_condition(REPLICA_FAILURE)?)))
        .collect();
    if let Some((_, first)) = failures.first() {
        let messages: Vec<_> =
            failures.iter().map(|(cluster, failure)| (*cluster, failure.str_at(&["message"]))).collect();
        conditions.push(build_condition(
            input,
            REPLICA_FAILURE,
            "True",
            first.str_at(&["reason"]),
            &join_messages(&messages),
        ));
    }
    conditions
}

/// The condition `name` over all clusters. `reason` and `message` are used when it is True in every one.
fn merge_condition(input: &AggregationInput<'_>, name: &str, reason: &str, message: &str) -> Value {
    if input.reports.is_empty() && !input.is_scaled_to_zero() {
        return build_condition(input, name, "Unknown", "NotPlaced", "No cluster has a copy.");
    }
    let mut unmet: Vec<_> = input.reports.iter().map(|report| cluster_condition(report, name)).collect();
    unmet.retain(|entry| entry.state != ConditionState::True);
    unmet.sort_by_key(|entry| (entry.state, entry.reason != TIMED_OUT));
    let Some(worst) = unmet.first() else { return build_condition(input, name, "True", reason, message) };
    let status = match worst.state {
        ConditionState::False => "False",
        ConditionState::Unknown => "Unknown",
        ConditionState::InProgress | ConditionState::True => "True",
    };
    let messages: Vec<_> = unmet.iter().map(|entry| (entry.cluster, entry.message)).collect();
    build_condition(input, name, status, worst.reason, &join_messages(&messages))
}

fn cluster_condition<'a>(report: &'a ClusterReport<'_>, name: &str) -> ClusterCondition<'a> {
    let (state, reason, message) = match (report.apply_error, report.status.find_condition(name)) {
        _ if report.is_unreachable() => {
            (ConditionState::Unknown, "ClusterUnreachable", "its last report is out of date")
        }
        // A copy whose update was refused makes no progress, but may well be available.
        (Some(failure), reported) if name == PROGRESSING || reported.is_none() => {
            (ConditionState::False, "ApplyFailed", failure)
        }
        (_, Some(reported)) => {
            let state = match reported.str_at(&["status"]) {
                "True" if name == PROGRESSING && reported["reason"] != ROLLED_OUT => ConditionState::InProgress,
                "True" => ConditionState::True,
                "False" => ConditionState::False,
                _ => ConditionState::Unknown,
            };
            (state, reported.str_at(&["reason"]), reported.str_at(&["message"]))
        }
        // Karmada's agent reflects no conditions, but calls a copy healthy once it is updated and available.
        _ if report.has_controller_status && report.health == Some(Health::Healthy) => (ConditionState::True, "", ""),
        _ => (ConditionState::Unknown, "AwaitingReport", "not reported yet"),
    };
    ClusterCondition { cluster: report.cluster, state, reason, message }
}

/// Keeps the template's timestamps while the status is unchanged.
fn build_condition(input: &AggregationInput<'_>, name: &str, status: &str, reason: &str, message: &str) -> Value {
    let unchanged = input.template["status"].find_condition(name).filter(|current| current["status"] == status);
    let mut condition = json!({"type": name, "status": status, "message": message});
    condition.set_or_omit_at(&["reason"], reason);
    for field in ["lastUpdateTime", "lastTransitionTime"] {
        condition.set_at(&[field], unchanged.map_or_else(|| json!(input.now), |current| current[field].clone()));
    }
    condition
}
