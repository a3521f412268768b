//! The order in which workloads start and upgrade, and what holds one up.
//!
//! Every object is written at once. A Deployment whose turn has not come is written paused: it starts no pod that
//! would only crash, and the controllers never get ahead of their API server's version.

use std::fmt;

use keelson_api::keys::annotation::FINGERPRINT;
use keelson_core::object::ObjectExt;
use serde_json::Value;

use crate::{
    Error,
    control_plane::{Component, ControlPlane},
    server::{POD, Server, find, labelled},
};

/// What a control plane is waiting for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WaitReason {
    /// Names the step, and stays the same for as long as the step lasts.
    pub step: String,
    pub detail: String,
}

impl WaitReason {
    pub(crate) fn new(step: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { step: step.into(), detail: detail.into() }
    }
}

impl fmt::Display for WaitReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.step, self.detail)
    }
}

fn workload<'a>(control_plane: &ControlPlane, component: Component, stored: &'a [Value]) -> Option<&'a Value> {
    let kind = if component == Component::Etcd { "StatefulSet" } else { "Deployment" };
    find(stored, kind, &control_plane.identity.object(component.suffix()))
}

fn status_count(workload: &Value, field: &str) -> u64 {
    workload["status"][field].as_u64().unwrap_or_default()
}

fn is_paused(workload: &Value) -> bool {
    workload["spec"]["paused"] == true
}

fn updates_on_delete(workload: &Value) -> bool {
    workload["spec"]["updateStrategy"]["type"] == "OnDelete"
}

/// Whether no pod of an earlier version is left, or none is to be replaced.
fn is_updated(workload: &Value) -> bool {
    let is_observed = workload["metadata"]["generation"].as_u64() <= Some(status_count(workload, "observedGeneration"));
    let is_replaced =
        updates_on_delete(workload) || status_count(workload, "updatedReplicas") >= status_count(workload, "replicas");
    is_observed && is_replaced && !is_paused(workload)
}

/// Whether the components that depend on this one may start. An etcd member is ready only with a quorum, so one is
/// enough.
pub(crate) fn is_serving(control_plane: &ControlPlane, component: Component, stored: &[Value]) -> bool {
    control_plane.workload(component).is_none()
        || workload(control_plane, component, stored).is_some_and(|workload| {
            status_count(workload, "readyReplicas") > 0 && (component == Component::Etcd || is_updated(workload))
        })
}

/// Sets `paused` in a Deployment that must wait, and clears it in a stored one that need not. `desired` must already
/// have its fingerprint annotation.
pub(crate) fn set_paused(control_plane: &ControlPlane, desired: &mut Value, stored: &[Value]) {
    if desired.kind() != "Deployment" {
        return;
    }
    let Some(component) = Component::of(desired) else { return };
    let prerequisite = if component == Component::ApiServer { Component::Etcd } else { Component::ApiServer };
    let current = workload(control_plane, component, stored);
    let has_changed = current
        .is_none_or(|current| is_paused(current) || current.annotation(FINGERPRINT) != desired.annotation(FINGERPRINT));
    let must_wait = has_changed && !is_serving(control_plane, prerequisite, stored);
    if must_wait || current.is_some_and(is_paused) {
        desired["spec"]["paused"] = must_wait.into();
    }
}

/// Deletes the outdated etcd pods that have never run, which have no data to lose and may have a bad image. The
/// StatefulSet of an etcd on emptyDir replaces no pod by itself.
pub(crate) async fn replace_unstarted(
    host: &Server,
    control_plane: &ControlPlane,
    stored: &[Value],
) -> Result<(), Error> {
    let Some(set) = workload(control_plane, Component::Etcd, stored).filter(|set| updates_on_delete(set)) else {
        return Ok(());
    };
    let Some(latest) = set["status"]["updateRevision"].as_str() else { return Ok(()) };
    for pod in host.list(POD, set.namespace(), &labelled(&control_plane.identity.labels_of(Component::Etcd))).await? {
        if has_never_run(&pod) && pod.label("controller-revision-hash").is_some_and(|revision| revision != latest) {
            host.delete_unchanged(&pod).await?;
        }
    }
    Ok(())
}

