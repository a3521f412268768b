//! What a binding holds: facts from its template, and rules from its policy.

pub mod dependency;
pub mod job;
mod targets;

use std::borrow::Cow;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{
    keys::{annotation, finalizer, label},
    meta::Condition,
    work::{
        BindingSpec, BindingSuspension, Component, ObjectReference, ReplicaRequirements, ResourceBinding, SCHEDULED,
    },
};
use serde_json::Value;

pub use self::targets::{
    clusters_to_withdraw_from, clusters_with_copy, has_copy_in, has_frozen_copy, has_scheduling_result, is_suspended,
    remove_cluster, targets,
};
use crate::{
    envelope,
    object::{Gvk, ObjectExt, ObjectId, meta::MetaExt},
    policy::{
        annotations,
        claim::{Claim, Policy},
    },
};

/// A template's replicas and their requirements, as the interpreter reads them.
#[derive(Clone, Debug, Default)]
pub struct WorkloadSize {
    pub replicas: i32,
    pub requirements: Option<ReplicaRequirements>,
    pub components: Vec<Component>,
}

impl WorkloadSize {
    /// The size that is already stored in a binding.
    pub fn of(spec: &BindingSpec) -> Self {
        Self {
            replicas: spec.replicas,
            requirements: spec.replica_requirements.clone(),
            components: spec.components.clone(),
        }
    }

    /// Adds what a member's ResourceQuotas go by: the pods' namespace and their priority class.
    pub fn add_quota_scope(&mut self, template: &Value) {
        let Some(requirements) = &mut self.requirements else { return };
        requirements.namespace = template.namespace().into();
        let spec = &envelope::contents(template)["spec"];
        if let Some(class) = [&spec["template"]["spec"], spec].iter().find_map(|pod| pod["priorityClassName"].as_str())
        {
            requirements.priority_class_name = class.into();
        }
    }
}

/// The label that holds a binding's permanent ID.
pub fn id_label(binding: &ObjectMeta) -> &'static str {
    if binding.namespace.is_some() { label::BINDING_ID } else { label::CLUSTER_BINDING_ID }
}

pub fn id(binding: &ObjectMeta) -> Option<&str> {
    binding.label(id_label(binding)).filter(|id| !id.is_empty())
}

pub fn finalizer(binding: &ObjectMeta) -> &'static str {
    if binding.namespace.is_some() { finalizer::BINDING } else { finalizer::CLUSTER_BINDING }
}

/// Gives a binding its finalizer, and `fresh_id` unless it has an ID.
pub fn ensure_id_and_finalizer(binding: &mut ObjectMeta, fresh_id: &str) {
    if id(binding).is_none() {
        binding.set_label(id_label(binding), Some(fresh_id));
    }
    binding.add_finalizer(finalizer(binding));
}

/// The kinds of a binding's template and of its dependencies. A manager watches them for as long as the binding exists.
pub fn kinds_used(binding: &ResourceBinding) -> impl Iterator<Item = Gvk> + use<> {
    let template = Gvk::new(&binding.spec.resource.api_version, &binding.spec.resource.kind);
    let needed = dependency::listed(binding).into_iter().map(|needed| Gvk::new(&needed.api_version, &needed.kind));
    std::iter::once(template).chain(enveloped(binding).map(|id| id.gvk)).chain(needed)
}

/// The kind of [`placed_object`].
pub fn placed_kind(binding: &ResourceBinding) -> Gvk {
    let [api_version, kind, _] = placed_object(binding);
    Gvk::new(api_version, kind)
}

/// The apiVersion, the kind and the name of what members get: the template, or the object in it if it is an envelope.
pub fn placed_object(binding: &ResourceBinding) -> [&str; 3] {
    let resource = &binding.spec.resource;
    let mut words = binding.metadata.annotation(annotation::ENVELOPED).unwrap_or_default().splitn(3, ' ');
    match [words.next(), words.next(), words.next()] {
        [Some(api_version), Some(kind), Some(name)] => [api_version, kind, name],
        _ => [&resource.api_version, &resource.kind, &resource.name],
    }
}

/// The object in the binding's template, if that is an envelope.
pub fn enveloped(binding: &ResourceBinding) -> Option<ObjectId> {
    binding.metadata.annotation(annotation::ENVELOPED)?;
    let [api_version, kind, name] = placed_object(binding);
    Some(ObjectId {
        gvk: Gvk::new(api_version, kind),
        namespace: binding.spec.resource.namespace.clone(),
        name: name.into(),
    })
}

/// Whether the template runs pods, as far as its binding shows.
pub fn is_workload(binding: &ResourceBinding) -> bool {
    let spec = &binding.spec;
    spec.replicas > 0
        || spec.replica_requirements.is_some()
        || !spec.components.is_empty()
        || ["DaemonSet", "Deployment", "StatefulSet"].contains(&placed_object(binding)[1])
}

/// The Scheduled condition, if it is not True.
pub fn scheduling_failure(binding: &ResourceBinding) -> Option<&Condition> {
    binding.status.as_ref()?.conditions.get(SCHEDULED).filter(|condition| !condition.is_true())
}

/// Whether a policy once placed the binding, and none claims it now.
pub fn has_lost_policy(binding: &ResourceBinding) -> bool {
    let meta = &binding.metadata;
    binding.spec.placement.is_some() && Claim::read(meta).is_none() && meta.label(label::BINDING_MANAGED_BY).is_none()
}

