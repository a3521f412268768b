//! The ServiceExport controller: keeps an EndpointSlice on the hub for each one that an exporting cluster has.

use std::{mem::take, sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use jiff::Timestamp;
use k8s_openapi::api::discovery::v1::EndpointSlice;
use keelson_core::{
    object::{ObjectExt, ObjectId},
    services::{DERIVED_PREFIX, SERVICE_NAME, SLICE_MANAGED_BY, Sharing},
};
use keelson_propagation::{
    Changes, Error, HubWriter,
    services::{Export, ImportedSlice, Withdrawal, export, export_kind, import_kind},
};
use keelson_runtime::{
    Key,
    api::{self, Part},
    cache::{CacheOptions, IndexKey, Indexed, Selection, Store, typed},
    controller::{Controller, ReconcileFailure, Requeue, Watches},
    queue::{Lane, Priority},
};
use keelson_state::{
    HubState, HubView,
    events::{Audience, Event},
    index, object_id,
};
use serde_json::Value;

use crate::{
    Controller as OptionalController, Options, predicates,
    queueing::requeue_at,
    shared_services,
    wiring::{Context, ManagedController},
    writer::Writer,
};

const SHARING: Sharing = Sharing::ServiceExport;
const EVENT_SOURCE: &str = "endpointslice-controller";
const FAILED: &str = "SyncEndpointSliceFailed";
const WRITES_AT_ONCE: usize = 8;

pub(super) struct ServiceExportController {
    hub: Arc<HubState>,
    writer: Writer,
    slices: Store<Value>,
    grace_period: Duration,
    workers: usize,
}

impl ManagedController for ServiceExportController {
    fn is_enabled(options: &Options) -> bool {
        options.runs(OptionalController::EndpointSlice)
    }

    async fn build(context: &Context) -> Self {
        let ours =
            Selection { labels: Some(format!("{SLICE_MANAGED_BY}={}", SHARING.slice_manager())), ..Default::default() };
        let index = |slice: &Value| Vec::from_iter(export_of(slice).as_ref().map(of_export));
        Self {
            hub: context.hub.clone(),
            writer: context.writer.clone(),
            slices: context.watch::<EndpointSlice, _>(&ours, CacheOptions::COMPRESSED, typed, index).await,
            grace_period: context.options.endpoint_grace_period,
            workers: context.options.concurrency.bindings,
        }
    }
}

fn export_of(slice: &Value) -> Option<Key> {
    Some(Key::new(slice.namespace(), slice.label(SERVICE_NAME)?.strip_prefix(DERIVED_PREFIX)?))
}

fn of_export(export: &Key) -> IndexKey<Value> {
    IndexKey::new(export.to_string())
}

impl Controller for ServiceExportController {
    /// The key of a ServiceExport, which need not exist.
    type Key = Key;
    type Error = Error;

    fn name(&self) -> &str {
        "endpointSlice"
    }

    fn workers(&self) -> usize {
        self.workers
    }

    fn lane(&self, key: &Key) -> Lane {
        Lane::new("", key.namespace())
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        let hub = &self.hub;
        watches.objects(&self.slices, |_, queue, change| {
            queue.add_all(change.versions().filter_map(export_of), change.priority)
        });
        watches.changes(&hub.works, |_, queue, change| shared_services::work_changed(queue, SHARING, change));
        watches.changes(&hub.bindings, |_, queue, change| {
            let exports =
                change.versions().map(|binding| &binding.spec.resource).filter(|it| it.kind == SHARING.kind());
            if predicates::is_edited(change) {
                queue.add_all(exports.map(|export| Key::new(&export.namespace, &export.name)), change.priority);
            }
        });
        watches.changes(&hub.clusters, |this, queue, change| {
            if shared_services::concerns_cluster(change) {
                queue.add_all(this.placed_exports(), Priority::Backlog);
            }
        });
        watches.changes(&hub.namespaces, |this, queue, change| {
            shared_services::namespace_changed(queue, change, || this.placed_exports());
        });
        watches.other(|_, queue| {
            hub.templates.on_object_change(move |gvk, change| {
                if gvk.kind == "ServiceImport" && *gvk == import_kind() {
                    queue.add(change.key.clone(), change.priority);
                }
            })
        });
        watches.queue().add_all(self.placed_exports(), Priority::Backlog);
        watches.queue().add_all(shared_services::with_works(hub, SHARING), Priority::Backlog);
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, Error> {
        let withdrawal = Withdrawal { now: Timestamp::now(), grace_period: self.grace_period };
        let Export { mut collection, slices } =
            export(&*self.hub, key, self.slices.find(&[of_export(key)]), withdrawal)?;
        for problem in &collection.problems {
            self.warn(key, problem.reason.unwrap_or(FAILED), problem.message.clone());
        }
        let asked = self.writer.apply(Changes { writes: take(&mut collection.requests), ..Default::default() }).await;
        let writes: Vec<_> = slices.into_iter().map(|slice| self.write(slice)).collect();
        let outcomes: Vec<_> = stream::iter(writes).buffer_unordered(WRITES_AT_ONCE).collect().await;
        outcomes.into_iter().collect::<Result<(), _>>().inspect_err(|error| {
            if !error.is_transient() {
                self.warn(key, FAILED, format!("Some of its endpoints are not on the hub: {error}"));
            }
        })?;
        asked?;
        self.writer.apply(Changes { writes: collection.cleanup, ..Default::default() }).await?;
        Ok(requeue_at(collection.due_at))
    }
}

impl ServiceExportController {
    fn placed_exports(&self) -> Vec<Key> {
        let bindings = self.hub.bindings.find(&[index::bindings::using_kind(&export_kind())]);
        bindings.iter().map(|binding| Key::new(&binding.spec.resource.namespace, &binding.spec.resource.name)).collect()
    }

    async fn write(&self, slice: ImportedSlice) -> Result<(), api::Error> {
        let key = |slice: &Value| Key::new(slice.namespace(), slice.name());
        match slice {
            ImportedSlice::Create(new) => self.slices.create(&key(&new), &new).await.map(drop),
            ImportedSlice::Replace(new) => self.slices.replace(&key(&new), Part::Main, &new).await.map(drop),
            ImportedSlice::Delete(old) => self.slices.delete(&key(&old), old.uid()).await,
        }
    }

    fn warn(&self, key: &Key, reason: &'static str, message: String) {
        if let Some(binding) = self.hub.binding_of(&object_id(&export_kind(), key)) {
            let export = &binding.spec.resource;
            let audience = Audience::of_template_id(&ObjectId::from(export), &export.uid);
            self.writer.record(&Event::warning(EVENT_SOURCE, audience, reason, message));
        }
    }
}
