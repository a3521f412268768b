//! Kubernetes Events as data: which objects each is recorded on, and under which of Karmada's source names.

use k8s_openapi::{api::core::v1::ObjectReference, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use keelson_api::{
    keys::annotation,
    policy::{ClusterOverridePolicy, ClusterPropagationPolicy, OverridePolicy, PropagationPolicy},
    work::{ClusterResourceBinding, ResourceBinding},
};
use keelson_core::{
    object::{ObjectExt, ObjectId},
    policy::claim::Policy,
};
use keelson_runtime::events::{Recorder, Severity};
use serde_json::Value;

/// The objects on which one event is recorded.
#[derive(Clone, Debug)]
pub struct Audience {
    /// What a user wrote, and so looks at.
    authored: Option<ObjectReference>,
    /// The binding or Work that was derived from it.
    derived: Option<ObjectReference>,
}

impl Audience {
    /// An object that a user wrote.
    pub fn of(object: ObjectReference) -> Self {
        Self { authored: Some(object), derived: None }
    }

    /// An object of the kind `K` that a user wrote.
    pub fn of_kind<K: kube::Resource<DynamicType = ()>>(meta: &ObjectMeta) -> Self {
        Self::of(reference::<K>(meta))
    }

    pub fn of_override_policy(policy: &OverridePolicy) -> Self {
        Self::of(scoped_reference::<OverridePolicy, ClusterOverridePolicy>(&policy.metadata))
    }

    pub fn of_policy(policy: &Policy) -> Self {
        Self::of(scoped_reference::<PropagationPolicy, ClusterPropagationPolicy>(&policy.stored.metadata))
    }

    pub fn of_template(template: &Value) -> Self {
        Self::of(template_reference(&ObjectId::of(template), template.uid()))
    }

    /// For a template that can't be decoded whole.
    pub fn of_template_id(id: &ObjectId, uid: &str) -> Self {
        Self::of(template_reference(id, uid))
    }

    /// A binding and its template.
    pub fn of_binding(binding: &ResourceBinding) -> Self {
        let resource = &binding.spec.resource;
        let derived = scoped_reference::<ResourceBinding, ClusterResourceBinding>(&binding.metadata);
        Self { authored: Some(template_reference(&resource.into(), &resource.uid)), derived: Some(derived) }
    }

    /// A Work, and the template of one of its manifests if it has one.
    pub fn of_work(work: &ObjectMeta, manifest: Option<&Value>) -> Self {
        let template = |manifest: &Value| {
            Some(template_reference(&ObjectId::of(manifest), manifest.annotation(annotation::TEMPLATE_UID)?))
        };
        Self { authored: manifest.and_then(template), derived: Some(reference::<keelson_api::work::Work>(work)) }
    }
}

fn reference<K: kube::Resource<DynamicType = ()>>(meta: &ObjectMeta) -> ObjectReference {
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
fn scoped_reference<Namespaced, ClusterScoped>(meta: &ObjectMeta) -> ObjectReference
where
    Namespaced: kube::Resource<DynamicType = ()>,
    ClusterScoped: kube::Resource<DynamicType = ()>,
{
    if meta.namespace.is_some() { reference::<Namespaced>(meta) } else { reference::<ClusterScoped>(meta) }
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

/// Chooses between the two names that Karmada gives a controller, for namespaced and for cluster-scoped bindings.
pub fn source_for(binding: &ResourceBinding, [namespaced, cluster_scoped]: [&'static str; 2]) -> &'static str {
    if binding.metadata.namespace.is_some() { namespaced } else { cluster_scoped }
}

/// One event, which has yet to be recorded.
#[derive(Clone, Debug)]
pub struct Event {
    pub severity: Severity,
    /// The component that reports it.
    pub source: &'static str,
    pub audience: Audience,
    pub reason: &'static str,
    pub message: String,
}

impl Event {
    /// A Warning. It is never dropped.
    pub fn warning(source: &'static str, audience: Audience, reason: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, source, audience, reason, message: message.into() }
    }

    /// The Warning for an object that can't be decoded.
    pub fn unreadable(audience: Audience, cause: &str) -> Self {
        let message = format!(
            "It can't be read: {cause}. A status like that counts as empty. Otherwise its changes have no effect."
        );
        Self::warning("keelson", audience, "UnreadableObject", message)
    }

    /// A Normal event that marks a transition. It is dropped when the hub is busy.
    pub fn normal(source: &'static str, audience: Audience, reason: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Headline, ..Self::warning(source, audience, reason, message) }
    }

    /// A Normal event that marks a routine step. It is the first to be dropped.
    pub fn detail(source: &'static str, audience: Audience, reason: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Detail, ..Self::warning(source, audience, reason, message) }
    }

    /// For an event that was made before its binding was created, and so before that had a UID.
    pub fn set_binding_uid(&mut self, uid: &str) {
        if let Some(binding) = &mut self.audience.derived {
            binding.uid.get_or_insert_with(|| uid.into());
        }
    }

    pub fn record(&self, recorder: &Recorder) {
        let recorder = recorder.as_source(self.source);
        if let Some(object) = &self.audience.authored {
            recorder.record(self.severity, object, self.reason, &self.message);
        }
        if let Some(object) = &self.audience.derived {
            let severity = if self.severity == Severity::Warning { Severity::Warning } else { Severity::Detail };
            recorder.record(severity, object, self.reason, &self.message);
        }
    }
}
