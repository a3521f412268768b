//! Keeps a stored certificate for as long as it is right, and otherwise issues a new one.

use std::time::Duration;

use jiff::Timestamp;
use keelson_pki::{Certificate, Key, LeafProfile, Validity};

use super::{Authority, CLOCK_SKEW, Error, SecretData};

/// A certificate and its key, as PEM.
pub(crate) struct Leaf {
    pub(crate) certificate: String,
    pub(crate) key: String,
    /// When two thirds of the certificate's lifetime have passed.
    pub(crate) renew_at: Timestamp,
}

impl Leaf {
    /// The certificate in `stored` if it is still right and not due for renewal, and otherwise a new one.
    pub(crate) fn keep_or_issue(
        authority: &Authority,
        profile: &LeafProfile,
        lifetime: Duration,
        stored: &SecretData,
        now: Timestamp,
    ) -> Result<Self, Error> {
        authority.check_unexpired(now)?;
        match Self::read_if_unchanged(authority, profile, lifetime, stored) {
            Some(leaf) if now < leaf.renew_at => Ok(leaf),
            _ => Self::issue(authority, profile, lifetime, &Key::generate()?, now),
        }
    }

    /// Issues the stored certificate again for the same key and date, so that any change of name, lifetime, key or CA
    /// shows as a difference in content.
    fn read_if_unchanged(
        authority: &Authority,
        profile: &LeafProfile,
        lifetime: Duration,
        stored: &SecretData,
    ) -> Option<Self> {
        let text = |name: &str| str::from_utf8(stored.get(name)?).ok();
        let stored_pem = text("tls.crt")?;
        let certificate = Certificate::first_in(stored_pem.as_bytes())?;
        let key = Key::from_pem(text("tls.key")?).ok()?;
        let issued_at = certificate.validity().start.checked_add(CLOCK_SKEW).ok()?;
        let reissued = Self::issue(authority, profile, lifetime, &key, issued_at).ok()?;
        let is_unchanged = Certificate::first_in(reissued.certificate.as_bytes())?.has_same_content(&certificate);
        is_unchanged.then(|| Self { certificate: stored_pem.into(), ..reissued })
    }

    fn issue(
        authority: &Authority,
        profile: &LeafProfile,
        lifetime: Duration,
        key: &Key,
        now: Timestamp,
    ) -> Result<Self, Error> {
        // X.509 drops fractions of a second. Two of them could add up here, and then no reissue would match.
        let whole_second = Timestamp::from_second(now.as_second()).unwrap_or(now);
        Ok(Self {
            certificate: authority.issue(profile, Validity::starting(whole_second, CLOCK_SKEW, lifetime), key)?,
            key: key.to_pem(),
            renew_at: now.checked_add(lifetime / 3 * 2).unwrap_or(Timestamp::MAX),
        })
    }
}
