//! Warnings, which `kubectl` prints, about a policy that is valid and names something that the hub lacks.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use keelson_core::{
    admission::{Mention, Subject, Write, clusters_named, kinds_selected},
    object::Gvk,
};
use keelson_runtime::{
    Key,
    client::Connection,
    discovery::{Catalog, Discovery, Lookup},
};
use serde_json::Value;
use tokio::time::timeout;

use crate::Clusters;

/// A catalog of this age may clear a selector. It takes a new one to fault it, since CRDs come with their policies.
const TRUSTED_AGE: Duration = Duration::from_secs(30);
/// Of the 3 s that a webhook has. A warning is not worth a failed write.
const DISCOVERY_DEADLINE: Duration = Duration::from_secs(1);
/// An API server shortens them all once they add up to 4 KiB.
const MOST_WARNINGS: usize = 16;

pub(crate) struct Adviser {
    discovery: Discovery,
    clusters: Clusters,
}

impl Adviser {
    pub(crate) fn new(hub: &Connection, clusters: Clusters) -> Self {
        Self { discovery: Discovery::new(hub), clusters }
    }

    pub(crate) async fn warnings(&self, write: Write<'_>) -> Vec<String> {
        use Subject::*;
        let is_policy = matches!(
            write.subject,
            PropagationPolicy | ClusterPropagationPolicy | OverridePolicy | ClusterOverridePolicy | ClusterTaintPolicy
        );
        if !is_policy || !write.changes_content() {
            return Vec::new();
        }
        let of_kinds = timeout(DISCOVERY_DEADLINE, self.of_kinds(write.new)).await.ok().flatten();
        of_kinds.into_iter().flatten().chain(self.of_clusters(write.new)).take(MOST_WARNINGS).collect()
    }

    async fn of_kinds(&self, policy: &Value) -> Option<Vec<String>> {
        let kinds = kinds_selected(policy);
        if kinds.is_empty() {
            return None;
        }
        let judge = |catalog: Arc<Catalog>| kinds.iter().filter_map(|kind| fault(&catalog, kind)).collect::<Vec<_>>();
        if judge(self.discovery.fresh(TRUSTED_AGE).await.ok()?).is_empty() {
            return None;
        }
        self.discovery.fresh(Duration::ZERO).await.ok().map(judge)
    }

    fn of_clusters(&self, policy: &Value) -> Vec<String> {
        let Some(clusters) = self.clusters.get().filter(|clusters| clusters.is_current()) else { return Vec::new() };
        let mut seen = BTreeSet::new();
        let is_unknown = |it: &Mention<&str>| clusters.get(&Key::new("", it.named)).is_none();
        let unknown = clusters_named(policy).into_iter().filter(is_unknown).filter(|it| seen.insert(it.named));
        unknown.map(|Mention { field, named }| format!("{field}: no cluster is named {named:?}")).collect()
    }
}

/// The names are escaped, because an API server drops a warning that holds a control character.
fn fault(catalog: &Catalog, Mention { field, named }: &Mention<Gvk>) -> Option<String> {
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
