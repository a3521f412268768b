//! Finds the Works that are no longer wanted, and why. The removal rules then say whether each is deleted, which deletes
//! its copy from the member. Each deletion is first confirmed with the hub itself.

mod mass_withdrawal;
pub mod unjoin;
mod verdict;

use std::{collections::HashSet, sync::Arc};

use keelson_api::{
    keys::annotation,
    work::{ResourceBinding, Work},
};
use keelson_core::{
    binding, envelope,
    failover::{self, Deadline},
    object::{Gvk, ObjectExt, ObjectId, meta::MetaExt, names},
    removal::{Consent, Reason, RemovalRecord},
    schedule::{WhenNoClusterFits, moves},
    work::{self, render},
};
use keelson_runtime::{Key, discovery::Lookup};
use keelson_state::{
    HubView, Templates,
    events::{Audience, Event},
    index,
};
use serde_json::Value;

use self::verdict::Unwanted;
use crate::{Changes, Error, Write, dependencies, works::event_source};

/// What becomes of a binding's Works that were not rendered just now.
pub struct Leftovers {
    /// For the Works that stay: their suspension and preservation follow the binding even when nothing can be rendered.
    pub updates: Changes,
    pub unwanted: Vec<Arc<Work>>,
}

/// `placed` are the keys of the Works that have just been rendered and stored.
pub fn leftovers(view: &dyn HubView, binding: &ResourceBinding, placed: &[Key]) -> Leftovers {
    let placed_in: HashSet<&str> = placed.iter().map(Key::namespace).collect();
    let placed: HashSet<&Key> = placed.iter().collect();
    let keys = view.work_keys_of(binding).into_iter().filter(|key| !placed.contains(key));
    let works: Vec<_> =
        keys.filter_map(|key| view.works().get(&key)).filter(|work| !work.metadata.is_deleting()).collect();
    let clusters: Vec<_> = works.iter().map(|work| work::cluster_of(work).unwrap_or_default()).collect();
    let when = view.settings().when_no_cluster_fits;
    let dropped = binding::clusters_to_withdraw_from(binding, &clusters, !placed.is_empty(), when);
    let dropped: HashSet<&str> = dropped.into_iter().collect();
    let targets: HashSet<&str> = binding::targets(&binding.spec).iter().map(|target| target.name.as_str()).collect();

    let mut leftovers = Leftovers { updates: Changes::default(), unwanted: Vec::new() };
    for (work, cluster) in works.iter().zip(&clusters) {
        // An override that renames the object gives it another Work in the same cluster.
        let is_replaced = placed_in.contains(work.metadata.namespace.as_deref().unwrap_or_default());
        let is_target = targets.contains(cluster);
        let is_held = RemovalRecord::of_held(&work.metadata).is_some();
        // These are no last good copies, so they need no new Work to be stored first.
        let is_given_up =
            RemovalRecord::is_kept(&work.metadata) || (is_held && Consent::read(&work.metadata).is_some());
        if is_replaced || dropped.contains(cluster) || (is_given_up && !is_target) {
            leftovers.unwanted.push(work.clone());
        } else if is_target && !is_held && view.cluster_unless_deleting(cluster).is_some() {
            let mut new = Work::clone(work);
            render::copy_binding_settings(&mut new, binding, cluster);
            if new != **work {
                leftovers.updates.writes.push(Write::Work { is_new: false, work: new.into() });
            }
        }
    }
    leftovers
}

/// Withdraws some of a living binding's Works.
pub async fn withdraw(view: &dyn HubView, binding: &ResourceBinding, works: Vec<Arc<Work>>) -> Result<Changes, Error> {
    withdraw_for(view, binding, works, |work| reason(view, binding, work)).await
}

/// Withdraws the Works in clusters whose revision of a release doesn't have the object.
pub(crate) async fn withdraw_rolled_back(
    view: &dyn HubView,
    binding: &ResourceBinding,
    works: Vec<Arc<Work>>,
) -> Result<Changes, Error> {
    withdraw_for(view, binding, works, |_| Reason::RolledBack).await
}

