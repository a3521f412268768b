//! The decoded form of the objects that were used last. One change is read by several controllers within moments.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::Arc,
};

use parking_lot::Mutex;

use super::compression::LARGE_OBJECT_BYTES;
use crate::object::Key;

type Slot<T> = Mutex<Option<Entry<T>>>;

struct Entry<T> {
    key: Key,
    version: Option<u64>,
    value: Arc<T>,
}

/// A fixed number of slots. A key's hash picks its slot, and an object evicts whichever one was there.
pub(super) struct Recent<T> {
    slots: Box<[Slot<T>]>,
    keeps_large: bool,
}

impl<T> Recent<T> {
    pub(super) fn new(slots: usize, keeps_large: bool) -> Self {
        Self { slots: (0..slots).map(|_| Slot::default()).collect(), keeps_large }
    }

    fn slot(&self, key: &Key) -> Option<&Slot<T>> {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(key) as usize;
        self.slots.get(hash.checked_rem(self.slots.len())?)
    }

    /// An object with no version is never returned, because nothing would show that it is outdated.
    pub(super) fn get(&self, key: &Key, version: Option<u64>) -> Option<Arc<T>> {
        let version = version?;
        let slot = self.slot(key)?.lock();
        let entry = slot.as_ref()?;
        (entry.key == *key && entry.version == Some(version)).then(|| entry.value.clone())
    }

    pub(super) fn remove(&self, key: &Key) {
        let _evicted = self.slot(key).and_then(|slot| slot.lock().take_if(|entry| entry.key == *key));
    }

    /// `size` is the length of the object's JSON.
    pub(super) fn put(&self, key: &Key, version: Option<u64>, value: &Arc<T>, size: usize) {
        if size > LARGE_OBJECT_BYTES && !self.keeps_large {
            return self.remove(key);
        }
        let Some(slot) = self.slot(key) else { return };
        // Bound to a name, so that the evicted object is freed after the lock is released.
        let _evicted = slot.lock().replace(Entry { key: key.clone(), version, value: value.clone() });
    }
}
