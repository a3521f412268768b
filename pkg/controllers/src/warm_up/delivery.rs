//! Takes one edit from its template to its copies, on a view that holds only what was read for it.

use std::sync::Arc;

use futures::{
    StreamExt, TryStreamExt,
    future::{BoxFuture, join_all},
    stream,
};
use keelson_api::{
    cluster::{Cluster, SyncMode},
    work::{ResourceBinding, Work},
};
use keelson_core::{
    binding,
    cluster::is_ready,
    object::{
        ObjectId,
        names::{binding_names, execution_namespace, work_names},
    },
    work,
};
use keelson_execution::{Settings, execute_once};
use keelson_members::Members;
use keelson_propagation::{
    Error,
    claim::{Claimed, claim},
    in_place,
};
use keelson_runtime::{Key, api, cache::Indexed, discovery::Lookup, events::Recorder, metrics::Metrics};
use keelson_state::{HubConfiguration, HubState, HubView, Progress, key_of};

use super::written::Written;
use crate::{
    Controller as OptionalController, Options, controllers::execution, queueing::WORK_OVERHEAD_BYTES, writer::Writer,
};

/// An object whose Works have more bytes between them is left to the controllers, which have a budget for such.
const MAX_BYTES: usize = 1 << 20;
const READS_AT_ONCE: usize = 16;
/// A workload names a ServiceAccount, which may name a Secret. A longer chain may be a cycle.
const MAX_DEPTH: usize = 2;
const NOT_PLACED: &str = "it has yet to be placed";

pub(super) enum Outcome {
    /// The template is absent, is not propagated, or has no new edit.
    NothingToSend,
    /// Its Works are current, and these clusters have applied them.
    Sent { applied_in: Vec<String> },
    /// It is not an edit in place, for this cause, and is left to the controllers.
    Waits(&'static str),
}

pub(crate) struct Delivery {
    configuration: Arc<HubConfiguration>,
    members: Arc<Members>,
    recorder: Recorder,
    metrics: Metrics,
    /// False if the binding controller is off.
    renders_works: bool,
    execution: Settings,
    pub(super) written: Arc<Written>,
}

/// One template, as the hub has it now.
struct Loaded {
    view: Arc<HubState>,
    claimed: Claimed,
    /// Whether the template has the marks of its claim already.
    is_marked: bool,
    binding: Option<Arc<ResourceBinding>>,
}

impl Delivery {
    pub(crate) fn new(
        configuration: Arc<HubConfiguration>,
        members: Arc<Members>,
        recorder: Recorder,
        metrics: Metrics,
        options: &Options,
    ) -> Self {
        Self {
            configuration,
            members,
            recorder,
            metrics,
            renders_works: options.runs(OptionalController::Binding),
            execution: execution::settings(options),
            written: Arc::default(),
        }
    }

    pub(super) async fn deliver_edit(&self, id: &ObjectId) -> Result<Outcome, Error> {
        if !self.renders_works || !self.is_preferred_version(id) {
            return Ok(Outcome::NothingToSend);
        }
        let Some(loaded) = self.load(id).await? else { return Ok(Outcome::NothingToSend) };
        let Claimed { template, fingerprint, .. } = &loaded.claimed;
        let is_edited = loaded.binding.as_ref().is_some_and(|it| !binding::is_current(it, template, fingerprint));
        // An earlier attempt may have stopped after it had written the binding.
        if !is_edited && !self.written.has_template(id) {
            return Ok(Outcome::NothingToSend);
        }
        self.deliver(id, loaded, 0).await
    }

    /// Whether another version is acted on depends on all the bindings.
    fn is_preferred_version(&self, id: &ObjectId) -> bool {
        let catalog = self.configuration.discovery.latest();
        catalog.preferred(id.gvk.group(), &id.gvk.kind).is_none_or(|it| it.resource.api_version == id.gvk.api_version)
    }

    /// `None` if the template is absent or is not acted on.
    async fn load(&self, id: &ObjectId) -> Result<Option<Loaded>, Error> {
        let view = HubState::detached(self.configuration.clone());
        let template_key = key_of(id);
        let binding_key = Key::new(&id.namespace, &binding_names(id)[0]);
        futures::try_join!(
            view.templates.load(&id.gvk, &template_key, |_| true),
            view.bindings.store(&binding_key).load(&binding_key, |_| true),
        )?;
        if view.catalog().lookup(&id.gvk.api_version, &id.gvk.kind) == Lookup::Unknown {
            return Err(Error::UnknownKind(id.gvk.clone()));
        }
        let Some((claimed, marks)) = claim(&*view, id)? else { return Ok(None) };
        let binding = view.binding_of(id);
        Ok(Some(Loaded { view, claimed, is_marked: marks.writes.is_empty(), binding }))
    }

