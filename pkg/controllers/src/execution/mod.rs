//! Keeps one member's objects equal to its Works, and reports on them in the Works' status.
//!
//! Applying and reporting are one reconcile, so a new Work's status is written once.

mod apply;
mod memory;
mod removal;
mod report;

use std::{sync::Arc, time::Instant};

use dashmap::DashMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::work::{APPLIED, Work};
use keelson_core::{
    object::{Gvk, ObjectExt, ObjectId, meta::MetaExt, names::execution_namespace},
    work::{copy, render},
};
use keelson_interpreter::{LiveInterpreter, has_finished};
use keelson_runtime::{
    Key, Object,
    api::{self, Part},
    cache::{CacheOptions, Change, Selection, Store, unindexed},
    client::Connection,
    discovery::Discovery,
    patch,
    queue::{Backoff, Lane, Priority, Queue, Reconciler, Requeue},
};
use serde_json::{Value, json};

pub(crate) use self::apply::DEPENDENCY_PATIENCE;
use self::memory::Memory;
use crate::{
    error::ReconcileError,
    events::Events,
    hub::{fresh_id, index},
    kinds::{Interest, Kind, Kinds, Source},
    metrics::{self, Metrics},
    triggers::is_edited,
};

/// What an executor may ask of the hub beyond its Works.
pub(crate) trait DependencyGate: Send + Sync {
    /// Whether the cluster is being removed from the hub.
    fn is_leaving(&self, cluster: &str) -> bool;

    /// Whether something that the Work's object needs is still on its way to the cluster.
    fn awaits_dependencies(&self, cluster: &str, work: &Work) -> bool;
}

#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub(crate) backoff: Backoff,
    pub(crate) workers: usize,
    /// Whether the member is written to.
    pub(crate) applies: bool,
    /// Whether the status of the copies goes into their Works.
    pub(crate) reflects: bool,
}

/// The hub, as an executor sees it.
#[derive(Clone)]
pub(crate) struct Upstream {
    pub(crate) works: Store<Work>,
    pub(crate) interpreter: LiveInterpreter,
    pub(crate) events: Events,
    pub(crate) metrics: Metrics,
    pub(crate) outlook: Arc<dyn DependencyGate>,
}

pub(crate) struct Executor {
    cluster: String,
    namespace: String,
    hub: Upstream,
    kinds: Arc<Kinds<Object>>,
    queue: Queue<Key>,
    workers: usize,
    applies: bool,
    reflects: bool,
    /// Empty for a settled Work.
    memory: DashMap<Key, Memory>,
}

impl Executor {
    pub(crate) fn new(
        cluster: &str,
        member: &Connection,
        discovery: &Arc<Discovery>,
        hub: Upstream,
        Settings { backoff, workers, applies, reflects }: Settings,
    ) -> Arc<Self> {
        let copies = Source {
            connection: member.clone(),
            discovery: discovery.clone(),
            selection: Selection {
                labels: Some(format!("{}=true", keelson_api::keys::label::MANAGED)),
                ..Default::default()
            },
            // The member refuses a write that is based on a stale copy.
            cache_options: CacheOptions { packs: true, recent: 0, starts_from_cache: true },
            decode: Ok,
            index: unindexed,
        };
        let works = hub.works.clone();
        let place = move |key: &Key| {
            works
                .get(key)
                .as_deref()
                .and_then(render::object_of)
                .map_or(Lane::default(), |id| Lane::new(&id.gvk.kind, &id.namespace))
        };
        let [work_queue, kind_queue] = Self::queue_names(cluster);
        Arc::new(Self {
            cluster: cluster.into(),
            namespace: execution_namespace(cluster),
            kinds: Kinds::new(&kind_queue, copies, &hub.metrics),
            queue: Queue::new(&work_queue, backoff, &hub.metrics.queues, place),
            workers,
            applies,
            reflects,
            memory: DashMap::new(),
            hub,
        })
    }

    pub(crate) fn queue_names(cluster: &str) -> [String; 2] {
        ["execution", "memberKinds"].map(|queue| format!("{queue}/{cluster}"))
    }

    /// The caller passes every later change of this cluster's Works to [`work_changed`](Self::work_changed).
    pub(crate) async fn run(self: Arc<Self>) {
        let listener = self.clone();
        let _subscription = self.hub.interpreter.on_change(move |affected| {
            for gvk in listener.kinds.known().iter().filter(|gvk| affected.includes(gvk)) {
                for key in listener.hub.works.keys(&index::holds_kind(&listener.namespace, gvk)) {
                    listener.memory.entry(key.clone()).or_default().doubts_records = true;
                    listener.queue.add(key, Priority::Backlog);
                }
            }
        });
        self.wake(&index::in_namespace(&self.namespace));
        futures::join!(self.kinds.clone().run(self.clone()), self.queue.run(self.workers, self.clone()));
    }

    pub(crate) fn work_changed(&self, change: &Change<Work>) {
        if change.is(|old, new| is_edited(&old.metadata, &new.metadata) || !is_reported(new)) {
            self.queue.add(change.key.clone(), change.priority);
        }
    }

    /// For when the member answers again after an outage too short to end its Ready condition.
    pub(crate) fn retry_failed(&self) {
        self.queue.retry_failed();
    }

