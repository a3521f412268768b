//! The controller that keeps one member's objects equal to its Works.

use std::{
    convert::Infallible,
    future::pending,
    sync::{Arc, OnceLock},
    time::Instant,
};

use dashmap::DashMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{keys::label, meta::RawJson, work::Work};
use keelson_core::{
    object::{Gvk, ObjectExt, ObjectId, meta::MetaExt, names::execution_namespace},
    work::{copy, is_reported, render},
};
use keelson_interpreter::{AffectedKinds, has_finished};
use keelson_members::MemberClient;
use keelson_propagation::new_id;
use keelson_runtime::{
    Key, Object,
    api::{self, Part},
    cache::{Change, IndexKey, Indexed, Selection, unindexed},
    client::Connection,
    controller::{Controller, Requeue, Watches},
    discovery::Discovery,
    metrics::result_label,
    patch,
    queue::{Lane, Priority, Queue},
};
use keelson_state::{
    index,
    kinds::{KIND_CACHE, KindSource, KindState, KindWatches},
};
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::{
    HubAccess, Settings,
    apply::DEPENDENCY_POLL,
    direct_reads::may_skip_list,
    error::{ManifestError, ReconcileError},
    metrics::ExecutionMetrics,
    work_state::WorkState,
};

pub(crate) struct Executor {
    pub(crate) cluster: String,
    pub(crate) member: Connection,
    pub(crate) hub: HubAccess,
    pub(crate) settings: Settings,
    pub(crate) metrics: ExecutionMetrics,
    /// Has no entry for a Work whose state is empty, which is the usual case.
    pub(crate) work_states: DashMap<Key, WorkState>,
    pub(crate) discovery: Arc<Discovery>,
    pub(crate) execution_namespace: String,
    queue_name: String,
    /// The managed objects in the member, for each kind that some Work holds.
    pub(crate) copies: Arc<KindWatches<Object>>,
    /// Where the supervisor finds this executor's queue, to pass it the changes of its Works.
    shared_queue: Arc<OnceLock<Queue<Key>>>,
}

impl Executor {
    pub(crate) fn new(
        cluster: &str,
        member: &MemberClient,
        hub: HubAccess,
        settings: Settings,
        shared_queue: Arc<OnceLock<Queue<Key>>>,
    ) -> Self {
        let source = KindSource {
            connection: member.connection.clone(),
            discovery: member.discovery.clone(),
            selection: Selection { labels: Some(format!("{}=true", label::MANAGED)), ..Default::default() },
            cache: KIND_CACHE,
            decode: Ok,
            index: unindexed,
            keeps_managed_fields: |_| false,
        };
        let works = hub.works.clone();
        let namespace = execution_namespace(cluster);
        let [queue_name, _] = Self::queue_names(cluster);
        Self {
            cluster: cluster.into(),
            member: member.connection.clone(),
            discovery: member.discovery.clone(),
            metrics: ExecutionMetrics::register(&hub.metrics),
            hub,
            settings,
            work_states: DashMap::new(),
            execution_namespace: namespace.clone(),
            queue_name,
            copies: KindWatches::new(source, move |gvk| works.any(&index::works::with_kind(&namespace, gvk))),
            shared_queue,
        }
    }

    /// The names of the queue of Works, and of the queue of kinds.
    pub(crate) fn queue_names(cluster: &str) -> [String; 2] {
        ["execution", "memberKinds"].map(|queue| format!("{queue}/{cluster}"))
    }

    /// Receives index keys, and queues the Works that each one finds.
    async fn queue_requested_works(
        self: Arc<Self>,
        queue: Queue<Key>,
        mut wanted: UnboundedReceiver<IndexKey<Work>>,
    ) -> Infallible {
        while let Some(index_key) = wanted.recv().await {
            queue.add_gradually(self.hub.works.keys(&index_key), |key| self.queue_work(&queue, key)).await;
        }
        pending().await
    }

    /// A Work that has changed since its last report goes first. One whose kind is still being listed is queued when that
    /// list ends, unless it need not wait.
    fn queue_work(&self, queue: &Queue<Key>, key: Key) {
        let Some(work) = self.hub.works.get(&key).filter(|work| !render::is_report_only(work)) else { return };
        let is_pending = |gvk: &Gvk| matches!(*self.copies.get_or_start(gvk), KindState::Pending);
        let waits_for_list = |id: ObjectId| is_pending(&id.gvk) && !may_skip_list(&work, &id.gvk);
        if !render::object_of(&work).is_some_and(waits_for_list) {
            queue.add(key, if is_reported(&work) { Priority::Backlog } else { Priority::Fresh });
        }
    }

    fn interpreter_changed(&self, queue: &Queue<Key>, affected: &AffectedKinds) {
        for gvk in self.copies.kinds().iter().filter(|gvk| affected.includes(gvk)) {
            for key in self.hub.works.keys(&index::works::with_kind(&self.execution_namespace, gvk)) {
                self.work_states.entry(key.clone()).or_default().must_compare = true;
                queue.add(key, Priority::Backlog);
            }
        }
    }

    fn copy_changed(&self, queue: &Queue<Key>, gvk: &Gvk, change: &Change<Object>) {
        // The replay after a list is skipped, since the kind's change of state queues every Work of that kind.
        if change.priority == Priority::Backlog {
            return;
        }
        let works = self.hub.works.keys(&index::works::with_object(&self.execution_namespace, gvk, change.key));
        // The reconcile that wrote the copy goes on to report what it wrote.
        if change.is_own && works.len() == 1 {
            return;
        }
        // A Job can finish and be removed between two reconciles, and must not run again.
        let removed = match (change.old, change.new) {
            (Some(old), None) => old.parse::<Value>().ok(),
            _ => None,
        };
        let finished = removed.filter(|last| has_finished(gvk, last.at(&["status"]))).map(Arc::new);
        for key in works {
            if let Some(finished) = &finished {
                self.work_states.entry(key.clone()).or_default().finished_copies.push(finished.clone());
            }
            queue.add(key, change.priority);
        }
    }

