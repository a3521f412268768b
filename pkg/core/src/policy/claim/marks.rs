use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::keys::{annotation, label};

use crate::object::{Gvk, ObjectId, meta::MetaExt};

/// The label and annotations that say which policy a template or a binding belongs to. Copied YAML repeats IDs, so the
/// policy's name is part of its claim.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    pub id: String,
    /// Empty for a ClusterPropagationPolicy.
    pub namespace: String,
    pub name: String,
}

impl Claim {
    pub const LABELS: [&str; 2] = [label::POLICY_ID, label::CLUSTER_POLICY_ID];
    pub const ANNOTATIONS: [&str; 3] =
        [annotation::POLICY_NAMESPACE, annotation::POLICY_NAME, annotation::CLUSTER_POLICY_NAME];

    /// Names the policy.
    pub fn object_id(&self) -> ObjectId {
        let kind = if self.is_namespaced() { "PropagationPolicy" } else { "ClusterPropagationPolicy" };
        let gvk = Gvk::new("policy.karmada.io/v1alpha1", kind);
        ObjectId { gvk, namespace: self.namespace.clone(), name: self.name.clone() }
    }

    pub fn is_namespaced(&self) -> bool {
        !self.namespace.is_empty()
    }

    /// The label that holds the ID.
    pub fn id_label(&self) -> &'static str {
        if self.is_namespaced() { label::POLICY_ID } else { label::CLUSTER_POLICY_ID }
    }

    pub fn read(meta: &ObjectMeta) -> Option<Self> {
        let text = |key| meta.annotation(key).unwrap_or_default().to_owned();
        match (meta.label(label::POLICY_ID), meta.label(label::CLUSTER_POLICY_ID)) {
            (Some(id), _) => Some(Self {
                id: id.into(),
                namespace: text(annotation::POLICY_NAMESPACE),
                name: text(annotation::POLICY_NAME),
            }),
            (None, Some(id)) => {
                Some(Self { id: id.into(), namespace: String::new(), name: text(annotation::CLUSTER_POLICY_NAME) })
            }
            (None, None) => None,
        }
    }

    /// Replaces the claim in `meta`. `None` removes it.
    pub fn write(claim: Option<&Self>, meta: &mut ObjectMeta) {
        Self::LABELS.iter().for_each(|key| meta.set_label(key, None));
        Self::ANNOTATIONS.iter().for_each(|key| meta.set_annotation(key, None));
        let Some(claim) = claim else { return };
        meta.set_label(claim.id_label(), Some(&claim.id));
        if claim.is_namespaced() {
            meta.set_annotation(annotation::POLICY_NAMESPACE, Some(&claim.namespace));
            meta.set_annotation(annotation::POLICY_NAME, Some(&claim.name));
        } else {
            meta.set_annotation(annotation::CLUSTER_POLICY_NAME, Some(&claim.name));
        }
    }
}

/// Names the policy.
impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_namespaced() {
            write!(f, "PropagationPolicy {}/{}", self.namespace, self.name)
        } else {
            write!(f, "ClusterPropagationPolicy {}", self.name)
        }
    }
}
