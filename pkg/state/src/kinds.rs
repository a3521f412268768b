//! Watches that start and stop with the need for them, and with their CRDs: a hub's templates, or a member's copies.

use std::{convert::Infallible, sync::Arc, time::Duration};

use dashmap::DashMap;
use keelson_core::object::Gvk;
use keelson_runtime::{
    Key, Subscribers, Subscription,
    api::{self, Api, Resource},
    cache::{CacheOptions, Change, Decoder, Indexer, Informer, Selection, Store},
    client::{CatchUp, Connection, WatchError},
    controller::{self, Controller, ReconcileFailure, Replay, Requeue, Watchable, Watches},
    discovery::{Discovery, Lookup, Served},
    metrics::Metrics,
    queue::{Backoff, Priority},
};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

/// How often a watched kind is checked for being still wanted and still served.
const RECHECK_PERIOD: Duration = Duration::from_secs(30);
/// How often a kind that is wanted but not served is looked for.
const SEARCH_PERIOD: Duration = Duration::from_secs(2);
const BACKOFF: Backoff = Backoff { base: Duration::from_millis(200), max: Duration::from_secs(5) };
/// One kind that can't be listed must not hold up a new leader. It is `Pending` until its own catch-up ends.
pub const KIND_CACHE: CacheOptions = CacheOptions { catch_up: CatchUp::Background, ..CacheOptions::COMPRESSED };

/// What is known of a kind. Only `Watched` can show that an object doesn't exist.
pub enum KindState<T> {
    /// Its subscribers will be called when there is more to say.
    Pending,
    DiscoveryFailed(DiscoveryError),
    NotServed,
    ListFailed(Served, WatchError),
    Watched(Served, Store<T>),
}

impl<T> KindState<T> {
    /// Why the kind can't be watched, worded to follow the name of a server.
    pub fn why_unavailable(&self, gvk: &Gvk) -> Option<String> {
        match self {
            Self::Pending | Self::Watched(..) => None,
            Self::DiscoveryFailed(cause) => Some(format!("does not say whether it serves {gvk}: {cause}")),
            Self::NotServed => Some(format!("does not serve {gvk}")),
            Self::ListFailed(_, cause) => Some(format!("does not let {gvk} be listed: {cause}")),
        }
    }
}

/// Why it is not known whether a server serves a kind.
#[derive(Clone, Debug, thiserror::Error)]
pub enum DiscoveryError {
    #[error(transparent)]
    Request(api::Error),
    #[error("its API group can't be read")]
    UnreadableGroup,
}

impl ReconcileFailure for DiscoveryError {
    fn is_transient(&self) -> bool {
        true
    }
}

/// The server to watch, and how its objects are cached.
pub struct KindSource<T> {
    pub connection: Connection,
    pub discovery: Arc<Discovery>,
    pub selection: Selection,
    pub cache: CacheOptions,
    pub decode: Decoder<T>,
    pub index: Indexer<T>,
    pub keeps_managed_fields: fn(&Gvk) -> bool,
}

type KindHandler = dyn Fn(&Gvk) + Send + Sync;
type ObjectHandler<T> = dyn Fn(&Gvk, &Change<T>) + Send + Sync;

/// One cache for each kind that is wanted.
pub struct KindWatches<T> {
    source: KindSource<T>,
    is_wanted: Box<dyn Fn(&Gvk) -> bool + Send + Sync>,
    states: DashMap<Gvk, Arc<KindState<T>>>,
    /// When a kind was last asked for that had not been before.
    last_request: Mutex<Instant>,
    on_request: Subscribers<KindHandler>,
    on_state_change: Subscribers<KindHandler>,
    on_object_change: Subscribers<ObjectHandler<T>>,
}

