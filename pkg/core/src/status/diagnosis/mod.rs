//! Tells a copy that is in trouble from one that is only starting, and names the cause.
//!
//! The evidence is the copy's own status, its pods, and the member's Warning events. The executor reads them.

mod pods;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use keelson_api::{meta::Condition, work::DEGRADED};
use serde_json::Value;

pub use self::pods::{is_pod_of, longest_in_setup, pod_problem, pod_selector, setup_problem, slow_start};
use super::{
    generation::{is_condition_current, is_current},
    reason::{Severity, failed_phase, quote, quote_condition, severity},
};
use crate::object::ObjectExt;

/// The words in a condition's reason by which a controller says that it is still at work.
const PROGRESS_WORDS: [&str; 14] = [
    "progress",
    "reconciling",
    "pending",
    "waiting",
    "starting",
    "creating",
    "initializ",
    "provisioning",
    "installing",
    "deploying",
    "updating",
    "upgrading",
    "issuing",
    "notready",
];

/// Why a copy is unhealthy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The class of the cause, as a condition's reason.
    pub reason: &'static str,
    pub message: String,
}

impl Problem {
    const IMAGE_PULL: &str = "ImagePullFailed";

    pub fn to_condition(&self) -> Condition {
        Condition::new(DEGRADED, true, self.reason, &self.message)
    }

    /// Whether `stored` says this already. A kubelet alternates between two texts for an image that it can't pull, and
    /// each change of text would cost writes and a Warning, so there only the pod and the container count.
    pub fn is_told_by(&self, stored: &Condition) -> bool {
        let is_same_container = self.message.split(": ").next() == stored.message.split(": ").next();
        stored.reason == self.reason
            && (stored.message == self.message || (self.reason == Self::IMAGE_PULL && is_same_container))
    }
}

fn current_condition(copy: &Value, wanted: Severity) -> Option<&Value> {
    let mut conditions = copy.list_at(&["status", "conditions"]).iter();
    conditions.find(|condition| severity(condition) == Some(wanted) && is_condition_current(copy, condition))
}

/// A failure that the copy's controller has declared. It needs no waiting, and no other evidence.
pub fn declared_failure(copy: &Value) -> Option<Problem> {
    let message = match current_condition(copy, Severity::Failed) {
        Some(condition) => quote_condition(condition),
        None if is_current(copy) => failed_phase(&copy["status"])?,
        None => return None,
    };
    Some(Problem { reason: "Failed", message })
}

/// What the copy's conditions say that may also be true of one that is starting. `is_overdue` says that it has had long
/// enough to start.
pub fn lasting_condition(copy: &Value, is_overdue: bool) -> Option<Problem> {
    if let Some(condition) = current_condition(copy, Severity::TimedOut) {
        return Some(Problem { reason: "TimedOut", message: quote_condition(condition) });
    }
    // A workload is unavailable whenever its pods start, and they say more.
    if has_pods(copy) {
        return None;
    }
    let condition = current_condition(copy, Severity::NotReady)?;
    let reason = condition.str_at(&["reason"]).to_lowercase();
    let is_at_work = PROGRESS_WORDS.iter().any(|word| reason.contains(word)) && !reason.contains("fail");
    (is_overdue || !is_at_work).then(|| Problem { reason: "NotReady", message: quote_condition(condition) })
}

fn has_pods(copy: &Value) -> bool {
    is_pod(copy) || pod_selector(copy).is_some()
}

pub fn is_pod(copy: &Value) -> bool {
    copy.group_kind() == ("", "Pod")
}

/// Whether a closer look at an unhealthy copy could find a cause. Until the member's controller has acted on a
/// workload there is none to find, so a fan-out costs no reads.
pub fn may_have_cause(copy: &Value) -> bool {
    if pod_selector(copy).is_some() {
        return copy["status"].as_object().into_iter().flatten().any(|(_, value)| !value.is_zero_value());
    }
    is_pod(copy) || is_explained_by_events(copy) || lasting_condition(copy, true).is_some()
}

/// Whether the copy waits for something whose failure its controller reports only as an event.
pub fn is_explained_by_events(copy: &Value) -> bool {
    let count = |field| copy.count_at(&["status", field]);
    match copy.group_kind() {
        ("", "PersistentVolumeClaim" | "Service") | ("networking.k8s.io", "Ingress") => true,
        ("batch", "Job") => count("active") == 0,
        (_, "DaemonSet") => count("currentNumberScheduled") < count("desiredNumberScheduled"),
        (_, "StatefulSet") => count("replicas") < copy.spec_replicas(),
        _ => false,
    }
}

/// The latest of the copy's Warning events, such as a quota's refusal of a pod. One from before the newest of its
/// `pods` is about something that has passed.
pub fn event_problem(warnings: &[Value], pods: &[Value]) -> Option<Problem> {
    let newest_pod = pods.iter().filter_map(created_at).max();
    let event = latest(warnings).filter(|event| last_seen(event) >= newest_pod)?;
    Some(Problem { reason: "ControllerWarning", message: quote_event(event) })
}

fn latest(events: &[Value]) -> Option<&Value> {
    events.iter().max_by_key(|event| last_seen(event))
}

fn quote_event(event: &Value) -> String {
    quote(event.str_at(&["reason"]), event.str_at(&["message"]))
}

/// The two Event APIs fill in different fields.
fn last_seen(event: &Value) -> Option<Timestamp> {
    let paths: [&[&str]; 3] = [&["series", "lastObservedTime"], &["lastTimestamp"], &["eventTime"]];
    paths.into_iter().find_map(|path| event.str_at(path).parse().ok()).or_else(|| created_at(event))
}

fn created_at(object: &Value) -> Option<Timestamp> {
    object.str_at(&["metadata", "creationTimestamp"]).parse().ok()
}
