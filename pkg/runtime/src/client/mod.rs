//! The way to one API server. kube's own stack speaks HTTP/1.1, has no deadline or rate limit, and retries writes
//! for minutes, so this one is built from its parts.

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

/// Longer than the 30 s that an API server gives an admission webhook, so that its verdict is heard.
pub(crate) const DEADLINE: Duration = Duration::from_secs(35);
const RETRIES_WHEN_THROTTLED: u32 = 3;
const LONGEST_RETRY_AFTER: u64 = 5;
/// An API server allows as few as 100 streams on a connection, and a request past that limit just waits.
const WATCHES_PER_CONNECTION: usize = 64;
const USER_AGENT: HeaderValue = HeaderValue::from_static(concat!("keelson/", env!("CARGO_PKG_VERSION")));

/// A request that got no answer.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SendError {
    #[error("{0}")]
    Transport(String),
    #[error("no answer within {} s", DEADLINE.as_secs())]
    Timeout,
    #[error("this process does not hold the Lease, and may not write")]
    Fenced,
}

impl From<kube::Error> for SendError {
    fn from(error: kube::Error) -> Self {
        // The outer layers of the chain name only the libraries that the failure passed through.
        let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        Self::Transport(chain.last().map(ToString::to_string).unwrap_or_default())
    }
}

/// A kube client with deadlines, for one-off commands.
pub fn connect(config: &Config) -> Result<Client, BuildError> {
    Ok(Connection::new(config, None, Fence::open())?.client())
}

/// Clones share connections, credentials, the rate limit and the fence.
#[derive(Clone)]
pub struct Connection(Arc<Shared>);

struct Shared {
    route: Mutex<Arc<Route>>,
    proxy_headers: HeaderMap,
    bucket: Option<TokenBucket>,
    fence: Fence,
    watches: Watches,
}

/// What one set of credentials has opened.
struct Route {
    config: Config,
    requests: Client,
    /// The connection that new watches go to, and how many it has been given.
    watches: Mutex<Option<(Client, usize)>>,
}

impl Route {
    fn open(config: &Config, proxy_headers: &HeaderMap) -> Result<Arc<Self>, BuildError> {
        let requests = transport::open(config, proxy_headers)?;
        Ok(Arc::new(Self { config: config.clone(), requests, watches: Mutex::default() }))
    }

    /// Watches keep to connections of their own, so they can't use up the streams that requests need.
    fn client_for_watch(&self, proxy_headers: &HeaderMap) -> Client {
        let mut watches = self.watches.lock();
        let (wire, count) = match watches.take() {
            Some((wire, count)) if count < WATCHES_PER_CONNECTION => (wire, count),
            _ => (transport::open(&self.config, proxy_headers).unwrap_or_else(|_| self.requests.clone()), 0),
        };
        *watches = Some((wire.clone(), count + 1));
        wire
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
        let (route, bucket) = (Mutex::new(Route::open(config, &proxy_headers)?), limit.map(TokenBucket::new));
        Ok(Self(Arc::new(Shared { route, proxy_headers, bucket, fence, watches: Watches::default() })))
    }

    /// Gives every clone other credentials for the same server. New requests use them, and so does each watch when it
    /// next restarts. After an error the old ones stay.
    pub fn reconfigure(&self, config: &Config) -> Result<(), BuildError> {
        *self.0.route.lock() = Route::open(config, &self.0.proxy_headers)?;
        Ok(())
    }

    fn route(&self) -> Arc<Route> {
        self.0.route.lock().clone()
    }

    pub fn url(&self) -> http::Uri {
        self.route().config.cluster_url.clone()
    }

    /// The informers on this connection whose caches may be stale, in order of their kinds.
    pub fn broken_watches(&self) -> Vec<BrokenWatch> {
        self.0.watches.broken()
    }

    /// Has every cache on this connection listed again, and returns when they hold all that was written before the call.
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

    /// For a caller with a pace of its own. A Lease would expire while it waited out a server's Retry-After.
    pub(crate) async fn send_once(&self, request: Request<Bytes>) -> Result<Response<Bytes>, SendError> {
        if let Some(bucket) = &self.0.bucket {
            bucket.take().await;
        }
        let exchange = async {
            let (head, body) = self.route().requests.send(self.admit(request)?).await?.into_parts();
            Ok(Response::from_parts(head, body.collect_bytes().await?))
        };
        timeout(DEADLINE, exchange).await.map_err(|_| SendError::Timeout)?
    }

    fn admit(&self, mut request: Request<Bytes>) -> Result<Request<Body>, SendError> {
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
        Client::new(service, self.route().config.default_namespace.clone())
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
type AssignedClient = (Arc<Route>, Client);

impl WatchConnection {
    pub(crate) async fn get(&self, path: &str) -> Result<Response<Body>, SendError> {
        let request = Request::get(path).header(header::ACCEPT, crate::api::JSON).body(Bytes::new());
        let request = request.map_err(|error| SendError::Transport(error.to_string()))?;
        retry_if_throttled(|| self.stream(request.clone())).await
    }

    /// Only the response's headers have a deadline.
    async fn stream(&self, request: Request<Bytes>) -> Result<Response<Body>, SendError> {
        let client = self.client();
        Ok(timeout(DEADLINE, client.send(self.connection.admit(request)?)).await.map_err(|_| SendError::Timeout)??)
    }

    fn client(&self) -> Client {
        let route = self.connection.route();
        let mut assigned = self.assigned.lock();
        assigned.take_if(|(opened_with, _)| !Arc::ptr_eq(opened_with, &route));
        let assign = || (route.clone(), route.client_for_watch(&self.connection.0.proxy_headers));
        assigned.get_or_insert_with(assign).1.clone()
    }
}
