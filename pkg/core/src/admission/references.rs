//! What a policy names on the hub. A name that stands for nothing is legal, and most often a typing mistake.

use serde_json::Value;

use crate::object::{Gvk, ObjectExt};

#[derive(Debug, PartialEq, Eq)]
pub struct Mention<T> {
    pub field: String,
    pub named: T,
}

pub fn kinds_selected(policy: &Value) -> Vec<Mention<Gvk>> {
    let selectors = policy.at(&["spec", "resourceSelectors"]).as_array().into_iter().flatten().enumerate();
    selectors
        .map(|(index, selector)| Mention { field: format!("spec.resourceSelectors[{index}]"), named: selector.gvk() })
        .collect()
}

/// In affinities, weights, suspensions and targets alike.
pub fn clusters_named(policy: &Value) -> Vec<Mention<&str>> {
    let mut found = Vec::new();
    collect(&policy["spec"], "spec", &mut found);
    found
}

fn collect<'a>(value: &'a Value, field: &str, found: &mut Vec<Mention<&'a str>>) {
    for (index, entry) in value.as_array().into_iter().flatten().enumerate() {
        collect(entry, &format!("{field}[{index}]"), found);
    }
    for (key, value) in value.as_object().into_iter().flatten() {
        let field = format!("{field}.{key}");
        match (key.as_str(), value) {
            // Their values are the user's own JSON.
            ("overriders", _) => {}
            ("clusterNames" | "exclude", Value::Array(names)) => {
                let names = names.iter().filter_map(Value::as_str);
                found.extend(names.map(|named| Mention { field: field.clone(), named }));
            }
            _ => collect(value, &field, found),
        }
    }
}
