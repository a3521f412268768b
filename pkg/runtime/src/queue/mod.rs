//! The work queue that drives a controller: one run at a time for each key, fresh work first, backoff on failure.
//!
//! kube's `Controller` has no priorities, fairness or backoff per key, and never shows a reconciler a deleted object.

mod lane;
mod metrics;
mod state;

use std::{convert::Infallible, fmt::Display, hash::Hash, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    task::{JoinSet, yield_now},
    time::{Instant, sleep, sleep_until},
};
use tracing::Instrument;

pub use self::{lane::Lane, metrics::QueueMetrics};
use self::{metrics::QueueSeries, state::QueueState};
use crate::controller::{Controller, ReconcileFailure, Requeue};

/// A failure that is expected now and then is logged as a warning only once it has happened this often in a row.
const TRANSIENT_FAILURES_TOLERATED: u32 = 6;
/// How many items [`Queue::add_gradually`] looks at before it lets other tasks run.
const ITEMS_PER_TURN: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// Probably nothing to do: the objects found at start-up, a sweep, a retry.
    Backlog,
    /// Someone has just changed something.
    Fresh,
}

/// Delays that double from `base` up to `max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backoff {
    pub base: Duration,
    pub max: Duration,
}

impl Backoff {
    pub fn after(self, failures: u32) -> Duration {
        self.base.saturating_mul(2_u32.saturating_pow(failures.saturating_sub(1))).min(self.max)
    }
}

/// A handle to a queue of keys.
pub struct Queue<K>(Arc<Shared<K>>);

impl<K> Clone for Queue<K> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

struct Shared<K> {
    name: String,
    state: Mutex<QueueState<K>>,
    choose_lane: Box<dyn Fn(&K) -> Lane + Send + Sync>,
    backoff: Backoff,
    changed: Notify,
    series: QueueSeries,
}

/// Lets the backlog go on when it is dropped.
struct BacklogHold<'a, K>(&'a Queue<K>);

impl<K> Drop for BacklogHold<'_, K> {
    fn drop(&mut self) {
        let Queue(shared) = self.0;
        shared.state.lock().backlog_holds -= 1;
        shared.changed.notify_one();
    }
}

