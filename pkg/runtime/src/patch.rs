//! JSON merge patches (RFC 7386). Writing only the difference keeps the fields that our types don't know.

use serde_json::{Map, Value};

/// The patch that turns `old` into `new`, if they differ.
pub fn between(old: &Value, new: &Value) -> Option<Value> {
    let (Value::Object(old), Value::Object(new)) = (old, new) else { return (old != new).then(|| new.clone()) };
    let removed = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let changed = new
        .iter()
        .filter_map(|(key, value)| Some((key.clone(), between(old.get(key).unwrap_or(&Value::Null), value)?)));
    let patch: Map<String, Value> = removed.chain(changed).collect();
    (!patch.is_empty()).then_some(Value::Object(patch))
}

/// Makes `patch` fail with a conflict unless the object is still at `resource_version`.
pub fn guarded(mut patch: Value, resource_version: &str) -> Value {
    if let Some(fields) = patch.as_object_mut()
        && let Value::Object(metadata) = fields.entry("metadata").or_insert_with(|| Map::new().into())
    {
        metadata.insert("resourceVersion".into(), resource_version.into());
    }
    patch
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_difference_is_sent() {
        let old = json!({"same": 1, "gone": 1, "map": {"same": 1, "edited": 1}, "list": [1, 2]});
        let new = json!({"same": 1, "new": {}, "map": {"same": 1, "edited": 2}, "list": [1]});
        assert_eq!(between(&old, &new), Some(json!({"gone": null, "new": {}, "map": {"edited": 2}, "list": [1]})));
        assert_eq!(between(&old, &old), None);
    }
}
