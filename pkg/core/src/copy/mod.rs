//! A manifest and its copy in a member: whose it is, what of it is kept, and whether it is current.

mod message;
mod record;
#[cfg(test)]
mod tests;

use keelson_api::keys::{annotation, label};
use serde_json::{Value, json};

pub use self::{
    message::{explain_refusal, redact},
    record::{Record, Records},
};
use crate::{
    claim::Claim,
    object::{Marks, ObjectExt},
    render::managed_list,
};

/// What a server stamps on every object.
const SERVER_METADATA: [&str; 8] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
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
    let agrees = |key| manifest.annotation(key).zip(existing.annotation(key)).is_none_or(|(ours, its)| ours == its);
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

/// Readies `desired` to replace `existing`, whatever a Retain rule did to it.
pub fn aim_at(desired: &mut Value, existing: &Value) {
    for field in ["resourceVersion", "uid"] {
        desired.map_at(&["metadata"]).insert(field.into(), existing["metadata"][field].clone());
    }
    // For a kind with no status subresource, an update without the status would erase it.
    if let Some(status) = existing.get("status") {
        desired.map_at(&[]).entry("status").or_insert_with(|| status.clone());
    }
}

/// The path of the first field, other than status and server metadata, in which the two differ. It holds no value.
pub fn first_difference(left: &Value, right: &Value) -> Option<String> {
    fn within(left: &Value, right: &Value, path: &str) -> Option<String> {
        let is_ignored = |key: &str| match path {
            "" => key == "status",
            "/metadata" => SERVER_METADATA.contains(&key),
            _ => false,
        };
        match (left, right) {
            _ if left == right => None,
            (Value::Object(ours), Value::Object(theirs)) => {
                let mut keys = ours.keys().chain(theirs.keys()).filter(|key| !is_ignored(key));
                keys.find_map(|key| match (ours.get(key), theirs.get(key)) {
                    (ours, theirs) if ours == theirs => None,
                    (Some(ours), Some(theirs)) => within(ours, theirs, &format!("{path}/{key}")),
                    _ => Some(format!("{path}/{key}")),
                })
            }
            (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
                let mut items = ours.iter().zip(theirs).enumerate();
                items.find_map(|(index, (ours, theirs))| within(ours, theirs, &format!("{path}/{index}")))
            }
            _ => Some(path.into()),
        }
    }
    within(left, right, "")
}

/// What becomes of a copy that outlives its Work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// It is the member's own from now on.
    ForGood,
    /// Its cluster is leaving. It keeps its template's UID, by which it is adopted again if the cluster rejoins.
    UntilRejoin,
}

/// The merge patch that takes the control plane's marks off a copy.
pub fn release(how: Release) -> Value {
    let labels = [label::MANAGED, label::WORK_ID, label::BINDING_ID, label::CLUSTER_BINDING_ID];
    let annotations = [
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
    let origin = (how == Release::ForGood).then_some(annotation::TEMPLATE_UID);
    let labels: Value = labels.into_iter().chain(Claim::LABELS).map(|key| (key, Value::Null)).collect();
    let annotations: Value =
        annotations.into_iter().chain(Claim::ANNOTATIONS).chain(origin).map(|key| (key, Value::Null)).collect();
    json!({"metadata": {"labels": labels, "annotations": annotations}})
}
