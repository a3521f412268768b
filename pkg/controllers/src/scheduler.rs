//! Keeps each binding's clusters in step with its placement and with the fleet.
//!
//! The detector calls [`decide`] before it writes a binding, so this controller mostly finds nothing to change. The
//! Scheduled condition is left to the status controller, which writes it along with the rest.

use std::{collections::BTreeSet, sync::Arc, time::Instant};

use dashmap::DashMap;
use keelson_api::{
    cluster::Cluster,
    work::{ResourceBinding, SCHEDULED},
};
use keelson_core::{
    object::meta::MetaExt,
    schedule::{self, ClusterInfo, Fleet, Outcome},
    work::render,
};
use keelson_runtime::{
    Key,
    api::Part,
    queue::{Priority, Reconciler, Requeue},
};

use crate::{
    error::ReconcileError,
    events::Audience,
    hub::{Hub, index},
};

const SCHEDULE_TYPE: (&str, &str) = ("schedule_type", "ReconcileSchedule");

/// What the scheduler keeps between decisions. Losing it loses nothing: a start looks at every binding.
#[derive(Default)]
pub(crate) struct SchedulerCache {
    profiles: DashMap<Key, Arc<ClusterInfo>>,
    /// The bindings that aren't where their placement wants them. Their status says so too, but seconds later.
    waiting: DashMap<Key, Awaited>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Awaited {
    Cluster,
    ClusterOrRoom,
}

impl SchedulerCache {
    fn profiles(&self, clusters: Vec<(Key, Arc<Cluster>)>) -> Vec<Arc<ClusterInfo>> {
        if self.profiles.len() > clusters.len() {
            let keys: BTreeSet<_> = clusters.iter().map(|(key, _)| key).collect();
            self.profiles.retain(|key, _| keys.contains(key));
        }
        let profile = |(key, cluster): (Key, Arc<Cluster>)| {
            let known = self.profiles.get(&key).map(|profile| profile.clone());
            known.filter(|profile| Arc::ptr_eq(profile.cluster(), &cluster)).unwrap_or_else(|| {
                let profile = Arc::new(ClusterInfo::new(cluster));
                self.profiles.insert(key, profile.clone());
                profile
            })
        };
        clusters.into_iter().map(profile).collect()
    }

    fn waiting(&self, is_wanted: impl Fn(Awaited) -> bool) -> Vec<Key> {
        self.waiting.iter().filter(|entry| is_wanted(*entry.value())).map(|entry| entry.key().clone()).collect()
    }
}

/// The bindings that could move when a cluster comes, goes or is redefined. A division that stands is not among them
/// unless it is on that cluster.
pub(crate) fn concerned_by(hub: &Hub, name: &str, cluster: Option<&Cluster>) -> Vec<Key> {
    let bindings = &hub.caches.bindings;
    let mut keys = [bindings.keys(&index::open_to(Some(name))), bindings.keys(&index::open_to(None))].concat();
    keys.retain(|key| cluster.is_some_and(|cluster| selects(hub, key, cluster)));
    keys.extend(bindings.keys(&index::mentions_cluster(name)));
    keys.extend(hub.roster.waiting(|_| true));
    keys
}

/// The bindings that more free capacity in a cluster could help.
pub(crate) fn awaiting_room_in(hub: &Hub, old: &Cluster, new: &Cluster) -> Vec<Key> {
    if hub.roster.waiting.is_empty() || !schedule::has_gained_capacity(old, new) {
        return Vec::new();
    }
    let mut keys = hub.roster.waiting(|awaited| awaited == Awaited::ClusterOrRoom);
    keys.retain(|key| selects(hub, key, new));
    keys
}

fn selects(hub: &Hub, binding: &Key, cluster: &Cluster) -> bool {
    hub.caches.bindings.get(binding).is_some_and(|binding| schedule::selects(&binding.spec, cluster))
}

pub(crate) struct Scheduler(pub(crate) Arc<Hub>);

impl Reconciler for Scheduler {
    type Key = Key;
    type Error = ReconcileError;

