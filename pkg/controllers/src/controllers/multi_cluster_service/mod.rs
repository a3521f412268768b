//! The MultiClusterService controller: places the Service, and copies its endpoints from providers to consumers.

use std::{mem::take, sync::Arc, time::Duration};

use jiff::Timestamp;
use keelson_api::{
    keys::{finalizer, label},
    meta::{Condition, Conditions, Time},
    networking::{ENDPOINT_SLICE_DISPATCHED, MultiClusterService, SERVICE_APPLIED},
};
use keelson_core::{
    object::meta::MetaExt,
    services::{Sharing, service_kind},
};
use keelson_propagation::{
    Changes, Error, HubWriter, new_id,
    services::{self, Dispatch, Withdrawal},
};
use keelson_runtime::{
    Key,
    api::Part,
    cache::{Change, Indexed, Store},
    controller::{Controller, ReconcileFailure, Requeue, Watches},
    queue::{Lane, Priority, Queue},
};
use keelson_state::{
    HubState, Template,
    events::{Audience, Event},
};

use crate::{
    Controller as OptionalController, Options, predicates,
    queueing::requeue_at,
    shared_services,
    wiring::{Context, ManagedController},
    writer::Writer,
};

const SHARING: Sharing = Sharing::MultiClusterService;
const SERVICE_SOURCE: &str = "multiclusterservice-controller";
const DISPATCH_SOURCE: &str = "endpointslice-dispatch-controller";

pub(super) struct MultiClusterServiceController {
    hub: Arc<HubState>,
    writer: Writer,
    shared: Store<MultiClusterService>,
    dispatches: bool,
    grace_period: Duration,
    workers: usize,
}

impl ManagedController for MultiClusterServiceController {
    fn is_enabled(options: &Options) -> bool {
        options.settings().multi_cluster_services
    }

    async fn build(Context { hub, writer, options, .. }: &Context) -> Self {
        Self {
            hub: hub.clone(),
            writer: writer.clone(),
            shared: hub.multi_cluster_services.clone().expect("the same setting starts this cache"),
            dispatches: options.runs(OptionalController::EndpointSliceDispatch),
            grace_period: options.endpoint_grace_period,
            workers: options.concurrency.bindings,
        }
    }
}

impl Controller for MultiClusterServiceController {
    /// The key of a MultiClusterService, which need not exist.
    type Key = Key;
    type Error = Error;

    fn name(&self) -> &str {
        "multiclusterservice"
    }

    fn workers(&self) -> usize {
        self.workers
    }

    fn lane(&self, key: &Key) -> Lane {
        Lane::new("", key.namespace())
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        let hub = &self.hub;
        watches.objects(&self.shared, |_, queue, change| {
            if predicates::is_edited(change) || !change.is_own {
                queue.add(change.key.clone(), change.priority);
            }
        });
        watches.changes(&hub.works, |_, queue, change| shared_services::work_changed(queue, SHARING, change));
        watches.changes(&hub.bindings, |this, queue, change| {
            let services = change.versions().map(|binding| &binding.spec.resource).filter(|it| it.kind == "Service");
            let keys = services.map(|service| Key::new(&service.namespace, &service.name));
            queue.add_all(keys.filter(|key| this.shared.contains(key)), change.priority);
        });
        watches.changes(&hub.clusters, |this, queue, change| {
            if shared_services::concerns_cluster(change) {
                queue.add_all(this.shared.all_keys(), Priority::Backlog);
            }
        });
        watches.changes(&hub.namespaces, |this, queue, change| {
            shared_services::namespace_changed(queue, change, || this.shared.all_keys());
        });
        watches.other(|this, queue| {
            hub.templates.on_object_change(move |gvk, change| {
                if *gvk == service_kind() {
                    this.service_changed(&queue, change);
                }
            })
        });
        if let Some(services) = hub.templates.store(&service_kind()) {
            services.replay(|change| self.service_changed(watches.queue(), change));
        }
        watches.queue().add_all(shared_services::with_works(hub, SHARING), Priority::Backlog);
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, Error> {
        let stored = self.shared.get(key);
        let Some(shared) = stored.clone().filter(|shared| services::is_shared(shared)) else {
            return self.release(key, stored.as_deref()).await.map(|()| Requeue::Never);
        };
        self.share(key, shared.clone()).await.inspect_err(|error| {
            if !error.is_transient() {
                self.warn(&shared, SERVICE_SOURCE, "SyncServiceFailed", error.to_string());
            }
        })
    }
}

impl MultiClusterServiceController {
    fn service_changed(&self, queue: &Queue<Key>, change: &Change<Template>) {
        let is_claimed = || change.new.is_some_and(|service| service.label(label::CLAIMED_BY) == Some(SHARING.kind()));
        if self.shared.contains(change.key) || is_claimed() {
            queue.add(change.key.clone(), change.priority);
        }
    }

