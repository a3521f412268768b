use std::collections::BTreeSet;

use keelson_api::policy::{
    ClusterAffinity, FailoverBehavior, Placement, Preemption, PropagationPolicy, SpreadConstraint, SpreadField,
    StatePreservation, WorkloadAffinity,
};

use super::{Field, Invalid, SPEC, ValidationResult, cluster_affinity, label_key, label_selector, resource_selectors};
use crate::{admission::defaults, policy::support};

/// Validates a policy as it would be with its defaults filled in.
pub fn propagation_policy(policy: &PropagationPolicy) -> Result<(), Invalid> {
    super::readable(&policy.metadata)?;
    let namespace = policy.metadata.namespace.as_deref();
    let spec = defaults::propagation_spec(&policy.spec, namespace);

    SPEC.child("resourceSelectors").forbid(spec.resource_selectors.is_empty(), "needs at least one entry")?;
    resource_selectors(&spec.resource_selectors, namespace)?;
    for (field, selector) in SPEC.each("resourceSelectors", &spec.resource_selectors) {
        field.child("name").forbid(
            spec.preemption == Preemption::Always && selector.name.is_empty(),
            "is required with preemption Always, so that the policy takes only what it names",
        )?;
    }
    placement(SPEC.child("placement"), &spec.placement)?;
    if let Some(behavior) = &spec.failover {
        SPEC.child("propagateDeps").require(
            spec.propagate_deps || behavior.application.is_none(),
            "must be true with application failover, so that a workload's dependencies move with it",
        )?;
        failover(SPEC.child("failover"), behavior)?;
    }
    let suspends_both_ways = spec.suspension.is_some_and(|suspension| {
        suspension.dispatching == Some(true)
            && suspension.dispatching_on_clusters.is_some_and(|on| !on.cluster_names.is_empty())
    });
    SPEC.child("suspension").forbid(suspends_both_ways, "set dispatching or dispatchingOnClusters, not both")
}

fn placement(field: Field, placement: &Placement) -> ValidationResult {
    if let Some(affinity) = &placement.cluster_affinity {
        field.require(placement.cluster_affinities.is_empty(), "set clusterAffinity or clusterAffinities, not both")?;
        cluster_affinity(field.child("clusterAffinity"), affinity)?;
    }
    affinity_terms(field, placement)?;
    spread_constraints(field, &placement.spread_constraints)?;
    for (field, toleration) in field.each("clusterTolerations", &placement.cluster_tolerations) {
        field.child("operator").forbid(matches!(&*toleration.operator, "Lt" | "Gt"), "must be Equal or Exists")?;
    }
    if let Some(preference) = support::division(placement).and_then(|division| division.weight_preference.as_ref()) {
        let field = field.child("replicaScheduling.weightPreference");
        for (field, entry) in field.each("staticWeightList", &preference.static_weight_list) {
            label_selector(field.child("targetCluster"), entry.target_cluster.label_selector.as_ref())?;
        }
    }
    placement.workload_affinity.iter().try_for_each(|by| workload_affinity(field.child("workloadAffinity"), by))
}

fn affinity_terms(parent: Field, placement: &Placement) -> ValidationResult {
    fn unique_name<'a>(field: Field, name: &'a str, taken: &mut BTreeSet<&'a str>) -> ValidationResult {
        label_key(field.child("affinityName"), name)?;
        field.child("affinityName").require(taken.insert(name), "is already the name of another group")
    }
    let follows_capacity = support::division(placement)
        .is_some_and(|division| support::is_aggregated(division) || support::has_dynamic_weight(division));
    let mut term_names = BTreeSet::new();
    for (field, term) in parent.each("clusterAffinities", &placement.cluster_affinities) {
        unique_name(field, &term.affinity_name, &mut term_names)?;
        cluster_affinity(field, &term.affinity)?;
        let mut tier_names = BTreeSet::from([term.affinity_name.as_str()]);
        for (field, overflow) in field.each("overflowAffinities", &term.overflow_affinities) {
            field.require(follows_capacity, "needs replicas that are divided by dynamicWeight or Aggregated")?;
            field.forbid(term.affinity == ClusterAffinity::default(), "needs a first group that selects clusters")?;
            unique_name(field, &overflow.affinity_name, &mut tier_names)?;
            cluster_affinity(field, &overflow.affinity)?;
        }
    }
    Ok(())
}

fn spread_constraints(parent: Field, constraints: &[SpreadConstraint]) -> ValidationResult {
    let mut fields = Vec::new();
    for (field, constraint) in parent.each("spreadConstraints", constraints) {
        let min = constraint.min_groups;
        let max = constraint.max_groups;
        field.child("minGroups").forbid(min < 0, "can't be negative")?;
        field.child("maxGroups").forbid(max != 0 && max < min, "can't be less than minGroups")?;
        if let Some(by) = constraint.spread_by_field {
            field.require(constraint.spread_by_label.is_empty(), "set spreadByField or spreadByLabel, not both")?;
            field.child("spreadByField").forbid(fields.contains(&by), "already has a constraint")?;
            fields.push(by);
        }
    }
    parent.child("spreadConstraints").require(
        fields.is_empty() || fields.contains(&SpreadField::Cluster),
        "spreading by region, zone or provider also needs an entry with spreadByField cluster",
    )
}

fn workload_affinity(field: Field, groups: &WorkloadAffinity) -> ValidationResult {
    for (name, group) in [("affinity", &groups.affinity), ("antiAffinity", &groups.anti_affinity)] {
        if let Some(group) = group {
            label_key(field.child(name).child("groupByLabelKey"), &group.group_by_label_key)?;
        }
    }
    let contradicts = groups.affinity.is_some() && groups.affinity == groups.anti_affinity;
    field.forbid(contradicts, "affinity and antiAffinity need different label keys")
}

fn failover(field: Field, behavior: &FailoverBehavior) -> ValidationResult {
    if let Some(application) = &behavior.application {
        let field = field.child("application");
        let toleration = application.decision_conditions.toleration_seconds;
        field.child("decisionConditions.tolerationSeconds").forbid(toleration < 0, "can't be negative")?;
        if let Some(seconds) = application.grace_period_seconds {
            let field = field.child("gracePeriodSeconds");
            field.require(defaults::is_graceful(application.purge_mode), "needs purgeMode Gracefully")?;
            field.require(seconds > 0, "must be positive")?;
        }
        state_preservation(field, application.state_preservation.as_ref())?;
    }
    let of_cluster = behavior.cluster.as_ref().and_then(|cluster| cluster.state_preservation.as_ref());
    state_preservation(field.child("cluster"), of_cluster)
}

fn state_preservation(parent: Field, preservation: Option<&StatePreservation>) -> ValidationResult {
    let rules = preservation.map_or(&[][..], |preservation| &preservation.rules);
    (parent.each("statePreservation.rules", rules))
        .try_for_each(|(field, rule)| label_key(field.child("aliasLabelName"), &rule.alias_label_name))
}
