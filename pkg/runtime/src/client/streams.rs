//! Answers that are read as they arrive.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{Request, Response, header};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use parking_lot::Mutex;
use tokio::time::timeout;

use super::{Clients, Connection, DEADLINE, MAX_RESPONSE_BYTES, SendError, retry_if_throttled, transport::Pool};
use crate::api;

/// One reader's way to a server, for lists and watches.
#[derive(Clone)]
pub(crate) struct Streams {
    connection: Connection,
    /// An informer's share of an HTTP connection that carries no requests. A one-off list has none.
    assigned: Option<Arc<Mutex<Option<AssignedPool>>>>,
}

/// A pool, and the configuration that it was opened with.
type AssignedPool = (Arc<Clients>, Arc<Pool>);

impl Connection {
    pub(crate) fn for_watches(&self) -> Streams {
        Streams { connection: self.clone(), assigned: Some(Arc::default()) }
    }

    pub(crate) fn for_one_list(&self) -> Streams {
        Streams { connection: self.clone(), assigned: None }
    }
}

impl Streams {
    /// The body of a successful GET.
    pub(crate) async fn open(&self, path: &str, accept: &'static str) -> Result<Incoming, api::Error> {
        let request = Request::get(path).header(header::ACCEPT, accept).body(Bytes::new());
        let request = request.map_err(|error| api::Error::Request(Arc::new(error)))?;
        let (head, body) = retry_if_throttled(|| self.send(&request)).await?.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        let reason = read_body(body).await.unwrap_or_default();
        Err(api::Error::from_response(&Response::from_parts(head, reason)))
    }

    pub(super) async fn send(&self, request: &Request<Bytes>) -> Result<Response<Incoming>, SendError> {
        let Some(assigned) = &self.assigned else { return self.connection.start(request).await };
        let clients = self.connection.clients();
        let pool = {
            let mut assigned = assigned.lock();
            assigned.take_if(|(opened_with, _)| !Arc::ptr_eq(opened_with, &clients));
            assigned.get_or_insert_with(|| (clients.clone(), clients.pool_for_watch())).1.clone()
        };
        clients.send(&pool, request, &self.connection.0.fence).await
    }
}

/// `None` at the end of the body. Fails if the server is silent for longer than `silence`.
pub(crate) async fn next_chunk(body: &mut Incoming, silence: Duration) -> Result<Option<Bytes>, SendError> {
    let frame = timeout(silence, body.frame())
        .await
        .map_err(|_| SendError::Timeout)?
        .transpose()
        .map_err(SendError::transport)?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

pub(crate) async fn read_body(mut body: Incoming) -> Result<Bytes, SendError> {
    let mut chunks = Vec::new();
    let mut length = 0;
    while let Some(chunk) = next_chunk(&mut body, DEADLINE).await? {
        length += chunk.len();
        if length > MAX_RESPONSE_BYTES {
            return Err(SendError::Oversized);
        }
        if !chunk.is_empty() {
            chunks.push(chunk);
        }
    }
    Ok(if let [only] = &chunks[..] { only.clone() } else { chunks.concat().into() })
}
