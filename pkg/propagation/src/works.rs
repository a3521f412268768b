//! Renders one Work for each of a binding's clusters.

use std::{collections::HashMap, sync::Arc};

use keelson_api::{
    cluster::{Cluster, SyncMode},
    keys::annotation,
    work::{ResourceBinding, TargetCluster, Work},
};
use keelson_core::{
    binding, envelope,
    failover::{self, EvictedCopy},
    object::{ObjectExt, ObjectId, meta::MetaExt},
    policy::claim,
    removal::{RemovalRecord, Stake, State},
    schedule::moves,
    work::{self, hub_defaults::HubDefaults, render},
};
use keelson_runtime::Key;
use keelson_state::{
    HubView,
    events::{Audience, Event, source_for},
};
use serde_json::Value;

use crate::{
    Changes, Error, cordon,
    manifest::{self, RenderInput, RenderedManifest},
    references,
    slot::WorkSlot,
};

pub(crate) fn event_source(binding: &ResourceBinding) -> &'static str {
    source_for(binding, ["binding-controller", "cluster-resource-binding-controller"])
}

/// One cluster that is to have a copy.
pub struct Target {
    pub cluster: Arc<Cluster>,
    pub replicas: i32,
    /// The binding's Work for that cluster, unless it is being deleted.
    pub work: Option<Arc<Work>>,
}

impl Target {
    pub fn name(&self) -> &str {
        self.cluster.metadata.name.as_deref().unwrap_or_default()
    }
}

/// The binding's template, if Works may be rendered from it now. `works` are the binding's.
///
/// They may not while the binding has yet to follow an edit, nor while an evicted copy that must never run beside its
/// replacement is still there.
pub(crate) fn renderable_template(
    view: &dyn HubView,
    binding: &ResourceBinding,
    works: &[Arc<Work>],
) -> Result<Option<Value>, Error> {
    let when = view.settings().when_no_cluster_fits;
    // A volume that is kept, or an object that others still name, doesn't run. Their replacements may be needed first.
    let is_no_workload = |record: RemovalRecord| record.state == State::Kept || record.awaited_work.is_some();
    let is_being_purged = |work: &Arc<Work>| {
        let cluster = work::cluster_of(work).unwrap_or_default();
        failover::evicted_copy(&binding.spec, cluster, work.metadata.is_deleting(), when) == Some(EvictedCopy::Purge)
            && !RemovalRecord::read(&work.metadata).is_some_and(is_no_workload)
    };
    if works.iter().any(is_being_purged) {
        return Ok(None);
    }
    let template = view.template(&ObjectId::from(&binding.spec.resource))?;
    Ok(template.filter(|template| {
        !template.is_deleting() && binding::is_current(binding, template, &claim::fingerprint(template))
    }))
}

/// Each cluster's Work, unless it is being deleted. After an override has renamed the object, a cluster can have two, and
/// then the one that is still wanted counts.
pub(crate) fn by_cluster(works: &[Arc<Work>]) -> HashMap<&str, &Arc<Work>> {
    let mut living: Vec<_> = works.iter().filter(|work| !work.metadata.is_deleting()).collect();
    living.sort_by_key(|work| RemovalRecord::read(&work.metadata).is_none());
    living.into_iter().filter_map(|work| Some((work::cluster_of(work)?, work))).collect()
}

/// The clusters that get a Work now. One that is absent or leaving gets none, nor one that has no execution namespace yet.
pub(crate) fn targets(view: &dyn HubView, binding: &ResourceBinding, works: &[Arc<Work>]) -> Vec<Target> {
    let by_cluster = by_cluster(works);
    let when = view.settings().when_no_cluster_fits;
    let mut wanted = failover::targets_with_stand_ins(&binding.spec, |cluster| by_cluster.contains_key(cluster), when);
    for origin in moves::held_origins(binding) {
        match wanted.iter_mut().find(|target| target.name == origin.name) {
            Some(target) => target.replicas = target.replicas.max(origin.replicas),
            None => wanted.extend(by_cluster.contains_key(origin.name.as_str()).then_some(origin)),
        }
    }
    let target = |TargetCluster { name, replicas }| {
        let cluster = view.cluster_accepting_works(&name)?;
        Some(Target { cluster, replicas, work: by_cluster.get(name.as_str()).copied().cloned() })
    };
    wanted.into_iter().filter_map(target).collect()
}

