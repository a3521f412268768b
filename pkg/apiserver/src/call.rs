//! A request that has been read whole, and holds only what may travel on.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode, header};
use http_body_util::BodyExt;
use hyper::{
    body::{Body, Incoming},
    upgrade::OnUpgrade,
};
use keelson_core::access::path::RequestPath;
use tokio::time::timeout;

use crate::{limits::Permit, relay, response::StatusError};

/// What an API server takes.
const MAX_BODY_BYTES: usize = 3 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Call {
    pub(crate) method: Method,
    /// The part of the path that the next server is to see.
    pub(crate) path: RequestPath,
    pub(crate) query: Query,
    /// Without credentials, and without what concerns only one connection.
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
    /// The protocol that the client asks to switch to, and its connection once it has.
    pub(crate) upgrade: Option<(HeaderValue, OnUpgrade)>,
    pub(crate) permit: Permit,
}

impl Call {
    pub(crate) async fn read(
        mut request: Request<Incoming>,
        path: RequestPath,
        mut permit: Permit,
    ) -> Result<Self, StatusError> {
        let protocol = request.headers().get(header::UPGRADE).cloned();
        let upgrade = protocol.map(|protocol| (protocol, hyper::upgrade::on(&mut request)));
        let (mut head, body) = request.into_parts();
        relay::remove_hop_by_hop(&mut head.headers);
        for name in [header::AUTHORIZATION, header::COOKIE, header::HOST, header::CONTENT_LENGTH, header::EXPECT] {
            head.headers.remove(name);
        }
        remove_with_prefix(&mut head.headers, "x-remote-");
        let too_slow = |_| StatusError::new(StatusCode::REQUEST_TIMEOUT, "the request's body did not arrive in time");
        let body = timeout(BODY_TIMEOUT, read_body(body, &mut permit)).await.map_err(too_slow)??;
        let query = Query(head.uri.query().unwrap_or_default().into());
        Ok(Self { method: head.method, path, query, headers: head.headers, body, upgrade, permit })
    }

    /// The request for the next server.
    pub(crate) fn to_request(&self) -> Result<Request<Bytes>, StatusError> {
        let mut request = new_request(&self.method, &self.path, &self.query, self.body.clone())?;
        *request.headers_mut() = self.headers.clone();
        if let Some((protocol, _)) = &self.upgrade {
            relay::set_upgrade(request.headers_mut(), protocol.clone());
        }
        Ok(request)
    }

    pub(crate) fn is_watch(&self) -> bool {
        self.query.is_true("watch") || self.path.resource().is_some_and(|resource| resource.is_watch)
    }

    pub(crate) fn is_long_running(&self) -> bool {
        self.is_watch() || self.path.resource().is_some_and(|resource| resource.is_long_running())
    }
}

pub(crate) fn new_request(
    method: &Method,
    path: &RequestPath,
    query: &Query,
    body: Bytes,
) -> Result<Request<Bytes>, StatusError> {
    let separator = if query.0.is_empty() { "" } else { "?" };
    Request::builder()
        .method(method)
        .uri(format!("{path}{separator}{}", query.0))
        .body(body)
        .map_err(StatusError::bad_request)
}

pub(crate) fn remove_with_prefix(headers: &mut HeaderMap, prefix: &str) {
    let names: Vec<_> = headers.keys().filter(|name| name.as_str().starts_with(prefix)).cloned().collect();
    for name in names {
        headers.remove(name);
    }
}

async fn read_body(mut body: Incoming, permit: &mut Permit) -> Result<Bytes, StatusError> {
    let too_large = || {
        let message = format!("a request's body may have {} MiB", MAX_BODY_BYTES >> 20);
        StatusError::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        let chunk = frame.map_err(StatusError::bad_request)?.into_data().unwrap_or_default();
        if bytes.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(too_large());
        }
        permit.buffer(chunk.len())?;
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes.into())
}

/// A query string, still encoded.
#[derive(Clone, Debug, Default)]
pub(crate) struct Query(String);

impl Query {
    /// The first value, unless that is empty.
    pub(crate) fn get(&self, name: &str) -> Option<String> {
        self.first(name).filter(|value| !value.is_empty())
    }

    /// An API server takes any value for true but these two.
    pub(crate) fn is_true(&self, name: &str) -> bool {
        self.first(name).is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    fn first(&self, name: &str) -> Option<String> {
        form_urlencoded::parse(self.0.as_bytes()).find(|(other, _)| other == name).map(|(_, value)| value.into())
    }

    /// `None` removes the parameter.
    #[must_use]
    pub(crate) fn with(&self, name: &str, value: Option<&str>) -> Self {
        let others = form_urlencoded::parse(self.0.as_bytes()).filter(|(other, _)| other != name);
        let mut query = form_urlencoded::Serializer::new(String::new());
        Self(query.extend_pairs(others).extend_pairs(value.map(|value| (name, value))).finish())
    }
}