    async fn deliver(&self, id: &ObjectId, loaded: Loaded, depth: usize) -> Result<Outcome, Error> {
        let Loaded { view, claimed, is_marked, binding } = loaded;
        let Some(binding) = binding else { return Ok(Outcome::Waits(NOT_PLACED)) };
        if !is_marked {
            return Ok(Outcome::Waits("its claim changes"));
        }
        let clusters = in_place::cluster_names(&binding);
        let bytes = clusters.len() * (claimed.template.to_string().len() + WORK_OVERHEAD_BYTES);
        if depth > MAX_DEPTH || bytes > MAX_BYTES {
            return Ok(Outcome::Waits("its Works are too large, or its chain of dependencies is too long"));
        }
        if !in_place::is_independent(&*view, &binding) {
            return Ok(Outcome::Waits(
                "it may be staged, moved, cordoned or recreated, or be placed with other objects",
            ));
        }
        let (may_be_staged, ()) = futures::try_join!(may_be_in_release(&view, id), load_works(&view, id, &clusters))?;
        if may_be_staged {
            return Ok(Outcome::Waits("it may be part of a release"));
        }
        let Some(prerequisites) = in_place::prerequisites(&*view, &claimed.template).await? else {
            return Ok(Outcome::Waits("it selects dependencies by label"));
        };
        for prerequisite in &prerequisites {
            match self.deliver_prerequisite(prerequisite, &binding, depth + 1).await? {
                Outcome::NothingToSend => {}
                Outcome::Sent { applied_in } if clusters.iter().all(|name| applied_in.contains(name)) => {}
                Outcome::Sent { .. } => return Err(Error::Waiting("the objects that it names")),
                Outcome::Waits(_) => return Ok(Outcome::Waits("an object that it names has to wait")),
            }
        }

        // What is recorded in this Progress is lost, and found out again by the controllers.
        let progress = Arc::new(Progress::new(true));
        let writer = Writer { hub: view.clone(), progress, recorder: self.recorder.clone(), turns: Arc::default() };
        let Some(changes) = in_place::binding(&*view, &claimed).await? else {
            return Ok(Outcome::Waits("it changes its placement, or takes more of a quota"));
        };
        let hub_writes = self.written.hub_writes.lock().await;
        if !changes.writes.is_empty() {
            self.written.note_template(&view, id);
        }
        writer.apply(changes).await.map_err(|error| error.redacted(&claimed.template))?;
        let Some(binding) = view.binding_of(id) else { return Ok(Outcome::Waits(NOT_PLACED)) };
        self.written.note_binding(&view, Key::of(&*binding));
        let Some(changes) = in_place::works(&*view, &binding).await? else {
            return Ok(Outcome::Waits("a Work is missing, renamed, staged or being removed"));
        };
        writer.apply(changes).await.map_err(|error| error.redacted(&claimed.template))?;
        self.written.note_works(&view);
        drop(hub_writes);
        let works = view.works_of(&binding);
        let mut applied_in = Vec::new();
        for executed in join_all(works.iter().map(|work| self.execute(&writer, work))).await {
            applied_in.extend(executed?);
        }
        Ok(Outcome::Sent { applied_in })
    }

    fn deliver_prerequisite<'a>(
        &'a self,
        id: &'a ObjectId,
        parent: &'a ResourceBinding,
        depth: usize,
    ) -> BoxFuture<'a, Result<Outcome, Error>> {
        Box::pin(async move {
            if !self.is_preferred_version(id) {
                return Ok(Outcome::Waits("the hub prefers another version of its kind"));
            }
            let Some(loaded) = self.load(id).await? else { return Ok(Outcome::NothingToSend) };
            if loaded.binding.is_none() && loaded.claimed.policy.is_none() && !parent.spec.propagate_deps {
                return Ok(Outcome::NothingToSend);
            }
            self.deliver(id, loaded, depth).await
        })
    }

    /// Executes a push member's Work. Returns the Work's cluster if that has applied it.
    async fn execute(&self, writer: &Writer, work: &Work) -> Result<Option<String>, Error> {
        let view = &writer.hub;
        let Some(name) = work::cluster_of(work) else { return Ok(None) };
        if in_place::is_applied(&**view, work) {
            return Ok(Some(name.into()));
        }
        let is_dispatched = self.execution.applies && work.spec.suspend_dispatching != Some(true);
        let is_ready_for_push = |cluster: &Cluster| cluster.spec.sync_mode == SyncMode::Push && is_ready(cluster);
        if !is_dispatched || !view.cluster_accepting_works(name).is_some_and(|cluster| is_ready_for_push(&cluster)) {
            return Ok(None);
        }
        let access = execution::hub_access(writer, &self.metrics);
        let is_executed = execute_once(name, &self.members, access, self.execution, work).await;
        match view.works.get(&Key::of(work)) {
            Some(latest) if is_executed && work::is_applied(&latest) => Ok(Some(name.into())),
            // The member has refused it, as its status now says.
            Some(latest) if work::is_reported(&latest) && !work::is_applied(&latest) => Ok(None),
            _ => Err(Error::Waiting("a member to take it")),
        }
    }
}

/// A release keeps its revisions in its own namespace, or in the system namespace if it is cluster-wide.
async fn may_be_in_release(view: &HubState, id: &ObjectId) -> Result<bool, api::Error> {
    let revisions = view.revisions.api();
    let (none_here, none_cluster_wide) =
        futures::try_join!(revisions.is_empty(&id.namespace), revisions.is_empty(&view.settings().system_namespace))?;
    Ok(!none_here || !none_cluster_wide)
}

/// Reads each cluster's Work under its usual name. One that has another name then counts as missing.
async fn load_works(view: &HubState, id: &ObjectId, clusters: &[String]) -> Result<(), api::Error> {
    let name = &work_names(id)[0];
    let keys: Vec<Key> = clusters.iter().map(|cluster| Key::new(&execution_namespace(cluster), name)).collect();
    let reads: Vec<_> = keys.iter().map(|key| view.works.load(key, |_| true)).collect();
    stream::iter(reads).buffer_unordered(READS_AT_ONCE).try_collect().await
}
