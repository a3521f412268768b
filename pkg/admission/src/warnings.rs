//! Warnings, which `kubectl` prints, about a policy that is valid and names something that the hub lacks.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use keelson_core::{
    admission::{PolicyReference, Subject, Write, clusters_named, kinds_selected},
    object::Gvk,
};
use keelson_runtime::{
    Key,
    cache::Indexed,
    client::Connection,
    discovery::{Catalog, Discovery, Lookup},
};
use serde_json::Value;
use tokio::time::timeout;

use crate::Clusters;

/// Discovery data this old may show that a kind is served. A warning needs fresh data, since a CRD is often applied
/// together with its policy.
const MAX_CATALOG_AGE: Duration = Duration::from_secs(30);
/// A webhook has 3 s in all, and a warning is not worth making the write time out.
const DISCOVERY_DEADLINE: Duration = Duration::from_secs(1);
/// An API server truncates every warning once they add up to 4 KiB.
const MAX_WARNINGS: usize = 16;

pub(crate) struct PolicyWarnings {
    discovery: Discovery,
    clusters: Clusters,
}

impl PolicyWarnings {
    pub(crate) fn new(hub: &Connection, clusters: Clusters) -> Self {
        Self { discovery: Discovery::new(hub), clusters }
    }

    pub(crate) async fn for_write(&self, write: Write<'_>) -> Vec<String> {
        use Subject::*;
        let is_policy = matches!(
            write.subject,
            PropagationPolicy | ClusterPropagationPolicy | OverridePolicy | ClusterOverridePolicy | ClusterTaintPolicy
        );
        if !is_policy || !write.changes_content() {
            return Vec::new();
        }
        let kind_warnings = timeout(DISCOVERY_DEADLINE, self.kind_warnings(write.new)).await.ok().flatten();
        kind_warnings.into_iter().flatten().chain(self.cluster_warnings(write.new)).take(MAX_WARNINGS).collect()
    }

    async fn kind_warnings(&self, policy: &Value) -> Option<Vec<String>> {
        let kinds = kinds_selected(policy);
        if kinds.is_empty() {
            return None;
        }
        let check_kinds =
            |catalog: Arc<Catalog>| kinds.iter().filter_map(|kind| kind_warning(&catalog, kind)).collect::<Vec<_>>();
        if check_kinds(self.discovery.fresh(MAX_CATALOG_AGE).await.ok()?).is_empty() {
            return None;
        }
        self.discovery.fresh(Duration::ZERO).await.ok().map(check_kinds)
    }

    fn cluster_warnings(&self, policy: &Value) -> Vec<String> {
        let Some(clusters) = self.clusters.get().filter(|clusters| clusters.is_watching()) else { return Vec::new() };
        let mut seen = BTreeSet::new();
        let is_unknown = |mention: &PolicyReference<&str>| clusters.get(&Key::new("", mention.named)).is_none();
        let unknown =
            clusters_named(policy).into_iter().filter(is_unknown).filter(|mention| seen.insert(mention.named));
        unknown.map(|PolicyReference { field, named }| format!("{field}: no cluster is named {named:?}")).collect()
    }
}

/// The names are escaped, because an API server drops a warning that holds a control character.
fn kind_warning(catalog: &Catalog, PolicyReference { field, named }: &PolicyReference<Gvk>) -> Option<String> {
    let version = named.api_version.escape_debug();
    let kind = named.kind.escape_debug();
    let better = catalog.instead_of(&named.api_version, &named.kind).map(|preferred| {
        if preferred.kind == named.kind {
            preferred.api_version.clone()
        } else {
            format!("{} and kind {}", preferred.api_version, preferred.kind)
        }
    });
    match (catalog.lookup(&named.api_version, &named.kind), better) {
        (Lookup::NotServed, None) => {
            Some(format!("{field}: the hub does not serve {kind} in {version}, so this selects nothing until it does"))
        }
        (Lookup::NotServed, Some(better)) => {
            Some(format!("{field}: the hub does not serve {kind} in {version}; write apiVersion {better}"))
        }
        (Lookup::Served(_), Some(better)) => Some(format!(
            "{field}: {kind} in {version} selects nothing; write apiVersion {better}, which the hub prefers"
        )),
        (Lookup::Served(_), None) | (Lookup::Unknown, _) => None,
    }
}
