use keelson_core::object::ObjectId;
use keelson_runtime::api;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action}: {cause}")]
    Request { action: String, cause: api::Error },
    #[error("{server} serves no kind called {kind:?}")]
    UnknownKind { server: String, kind: String },
    #[error("{server} has no {object}")]
    NotFound { server: String, object: Box<ObjectId> },
    /// Says why, and what to do instead.
    #[error("{0}")]
    Refused(String),
}

impl Error {
    pub(crate) fn is_forbidden(&self) -> bool {
        matches!(self, Self::Request { cause, .. } if cause.is_forbidden())
    }
}

pub(crate) trait Attempt<T> {
    /// `action` follows "cannot".
    fn cannot(self, action: impl FnOnce() -> String) -> Result<T, Error>;
}

impl<T, E: Into<api::Error>> Attempt<T> for Result<T, E> {
    fn cannot(self, action: impl FnOnce() -> String) -> Result<T, Error> {
        self.map_err(|cause| Error::Request { action: action(), cause: cause.into() })
    }
}

/// For what a team with rights to one namespace can do without. Each gap is noted.
pub(crate) fn unless_forbidden<T: Default>(outcome: Result<T, Error>, gaps: &mut Vec<String>) -> Result<T, Error> {
    match outcome {
        Err(error) if error.is_forbidden() => {
            gaps.push(format!("this is incomplete: {error}"));
            Ok(T::default())
        }
        outcome => outcome,
    }
}
