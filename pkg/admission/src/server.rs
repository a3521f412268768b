//! Receives AdmissionReviews.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderValue, Method, Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use keelson_core::admission::Hook;
use tokio::time::timeout;

use crate::review::Reviewer;

/// A review holds two objects, and an API server takes none over 3 MiB.
const MAX_REVIEW_BYTES: usize = 7 << 20;
/// How long the reading of a request's body may take.
const READ_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) async fn answer(request: Request<Incoming>, reviewer: Arc<Reviewer>) -> Response<Full<Bytes>> {
    to_response(handle(request, &reviewer).await)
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
