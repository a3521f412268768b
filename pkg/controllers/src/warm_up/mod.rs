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

use keelson_core::object::ObjectId;
use keelson_runtime::{
    controller::{self, Controller, Requeue, Watches},
    metrics::Metrics,
    queue::{Backoff, Lane, Priority, Queue},
};
use keelson_state::HubState;
use tokio::time::timeout;

use self::delivery::Outcome;
pub(crate) use self::{delivery::Delivery, recent_edits::RecentEdits};

const QUEUE: &str = "warmUp";
/// No reconcile fails, so the queue itself retries nothing.
const UNUSED_BACKOFF: Backoff = Backoff { base: Duration::ZERO, max: Duration::ZERO };
/// After this long an edit gives way, so that a slow member or webhook holds up few others.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(3);
/// How soon an unfinished edit is tried again. New edits go first.
const RETRY_DELAY: Duration = Duration::from_millis(500);
/// How long the caches get to show the warm-up's writes, before they are listed again.
const CACHE_TIMEOUT: Duration = Duration::from_secs(2);

/// Delivers edits until `listed` yields the hub's caches. Returns once those show all that it has acted on: a controller
/// that read an older template or Work would undo the edit.
pub(crate) async fn run(
    edits: RecentEdits,
    delivery: Delivery,
    metrics: &Metrics,
    listed: impl Future<Output = Arc<HubState>>,
) {
    let written = delivery.written.clone();
    let hub = tokio::select! {
        biased;
        hub = listed => hub,
        never = controller::run(WarmUp { edits, delivery, queue: OnceLock::new() }, UNUSED_BACKOFF, metrics) => match never {},
    };
    [QUEUE, recent_edits::QUEUE].into_iter().for_each(|queue| metrics.queues().forget(queue));
    if timeout(CACHE_TIMEOUT, written.until_cached(&hub)).await.is_err() {
        tracing::info!("the caches are behind the edits that were delivered early, so the hub is listed again");
        hub.connection.catch_up_objects().await;
    }
}

/// Has one worker. A workload's delivery includes its configuration's, and two deliveries of one object could overtake
/// each other in a member.
struct WarmUp {
    edits: RecentEdits,
    delivery: Delivery,
    queue: OnceLock<Queue<ObjectId>>,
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
        let retry = |cause: &dyn Display| {
            tracing::debug!("will retry: {cause}");
            self.queue.get().inspect(|queue| queue.add_after(id.clone(), Priority::Backlog, RETRY_DELAY));
        };
        match timeout(DELIVERY_TIMEOUT, self.delivery.deliver_edit(id)).await {
            Ok(Ok(Outcome::Sent { .. })) => tracing::info!("sent an edit while the hub is being listed"),
            Ok(Ok(Outcome::NothingToSend)) => {}
            Ok(Ok(Outcome::NotInPlace)) => tracing::info!("this edit waits until the hub has been listed"),
            Ok(Ok(Outcome::AwaitsPrerequisite)) => retry(&"something that it names has yet to be applied"),
            Ok(Err(error)) => retry(&error),
            Err(elapsed) => retry(&elapsed),
        }
        Ok(Requeue::Never)
    }
}
