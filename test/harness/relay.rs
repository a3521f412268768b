//! A reverse proxy in front of a real API server, with which a test injects faults. It speaks plain HTTP on loopback,
//! and forwards each caller's own credentials.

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

/// Records the writes through one or more relays in a single order, and injects a fault at a chosen one. Events, Leases
/// and dry runs are not recorded.
#[derive(Clone, Default)]
pub(crate) struct WriteInterceptor(Arc<Mutex<InterceptorState>>);

#[derive(Default)]
struct InterceptorState {
    writes: Vec<String>,
    finished: usize,
    write_fault: Option<(usize, WriteFault)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum WriteFault {
    /// Nothing that arrives after the write ever reaches its server.
    DropLaterRequests,
    /// The server applies the write, and the connection breaks before the caller has the answer.
    LoseResponse,
}

impl WriteInterceptor {
    /// Forgets the recorded writes and any armed fault.
    pub(crate) fn reset(&self) {
        *self.0.lock() = InterceptorState::default();
    }

    /// Forgets the recorded writes, and arms a fault for the write with this number, counting from 1.
    pub(crate) fn arm(&self, write: usize, write_fault: WriteFault) {
        *self.0.lock() = InterceptorState { write_fault: Some((write, write_fault)), ..InterceptorState::default() };
    }

    /// Whether the servers have dealt with every write up to the armed one.
    pub(crate) fn has_fired(&self) -> bool {
        let state = self.0.lock();
        // A write that was under way when the count began finishes too.
        state.write_fault.is_some_and(|(write, _)| state.finished.min(state.writes.len()) >= write)
    }

    /// Cancels the armed fault. Returns false if that is too late, because the armed write has been forwarded.
    pub(crate) fn disarm(&self) -> bool {
        let mut state = self.0.lock();
        let count = state.writes.len();
        state.write_fault.take_if(|(write, _)| count < *write).is_some()
    }

    /// The recorded writes, each as a server's name, a method and a path.
    pub(crate) fn writes(&self) -> Vec<String> {
        self.0.lock().writes.clone()
    }

