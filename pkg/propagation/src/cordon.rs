//! A cordoned cluster gets no new objects, and goes on getting the edits of those that it has. So an edit could name a
//! new ConfigMap that the cordon keeps out. Such an object is let in, and the edit waits for it.
//!
//! Any taint counts that keeps new copies of the workload out, but those for a cluster's health: they lift by themselves.

use keelson_api::{
    cluster::Cluster,
    keys::taint,
    meta::{Taint, TaintEffect},
    work::ResourceBinding,
};
use keelson_core::{
    binding,
    object::{Gvk, ObjectId},
    policy::claim::fingerprint,
    schedule, work,
};
use keelson_interpreter::{built_in_dependencies, is_named_by_built_in_kinds};
use keelson_state::{HubView, index};
use serde_json::Value;

use crate::{claim, schedule::Candidates};

fn cordons(cluster: &Cluster) -> impl Iterator<Item = &Taint> {
    let taints = cluster.spec.taints.iter().filter(|it| it.effect == TaintEffect::NoSchedule);
    taints.filter(|it| ![taint::NOT_READY, taint::UNREACHABLE].contains(&it.key.as_str()))
}

/// Whether the binding is in the cluster only because it was there before a taint.
pub(crate) fn predates_cordon(binding: &ResourceBinding, cluster: &Cluster) -> bool {
    cordons(cluster).any(|taint| !schedule::tolerates_taint(&binding.spec, taint))
}

fn named_by(template: &Value) -> impl Iterator<Item = ObjectId> + use<> {
    built_in_dependencies(template).into_iter().map(|named| ObjectId {
        gvk: Gvk::new(&named.api_version, &named.kind),
        namespace: named.namespace,
        name: named.name,
    })
}

/// What the binding's template names, if it has a copy in a cordoned cluster. Those objects may have to be scheduled again.
pub fn named_in_cordoned(view: &dyn HubView, binding: &ResourceBinding) -> Vec<ObjectId> {
    let mut clusters = binding::clusters_with_copy(binding).into_iter().filter_map(|name| view.cluster(&name));
    if !clusters.any(|cluster| predates_cordon(binding, &cluster)) {
        return Vec::new();
    }
    view.template(&ObjectId::from(&binding.spec.resource)).ok().flatten().iter().flat_map(named_by).collect()
}

/// Whether a workload that has stayed in the cordoned cluster names the binding's template. That is read from the
/// workloads' templates, because an agent can edit its Works.
pub(crate) fn is_needed_in(view: &dyn HubView, binding: &ResourceBinding, cluster: &Cluster) -> bool {
    let name = cluster.metadata.name.as_deref().unwrap_or_default();
    if !predates_cordon(binding, cluster) || binding.spec.clusters.iter().any(|target| target.name == name) {
        return false;
    }
    let id = ObjectId::from(&binding.spec.resource);
    if !is_named_by_built_in_kinds(&id.gvk) || !schedule::selects(&binding.spec, cluster) {
        return false;
    }
    let mut neighbours = view.bindings().keys(&index::bindings::on_cluster(name));
    neighbours.retain(|key| key.namespace() == id.namespace);
    neighbours.iter().filter_map(|key| view.binding_unless_deleting(key)).any(|other| {
        let other_id = ObjectId::from(&other.spec.resource);
        !is_named_by_built_in_kinds(&other_id.gvk)
            && binding::clusters_with_copy(&other).iter().any(|with_copy| with_copy == name)
            && predates_cordon(&other, cluster)
            && view.template(&other_id).ok().flatten().iter().flat_map(named_by).any(|named| named == id)
    })
}

/// Whether something that `template` names is about to be let into the cordoned cluster.
pub(crate) fn awaits_named(view: &dyn HubView, binding: &ResourceBinding, template: &Value, cluster: &Cluster) -> bool {
    let name = cluster.metadata.name.as_deref().unwrap_or_default();
    let is_coming = |id: ObjectId| match view.binding_of(&id) {
        Some(named) if named.metadata.deletion_timestamp.is_some() || binding::is_suspended(&named.spec, name) => false,
        Some(named) if binding::targets(&named.spec).iter().any(|target| target.name == name) => {
            let works = view.works_of(&named);
            let work = works.iter().find(|work| work::cluster_of(work) == Some(name));
            work.is_none_or(|work| work.status.is_none())
        }
        Some(named) => {
            let candidates = Candidates::for_binding(view, &named);
            let decision = schedule::schedule(&named, &candidates.fleet(), view.settings().scheduling());
            view.is_scheduler_for(&named) && decision.clusters.iter().any(|target| target.name == name)
        }
        None => view.template(&id).ok().flatten().is_some_and(|unbound| {
            claim::is_in_scope(view, &unbound)
                && claim::decide(view, &unbound, &fingerprint(&unbound), &claim::candidates(view, &unbound)).is_active
        }),
    };
    predates_cordon(binding, cluster) && named_by(template).any(is_coming)
}
