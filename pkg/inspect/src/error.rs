use keelson_core::object::ObjectId;
use keelson_runtime::{api, server::RequestError};

/// Why a command could not read what it needs, or refused to go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action}: {source}")]
    Request { action: String, source: api::Error },
    #[error("{server} serves no kind called {kind:?}")]
    UnknownKind { server: String, kind: String },
    #[error("{server} has no {object}")]
    NotFound { server: String, object: Box<ObjectId> },
    #[error(transparent)]
    Unreadable(#[from] keelson_state::UnreadableObject),
    /// An object from a file can't be planned. `origin` is its file and line.
    #[error("{origin}: {cause}")]
    Input { origin: String, cause: Box<Error> },
    #[error("cannot tell what {object} needs: {cause}")]
    Dependencies { object: Box<ObjectId>, cause: Box<keelson_interpreter::Error> },
    #[error("cannot write an object as YAML: {0}")]
    Yaml(Box<serde_saphyr::SerializeError>),
    /// The text says why the command stopped, and what to do instead.
    #[error("{0}")]
    Refused(String),
}

impl Error {
    pub fn is_forbidden(&self) -> bool {
        matches!(self, Self::Request { source, .. } if source.is_forbidden())
    }

    /// Whether the server doesn't accept the user's credentials at all.
    pub fn is_unauthorized(&self) -> bool {
        matches!(self, Self::Request { source, .. } if source.status().is_some_and(|status| status.code == 401))
    }
}

/// The address is left out: the first request has shown that it is right, and these errors are quoted in reports.
impl From<RequestError> for Error {
    fn from(error: RequestError) -> Self {
        Self::Request { action: format!("{} in {}", error.action, error.server), source: error.source }
    }
}

/// Adds to an error what was being attempted.
pub(crate) trait ErrorContext<T> {
    /// In the message, `action` follows the word "cannot".
    fn cannot(self, action: impl FnOnce() -> String) -> Result<T, Error>;
}

impl<T, E: Into<api::Error>> ErrorContext<T> for Result<T, E> {
    fn cannot(self, action: impl FnOnce() -> String) -> Result<T, Error> {
        self.map_err(|error| Error::Request { action: action(), source: error.into() })
    }
}

/// Turns a 403 into an empty result and a line in `gaps`, so that a team with rights to one namespace still gets a
/// report.
pub(crate) fn default_if_forbidden<T: Default>(outcome: Result<T, Error>, gaps: &mut Vec<String>) -> Result<T, Error> {
    match outcome {
        Err(error) if error.is_forbidden() => {
            gaps.push(format!("this is incomplete: {error}"));
            Ok(T::default())
        }
        outcome => outcome,
    }
}
