//! The HTTP client for one API server. kube's own stack speaks HTTP/1.1, has no deadline or rate limit, and retries
//! writes for minutes, so this one is built from its parts.

mod auth;
mod batching;
mod bucket;
mod direct;
mod error;
mod fence;
mod readiness;
mod streams;
#[cfg(test)]
mod tests;
mod tls;
mod transport;
mod watches;

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, header};
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use kube::{Client, Config, client::Body};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout};
use tower::ServiceExt;

pub use self::{
    auth::{AuthError, CredentialError, OidcError, PluginError},
    bucket::{RateLimit, TokenBucket},
    direct::{DIRECT_VERSION, direct_api_version, with_api_version},
    error::{BuildError, SendError},
    fence::Fence,
    tls::{BundleVerifier, IdentityError},
    watches::{BrokenWatch, CatchUp, UnreadableObject, WatchError},
};
use self::{
    auth::{Authenticator, Credential, impersonation_headers},
    batching::{Batching, Server},
    direct::DirectVersions,
    transport::{Pool, Protocol, Transport},
    watches::Watches,
};
pub(crate) use self::{
    streams::{Streams, next_chunk, read_body},
    watches::{ListState, Listing, WatchStatus},
};
use crate::api::Resource;

/// How long a server may be silent. It is longer than the 30 s that an API server gives an admission webhook, so that a
/// webhook's timeout is reported as such.
pub const DEADLINE: Duration = Duration::from_secs(35);
/// Bounds the memory that a faulty server can make us use for an answer that is read whole.
const MAX_RESPONSE_BYTES: usize = 256 << 20;
/// How often a request is sent again that a closing connection has refused.
const RESENDS: u32 = 6;
const RESEND_PAUSE: Duration = Duration::from_millis(20);
const RETRIES_WHEN_THROTTLED: u32 = 3;
const LONGEST_RETRY_AFTER: u64 = 5;
/// An API server allows as few as 100 streams on a connection, and a request past that limit just waits.
const WATCHES_PER_CONNECTION: usize = 64;
const USER_AGENT: HeaderValue = HeaderValue::from_static(concat!("keelson/", env!("CARGO_PKG_VERSION")));

/// A kube client with deadlines, for one-off commands.
pub fn connect(config: &Config) -> Result<Client, BuildError> {
    Ok(Connection::new(config, None, Fence::open())?.client())
}

/// Clones share connections, credentials, the rate limit and the fence.
#[derive(Clone)]
pub struct Connection(Arc<Shared>);

struct Shared {
    clients: Mutex<Arc<Clients>>,
    proxy_headers: HeaderMap,
    bucket: Option<TokenBucket>,
    batching: Option<Arc<Batching>>,
    fence: Fence,
    watches: Watches,
}

/// The connections that were opened from one `Config`.
struct Clients {
    config: Config,
    authenticator: Arc<Authenticator>,
    /// Sent with every request.
    headers: HeaderMap,
    transport: Arc<Transport>,
    requests: Arc<Pool>,
    relays: Arc<Pool>,
    direct_versions: DirectVersions,
    /// The connection that new watches go to, and how many it has been given.
    watches: Mutex<Option<(Arc<Pool>, usize)>>,
}

impl Clients {
    fn open(
        config: &Config,
        proxy_headers: &HeaderMap,
        batching: Option<Arc<Batching>>,
    ) -> Result<Arc<Self>, BuildError> {
        let authenticator = Authenticator::of(config).map_err(BuildError::Credentials)?;
        let impersonation = impersonation_headers(&config.auth_info);
        let mut headers = impersonation.map_err(|error| BuildError::Credentials(error.into()))?;
        headers.extend(config.headers.iter().cloned());
        headers.insert(header::USER_AGENT, USER_AGENT);
        let transport = Arc::new(Transport::new(config, proxy_headers, batching)?);
        Ok(Arc::new(Self {
            config: config.clone(),
            authenticator,
            headers,
            requests: Pool::new(&transport, Protocol::Negotiated),
            relays: Pool::new(&transport, Protocol::Http1),
            transport,
            direct_versions: DirectVersions::default(),
            watches: Mutex::default(),
        }))
    }

