//! The fields `as`, `as-uid`, `as-groups` and `as-user-extra`. kube sends only the first and the third.

use http::{HeaderMap, HeaderName, HeaderValue};
use kube::config::AuthInfo;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{CredentialError, source::text};

/// The key of an extra is part of a header's name, and the server undoes this encoding.
const EXTRA_KEY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub(in crate::client) fn impersonation_headers(user: &AuthInfo) -> Result<HeaderMap, CredentialError> {
    let mut headers = HeaderMap::new();
    let mut add = |field: &'static str, suffix: &str, value: &str| {
        let name = HeaderName::try_from(format!("impersonate-{suffix}"));
        let value = HeaderValue::from_bytes(value.as_bytes());
        let (Ok(name), Ok(value)) = (name, value) else { return Err(CredentialError::NotAHeader(field)) };
        headers.append(name, value);
        Ok(())
    };
    if let Some(name) = text(&user.impersonate) {
        add("as", "user", name)?;
    }
    if let Some(uid) = text(&user.impersonate_uid) {
        add("as-uid", "uid", uid)?;
    }
    for group in user.impersonate_groups.iter().flatten() {
        add("as-groups", "group", group)?;
    }
    for (key, values) in user.impersonate_user_extra.iter().flatten() {
        for value in values {
            add("as-user-extra", &format!("extra-{}", utf8_percent_encode(key, EXTRA_KEY)), value)?;
        }
    }
    if !headers.is_empty() && text(&user.impersonate).is_none() {
        return Err(CredentialError::NoImpersonatedUser);
    }
    Ok(headers)
}
