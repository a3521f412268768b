//! The bindings that need a template, and that it therefore follows.

use std::sync::Arc;

use keelson_api::work::{ResourceBinding, TargetCluster};
use keelson_core::{
    binding,
    binding::dependency,
    object::{ObjectExt, ObjectId, meta::MetaExt, names::cluster_of, selector::Selectable},
};
use keelson_runtime::Key;
use serde_json::Value;

use crate::{
    error::ReconcileError,
    events::Audience,
    hub::{Hub, index},
};

pub(super) async fn of(
    hub: &Hub,
    template: &Value,
    binding: Option<&ResourceBinding>,
) -> Result<Vec<Arc<ResourceBinding>>, ReconcileError> {
    let (object, gvk) = (Selectable::of(template), template.gvk());
    let terms = [object.name, ""].map(|name| index::needs(&gvk, object.namespace, name));
    let mut parents = hub.caches.bindings.find(&terms);
    parents.retain(|parent| dependency::needs(parent, &object));

    // Dropping a parent can delete a copy, which a cache's word doesn't justify.
    for known in binding.iter().flat_map(|binding| &binding.spec.required_by) {
        let key = Key::new(&known.namespace, &known.name);
        if !parents.iter().any(|parent| Key::of(&**parent) == key) {
            let live = hub.caches.bindings.store(&key).fetch(&key).await?;
            parents.extend(
                live.filter(|parent| dependency::needs(parent, &object) || dependency::is_unlisted(parent))
                    .map(Arc::new),
            );
        }
    }
    Ok(parents.into_iter().map(|parent| with_lingering_copies(hub, parent, binding)).collect())
}

/// Confirms the parents that a change follows from, in the versions that it was taken from.
pub(super) async fn confirm(
    hub: &Hub,
    parents: &[Arc<ResourceBinding>],
    old: Option<&ResourceBinding>,
    new: &ResourceBinding,
) -> Result<(), ReconcileError> {
    let inherited = |it: &ResourceBinding| (it.spec.conflict_resolution, it.spec.preserve_resources_on_deletion);
    let unchanged = old.filter(|old| inherited(old) == inherited(new)).map_or(&[][..], |old| &old.spec.required_by);
    for snapshot in new.spec.required_by.iter().filter(|it| !unchanged.contains(it)) {
        let key = Key::new(&snapshot.namespace, &snapshot.name);
        if let Some(parent) = parents.iter().find(|parent| Key::of(parent.as_ref()) == key) {
            hub.confirm(parent).await?;
        }
    }
    Ok(())
}

/// A copy needs its dependencies until it has gone, which can be long after its cluster was dropped.
fn with_lingering_copies(
    hub: &Hub,
    mut parent: Arc<ResourceBinding>,
    follower: Option<&ResourceBinding>,
) -> Arc<ResourceBinding> {
    // An agent can edit its Works' marks, so a Work may keep a dependency where it is, but never fetch one.
    let snapshots = follower.into_iter().flat_map(|follower| &follower.spec.required_by);
    let known = snapshots.filter(|it| Key::new(&it.namespace, &it.name) == Key::of(&*parent));
    let served: Vec<&str> = known.flat_map(|it| &it.clusters).map(|target| target.name.as_str()).collect();
    for work in hub.work_keys_of(&Key::of(&*parent), Some(&parent)) {
        let Some(cluster) = cluster_of(work.namespace()) else { continue };
        let is_member = hub.cluster(cluster).is_some_and(|it| !it.metadata.is_deleting());
        let is_dropped = !binding::targets(&parent.spec).iter().any(|target| target.name == cluster);
        let is_evicted = parent.spec.graceful_eviction_tasks.iter().any(|task| task.from_cluster == cluster);
        if is_member && is_dropped && (is_evicted || served.contains(&cluster)) {
            Arc::make_mut(&mut parent).spec.clusters.push(TargetCluster { name: cluster.into(), replicas: 0 });
        }
    }
    parent
}

pub(super) fn announce(hub: &Hub, old: Option<&ResourceBinding>, new: &ResourceBinding, disputed: &[&str]) {
    let (events, audience) = (hub.events.by("dependencies-distributor"), Audience::of_binding(new));
    let needed = dependency::listed(new);
    if old.map(dependency::listed).unwrap_or_default() != needed {
        events.mention(
            &audience,
            "GetDependenciesSucceed",
            &format!("It needs {} other objects or sets of objects.", needed.len()),
        );
    }
    if old.map_or(0, |old| old.spec.required_by.len()) < new.spec.required_by.len() {
        let message = format!("{} follows the workloads that need it.", ObjectId::from(&new.spec.resource));
        events.announce(&audience, "SyncScheduleResultToDependenciesSucceed", &message);
    }
    if !disputed.is_empty() {
        let message = format!(
            "The workloads that need it disagree on {}. Overwriting and preserving win: align their policies.",
            disputed.join(" and ")
        );
        events.warn(&audience, "DependencyPolicyConflict", &message);
    }
}
