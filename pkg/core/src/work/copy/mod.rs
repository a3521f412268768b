//! A manifest and its copy in a member: who owns the copy, which of its fields an update keeps, and whether it is
//! current.

mod difference;
mod member_fields;
mod message;
mod mutations;
mod ownership;
mod record;
#[cfg(test)]
mod tests;

use keelson_api::keys::{annotation, label};
use serde_json::{Value, json};

pub use self::{
    difference::{differences, first_difference},
    member_fields::{includes_content, needs_managed_fields, with_member_fields},
    message::{explain_refusal, redact},
    mutations::Mutations,
    ownership::{FIELD_MANAGER, with_updates_adopted},
    record::{ApplyRecord, ApplyRecords},
};
use crate::{
    object::{Marks, ObjectExt, prune::prune},
    policy::claim::Claim,
    work::render::managed_list,
};

const OWN_LABELS: [&str; 4] = [label::MANAGED, label::WORK_ID, label::BINDING_ID, label::CLUSTER_BINDING_ID];
const OWN_ANNOTATIONS: [&str; 9] = [
    annotation::BINDING_NAMESPACE,
    annotation::BINDING_NAME,
    annotation::CLUSTER_BINDING_NAME,
    annotation::WORK_NAMESPACE,
    annotation::WORK_NAME,
    annotation::CONFLICT_RESOLUTION,
    annotation::TEMPLATE_GENERATION,
    annotation::MANAGED_LABELS,
    annotation::MANAGED_ANNOTATIONS,
];

pub fn is_managed(object: &Value) -> bool {
    object.label(label::MANAGED) == Some("true")
}

/// Whether `manifest` may be written over an object that the member already has.
pub fn may_overwrite(manifest: &Value, existing: &Value) -> bool {
    let origin = existing.annotation(annotation::TEMPLATE_UID).filter(|uid| !uid.is_empty());
    let awaits_adoption = existing.annotation(annotation::WORK_NAME).is_none()
        && origin.is_some_and(|uid| manifest.annotation(annotation::TEMPLATE_UID) == Some(uid));
    is_managed(existing) || awaits_adoption || manifest.annotation(annotation::CONFLICT_RESOLUTION) == Some("overwrite")
}

/// Whether withdrawing `manifest` may touch `existing`. The managed label alone could be another Work's, or another hub's.
pub fn belongs_to(manifest: &Value, existing: &Value) -> bool {
    let agrees =
        |key| manifest.annotation(key).zip(existing.annotation(key)).is_none_or(|(ours, theirs)| ours == theirs);
    is_managed(existing) && agrees(annotation::WORK_NAME) && agrees(annotation::TEMPLATE_UID)
}

/// Whether `existing` was last written from this very Work, and not from an earlier one of the same name.
pub fn came_from(manifest: &Value, existing: &Value) -> bool {
    is_managed(existing) && manifest.label(label::WORK_ID).is_none_or(|id| existing.label(label::WORK_ID) == Some(id))
}

/// The manifest, plus what belongs to the member whatever the kind. The interpreter's Retain runs on the result.
pub fn merge(manifest: &Value, existing: &Value) -> Value {
    let mut merged = manifest.clone();
    for marks in Marks::BOTH {
        let from_hub: Vec<&str> = existing.annotation(managed_list(marks)).unwrap_or_default().split(',').collect();
        for (key, value) in existing.marks(marks) {
            if !from_hub.contains(&key.as_str()) && manifest.mark(marks, &key).is_none() {
                merged.set_mark(marks, &key, &value);
            }
        }
    }
    for field in ["resourceVersion", "finalizers", "ownerReferences"] {
        if let Some(value) = existing["metadata"].get(field) {
            merged.map_at(&["metadata"]).insert(field.into(), value.clone());
        }
    }
    merged
}

/// Prepares `desired` to replace `existing`, whatever a Retain rule did to it.
pub fn prepare_update(desired: &mut Value, existing: &Value) {
    for field in ["resourceVersion", "uid"] {
        desired.map_at(&["metadata"]).insert(field.into(), existing["metadata"][field].clone());
    }
    // For a kind with no status subresource, an update without the status would erase it.
    if let Some(status) = existing.get("status") {
        desired.map_at(&[]).entry("status").or_insert_with(|| status.clone());
    }
}

/// An object without what servers, kubectl and the control plane write on it for their own use.
pub fn user_content(mut object: Value) -> Value {
    prune(&mut object);
    let bookkeeping = [annotation::TEMPLATE_UID, annotation::LAST_APPLIED];
    object.retain_marks(Marks::Labels, |key| {
        !OWN_LABELS.contains(&key) && !Claim::LABELS.contains(&key) && key != label::PRESERVED
    });
    object.retain_marks(Marks::Annotations, |key| {
        !OWN_ANNOTATIONS.contains(&key) && !Claim::ANNOTATIONS.contains(&key) && !bookkeeping.contains(&key)
    });
    object
}

/// What becomes of a copy that outlives its Work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// The copy belongs to the member from now on.
    Permanently,
    /// The cluster is leaving. The copy keeps its template's UID, by which it is adopted again if the cluster rejoins.
    UntilRejoin,
    /// The template still exists. The copy keeps its UID too, and is adopted again if it is placed there again.
    UntilWanted,
}

/// The merge patch that takes the control plane's labels and annotations off a copy.
pub fn release(how: Release) -> Value {
    let origin = (how == Release::Permanently).then_some(annotation::TEMPLATE_UID);
    let mut labels: Value = OWN_LABELS.into_iter().chain(Claim::LABELS).map(|key| (key, Value::Null)).collect();
    if how != Release::UntilRejoin {
        labels.set_at(&[label::PRESERVED], "true");
    }
    let annotations: Value =
        OWN_ANNOTATIONS.into_iter().chain(Claim::ANNOTATIONS).chain(origin).map(|key| (key, Value::Null)).collect();
    json!({"metadata": {"labels": labels, "annotations": annotations}})
}
