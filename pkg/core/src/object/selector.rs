//! Which objects and clusters a policy selects.

use std::slice;

use keelson_api::{
    cluster::{Cluster, ClusterSpec},
    meta::{LabelSelector, Requirement, StringMap},
    policy::{ClusterAffinity, ResourceSelector},
};
use serde_json::Value;

use crate::{
    envelope,
    object::{Marks, ObjectExt, syntax},
};

/// What a resource selector can see of an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selectable<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    /// Empty for a cluster-scoped object.
    pub namespace: &'a str,
    pub name: &'a str,
    pub labels: StringMap,
}

impl<'a> Selectable<'a> {
    /// An envelope is seen as the object that it holds.
    pub fn of(template: &'a Value) -> Self {
        let object = envelope::contents(template);
        Self {
            api_version: object.api_version(),
            kind: object.kind(),
            namespace: template.namespace(),
            name: object.name(),
            labels: object.marks(Marks::Labels),
        }
    }

    /// A namespaced policy reaches only its own namespace, whatever its selectors say.
    pub(crate) fn is_within(&self, policy_namespace: Option<&str>) -> bool {
        policy_namespace.is_none_or(|namespace| !namespace.is_empty() && namespace == self.namespace)
    }
}

/// How specific the selector is that matches an object, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Specificity {
    All,
    Labels,
    Name,
}

/// The most specific match among a policy's selectors, if any matches.
pub fn specificity(
    selectors: &[ResourceSelector],
    policy_namespace: Option<&str>,
    object: &Selectable,
) -> Option<Specificity> {
    if !object.is_within(policy_namespace) {
        return None;
    }
    selectors
        .iter()
        .filter(|selector| selector.kind == object.kind && selector.api_version == object.api_version)
        .filter(|selector| selector.namespace.is_empty() || selector.namespace == object.namespace)
        .filter_map(|selector| match (selector.name.as_str(), &selector.label_selector) {
            ("", None) => Some(Specificity::All),
            ("", Some(labels)) => labels_match(labels, &object.labels).then_some(Specificity::Labels),
            (name, _) => (name == object.name).then_some(Specificity::Name),
        })
        .max()
}

/// An invalid selector matches nothing.
pub fn labels_match(selector: &LabelSelector, labels: &StringMap) -> bool {
    let values = |key| labels.get(key).map(slice::from_ref).unwrap_or_default();
    selector.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
        && selector
            .match_expressions
            .iter()
            .all(|requirement| requirement_matches(requirement, values(&requirement.key)))
        && label_selector_error(selector).is_none()
}

/// Parses a selector as kubectl's `-l` takes it: `a=b`, `a!=b`, `a in (b,c)`, `a notin (b,c)`, `a` and `!a`, joined by
/// commas. `None` if it is malformed.
pub fn parse(text: &str) -> Option<LabelSelector> {
    let mut is_in_list = false;
    let terms = text.split(|c| {
        is_in_list = (is_in_list || c == '(') && c != ')';
        c == ',' && !is_in_list
    });
    let match_expressions = terms.map(|term| parse_requirement(term.trim())).collect::<Option<_>>()?;
    Some(LabelSelector { match_expressions, ..Default::default() }).filter(|it| label_selector_error(it).is_none())
}

fn parse_requirement(term: &str) -> Option<Requirement> {
    let (key, operator, values) = if let Some((head, list)) = term.split_once('(') {
        let values = list.strip_suffix(')')?.split(',').collect();
        match head.trim().split_once(char::is_whitespace).map(|(key, word)| (key, word.trim()))? {
            (key, "in") => (key, "In", values),
            (key, "notin") => (key, "NotIn", values),
            _ => return None,
        }
    } else if let Some((key, value)) = term.split_once("!=") {
        (key, "NotIn", vec![value])
    } else if let Some((key, value)) = term.split_once("==").or_else(|| term.split_once('=')) {
        (key, "In", vec![value])
    } else {
        term.strip_prefix('!').map_or((term, "Exists", Vec::new()), |key| (key, "DoesNotExist", Vec::new()))
    };
    let values = values.into_iter().map(|value| value.trim().into()).collect();
    Some(Requirement { key: key.trim().into(), operator: operator.into(), values })
}

