//! The clusters, in the form that the scheduler reads.

use std::{
    collections::{BTreeSet, HashMap},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::Arc,
};

use keelson_api::cluster::Cluster;

use super::{ClusterLimit, capacity::Capacity, peers::Peers};
use crate::{cluster::estimate::Load, object::selector::name_of};

/// The clusters that the scheduler knows. A target in neither list is gone for good, and is dropped from its binding as
/// a terminating one is.
#[derive(Clone, Debug, Default)]
pub struct Fleet<'a> {
    pub clusters: Vec<&'a ClusterInfo>,
    /// Names with an execution namespace but no Cluster.
    pub absent: BTreeSet<&'a str>,
    /// The clusters whose `NoSchedule` taints don't keep the binding out, because a copy there names its template.
    pub needed_in: BTreeSet<&'a str>,
    /// The clusters that the binding's namespace may use, if it may not use all.
    pub limit: Option<&'a ClusterLimit>,
    /// `None` while the gate WorkloadAffinity is off.
    pub peers: Option<&'a Peers>,
    pub room: Option<&'a RoomByCluster>,
}

/// A cluster that has no entry has the room that its resource summary shows.
pub type RoomByCluster = HashMap<String, KnownRoom>;

/// What is known of a cluster's room for one binding, beyond its resource summary.
#[derive(Clone, Debug, Default)]
pub struct KnownRoom {
    /// The estimator's answer, or 0 for a cluster that the descheduler has taken replicas from.
    pub at_most: Option<i64>,
    pub assumed: Vec<Load>,
}

/// One version of a Cluster, with its APIs and quantities parsed once for all the bindings that are scheduled against
/// it.
#[derive(Debug)]
pub struct ClusterInfo {
    cluster: Arc<Cluster>,
    /// The start of the name as a number. See [`sort_key`].
    prefix: u128,
    /// The kinds that the cluster serves, sorted.
    kinds: Vec<KindId>,
    pub(super) capacity: Capacity,
}

/// A digest of an API version and a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct KindId(u64);

impl KindId {
    pub(super) fn new(api_version: &str, kind: &str) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::default().hash_one((api_version, kind)))
    }
}

/// A key that sorts as the name does, and mostly needs only one comparison of numbers.
pub(super) fn sort_key(name: &str) -> (u128, &str) {
    let mut prefix = [0; 16];
    let length = name.len().min(16);
    prefix[..length].copy_from_slice(&name.as_bytes()[..length]);
    (u128::from_be_bytes(prefix), name)
}

impl ClusterInfo {
    pub fn new(cluster: Arc<Cluster>) -> Self {
        let mut kinds: Vec<_> = (cluster.status.iter().flat_map(|status| &status.api_enablements))
            .flat_map(|api| api.resources.iter().map(|resource| KindId::new(&api.group_version, &resource.kind)))
            .collect();
        kinds.sort_unstable();
        Self { prefix: sort_key(name_of(&cluster)).0, kinds, capacity: Capacity::of(&cluster), cluster }
    }

    pub fn cluster(&self) -> &Arc<Cluster> {
        &self.cluster
    }

    pub fn name(&self) -> &str {
        name_of(&self.cluster)
    }

    pub(super) fn sort_key(&self) -> (u128, &str) {
        (self.prefix, self.name())
    }

    pub(super) fn serves(&self, kind: KindId) -> bool {
        self.kinds.binary_search(&kind).is_ok()
    }

    pub(super) fn is_terminating(&self) -> bool {
        self.cluster.metadata.deletion_timestamp.is_some()
    }
}
