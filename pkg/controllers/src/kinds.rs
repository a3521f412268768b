//! Watches that start and stop with the need for them, and with their CRDs: a hub's templates, or a member's copies.

use std::{convert::Infallible, fmt, sync::Arc, time::Duration};

use dashmap::DashMap;
use keelson_core::object::Gvk;
use keelson_runtime::{
    api::Api,
    cache::{CacheOptions, Change, Decoder, Indexer, Informer, Selection, Store},
    client::Connection,
    discovery::{Discovery, Lookup, Served},
    queue::{Backoff, Lane, Priority, Queue, Reconciler, Requeue},
};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::{error::ReconcileError, metrics::Metrics};

/// How often a watched kind is checked for being still wanted and still served.
const REVIEW_PERIOD: Duration = Duration::from_secs(30);
/// How often a kind that is wanted but not served is looked for.
const SEARCH_PERIOD: Duration = Duration::from_secs(2);
const BACKOFF: Backoff = Backoff { base: Duration::from_millis(200), max: Duration::from_secs(5) };

/// What is known of a kind. Only `Watched` can say that an object doesn't exist.
pub(crate) enum Kind<T> {
    /// [`Interest::kind_changed`] will be called when there is more to say.
    Pending,
    /// Discovery failed, for this reason.
    Undiscovered(String),
    NotServed,
    /// It is served, but listing it fails for this reason.
    Unlisted(Served, String),
    Watched(Served, Store<T>),
}

/// Whoever the watches are for.
pub(crate) trait Interest<T>: Send + Sync + 'static {
    fn wants(&self, gvk: &Gvk) -> bool;
    fn kind_changed(&self, gvk: &Gvk);
    fn object_changed(&self, gvk: &Gvk, change: &Change<T>);
}

pub(crate) struct Source<T> {
    pub(crate) connection: Connection,
    pub(crate) discovery: Arc<Discovery>,
    pub(crate) selection: Selection,
    pub(crate) cache_options: CacheOptions,
    pub(crate) decode: Decoder<T>,
    pub(crate) index: Indexer<T>,
}

pub(crate) struct Kinds<T> {
    source: Source<T>,
    states: DashMap<Gvk, Arc<Kind<T>>>,
    queue: Queue<Gvk>,
}

impl<T: Send + Sync + 'static> Kinds<T> {
    pub(crate) fn new(queue_name: &str, source: Source<T>, metrics: &Metrics) -> Arc<Self> {
        let queue = Queue::new(queue_name, BACKOFF, &metrics.queues, |_| Lane::default());
        Arc::new(Self { source, states: DashMap::new(), queue })
    }

    /// Starts the watch if there is none.
    pub(crate) fn get(&self, gvk: &Gvk) -> Arc<Kind<T>> {
        self.peek(gvk).unwrap_or_else(|| {
            let state = self.states.entry(gvk.clone()).or_insert_with(|| Arc::new(Kind::Pending)).clone();
            self.queue.add(gvk.clone(), Priority::Fresh);
            state
        })
    }

    fn peek(&self, gvk: &Gvk) -> Option<Arc<Kind<T>>> {
        self.states.get(gvk).map(|state| state.clone())
    }

    /// The kind's cache, if it is being watched already.
    pub(crate) fn store(&self, gvk: &Gvk) -> Option<Store<T>> {
        match &*self.peek(gvk)? {
            Kind::Watched(_, store) => Some(store.clone()),
            _ => None,
        }
    }

    pub(crate) fn known(&self) -> Vec<Gvk> {
        self.states.iter().map(|state| state.key().clone()).collect()
    }

    pub(crate) fn source(&self) -> &Source<T> {
        &self.source
    }

    /// Runs the watches until the future is dropped.
    pub(crate) async fn run(self: Arc<Self>, interest: Arc<dyn Interest<T>>) {
        self.queue.run(4, Arc::new(KindWatcher { kinds: self.clone(), interest, watches: DashMap::new() })).await;
    }

    fn set(&self, gvk: &Gvk, state: Kind<T>, interest: &dyn Interest<T>) {
        let is_news = match (self.peek(gvk).as_deref(), &state) {
            (Some(Kind::NotServed), Kind::NotServed) => false,
            (Some(Kind::Undiscovered(old)), Kind::Undiscovered(new)) => old != new,
            _ => true,
        };
        if is_news {
            self.states.insert(gvk.clone(), Arc::new(state));
            interest.kind_changed(gvk);
        }
    }

    async fn watch(self: Arc<Self>, gvk: Gvk, served: Served, interest: Arc<dyn Interest<T>>) -> Infallible {
        let Source { connection, selection, cache_options, decode, index, .. } = &self.source;
        let mut informer = Informer::start_with(
            *cache_options,
            Api::new(connection, served.resource.clone()),
            selection,
            *decode,
            *index,
        );
        let store = loop {
            match informer.synced().await {
                Ok(store) => break store,
                Err(cause) => self.set(&gvk, Kind::Unlisted(served.clone(), cause), &*interest),
            }
        };
        self.set(&gvk, Kind::Watched(served.clone(), store.clone()), &*interest);
        let (listener, kind) = (interest.clone(), gvk.clone());
        let _subscription = store.subscribe(move |change| listener.object_changed(&kind, change));
        loop {
            self.set(&gvk, Kind::Unlisted(served.clone(), refusal(&store).await), &*interest);
            while !store.is_current() {
                sleep(SEARCH_PERIOD).await;
            }
            self.set(&gvk, Kind::Watched(served.clone(), store.clone()), &*interest);
        }
    }
}

