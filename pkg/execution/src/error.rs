//! Why a Work's reconcile failed.

use std::time::Duration;

use keelson_propagation::INTERPRETER_RETRY;
use keelson_runtime::{api, controller::ReconcileFailure};

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReconcileError {
    #[error(transparent)]
    Api(#[from] api::Error),
    #[error(transparent)]
    Interpreter(#[from] keelson_interpreter::Error),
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
            Self::Interpreter(_) | Self::Failed(_) => false,
        }
    }

    fn retry_within(&self) -> Duration {
        if matches!(self, Self::Interpreter(_)) { INTERPRETER_RETRY } else { Duration::MAX }
    }
}
