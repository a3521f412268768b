//! The client for commands, which read an API server directly and keep no cache.
//!
//! A [`Server`] has a name, such as "the hub", and each error says what was attempted and where. Every write goes
//! through [`Server::write`], so a dry run skips it and an observer is told of it.

mod objects;

use std::{sync::Arc, time::Duration};

use k8s_openapi::{ClusterResourceScope, NamespaceResourceScope, apimachinery::pkg::version};
use kube::{
    Config,
    api::{ApiResource, GroupVersionKind},
};
use serde_json::Value;
use tokio::time::{Instant, sleep};

pub use self::objects::{ListPage, Objects};
use crate::{
    api::{self, ApiStatus, Resource},
    client::{BuildError, Connection, Fence},
    discovery::{Catalog, Discovery},
};

/// The pause between the attempts of [`poll`].
pub const POLL_PERIOD: Duration = Duration::from_millis(200);

#[derive(Debug, thiserror::Error)]
#[error("cannot make a client for {server} at {url}: {source}")]
pub struct ConnectError {
    pub server: String,
    pub url: String,
    pub source: BuildError,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} in {server} at {url}: {source}")]
pub struct RequestError {
    /// What was attempted, such as `read Secret shop/keys`.
    pub action: String,
    pub server: String,
    pub url: String,
    pub source: api::Error,
}

impl RequestError {
    /// The HTTP status, if the server answered with a failure.
    pub fn code(&self) -> Option<u16> {
        self.source.status().map(|status| status.code)
    }

    pub fn is_not_found(&self) -> bool {
        self.source.is_not_found()
    }

    pub fn is_forbidden(&self) -> bool {
        self.source.is_forbidden()
    }

    pub fn is_conflict(&self) -> bool {
        self.source.is_conflict()
    }
}

type Observer = Box<dyn Fn(&str) + Send + Sync>;

/// One API server, as a command uses it.
pub struct Server {
    name: String,
    url: String,
    connection: Connection,
    dry_run: bool,
    observer: Option<Observer>,
}

impl Server {
    /// Errors call the server by `name`, such as "the hub" or "member1".
    pub fn new(name: &str, connection: Connection) -> Self {
        let url = url_without_credentials(&connection.url());
        Self { name: name.into(), url, connection, dry_run: false, observer: None }
    }

    /// Nothing is dialled before the first request.
    pub fn connect(name: &str, config: &Config) -> Result<Self, ConnectError> {
        match Connection::new(config, None, Fence::open()) {
            Ok(connection) => Ok(Self::new(name, connection)),
            Err(source) => {
                Err(ConnectError { server: name.into(), url: url_without_credentials(&config.cluster_url), source })
            }
        }
    }

    /// In a dry run no write is sent, but the observer is still told of each one.
    #[must_use]
    pub fn with_dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// `observer` is given the description of each write that succeeds, such as `create Secret shop/keys`.
    #[must_use]
    pub fn with_observer(self, observer: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Box::new(observer)), ..self }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The URL has no password and no trailing slash, so it is safe to show and to store.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn is_dry_run(&self) -> bool {
        self.dry_run
    }

    /// Requests that are sent on the connection itself ignore the dry run, unless [`Self::write`] wraps them.
    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// The objects of any kind, read as `T`. An empty namespace means a cluster-scoped kind, or every namespace.
    pub fn objects<T>(&self, resource: &Resource, namespace: &str) -> Objects<'_, T> {
        Objects::new(self, resource.clone(), namespace)
    }

    pub fn cluster_scoped<K>(&self) -> Objects<'_, K>
    where
        K: kube::Resource<DynamicType = (), Scope = ClusterResourceScope>,
    {
        Objects::new(self, Resource::of::<K>(), "")
    }

    pub fn namespaced<K>(&self, namespace: &str) -> Objects<'_, K>
    where
        K: kube::Resource<DynamicType = (), Scope = NamespaceResourceScope>,
    {
        Objects::new(self, Resource::of::<K>(), namespace)
    }

    /// Applies an object of one of Kubernetes' own kinds, whose plural can be told without discovery.
    pub async fn apply_built_in(&self, object: &Value, field_manager: &str) -> Result<Value, RequestError> {
        let text = |pointer: &str| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let plural = ApiResource::from_gvk(&GroupVersionKind::gvk("", "", text("/kind"))).plural;
        let resource = Resource::new(text("/apiVersion").into(), text("/kind").into(), plural);
        self.objects::<Value>(&resource, text("/metadata/namespace"))
            .apply(object, field_manager, api::Effect::Store)
            .await
    }

    /// The server's Kubernetes version, such as `v1.31.0`.
    pub async fn version(&self) -> Result<String, RequestError> {
        let body = api::get(&self.connection, "/version", api::JSON).await;
        let info = body.and_then(|body| Ok(serde_json::from_slice::<version::Info>(&body)?));
        info.map(|info| info.git_version).map_err(|error| self.error("ask for the version", error))
    }

    /// Asks which kinds the server serves now.
    pub async fn discover(&self) -> Result<Arc<Catalog>, RequestError> {
        let catalog = Discovery::new(&self.connection).fresh(Duration::ZERO).await;
        catalog.map_err(|error| self.error("discover the APIs", error))
    }

    /// Sends `request` and tells the observer. A dry run only tells the observer, and returns `None`.
    pub async fn write<T>(
        &self,
        action: &str,
        request: impl Future<Output = Result<T, api::Error>>,
    ) -> Result<Option<T>, RequestError> {
        let mut response = None;
        if !self.dry_run {
            tracing::debug!("{action} in {}", self.name);
            response = Some(request.await.map_err(|error| self.error(action, error))?);
        }
        self.report(action);
        Ok(response)
    }

    /// Tells the observer of a step that does not go through [`Self::write`].
    pub fn report(&self, action: &str) {
        if let Some(observer) = &self.observer {
            observer(action);
        }
    }

    /// The error for a failed request to this server. `action` follows the word "cannot".
    pub fn error(&self, action: &str, source: api::Error) -> RequestError {
        RequestError { action: action.into(), server: self.name.clone(), url: self.url.clone(), source }
    }

    /// Like [`Self::error`], for a request that was made with kube's own client.
    pub fn kube_error(&self, action: &str, error: kube::Error) -> RequestError {
        let source = match error {
            kube::Error::Api(status) => api::Error::Refused(Box::new(ApiStatus {
                code: status.code,
                reason: status.reason,
                message: status.message,
                ..ApiStatus::default()
            })),
            other => api::Error::Send(other.into()),
        };
        self.error(action, source)
    }
}

