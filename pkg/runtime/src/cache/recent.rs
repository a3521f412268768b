//! The decoded form of the objects that were used last. One change is read by several controllers within moments.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::Arc,
};

use parking_lot::Mutex;

use crate::object::Key;

type Slot<T> = Mutex<Option<(Key, Option<u64>, Arc<T>)>>;

/// Each key has one slot, which it shares with others.
pub(super) struct Recent<T>(Box<[Slot<T>]>);

impl<T> Recent<T> {
    pub(super) fn new(slots: usize) -> Self {
        Self((0..slots).map(|_| Slot::default()).collect())
    }

    fn slot(&self, key: &Key) -> Option<&Slot<T>> {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(key) as usize;
        self.0.get(hash.checked_rem(self.0.len())?)
    }

    /// With no version, nothing would show that a value is outdated.
    pub(super) fn get(&self, key: &Key, version: Option<u64>) -> Option<Arc<T>> {
        let slot = self.slot(key).filter(|_| version.is_some())?.lock();
        slot.as_ref().filter(|(held, at, _)| (held, *at) == (key, version)).map(|(.., value)| value.clone())
    }

    pub(super) fn put(&self, key: &Key, version: Option<u64>, value: &Arc<T>) {
        let _displaced = self.slot(key).and_then(|slot| slot.lock().replace((key.clone(), version, value.clone())));
    }
}
