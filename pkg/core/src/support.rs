//! Policy fields that are stored but have no behaviour yet.

use keelson_api::policy::{DivisionPreference, Placement, PropagationSpec, ReplicaScheduling, ReplicaSchedulingType};

/// One sentence for each such field in use, which says what happens instead.
pub fn unsupported(spec: &PropagationSpec) -> Vec<String> {
    let fails_over = spec.failover.as_ref().is_some_and(|on| on.application.is_some() || on.cluster.is_some());
    let tolerates_for_a_time = spec.placement.cluster_tolerations.iter().any(|t| t.toleration_seconds.is_some());
    let ignored = [
        (fails_over, "failover", "but not moved when they or their cluster fail"),
        (spec.schedule_priority.is_some(), "schedulePriority", "in the order in which they arrive"),
        (tolerates_for_a_time, "placement.clusterTolerations.tolerationSeconds", "and tolerate the taint for ever"),
    ];
    let ignored = ignored
        .into_iter()
        .filter(|(in_use, ..)| *in_use)
        .map(|(_, field, instead)| format!("spec.{field} is not supported yet: objects are placed {instead}."));
    unsupported_placement(&spec.placement).chain(ignored).collect()
}

/// The fields that would change where an object goes. To place it without them would be to place it wrongly.
pub(crate) fn unsupported_placement(placement: &Placement) -> impl Iterator<Item = String> {
    let division = division(placement);
    let has_groups =
        placement.workload_affinity.as_ref().is_some_and(|by| by.affinity.is_some() || by.anti_affinity.is_some());
    [
        (!placement.cluster_affinities.is_empty(), "clusterAffinities"),
        (!placement.spread_constraints.is_empty(), "spreadConstraints"),
        (division.is_some_and(is_aggregated), "replicaScheduling.replicaDivisionPreference Aggregated"),
        (division.is_some_and(has_dynamic_weight), "replicaScheduling.weightPreference.dynamicWeight"),
        (has_groups, "workloadAffinity"),
    ]
    .into_iter()
    .filter(|(in_use, _)| *in_use)
    .map(|(_, field)| {
        format!("spec.placement.{field} is not supported yet: nothing is scheduled, and existing copies stay put.")
    })
}

/// How replicas are divided, if they are.
pub(crate) fn division(placement: &Placement) -> Option<&ReplicaScheduling> {
    placement.replica_scheduling.as_ref().filter(|how| how.replica_scheduling_type == ReplicaSchedulingType::Divided)
}

pub(crate) fn is_aggregated(division: &ReplicaScheduling) -> bool {
    division.replica_division_preference == Some(DivisionPreference::Aggregated)
}

pub(crate) fn has_dynamic_weight(division: &ReplicaScheduling) -> bool {
    division.weight_preference.as_ref().is_some_and(|preference| preference.dynamic_weight.is_some())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn warnings(mut spec: Value) -> Vec<String> {
        spec["resourceSelectors"] = json!([]);
        unsupported(&from_value(spec).unwrap())
    }

    #[test]
    fn each_field_is_named_with_its_consequence() {
        let (stops, goes_on) = ("nothing is scheduled", "objects are placed");
        let placement = |field: &str, value| json!({"placement": {field: value}});
        let dynamic = json!({"weightPreference": {"dynamicWeight": "AvailableReplicas"}});
        let priority = json!({"priorityClassSource": "KubePriorityClass", "priorityClassName": "high"});
        for (spec, field, consequence) in [
            (placement("clusterAffinities", json!([{"affinityName": "a"}])), "clusterAffinities", stops),
            (placement("spreadConstraints", json!([{}])), "spreadConstraints", stops),
            (placement("replicaScheduling", json!({"replicaDivisionPreference": "Aggregated"})), "Aggregated", stops),
            (placement("replicaScheduling", dynamic), "dynamicWeight", stops),
            (placement("workloadAffinity", json!({"affinity": {"groupByLabelKey": "a"}})), "workloadAffinity", stops),
            (placement("clusterTolerations", json!([{"tolerationSeconds": 1}])), "tolerationSeconds", goes_on),
            (json!({"failover": {"cluster": {}}}), "failover", goes_on),
            (json!({"schedulePriority": priority}), "schedulePriority", goes_on),
        ] {
            let said = warnings(spec);
            assert!(matches!(&said[..], [one] if one.contains(field) && one.contains(consequence)), "{said:?}");
        }
    }

    #[test]
    fn a_field_that_would_do_nothing_is_no_obstacle() {
        let scheduling = json!({"replicaSchedulingType": "Duplicated", "replicaDivisionPreference": "Aggregated"});
        let placement = json!({"replicaScheduling": scheduling, "workloadAffinity": {}});
        assert_eq!(warnings(json!({"placement": placement, "failover": {}})), [""; 0]);
    }
}
