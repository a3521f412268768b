//! Starts the caches of the kinds that a manager always watches.

use keelson_runtime::{
    api::Api,
    cache::{CacheOptions, Decoder, Indexer, Informer, Selection, Store},
    client::Connection,
    endpoints::Readiness,
};

use crate::Scoped;

/// Starts caches, and keeps the process unready until each has been listed.
pub(crate) struct CacheLoader<'a> {
    pub(crate) connection: &'a Connection,
    pub(crate) readiness: &'a Readiness,
}

impl CacheLoader<'_> {
    pub(crate) async fn load<K: kube::Resource<DynamicType = ()>, T: Send + Sync + 'static>(
        &self,
        options: CacheOptions,
        decode: Decoder<T>,
        index: Indexer<T>,
    ) -> Store<T> {
        let api = Api::of::<K>(self.connection);
        let pending = self.readiness.wait_for(&format!("the {} cache", api.resource().kind));
        let mut informer = Informer::start(api, &Selection::default(), options, decode, index);
        informer.synced(|error| pending.set_error(error.to_string())).await
    }

    pub(crate) async fn load_both<Namespaced, ClusterScoped, T>(
        &self,
        options: CacheOptions,
        decode: Decoder<T>,
        index: Indexer<T>,
    ) -> Scoped<T>
    where
        Namespaced: kube::Resource<DynamicType = ()>,
        ClusterScoped: kube::Resource<DynamicType = ()>,
        T: Send + Sync + 'static,
    {
        let (namespaced, cluster_scoped) = futures::join!(
            self.load::<Namespaced, T>(options, decode, index),
            self.load::<ClusterScoped, T>(options, decode, index)
        );
        Scoped { namespaced, cluster_scoped }
    }
}
