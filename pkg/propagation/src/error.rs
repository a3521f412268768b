//! Why a stage, or a write that it asked for, failed.

use std::time::Duration;

use keelson_api::config::Operation;
use keelson_core::{
    envelope::EnvelopeError,
    failover::StatePreservationError,
    object::{Gvk, ObjectId},
    overrides::OverrideError,
    work::{copy, render::TooLarge},
};
use keelson_runtime::{Key, api, controller::ReconcileFailure};
use keelson_state::FetchError;
use serde_json::Value;

/// No watch reports that an interpreter webhook is back, so it is called again this soon.
pub const INTERPRETER_RETRY: Duration = Duration::from_secs(3);

/// The messages end up in events on the template, which they call "it".
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Api(#[from] api::Error),
    /// An API error with the template's secret values taken out, which is why it keeps no source.
    #[error("{0}")]
    Redacted(String),
    #[error("its {kind} was not stored: {source}")]
    NotStored { kind: &'static str, source: Box<Error> },
    #[error("{source}")]
    Interpreter { operation: Operation, source: keelson_interpreter::Error },
    #[error(transparent)]
    Override(#[from] OverrideError),
    #[error(transparent)]
    Quota(#[from] keelson_core::quota::QuotaExceeded),
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
    #[error(transparent)]
    StatePreservation(#[from] StatePreservationError),
    /// Something else has to happen first, and normally does within moments.
    #[error("waiting for {0}")]
    Waiting(&'static str),
    #[error("waiting for the hub to say whether it serves {0}")]
    UnknownKind(Gvk),
    #[error("Other bindings have taken every name that its binding could have.")]
    NoFreeBindingName,
    #[error("other Works have taken every name that its Work could have")]
    NoFreeWorkName,
    #[error("binding {0} places the same object there")]
    PlacedByAnotherBinding(Key),
    #[error("its earlier revision would place {0}, which is out of its reach")]
    RevisionOutOfReach(Box<ObjectId>),
    #[error("the namespace {0} may not use this cluster, so nothing is created or changed there")]
    ClusterNotAllowed(String),
    #[error("its release has more than {0} objects; split it, or give it no strategy")]
    ReleaseTooLarge(usize),
    #[error(
        "the references that lead to {0} form a cycle, so no configuration can go first; correct the rule that gives them"
    )]
    ReferenceCycle(Box<ObjectId>),
    #[error(transparent)]
    Envelope(#[from] EnvelopeError),
    #[error("its policy's schedulePriority names the PriorityClass {0}, which the hub doesn't have")]
    NoPriorityClass(String),
    #[error("the hub {0}")]
    KindUnavailable(String),
    #[error("enable the status subresource in the CRD of {0}")]
    NoStatusSubresource(Gvk),
}

impl Error {
    pub(crate) fn interpreting(operation: Operation) -> impl FnOnce(keelson_interpreter::Error) -> Self {
        move |source| Self::Interpreter { operation, source }
    }

    /// The hub's refusal may quote the object that was sent, which may be a Secret.
    #[must_use]
    pub fn redacted(self, template: &Value) -> Self {
        match self {
            Self::Api(ref error) if !self.is_transient() => Self::Redacted(copy::redact(template, &error.to_string())),
            other => other,
        }
    }

    /// Names the `kind` of object, made from `template`, whose write failed.
    pub(crate) fn while_storing(self, kind: &'static str, template: &Value) -> Self {
        match self.redacted(template) {
            refusal @ Self::Redacted(_) => Self::NotStored { kind, source: refusal.into() },
            other => other,
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Api(error.into())
    }
}

impl From<FetchError> for Error {
    fn from(error: FetchError) -> Self {
        match error {
            FetchError::Api(error) => Self::Api(error),
            FetchError::UnknownKind(gvk) => Self::UnknownKind(gvk),
        }
    }
}

impl ReconcileFailure for Error {
    fn is_transient(&self) -> bool {
        match self {
            Self::Api(error) => error.is_transient(),
            Self::Waiting(_) | Self::UnknownKind(_) => true,
            _ => false,
        }
    }

    fn retry_within(&self) -> Duration {
        if matches!(self, Self::Interpreter { .. }) { INTERPRETER_RETRY } else { Duration::MAX }
    }
}
