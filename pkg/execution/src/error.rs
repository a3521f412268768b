//! Why a Work's reconcile failed.

use std::time::Duration;

use keelson_core::object::ObjectId;
use keelson_propagation::INTERPRETER_RETRY;
use keelson_runtime::{api, controller::ReconcileFailure};

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReconcileError {
    #[error(transparent)]
    Api(#[from] api::Error),
    #[error(transparent)]
    Interpreter(#[from] keelson_interpreter::Error),
    /// The member has failed in a way that usually ends within moments.
    #[error("waiting for the member: {0}")]
    WaitingForMember(#[source] ManifestError),
    /// The member doesn't answer, and the Work keeps its earlier status.
    #[error("waiting for an answer: {0}")]
    WaitingForAnswer(#[source] ManifestError),
    #[error("waiting for its turn")]
    WaitingForTurn,
    #[error(transparent)]
    Manifest(#[from] ManifestError),
}

/// Why one manifest was not applied or removed. Users read the text in Events and in the Applied condition.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ManifestError {
    #[error("Manifest {ordinal} needs an apiVersion, a kind and a name, and at most 127 levels of nesting.")]
    Unreadable { ordinal: usize },
    #[error("{cluster} {reason}.")]
    KindUnavailable { cluster: String, reason: String },
    #[error("{cluster} did not answer: {source}")]
    NoAnswer { cluster: String, source: api::Error },
    /// Holds the redacted message and no source, because the member's own message may quote a Secret.
    #[error("{0}")]
    Refused(String),
    #[error("{cluster} is still deleting an earlier object of that name. If that lasts, look at its finalizers there.")]
    StillDeleting { cluster: String },
    /// Two reads in a row found the object in different states.
    #[error("{cluster} keeps changing it.")]
    KeepsChanging { cluster: String },
    #[error(
        "{cluster} already has a {existing} of its own, which is left alone. To take it over, set conflictResolution: \
         Overwrite in the policy, or annotate the template with work.karmada.io/conflict-resolution=overwrite."
    )]
    AlreadyExists { cluster: String, existing: Box<ObjectId> },
    #[error(
        "Another hub or Work managed it in {cluster} first, and still does, so it is left to that one. Remove it from \
         one of the two."
    )]
    OtherOwner { cluster: String },
}

impl ReconcileError {
    /// Whether the Work is only delayed, so that its status should not report a failure.
    pub(crate) fn is_waiting(&self) -> bool {
        matches!(self, Self::WaitingForMember(_) | Self::WaitingForAnswer(_) | Self::WaitingForTurn)
    }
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
            other => other.is_waiting(),
        }
    }

    fn retry_within(&self) -> Duration {
        if matches!(self, Self::Interpreter(_)) { INTERPRETER_RETRY } else { Duration::MAX }
    }
}
