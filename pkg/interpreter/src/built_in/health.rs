//! When a copy of each kind counts as healthy, and when its ill health is a reason to move it.

use keelson_core::{object::ObjectExt, status::is_current};
use serde_json::Value;

use super::kind::Kind;
use crate::update_strategy::{has_old_pods, has_rolled_out};

/// `None` for a kind that has no health rule.
pub(super) fn is_healthy(copy: &Value) -> Option<bool> {
    let status = &copy["status"];
    Some(match Kind::of(copy) {
        Kind::Deployment => is_serving(copy)? && !has_old_pods(copy),
        Kind::Pod => is_serving(copy)? && (is_current(copy) || status["phase"] == "Succeeded"),
        Kind::PodDisruptionBudget => is_serving(copy)? && is_observed(copy),
        Kind::Job => is_job_healthy(copy),
        Kind::PersistentVolume => status["phase"] != "Failed",
        Kind::Crd => status.is_condition_true("Established"),
        Kind::ApiService => status.is_condition_true("Available"),
        _ => is_serving(copy)?,
    })
}

/// Whether the copy does its job, perhaps at an earlier generation. Only a copy that doesn't is failed over. `None` for
/// a kind that never is: a failed Job, for one, would run a second time.
pub(super) fn is_serving(copy: &Value) -> Option<bool> {
    let status = &copy["status"];
    let count = |field| status.count_at(&[field]);
    let has_address = || {
        let mut entries = status.list_at(&["loadBalancer", "ingress"]).iter();
        entries.any(|entry| !entry["ip"].is_zero_value() || !entry["hostname"].is_zero_value())
    };
    Some(match Kind::of(copy) {
        Kind::Deployment | Kind::StatefulSet => {
            has_rolled_out(copy, copy.spec_replicas(), "updatedReplicas", "availableReplicas")
        }
        Kind::DaemonSet => {
            has_rolled_out(copy, count("desiredNumberScheduled"), "updatedNumberScheduled", "numberAvailable")
        }
        Kind::ReplicaSet => is_observed(copy) && count("availableReplicas") >= copy.spec_replicas(),
        Kind::Pod => {
            status["phase"] == "Succeeded" || (status["phase"] == "Running" && status.is_condition_true("Ready"))
        }
        Kind::Service => copy["spec"]["type"] != "LoadBalancer" || has_address(),
        Kind::Ingress => has_address(),
        Kind::PersistentVolumeClaim => status["phase"] == "Bound",
        Kind::PodDisruptionBudget => count("currentHealthy") >= count("desiredHealthy"),
        _ => return None,
    })
}

fn is_observed(copy: &Value) -> bool {
    copy.int_at(&["status", "observedGeneration"]) == copy.generation()
}

/// A Job is unhealthy once it is bound to fail, and while it should run and its controller counts no ready pod.
fn is_job_healthy(job: &Value) -> bool {
    let has_any = |names: [&str; 2]| names.iter().any(|name| job["status"].is_condition_true(name));
    if has_any(["Failed", "FailureTarget"]) {
        return false;
    }
    let is_paused = job["spec"]["suspend"] == true || job["spec"]["parallelism"] == 0;
    has_any(["Complete", "SuccessCriteriaMet"]) || is_paused || job["status"]["ready"] != 0
}

/// Judges a kind that has no rule by the conventions that Flux and Helm go by. A copy that follows none is healthy.
pub(crate) fn is_healthy_by_convention(copy: &Value) -> bool {
    let status = &copy["status"];
    is_current(copy)
        && !status.is_condition_true("Stalled")
        && !status.is_condition_true("Reconciling")
        && status.find_condition("Ready").is_none_or(|ready| ready["status"] == "True")
}