    /// Watches keep to connections of their own, so they can't use up the streams that requests need.
    fn pool_for_watch(&self) -> Arc<Pool> {
        let mut watches = self.watches.lock();
        let (pool, count) = match watches.take() {
            Some((pool, count)) if count < WATCHES_PER_CONNECTION => (pool, count),
            _ => (Pool::new(&self.transport, Protocol::Negotiated), 0),
        };
        *watches = Some((pool.clone(), count + 1));
        pool
    }

    /// Returns when the answer's headers have arrived.
    async fn send(
        &self,
        pool: &Pool,
        request: &Request<Bytes>,
        fence: &Fence,
    ) -> Result<Response<Incoming>, SendError> {
        if let Some(direct) = self.direct_versions.redirect(request) {
            let response = self.send_as_is(pool, &direct.request, fence).await?;
            let is_missing = |response: &Response<Incoming>| response.status() == StatusCode::NOT_FOUND;
            if !is_missing(&response) || !is_missing(&self.send_as_is(pool, &direct.discovery, fence).await?) {
                return Ok(response);
            }
            self.direct_versions.record_absence(&direct);
        }
        self.send_as_is(pool, request, fence).await
    }

    /// After a 401 the request is sent once more, if there is another credential by then.
    async fn send_as_is(
        &self,
        pool: &Pool,
        request: &Request<Bytes>,
        fence: &Fence,
    ) -> Result<Response<Incoming>, SendError> {
        let mut credential = self.authenticator.credential().await?;
        let mut is_replaced = false;
        let mut resends = 0;
        loop {
            // Checked at the last moment, because a Lease can run out while a plugin does its work.
            if request.method() != Method::GET && !fence.is_open() {
                return Err(SendError::Fenced);
            }
            let client = pool.client(&credential.identity);
            let sent = timeout(DEADLINE, client.oneshot(self.with_headers(request, &credential))).await;
            match sent.map_err(|_| SendError::Timeout)?.map_err(SendError::transport) {
                Ok(response) if response.status() == StatusCode::UNAUTHORIZED && !is_replaced => {
                    let Some(next) = self.authenticator.replacement(&credential).await? else { return Ok(response) };
                    credential = next;
                    is_replaced = true;
                }
                Err(error) if error.is_unprocessed() && resends < RESENDS => {
                    sleep(RESEND_PAUSE * resends).await;
                    resends += 1;
                }
                outcome => return outcome,
            }
        }
    }

    fn with_headers(&self, request: &Request<Bytes>, credential: &Credential) -> Request<Body> {
        let mut request = request.clone().map(Body::from);
        // A relayed request names its own user and user agent, and must gain nothing from those of the kubeconfig.
        if !request.headers().contains_key("impersonate-user") {
            request.headers_mut().extend(self.headers.clone());
        }
        if let Some(authorization) = &credential.authorization {
            request.headers_mut().insert(header::AUTHORIZATION, authorization.clone());
        }
        request
    }
}

impl Connection {
    /// Nothing is dialled before the first request.
    ///
    /// A connection with a rate limit is taken to be for a controller's bulk work. While the [hub](Self::for_hub) is busy,
    /// its answers are read in batches, and so up to 32 ms late.
    pub fn new(config: &Config, limit: Option<RateLimit>, fence: Fence) -> Result<Self, BuildError> {
        Self::with_proxy_headers(config, HeaderMap::new(), limit, fence)
    }

    /// The controllers' connection to the hub. How long its writes queue decides whether answers are read in batches.
    pub fn for_hub(config: &Config, limit: RateLimit, fence: Fence) -> Result<Self, BuildError> {
        let batching = Arc::new(Batching::shared(Server::Hub));
        Self::open(config, HeaderMap::new(), Some(limit), Some(batching), fence)
    }

