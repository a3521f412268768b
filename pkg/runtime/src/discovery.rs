//! Which kinds a server serves. A group that can't be read is unknown, never empty.
//!
//! kube's `Discovery` fails whole on one broken group, or doesn't tell that a group's data is stale.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures::future::join_all;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroupList, APIResourceList};
use kube::core::discovery::v2::{ACCEPT_AGGREGATED_DISCOVERY_V2, APIGroupDiscoveryList, APIVersionDiscovery};
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::time::{Instant, timeout};

use crate::{
    api::{self, Error, Resource},
    client::Connection,
};

/// A group behind a dead APIService can hang.
const GROUP_DEADLINE: Duration = Duration::from_secs(5);

/// One server's latest catalog.
pub struct Discovery {
    connection: Connection,
    latest: Mutex<Arc<Catalog>>,
    /// When the latest was asked for. Held during a refresh, so that callers share it.
    asked_at: tokio::sync::Mutex<Option<Instant>>,
}

impl Discovery {
    pub fn new(connection: &Connection) -> Self {
        Self { connection: connection.clone(), latest: Mutex::default(), asked_at: Default::default() }
    }

    /// Empty until the first [`fresh`](Self::fresh) succeeds.
    pub fn latest(&self) -> Arc<Catalog> {
        self.latest.lock().clone()
    }

    /// Asks the server, unless it was asked within `max_age` of this call.
    pub async fn fresh(&self, max_age: Duration) -> Result<Arc<Catalog>, Error> {
        let called_at = Instant::now();
        let mut asked_at = self.asked_at.lock().await;
        if asked_at.is_none_or(|at| at + max_age < called_at) {
            let now = Instant::now();
            let (core, named) =
                futures::try_join!(read_root(&self.connection, "/api"), read_root(&self.connection, "/apis"))?;
            let catalog = Arc::new(self.latest().updated(core.into_iter().chain(named)));
            *self.latest.lock() = catalog;
            *asked_at = Some(now);
        }
        Ok(self.latest())
    }
}

/// A kind that a server serves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Served {
    pub resource: Resource,
    pub namespaced: bool,
    /// Whether it can be listed, watched and deleted.
    pub watchable: bool,
    pub short_names: Box<[String]>,
}

