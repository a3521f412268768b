//! Finds a copy's pods, and what keeps one from running.

use jiff::{SignedDuration, Timestamp};
use keelson_api::meta::{LabelSelector, Requirement};
use serde::Deserialize;
use serde_json::Value;

use super::{Problem, created_at, latest, quote_event};
use crate::{object::ObjectExt, status::reason::quote};

/// How long a pod may wait for its volumes and its network before its events are read.
const SETUP_TIME: SignedDuration = SignedDuration::from_secs(30);
/// How long a pod that shows no fault may take to become ready.
const START_TIME: SignedDuration = SignedDuration::from_mins(5);
/// A container that has failed this often is in a crash loop, even at a moment when it runs.
const CRASH_LOOP_RESTARTS: i32 = 3;

/// The label selector of a workload's pods, as a query. `None` for a copy that makes no pods, or doesn't say which.
pub fn pod_selector(copy: &Value) -> Option<String> {
    copy["spec"].get("template")?;
    let selector = LabelSelector::deserialize(&copy["spec"]["selector"]).ok()?;
    let expression = |Requirement { key, operator, values }: &Requirement| match operator.as_str() {
        "In" => format!("{key} in ({})", values.join(",")),
        "NotIn" => format!("{key} notin ({})", values.join(",")),
        "DoesNotExist" => format!("!{key}"),
        _ => key.clone(),
    };
    let labels = selector.match_labels.iter().map(|(key, value)| format!("{key}={value}"));
    let terms: Vec<_> = labels.chain(selector.match_expressions.iter().map(expression)).collect();
    (!terms.is_empty()).then(|| terms.join(","))
}

/// Whether a pod that the copy's selector matches is the copy's, and is meant to run. Selectors can overlap.
///
/// An owner in between, such as a ReplicaSet, is known by its name, which saves reading it.
pub fn is_pod_of(copy: &Value, pod: &Value) -> bool {
    let is_ours = |owner: &Value| {
        let suffix = owner.str_at(&["name"]).strip_prefix(copy.name()).and_then(|rest| rest.strip_prefix('-'));
        match copy.group_kind() {
            _ if owner["uid"] == copy.uid() => true,
            ("apps", "Deployment") => owner["kind"] == "ReplicaSet" && suffix.is_some_and(|hash| !hash.contains('-')),
            ("apps" | "batch", _) => false,
            _ => suffix.is_some(),
        }
    };
    !pod.is_deleting() && pod.list_at(&["metadata", "ownerReferences"]).iter().any(is_ours)
}

/// The fault that a pod's status shows. `None` for a pod that is well, or is only starting.
pub fn pod_problem(pod: &Value) -> Option<Problem> {
    let status = &pod["status"];
    let scheduled = status.find_condition("PodScheduled");
    if let Some(condition) = scheduled.filter(|it| it["status"] == "False" && it["reason"] == "Unschedulable") {
        let message = quote(&format!("pod {} is Unschedulable", pod.name()), condition.str_at(&["message"]));
        return Some(Problem { reason: "Unschedulable", message });
    }
    let lists = ["initContainerStatuses", "containerStatuses"].into_iter();
    lists.flat_map(|list| status.list_at(&[list])).find_map(|container| container_problem(pod, container))
}

/// A container's termination message is left out: it can hold the end of its log, and so a Secret.
fn container_problem(pod: &Value, container: &Value) -> Option<Problem> {
    let subject = format!("pod {}, container {}", pod.name(), container.str_at(&["name"]));
    let waiting = container.at(&["state", "waiting"]);
    let last_exit = container.at(&["lastState", "terminated"]);
    let state = waiting.str_at(&["reason"]);
    let reason = match state {
        "ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" | "InvalidImageName" | "ImageInspectError" => {
            Problem::IMAGE_PULL
        }
        "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => "ContainerNotStarted",
        _ if state == "CrashLoopBackOff" || is_between_crashes(container) => {
            let mut message = format!("{subject}: CrashLoopBackOff");
            if let Some(code) = last_exit["exitCode"].as_i64() {
                message +=
                    &format!(": it last exited with {}", quote(&format!("code {code}"), last_exit.str_at(&["reason"])));
            }
            return Some(Problem { reason: "CrashLoop", message });
        }
        _ => return None,
    };
    Some(Problem { reason, message: format!("{subject}: {}", quote(state, waiting.str_at(&["message"]))) })
}

/// The kubelet shows CrashLoopBackOff only while it waits to start the container again.
fn is_between_crashes(container: &Value) -> bool {
    container["ready"] != true
        && container.count_at(&["restartCount"]) >= CRASH_LOOP_RESTARTS
        && container.int_at(&["lastState", "terminated", "exitCode"]) != 0
}

fn is_older_than(pod: &Value, age: SignedDuration, now: Timestamp) -> bool {
    created_at(pod).is_some_and(|created| now.duration_since(created) >= age)
}

/// The pod that has had a node for longest and has yet to start, if that is long enough to ask its events why.
pub fn longest_in_setup(pods: &[Value], now: Timestamp) -> Option<&Value> {
    let is_in_setup = |pod: &&Value| pod["status"]["phase"] == "Pending" && !pod["spec"]["nodeName"].is_zero_value();
    let oldest = pods.iter().filter(is_in_setup).min_by_key(|pod| created_at(pod))?;
    is_older_than(oldest, SETUP_TIME, now).then_some(oldest)
}

/// What a pod's Warning events say keeps it from starting, such as a Secret that can't be mounted.
pub fn setup_problem(pod: &Value, warnings: &[Value]) -> Option<Problem> {
    let event = latest(warnings).filter(|event| event["reason"] != "FailedScheduling")?;
    Some(Problem { reason: "PodNotStarted", message: format!("pod {}: {}", pod.name(), quote_event(event)) })
}

/// A pod that is long past its start and is not ready, as when its readiness probe fails.
pub fn slow_start(pod: &Value, now: Timestamp) -> Option<Problem> {
    let status = &pod["status"];
    let has_ended = ["Succeeded", "Failed"].contains(&status.str_at(&["phase"]));
    if has_ended || status.is_condition_true("Ready") || !is_older_than(pod, START_TIME, now) {
        return None;
    }
    let detail = status.find_condition("Ready").map_or("", |ready| ready.str_at(&["message"]));
    Some(Problem { reason: "PodNotReady", message: quote(&format!("pod {} is not ready", pod.name()), detail) })
}
