//! The scheduler: keeps each binding's clusters in step with its placement and with the fleet.
//!
//! Whoever changes a binding's spec has scheduled it already, so this controller mostly acts on changes to clusters.

use std::{
    cmp::Reverse,
    collections::BTreeSet,
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use dashmap::DashMap;
use keelson_api::{cluster::Cluster, work::ResourceBinding};
use keelson_core::{
    object::{Gvk, meta::MetaExt},
    quota::Usage,
    schedule::{self, Outcome},
};
use keelson_propagation::{Error, cordon, schedule::reschedule};
use keelson_runtime::{
    Key,
    cache::{Change, Indexed},
    controller::{Controller, Requeue, Watches},
    metrics::{Counters, Gauges, Label, Timers},
    queue::{Lane, Priority, Queue},
};
use keelson_state::{HubState, HubView, Progress, ScheduleDecision, index};
use serde_json::Value;

use crate::{
    leadership::WriteFences,
    predicates,
    wiring::{Context, ManagedController},
    writer::Writer,
};

/// A decision holds several decoded versions of its binding.
const DECODED_SIZE_FACTOR: usize = 8;
const SCHEDULE_TYPE: Label = ("schedule_type", "ReconcileSchedule");
/// No watch tells of a member's quotas and node taints, or of the end of an assumption.
const ROOM_RECHECK_PERIOD: Duration = Duration::from_secs(10);

pub(super) struct Scheduler {
    hub: Arc<HubState>,
    progress: Arc<Progress>,
    writer: Writer,
    fences: WriteFences,
    workers: usize,
    /// The bindings that aren't where their placement wants them. Their status says so too, but seconds later.
    unplaced: DashMap<Key, WaitsFor>,
    pending: Gauges,
    attempts: Counters,
    incoming: Counters,
    total_duration: Timers,
    algorithm_duration: Timers,
}

/// The change that could get a binding placed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum WaitsFor {
    Cluster,
    ClusterOrCapacity,
}

impl ManagedController for Scheduler {
    async fn build(Context { hub, progress, writer, fences, options, metrics, .. }: &Context) -> Self {
        Self {
            hub: hub.clone(),
            progress: progress.clone(),
            writer: writer.clone(),
            fences: fences.clone(),
            // A second worker could let a lower priority take the room first.
            workers: if options.schedules_by_priority { 1 } else { options.concurrency.templates },
            unplaced: DashMap::new(),
            pending: metrics
                .gauge("scheduler_pending_bindings", "Bindings that wait for a cluster, for room or for quota"),
            attempts: metrics.counter("karmada_scheduler_schedule_attempts", "Scheduling decisions"),
            incoming: metrics.counter("karmada_scheduler_queue_incoming_bindings", "Bindings queued for scheduling"),
            total_duration: metrics.timer(
                "karmada_scheduler_e2e_scheduling_duration_seconds",
                "Time to schedule a binding and store the result",
            ),
            algorithm_duration: metrics
                .timer("karmada_scheduler_scheduling_algorithm_duration_seconds", "Time to choose clusters and counts"),
        }
    }
}

impl Controller for Scheduler {
    type Key = Key;
    type Error = Error;

    fn name(&self) -> &str {
        "scheduler"
    }

    fn workers(&self) -> usize {
        self.workers
    }

