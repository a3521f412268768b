//! The whole hub's status, kept current from caches. Only what has changed since the last look is worked out again.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use keelson_api::{
    cluster::Cluster,
    strategy::Release,
    work::{ResourceBinding, Work},
};
use keelson_core::{binding, object::ObjectId, policy::claim::Policy, removal::RemovalRecord, work::render};
use keelson_runtime::{
    Key, Subscription,
    cache::{Change, Indexed},
    client::UnreadableObject,
    controller::{Replay, Watchable},
    discovery::Catalog,
};
use keelson_state::{StatusCaches, index};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::{ClusterStatus, FleetStatus, Workload, policy};
use crate::{
    Error, Reader,
    error::ErrorContext,
    reader::{binding_id, id_of},
    removals::HeldCopy,
    rollouts::recorded::{Recorded, RecordedRollouts},
};

/// The namespace in the key of Works that know their binding only by its ID. No real one has such a name.
const BY_BINDING_ID: &str = "#id";
/// While nobody looks, no more changes than this are remembered.
const MAX_CHANGES: usize = 50_000;

/// A [`FleetStatus`] that follows the hub. Whoever shows it must check that its user may read all that is in it.
pub struct LiveFleet {
    caches: StatusCaches,
    changed: Arc<Mutex<Changed>>,
    changes: watch::Sender<()>,
    known: Mutex<Known>,
    _subscriptions: Vec<Subscription>,
}

/// The keys of what has changed since the last look.
#[derive(Default)]
struct Changed {
    clusters: HashSet<Key>,
    policies: HashSet<Key>,
    releases: HashSet<Key>,
    /// Each binding, and the owner of each Work.
    bindings: HashSet<Key>,
    /// The Works whose copies are held, or were.
    held_works: HashSet<Key>,
    /// Whether there were too many to remember, so that the next look has to start afresh.
    has_overflowed: bool,
}

impl Changed {
    fn len(&self) -> usize {
        [&self.clusters, &self.policies, &self.releases, &self.bindings, &self.held_works]
            .map(HashSet::len)
            .iter()
            .sum()
    }

    fn add_work(&mut self, key: &Key, work: &Work) {
        self.bindings.extend(owner_of(work));
        if RemovalRecord::of_held(&work.metadata).is_some() {
            self.held_works.insert(key.clone());
        }
    }
}

#[derive(Default)]
struct Known {
    fleet: FleetStatus,
    rollouts: RecordedRollouts,
    /// The kinds that the hub served at the last look. `None` before the first.
    catalog: Option<Arc<Catalog>>,
}

fn owner_of(work: &Work) -> Option<Key> {
    let id = render::binding_id(&work.metadata)?;
    let (namespace, name) = render::binding_of(&work.metadata).unwrap_or((BY_BINDING_ID, id));
    Some(Key::new(namespace, name))
}

impl LiveFleet {
    /// Starts caches of its own, with the reader's rights.
    pub async fn watch(hub: &Reader) -> Result<Self, Error> {
        let caches = StatusCaches::start(hub.connection(), &hub.catalog).await;
        Ok(Self::new(caches.cannot(|| format!("watch {}", hub.name))?))
    }

    pub fn new(caches: StatusCaches) -> Self {
        let changed = Arc::<Mutex<Changed>>::default();
        let changes = watch::Sender::new(());
        let recorder = ChangeRecorder { changed: &changed, changes: &changes };
        let mut subscriptions = vec![
            recorder.record(&caches.clusters, |changed, change: &Change<Cluster>| {
                changed.clusters.insert(change.key.clone());
            }),
            recorder.record(&caches.policies, |changed, change: &Change<Policy>| {
                changed.policies.insert(change.key.clone());
            }),
            recorder.record(&caches.bindings, |changed, change: &Change<ResourceBinding>| {
                changed.bindings.insert(change.key.clone());
                let ids = change.versions().filter_map(|binding| binding::id(&binding.metadata));
                changed.bindings.extend(ids.map(|id| Key::new(BY_BINDING_ID, id)));
            }),
            recorder.record(&caches.works, |changed, change: &Change<Work>| {
                change.versions().for_each(|work| changed.add_work(change.key, work));
            }),
        ];
        subscriptions.extend(caches.releases.iter().map(|releases| {
            recorder.record(releases, |changed, change: &Change<Release>| {
                changed.releases.insert(change.key.clone());
            })
        }));
        Self { caches, changed, changes, known: Mutex::default(), _subscriptions: subscriptions }
    }

    /// Marked as changed whenever the hub has.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Why the status may be out of date, if it may.
    pub fn staleness(&self) -> Option<String> {
        let broken = self.caches.broken_watch()?;
        Some(format!("the watch of {} objects has failed: {}", broken.kind, broken.cause))
    }

    /// One sentence for each object that is left out because it can't be decoded.
    pub fn unreadable(&self) -> BTreeSet<String> {
        let describe = |UnreadableObject { object, cause }| {
            let key = Key::new(&object.namespace.unwrap_or_default(), &object.name.unwrap_or_default());
            format!("{} {key} can't be read: {cause}", object.kind.unwrap_or_default())
        };
        self.caches.unreadable().into_iter().map(describe).collect()
    }

