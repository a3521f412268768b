//! Which members a request concerns, and in which of their namespaces.

use std::{sync::Arc, time::Duration};

use keelson_api::{cluster::Cluster, keys::annotation, search::ResourceRegistry};
use keelson_core::{
    access::{
        path::ResourcePath,
        registry::{self, Namespaces},
    },
    object::{Gvk, selector::name_of},
};
use keelson_runtime::{
    api::{Api, Detail},
    cache::Selection,
};
use tokio::{sync::Mutex, time::Instant};

use super::Fanout;
use crate::{call::Call, response::StatusError};

const DISCOVERY_MAX_AGE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct RecentRegistries(Mutex<Option<(Instant, Arc<[ResourceRegistry]>)>>);

#[derive(Clone)]
pub(super) enum Scope {
    /// Any kind, in every member.
    Everywhere,
    /// Every member, of which one that lacks the API leaves a gap.
    Metrics(Gvk),
    /// What these registries select of one kind.
    Search { kind: Gvk, registries: Arc<[ResourceRegistry]> },
}

#[derive(Clone)]
pub(super) struct Target {
    pub(super) cluster: Arc<Cluster>,
    pub(super) namespaces: Namespaces,
}

impl Target {
    pub(super) fn name(&self) -> &str {
        name_of(&self.cluster)
    }
}

impl Scope {
    /// `None` if neither a member nor the hub has such a resource.
    pub(super) async fn of_search(fanout: &Fanout, path: &ResourcePath<'_>) -> Result<Option<Self>, StatusError> {
        let registries = registries(fanout).await?;
        let Some(kind) = kind_of(fanout, path, &registries).await? else { return Ok(None) };
        Ok(Some(Self::Search { kind: Gvk::new(&path.api_version, &kind), registries }))
    }

    /// The same scope, with the registries as they were at most `max_age` ago. All watches share that reading.
    pub(super) async fn refreshed(&self, fanout: &Fanout, max_age: Duration) -> Result<Self, StatusError> {
        let Self::Search { kind, .. } = self else { return Ok(self.clone()) };
        let mut shared = fanout.server.recent_registries.0.lock().await;
        let (read_at, registries) = match shared.take().filter(|(read_at, _)| read_at.elapsed() < max_age) {
            Some(recent) => recent,
            None => (Instant::now(), registries(fanout).await?),
        };
        *shared = Some((read_at, registries.clone()));
        Ok(Self::Search { kind: kind.clone(), registries })
    }

    pub(super) fn is_registered(&self) -> bool {
        matches!(self, Self::Search { kind, registries } if registry::is_registered(registries, kind))
    }

    pub(super) fn kind(&self) -> Option<&Gvk> {
        match self {
            Self::Everywhere => None,
            Self::Metrics(kind) | Self::Search { kind, .. } => Some(kind),
        }
    }

    /// The annotation that says which member an object came from.
    pub(super) fn origin_annotation(&self) -> &'static str {
        if matches!(self, Self::Metrics(_)) { annotation::QUERIED_FROM } else { annotation::CACHED_FROM }
    }

    /// In order of their names.
    pub(super) fn targets(&self, fanout: &Fanout, namespace: &str) -> Result<Vec<Target>, StatusError> {
        let target = |cluster: Arc<Cluster>| {
            let namespaces = match self {
                Self::Everywhere | Self::Metrics(_) => Namespaces::All,
                Self::Search { kind, registries } => registry::namespaces(registries, kind, &cluster)?,
            };
            namespaces.include(namespace).then_some(Target { cluster, namespaces })
        };
        Ok(fanout.server.members.clusters()?.into_iter().filter_map(target).collect())
    }
}

/// The namespace in a call's path, which is empty for all of them.
pub(super) fn namespace_of(call: &Call) -> String {
    call.path.resource().map(|resource| resource.namespace.into()).unwrap_or_default()
}

/// What a member says of itself counts only for a kind that the hub lacks, and then only if a registry has that kind.
async fn kind_of(
    fanout: &Fanout,
    path: &ResourcePath<'_>,
    registries: &[ResourceRegistry],
) -> Result<Option<String>, StatusError> {
    let catalog = fanout.server.hub_discovery.fresh(DISCOVERY_MAX_AGE).await;
    let catalog = catalog.map_err(|error| StatusError::unavailable(format!("cannot read the hub's APIs: {error}")))?;
    let mut kinds = catalog.versions().filter(|it| it.api_version == path.api_version).flat_map(|it| &it.kinds);
    if let Some(served) = kinds.find(|served| served.resource.plural == path.resource) {
        return Ok(Some(served.resource.kind.clone()));
    }
    let clusters = fanout.server.members.clusters()?;
    let apis = clusters.iter().flat_map(|cluster| &cluster.status).flat_map(|status| &status.api_enablements);
    let resources = apis.filter(|api| api.group_version == path.api_version).flat_map(|api| &api.resources);
    let claimed = resources.filter(|served| served.name == path.resource).map(|served| &served.kind);
    Ok(claimed.min_by_key(|kind| !registry::is_registered(registries, &Gvk::new(&path.api_version, kind))).cloned())
}

/// They are few, and are read for each request, so that one which was just written counts.
async fn registries(fanout: &Fanout) -> Result<Arc<[ResourceRegistry]>, StatusError> {
    let listed = Api::of::<ResourceRegistry>(&fanout.server.hub).list(&Selection::default(), Detail::Whole).await;
    let parsed = listed.and_then(|objects| objects.iter().map(|object| Ok(object.parse()?)).collect());
    parsed.map_err(|error| StatusError::unavailable(format!("cannot read the ResourceRegistries: {error}")))
}
