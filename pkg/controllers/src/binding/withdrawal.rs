//! Deleting Works, which deletes their objects from members. Each deletion is first confirmed with the hub.

use std::{sync::Arc, time::Duration};

use keelson_api::work::{ResourceBinding, Work};
use keelson_core::{
    object::{Gvk, ObjectExt, ObjectId, meta::MetaExt},
    work::render,
};
use keelson_runtime::{
    Key,
    api::{Api, Part},
    discovery::Lookup,
    queue::{ReconcileFailure, Requeue},
};
use serde_json::Value;

use super::{Slot, cluster_name, events};
use crate::{
    error::ReconcileError,
    events::Audience,
    hub::{Hub, Template, index, is_deleting},
};

/// With no binding, the template's kind may not be watched, so nothing would announce its deletion.
const ORPHAN_REVIEW: Duration = Duration::from_secs(20);
const COLLECTOR_HEAD_START: Duration = Duration::from_secs(3);

pub(super) async fn withdraw(
    hub: &Hub,
    binding: &ResourceBinding,
    mut works: Vec<Arc<Work>>,
) -> Result<(), ReconcileError> {
    works.retain(|work| is_removable(hub, work));
    if works.is_empty() {
        return Ok(());
    }
    let (key, cached) = (Key::of(binding), &binding.metadata);
    let is_confirmed = match hub.caches.bindings.store(&key).fetch(&key).await? {
        // A deletion can't be taken back, but a successor of the same name may own the Works by now.
        live if cached.is_deleting() => live.is_none_or(|live| live.metadata.uid == cached.uid),
        live => {
            live.is_some_and(|live| live.metadata.uid == cached.uid && live.metadata.generation == cached.generation)
        }
    };
    if !is_confirmed {
        return Err(ReconcileError::Waiting("the binding's latest version".into()));
    }
    let preserve = binding.spec.preserve_resources_on_deletion == Some(true);
    let outcomes = futures::future::join_all(works.into_iter().map(|work| remove(hub, work, preserve))).await;
    outcomes.into_iter().collect::<Result<(), _>>().inspect_err(|error| {
        if !error.is_transient() {
            events(hub, binding).warn(
                &Audience::of_binding(binding),
                "CleanupWorkFailed",
                &format!("A Work could not be deleted: {error}"),
            );
        }
    })
}

/// Removes the Works of a binding that went without its finalizer. While their template exists they stay, for its next
/// binding to adopt: the hub may be in the middle of a restore.
pub(super) async fn sweep_orphans(hub: &Hub, key: &Key) -> Result<Requeue, ReconcileError> {
    let mut orphans = hub.works_of(key, None);
    orphans.retain(|work| is_removable(hub, work));
    if orphans.is_empty() || hub.caches.bindings.store(key).fetch(key).await?.is_some() {
        return Ok(Requeue::Never);
    }
    for work in orphans {
        let Some(object) = render::object_of(&work) else { continue };
        let catalog = hub.templates.source().discovery.fresh(Duration::from_secs(5)).await?;
        let Gvk { api_version, kind } = &object.gvk;
        let template = match (catalog.preferred(object.gvk.group(), kind), catalog.lookup(api_version, kind)) {
            (Some(served), _) => {
                Api::new(&hub.connection, served.resource.clone()).get(&index::key_of_object(&object)).await?
            }
            (None, Lookup::Unknown) => {
                return Err(ReconcileError::Waiting(format!("the hub to say whether it serves {}", object.gvk)));
            }
            (None, _) => None,
        };
        if template.is_none() {
            remove(hub, work, false).await?;
        }
    }
    Ok(Requeue::After(ORPHAN_REVIEW))
}

/// Deletes a binding whose template is gone, if the hub's garbage collector hasn't. That learns of a new CRD late, and
/// can stall for minutes, during which a recreated template would have to wait.
pub(super) async fn collect(hub: &Hub, binding: &ResourceBinding) -> Result<Requeue, ReconcileError> {
    let (id, key) = (ObjectId::from(&binding.spec.resource), Key::of(binding));
    let owner = binding.metadata.controller().map(|owner| &owner.uid).filter(|uid| **uid == binding.spec.resource.uid);
    let Some((owner, templates)) = owner.zip(hub.templates.store(&id.gvk)) else { return Ok(Requeue::Never) };
    let is_owner = |template: &Template| Ok::<_, ReconcileError>(template.object.parse::<Value>()?.uid() == owner);
    if templates.get(&index::key_of_object(&id)).as_deref().map(is_owner).transpose()? == Some(true) {
        return Ok(Requeue::Never);
    }
    let head_start = COLLECTOR_HEAD_START.saturating_sub(hub.progress.ownerless_for(&key));
    if !head_start.is_zero() {
        return Ok(Requeue::After(head_start));
    }
    // In this order: `--cascade=orphan` disowns the binding before the template goes.
    let is_gone = templates.fetch(&index::key_of_object(&id)).await?.as_ref().map(is_owner).transpose()? != Some(true);
    let bindings = hub.caches.bindings.store(&key);
    if is_gone
        && bindings.fetch(&key).await?.is_some_and(|live| live.metadata.controller().is_some_and(|it| it.uid == *owner))
    {
        bindings.delete(&key, binding.metadata.uid()).await?;
    }
    Ok(Requeue::Never)
}

/// The Works of a cluster that is leaving are the cluster controller's, which knows which objects are to stay.
fn is_removable(hub: &Hub, work: &Work) -> bool {
    !work.metadata.is_deleting()
        && hub.cluster(cluster_name(work)).is_none_or(|cluster| !cluster.metadata.is_deleting())
}

async fn remove(hub: &Hub, work: Arc<Work>, preserve: bool) -> Result<(), ReconcileError> {
    let (key, mut new) = (Key::of(&*work), Work::clone(&work));
    // A namespace that goes everywhere anyway shares its Work with the binding, and must outlast it.
    let namespace = render::object_of(&work)
        .filter(|id| id.gvk == Gvk::new("v1", "Namespace"))
        .and_then(|id| hub.namespace(&id.name));
    if namespace.is_some_and(|it| !is_deleting(&it) && hub.options.scope.auto_propagates(&it)) {
        render::remove_binding_marks(&mut new);
        return Slot { key, stored: Some(work) }.store(hub, new).await;
    }
    // The policy's edit and the deletion may have come together.
    if preserve {
        new.spec.preserve_resources_on_deletion = Some(true);
        hub.caches.works.update(Part::Main, &work, &new).await?;
    }
    Ok(hub.caches.works.delete(&key, work.metadata.uid()).await?)
}
