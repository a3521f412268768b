//! Masks a Secret's values in a diff, while still showing which of them change.

use keelson_core::object::ObjectExt;
use serde_json::Value;

pub(crate) fn mask_values(before: &mut Option<Value>, after: &mut Option<Value>) {
    let old = before.clone().unwrap_or_default();
    let new = after.clone().unwrap_or_default();
    for (object, other, label) in [(before, &new, "before"), (after, &old, "after")] {
        let Some(secret) = object.as_mut().filter(|object| object.group_kind() == ("", "Secret")) else { continue };
        let mask = |value: &mut Value, counterpart: &Value| {
            *value = if counterpart.is_null() || counterpart == value {
                "***".into()
            } else {
                format!("*** ({label})").into()
            };
        };
        for field in ["data", "stringData"] {
            match secret.get_mut(field) {
                Some(Value::Object(entries)) => {
                    entries.iter_mut().for_each(|(key, value)| mask(value, &other[field][key]))
                }
                Some(Value::Null) | None => {}
                Some(malformed) => mask(malformed, &other[field]),
            }
        }
        // Tools keep a copy of what they applied in an annotation, and kubectl is not the only one.
        let is_copy = |key: &str| key.contains("applied") || key.contains("original");
        let annotations =
            secret.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut).into_iter().flatten();
        for (key, value) in annotations.filter(|(key, _)| is_copy(key)) {
            mask(value, &other["metadata"]["annotations"][key]);
        }
    }
}

#[cfg(test)]
mod tests {
    use keelson_api::keys::annotation;
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_fact_of_a_change_shows() {
        let secret = |data: Value, last_applied: &str| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"annotations": {annotation::LAST_APPLIED: last_applied}}, "data": data});
        let mut before = Some(secret(json!({"same": "1", "changed": "2", "gone": "3"}), "x"));
        let mut after = Some(secret(json!({"same": "1", "changed": "4", "new": "5"}), "y"));
        mask_values(&mut before, &mut after);
        assert_eq!(
            before,
            Some(secret(json!({"same": "***", "changed": "*** (before)", "gone": "***"}), "*** (before)"))
        );
        assert_eq!(after, Some(secret(json!({"same": "***", "changed": "*** (after)", "new": "***"}), "*** (after)")));
    }
}
