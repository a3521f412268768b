//! The way to one API server. kube's own stack speaks HTTP/1.1, has no deadline or rate limit, and retries writes
//! for minutes, so this one is built from its parts.

mod bucket;
mod fence;
mod transport;

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderValue, Method, Request, Response, StatusCode, header};
use kube::{Client, Config, client::Body};
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

pub use self::{
    bucket::{Bucket, RateLimit},
    fence::Fence,
    transport::BuildError,
};

/// Longer than the 30 s that an API server gives an admission webhook, so that its verdict is heard.
const DEADLINE: Duration = Duration::from_secs(35);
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

/// Clones share connections, the rate limit and the fence.
#[derive(Clone)]
pub struct Connection {
    wire: Client,
    shared: Arc<Shared>,
}

struct Shared {
    config: Config,
    bucket: Option<Bucket>,
    fence: Fence,
    /// The connection that new watches go to, and how many it has been given.
    watches: Mutex<Option<(Client, usize)>>,
}

impl Connection {
    /// Nothing is dialled before the first request.
    pub fn new(config: &Config, limit: Option<RateLimit>, fence: Fence) -> Result<Self, BuildError> {
        let shared =
            Shared { config: config.clone(), bucket: limit.map(Bucket::new), fence, watches: Mutex::default() };
        Ok(Self { wire: transport::open(config)?, shared: Arc::new(shared) })
    }

    pub fn url(&self) -> &http::Uri {
        &self.shared.config.cluster_url
    }

    /// Sends a request and reads the whole answer. Only a 429 is retried, which the server has not acted on.
    pub async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, SendError> {
        let mut retries = 0;
        loop {
            let exchange = async {
                let (head, body) = self.wire.send(self.admit(request.clone())?).await?.into_parts();
                Ok::<_, SendError>(Response::from_parts(head, body.collect_bytes().await?))
            };
            if let Some(bucket) = &self.shared.bucket {
                bucket.take().await;
            }
            let response = timeout(DEADLINE, exchange).await.map_err(|_| SendError::Timeout)??;
            if response.status() != StatusCode::TOO_MANY_REQUESTS || retries == RETRIES_WHEN_THROTTLED {
                return Ok(response);
            }
            retries += 1;
            let advice =
                response.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            sleep(Duration::from_secs(advice.unwrap_or(1).min(LONGEST_RETRY_AFTER))).await;
        }
    }

    fn admit(&self, mut request: Request<Bytes>) -> Result<Request<Body>, SendError> {
        if request.method() != Method::GET && !self.shared.fence.is_open() {
            return Err(SendError::Fenced);
        }
        request.headers_mut().insert(header::USER_AGENT, USER_AGENT);
        Ok(request.map(Body::from))
    }

    /// The same connection, for kube's typed API.
    pub fn client(&self) -> Client {
        let connection = self.clone();
        let service = tower::service_fn(move |request: Request<Body>| {
            let connection = connection.clone();
            async move {
                let (head, body) = request.into_parts();
                let is_watch = head.uri.query().is_some_and(|query| query.split('&').any(|pair| pair == "watch=true"));
                let request = Request::from_parts(head, body.collect_bytes().await?);
                if !is_watch {
                    return Ok(connection.send(request).await?.map(Body::from));
                }
                let headers = connection.wire.send(connection.admit(request)?);
                Ok::<_, SendError>(timeout(DEADLINE, headers).await.map_err(|_| SendError::Timeout)??)
            }
        });
        Client::new(service, self.shared.config.default_namespace.clone())
    }

    /// A client for one watcher. Watches keep to connections of their own, so they can't use up the streams that
    /// requests need.
    pub(crate) fn watch_client(&self) -> Client {
        let mut watches = self.shared.watches.lock();
        let (wire, count) = match watches.take() {
            Some((wire, count)) if count < WATCHES_PER_CONNECTION => (wire, count),
            _ => (transport::open(&self.shared.config).unwrap_or_else(|_| self.wire.clone()), 0),
        };
        *watches = Some((wire.clone(), count + 1));
        Self { wire, shared: self.shared.clone() }.client()
    }
}
