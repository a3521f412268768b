//! The binding controller: one Work for each of a binding's clusters, and none for any other.

mod dependency_order;
mod watches;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use dashmap::DashMap;
use jiff::Timestamp;
use keelson_api::work::ResourceBinding;
use keelson_core::rollout::Clock;
use keelson_propagation::{Error, sync::sync_binding, withdrawal};
use keelson_runtime::{
    Key,
    cache::Indexed,
    controller::{Controller, ReconcileFailure, Requeue, Watches},
    metrics::{Timers, result_label},
    queue::Lane,
};
use keelson_state::{HubState, Progress};

use self::dependency_order::DependencyOrder;
use crate::{
    Controller as OptionalController, Options,
    queueing::{lane_of_binding, time_until},
    wiring::{Context, ManagedController},
    writer::Writer,
};

/// How often the hub is asked for a template whose deletion no watch would report: one whose Works have lost their
/// binding, or whose version is no longer served.
const ORPHAN_RECHECK: Duration = Duration::from_secs(20);
/// How long the hub's garbage collector gets to delete a binding whose template has gone.
const GARBAGE_COLLECTOR_GRACE: Duration = Duration::from_secs(3);

pub(super) struct BindingController {
    hub: Arc<HubState>,
    progress: Arc<Progress>,
    writer: Writer,
    workers: usize,
    /// When this controller started. Earlier time counts towards neither a rollout's soak nor its timeout, since no
    /// manager may have been watching.
    started: Timestamp,
    dependency_order: DependencyOrder,
    /// When each binding's template was first found to be gone.
    ownerless_since: DashMap<Key, Instant>,
    sync_duration: Timers,
}

impl ManagedController for BindingController {
    fn is_enabled(options: &Options) -> bool {
        options.runs(OptionalController::Binding)
    }

    async fn build(Context { hub, progress, writer, options, metrics, .. }: &Context) -> Self {
        Self {
            hub: hub.clone(),
            progress: progress.clone(),
            writer: writer.clone(),
            workers: options.concurrency.bindings,
            started: Timestamp::now(),
            dependency_order: DependencyOrder::default(),
            ownerless_since: DashMap::new(),
            sync_duration: metrics.timer("binding_sync_work_duration_seconds", "Time to update a binding's Works"),
        }
    }
}

/// An error with the time until the rollout's next deadline, so that the backoff for one cluster's failure doesn't
/// delay that deadline.
#[derive(Debug, thiserror::Error)]
#[error("{source}")]
pub(super) struct SyncError {
    source: Error,
    due_in: Option<Duration>,
}

impl From<Error> for SyncError {
    fn from(source: Error) -> Self {
        Self { source, due_in: None }
    }
}

impl ReconcileFailure for SyncError {
    fn is_transient(&self) -> bool {
        self.source.is_transient()
    }

    fn retry_within(&self) -> Duration {
        self.source.retry_within().min(self.due_in.unwrap_or(Duration::MAX))
    }
}

impl Controller for BindingController {
    type Key = Key;
    type Error = SyncError;

    fn name(&self) -> &str {
        "binding"
    }

    fn workers(&self) -> usize {
        self.workers
    }

    fn lane(&self, key: &Key) -> Lane {
        lane_of_binding(&self.hub, key)
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        self.watch_inputs(watches);
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, SyncError> {
        let Some(binding) = self.hub.bindings.get(key) else { return Ok(self.reconcile_absent(key).await?) };
        let started = Instant::now();
        let clock = Clock { now: Timestamp::now(), watching_since: self.started };
        let writer = self.dependency_order.writer(&self.writer, &binding);
        let report = sync_binding(&*self.hub, &writer, &binding, clock).await;

        let due_in = report.due_at.map(time_until);
        let soonest_retry = report.errors.into_iter().map(|(_, error)| error).min_by_key(Error::retry_within);
        let outcome = soonest_retry.map_or(Ok(()), |source| Err(SyncError { source, due_in }));
        if let Some(rendering) = report.rendering {
            self.progress.record_rendering(&binding, rendering);
            self.sync_duration.observe(&[result_label(&outcome)], started.elapsed());
        }
        outcome?;
        if report.may_be_ownerless {
            return Ok(self.delete_ownerless(&binding).await?);
        }
        Ok(due_in.map_or(Requeue::Never, Requeue::After))
    }
}

impl BindingController {
    async fn reconcile_absent(&self, key: &Key) -> Result<Requeue, Error> {
        self.dependency_order.forget(key);
        self.ownerless_since.remove(key);
        let Some(changes) = withdrawal::orphaned_works(&*self.hub, key).await? else { return Ok(Requeue::Never) };
        self.writer.apply(changes).await?;
        Ok(Requeue::After(ORPHAN_RECHECK))
    }

    async fn delete_ownerless(&self, binding: &Arc<ResourceBinding>) -> Result<Requeue, Error> {
        let since = *self.ownerless_since.entry(Key::of(&**binding)).or_insert_with(Instant::now);
        let grace_left = GARBAGE_COLLECTOR_GRACE.saturating_sub(since.elapsed());
        if !grace_left.is_zero() {
            return Ok(Requeue::After(grace_left));
        }
        self.writer.apply(withdrawal::ownerless_binding(&*self.hub, binding).await?).await?;
        Ok(Requeue::After(ORPHAN_RECHECK))
    }
}
