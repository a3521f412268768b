//! The HTTPS client for one hook, with pooled connections to one address.
//!
//! Connections are direct: proxy variables are never read, and redirects never followed. They use HTTP/1.1, as
//! Kubernetes does for webhooks, so that calls spread over a Service's pods, and a call that hangs blocks only its own
//! connection.

use std::{
    error::Error,
    io, iter,
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use http::{HeaderValue, Method, Request, Response, StatusCode, Uri, header};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{
        self, Client,
        connect::{HttpConnector, dns::Name},
    },
    rt::{TokioExecutor, TokioIo, TokioTimer},
};
use serde::de::IgnoredAny;
use tokio::net::{TcpStream, lookup_host};
use tower::{BoxError, ServiceExt, service_fn, util::BoxCloneSyncService};

use super::{
    breaker::{CallOutcome, CircuitBreaker},
    route::Route,
    tls::{self, TlsSettings},
};

pub(super) const MAX_RESPONSE_BYTES: usize = 8 << 20;
/// The kernel waits ever longer between attempts, so a long wait would be slow to notice a recovery.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
const JSON: HeaderValue = HeaderValue::from_static("application/json");
const USER_AGENT: HeaderValue = HeaderValue::from_static(concat!("keelson/", env!("CARGO_PKG_VERSION")));

/// Resolves host names. Every look-up goes through this trait, so that tests can replace it.
#[async_trait]
pub(crate) trait Dns: Send + Sync {
    async fn look_up(&self, host: &str) -> io::Result<Vec<IpAddr>>;
}

pub(crate) struct SystemDns;

#[async_trait]
impl Dns for SystemDns {
    async fn look_up(&self, host: &str) -> io::Result<Vec<IpAddr>> {
        Ok(lookup_host((host, 0)).await?.map(|address| address.ip()).collect())
    }
}

/// Why a call brought no response body. Each message is the same on every try, so that a retry makes no new event.
#[derive(Debug, thiserror::Error)]
pub(super) enum SendError {
    #[error("cannot connect: {}", root_cause(.0))]
    Connect(#[source] legacy::Error),
    #[error("{}", tls::describe(.0))]
    Tls(#[source] rustls::Error),
    #[error("no answer within its timeout of {} s", .0.as_secs())]
    Timeout(Duration),
    /// A reset, a broken pipe or an early end, which are the same failure seen at different moments.
    #[error("the connection ended without a whole HTTP answer")]
    ConnectionClosed,
    #[error("it answered with HTTP status {0}")]
    Status(StatusCode),
    #[error("the answer is larger than {} MiB", MAX_RESPONSE_BYTES >> 20)]
    TooLarge,
}

impl SendError {
    /// What this failure shows about the server, for the circuit breaker.
    pub(super) fn outcome(&self) -> CallOutcome {
        match self {
            Self::Connect(_) | Self::Tls(_) => CallOutcome::Unreachable(self.to_string()),
            Self::Timeout(_) | Self::ConnectionClosed => CallOutcome::Unanswered(self.to_string()),
            Self::Status(_) | Self::TooLarge => CallOutcome::Responded,
        }
    }
}

impl From<legacy::Error> for SendError {
    fn from(error: legacy::Error) -> Self {
        match root_cause(&error).downcast_ref::<rustls::Error>() {
            Some(tls_error) => Self::Tls(tls_error.clone()),
            None if error.is_connect() => Self::Connect(error),
            None => Self::ConnectionClosed,
        }
    }
}

type Connector = BoxCloneSyncService<Uri, TokioIo<TcpStream>, BoxError>;

pub(super) struct HookClient {
    route: Route,
    pool: Client<HttpsConnector<Connector>, Full<Bytes>>,
    breaker: CircuitBreaker,
}

impl HookClient {
    pub(super) fn new(route: Route, tls: &TlsSettings, dns: Arc<dyn Dns>) -> Self {
        let https = HttpsConnectorBuilder::new()
            .with_tls_config(tls.config.clone())
            .https_only()
            .with_server_name_resolver(FixedServerNameResolver::new(tls.name.clone()))
            .enable_http1()
            .wrap_connector(connector(&route, dns));
        let pool = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .build(https);
        Self { route, pool, breaker: CircuitBreaker::default() }
    }

    pub(super) fn route(&self) -> &Route {
        &self.route
    }

    pub(super) fn breaker(&self) -> &CircuitBreaker {
        &self.breaker
    }

    /// The timeout covers everything from the look-up to the last byte.
    pub(super) async fn post(&self, url: &Uri, body: Bytes, timeout: Duration) -> Result<Vec<u8>, SendError> {
        let exchange = async {
            let response = match self.send(url, &body).await {
                // A server may close an idle connection just as it is reused. Interpreter requests are safe to repeat.
                Err(error) if !error.is_connect() => self.send(url, &body).await,
                outcome => outcome,
            };
            read_body(response?).await
        };
        tokio::time::timeout(timeout, exchange).await.unwrap_or(Err(SendError::Timeout(timeout)))
    }

    fn send(&self, url: &Uri, body: &Bytes) -> legacy::ResponseFuture {
        let mut request = Request::new(Full::new(body.clone()));
        *request.method_mut() = Method::POST;
        *request.uri_mut() = url.clone();
        request.headers_mut().extend([
            (header::CONTENT_TYPE, JSON),
            (header::ACCEPT, JSON),
            (header::USER_AGENT, USER_AGENT),
        ]);
        self.pool.request(request)
    }
}

/// A connector that dials the route's address, whatever the URL says. An IP address is dialled without a look-up.
fn connector(route: &Route, dns: Arc<dyn Dns>) -> Connector {
    let resolver = service_fn(move |name: Name| {
        let dns = dns.clone();
        async move {
            let found = dns.look_up(name.as_str()).await;
            let found = found.map_err(|error| io::Error::other(format!("the name does not resolve: {error}")))?;
            Ok::<_, io::Error>(found.into_iter().map(|ip| SocketAddr::new(ip, 0)).collect::<Vec<_>>().into_iter())
        }
    });
    let mut tcp = HttpConnector::new_with_resolver(resolver);
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    let address = route.address.clone();
    Connector::new(tcp.map_request(move |_: Uri| address.clone()).map_err(BoxError::from))
}

async fn read_body(response: Response<Incoming>) -> Result<Vec<u8>, SendError> {
    if !response.status().is_success() {
        return Err(SendError::Status(response.status()));
    }
    let mut frames = response.into_body();
    let mut body = Vec::new();
    while let Some(frame) = frames.frame().await {
        let data = match frame {
            Ok(frame) => frame.into_data().unwrap_or_default(),
            // Some servers end a body by closing the socket, with no TLS close_notify. The body is whole if it parses
            // as JSON.
            Err(_) if serde_json::from_slice::<IgnoredAny>(&body).is_ok() => break,
            Err(_) => return Err(SendError::ConnectionClosed),
        };
        if body.len() + data.len() > MAX_RESPONSE_BYTES {
            return Err(SendError::TooLarge);
        }
        body.extend_from_slice(&data);
    }
    Ok(body)
}

fn root_cause(error: &legacy::Error) -> &(dyn Error + 'static) {
    // `source` skips the error that an `io::Error` wraps.
    let chain =
        iter::successors(Some(error as &(dyn Error + 'static)), |&error| match error.downcast_ref::<io::Error>() {
            Some(error) => error.get_ref().map(|inner| inner as _),
            None => error.source(),
        });
    chain.last().unwrap_or(error)
}
