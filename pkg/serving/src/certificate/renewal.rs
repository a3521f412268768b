//! A server's own CA and certificate, and when each is renewed.
//!
//! The CA lasts ten times as long as a certificate, so most renewals change no `caBundle`. A new CA joins the bundle
//! while the certificate in use is still good, and signs only the next certificate.

use std::{collections::BTreeSet, time::Duration};

use jiff::Timestamp;
use keelson_pki::{Authority, CaProfile, GenerateError, Key, LeafProfile, Validity, bundle};

use super::{KeyPairError, ServingCertificate};

const CA: CaProfile =
    CaProfile { common_name: "keelson-webhook-ca", max_path_length: Some(0), digital_signature: false };
const CA_LIFETIME_FACTOR: u32 = 10;
/// Certificates are backdated by this much, for an API server whose clock is behind.
const CLOCK_SKEW: Duration = Duration::from_secs(60 * 60);

/// The entries of the certificate's Secret. Certificates and keys are PEM, and a missing entry is empty.
#[derive(Clone, Default, PartialEq)]
pub(super) struct SecretContents {
    /// The current CA, followed by any earlier one that has not expired.
    pub(super) authorities: String,
    pub(super) authority_key: String,
    pub(super) certificate: String,
    pub(super) key: String,
    /// The hosts that the certificate was issued for, one on each line.
    pub(super) hosts: String,
}

impl SecretContents {
    pub(super) fn serving(&self) -> Result<ServingCertificate, KeyPairError> {
        ServingCertificate::read(self.certificate.as_bytes(), self.key.as_bytes(), Some(self.authorities.as_bytes()))
    }

    /// Replaces whatever is missing, damaged, for other hosts, or in the last third of its lifetime.
    pub(super) fn renewed(
        &self,
        hosts: &BTreeSet<String>,
        lifetime: Duration,
        now: Timestamp,
    ) -> Result<Self, GenerateError> {
        let is_due = |validity: Validity, lifetime: Duration| validity.left(now) <= lifetime / 3;
        let authority_lifetime = lifetime.saturating_mul(CA_LIFETIME_FACTOR);
        let mut next = self.clone();
        // A CA must outlast any certificate that it signs now.
        let authority = match self.current_authority() {
            Some(authority) if authority.validity().left(now) > lifetime => authority,
            _ => next.replace_authority(authority_lifetime, now)?,
        };
        next.hosts = hosts.iter().map(|host| format!("{host}\n")).collect();
        let can_keep_certificate = self.serving().is_ok_and(|certificate| {
            !is_due(certificate.validity, lifetime) && certificate.verifies_against(next.authorities.as_bytes(), now)
        });
        if next.hosts != self.hosts || !can_keep_certificate {
            let key = Key::generate()?;
            let profile = LeafProfile::server("keelson-webhook", hosts.iter().cloned().collect());
            next.certificate = authority.issue(&profile, Validity::starting(now, CLOCK_SKEW, lifetime), &key)?;
            next.key = key.to_pem();
        }
        // This comes after the certificate, which must not be signed by a CA that is in no `caBundle` yet.
        if next.authority_key == self.authority_key && is_due(authority.validity(), authority_lifetime) {
            next.replace_authority(authority_lifetime, now)?;
        }
        Ok(next)
    }

    /// Only the first certificate is read, so that damage to an earlier CA doesn't cost the current one.
    fn current_authority(&self) -> Option<Authority> {
        let current = bundle::to_pem(bundle::from_pem(self.authorities.as_bytes()).get(..1)?);
        Authority::read(current.as_bytes(), self.authority_key.as_bytes()).ok()
    }

    fn replace_authority(&mut self, lifetime: Duration, now: Timestamp) -> Result<Authority, GenerateError> {
        let authority = Authority::generate(CA, Validity::starting(now, CLOCK_SKEW, lifetime))?;
        let mut earlier = bundle::from_pem(self.authorities.as_bytes());
        earlier.retain(|der| keelson_pki::Certificate::from_der(der).is_some_and(|ca| ca.validity().end > now));
        self.authorities = format!("{}{}", authority.certificate_pem(), bundle::to_pem(&earlier));
        self.authority_key = authority.key_pem();
        Ok(authority)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: Duration = Duration::from_secs(24 * 60 * 60);
    const LIFETIME: Duration = DAY.saturating_mul(30);

    fn day(number: u32) -> Timestamp {
        Timestamp::from_second(1_800_000_000).unwrap() + DAY * number
    }

    fn renewed(old: &SecretContents, hosts: &[&str], on: u32) -> SecretContents {
        old.renewed(&hosts.iter().map(|&host| host.into()).collect(), LIFETIME, day(on)).unwrap()
    }

    #[test]
    fn other_hosts_get_another_certificate_from_the_same_authority() {
        let first = renewed(&SecretContents::default(), &["a.ops.svc", "::1"], 0);
        assert!(renewed(&first, &["::1", "a.ops.svc"], 1) == first);
        let second = renewed(&first, &["127.0.0.1"], 1);
        assert_eq!(second.authorities, first.authorities);
        let covered = |stored: &SecretContents| {
            ["a.ops.svc", "::1", "127.0.0.1"].map(|host| stored.serving().unwrap().is_valid_for_host(host))
        };
        assert_eq!([covered(&first), covered(&second)], [[true, true, false], [false, false, true]]);
    }

    #[test]
    fn todays_certificate_always_verifies_against_yesterdays_bundle() {
        let mut old = renewed(&SecretContents::default(), &["a"], 0);
        let mut authorities = BTreeSet::new();
        for today in (1..700).step_by(3) {
            let new = renewed(&old, &["a"], today);
            assert!(new.serving().unwrap().verifies_against(old.authorities.as_bytes(), day(today)), "day {today}");
            assert!(old.serving().unwrap().verifies_against(new.authorities.as_bytes(), day(today)), "day {today}");
            assert!(bundle::from_pem(new.authorities.as_bytes()).len() <= 2);
            authorities.insert(new.authority_key.clone());
            old = new;
        }
        assert_eq!(authorities.len(), 4);
    }

    #[test]
    fn any_damage_is_repaired() {
        let [whole, other] = [(); 2].map(|()| renewed(&SecretContents::default(), &["a"], 0));
        for damaged in [
            SecretContents { authorities: "x".into(), ..whole.clone() },
            SecretContents { authority_key: other.authority_key.clone(), hosts: String::new(), ..whole.clone() },
            SecretContents { key: other.key.clone(), ..whole.clone() },
            SecretContents { certificate: other.certificate, key: other.key, ..whole.clone() },
        ] {
            let repaired = renewed(&damaged, &["a"], 0);
            assert!(repaired.serving().unwrap().verifies_against(repaired.authorities.as_bytes(), day(0)));
            assert!(renewed(&repaired, &["a"], 0) == repaired);
        }
    }
}
