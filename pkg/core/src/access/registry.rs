//! What the ResourceRegistries make searchable.

use std::collections::BTreeSet;

use keelson_api::{
    cluster::Cluster,
    meta::Condition,
    search::{ACCEPTED, ResourceRegistry, ResourceRegistrySpec, SearchSelector},
};

use crate::{
    admission::validation,
    object::{Gvk, selector::cluster_matches},
};

/// The namespaces of one member in which one kind can be searched.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Namespaces {
    All,
    Only(BTreeSet<String>),
}

impl Namespaces {
    /// The empty namespace, of a cluster-scoped object or of a request for all of them, is always included.
    pub fn include(&self, namespace: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(names) => namespace.is_empty() || names.contains(namespace),
        }
    }
}

fn selectors<'a>(registry: &'a ResourceRegistry, kind: &'a Gvk) -> impl Iterator<Item = &'a SearchSelector> {
    let selectors = registry.spec.resource_selectors.iter();
    selectors.filter(|selector| selector.api_version == kind.api_version && selector.kind == kind.kind)
}

/// Whether any registry selects the kind, whether or not a cluster matches it.
pub fn is_registered(registries: &[ResourceRegistry], kind: &Gvk) -> bool {
    registries.iter().any(|registry| selectors(registry, kind).next().is_some())
}

/// `None` if no registry selects the kind in this cluster.
pub fn namespaces(registries: &[ResourceRegistry], kind: &Gvk, cluster: &Cluster) -> Option<Namespaces> {
    let matching = registries.iter().filter(|registry| cluster_matches(&registry.spec.target_cluster, cluster));
    let names: BTreeSet<_> = matching.flat_map(|it| selectors(it, kind)).map(|it| it.namespace.clone()).collect();
    if names.contains("") { Some(Namespaces::All) } else { (!names.is_empty()).then_some(Namespaces::Only(names)) }
}

/// The condition for a registry of which some part has no effect.
pub fn problem(spec: &ResourceRegistrySpec) -> Option<Condition> {
    if let Err(invalid) = validation::resource_registry(spec) {
        return Some(Condition::new(ACCEPTED, false, "InvalidRegistry", format!("It selects no cluster: {invalid}.")));
    }
    spec.backend_store.as_ref()?.open_search.as_ref()?;
    let message = "Keelson copies nothing to OpenSearch. The objects can still be searched through the hub.";
    Some(Condition::new(ACCEPTED, false, "OpenSearchUnsupported", message))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn registry(clusters: &[&str], namespace: &str) -> ResourceRegistry {
        let selector = json!({"apiVersion": "v1", "kind": "Pod", "namespace": namespace});
        let spec: Value = json!({"targetCluster": {"clusterNames": clusters}, "resourceSelectors": [selector]});
        ResourceRegistry::new("r", serde_json::from_value(spec).unwrap())
    }

    #[test]
    fn registries_add_up_for_each_cluster() {
        let registries = [registry(&["a", "b"], "x"), registry(&["a"], "y"), registry(&["b"], "")];
        let of = |name: &str, kind: &str| {
            namespaces(&registries, &Gvk::new("v1", kind), &Cluster::new(name, Default::default()))
        };
        assert_eq!(of("a", "Pod"), Some(Namespaces::Only(["x".into(), "y".into()].into())));
        assert_eq!(of("b", "Pod"), Some(Namespaces::All));
        assert_eq!([of("c", "Pod"), of("a", "Secret")], [None, None]);
    }
}
