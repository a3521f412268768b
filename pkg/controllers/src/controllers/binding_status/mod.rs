//! The binding status controller: writes each binding's status, and its template's.
//!
//! A status that is about to be outdated isn't written. It waits, within a bound, until every cluster has reported.

mod edit_timer;

use std::{sync::Arc, time::Duration};

use dashmap::DashMap;
use keelson_api::{
    cluster::Cluster,
    meta::Time,
    work::{ResourceBinding, Work},
};
use keelson_core::object::{Gvk, meta::MetaExt};
use keelson_interpreter::DuplicatedStatus;
use keelson_propagation::{Error, HubWriter, status};
use keelson_runtime::{
    Key,
    cache::{Change, Indexed},
    controller::{Controller, ReconcileFailure, Requeue, Watches},
    queue::{Lane, Priority, Queue},
};
use keelson_state::{HubState, HubView, Progress, Template, index};
use tokio::time::Instant;

use self::edit_timer::EditTimer;
use crate::{
    Controller as OptionalController, predicates,
    queueing::lane_of_binding,
    wiring::{Context, ManagedController},
    writer::Writer,
};

/// How long a status waits for a cluster that has yet to report.
const MAX_WAIT: Duration = Duration::from_secs(3);
/// Members report at nearly the same moment, so after one report a binding waits this long for the rest.
const BATCH_DELAY: Duration = Duration::from_millis(50);

pub(super) struct BindingStatusController {
    hub: Arc<HubState>,
    progress: Arc<Progress>,
    writer: Writer,
    workers: usize,
    /// False if Karmada's `bindingStatus` controller is turned off. The scheduler's condition is written even then.
    reports_works: bool,
    duplicated_status: DuplicatedStatus,
    /// When each binding's status began to wait for a result.
    waiting_since: DashMap<Key, Instant>,
    edits: EditTimer,
}

impl ManagedController for BindingStatusController {
    async fn build(Context { hub, progress, writer, options, metrics, .. }: &Context) -> Self {
        Self {
            hub: hub.clone(),
            progress: progress.clone(),
            writer: writer.clone(),
            workers: options.concurrency.bindings,
            reports_works: options.runs(OptionalController::BindingStatus),
            duplicated_status: options.duplicated_status,
            waiting_since: DashMap::new(),
            edits: EditTimer::new(metrics),
        }
    }
}

impl Controller for BindingStatusController {
    type Key = Key;
    type Error = Error;

    fn name(&self) -> &str {
        "bindingStatus"
    }

    fn workers(&self) -> usize {
        self.workers
    }

    fn lane(&self, key: &Key) -> Lane {
        lane_of_binding(&self.hub, key)
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.changes(&self.hub.bindings, Self::binding_changed);
        watches.changes(&self.hub.works, Self::work_changed);
        watches.changes(&self.hub.clusters, Self::cluster_changed);
        watches.other(|_, queue| self.progress.on_result(move |key| queue.add(key.clone(), Priority::Backlog)));
        watches.other(|this, _| {
            let handler = move |gvk: &Gvk, change: &Change<Template>| this.edits.template_changed(gvk, change);
            self.hub.templates.on_object_change(handler)
        });
        watches.gradually(self.hub.bindings.all_keys(), |_, queue, key| queue.add(key, Priority::Backlog));
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, Error> {
        let Some(binding) = self.hub.binding_unless_deleting(key) else {
            self.progress.forget(key);
            self.waiting_since.remove(key);
            return Ok(Requeue::Never);
        };
        // Without this result, a Work that can't be rendered would look applied. The key is queued when it comes.
        let Some(rendering) = self.progress.rendering(&binding) else { return Ok(Requeue::Never) };
        let outcome = self.progress.outcome(&binding);
        let collected =
            status::collect(&*self.hub, binding.clone(), &rendering, outcome, self.reports_works, Time::now());
        if collected.is_settled {
            self.edits.settled(key, &binding);
        }
        if let Some(wait) = self.time_left_to_wait(key, collected.awaits_results) {
            return Ok(Requeue::After(wait));
        }

        let on_template = async {
            if self.reports_works {
                self.writer.apply(collected.template_status(&*self.hub, self.duplicated_status).await?).await?;
            }
            Ok(())
        };
        let (on_binding, on_template) = futures::join!(self.writer.apply(collected.binding_status()), on_template);
        let Err(error) = on_binding.and(on_template) else { return Ok(Requeue::Never) };
        if !error.is_transient() {
            self.writer.record(&collected.failure_event(&error));
        }
        // Only an edit of the CRD can help then.
        if matches!(error, Error::NoStatusSubresource(_)) { Ok(Requeue::Never) } else { Err(error) }
    }
}

impl BindingStatusController {
    fn time_left_to_wait(&self, key: &Key, awaits_results: bool) -> Option<Duration> {
        if !awaits_results {
            self.waiting_since.remove(key);
            return None;
        }
        let since = *self.waiting_since.entry(key.clone()).or_insert_with(Instant::now);
        MAX_WAIT.checked_sub(since.elapsed())
    }

    fn binding_changed(&self, queue: &Queue<Key>, change: &Change<ResourceBinding>) {
        self.edits.binding_changed(change);
        if predicates::is_edited(change) || !change.is_own {
            queue.add(change.key.clone(), change.priority);
        }
    }

    fn work_changed(&self, queue: &Queue<Key>, change: &Change<Work>) {
        // The binding controller records its result once it has stored all of a binding's new Works.
        if change.is_own && change.old.is_none() && change.new.is_some_and(|work| !work.metadata.is_deleting()) {
            return;
        }
        for binding in change.versions().flat_map(|work| self.hub.bindings_of_work(work)) {
            queue.add_after(binding, change.priority, BATCH_DELAY);
        }
    }

    fn cluster_changed(&self, queue: &Queue<Key>, change: &Change<Cluster>) {
        if predicates::has_readiness_changed(change) {
            queue.add_all(self.hub.bindings.keys(&index::bindings::on_cluster(change.key.name())), Priority::Backlog);
        }
        // The reason why a cluster is passed over can come or go with no change to the binding.
        let missing = index::bindings::missing_from(change.key.name());
        if self.hub.bindings.any(&missing)
            && (predicates::is_cluster_redefined(change)
                || predicates::has_readiness_changed(change)
                || predicates::have_apis_changed(change))
        {
            queue.add_all(self.hub.bindings.keys(&missing), Priority::Backlog);
        }
    }
}