    fn lane(&self, key: &Key) -> Lane {
        let lane = Lane::new("", key.namespace());
        // A second pool would be a second worker.
        if self.hub.settings().schedules_by_priority {
            lane
        } else {
            lane.weighing(self.hub.bindings.store(key).size_of(key) * DECODED_SIZE_FACTOR)
        }
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.changes(&self.hub.bindings, Self::binding_changed);
        if let Some(quotas) = &self.hub.enforced_quotas {
            watches.changes(quotas, |this, queue, change| {
                if change.is(|old, new| old.spec != new.spec) {
                    this.queue_unplaced_in(queue, change.key.namespace());
                }
            });
        }
        watches.changes(&self.hub.clusters, Self::cluster_changed);
        watches.changes(&self.hub.namespaces, Self::namespace_changed);
        watches.other(|this, queue| {
            self.progress.on_decision(move |binding, decision| this.decided(&queue, binding, decision))
        });
        watches.other(|this, queue| {
            self.fences.on_scheduler_lease(move || queue.add_all(this.hub.bindings.all_keys(), Priority::Backlog))
        });
        if self.hub.estimator().is_some() || self.hub.assumptions().is_some() {
            watches.run_alongside(self.clone().recheck_room(watches.queue().clone()));
        }
        self.queue_all(watches.queue(), self.hub.bindings.all_keys(), "BindingAdd", Priority::Backlog);
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, Error> {
        let started = Instant::now();
        let Some(binding) = self.hub.binding_unless_deleting(key).filter(|binding| self.hub.is_scheduler_for(binding))
        else {
            self.unplaced.remove(key);
            self.count_pending();
            return Ok(Requeue::Never);
        };
        let changes = reschedule(&*self.hub, binding).await;
        let result = changes.outcome().map(result_label);
        self.writer.apply(changes).await?;
        if let Some(result) = result {
            self.total_duration.observe(&[result, SCHEDULE_TYPE], started.elapsed());
        }
        Ok(Requeue::Never)
    }
}

impl Scheduler {
    fn queue_all(&self, queue: &Queue<Key>, bindings: Vec<Key>, event: &str, priority: Priority) {
        for key in self.by_priority(bindings) {
            self.incoming.increment(&[("event", event)]);
            queue.add(key, priority);
        }
    }

    /// Under the gate PriorityBasedScheduling, the highest comes first.
    fn by_priority(&self, mut bindings: Vec<Key>) -> Vec<Key> {
        if self.hub.settings().schedules_by_priority {
            let priority = |key: &Key| Some(self.hub.bindings.get(key)?.spec.schedule_priority.as_ref()?.priority);
            bindings.sort_by_cached_key(|key| Reverse(priority(key).unwrap_or_default()));
        }
        bindings
    }

    fn waiting_for_capacity(&self) -> Vec<Key> {
        let waiting = self.unplaced.iter().filter(|entry| *entry.value() == WaitsFor::ClusterOrCapacity);
        waiting.map(|entry| entry.key().clone()).collect()
    }

    async fn recheck_room(self: Arc<Self>, queue: Queue<Key>) -> Infallible {
        loop {
            tokio::time::sleep(ROOM_RECHECK_PERIOD).await;
            queue.add_all(self.by_priority(self.waiting_for_capacity()), Priority::Backlog);
        }
    }

    fn count_pending(&self) {
        self.pending.set(&[("queue", "unschedulable")], self.unplaced.len().try_into().unwrap_or(i64::MAX));
    }

    /// Called for every stored decision, whichever controller made it.
    fn decided(&self, queue: &Queue<Key>, binding: &ResourceBinding, decision: &ScheduleDecision) {
        let ScheduleDecision { outcome, duration, .. } = decision;
        self.algorithm_duration.observe(&[("schedule_step", "AssignReplicas")], *duration);
        self.attempts.increment(&[result_label(outcome), SCHEDULE_TYPE]);
        let key = Key::of(binding);
        let waits_for =
            if outcome.waits_for_capacity(&binding.spec) { WaitsFor::ClusterOrCapacity } else { WaitsFor::Cluster };
        if *outcome == Outcome::Placed {
            self.unplaced.remove(&key);
        } else if self.unplaced.insert(key.clone(), waits_for) != Some(waits_for) {
            // What it waits for may have come between the decision and now.
            queue.add(key, Priority::Backlog);
        }
        self.count_pending();
    }

    fn binding_changed(&self, queue: &Queue<Key>, change: &Change<ResourceBinding>) {
        if let Some((assumptions, old)) = self.hub.assumptions().zip(change.old) {
            assumptions.release(old, change.new);
        }
        if change.old.is_some_and(|old| self.has_made_room(old, change.new)) {
            self.queue_unplaced_in(queue, change.key.namespace());
        }
        if change.is(|old, new| {
            old.spec.clusters != new.spec.clusters || old.metadata.is_deleting() != new.metadata.is_deleting()
        }) {
            let groups = change.versions().flat_map(index::bindings::in_groups_of);
            queue.add_all(groups.flat_map(|group| self.hub.bindings.keys(&group)), Priority::Backlog);
        }
        if predicates::is_edited(change) {
            let event = if change.old.is_some() { "BindingUpdate" } else { "BindingAdd" };
            self.queue_all(queue, vec![change.key.clone()], event, Priority::Fresh);
            for named in change.new.iter().flat_map(|binding| cordon::named_in_cordoned(&*self.hub, binding)) {
                queue.add_all(self.hub.bindings.keys(&index::bindings::of_template(&named)), Priority::Fresh);
            }
        }
    }

