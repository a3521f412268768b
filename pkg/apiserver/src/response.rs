//! Responses that this server makes itself: JSON, and failures as a Kubernetes `Status`.

use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode, header};
use http_body_util::{BodyExt, Full, combinators::UnsyncBoxBody};
use keelson_runtime::client::SendError;
use serde_json::{Value, json};
use tower::BoxError;

pub(crate) type Body = UnsyncBoxBody<Bytes, BoxError>;

pub(crate) const JSON: HeaderValue = HeaderValue::from_static("application/json");

pub(crate) fn boxed<B>(body: B) -> Body
where
    B: hyper::body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    body.map_err(Into::into).boxed_unsync()
}

/// A successful response whose body is JSON.
pub(crate) fn json_stream(body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    response.headers_mut().insert(header::CONTENT_TYPE, JSON);
    response
}

pub(crate) fn json(value: &Value) -> Response<Body> {
    json_stream(boxed(Full::from(format!("{value}\n"))))
}

/// Why a request fails. A 404 must mean that an object doesn't exist, and never that it couldn't be read: the garbage
/// collector would delete what the object owns.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct StatusError {
    pub(crate) code: StatusCode,
    pub(crate) message: String,
}

impl StatusError {
    pub(crate) fn new(code: StatusCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub(crate) fn bad_request(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message.to_string())
    }

    pub(crate) fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    pub(crate) fn not_found(resource: &str, name: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("{resource} {name:?} not found"))
    }

    pub(crate) fn unknown_path() -> Self {
        Self::new(StatusCode::NOT_FOUND, "the server could not find the requested resource")
    }

    pub(crate) fn not_allowed(message: impl Into<String>) -> Self {
        Self::new(StatusCode::METHOD_NOT_ALLOWED, message)
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }

    /// For a request that `server`, such as "the hub", has not answered.
    pub(crate) fn unanswered(server: &str, error: &SendError) -> Self {
        let code = if error.is_timeout() { StatusCode::GATEWAY_TIMEOUT } else { StatusCode::SERVICE_UNAVAILABLE };
        Self::new(code, format!("cannot reach {server}: {error}"))
    }

    pub(crate) fn to_status(&self) -> Value {
        let reason = match self.code.as_u16() {
            400 => "BadRequest",
            401 => "Unauthorized",
            403 => "Forbidden",
            404 => "NotFound",
            405 => "MethodNotAllowed",
            408 | 504 => "Timeout",
            409 => "Conflict",
            410 => "Expired",
            413 => "RequestEntityTooLarge",
            429 => "TooManyRequests",
            _ => "ServiceUnavailable",
        };
        json!({
            "apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure",
            "code": self.code.as_u16(), "reason": reason, "message": self.message,
        })
    }

    pub(crate) fn into_response(self) -> Response<Body> {
        let mut response = json(&self.to_status());
        *response.status_mut() = self.code;
        if self.code == StatusCode::TOO_MANY_REQUESTS {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}
