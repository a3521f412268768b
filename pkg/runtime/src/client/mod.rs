//! The HTTP client for one API server. kube's own stack speaks HTTP/1.1, has no deadline or rate limit, and retries
//! writes for minutes, so this one is built from its parts.

mod bucket;
mod fence;
mod transport;
mod watches;

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, header};
use kube::{Client, Config, client::Body};
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use self::watches::Watches;
pub(crate) use self::watches::{ListState, Listing, WatchStatus};
pub use self::{
    bucket::{RateLimit, TokenBucket},
    fence::Fence,
    transport::BuildError,
    watches::{BrokenWatch, WatchError},
};

/// Longer than the 30 s that an API server gives an admission webhook, so that a webhook's timeout is reported as such.
pub(crate) const DEADLINE: Duration = Duration::from_secs(35);
const RETRIES_WHEN_THROTTLED: u32 = 3;
const LONGEST_RETRY_AFTER: u64 = 5;
/// An API server allows as few as 100 streams on a connection, and a request past that limit just waits.
const WATCHES_PER_CONNECTION: usize = 64;
const USER_AGENT: HeaderValue = HeaderValue::from_static(concat!("keelson/", env!("CARGO_PKG_VERSION")));

/// A request that got no answer.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SendError {
    /// Shows only the root cause. The outer errors name just the libraries that the failure passed through.
    #[error("{}", root_cause(.0))]
    Transport(Arc<kube::Error>),
    #[error("no answer within {} s", DEADLINE.as_secs())]
    Timeout,
    #[error("this process does not hold the Lease, and may not write")]
    Fenced,
}

impl From<kube::Error> for SendError {
    fn from(error: kube::Error) -> Self {
        Self::Transport(Arc::new(error))
    }
}

fn root_cause(error: &kube::Error) -> &dyn std::error::Error {
    let mut cause: &dyn std::error::Error = error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause
}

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
    fence: Fence,
    watches: Watches,
}

/// The HTTP clients that were opened with one set of credentials.
struct Clients {
    config: Config,
    requests: Client,
    /// The connection that new watches go to, and how many it has been given.
    watches: Mutex<Option<(Client, usize)>>,
}

impl Clients {
    fn open(config: &Config, proxy_headers: &HeaderMap) -> Result<Arc<Self>, BuildError> {
        let requests = transport::open(config, proxy_headers)?;
        Ok(Arc::new(Self { config: config.clone(), requests, watches: Mutex::default() }))
    }

    /// Watches keep to connections of their own, so they can't use up the streams that requests need.
    fn client_for_watch(&self, proxy_headers: &HeaderMap) -> Client {
        let mut watches = self.watches.lock();
        let (client, count) = match watches.take() {
            Some((client, count)) if count < WATCHES_PER_CONNECTION => (client, count),
            _ => (transport::open(&self.config, proxy_headers).unwrap_or_else(|_| self.requests.clone()), 0),
        };
        *watches = Some((client.clone(), count + 1));
        client
    }
}

impl Connection {
    /// Nothing is dialled before the first request.
    pub fn new(config: &Config, limit: Option<RateLimit>, fence: Fence) -> Result<Self, BuildError> {
        Self::with_proxy_headers(config, HeaderMap::new(), limit, fence)
    }

    /// The headers go to an HTTP proxy with each CONNECT, and never to the server.
    pub fn with_proxy_headers(
        config: &Config,
        proxy_headers: HeaderMap,
        limit: Option<RateLimit>,
        fence: Fence,
    ) -> Result<Self, BuildError> {
        let clients = Mutex::new(Clients::open(config, &proxy_headers)?);
        let bucket = limit.map(TokenBucket::new);
        Ok(Self(Arc::new(Shared { clients, proxy_headers, bucket, fence, watches: Watches::default() })))
    }

    /// Gives every clone other credentials for the same server. New requests use them, and so does each watch when it
    /// next restarts. After an error the old ones stay.
    pub fn reconfigure(&self, config: &Config) -> Result<(), BuildError> {
        *self.0.clients.lock() = Clients::open(config, &self.0.proxy_headers)?;
        Ok(())
    }

