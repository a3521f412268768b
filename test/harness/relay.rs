//! A pass-through to a real API server, which a test can steer. It speaks plain HTTP on loopback, and hands each
//! caller's own credentials on.

use std::{fs, future::pending, io, net::Ipv4Addr, sync::Arc};

use axum::{
    Router,
    body::{Body, Bytes, to_bytes},
    response::{IntoResponse, Response},
    serve::ListenerExt,
};
use futures::{Stream, StreamExt, stream};
use http::{Method, Request, StatusCode, header};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::{net::TcpListener, sync::watch};
use tokio_util::task::AbortOnDropHandle;

use super::{Server, block_on, in_background, wait::RUNTIME};

/// Counts the writes through one or more relays, in one order. Events, Leases and dry runs don't count.
#[derive(Clone, Default)]
pub(crate) struct Turnstile(Arc<Mutex<Tally>>);

#[derive(Default)]
struct Tally {
    writes: Vec<String>,
    finished: usize,
    mishap: Option<(usize, Mishap)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mishap {
    /// Nothing that arrives after the write ever reaches its server.
    Silence,
    /// The server applies the write, and the connection breaks before the caller has the answer.
    LostAnswer,
}

impl Turnstile {
    /// Counts afresh, and lets everything through.
    pub(crate) fn reset(&self) {
        *self.0.lock() = Tally::default();
    }

    /// Counts afresh, from 1.
    pub(crate) fn arm(&self, write: usize, mishap: Mishap) {
        *self.0.lock() = Tally { mishap: Some((write, mishap)), ..Tally::default() };
    }

    /// Whether the servers have dealt with every write up to the armed one.
    pub(crate) fn has_tripped(&self) -> bool {
        let tally = self.0.lock();
        // A write that was under way when the count began finishes too.
        tally.mishap.is_some_and(|(write, _)| tally.finished.min(tally.writes.len()) >= write)
    }

    /// Calls the mishap off. It is too late, and the answer is false, once the armed write has been let through.
    pub(crate) fn disarm(&self) -> bool {
        let mut tally = self.0.lock();
        let count = tally.writes.len();
        tally.mishap.take_if(|(write, _)| count < *write).is_some()
    }

    /// Each is a server's name, a method and a path.
    pub(crate) fn writes(&self) -> Vec<String> {
        self.0.lock().writes.clone()
    }

    /// What befalls a request, if anything.
    fn pass(&self, write: Option<String>) -> Option<Mishap> {
        let (mut tally, is_write) = (self.0.lock(), write.is_some());
        let mishap = tally.mishap.filter(|&(write, _)| tally.writes.len() >= write);
        if let Some((_, Mishap::Silence)) = mishap {
            return Some(Mishap::Silence);
        }
        tally.writes.extend(write);
        (is_write && tally.mishap == Some((tally.writes.len(), Mishap::LostAnswer))).then_some(Mishap::LostAnswer)
    }
}

/// Picks requests by their path.
type Filter = Box<dyn Fn(&str) -> bool + Send + Sync>;

#[derive(Default)]
struct Faults {
    held: Option<Filter>,
    throttled: Option<Filter>,
    watches_are_stalled: bool,
    cached_version: Option<String>,
    expiries: u32,
}

struct Link {
    name: String,
    upstream: kube::Client,
    turnstile: Turnstile,
    faults: watch::Sender<Faults>,
    refusals: Mutex<usize>,
}

/// Dropping it closes the port.
pub(crate) struct Relay {
    url: String,
    kubeconfig: NamedTempFile,
    link: Arc<Link>,
    _task: AbortOnDropHandle<io::Result<()>>,
}

impl Relay {
    pub(crate) fn to(server: &Server, turnstile: &Turnstile) -> Self {
        let listener = block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (mut config, kubeconfig) = (server.cluster.config().clone(), NamedTempFile::new().unwrap());
        let direct = config.cluster_url.to_string();
        let text = fs::read_to_string(server.kubeconfig()).unwrap().replace(direct.trim_end_matches('/'), &url);
        fs::write(&kubeconfig, text).unwrap();

        (config.auth_info, config.default_retry, config.read_timeout) = (Default::default(), false, None);
        let _runtime = RUNTIME.enter();
        let link = Arc::new(Link {
            name: server.name().into(),
            upstream: config.try_into().unwrap(),
            turnstile: turnstile.clone(),
            faults: watch::Sender::default(),
            refusals: Mutex::default(),
        });
        let served = link.clone();
        let router = Router::new().fallback(async move |request: Request<Body>| served.clone().serve(request).await);
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let task = in_background(axum::serve(listener, router).into_future());
        Self { url, kubeconfig, link, _task: task }
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    /// The server's own, with the relay's address.
    pub(crate) fn kubeconfig(&self) -> &str {
        self.kubeconfig.path().to_str().unwrap()
    }

    /// Keeps the lists and watches of one resource waiting.
    pub(crate) fn hold_back(&self, resource: &str) {
        let suffix = format!("/{resource}");
        self.link.faults.send_modify(|faults| faults.held = Some(Box::new(move |path| path.ends_with(&suffix))));
    }

    /// Answers 429 to the requests whose path is picked.
    pub(crate) fn throttle(&self, picks: impl Fn(&str) -> bool + Send + Sync + 'static) {
        *self.link.refusals.lock() = 0;
        self.link.faults.send_modify(|faults| faults.throttled = Some(Box::new(picks)));
    }

    /// How many 429s the latest throttling has given.
    pub(crate) fn refusals(&self) -> usize {
        *self.link.refusals.lock()
    }

    /// Watches stay open, and deliver nothing.
    pub(crate) fn stall_watches(&self) {
        self.link.faults.send_modify(|faults| faults.watches_are_stalled = true);
    }

    /// Plays a server whose watch cache stands still at an old resourceVersion.
    pub(crate) fn rewind_cache(&self, version: &str) {
        self.link.faults.send_modify(|faults| faults.cached_version = Some(version.into()));
        self.stall_watches();
    }

    /// Ends each open watch with a 410 inside its stream. Whatever a stalled one had not delivered is lost.
    pub(crate) fn expire_watches(&self) {
        self.link
            .faults
            .send_modify(|faults| (faults.watches_are_stalled, faults.expiries) = (false, faults.expiries + 1));
    }

    /// Ends all holding back, throttling and stalling.
    pub(crate) fn relent(&self) {
        self.link.faults.send_modify(|faults| *faults = Faults { expiries: faults.expiries, ..Faults::default() });
    }
}

impl Link {
    async fn serve(self: Arc<Self>, request: Request<Body>) -> Response {
        let (mut head, body) = request.into_parts();
        let Ok(body) = to_bytes(body, usize::MAX).await else { return broken() };
        let (path, query) = (head.uri.path().to_owned(), head.uri.query().unwrap_or_default().to_owned());
        let picks = |filter: &Option<Filter>| filter.as_ref().is_some_and(|filter| filter(&path));

        let mut faults = self.faults.subscribe();
        let is_throttled = faults.wait_for(|faults| !picks(&faults.held)).await.is_ok_and(|it| picks(&it.throttled));
        if is_throttled {
            *self.refusals.lock() += 1;
            let body = failure(429, "TooManyRequests").to_string();
            return (StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, "1")], body).into_response();
        }

