//! The release controller: moves on the rollout of each policy whose strategy has the scope Policy.
//!
//! It writes only the Release, its revisions, and the Works of pruned templates. The binding controller follows it.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use keelson_api::work::{ResourceBinding, Work};
use keelson_core::{
    object::ObjectId,
    policy::claim::Claim,
    rollout::{Clock, Rollout},
};
use keelson_propagation::{
    Error,
    release::{self, Advanced},
};
use keelson_runtime::{
    Key,
    cache::{Change, Indexed},
    controller::{Controller, Requeue, Watches},
    queue::{Lane, Priority, Queue},
};
use keelson_state::{HubState, HubView, Progress, index, key_of_policy};

use crate::{
    Controller as OptionalController, Options, predicates,
    queueing::{WORK_OVERHEAD_BYTES, requeue_at},
    wiring::{Context, ManagedController},
    writer::Writer,
};

/// A reconcile reads all of a release's objects, so the reports that come within this time share one.
const REPORT_BATCH: Duration = Duration::from_millis(250);

pub(super) struct ReleaseController {
    hub: Arc<HubState>,
    progress: Arc<Progress>,
    writer: Writer,
    workers: usize,
    /// Earlier time counts towards neither a soak nor a deadline, since no manager may have been watching.
    started: Timestamp,
}

impl ManagedController for ReleaseController {
    fn is_enabled(options: &Options) -> bool {
        options.runs(OptionalController::Binding)
    }

    async fn build(Context { hub, progress, writer, options, .. }: &Context) -> Self {
        Self {
            hub: hub.clone(),
            progress: progress.clone(),
            writer: writer.clone(),
            workers: options.concurrency.bindings,
            started: Timestamp::now(),
        }
    }
}

impl Controller for ReleaseController {
    /// The key of a Release, which need not exist.
    type Key = Key;
    type Error = Error;

    fn name(&self) -> &str {
        "release"
    }

    fn workers(&self) -> usize {
        self.workers
    }

    fn lane(&self, key: &Key) -> Lane {
        let rollout = self.hub.releases.get(key).and_then(|release| Rollout::of_release(&release.spec));
        let clusters = rollout.map_or(0, |rollout| rollout.record.clusters.len());
        Lane::new("", key.namespace()).weighing(clusters * WORK_OVERHEAD_BYTES)
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        let hub = &self.hub;
        watches.objects(&hub.releases, |_, queue, change| queue.add(change.key.clone(), change.priority));
        watches.objects(&hub.policies, |this, queue, change| this.queue_policy(queue, change.key, change.priority));
        watches.changes(&hub.bindings, Self::binding_changed);
        watches.changes(&hub.works, Self::work_changed);
        watches.changes(&hub.strategies, |this, queue, change| {
            let policies = this.hub.policies.keys(&index::policies::with_rollout_strategy(change.key.name()));
            policies.iter().for_each(|policy| this.queue_policy(queue, policy, Priority::Backlog));
        });
        watches.changes(&hub.revisions, |this, queue, change| {
            let owner =
                change.old.filter(|_| !change.is_own).and_then(|old| release::owner_of_revision(old, "Release"));
            queue.add_all(owner.filter(|key| this.hub.releases.contains(key)), Priority::Backlog);
        });
        watches.changes(&hub.clusters, |this, queue, change| {
            if predicates::is_cluster_redefined(change) || predicates::has_readiness_changed(change) {
                this.queue_all(queue);
            }
        });
        watches.changes(&hub.namespaces, |this, queue, change| {
            predicates::execution_namespace_change(change).inspect(|_| this.queue_all(queue));
        });
        watches.other(|this, queue| hub.templates.on_state_change(move |_| this.queue_all(&queue)));
        watches.other(|this, queue| hub.interpreter.on_change(move |_| this.queue_all(&queue)));
        // An edit of an override changes no binding, and shows only when the binding is rendered.
        watches.other(|this, queue| {
            self.progress.on_unreleased_edit(move |binding| this.queue_releases_of(&queue, binding, Priority::Fresh))
        });
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, Error> {
        let clock = Clock { now: Timestamp::now(), watching_since: self.started };
        Ok(match release::advance_policy(&*self.hub, &self.writer, key, clock).await? {
            Advanced::Stored => requeue_at(Some(clock.now)),
            Advanced::Unchanged(due_at) => requeue_at(due_at),
        })
    }
}

impl ReleaseController {
    fn queue_all(&self, queue: &Queue<Key>) {
        queue.add_all(self.hub.releases.all_keys(), Priority::Backlog);
    }

    fn queue_policy(&self, queue: &Queue<Key>, policy: &Key, priority: Priority) {
        let key = release::release_key(&*self.hub, policy);
        if self.hub.releases.contains(&key) || release::policy_of(&*self.hub, &key).is_some() {
            queue.add(key, priority);
        }
    }

    fn queue_releases_of(&self, queue: &Queue<Key>, binding: &ResourceBinding, priority: Priority) {
        for id in release::names_of(binding) {
            queue.add_all(self.hub.releases.keys(&index::releases::including(&id)), priority);
        }
        Claim::read(&binding.metadata).inspect(|claim| self.queue_policy(queue, &key_of_policy(claim), priority));
    }

    fn binding_changed(&self, queue: &Queue<Key>, change: &Change<ResourceBinding>) {
        if predicates::is_edited(change) && self.hub.has_rollouts() {
            change.versions().for_each(|binding| self.queue_releases_of(queue, binding, change.priority));
        }
    }

    fn work_changed(&self, queue: &Queue<Key>, change: &Change<Work>) {
        if !self.hub.releases.any(&index::releases::in_motion()) {
            return;
        }
        let templates: Vec<ObjectId> = change.versions().flat_map(|it| self.hub.templates_of_work(it)).collect();
        for id in &templates {
            for key in self.hub.releases.keys(&index::releases::including(id)) {
                queue.add_after(key, change.priority, REPORT_BATCH);
            }
        }
    }
}
