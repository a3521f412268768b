//! `propagateDeps`: a parent's binding lists what its template needs, and each of those objects follows its parents.

use std::{collections::BTreeSet, sync::Arc};

use keelson_api::{
    keys::annotation,
    work::{ResourceBinding, TargetCluster, Work},
};
use keelson_core::{
    binding::{self, dependency},
    object::{Gvk, ObjectExt, ObjectId, meta::MetaExt, names::cluster_of, selector::Selectable},
    policy::claim,
    removal::Stake,
    schedule::moves,
    work,
};
use keelson_runtime::Key;
use keelson_state::{
    HubView, Progress, Templates,
    events::{Audience, Event},
    index,
};
use serde_json::Value;

use crate::{Changes, Error, Write, references, release};

pub(crate) const EVENT_SOURCE: &str = "dependencies-distributor";

/// Lists on a parent's binding what its copies need: those on the latest template, and those that are kept behind it.
pub(crate) async fn update_list(
    view: &dyn HubView,
    parent: &mut ResourceBinding,
    template: &Value,
) -> Result<(), Error> {
    if !parent.spec.propagate_deps {
        dependency::list(parent, Vec::new());
        return Ok(());
    }
    if !view.settings().dependencies {
        return Ok(());
    }
    let mut needed = references::named_in(view, template).await?;
    let (versions, are_all_versions) = release::versions_of(view, parent, template).await?;
    for version in &versions {
        needed.extend(references::named_in(view, version).await?);
    }
    // A copy that is suspended, is being evicted or runs a revision that isn't stored still needs what it needed before.
    if !are_all_versions || binding::has_frozen_copy(&parent.spec) {
        needed.extend(dependency::listed(parent));
    }
    dependency::list(parent, needed);
    Ok(())
}

/// The bindings that need the template. `own` is the template's binding, which lists the parents that it had.
pub(crate) async fn parents(
    view: &dyn HubView,
    template: &Value,
    own: Option<&ResourceBinding>,
) -> Result<Vec<Arc<ResourceBinding>>, Error> {
    let object = Selectable::of(template);
    let gvk = Gvk::new(object.api_version, object.kind);
    let index_keys = [object.name, ""].map(|name| index::bindings::depending_on(&gvk, object.namespace, name));
    let mut parents = view.bindings().find(&index_keys);
    parents.retain(|parent| dependency::needs(parent, &object));

    // Dropping a parent can delete a copy, so the hub itself is asked first.
    for former in own.iter().flat_map(|own| &own.spec.required_by) {
        let key = Key::new(&former.namespace, &former.name);
        if !parents.iter().any(|parent| Key::of(&**parent) == key) {
            let latest = view.fetch_binding(&key).await?;
            parents.extend(latest.filter(|parent| {
                dependency::needs(parent, &object)
                    || dependency::awaits_dependency_list(parent)
                    || is_finalizing(parent)
            }));
        }
    }
    Ok(parents.into_iter().map(|parent| with_leaving_copies(view, parent)).collect())
}

/// Whether a deleted parent has yet to withdraw its Works, and to tell its volumes why.
fn is_finalizing(parent: &ResourceBinding) -> bool {
    parent.metadata.is_deleting() && parent.metadata.has_finalizer(binding::finalizer(&parent.metadata))
}

/// Adds to a parent's clusters those that it is leaving, and in which it still has a Work. Such a copy may follow edits,
/// and so come to need more.
///
/// An agent can edit its Works' marks, so a Work alone never makes its cluster a target.
fn with_leaving_copies(view: &dyn HubView, mut parent: Arc<ResourceBinding>) -> Arc<ResourceBinding> {
    if parent.spec.graceful_eviction_tasks.is_empty() && moves::origins(&parent.metadata).is_empty() {
        return parent;
    }
    let mut leaving: BTreeSet<String> = binding::clusters_with_copy(&parent).into_iter().collect();
    for target in binding::targets(&parent.spec) {
        leaving.remove(&target.name);
    }
    for work in view.work_keys_of(&parent) {
        let Some(cluster) = cluster_of(work.namespace()) else { continue };
        if leaving.remove(cluster) && view.cluster_unless_deleting(cluster).is_some() {
            Arc::make_mut(&mut parent).spec.clusters.push(TargetCluster { name: cluster.into(), replicas: 0 });
        }
    }
    parent
}

