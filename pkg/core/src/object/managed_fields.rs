//! Reads from `managedFields` whether some client wrote a field.
//!
//! An API server credits a request's fields to its client after it has filled in the schema's fixed defaults, and before
//! admission and allocation. So a field that nobody owns is one that the server chose.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Map, Value};

use super::ObjectExt;

/// What the clients own at and below one place in an object: a node of each one's `fieldsV1`.
#[derive(Clone, Debug, Default)]
pub struct Owners<'a>(Vec<&'a Value>);

impl<'a> Owners<'a> {
    /// `None` if the entries can't tell who owns what: the server doesn't track this object, or a client wrote through
    /// a version of the kind in which the fields have other names.
    pub fn of(object: &Value, entries: &'a [Value]) -> Option<Self> {
        let is_tracked = entries.iter().any(|entry| entry.str_at(&["subresource"]).is_empty());
        let is_readable = |entry: &Value| {
            let is_content = |(step, _): &(&String, &Value)| !matches!(step.as_str(), "f:metadata" | "f:status");
            let mut content = entry["fieldsV1"].as_object().into_iter().flatten().filter(is_content);
            entry.api_version() == object.api_version() || content.all(|(step, node)| has_fields(object, step, node))
        };
        let nodes = entries.iter().map(|entry| &entry["fieldsV1"]);
        (is_tracked && entries.iter().all(is_readable)).then(|| Self(nodes.collect()))
    }

    /// The fields that were last written through this subresource.
    pub fn through(subresource: &str, entries: &'a [Value]) -> Self {
        let matching = entries.iter().filter(|entry| entry["subresource"] == subresource);
        Self(matching.map(|entry| &entry["fieldsV1"]).collect())
    }

    pub fn is_nobody(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the value is owned in one piece, which says nothing about its parts. That is so for an atomic list or
    /// map, and for one that was empty when it was written.
    pub fn is_atomic(&self) -> bool {
        !self.is_nobody() && self.children().all(|(step, _)| step == ".")
    }

    pub fn field(&self, name: &str) -> Self {
        let step = format!("f:{name}");
        Self(self.0.iter().filter_map(|node| node.get(&step)).collect())
    }

    /// The owners of a list's items.
    pub fn items(&self) -> ItemOwners<'a> {
        let mut items = ItemOwners::default();
        for (step, node) in self.children() {
            // The JSON in a step is parsed and printed again, because the server escapes more characters than we do.
            let key = match step.split_once(':') {
                Some(("k", key)) => serde_json::from_str::<Map<String, Value>>(key).ok().map(|key| {
                    items.key_fields.extend(key.keys().cloned());
                    Value::Object(key)
                }),
                Some(("v", value)) => serde_json::from_str(value).ok(),
                _ => None,
            };
            if let Some(key) = key {
                items.by_key.entry(key.to_string()).or_default().0.push(node);
            }
        }
        items
    }

    fn children(&self) -> impl Iterator<Item = (&'a String, &'a Value)> {
        self.0.iter().copied().filter_map(Value::as_object).flatten()
    }
}

/// The owners of each item in a list that is not atomic.
#[derive(Default)]
pub struct ItemOwners<'a> {
    /// The fields that identify an item. Empty for a set of plain values.
    key_fields: BTreeSet<String>,
    by_key: HashMap<String, Owners<'a>>,
}

impl<'a> ItemOwners<'a> {
    /// What identifies the item within its list. `None` if no item is owned, since only an owned one shows that.
    pub fn key_of(&self, item: &Value) -> Option<String> {
        if self.by_key.is_empty() {
            return None;
        }
        if self.key_fields.is_empty() {
            return Some(item.to_string());
        }
        let key: BTreeMap<_, _> = self.key_fields.iter().filter_map(|field| Some((field, item.get(field)?))).collect();
        serde_json::to_string(&key).ok()
    }

    pub fn of(&self, item: &Value) -> Owners<'a> {
        self.key_of(item).and_then(|key| self.by_key.get(&key)).cloned().unwrap_or_default()
    }
}

/// Whether `parent` has the field that `step` names, and all that `node` names below it.
fn has_fields(parent: &Value, step: &str, node: &Value) -> bool {
    let has_children = |value: &Value| {
        let mut children = node.as_object().into_iter().flatten();
        children.all(|(step, node)| has_fields(value, step, node))
    };
    match step.split_once(':') {
        Some(("f", name)) => parent.get(name).is_some_and(has_children),
        Some(("k", key)) => serde_json::from_str::<Map<String, Value>>(key).is_ok_and(|key| {
            let has_key = |item: &&Value| key.iter().all(|(field, value)| item[field] == *value);
            parent.list_at(&[]).iter().find(has_key).is_some_and(has_children)
        }),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn entry(version: &str, spec: Value) -> Value {
        json!({"apiVersion": version, "fieldsV1": {"f:spec": spec}})
    }

    #[test]
    fn an_item_is_found_by_its_key_however_the_server_spells_it() {
        let ports = json!({r#"k:{"protocol":"TCP","name":"a\u0026b"}"#: {".": {}, "f:port": {}}});
        let entries = [entry("v1", json!({"f:ports": ports, "f:tags": {r#"v:"x""#: {}}, "f:selector": {}}))];
        let spec = Owners::of(&json!({"apiVersion": "v1"}), &entries).unwrap().field("spec");
        let port = spec.field("ports").items().of(&json!({"name": "a&b", "protocol": "TCP", "port": 1}));
        assert!(!port.field("port").is_nobody() && port.field("nodePort").is_nobody());
        assert!(spec.field("ports").items().of(&json!({"name": "a&b", "protocol": "UDP"})).is_nobody());
        assert_eq!(["x", "y"].map(|tag| spec.field("tags").items().of(&json!(tag)).is_nobody()), [false, true]);
        assert_eq!(["selector", "ports", "other"].map(|name| spec.field(name).is_atomic()), [true, false, false]);
    }

    #[test]
    fn nothing_is_known_without_entries_or_with_those_of_a_different_schema() {
        let object = json!({"apiVersion": "v2", "spec": {"size": 1}});
        for (entries, is_known) in [
            (vec![], false),
            (vec![json!({"apiVersion": "v2", "subresource": "status", "fieldsV1": {}})], false),
            (vec![entry("v2", json!({"f:gone": {}}))], true),
            (vec![entry("v1", json!({".": {}, "f:size": {}}))], true),
            (vec![entry("v2", json!({})), entry("v1", json!({"f:count": {}}))], false),
        ] {
            assert_eq!(Owners::of(&object, &entries).is_some(), is_known, "{entries:?}");
        }
    }
}