    async fn share(&self, key: &Key, stored: Arc<MultiClusterService>) -> Result<Requeue, Error> {
        if let Some(cause) = services::why_unshared(&*self.hub, &stored) {
            let message = format!("Every cluster keeps what it has, because {cause}.");
            self.warn(&stored, SERVICE_SOURCE, "SyncServiceFailed", message.clone());
            let mut conditions = stored.status.clone().unwrap_or_default().conditions;
            conditions.set(Condition::new(SERVICE_APPLIED, false, "ServiceAppliedFailed", message), Time::now());
            conditions.remove(ENDPOINT_SLICE_DISPATCHED);
            return self.write_conditions(&stored, conditions).await.map(|()| Requeue::Never);
        }
        let mut held = MultiClusterService::clone(&stored);
        held.metadata.add_finalizer(finalizer::MULTI_CLUSTER_SERVICE);
        if held.metadata.label(label::MULTI_CLUSTER_SERVICE_ID).is_none() {
            held.metadata.set_label(label::MULTI_CLUSTER_SERVICE_ID, Some(&new_id()));
        }
        let shared = self.shared.update(Part::Main, &stored, &held).await?.unwrap_or(stored);

        let dispatch = self.sync(key, Some(&shared)).await?;
        for problem in &dispatch.collection.problems {
            let reason = problem.reason.unwrap_or("DispatchEndpointSliceFailed");
            self.warn(&shared, DISPATCH_SOURCE, reason, problem.message.clone());
        }
        self.write_conditions(&shared, dispatch.conditions(&*self.hub, &shared, Time::now())?).await?;
        Ok(requeue_at(dispatch.collection.due_at))
    }

    /// Withdraws the endpoints, and leaves the Service in its clusters.
    async fn release(&self, key: &Key, stored: Option<&MultiClusterService>) -> Result<(), Error> {
        if stored.is_none() && self.shared.fetch(key).await?.is_some() {
            return Err(Error::Waiting("its latest version"));
        }
        self.sync(key, None).await?;
        if let Some(stored) = stored {
            let mut released = stored.clone();
            released.metadata.remove_finalizer(finalizer::MULTI_CLUSTER_SERVICE);
            self.shared.update(Part::Main, stored, &released).await?;
        }
        Ok(())
    }

    async fn sync(&self, key: &Key, shared: Option<&MultiClusterService>) -> Result<Dispatch, Error> {
        let hub = &*self.hub;
        self.writer.apply(services::claim_service(hub, key, shared)?).await?;
        self.writer.apply(services::bind_service(hub, key, shared).await?).await?;
        let withdrawal = Withdrawal { now: Timestamp::now(), grace_period: self.grace_period };
        let mut dispatch = services::dispatch(hub, key, shared, withdrawal)?;
        let mut writes = take(&mut dispatch.collection.requests);
        if self.dispatches {
            writes.append(&mut dispatch.writes);
        }
        for writes in [writes, take(&mut dispatch.collection.cleanup)] {
            self.writer.apply(Changes { writes, ..Default::default() }).await?;
        }
        Ok(dispatch)
    }

    async fn write_conditions(&self, shared: &MultiClusterService, conditions: Conditions) -> Result<(), Error> {
        let old = shared.status.clone().unwrap_or_default();
        if conditions == old.conditions {
            return Ok(());
        }
        let mut status = old.clone();
        status.conditions = conditions;
        self.shared.replace_status(&shared.metadata, &status).await?;
        for (type_, source, reason) in [
            (SERVICE_APPLIED, SERVICE_SOURCE, "SyncServiceSucceed"),
            (ENDPOINT_SLICE_DISPATCHED, DISPATCH_SOURCE, "DispatchEndpointSliceSucceed"),
        ] {
            if let Some(met) = status.conditions.get(type_).filter(|it| it.is_true() && !old.conditions.is_true(type_))
            {
                self.writer.record(&Event::normal(source, audience(shared), reason, &met.message));
            }
        }
        Ok(())
    }

    fn warn(&self, shared: &MultiClusterService, source: &'static str, reason: &'static str, message: String) {
        self.writer.record(&Event::warning(source, audience(shared), reason, message));
    }
}

fn audience(shared: &MultiClusterService) -> Audience {
    Audience::of_kind::<MultiClusterService>(&shared.metadata)
}
