//! Answers repeated reads from watches, so that a command can show the hub as it changes without listing it again.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use keelson_runtime::{
    Object, Subscription,
    api::{Api, Detail},
    cache::{CacheOptions, Indexed, Selection, Store, unindexed},
    controller::{Replay, Watchable},
};
use parking_lot::Mutex;
use tokio::{sync::Notify, time::timeout};

/// How often the watches are checked for a failure. That takes no request.
const FAILURE_CHECK_PERIOD: Duration = Duration::from_millis(500);

/// A cache for each kind and selection that has been read.
#[derive(Default)]
pub(super) struct Watches {
    by_query: Mutex<HashMap<String, Entry>>,
    changed: Arc<Notify>,
    /// Whether some read since the last wait has no working watch behind it.
    must_poll: AtomicBool,
}

struct Entry {
    /// `None` if the user may not list it.
    cache: Option<(Store<Object>, Subscription)>,
    /// Whether it has been read since the last wait.
    is_used: bool,
}

impl Watches {
    /// `None` if the caller has to ask the server itself, and so learns what is wrong.
    pub(super) async fn list(&self, api: Api, selection: &Selection, detail: Detail) -> Option<Vec<Object>> {
        let query = format!("{:?} {selection:?} {detail:?}", api.resource());
        if !self.by_query.lock().contains_key(&query) {
            let cache =
                match Store::start(api, selection, CacheOptions { detail, ..CacheOptions::COMPRESSED }, Ok, unindexed)
                    .await
                {
                    Ok(store) => Some(self.subscribed(store)),
                    Err(error) if error.is_forbidden() => None,
                    Err(_) => return None,
                };
            self.by_query.lock().insert(query.clone(), Entry { cache, is_used: true });
        }
        let store = {
            let mut by_query = self.by_query.lock();
            let entry = by_query.get_mut(&query)?;
            entry.is_used = true;
            entry.cache.as_ref().map(|(store, _)| store.clone()).filter(Store::is_watching)?
        };
        let mut keys = store.all_keys();
        keys.sort();
        Some(keys.iter().filter_map(|key| store.get(key)).map(Arc::unwrap_or_clone).collect())
    }

    fn subscribed(&self, store: Store<Object>) -> (Store<Object>, Subscription) {
        let changed = self.changed.clone();
        let subscription = store.subscribe(Replay::ChangesOnly, move |_| changed.notify_one());
        (store, subscription)
    }

    /// Notes that a read went to the server, and that no watch would report a change of its answer.
    pub(super) fn note_direct_read(&self) {
        self.must_poll.store(true, Ordering::Relaxed);
    }

    /// Returns when an answer may have changed. It ends the watches that have not been read since the last call.
    pub(super) async fn changed(&self) {
        self.by_query.lock().retain(|_, entry| std::mem::take(&mut entry.is_used));
        if self.must_poll.swap(false, Ordering::Relaxed) {
            return;
        }
        while self.are_all_working() && timeout(FAILURE_CHECK_PERIOD, self.changed.notified()).await.is_err() {}
    }

    fn are_all_working(&self) -> bool {
        self.by_query.lock().values().filter_map(|entry| entry.cache.as_ref()).all(|(store, _)| store.is_watching())
    }
}
