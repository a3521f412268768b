//! Asks a member who it is and how it is.

use std::{sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::Namespace;
use keelson_runtime::{
    Key,
    api::{self, Api},
    client::Connection,
    discovery::{Catalog, Discovery},
};
use kube::ResourceExt;
use serde::Deserialize;
use tokio::{sync::watch, time::timeout};

const DEADLINE: Duration = Duration::from_secs(10);

pub(super) enum Finding {
    /// The version and the APIs, as far as they could be read.
    Healthy {
        version: Option<String>,
        catalog: Option<Arc<Catalog>>,
    },
    Unhealthy {
        reason: &'static str,
        message: String,
    },
    /// Another cluster answers at the member's address.
    Stranger {
        message: String,
    },
}

impl Finding {
    pub(super) fn without_access(cause: &str) -> Self {
        Self::Unhealthy { reason: "StatusCollectionFailed", message: format!("The member can't be called: {cause}.") }
    }
}

/// The UID of kube-system, which tells clusters apart whatever their addresses.
pub(crate) async fn identity(member: &Connection) -> Result<String, api::Error> {
    let Some(namespace) = Api::of::<Namespace>(member).get(&Key::new("", "kube-system")).await? else {
        let message = "the namespace kube-system does not exist".into();
        return Err(api::Error::Refused(Box::new(api::ApiStatus { code: 404, message, ..Default::default() })));
    };
    Ok(namespace.parse::<Namespace>()?.uid().unwrap_or_default())
}

/// `is_identified` is told whether the server is the cluster with this ID, as soon as that is known.
pub(super) async fn examine(
    member: &Connection,
    discovery: &Discovery,
    id: &str,
    is_identified: &watch::Sender<bool>,
) -> Finding {
    let doubt = async {
        let found = match id {
            "" => None,
            _ => match timeout(DEADLINE, identity(member)).await {
                Ok(Ok(found)) => Some(found),
                // An administrator may have narrowed the role, and then the address has to be believed.
                Ok(Err(error)) if error.is_forbidden() => None,
                Ok(Err(error)) => return Some(Finding::without_access(&format!("its ID can't be read: {error}"))),
                Err(_) => return Some(Finding::without_access("it does not give its ID in time")),
            },
        };
        let stranger = found.filter(|found| found != id);
        is_identified.send_replace(stranger.is_none());
        let message = format!(
            "The API server at {} belongs to a cluster with the ID {}, not to spec.id, so nothing is written to it. \
             Correct the endpoint, or unjoin this Cluster and join the new one.",
            member.url(),
            stranger?,
        );
        Some(Finding::Stranger { message })
    };
    match futures::join!(health(member, discovery), doubt) {
        (Finding::Healthy { .. }, Some(doubt)) | (_, Some(doubt @ Finding::Stranger { .. })) => doubt,
        (health, _) => health,
    }
}

async fn health(member: &Connection, discovery: &Discovery) -> Finding {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Version {
        git_version: String,
    }
    let readiness = async {
        match api::get(member, "/readyz", "*/*").await {
            Err(error) if error.is_not_found() => api::get(member, "/healthz", "*/*").await,
            answer => answer,
        }
    };
    let unhealthy = |reason, cause: String| Finding::Unhealthy {
        reason,
        message: format!("The API server at {}: {cause}.", member.url()),
    };
    match timeout(DEADLINE, readiness).await {
        Ok(Ok(_)) => {}
        Ok(Err(error)) if error.status().is_some_and(|refusal| refusal.code >= 500) => {
            return unhealthy("ClusterNotReady", "it says that it is not ready".into());
        }
        Ok(Err(error)) => return unhealthy("ClusterNotReachable", error.to_string()),
        Err(_) => return unhealthy("ClusterNotReachable", format!("no answer within {} s", DEADLINE.as_secs())),
    }
    let (version, catalog) = futures::join!(
        timeout(DEADLINE, api::get(member, "/version", "application/json")),
        timeout(DEADLINE, discovery.fresh(Duration::ZERO))
    );
    let version = version.ok().and_then(|body| serde_json::from_slice::<Version>(&body.ok()?).ok());
    Finding::Healthy { version: version.map(|version| version.git_version), catalog: catalog.ok().and_then(Result::ok) }
}
