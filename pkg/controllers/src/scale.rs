//! Reads and sets the replicas of any object on the hub, through its `/scale`.

use std::time::Duration;

use bytes::Bytes;
use http::{Request, header};
use keelson_api::autoscaling::ScaleTarget;
use keelson_core::object::{Gvk, ObjectExt, ObjectId};
use keelson_runtime::{api, discovery::Lookup, patch};
use keelson_state::HubState;
use serde_json::{Value, json};

const DISCOVERY_MAX_AGE: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub(crate) enum ScaleError {
    #[error("the hub serves no {0} in namespaces")]
    UnknownKind(Gvk),
    #[error("{0} doesn't exist, or has no /scale")]
    NotFound(Box<ObjectId>),
    #[error("there is no FederatedHPA {0}")]
    NoAutoscaler(String),
    #[error(transparent)]
    Api(#[from] api::Error),
}

impl ScaleError {
    /// Whether trying again at once may succeed.
    pub(crate) fn is_passing(&self) -> bool {
        matches!(self, Self::Api(error) if error.status().is_none_or(|status| matches!(status.code, 409 | 429 | 500..)))
    }
}

pub(crate) struct Scale {
    pub(crate) target: ObjectId,
    pub(crate) replicas: i32,
    path: String,
    version: String,
}

impl Scale {
    pub(crate) async fn read(hub: &HubState, namespace: &str, target: &ScaleTarget) -> Result<Self, ScaleError> {
        let gvk = Gvk::new(if target.api_version.is_empty() { "v1" } else { &target.api_version }, &target.kind);
        let mut catalog = hub.discovery.latest();
        if !matches!(catalog.lookup(&gvk.api_version, &gvk.kind), Lookup::Served(_)) {
            catalog = hub.discovery.fresh(DISCOVERY_MAX_AGE).await?;
        }
        let plural = match catalog.lookup(&gvk.api_version, &gvk.kind) {
            Lookup::Served(served) if served.namespaced => &served.resource.plural,
            _ => return Err(ScaleError::UnknownKind(gvk)),
        };
        let root = if gvk.group().is_empty() { "api" } else { "apis" };
        let name: String = form_urlencoded::byte_serialize(target.name.as_bytes()).collect();
        let path = format!("/{root}/{}/namespaces/{namespace}/{plural}/{name}/scale", gvk.api_version);
        let target = ObjectId { gvk, namespace: namespace.into(), name: target.name.clone() };
        let scale: Value = match api::get(&hub.connection, &path, "application/json").await {
            Err(error) if error.is_not_found() => return Err(ScaleError::NotFound(target.into())),
            body => serde_json::from_slice(&body?).map_err(api::Error::from)?,
        };
        let replicas = scale["spec"]["replicas"].as_i64().and_then(|count| count.try_into().ok()).unwrap_or(0);
        Ok(Self { target, replicas, path, version: scale.str_at(&["metadata", "resourceVersion"]).into() })
    }

    /// Fails with a conflict if the object has changed since it was read.
    pub(crate) async fn set(&self, hub: &HubState, replicas: i32) -> Result<(), ScaleError> {
        let body = patch::guarded(json!({"spec": {"replicas": replicas}}), &self.version);
        let head = Request::patch(&self.path).header(header::CONTENT_TYPE, "application/merge-patch+json");
        Ok(api::exchange(&hub.connection, head, Bytes::from(body.to_string())).await.map(drop)?)
    }
}
