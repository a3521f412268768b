//! Looks after the objects that hold the cluster-wide overrides of RolloutRevisions.

use std::sync::Arc;

use keelson_propagation::{Error, release::cluster_overrides};
use keelson_runtime::{
    Key,
    controller::{Controller, Requeue, Watches},
    queue::Priority,
};
use keelson_state::HubState;

use crate::{
    wiring::{Context, ManagedController},
    writer::Writer,
};

pub(super) struct RevisionOverrides {
    hub: Arc<HubState>,
    writer: Writer,
}

impl ManagedController for RevisionOverrides {
    async fn build(Context { hub, writer, .. }: &Context) -> Self {
        Self { hub: hub.clone(), writer: writer.clone() }
    }
}

impl Controller for RevisionOverrides {
    /// The key of a revision, which need not exist.
    type Key = Key;
    type Error = Error;

    fn name(&self) -> &str {
        "revisionOverrides"
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects(&self.hub.revisions, |_, queue, change| {
            let revision = change.new.and_then(cluster_overrides::revision_of);
            queue.add(revision.unwrap_or_else(|| change.key.clone()), Priority::Backlog);
        });
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, Error> {
        self.writer.apply(cluster_overrides::sync(&*self.hub, key).await?).await?;
        Ok(Requeue::Never)
    }
}
