//! kube-runtime's `watcher`, with the error recovery that it leaves to its caller. It suits kinds with few objects.

use std::{fmt::Debug, sync::Arc, time::Duration};

use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use http::{Request, Response, StatusCode};
use kube::{
    Api, Client, Resource,
    client::Body,
    core::Status,
    runtime::watcher::{self, Config, Event, watcher},
};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    Backoff,
    api::{self, ApiStatus},
    client::Connection,
    history,
};

pub(crate) const BACKOFF: Backoff = Backoff { base: Duration::from_millis(200), max: Duration::from_secs(5) };
/// kube lists again only after a 410 inside the stream, but other errors can be just as final.
pub(crate) const FAILURES_BEFORE_RELIST: u32 = 4;
pub(crate) const FAILURES_FORGOTTEN_AFTER: Duration = Duration::from_secs(60);

/// Lists and watches for ever. Each error is passed on, and followed by a backoff.
///
/// A relist sends no `Delete` for an object that vanished meanwhile, so treat `InitDone` as a change to everything.
pub fn watch<K>(
    connection: &Connection,
    api: impl FnOnce(Client) -> Api<K>,
    config: Config,
) -> BoxStream<'static, Result<Event<K>, api::Error>>
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let api = api(guarded_client(connection));
    let events = watcher(api.clone(), config.clone()).boxed();
    let watch = Watch { api, config, events, failures: 0, last_failure: Instant::now(), delay: None };
    stream::unfold(watch, async |mut watch| Some((watch.next().await?, watch))).boxed()
}

struct Watch<K> {
    api: Api<K>,
    config: Config,
    events: BoxStream<'static, watcher::Result<Event<K>>>,
    failures: u32,
    last_failure: Instant,
    delay: Option<Duration>,
}

impl<K: Resource + Clone + DeserializeOwned + Debug + Send + 'static> Watch<K> {
    async fn next(&mut self) -> Option<Result<Event<K>, api::Error>> {
        if let Some(delay) = self.delay.take() {
            sleep(delay).await;
        }
        let event = self.events.next().await?.map_err(api_error);
        match &event {
            // These also come before a list fails. kube's own backoff resets on them, and so never grows.
            Ok(Event::Init | Event::InitApply(_)) => {}
            Ok(Event::InitDone | Event::Apply(_) | Event::Delete(_)) => self.failures = 0,
            Err(error) => self.back_off(error),
        }
        Some(event)
    }

    fn back_off(&mut self, error: &api::Error) {
        if self.last_failure.elapsed() > FAILURES_FORGOTTEN_AFTER {
            self.failures = 0;
        }
        self.failures = self.failures.saturating_add(1);
        self.last_failure = Instant::now();
        self.delay = Some(BACKOFF.after(self.failures));
        if self.failures == FAILURES_BEFORE_RELIST {
            tracing::warn!(resource = self.api.resource_url(), "cannot watch: {error}");
        }
        let is_expired = error.status().is_some_and(|status| status.code == 410);
        // A server that was away may have been restored from a snapshot, and these kinds are cheap to list.
        let was_away = matches!(error, api::Error::Send(_));
        if is_expired || was_away || self.failures >= FAILURES_BEFORE_RELIST {
            self.events = watcher(self.api.clone(), self.config.clone()).boxed();
        }
    }
}

/// kube reopens a watch that ends without an error at once. A proxy that ends each watch would make it spin, and a server
/// that has gone back in time would go unnoticed.
fn guarded_client(connection: &Connection) -> Client {
    let client = connection.client();
    let streams = connection.for_one_list();
    let namespace = client.default_namespace().to_owned();
    let previous_watch = Arc::new(Mutex::new(None::<Instant>));
    let service = tower::service_fn(move |request: Request<Body>| {
        let client = client.clone();
        let streams = streams.clone();
        let previous_watch = previous_watch.clone();
        async move {
            let url = request.uri().to_string();
            let previous = previous_watch.lock().take();
            if !url.contains("watch=true") {
                return client.send(request).await;
            }
            if let Some(previous) = previous {
                sleep_until(previous + BACKOFF.base).await;
                let version = url.split(['?', '&']).find_map(|pair| pair.strip_prefix("resourceVersion="));
                if let Err(error) = history::check_reached(&streams, &url, version.unwrap_or_default()).await {
                    return Ok(expired_watch(&error));
                }
            }
            *previous_watch.lock() = Some(Instant::now());
            client.send(request).await
        }
    });
    Client::new(service, namespace)
}

/// The answer that makes kube's watcher list again.
fn expired_watch(cause: &api::Error) -> Response<Body> {
    let status = json!({"status": "Failure", "code": 410, "reason": "Expired", "message": cause.to_string()});
    Response::new(format!("{}\n", json!({"type": "ERROR", "object": status})).into_bytes().into())
}

fn api_error(error: watcher::Error) -> api::Error {
    use watcher::Error::*;
    match error {
        InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error) => match error {
            kube::Error::Api(status) => status_error(*status),
            kube::Error::SerdeError(error) => error.into(),
            other => api::Error::Send(other.into()),
        },
        WatchError(status) => status_error(*status),
        NoResourceVersion => api::Error::Unversioned,
    }
}

fn status_error(Status { code, reason, mut message, .. }: Status) -> api::Error {
    // kube puts a body that is no Status into the message, and that may be a proxy's whole HTML page.
    if reason == "Failed to parse error data"
        && let Ok(code) = StatusCode::from_u16(code)
    {
        message = format!("the server answered {code}");
    }
    api::Error::Refused(Box::new(ApiStatus { code, reason, message, ..ApiStatus::default() }))
}
