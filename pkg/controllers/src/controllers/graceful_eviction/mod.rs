//! The graceful eviction controller: ends eviction tasks, whoever opened them, and says why one can't end.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use keelson_api::{cluster::Cluster, meta::Time, work::ResourceBinding};
use keelson_propagation::{
    Error, Stored,
    eviction::{self, GracefulSettings},
};
use keelson_runtime::{
    Key,
    cache::{Change, Indexed},
    controller::{Controller, Requeue, Watches},
    queue::{Lane, Priority, Queue},
};
use keelson_state::{HubState, HubView, Progress, index};

use crate::{
    Controller as OptionalController, Options, predicates,
    queueing::requeue_at,
    wiring::{Context, ManagedController},
    writer::Writer,
};

/// No write is made, and so no watch fires, when a binding's Works turn out to be current already.
const RENDERING_POLL: Duration = Duration::from_secs(1);

pub(super) struct GracefulEviction {
    hub: Arc<HubState>,
    progress: Arc<Progress>,
    writer: Writer,
    workers: usize,
    settings: GracefulSettings,
}

impl ManagedController for GracefulEviction {
    fn is_enabled(options: &Options) -> bool {
        options.runs(OptionalController::GracefulEviction)
    }

    async fn build(Context { hub, progress, writer, options, .. }: &Context) -> Self {
        Self {
            hub: hub.clone(),
            progress: progress.clone(),
            writer: writer.clone(),
            workers: options.concurrency.clusters,
            settings: GracefulSettings {
                timeout: options.failover.graceful_timeout,
                evicts_for_taints: options.evicts_for_taints(),
            },
        }
    }
}

impl Controller for GracefulEviction {
    type Key = Key;
    type Error = Error;

    fn name(&self) -> &str {
        "gracefulEviction"
    }

    fn workers(&self) -> usize {
        self.workers
    }

    fn lane(&self, key: &Key) -> Lane {
        Lane::new("", key.namespace())
    }

    /// Whatever a Work reports reaches its binding's status, so Works need no watch.
    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects_gradually(&self.hub.bindings, |_, queue, change| {
            if change.new.is_some_and(is_evicting) {
                queue.add(change.key.clone(), change.priority);
            }
        });
        watches.changes(&self.hub.clusters, Self::cluster_changed);
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, Error> {
        let Some(mut binding) = self.hub.binding_unless_deleting(key).filter(|binding| is_evicting(binding)) else {
            return Ok(Requeue::Never);
        };
        // Read before the Works are, so that they are no older than this result.
        let rendering = self.progress.rendering(&binding).unwrap_or_default();
        let is_rendered = rendering.is_from_latest_template && rendering.failures.is_empty();
        let (progress, changes) =
            eviction::finish(&*self.hub, &binding, is_rendered, self.settings, Timestamp::now()).await;
        if let Stored::Binding(stored) = self.writer.apply(changes).await? {
            binding = stored;
        }
        self.writer.apply(eviction::report_held(binding, progress.held, Time::now())).await?;
        Ok(if rendering.is_from_latest_template {
            requeue_at(progress.deadline)
        } else {
            Requeue::After(RENDERING_POLL)
        })
    }
}

impl GracefulEviction {
    fn cluster_changed(&self, queue: &Queue<Key>, change: &Change<Cluster>) {
        if predicates::has_readiness_changed(change) || change.is(|old, new| old.spec.taints != new.spec.taints) {
            queue.add_all(self.hub.bindings.keys(&index::bindings::with_eviction_task()), Priority::Fresh);
        }
    }
}

fn is_evicting(binding: &ResourceBinding) -> bool {
    !binding.spec.graceful_eviction_tasks.is_empty() || eviction::held_condition(binding).is_some()
}
