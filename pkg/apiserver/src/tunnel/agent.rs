//! The agent's end of its tunnel: a proxy whose only target is its own API server.

use std::{convert::Infallible, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{StreamExt, stream::FuturesUnordered};
use http::{Method, Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use hyper::{
    body::Incoming,
    server::conn::{http1, http2},
    service::service_fn,
    upgrade::Upgraded,
};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use keelson_core::access::{
    apis::{AggregatedApi, tunnel_path},
    path::RequestPath,
};
use keelson_runtime::{
    Backoff,
    api::{self, ApiStatus},
    cause,
    client::Connection,
};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;
use tower::BoxError;

use super::{
    CONNECTION_WINDOW, MAX_AGE, MAX_STREAMS, PING_INTERVAL, PING_TIMEOUT, PROTOCOL, STREAM_WINDOW,
    impersonator::Impersonator,
    questions::{self, Answerer},
};
use crate::{
    call::Call,
    limits::Limiter,
    relay,
    response::{Body, StatusError, boxed},
};

const BACKOFF: Backoff = Backoff { base: Duration::from_millis(250), max: Duration::from_secs(5) };
/// How often a hub that offers no tunnels is asked again.
const OFFER_CHECK_PERIOD: Duration = Duration::from_secs(15);
const MAX_REFUSAL_BYTES: usize = 16 << 10;

/// What a member's owner lets the hub's users do through the tunnel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TunnelMode {
    /// Whatever the member's RBAC allows them.
    #[default]
    Full,
    /// Only gets, lists, watches and logs.
    ReadOnly,
    /// No tunnel is opened.
    Off,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TunnelState {
    /// The hub doesn't serve the aggregated APIs.
    NotOffered,
    /// The hub offers tunnels, and this agent's is turned off.
    Disabled,
    Connected,
    Down {
        cause: String,
    },
}

/// Whether the hub has an APIService for tunnels, working or not.
async fn is_offered(hub: &Connection) -> Result<bool, api::Error> {
    match api::get(hub, &format!("/apis/{}", AggregatedApi::Tunnel.api_version()), "application/json").await {
        Ok(_) => Ok(true),
        Err(error) if error.is_not_found() => Ok(false),
        Err(error) if error.status().is_some_and(|status| status.code == 503) => Ok(true),
        Err(error) => Err(error),
    }
}

pub struct AgentTunnel {
    pub hub: Connection,
    /// With the agent's own rights, which are used only to get the impersonator's token.
    pub member: Connection,
    pub member_config: kube::Config,
    pub cluster: String,
    /// The member's namespace that holds the impersonator's account.
    pub account_namespace: String,
    pub mode: TunnelMode,
    pub answerer: Answerer,
}

impl AgentTunnel {
    /// Keeps a tunnel open while the hub offers one, and publishes its state. Dropping the future ends every stream.
    pub async fn run(self, state: &watch::Sender<Option<TunnelState>>) -> Infallible {
        let stopping = CancellationToken::new();
        let _ends_streams = stopping.clone().drop_guard();
        let proxy = Arc::new(Proxy {
            impersonator: Impersonator::new(
                self.member.clone(),
                self.member_config.clone(),
                self.account_namespace.clone(),
            ),
            mode: self.mode,
            answerer: self.answerer.clone(),
            slots: Limiter::new(MAX_STREAMS as usize, MAX_STREAMS as usize),
            stopping,
        });
        // A tunnel that has been replaced stays here until its last stream ends.
        let mut replaced = FuturesUnordered::new();
        let mut failures = 0_u32;
        loop {
            let round = async {
                let socket = match self.open().await {
                    Ok(socket) => socket,
                    Err(TunnelState::Down { cause }) => return Err(cause),
                    Err(idle) => {
                        state.send_replace(Some(idle));
                        sleep(OFFER_CHECK_PERIOD).await;
                        return Ok(None);
                    }
                };
                state.send_replace(Some(TunnelState::Connected));
                let opened = Instant::now();
                let mut serving = Box::pin(proxy.clone().serve(socket));
                let Ok(cause) = timeout(jittered(MAX_AGE.mul_f64(0.9)), &mut serving).await else {
                    return Ok(Some(serving));
                };
                if opened.elapsed() > BACKOFF.max {
                    failures = 0;
                }
                Err(cause)
            };
            let draining = async {
                while replaced.next().await.is_some() {}
                std::future::pending::<Infallible>().await
            };
            match tokio::select! { end = round => end, never = draining => match never {} } {
                Ok(aged) => replaced.extend(aged),
                Err(cause) => {
                    state.send_replace(Some(TunnelState::Down { cause }));
                    failures = failures.saturating_add(1);
                    sleep(jittered(BACKOFF.after(failures))).await;
                }
            }
        }
    }

    async fn open(&self) -> Result<Upgraded, TunnelState> {
        match is_offered(&self.hub).await {
            Ok(false) => Err(TunnelState::NotOffered),
            Ok(true) if self.mode == TunnelMode::Off => Err(TunnelState::Disabled),
            Ok(true) => self.upgrade().await.map_err(|error| TunnelState::Down { cause: cause(&*error) }),
            Err(error) => Err(TunnelState::Down { cause: error.to_string() }),
        }
    }

    async fn upgrade(&self) -> Result<Upgraded, BoxError> {
        let mut request = Request::get(tunnel_path(&self.cluster)).body(Bytes::new())?;
        relay::set_upgrade(request.headers_mut(), PROTOCOL);
        let answer = self.hub.relay(&request).await?;
        let code = answer.status();
        if code == StatusCode::SWITCHING_PROTOCOLS {
            return Ok(hyper::upgrade::on(answer).await?);
        }
        let body =
            timeout(PING_TIMEOUT, Limited::new(answer.into_body(), MAX_REFUSAL_BYTES).collect()).await??.to_bytes();
        let status = serde_json::from_slice::<ApiStatus>(&body);
        Err(status.map_or_else(|_| format!("the hub answered {code}"), |status| status.message).into())
    }
}

/// From half of `duration` to all of it, so that a fleet's agents don't all come back at once.
fn jittered(duration: Duration) -> Duration {
    duration.mul_f64(0.5 + f64::from(uuid::Uuid::new_v4().as_bytes()[0]) / 510.0)
}

struct Proxy {
    impersonator: Impersonator,
    mode: TunnelMode,
    answerer: Answerer,
    slots: Limiter,
    stopping: CancellationToken,
}

impl Proxy {
    /// Returns why the tunnel has ended.
    async fn serve(self: Arc<Self>, socket: Upgraded) -> String {
        let service = service_fn(move |request: Request<Incoming>| {
            let proxy = self.clone();
            async move {
                if request.method() == Method::CONNECT {
                    Ok(proxy.accept_stream(request))
                } else {
                    proxy.answer(request).await
                }
            }
        });
        let connection = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_TIMEOUT)
            .max_concurrent_streams(MAX_STREAMS)
            .max_send_buf_size(STREAM_WINDOW as usize)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .serve_connection(socket, service);
        connection.await.map_or_else(|error| cause(&error), |()| "the manager closed it".into())
    }

    /// Serves HTTP/1.1 inside a CONNECT stream. Nothing is dialled, whichever host the request names.
    fn accept_stream(self: Arc<Self>, request: Request<Incoming>) -> Response<Body> {
        tokio::spawn(self.stopping.clone().run_until_cancelled_owned(async move {
            let stream = hyper::upgrade::on(request).await?;
            let service = service_fn(move |request| self.clone().answer(request));
            http1::Builder::new().serve_connection(stream, service).with_upgrades().await
        }));
        Response::new(Body::default())
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Body>, Infallible> {
        Ok(self.relay(request).await.unwrap_or_else(StatusError::into_response))
    }

    async fn relay(&self, request: Request<Incoming>) -> Result<Response<Body>, StatusError> {
        let path = RequestPath::parse(request.uri().path()).map_err(StatusError::bad_request)?;
        if request.headers().get("impersonate-user").is_none_or(|user| user.is_empty()) {
            let topic = request.uri().path().strip_prefix(questions::PATH_PREFIX).map(String::from);
            let topic =
                topic.ok_or_else(|| StatusError::forbidden("a request through the tunnel must name its user"))?;
            let call = Call::read(request, path, self.slots.admit("the hub")?).await?;
            return questions::answer(&self.answerer, &topic, call.body).await;
        }
        // Other APIs have consoles and the like, under names of their own.
        let is_session = request.headers().contains_key(header::UPGRADE)
            && path.resource().is_none_or(|resource| !["", "log"].contains(&resource.subresource));
        if self.mode == TunnelMode::ReadOnly && (is_session || !only_reads(request.method(), &path)) {
            return Err(StatusError::forbidden(
                "this cluster's agent lets the hub's users only read, with --tunnel=read-only",
            ));
        }
        let call = Call::read(request, path, self.slots.admit("the hub")?).await?;
        let answer = self.impersonator.connection().await?.relay(&call.to_request()?).await;
        let answer = answer.map_err(|error| StatusError::unanswered("the member from its agent", &error))?;
        if answer.status() == StatusCode::UNAUTHORIZED {
            self.impersonator.forget().await;
        }
        Ok(relay::pass_on(call, answer.map(boxed), self.stopping.clone()))
    }
}

/// `exec` over WebSocket is a GET, so the method alone doesn't tell.
fn only_reads(method: &Method, path: &RequestPath) -> bool {
    let resource = path.resource();
    match *method {
        Method::GET | Method::HEAD => !resource.is_some_and(|resource| resource.connects()),
        Method::POST => resource.is_some_and(|resource| resource.is_self_review()),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_excludes_every_way_into_a_container_or_a_node() {
        for (method, path, expected) in [
            ("GET", "/api/v1/namespaces/a/pods/b/log", true),
            ("GET", "/version", true),
            ("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", true),
            ("GET", "/api/v1/namespaces/a/pods/b/exec", false),
            ("GET", "/api/v1/namespaces/a/pods/b%2F%65xec", false),
            ("GET", "/api/v1/namespaces/a/pods/b/portforward/", false),
            ("GET", "/api/v1/nodes/n/proxy/exec/a/b/c", false),
            ("POST", "/apis/example.com/v1/selfsubjects", false),
            ("DELETE", "/api/v1/namespaces/a", false),
        ] {
            assert_eq!(only_reads(&method.parse().unwrap(), &RequestPath::parse(path).unwrap()), expected, "{path}");
        }
    }
}
