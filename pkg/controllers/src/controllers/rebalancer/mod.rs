//! Asks the scheduler to place a WorkloadRebalancer's workloads afresh, and deletes it when its time is up.
//!
//! A binding shows whether it has been asked, so a crash before the status is written repeats no request.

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
use serde_json::json;

use crate::{
    Controller as Optional, Options,
    wiring::{Context, ManagedController},
};

const SOURCE: &str = "workload-rebalancer";
const WORKERS: usize = 2;

pub(super) struct Rebalancer {
    hub: Arc<HubState>,
    recorder: Recorder,
    store: Store<WorkloadRebalancer>,
}

impl ManagedController for Rebalancer {
    fn is_enabled(options: &Options) -> bool {
        options.runs(Optional::WorkloadRebalancer)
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
        let Some(old) = self.store.get(key).filter(|it| !it.metadata.is_deleting()) else { return Ok(Requeue::Never) };
        let created = old.metadata.creation_timestamp.as_ref().map_or_else(Time::now, |time| time.0.into());
        let (mut workloads, mut last_error) = (rebalance::workloads(&old), None);
        for observed in workloads.iter_mut().filter(|observed| observed.result.is_empty()) {
            if let Err(error) = self.ask(observed, created).await {
                if !error.is_transient() {
                    let (audience, workload) =
                        (Audience::of_kind::<WorkloadRebalancer>(&old.metadata), &observed.workload);
                    let message = format!("Can't reschedule {} {} yet: {error}", workload.kind, workload.name);
                    Event::warning(SOURCE, audience, "RebalanceFailed", message).record(&self.recorder);
                }
                last_error = Some(error);
            }
        }
        let new =
            WorkloadRebalancer { status: Some(rebalance::status(&old, workloads, Time::now())), ..(*old).clone() };
        self.store.update(Part::Status, &old, &new).await?;
        match (last_error, rebalance::time_left(&new, Time::now())) {
            (Some(error), _) => Err(error),
            (None, Some(Duration::ZERO)) => self.expire(key).await,
            (None, left) => Ok(left.map_or(Requeue::Never, Requeue::After)),
        }
    }
}

impl Rebalancer {
    async fn ask(&self, observed: &mut ObservedWorkload, created: Time) -> Result<(), api::Error> {
        let it = &observed.workload;
        let gvk = Gvk::new(&it.api_version, &it.kind);
        let template = ObjectId { gvk, namespace: it.namespace.clone(), name: it.name.clone() };
        let Some(binding) = self.hub.binding_of(&template) else {
            (observed.result, observed.reason) = (FAILED.into(), BINDING_NOT_FOUND.into());
            return Ok(());
        };
        if let Some(time) = rebalance::trigger(&binding, created) {
            let bindings = self.hub.bindings.store(&Key::of(&*binding));
            bindings.patch_if_current(Part::Main, &binding, json!({"spec": {"rescheduleTriggeredAt": time}})).await?;
        }
        observed.result = SUCCESSFUL.into();
        Ok(())
    }

    /// The cache may not show an edit that has just given it more time or more work.
    async fn expire(&self, key: &Key) -> Result<Requeue, api::Error> {
        let Some(latest) = self.store.fetch(key).await? else { return Ok(Requeue::Never) };
        let left = rebalance::time_left(&latest, Time::now());
        if left == Some(Duration::ZERO) {
            self.store.delete(key, latest.metadata.uid()).await?;
        }
        Ok(left.filter(|left| !left.is_zero()).map_or(Requeue::Never, Requeue::After))
    }
}
