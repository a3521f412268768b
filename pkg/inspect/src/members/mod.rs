//! Reads members through the hub's `clusters/proxy`, with the user's own rights: `get`, `logs`, `exec` and `top`.

pub mod logs;
pub mod objects;
pub mod pods;
pub mod usage;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use keelson_api::cluster::Cluster;
use keelson_core::{
    access::apis::proxy_path,
    binding,
    cluster::is_ready,
    object::{ObjectId, selector::name_of},
};
use keelson_runtime::{
    api,
    cache::Selection,
    client::{Connection, Fence},
    discovery::{Discovery, Served},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Error, Reader, error::default_if_forbidden};

const MEMBERS_AT_ONCE: usize = 32;
/// How long a member may take over one request.
const MEMBER_TIMEOUT: Duration = Duration::from_secs(15);
const JSON: &str = "application/json";

/// A hub, as the way to its members.
pub struct Members {
    hub: Arc<Reader>,
    config: kube::Config,
    /// The clusters that the user named. If there are none, they are looked up.
    named: Vec<String>,
}

/// Why one member's answer is missing.
#[derive(Debug, thiserror::Error)]
pub enum MemberError {
    #[error("it is not Ready")]
    NotReady,
    #[error("it did not answer in {} s", MEMBER_TIMEOUT.as_secs())]
    Timeout,
    #[error("it serves no kind called {0:?}")]
    UnknownKind(String),
    #[error("it has more than {0} such objects")]
    TooMany(usize),
    #[error("it serves no metrics; install metrics-server there")]
    NoMetrics,
    #[error("{0} selects no pods")]
    NoSelector(String),
    #[error(transparent)]
    Request(#[from] api::Error),
    #[error(transparent)]
    Client(#[from] keelson_runtime::client::BuildError),
}

/// A member that is left out of an answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Gap {
    pub cluster: String,
    pub cause: String,
}

impl std::fmt::Display for Gap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} is left out: {}", self.cluster, self.cause)
    }
}

/// What each member said, in order of their names.
pub struct Answers<T> {
    pub answers: Vec<(String, T)>,
    pub gaps: Vec<Gap>,
}

/// A cluster to ask.
#[derive(Clone)]
pub struct Member {
    pub name: String,
    /// One that is down would only make the others wait.
    is_known_down: bool,
}

impl Member {
    pub fn new(name: &str, is_known_down: bool) -> Self {
        Self { name: name.into(), is_known_down }
    }
}

impl Members {
    pub fn new(hub: impl Into<Arc<Reader>>, config: kube::Config, named: Vec<String>) -> Self {
        Self { hub: hub.into(), config, named }
    }

    /// The hub's address, and the user's credentials.
    pub fn config(&self) -> &kube::Config {
        &self.config
    }

    /// The clusters that the user named, or else those that hold `object`, or else all. A user who may not list
    /// Clusters gets those to which the namespace's bindings lead.
    pub async fn choose(&self, namespace: &str, object: Option<&ObjectId>) -> Result<Vec<Member>, Error> {
        self.require_proxy().await?;
        let unchecked = |name: String| Member { name, is_known_down: false };
        if !self.named.is_empty() {
            return Ok(BTreeSet::from_iter(self.named.clone()).into_iter().map(unchecked).collect());
        }
        let mut refusals = Vec::new();
        let clusters: Vec<Cluster> = default_if_forbidden(self.hub.all(Selection::default()).await, &mut refusals)?;
        let own_binding = match object {
            Some(object) => default_if_forbidden(self.hub.binding_of(object).await, &mut Vec::new())?,
            None => None,
        };
        let names: BTreeSet<String> = match own_binding {
            Some(binding) => binding::clusters_with_copy(&binding).into_iter().collect(),
            None if refusals.is_empty() => clusters.iter().map(|cluster| name_of(cluster).into()).collect(),
            None => match self.hub.bindings(namespace).await {
                Err(error) if error.is_forbidden() => {
                    return Err(Error::Refused("you may list neither Clusters nor bindings; pass --clusters".into()));
                }
                bindings => bindings?.iter().flat_map(binding::clusters_with_copy).collect(),
            },
        };
        let down: BTreeSet<&str> = clusters.iter().filter(|cluster| !is_ready(cluster)).map(name_of).collect();
        Ok(names.into_iter().map(|name| Member { is_known_down: down.contains(name.as_str()), name }).collect())
    }

