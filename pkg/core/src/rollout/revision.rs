//! What counts as a change, and how an earlier revision is kept.
//!
//! An object's revision is its template and the override policies that select it. Its replica count and the labels and annotations
//! that are addressed to the control plane are no part of it: they reach every cluster at once.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{
    keys::annotation,
    meta::RawJson,
    policy::OverridePolicy,
    rollout::{RevisionSpec, RolloutRevision},
};
use serde_json::{Value, json};

use crate::{
    binding,
    object::{Marks, ObjectExt, ObjectId, meta::MetaExt, names, selector::Selectable},
    overrides,
    policy::claim::{self, is_authored},
};

/// How much of an owner's name goes into a revision's, so that with the digest it stays within 253 characters.
const READABLE_LENGTH: usize = 200;

#[derive(Clone, Debug)]
pub struct Revision {
    pub template: Value,
    /// Whether the template's replicas are zero, and so have to be set before it is sent anywhere.
    pub is_sizeless: bool,
    pub overrides: Vec<Arc<OverridePolicy>>,
    /// Of the template. A CRD may have a megabyte, so it is worked out once.
    fingerprint: String,
}

/// The policies that select the template, or may once another has relabelled it. They are sorted by name, and keep only
/// the fields that decide their effect.
fn relevant_overrides(template: &Value, policies: &[Arc<OverridePolicy>]) -> Vec<Arc<OverridePolicy>> {
    let object = Selectable::of(template);
    let selects = |policy: &OverridePolicy| overrides::selects(policy, &object);
    let is_relabelled = policies
        .iter()
        .any(|policy| policy.metadata.namespace.is_none() && selects(policy) && overrides::relabels(policy));
    let may_select = |policy: &&Arc<OverridePolicy>| {
        selects(policy) || (is_relabelled && policy.metadata.namespace.as_deref() == Some(object.namespace))
    };
    let stripped = |policy: &Arc<OverridePolicy>| {
        let ObjectMeta { namespace, name, .. } = &policy.metadata;
        let mut metadata = ObjectMeta { namespace: namespace.clone(), name: name.clone(), ..Default::default() };
        let variables = annotation::CLUSTER_VARIABLES;
        metadata.set_annotation(variables, policy.metadata.annotation(variables));
        Arc::new(OverridePolicy { metadata, spec: policy.spec.clone() })
    };
    let mut relevant_overrides: Vec<_> = policies.iter().filter(may_select).map(stripped).collect();
    relevant_overrides.sort_by_key(|policy| (policy.metadata.namespace.clone(), policy.metadata.name.clone()));
    relevant_overrides
}

/// A digest that shows, without an interpreter, whether a rollout has seen the template and the policies as they are
/// now.
/// `policies` must be those that [`lookup`](crate::policy::lookup) finds for the template.
pub fn inputs(template: &Value, policies: &[Arc<OverridePolicy>]) -> String {
    names::digest(json!([claim::fingerprint(template), relevant_overrides(template, policies)]).to_string().as_bytes())
}

/// As [`inputs`], for somebody who can read only the template's own namespace.
pub fn namespaced_inputs(template: &Value, policies: &[Arc<OverridePolicy>]) -> String {
    let namespaced: Vec<_> = policies.iter().filter(|policy| policy.metadata.namespace.is_some()).cloned().collect();
    inputs(template, &namespaced)
}

/// Where the revisions of the release that is recorded on `owner` are stored.
pub fn location<'a>(owner: &'a ObjectMeta, digest: &str, system_namespace: &'a str) -> (&'a str, String) {
    let name = owner.name.as_deref().unwrap_or_default();
    let readable = name[..name.floor_char_boundary(READABLE_LENGTH)].trim_end_matches(['-', '.']);
    (owner.namespace.as_deref().unwrap_or(system_namespace), format!("{readable}-{digest}"))
}

/// Where the cluster-wide overrides of the revision `namespace/name` are stored, in the system namespace.
pub fn cluster_wide_name(namespace: &str, name: &str) -> String {
    let readable = name[..name.floor_char_boundary(READABLE_LENGTH / 2)].trim_end_matches(['-', '.']);
    format!("overrides.{namespace}.{readable}-{}", names::digest(name.as_bytes()))
}

