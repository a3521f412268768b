//! The hub's kinds that are always watched.

use std::any::Any;

use k8s_openapi::api::core::v1::Namespace;
use keelson_api::{
    cluster::Cluster,
    policy::{ClusterOverridePolicy, ClusterPropagationPolicy, OverridePolicy, PropagationPolicy},
    rollout::{RolloutRevision, RolloutStrategy},
    work::{ClusterResourceBinding, ResourceBinding, Work},
};
use keelson_core::policy::claim::Policy;
use keelson_runtime::{
    Object,
    api::{self, Api},
    cache::{CacheOptions, Decoder, Indexer, Informer, Selection, Store, typed, unindexed},
    client::Connection,
    endpoints::Readiness,
};
use parking_lot::Mutex;
use serde_json::Value;

use super::{Scoped, index};

/// Every one has synced: there is no other way to get them.
pub(crate) struct Caches {
    pub(crate) clusters: Store<Cluster>,
    pub(crate) namespaces: Store<Value>,
    pub(crate) policies: Scoped<Policy>,
    pub(crate) overrides: Scoped<OverridePolicy>,
    pub(crate) bindings: Scoped<ResourceBinding>,
    pub(crate) works: Store<Work>,
    pub(crate) strategies: Store<RolloutStrategy>,
    pub(crate) revisions: Store<RolloutRevision>,
    _informers: Vec<Box<dyn Any + Send + Sync>>,
}

/// The hub refuses a write to an object that is based on a stale version of it. Before one of these two is the reason
/// for a write to anything else, it is confirmed.
const BINDINGS: CacheOptions = CacheOptions { packs: true, recent: 128, starts_from_cache: true };
pub(crate) const WORKS: CacheOptions = CacheOptions { packs: true, recent: 256, starts_from_cache: true };

struct Loader<'a> {
    connection: &'a Connection,
    readiness: &'a Readiness,
    informers: Mutex<Vec<Box<dyn Any + Send + Sync>>>,
}

impl Caches {
    pub(crate) async fn sync(connection: &Connection, readiness: &Readiness) -> Self {
        let plain = CacheOptions::default();
        let loader = Loader { connection, readiness, informers: Mutex::default() };
        let (clusters, namespaces, policies, overrides, bindings, works, strategies, revisions) = futures::join!(
            loader.one::<Cluster, _>(plain, typed, unindexed),
            loader.one::<Namespace, _>(plain, typed, unindexed),
            loader.twins::<PropagationPolicy, ClusterPropagationPolicy, _>(
                plain,
                |object: Object| object.parse().map(Policy::new),
                index::policy
            ),
            loader.twins::<OverridePolicy, ClusterOverridePolicy, _>(plain, typed, index::override_policy),
            loader.twins::<ResourceBinding, ClusterResourceBinding, _>(BINDINGS, typed, index::binding),
            loader.one::<Work, _>(WORKS, typed, index::work),
            loader.one::<RolloutStrategy, _>(plain, typed, unindexed),
            loader.one::<RolloutRevision, _>(CacheOptions { packs: true, ..plain }, typed, index::revision),
        );
        let _informers = loader.informers.into_inner();
        Self { clusters, namespaces, policies, overrides, bindings, works, strategies, revisions, _informers }
    }

    /// For a standby that has become the leader, whose watches may be behind what the last leader did.
    pub(crate) async fn doubt_the_past(&self) -> Result<(), api::Error> {
        let Self { bindings: Scoped { namespaced, global }, works, .. } = self;
        futures::try_join!(namespaced.doubt_the_past(), global.doubt_the_past(), works.doubt_the_past()).map(drop)
    }
}

impl Loader<'_> {
    async fn one<K: kube::Resource<DynamicType = ()>, T: Send + Sync + 'static>(
        &self,
        cache_options: CacheOptions,
        decode: Decoder<T>,
        index: Indexer<T>,
    ) -> Store<T> {
        let api = Api::of::<K>(self.connection);
        let pending = self.readiness.wait_for(&format!("the {} cache", api.resource().kind));
        let mut informer = Informer::start_with(cache_options, api, &Selection::default(), decode, index);
        let store = loop {
            match informer.synced().await {
                Ok(store) => break store,
                Err(obstacle) => pending.set_error(obstacle),
            }
        };
        self.informers.lock().push(Box::new(informer));
        store
    }

    async fn twins<Namespaced, Global, T>(
        &self,
        cache_options: CacheOptions,
        decode: Decoder<T>,
        index: Indexer<T>,
    ) -> Scoped<T>
    where
        Namespaced: kube::Resource<DynamicType = ()>,
        Global: kube::Resource<DynamicType = ()>,
        T: Send + Sync + 'static,
    {
        let (namespaced, global) = futures::join!(
            self.one::<Namespaced, T>(cache_options, decode, index),
            self.one::<Global, T>(cache_options, decode, index)
        );
        Scoped { namespaced, global }
    }
}