    /// Without this, every member would seem to answer "not found".
    pub async fn require_proxy(&self) -> Result<(), Error> {
        let discovery = self.read_hub::<serde_json::Value>("/apis/cluster.karmada.io/v1alpha1", JSON).await;
        let discovery = discovery.map_err(|cause| Error::Refused(format!("the hub's cluster API is down: {cause}")))?;
        let mut resources = discovery["resources"].as_array().into_iter().flatten();
        if resources.any(|resource| resource["name"] == "clusters/proxy") {
            return Ok(());
        }
        let advice = "run the manager with --api-bind-address, and apply what `keelson manifests api` prints";
        Err(Error::Refused(format!("this hub doesn't serve clusters/proxy; {advice}")))
    }

    async fn ask_each<T>(members: &[Member], ask: impl AsyncFn(&str) -> Result<T, MemberError>) -> Answers<T> {
        let asking = stream::iter(members).map(async |member| {
            let outcome = if member.is_known_down { Err(MemberError::NotReady) } else { ask(&member.name).await };
            (member.name.clone(), outcome)
        });
        let mut outcomes: Vec<_> = asking.buffer_unordered(MEMBERS_AT_ONCE).collect().await;
        outcomes.sort_by(|a, b| a.0.cmp(&b.0));
        let mut all = Answers { answers: Vec::new(), gaps: Vec::new() };
        for (cluster, outcome) in outcomes {
            match outcome {
                Ok(answer) => all.answers.push((cluster, answer)),
                Err(cause) => all.gaps.push(Gap { cluster, cause: cause.to_string() }),
            }
        }
        all
    }

    async fn read_hub<T: DeserializeOwned>(&self, path: &str, accept: &str) -> Result<T, MemberError> {
        let body = tokio::time::timeout(MEMBER_TIMEOUT, api::get(self.hub.connection(), path, accept)).await;
        Ok(serde_json::from_slice(&body.map_err(|_| MemberError::Timeout)??).map_err(api::Error::from)?)
    }

    /// `None` if the member has nothing at that path.
    async fn read<T: DeserializeOwned>(
        &self,
        cluster: &str,
        path: &str,
        accept: &str,
    ) -> Result<Option<T>, MemberError> {
        let is_about_cluster = |error: &api::Error| {
            error.status().is_some_and(|status| status.message.starts_with("clusters.cluster.karmada.io"))
        };
        match self.read_hub(&format!("{}{path}", proxy_path(cluster)), accept).await {
            Err(MemberError::Request(error)) if error.is_not_found() && !is_about_cluster(&error) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// What the hub means by `kind`, which saves asking each member.
    fn resolve_on_hub(&self, kind: &str) -> Option<Served> {
        self.hub.catalog.resolve(kind).cloned()
    }

    /// For a kind that the hub lacks, or that the member serves in another version.
    async fn resolve_in(&self, cluster: &str, kind: &str) -> Result<Served, MemberError> {
        let mut config = self.config.clone();
        let url = format!("{}{}", config.cluster_url.to_string().trim_end_matches('/'), proxy_path(cluster));
        config.cluster_url = url.parse().map_err(|error| api::Error::Request(Arc::new(error)))?;
        let discovery = Discovery::new(&Connection::new(&config, None, Fence::open())?);
        let catalog = tokio::time::timeout(MEMBER_TIMEOUT, discovery.fresh(Duration::ZERO)).await;
        catalog
            .map_err(|_| MemberError::Timeout)??
            .resolve(kind)
            .cloned()
            .ok_or_else(|| MemberError::UnknownKind(kind.into()))
    }

    /// The hub's own object of that kind and name, which may not exist.
    pub fn template(&self, kind: &str, namespace: &str, name: &str) -> Option<ObjectId> {
        self.hub.identify(kind, namespace, name).ok()
    }

    /// For logs and exec.
    pub fn client(&self, cluster: &str) -> kube::Client {
        self.hub.connection().streaming_client(proxy_path(cluster))
    }
}

/// An empty namespace means all, and an empty name the whole list.
fn path_of(Served { resource, namespaced, .. }: &Served, namespace: &str, name: &str) -> String {
    let root = if resource.api_version.contains('/') { "apis" } else { "api" };
    let scope = if *namespaced && !namespace.is_empty() { format!("/namespaces/{namespace}") } else { String::new() };
    let name = if name.is_empty() { String::new() } else { format!("/{}", encoded(name)) };
    format!("/{root}/{}{scope}/{}{name}", resource.api_version, resource.plural)
}

fn encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}