    /// Records the request if it is a write, and returns the fault to inject into it, if any.
    fn intercept(&self, write: Option<String>) -> Option<WriteFault> {
        let mut state = self.0.lock();
        let is_write = write.is_some();
        let write_fault = state.write_fault.filter(|&(write, _)| state.writes.len() >= write);
        if let Some((_, WriteFault::DropLaterRequests)) = write_fault {
            return Some(WriteFault::DropLaterRequests);
        }
        state.writes.extend(write);
        (is_write && state.write_fault == Some((state.writes.len(), WriteFault::LoseResponse)))
            .then_some(WriteFault::LoseResponse)
    }
}

/// Picks requests by their path.
type Filter = Box<dyn Fn(&str) -> bool + Send + Sync>;

#[derive(Default)]
struct Faults {
    blocked: Option<Filter>,
    throttled: Option<Filter>,
    watches_are_stalled: bool,
    cached_version: Option<String>,
    /// The resourceVersion at which every list is answered.
    restored_version: Option<String>,
    expiries: u32,
}

struct RelayState {
    name: String,
    upstream: kube::Client,
    interceptor: WriteInterceptor,
    faults: watch::Sender<Faults>,
    refusals: Mutex<usize>,
}

/// A running server. Dropping it closes the port.
pub(crate) struct Relay {
    url: String,
    kubeconfig: NamedTempFile,
    state: Arc<RelayState>,
    _task: AbortOnDropHandle<io::Result<()>>,
}

impl Relay {
    pub(crate) fn to(server: &Server, interceptor: &WriteInterceptor) -> Self {
        let listener = block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let mut config = server.cluster.config().clone();
        let kubeconfig = NamedTempFile::new().unwrap();
        let direct = config.cluster_url.to_string();
        let text = fs::read_to_string(server.kubeconfig()).unwrap().replace(direct.trim_end_matches('/'), &url);
        fs::write(&kubeconfig, text).unwrap();

        config.auth_info = Default::default();
        config.default_retry = false;
        config.read_timeout = None;
        let _runtime = RUNTIME.enter();
        let state = Arc::new(RelayState {
            name: server.name().into(),
            upstream: config.try_into().unwrap(),
            interceptor: interceptor.clone(),
            faults: watch::Sender::default(),
            refusals: Mutex::default(),
        });
        let served = state.clone();
        let router = Router::new().fallback(async move |request: Request<Body>| served.clone().serve(request).await);
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let task = in_background(axum::serve(listener, router).into_future());
        Self { url, kubeconfig, state, _task: task }
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    /// The server's kubeconfig, with the relay's address in it.
    pub(crate) fn kubeconfig(&self) -> &str {
        self.kubeconfig.path().to_str().unwrap()
    }

    /// Keeps the lists and watches of one resource waiting.
    pub(crate) fn block_resource(&self, resource: &str) {
        let suffix = format!("/{resource}");
        self.block(move |path| path.ends_with(&suffix));
    }

    /// Keeps the requests waiting whose path is picked.
    pub(crate) fn block(&self, picks: impl Fn(&str) -> bool + Send + Sync + 'static) {
        self.state.faults.send_modify(|faults| faults.blocked = Some(Box::new(picks)));
    }

    /// Answers 429 to the requests whose path is picked.
    pub(crate) fn throttle(&self, picks: impl Fn(&str) -> bool + Send + Sync + 'static) {
        *self.state.refusals.lock() = 0;
        self.state.faults.send_modify(|faults| faults.throttled = Some(Box::new(picks)));
    }

    /// How many 429s the latest throttling has given.
    pub(crate) fn refusals(&self) -> usize {
        *self.state.refusals.lock()
    }

    /// Keeps watches open, but stops delivering their events.
    pub(crate) fn stall_watches(&self) {
        self.state.faults.send_modify(|faults| faults.watches_are_stalled = true);
    }

    /// Simulates a server whose watch cache is stuck at an old resourceVersion.
    pub(crate) fn rewind_cache(&self, version: &str) {
        self.state.faults.send_modify(|faults| faults.cached_version = Some(version.into()));
        self.stall_watches();
    }

    /// Simulates a server that was restored from a snapshot. Open watches end with no error, and new ones stay silent.
    pub(crate) fn restore(&self, version: &str) {
        self.state.faults.send_modify(|faults| {
            faults.restored_version = Some(version.into());
            faults.watches_are_stalled = true;
            faults.expiries += 1;
        });
    }

    /// Ends each open watch with a 410 inside its stream. Whatever a stalled one had not delivered is lost.
    pub(crate) fn expire_watches(&self) {
        self.state.faults.send_modify(|faults| {
            faults.watches_are_stalled = false;
            faults.expiries += 1;
        });
    }

    /// Ends all blocking, throttling and stalling.
    pub(crate) fn clear_faults(&self) {
        self.state.faults.send_modify(|faults| *faults = Faults { expiries: faults.expiries, ..Faults::default() });
    }
}

impl RelayState {
    async fn serve(self: Arc<Self>, request: Request<Body>) -> Response {
        let (mut head, body) = request.into_parts();
        let Ok(body) = to_bytes(body, usize::MAX).await else { return broken_connection() };
        let path = head.uri.path().to_owned();
        let query = head.uri.query().unwrap_or_default().to_owned();
        let picks = |filter: &Option<Filter>| filter.as_ref().is_some_and(|filter| filter(&path));

        let mut faults = self.faults.subscribe();
        let is_throttled = faults.wait_for(|faults| !picks(&faults.blocked)).await.is_ok_and(|it| picks(&it.throttled));
        if is_throttled {
            *self.refusals.lock() += 1;
            let body = failure(429, "TooManyRequests").to_string();
            return (StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, "1")], body).into_response();
        }

        let is_uncounted = path.split('/').any(|part| matches!(part, "events" | "leases")) || query.contains("dryRun");
        let is_write = head.method != Method::GET && !is_uncounted;
        let write_fault = self.interceptor.intercept(is_write.then(|| format!("{} {} {path}", self.name, head.method)));
        if write_fault == Some(WriteFault::DropLaterRequests) {
            return pending().await;
        }

        head.headers.remove(header::HOST);
        if let Some((rest, version)) =
            query.strip_suffix("resourceVersion=0").zip(faults.borrow().cached_version.as_ref())
        {
            head.uri = format!("{path}?{rest}resourceVersion={version}&resourceVersionMatch=Exact").parse().unwrap();
        }
        if let Some(version) = &faults.borrow().restored_version
            && query.contains("limit=")
        {
            head.uri = format!("{path}?{query}&resourceVersion={version}&resourceVersionMatch=Exact").parse().unwrap();
        }
        // The request runs in its own task, so that a write is finished and counted even if its caller is killed.
        let answer = tokio::spawn(async move {
            let answer = self.upstream.send(Request::from_parts(head, body.into())).await;
            self.interceptor.0.lock().finished += usize::from(is_write);
            answer
        });
        let Ok(Ok(answer)) = answer.await else { return broken_connection() };
        if write_fault == Some(WriteFault::LoseResponse) {
            return broken_connection();
        }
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
            if faults.borrow().restored_version.is_some() {
                return None;
            }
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
fn broken_connection() -> Response {
    Body::from_stream(stream::iter([Err::<Bytes, _>(io::Error::from(io::ErrorKind::ConnectionReset))])).into_response()
}
