//! Reads from members as one caller, within limits of time and size.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{HeaderValue, Method, Response, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use keelson_core::{access::path::RequestPath, cluster::is_ready};
use keelson_runtime::{api::ApiStatus, cause};
use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};
use tower::BoxError;

use super::scope::Target;
use crate::{
    authentication::Caller,
    call::{self, Call, Query},
    limits::Permit,
    response::{Body, JSON, StatusError, boxed},
    routes::Server,
};

/// How long a member may take to begin its answer, and to end it.
const FIRST_BYTE_TIMEOUT: Duration = Duration::from_secs(10);
const MEMBER_TIMEOUT: Duration = Duration::from_secs(30);
/// The hub gives a whole request a minute.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(45);
pub(super) const MEMBERS_AT_ONCE: usize = 32;
/// etcd stores no object that is as large, even as JSON.
pub(super) const MAX_OBJECT_BYTES: usize = 8 << 20;
/// Parsed JSON takes up to about this many times the memory of its text.
pub(super) const PARSED_FACTOR: usize = 16;
const MAX_STATUS_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub(crate) struct Fanout {
    pub(super) server: Arc<Server>,
    pub(super) caller: Arc<Caller>,
    deadline: Instant,
}

/// A GET that is put to many members.
#[derive(Clone)]
pub(super) struct Read {
    pub(super) path: RequestPath,
    pub(super) query: Query,
    pub(super) accept: HeaderValue,
}

impl Read {
    /// Keeps the JSON forms that the client accepts, such as a Table, since only JSON can be joined.
    pub(super) fn of(call: &Call) -> Self {
        let accepted = call.headers.get(header::ACCEPT).and_then(|accept| accept.to_str().ok()).unwrap_or_default();
        let forms = accepted.split(',').map(str::trim).filter(|form| form.starts_with("application/json"));
        let accept = forms.chain(["application/json"]).collect::<Vec<_>>().join(",");
        let mut query = call.query.with("pretty", None);
        // A Table's row needs its object's metadata, to tell its namespace.
        if query.get("includeObject").as_deref() == Some("None") {
            query = query.with("includeObject", None);
        }
        Self { path: call.path.clone(), query, accept: accept.try_into().unwrap_or(JSON) }
    }

    #[must_use]
    pub(super) fn with(&self, parameter: &str, value: Option<&str>) -> Self {
        Self { query: self.query.with(parameter, value), ..self.clone() }
    }
}

impl Fanout {
    pub(crate) fn new(server: Arc<Server>, caller: Arc<Caller>) -> Self {
        Self { server, caller, deadline: Instant::now() + REQUEST_TIMEOUT }
    }

    pub(super) async fn relay_to_hub(&self, call: Call) -> Result<Response<Body>, StatusError> {
        let answer = self.server.send_to_hub(&self.caller, &call).await?;
        Ok(self.server.pass_on_from_hub(call, answer))
    }

    /// The body of a successful answer. A refusal keeps the member's own code and message.
    pub(super) async fn open(&self, target: &Target, read: &Read) -> Result<Body, StatusError> {
        if !is_ready(&target.cluster) {
            return Err(StatusError::unavailable("it is not Ready"));
        }
        let mut request = call::new_request(&Method::GET, &read.path, &read.query, Bytes::new())?;
        request.headers_mut().insert(header::ACCEPT, read.accept.clone());
        let exchange = async {
            let (head, body) = self.server.members.send(target.name(), &self.caller, request).await?.into_parts();
            if head.status == StatusCode::OK {
                return Ok(body);
            }
            let status = boxed(Limited::new(body, MAX_STATUS_BYTES)).collect().await.ok();
            let status = status.and_then(|body| serde_json::from_slice::<ApiStatus>(&body.to_bytes()).ok());
            Err(match head.status.as_u16() {
                400.. => StatusError::new(head.status, status.map_or_else(|| head.status.to_string(), |it| it.message)),
                _ => StatusError::unavailable(format!("it answered {}", head.status)),
            })
        };
        timeout(FIRST_BYTE_TIMEOUT, exchange).await.unwrap_or_else(|_| Err(too_slow()))
    }

    /// Gives one member its share of the request's time.
    pub(super) async fn in_time<T>(
        &self,
        reading: impl Future<Output = Result<T, StatusError>>,
    ) -> Result<T, StatusError> {
        let deadline = self.deadline.min(Instant::now() + MEMBER_TIMEOUT);
        timeout_at(deadline, reading).await.unwrap_or_else(|_| Err(too_slow()))
    }

    /// One member's whole answer. Its memory counts against the caller for as long as the permit is kept.
    pub(super) async fn get(
        &self,
        target: &Target,
        read: &Read,
        mut permit: Permit,
    ) -> Result<(Value, Permit), StatusError> {
        self.in_time(async move {
            let mut body = boxed(Limited::new(self.open(target, read).await?, MAX_OBJECT_BYTES));
            let mut bytes = Vec::new();
            while let Some(frame) = body.frame().await {
                let chunk = frame.map_err(unreadable)?.into_data().unwrap_or_default();
                permit.buffer(chunk.len() * PARSED_FACTOR)?;
                bytes.extend_from_slice(&chunk);
            }
            Ok((parse_object(&bytes)?, permit))
        })
        .await
    }

    /// Runs one future for each member, a few at a time, and returns the outcomes in the members' order.
    pub(super) async fn each<'a, T, F: Future<Output = T>>(
        targets: &'a [Target],
        ask: impl Fn(&'a Target) -> F,
    ) -> Vec<T> {
        let numbered = |(index, asking): (usize, F)| async move { (index, asking.await) };
        let asking: Vec<_> = targets.iter().map(ask).enumerate().map(numbered).collect();
        let mut outcomes: Vec<_> = stream::iter(asking).buffer_unordered(MEMBERS_AT_ONCE).collect().await;
        outcomes.sort_by_key(|(index, _)| *index);
        outcomes.into_iter().map(|(_, outcome)| outcome).collect()
    }
}

/// The parser's message is left out, because it may quote a Secret.
pub(super) fn parse_object(json: &[u8]) -> Result<Value, StatusError> {
    let object = serde_json::from_slice(json).map(Value::Object);
    object.map_err(|_| StatusError::unavailable("its answer is not a JSON object"))
}

pub(super) fn unreadable(error: impl Into<BoxError>) -> StatusError {
    StatusError::unavailable(format!("its answer can't be read: {}", cause(&*error.into())))
}

fn too_slow() -> StatusError {
    StatusError::new(StatusCode::GATEWAY_TIMEOUT, "it did not answer in time")
}
