//! Index keys of ResourceBindings and ClusterResourceBindings.

use keelson_api::work::ResourceBinding;
use keelson_core::{
    binding::{self, dependency},
    object::{Gvk, ObjectId},
    policy::{annotations, claim::Claim},
    rollout::Rollout,
    schedule::{self, moves},
};
use keelson_runtime::{Key, cache::IndexKey};

use super::unversioned;
use crate::key_of_policy;

/// The binding of a template, in whatever API version.
pub fn of_template(id: &ObjectId) -> IndexKey<ResourceBinding> {
    IndexKey::new(format!("binds {}", unversioned(&id.gvk, &id.namespace, &id.name)))
}

pub fn in_namespace(namespace: &str) -> IndexKey<ResourceBinding> {
    IndexKey::new(format!("in {namespace}"))
}

/// Bindings whose template is of the kind, or depends on an object of the kind.
pub fn using_kind(gvk: &Gvk) -> IndexKey<ResourceBinding> {
    IndexKey::new(format!("kind {gvk}"))
}

pub fn claimed_by(policy: &Key) -> IndexKey<ResourceBinding> {
    IndexKey::new(format!("claim {policy}"))
}

/// The binding with this permanent ID.
pub fn with_id(id: &str) -> IndexKey<ResourceBinding> {
    IndexKey::new(format!("id {id}"))
}

/// Bindings that target the cluster, or are leaving it.
pub fn on_cluster(cluster: &str) -> IndexKey<ResourceBinding> {
    IndexKey::new(format!("cluster {cluster}"))
}

/// Bindings that put a whole copy in each cluster that fits, and whose placement lists this cluster by name.
pub fn duplicated_to_named(cluster: &str) -> IndexKey<ResourceBinding> {
    IndexKey::new(format!("open {cluster}"))
}

/// Bindings that put a whole copy in each cluster that fits, and whose placement can select a cluster of any name.
pub fn duplicated_to_any() -> IndexKey<ResourceBinding> {
    IndexKey::new("open *")
}

/// Bindings whose placement names the cluster, and that have no copy there.
pub fn missing_from(cluster: &str) -> IndexKey<ResourceBinding> {
    IndexKey::new(format!("missing {cluster}"))
}

pub fn with_eviction_task() -> IndexKey<ResourceBinding> {
    IndexKey::new("evicting")
}

/// Bindings whose old copies stay until new ones are healthy.
pub fn moving() -> IndexKey<ResourceBinding> {
    IndexKey::new("moving")
}

/// Those of a policy's moving bindings that are no workloads.
pub fn moving_after_workloads(policy: &Key) -> IndexKey<ResourceBinding> {
    IndexKey::new(format!("moving with {policy}"))
}

pub fn moving_workloads() -> IndexKey<ResourceBinding> {
    IndexKey::new("moving workload")
}

/// Bindings that are to return to their first affinity group.
pub fn awaiting_failback() -> IndexKey<ResourceBinding> {
    IndexKey::new("failback")
}

/// Bindings of the envelopes that hold an object of the kind.
pub fn enveloping(kind: &str) -> IndexKey<ResourceBinding> {
    IndexKey::new(format!("envelops {kind}"))
}

pub fn with_rollout_strategy(strategy: &str) -> IndexKey<ResourceBinding> {
    IndexKey::new(format!("follows {strategy}"))
}

pub fn with_any_rollout_strategy() -> IndexKey<ResourceBinding> {
    IndexKey::new("staged")
}

/// Bindings whose rollout a report from a cluster can move on.
pub fn with_rollout_in_motion() -> IndexKey<ResourceBinding> {
    IndexKey::new("rolling")
}

/// Bindings whose release holds or names the template. An empty name finds those that select it by label.
pub fn releasing(id: &ObjectId) -> IndexKey<ResourceBinding> {
    IndexKey::new(format!("releases {}", unversioned(&id.gvk, &id.namespace, &id.name)))
}

/// Bindings that depend on the object. An empty name finds those that depend on objects by a label selector.
pub fn depending_on(gvk: &Gvk, namespace: &str, name: &str) -> IndexKey<ResourceBinding> {
    IndexKey::new(format!("needs {}", unversioned(gvk, namespace, name)))
}

/// The bindings of the parent's dependencies, which list it in `spec.requiredBy`.
pub fn required_by(parent: &Key) -> IndexKey<ResourceBinding> {
    IndexKey::new(format!("parent {parent}"))
}

/// The bindings that are in one of this binding's affinity groups, itself included.
pub fn in_groups_of(binding: &ResourceBinding) -> Vec<IndexKey<ResourceBinding>> {
    let groups =
        binding.spec.workload_affinity_groups.iter().flat_map(|it| [&it.affinity_group, &it.anti_affinity_group]);
    let key = |group| IndexKey::new(format!("group {} {group}", binding.spec.resource.namespace));
    groups.filter(|group| !group.is_empty()).map(key).collect()
}

pub(crate) fn index_keys(binding: &ResourceBinding) -> Vec<IndexKey<ResourceBinding>> {
    let spec = &binding.spec;
    let template = ObjectId::from(&spec.resource);
    let mut keys = vec![of_template(&template), in_namespace(&template.namespace)];
    keys.extend(binding::kinds_used(binding).map(|gvk| using_kind(&gvk)));
    keys.extend(Claim::read(&binding.metadata).map(|claim| claimed_by(&key_of_policy(&claim))));
    keys.extend(binding::id(&binding.metadata).map(with_id));
    keys.extend(in_groups_of(binding));
    keys.extend(binding::targets(spec).iter().map(|target| on_cluster(&target.name)));
    keys.extend(spec.graceful_eviction_tasks.iter().map(|task| on_cluster(&task.from_cluster)));
    keys.extend(schedule::named_without_copy(binding).into_iter().map(missing_from));
    if !spec.graceful_eviction_tasks.is_empty() {
        keys.push(with_eviction_task());
    }
    let origins = moves::origins(&binding.metadata);
    if !origins.is_empty() {
        keys.push(moving());
        keys.extend(binding::is_workload(binding).then(moving_workloads));
        let claim = Claim::read(&binding.metadata).filter(|_| !binding::is_workload(binding));
        keys.extend(claim.map(|claim| moving_after_workloads(&key_of_policy(&claim))));
        keys.extend(origins.iter().map(|origin| on_cluster(&origin.name)));
    }
    keys.extend(moves::failback_delay(binding).map(|_| awaiting_failback()));
    keys.extend(binding::enveloped(binding).map(|id| enveloping(&id.gvk.kind)));
    if let Some(strategy) = annotations::rollout_strategy(&binding.metadata) {
        keys.extend([with_rollout_strategy(strategy), with_any_rollout_strategy()]);
    }
    if let Some(rollout) = Rollout::read(&binding.metadata) {
        keys.extend((!rollout.is_at_rest()).then(with_rollout_in_motion));
        keys.extend(rollout.record.objects.iter().map(|object| releasing(&object.id)));
    }
    if spec.placement.is_some() && !schedule::is_divided(spec) {
        match schedule::selectable_names(spec) {
            Some(names) => keys.extend(names.into_iter().map(duplicated_to_named)),
            None => keys.push(duplicated_to_any()),
        }
    }
    keys.extend(spec.required_by.iter().map(|parent| required_by(&Key::new(&parent.namespace, &parent.name))));
    for needed in dependency::listed(binding) {
        let gvk = Gvk::new(&needed.api_version, &needed.kind);
        keys.push(depending_on(&gvk, &needed.namespace, &needed.name));
    }
    keys
}
