//! A namespaced kind and its cluster-scoped twin, such as PropagationPolicy and ClusterPropagationPolicy.

use std::sync::Arc;

use keelson_runtime::{
    Key, Subscription,
    cache::{Change, IndexKey, Indexed, Store},
    controller::{Replay, Watchable},
};

/// The caches of both kinds, read as one. The cluster-scoped kind's objects have no namespace.
pub struct Scoped<T> {
    pub(crate) namespaced: Store<T>,
    pub(crate) cluster_scoped: Store<T>,
}

impl<T> Clone for Scoped<T> {
    fn clone(&self) -> Self {
        Self { namespaced: self.namespaced.clone(), cluster_scoped: self.cluster_scoped.clone() }
    }
}

impl<T> Scoped<T> {
    /// The store through which the object at `key` is written.
    pub fn store(&self, key: &Key) -> &Store<T> {
        if key.is_namespaced() { &self.namespaced } else { &self.cluster_scoped }
    }
}

impl<T: Send + Sync> Indexed<T> for Scoped<T> {
    fn get(&self, key: &Key) -> Option<Arc<T>> {
        self.store(key).get(key)
    }

    fn contains(&self, key: &Key) -> bool {
        self.store(key).contains(key)
    }

    fn all_keys(&self) -> Vec<Key> {
        [self.namespaced.all_keys(), self.cluster_scoped.all_keys()].concat()
    }

    fn keys(&self, index_key: &IndexKey<T>) -> Vec<Key> {
        [self.namespaced.keys(index_key), self.cluster_scoped.keys(index_key)].concat()
    }

    fn any(&self, index_key: &IndexKey<T>) -> bool {
        self.namespaced.any(index_key) || self.cluster_scoped.any(index_key)
    }
}

impl<T: Send + Sync + 'static> Watchable<T> for Scoped<T> {
    fn subscribe(&self, replay: Replay, handler: impl Fn(&Change<T>) + Clone + Send + Sync + 'static) -> Subscription {
        let namespaced = self.namespaced.subscribe(replay, handler.clone());
        Subscription::new([namespaced, self.cluster_scoped.subscribe(replay, handler)])
    }
}
