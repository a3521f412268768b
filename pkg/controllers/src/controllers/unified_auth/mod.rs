//! Unified authentication: keeps each member's list of the users that the hub may impersonate.

use std::sync::Arc;

use keelson_api::cluster::Cluster;
use keelson_core::{
    access::impersonation::{self, Grant, ImpersonatorRole},
    object::names::cluster_of,
};
use keelson_propagation::{Error, impersonation::impersonation_works};
use keelson_runtime::{
    cache::Indexed,
    controller::{Controller, Requeue, Watches},
    queue::{Priority, Queue},
};
use keelson_state::{HubState, ProxyGrants};

use crate::{
    Controller as OptionalController, Options, predicates,
    wiring::{Context, ManagedController},
    writer::Writer,
};

pub(super) struct UnifiedAuth {
    hub: Arc<HubState>,
    grants: ProxyGrants,
    writer: Writer,
    workers: usize,
}

impl ManagedController for UnifiedAuth {
    fn is_enabled(options: &Options) -> bool {
        options.api.is_some() && options.runs(OptionalController::UnifiedAuth)
    }

    async fn build(Context { hub, writer, options, .. }: &Context) -> Self {
        let grants = ProxyGrants::sync(&hub.connection).await;
        Self { hub: hub.clone(), grants, writer: writer.clone(), workers: options.concurrency.clusters }
    }
}

impl Controller for UnifiedAuth {
    type Key = String;
    type Error = Error;

    fn name(&self) -> &str {
        "unifiedAuth"
    }

    fn workers(&self) -> usize {
        self.workers
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects(&self.hub.clusters, |_, queue, change| {
            let account =
                |it: &Cluster| (impersonation::has_impersonator(it), impersonation::account_namespace(it).to_owned());
            if change.is(|old, new| old.metadata.uid != new.metadata.uid || account(old) != account(new)) {
                queue.add(change.key.name().into(), change.priority);
            }
        });
        watches.changes(&self.hub.namespaces, |_, queue, change| {
            queue.add_all(predicates::execution_namespace_change(change).map(String::from), change.priority);
        });
        watches.changes(&self.hub.works, |_, queue, change| {
            let is_ours = ImpersonatorRole::BOTH.iter().any(|role| change.key.name().starts_with(role.name()));
            if is_ours && predicates::is_edited(change) {
                queue.add_all(cluster_of(change.key.namespace()).map(String::from), change.priority);
            }
        });
        watches.changes(&self.grants.roles, |this, queue, change| {
            if change.old != change.new {
                change.versions().for_each(|grants| this.queue_granted(queue, grants));
            }
        });
        watches.changes(&self.grants.bindings, |this, queue, change| {
            change.versions().for_each(|binding| this.queue_granted(queue, &this.grants.of_binding(binding)));
        });
    }

    async fn reconcile(&self, cluster: &String) -> Result<Requeue, Error> {
        self.writer.apply(impersonation_works(&*self.hub, cluster, &self.grants.impersonable_in(cluster))?).await?;
        Ok(Requeue::Never)
    }
}

impl UnifiedAuth {
    fn queue_granted(&self, queue: &Queue<String>, grants: &[Grant]) {
        if grants.iter().any(|grant| grant.cluster.is_none()) {
            queue.add_all(self.hub.clusters.all_keys().iter().map(|key| key.name().to_owned()), Priority::Fresh);
        } else {
            queue.add_all(grants.iter().filter_map(|grant| grant.cluster.clone()), Priority::Fresh);
        }
    }
}
