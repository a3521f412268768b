//! The ServiceImport controller: derives a Service from each. The garbage collector deletes it with its import.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Service;
use keelson_api::networking::ServiceImport;
use keelson_core::{
    object::meta::MetaExt,
    services::{DERIVED_PREFIX, derived_name, derived_service, service_kind},
};
use keelson_propagation::HubWriter;
use keelson_runtime::{
    Key,
    api::{self, Api, Part},
    cache::{Indexed, Store},
    controller::{Controller, ReconcileFailure, Requeue, Watches},
    queue::Lane,
};
use keelson_state::{
    HubState,
    events::{Audience, Event},
};
use serde_json::Value;

use crate::{
    Controller as OptionalController, Options,
    wiring::{Context, ManagedController},
    writer::Writer,
};

const EVENT_SOURCE: &str = "service-import-controller";

pub(super) struct ServiceImportController {
    hub: Arc<HubState>,
    writer: Writer,
    imports: Store<ServiceImport>,
}

impl ManagedController for ServiceImportController {
    fn is_enabled(options: &Options) -> bool {
        options.runs(OptionalController::ServiceImport)
    }

    async fn build(context: &Context) -> Self {
        Self { hub: context.hub.clone(), writer: context.writer.clone(), imports: context.watch_small_kind().await }
    }
}

impl Controller for ServiceImportController {
    type Key = Key;
    type Error = api::Error;

    fn name(&self) -> &str {
        "serviceImport"
    }

    fn lane(&self, key: &Key) -> Lane {
        Lane::new("", key.namespace())
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects(&self.imports, |_, queue, change| queue.add(change.key.clone(), change.priority));
        // The hub's Services are watched from the moment that an import is placed, as its dependencies.
        watches.other(|_, queue| {
            self.hub.templates.on_object_change(move |gvk, change| {
                let import = change.key.name().strip_prefix(DERIVED_PREFIX).filter(|_| *gvk == service_kind());
                queue.add_all(import.map(|name| Key::new(change.key.namespace(), name)), change.priority);
            })
        });
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, api::Error> {
        let Some(import) = self.imports.get(key).filter(|import| !import.metadata.is_deleting()) else {
            return Ok(Requeue::Never);
        };
        let audience = || Audience::of_kind::<ServiceImport>(&import.metadata);
        let warn = |cause: &dyn std::fmt::Display| {
            let message = format!("Its Service was not derived: {cause}.");
            self.writer.record(&Event::warning(EVENT_SOURCE, audience(), "SyncDerivedServiceFailed", message));
        };
        let services = Api::of::<Service>(&self.hub.connection);
        let derived = Key::new(key.namespace(), &derived_name(key.name()));
        let stored = services.get(&derived).await?.map(|object| object.parse::<Value>()).transpose()?;
        let written = match derived_service(&import, stored.as_ref()).inspect_err(|cause| warn(cause)) {
            Ok(wanted) if stored.is_none() => services.create(key.namespace(), &wanted).await,
            Ok(wanted) if stored.as_ref() != Some(&wanted) => services.replace(&derived, Part::Main, &wanted).await,
            _ => return Ok(Requeue::Never),
        };
        written.inspect_err(|error| {
            if !error.is_transient() {
                warn(error);
            }
        })?;
        let message = format!("Its clients call the Service {}.", derived.name());
        self.writer.record(&Event::normal(EVENT_SOURCE, audience(), "SyncDerivedServiceSucceed", message));
        Ok(Requeue::Never)
    }
}