impl<K: Clone + Eq + Hash + Display + Send + Sync + 'static> Queue<K> {
    pub(crate) fn new(
        name: &str,
        backoff: Backoff,
        metrics: &QueueMetrics,
        choose_lane: impl Fn(&K) -> Lane + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(Shared {
            name: name.into(),
            state: Mutex::new(QueueState::new()),
            choose_lane: Box::new(choose_lane),
            backoff,
            changed: Notify::new(),
            series: metrics.series_of(name),
        }))
    }

    pub fn add(&self, key: K, priority: Priority) {
        let lane = self.lane_for(&key);
        self.0.series.adds.inc();
        self.edit(|state| state.add(key, lane, priority));
    }

    pub fn add_all(&self, keys: impl IntoIterator<Item = K>, priority: Priority) {
        keys.into_iter().for_each(|key| self.add(key, priority));
    }

    /// Calls `add` for each of many items, without holding up fresh keys or other tasks. The backlog waits until the last
    /// call, so that a key which several items lead to is reconciled once, and what is found to be fresh goes first.
    pub async fn add_gradually<T>(&self, items: impl IntoIterator<Item = T>, add: impl Fn(T)) {
        self.edit(|state| state.backlog_holds += 1);
        let _hold = BacklogHold(self);
        for (position, item) in items.into_iter().enumerate() {
            if position > 0 && position.is_multiple_of(ITEMS_PER_TURN) {
                yield_now().await;
            }
            add(item);
        }
    }

    /// Adds a key after `delay`, unless it is due sooner. Changes in the meantime share that one run.
    pub fn add_after(&self, key: K, priority: Priority, delay: Duration) {
        let lane = self.lane_for(&key);
        if let Some(due) = Instant::now().checked_add(delay) {
            self.edit(|state| state.add_at(key, lane, priority, due));
        }
    }

    /// Cuts short every backoff, for when the common cause of the failures has gone.
    pub fn retry_failed(&self) {
        self.edit(QueueState::retry_failed);
    }

    /// A key that is already queued keeps its lane. Choosing one may read a cache, so that is done outside the lock.
    fn lane_for(&self, key: &K) -> Lane {
        let known = self.0.state.lock().lane_of(key);
        known.unwrap_or_else(|| (self.0.choose_lane)(key))
    }

    fn edit<R>(&self, edit: impl FnOnce(&mut QueueState<K>) -> R) -> R {
        let result = edit(&mut self.0.state.lock());
        self.0.changed.notify_one();
        result
    }

    /// Hands keys to the controller for ever. Dropping the future cancels the reconciles under way.
    pub(crate) async fn run<C: Controller<Key = K>>(&self, controller: Arc<C>) -> Infallible {
        let workers = controller.workers().max(1);
        let mut running = JoinSet::new();
        loop {
            let timer = {
                let mut state = self.0.state.lock();
                state.add_due_keys(Instant::now());
                while let Some(key) = state.start(workers) {
                    // At the level of errors, so that no filter takes the span away from a record that it lets through.
                    let span = tracing::error_span!("reconcile", controller = self.0.name, %key);
                    running.spawn(self.clone().work(key, controller.clone()).instrument(span));
                }
                self.0.series.depth.set(state.depth().try_into().unwrap_or(i64::MAX));
                state.next_timer()
            };
            tokio::select! {
                () = self.0.changed.notified() => {}
                Some(_) = running.join_next() => {}
                () = sleep_until(timer.unwrap_or_else(Instant::now)), if timer.is_some() => {}
            }
        }
    }

    async fn work<C: Controller<Key = K>>(self, key: K, controller: Arc<C>) {
        let started = Instant::now();
        let outcome = AssertUnwindSafe(controller.reconcile(&key)).catch_unwind().await;
        self.0.series.duration.observe(started.elapsed().as_secs_f64());
        if let Some(rest) = self.edit(|state| state.begin_rest(&key)) {
            sleep(rest).await;
        }
        let failures = self.edit(|state| state.finish(&key, !matches!(outcome, Ok(Ok(_)))));
        let mut delay = self.0.backoff.after(failures);
        if let Ok(Err(error)) = &outcome {
            delay = delay.min(error.retry_within());
        }
        match outcome {
            Ok(Ok(Requeue::Never)) => return,
            Ok(Ok(Requeue::After(delay))) => return self.add_after(key, Priority::Fresh, delay),
            Ok(Err(error)) if error.is_transient() && failures <= TRANSIENT_FAILURES_TOLERATED => {
                tracing::debug!("will retry: {error}");
            }
            Ok(Err(error)) if failures.is_power_of_two() => tracing::warn!(failures, "{error}"),
            Ok(Err(error)) => tracing::debug!(failures, "{error}"),
            Err(_) => tracing::error!("the reconcile panicked, and will be retried"),
        }
        self.0.series.retries.inc();
        let priority = if failures <= TRANSIENT_FAILURES_TOLERATED { Priority::Fresh } else { Priority::Backlog };
        self.add_after(key, priority, delay);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    impl ReconcileFailure for &'static str {
        fn is_transient(&self) -> bool {
            false
        }
    }

    /// Panics, fails three times, asks to come back, and is done.
    struct Flaky {
        started: Instant,
        /// The second at which each reconcile ran.
        runs: Mutex<Vec<u64>>,
    }

    impl Controller for Flaky {
        type Key = u8;
        type Error = &'static str;

        fn name(&self) -> &str {
            "flaky"
        }

        fn watch(self: &Arc<Self>, _: &mut crate::controller::Watches<Self>) {}

        async fn reconcile(&self, _: &u8) -> Result<Requeue, Self::Error> {
            self.runs.lock().push(self.started.elapsed().as_secs());
            let runs = self.runs.lock().len();
            match runs {
                1 => panic!("a bug"),
                2..=4 => Err("not yet"),
                5 => Ok(Requeue::After(Duration::from_secs(100))),
                _ => Ok(Requeue::Never),
            }
        }
    }

    #[tokio::test(start_paused = true)]
    async fn failures_and_panics_back_off_up_to_the_limit() {
        let backoff = Backoff { base: Duration::from_secs(1), max: Duration::from_secs(5) };
        let queue = Queue::new("test", backoff, &QueueMetrics::default(), |_| Lane::default());
        let flaky = Arc::new(Flaky { started: Instant::now(), runs: Mutex::default() });
        queue.add(1, Priority::Fresh);
        tokio::time::timeout(Duration::from_secs(999), queue.run(flaky.clone())).await.unwrap_err();
        assert_eq!(*flaky.runs.lock(), [0, 1, 3, 7, 12, 112]);
    }

    /// Finds each of its keys twice at its start, and among the first of them an edit.
    #[derive(Default)]
    struct Restarted {
        found: AtomicUsize,
        /// Each key that was reconciled, and how many had been found by then.
        runs: Mutex<Vec<(usize, usize)>>,
    }

    const KEYS: usize = 500;
    const EDITED: usize = 20;

    impl Controller for Restarted {
        type Key = usize;
        type Error = Infallible;

        fn name(&self) -> &str {
            "restarted"
        }

        fn watch(self: &Arc<Self>, watches: &mut crate::controller::Watches<Self>) {
            watches.gradually(Vec::from_iter((0..KEYS).chain(0..KEYS)), |this, queue, key| {
                let is_edited = this.found.fetch_add(1, Relaxed) == EDITED;
                queue.add(key, if is_edited { Priority::Fresh } else { Priority::Backlog });
            });
        }

        async fn reconcile(&self, key: &usize) -> Result<Requeue, Infallible> {
            self.runs.lock().push((*key, self.found.load(Relaxed)));
            Ok(Requeue::Never)
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_fresh_key_does_not_wait_for_a_gradual_backlog_whose_keys_are_reconciled_once() {
        let backoff = Backoff { base: Duration::from_secs(1), max: Duration::from_secs(5) };
        let queue = Queue::new("test", backoff, &QueueMetrics::default(), |_| Lane::default());
        let controller = Arc::new(Restarted::default());
        let running = crate::controller::run_on(controller.clone(), queue);
        tokio::time::timeout(Duration::from_secs(1), running).await.unwrap_err();

        let runs = controller.runs.lock();
        let ((first, found_by_then), backlog) = runs.split_first().unwrap();
        assert!(*first == EDITED && *found_by_then < KEYS, "{first} after {found_by_then}");
        assert!(backlog.len() == KEYS && backlog.iter().all(|(_, found)| *found == 2 * KEYS));
    }
}
