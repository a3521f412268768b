//! What an installer puts inside the hub.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::{FutureExt, future::select_ok};
use keelson_api::keys::annotation;
use keelson_core::{
    access::apis::{self, AggregatedApi},
    admission::Phase,
    object::ObjectExt,
};
use keelson_pki::bundle;
use keelson_runtime::client::{BuildError, Connection, Fence};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::{
    Error, WaitReason,
    pki::SecretData,
    server::{Server, covers, find, stamped, title},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
enum ConnectError {
    #[error("that is not a URL")]
    Url(#[from] http::uri::InvalidUri),
    #[error(transparent)]
    Client(#[from] BuildError),
    #[error(transparent)]
    Request(#[from] Error),
    #[error("it does not answer")]
    Timeout,
}

pub(crate) struct HubClient {
    server: Server,
    pub(crate) version: String,
}

impl HubClient {
    /// Connects through whichever of the URLs answers first. Panics if `urls` is empty.
    pub(crate) async fn connect_to_any(
        urls: &[String],
        proxy: Option<&http::Uri>,
        admin: &SecretData,
    ) -> Result<Self, WaitReason> {
        let attempts = urls.iter().map(|url| {
            let attempt = timeout(CONNECT_TIMEOUT, Self::connect(url, proxy, admin));
            attempt.map(|outcome| outcome.unwrap_or(Err(ConnectError::Timeout))).boxed()
        });
        let first = select_ok(attempts).await.map(|(hub, _)| hub);
        first.map_err(|error| WaitReason::new(format!("the hub at {}", urls.join(" or ")), error.to_string()))
    }

    async fn connect(url: &str, proxy: Option<&http::Uri>, admin: &SecretData) -> Result<Self, ConnectError> {
        let mut config = kube::Config::new(url.parse()?);
        config.proxy_url = proxy.cloned();
        config.root_cert = Some(bundle::from_pem(&admin["ca.crt"]));
        config.auth_info.client_certificate_data = Some(BASE64_STANDARD.encode(&admin["tls.crt"]));
        config.auth_info.client_key_data = Some(BASE64_STANDARD.encode(&admin["tls.key"]).into());
        let server = Server::new(&Connection::new(&config, None, Fence::open())?);
        Ok(Self { version: server.version().await?, server })
    }

    /// Writes those of the objects that differ. Returns what is awaited while a webhook has no CA bundle, or an
    /// APIService is unavailable.
    pub(crate) async fn apply_objects(&self, objects: Vec<Value>) -> Result<Option<WaitReason>, Error> {
        for phase in Phase::BOTH {
            let kind = phase.configuration_kind();
            let name = phase.configuration_name();
            let unwanted =
                json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}});
            if find(&objects, kind, name).is_none()
                && let Some(stored) = self.server.get(&unwanted).await?
            {
                self.server.delete(&stored).await?;
            }
        }
        for name in AggregatedApi::ALL.map(AggregatedApi::service_name) {
            let unwanted =
                json!({"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": name}});
            if find(&objects, "APIService", &name).is_none()
                && let Some(stored) = self.server.get(&unwanted).await?
                // One that somebody has applied by hand has no fingerprint.
                && apis::is_ours(&stored)
                && stored.annotation(annotation::FINGERPRINT).is_some()
            {
                self.server.delete(&stored).await?;
            }
        }
        let mut awaited = None;
        for desired in objects.into_iter().map(stamped) {
            let stored = match self.server.get(&desired).await? {
                Some(stored) if apis::is_foreign(&stored) => continue,
                Some(stored) if covers(&stored, &desired) => stored,
                _ => self.server.apply(&desired, false).await?,
            };
            let mut webhooks = stored["webhooks"].as_array().into_iter().flatten();
            if webhooks.any(|webhook| webhook.str_at(&["clientConfig", "caBundle"]).is_empty()) {
                let detail = format!("the manager has not put its CA in the {}", title(&stored));
                awaited.get_or_insert(WaitReason::new("admission", detail));
            }
            if let Some(cause) = apis::why_unavailable(&stored).filter(|_| stored.kind() == "APIService") {
                awaited.get_or_insert(WaitReason::new(format!("the {}", title(&stored)), cause));
            }
        }
        Ok(awaited)
    }
}
