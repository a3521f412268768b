//! The defaults that Karmada's admission and its Cluster server fill in. Each function is idempotent.

use keelson_api::{
    cluster::{ClusterSpec, ResourceModel, ResourceModelRange},
    meta::{Quantity, TaintEffect, Time},
    policy::{DivisionPreference, Placement, PropagationSpec, PurgeMode, ReplicaSchedulingType, SpreadField},
};

const GRACE_PERIOD_SECONDS: i32 = 600;

const UNBOUNDED: &str = "9223372036854775807";
/// The bounds between the grades of the default resource models.
const CPU_BOUNDS: [&str; 10] = ["0", "1", "2", "4", "8", "16", "32", "64", "128", UNBOUNDED];
const MEMORY_BOUNDS: [&str; 10] = ["0", "4Gi", "16Gi", "32Gi", "64Gi", "128Gi", "256Gi", "512Gi", "1Ti", UNBOUNDED];

/// The spec with its defaults filled in. `namespace` is the policy's own.
pub fn propagation_spec(spec: &PropagationSpec, namespace: Option<&str>) -> PropagationSpec {
    let mut spec = PropagationSpec { placement: placement(&spec.placement), ..spec.clone() };
    for selector in &mut spec.resource_selectors {
        if selector.namespace.is_empty() {
            selector.namespace = namespace.unwrap_or_default().into();
        }
        // A ServiceImport is useless without the Service that is derived from it.
        spec.propagate_deps |=
            selector.kind == "ServiceImport" && selector.api_version == "multicluster.x-k8s.io/v1alpha1";
    }
    if let Some(application) = spec.failover.as_mut().and_then(|failover| failover.application.as_mut())
        && is_graceful(application.purge_mode)
    {
        application.grace_period_seconds.get_or_insert(GRACE_PERIOD_SECONDS);
    }
    spec
}

pub(crate) fn is_graceful(mode: PurgeMode) -> bool {
    matches!(mode, PurgeMode::Gracefully | PurgeMode::Graciously)
}

pub fn placement(placement: &Placement) -> Placement {
    let mut placement = placement.clone();
    for constraint in &mut placement.spread_constraints {
        if constraint.spread_by_label.is_empty() {
            constraint.spread_by_field.get_or_insert(SpreadField::Cluster);
        }
        if constraint.min_groups == 0 {
            constraint.min_groups = 1;
        }
    }
    if let Some(scheduling) = &mut placement.replica_scheduling
        && scheduling.replica_scheduling_type == ReplicaSchedulingType::Divided
    {
        scheduling.replica_division_preference.get_or_insert(DivisionPreference::Weighted);
    }
    placement
}

pub fn cluster_spec(spec: &mut ClusterSpec, now: Time) {
    if spec.zones.is_empty() && !spec.zone.is_empty() {
        spec.zones.push(std::mem::take(&mut spec.zone));
    }
    for taint in spec.taints.iter_mut().filter(|taint| taint.effect == TaintEffect::NoExecute) {
        taint.time_added.get_or_insert(now);
    }
    if spec.resource_models.is_empty() {
        spec.resource_models = default_resource_models();
    }
    cover_every_size(&mut spec.resource_models);
}

fn default_resource_models() -> Vec<ResourceModel> {
    let range = |name: &str, bounds: &[&str]| ResourceModelRange {
        name: name.into(),
        min: Quantity(bounds[0].into()),
        max: Quantity(bounds[1].into()),
    };
    (0..)
        .zip(CPU_BOUNDS.windows(2).zip(MEMORY_BOUNDS.windows(2)))
        .map(|(grade, (cpu, memory))| ResourceModel { grade, ranges: vec![range("cpu", cpu), range("memory", memory)] })
        .collect()
}

/// Stretches the lowest and the highest grade, so that every node falls into one.
fn cover_every_size(models: &mut [ResourceModel]) {
    models.sort_by_key(|model| model.grade);
    for range in models.first_mut().into_iter().flat_map(|model| &mut model.ranges) {
        range.min = Quantity("0".into());
    }
    for range in models.last_mut().into_iter().flat_map(|model| &mut model.ranges) {
        range.max = Quantity(UNBOUNDED.into());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json, to_value};

    use super::*;

    fn at(second: i64) -> Time {
        jiff::Timestamp::from_second(second).unwrap().into()
    }

    #[test]
    fn a_policy_gets_every_default_once() {
        let spec = json!({
            "resourceSelectors": [
                {"apiVersion": "multicluster.x-k8s.io/v1alpha1", "kind": "ServiceImport"},
                {"apiVersion": "v1", "kind": "Pod", "namespace": "other"},
            ],
            "placement": {
                "spreadConstraints": [{}, {"spreadByLabel": "rack", "minGroups": 2}],
                "replicaScheduling": {},
            },
            "failover": {"application": {"decisionConditions": {}}},
        });
        let spec = propagation_spec(&from_value(spec).unwrap(), Some("shop"));
        assert_eq!(propagation_spec(&spec, Some("shop")), spec);
        assert_eq!([&spec.resource_selectors[0].namespace, &spec.resource_selectors[1].namespace], ["shop", "other"]);
        assert!(spec.propagate_deps);
        assert_eq!(spec.failover.unwrap().application.unwrap().grace_period_seconds, Some(600));
        assert_eq!(
            to_value(spec.placement).unwrap(),
            json!({
                "spreadConstraints": [
                    {"spreadByField": "cluster", "minGroups": 1},
                    {"spreadByLabel": "rack", "minGroups": 2},
                ],
                "replicaScheduling": {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Weighted"},
            })
        );
    }

    #[test]
    fn a_cluster_gets_every_default_once() {
        let taints = json!([{"key": "a", "effect": "NoExecute"}, {"key": "b", "effect": "NoSchedule"}]);
        let mut spec = from_value(json!({"syncMode": "Push", "zone": "z", "taints": taints})).unwrap();
        cluster_spec(&mut spec, at(1));
        let first = spec.clone();
        cluster_spec(&mut spec, at(2));
        assert_eq!(spec, first);
        assert_eq!((spec.zone.as_str(), &spec.zones[..]), ("", &["z".to_owned()][..]));
        assert_eq!([spec.taints[0].time_added, spec.taints[1].time_added], [Some(at(1)), None]);
        assert_eq!(spec.resource_models.len(), 9);
        assert_eq!(
            to_value(&spec.resource_models[2].ranges).unwrap(),
            json!([{"name": "cpu", "min": "2", "max": "4"}, {"name": "memory", "min": "16Gi", "max": "32Gi"}])
        );
    }

    #[test]
    fn custom_grades_are_sorted_and_stretched() {
        let grade = |grade, min, max| json!({"grade": grade, "ranges": [{"name": "cpu", "min": min, "max": max}]});
        let models = [grade(1, "2", "4"), grade(0, "1", "2")];
        let mut spec = from_value(json!({"syncMode": "Push", "resourceModels": models})).unwrap();
        cluster_spec(&mut spec, at(1));
        assert_eq!(to_value(spec.resource_models).unwrap(), json!([grade(0, "0", "2"), grade(1, "2", UNBOUNDED)]));
    }
}
