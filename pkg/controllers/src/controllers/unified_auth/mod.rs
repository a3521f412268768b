//! Unified authentication: keeps each member's list of the users that the hub may impersonate.

use std::{sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::Secret;
use keelson_api::cluster::Cluster;
use keelson_core::{
    access::impersonation::{self, Grant, ImpersonatorRole},
    cluster::is_ready,
    object::names::cluster_of,
};
use keelson_propagation::{Error, impersonation::impersonation_works};
use keelson_runtime::{
    Key,
    api::Api,
    cache::Indexed,
    controller::{Controller, Requeue, Watches},
    queue::{Priority, Queue},
};
use keelson_state::{HubState, HubView, ProxyGrants};
use serde_json::Value;

use crate::{
    Controller as OptionalController, Options, predicates,
    wiring::{Context, ManagedController},
    writer::Writer,
};

/// An agent usually stores its token before its Cluster turns Ready, which is watched.
const TOKEN_POLL: Duration = Duration::from_secs(60);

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
            let account = |it: &Cluster| {
                let namespace = impersonation::account_namespace(it).to_owned();
                (impersonation::has_impersonator(it), namespace, impersonation::agents_token(it).map(|_| is_ready(it)))
            };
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
        if self.awaits_agent(cluster).await? {
            return Ok(Requeue::After(TOKEN_POLL));
        }
        self.writer.apply(impersonation_works(&*self.hub, cluster, &self.grants.impersonable_in(cluster))?).await?;
        Ok(Requeue::Never)
    }
}

impl UnifiedAuth {
    /// A registration names the Secret before any agent has run. An agent that stores no token there and opens no tunnel
    /// may have no right to the roles, so that it could neither apply nor remove them.
    async fn awaits_agent(&self, name: &str) -> Result<bool, Error> {
        let cluster = self.hub.cluster(name);
        let Some(secret) = cluster.as_deref().and_then(impersonation::agents_token) else { return Ok(false) };
        match Api::of::<Secret>(&self.hub.connection).get(&Key::new(&secret.namespace, &secret.name)).await {
            Err(error) if error.is_forbidden() => Ok(false),
            found => {
                Ok(found?.map(|it| it.parse::<Value>()).transpose()?.is_none_or(|it| it["data"]["token"].is_null()))
            }
        }
    }

    fn queue_granted(&self, queue: &Queue<String>, grants: &[Grant]) {
        if grants.iter().any(|grant| grant.cluster.is_none()) {
            queue.add_all(self.hub.clusters.all_keys().iter().map(|key| key.name().to_owned()), Priority::Fresh);
        } else {
            queue.add_all(grants.iter().filter_map(|grant| grant.cluster.clone()), Priority::Fresh);
        }
    }
}
