//! Events under Karmada's sources, and the objects that they are told on.

use k8s_openapi::{api::core::v1::ObjectReference, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use keelson_api::{
    keys::annotation,
    policy::{ClusterPropagationPolicy, PropagationPolicy},
    work::{ClusterResourceBinding, ResourceBinding},
};
use keelson_core::{
    object::{ObjectExt, ObjectId},
    policy::claim::Policy,
};
use keelson_runtime::events::{Recorder, Severity};
use serde_json::Value;

/// The objects that hear of one thing that happened.
pub(crate) struct Audience {
    /// What a user wrote, and so looks at.
    authored: Option<ObjectReference>,
    /// The binding or Work that it happened to.
    derived: Option<ObjectReference>,
}

impl Audience {
    /// An object that a user wrote.
    pub(crate) fn of(object: ObjectReference) -> Self {
        Self { authored: Some(object), derived: None }
    }

    pub(crate) fn of_policy(policy: &Policy) -> Self {
        Self::of(scoped_reference::<PropagationPolicy, ClusterPropagationPolicy>(&policy.stored.metadata))
    }

    pub(crate) fn of_template(template: &Value) -> Self {
        Self::of(template_reference(&ObjectId::of(template), template.uid()))
    }

    /// A binding and its template.
    pub(crate) fn of_binding(binding: &ResourceBinding) -> Self {
        let resource = &binding.spec.resource;
        let derived = scoped_reference::<ResourceBinding, ClusterResourceBinding>(&binding.metadata);
        Self { authored: Some(template_reference(&resource.into(), &resource.uid)), derived: Some(derived) }
    }

    /// A Work, and the template of one of its manifests if it has one.
    pub(crate) fn of_work(work: &ObjectMeta, manifest: Option<&Value>) -> Self {
        let template = |manifest: &Value| {
            Some(template_reference(&ObjectId::of(manifest), manifest.annotation(annotation::TEMPLATE_UID)?))
        };
        Self { authored: manifest.and_then(template), derived: Some(reference::<keelson_api::work::Work>(work)) }
    }
}

pub(crate) fn reference<K: kube::Resource<DynamicType = ()>>(meta: &ObjectMeta) -> ObjectReference {
    ObjectReference {
        api_version: Some(K::api_version(&()).into()),
        kind: Some(K::kind(&()).into()),
        namespace: meta.namespace.clone(),
        name: meta.name.clone(),
        uid: meta.uid.clone(),
        ..Default::default()
    }
}

/// A reference to whichever of two twin kinds `meta` belongs to.
pub(crate) fn scoped_reference<Namespaced, Global>(meta: &ObjectMeta) -> ObjectReference
where
    Namespaced: kube::Resource<DynamicType = ()>,
    Global: kube::Resource<DynamicType = ()>,
{
    if meta.namespace.is_some() { reference::<Namespaced>(meta) } else { reference::<Global>(meta) }
}

fn template_reference(id: &ObjectId, uid: &str) -> ObjectReference {
    let unless_empty = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    ObjectReference {
        api_version: Some(id.gvk.api_version.clone()),
        kind: Some(id.gvk.kind.clone()),
        namespace: unless_empty(&id.namespace),
        name: Some(id.name.clone()),
        uid: unless_empty(uid),
        ..Default::default()
    }
}

#[derive(Clone)]
pub(crate) struct Events(pub(crate) Recorder);

impl Events {
    pub(crate) fn by(&self, source: &'static str) -> Self {
        Self(self.0.as_source(source))
    }

    /// For a binding controller, which Karmada names by the binding's scope.
    pub(crate) fn by_scope(&self, binding: &ResourceBinding, [namespaced, global]: [&'static str; 2]) -> Self {
        self.by(if binding.metadata.namespace.is_some() { namespaced } else { global })
    }

    pub(crate) fn warn(&self, audience: &Audience, reason: &str, message: &str) {
        self.record(audience, [Severity::Warning; 2], reason, message);
    }

    /// Marks a transition. It is dropped when the hub is busy.
    pub(crate) fn announce(&self, audience: &Audience, reason: &str, message: &str) {
        self.record(audience, [Severity::Headline, Severity::Detail], reason, message);
    }

    /// Marks a routine step. It is the first to be dropped.
    pub(crate) fn mention(&self, audience: &Audience, reason: &str, message: &str) {
        self.record(audience, [Severity::Detail; 2], reason, message);
    }

    fn record(&self, audience: &Audience, severities: [Severity; 2], reason: &str, message: &str) {
        for (object, severity) in [&audience.authored, &audience.derived].into_iter().zip(severities) {
            if let Some(object) = object {
                self.0.record(severity, object, reason, message);
            }
        }
    }
}
