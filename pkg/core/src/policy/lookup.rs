//! Index terms that find the few policies that can select an object, however many policies there are.

use keelson_api::policy::ResourceSelector;

use crate::object::selector::Selectable;

const ANY: &str = "*";

fn term(api_version: &str, kind: &str, namespace: &str, qualifier: &str) -> String {
    format!("selects {api_version} {kind} {namespace} {qualifier}")
}

/// Whether selectors are indexed by a label that they require. An override can change labels before the next one is
/// matched, so override policies are not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByLabels {
    Yes,
    No,
}

/// The terms to index a policy under. `namespace` is empty for a cluster-scoped policy. A policy with no selectors
/// selects every object.
pub fn policy_terms(selectors: &[ResourceSelector], namespace: &str, by_labels: ByLabels) -> Vec<String> {
    if selectors.is_empty() {
        return vec![term(ANY, ANY, namespace, ANY)];
    }
    let term_of = |selector: &ResourceSelector| {
        let required = selector.label_selector.as_ref().and_then(|labels| labels.match_labels.first_key_value());
        let qualifier = match required {
            _ if !selector.name.is_empty() => format!("name {}", selector.name),
            Some((key, value)) if by_labels == ByLabels::Yes => format!("label {key}={value}"),
            _ => ANY.into(),
        };
        let namespace = if namespace.is_empty() { &selector.namespace } else { namespace };
        term(&selector.api_version, &selector.kind, namespace, &qualifier)
    };
    selectors.iter().map(term_of).collect()
}

/// Every policy that selects the object is indexed under one of these.
pub fn object_terms(object: &Selectable, by_labels: ByLabels) -> Vec<String> {
    let mut qualifiers = vec![ANY.into(), format!("name {}", object.name)];
    if by_labels == ByLabels::Yes {
        qualifiers.extend(object.labels.iter().map(|(key, value)| format!("label {key}={value}")));
    }
    let mut terms = Vec::new();
    for namespace in std::iter::once("").chain(Some(object.namespace).filter(|namespace| !namespace.is_empty())) {
        terms.push(term(ANY, ANY, namespace, ANY));
        terms.extend(qualifiers.iter().map(|qualifier| term(object.api_version, object.kind, namespace, qualifier)));
    }
    terms
}

#[cfg(test)]
mod tests {
    use keelson_api::meta::LabelSelector;
    use proptest::{collection::btree_map, option, prelude::*};

    use super::*;
    use crate::object::selector::specificity;

    proptest! {
        #[test]
        fn no_policy_that_selects_an_object_is_missed(
            (policy_namespace, namespace, name) in ("[ab]?", "[ab]?", "[ab]?"),
            required in option::of(btree_map("[ab]", "[ab]", 0..3)),
            (object_namespace, object_name, labels) in ("[ab]?", "[ab]", btree_map("[ab]", "[ab]", 0..3)),
        ) {
            let label_selector = required.map(|match_labels| LabelSelector { match_labels, ..Default::default() });
            let selectors = [ResourceSelector { api_version: "v1".into(), kind: "Pod".into(), namespace, name, label_selector }];
            let object = Selectable { api_version: "v1", kind: "Pod", namespace: &object_namespace, name: &object_name, labels };
            let selects = specificity(&selectors, Some(policy_namespace.as_str()).filter(|namespace| !namespace.is_empty()), &object).is_some();
            for by_labels in [ByLabels::Yes, ByLabels::No] {
                let probes = object_terms(&object, by_labels);
                prop_assert!(!selects || policy_terms(&selectors, &policy_namespace, by_labels).iter().any(|term| probes.contains(term)));
            }
        }
    }
}
