//! How many replicas each cluster gets.

use std::collections::BTreeMap;

use keelson_api::{cluster::Cluster, policy::StaticWeight, work::BindingSpec};

use super::divide;
use crate::{
    selector::{cluster_matches, name_of},
    support,
};

/// Replicas by cluster.
pub(super) type Shares = BTreeMap<String, i32>;

pub(super) enum Strategy<'a> {
    /// The object has no one count: it is no workload, or has several components.
    Uncounted,
    Duplicated {
        replicas: i32,
    },
    Weighted {
        total: i32,
        weights: &'a [StaticWeight],
        uid: &'a str,
    },
}

impl<'a> Strategy<'a> {
    pub(super) fn of(spec: &'a BindingSpec) -> Self {
        // A workload that is scaled to zero and requests nothing can't be told from any other object.
        if spec.replicas <= 0 && spec.replica_requirements.is_none() || spec.components.len() > 1 {
            return Self::Uncounted;
        }
        let replicas = spec.replicas.max(0);
        match spec.placement.as_ref().and_then(support::division) {
            None => Self::Duplicated { replicas },
            Some(division) => Self::Weighted {
                total: replicas,
                weights: division.weight_preference.as_ref().map_or(&[], |preference| &preference.static_weight_list),
                uid: &spec.resource.uid,
            },
        }
    }

    /// Gives every cluster its share, be it zero, of what the `pinned` ones leave over.
    pub(super) fn assign(&self, clusters: &[&Cluster], pinned: &Shares) -> Shares {
        let each = |replicas| clusters.iter().map(|cluster| (name_of(cluster).into(), replicas)).collect();
        match *self {
            Self::Uncounted => each(0),
            Self::Duplicated { replicas } => each(replicas),
            Self::Weighted { total, weights, uid } => {
                let weight = |cluster| {
                    let matching = weights.iter().filter(|entry| cluster_matches(&entry.target_cluster, cluster));
                    matching.map(|entry| entry.weight).max().unwrap_or_default()
                };
                let weights = clusters.iter().map(|cluster| (name_of(cluster), weight(cluster))).collect();
                weigh(total - pinned.values().sum::<i32>(), weights, uid)
            }
        }
    }

    /// Brings the counts of targets that don't move in line with the template's.
    pub(super) fn rescale(&self, targets: &Shares) -> Shares {
        let each = |replicas| targets.keys().map(|name| (name.clone(), replicas)).collect();
        match *self {
            Self::Uncounted => each(0),
            Self::Duplicated { replicas } => each(replicas),
            Self::Weighted { total, .. } if sum(targets) == i64::from(total) => targets.clone(),
            Self::Weighted { total, uid, .. } => {
                weigh(total, targets.iter().map(|(name, &replicas)| (name.as_str(), replicas.into())).collect(), uid)
            }
        }
    }
}

pub(super) fn sum(shares: &Shares) -> i64 {
    shares.values().copied().map(i64::from).sum()
}

/// When nobody has a weight, all weigh the same.
fn weigh(total: i32, mut weights: Vec<(&str, i64)>, uid: &str) -> Shares {
    if weights.iter().all(|&(_, weight)| weight <= 0) {
        weights.iter_mut().for_each(|(_, weight)| *weight = 1);
    }
    divide(total, &weights, uid).into_iter().map(|share| (share.name, share.replicas)).collect()
}
