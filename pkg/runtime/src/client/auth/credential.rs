use std::{
    io,
    sync::Arc,
    time::{Duration, SystemTime},
};

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;

use crate::client::tls::{ClientIdentity, IdentityError};

/// How long before its expiry a credential is renewed, which leaves time for a plugin and for clocks that differ.
const RENEWAL_LEAD: Duration = Duration::from_secs(30);

/// What is wrong with a token, a password or a certificate.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CredentialError {
    #[error("{field} can't be read: {cause}")]
    Unreadable { field: &'static str, cause: Arc<io::Error> },
    #[error("{0} is not base64")]
    NotBase64(&'static str),
    #[error("the token is empty")]
    EmptyToken,
    #[error("{0} has a character that no HTTP header may have")]
    NotAHeader(&'static str),
    #[error("a client certificate and a client key must be given together")]
    IncompleteIdentity,
    #[error(transparent)]
    Identity(#[from] IdentityError),
    #[error("as-uid, as-groups and as-user-extra need a user in the field `as`")]
    NoImpersonatedUser,
}

/// What a request is sent with. The default is anonymous, and lasts for ever.
#[derive(Default)]
pub(in crate::client) struct Credential {
    pub(in crate::client) authorization: Option<HeaderValue>,
    pub(in crate::client) identity: Option<ClientIdentity>,
    pub(super) renew_at: Option<SystemTime>,
    pub(super) expiry: Option<SystemTime>,
}

impl Credential {
    /// A short-lived credential is renewed halfway through its life, and not at once.
    pub(super) fn expiring_at(self, expiry: Option<SystemTime>) -> Self {
        let renew_at = expiry.map(|expiry| {
            let lifetime = expiry.duration_since(SystemTime::now()).unwrap_or_default();
            expiry - RENEWAL_LEAD.min(lifetime / 2)
        });
        Self { renew_at, expiry, ..self }
    }

    pub(super) fn is_due(&self, now: SystemTime) -> bool {
        self.renew_at.is_some_and(|renew_at| renew_at <= now)
    }

    pub(super) fn is_expired(&self, now: SystemTime) -> bool {
        self.expiry.is_some_and(|expiry| expiry <= now)
    }

    /// Whether a server would see no difference.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.authorization == other.authorization && self.identity == other.identity
    }
}

/// A token from a file or a plugin often ends with a line break.
pub(super) fn bearer(token: &str) -> Result<HeaderValue, CredentialError> {
    match token.trim() {
        "" => Err(CredentialError::EmptyToken),
        token => sensitive_header(format!("Bearer {token}")),
    }
}

pub(super) fn basic(user: &str, password: &str) -> Result<HeaderValue, CredentialError> {
    sensitive_header(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
}

fn sensitive_header(text: String) -> Result<HeaderValue, CredentialError> {
    let mut header = HeaderValue::try_from(text).map_err(|_| CredentialError::NotAHeader("the token"))?;
    header.set_sensitive(true);
    Ok(header)
}
