//! Why a page can't be shown.

use http::StatusCode;

#[derive(Debug, thiserror::Error)]
pub(crate) enum PageError {
    #[error("You are not signed in.")]
    SignedOut,
    #[error("The hub does not accept your credentials. They may have expired, or been revoked.")]
    CredentialsRefused,
    #[error("There is no such page.")]
    NoSuchPage,
    #[error("{0}")]
    BadRequest(String),
    #[error("{0}")]
    TooLarge(String),
    /// The request is understood, but can't be carried out as things stand.
    #[error("{0}")]
    Refused(String),
    #[error("The server is busy with other requests. Try again in a moment.")]
    Busy,
    #[error(transparent)]
    Hub(keelson_inspect::Error),
    #[error(transparent)]
    Document(#[from] keelson_inspect::documents::DocumentError),
    #[error("cannot make a client for the hub: {0}")]
    Client(#[from] keelson_runtime::client::BuildError),
    #[error("cannot render the page: {0}")]
    Render(#[from] askama::Error),
    #[error("the page's task failed")]
    Task(#[from] tokio::task::JoinError),
}

impl From<keelson_inspect::Error> for PageError {
    fn from(error: keelson_inspect::Error) -> Self {
        if error.is_unauthorized() { Self::CredentialsRefused } else { Self::Hub(error) }
    }
}

impl PageError {
    pub(crate) fn status(&self) -> StatusCode {
        use keelson_inspect::Error as Hub;
        match self {
            Self::SignedOut | Self::CredentialsRefused => StatusCode::UNAUTHORIZED,
            Self::Hub(error) if error.is_forbidden() => StatusCode::FORBIDDEN,
            Self::NoSuchPage | Self::Hub(Hub::NotFound { .. } | Hub::UnknownKind { .. }) => StatusCode::NOT_FOUND,
            Self::BadRequest(_) | Self::Document(_) | Self::Hub(Hub::Input { .. }) => StatusCode::BAD_REQUEST,
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Refused(_) | Self::Hub(Hub::Refused(_)) => StatusCode::CONFLICT,
            Self::Busy => StatusCode::SERVICE_UNAVAILABLE,
            Self::Hub(_) => StatusCode::BAD_GATEWAY,
            Self::Client(_) | Self::Render(_) | Self::Task(_) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}
