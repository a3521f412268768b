use keelson_api::{meta::ResourceList, quota::FederatedResourceQuota};

use super::{Field, Invalid, METADATA, SPEC, ValidationResult};
use crate::{
    object::{quantity::Quantity, syntax},
    quota::Usage,
};

const UNPREFIXED: &str = "
    configmaps cpu ephemeral-storage limits.cpu limits.ephemeral-storage limits.memory memory persistentvolumeclaims pods
    replicationcontrollers requests.cpu requests.ephemeral-storage requests.memory requests.storage resourcequotas secrets
    services services.loadbalancers services.nodeports";

pub fn federated_quota(quota: &FederatedResourceQuota) -> Result<(), Invalid> {
    // It goes into a label.
    let name = quota.metadata.name.as_deref().unwrap_or_default();
    METADATA.child("name").require(name.len() <= 63, "may have 63 characters")?;
    let overall = &quota.spec.overall;
    resource_list(SPEC.child("overall"), overall)?;
    let mut limits = Usage::default();
    limits.add_list(overall, 1);
    let mut assigned = Usage::default();
    let assignments = &quota.spec.static_assignments;
    for (index, (field, assignment)) in SPEC.each("staticAssignments", assignments).enumerate() {
        let cluster = &assignment.cluster_name;
        field.child("clusterName").require(syntax::is_dns_label(cluster), "must be a cluster's name")?;
        let is_repeated = assignments[..index].iter().any(|earlier| earlier.cluster_name == *cluster);
        field.child("clusterName").forbid(is_repeated, "has an earlier assignment")?;
        let field = field.child("hard");
        resource_list(field, &assignment.hard)?;
        if let Some(resource) = assignment.hard.keys().find(|resource| !overall.contains_key(*resource)) {
            return field.reject(format!("{resource} must be in spec.overall too"));
        }
        assigned.add_list(&assignment.hard, 1);
        field.forbid(assigned.exceeds(&limits), "takes the assignments above spec.overall")?;
    }
    Ok(())
}

fn resource_list(field: Field, list: &ResourceList) -> ValidationResult {
    for (name, amount) in list {
        let is_known = name.contains('/')
            || name.contains("hugepages-")
            || UNPREFIXED.split_whitespace().any(|known| known == name);
        field.require(
            is_known && syntax::is_label_key(name),
            &format!("{name:?} is no resource that a quota can limit"),
        )?;
        let is_amount = amount.0.parse::<Quantity>().is_ok_and(|amount| amount.to_f64() >= 0.0);
        field.require(is_amount, &format!("{name} must be a quantity of 0 or more"))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_mistake_in_a_quota_is_named() {
        let share = |cluster, hard| json!({"clusterName": cluster, "hard": hard});
        for (overall, assignments, expected) in [
            (json!({"cpus": 1}), json!([]), "\"cpus\" is no resource"),
            (json!({"cpu": "-1"}), json!([]), "0 or more"),
            (json!({"cpu": 1}), json!([share("a", json!({"memory": 1}))]), "memory must be in spec.overall"),
            (
                json!({"cpu": 1}),
                json!([share("a", json!({"cpu": "600m"})), share("b", json!({"cpu": "0.5"}))]),
                "[1].hard: takes",
            ),
        ] {
            let quota =
                from_value(json!({"metadata": {}, "spec": {"overall": overall, "staticAssignments": assignments}}))
                    .unwrap();
            let message = federated_quota(&quota).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
