//! The FederatedResourceQuota controller: keeps the static assignments' Works, and the status. Enforcement is part of
//! scheduling; see [`keelson_propagation::contention`].

use std::sync::Arc;

use keelson_api::{quota::FederatedResourceQuota, work::ResourceBinding};
use keelson_core::{admission::validation, object::meta::MetaExt, quota::Usage};
use keelson_propagation::{
    Error, HubWriter,
    quota::{self, SYNC_SOURCE},
};
use keelson_runtime::{
    Key,
    cache::{CacheOptions, Change, Indexed, Selection, Store, typed},
    controller::{Controller, ReconcileFailure, Requeue, Watches},
    queue::{Priority, Queue},
};
use keelson_state::{
    HubState,
    events::{Audience, Event},
    index,
};

use crate::{
    Controller as OptionalController, Options, predicates,
    wiring::{Context, ManagedController},
    writer::Writer,
};

const STATUS_SOURCE: &str = "federated-resource-quota-status-controller";
const ENFORCEMENT_SOURCE: &str = "federated-resource-quota-enforcement-controller";

pub(super) struct FederatedQuotaController {
    hub: Arc<HubState>,
    writer: Writer,
    quotas: Store<FederatedResourceQuota>,
    syncs_works: bool,
    writes_status: bool,
}

impl ManagedController for FederatedQuotaController {
    fn is_enabled(options: &Options) -> bool {
        options.runs(OptionalController::QuotaSync) || options.runs(OptionalController::QuotaStatus)
    }

    async fn build(context: &Context) -> Self {
        let quotas = match context.hub.enforced_quotas.clone() {
            Some(quotas) => quotas,
            None => {
                let all = Selection::default();
                context
                    .watch::<FederatedResourceQuota, _>(&all, CacheOptions::SMALL, typed, index::quotas::index_keys)
                    .await
            }
        };
        Self {
            hub: context.hub.clone(),
            writer: context.writer.clone(),
            quotas,
            syncs_works: context.options.runs(OptionalController::QuotaSync),
            writes_status: context.options.runs(OptionalController::QuotaStatus),
        }
    }
}

impl Controller for FederatedQuotaController {
    /// The key of a quota, which need not exist.
    type Key = Key;
    type Error = Error;

    fn name(&self) -> &str {
        "federatedResourceQuota"
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects(&self.quotas, |_, queue, change| queue.add(change.key.clone(), change.priority));
        watches.changes(&self.hub.works, |_, queue, change| {
            queue.add_all(change.versions().filter_map(index::works::quota_of), change.priority);
        });
        watches.changes(&self.hub.clusters, |this, queue, change| {
            if predicates::is_cluster_redefined(change) {
                queue.add_all(this.quotas.all_keys(), Priority::Backlog);
            }
        });
        watches.changes(&self.hub.namespaces, |this, queue, change| {
            if predicates::execution_namespace_change(change).is_some() || predicates::has_cluster_limit_changed(change)
            {
                queue.add_all(this.quotas.all_keys(), Priority::Backlog);
            }
        });
        if self.hub.enforced_quotas.is_some() {
            watches.changes(&self.hub.bindings, Self::binding_changed);
        }
        // A quota may have been deleted while no manager ran.
        let works = self.hub.works.find(&[index::works::of_any_quota()]);
        watches.queue().add_all(works.iter().filter_map(|work| index::works::quota_of(work)), Priority::Backlog);
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, Error> {
        let Some(stored) = self.quotas.get(key) else {
            let changes = quota::assignment_works(&*self.hub, key, None)?;
            if self.syncs_works && !changes.writes.is_empty() && self.quotas.fetch(key).await?.is_none() {
                self.writer.apply(changes).await?;
            }
            return Ok(Requeue::Never);
        };
        let synced = if self.syncs_works { self.sync_works(key, &stored).await } else { Ok(()) };
        if self.writes_status {
            self.write_status(&stored).await?;
        }
        synced.map(|()| Requeue::Never)
    }
}

impl FederatedQuotaController {
    fn binding_changed(&self, queue: &Queue<Key>, change: &Change<ResourceBinding>) {
        let quotas = self.quotas.keys(&index::quotas::in_namespace(change.key.namespace()));
        let usage = |binding: &ResourceBinding| (Usage::of(&binding.spec), binding.metadata.is_deleting());
        if !quotas.is_empty() && change.is(|old, new| usage(old) != usage(new)) {
            queue.add_all(quotas, change.priority);
        }
    }

    async fn sync_works(&self, key: &Key, stored: &FederatedResourceQuota) -> Result<(), Error> {
        let warn =
            |message| self.writer.record(&Event::warning(SYNC_SOURCE, audience(stored), "SyncWorkFailed", message));
        if let Err(invalid) = validation::federated_quota(stored) {
            warn(format!("Every cluster keeps the quota that it has, because of {invalid}"));
            return Ok(());
        }
        let syncing = async {
            let mut changes = quota::assignment_works(&*self.hub, key, Some(stored))?;
            if !changes.writes.is_empty() {
                let message = "Its clusters are sent their quotas.";
                changes.on_success.push(Event::normal(SYNC_SOURCE, audience(stored), "SyncWorkSucceed", message));
            }
            self.writer.apply(changes).await.map(drop)
        };
        syncing.await.inspect_err(|error: &Error| {
            if !error.is_transient() {
                warn(format!("Its assignments were not sent: {error}"));
            }
        })
    }

    async fn write_status(&self, stored: &FederatedResourceQuota) -> Result<(), Error> {
        let old = stored.status.clone().unwrap_or_default();
        let status = quota::status(&*self.hub, stored);
        if let Some(resource) = keelson_core::quota::first_overdrawn(&status) {
            let message = format!("More {resource} is in use than it allows. Nothing is taken away.");
            self.writer.record(&Event::warning(ENFORCEMENT_SOURCE, audience(stored), "QuotaExceeded", message));
        }
        if status == old {
            return Ok(());
        }
        if status.overall != old.overall
            && let Some(message) = keelson_core::quota::unenforced(&stored.spec, self.hub.enforced_quotas.is_some())
        {
            self.writer.record(&Event::warning(ENFORCEMENT_SOURCE, audience(stored), "NotEnforced", message));
        }
        self.quotas.replace_status(&stored.metadata, &status).await?;
        if status.aggregated_status.len() != old.aggregated_status.len() {
            let message = format!("{} clusters have reported their quotas.", status.aggregated_status.len());
            self.writer.record(&Event::normal(STATUS_SOURCE, audience(stored), "AggregateStatusSucceed", message));
        }
        if status.overall != old.overall && self.hub.enforced_quotas.is_some() {
            let message = "Its limits are enforced.";
            self.writer.record(&Event::normal(
                ENFORCEMENT_SOURCE,
                audience(stored),
                "CollectOverallStatusSucceed",
                message,
            ));
        }
        Ok(())
    }
}

fn audience(quota: &FederatedResourceQuota) -> Audience {
    Audience::of_kind::<FederatedResourceQuota>(&quota.metadata)
}
