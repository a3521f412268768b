//! Policy fields that are stored but have no behaviour yet.

use keelson_api::policy::{
    DivisionPreference, Placement, PropagationSpec, ReplicaScheduling, ReplicaSchedulingType, SpreadField,
};

/// One sentence for each such field in use, which says what happens instead.
pub fn unsupported(spec: &PropagationSpec) -> Vec<String> {
    let constraints = &spec.placement.spread_constraints;
    let counts = |field| {
        constraints.iter().any(|constraint| {
            constraint.spread_by_field == Some(field) && (constraint.min_groups > 1 || constraint.max_groups > 0)
        })
    };
    let by_label = constraints.iter().any(|constraint| !constraint.spread_by_label.is_empty());
    let ignored = [
        (
            by_label && !spreads_by_label_alone(&spec.placement),
            "placement.spreadConstraints.spreadByLabel",
            "without regard to the label",
        ),
        (
            counts(SpreadField::Zone) || counts(SpreadField::Provider),
            "placement.spreadConstraints with a number of zones or providers",
            "on clusters that have one, however many there are",
        ),
    ];
    let ignored = ignored
        .into_iter()
        .filter(|(in_use, ..)| *in_use)
        .map(|(_, field, instead)| format!("spec.{field} is not supported yet: objects are placed {instead}."));
    unsupported_placement(&spec.placement).chain(ignored).collect()
}

/// The unsupported fields that would change where an object goes. Ignoring them would place it wrongly, so they stop
/// scheduling.
pub(crate) fn unsupported_placement(placement: &Placement) -> impl Iterator<Item = String> {
    let message = "spec.placement.spreadConstraints.spreadByLabel is not supported yet: nothing is scheduled, and \
                   existing copies stay put.";
    spreads_by_label_alone(placement).then(|| message.into()).into_iter()
}

pub fn has_workload_affinity(placement: &Placement) -> bool {
    placement.workload_affinity.as_ref().is_some_and(|by| by.affinity.is_some() || by.anti_affinity.is_some())
}

fn spreads_by_label_alone(placement: &Placement) -> bool {
    let constraints = &placement.spread_constraints;
    !constraints.is_empty()
        && constraints.iter().all(|constraint| !constraint.spread_by_label.is_empty())
        && !weights_overrule_spread(placement)
}

/// Whether static weights choose the clusters, so that spread constraints are ignored. In Karmada, a `weightPreference`
/// that is present but empty does not have this effect.
pub(crate) fn weights_overrule_spread(placement: &Placement) -> bool {
    division(placement).is_some_and(|division| {
        let has_weights =
            division.weight_preference.as_ref().is_none_or(|preference| !preference.static_weight_list.is_empty());
        has_weights && !is_aggregated(division) && !has_dynamic_weight(division)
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
        let stops = "nothing is scheduled";
        let goes_on = "objects are placed";
        let placement = |field: &str, value| json!({"placement": {field: value}});
        let label = json!({"spreadByLabel": "rack"});
        let zones = json!({"spreadByField": "zone", "minGroups": 2});
        for (spec, field, consequence) in [
            (placement("spreadConstraints", json!([label])), "spreadByLabel", stops),
            (placement("spreadConstraints", json!([label, {}])), "spreadByLabel", goes_on),
            (placement("spreadConstraints", json!([zones, {}])), "zones", goes_on),
        ] {
            let messages = warnings(spec);
            assert!(matches!(&messages[..], [one] if one.contains(field) && one.contains(consequence)), "{messages:?}");
        }
    }

    #[test]
    fn a_field_that_would_do_nothing_is_no_obstacle() {
        let scheduling = json!({"replicaSchedulingType": "Duplicated", "replicaDivisionPreference": "Aggregated"});
        let placement = json!({"replicaScheduling": scheduling, "workloadAffinity": {}});
        assert_eq!(warnings(json!({"placement": placement, "failover": {}})), [""; 0]);
    }
}
