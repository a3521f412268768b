//! The HTTPS server that receives AdmissionReviews.

use std::{convert::Infallible, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderValue, Method, Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::{
    body::{Body, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use keelson_core::admission::Hook;
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;

use crate::review::Reviewer;

/// A review holds two objects, and an API server takes none over 3 MiB.
const MAX_REVIEW_BYTES: usize = 7 << 20;
const MAX_CONNECTIONS: usize = 1024;
/// How long a TLS handshake, or the reading of a request's body, may take.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// This is longer than an API server keeps an idle connection, so that it never sends on one that is being closed.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

/// Dropping the future closes every connection.
pub(crate) async fn serve(listener: TcpListener, tls: TlsAcceptor, reviewer: Arc<Reviewer>) -> Infallible {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((socket, _)) => drop(connections.spawn(serve_connection(socket, tls.clone(), reviewer.clone()))),
                Err(error) => {
                    tracing::warn!("the admission server cannot accept a connection: {error}");
                    sleep(ACCEPT_RETRY_DELAY).await;
                }
            },
        }
    }
}

/// A failed connection gets no warning here, because the API server reports it to the user whose write it was.
async fn serve_connection(socket: TcpStream, tls: TlsAcceptor, reviewer: Arc<Reviewer>) {
    let _ = socket.set_nodelay(true);
    let stream = match timeout(READ_TIMEOUT, tls.accept(socket)).await.unwrap_or_else(|elapsed| Err(elapsed.into())) {
        Ok(stream) => stream,
        Err(error) => return tracing::debug!("a handshake with the admission server failed: {error}"),
    };
    let service = service_fn(|request| async { Ok::<_, Infallible>(to_response(handle(request, &reviewer).await)) });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT);
    let _ = http.serve_connection(TokioIo::new(stream), service).await;
}

type HttpError = (StatusCode, String);

async fn handle(request: Request<Incoming>, reviewer: &Reviewer) -> Result<String, HttpError> {
    let hook = Hook::at(request.uri().path()).ok_or((StatusCode::NOT_FOUND, "Keelson has no such webhook".into()))?;
    if request.method() != Method::POST {
        return Err((StatusCode::METHOD_NOT_ALLOWED, "a review is sent with POST".into()));
    }
    let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, format!("a review has at most {} MiB", MAX_REVIEW_BYTES >> 20));
    if request.body().size_hint().lower() > MAX_REVIEW_BYTES as u64 {
        return Err(too_large());
    }
    let body = match timeout(READ_TIMEOUT, Limited::new(request.into_body(), MAX_REVIEW_BYTES).collect()).await {
        Ok(Ok(body)) => body.to_bytes(),
        Ok(Err(error)) if error.is::<LengthLimitError>() => return Err(too_large()),
        _ => return Err((StatusCode::REQUEST_TIMEOUT, "the review did not arrive whole".into())),
    };
    let review = reviewer.review(hook, &body).await;
    review.map_err(|error| (StatusCode::BAD_REQUEST, format!("this is no AdmissionReview that can be read: {error}")))
}

fn to_response(outcome: Result<String, HttpError>) -> Response<Full<Bytes>> {
    let (status, format, body) = match outcome {
        Ok(json) => (StatusCode::OK, "application/json", json),
        Err((status, text)) => (status, "text/plain; charset=utf-8", text),
    };
    let mut response = Response::new(Full::from(body));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(format));
    response
}
