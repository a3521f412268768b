//! The clusters that a placement's affinities select.

use keelson_api::{
    cluster::Cluster,
    policy::{ClusterAffinity, OverflowAffinity, Placement},
    work::BindingSpec,
};

use crate::{
    object::selector::{admits_name, cluster_matches},
    policy::support,
};

/// An entry of `clusterAffinities`, or all of a placement that has none. Its tiers are its own affinity and then each
/// of its `overflowAffinities`.
#[derive(Clone, Copy)]
pub(super) struct Group<'a> {
    pub(super) name: Option<&'a str>,
    first: Option<&'a ClusterAffinity>,
    overflow: &'a [OverflowAffinity],
}

impl<'a> Group<'a> {
    /// The binding's groups, in the order in which they are tried. There is always at least one.
    pub(super) fn all(spec: &'a BindingSpec) -> Vec<Self> {
        let placement = spec.placement.as_ref();
        let first = placement.and_then(|placement| placement.cluster_affinity.as_ref());
        let terms = placement.map_or(&[][..], |placement| &placement.cluster_affinities);
        if first.is_some() || terms.is_empty() {
            return vec![Self { name: None, first, overflow: &[] }];
        }
        // An object with no replicas can't fill a tier, so it never overflows.
        let overflows = spec.replicas > 0 || spec.replica_requirements.is_some() || !spec.components.is_empty();
        (terms.iter())
            .map(|term| Self {
                name: Some(&term.affinity_name),
                first: Some(&term.affinity),
                overflow: if overflows { &term.overflow_affinities } else { &[] },
            })
            .collect()
    }

    pub(super) fn has_tiers(self) -> bool {
        !self.overflow.is_empty()
    }

    fn tiers(self) -> impl Iterator<Item = &'a ClusterAffinity> {
        self.first.into_iter().chain(self.overflow.iter().map(|tier| &tier.affinity))
    }

    /// The first tier that selects the cluster, from 0.
    pub(super) fn tier_of(self, cluster: &Cluster) -> Option<usize> {
        if self.first.is_none() { Some(0) } else { self.tiers().position(|tier| cluster_matches(tier, cluster)) }
    }

    /// Whether the group could select a Cluster that is missing. That has no labels, so only its name can rule it out.
    pub(super) fn admits_name(self, name: &str) -> bool {
        self.first.is_none() || self.tiers().any(|tier| admits_name(tier, name))
    }

    /// The names in the group's own affinity. Those of its overflow affinities are only wanted when these are full.
    pub(super) fn first_names(self) -> impl Iterator<Item = &'a str> {
        self.first.into_iter().flat_map(|affinity| &affinity.cluster_names).map(String::as_str)
    }

    pub(super) fn names(self) -> impl Iterator<Item = &'a str> {
        self.tiers().flat_map(|tier| &tier.cluster_names).map(String::as_str)
    }
}

/// The names of the only clusters that a binding's affinities can select, or `None` if they can select any.
pub fn selectable_names(spec: &BindingSpec) -> Option<Vec<&str>> {
    let groups = Group::all(spec);
    let lists_names = |group: &Group| group.first.is_some() && group.tiers().all(|tier| !tier.cluster_names.is_empty());
    groups.iter().all(lists_names).then(|| groups.into_iter().flat_map(Group::names).collect())
}

/// Whether any of a binding's affinities selects the cluster.
pub fn selects(spec: &BindingSpec, cluster: &Cluster) -> bool {
    Group::all(spec).iter().any(|group| group.tier_of(cluster).is_some())
}

/// Every name that a placement asks for, in an affinity or in a weight.
pub(super) fn names_in(placement: &Placement) -> impl Iterator<Item = &str> {
    let terms = placement.cluster_affinities.iter().flat_map(|term| {
        std::iter::once(&term.affinity).chain(term.overflow_affinities.iter().map(|tier| &tier.affinity))
    });
    let preference = support::division(placement).and_then(|division| division.weight_preference.as_ref());
    let weights =
        preference.into_iter().flat_map(|preference| &preference.static_weight_list).map(|entry| &entry.target_cluster);
    let affinities = placement.cluster_affinity.iter().chain(terms).chain(weights);
    affinities.flat_map(|affinity| &affinity.cluster_names).map(String::as_str)
}

/// Whether two placements mean the same for a binding in the group `in_use`. Changes to other groups don't count.
pub(super) fn is_same_for_group(left: &Placement, right: &Placement, in_use: &str) -> bool {
    let [left_term, right_term] =
        [left, right].map(|placement| placement.cluster_affinities.iter().find(|term| term.affinity_name == in_use));
    let rest = |placement: &Placement| Placement { cluster_affinities: Vec::new(), ..placement.clone() };
    left == right || left_term.is_some() && left_term == right_term && rest(left) == rest(right)
}
