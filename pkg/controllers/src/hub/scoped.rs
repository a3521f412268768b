use std::sync::Arc;

use keelson_runtime::{
    Key,
    cache::{Change, Store, Subscription},
};

/// A namespaced kind and its cluster-scoped twin, read as one: the twin's objects have no namespace.
pub(crate) struct Scoped<T> {
    pub(super) namespaced: Store<T>,
    pub(super) global: Store<T>,
}

impl<T> Clone for Scoped<T> {
    fn clone(&self) -> Self {
        Self { namespaced: self.namespaced.clone(), global: self.global.clone() }
    }
}

impl<T: Send + Sync + 'static> Scoped<T> {
    pub(crate) fn store(&self, key: &Key) -> &Store<T> {
        if key.is_namespaced() { &self.namespaced } else { &self.global }
    }

    pub(crate) fn get(&self, key: &Key) -> Option<Arc<T>> {
        self.store(key).get(key)
    }

    pub(crate) fn contains(&self, key: &Key) -> bool {
        self.store(key).contains(key)
    }

    pub(crate) fn all_keys(&self) -> Vec<Key> {
        [self.namespaced.all_keys(), self.global.all_keys()].concat()
    }

    pub(crate) fn keys(&self, term: &str) -> Vec<Key> {
        [self.namespaced.keys(term), self.global.keys(term)].concat()
    }

    pub(crate) fn any(&self, term: &str) -> bool {
        self.namespaced.any(term) || self.global.any(term)
    }

    /// The objects indexed under any of `terms`, each once, in order of their keys.
    pub(crate) fn find(&self, terms: &[String]) -> Vec<Arc<T>> {
        let mut keys: Vec<Key> = terms.iter().flat_map(|term| self.keys(term)).collect();
        keys.sort();
        keys.dedup();
        keys.iter().filter_map(|key| self.get(key)).collect()
    }

    pub(crate) fn subscribe(&self, handler: impl Fn(&Change<T>) + Clone + Send + Sync + 'static) -> [Subscription; 2] {
        [self.namespaced.subscribe(handler.clone()), self.global.subscribe(handler)]
    }
}
