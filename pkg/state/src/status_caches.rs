//! The caches from which a fleet's status is read, in a manager or in a command.

use keelson_api::{
    cluster::Cluster,
    policy::{ClusterPropagationPolicy, PropagationPolicy},
    strategy::Release,
    work::{ClusterResourceBinding, ResourceBinding, Work},
};
use keelson_core::policy::claim::Policy;
use keelson_runtime::{
    Object,
    api::{self, Api, Resource},
    cache::{CacheOptions, Decoder, Indexer, Selection, Store, typed, unindexed},
    client::{BrokenWatch, Connection, UnreadableObject},
    discovery::Catalog,
};

use crate::{HubState, Scoped, index, parse_or_stand_in};

#[derive(Clone)]
pub struct StatusCaches {
    pub clusters: Store<Cluster>,
    pub policies: Scoped<Policy>,
    pub bindings: Scoped<ResourceBinding>,
    pub works: Store<Work>,
    /// `None` on a hub that has only ever run Karmada.
    pub releases: Option<Store<Release>>,
}

impl StatusCaches {
    /// The kinds that the caches hold.
    pub fn resources() -> [Resource; 7] {
        [
            Resource::of::<Cluster>(),
            Resource::of::<PropagationPolicy>(),
            Resource::of::<ClusterPropagationPolicy>(),
            Resource::of::<ResourceBinding>(),
            Resource::of::<ClusterResourceBinding>(),
            Resource::of::<Work>(),
            Resource::of::<Release>(),
        ]
    }

    /// A manager's own caches.
    pub fn of(hub: &HubState) -> Self {
        Self {
            clusters: hub.clusters.clone(),
            policies: hub.policies.clone(),
            bindings: hub.bindings.clone(),
            works: hub.works.clone(),
            releases: Some(hub.releases.clone()),
        }
    }

    /// Starts new caches, and fails if one can't be listed.
    pub async fn start(hub: &Connection, catalog: &Catalog) -> Result<Self, api::Error> {
        let decode_policy = |object: Object| parse_or_stand_in(&object).map(Policy::new);
        let (clusters, policies, cluster_policies, bindings, cluster_bindings, works) = futures::try_join!(
            start::<Cluster, _>(hub, typed, unindexed),
            start::<PropagationPolicy, _>(hub, decode_policy, unindexed),
            start::<ClusterPropagationPolicy, _>(hub, decode_policy, unindexed),
            start::<ResourceBinding, _>(hub, typed, index::bindings::index_keys),
            start::<ClusterResourceBinding, _>(hub, typed, index::bindings::index_keys),
            start::<Work, _>(hub, typed, index::works::index_keys),
        )?;
        let release = Resource::of::<Release>();
        let mut releases = None;
        if catalog.preferred(release.group_version().0, &release.kind).is_some() {
            releases = Some(start::<Release, _>(hub, typed, unindexed).await?);
        }
        Ok(Self {
            clusters,
            policies: Scoped { namespaced: policies, cluster_scoped: cluster_policies },
            bindings: Scoped { namespaced: bindings, cluster_scoped: cluster_bindings },
            works,
            releases,
        })
    }

    /// The objects of these kinds that can't be decoded.
    pub fn unreadable(&self) -> Vec<UnreadableObject> {
        let resources = Self::resources();
        let mut all = self.clusters.api().connection().unreadable_objects();
        all.retain(|it| resources.iter().any(|resource| it.object.kind.as_ref() == Some(&resource.kind)));
        all
    }

    /// One of these caches whose watch has failed, if any has.
    pub fn broken_watch(&self) -> Option<BrokenWatch> {
        let resources = Self::resources();
        let broken = self.clusters.api().connection().broken_watches();
        broken.into_iter().find(|watch| resources.iter().any(|resource| resource.kind == watch.kind))
    }
}

async fn start<K: kube::Resource<DynamicType = ()>, T: Send + Sync + 'static>(
    hub: &Connection,
    decode: Decoder<T>,
    index: Indexer<T>,
) -> Result<Store<T>, api::Error> {
    Store::start(Api::of::<K>(hub), &Selection::default(), CacheOptions::COMPRESSED, decode, index).await
}
