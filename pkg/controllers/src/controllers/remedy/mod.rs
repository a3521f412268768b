//! The remedy controller: keeps each Cluster's `status.remedyActions`.

use std::sync::Arc;

use keelson_api::{cluster::Cluster, remedy::Remedy};
use keelson_core::cluster::remedy;
use keelson_runtime::{
    Key,
    api::{self, Part},
    cache::{Indexed, Store},
    controller::{Controller, Requeue, Watches},
};

use crate::{
    Controller as OptionalController, Options,
    wiring::{Context, ManagedController},
};

pub(super) struct RemedyController {
    clusters: Store<Cluster>,
    remedies: Store<Remedy>,
}

impl ManagedController for RemedyController {
    fn is_enabled(options: &Options) -> bool {
        options.runs(OptionalController::Remedy)
    }

    async fn build(context: &Context) -> Self {
        Self { clusters: context.hub.clusters.clone(), remedies: context.watch_small_kind().await }
    }
}

impl Controller for RemedyController {
    type Key = Key;
    type Error = api::Error;

    fn name(&self) -> &str {
        OptionalController::Remedy.name()
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects(&self.clusters, |this, queue, change| {
            if change.new.is_some_and(|cluster| this.new_actions(cluster).is_some()) {
                queue.add(change.key.clone(), change.priority);
            }
        });
        watches.changes(&self.remedies, |this, queue, change| queue.add_all(this.clusters.all_keys(), change.priority));
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, api::Error> {
        if let Some(old) = self.clusters.get(key)
            && let Some(actions) = self.new_actions(&old)
        {
            let mut new = Cluster::clone(&old);
            new.status.get_or_insert_default().remedy_actions = actions;
            self.clusters.replace(key, Part::Status, &new).await?;
        }
        Ok(Requeue::Never)
    }
}

impl RemedyController {
    /// `None` if the Cluster has the right ones.
    fn new_actions(&self, cluster: &Cluster) -> Option<Vec<String>> {
        let remedies = self.remedies.all();
        let actions = remedy::actions(remedies.iter().map(|remedy| &remedy.spec), cluster);
        (actions != cluster.status.as_ref().map_or(&[][..], |status| &status.remedy_actions)).then_some(actions)
    }
}
