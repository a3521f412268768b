//! The terms under which cached objects are found, so that nothing scans per object.

use keelson_api::{
    policy::{OverridePolicy, ResourceSelector},
    rollout::RolloutRevision,
    work::{ResourceBinding, Work},
};
use keelson_core::{
    binding,
    binding::dependency,
    object::{Gvk, ObjectId},
    overrides,
    policy::{
        annotations,
        claim::{Claim, Policy},
        lookup::{self, ByLabels},
    },
    rollout::Rollout,
    schedule,
    work::render,
};
use keelson_runtime::Key;

use super::Template;

/// Templates, bindings and Works of a namespace.
pub(crate) fn in_namespace(namespace: &str) -> String {
    format!("in {namespace}")
}

/// Templates of a name, in any namespace.
pub(crate) fn named(name: &str) -> String {
    format!("named {name}")
}

/// Templates with a label.
fn labelled((key, value): (&String, &String)) -> String {
    format!("label {key}={value}")
}

/// A term that all the templates have which a selector can match, if it goes by their labels and requires one.
pub(crate) fn required_label(selector: &ResourceSelector) -> Option<String> {
    let labels = selector.label_selector.as_ref().filter(|_| selector.name.is_empty())?;
    labels.match_labels.first_key_value().map(labelled)
}

/// Override policies that can change labels, and so what a later one selects.
pub(crate) const RELABELS: &str = "relabels";

/// Policies that select a kind, bindings of a template of it, and bindings that need one.
pub(crate) fn names_kind(gvk: &Gvk) -> String {
    format!("kind {gvk}")
}

/// Templates and bindings that a policy has claimed.
pub(crate) fn claimed_by(policy: &Key) -> String {
    format!("claim {policy}")
}

/// Policies that wait for an override policy.
pub(crate) fn awaits_override(policy: &Key) -> String {
    format!("awaits {policy}")
}

/// The binding of a template, in whatever version.
pub(crate) fn binds(id: &ObjectId) -> String {
    format!("binds {}", object(id.gvk.group(), &id.gvk.kind, &id.namespace, &id.name))
}

/// Bindings that mention a cluster.
pub(crate) fn mentions_cluster(cluster: &str) -> String {
    format!("cluster {cluster}")
}

/// Bindings that have an eviction task.
pub(crate) const EVICTING: &str = "evicting";

/// Policies and bindings that name a rollout strategy.
pub(crate) fn follows(strategy: &str) -> String {
    format!("follows {strategy}")
}

/// Bindings whose rollout has yet to complete.
pub(crate) const ROLLING: &str = "rolling";

/// Autoscalers on the hub that size a workload.
pub(crate) fn scales(workload: &ObjectId) -> String {
    format!("scales {}", object(workload.gvk.group(), &workload.gvk.kind, &workload.namespace, &workload.name))
}

/// Bindings that put a whole copy wherever they can, and that name a cluster or, with `None`, can select any.
pub(crate) fn open_to(cluster: Option<&str>) -> String {
    format!("open {}", cluster.unwrap_or("*"))
}

/// Bindings that need an object. An empty name stands for those that need objects by a selector.
pub(crate) fn needs(gvk: &Gvk, namespace: &str, name: &str) -> String {
    format!("needs {}", object(gvk.group(), &gvk.kind, namespace, name))
}

/// Bindings that follow a parent.
pub(crate) fn required_by(parent: &Key) -> String {
    format!("parent {parent}")
}

/// Works that name their binding.
pub(crate) fn works_of(binding: &Key) -> String {
    format!("of {binding}")
}

/// The binding with a permanent ID, its revisions, and Works that carry the ID without naming their binding.
pub(crate) fn binding_id(id: &str) -> String {
    format!("id {id}")
}

/// Works in an execution namespace with a manifest of a kind.
pub(crate) fn holds_kind(execution_namespace: &str, gvk: &Gvk) -> String {
    format!("kind {execution_namespace} {gvk}")
}

/// Works in an execution namespace with a manifest of an object.
pub(crate) fn holds(execution_namespace: &str, gvk: &Gvk, key: &Key) -> String {
    format!("holds {execution_namespace} {}", object(gvk.group(), &gvk.kind, key.namespace(), key.name()))
}

