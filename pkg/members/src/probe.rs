//! Asks a member's API server which cluster it is, whether it is ready, and what it serves.

use std::{sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::Namespace;
use keelson_runtime::{
    Key,
    api::{self, Api, ApiStatus},
    client::{BuildError, Connection, WatchError},
    discovery::Catalog,
};
use kube::ResourceExt;
use serde::Deserialize;
use tokio::time::timeout;

use crate::MemberClient;

const DEADLINE: Duration = Duration::from_secs(10);

/// Why a member can't be called at all.
#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    #[error("its Secret can't be read: {0}")]
    UnreadableSecret(WatchError),
    /// Says what is wrong with the Cluster's endpoint, or with the content of its Secret.
    #[error("{0}")]
    InvalidEndpoint(String),
    #[error(transparent)]
    Client(#[from] BuildError),
    #[error("its ID can't be read: {0}")]
    UnreadableId(api::Error),
    #[error("it does not give its ID in time")]
    IdTimeout,
}

/// What a probe found. The reasons and messages are those of the Cluster's Ready condition.
#[derive(Clone)]
pub enum ProbeResult {
    /// Has the Kubernetes version and the served kinds, as far as they could be read.
    Healthy {
        version: Option<String>,
        catalog: Option<Arc<Catalog>>,
    },
    Unhealthy {
        reason: &'static str,
        message: String,
    },
    /// Another cluster answers at the member's address.
    WrongCluster {
        message: String,
    },
}

impl From<AccessError> for ProbeResult {
    fn from(error: AccessError) -> Self {
        Self::Unhealthy { reason: "StatusCollectionFailed", message: format!("The member can't be called: {error}.") }
    }
}

/// The UID of kube-system, which tells clusters apart whatever their addresses.
pub async fn cluster_id(member: &Connection) -> Result<String, api::Error> {
    let Some(namespace) = Api::of::<Namespace>(member).get(&Key::new("", "kube-system")).await? else {
        let message = "the namespace kube-system does not exist".into();
        return Err(api::Error::Refused(Box::new(ApiStatus { code: 404, message, ..Default::default() })));
    };
    Ok(namespace.parse::<Namespace>()?.uid().unwrap_or_default())
}

/// `set_verified` is told whether the server is the cluster with `expected_id` as soon as that is known, which may be well
/// before the probe ends. An empty ID matches any server.
pub(crate) async fn probe(client: &MemberClient, expected_id: &str, set_verified: impl Fn(bool)) -> ProbeResult {
    let identity = async {
        let other_id = other_cluster_id(&client.connection, expected_id).await?;
        set_verified(other_id.is_none());
        Ok::<_, AccessError>(other_id)
    };
    match futures::join!(health(client), identity) {
        (_, Ok(Some(other_id))) => ProbeResult::WrongCluster {
            message: format!(
                "The API server at {} belongs to a cluster with the ID {other_id}, not to spec.id, so nothing is written \
                 to it. Correct the endpoint, or unjoin this Cluster and join the new one.",
                client.connection.url(),
            ),
        },
        (ProbeResult::Healthy { .. }, Err(error)) => error.into(),
        (health, _) => health,
    }
}

/// The server's cluster ID, if it is not the expected one.
async fn other_cluster_id(member: &Connection, expected_id: &str) -> Result<Option<String>, AccessError> {
    if expected_id.is_empty() {
        return Ok(None);
    }
    match timeout(DEADLINE, cluster_id(member)).await.map_err(|_| AccessError::IdTimeout)? {
        Ok(id) => Ok((id != expected_id).then_some(id)),
        // An administrator may have narrowed the role, and then the address has to be believed.
        Err(error) if error.is_forbidden() => Ok(None),
        Err(error) => Err(AccessError::UnreadableId(error)),
    }
}

async fn health(MemberClient { connection, discovery }: &MemberClient) -> ProbeResult {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Version {
        git_version: String,
    }
    let readiness = async {
        match api::get(connection, "/readyz", "*/*").await {
            Err(error) if error.is_not_found() => api::get(connection, "/healthz", "*/*").await,
            answer => answer,
        }
    };
    let unhealthy = |reason, cause: String| ProbeResult::Unhealthy {
        reason,
        message: format!("The API server at {}: {cause}.", connection.url()),
    };
    match timeout(DEADLINE, readiness).await {
        Ok(Ok(_)) => {}
        Ok(Err(error)) if error.status().is_some_and(|status| status.code >= 500) => {
            return unhealthy("ClusterNotReady", "it says that it is not ready".into());
        }
        Ok(Err(error)) => return unhealthy("ClusterNotReachable", error.to_string()),
        Err(_) => return unhealthy("ClusterNotReachable", format!("no answer within {} s", DEADLINE.as_secs())),
    }
    let (version, catalog) = futures::join!(
        timeout(DEADLINE, api::get(connection, "/version", "application/json")),
        timeout(DEADLINE, discovery.fresh(Duration::ZERO))
    );
    let version = version.ok().and_then(|body| serde_json::from_slice::<Version>(&body.ok()?).ok());
    ProbeResult::Healthy {
        version: version.map(|version| version.git_version),
        catalog: catalog.ok().and_then(Result::ok),
    }
}
