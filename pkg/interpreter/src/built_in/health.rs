//! When a copy of each kind counts as healthy.

use keelson_core::object::ObjectExt;
use serde_json::Value;

use super::kind::Kind;

/// `None` for a kind that has no health rule.
pub(super) fn is_healthy(copy: &Value) -> Option<bool> {
    let status = &copy["status"];
    let observed = status.int_at(&["observedGeneration"]) == copy.generation();
    let rolled_out = |wanted: i32, updated: &str, available: &str| {
        observed && (wanted..=status.count_at(&[available])).contains(&status.count_at(&[updated]))
    };
    let has_address = || {
        let mut entries = status.list_at(&["loadBalancer", "ingress"]).iter();
        entries.any(|entry| !entry["ip"].is_zero_value() || !entry["hostname"].is_zero_value())
    };
    Some(match Kind::of(copy) {
        Kind::Deployment | Kind::StatefulSet => {
            rolled_out(copy.spec_replicas(), "updatedReplicas", "availableReplicas")
        }
        Kind::DaemonSet => {
            rolled_out(status.count_at(&["desiredNumberScheduled"]), "updatedNumberScheduled", "numberAvailable")
        }
        Kind::ReplicaSet => observed && status.count_at(&["availableReplicas"]) >= copy.spec_replicas(),
        Kind::Pod => {
            status["phase"] == "Succeeded" || (status["phase"] == "Running" && status.is_condition_true("Ready"))
        }
        Kind::Service => copy["spec"]["type"] != "LoadBalancer" || has_address(),
        Kind::Ingress => has_address(),
        Kind::PersistentVolumeClaim => status["phase"] == "Bound",
        Kind::PodDisruptionBudget => status.count_at(&["currentHealthy"]) >= status.count_at(&["desiredHealthy"]),
        _ => return None,
    })
}
