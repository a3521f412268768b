//! Reaches a member at its endpoint, with the token that may only impersonate.

use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use k8s_openapi::api::core::v1::Secret;
use keelson_api::cluster::{Cluster, SecretReference};
use keelson_core::object::selector::name_of;
use keelson_membership::Endpoint;
use keelson_runtime::{
    Key,
    api::Api,
    client::{Connection, Fence},
};
use tokio::{sync::Mutex, time::Instant};

use crate::response::{Body, StatusError, boxed};

/// The Secrets are read when they are needed, and not watched, so that a member which nobody asks for costs nothing.
const SECRETS_TRUSTED_FOR: Duration = Duration::from_secs(10);

pub(crate) struct PushClient {
    secrets: Api,
    opened: Mutex<Option<Opened>>,
}

struct Opened {
    settings: Settings,
    /// The impersonator's Secret, and the one with the CA.
    secrets: [Option<Secret>; 2],
    read_at: Instant,
    connection: Connection,
}

type Settings = (Endpoint, SecretReference);

impl PushClient {
    pub(crate) fn new(hub: &Connection) -> Self {
        Self { secrets: Api::of::<Secret>(hub), opened: Mutex::default() }
    }

    /// Whether the hub has an address and a token for the member.
    pub(crate) async fn is_configured(&self, cluster: &Cluster) -> bool {
        !cluster.spec.api_endpoint.is_empty() && self.connection(cluster).await.is_ok()
    }

    pub(crate) async fn send(
        &self,
        cluster: &Cluster,
        request: &Request<Bytes>,
    ) -> Result<Response<Body>, StatusError> {
        let name = name_of(cluster);
        let connection = self.connection(cluster).await;
        let connection =
            connection.map_err(|cause| StatusError::unavailable(format!("cannot reach {name}: {cause}")))?;
        let answer = connection.relay(request).await.map_err(|error| StatusError::unanswered(name, &error))?;
        if answer.status() == StatusCode::UNAUTHORIZED {
            self.opened.lock().await.take();
        }
        Ok(answer.map(boxed))
    }

    /// An error says what to correct in the Cluster or its Secrets.
    async fn connection(&self, cluster: &Cluster) -> Result<Connection, String> {
        let reference = cluster.spec.impersonator_secret_ref.clone().ok_or("spec.impersonatorSecretRef is not set")?;
        let settings = (Endpoint::of(&cluster.spec), reference);
        let mut opened = self.opened.lock().await;
        opened.take_if(|opened| opened.settings != settings);
        if let Some(opened) = opened.as_ref().filter(|opened| opened.read_at.elapsed() < SECRETS_TRUSTED_FOR) {
            return Ok(opened.connection.clone());
        }

        let (endpoint, reference) = &settings;
        let secrets: [_; 2] =
            futures::try_join!(self.read(Some(reference)), self.read(endpoint.secret.as_ref()))?.into();
        let connection = match opened.take() {
            Some(opened) if opened.secrets == secrets => opened.connection,
            _ => {
                let config = endpoint.impersonator_config(reference, secrets[0].as_ref(), secrets[1].as_ref()).await?;
                let connection =
                    Connection::with_proxy_headers(&config, endpoint.proxy_headers()?, None, Fence::open());
                connection.map_err(|error| error.to_string())?
            }
        };
        *opened = Some(Opened { settings, secrets, read_at: Instant::now(), connection: connection.clone() });
        Ok(connection)
    }

    async fn read(&self, reference: Option<&SecretReference>) -> Result<Option<Secret>, String> {
        let Some(reference) = reference else { return Ok(None) };
        let key = Key::new(&reference.namespace, &reference.name);
        let stored = self.secrets.get(&key).await.and_then(|it| Ok(it.map(|object| object.parse()).transpose()?));
        stored.map_err(|error| format!("cannot read the Secret {key}: {error}"))
    }
}
