//! Says in words why a copy is not healthy, from its status alone.

use keelson_api::work::{AggregatedStatusItem, Health};
use serde_json::Value;

use super::generation::generation_of_condition;
use crate::object::ObjectExt;

/// The field of a reflected status that is true while the copy's update strategy keeps pods on an old revision.
pub const HOLDS_UPDATE: &str = "holdsUpdate";
/// The field that the hub adds to a status in a binding, with what the Work says is wrong. A user who may not read
/// Works finds the reason there.
pub(super) const UNHEALTHY_REASON: &str = "unhealthyReason";

const MAX_QUOTE_BYTES: usize = 500;
const MAX_QUOTED_FIELDS: usize = 6;

type FieldPath = &'static [&'static str];

/// Where well-known kinds keep a phase, each with the message that goes with it.
const PHASES: [(FieldPath, FieldPath); 9] = [
    (&["phase"], &["message"]),
    (&["state"], &["reason"]),
    (&["state", "phase"], &["state", "message"]),
    (&["applicationState", "state"], &["applicationState", "errorMessage"]),
    (&["lifecycleState"], &["error"]),
    (&["jobStatus", "state"], &["error"]),
    (&["jobStatus"], &["message"]),
    (&["jobDeploymentStatus"], &["message"]),
    (&["containerState", "waiting", "reason"], &["containerState", "waiting", "message"]),
];

/// What a condition says of its object, from worst to least bad.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Severity {
    /// The controller reports a failure.
    Failed,
    /// A rollout has run out of time, for a cause that the condition doesn't name.
    TimedOut,
    /// True of a copy that is broken, and also of one that is starting.
    NotReady,
    InProgress,
}

/// `None` for a condition that says nothing bad.
pub(super) fn severity(condition: &Value) -> Option<Severity> {
    match (condition.str_at(&["type"]), condition.str_at(&["status"])) {
        ("ReplicaFailure" | "Failed" | "FailureTarget" | "Degraded" | "Stalled", "True")
        | ("FailedScale" | "FailedUpdate" | "FailedCreatePod" | "FailedUpdatePod" | "SubsetFailure", "True")
        | ("NamesAccepted", "False") => Some(Severity::Failed),
        ("Progressing", "False") => Some(Severity::TimedOut),
        ("Available" | "Ready" | "Established" | "HeadPodReady", "False") => Some(Severity::NotReady),
        ("Ready", "Unknown") | ("Reconciling", "True") => Some(Severity::InProgress),
        _ => None,
    }
}

/// A condition as `Reason: message`, or as `Type is Status` if it has neither.
pub(super) fn quote_condition(condition: &Value) -> String {
    match (condition.str_at(&["reason"]), condition.str_at(&["message"])) {
        ("", "") => quote(&format!("{} is {}", condition.str_at(&["type"]), condition.str_at(&["status"])), ""),
        (reason, message) => quote(reason, message),
    }
}

/// A member's reason and message, at a bounded length.
pub(super) fn quote(reason: &str, message: &str) -> String {
    let separator = if reason.is_empty() || message.is_empty() { "" } else { ": " };
    let mut text = format!("{reason}{separator}{}", message.trim());
    text.truncate(text.floor_char_boundary(MAX_QUOTE_BYTES));
    text
}

/// Each phase that the status has, with its message.
fn phases(status: &Value) -> impl Iterator<Item = (&str, &str)> {
    let all = PHASES.into_iter().map(|(phase, message)| (status.str_at(phase), status.str_at(message)));
    all.filter(|(phase, _)| !phase.is_empty())
}

/// The phase that says that the object has failed, with its message.
pub(super) fn failed_phase(status: &Value) -> Option<String> {
    let is_failure = |phase: &str| {
        let phase = phase.to_lowercase();
        ["fail", "error", "errimage", "backoff"].iter().any(|word| phase.contains(word))
            || ["lost", "aborted", "terminated", "rolled_back"].contains(&phase.as_str())
    };
    phases(status).find(|(phase, _)| is_failure(phase)).map(quote_phase)
}

fn quote_phase((phase, message): (&str, &str)) -> String {
    quote(&format!("its phase is {phase}"), message)
}

fn reflected(item: &AggregatedStatusItem) -> Value {
    item.status.as_ref().and_then(|status| status.parse().ok()).unwrap_or_default()
}

fn has_old_pods(status: &Value) -> bool {
    let counts = status["replicas"].as_i64().zip(status["updatedReplicas"].as_i64());
    status[HOLDS_UPDATE] != true && counts.is_some_and(|(all, updated)| all > updated)
}

/// Whether a copy is healthy and has no old pods left to replace. Health alone is not enough: Karmada's agent calls a
/// Deployment of one replica healthy while its old pod stands in for a new one that never starts.
pub fn is_rolled_out(item: &AggregatedStatusItem) -> bool {
    item.health == Some(Health::Healthy) && !has_old_pods(&reflected(item))
}

/// What is wrong with a copy that isn't rolled out.
pub fn unhealthy_reason(item: &AggregatedStatusItem) -> String {
    let status = reflected(item);
    match (status[UNHEALTHY_REASON].as_str(), item.health) {
        (Some(diagnosed), _) => diagnosed.into(),
        (None, None | Some(Health::Unknown)) => {
            worst_condition(&status).unwrap_or_else(|| "its health is unknown".into())
        }
        (None, Some(_)) => describe(&status),
    }
}