    fn clients(&self) -> Arc<Clients> {
        self.0.clients.lock().clone()
    }

    pub fn url(&self) -> http::Uri {
        self.clients().config.cluster_url.clone()
    }

    /// The informers on this connection whose caches may be stale, in order of their kinds.
    pub fn broken_watches(&self) -> Vec<BrokenWatch> {
        self.0.watches.broken()
    }

    /// Has every cache on this connection listed again, and returns when they hold all that was written before the
    /// call.
    ///
    /// A standby calls this on becoming the leader: a watch can stall unnoticed, and the last leader may have acted on
    /// changes that it has yet to deliver.
    pub async fn catch_up(&self) {
        self.0.watches.catch_up().await;
    }

    /// Sends a request and reads the whole answer. Only a 429 is retried, which the server has not acted on.
    pub async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, SendError> {
        retry_if_throttled(|| self.send_once(request.clone())).await
    }

    /// For a caller that does its own retries. A Lease would expire while it waited out a server's Retry-After.
    pub(crate) async fn send_once(&self, request: Request<Bytes>) -> Result<Response<Bytes>, SendError> {
        if let Some(bucket) = &self.0.bucket {
            bucket.take().await;
        }
        let exchange = async {
            let (head, body) = self.clients().requests.send(self.prepare(request)?).await?.into_parts();
            Ok(Response::from_parts(head, body.collect_bytes().await?))
        };
        timeout(DEADLINE, exchange).await.map_err(|_| SendError::Timeout)?
    }

    /// Refuses a write while the fence is closed, and sets the User-Agent.
    fn prepare(&self, mut request: Request<Bytes>) -> Result<Request<Body>, SendError> {
        if request.method() != Method::GET && !self.0.fence.is_open() {
            return Err(SendError::Fenced);
        }
        request.headers_mut().insert(header::USER_AGENT, USER_AGENT);
        Ok(request.map(Body::from))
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
                if is_watch {
                    for_watches.stream(request).await
                } else {
                    Ok(connection.send(request).await?.map(Body::from))
                }
            }
        });
        Client::new(service, self.clients().config.default_namespace.clone())
    }

    pub(crate) fn register_watch(&self, delays_catch_up: bool) -> WatchStatus {
        self.0.watches.register(delays_catch_up)
    }

    pub(crate) fn for_watches(&self) -> WatchConnection {
        WatchConnection { connection: self.clone(), assigned: Arc::default() }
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

/// One informer's share of an HTTP connection that carries only lists and watches.
#[derive(Clone)]
pub(crate) struct WatchConnection {
    connection: Connection,
    assigned: Arc<Mutex<Option<AssignedClient>>>,
}

/// An HTTP client, and the credentials that it was opened with.
type AssignedClient = (Arc<Clients>, Client);

impl WatchConnection {
    pub(crate) async fn get(&self, path: &str) -> Result<Response<Body>, SendError> {
        let request = Request::get(path).header(header::ACCEPT, crate::api::JSON).body(Bytes::new());
        let request = request.map_err(|error| SendError::from(kube::Error::HttpError(error)))?;
        retry_if_throttled(|| self.stream(request.clone())).await
    }

    /// Only the response's headers have a deadline.
    async fn stream(&self, request: Request<Bytes>) -> Result<Response<Body>, SendError> {
        let client = self.client();
        Ok(timeout(DEADLINE, client.send(self.connection.prepare(request)?))
            .await
            .map_err(|_| SendError::Timeout)??)
    }

    fn client(&self) -> Client {
        let clients = self.connection.clients();
        let mut assigned = self.assigned.lock();
        assigned.take_if(|(opened_with, _)| !Arc::ptr_eq(opened_with, &clients));
        let assign = || (clients.clone(), clients.client_for_watch(&self.connection.0.proxy_headers));
        assigned.get_or_insert_with(assign).1.clone()
    }
}