/// A kubelet starts a pod without waiting for its status to be stored, so a pod that has a node and no status may be
/// running.
fn has_never_run(pod: &Value) -> bool {
    let containers = pod["status"]["containerStatuses"].as_array().map_or(&[][..], Vec::as_slice);
    let awaits_first_start = |container: &Value| {
        container["state"]["waiting"].is_object()
            && container["lastState"]["terminated"].is_null()
            && container["restartCount"].as_u64().unwrap_or_default() == 0
    };
    let has_node = !pod.str_at(&["spec", "nodeName"]).is_empty();
    if containers.is_empty() { !has_node } else { containers.iter().all(awaits_first_start) }
}

/// The first of `components` that is not wholly rolled out and ready.
pub(crate) async fn first_unready(
    host: &Server,
    control_plane: &ControlPlane,
    components: &[Component],
    stored: &[Value],
) -> Result<Option<WaitReason>, Error> {
    for &component in components {
        let Some((wanted, workload)) =
            control_plane.workload(component).zip(workload(control_plane, component, stored))
        else {
            continue;
        };
        let ready = status_count(workload, "readyReplicas");
        let progress = if ready < wanted.replicas.into() {
            format!("{ready} of {} pods are ready", wanted.replicas)
        } else if !is_updated(workload) {
            "its pods are being replaced".into()
        } else {
            continue;
        };
        let pods =
            host.list(POD, workload.namespace(), &labelled(&control_plane.identity.labels_of(component))).await?;
        let problem =
            pods.iter().find_map(pod_problem).or_else(|| condition_message(workload, "ReplicaFailure", "True"));
        let detail = problem.map_or(progress.clone(), |problem| format!("{progress}; {problem}"));
        return Ok(Some(WaitReason::new(workload.name(), detail)));
    }
    Ok(None)
}

/// Why a pod doesn't run, if its status gives a reason.
pub(crate) fn pod_problem(pod: &Value) -> Option<String> {
    let mut containers = pod["status"]["containerStatuses"].as_array().into_iter().flatten();
    let waiting = containers.find_map(|container| container["state"]["waiting"]["reason"].as_str());
    let cause = waiting.map(|reason| format!("is in {reason}"));
    let cause = cause.or_else(|| Some(format!("has no node: {}", condition_message(pod, "PodScheduled", "False")?)))?;
    Some(format!("the pod {} {cause}", pod.name()))
}

fn condition_message(object: &Value, condition: &str, status: &str) -> Option<String> {
    let mut conditions = object["status"]["conditions"].as_array()?.iter();
    Some(conditions.find(|entry| entry["type"] == condition && entry["status"] == status)?.str_at(&["message"]).into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_has_never_run_only_if_it_has_no_node_or_its_kubelet_says_so() {
        let waiting = json!({"waiting": {"reason": "ImagePullBackOff"}});
        let ended = json!({"terminated": {"exitCode": 1}});
        for (node, containers, expected) in [
            (None, json!(null), true),
            (Some("a"), json!([{"state": waiting, "lastState": {}, "restartCount": 0}]), true),
            (Some("a"), json!(null), false),
            (Some("a"), json!([]), false),
            (Some("a"), json!([{"state": {"running": {}}}]), false),
            (Some("a"), json!([{"state": ended}]), false),
            (Some("a"), json!([{"state": waiting, "lastState": ended}]), false),
            (Some("a"), json!([{"state": waiting, "lastState": {}, "restartCount": 1}]), false),
            (Some("a"), json!([{"state": waiting}, {"state": {"running": {}}}]), false),
        ] {
            let pod = json!({"spec": {"nodeName": node}, "status": {"containerStatuses": containers}});
            assert_eq!(has_never_run(&pod), expected, "{pod}");
        }
    }
}
