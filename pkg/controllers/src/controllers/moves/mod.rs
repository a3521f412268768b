//! The move controller: lets go of a move's old replicas once the new ones are healthy, and returns a binding to its
//! first affinity group.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use dashmap::DashMap;
use keelson_api::{cluster::Cluster, meta::Time, work::ResourceBinding};
use keelson_core::{binding, policy::claim::Claim, schedule::moves as rules};
use keelson_propagation::{Error, moves};
use keelson_runtime::{
    Key,
    cache::{Change, Indexed},
    controller::{Controller, Requeue, Watches},
    queue::{Lane, Priority, Queue},
};
use keelson_state::{HubState, HubView, Progress, index, key_of_policy};

use crate::{
    predicates,
    wiring::{Context, ManagedController},
    writer::Writer,
};

/// One edit reaches a policy's bindings one by one. An object that is no workload waits this long before it leaves, for
/// the moves of the workloads to have started.
const WORKLOAD_GRACE: Duration = Duration::from_secs(3);

pub(super) struct MoveController {
    hub: Arc<HubState>,
    progress: Arc<Progress>,
    writer: Writer,
    workers: usize,
    /// When each move was first seen.
    moving_since: DashMap<Key, Instant>,
    /// Since when each binding's first group has been fit without a break. A restart starts that time again.
    fit_since: DashMap<Key, Instant>,
}

impl ManagedController for MoveController {
    async fn build(Context { hub, progress, writer, options, .. }: &Context) -> Self {
        Self {
            hub: hub.clone(),
            progress: progress.clone(),
            writer: writer.clone(),
            workers: options.concurrency.clusters,
            moving_since: DashMap::new(),
            fit_since: DashMap::new(),
        }
    }
}

impl Controller for MoveController {
    type Key = Key;
    type Error = Error;

    fn name(&self) -> &str {
        "move"
    }

    fn workers(&self) -> usize {
        self.workers
    }

    fn lane(&self, key: &Key) -> Lane {
        Lane::new("", key.namespace())
    }

    /// Whatever a Work reports reaches its binding's status, so Works need no watch.
    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        let bindings = &self.hub.bindings;
        watches.changes(bindings, Self::binding_changed);
        watches.changes(&self.hub.clusters, Self::cluster_changed);
        watches.other(|this, queue| {
            self.progress.on_result(move |key| {
                queue.add_all(this.moving_since.contains_key(key).then(|| key.clone()), Priority::Fresh);
            })
        });
        for index_key in [index::bindings::moving(), index::bindings::awaiting_failback()] {
            watches.queue().add_all(bindings.keys(&index_key), Priority::Backlog);
        }
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, Error> {
        match self.hub.binding_unless_deleting(key) {
            Some(binding) if is_moving(&binding) => {
                self.fit_since.remove(key);
                self.finish_move(key, binding).await
            }
            binding => {
                self.moving_since.remove(key);
                self.fail_back(key, binding).await
            }
        }
    }
}

fn is_moving(binding: &ResourceBinding) -> bool {
    !rules::origins(&binding.metadata).is_empty()
}

impl MoveController {
    async fn finish_move(&self, key: &Key, binding: Arc<ResourceBinding>) -> Result<Requeue, Error> {
        let age = self.moving_since.entry(key.clone()).or_insert_with(Instant::now).elapsed();
        if !binding::is_workload(&binding) && age < WORKLOAD_GRACE {
            return Ok(Requeue::After(WORKLOAD_GRACE - age));
        }
        // Read before the Works are, so that they are no older than this result.
        let rendering = self.progress.rendering(&binding).unwrap_or_default();
        let destinations = rules::destinations(&binding);
        let has_failed = rendering.failures.iter().any(|(cluster, _)| destinations.contains(cluster));
        if moves::obstacle(&*self.hub, &binding, rendering.is_from_latest_template && !has_failed).is_none() {
            self.writer.apply(moves::finish(binding)).await?;
        }
        Ok(Requeue::Never)
    }

    async fn fail_back(&self, key: &Key, binding: Option<Arc<ResourceBinding>>) -> Result<Requeue, Error> {
        let due = async {
            let binding = binding?;
            Some((rules::failback_delay(&binding)?, moves::failback(&*self.hub, &binding, Time::now()).await?))
        };
        let Some((delay, changes)) = due.await else {
            self.fit_since.remove(key);
            return Ok(Requeue::Never);
        };
        let fit_for = self.fit_since.entry(key.clone()).or_insert_with(Instant::now).elapsed();
        if fit_for < delay {
            return Ok(Requeue::After(delay - fit_for));
        }
        self.writer.apply(changes).await.map(|_| Requeue::Never)
    }

    fn binding_changed(&self, queue: &Queue<Key>, change: &Change<ResourceBinding>) {
        if change.versions().any(|binding| is_moving(binding) || rules::failback_delay(binding).is_some()) {
            queue.add(change.key.clone(), change.priority);
        }
        // The other objects of a workload's policy wait for it to leave.
        let Some(workload) = change.old.filter(|old| binding::is_workload(old)) else { return };
        if let Some(claim) = Claim::read(&workload.metadata).filter(|_| predicates::is_edited(change)) {
            let waiting = index::bindings::moving_after_workloads(&key_of_policy(&claim));
            queue.add_all(self.hub.bindings.keys(&waiting), Priority::Backlog);
        }
    }

    /// Free capacity counts too, so any change may make a group fit.
    fn cluster_changed(&self, queue: &Queue<Key>, _: &Change<Cluster>) {
        queue.add_all(self.hub.bindings.keys(&index::bindings::awaiting_failback()), Priority::Backlog);
    }
}