/// Which of a binding's revisions a cluster is given.
#[derive(Clone, Copy)]
pub enum Revision<'a> {
    Latest(&'a RenderInput<'a>),
    /// A rollout keeps the cluster from the template as it is now.
    Earlier(&'a RenderInput<'a>),
}

impl<'a> Revision<'a> {
    pub(crate) fn input(self) -> &'a RenderInput<'a> {
        let (Self::Latest(input) | Self::Earlier(input)) = self;
        input
    }
}

/// Renders the Work for one cluster. Returns its key, and the write unless it is stored like that already.
pub async fn work(view: &dyn HubView, revision: Revision<'_>, target: &Target) -> Result<(Key, Changes), Error> {
    let input = revision.input();
    let is_earlier = matches!(revision, Revision::Earlier(_));
    let binding = input.binding;
    let cluster = target.name();
    let RenderedManifest { object, applied } = input.render(view, &target.cluster, target.replicas).await?;
    let id = ObjectId::of(&object);
    if is_earlier && !is_within_reach(input, target, &id) {
        return Err(Error::RevisionOutOfReach(id.into()));
    }

    let slot = WorkSlot::find(view, cluster, &id)?;
    let holder = slot.stored.as_ref().and_then(|work| render::binding_of(&work.metadata));
    if let Some(holder) = holder.map(|(namespace, name)| Key::new(namespace, name))
        && holder != Key::of(binding)
        && view.bindings().contains(&holder)
    {
        return Err(Error::PlacedByAnotherBinding(holder));
    }
    if let Some(write) = slot.take_up_kept_copy() {
        return Ok((slot.key, write.into()));
    }
    let mut work = slot.editable_work()?;
    let has_data = matches!(Stake::of(&object), Stake::Volume | Stake::OwnedClaims);
    HubDefaults::find(&input.template, &object, &applied, &work).write(&mut work.metadata);
    render::for_binding(&mut work, binding, cluster, object, &applied)?;
    if let Some(stored) = &slot.stored {
        if is_earlier {
            render::keep_stored_manifest(&mut work, stored);
        }
        if stored.spec.workload != work.spec.workload
            && cordon::awaits_named(view, binding, &input.template, &target.cluster)
        {
            return Err(Error::Waiting("the objects that it names"));
        }
        references::note_dropped(view, stored, &mut work).await;
    }

    // This rides on a write that is due anyway.
    if has_data && target.cluster.spec.sync_mode == SyncMode::Pull && slot.stored.as_deref() != Some(&work) {
        work.metadata.set_annotation(annotation::GUARDED, Some("true"));
    }

    let mut changes = Changes { writes: Vec::from_iter(slot.write(work)), ..Default::default() };
    // This also holds for a dependency, for another scheduler's choice, and for a copy that has nowhere else to go.
    let namespace = &binding.spec.resource.namespace;
    if view.awaits_namespace(namespace) {
        return Err(Error::Waiting("its namespace"));
    }
    if !changes.writes.is_empty() && view.cluster_limit(namespace).is_some_and(|limit| !limit.allows(&target.cluster)) {
        return Err(Error::ClusterNotAllowed(namespace.clone()));
    }
    if slot.stored.is_none() {
        let message = format!("Its Work for {cluster} is stored.");
        let audience = Audience::of_binding(binding);
        changes.on_success.push(Event::normal(event_source(binding), audience, "SyncWorkSucceed", message));
        changes.on_success.extend(applied.policies.iter().map(|policy| {
            let audience = Audience::of_template(&input.template);
            let message = format!("{policy} edits it for {cluster}.");
            Event::normal(manifest::EVENT_SOURCE, audience, "ApplyOverridePolicySucceed", message)
        }));
    }
    Ok((slot.key, changes))
}

/// A revision is stored in its template's namespace, so it gets no more say than an OverridePolicy there: it may rename
/// the object, but not choose another kind or namespace than the template's, or than the one that the cluster has.
fn is_within_reach(input: &RenderInput, target: &Target, id: &ObjectId) -> bool {
    let placed = target.work.as_deref().and_then(render::object_of);
    let template = ObjectId::from(&input.binding.spec.resource);
    // What an envelope may hold has been checked when it was opened.
    let is_envelope = envelope::is_envelope_kind(&template.gvk.api_version, &template.gvk.kind);
    let enveloped =
        envelope::contents_id(&input.template).filter(|it| is_envelope && it.namespace == template.namespace);
    let mut known = placed.into_iter().chain([template]).chain(enveloped);
    known.any(|known| ObjectId { name: id.name.clone(), ..known }.same_object(id))
}
