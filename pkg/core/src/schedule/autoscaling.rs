//! Workloads that an autoscaler sizes in each member.

use keelson_api::work::{FULLY_APPLIED, Health, ResourceBinding, TargetCluster};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    object::{Gvk, ObjectExt, ObjectId},
    schedule,
    status::ClusterItems,
};

pub const KIND: &str = "HorizontalPodAutoscaler";

/// The workload that an autoscaler sizes.
pub fn target_of(autoscaler: &Value) -> ObjectId {
    let field = |name| autoscaler.str_at(&["spec", "scaleTargetRef", name]);
    let gvk = Gvk::new(field("apiVersion"), field("kind"));
    ObjectId { gvk, namespace: autoscaler.namespace().into(), name: field("name").into() }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Counts {
    replicas: i32,
    /// Karmada's agent doesn't report this field.
    spec_replicas: Option<i32>,
}

/// How many replicas the members have settled on for a divided Deployment whose template has `template_replicas`.
///
/// `None` while any count is missing, stale or in motion. A rollout's surge, or a copy that is still starting, would
/// otherwise be written to the template and divided again.
pub fn settled_total(binding: &ResourceBinding, template_replicas: i32) -> Option<i32> {
    let spec = &binding.spec;
    let status = binding.status.as_ref()?;
    let is_current = spec.replicas == template_replicas
        && Some(status.scheduler_observed_generation) == binding.metadata.generation
        && status.conditions.is_true(FULLY_APPLIED)
        && status.aggregated_status.len() == spec.clusters.len();
    if !is_current || !schedule::is_divided(spec) {
        return None;
    }
    let items = ClusterItems::of(Some(binding));
    let count = |target: &TargetCluster| {
        let item = items.get(&target.name)?;
        let Counts { replicas, spec_replicas } = item.status.as_ref()?.parse().ok()?;
        let is_steady = item.health != Some(Health::Unknown) && spec_replicas.is_none_or(|size| size == replicas);
        (is_steady && replicas > 0).then_some(replicas)
    };
    spec.clusters.iter().try_fold(0_i32, |sum, target| sum.checked_add(count(target)?)).filter(|&sum| sum > 0)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn the_total_counts_only_once_every_member_has_settled() {
        let second = |status: Value, health: &str| {
            let first = json!({"clusterName": "m1", "status": {"replicas": 5, "specReplicas": 5}, "health": "Healthy"});
            json!({"status": {"aggregatedStatus": [first, {"clusterName": "m2", "status": status, "health": health}]}})
        };
        let duplicated = json!({"spec": {"placement": {"replicaScheduling": null}}});
        for (change, total) in [
            (json!({}), Some(7)),
            (second(json!({"replicas": 3, "specReplicas": 2}), "Healthy"), None),
            (second(json!({"replicas": 0}), "Healthy"), None),
            (second(json!({"replicas": 2}), "Unknown"), None),
            (second(json!({"replicas": i32::MAX}), "Healthy"), None),
            (json!({"metadata": {"generation": 3}}), None),
            (json!({"spec": {"replicas": 6}}), None),
            (duplicated, None),
        ] {
            let applied = json!({"type": "FullyApplied", "status": "True", "reason": "", "message": "",
                                 "lastTransitionTime": "2026-01-01T00:00:00Z"});
            let mut binding = json!({
                "metadata": {"generation": 2},
                "spec": {"resource": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "replicas": 4,
                         "placement": {"replicaScheduling": {}}, "clusters": [{"name": "m1"}, {"name": "m2"}]},
                "status": {"schedulerObservedGeneration": 2, "conditions": [applied]},
            });
            json_patch::merge(&mut binding, &second(json!({"replicas": 2}), "Healthy"));
            json_patch::merge(&mut binding, &change);
            assert_eq!(settled_total(&serde_json::from_str(&binding.to_string()).unwrap(), 4), total, "{change}");
        }
    }
}
