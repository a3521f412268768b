//! Envelopes: objects that are meant for members, and must not act on the hub.
//!
//! The envelope is the template: it is claimed, owns the binding and has the revisions. Selectors, overrides and members
//! see the object that it holds.

use std::borrow::Cow;

use serde_json::{Value, json};

use crate::object::{Gvk, Marks, ObjectExt, ObjectId};

pub const API_VERSION: &str = "keelson.dev/v1alpha1";
const NAMESPACED: &str = "Envelope";
const CLUSTER_SCOPED: &str = "ClusterEnvelope";

/// The messages call the envelope "it".
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum EnvelopeError {
    #[error("its spec.object needs an apiVersion, a kind and a metadata.name")]
    Incomplete,
    #[error("it holds another envelope; put the innermost object in its place")]
    Nested,
    #[error("it holds an object of the namespace {0}, and an Envelope reaches only its own; move it there")]
    OtherNamespace(String),
    #[error("it holds a namespaced object, which needs an Envelope in that object's namespace")]
    Namespaced,
    #[error("it holds a cluster-scoped object, which needs a ClusterEnvelope")]
    ClusterScoped,
    #[error("the hub does not serve {0}, and so can't tell that it is namespaced; install its CRD on the hub")]
    UnknownScope(Gvk),
    #[error("{0} is never propagated: it is a control plane API, or is in --skipped-propagating-apis")]
    Skipped(Gvk),
}

pub fn kinds() -> [Gvk; 2] {
    [NAMESPACED, CLUSTER_SCOPED].map(|kind| Gvk::new(API_VERSION, kind))
}

pub fn is_envelope_kind(api_version: &str, kind: &str) -> bool {
    api_version == API_VERSION && [NAMESPACED, CLUSTER_SCOPED].contains(&kind)
}

pub fn is_envelope(object: &Value) -> bool {
    is_envelope_kind(object.api_version(), object.kind())
}

/// The object in an envelope as it is written there, or else the template itself.
pub fn contents(template: &Value) -> &Value {
    if is_envelope(template) { &template["spec"]["object"] } else { template }
}

/// Names the object in an envelope. `None` for any other template.
pub fn contents_id(template: &Value) -> Option<ObjectId> {
    is_envelope(template)
        .then(|| ObjectId { namespace: template.namespace().into(), ..ObjectId::of(contents(template)) })
}

/// What members get of a template. An envelope's object has the envelope's namespace, UID and generation.
pub fn open(template: &Value) -> Cow<'_, Value> {
    if !is_envelope(template) {
        return Cow::Borrowed(template);
    }
    let mut object = contents(template).clone();
    for field in ["namespace", "uid", "generation"] {
        object.set_or_omit_at(&["metadata", field], template["metadata"][field].clone());
    }
    Cow::Owned(object)
}

/// `is_namespaced` is what the hub knows of the kind that the envelope holds. A member ignores the namespace of a
/// cluster-scoped object, so an Envelope may hold only what is known to be namespaced.
pub fn validate(envelope: &Value, is_namespaced: Option<bool>) -> Result<(), EnvelopeError> {
    let object = contents(envelope);
    if [object.api_version(), object.kind(), object.name()].contains(&"") {
        return Err(EnvelopeError::Incomplete);
    }
    match (envelope.kind(), object.namespace(), is_namespaced) {
        _ if is_envelope(object) => Err(EnvelopeError::Nested),
        (CLUSTER_SCOPED, _, Some(false)) | (CLUSTER_SCOPED, "", None) => Ok(()),
        (CLUSTER_SCOPED, _, _) => Err(EnvelopeError::Namespaced),
        (_, _, Some(false)) => Err(EnvelopeError::ClusterScoped),
        (_, other, _) if !["", envelope.namespace()].contains(&other) => {
            Err(EnvelopeError::OtherNamespace(other.into()))
        }
        (_, _, None) => Err(EnvelopeError::UnknownScope(object.gvk())),
        (_, _, Some(true)) => Ok(()),
    }
}

/// Puts an object in an envelope. The envelope gets its labels and annotations too, since Helm's hooks, Argo CD's waves
/// and pruning by label all go by the object that is applied.
pub fn wrap(mut object: Value, is_namespaced: bool) -> Value {
    let name = crate::object::names::binding_names(&ObjectId::of(&object)).swap_remove(0);
    let kind = if is_namespaced { NAMESPACED } else { CLUSTER_SCOPED };
    let mut envelope = json!({"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}});
    for marks in Marks::BOTH {
        envelope.set_or_omit_at(&["metadata", marks.field()], object["metadata"][marks.field()].clone());
    }
    // Helm adds this one for a post-renderer, and takes it off the envelope alone.
    object.retain_marks(Marks::Annotations, |key| !key.starts_with("postrenderer.helm.sh/"));
    // Kustomize and `kubectl -n` set only the envelope's namespace, which the object then takes.
    let namespace = object.remove_at(&["metadata", "namespace"]).filter(|_| is_namespaced);
    envelope.set_or_omit_at(&["metadata", "namespace"], namespace);
    envelope.set_at(&["spec", "object"], object);
    envelope
}

#[cfg(test)]
mod tests {
    use super::{EnvelopeError::*, *};
    use crate::object::selector::Selectable;

    fn role() -> Value {
        let metadata = json!({"name": "app:leader", "namespace": "shop", "labels": {"app": "web"}});
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": metadata, "rules": []})
    }

    #[test]
    fn a_wrapped_object_is_selected_and_opened_as_itself() {
        let envelope = wrap(role(), true);
        assert_eq!(ObjectId::of(&envelope).to_string(), "Envelope shop/app.leader-role");
        assert_eq!(Selectable::of(&envelope), Selectable::of(&role()));
        assert_eq!(*open(&envelope), role());
        assert_eq!(contents_id(&envelope), Some(ObjectId::of(&role())));
    }

    #[test]
    fn an_envelope_reaches_no_further_than_its_own_scope() {
        let holding = |is_namespaced, object: Value| {
            let mut envelope = wrap(role(), is_namespaced);
            envelope["spec"]["object"] = object;
            envelope
        };
        let mut elsewhere = role();
        elsewhere["metadata"]["namespace"] = "bank".into();
        for (envelope, is_namespaced, expected) in [
            (holding(true, role()), Some(true), Ok(())),
            (holding(true, elsewhere), Some(true), Err(OtherNamespace("bank".into()))),
            (holding(true, role()), Some(false), Err(ClusterScoped)),
            (holding(true, role()), None, Err(UnknownScope(role().gvk()))),
            (holding(true, wrap(role(), true)), Some(true), Err(Nested)),
            (holding(true, json!({"kind": "Role"})), None, Err(Incomplete)),
            (holding(false, role()), Some(true), Err(Namespaced)),
            (holding(false, role()), None, Err(Namespaced)),
            (wrap(role(), false), None, Ok(())),
        ] {
            assert_eq!(validate(&envelope, is_namespaced), expected, "{envelope}");
        }
    }
}