impl Served {
    /// Whether `word` is its kind, its plural or one of its short names, in any case.
    fn has_name(&self, word: &str) -> bool {
        let Resource { kind, plural, .. } = &self.resource;
        [kind, plural].into_iter().chain(&self.short_names).any(|name| name.eq_ignore_ascii_case(word))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupVersion {
    pub api_version: String,
    /// The last that were seen, if this version can't be read now.
    pub kinds: Vec<Served>,
    pub readable: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Lookup<'a> {
    Served(&'a Served),
    NotServed,
    /// Its group can't be read, and has never been seen with this kind.
    Unknown,
}

/// The versions of each group, most preferred first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Catalog(BTreeMap<String, Vec<GroupVersion>>);

impl Catalog {
    /// Whatever can't be read now keeps the kinds that it has in `self`.
    fn updated(&self, versions: impl IntoIterator<Item = GroupVersion>) -> Self {
        let mut groups: BTreeMap<String, Vec<GroupVersion>> = BTreeMap::new();
        for mut version in versions {
            if !version.readable
                && let Some(known) = self.version(&version.api_version)
            {
                version.kinds.clone_from(&known.kinds);
            }
            groups.entry(group_of(&version.api_version).into()).or_default().push(version);
        }
        Self(groups)
    }

    pub fn versions(&self) -> impl Iterator<Item = &GroupVersion> {
        self.0.values().flatten()
    }

    fn version(&self, api_version: &str) -> Option<&GroupVersion> {
        self.0.get(group_of(api_version))?.iter().find(|version| version.api_version == api_version)
    }

    pub fn lookup(&self, api_version: &str, kind: &str) -> Lookup<'_> {
        let Some(version) = self.version(api_version) else { return Lookup::NotServed };
        match version.kinds.iter().find(|served| served.resource.kind == kind) {
            Some(served) => Lookup::Served(served),
            None if version.readable => Lookup::NotServed,
            None => Lookup::Unknown,
        }
    }

    /// A kind in the most preferred version that has it.
    pub fn preferred(&self, group: &str, kind: &str) -> Option<&Served> {
        self.0.get(group)?.iter().flat_map(|version| &version.kinds).find(|served| served.resource.kind == kind)
    }

    /// A kind in `api_version`, or in the most preferred version if that one doesn't have it.
    pub fn lookup_or_preferred(&self, api_version: &str, kind: &str) -> Lookup<'_> {
        match self.lookup(api_version, kind) {
            served @ Lookup::Served(_) => served,
            other => self.preferred(group_of(api_version), kind).map_or(other, Lookup::Served),
        }
    }

    /// What a person means by `deploy` or `Deployments.apps`. As in kubectl, Kubernetes' own groups come first.
    pub fn resolve(&self, text: &str) -> Option<&Served> {
        let (word, suffix) = text.split_once('.').map_or((text, None), |(word, suffix)| (word, Some(suffix)));
        let matches = |served: &&Served| {
            let (group, version) = served.resource.group_version();
            served.has_name(word)
                && suffix.is_none_or(|suffix| suffix == group || suffix == format!("{version}.{group}"))
        };
        self.versions().flat_map(|version| &version.kinds).filter(matches).min_by_key(|served| {
            let group = served.resource.group_version().0;
            group.contains('.') && !group.ends_with(".k8s.io")
        })
    }

    /// What to suggest for a kind that isn't served, or isn't in its preferred version: that version, or else a kind
    /// with the same name, in any case or group.
    pub fn instead_of(&self, api_version: &str, kind: &str) -> Option<&Resource> {
        let same_name = || self.resolve(&format!("{kind}.{}", group_of(api_version))).or_else(|| self.resolve(kind));
        let found = match self.lookup(api_version, kind) {
            Lookup::Served(_) => self.preferred(group_of(api_version), kind),
            Lookup::NotServed => self.preferred(group_of(api_version), kind).or_else(same_name),
            Lookup::Unknown => None,
        };
        found.map(|served| &served.resource).filter(|other| (&*other.api_version, &*other.kind) != (api_version, kind))
    }
}

fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

fn served(api_version: &str, kind: String, plural: String, namespaced: bool, verbs: &[String]) -> Served {
    let watchable = ["list", "watch", "delete"].iter().all(|needed| verbs.iter().any(|verb| verb == needed));
    Served { resource: Resource::new(api_version.into(), kind, plural), namespaced, watchable, short_names: [].into() }
}

async fn read_root(connection: &Connection, root: &str) -> Result<Vec<GroupVersion>, Error> {
    #[derive(Deserialize)]
    struct Head {
        kind: String,
    }
    let body = api::get(connection, root, ACCEPT_AGGREGATED_DISCOVERY_V2).await?;
    // Servers before Kubernetes 1.27 ignore the Accept header, and list only names.
    let names: Vec<String> = match serde_json::from_slice::<Head>(&body)?.kind.as_str() {
        "APIVersions" => vec!["v1".into()],
        "APIGroupList" => {
            let groups = serde_json::from_slice::<APIGroupList>(&body)?.groups;
            groups.into_iter().flat_map(|group| group.versions).map(|version| version.group_version).collect()
        }
        _ => {
            let groups = serde_json::from_slice::<APIGroupDiscoveryList>(&body)?.items;
            let versions = groups.into_iter().flat_map(|group| {
                let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
                group.versions.into_iter().map(move |version| from_aggregated(&name, version))
            });
            return Ok(versions.collect());
        }
    };
    Ok(join_all(names.into_iter().map(|api_version| read_version(connection, root, api_version))).await)
}

fn from_aggregated(group: &str, listed: APIVersionDiscovery) -> GroupVersion {
    let version = listed.version.unwrap_or_default();
    let api_version = if group.is_empty() { version } else { format!("{group}/{version}") };
    let kinds = listed.resources.into_iter().filter_map(|resource| {
        let kind = resource.response_kind?.kind.filter(|kind| !kind.is_empty())?;
        let namespaced = resource.scope.as_deref() == Some("Namespaced");
        let served = served(&api_version, kind, resource.resource?, namespaced, &resource.verbs);
        Some(Served { short_names: resource.short_names.into(), ..served })
    });
    GroupVersion { kinds: kinds.collect(), api_version, readable: listed.freshness.as_deref() != Some("Stale") }
}

async fn read_version(connection: &Connection, root: &str, api_version: String) -> GroupVersion {
    let body =
        timeout(GROUP_DEADLINE, api::get(connection, &format!("{root}/{api_version}"), "application/json")).await;
    let list = body.ok().and_then(|body| serde_json::from_slice::<APIResourceList>(&body.ok()?).ok());
    let readable = list.is_some();
    let resources = list.into_iter().flat_map(|list| list.resources).filter(|resource| !resource.name.contains('/'));
    let kinds = resources.map(|resource| Served {
        short_names: resource.short_names.unwrap_or_default().into(),
        ..served(&api_version, resource.kind, resource.name, resource.namespaced, &resource.verbs)
    });
    GroupVersion { kinds: kinds.collect(), api_version, readable }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(api_version: &str, kinds: &[&str], readable: bool) -> GroupVersion {
        let kinds = kinds.iter().map(|&kind| served(api_version, kind.into(), "things".into(), true, &[]));
        GroupVersion { api_version: api_version.into(), kinds: kinds.collect(), readable }
    }

    #[test]
    fn an_unreadable_group_keeps_its_kinds_and_denies_none() {
        let before =
            Catalog::default().updated([version("a.io/v1", &["Gear"], true), version("b.io/v1", &["Cog"], true)]);
        let after = before.updated([version("a.io/v1", &[], false)]);
        assert!(matches!(after.lookup("a.io/v1", "Gear"), Lookup::Served(_)));
        assert_eq!(after.lookup("a.io/v1", "Other"), Lookup::Unknown);
        assert_eq!(after.lookup("b.io/v1", "Cog"), Lookup::NotServed);
    }

    #[test]
    fn the_preferred_version_stands_in_only_for_one_that_is_not_served() {
        let catalog = Catalog::default().updated([
            version("a.io/v3", &["Gear"], true),
            version("a.io/v2", &["Gear"], true),
            version("b.io/v1", &[], false),
        ]);
        let find = |api_version| catalog.lookup_or_preferred(api_version, "Gear");
        assert_eq!(find("a.io/v2"), catalog.lookup("a.io/v2", "Gear"));
        assert_eq!(find("a.io/v1"), catalog.lookup("a.io/v3", "Gear"));
        assert_eq!(find("b.io/v1"), Lookup::Unknown);
        assert_eq!(find("c.io/v1"), Lookup::NotServed);
    }

    #[test]
    fn each_kind_has_its_own_preferred_version() {
        let catalog = Catalog::default()
            .updated([version("a.io/v2", &["Gear"], true), version("a.io/v1", &["Gear", "Cog"], true)]);
        let preferred = |kind| catalog.preferred("a.io", kind).unwrap().resource.api_version.as_str();
        assert_eq!((preferred("Gear"), preferred("Cog")), ("a.io/v2", "a.io/v1"));
    }
}
