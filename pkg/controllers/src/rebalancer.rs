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
    api::{Api, Part},
    cache::{Informer, Selection, Store, typed, unindexed},
    queue::{Lane, Queue, ReconcileFailure, Reconciler, Requeue},
};
use serde_json::json;

use crate::{
    error::ReconcileError,
    events::{self, Audience},
    hub::{Hub, now},
};

const SOURCE: &str = "workload-rebalancer";
const WORKERS: usize = 2;

pub(crate) async fn run(hub: Arc<Hub>) {
    let api = Api::of::<WorkloadRebalancer>(&hub.connection);
    let mut informer = Informer::start(api, Selection::default(), typed, unindexed);
    let store = loop {
        match informer.synced().await {
            Ok(store) => break store,
            Err(cause) => tracing::warn!(cause, "WorkloadRebalancers are not acted on until they can be listed"),
        }
    };
    let queue = Queue::new("workloadRebalancer", hub.options.backoff, &hub.metrics.queues, |_| Lane::default());
    let inbox = queue.clone();
    let _subscription = store.subscribe(move |change| inbox.add(change.key.clone(), change.priority));
    queue.run(WORKERS, Arc::new(Rebalancers { hub, store })).await;
}

struct Rebalancers {
    hub: Arc<Hub>,
    store: Store<WorkloadRebalancer>,
}

impl Reconciler for Rebalancers {
    type Key = Key;
    type Error = ReconcileError;

    async fn reconcile(&self, key: &Key) -> Result<Requeue, ReconcileError> {
        let Some(old) = self.store.get(key).filter(|it| !it.metadata.is_deleting()) else { return Ok(Requeue::Never) };
        let created = old.metadata.creation_timestamp.as_ref().map_or_else(now, |time| time.0.into());
        let (mut workloads, mut last_error) = (rebalance::workloads(&old), None);
        for observed in workloads.iter_mut().filter(|observed| observed.result.is_empty()) {
            if let Err(error) = self.ask(observed, created).await {
                if !error.is_transient() {
                    let (audience, workload) =
                        (Audience::of(events::reference::<WorkloadRebalancer>(&old.metadata)), &observed.workload);
                    let message = format!("Can't reschedule {} {} yet: {error}", workload.kind, workload.name);
                    self.hub.events.by(SOURCE).warn(&audience, "RebalanceFailed", &message);
                }
                last_error = Some(error);
            }
        }
        let new = WorkloadRebalancer { status: Some(rebalance::status(&old, workloads, now())), ..(*old).clone() };
        self.store.update(Part::Status, &old, &new).await?;
        match (last_error, rebalance::time_left(&new, now())) {
            (Some(error), _) => Err(error),
            (None, Some(Duration::ZERO)) => self.expire(key).await,
            (None, left) => Ok(left.map_or(Requeue::Never, Requeue::After)),
        }
    }
}

impl Rebalancers {
    async fn ask(&self, observed: &mut ObservedWorkload, created: Time) -> Result<(), ReconcileError> {
        let it = &observed.workload;
        let gvk = Gvk::new(&it.api_version, &it.kind);
        let template = ObjectId { gvk, namespace: it.namespace.clone(), name: it.name.clone() };
        let Some(binding) = self.hub.binding_of(&template) else {
            (observed.result, observed.reason) = (FAILED.into(), BINDING_NOT_FOUND.into());
            return Ok(());
        };
        if let Some(time) = rebalance::trigger(&binding, created) {
            let bindings = self.hub.caches.bindings.store(&Key::of(&*binding));
            bindings.patch_if_current(Part::Main, &binding, json!({"spec": {"rescheduleTriggeredAt": time}})).await?;
        }
        observed.result = SUCCESSFUL.into();
        Ok(())
    }

    /// The cache may not show an edit that has just given it more time or more work.
    async fn expire(&self, key: &Key) -> Result<Requeue, ReconcileError> {
        let Some(latest) = self.store.fetch(key).await? else { return Ok(Requeue::Never) };
        let left = rebalance::time_left(&latest, now());
        if left == Some(Duration::ZERO) {
            self.store.delete(key, latest.metadata.uid()).await?;
        }
        Ok(left.filter(|left| !left.is_zero()).map_or(Requeue::Never, Requeue::After))
    }
}