    /// The headers go to an HTTP proxy with each CONNECT, and never to the server.
    pub fn with_proxy_headers(
        config: &Config,
        proxy_headers: HeaderMap,
        limit: Option<RateLimit>,
        fence: Fence,
    ) -> Result<Self, BuildError> {
        let batching = limit.map(|_| Arc::new(Batching::shared(Server::Member)));
        Self::open(config, proxy_headers, limit, batching, fence)
    }

    fn open(
        config: &Config,
        proxy_headers: HeaderMap,
        limit: Option<RateLimit>,
        batching: Option<Arc<Batching>>,
        fence: Fence,
    ) -> Result<Self, BuildError> {
        let clients = Mutex::new(Clients::open(config, &proxy_headers, batching.clone())?);
        let bucket = limit.map(TokenBucket::new);
        Ok(Self(Arc::new(Shared { clients, proxy_headers, bucket, batching, fence, watches: Watches::default() })))
    }

    /// Gives every clone other credentials for the same server. New requests use them, and so does each watch when it
    /// next restarts. After an error the old ones stay.
    pub fn reconfigure(&self, config: &Config) -> Result<(), BuildError> {
        *self.0.clients.lock() = Clients::open(config, &self.0.proxy_headers, self.0.batching.clone())?;
        Ok(())
    }

    fn clients(&self) -> Arc<Clients> {
        self.0.clients.lock().clone()
    }

    /// What it was opened with, or last [given](Self::reconfigure).
    pub fn config(&self) -> Config {
        self.clients().config.clone()
    }

    pub fn url(&self) -> http::Uri {
        self.clients().config.cluster_url.clone()
    }

    /// The informers on this connection whose caches may be stale, in order of their kinds.
    pub fn broken_watches(&self) -> Vec<BrokenWatch> {
        self.0.watches.broken()
    }

    /// The objects that the caches on this connection can't decode.
    pub fn unreadable_objects(&self) -> Vec<UnreadableObject> {
        self.0.watches.unreadable()
    }

    /// Has the caches of [`CatchUp::Configuration`] listed again, and returns when they hold all that was written before
    /// the call.
    ///
    /// A standby calls this and then [`Self::catch_up_objects`] on becoming the leader: a watch can stall unnoticed, and
    /// the last leader may have acted on changes that it has yet to deliver.
    pub async fn catch_up_configuration(&self) {
        self.0.watches.catch_up(|_, class| class == CatchUp::Configuration).await;
    }

    /// The same for the caches of [`CatchUp::Objects`] and [`CatchUp::Background`].
    pub async fn catch_up_objects(&self) {
        self.0.watches.catch_up(|_, class| matches!(class, CatchUp::Objects | CatchUp::Background)).await;
    }

    /// As [`Self::catch_up_objects`], for one kind.
    pub async fn catch_up_kind(&self, api_version: &str, kind: &str) {
        let picks = |resource: &Resource, class| {
            matches!(class, CatchUp::Objects | CatchUp::Background)
                && resource.api_version == api_version
                && resource.kind == kind
        };
        self.0.watches.catch_up(picks).await;
    }

    /// Obtains a credential, which may mean that a plugin waits for its user. A caller that puts a timeout on its first
    /// request calls this before.
    pub async fn authenticate(&self) -> Result<(), AuthError> {
        self.clients().authenticator.credential().await.map(drop)
    }

    /// Sends a request and reads the whole answer. It is sent again only if the server has not acted on it.
    pub async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, SendError> {
        retry_if_throttled(|| self.send_once(request.clone())).await
    }

    /// For a caller that does its own retries. A Lease would expire while it waited out a server's Retry-After.
    pub(crate) async fn send_once(&self, request: Request<Bytes>) -> Result<Response<Bytes>, SendError> {
        let (head, body) = self.start(&request).await?.into_parts();
        Ok(Response::from_parts(head, read_body(body).await?))
    }