/// Marks the bindings of the volumes that a deleted workload needed. Their copies are deleted only with that mark.
pub(crate) fn mark_volumes_of_deleted(view: &dyn HubView, parent: &ResourceBinding) -> Changes {
    let mut changes = Changes::default();
    let volumes =
        view.current_dependencies(&Key::of(parent)).into_iter().filter(|id| Stake::of_kind(&id.gvk) == Stake::Volume);
    for old in volumes.filter_map(|id| view.binding_of(&id)).filter(|volume| volume.spec.placement.is_none()) {
        let mut new = ResourceBinding::clone(&old);
        new.metadata.set_annotation(annotation::USER_DELETED, Some("true"));
        changes.writes.push(Write::Binding { old: Some(old), new: new.into(), decision: None });
    }
    changes
}

/// The events for a binding whose dependencies or parents have changed. `disputed` names the settings on which its
/// parents disagree.
pub(crate) fn events(
    old: Option<&ResourceBinding>,
    new: &ResourceBinding,
    parents: &[Arc<ResourceBinding>],
) -> Vec<Event> {
    let mut events = Vec::new();
    let audience = || Audience::of_binding(new);
    let needed = dependency::listed(new);
    if old.map(dependency::listed).unwrap_or_default() != needed {
        let message = format!("It needs {} other objects or sets of objects.", needed.len());
        events.push(Event::detail(EVENT_SOURCE, audience(), "GetDependenciesSucceed", message));
    }
    let known = old.into_iter().flat_map(|old| &old.spec.required_by);
    let known: BTreeSet<_> = known.map(|parent| Key::new(&parent.namespace, &parent.name)).collect();
    for parent in parents.iter().map(Arc::as_ref).filter(|parent| !known.contains(&Key::of(*parent))) {
        let message = format!("{} follows it to its clusters.", ObjectId::from(&new.spec.resource));
        let audience = Audience::of_binding(parent);
        events.push(Event::normal(EVENT_SOURCE, audience, "SyncScheduleResultToDependenciesSucceed", message));
    }
    events
}

/// The Warning for a dependency whose workloads' policies disagree on the `disputed` fields.
pub(crate) fn conflict_warning(binding: &ResourceBinding, disputed: &[&str]) -> Option<Event> {
    if disputed.is_empty() {
        return None;
    }
    let message = format!(
        "The workloads that need it disagree: {}. Overwriting and preserving win: align their policies.",
        disputed.join(" and ")
    );
    Some(Event::warning(EVENT_SOURCE, Audience::of_binding(binding), "DependencyPolicyConflict", message))
}

/// Whether something that the Work's object needs is still on its way to the Work's cluster.
pub fn are_pending(view: &dyn HubView, progress: &Progress, work: &Work) -> bool {
    let parent = view.bindings_of_work(work).first().and_then(|key| view.bindings().get(key));
    let Some((parent, cluster)) = parent.zip(work::cluster_of(work)) else { return false };
    if !parent.spec.clusters.iter().any(|target| target.name == cluster) {
        return false;
    }
    dependency::listed(&parent).iter().any(|needed| {
        let gvk = view.active_version(&Gvk::new(&needed.api_version, &needed.kind));
        if !view.is_kind_in_use(&gvk) {
            return false;
        }
        let candidates = match view.templates(&gvk) {
            Templates::Pending => return true,
            Templates::Unavailable(_) => return false,
            Templates::Listed(all) if needed.name.is_empty() => {
                all.find(&[index::templates::in_namespace(&needed.namespace)])
            }
            Templates::Listed(all) => Vec::from_iter(all.get(&Key::new(&needed.namespace, &needed.name))),
        };
        candidates.iter().filter_map(|candidate| candidate.object.parse::<Value>().ok()).any(|template| {
            dependency::needs(&parent, &Selectable::of(&template)) && is_on_its_way(view, progress, &template, cluster)
        })
    })
}

/// Whether the template's latest edit is on its way to the cluster. One that has failed or is suspended is not.
fn is_on_its_way(view: &dyn HubView, progress: &Progress, template: &Value, cluster: &str) -> bool {
    if template.is_deleting() || !crate::claim::is_in_scope(view, template) {
        return false;
    }
    let is_current =
        |binding: &Arc<ResourceBinding>| binding::is_current(binding, template, &claim::fingerprint(template));
    let Some(binding) = view.binding_of(&ObjectId::of(template)).filter(is_current) else { return true };
    let Some(rendering) = progress.rendering(&binding) else { return true };
    if rendering.failures.iter().any(|(failed, _)| failed == cluster) || binding::is_suspended(&binding.spec, cluster) {
        return false;
    }
    let keys = view.work_keys_of(&binding).into_iter().filter(|key| cluster_of(key.namespace()) == Some(cluster));
    !rendering.is_from_latest_template
        || !keys.filter_map(|key| view.works().get(&key)).any(|it| work::is_reported(&it))
}
