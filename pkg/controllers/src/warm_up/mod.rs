//! Delivers edits while a new leader is still listing the hub's bindings and Works, which takes longer the more there are.
//!
//! ```text
//! configuration listed ──▶ warm-up: one edit at a time, read from the hub by name ──▶ caches show its writes ──▶ controllers
//!                      └─▶ templates, bindings and Works are listed ───────────────┘
//! ```
//!
//! It takes only [edits in place](keelson_propagation::in_place), and nothing depends on it: the controllers reconcile
//! every object when they start. It never runs beside them.

mod delivery;
mod recent_edits;
mod written;

use std::{
    convert::Infallible,
    fmt::Display,
    sync::{Arc, OnceLock},
    time::Duration,
};

use dashmap::DashMap;
use keelson_core::object::ObjectId;
use keelson_runtime::{
    controller::{self, Controller, ReconcileFailure, Requeue, Watches},
    metrics::Metrics,
    queue::{Backoff, Lane, Priority, Queue},
};
use keelson_state::HubState;
use tokio::time::timeout;

use self::delivery::Outcome;
pub(crate) use self::{delivery::Delivery, recent_edits::RecentEdits};

const QUEUE: &str = "warmUp";
/// For an edit that is unfinished. New edits go first.
const BACKOFF: Backoff = Backoff { base: Duration::from_millis(100), max: Duration::from_secs(5) };
/// After this long an edit gives way, so that a slow member or webhook holds up few others.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(3);

/// Delivers edits until `listed` yields the hub's caches. Returns once those show all that it has acted on: a controller
/// that read an older template or Work would undo the edit.
pub(crate) async fn run(
    edits: RecentEdits,
    delivery: Delivery,
    metrics: &Metrics,
    listed: impl Future<Output = Arc<HubState>>,
) {
    let written = delivery.written.clone();
    let warm_up = WarmUp { edits, delivery, queue: OnceLock::new(), attempts: DashMap::new() };
    let between_writes = async { (listed.await, written.hub_writes.lock().await) };
    let (hub, _no_more_writes) = tokio::select! {
        biased;
        end = between_writes => end,
        never = controller::run(warm_up, BACKOFF, metrics) => match never {},
    };
    [QUEUE, recent_edits::QUEUE].into_iter().for_each(|queue| metrics.queues().forget(queue));
    written.until_cached(&hub).await;
}

/// Has one worker. A workload's delivery includes its configuration's, and two deliveries of one object could overtake
/// each other in a member.
struct WarmUp {
    edits: RecentEdits,
    delivery: Delivery,
    queue: OnceLock<Queue<ObjectId>>,
    /// For each unfinished edit.
    attempts: DashMap<ObjectId, u32>,
}

impl WarmUp {
    /// The queue's own retries would go before new edits, and would end in warnings.
    fn retry(&self, id: &ObjectId, earlier_attempts: u32, cause: impl Display) {
        tracing::debug!("will retry: {cause}");
        let attempts = earlier_attempts.saturating_add(1);
        self.attempts.insert(id.clone(), attempts);
        if let Some(queue) = self.queue.get() {
            queue.add_after(id.clone(), Priority::Backlog, BACKOFF.after(attempts));
        }
    }
}

impl Controller for WarmUp {
    type Key = ObjectId;
    type Error = Infallible;

    fn name(&self) -> &str {
        QUEUE
    }

    fn lane(&self, id: &ObjectId) -> Lane {
        Lane::new("", &id.namespace)
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        self.queue.get_or_init(|| watches.queue().clone());
        watches.other(|_, queue| self.edits.feed(queue));
    }

    async fn reconcile(&self, id: &ObjectId) -> Result<Requeue, Infallible> {
        let attempts = self.attempts.remove(id).map_or(0, |(_, attempts)| attempts);
        match timeout(DELIVERY_TIMEOUT, self.delivery.deliver_edit(id)).await {
            Ok(Ok(Outcome::NothingToSend)) => {}
            Ok(Ok(Outcome::Sent { .. })) => tracing::info!("sent an edit while the hub is being listed"),
            Ok(Ok(Outcome::Waits(cause))) => tracing::info!("this edit waits until the hub has been listed: {cause}"),
            Ok(Err(error)) if error.is_transient() => self.retry(id, attempts, error),
            Ok(Err(error)) => tracing::info!("this edit waits until the hub has been listed: {error}"),
            Err(elapsed) => self.retry(id, attempts, elapsed),
        }
        Ok(Requeue::Never)
    }
}
