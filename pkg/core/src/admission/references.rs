//! The kinds and clusters that a policy refers to. A name that matches nothing is legal, but most often a typo.

use serde_json::Value;

use crate::object::{Gvk, ObjectExt};

/// A kind or a cluster name, and the path of the policy field that holds it.
#[derive(Debug, PartialEq, Eq)]
pub struct PolicyReference<T> {
    pub field: String,
    pub named: T,
}

pub fn kinds_selected(policy: &Value) -> Vec<PolicyReference<Gvk>> {
    let selectors = policy.at(&["spec", "resourceSelectors"]).as_array().into_iter().flatten().enumerate();
    selectors
        .map(|(index, selector)| PolicyReference {
            field: format!("spec.resourceSelectors[{index}]"),
            named: selector.gvk(),
        })
        .collect()
}

/// Every cluster name in a policy, whether in an affinity, a weight, a suspension or an override's target.
pub fn clusters_named(policy: &Value) -> Vec<PolicyReference<&str>> {
    let mut found = Vec::new();
    collect(&policy["spec"], "spec", &mut found);
    found
}

fn collect<'a>(value: &'a Value, field: &str, found: &mut Vec<PolicyReference<&'a str>>) {
    for (index, entry) in value.as_array().into_iter().flatten().enumerate() {
        collect(entry, &format!("{field}[{index}]"), found);
    }
    for (key, value) in value.as_object().into_iter().flatten() {
        let field = format!("{field}.{key}");
        match (key.as_str(), value) {
            // An overrider holds the user's own JSON, where these keys could mean anything.
            ("overriders", _) => {}
            ("clusterNames" | "exclude", Value::Array(names)) => {
                let names = names.iter().filter_map(Value::as_str);
                found.extend(names.map(|named| PolicyReference { field: field.clone(), named }));
            }
            _ => collect(value, &field, found),
        }
    }
}
