//! The task that keeps one cache current: list, watch, and list again when the watch can't resume.

use std::{convert::Infallible, panic::AssertUnwindSafe, sync::Arc};

use futures::FutureExt;
use k8s_openapi::api::core::v1::ObjectReference;
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until},
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Decoder, Indexer, Store,
    feed::{Selection, Sink, StreamingFeed},
    kube_feed::KubeFeed,
    recent::Recent,
    table::Table,
};
use crate::{
    api::{self, Api, Detail},
    client::{CatchUp, ListState, Listing, UnreadableObject, WatchError, WatchStatus},
    object::RawObject,
    watcher::{BACKOFF, FAILURES_BEFORE_RELIST, FAILURES_FORGOTTEN_AFTER},
};

/// How a cache is fed and stored.
#[derive(Clone, Copy, Debug)]
pub struct CacheOptions {
    pub feed: FeedKind,
    /// How much of each object is asked for. Only the streaming feed can ask for less than all.
    pub detail: Detail,
    /// Objects are kept compressed. A read then decodes one, which takes microseconds.
    pub is_compressed: bool,
    /// How many recently used objects are kept decoded as well.
    pub recent: usize,
    /// Whether those may be large ones, whose memory is then bounded only by that number.
    pub recent_includes_large: bool,
    pub catch_up: CatchUp,
}

impl CacheOptions {
    /// For a kind with a handful of objects that seldom change.
    pub const SMALL: Self = Self { feed: FeedKind::KubeWatcher, ..Self::LARGE };
    /// For a kind with many objects or frequent changes, or one whose owner asks [`Store::is_watching`].
    pub const LARGE: Self = Self {
        feed: FeedKind::Streaming,
        detail: Detail::Whole,
        is_compressed: false,
        recent: 0,
        recent_includes_large: false,
        catch_up: CatchUp::Configuration,
    };
    /// As [`LARGE`](Self::LARGE), for a kind whose objects would otherwise take most of the process's memory.
    pub const COMPRESSED: Self = Self { is_compressed: true, catch_up: CatchUp::Objects, ..Self::LARGE };
}

/// What reads a server's lists and watches. `benches/feed.rs` measures what each costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FeedKind {
    /// kube-runtime's `watcher`, which holds a whole page of a list in memory.
    KubeWatcher,
    /// Keelson's own, which reads one object at a time and decodes only the versions that the cache lacks.
    Streaming,
}

/// A cache that may not have completed its first list, and so can't be read yet.
pub struct Informer<T> {
    store: Store<T>,
    listing: watch::Receiver<Listing>,
}

impl<T: Send + Sync + 'static> Informer<T> {
    /// The watch runs for as long as this informer, or any clone of its store, lives.
    pub fn start(
        api: Api,
        selection: &Selection,
        options: CacheOptions,
        decode: Decoder<T>,
        index: Indexer<T>,
    ) -> Self {
        let status = api.connection().register_watch(api.resource().clone(), options.catch_up);
        let table = Arc::new(Table::new(index, Recent::new(options.recent, options.recent_includes_large)));
        let compressor = options.is_compressed.then(Arc::default);
        let mut store = Store { api, table, decode, compressor, status, task: None };
        let sink = Box::new(store.clone());
        let feed = match options.feed {
            FeedKind::KubeWatcher => Feed::KubeWatcher(KubeFeed::new(&store.api, selection, sink)),
            FeedKind::Streaming => Feed::Streaming(StreamingFeed::new(&store.api, selection, options, sink)),
        };
        let listing = store.status.listing();
        let task = tokio::spawn(keep_current(feed, store.api.clone(), store.status.clone()));
        store.task = Some(Arc::new(AbortOnDropHandle::new(task)));
        Self { store, listing }
    }

    /// Waits for a complete list, through any number of failures. `on_error` is called for each new cause.
    pub async fn synced(&mut self, mut on_error: impl FnMut(&WatchError)) -> Store<T> {
        loop {
            let state = self.listing.borrow_and_update().state.clone();
            match state {
                ListState::Synced => return self.store.clone(),
                ListState::Failing(error) => on_error(&error),
                ListState::InProgress => {}
            }
            self.next_state().await;
        }
    }

    /// Returns once a catch-up has begun since [`synced`](Self::synced) last returned, even if it has ended too.
    pub async fn relisted(&mut self) {
        self.next_state().await;
    }

    async fn next_state(&mut self) {
        self.listing.changed().await.expect("the informer's own store keeps the sender");
    }
}

impl<T: Send + Sync + 'static> Store<T> {
    /// Starts an [`Informer`] and waits for its first list. It gives up at the first failure, for a caller whose user
    /// is waiting.
    pub async fn start(
        api: Api,
        selection: &Selection,
        options: CacheOptions,
        decode: Decoder<T>,
        index: Indexer<T>,
    ) -> Result<Self, api::Error> {
        let mut informer = Informer::start(api, selection, options, decode, index);
        loop {
            let state = informer.listing.borrow_and_update().state.clone();
            match state {
                ListState::Synced => return Ok(informer.store),
                ListState::Failing(WatchError::Request(error)) => return Err(error),
                ListState::Failing(WatchError::SubscriberPanicked) | ListState::InProgress => {}
            }
            informer.next_state().await;
        }
    }
}

