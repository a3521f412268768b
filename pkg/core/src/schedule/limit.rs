//! The clusters that an administrator lets one namespace use.

use std::collections::BTreeSet;

use keelson_api::{cluster::Cluster, keys::annotation, meta::LabelSelector};
use serde_json::Value;

use crate::object::{
    ObjectExt,
    selector::{self, name_of},
};

/// A cluster is allowed if it is named or selected. A selector that can't be parsed selects none.
#[derive(Clone, Debug, PartialEq)]
pub struct ClusterLimit {
    names: BTreeSet<String>,
    selector: Option<LabelSelector>,
    description: String,
}

impl ClusterLimit {
    /// `None` for a namespace that may use every cluster.
    pub fn of(namespace: &Value) -> Option<Self> {
        let listed = namespace.annotation(annotation::ALLOWED_CLUSTERS);
        let written = namespace.annotation(annotation::ALLOWED_CLUSTER_SELECTOR);
        listed.or(written)?;
        let names = listed.unwrap_or_default().split(|c: char| c == ',' || c.is_whitespace());
        let names: BTreeSet<String> = names.filter(|name| !name.is_empty()).map(String::from).collect();
        let selector = written.and_then(selector::parse);
        let mut parts: Vec<String> = names.iter().cloned().collect();
        parts.extend(written.map(|text| match selector {
            Some(_) => format!("the clusters with the labels {text}"),
            None => format!("none by its selector {text:?}, which is malformed"),
        }));
        let description = if parts.is_empty() { "no cluster".into() } else { parts.join(", ") };
        Some(Self { names, selector, description })
    }

    pub fn allows(&self, cluster: &Cluster) -> bool {
        let selects = |selector| {
            selector::labels_match(selector, cluster.metadata.labels.as_ref().unwrap_or(&Default::default()))
        };
        self.names.contains(name_of(cluster)) || self.selector.as_ref().is_some_and(selects)
    }

    pub fn goes_by_labels(&self) -> bool {
        self.selector.is_some()
    }
}

/// Worded to follow "may use".
impl std::fmt::Display for ClusterLimit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.description)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn names_and_a_selector_add_up_and_a_mistake_allows_nothing_more() {
        let clusters = [("a", "eu"), ("b", "eu"), ("c", "us")].map(|(name, region)| {
            let mut cluster = Cluster::new(name, Default::default());
            cluster.metadata.labels = Some([("region".into(), region.into())].into());
            cluster
        });
        for (names, selector, expected) in [
            (Some("a, c"), None, "ac"),
            (None, Some("region=eu"), "ab"),
            (Some("c"), Some("region in (eu)"), "abc"),
            (Some(""), None, ""),
            (Some("c"), Some("region in eu"), "c"),
        ] {
            let annotations =
                json!({annotation::ALLOWED_CLUSTERS: names, annotation::ALLOWED_CLUSTER_SELECTOR: selector});
            let limit = ClusterLimit::of(&json!({"metadata": {"annotations": annotations}})).unwrap();
            assert_eq!(
                clusters.iter().filter(|it| limit.allows(it)).map(name_of).collect::<String>(),
                expected,
                "{limit}"
            );
        }
        assert_eq!(ClusterLimit::of(&json!({"metadata": {}})), None);
    }
}