/// Moves a revision's cluster-wide overrides into an object of their own, since the revision's namespace is a tenant's.
pub fn split_off_cluster_wide(revision: &mut RolloutRevision, system_namespace: &str) -> Option<RolloutRevision> {
    let namespace = revision.metadata.namespace.as_deref().filter(|namespace| *namespace != system_namespace)?;
    let name = revision.metadata.name.as_deref()?;
    let is_cluster_wide = |policy: &RawJson| policy.parse::<Value>().is_ok_and(|policy| policy.namespace().is_empty());
    let count = revision.spec.overrides.iter().take_while(|policy| is_cluster_wide(policy)).count();
    if count == 0 {
        return None;
    }
    let overrides = revision.spec.overrides.drain(..count).collect();
    let spec = RevisionSpec { template: (&json!({})).into(), sizeless: false, overrides };
    let mut part = RolloutRevision::new(&cluster_wide_name(namespace, name), spec);
    part.metadata.namespace = Some(system_namespace.into());
    part.metadata.set_annotation(annotation::OVERRIDES_OF, Some(&format!("{namespace}/{name}")));
    Some(part)
}

/// What a digest covers besides the content, so that one object's revision can't pass for another's.
#[derive(Clone, Copy)]
pub enum Identity<'a> {
    /// The binding on which the release is recorded, for its own template.
    Binding(&'a ObjectMeta),
    /// Any other template. Releases that share it then agree on its digests.
    Template(&'a ObjectId),
}

impl Revision {
    pub fn new(mut template: Value, is_sizeless: bool, policies: &[Arc<OverridePolicy>]) -> Self {
        template.remove_at(&["status"]);
        let overrides = relevant_overrides(&template, policies);
        Self::from_parts(template, is_sizeless, overrides)
    }

    fn from_parts(mut template: Value, is_sizeless: bool, overrides: Vec<Arc<OverridePolicy>>) -> Self {
        let path = ["metadata", "annotations", annotation::LAST_APPLIED];
        let last_applied = template.remove_at(&path);
        let fingerprint = claim::fingerprint(&template);
        if let Some(last_applied) = last_applied {
            template.set_at(&path, last_applied);
        }
        Self { template, is_sizeless, overrides, fingerprint }
    }

    /// The digest that names this revision. Digests are stored, so this must never change for the same input.
    pub fn digest(&self, identity: Identity) -> String {
        let identity = match identity {
            Identity::Binding(binding) => json!(binding::id(binding)),
            Identity::Template(id) => json!([id.gvk.group(), id.gvk.kind, id.namespace, id.name]),
        };
        let parts = json!([identity, self.fingerprint, self.is_sizeless, self.overrides]);
        names::digest(parts.to_string().as_bytes())
    }

    pub fn to_spec(&self) -> RevisionSpec {
        let overrides = self.overrides.iter().map(|policy| RawJson::from(&json!(policy))).collect();
        RevisionSpec { template: (&self.template).into(), sizeless: self.is_sizeless, overrides }
    }

    /// `None` unless the object's content matches `digest`. Whoever may write to a namespace must not get to choose a
    /// manifest. `cluster_wide` are the overrides that [`split_off_cluster_wide`] took out of it.
    pub fn from_object(
        object: &RolloutRevision,
        cluster_wide: &[RawJson],
        identity: Identity,
        digest: &str,
    ) -> Option<Self> {
        let overrides = cluster_wide
            .iter()
            .chain(&object.spec.overrides)
            .map(|policy| policy.parse().ok())
            .collect::<Option<_>>()?;
        Some(Self::from_parts(object.spec.template.parse().ok()?, object.spec.sizeless, overrides))
            .filter(|revision| revision.digest(identity) == digest)
    }

    /// The template of an object that has been deleted. A digest doesn't cover the name, so that is taken from `id`.
    pub fn template_named(&self, id: &ObjectId) -> Value {
        let mut template = self.template.clone();
        template.set_at(&["metadata", "name"], id.name.as_str());
        template.set_or_omit_at(&["metadata", "namespace"], id.namespace.as_str());
        template
    }

    /// The template, with its identity and the control plane's labels and annotations as they are in `current`.
    pub fn template_with_metadata_of(&self, current: &Value) -> Value {
        let mut template = self.template.clone();
        template.map_at(&[]).insert("metadata".into(), current["metadata"].clone());
        for marks in Marks::BOTH {
            template.retain_marks(marks, |key| !is_authored(key));
            for (key, value) in self.template.marks(marks).iter().filter(|(key, _)| is_authored(key)) {
                template.set_mark(marks, key, value);
            }
        }
        template.map_at(&["metadata"]).insert("generation".into(), self.template.generation().into());
        // They say which of this revision's fields the hub defaulted.
        template.set_or_omit_at(&["metadata", "managedFields"], self.template["metadata"]["managedFields"].clone());
        template
    }
}