/// A server's URL without its user, its password or a trailing slash.
pub fn url_without_credentials(url: &http::Uri) -> String {
    let host = url.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
    format!("{}://{host}{}", url.scheme_str().unwrap_or("https"), url.path().trim_end_matches('/'))
}

/// Repeats `attempt` until `is_done` accepts its outcome or `timeout` has passed, and returns the last outcome either
/// way. There is always at least one attempt.
pub async fn poll<T, F>(timeout: Duration, attempt: impl Fn() -> F, is_done: impl Fn(&T) -> bool) -> T
where
    F: Future<Output = T>,
{
    let started = Instant::now();
    loop {
        let outcome = attempt().await;
        if is_done(&outcome) || started.elapsed() >= timeout {
            return outcome;
        }
        sleep(POLL_PERIOD).await;
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use parking_lot::Mutex;

    use super::*;

    /// No test sends a request, so nothing has to listen at the address.
    fn observed_server(dry_run: bool) -> (Server, Arc<Mutex<Vec<String>>>) {
        let config = Config::new("http://me:secret@127.0.0.1:1/".parse().unwrap());
        let actions = Arc::new(Mutex::new(Vec::new()));
        let recorded = actions.clone();
        let server = Server::connect("the hub", &config).unwrap().with_dry_run(dry_run);
        (server.with_observer(move |action| recorded.lock().push(action.to_owned())), actions)
    }

    #[tokio::test]
    async fn a_dry_run_reports_a_write_and_does_not_send_it() {
        let (server, actions) = observed_server(true);
        let outcome = server.write("create Secret a/b", async { Err::<(), _>(api::Error::Unversioned) }).await;
        assert!(matches!(outcome, Ok(None)));
        assert_eq!(*actions.lock(), ["create Secret a/b"]);
    }

    #[tokio::test]
    async fn a_failed_write_says_what_and_where_and_is_not_reported() {
        let (server, actions) = observed_server(false);
        let outcome = server.write("create Secret a/b", async { Err::<(), _>(api::Error::Unversioned) }).await;
        assert_eq!(
            outcome.unwrap_err().to_string(),
            "cannot create Secret a/b in the hub at http://127.0.0.1:1: the server gives no resourceVersion"
        );
        assert!(actions.lock().is_empty());
    }

    #[tokio::test(start_paused = true)]
    async fn polling_returns_the_accepted_outcome_or_else_the_last_one() {
        for (timeout, expected) in [(Duration::ZERO, 1), (POLL_PERIOD * 2, 3), (POLL_PERIOD * 100, 5)] {
            let attempts = Cell::new(0);
            let attempt = || async {
                attempts.set(attempts.get() + 1);
                attempts.get()
            };
            assert_eq!(poll(timeout, attempt, |count| *count == 5).await, expected);
        }
    }
}