pub fn cluster_matches(affinity: &ClusterAffinity, cluster: &Cluster) -> bool {
    let no_labels = StringMap::new();
    let labels = cluster.metadata.labels.as_ref().unwrap_or(&no_labels);
    let mut fields = affinity.field_selector.iter().flat_map(|selector| &selector.match_expressions);
    admits_name(affinity, name_of(cluster))
        && affinity.label_selector.as_ref().is_none_or(|selector| labels_match(selector, labels))
        && fields.all(|requirement| field_matches(requirement, &cluster.spec))
}

pub fn name_of(cluster: &Cluster) -> &str {
    cluster.metadata.name.as_deref().unwrap_or_default()
}

/// Checks the part of an affinity that needs only the cluster's name.
pub(crate) fn admits_name(affinity: &ClusterAffinity, name: &str) -> bool {
    let lists = |names: &[String]| names.iter().any(|listed| listed == name);
    !lists(&affinity.exclude) && (affinity.cluster_names.is_empty() || lists(&affinity.cluster_names))
}

fn field_matches(requirement: &Requirement, cluster: &ClusterSpec) -> bool {
    fn if_set(value: &String) -> &[String] {
        if value.is_empty() { &[] } else { slice::from_ref(value) }
    }
    // Karmada tests the provider and the region as if they were labels, with a label's syntax. Zones are free text.
    let as_label = |values| requirement_matches(requirement, values) && requirement_error(requirement).is_none();
    match requirement.key.as_str() {
        "zone" if cluster.zones.is_empty() => requirement_matches(requirement, if_set(&cluster.zone)),
        "zone" => requirement_matches(requirement, &cluster.zones),
        "provider" => as_label(if_set(&cluster.provider)),
        "region" => as_label(if_set(&cluster.region)),
        _ => as_label(&[]),
    }
}

fn requirement_matches(requirement: &Requirement, actual: &[String]) -> bool {
    let listed = || actual.iter().any(|value| requirement.values.contains(value));
    match requirement.operator.as_str() {
        "In" => listed(),
        "NotIn" => !listed(),
        "Exists" => !actual.is_empty(),
        "DoesNotExist" => actual.is_empty(),
        _ => false,
    }
}

/// The first key that makes a selector invalid, and why.
pub(crate) fn label_selector_error(selector: &LabelSelector) -> Option<(&str, &'static str)> {
    let labels = selector.match_labels.iter().map(|(key, value)| (key, label_error(key, slice::from_ref(value))));
    let expressions = selector.match_expressions.iter().map(|test| (&test.key, requirement_error(test)));
    labels.chain(expressions).find_map(|(key, problem)| Some((key.as_str(), problem?)))
}

fn requirement_error(requirement: &Requirement) -> Option<&'static str> {
    match (requirement.operator.as_str(), requirement.values.is_empty()) {
        ("In" | "NotIn", true) => Some("needs at least one value for In or NotIn"),
        ("Exists" | "DoesNotExist", false) => Some("can't have values with Exists or DoesNotExist"),
        ("In" | "NotIn" | "Exists" | "DoesNotExist", _) => label_error(&requirement.key, &requirement.values),
        _ => Some("needs one of the operators In, NotIn, Exists and DoesNotExist"),
    }
}

