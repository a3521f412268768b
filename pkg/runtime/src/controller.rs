//! What a controller is, and the one loop that runs any of them.

use std::{convert::Infallible, fmt::Display, future::pending, hash::Hash, sync::Arc, time::Duration};

use futures::future::{BoxFuture, join_all};

use crate::{
    Subscription,
    cache::{Change, Indexed},
    metrics::Metrics,
    queue::{Backoff, Lane, Queue},
};

/// Brings objects of one sort to their desired state, one key at a time.
pub trait Controller: Send + Sync + Sized + 'static {
    /// Names one unit of work. No two reconciles of the same key run at once.
    type Key: Clone + Eq + Hash + Display + Send + Sync + 'static;
    type Error: ReconcileFailure;

    /// The `name` label of the controller's `workqueue_*` metrics, and the `controller` field of its log records.
    fn name(&self) -> &str;

    /// How many reconciles run at once in each pool of the queue.
    fn workers(&self) -> usize {
        1
    }

    /// Where a key waits in the queue. By default all keys share one pool of workers and one lane.
    fn lane(&self, _key: &Self::Key) -> Lane {
        Lane::default()
    }

    /// Subscribes to everything that `reconcile` reads, and queues the keys that exist already. No reconcile starts
    /// before this returns.
    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>);

    fn reconcile(&self, key: &Self::Key) -> impl Future<Output = Result<Requeue, Self::Error>> + Send;
}

/// When a key that was reconciled successfully is looked at again, if nothing changes before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requeue {
    Never,
    After(Duration),
}

/// Why a reconcile failed. The queue logs the error and retries the key, so a controller does neither.
pub trait ReconcileFailure: Display + Send + 'static {
    /// Whether the failure is part of normal running, as a write conflict is.
    fn is_transient(&self) -> bool;

    /// A limit on the backoff, for a failure whose end no watch would report.
    fn retry_within(&self) -> Duration {
        Duration::MAX
    }
}

impl ReconcileFailure for Infallible {
    fn is_transient(&self) -> bool {
        match *self {}
    }
}

/// A source of [`Change`]s, such as a cache.
pub trait Watchable<T> {
    /// Calls `handler` for each change. With [`Replay::Existing`], it is first called for each object there is.
    ///
    /// A handler may read any cache and add to any queue. It must be quick, and must not subscribe to the same source.
    fn subscribe(&self, replay: Replay, handler: impl Fn(&Change<T>) + Clone + Send + Sync + 'static) -> Subscription;
}

/// Whether a new subscriber is shown the objects that are already cached. A replay decodes every one of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replay {
    Existing,
    ChangesOnly,
}

/// Collects a controller's subscriptions, which last for as long as it runs.
pub struct Watches<C: Controller> {
    controller: Arc<C>,
    queue: Queue<C::Key>,
    subscriptions: Vec<Subscription>,
    background: Vec<BoxFuture<'static, Infallible>>,
}

impl<C: Controller> Watches<C> {
    pub fn queue(&self) -> &Queue<C::Key> {
        &self.queue
    }

    /// Calls `handler` for each object in `source`, and then for each change.
    pub fn objects<T: 'static>(&mut self, source: &impl Watchable<T>, handler: fn(&C, &Queue<C::Key>, &Change<T>)) {
        self.subscribe(source, Replay::Existing, handler);
    }

    /// As [`objects`](Self::objects), for a kind that may have very many. Reconciles start before all have been shown, and
    /// an object may be shown after a later change of it, so `handler` must do nothing but add to the queue.
    pub fn objects_gradually<T: 'static, S>(&mut self, source: &S, handler: fn(&C, &Queue<C::Key>, &Change<T>))
    where
        S: Watchable<T> + Indexed<T> + Clone + 'static,
    {
        self.changes(source, handler);
        let source = source.clone();
        self.gradually(source.all_keys(), move |controller, queue, key| {
            if let Some(object) = source.get(&key) {
                handler(controller, queue, &Change::existing(&key, &object));
            }
        });
    }

    /// Calls `add` for each item once the controller runs. See [`Queue::add_gradually`].
    pub fn gradually<T: Send + 'static>(
        &mut self,
        items: Vec<T>,
        add: impl Fn(&C, &Queue<C::Key>, T) + Send + Sync + 'static,
    ) {
        let controller = self.controller.clone();
        let queue = self.queue.clone();
        self.run_alongside(async move {
            queue.add_gradually(items, |item| add(&controller, &queue, item)).await;
            pending().await
        });
    }

    /// Calls `handler` for each change in `source` from now on.
    pub fn changes<T: 'static>(&mut self, source: &impl Watchable<T>, handler: fn(&C, &Queue<C::Key>, &Change<T>)) {
        self.subscribe(source, Replay::ChangesOnly, handler);
    }

    /// Watches a source that is not a cache. `subscribe` is given the controller and its queue, for its callback.
    pub fn other(&mut self, subscribe: impl FnOnce(Arc<C>, Queue<C::Key>) -> Subscription) {
        self.subscriptions.push(subscribe(self.controller.clone(), self.queue.clone()));
    }

    /// Runs a future for as long as the controller runs, such as one that feeds a cache of its own.
    pub fn run_alongside(&mut self, future: impl Future<Output = Infallible> + Send + 'static) {
        self.background.push(Box::pin(future));
    }

    fn subscribe<T: 'static>(
        &mut self,
        source: &impl Watchable<T>,
        replay: Replay,
        handler: fn(&C, &Queue<C::Key>, &Change<T>),
    ) {
        self.other(|controller, queue| source.subscribe(replay, move |change| handler(&controller, &queue, change)));
    }
}

/// Runs a controller for ever. Dropping the future ends its watches and cancels the reconciles under way.
pub async fn run<C: Controller>(controller: C, backoff: Backoff, metrics: &Metrics) -> Infallible {
    let controller = Arc::new(controller);
    // Weak, so that a handle to the queue doesn't keep a stopped controller alive.
    let owner = Arc::downgrade(&controller);
    let lane_of = move |key: &C::Key| owner.upgrade().map(|controller| controller.lane(key)).unwrap_or_default();
    let queue = Queue::new(controller.name(), backoff, metrics.queues(), lane_of);
    run_on(controller, queue).await
}

pub(crate) async fn run_on<C: Controller>(controller: Arc<C>, queue: Queue<C::Key>) -> Infallible {
    let mut watches = Watches {
        controller: controller.clone(),
        queue: queue.clone(),
        subscriptions: Vec::new(),
        background: Vec::new(),
    };
    controller.watch(&mut watches);
    futures::join!(queue.run(controller), join_all(std::mem::take(&mut watches.background))).0
}