    /// Works that have changed since their last report go first. One whose kind is still being listed is woken by that.
    fn wake(&self, term: &str) {
        let is_pending = |id: ObjectId| matches!(*self.kinds.get(&id.gvk), Kind::Pending);
        for key in self.hub.works.keys(term) {
            let Some(work) = self.hub.works.get(&key).filter(|work| !render::is_report_only(work)) else { continue };
            if !render::object_of(&work).is_some_and(is_pending) {
                self.queue.add(key, if is_reported(&work) { Priority::Backlog } else { Priority::Fresh });
            }
        }
    }

    /// Gives a Work that someone else wrote its ID and finalizer, before anything is created that could leak.
    async fn admit(&self, work: Arc<Work>) -> Result<Arc<Work>, ReconcileError> {
        let mut metadata = work.metadata.clone();
        render::ensure_id_and_finalizer(&mut metadata, &fresh_id());
        if metadata == work.metadata {
            return Ok(work);
        }
        Ok(self.set_metadata(&work, metadata).await?)
    }

    /// Provided that `work` is still current.
    async fn set_metadata(&self, work: &Work, metadata: ObjectMeta) -> Result<Arc<Work>, api::Error> {
        let (works, key) = (&self.hub.works, Key::of(work));
        let difference = patch::between(&json!({"metadata": work.metadata}), &json!({"metadata": metadata}));
        match works.patch_if_current(Part::Main, work, difference.unwrap_or_else(|| json!({}))).await {
            // The role that Karmada gives an agent allows only an update. The rest goes back as it was read, since
            // our types drop the fields that they don't know.
            Err(refusal) if refusal.is_forbidden() => {
                let mut whole: Value = works.api().get(&key).await?.ok_or(refusal)?.parse()?;
                whole.map_at(&[]).insert("metadata".into(), json!(metadata));
                works.replace(&key, Part::Main, &whole).await
            }
            outcome => outcome,
        }
    }
}

/// Whether the Work's status speaks of its current spec.
pub(crate) fn is_reported(work: &Work) -> bool {
    let applied = work.status.as_ref().and_then(|status| status.conditions.get(APPLIED));
    applied.is_some_and(|it| it.observed_generation.is_none() || it.observed_generation == work.metadata.generation)
}

/// One manifest of a Work, as it is sent.
struct Manifest<'a> {
    ordinal: usize,
    stored: &'a keelson_api::meta::RawJson,
    object: Value,
    gvk: Gvk,
    key: Key,
    kind: Arc<Kind<Object>>,
}

impl Executor {
    fn read<'a>(&self, work: &'a Work) -> Vec<Result<Manifest<'a>, ReconcileError>> {
        let read = |(ordinal, stored)| {
            let unreadable = || {
                ReconcileError::Failed(format!(
                    "Manifest {ordinal} needs an apiVersion, a kind and a name, and at most 127 levels of nesting."
                ))
            };
            let id = render::identify(stored).ok_or_else(unreadable)?;
            let mut object: Value = stored.parse().map_err(|_| unreadable())?;
            if !copy::is_managed(&object) {
                render::mark_as_managed(&mut object, &work.metadata);
            }
            let kind = self.kinds.get(&id.gvk);
            let namespace = match &*kind {
                Kind::Watched(served, _) | Kind::Unlisted(served, _) if !served.namespaced => "",
                _ => &id.namespace,
            };
            Ok(Manifest { ordinal, stored, object, key: Key::new(namespace, &id.name), gvk: id.gvk, kind })
        };
        work.spec.workload.manifests.iter().enumerate().map(read).collect()
    }
}

impl Reconciler for Executor {
    type Key = Key;
    type Error = ReconcileError;

    async fn reconcile(&self, key: &Key) -> Result<Requeue, ReconcileError> {
        let Some(mut work) = self.hub.works.get(key) else {
            self.memory.remove(key);
            return Ok(Requeue::Never);
        };
        if render::is_report_only(&work) {
            return Ok(Requeue::Never);
        }
        if self.applies && !work.metadata.is_deleting() {
            work = self.admit(work).await?;
        }
        let (started, manifests) = (Instant::now(), self.read(&work));
        // The kind's first list wakes its Works.
        if manifests.iter().flatten().any(|manifest| matches!(*manifest.kind, Kind::Pending)) {
            return Ok(Requeue::Never);
        }
        let outcome = match work.metadata.is_deleting() {
            true => self.withdraw(&work, manifests).await.map(|()| Requeue::Never),
            false => self.execute(key, &work, manifests).await,
        };
        self.hub.metrics.sync_workload.observe(started, &[metrics::result(&outcome)]);
        self.memory.remove_if(key, |_, memory| memory.is_blank());
        outcome
    }
}

impl Interest<Object> for Executor {
    fn wants(&self, gvk: &Gvk) -> bool {
        self.hub.works.any(&index::holds_kind(&self.namespace, gvk))
    }

    fn kind_changed(&self, gvk: &Gvk) {
        self.wake(&index::holds_kind(&self.namespace, gvk));
    }

    fn object_changed(&self, gvk: &Gvk, change: &Change<Object>) {
        // A Job can finish and be removed between two reconciles, and must not run again.
        let last = change.old.filter(|_| change.new.is_none()).and_then(|old| old.parse::<Value>().ok());
        let finished = last.filter(|last| has_finished(gvk, last.at(&["status"]))).map(Arc::new);
        let holders = self.hub.works.keys(&index::holds(&self.namespace, gvk, change.key));
        // The reconcile that wrote it goes on to report what it wrote.
        if change.is_own && holders.len() == 1 {
            return;
        }
        for key in holders {
            if let Some(finished) = &finished {
                self.memory.entry(key.clone()).or_default().finished.push(finished.clone());
            }
            self.queue.add(key, change.priority);
        }
    }
}