    /// Gives a Work that someone else wrote its ID and finalizer, before anything is created that could leak.
    async fn ensure_id_and_finalizer(&self, work: Arc<Work>) -> Result<Arc<Work>, ReconcileError> {
        let mut metadata = work.metadata.clone();
        render::ensure_id_and_finalizer(&mut metadata, &new_id());
        if metadata == work.metadata {
            return Ok(work);
        }
        Ok(self.set_metadata(&work, metadata).await?)
    }

    /// Fails with a conflict if the Work has changed since `work` was read.
    pub(crate) async fn set_metadata(&self, work: &Work, metadata: ObjectMeta) -> Result<Arc<Work>, api::Error> {
        let works = &self.hub.works;
        let key = Key::of(work);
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

/// One manifest of a Work, parsed and ready to be sent to the member.
pub(crate) struct Manifest<'a> {
    /// Its position among the Work's manifests.
    pub(crate) ordinal: usize,
    pub(crate) stored: &'a RawJson,
    pub(crate) object: Value,
    pub(crate) gvk: Gvk,
    pub(crate) key: Key,
    pub(crate) kind: Arc<KindState<Object>>,
}

impl Executor {
    fn read_manifests<'a>(&self, work: &'a Work) -> Vec<Result<Manifest<'a>, ManifestError>> {
        let manifests = work.spec.workload.manifests.iter().enumerate();
        manifests.map(|(ordinal, stored)| self.read_manifest(work, ordinal, stored)).collect()
    }

    fn read_manifest<'a>(
        &self,
        work: &Work,
        ordinal: usize,
        stored: &'a RawJson,
    ) -> Result<Manifest<'a>, ManifestError> {
        let id = render::identify(stored).ok_or(ManifestError::Unreadable { ordinal })?;
        let mut object: Value = stored.parse().map_err(|_| ManifestError::Unreadable { ordinal })?;
        if !copy::is_managed(&object) {
            render::mark_as_managed(&mut object, &work.metadata);
        }
        let kind = self.copies.get_or_start(&id.gvk);
        let namespace = match &*kind {
            KindState::Watched(served, _) | KindState::ListFailed(served, _) if !served.namespaced => "",
            _ => &id.namespace,
        };
        Ok(Manifest { ordinal, stored, object, key: Key::new(namespace, &id.name), gvk: id.gvk, kind })
    }
}

impl Controller for Executor {
    type Key = Key;
    type Error = ReconcileError;

    fn name(&self) -> &str {
        &self.queue_name
    }

    fn workers(&self) -> usize {
        self.settings.workers
    }

    fn lane(&self, key: &Key) -> Lane {
        let object = self.hub.works.get(key).as_deref().and_then(render::object_of);
        object
            .map_or(Lane::default(), |id| Lane::new(&id.gvk.kind, &id.namespace))
            .weighing(self.hub.works.size_of(key))
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        self.shared_queue.get_or_init(|| watches.queue().clone());
        watches.other(|this, queue| {
            self.hub.interpreter.on_change(move |affected| this.interpreter_changed(&queue, affected))
        });
        let (sender, wanted) = unbounded_channel();
        let queue_works = move |index_key: IndexKey<Work>| drop(sender.send(index_key));
        queue_works(index::works::in_namespace(&self.execution_namespace));
        watches.other(|this, _| {
            self.copies.on_state_change(move |gvk| queue_works(index::works::with_kind(&this.execution_namespace, gvk)))
        });
        watches.other(|this, queue| {
            self.copies.on_object_change(move |gvk, change| this.copy_changed(&queue, gvk, change))
        });
        watches.run_alongside(self.clone().queue_requested_works(watches.queue().clone(), wanted));

        let copies = self.copies.clone();
        let metrics = self.hub.metrics.clone();
        let [_, queue_name] = Self::queue_names(&self.cluster);
        watches.run_alongside(async move { copies.run(queue_name, &metrics).await });
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, ReconcileError> {
        let Some(mut work) = self.hub.works.get(key) else {
            self.work_states.remove(key);
            return Ok(Requeue::Never);
        };
        if render::is_report_only(&work) {
            return Ok(Requeue::Never);
        }
        if self.settings.applies && !work.metadata.is_deleting() {
            work = self.ensure_id_and_finalizer(work).await?;
        }
        let started = Instant::now();
        let mut manifests = self.read_manifests(&work);
        self.read_copies_by_name(key, &work, &mut manifests).await?;
        if let Some(pending) = manifests.iter().flatten().find(|it| matches!(*it.kind, KindState::Pending)) {
            let polls = may_skip_list(&work, &pending.gvk) && self.awaits_dependencies(&work);
            // Otherwise the Work is queued again when the first list of its kind ends.
            return Ok(if polls { Requeue::After(DEPENDENCY_POLL) } else { Requeue::Never });
        }
        let outcome = if work.metadata.is_deleting() {
            self.finalize(&work, manifests).await
        } else {
            self.execute(key, &work, manifests).await
        };
        self.metrics.sync_duration.observe(&[result_label(&outcome)], started.elapsed());
        self.work_states.remove_if(key, |_, state| state.is_empty());
        outcome
    }
}
