use std::{io, net::SocketAddr};

use keelson_membership::pull::IssueError;
use keelson_runtime::{api, client::BuildError, controller::ReconcileFailure};

/// Why a manager or an agent could not start, or had to stop.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No client can be built from the hub's kubeconfig.
    #[error("cannot use the hub's kubeconfig: {0}")]
    Config(String),
    /// No client can be built from the member's kubeconfig.
    #[error("cannot use the member's kubeconfig: {0}")]
    MemberConfig(String),
    /// The options are invalid. The text says which, and why.
    #[error("{0}")]
    Options(String),
    /// The agent can't register: its name belongs to another cluster or to a Cluster in Push mode, or its member is
    /// registered under another name.
    #[error("cannot register with the hub: {0}")]
    Refused(String),
    /// The first request to the hub failed or timed out.
    #[error("cannot reach the hub at {url}: {cause}")]
    Unreachable {
        /// The URL of the hub's API server.
        url: String,
        /// Why the request failed.
        cause: String,
    },
    /// The address of the metrics, health, admission or aggregated API server can't be bound.
    #[error("cannot listen on {address}: {cause}")]
    Listen {
        /// The address that was asked for.
        address: SocketAddr,
        /// The operating system's error.
        cause: io::Error,
    },
    /// A namespace or a CRD can't be installed on the hub.
    #[error("cannot install {what}: {cause}")]
    Install {
        /// The object's kind and name.
        what: String,
        /// Why the installation failed.
        cause: String,
    },
    /// The hub's caches did not sync within [`Options::sync_timeout`](crate::Options::sync_timeout).
    #[error("cannot start: {0}")]
    NotReady(String),
    /// The admission server can't start, or has failed.
    #[error("cannot serve admission: {0}")]
    Admission(String),
    /// The aggregated API server can't start.
    #[error("cannot serve the aggregated APIs: {0}")]
    Api(String),
    /// The leader election Lease could not be renewed in time, or another replica has taken it.
    #[error("leadership is lost: {0}")]
    LeadershipLost(String),
    /// The named background task has panicked or ended.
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

impl From<keelson_apiserver::Error> for Error {
    fn from(error: keelson_apiserver::Error) -> Self {
        match error {
            keelson_apiserver::Error::Listen { address, cause } => Self::Listen { address, cause },
            other => Self::Api(other.to_string()),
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
    #[error(transparent)]
    CreateNamespace(Error),
    #[error(transparent)]
    IssueCertificate(#[from] IssueError),
    #[error(transparent)]
    BuildClient(#[from] BuildError),
    #[error("{}", keelson_runtime::cause(.0))]
    PatchApproval(#[source] kube::Error),
    /// The stored objects don't allow the step. The text says what is in the way.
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
            Self::CreateNamespace(_)
            | Self::IssueCertificate(_)
            | Self::BuildClient(_)
            | Self::PatchApproval(_)
            | Self::Failed(_) => false,
        }
    }
}
