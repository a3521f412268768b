//! When a policy's rules reach a template: at once, or for a Lazy policy with the template's next edit.
//!
//! A restart sees no events, so "has the template changed?" is answered from what is stored.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::keys::{annotation, label};
use serde_json::Value;

use super::{Claim, Policy};
use crate::object::{Marks, ObjectExt, meta::MetaExt, names::digest};

/// Stored in place of the fingerprint of a template that was newer than its Lazy policy. It equals no fingerprint, so
/// the template counts as edited.
const NEWER: &str = "edited";

/// Whether a label or an annotation is part of what a template's author wrote, and not addressed to the control plane.
pub(crate) fn is_authored(key: &str) -> bool {
    key == label::SKIP_AUTO_PROPAGATION || !(key.contains(".karmada.io") || key == annotation::FINGERPRINT)
}

/// A digest of what the template's author controls. The digest is stored, so it must never change for the same input.
pub fn fingerprint(template: &Value) -> String {
    let marks = Marks::BOTH.map(|marks| {
        let entries = template.at(&["metadata", marks.field()]).as_object().into_iter().flatten();
        entries.filter(|(key, _)| is_authored(key)).collect::<BTreeMap<_, _>>()
    });
    let fields = template.as_object().into_iter().flatten();
    let body: BTreeMap<_, _> = fields.filter(|(key, _)| !matches!(key.as_str(), "metadata" | "status")).collect();
    digest(&serde_json::to_vec(&(marks, body)).unwrap_or_default())
}

/// The value of the annotation that remembers a Lazy policy's resourceVersion from before the manager's own write to
/// it. Without it, that write would make the policy look newer than its templates.
pub fn authored_version(policy: &ObjectMeta) -> String {
    format!("{}{}", revision_prefix(policy), policy.resource_version.as_deref().unwrap_or_default())
}

fn revision_prefix(policy: &ObjectMeta) -> String {
    format!("{}:{}:", policy.uid.as_deref().unwrap_or_default(), policy.generation.unwrap_or_default())
}

#[derive(Debug, PartialEq, Eq)]
pub struct Activation {
    /// Whether the binding takes the policy's rules now. If not, it keeps those it has, or isn't made.
    pub is_active: bool,
    /// The template's fingerprint annotation from now on.
    pub fingerprint_annotation: Option<String>,
}

pub fn activation(
    policy: &Policy,
    template: &ObjectMeta,
    fingerprint: &str,
    binding: Option<&ObjectMeta>,
) -> Activation {
    let old_value = template.annotation(annotation::FINGERPRINT);
    let is_claimed = Claim::read(template).as_ref() == Some(&policy.claim);
    // Dropping a stale annotation is not worth a write of its own.
    let kept_value = if is_claimed { old_value.map(str::to_owned) } else { None };
    if policy.validity.is_err() || policy.spec.activation_preference.is_none() {
        return Activation { is_active: policy.validity.is_ok(), fingerprint_annotation: kept_value };
    }
    if let Some(binding) = binding {
        let is_edited = binding.annotation(annotation::FINGERPRINT).is_some_and(|bound| bound != fingerprint);
        return Activation { is_active: is_edited, fingerprint_annotation: kept_value };
    }
    let value = match old_value {
        Some(value) if is_claimed || value == fingerprint => value,
        _ if !is_claimed && is_newer(template, &policy.stored.metadata) => NEWER,
        _ => fingerprint,
    };
    Activation { is_active: value != fingerprint, fingerprint_annotation: Some(value.into()) }
}

/// Whether the template was written after the policy. Timestamps have whole seconds, too coarse for objects applied
/// from one file. One etcd numbers the resourceVersions of all kinds, so those give the order.
fn is_newer(template: &ObjectMeta, policy: &ObjectMeta) -> bool {
    let authored =
        policy.annotation(annotation::AUTHORED_VERSION).and_then(|value| value.strip_prefix(&revision_prefix(policy)));
    let number = |version: Option<&str>| version?.parse::<u64>().ok();
    let versions =
        number(template.resource_version.as_deref()).zip(number(authored.or(policy.resource_version.as_deref())));
    (policy.generation == Some(1) && template.creation_timestamp > policy.creation_timestamp)
        || versions.is_some_and(|(template, policy)| template > policy)
}
