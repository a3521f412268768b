//! The decoded form of the objects that were used last. One change is read by several controllers within moments.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::Arc,
};

use parking_lot::Mutex;

use crate::object::Key;

type Slot<T> = Mutex<Option<Entry<T>>>;

struct Entry<T> {
    key: Key,
    version: Option<u64>,
    value: Arc<T>,
}

/// A fixed number of slots. A key's hash picks its slot, and an object evicts whichever one was there.
pub(super) struct Recent<T>(Box<[Slot<T>]>);

impl<T> Recent<T> {
    pub(super) fn new(slots: usize) -> Self {
        Self((0..slots).map(|_| Slot::default()).collect())
    }

    fn slot(&self, key: &Key) -> Option<&Slot<T>> {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(key) as usize;
        self.0.get(hash.checked_rem(self.0.len())?)
    }

    /// An object with no version is never returned, because nothing would show that it is outdated.
    pub(super) fn get(&self, key: &Key, version: Option<u64>) -> Option<Arc<T>> {
        let version = version?;
        let slot = self.slot(key)?.lock();
        let entry = slot.as_ref()?;
        (entry.key == *key && entry.version == Some(version)).then(|| entry.value.clone())
    }

    pub(super) fn put(&self, key: &Key, version: Option<u64>, value: &Arc<T>) {
        let Some(slot) = self.slot(key) else { return };
        // Bound to a name, so that the evicted object is freed after the lock is released.
        let _evicted = slot.lock().replace(Entry { key: key.clone(), version, value: value.clone() });
    }
}
