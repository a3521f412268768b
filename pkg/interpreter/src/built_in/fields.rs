//! The conventions of Kubernetes' JSON, in which a zero value and an absent one mean the same.

use keelson_core::object::ObjectExt;
use serde_json::Value;

/// An ill-typed field reads as an absent one.
pub(crate) trait Fields: ObjectExt {
    fn integer(&self, field: &str) -> i64 {
        self.at(&[field]).as_i64().unwrap_or_default()
    }

    /// Within `0..=i32::MAX`.
    fn count(&self, field: &str) -> i32 {
        i32::try_from(self.integer(field).max(0)).unwrap_or(i32::MAX)
    }

    /// `spec.replicas`, which Kubernetes defaults to 1.
    fn size(&self) -> i32 {
        let spec = self.at(&["spec"]);
        if spec["replicas"].is_null() { 1 } else { spec.count("replicas") }
    }

    fn list_at(&self, path: &[&str]) -> &[Value] {
        self.at(path).as_array().map_or(&[], Vec::as_slice)
    }

    /// The entry of a list whose `name` is that of `like`.
    fn namesake(&self, list: &[&str], like: &Value) -> Option<&Value> {
        self.list_at(list).iter().find(|entry| entry.str_at(&["name"]) == like.str_at(&["name"]))
    }

    /// One of a status's conditions.
    fn condition(&self, name: &str) -> Option<&Value> {
        self.list_at(&["conditions"]).iter().find(|condition| condition["type"] == name)
    }

    fn holds(&self, name: &str) -> bool {
        self.condition(name).is_some_and(|condition| condition["status"] == "True")
    }

    /// Null, zero, or an empty string, list or map.
    fn is_zero(&self) -> bool {
        match self.json() {
            Value::Null => true,
            Value::Bool(flag) => !flag,
            Value::Number(number) => number.as_i64() == Some(0),
            Value::String(text) => text.is_empty(),
            Value::Array(list) => list.is_empty(),
            Value::Object(map) => map.is_empty(),
        }
    }

    fn set(&mut self, field: &str, value: impl Into<Value>) {
        self.map_at(&[]).insert(field.into(), value.into());
    }

    /// Writes a field as an API server returns one that is tagged `omitempty`.
    fn set_or_omit(&mut self, field: &str, value: impl Into<Value>) {
        let value = value.into();
        if value.is_zero() {
            self.remove_at(&[field]);
        } else {
            self.set(field, value);
        }
    }
}

impl Fields for Value {}