impl<T: Send + Sync + 'static> KindWatches<T> {
    /// A kind's watch stops soon after `is_wanted` turns false for it.
    pub fn new(source: KindSource<T>, is_wanted: impl Fn(&Gvk) -> bool + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self {
            source,
            is_wanted: Box::new(is_wanted),
            states: DashMap::new(),
            last_request: Mutex::new(Instant::now()),
            on_request: Subscribers::default(),
            on_state_change: Subscribers::default(),
            on_object_change: Subscribers::default(),
        })
    }

    /// Starts and stops the watches until the future is dropped. `name` is that of its queue.
    pub async fn run(self: Arc<Self>, name: String, metrics: &Metrics) -> Infallible {
        controller::run(KindWatcher { name, kinds: self, running: DashMap::new() }, BACKOFF, metrics).await
    }

    /// `None` if nobody has asked for the kind to be watched.
    pub fn get(&self, gvk: &Gvk) -> Option<Arc<KindState<T>>> {
        let state = self.states.get(gvk)?.clone();
        let is_catching_up = matches!(&*state, KindState::Watched(_, store) if !store.is_synced());
        Some(if is_catching_up { Arc::new(KindState::Pending) } else { state })
    }

    pub fn get_or_start(&self, gvk: &Gvk) -> Arc<KindState<T>> {
        self.get(gvk).unwrap_or_else(|| {
            *self.last_request.lock() = Instant::now();
            let state = self.states.entry(gvk.clone()).or_insert_with(|| Arc::new(KindState::Pending)).clone();
            self.on_request.notify(|handler| handler(gvk));
            state
        })
    }

    /// The kind's cache, if it is `Watched`.
    pub fn store(&self, gvk: &Gvk) -> Option<Store<T>> {
        match &*self.get(gvk)? {
            KindState::Watched(_, store) => Some(store.clone()),
            _ => None,
        }
    }

    /// Every kind that has been asked for, in whatever state.
    pub fn kinds(&self) -> Vec<Gvk> {
        self.states.iter().map(|state| state.key().clone()).collect()
    }

    /// Calls `handler` whenever a kind's state changes to anything but `Pending`.
    pub fn on_state_change(&self, handler: impl Fn(&Gvk) + Send + Sync + 'static) -> Subscription {
        self.on_state_change.add(Arc::new(handler))
    }

    /// Calls `handler` for each change to an object. It is also shown all the objects of a kind, as backlog, each time
    /// that kind becomes `Watched`.
    pub fn on_object_change(&self, handler: impl Fn(&Gvk, &Change<T>) + Send + Sync + 'static) -> Subscription {
        self.on_object_change.add(Arc::new(handler))
    }

    /// Calls `handler` whenever a kind is asked for that is not being watched.
    pub fn on_request(&self, handler: impl Fn(&Gvk) + Send + Sync + 'static) -> Subscription {
        self.on_request.add(Arc::new(handler))
    }

    /// For an owner that never calls [`Self::run`], and asks about one object of the kind only. That object becomes the
    /// kind's whole cache. A kind that is not known to be served stays `Pending`.
    pub async fn load(&self, gvk: &Gvk, key: &Key, is_selected: fn(&T) -> bool) -> Result<(), api::Error> {
        if let Some((served, store)) = self.read_one(gvk, key, is_selected).await? {
            self.set_state(gvk, KindState::Watched(served, store));
        }
        Ok(())
    }

    /// Reads one object into a [detached](Store::detached) cache, whatever the state of its kind. `None` if the kind is
    /// not known to be served.
    pub async fn read_one(
        &self,
        gvk: &Gvk,
        key: &Key,
        is_selected: fn(&T) -> bool,
    ) -> Result<Option<(Served, Store<T>)>, api::Error> {
        let catalog = self.source.discovery.fresh(2 * RECHECK_PERIOD).await?;
        let Lookup::Served(served) = catalog.lookup(&gvk.api_version, &gvk.kind) else { return Ok(None) };
        let store = Store::detached(self.api(gvk, served), self.source.decode, self.source.index);
        let namespace = if served.namespaced { key.namespace() } else { "" };
        store.load(&Key::new(namespace, key.name()), is_selected).await?;
        Ok(Some((served.clone(), store)))
    }

    fn api(&self, gvk: &Gvk, served: &Served) -> Api {
        let keeps_managed_fields = (self.source.keeps_managed_fields)(gvk);
        Api::new(&self.source.connection, Resource { keeps_managed_fields, ..served.resource.clone() })
    }

    fn set_state(&self, gvk: &Gvk, state: KindState<T>) {
        let why_unavailable = state.why_unavailable(gvk);
        let old = self.states.insert(gvk.clone(), Arc::new(state));
        if why_unavailable.is_none() || old.is_none_or(|old| old.why_unavailable(gvk) != why_unavailable) {
            self.on_state_change.notify(|handler| handler(gvk));
        }
    }

    /// Keeps one kind's cache, and its state, current.
    async fn watch(self: Arc<Self>, gvk: Gvk, served: Served) -> Infallible {
        let KindSource { selection, cache, decode, index, .. } = &self.source;
        let mut informer = Informer::start(self.api(&gvk, &served), selection, *cache, *decode, *index);
        let list_failed = |error: WatchError| self.set_state(&gvk, KindState::ListFailed(served.clone(), error));
        loop {
            let store = informer.synced(|error| list_failed(error.clone())).await;
            let forward = {
                let kinds = self.clone();
                let gvk = gvk.clone();
                move |change: &Change<T>| kinds.on_object_change.notify(|handler| handler(&gvk, change))
            };
            // First, so that whoever reads the cache because its state has changed misses no later change.
            let _subscription = store.subscribe(Replay::ChangesOnly, forward.clone());
            self.set_state(&gvk, KindState::Watched(served.clone(), store.clone()));
            store.replay(forward);
            tokio::select! {
                () = informer.relisted() => {}
                error = lasting_refusal(&store) => {
                    list_failed(WatchError::Request(error));
                    while !store.is_watching() {
                        sleep(SEARCH_PERIOD).await;
                    }
                }
            }
        }
    }
}