    fn has_made_room(&self, old: &ResourceBinding, new: Option<&ResourceBinding>) -> bool {
        let remaining =
            || new.filter(|new| !new.metadata.is_deleting()).map(|new| Usage::of(&new.spec)).unwrap_or_default();
        self.hub.enforced_quotas.is_some() && !self.unplaced.is_empty() && Usage::of(&old.spec).exceeds(&remaining())
    }

    fn queue_unplaced_in(&self, queue: &Queue<Key>, namespace: &str) {
        let waiting = self.unplaced.iter().map(|entry| entry.key().clone()).filter(|key| key.namespace() == namespace);
        queue.add_all(self.by_priority(waiting.collect()), Priority::Backlog);
    }

    fn namespace_changed(&self, queue: &Queue<Key>, change: &Change<Value>) {
        if predicates::has_cluster_limit_changed(change) {
            queue.add_all(self.hub.bindings.keys(&index::bindings::in_namespace(change.key.name())), Priority::Backlog);
        }
        if let Some(cluster) = predicates::execution_namespace_change(change) {
            queue.add_all(self.hub.bindings.keys(&index::bindings::on_cluster(cluster)), Priority::Backlog);
        }
    }

    fn cluster_changed(&self, queue: &Queue<Key>, change: &Change<Cluster>) {
        let is_only_status = !predicates::is_cluster_redefined(change) && !predicates::has_readiness_changed(change);
        let affected = match change.old.zip(change.new) {
            Some((old, new)) if is_only_status => {
                [self.helped_by_capacity(old, new), self.of_changed_kinds(old, new)].concat()
            }
            _ => self.movable_by(change.key.name(), change.new),
        };
        self.queue_all(queue, affected, "ClusterChanged", Priority::Backlog);
    }

    /// The bindings that could move when a cluster comes, goes or is redefined. Replicas that are divided stay where they
    /// are, so such a binding is among them only if it is on that cluster, or is unplaced.
    fn movable_by(&self, name: &str, cluster: Option<&Cluster>) -> Vec<Key> {
        let bindings = &self.hub.bindings;
        let mut keys = bindings.keys(&index::bindings::duplicated_to_named(name));
        keys.extend(bindings.keys(&index::bindings::duplicated_to_any()));
        keys.retain(|key| cluster.is_some_and(|cluster| self.selects(key, cluster)));
        keys.extend(bindings.keys(&index::bindings::on_cluster(name)));
        keys.extend(self.unplaced.iter().map(|entry| entry.key().clone()));
        keys
    }

    /// The unplaced bindings that a cluster's newly freed capacity could help.
    fn helped_by_capacity(&self, old: &Cluster, new: &Cluster) -> Vec<Key> {
        if self.unplaced.is_empty() || !schedule::has_gained_capacity(old, new) {
            return Vec::new();
        }
        let mut keys = self.waiting_for_capacity();
        keys.retain(|key| self.selects(key, new));
        keys
    }

    /// The bindings of the kinds that a cluster has begun or ceased to serve.
    fn of_changed_kinds(&self, old: &Cluster, new: &Cluster) -> Vec<Key> {
        let [old_apis, new_apis] =
            [old, new].map(|cluster| cluster.status.as_ref().map(|status| &status.api_enablements));
        if old_apis == new_apis {
            return Vec::new();
        }
        let [old_kinds, new_kinds] = [old_apis, new_apis].map(|apis| {
            let groups = apis.into_iter().flatten();
            let kinds = groups
                .flat_map(|group| group.resources.iter().map(|served| Gvk::new(&group.group_version, &served.kind)));
            kinds.collect::<BTreeSet<_>>()
        });
        let changed = old_kinds.symmetric_difference(&new_kinds);
        changed.flat_map(|gvk| self.hub.bindings.keys(&index::bindings::using_kind(gvk))).collect()
    }

    fn selects(&self, binding: &Key, cluster: &Cluster) -> bool {
        self.hub.bindings.get(binding).is_some_and(|binding| schedule::selects(&binding.spec, cluster))
    }
}

fn result_label(outcome: &Outcome) -> Label<'static> {
    ("result", if outcome.is_success() { "scheduled" } else { "error" })
}