    async fn reconcile(&self, key: &Key) -> Result<Requeue, ReconcileError> {
        let (hub, started) = (&self.0, Instant::now());
        let is_ours = |binding: &Arc<ResourceBinding>| hub.schedules(binding) && !binding.metadata.is_deleting();
        let Some(old) = hub.caches.bindings.get(key).filter(is_ours) else {
            hub.roster.waiting.remove(key);
            return Ok(Requeue::Never);
        };
        let mut new = ResourceBinding::clone(&old);
        let outcome = decide(hub, &mut new);
        let stored = match new == *old {
            true => None,
            false => hub.caches.bindings.store(key).update(Part::Main, &old, &new).await?,
        };
        hub.metrics.schedule_whole.observe(started, &[result(&outcome), SCHEDULE_TYPE]);
        conclude(hub, Some(&old), stored.as_ref().unwrap_or(&old), outcome);
        Ok(Requeue::Never)
    }
}

/// Puts the decision into `binding`, which the caller then stores.
pub(crate) fn decide(hub: &Hub, binding: &mut ResourceBinding) -> Outcome {
    let (started, profiles) = (Instant::now(), hub.roster.profiles(hub.caches.clusters.all()));
    let mut absent: BTreeSet<_> = binding.spec.clusters.iter().map(|target| target.name.as_str()).collect();
    for profile in &profiles {
        absent.remove(profile.name());
    }
    absent.retain(|name| hub.has_execution_namespace(name));
    let absent: Vec<String> = absent.into_iter().map(String::from).collect();
    let (clusters, absent) = (profiles.iter().map(Arc::as_ref).collect(), absent.iter().map(String::as_str).collect());
    let outcome = schedule::schedule_in_place(binding, &Fleet { clusters, absent }, hub.settings.scheduling());
    hub.metrics.schedule_algorithm.observe(started, &[("schedule_step", "AssignReplicas")]);
    hub.metrics.schedule_attempts.count(&[result(&outcome), SCHEDULE_TYPE]);
    outcome
}

/// Tells of a decision once it is stored.
pub(crate) fn conclude(hub: &Hub, old: Option<&ResourceBinding>, stored: &ResourceBinding, outcome: Outcome) {
    let key = Key::of(stored);
    let awaited = if outcome.waits_for_capacity(&stored.spec) { Awaited::ClusterOrRoom } else { Awaited::Cluster };
    if outcome == Outcome::Placed {
        hub.roster.waiting.remove(&key);
    } else if hub.roster.waiting.insert(key.clone(), awaited) != Some(awaited) {
        // What it waits for may have come between the decision and this note.
        hub.queues.scheduler.add(key.clone(), Priority::Backlog);
    }

    let is_news = hub.progress.outcome(stored).as_ref() != Some(&outcome);
    let events = hub.events.by("default-scheduler");
    if outcome != Outcome::Placed {
        let message = outcome.condition().message;
        let said = stored.status.as_ref().and_then(|status| status.conditions.get(SCHEDULED));
        if is_news && (said.is_none_or(|said| said.message != message) || old.is_none_or(|old| old.spec != stored.spec))
        {
            events.warn(&Audience::of_binding(stored), "ScheduleBindingFailed", &message);
        }
    } else if old.is_none_or(|old| old.spec.clusters != stored.spec.clusters) {
        let shares = stored.spec.clusters.iter().map(|target| match render::is_workload(&stored.spec) {
            true => format!("{} ({})", target.name, target.replicas),
            false => target.name.clone(),
        });
        let message = match shares.collect::<Vec<_>>().join(", ") {
            nowhere if nowhere.is_empty() => "It has no replicas, so it is placed nowhere.".into(),
            shares => format!("Placed on {shares}."),
        };
        events.announce(&Audience::of_binding(stored), "ScheduleBindingSucceed", &message);
    }
    if is_news {
        hub.progress.note_outcome(stored, outcome);
        hub.queues.status.add(key, Priority::Backlog);
    }
}

fn result(outcome: &Outcome) -> (&'static str, &'static str) {
    ("result", if outcome.is_success() { "scheduled" } else { "error" })
}
