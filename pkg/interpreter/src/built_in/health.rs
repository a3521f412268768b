use keelson_core::object::ObjectExt;
use serde_json::Value;

use super::{fields::Fields, kind::Kind};

pub(super) fn is_healthy(copy: &Value) -> Option<bool> {
    let status = &copy["status"];
    let observed = status.integer("observedGeneration") == copy.generation();
    let rolled_out = |wanted: i32, updated: &str, available: &str| {
        observed && (wanted..=status.count(available)).contains(&status.count(updated))
    };
    let has_address = || {
        let mut entries = status.list_at(&["loadBalancer", "ingress"]).iter();
        entries.any(|entry| !entry["ip"].is_zero() || !entry["hostname"].is_zero())
    };
    Some(match Kind::of(copy) {
        Kind::Deployment | Kind::StatefulSet => rolled_out(copy.size(), "updatedReplicas", "availableReplicas"),
        Kind::DaemonSet => {
            rolled_out(status.count("desiredNumberScheduled"), "updatedNumberScheduled", "numberAvailable")
        }
        Kind::ReplicaSet => observed && status.count("availableReplicas") >= copy.size(),
        Kind::Pod => status["phase"] == "Succeeded" || (status["phase"] == "Running" && status.holds("Ready")),
        Kind::Service => copy["spec"]["type"] != "LoadBalancer" || has_address(),
        Kind::Ingress => has_address(),
        Kind::VolumeClaim => status["phase"] == "Bound",
        Kind::DisruptionBudget => status.count("currentHealthy") >= status.count("desiredHealthy"),
        _ => return None,
    })
}
