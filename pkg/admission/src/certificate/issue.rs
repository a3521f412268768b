//! An authority of the server's own, and the certificates that it signs.
//!
//! The authority outlives its certificates tenfold, so a renewal changes no `caBundle`. Its successor joins the bundle
//! while the certificate in use is still good, and signs only the next one.

use std::{collections::BTreeSet, slice, time::Duration};

use jiff::Timestamp;
use keelson_core::cluster::registration::x509;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, Error, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};

use super::Certificate;

const AUTHORITY_LIVES: u32 = 10;
/// Allows for an API server whose clock is behind.
const BACKDATING: Duration = Duration::from_secs(60 * 60);

/// All in PEM, and each empty if it is missing.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Credentials {
    /// The present authority, and then any earlier one that has not expired.
    pub(super) authorities: String,
    pub(super) authority_key: String,
    pub(super) certificate: String,
    pub(super) key: String,
    /// What the certificate was made for, one on each line.
    pub(super) hosts: String,
}

impl Credentials {
    pub(super) fn serving(&self) -> Result<Certificate, &'static str> {
        Certificate::read(self.certificate.as_bytes(), self.key.as_bytes(), Some(self.authorities.as_bytes()))
    }

    /// Replaces whatever is missing, damaged, for other hosts, or in the last third of its life.
    pub(super) fn renewed(&self, hosts: &BTreeSet<String>, life: Duration, now: Timestamp) -> Result<Self, Error> {
        let lasts = |certificate: &Certificate, life: Duration| certificate.validity.left(now) > life / 3;
        let (mut next, authority_life) = (self.clone(), life.saturating_mul(AUTHORITY_LIVES));
        let authority = Certificate::read(self.authorities.as_bytes(), self.authority_key.as_bytes(), None);
        let is_aging = authority.as_ref().is_ok_and(|authority| !lasts(authority, authority_life));
        if !authority.is_ok_and(|authority| authority.validity.left(now) > life) {
            next.replace_authority(authority_life, now)?;
        }
        next.hosts = hosts.iter().map(|host| format!("{host}\n")).collect();
        let is_good = |it: Certificate| lasts(&it, life) && it.is_vouched_for_by(next.authorities.as_bytes(), now);
        if next.hosts != self.hosts || !self.serving().is_ok_and(is_good) {
            next.replace_certificate(hosts, life, now)?;
        }
        // After the certificate, which must not be signed by an authority that no bundle has yet.
        if is_aging && next.authority_key == self.authority_key {
            next.replace_authority(authority_life, now)?;
        }
        Ok(next)
    }

    fn replace_authority(&mut self, life: Duration, now: Timestamp) -> Result<(), Error> {
        let key = KeyPair::generate()?;
        let mut bundle = vec![dated(authority(), life, now).self_signed(&key)?.der().to_vec()];
        bundle.extend(x509::from_pem(self.authorities.as_bytes()).into_iter().filter(|earlier| {
            x509::leaf(x509::to_pem(slice::from_ref(earlier)).as_bytes()).is_some_and(|(_, held)| held.end > now)
        }));
        (self.authorities, self.authority_key) = (x509::to_pem(&bundle), key.serialize_pem());
        Ok(())
    }

    fn replace_certificate(&mut self, hosts: &BTreeSet<String>, life: Duration, now: Timestamp) -> Result<(), Error> {
        let mut params = CertificateParams::new(Vec::from_iter(hosts.iter().cloned()))?;
        params.distinguished_name.push(DnType::CommonName, "keelson-webhook");
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let (key, issuer) = (KeyPair::generate()?, Issuer::new(authority(), KeyPair::from_pem(&self.authority_key)?));
        (self.certificate, self.key) = (dated(params, life, now).signed_by(&key, &issuer)?.pem(), key.serialize_pem());
        Ok(())
    }
}

/// Stored authorities have this name, so it must not change.
fn authority() -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "keelson-webhook-ca");
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    params
}

fn dated(mut params: CertificateParams, life: Duration, now: Timestamp) -> CertificateParams {
    const LONGEST: Duration = Duration::from_secs(1000 * 365 * 24 * 60 * 60);
    let now = rcgen::date_time_ymd(1970, 1, 1) + now.as_duration().unsigned_abs();
    (params.not_before, params.not_after) = (now - BACKDATING, now + life.min(LONGEST));
    params
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: Duration = Duration::from_secs(24 * 60 * 60);
    const LIFE: Duration = DAY.saturating_mul(30);

    fn day(number: u32) -> Timestamp {
        Timestamp::from_second(1_800_000_000).unwrap() + DAY * number
    }

    fn renewed(old: &Credentials, hosts: &[&str], on: u32) -> Credentials {
        old.renewed(&hosts.iter().map(|&host| host.into()).collect(), LIFE, day(on)).unwrap()
    }

    #[test]
    fn other_hosts_get_another_certificate_from_the_same_authority() {
        let first = renewed(&Credentials::default(), &["a.ops.svc", "::1"], 0);
        assert!(renewed(&first, &["::1", "a.ops.svc"], 1) == first);
        let second = renewed(&first, &["127.0.0.1"], 1);
        assert_eq!(second.authorities, first.authorities);
        let covered =
            |it: &Credentials| ["a.ops.svc", "::1", "127.0.0.1"].map(|host| it.serving().unwrap().is_for(host));
        assert_eq!([covered(&first), covered(&second)], [[true, true, false], [false, false, true]]);
    }

    #[test]
    fn yesterdays_bundle_always_vouches_for_todays_certificate() {
        let (mut old, mut authorities) = (renewed(&Credentials::default(), &["a"], 0), BTreeSet::new());
        for today in (1..700).step_by(3) {
            let new = renewed(&old, &["a"], today);
            assert!(new.serving().unwrap().is_vouched_for_by(old.authorities.as_bytes(), day(today)), "day {today}");
            assert!(old.serving().unwrap().is_vouched_for_by(new.authorities.as_bytes(), day(today)), "day {today}");
            assert!(x509::from_pem(new.authorities.as_bytes()).len() <= 2);
            authorities.insert(new.authority_key.clone());
            old = new;
        }
        assert_eq!(authorities.len(), 4);
    }

    #[test]
    fn any_damage_is_mended() {
        let [whole, other] = [(); 2].map(|()| renewed(&Credentials::default(), &["a"], 0));
        for damaged in [
            Credentials { authorities: "x".into(), ..whole.clone() },
            Credentials { authority_key: other.authority_key.clone(), hosts: String::new(), ..whole.clone() },
            Credentials { key: other.key.clone(), ..whole.clone() },
            Credentials { certificate: other.certificate, key: other.key, ..whole.clone() },
        ] {
            let mended = renewed(&damaged, &["a"], 0);
            assert!(mended.serving().unwrap().is_vouched_for_by(mended.authorities.as_bytes(), day(0)));
            assert!(renewed(&mended, &["a"], 0) == mended);
        }
    }
}
