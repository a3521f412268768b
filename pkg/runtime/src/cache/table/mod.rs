//! The objects of one watch, their index, and the rules for which version wins.

mod echo;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, LazyLock},
};

use dashmap::DashMap;
use parking_lot::{Mutex, RwLock};

use self::echo::Echo;
use super::{
    IndexKey, Indexer,
    compression::{CacheEntry, Stored},
    digest::Digest,
    recent::Recent,
};
use crate::{object::Key, queue::Priority};

/// The creation, update or deletion of one object, as a subscriber sees it.
pub struct Change<'a, T> {
    pub key: &'a Key,
    pub old: Option<&'a T>,
    pub new: Option<&'a T>,
    /// Backlog for the objects that were there when the subscription began.
    pub priority: Priority,
    /// Whether this version is the result of a write through the same cache, so that its writer sees it anyway. It can
    /// include another writer's change, if the write had no resourceVersion as its precondition.
    pub is_own: bool,
}

impl<'a, T> Change<'a, T> {
    /// Shows an object that was there when the subscription began.
    pub fn existing(key: &'a Key, object: &'a T) -> Self {
        Self { key, old: None, new: Some(object), priority: Priority::Backlog, is_own: false }
    }

    /// The old and the new version, as far as they exist.
    pub fn versions(&self) -> impl Iterator<Item = &'a T> + use<'a, T> {
        self.old.into_iter().chain(self.new)
    }

    /// Whether the object was created or deleted, or `differs` says that it changed.
    pub fn is(&self, differs: impl FnOnce(&'a T, &'a T) -> bool) -> bool {
        self.old.zip(self.new).is_none_or(|(old, new)| differs(old, new))
    }
}

pub(super) type Handler<T> = Box<dyn Fn(&Change<T>) + Send + Sync>;

/// Counts lists. A write's response is trusted only within the watch during which the write was sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Epoch(u64);

struct Row<T> {
    stored: Stored<T>,
    version: Option<u64>,
    /// The latest list that showed the object, or during whose watch it was stored.
    seen: Epoch,
}

/// A change to one row, with the object's resourceVersion if it has one.
enum RowUpdate<T> {
    /// From a list or a watch.
    Observed(Option<u64>, CacheEntry<T>),
    /// From the response to this process's own write.
    Written(Option<u64>, CacheEntry<T>),
    Deleted,
}

struct FeedState<T> {
    epoch: Epoch,
    is_listing: bool,
    /// The latest version that the watch has delivered.
    latest_version: u64,
    /// The objects whose write [expects its echo](Table::expect_echo).
    echoes: HashMap<Key, Echo<T>>,
    handlers: Vec<(u64, Handler<T>)>,
    last_handler_id: u64,
}

pub(super) struct Table<T> {
    rows: DashMap<Key, Row<T>>,
    recent: Recent<T>,
    index: RwLock<BTreeSet<(Digest, Key)>>,
    indexer: Indexer<T>,
    /// Held while a change is stored and announced, so that handlers see changes in order. Readers never take it.
    feed: Mutex<FeedState<T>>,
}

impl<T> Table<T> {
    pub(super) fn new(indexer: Indexer<T>, recent: Recent<T>) -> Self {
        let feed = FeedState {
            epoch: Epoch::default(),
            is_listing: true,
            latest_version: 0,
            echoes: HashMap::new(),
            handlers: Vec::new(),
            last_handler_id: 0,
        };
        Self { rows: DashMap::new(), recent, index: RwLock::default(), indexer, feed: Mutex::new(feed) }
    }

    pub(super) fn get(&self, key: &Key) -> Option<Arc<T>> {
        let row = self.rows.get(key)?;
        if let Some(value) = self.recent.get(key, row.version) {
            return Some(value);
        }
        let value = row.stored.value(key, row.version);
        self.recent.put(key, row.version, &value, row.stored.size());
        Some(value)
    }

    pub(super) fn contains(&self, key: &Key) -> bool {
        self.rows.contains_key(key)
    }

    pub(super) fn all_keys(&self) -> Vec<Key> {
        self.rows.iter().map(|row| row.key().clone()).collect()
    }

    pub(super) fn keys(&self, index_key: &IndexKey<T>, limit: usize) -> Vec<Key> {
        // The empty key sorts first, since a namespace starts with a letter or a digit.
        static FIRST: LazyLock<Key> = LazyLock::new(|| Key::new("", ""));
        let index = self.index.read();
        let rows = index.range((index_key.digest, FIRST.clone())..).take_while(|(other, _)| *other == index_key.digest);
        rows.map(|(_, key)| key.clone()).take(limit).collect()
    }

    pub(super) fn is_indexed(&self, key: &Key, index_key: &IndexKey<T>) -> bool {
        self.index.read().contains(&(index_key.digest, key.clone()))
    }

    pub(super) fn version_of(&self, key: &Key) -> Option<u64> {
        self.rows.get(key)?.version
    }

    pub(super) fn size_of(&self, key: &Key) -> usize {
        self.rows.get(key).map_or(0, |row| row.stored.size())
    }

    /// Shows `handler` each object there is, as if it had just been added.
    pub(super) fn replay(&self, handler: &dyn Fn(&Change<T>)) {
        for key in self.all_keys() {
            if let Some(object) = self.get(&key) {
                handler(&Change::existing(&key, &object));
            }
        }
    }

