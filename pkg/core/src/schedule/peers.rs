//! Workload affinity: keeps a binding with the others of its group, or apart from them.

use std::collections::BTreeSet;

use keelson_api::work::{BindingSpec, WorkloadAffinityGroups};
use serde_json::Value;

use super::Reason;
use crate::object::ObjectExt;

/// Where the other bindings of a binding's groups are.
#[derive(Clone, Debug, Default)]
pub struct Peers {
    /// The clusters that have every placed peer of its affinity group. `None` if it is the first.
    together: Option<BTreeSet<String>>,
    apart: BTreeSet<String>,
}

impl Peers {
    /// `others` are bindings of the same namespace. One draws the group only to the clusters that it `may_stay` in, or no
    /// member could be the first to follow an edited policy.
    pub fn of<'a>(
        own: &BindingSpec,
        others: impl IntoIterator<Item = &'a BindingSpec>,
        may_stay: impl Fn(&BindingSpec, &str) -> bool,
    ) -> Self {
        let mut peers = Self::default();
        let Some(own) = &own.workload_affinity_groups else { return peers };
        let is_shared = |own: &str, other: &str| !own.is_empty() && own == other;
        for other in others.into_iter().filter(|other| !other.clusters.is_empty()) {
            let Some(groups) = &other.workload_affinity_groups else { continue };
            let targets: BTreeSet<String> = other.clusters.iter().map(|target| target.name.clone()).collect();
            let staying: BTreeSet<String> = targets.iter().filter(|name| may_stay(other, name)).cloned().collect();
            if is_shared(&own.affinity_group, &groups.affinity_group) && !staying.is_empty() {
                peers.together = Some(peers.together.map_or_else(|| staying.clone(), |common| &common & &staying));
            }
            if is_shared(&own.anti_affinity_group, &groups.anti_affinity_group) {
                peers.apart.extend(targets);
            }
        }
        peers
    }

    /// For a cluster that is not yet a target. Nothing is moved to meet a term.
    pub fn admit(&self, cluster: &str) -> Result<(), Reason<'static>> {
        if self.together.as_ref().is_some_and(|together| !together.contains(cluster)) {
            return Err(Reason::AwayFromGroup);
        }
        if self.apart.contains(cluster) { Err(Reason::TakenByGroup) } else { Ok(()) }
    }
}

/// The groups that a template's labels put it in. A cluster-scoped template is in none.
pub fn groups_of(spec: &BindingSpec, template: &Value) -> Option<WorkloadAffinityGroups> {
    let terms = spec.placement.as_ref()?.workload_affinity.as_ref().filter(|_| !template.namespace().is_empty())?;
    let [affinity_group, anti_affinity_group] = [&terms.affinity, &terms.anti_affinity].map(|term| {
        let key = term.as_ref().map_or("", |term| &term.group_by_label_key);
        template.label(key).map(|value| format!("{key}={value}")).unwrap_or_default()
    });
    Some(WorkloadAffinityGroups { affinity_group, anti_affinity_group }).filter(|groups| *groups != Default::default())
}

#[cfg(test)]
mod tests {
    use keelson_api::work::TargetCluster;
    use proptest::prelude::*;

    use super::*;

    fn spec((together, apart, clusters): &(u8, u8, BTreeSet<u8>)) -> BindingSpec {
        let [affinity_group, anti_affinity_group] = [together, apart].map(|group| "g".repeat((*group).into()));
        BindingSpec {
            workload_affinity_groups: Some(WorkloadAffinityGroups { affinity_group, anti_affinity_group }),
            clusters: clusters.iter().map(|number| TargetCluster { name: number.to_string(), replicas: 1 }).collect(),
            ..Default::default()
        }
    }

    proptest! {
        #[test]
        fn a_cluster_fits_if_it_has_every_placed_friend_and_no_rival(
            all in prop::collection::vec((0..3_u8, 0..3_u8, prop::collection::btree_set(0..4_u8, 0..4)), 1..6),
            cluster in 0..4_u8,
        ) {
            let (own, others) = all.split_first().unwrap();
            let peers = Peers::of(&spec(own), &others.iter().map(spec).collect::<Vec<_>>(), |_, _| true);
            let fits = others.iter().all(|(together, apart, clusters)| match clusters.contains(&cluster) {
                true => own.1 == 0 || own.1 != *apart,
                false => own.0 == 0 || own.0 != *together || clusters.is_empty(),
            });
            prop_assert_eq!(peers.admit(&cluster.to_string()).is_ok(), fits);
        }
    }
}