/// What is wrong with a copy that a rule has found unhealthy.
pub fn describe_copy(copy: &Value) -> String {
    let mut status = copy["status"].clone();
    status.set_or_omit_at(&["generation"], copy.generation());
    describe(&status)
}

fn describe(status: &Value) -> String {
    let phase = || phases(status).next().map(quote_phase);
    failed_phase(status)
        .or_else(|| worst_condition(status))
        .or_else(|| missing_pods(status))
        .or_else(|| unobserved_generation(status))
        .or_else(|| has_old_pods(status).then(|| "its old pods have not been replaced".into()))
        .or_else(|| status.get("loadBalancer").map(|_| "it has no load balancer address yet".into()))
        .or_else(phase)
        .unwrap_or_else(|| quote_fields(status))
}

fn worst_condition(status: &Value) -> Option<String> {
    let conditions = status.list_at(&["conditions"]).iter();
    let bad = conditions.filter_map(|condition| Some((severity(condition)?, condition)));
    bad.min_by_key(|(severity, _)| *severity).map(|(_, condition)| quote_condition(condition))
}

fn missing_pods(status: &Value) -> Option<String> {
    let count = |field: &str| status.count_at(&[field]);
    for (noun, fields) in [
        ("replicas", ["specReplicas", "updatedReplicas", "readyReplicas", "availableReplicas"]),
        ("pods", ["desiredNumberScheduled", "updatedNumberScheduled", "numberReady", "numberAvailable"]),
    ] {
        let [wanted, updated, ready, available] = fields.map(count);
        if updated < wanted || ready < wanted {
            return Some(format!("of {wanted} {noun}, {updated} are updated and {ready} are ready"));
        }
        if available < wanted {
            return Some(format!("of {wanted} {noun}, {available} have been ready for long enough to be available"));
        }
    }
    let [needed, healthy] = ["desiredHealthy", "currentHealthy"].map(count);
    if healthy < needed {
        return Some(format!("it needs {needed} healthy pods, and has {healthy}"));
    }
    (status["ready"] == 0).then(|| "none of its pods is ready".into())
}

fn unobserved_generation(status: &Value) -> Option<String> {
    let generation = status["generation"].as_i64()?;
    let by_ready = status.find_condition("Ready").and_then(generation_of_condition);
    let mut named = status["observedGeneration"].as_i64().into_iter().chain(by_ready);
    named.any(|observed| observed != generation).then(|| "its controller has yet to act on its latest spec".into())
}

/// For a rule that judges by fields which mean nothing here.
fn quote_fields(status: &Value) -> String {
    let is_telling = |(name, value): &(&String, &Value)| {
        let is_scalar = value.is_string() || value.is_number() || value.is_boolean();
        is_scalar && !["generation", "resourceTemplateGeneration"].contains(&name.as_str())
    };
    let fields = status.as_object().into_iter().flatten().filter(is_telling).take(MAX_QUOTED_FIELDS);
    let fields: Vec<_> = fields.map(|(name, value)| format!("{name}={value}")).collect();
    if fields.is_empty() {
        return "its controller has not reported it ready".into();
    }
    quote("its health rule rejects its status", &fields.join(", "))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn item(health: Health, status: &Value) -> AggregatedStatusItem {
        AggregatedStatusItem { health: Some(health), status: Some(status.into()), ..Default::default() }
    }

    #[test]
    fn every_unhealthy_status_has_a_reason() {
        let down = json!({"type": "Available", "status": "False", "reason": "Down"});
        let quota = json!({"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": "quota"});
        for (status, expected) in [
            (json!({"unhealthyReason": "pod a is stuck", "conditions": [down]}), "pod a is stuck"),
            (json!({"conditions": [down, quota]}), "FailedCreate: quota"),
            (json!({"conditions": [{"type": "Ready", "status": "False"}]}), "Ready is False"),
            (json!({"specReplicas": 3, "updatedReplicas": 3}), "of 3 replicas, 3 are updated and 0 are ready"),
            (json!({"desiredNumberScheduled": 2}), "of 2 pods, 0 are updated and 0 are ready"),
            (json!({"desiredHealthy": 2, "currentHealthy": 1}), "it needs 2 healthy pods, and has 1"),
            (json!({"generation": 2, "observedGeneration": 1}), "its controller has yet to act on its latest spec"),
            (json!({"replicas": 2, "updatedReplicas": 1}), "its old pods have not been replaced"),
            (json!({"loadBalancer": {}}), "it has no load balancer address yet"),
            (json!({"phase": "Pending"}), "its phase is Pending"),
            (json!({"applicationState": {"state": "FAILED", "errorMessage": "oom"}}), "its phase is FAILED: oom"),
            (json!({"up": 0, "generation": 1}), "its health rule rejects its status: up=0"),
            (Value::Null, "its controller has not reported it ready"),
        ] {
            assert_eq!(unhealthy_reason(&item(Health::Unhealthy, &status)), expected);
        }
    }

    #[test]
    fn old_pods_hold_a_rollout_up_unless_the_update_strategy_keeps_them() {
        let mut status = json!({"replicas": 3, "updatedReplicas": 1});
        assert!(!is_rolled_out(&item(Health::Healthy, &status)));
        status[HOLDS_UPDATE] = true.into();
        assert!(is_rolled_out(&item(Health::Healthy, &status)));
    }
}
