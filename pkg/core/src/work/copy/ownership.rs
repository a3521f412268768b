//! Converts a copy's `managedFields` when Keelson changes from whole updates to server-side apply.

use serde_json::Value;

use crate::object::ObjectExt;

/// Keelson's field manager. A server derives the same name from the User-Agent of a creation or an update.
pub const FIELD_MANAGER: &str = "keelson";
const CONTROL_PLANE_MANAGERS: [&str; 3] = [FIELD_MANAGER, "karmada-controller-manager", "karmada-agent"];

/// The entries, with what a control plane wrote by a creation or an update credited to our applies. An apply removes
/// only the fields that an earlier apply set. `None` if there is nothing to adopt.
pub fn with_updates_adopted(entries: &[Value]) -> Option<Vec<Value>> {
    let is_ours = |entry: &Value| {
        CONTROL_PLANE_MANAGERS.contains(&entry.str_at(&["manager"])) && entry.str_at(&["subresource"]).is_empty()
    };
    let (ours, mut entries): (Vec<_>, Vec<_>) = entries.iter().cloned().partition(is_ours);
    let mut merged = ours.iter().rfind(|entry| entry["operation"] == "Update")?.clone();
    let fields = merged.map_at(&[]);
    fields.extend([("manager".into(), FIELD_MANAGER.into()), ("operation".into(), "Apply".into())]);
    ours.iter().for_each(|entry| merge_field_sets(fields.entry("fieldsV1").or_insert(Value::Null), &entry["fieldsV1"]));
    entries.push(merged);
    Some(entries)
}

/// Adds the fields of `other` to `set`. A field with no children is owned as a whole, and one that has children says so
/// with a `.`.
fn merge_field_sets(set: &mut Value, other: &Value) {
    let set = set.map_at(&[]);
    for (key, children) in other.as_object().into_iter().flatten() {
        let Some(known) = set.get_mut(key) else {
            set.insert(key.clone(), children.clone());
            continue;
        };
        let is_leaf = |node: &Value| node.as_object().is_none_or(|children| children.is_empty());
        if is_leaf(known) != is_leaf(children) {
            known.map_at(&["."]);
        }
        merge_field_sets(known, children);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_control_planes_updates_become_one_apply_and_other_owners_stay() {
        let entry = |manager: &str, operation: &str, data: Value| json!({"manager": manager, "operation": operation, "fieldsV1": {"f:data": data}});
        let local = entry("kubectl", "Update", json!({"f:local": {}}));
        let entries = [
            entry("karmada-controller-manager", "Update", json!({})),
            local.clone(),
            entry("keelson", "Apply", json!({"f:a": {}})),
            entry("keelson", "Update", json!({"f:b": {}})),
        ];
        let adopted = with_updates_adopted(&entries).unwrap();
        assert_eq!(adopted, [local, entry("keelson", "Apply", json!({".": {}, "f:a": {}, "f:b": {}}))]);
        assert_eq!(with_updates_adopted(&adopted), None);
    }
}
