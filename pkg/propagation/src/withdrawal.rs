//! Deletes Works, which deletes their copies from members. Each deletion is first confirmed with the hub itself.

use std::sync::Arc;

use keelson_api::work::{ResourceBinding, Work};
use keelson_core::{
    binding,
    object::{Gvk, ObjectExt, ObjectId, meta::MetaExt},
    work::{self, render},
};
use keelson_runtime::Key;
use keelson_state::{
    HubView,
    events::{Audience, Event},
    index,
};

use crate::{Changes, Error, Write, works::event_source};

/// What becomes of a binding's Works that were not rendered just now.
pub struct Leftovers {
    /// For the Works that stay: their suspension and preservation follow the binding even when nothing can be rendered.
    pub updates: Changes,
    pub unwanted: Vec<Arc<Work>>,
}

/// `placed` are the keys of the Works that have just been rendered and stored.
pub fn leftovers(view: &dyn HubView, binding: &ResourceBinding, placed: &[Key]) -> Leftovers {
    let keys = view.work_keys_of(binding).into_iter().filter(|key| !placed.contains(key));
    let works: Vec<_> =
        keys.filter_map(|key| view.works().get(&key)).filter(|work| !work.metadata.is_deleting()).collect();
    let clusters: Vec<_> = works.iter().map(|work| work::cluster_of(work).unwrap_or_default()).collect();
    let when = view.settings().when_no_cluster_fits;
    let dropped = binding::clusters_to_withdraw_from(binding, &clusters, !placed.is_empty(), when);
    let targets = binding::targets(&binding.spec);

    let mut leftovers = Leftovers { updates: Changes::default(), unwanted: Vec::new() };
    for (work, cluster) in works.iter().zip(&clusters) {
        // An override that renames the object gives it another Work in the same cluster.
        let is_replaced = placed.iter().any(|new| Some(new.namespace()) == work.metadata.namespace.as_deref());
        let is_target = targets.iter().any(|target| target.name == *cluster);
        if is_replaced || dropped.contains(cluster) {
            leftovers.unwanted.push(work.clone());
        } else if is_target && view.staying_cluster(cluster).is_some() {
            let mut new = Work::clone(work);
            render::copy_binding_settings(&mut new, binding, cluster);
            if new != **work {
                leftovers.updates.writes.push(Write::Work { is_new: false, work: new.into() });
            }
        }
    }
    leftovers
}

/// Deletes some of a binding's Works, provided that the hub still has the version of the binding that doesn't want them.
pub async fn withdraw(
    view: &dyn HubView,
    binding: &ResourceBinding,
    mut works: Vec<Arc<Work>>,
) -> Result<Changes, Error> {
    works.retain(|work| is_removable(view, work));
    if works.is_empty() {
        return Ok(Changes::default());
    }
    let cached = &binding.metadata;
    let is_confirmed = match view.fetch_binding(&Key::of(binding)).await? {
        // A deletion can't be taken back, but a successor of the same name may own the Works by now.
        Some(latest) if cached.is_deleting() => latest.metadata.uid == cached.uid,
        Some(latest) => latest.metadata.uid == cached.uid && latest.metadata.generation == cached.generation,
        None => cached.is_deleting(),
    };
    if !is_confirmed {
        return Err(Error::Waiting("the binding's latest version"));
    }
    let preserve = binding.spec.preserve_resources_on_deletion == Some(true);
    let audience = Audience::of_binding(binding);
    Ok(Changes {
        writes: works.into_iter().map(|work| removal(view, work, preserve)).collect(),
        on_failure: Some(Event::warning(
            event_source(binding),
            audience,
            "CleanupWorkFailed",
            "A Work could not be deleted",
        )),
        ..Default::default()
    })
}

/// Deletes the Works of a binding that went without its finalizer. While their template exists they stay, for its next
/// binding to adopt: the hub may be in the middle of a restore. `None` if there are no such Works.
pub async fn orphaned_works(view: &dyn HubView, binding: &Key) -> Result<Option<Changes>, Error> {
    let mut orphans = view.works().find(&[index::works::of_binding(binding)]);
    orphans.retain(|work| is_removable(view, work));
    if orphans.is_empty() || view.fetch_binding(binding).await?.is_some() {
        return Ok(None);
    }
    let mut changes = Changes::default();
    for work in orphans {
        if let Some(object) = render::object_of(&work)
            && view.fetch_template(&object).await?.is_none()
        {
            changes.writes.push(removal(view, work, false));
        }
    }
    Ok(Some(changes))
}

/// Whether the caches show that the template which owns the binding has gone.
pub fn has_lost_its_template(view: &dyn HubView, binding: &ResourceBinding) -> Result<bool, Error> {
    let id = ObjectId::from(&binding.spec.resource);
    let uid = &binding.spec.resource.uid;
    let is_owned = binding.metadata.controller().is_some_and(|owner| owner.uid == *uid);
    let Some(templates) = view.templates(&id.gvk).listed() else { return Ok(false) };
    let template = templates.get(&keelson_state::key_of(&id)).map(|cached| cached.object.parse::<serde_json::Value>());
    Ok(is_owned && template.transpose()?.is_none_or(|template| template.uid() != uid))
}

/// Deletes a binding that [has lost its template](has_lost_its_template). The hub's garbage collector does so too, but it
/// learns of a new CRD late and can stall for minutes, during which a recreated template would have to wait.
pub async fn ownerless_binding(view: &dyn HubView, binding: &Arc<ResourceBinding>) -> Result<Changes, Error> {
    let uid = &binding.spec.resource.uid;
    // In this order, because `--cascade=orphan` takes the owner off the binding before the template goes.
    let template = view.fetch_template(&ObjectId::from(&binding.spec.resource)).await?;
    if template.is_some_and(|template| template.uid() == uid) {
        return Ok(Changes::default());
    }
    let latest = view.fetch_binding(&Key::of(&**binding)).await?;
    let is_owned = latest.is_some_and(|latest| latest.metadata.controller().is_some_and(|owner| owner.uid == *uid));
    Ok(if is_owned { Write::DeleteBinding(binding.clone()).into() } else { Changes::default() })
}

/// The Works of a cluster that is leaving belong to the cluster controller, which knows which objects are to stay.
fn is_removable(view: &dyn HubView, work: &Work) -> bool {
    let cluster = work::cluster_of(work).and_then(|name| view.cluster(name));
    !work.metadata.is_deleting() && cluster.is_none_or(|cluster| !cluster.metadata.is_deleting())
}

fn removal(view: &dyn HubView, work: Arc<Work>, preserve: bool) -> Write {
    // A namespace that goes to every cluster anyway shares its Work with the binding, and must outlast it.
    let namespace = render::object_of(&work).filter(|id| id.gvk == Gvk::new("v1", "Namespace"));
    let namespace = namespace.and_then(|id| view.namespace(&id.name));
    if namespace.is_some_and(|namespace| crate::namespace::goes_everywhere(view, &namespace)) {
        let mut released = Work::clone(&work);
        render::remove_binding_marks(&mut released);
        return Write::Work { is_new: false, work: released.into() };
    }
    Write::DeleteWork { work, preserve }
}
