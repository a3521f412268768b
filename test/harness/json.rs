//! Reading, extending and matching JSON objects.

use serde_json::{Value, json};

pub(crate) trait Json {
    /// A copy with a merge patch applied.
    fn with(&self, patch: Value) -> Value;
    fn with_spec(&self, spec: Value) -> Value;
    fn with_labels(&self, labels: Value) -> Value;
    fn with_annotations(&self, annotations: Value) -> Value;

    /// Whether this has all that `pattern` has. There, `null` means absent, and a list must match item for item.
    fn resembles(&self, pattern: &Value) -> bool;

    /// The string, or an empty one if this is not a string.
    fn text(&self) -> &str;
    /// The list's items, or none if this is not a list.
    fn items(&self) -> &[Value];

    fn name(&self) -> &str;
    fn namespace(&self) -> &str;
    /// Like `version`, it panics for an object that doesn't exist, so that two of those never compare equal.
    fn uid(&self) -> String;
    fn version(&self) -> String;
    fn label(&self, key: &str) -> &Value;
    fn annotation(&self, key: &str) -> &Value;
    fn condition(&self, name: &str) -> &Value;
    /// Whether the object exists and is not being deleted.
    fn is_alive(&self) -> bool;
}

impl Json for Value {
    fn with(&self, patch: Value) -> Value {
        let mut patched = self.clone();
        json_patch::merge(&mut patched, &patch);
        patched
    }

    fn with_spec(&self, spec: Value) -> Value {
        self.with(json!({"spec": spec}))
    }

    fn with_labels(&self, labels: Value) -> Value {
        self.with(json!({"metadata": {"labels": labels}}))
    }

    fn with_annotations(&self, annotations: Value) -> Value {
        self.with(json!({"metadata": {"annotations": annotations}}))
    }

    fn resembles(&self, pattern: &Value) -> bool {
        match pattern {
            Value::Object(fields) => fields.iter().all(|(key, field)| self[key].resembles(field)),
            Value::Array(items) => {
                self.items().len() == items.len() && self.items().iter().zip(items).all(|(it, item)| it.resembles(item))
            }
            _ => self == pattern,
        }
    }

    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn name(&self) -> &str {
        self["metadata"]["name"].text()
    }

    fn namespace(&self) -> &str {
        self["metadata"]["namespace"].text()
    }

    #[track_caller]
    fn uid(&self) -> String {
        self["metadata"]["uid"].as_str().expect("the object does not exist").into()
    }

    #[track_caller]
    fn version(&self) -> String {
        self["metadata"]["resourceVersion"].as_str().expect("the object does not exist").into()
    }

    fn label(&self, key: &str) -> &Value {
        &self["metadata"]["labels"][key]
    }

    fn annotation(&self, key: &str) -> &Value {
        &self["metadata"]["annotations"][key]
    }

    fn condition(&self, name: &str) -> &Value {
        let mut conditions = self["status"]["conditions"].items().iter();
        conditions.find(|condition| condition["type"] == name).unwrap_or(&Value::Null)
    }

    fn is_alive(&self) -> bool {
        !self.is_null() && self["metadata"]["deletionTimestamp"].is_null()
    }
}
