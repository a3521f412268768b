//! Reading cached objects by key and by index, whichever cache holds them.

use std::{collections::BTreeSet, marker::PhantomData, sync::Arc};

use super::{
    compression::{CacheEntry, Stored},
    digest::Digest,
    recent::Recent,
    table::Table,
};
use crate::Key;

/// A value under which objects of the type `T` are indexed. The type keeps a key for one cache from being used on
/// another, where it would silently find nothing.
pub struct IndexKey<T> {
    pub(super) digest: Digest,
    indexed: PhantomData<fn(T)>,
}

impl<T> IndexKey<T> {
    pub fn new(text: impl AsRef<str>) -> Self {
        Self { digest: Digest::of(text.as_ref().as_bytes()), indexed: PhantomData }
    }
}

impl<T> PartialEq for IndexKey<T> {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

/// Lists the index keys under which an object can be found.
pub type Indexer<T> = fn(&T) -> Vec<IndexKey<T>>;

/// The [`Indexer`] for a kind that is only read by key.
pub fn unindexed<T>(_: &T) -> Vec<IndexKey<T>> {
    Vec::new()
}

/// Read access to a cache.
pub trait Indexed<T>: Send + Sync {
    fn get(&self, key: &Key) -> Option<Arc<T>>;

    /// Cheaper than [`get`](Self::get), which may have to decode the object.
    fn contains(&self, key: &Key) -> bool;

    fn all_keys(&self) -> Vec<Key>;

    /// The keys of the objects that are indexed under `index_key`.
    fn keys(&self, index_key: &IndexKey<T>) -> Vec<Key>;

    /// Whether any object is indexed under `index_key`.
    fn any(&self, index_key: &IndexKey<T>) -> bool;

    /// For small caches only: a compressed one would decode everything at once.
    fn all(&self) -> Vec<Arc<T>> {
        self.all_keys().iter().filter_map(|key| self.get(key)).collect()
    }

    /// The objects that are indexed under any of `index_keys`, each once, in order of their keys.
    fn find(&self, index_keys: &[IndexKey<T>]) -> Vec<Arc<T>> {
        let keys: BTreeSet<Key> = index_keys.iter().flat_map(|index_key| self.keys(index_key)).collect();
        keys.iter().filter_map(|key| self.get(key)).collect()
    }
}

/// A cache that its owner fills, with no server behind it.
pub struct MemoryCache<T>(Table<T>);

impl<T> MemoryCache<T> {
    pub fn new(indexer: Indexer<T>) -> Self {
        Self(Table::new(indexer, Recent::new(0, false)))
    }

    pub fn insert(&self, key: &Key, object: impl Into<Arc<T>>) {
        let value = object.into();
        self.0.observe(key, None, || Some(CacheEntry { stored: Stored::Decoded(value.clone()), value }));
    }

    pub fn remove(&self, key: &Key) {
        self.0.observe_deletion(key, None, || None);
    }
}

impl<T: Send + Sync> Indexed<T> for MemoryCache<T> {
    fn get(&self, key: &Key) -> Option<Arc<T>> {
        self.0.get(key)
    }

    fn contains(&self, key: &Key) -> bool {
        self.0.contains(key)
    }

    /// Sorted, so that whatever is worked out from this cache is repeatable.
    fn all_keys(&self) -> Vec<Key> {
        let mut keys = self.0.all_keys();
        keys.sort();
        keys
    }

    fn keys(&self, index_key: &IndexKey<T>) -> Vec<Key> {
        self.0.keys(index_key, usize::MAX)
    }

    fn any(&self, index_key: &IndexKey<T>) -> bool {
        !self.0.keys(index_key, 1).is_empty()
    }
}
