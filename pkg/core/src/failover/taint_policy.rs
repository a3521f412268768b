//! ClusterTaintPolicies, which add and remove a cluster's taints according to its conditions.

use keelson_api::{
    cluster::Cluster,
    keys::taint,
    meta::{Taint, TaintEffect, Time},
    policy::{ClusterTaintPolicy, MatchCondition, MatchOperator, PolicyTaint},
};

use crate::object::selector::cluster_matches;

/// The cluster's taints from now on. Among the policies whose conditions hold, the newest decides on each taint. Within
/// one policy, removal beats addition.
pub fn apply_taint_policies(cluster: &Cluster, policies: &[&ClusterTaintPolicy], now: Time) -> Vec<Taint> {
    let mut policies = policies.to_vec();
    policies
        .retain(|policy| policy.spec.target_clusters.as_ref().is_none_or(|targets| cluster_matches(targets, cluster)));
    policies.sort_by_key(|policy| (&policy.metadata.creation_timestamp, &policy.metadata.name));

    // Decide on every taint before changing any: one that was removed and added again would get a new time on every
    // pass.
    let mut decisions: Vec<(&PolicyTaint, bool)> = Vec::new();
    for spec in policies.iter().map(|policy| &policy.spec) {
        let removes = all_hold(&spec.remove_on_conditions, cluster);
        if removes || all_hold(&spec.add_on_conditions, cluster) {
            for named in spec.taints.iter().filter(|named| !is_health_taint(named)) {
                decisions.retain(|(earlier, _)| (&earlier.key, earlier.effect) != (&named.key, named.effect));
                decisions.push((named, !removes));
            }
        }
    }

    let mut taints = cluster.spec.taints.clone();
    for (PolicyTaint { key, effect, value }, is_wanted) in decisions {
        let is_same = |taint: &Taint| taint.key == *key && taint.effect == *effect;
        if !is_wanted {
            taints.retain(|taint| !is_same(taint));
        } else if !taints.iter().any(is_same) {
            taints.push(Taint { key: key.clone(), value: value.clone(), effect: *effect, time_added: Some(now) });
        }
    }
    taints
}

/// The not-ready and unreachable taints follow the Ready condition alone. The cluster controller would undo any other
/// change at once.
fn is_health_taint(named: &PolicyTaint) -> bool {
    named.effect == TaintEffect::NoSchedule && [taint::NOT_READY, taint::UNREACHABLE].contains(&named.key.as_str())
}

fn all_hold(requirements: &[MatchCondition], cluster: &Cluster) -> bool {
    let holds = |requirement: &MatchCondition| {
        let condition = cluster.status.as_ref().and_then(|status| status.conditions.get(&requirement.condition_type));
        condition.is_some_and(|actual| {
            requirement.status_values.contains(&actual.status) == (requirement.operator == MatchOperator::In)
        })
    };
    !requirements.is_empty() && requirements.iter().all(holds)
}