    pub(super) fn subscribe(&self, handler: Handler<T>, replays: bool) -> u64 {
        let mut feed = self.feed.lock();
        if replays {
            self.replay(&handler);
        }
        feed.last_handler_id += 1;
        let id = feed.last_handler_id;
        feed.handlers.push((id, handler));
        id
    }

    pub(super) fn unsubscribe(&self, id: u64) {
        // A handler is dropped outside the lock, because it may own another subscription to this table.
        let ended: Vec<_> = self.feed.lock().handlers.extract_if(.., |(other, _)| *other == id).collect();
        drop(ended);
    }

    /// `None` during a list, when no write's response may be cached.
    pub(super) fn epoch(&self) -> Option<Epoch> {
        let feed = self.feed.lock();
        (!feed.is_listing).then_some(feed.epoch)
    }

    pub(super) fn begin_list(&self) {
        let mut feed = self.feed.lock();
        self.store_all_held(&mut feed);
        feed.epoch.0 += 1;
        feed.is_listing = true;
        feed.latest_version = 0;
    }

    /// Drops what the list didn't show: no event reports a deletion that happened between two watches.
    pub(super) fn end_list(&self) {
        let mut feed = self.feed.lock();
        let stale = self.rows.iter().filter(|row| row.seen != feed.epoch);
        for key in stale.map(|row| row.key().clone()).collect::<Vec<_>>() {
            self.set(&feed, &key, RowUpdate::Deleted);
        }
        feed.is_listing = false;
    }

    /// Stores an object from the list or the watch. `decode` runs only if the version is new. If it fails, the
    /// last good version stays.
    pub(super) fn observe(&self, key: &Key, version: Option<u64>, decode: impl FnOnce() -> Option<CacheEntry<T>>) {
        let mut feed = self.feed.lock();
        self.store_held(&mut feed, key, None);
        feed.latest_version = feed.latest_version.max(version.unwrap_or_default());
        let known = self.rows.get_mut(key).and_then(|mut row| {
            row.seen = feed.epoch;
            row.version
        });
        // A list wins even with an older version, as after etcd is restored from a backup.
        let is_old = known.zip(version).is_some_and(|(known, new)| new == known || (new < known && !feed.is_listing));
        if is_old {
            return;
        }
        let Some(entry) = decode() else { return };
        let is_listing = feed.is_listing;
        match (feed.echoes.get_mut(key), version) {
            (Some(echo), Some(version)) if !is_listing => *echo = Echo::Held { version, entry },
            _ => self.set(&feed, key, RowUpdate::Observed(version, entry)),
        }
    }

    pub(super) fn observe_deletion(
        &self,
        key: &Key,
        version: Option<u64>,
        last: impl FnOnce() -> Option<CacheEntry<T>>,
    ) {
        let mut feed = self.feed.lock();
        self.store_held(&mut feed, key, None);
        feed.latest_version = feed.latest_version.max(version.unwrap_or_default());
        let Some(known) = self.rows.get(key).map(|row| row.version) else { return };
        if known.zip(version).is_some_and(|(known, deleted)| deleted < known) {
            return;
        }
        // Subscribers get the final state, in which an object can have finished or lost its labels.
        if let Some(last) = last() {
            self.store(&feed, key, version, Some(last));
        }
        self.set(&feed, key, RowUpdate::Deleted);
    }

    /// Stores a write's response, unless the watch has already passed its version: the object may have been deleted
    /// since.
    pub(super) fn record(&self, sent_in: Option<Epoch>, key: &Key, version: Option<u64>, new: CacheEntry<T>) {
        let mut feed = self.feed.lock();
        self.store_held(&mut feed, key, version);
        let known = self.rows.get(key).and_then(|row| row.version);
        if sent_in == Some(feed.epoch) && version > Some(feed.latest_version) && version > known {
            self.set(&feed, key, RowUpdate::Written(version, new));
        }
    }

    fn set(&self, feed: &FeedState<T>, key: &Key, update: RowUpdate<T>) {
        let is_own = matches!(update, RowUpdate::Written(..));
        let (version, entry) = match update {
            RowUpdate::Observed(version, entry) | RowUpdate::Written(version, entry) => (version, Some(entry)),
            RowUpdate::Deleted => (None, None),
        };
        let new = entry.as_ref().map(|entry| entry.value.clone());
        let old = self.store(feed, key, version, entry);
        let change = Change { key, old: old.as_deref(), new: new.as_deref(), priority: Priority::Fresh, is_own };
        for (_, handler) in &feed.handlers {
            handler(&change);
        }
    }

    fn store(
        &self,
        feed: &FeedState<T>,
        key: &Key,
        version: Option<u64>,
        new: Option<CacheEntry<T>>,
    ) -> Option<Arc<T>> {
        let old = self.get(key);
        let new_index_keys = new.as_ref().map(|new| (self.indexer)(&new.value)).unwrap_or_default();
        let old_index_keys = old.as_deref().map(self.indexer).unwrap_or_default();
        let mut index = self.index.write();
        if old_index_keys != new_index_keys {
            for index_key in old_index_keys {
                index.remove(&(index_key.digest, key.clone()));
            }
            index.extend(new_index_keys.iter().map(|index_key| (index_key.digest, key.clone())));
        }
        match new {
            Some(new) => {
                let size = new.stored.size();
                self.rows.insert(key.clone(), Row { stored: new.stored, version, seen: feed.epoch });
                self.recent.put(key, version, &new.value, size);
            }
            None => {
                self.rows.remove(key);
                self.recent.remove(key);
            }
        }
        old
    }
}
