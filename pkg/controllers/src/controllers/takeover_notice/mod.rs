//! Logs a warning at start-up if the hub has MultiClusterServices while their gate is off, as after a takeover in which it
//! was forgotten.

use std::{convert::Infallible, sync::Arc};

use keelson_api::networking::MultiClusterService;
use keelson_runtime::{
    api::Api,
    controller::{Controller, Requeue, Watches},
    queue::Priority,
};

use crate::{
    Options,
    wiring::{Context, ManagedController, RunsOn},
};

pub(super) struct TakeoverNotice {
    services: Api,
}

impl ManagedController for TakeoverNotice {
    const RUNS_ON: RunsOn = RunsOn::EveryReplica;

    fn is_enabled(options: &Options) -> bool {
        !options.multi_cluster_services
    }

    async fn build(context: &Context) -> Self {
        Self { services: Api::of::<MultiClusterService>(&context.hub.connection) }
    }
}

impl Controller for TakeoverNotice {
    type Key = &'static str;
    type Error = Infallible;

    fn name(&self) -> &str {
        "takeoverNotice"
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.queue().add("start-up", Priority::Backlog);
    }

    async fn reconcile(&self, _: &Self::Key) -> Result<Requeue, Infallible> {
        match self.services.is_empty("").await {
            Ok(true) => {}
            Ok(false) => tracing::warn!(
                "the hub has objects of kind MultiClusterService, whose endpoints go stale without \
                 --feature-gates=MultiClusterService=true"
            ),
            Err(error) => tracing::info!(%error, "cannot tell whether the hub has any MultiClusterService"),
        }
        Ok(Requeue::Never)
    }
}
