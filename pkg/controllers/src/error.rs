use std::{io, net::SocketAddr};

use keelson_runtime::{api, controller::ReconcileFailure};

/// Why a manager or an agent could not start, or had to stop.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot use the hub's kubeconfig: {0}")]
    Config(String),
    #[error("cannot use the member's kubeconfig: {0}")]
    MemberConfig(String),
    #[error("{0}")]
    Options(String),
    #[error("cannot register with the hub: {0}")]
    Refused(String),
    #[error("cannot reach the hub at {url}: {cause}")]
    Unreachable { url: String, cause: String },
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: SocketAddr, cause: io::Error },
    #[error("cannot install {what}: {cause}")]
    Install { what: String, cause: String },
    #[error("cannot start: {0}")]
    NotReady(String),
    #[error("cannot serve admission: {0}")]
    Admission(String),
    #[error("leadership is lost: {0}")]
    LeadershipLost(String),
    #[error("the {0} stopped unexpectedly")]
    Stopped(&'static str),
}

impl From<keelson_admission::Error> for Error {
    fn from(error: keelson_admission::Error) -> Self {
        match error {
            keelson_admission::Error::Listen { address, cause } => Self::Listen { address, cause },
            other => Self::Admission(other.to_string()),
        }
    }
}

/// Why one reconcile failed. It is tried again.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ReconcileError {
    #[error(transparent)]
    Api(#[from] api::Error),
    /// Something else has to happen first, and normally does within moments.
    #[error("waiting for {0}")]
    Waiting(String),
    #[error("{0}")]
    Failed(String),
}

impl From<serde_json::Error> for ReconcileError {
    fn from(error: serde_json::Error) -> Self {
        Self::Api(error.into())
    }
}

impl ReconcileFailure for ReconcileError {
    fn is_transient(&self) -> bool {
        match self {
            Self::Api(error) => error.is_transient(),
            Self::Waiting(_) => true,
            Self::Failed(_) => false,
        }
    }
}
