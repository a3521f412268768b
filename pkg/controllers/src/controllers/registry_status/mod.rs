//! Says on a ResourceRegistry which part of it has no effect. A sound registry is never written to.

use std::sync::Arc;

use keelson_api::{
    meta::Time,
    search::{ACCEPTED, ResourceRegistry},
};
use keelson_core::access::registry;
use keelson_propagation::HubWriter;
use keelson_runtime::{
    Key, api,
    cache::{Indexed, Store},
    controller::{Controller, Requeue, Watches},
};
use keelson_state::events::{Audience, Event};

use crate::{
    Options,
    wiring::{Context, ManagedController},
    writer::Writer,
};

pub(super) struct RegistryStatus {
    registries: Store<ResourceRegistry>,
    writer: Writer,
}

impl ManagedController for RegistryStatus {
    fn is_enabled(options: &Options) -> bool {
        options.api.is_some()
    }

    async fn build(context: &Context) -> Self {
        Self { registries: context.watch_small_kind().await, writer: context.writer.clone() }
    }
}

impl Controller for RegistryStatus {
    type Key = Key;
    type Error = api::Error;

    fn name(&self) -> &str {
        "resourceRegistry"
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects(&self.registries, |_, queue, change| queue.add(change.key.clone(), change.priority));
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, api::Error> {
        let Some(stored) = self.registries.get(key) else { return Ok(Requeue::Never) };
        let old = stored.status.clone().unwrap_or_default();
        let mut status = old.clone();
        let problem = registry::problem(&stored.spec);
        match &problem {
            Some(problem) => status.conditions.set(problem.clone(), Time::now()),
            None => status.conditions.remove(ACCEPTED),
        }
        if status != old {
            self.registries.replace_status(&stored.metadata, &status).await?;
            if let Some(problem) = problem {
                let audience = Audience::of_kind::<ResourceRegistry>(&stored.metadata);
                self.writer.record(&Event::warning(
                    "search-controller",
                    audience,
                    "RegistryNotAccepted",
                    problem.message,
                ));
            }
        }
        Ok(Requeue::Never)
    }
}
