//! Asks the gates of rollouts' stages, and keeps their answers for the rollouts to read.
//!
//! Connections are direct: proxy variables are not read, and redirects are not followed.

use std::{convert::Infallible, error::Error, iter, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderValue, Request, Uri, header};
use http_body_util::{BodyExt, Empty, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use k8s_openapi::api::core::v1::Secret;
use keelson_api::keys::namespace;
use keelson_core::rollout::gate::{GateAnswer, GateRequest};
use keelson_runtime::{
    Key,
    api::{self, Api},
    controller::{Controller, Requeue, Watches},
    queue::{Lane, Priority},
};
use keelson_state::HubState;

use crate::wiring::{Context, ManagedController};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 1 << 20;
/// How many requests each host gets at once.
const WORKERS: usize = 4;
/// The namespace also holds members' credentials, which no strategy may have sent anywhere.
const TOKEN_SECRET_TYPE: &str = "keelson.dev/gate-token";

/// Why a gate gave no answer. Each message is the same on every try, so that a retry causes no write.
#[derive(Debug, thiserror::Error)]
enum GateError {
    #[error("its URL is not valid")]
    Url(#[from] http::Error),
    #[error("its token can't be read: {0}")]
    TokenUnreadable(#[from] api::Error),
    #[error("there is no Secret {0} of the type {TOKEN_SECRET_TYPE} with a key token")]
    NoToken(Key),
    #[error("the system has no trusted certificate authorities")]
    NoRoots(#[from] std::io::Error),
    #[error("cannot connect: {}", connect_cause(.0))]
    Connect(hyper_util::client::legacy::Error),
    #[error("the connection ended without a whole answer of at most {} MiB", MAX_ANSWER_BYTES >> 20)]
    BrokenAnswer,
    #[error("no answer within {} s", TIMEOUT.as_secs())]
    Timeout,
}

/// Leaves out what follows a colon: rustls puts the present time there.
fn connect_cause(error: &(dyn Error + 'static)) -> String {
    let innermost = iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string();
    innermost.split(':').take(2).collect::<Vec<_>>().join(":")
}

pub(super) struct RolloutGates {
    hub: Arc<HubState>,
}

impl ManagedController for RolloutGates {
    async fn build(context: &Context) -> Self {
        Self { hub: context.hub.clone() }
    }
}

impl Controller for RolloutGates {
    type Key = GateRequest;
    type Error = Infallible;

    fn name(&self) -> &str {
        "rolloutGate"
    }

    fn workers(&self) -> usize {
        WORKERS
    }

    /// Each host has its own workers, so that a gate that hangs holds up no other.
    fn lane(&self, request: &GateRequest) -> Lane {
        let url = request.url.parse::<Uri>().unwrap_or_default();
        Lane::new(url.authority().map_or("", |authority| authority.as_str()), "")
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.other(|_, queue| self.hub.gates.on_request(move |request| queue.add(request.clone(), Priority::Fresh)));
    }

    async fn reconcile(&self, request: &GateRequest) -> Result<Requeue, Infallible> {
        if self.hub.gates.is_due(request) {
            let answer = tokio::time::timeout(TIMEOUT, self.ask(request)).await.unwrap_or(Err(GateError::Timeout));
            self.hub
                .gates
                .record(request.clone(), answer.unwrap_or_else(|error| GateAnswer::Unusable(error.to_string())));
        }
        Ok(Requeue::Never)
    }
}

impl RolloutGates {
    async fn ask(&self, gate: &GateRequest) -> Result<GateAnswer, GateError> {
        let mut request = Request::get(&gate.url).body(Empty::<Bytes>::new())?;
        if !gate.token_secret_name.is_empty() {
            request.headers_mut().insert(header::AUTHORIZATION, self.bearer_token(&gate.token_secret_name).await?);
        }
        let client = Client::builder(TokioExecutor::new());
        let response = if request.uri().scheme_str() == Some("https") {
            client.build(https()?).request(request).await
        } else {
            client.build_http().request(request).await
        };
        let response =
            response.map_err(|it| if it.is_connect() { GateError::Connect(it) } else { GateError::BrokenAnswer })?;
        let status = response.status().as_u16();
        let body = Limited::new(response.into_body(), MAX_ANSWER_BYTES).collect().await;
        Ok(gate.judge(status, &body.map_err(|_| GateError::BrokenAnswer)?.to_bytes()))
    }

    async fn bearer_token(&self, name: &str) -> Result<HeaderValue, GateError> {
        let key = Key::new(namespace::CLUSTER, name);
        let secret = Api::of::<Secret>(&self.hub.connection).get(&key).await?;
        let secret = secret.and_then(|it| it.parse::<Secret>().ok());
        let data = secret.filter(|it| it.type_.as_deref() == Some(TOKEN_SECRET_TYPE)).and_then(|it| it.data);
        let token = data.and_then(|mut data| data.remove("token"));
        let header = token.and_then(|token| HeaderValue::from_bytes(&[b"Bearer ", token.0.trim_ascii()].concat()).ok());
        header.ok_or(GateError::NoToken(key))
    }
}

#[expect(deprecated, reason = "this takes the process's provider, which is the one that kube uses")]
fn https() -> std::io::Result<HttpsConnector<HttpConnector>> {
    Ok(HttpsConnectorBuilder::new().with_native_roots()?.https_only().enable_http1().build())
}