/// Brings the binding up to date with its template.
pub fn set_template(binding: &mut ResourceBinding, template: &Value, fingerprint: &str, size: WorkloadSize) {
    let is_same_edit = binding.metadata.annotation(annotation::FINGERPRINT) == Some(fingerprint);
    binding.metadata.set_annotation(annotation::FINGERPRINT, Some(fingerprint));
    binding.metadata.set_controller(template);
    let contents = envelope::contents_id(template).map(|id| format!("{} {}", id.gvk, id.name));
    binding.metadata.set_annotation(annotation::ENVELOPED, contents.as_deref());
    let spec = &mut binding.spec;
    spec.resource = ObjectReference {
        api_version: template.api_version().into(),
        kind: template.kind().into(),
        namespace: template.namespace().into(),
        name: template.name().into(),
        uid: template.uid().into(),
        // The template's resourceVersion moves with every status write, so only a real edit updates it here.
        resource_version: if is_same_edit {
            std::mem::take(&mut spec.resource.resource_version)
        } else {
            template.str_at(&["metadata", "resourceVersion"]).into()
        },
    };
    spec.replicas = size.replicas;
    spec.replica_requirements = size.requirements;
    spec.components = size.components;
}

/// Gives the binding its policy's rules. What the scheduler and other controllers wrote stays.
pub fn apply_policy(binding: &mut ResourceBinding, policy: &Policy) {
    for (key, _) in annotations::ON_PROPAGATION_POLICIES {
        binding.metadata.set_annotation(key, policy.stored.metadata.annotation(key));
    }
    let spec = &mut binding.spec;
    let rules = &policy.spec;
    spec.placement = Some(rules.placement.clone());
    spec.propagate_deps = rules.propagate_deps;
    spec.scheduler_name.clone_from(&rules.scheduler_name);
    spec.failover.clone_from(&rules.failover);
    spec.conflict_resolution = rules.conflict_resolution;
    spec.preserve_resources_on_deletion = rules.preserve_resources_on_deletion;
    let requested = rules.suspension.clone().unwrap_or_default();
    let suspension = BindingSuspension {
        dispatching: requested.dispatching,
        dispatching_on_clusters: requested.dispatching_on_clusters,
        scheduling: spec.suspension.as_ref().and_then(|old| old.scheduling),
    };
    if spec.suspension.clone().unwrap_or_default() != suspension {
        spec.suspension = Some(suspension).filter(|new| *new != BindingSuspension::default());
    }
}

/// The binding as it would be with the policy's rules.
pub fn with_policy(binding: &ResourceBinding, policy: &Policy) -> ResourceBinding {
    let mut governed = binding.clone();
    apply_policy(&mut governed, policy);
    governed
}

/// The binding, with any protection that its policy asks for and the detector has yet to copy.
pub fn with_policy_safeguards<'a>(binding: &'a ResourceBinding, policy: &Policy) -> Cow<'a, ResourceBinding> {
    let mut safe = Cow::Borrowed(binding);
    let is_in_force = policy.validity.is_ok() && policy.spec.activation_preference.is_none();
    if !is_in_force || Claim::read(&binding.metadata).as_ref() != Some(&policy.claim) {
        return safe;
    }
    if policy.spec.preserve_resources_on_deletion == Some(true) {
        safe.to_mut().spec.preserve_resources_on_deletion = Some(true);
    }
    if let Some(strategy) = annotations::rollout_strategy(&policy.stored.metadata) {
        safe.to_mut().metadata.set_annotation(annotation::ROLLOUT_STRATEGY, Some(strategy));
    }
    if let Some(requested) = &policy.spec.suspension {
        let suspension = safe.to_mut().spec.suspension.get_or_insert_default();
        suspension.dispatching = suspension.dispatching.max(requested.dispatching);
        let names =
            requested.dispatching_on_clusters.iter().flat_map(|clusters| clusters.cluster_names.iter().cloned());
        suspension.dispatching_on_clusters.get_or_insert_default().cluster_names.extend(names);
    }
    safe
}

/// Whether Works may be rendered from this template. They may not while the detector has yet to see an edit, which can
/// change the replica count, nor after an edit of a template that no policy claims.
pub fn is_current(binding: &ResourceBinding, template: &Value, fingerprint: &str) -> bool {
    let meta = &binding.metadata;
    let uid = &binding.spec.resource.uid;
    // The detector doesn't update the fingerprint of a binding that another controller manages.
    let is_managed_elsewhere = meta.label(label::BINDING_MANAGED_BY).is_some();
    let bound = if is_managed_elsewhere { None } else { meta.annotation(annotation::FINGERPRINT) };
    (uid.is_empty() || uid == template.uid()) && bound.is_none_or(|bound| bound == fingerprint)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn template(version: &str) -> Value {
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "uid": "u1", "resourceVersion": version}})
    }

    #[test]
    fn a_status_write_on_the_template_changes_nothing() {
        let mut binding = ResourceBinding::default();
        set_template(&mut binding, &template("1"), "f1", WorkloadSize::default());
        let before = binding.clone();
        set_template(&mut binding, &template("2"), "f1", WorkloadSize::default());
        assert_eq!(binding, before);
        assert!(is_current(&binding, &template("2"), "f1") && !is_current(&binding, &template("3"), "f2"));
        set_template(&mut binding, &template("3"), "f2", WorkloadSize::default());
        assert_eq!(binding.spec.resource.resource_version, "3");
    }

    #[test]
    fn a_policy_leaves_the_schedulers_fields_alone() {
        let spec = json!({"resource": {"apiVersion": "v1", "kind": "Pod", "name": "a"}, "clusters": [{"name": "m1"}],
                          "suspension": {"scheduling": true, "dispatching": true}});
        let mut binding = ResourceBinding::new("a", serde_json::from_value(spec).unwrap());
        apply_policy(&mut binding, &Policy::new(Default::default()));
        assert_eq!(binding.spec.suspension, Some(BindingSuspension { scheduling: Some(true), ..Default::default() }));
        assert_eq!(targets(&binding.spec).len(), 1);
    }
}