/// Returns once the server keeps refusing the watch. An outage is no refusal: it concerns every kind, and passes.
async fn lasting_refusal<T: Send + Sync + 'static>(store: &Store<T>) -> api::Error {
    let mut was_refused = false;
    loop {
        sleep(SEARCH_PERIOD).await;
        let error = if store.is_watching() { None } else { store.api().try_list().await.err() };
        match error.filter(|error| error.is_forbidden() || error.is_not_found()) {
            Some(refusal) if was_refused => return refusal,
            refusal => was_refused = refusal.is_some(),
        }
    }
}

/// The controller that starts a watch when its kind is wanted and served, and stops it otherwise.
struct KindWatcher<T> {
    name: String,
    kinds: Arc<KindWatches<T>>,
    running: DashMap<Gvk, RunningWatch>,
}

struct RunningWatch {
    served: Served,
    task: AbortOnDropHandle<Infallible>,
}

impl<T: Send + Sync + 'static> Controller for KindWatcher<T> {
    type Key = Gvk;
    type Error = DiscoveryError;

    fn name(&self) -> &str {
        &self.name
    }

    fn workers(&self) -> usize {
        4
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.other(|_, queue| self.kinds.on_request(move |gvk| queue.add(gvk.clone(), Priority::Fresh)));
        watches.queue().add_all(self.kinds.kinds(), Priority::Fresh);
    }

    async fn reconcile(&self, gvk: &Gvk) -> Result<Requeue, DiscoveryError> {
        let kinds = &self.kinds;
        if !(kinds.is_wanted)(gvk) {
            self.stop(gvk).await;
            kinds.states.remove(gvk);
            // Someone may have come to want it just now, and have seen the watch that has since stopped.
            if !(kinds.is_wanted)(gvk) {
                return Ok(Requeue::Never);
            }
        }
        let watched = self.running.get(gvk).filter(|watch| !watch.task.is_finished()).map(|watch| watch.served.clone());
        match self.discover(gvk).await {
            Ok(Some(served)) => {
                if watched.as_ref() != Some(&served) {
                    self.stop(gvk).await;
                    kinds.states.insert(gvk.clone(), Arc::new(KindState::Pending));
                    let task = AbortOnDropHandle::new(tokio::spawn(kinds.clone().watch(gvk.clone(), served.clone())));
                    self.running.insert(gvk.clone(), RunningWatch { served, task });
                }
                Ok(Requeue::After(RECHECK_PERIOD))
            }
            Ok(None) => {
                self.stop(gvk).await;
                kinds.set_state(gvk, KindState::NotServed);
                Ok(Requeue::After(SEARCH_PERIOD))
            }
            Err(error) => {
                if watched.is_none() {
                    kinds.set_state(gvk, KindState::DiscoveryFailed(error.clone()));
                }
                Err(error)
            }
        }
    }
}

impl<T: Send + Sync + 'static> KindWatcher<T> {
    /// `None` if the kind is not served. Only a recent discovery is believed on that, since its CRD may be new.
    async fn discover(&self, gvk: &Gvk) -> Result<Option<Served>, DiscoveryError> {
        let discovery = &self.kinds.source.discovery;
        let mut catalog = discovery.fresh(RECHECK_PERIOD / 2).await.map_err(DiscoveryError::Request)?;
        if !matches!(catalog.lookup(&gvk.api_version, &gvk.kind), Lookup::Served(_)) {
            let state = self.kinds.get(gvk);
            let has_searched = matches!(state.as_deref(), Some(KindState::NotServed | KindState::DiscoveryFailed(_)));
            // One discovery answers for all the kinds that were asked for before it, of which a policy may name thousands.
            let max_age = if has_searched { SEARCH_PERIOD / 2 } else { self.kinds.last_request.lock().elapsed() };
            catalog = discovery.fresh(max_age).await.map_err(DiscoveryError::Request)?;
        }
        match catalog.lookup(&gvk.api_version, &gvk.kind) {
            Lookup::Served(served) => Ok(Some(served.clone())),
            Lookup::NotServed => Ok(None),
            Lookup::Unknown => Err(DiscoveryError::UnreadableGroup),
        }
    }

    /// Waits for the task to end, so that it can't publish a state after this returns.
    async fn stop(&self, gvk: &Gvk) {
        if let Some((_, RunningWatch { task, .. })) = self.running.remove(gvk) {
            task.abort();
            let Err(_cancelled) = task.await;
        }
    }
}
