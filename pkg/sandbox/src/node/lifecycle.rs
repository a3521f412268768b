//! The life of a pod whose containers start at once and never fail, unless an image is from a `.invalid` registry.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    net::Ipv4Addr,
};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Container, Pod};
use kube::ResourceExt;
use serde_json::{Value, json};

pub(super) const TIME_FORMAT: &str = "%Y-%m-%dT%H:%M:%SZ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Bind,
    Enter(Phase),
    Remove,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Unpullable,
    Running,
    Succeeded,
}

/// What `node` should do for the pod now. Selectors, affinities and resource requests play no part.
pub(super) fn next_step(pod: &Pod, node: &str) -> Option<Step> {
    let spec = pod.spec.as_ref()?;
    let deleting = pod.metadata.deletion_timestamp.is_some();
    let Some(bound_to) = spec.node_name.as_deref() else {
        let gated = spec.scheduling_gates.as_ref().is_some_and(|gates| !gates.is_empty());
        return (!gated && !deleting).then_some(Step::Bind);
    };
    if bound_to != node {
        return None;
    }
    let of_job = pod.owner_references().iter().any(|owner| owner.kind == "Job" && owner.api_version == "batch/v1");
    match pod.status.as_ref().and_then(|status| status.phase.as_deref()).unwrap_or("Pending") {
        "Pending" if !deleting && spec.containers.iter().any(is_unpullable) => {
            let is_reported = pod.status.as_ref().is_some_and(|status| status.container_statuses.is_some());
            (!is_reported).then_some(Step::Enter(Phase::Unpullable))
        }
        "Pending" if !deleting => Some(Step::Enter(Phase::Running)),
        // A Job may hold a deleted pod by its finalizer until the pod has ended.
        "Pending" | "Running" if of_job => Some(Step::Enter(Phase::Succeeded)),
        _ if deleting && pod.metadata.deletion_grace_period_seconds != Some(0) => Some(Step::Remove),
        _ => None,
    }
}

/// No host has a name under `.invalid`, so a real kubelet would fail too.
fn is_unpullable(container: &Container) -> bool {
    container
        .image
        .as_deref()
        .and_then(|image| image.split_once('/'))
        .is_some_and(|(host, _)| host.ends_with(".invalid"))
}

pub(super) fn status(pod: &Pod, phase: Phase, now: Timestamp) -> Value {
    let now = now.strftime(TIME_FORMAT).to_string();
    let running = phase == Phase::Running;
    let condition = |kind: &str, holds: bool| json!({"type": kind, "status": if holds { "True" } else { "False" }, "lastTransitionTime": now});
    let container = |container: &Container, running: bool| {
        let state = if running {
            json!({"running": {"startedAt": now}})
        } else if phase == Phase::Unpullable {
            json!({"waiting": {"reason": "ImagePullBackOff", "message": "The image's registry does not exist."}})
        } else {
            json!({"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": now, "finishedAt": now}})
        };
        let name = &container.name;
        let image = &container.image;
        json!({"name": name, "image": image, "ready": running, "started": running, "state": state})
    };
    let containers = pod.spec.iter().flat_map(|spec| &spec.containers);
    let init_containers = pod.spec.iter().flat_map(|spec| spec.init_containers.iter().flatten());
    let is_sidecar = |container: &Container| container.restart_policy.as_deref() == Some("Always");
    let address = address(pod).to_string();
    json!({
        "phase": match phase {
            Phase::Unpullable => "Pending",
            Phase::Running => "Running",
            Phase::Succeeded => "Succeeded",
        },
        "startTime": now,
        "podIP": address,
        "podIPs": [{"ip": address}],
        "conditions": [condition("Initialized", true), condition("ContainersReady", running), condition("Ready", running)],
        "containerStatuses": containers.map(|each| container(each, running)).collect::<Value>(),
        "initContainerStatuses": init_containers.map(|each| container(each, running && is_sidecar(each))).collect::<Value>(),
    })
}

/// An address in 127.128.0.0/10, drawn from the UID so that nothing need be remembered. No traffic depends on it, so a
/// rare clash does no harm.
fn address(pod: &Pod) -> Ipv4Addr {
    let mut hasher = DefaultHasher::new();
    pod.metadata.uid.hash(&mut hasher);
    let [a, b, c, ..] = hasher.finish().to_le_bytes();
    Ipv4Addr::new(127, 128 + a % 64, b, c)
}

#[cfg(test)]
mod tests {
    use super::{Phase::*, Step::*, *};

    #[test]
    fn a_pod_is_bound_run_and_removed_in_turn() {
        let plain = json!({});
        let here = json!({"nodeName": "here"});
        let deleting =
            |grace: i64| json!({"deletionTimestamp": "2026-01-01T00:00:00Z", "deletionGracePeriodSeconds": grace});
        let of_job = json!({"ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "name": "j", "uid": "1"}]});
        for (metadata, spec, phase, expected) in [
            (&plain, &plain, "Pending", Some(Bind)),
            (&plain, &json!({"schedulingGates": [{"name": "wait"}]}), "Pending", None),
            (&plain, &json!({"nodeName": "elsewhere"}), "Pending", None),
            (&plain, &here, "Pending", Some(Enter(Running))),
            (&plain, &here, "Running", None),
            (&of_job, &here, "Running", Some(Enter(Succeeded))),
            (&of_job, &here, "Succeeded", None),
            (&deleting(0), &plain, "Pending", None),
            (&deleting(30), &here, "Pending", Some(Remove)),
            (&deleting(30), &here, "Running", Some(Remove)),
            (&deleting(0), &here, "Running", None),
        ] {
            let pod = json!({"metadata": metadata, "spec": spec, "status": {"phase": phase}});
            assert_eq!(next_step(&serde_json::from_value(pod.clone()).unwrap(), "here"), expected, "{pod}");
        }
    }
}
