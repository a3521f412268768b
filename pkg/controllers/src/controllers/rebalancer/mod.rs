//! Has the scheduler reschedule a WorkloadRebalancer's workloads, and deletes the rebalancer when its TTL expires.
//!
//! The request is recorded in each binding's `rescheduleTriggeredAt`, so a crash before the status is written doesn't
//! repeat it.

use std::{sync::Arc, time::Duration};

use keelson_api::{
    apps::{BINDING_NOT_FOUND, FAILED, ObservedWorkload, SUCCESSFUL, WorkloadRebalancer},
    meta::Time,
};
use keelson_core::{
    object::{Gvk, ObjectId, meta::MetaExt},
    schedule::rebalance,
};
use keelson_runtime::{
    Key,
    api::{self, Part},
    cache::{Indexed, Store},
    controller::{Controller, ReconcileFailure, Requeue, Watches},
    events::Recorder,
};
use keelson_state::{
    HubState, HubView,
    events::{Audience, Event},
};

use crate::{
    Controller as OptionalController, Options,
    wiring::{Context, ManagedController},
};

const EVENT_SOURCE: &str = "workload-rebalancer";
const WORKERS: usize = 2;

pub(super) struct Rebalancer {
    hub: Arc<HubState>,
    recorder: Recorder,
    store: Store<WorkloadRebalancer>,
}

impl ManagedController for Rebalancer {
    fn is_enabled(options: &Options) -> bool {
        options.runs(OptionalController::WorkloadRebalancer)
    }

    async fn build(context: &Context) -> Self {
        Self {
            hub: context.hub.clone(),
            recorder: context.writer.recorder.clone(),
            store: context.watch_small_kind().await,
        }
    }
}

impl Controller for Rebalancer {
    type Key = Key;
    type Error = api::Error;

    fn name(&self) -> &str {
        "workloadRebalancer"
    }

    fn workers(&self) -> usize {
        WORKERS
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects(&self.store, |_, queue, change| queue.add(change.key.clone(), change.priority));
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, api::Error> {
        let Some(old) = self.store.get(key).filter(|old| !old.metadata.is_deleting()) else {
            return Ok(Requeue::Never);
        };
        let created = old.metadata.creation_timestamp.as_ref().map_or_else(Time::now, |time| time.0.into());
        let mut workloads = rebalance::workloads(&old);
        let mut last_error = None;
        for observed in workloads.iter_mut().filter(|observed| observed.result.is_empty()) {
            if let Err(error) = self.trigger_reschedule(observed, created).await {
                if !error.is_transient() {
                    let audience = Audience::of_kind::<WorkloadRebalancer>(&old.metadata);
                    let workload = &observed.workload;
                    let message = format!("Can't reschedule {} {} yet: {error}", workload.kind, workload.name);
                    Event::warning(EVENT_SOURCE, audience, "RebalanceFailed", message).record(&self.recorder);
                }
                last_error = Some(error);
            }
        }
        let new =
            WorkloadRebalancer { status: Some(rebalance::status(&old, workloads, Time::now())), ..(*old).clone() };
        self.store.update(Part::Status, &old, &new).await?;
        match (last_error, rebalance::time_left(&new, Time::now())) {
            (Some(error), _) => Err(error),
            (None, Some(Duration::ZERO)) => self.delete_if_expired(key).await,
            (None, left) => Ok(left.map_or(Requeue::Never, Requeue::After)),
        }
    }
}

impl Rebalancer {
    async fn trigger_reschedule(&self, observed: &mut ObservedWorkload, created: Time) -> Result<(), api::Error> {
        let workload = &observed.workload;
        let gvk = Gvk::new(&workload.api_version, &workload.kind);
        let template = ObjectId { gvk, namespace: workload.namespace.clone(), name: workload.name.clone() };
        let Some(binding) = self.hub.binding_of(&template) else {
            observed.result = FAILED.into();
            observed.reason = BINDING_NOT_FOUND.into();
            return Ok(());
        };
        if let Some(triggered) = rebalance::trigger(&binding, created, self.hub.is_scheduler_for(&binding)) {
            self.hub.bindings.store(&Key::of(&*binding)).update(Part::Main, &binding, &triggered).await?;
        }
        observed.result = SUCCESSFUL.into();
        Ok(())
    }

    /// Reads the rebalancer from the API server before deleting it, because the cache may miss an edit that has just
    /// extended its TTL or added a workload.
    async fn delete_if_expired(&self, key: &Key) -> Result<Requeue, api::Error> {
        let Some(latest) = self.store.fetch(key).await? else { return Ok(Requeue::Never) };
        let left = rebalance::time_left(&latest, Time::now());
        if left == Some(Duration::ZERO) {
            self.store.delete(key, latest.metadata.uid()).await?;
        }
        Ok(left.filter(|left| !left.is_zero()).map_or(Requeue::Never, Requeue::After))
    }
}
