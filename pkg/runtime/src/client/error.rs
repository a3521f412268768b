use std::{error::Error, io, sync::Arc};

use super::{AuthError, DEADLINE, MAX_RESPONSE_BYTES, tls};

/// Why a client can't be made from a `Config`.
#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error("the credentials can't be used: {0}")]
    Credentials(AuthError),
    #[error("the certificates can't be used: {}", crate::cause(.0))]
    Tls(Box<kube::Error>),
    #[error("the certificate authority holds no certificate that can be parsed")]
    NoAuthority,
    #[error("{0:?} is not a valid TLS server name")]
    ServerName(String),
    #[error("a proxy's scheme must be http, https or socks5")]
    ProxyScheme,
}

/// A request that got no answer.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SendError {
    /// Shows only the root cause. The outer errors name just the libraries that the failure passed through.
    #[error("{}", root_cause(&**.0))]
    Transport(Arc<dyn Error + Send + Sync>),
    #[error(transparent)]
    Authentication(#[from] AuthError),
    #[error("no answer within {} s", DEADLINE.as_secs())]
    Timeout,
    #[error("the answer has more than {} MiB", MAX_RESPONSE_BYTES >> 20)]
    Oversized,
    #[error("this process does not hold the Lease, and may not write")]
    Fenced,
}

impl From<kube::Error> for SendError {
    fn from(error: kube::Error) -> Self {
        Self::transport(error)
    }
}

impl SendError {
    pub(super) fn transport(error: impl Error + Send + Sync + 'static) -> Self {
        Self::Transport(Arc::new(error))
    }

    /// Whether the server is known not to have acted on the request, so that even a write may be sent again. h2 fails a
    /// request with a GOAWAY only if it came after the last one that the server took.
    pub(super) fn is_unprocessed(&self) -> bool {
        let is_refusal = |error: &h2::Error| match error.reason() {
            Some(h2::Reason::NO_ERROR) => error.is_remote() && error.is_go_away(),
            Some(h2::Reason::REFUSED_STREAM) => error.is_remote(),
            _ => false,
        };
        self.has_cause(is_refusal) || self.has_cause(hyper::Error::is_canceled)
    }

    /// Whether the server fell silent, as opposed to closing the connection.
    pub fn is_timeout(&self) -> bool {
        matches!(self, Self::Timeout)
            || self.has_cause(hyper::Error::is_timeout)
            || self.has_cause(|error: &io::Error| error.kind() == io::ErrorKind::TimedOut)
    }

    fn has_cause<E: Error + 'static>(&self, matches: impl Fn(&E) -> bool) -> bool {
        let Self::Transport(error) = self else { return false };
        causes(&**error).filter_map(|cause| cause.downcast_ref()).any(matches)
    }
}

/// The `source` of an `io::Error` skips the error that it wraps, so that one is asked for by name.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as &(dyn Error + 'static)),
        None => error.source(),
    })
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    match causes(error).find_map(|cause| cause.downcast_ref()) {
        Some(error) => tls::describe(error),
        None => causes(error).last().map(ToString::to_string).unwrap_or_default(),
    }
}