        let is_incidental = path.split('/').any(|part| matches!(part, "events" | "leases")) || query.contains("dryRun");
        let is_write = head.method != Method::GET && !is_incidental;
        let mishap = self.turnstile.pass(is_write.then(|| format!("{} {} {path}", self.name, head.method)));
        if mishap == Some(Mishap::Silence) {
            return pending().await;
        }

        head.headers.remove(header::HOST);
        if let Some((rest, version)) =
            query.strip_suffix("resourceVersion=0").zip(faults.borrow().cached_version.as_ref())
        {
            head.uri = format!("{path}?{rest}resourceVersion={version}&resourceVersionMatch=Exact").parse().unwrap();
        }
        // In a task of its own, so that a write is finished and counted even if its caller is killed.
        let answer = tokio::spawn(async move {
            let answer = self.upstream.send(Request::from_parts(head, body.into())).await;
            self.turnstile.0.lock().finished += usize::from(is_write);
            answer
        });
        let (Ok(Ok(answer)), None) = (answer.await, mishap) else { return broken() };
        let is_watch = query.contains("watch=true") && answer.status().is_success();
        answer.map(Body::new).map(|body| if is_watch { Body::from_stream(events(body, faults)) } else { body })
    }
}

/// Passes whole lines on, so that a 410 never lands inside an event.
fn events(body: Body, faults: watch::Receiver<Faults>) -> impl Stream<Item = Result<Bytes, axum::Error>> {
    let expiries = faults.borrow().expiries;
    stream::unfold(Some((body.into_data_stream(), Vec::new(), faults)), move |state| async move {
        let (mut chunks, mut buffer, mut faults) = state?;
        while !buffer.ends_with(b"\n") {
            tokio::select! {
                chunk = chunks.next() => match chunk? {
                    Ok(chunk) => buffer.extend_from_slice(&chunk),
                    Err(error) => return Some((Err(error), None)),
                },
                _ = faults.wait_for(|faults| faults.expiries > expiries) => break,
            }
        }
        let is_due = |faults: &Faults| faults.expiries > expiries || !faults.watches_are_stalled;
        if faults.wait_for(is_due).await.ok()?.expiries > expiries {
            return Some((
                Ok(format!("{}\n", json!({"type": "ERROR", "object": failure(410, "Expired")})).into()),
                None,
            ));
        }
        Some((Ok(buffer.into()), Some((chunks, Vec::new(), faults))))
    })
}

fn failure(code: u16, reason: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": reason})
}

/// Makes the server drop the connection.
fn broken() -> Response {
    Body::from_stream(stream::iter([Err::<Bytes, _>(io::Error::from(io::ErrorKind::ConnectionReset))])).into_response()
}
