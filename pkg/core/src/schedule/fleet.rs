//! The clusters, in the form that the scheduler reads.

use std::{
    collections::BTreeSet,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::Arc,
};

use keelson_api::cluster::Cluster;

use super::capacity::Capacity;
use crate::selector::name_of;

/// A target in neither list has left for good, and leaves the binding as a terminating one does.
#[derive(Clone, Debug, Default)]
pub struct Fleet<'a> {
    pub clusters: Vec<&'a Profile>,
    /// Names with an execution namespace but no Cluster.
    pub absent: BTreeSet<&'a str>,
}

/// One version of a Cluster, with its APIs and quantities read once for all the bindings that are judged against it.
#[derive(Debug)]
pub struct Profile {
    cluster: Arc<Cluster>,
    /// Sorted.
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

impl Profile {
    pub fn new(cluster: Arc<Cluster>) -> Self {
        let mut kinds: Vec<_> = (cluster.status.iter().flat_map(|status| &status.api_enablements))
            .flat_map(|api| api.resources.iter().map(|resource| KindId::new(&api.group_version, &resource.kind)))
            .collect();
        kinds.sort_unstable();
        Self { kinds, capacity: Capacity::of(&cluster), cluster }
    }

    pub fn cluster(&self) -> &Arc<Cluster> {
        &self.cluster
    }

    pub fn name(&self) -> &str {
        name_of(&self.cluster)
    }

    pub(super) fn serves(&self, kind: KindId) -> bool {
        self.kinds.binary_search(&kind).is_ok()
    }

    pub(super) fn is_terminating(&self) -> bool {
        self.cluster.metadata.deletion_timestamp.is_some()
    }
}