/// Returns once the server keeps refusing the watch. An outage is no refusal: it concerns every kind, and passes.
async fn refusal<T: Send + Sync + 'static>(store: &Store<T>) -> String {
    let mut was_refused = false;
    loop {
        sleep(SEARCH_PERIOD).await;
        let error = if store.is_current() { None } else { store.api().try_list().await.err() };
        match error.filter(|error| error.status().is_some_and(|refusal| matches!(refusal.code, 403 | 404))) {
            Some(error) if was_refused => return error.to_string(),
            refused => was_refused = refused.is_some(),
        }
    }
}

impl<T> Kind<T> {
    /// Why the kind can't be watched, as the end of a sentence that starts with a server's name.
    pub(crate) fn obstacle(&self, gvk: &impl fmt::Display) -> Option<String> {
        match self {
            Self::Pending | Self::Watched(..) => None,
            Self::Undiscovered(cause) => Some(format!("does not say whether it serves {gvk}: {cause}")),
            Self::NotServed => Some(format!("does not serve {gvk}")),
            Self::Unlisted(_, cause) => Some(format!("does not let {gvk} be listed: {cause}")),
        }
    }
}

struct KindWatcher<T> {
    kinds: Arc<Kinds<T>>,
    interest: Arc<dyn Interest<T>>,
    watches: DashMap<Gvk, (Served, AbortOnDropHandle<Infallible>)>,
}

impl<T: Send + Sync + 'static> KindWatcher<T> {
    /// Waits for the task to end, so that it can't publish a state after this returns.
    async fn stop(&self, gvk: &Gvk) {
        if let Some((_, (_, task))) = self.watches.remove(gvk) {
            task.abort();
            let Err(_cancelled) = task.await;
        }
    }
}

impl<T: Send + Sync + 'static> Reconciler for KindWatcher<T> {
    type Key = Gvk;
    type Error = ReconcileError;

    async fn reconcile(&self, gvk: &Gvk) -> Result<Requeue, ReconcileError> {
        let (kinds, interest) = (&self.kinds, &*self.interest);
        if !interest.wants(gvk) {
            self.stop(gvk).await;
            kinds.states.remove(gvk);
            // Someone may have come to want it just now, and have seen the watch that has since stopped.
            if !interest.wants(gvk) {
                return Ok(Requeue::Never);
            }
        }
        let watched = self.watches.get(gvk).filter(|watch| !watch.1.is_finished()).map(|watch| watch.0.clone());
        let discovery = &kinds.source.discovery;
        let mut catalog = discovery.fresh(REVIEW_PERIOD / 2).await;
        if catalog.as_ref().is_ok_and(|known| !matches!(known.lookup(&gvk.api_version, &gvk.kind), Lookup::Served(_))) {
            let is_first_search = !matches!(kinds.peek(gvk).as_deref(), Some(Kind::NotServed | Kind::Undiscovered(_)));
            catalog = discovery.fresh(if is_first_search { Duration::ZERO } else { SEARCH_PERIOD / 2 }).await;
        }
        let cause = match catalog.as_ref().map(|catalog| catalog.lookup(&gvk.api_version, &gvk.kind)) {
            Ok(Lookup::Served(served)) => {
                if watched.as_ref() != Some(served) {
                    self.stop(gvk).await;
                    kinds.states.insert(gvk.clone(), Arc::new(Kind::Pending));
                    let task = tokio::spawn(kinds.clone().watch(gvk.clone(), served.clone(), self.interest.clone()));
                    self.watches.insert(gvk.clone(), (served.clone(), AbortOnDropHandle::new(task)));
                }
                return Ok(Requeue::After(REVIEW_PERIOD));
            }
            Ok(Lookup::NotServed) => {
                self.stop(gvk).await;
                kinds.set(gvk, Kind::NotServed, interest);
                return Ok(Requeue::After(SEARCH_PERIOD));
            }
            Ok(Lookup::Unknown) => "its API group can't be read".to_owned(),
            Err(error) => error.to_string(),
        };
        if watched.is_none() {
            kinds.set(gvk, Kind::Undiscovered(cause.clone()), interest);
        }
        Err(ReconcileError::Waiting(format!("discovery: {cause}")))
    }
}