fn object(group: &str, kind: &str, namespace: &str, name: &str) -> String {
    format!("{kind}.{group} {namespace}/{name}")
}

pub(crate) fn key_of_claim(claim: &Claim) -> Key {
    Key::new(&claim.namespace, &claim.name)
}

pub(crate) fn key_of_object(id: &ObjectId) -> Key {
    Key::new(&id.namespace, &id.name)
}

pub(super) fn template(template: &Template) -> Vec<String> {
    let key = template.object.key();
    let marks = template.policy.iter().map(claimed_by).chain(template.labels.iter().map(labelled));
    let scaled = template.scales.as_deref().map(scales);
    marks.chain(scaled).chain([in_namespace(key.namespace()), named(key.name())]).collect()
}

pub(super) fn policy(policy: &Policy) -> Vec<String> {
    let (spec, namespace) = (&policy.spec, &policy.claim.namespace);
    let mut terms = lookup::policy_terms(&spec.resource_selectors, namespace, ByLabels::Yes);
    terms.extend(
        spec.resource_selectors.iter().map(|selector| names_kind(&Gvk::new(&selector.api_version, &selector.kind))),
    );
    terms.extend(spec.dependent_overrides.iter().map(|name| awaits_override(&Key::new(namespace, name))));
    terms.extend(annotations::rollout_strategy(&policy.stored.metadata).map(follows));
    terms
}

pub(super) fn override_policy(policy: &OverridePolicy) -> Vec<String> {
    let (spec, key) = (&policy.spec, Key::of(policy));
    let mut terms = lookup::policy_terms(&spec.resource_selectors, key.namespace(), ByLabels::No);
    if overrides::relabels(policy) {
        terms.push(RELABELS.into());
    }
    terms
}

pub(super) fn binding(binding: &ResourceBinding) -> Vec<String> {
    let (spec, template) = (&binding.spec, ObjectId::from(&binding.spec.resource));
    let mut terms = vec![binds(&template), names_kind(&template.gvk), in_namespace(&template.namespace)];
    terms.extend(Claim::read(&binding.metadata).map(|claim| claimed_by(&key_of_claim(&claim))));
    terms.extend(binding::id(&binding.metadata).map(binding_id));
    terms.extend(binding::targets(spec).iter().map(|target| mentions_cluster(&target.name)));
    terms.extend(spec.graceful_eviction_tasks.iter().map(|task| mentions_cluster(&task.from_cluster)));
    terms.extend(spec.graceful_eviction_tasks.first().map(|_| EVICTING.into()));
    terms.extend(annotations::rollout_strategy(&binding.metadata).map(follows));
    terms.extend(Rollout::read(&binding.metadata).filter(Rollout::is_open).map(|_| ROLLING.into()));
    if spec.placement.is_some() && !schedule::is_divided(spec) {
        match schedule::selectable_names(spec) {
            Some(names) => terms.extend(names.into_iter().map(Some).map(open_to)),
            None => terms.push(open_to(None)),
        }
    }
    terms.extend(spec.required_by.iter().map(|parent| required_by(&Key::new(&parent.namespace, &parent.name))));
    for needed in dependency::listed(binding) {
        let gvk = Gvk::new(&needed.api_version, &needed.kind);
        terms.extend([needs(&gvk, &needed.namespace, &needed.name), names_kind(&gvk)]);
    }
    terms
}

pub(crate) fn work(work: &Work) -> Vec<String> {
    let namespace = work.metadata.namespace.as_deref().unwrap_or_default();
    let mut terms = vec![in_namespace(namespace)];
    terms.extend(match render::binding_of(&work.metadata) {
        Some((namespace, name)) => Some(works_of(&Key::new(namespace, name))),
        None => render::binding_id(&work.metadata).map(binding_id),
    });
    for id in work.spec.workload.manifests.iter().filter_map(render::identify) {
        terms.extend([holds_kind(namespace, &id.gvk), holds(namespace, &id.gvk, &key_of_object(&id))]);
    }
    terms
}

pub(super) fn revision(revision: &RolloutRevision) -> Vec<String> {
    render::binding_id(&revision.metadata).map(binding_id).into_iter().collect()
}
