//! Recognises the watch event of this process's own write when it overtakes the response.
//!
//! Such an echo looks like somebody else's change, and so costs its subscribers a needless reconcile. An event for an
//! object that is being written can therefore be held until the response shows whose it is. To every reader, that is a
//! watch which is late for one object. Anything else that happens to the object stores the held event first.

use std::{
    collections::hash_map::Entry,
    mem,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use super::{CacheEntry, FeedState, Key, RowUpdate, Table};

/// What the watch has delivered for an object that is being written.
pub(super) enum Echo<T> {
    Expected,
    Held { version: u64, entry: CacheEntry<T> },
}

/// Holds an object's next event. When it is dropped, an event that no response has claimed counts as somebody else's.
pub(in crate::cache) struct EchoGuard<'a, T> {
    table: &'a Table<T>,
    key: &'a Key,
}

impl<T> Drop for EchoGuard<'_, T> {
    fn drop(&mut self) {
        let mut feed = self.table.feed.lock();
        // This runs subscribers, perhaps while a reconcile unwinds. A second panic would then abort the process.
        let _ = catch_unwind(AssertUnwindSafe(|| self.table.store_held(&mut feed, self.key, None)));
        feed.echoes.remove(self.key);
    }
}

impl<T> Table<T> {
    /// `None` if another write to the object expects its echo already.
    pub(in crate::cache) fn expect_echo<'a>(&'a self, key: &'a Key) -> Option<EchoGuard<'a, T>> {
        let mut feed = self.feed.lock();
        let Entry::Vacant(vacant) = feed.echoes.entry(key.clone()) else { return None };
        vacant.insert(Echo::Expected);
        Some(EchoGuard { table: self, key })
    }

    /// Stores and announces the object's held event, and returns the object if the event was this response's echo.
    pub(in crate::cache) fn claim_echo(&self, key: &Key, response_version: Option<u64>) -> Option<Arc<T>> {
        self.store_held(&mut self.feed.lock(), key, response_version)
    }

    /// [`claim_echo`](Self::claim_echo), for a caller that has the lock.
    pub(super) fn store_held(
        &self,
        feed: &mut FeedState<T>,
        key: &Key,
        response_version: Option<u64>,
    ) -> Option<Arc<T>> {
        let Echo::Held { version, entry } = mem::replace(feed.echoes.get_mut(key)?, Echo::Expected) else {
            return None;
        };
        if response_version != Some(version) {
            self.set(feed, key, RowUpdate::Observed(Some(version), entry));
            return None;
        }
        let echo = entry.value.clone();
        self.set(feed, key, RowUpdate::Written(Some(version), entry));
        Some(echo)
    }

    pub(super) fn store_all_held(&self, feed: &mut FeedState<T>) {
        for key in feed.echoes.keys().cloned().collect::<Vec<_>>() {
            self.store_held(feed, &key, None);
        }
    }
}
