//! Typed metadata, without the `Option` around each map and list.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use keelson_api::meta::StringMap;
use serde::Deserialize;
use serde_json::Value;

use crate::object::ObjectExt;

/// An emptied map or list becomes absent, as it does on a server, so that equal metadata compares equal.
pub trait MetaExt {
    fn label(&self, key: &str) -> Option<&str>;
    fn annotation(&self, key: &str) -> Option<&str>;
    /// `None` removes the label.
    fn set_label(&mut self, key: &str, value: Option<&str>);
    /// `None` removes the annotation.
    fn set_annotation(&mut self, key: &str, value: Option<&str>);
    fn has_finalizer(&self, finalizer: &str) -> bool;
    fn add_finalizer(&mut self, finalizer: &str);
    fn remove_finalizer(&mut self, finalizer: &str);
    fn is_deleting(&self) -> bool;
    /// Empty for an object that is not stored yet.
    fn uid(&self) -> &str;
    fn controller(&self) -> Option<&OwnerReference>;
    /// Makes `owner` the controller, in place of any other.
    fn set_controller(&mut self, owner: &Value);
}

/// The metadata of a user's object.
pub fn of(object: &Value) -> ObjectMeta {
    ObjectMeta::deserialize(&object["metadata"]).unwrap_or_default()
}

/// Whether anything but the status changed between two versions of an object whose spec moves its generation.
pub fn is_edited(old: &ObjectMeta, new: &ObjectMeta) -> bool {
    old.uid != new.uid
        || old.generation != new.generation
        || old.labels != new.labels
        || old.annotations != new.annotations
        || old.finalizers != new.finalizers
        || old.owner_references != new.owner_references
        || old.deletion_timestamp != new.deletion_timestamp
}

fn set(map: &mut Option<StringMap>, key: &str, value: Option<&str>) {
    match value {
        Some(value) => drop(map.get_or_insert_default().insert(key.into(), value.into())),
        None => drop(map.take_if(|map| map.remove(key).is_some() && map.is_empty())),
    }
}

impl MetaExt for ObjectMeta {
    fn label(&self, key: &str) -> Option<&str> {
        self.labels.as_ref()?.get(key).map(String::as_str)
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.as_ref()?.get(key).map(String::as_str)
    }

    fn set_label(&mut self, key: &str, value: Option<&str>) {
        set(&mut self.labels, key, value);
    }

    fn set_annotation(&mut self, key: &str, value: Option<&str>) {
        set(&mut self.annotations, key, value);
    }

    fn has_finalizer(&self, finalizer: &str) -> bool {
        self.finalizers.iter().flatten().any(|other| other == finalizer)
    }

    fn add_finalizer(&mut self, finalizer: &str) {
        if !self.has_finalizer(finalizer) {
            self.finalizers.get_or_insert_default().push(finalizer.into());
        }
    }

    fn remove_finalizer(&mut self, finalizer: &str) {
        self.finalizers.take_if(|finalizers| {
            finalizers.retain(|other| other != finalizer);
            finalizers.is_empty()
        });
    }

    fn is_deleting(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    fn uid(&self) -> &str {
        self.uid.as_deref().unwrap_or_default()
    }

    fn controller(&self) -> Option<&OwnerReference> {
        self.owner_references.iter().flatten().find(|owner| owner.controller == Some(true))
    }

    fn set_controller(&mut self, owner: &Value) {
        if self.controller().is_some_and(|old| old.uid == owner.uid() && old.api_version == owner.api_version()) {
            return;
        }
        let owners = self.owner_references.get_or_insert_default();
        owners.retain(|other| other.controller != Some(true));
        owners.push(OwnerReference {
            api_version: owner.api_version().into(),
            kind: owner.kind().into(),
            name: owner.name().into(),
            uid: owner.uid().into(),
            controller: Some(true),
            block_owner_deletion: Some(true),
        });
    }
}