    /// Passes the present status to `show`. The first call reads every Work, and so may block for seconds.
    pub fn read<T>(&self, hub: &Reader, show: impl FnOnce(&FleetStatus) -> T) -> T {
        let mut known = self.known.lock();
        let mut changed = std::mem::take(&mut *self.changed.lock());
        if changed.has_overflowed {
            *known = Known::default();
        }
        if known.catalog.is_none() {
            self.add_works(&mut changed);
            changed.clusters.extend(self.caches.clusters.all_keys());
            changed.releases.extend(self.caches.releases.iter().flat_map(Indexed::all_keys));
        }
        if known.catalog.as_ref() != Some(&hub.catalog) {
            changed.bindings.extend(self.caches.bindings.all_keys());
            changed.policies.extend(self.caches.policies.all_keys());
        }
        known.catalog = Some(hub.catalog.clone());
        self.update(&mut known, changed, &hub.catalog);
        show(&known.fleet)
    }

    /// A subscription's replay would do the same, but would stop the cache's watch meanwhile.
    fn add_works(&self, changed: &mut Changed) {
        for key in self.caches.works.all_keys() {
            if let Some(work) = self.caches.works.get(&key) {
                changed.add_work(&key, &work);
            }
        }
    }

    fn update(&self, Known { fleet, rollouts, .. }: &mut Known, changed: Changed, catalog: &Catalog) {
        let StatusCaches { clusters, policies, bindings, works, releases } = &self.caches;
        for key in changed.policies {
            match policies.get(&key).and_then(|policy| policy::fault(&policy, catalog)) {
                Some(fault) => fleet.policy_faults.insert(key, fault),
                None => fleet.policy_faults.remove(&key),
            };
        }
        for key in changed.held_works {
            match works.get(&key).and_then(|work| HeldCopy::of(&work)) {
                Some(copy) => fleet.kept.insert(key, copy),
                None => fleet.kept.remove(&key),
            };
        }

        let mut stale = changed.bindings;
        let mut altered_clusters = BTreeSet::new();
        for key in &changed.clusters {
            let new = clusters.get(key).map(|cluster| ClusterStatus::of(&cluster));
            if fleet.clusters.remove(key.name()) != new {
                altered_clusters.insert(key.name());
            }
            fleet.clusters.extend(new.map(|status| (status.name.clone(), status)));
        }
        if !altered_clusters.is_empty() {
            stale.extend(fleet.keys_with_copy_in(|cluster| altered_clusters.contains(cluster)).cloned());
        }

        // A rollout shows in the status of every template that it holds.
        let mut held: Vec<ObjectId> = Vec::new();
        for key in &changed.releases {
            let recorded = releases.as_ref().and_then(|all| all.get(key)).map(|it| Recorded::of_release(&it));
            held.extend(rollouts.set(&id_of::<Release>(key.namespace(), key.name()), recorded));
        }
        for key in &stale {
            let recorded = bindings.get(key).and_then(|binding| Recorded::of_binding(&binding));
            held.extend(rollouts.set(&binding_id(key.namespace(), key.name()), recorded));
        }
        stale.extend(held.iter().flat_map(|id| bindings.keys(&index::bindings::of_template(id))));
        let by_id = stale.iter().filter(|key| key.namespace() == BY_BINDING_ID);
        let owners: Vec<Key> = by_id.flat_map(|key| bindings.keys(&index::bindings::with_id(key.name()))).collect();
        stale.extend(owners);

        for key in stale {
            let workload = self.workload(&key, fleet, rollouts).and_then(|workload| workload.in_overview(catalog));
            fleet.set(&key, workload);
        }
    }

    /// `key` is that of a binding, which may have gone and left Works behind.
    fn workload(&self, key: &Key, fleet: &FleetStatus, rollouts: &RecordedRollouts) -> Option<Workload> {
        let StatusCaches { bindings, works, .. } = &self.caches;
        let binding = bindings.get(key);
        let mut index_keys = vec![index::works::of_binding(key)];
        if key.namespace() != BY_BINDING_ID {
            index_keys
                .extend(binding.as_ref().and_then(|it| binding::id(&it.metadata)).map(index::works::of_binding_id));
        } else if !bindings.any(&index::bindings::with_id(key.name())) {
            index_keys.push(index::works::of_binding_id(key.name()));
        }
        let works = works.find(&index_keys);
        let works: Vec<&Work> = works.iter().map(Arc::as_ref).filter(|work| owner_of(work).is_some()).collect();
        let object = match &binding {
            Some(binding) => (&binding.spec.resource).into(),
            None => works.iter().find_map(|work| render::object_of(work))?,
        };
        Some(Workload::new(object, binding.as_deref(), &works, &fleet.clusters, rollouts))
    }
}

struct ChangeRecorder<'a> {
    changed: &'a Arc<Mutex<Changed>>,
    changes: &'a watch::Sender<()>,
}

impl ChangeRecorder<'_> {
    fn record<T: 'static>(&self, cache: &impl Watchable<T>, note: fn(&mut Changed, &Change<T>)) -> Subscription {
        let changed = self.changed.clone();
        let changes = self.changes.clone();
        cache.subscribe(Replay::ChangesOnly, move |change| {
            let mut changed = changed.lock();
            if changed.has_overflowed || changed.len() >= MAX_CHANGES {
                *changed = Changed { has_overflowed: true, ..Default::default() };
            } else {
                note(&mut changed, change);
            }
            changes.send_replace(());
        })
    }
}