pub(crate) fn label_error(key: &str, values: &[String]) -> Option<&'static str> {
    if !syntax::is_label_key(key) {
        Some("is not a legal label key")
    } else if !values.iter().all(|value| syntax::is_label_value(value)) {
        Some("has a value that no label can have")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    fn test(key: &str, operator: &str, values: &[&str]) -> Value {
        json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]})
    }

    #[test]
    fn a_selector_is_parsed_as_kubectl_does() {
        let labels = StringMap::from([("app".into(), "shop".into())]);
        for (text, expected) in [
            ("app=shop", Some(true)),
            ("app == shop, !tier", Some(true)),
            ("app in (a, shop),tier notin (b),app", Some(true)),
            ("app!=shop", Some(false)),
            ("tier", Some(false)),
            ("app in (a", None),
            ("app=a b", None),
            ("", None),
        ] {
            assert_eq!(parse(text).map(|selector| labels_match(&selector, &labels)), expected, "{text}");
        }
    }

    #[test]
    fn label_selectors_follow_kubernetes_and_invalid_ones_match_nothing() {
        let labels = from_value(json!({"env": "prod"})).unwrap();
        for (selector, expected) in [
            (json!({}), true),
            (json!({"matchLabels": {"env": "prod"}}), true),
            (json!({"matchLabels": {"env": "prod", "tier": ""}}), false),
            (test("env", "In", &["dev", "prod"]), true),
            (test("env", "NotIn", &["prod"]), false),
            (test("tier", "NotIn", &["web"]), true),
            (test("env", "Exists", &[]), true),
            (test("env", "DoesNotExist", &[]), false),
            (test("env", "NotIn", &[]), false),
            (test("env", "Exists", &["prod"]), false),
            (test("env", "NotIn", &["a b"]), false),
            (test("a b", "DoesNotExist", &[]), false),
            (test("env", "in", &["prod"]), false),
        ] {
            assert_eq!(labels_match(&from_value(selector.clone()).unwrap(), &labels), expected, "{selector}");
        }
    }

    #[test]
    fn every_part_of_an_affinity_must_hold() {
        let cluster = json!({
            "metadata": {"name": "m1", "labels": {"env": "prod"}},
            "spec": {"syncMode": "Push", "region": "eu", "zones": ["a", "b"]},
        });
        let cluster: Cluster = from_value(cluster).unwrap();
        for (affinity, expected) in [
            (json!({}), true),
            (json!({"clusterNames": ["m1"], "labelSelector": {"matchLabels": {"env": "prod"}}}), true),
            (json!({"clusterNames": ["m1"], "labelSelector": {"matchLabels": {"env": "dev"}}}), false),
            (json!({"clusterNames": ["m2"]}), false),
            (json!({"clusterNames": ["m1"], "exclude": ["m1"]}), false),
            (json!({"fieldSelector": test("region", "In", &["eu"])}), true),
            (json!({"fieldSelector": test("provider", "In", &[""])}), false),
            (json!({"fieldSelector": test("provider", "NotIn", &["aws"])}), true),
            (json!({"fieldSelector": test("zone", "In", &["b", "c"])}), true),
            (json!({"fieldSelector": test("zone", "NotIn", &["b"])}), false),
        ] {
            assert_eq!(cluster_matches(&from_value(affinity.clone()).unwrap(), &cluster), expected, "{affinity}");
        }
    }

    #[test]
    fn the_older_zone_field_counts_as_a_zone() {
        let cluster = Cluster::new("m1", ClusterSpec { zone: "a".into(), ..ClusterSpec::default() });
        assert!(cluster_matches(&from_value(json!({"fieldSelector": test("zone", "In", &["a"])})).unwrap(), &cluster));
    }

    #[test]
    fn the_closest_selector_counts_and_a_namespaced_policy_stays_at_home() {
        let selector = |name: &str, namespace: &str, labels: Option<Value>| ResourceSelector {
            api_version: "v1".into(),
            kind: "Pod".into(),
            namespace: namespace.into(),
            name: name.into(),
            label_selector: labels.map(|labels| from_value(labels).unwrap()),
        };
        let pod = Selectable { api_version: "v1", kind: "Pod", namespace: "a", name: "web", labels: StringMap::new() };
        let all = [selector("", "", None)];
        for (selectors, namespace, expected) in [
            (vec![], None, None),
            (all.to_vec(), Some("a"), Some(Specificity::All)),
            (vec![selector("", "", None), selector("", "", Some(json!({})))], None, Some(Specificity::Labels)),
            (vec![selector("web", "a", Some(test("x", "Exists", &[])))], None, Some(Specificity::Name)),
            (vec![selector("db", "", None), selector("web", "b", None)], None, None),
            (vec![selector("web", "a", None)], Some("b"), None),
        ] {
            assert_eq!(specificity(&selectors, namespace, &pod), expected, "{selectors:?}");
        }
        assert_eq!(specificity(&all, Some("a"), &Selectable { namespace: "", ..pod.clone() }), None);
        assert_eq!(specificity(&all, None, &Selectable { api_version: "v2", ..pod }), None);
    }
}