/// Withdraws the Works of a binding that is being deleted.
pub async fn withdraw_all(view: &dyn HubView, binding: &ResourceBinding) -> Result<Changes, Error> {
    let is_template_deleted = is_template_deleted(view, binding).await?;
    // The garbage collector may take the 404 of a version that has just gone for the template's deletion. No binding
    // comes in this one's place until a policy names a served version, so the Works are left for that one to adopt.
    let follows_karmada = view.settings().when_no_cluster_fits == WhenNoClusterFits::Withdraw;
    let gvk = ObjectId::from(&binding.spec.resource).gvk;
    if !is_template_deleted && !follows_karmada && replacement_version(view, &gvk).is_some() {
        return Ok(Changes::default());
    }
    let reason = if is_template_deleted { Reason::TemplateDeleted } else { Reason::DerivedObjectDeleted };
    let mut changes = withdraw_for(view, binding, view.works_of(binding), |_| reason).await?;
    // A successor of the same name needs the same volumes, and has yet to get its binding.
    let successor = view.template(&ObjectId::from(&binding.spec.resource)).ok().flatten();
    if is_template_deleted
        && successor.is_none_or(|successor| successor.is_deleting() || successor.uid() == binding.spec.resource.uid)
    {
        changes.writes.extend(dependencies::mark_volumes_of_deleted(view, binding).writes);
    }
    Ok(changes)
}

