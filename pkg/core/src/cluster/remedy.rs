//! Which Remedies apply to a cluster.

use std::collections::BTreeSet;

use keelson_api::{
    cluster::Cluster,
    remedy::{ConditionOperator, DecisionMatch, RemedySpec},
};

use crate::object::selector::name_of;

/// What belongs in the Cluster's `status.remedyActions`, sorted.
pub fn actions<'a>(remedies: impl IntoIterator<Item = &'a RemedySpec>, cluster: &Cluster) -> Vec<String> {
    let applies = |remedy: &&RemedySpec| {
        remedy
            .cluster_affinity
            .as_ref()
            .is_none_or(|named| named.cluster_names.iter().any(|name| name == name_of(cluster)))
            && remedy.decision_matches.as_ref().is_none_or(|matches| matches.iter().any(|it| holds(it, cluster)))
    };
    let actions: BTreeSet<_> = remedies.into_iter().filter(applies).flat_map(|remedy| &remedy.actions).collect();
    actions.into_iter().cloned().collect()
}

fn holds(decision: &DecisionMatch, cluster: &Cluster) -> bool {
    let Some(required) = &decision.cluster_condition_match else { return true };
    let condition = cluster.status.as_ref().and_then(|status| status.conditions.get(&required.condition_type));
    condition.is_some_and(|condition| {
        (format!("{:?}", condition.status) == required.condition_status)
            == (required.operator == ConditionOperator::Equal)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_remedy_needs_its_cluster_and_any_one_of_its_matches() {
        let dns = json!({"type": "Dns", "status": "False", "reason": "", "message": "", "lastTransitionTime": "2030-01-01T00:00:00Z"});
        let cluster = from_value(
            json!({"metadata": {"name": "a"}, "spec": {"syncMode": "Push"}, "status": {"conditions": [dns]}}),
        )
        .unwrap();
        let when = |kind, operator| json!({"clusterConditionMatch": {"conditionType": kind, "operator": operator, "conditionStatus": "True"}});
        for (mut spec, applies) in [
            (json!({}), true),
            (json!({"clusterAffinity": {"clusterNames": ["b"]}}), false),
            (json!({"decisionMatches": [when("Dns", "Equal")]}), false),
            (json!({"decisionMatches": [when("Dns", "Equal"), when("Dns", "NotEqual")]}), true),
            (json!({"decisionMatches": [when("Absent", "NotEqual")]}), false),
        ] {
            spec["actions"] = json!(["B", "A", "B"]);
            let expected: &[&str] = if applies { &["A", "B"] } else { &[] };
            assert_eq!(actions([&from_value(spec.clone()).unwrap()], &cluster), expected, "{spec}");
        }
    }
}
