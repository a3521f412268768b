use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt;
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until},
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Decoder, Indexer, Store,
    feed::{Feed, Selection, Sink},
    table::Table,
};
use crate::{api::Api, client::WatchHealth, object::RawObject, queue::Backoff};

const BACKOFF: Backoff = Backoff { base: Duration::from_millis(200), max: Duration::from_secs(5) };
/// Only a 410 says that a watch can't resume, but other errors can be just as final.
const FAILURES_BEFORE_RELIST: u32 = 4;
const FAILURES_FORGOTTEN_AFTER: Duration = Duration::from_secs(60);

/// Savings for a kind with many objects. The default is none.
#[derive(Clone, Copy, Debug, Default)]
pub struct CacheOptions {
    /// Objects are kept compressed, and a read decodes one, which takes microseconds.
    pub packs: bool,
    /// How many recently used objects are kept decoded as well.
    pub recent: usize,
    /// The first list comes from the server's cache, and so may be older than what an earlier process acted on. Whoever
    /// acts on it with no precondition must ask [`Store::confirms`].
    pub starts_from_cache: bool,
}

#[derive(Clone, Debug, PartialEq)]
enum Progress {
    Listing,
    Failing(String),
    Synced,
}

/// Keeps a cache current for as long as it lives.
pub struct Informer<T> {
    store: Store<T>,
    progress: watch::Receiver<Progress>,
    _task: AbortOnDropHandle<()>,
}

impl<T: Send + Sync + 'static> Informer<T> {
    pub fn start(api: Api, selection: Selection, decode: Decoder<T>, indexer: Indexer<T>) -> Self {
        Self::start_with(CacheOptions::default(), api, &selection, decode, indexer)
    }

    pub fn start_with(
        cache_options: CacheOptions,
        api: Api,
        selection: &Selection,
        decode: Decoder<T>,
        index: Indexer<T>,
    ) -> Self {
        let (table, packer) =
            (Arc::new(Table::new(index, cache_options.recent)), cache_options.packs.then(Arc::default));
        let store = Store { api, table, decode, packer, health: WatchHealth::default() };
        let feed = Feed::new(&store.api, selection, &store.health, Box::new(store.clone()));
        let (report, progress) = watch::channel(Progress::Listing);
        let next = if cache_options.starts_from_cache { Step::ListCached } else { Step::List };
        let task = tokio::spawn(follow(feed, next, store.api.clone(), store.health.clone(), report));
        Self { store, progress, _task: AbortOnDropHandle::new(task) }
    }

    /// Waits for the first complete list. An error says why an attempt failed; attempts go on, and the next call
    /// waits for different news.
    pub async fn synced(&mut self) -> Result<Store<T>, String> {
        while *self.progress.borrow() != Progress::Synced {
            self.progress.changed().await.map_err(|_| "the watch has stopped".to_owned())?;
            if let Progress::Failing(cause) = &*self.progress.borrow_and_update() {
                return Err(cause.clone());
            }
        }
        Ok(self.store.clone())
    }
}

impl<T: Send + Sync> Sink for Store<T> {
    fn begin_list(&self) {
        self.table.begin_list();
    }

    fn end_list(&self, hearsay_until: Option<u64>) {
        self.table.end_list(hearsay_until);
    }

    fn observe(&self, object: &RawObject, is_deleted: bool) {
        let (resource, key, version) = (self.api.resource(), object.key(), object.version().parse().ok());
        let complain = |error: &serde_json::Error| {
            tracing::error!(kind = resource.kind, %key, column = error.column(), "ignoring an unreadable version");
        };
        let decode = || self.take_in(object.compact(resource)).inspect_err(complain).ok();
        match is_deleted {
            true => self.table.observe_deletion(&key, version, decode),
            false => self.table.observe(&key, version, decode),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    ListCached,
    List,
    Watch,
}

async fn follow(mut feed: Feed, mut next: Step, api: Api, health: WatchHealth, report: watch::Sender<Progress>) {
    let announce = |news: Progress| {
        report.send_if_modified(|now| *now != Progress::Synced && std::mem::replace(now, news.clone()) != news)
    };
    let (kind, mut failures, mut last_failure) = (&api.resource().kind, 0, Instant::now());
    loop {
        let started = Instant::now();
        let step = async {
            match next {
                Step::ListCached => feed.list_cached().await,
                Step::List => feed.list().await,
                Step::Watch => feed.watch(&health, || failures = 0).await,
            }
        };
        let (cause, is_final) = match (AssertUnwindSafe(step).catch_unwind().await, next) {
            (Ok(Ok(())), Step::Watch) => {
                // A proxy that ends each watch at once must not make this spin.
                sleep_until(started + BACKOFF.base).await;
                continue;
            }
            (Ok(Ok(())), _) => {
                (next, failures) = (Step::Watch, 0);
                announce(Progress::Synced);
                continue;
            }
            // A server's cache of a new kind takes a moment to fill, and its store answers meanwhile.
            (_, Step::ListCached) => {
                next = Step::List;
                continue;
            }
            (Ok(Err(error)), _) => (error.to_string(), error.status().is_some_and(|refusal| refusal.code == 410)),
            (Err(_), _) => ("a subscriber panicked".to_owned(), true),
        };
        failures = if last_failure.elapsed() > FAILURES_FORGOTTEN_AFTER { 1 } else { failures + 1 };
        last_failure = Instant::now();
        if failures == FAILURES_BEFORE_RELIST {
            tracing::warn!(kind, server = %api.connection().url(), "cannot watch: {cause}");
        }
        health.failed(kind, &cause);
        announce(Progress::Failing(cause));
        if is_final || failures >= FAILURES_BEFORE_RELIST {
            next = Step::List;
        }
        sleep(BACKOFF.after(failures)).await;
    }
}
