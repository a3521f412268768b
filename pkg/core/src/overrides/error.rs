//! Why an override could not be applied. No error quotes the object or an override's value, which may be a Secret's.

use super::{MAX_DEPTH, MAX_DOCUMENT_BYTES, variables};
use crate::admission::validation::Invalid;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{policy}: {kind}")]
pub struct OverrideError {
    pub(super) policy: String,
    pub(super) kind: OverrideErrorKind,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum OverrideErrorKind {
    #[error(transparent)]
    Invalid(Invalid),
    #[error("{overrider} at {}: {}", .error.path, .error.cause)]
    Overrider { overrider: &'static str, error: EditError },
    #[error("only a ClusterOverridePolicy may change an object's namespace, kind or API group")]
    OutOfScope,
    #[error("it makes the object larger than {} MiB", MAX_DOCUMENT_BYTES >> 20)]
    TooLarge,
    #[error(transparent)]
    Variable(variables::Error),
}

/// Where in the object an edit failed, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct EditError {
    pub(super) path: String,
    pub(super) cause: EditErrorKind,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum EditErrorKind {
    #[error("the path must start with /")]
    RelativePath,
    #[error("{0:?} does not exist")]
    Missing(String),
    #[error("{0:?} is not a position in its list")]
    BadIndex(String),
    #[error("expected {0} there")]
    Expected(&'static str),
    #[error("the result is not a legal tag or digest")]
    BadTag,
    #[error("the object would be left without a kind")]
    NoKind,
    #[error("it needs patches under json or yaml")]
    NoPatches,
    #[error("the text is not valid {format}: see line {line}, column {column}")]
    Syntax { format: &'static str, line: usize, column: usize },
    #[error("the YAML has {0}, which can't be written back")]
    Unrepresentable(&'static str),
    #[error("the nesting is deeper than {MAX_DEPTH} levels")]
    TooDeep,
    #[error("the document is larger than {} MiB", MAX_DOCUMENT_BYTES >> 20)]
    TooLarge,
    #[error("it adds more than {} MiB to the object", MAX_DOCUMENT_BYTES >> 20)]
    GrowsTooMuch,
}

impl EditErrorKind {
    pub(super) fn at(self, path: &str) -> EditError {
        EditError { path: if path.is_empty() { "the root" } else { path }.into(), cause: self }
    }
}