impl<T: Send + Sync> Sink for Store<T> {
    fn begin_list(&self) {
        self.status.unreadable().clear();
        self.table.begin_list();
    }

    fn end_list(&self) {
        self.table.end_list();
    }

    fn observe(&self, object: &RawObject, is_deleted: bool) {
        let resource = self.api.resource();
        let key = object.key();
        let version = object.version().parse().ok();
        self.status.unreadable().remove(&key);
        let note = |error: &serde_json::Error| {
            let cause = object.compact(resource).explain(error);
            tracing::error!(kind = resource.kind, %key, "ignoring an unreadable version: {cause}");
            let object = ObjectReference {
                api_version: Some(resource.api_version.clone()),
                kind: Some(resource.kind.clone()),
                namespace: key.is_namespaced().then(|| key.namespace().into()),
                name: Some(key.name().into()),
                uid: Some(object.uid()),
                ..Default::default()
            };
            if !is_deleted {
                self.status.unreadable().insert(key.clone(), UnreadableObject { object, cause });
            }
        };
        // Whoever may write only a status must not be able to hide the edits and the deletion of the rest.
        let decode = || {
            let whole = self.make_entry(object.compact(resource)).inspect_err(note);
            whole.or_else(|_| self.make_entry(object.without_status().compact(resource))).ok()
        };
        if is_deleted {
            self.table.observe_deletion(&key, version, decode);
        } else {
            self.table.observe(&key, version, decode);
        }
    }
}

enum Feed {
    KubeWatcher(KubeFeed),
    Streaming(StreamingFeed),
}

impl Feed {
    async fn list(&mut self) -> Result<(), api::Error> {
        match self {
            Self::KubeWatcher(feed) => feed.list().await,
            Self::Streaming(feed) => feed.list().await,
        }
    }

    async fn watch(&mut self, status: &WatchStatus, on_event: impl FnMut()) -> Result<(), api::Error> {
        match self {
            Self::KubeWatcher(feed) => feed.watch(status).await,
            Self::Streaming(feed) => feed.watch(status, on_event).await,
        }
    }

    /// Whether the watch can go on from where it stopped. With kube's watcher, only a list shows that it works again.
    fn can_resume_after(&self, error: &WatchError) -> bool {
        let is_expired = |error: &api::Error| error.status().is_some_and(|status| status.code == 410);
        matches!((self, error), (Self::Streaming(_), WatchError::Request(error)) if !is_expired(error))
    }
}

/// A catch-up drops the list or the watch that is under way, since either may be stalled, and starts with a new list.
async fn keep_current(mut feed: Feed, api: Api, status: WatchStatus) -> Infallible {
    let mut listing = status.listing();
    loop {
        let round = listing.borrow_and_update().round;
        let catch_up_begins = async { drop(listing.wait_for(|listing| listing.round != round).await) };
        tokio::select! {
            () = catch_up_begins => {}
            never = list_and_watch(&mut feed, &api, &status, round) => match never {},
        }
    }
}

async fn list_and_watch(feed: &mut Feed, api: &Api, status: &WatchStatus, round: u64) -> Infallible {
    let kind = &api.resource().kind;
    let mut needs_list = true;
    let mut failures = 0;
    let mut last_failure = Instant::now();
    loop {
        let started = Instant::now();
        let step = async { if needs_list { feed.list().await } else { feed.watch(status, || failures = 0).await } };
        let error = match AssertUnwindSafe(step).catch_unwind().await {
            Ok(Ok(())) if needs_list => {
                needs_list = false;
                status.set_list_state(round, ListState::Synced);
                // Only the streaming feed can tell a watch that works from one that is refused right after each list.
                if matches!(feed, Feed::Streaming(_)) {
                    failures = 0;
                }
                continue;
            }
            Ok(Ok(())) => {
                // A proxy that ends each watch at once must not make this spin.
                sleep_until(started + BACKOFF.base).await;
                continue;
            }
            Ok(Err(error)) => WatchError::Request(error),
            Err(_) => WatchError::SubscriberPanicked,
        };
        failures = if last_failure.elapsed() > FAILURES_FORGOTTEN_AFTER { 1 } else { failures + 1 };
        last_failure = Instant::now();
        if failures == FAILURES_BEFORE_RELIST {
            tracing::warn!(kind, server = %api.connection().url(), "cannot watch: {error}");
        }
        needs_list |= failures >= FAILURES_BEFORE_RELIST || !feed.can_resume_after(&error);
        status.watch_failed(kind, &error);
        status.set_list_state(round, ListState::Failing(error));
        sleep(BACKOFF.after(failures)).await;
    }
}
