//! What `kubectl apply` makes of a stored object: the file's fields are set, those that the last file had and this one
//! lacks are removed, and the rest stay.

use keelson_api::keys::annotation::LAST_APPLIED;
use keelson_core::object::{Marks, ObjectExt};
use serde_json::Value;

/// The lists of Kubernetes' own kinds that are merged entry by entry, and the fields that can name an entry.
const KEYED_LISTS: &[(&[&str], &[&str])] = &[
    (&["containers", "initContainers", "ephemeralContainers", "env", "volumes", "imagePullSecrets"], &["name"]),
    (&["secrets", "webhooks", "matchConditions", "resourceClaims", "schedulingGates"], &["name"]),
    (&["ports"], &["containerPort", "port"]),
    (&["volumeMounts"], &["mountPath"]),
    (&["volumeDevices"], &["devicePath"]),
    (&["hostAliases"], &["ip"]),
    (&["topologySpreadConstraints"], &["topologyKey"]),
    (&["ownerReferences"], &["uid"]),
];

/// Adds the last-applied-configuration annotation, as `kubectl apply` does.
pub(super) fn with_last_applied(mut file: Value) -> Value {
    file.map_at(&["metadata", "annotations"]).remove(LAST_APPLIED);
    let note = format!("{file}\n");
    file.set_mark(Marks::Annotations, LAST_APPLIED, &note);
    file
}

/// The three-way merge of the file, the stored object, and the last applied configuration.
pub(super) fn three_way_merge(file: &Value, mut stored: Value) -> Value {
    let parse = |object: &Value| serde_json::from_str::<Value>(object.annotation(LAST_APPLIED)?).ok();
    let last = parse(&stored).unwrap_or_default();
    let mut file = file.clone();
    // An equivalent annotation is kept as it is stored. kubectl escapes more characters than serde does, and the
    // difference would count as an edit.
    if let Some(note) = stored.annotation(LAST_APPLIED)
        && parse(&file).as_ref() == Some(&last)
    {
        file.set_mark(Marks::Annotations, LAST_APPLIED, note);
    }
    let has_keyed_lists = matches!(
        file.group_kind(),
        ("", "Pod" | "PodTemplate" | "ReplicationController" | "Service" | "ServiceAccount")
            | ("apps" | "batch" | "admissionregistration.k8s.io", _)
    );
    Merger { has_keyed_lists }.merge("", &mut stored, &last, &file);
    stored
}

#[derive(Clone, Copy)]
struct Merger {
    has_keyed_lists: bool,
}

impl Merger {
    fn merge(self, field: &str, stored: &mut Value, last: &Value, file: &Value) {
        match (file, &mut *stored) {
            (Value::Object(fields), _) => {
                // A volume has one source, and a strategy has the settings of one type. So in Kubernetes' own kinds,
                // they lose every field that the file lacks.
                let changes_type = field == "strategy" && !file["type"].is_null() && file["type"] != stored["type"];
                let is_exclusive = self.has_keyed_lists && (field == "volumes" || changes_type);
                let map = stored.map_at(&[]);
                map.retain(|key, _| fields.contains_key(key) || (!is_exclusive && last.get(key).is_none()));
                for (key, value) in fields {
                    match value {
                        Value::Null => drop(map.remove(key)),
                        _ => self.merge(key, map.entry(key).or_insert(Value::Null), &last[key], value),
                    }
                }
            }
            (Value::Array(entries), Value::Array(known)) if let Some(key) = self.key_of(field, entries) => {
                let earlier =
                    |entry: &Value| last.as_array().into_iter().flatten().find(|other| other[key] == entry[key]);
                let mut rest = std::mem::take(known);
                for entry in entries {
                    let position = rest.iter().position(|other| other[key] == entry[key]);
                    let mut merged = position.map(|index| rest.remove(index)).unwrap_or_default();
                    self.merge(field, &mut merged, earlier(entry).unwrap_or(&Value::Null), entry);
                    known.push(merged);
                }
                known.extend(rest.into_iter().filter(|entry| earlier(entry).is_none()));
            }
            _ => *stored = file.clone(),
        }
    }

    fn key_of(self, field: &str, entries: &[Value]) -> Option<&'static str> {
        let (_, keys) = KEYED_LISTS.iter().find(|(lists, _)| self.has_keyed_lists && lists.contains(&field))?;
        keys.iter().copied().find(|key| entries.iter().all(|entry| entry.get(key).is_some()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_file_removes_only_what_the_last_one_set() {
        let object =
            |api_version: &str, spec: Value| json!({"apiVersion": api_version, "kind": "Deployment", "spec": spec});
        let last = json!({"paused": true, "containers": [{"name": "a", "args": ["1"]}, {"name": "dropped"}]});
        let live = json!({
            "paused": true, "replicas": 7, "strategy": {"type": "RollingUpdate", "rollingUpdate": {}},
            "containers": [{"name": "injected"}, {"name": "a", "args": ["1"], "tty": true}, {"name": "dropped"}],
        });
        let file = json!({"strategy": {"type": "Recreate"}, "containers": [{"name": "a", "image": "new"}]});
        for (api_version, strategy, containers) in [
            (
                "apps/v1",
                json!({"type": "Recreate"}),
                json!([{"name": "a", "image": "new", "tty": true}, {"name": "injected"}]),
            ),
            ("example.com/v1", json!({"type": "Recreate", "rollingUpdate": {}}), file["containers"].clone()),
        ] {
            let mut stored = with_last_applied(object(api_version, last.clone()));
            stored["spec"] = live.clone();
            let merged = three_way_merge(&with_last_applied(object(api_version, file.clone())), stored);
            assert_eq!(merged["spec"], json!({"replicas": 7, "strategy": strategy, "containers": containers}));
        }
    }
}