    async fn start(&self, request: &Request<Bytes>) -> Result<Response<Incoming>, SendError> {
        if let Some(bucket) = &self.0.bucket {
            bucket.take().await;
        }
        let clients = self.clients();
        let sent_at = Instant::now();
        let response = clients.send(&clients.requests, request, &self.0.fence).await?;
        if let Some(batching) = &self.0.batching
            && request.method() != Method::GET
            && response.status().is_success()
        {
            batching.record_write(request.body().len(), sent_at.elapsed());
        }
        Ok(response)
    }

    /// Sends a request as it is, and returns when the answer's headers have arrived. The answer may be an upgrade.
    ///
    /// It gets an HTTP/1.1 connection to itself for as long as its answer is read, so a reader that stalls holds up
    /// no other. The rate limit doesn't apply.
    pub async fn relay(&self, request: &Request<Bytes>) -> Result<Response<Incoming>, SendError> {
        let clients = self.clients();
        clients.send_as_is(&clients.relays, request, &self.0.fence).await
    }

    /// The same connection, for kube's typed API.
    pub fn client(&self) -> Client {
        let connection = self.clone();
        let for_watches = self.for_watches();
        let service = tower::service_fn(move |request: Request<Body>| {
            let connection = connection.clone();
            let for_watches = for_watches.clone();
            let (head, body) = request.into_parts();
            let is_watch = head.uri.query().is_some_and(|query| query.split('&').any(|pair| pair == "watch=true"));
            async move {
                let request = Request::from_parts(head, body.collect_bytes().await?);
                let response = if is_watch {
                    for_watches.send(&request).await?.map(Either::Left)
                } else {
                    connection.send(request).await?.map(|body| Either::Right(Full::new(body)))
                };
                Ok::<_, tower::BoxError>(response)
            }
        });
        Client::new(service, self.clients().config.default_namespace.clone())
    }

    /// A kube client that sends through [`Self::relay`], as logs and exec need, with `prefix` before each path.
    pub fn streaming_client(&self, prefix: String) -> Client {
        let connection = self.clone();
        let service = tower::service_fn(move |request: Request<Body>| {
            let connection = connection.clone();
            let (mut head, body) = request.into_parts();
            let uri = format!("{prefix}{}", head.uri);
            async move {
                head.uri = uri.parse()?;
                let request = Request::from_parts(head, body.collect_bytes().await?);
                let response = connection.relay(&request).await?;
                // kube would report only the status of a refused upgrade, and not its reason.
                if request.headers().contains_key(header::UPGRADE) && response.status().as_u16() >= 400 {
                    let (head, body) = response.into_parts();
                    return Err(
                        crate::api::Error::from_response(&Response::from_parts(head, read_body(body).await?)).into()
                    );
                }
                Ok::<_, tower::BoxError>(response)
            }
        });
        Client::new(service, self.clients().config.default_namespace.clone())
    }

    /// Whether the process is under such load that this connection's answers are read in batches.
    pub(crate) fn is_batching(&self) -> bool {
        self.0.batching.as_ref().is_some_and(|batching| batching.next_tick().is_some())
    }

    pub(crate) fn register_watch(&self, resource: Resource, catch_up: CatchUp) -> WatchStatus {
        self.0.watches.register(resource, catch_up)
    }
}

async fn retry_if_throttled<B, F>(send: impl Fn() -> F) -> Result<Response<B>, SendError>
where
    F: Future<Output = Result<Response<B>, SendError>>,
{
    let mut retries = 0;
    loop {
        let retry_after = match send().await? {
            response if response.status() == StatusCode::TOO_MANY_REQUESTS && retries < RETRIES_WHEN_THROTTLED => {
                response.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok())
            }
            response => return Ok(response),
        };
        retries += 1;
        sleep(Duration::from_secs(retry_after.unwrap_or(1).min(LONGEST_RETRY_AFTER))).await;
    }
}