/// Writes nothing unless the hub still has the version of the binding that doesn't want the Works.
async fn withdraw_for(
    view: &dyn HubView,
    binding: &ResourceBinding,
    works: Vec<Arc<Work>>,
    reason: impl Fn(&Work) -> Reason,
) -> Result<Changes, Error> {
    let mut changes = Changes::default();
    for work in works.into_iter().filter(|work| is_removable(view, work)) {
        let template = Some(ObjectId::from(&binding.spec.resource));
        remove(view, Unwanted { reason: reason(&work), work, binding: Some(binding), template }, &mut changes).await;
    }
    if changes.writes.is_empty() {
        return Ok(changes);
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
    let audience = Audience::of_binding(binding);
    let failure = Event::warning(event_source(binding), audience, "CleanupWorkFailed", "A Work could not be deleted");
    Ok(Changes { on_failure: Some(failure), ..changes })
}

/// Why a living binding doesn't want one of its Works.
fn reason(view: &dyn HubView, binding: &ResourceBinding, work: &Work) -> Reason {
    let spec = &binding.spec;
    if spec.placement.is_none() {
        let is_marked = binding.metadata.annotation(annotation::USER_DELETED).is_some();
        return if is_marked && spec.required_by.is_empty() && !asks_to_be_kept(work) {
            Reason::LastUserDeleted
        } else {
            Reason::DependencyReleased
        };
    }
    let name = work::cluster_of(work).unwrap_or_default();
    // An eviction's task ends before its Work is withdrawn.
    let is_tainted = view.settings().evicts_for_taints
        && view.cluster(name).is_some_and(|cluster| failover::taint_deadline(spec, &cluster) != Deadline::Never);
    let is_drained = moves::is_drained_from(&binding.metadata, name);
    if is_tainted || is_drained || spec.graceful_eviction_tasks.iter().any(|task| task.from_cluster == name) {
        Reason::Evicted
    } else if spec.clusters.is_empty() && spec.replicas == 0 && spec.replica_requirements.is_some() {
        Reason::ScaledToZero
    } else {
        Reason::PlacementChanged
    }
}

/// Helm leaves an object with this annotation on the hub when it uninstalls the workloads around it.
fn asks_to_be_kept(work: &Work) -> bool {
    work::manifest_of(work).is_some_and(|object| object.annotation("helm.sh/resource-policy") == Some("keep"))
}

/// Whether a binding is being deleted with its template. Someone may also have deleted the binding alone.
async fn is_template_deleted(view: &dyn HubView, binding: &ResourceBinding) -> Result<bool, Error> {
    let id = ObjectId::from(&binding.spec.resource);
    let is_alive =
        |template: &Value| !template.is_deleting() && [template.uid(), ""].contains(&&*binding.spec.resource.uid);
    let Ok(cached) = view.template(&id) else { return Ok(false) };
    let is_known_gone = view.templates(&id.gvk).listed().is_some() && !cached.as_ref().is_some_and(is_alive);
    // A namespace's objects are deleted kind by kind, and bindings may come first.
    if is_known_gone || view.namespace(&id.namespace).is_some_and(|namespace| namespace.is_deleting()) {
        return Ok(true);
    }
    Ok(!view.fetch_template(&id).await?.as_ref().is_some_and(is_alive))
}

/// The version in which the hub serves a kind, if it no longer serves `gvk` itself.
fn replacement_version(view: &dyn HubView, gvk: &Gvk) -> Option<Gvk> {
    if view.catalog().lookup(&gvk.api_version, &gvk.kind) != Lookup::NotServed {
        return None;
    }
    view.preferred_version(gvk)
}

/// Withdraws the Works that have outlasted their binding. While their template exists they stay, for its next binding to
/// adopt: the hub may be in the middle of a restore. `None` if there are no such Works.
pub async fn orphaned_works(view: &dyn HubView, binding: &Key) -> Result<Option<Changes>, Error> {
    let mut orphans = view.works().find(&[index::works::of_binding(binding)]);
    orphans.retain(|work| is_removable(view, work));
    if orphans.is_empty() || view.fetch_binding(binding).await?.is_some() {
        return Ok(None);
    }
    let mut changes = Changes::default();
    for work in orphans {
        let record = RemovalRecord::of_held(&work.metadata);
        let Some(copy) = render::object_of(&work) else { continue };
        let known = record.as_ref().and_then(|record| record.template.clone()).or_else(|| template_of(binding, &copy));
        let template = known.clone().unwrap_or(copy);
        let reason = match (view.fetch_template(&template).await?, record) {
            (None, _) if known.is_none() => Reason::DerivedObjectDeleted,
            (None, _) => Reason::TemplateDeleted,
            (Some(_), Some(record)) => record.reason,
            (Some(living), None) => {
                changes.events.extend(unserved_version_warning(view, &template.gvk, &living));
                continue;
            }
        };
        let template = known;
        remove(view, Unwanted { work, reason, binding: None, template }, &mut changes).await;
    }
    Ok(Some(changes))
}

/// Tells a template whose Works are in a version that the hub no longer serves how to get a binding again.
fn unserved_version_warning(view: &dyn HubView, gvk: &Gvk, template: &Value) -> Option<Event> {
    let served = replacement_version(view, gvk)?.api_version;
    let message = format!(
        "Its copies stay as they are, because its binding was deleted and the hub does not serve {gvk}. Write \
         apiVersion {served} in its policy."
    );
    Some(Event::warning("binding-controller", Audience::of_template(template), "SyncWorkFailed", message))
}

/// The template that a binding of this name was for. An override may have given its `copy` another name.
fn template_of(binding: &Key, copy: &ObjectId) -> Option<ObjectId> {
    let is_named_for = |template: &ObjectId| names::binding_names(template).iter().any(|name| name == binding.name());
    let envelope_of = |gvk: Gvk| {
        let name = binding.name().strip_suffix(&format!("-{}", gvk.kind.to_lowercase()))?.into();
        Some(ObjectId { gvk, namespace: binding.namespace().into(), name })
    };
    let in_binding_name = binding.name().strip_suffix(&format!("-{}", copy.gvk.kind.to_lowercase()));
    let named =
        |name: &str| ObjectId { gvk: copy.gvk.clone(), namespace: binding.namespace().into(), name: name.into() };
    let candidates = [copy.name.as_str()].into_iter().chain(in_binding_name).map(named);
    candidates.chain(envelope::kinds().into_iter().filter_map(envelope_of)).find(is_named_for)
}

/// Whether the template which owns the binding may have gone: the caches show that, or can't show it any more, because
/// the hub now serves the kind in other versions only. The garbage collector can't follow such an owner either.
pub fn has_lost_its_template(view: &dyn HubView, binding: &ResourceBinding) -> Result<bool, Error> {
    let id = ObjectId::from(&binding.spec.resource);
    let uid = &binding.spec.resource.uid;
    let is_owned = binding.metadata.controller().is_some_and(|owner| owner.uid == *uid);
    let may_be_gone = match view.templates(&id.gvk) {
        Templates::Listed(_) => view.template(&id)?.is_none_or(|template| template.uid() != uid),
        Templates::Unavailable(_) => view.preferred_version(&id.gvk).is_some(),
        Templates::Pending => false,
    };
    Ok(is_owned && may_be_gone)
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

async fn remove(view: &dyn HubView, unwanted: Unwanted<'_>, changes: &mut Changes) {
    // A namespace that goes to every cluster anyway shares its Work with the binding, and must outlast it.
    let namespace = render::object_of(&unwanted.work).filter(|id| id.gvk == Gvk::new("v1", "Namespace"));
    let namespace = namespace.and_then(|id| view.namespace(&id.name));
    if namespace.is_some_and(|namespace| crate::namespace::goes_everywhere(view, &namespace)) {
        let mut released = Work::clone(&unwanted.work);
        render::remove_binding_marks(&mut released);
        changes.writes.push(Write::Work { is_new: false, work: released.into() });
        return;
    }
    unwanted.add_to(view, changes).await;
}
