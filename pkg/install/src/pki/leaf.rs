//! Issuing a certificate, and knowing when not to.

use std::time::Duration;

use jiff::Timestamp;
use keelson_core::cluster::registration::x509;
use rcgen::{CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, KeyPair, KeyUsagePurpose};

use super::{Authority, Error, Files, authority::first};

/// Certificates are dated back by this much, for the sake of slow clocks.
const SKEW: Duration = Duration::from_secs(5 * 60);

/// What a certificate says of its holder.
#[derive(Default)]
pub(crate) struct Profile {
    pub(crate) user: &'static str,
    pub(crate) group: Option<&'static str>,
    /// A server's names and addresses.
    pub(crate) names: Vec<String>,
    pub(crate) is_client: bool,
}

/// A certificate and its key, as PEM.
pub(crate) struct Leaf {
    pub(crate) certificate: String,
    pub(crate) key: String,
    /// When two thirds of its life have passed.
    pub(crate) renewal: Timestamp,
}

impl Authority {
    /// The certificate in `stored` if it is still right and not due for renewal, and otherwise a new one.
    pub(crate) fn leaf(
        &self,
        profile: &Profile,
        life: Duration,
        stored: &Files,
        now: Timestamp,
    ) -> Result<Leaf, Error> {
        self.check_unexpired(now)?;
        match self.recognise(profile, life, stored) {
            Some(leaf) if now < leaf.renewal => Ok(leaf),
            _ => self.issue(profile, life, &KeyPair::generate()?, now),
        }
    }

    /// Issues it again, for the same key and date. Any change of name, life, key or CA shows in the content.
    fn recognise(&self, profile: &Profile, life: Duration, stored: &Files) -> Option<Leaf> {
        let text = |name: &str| str::from_utf8(stored.get(name)?).ok();
        let (certificate, key) = (text("tls.crt")?, KeyPair::from_pem(text("tls.key")?).ok()?);
        let issued = x509::leaf(certificate.as_bytes())?.1.start.checked_add(SKEW).ok()?;
        let again = self.issue(profile, life, &key, issued).ok()?;
        let is_same = first(&again.certificate)?.tbs_certificate() == first(certificate)?.tbs_certificate();
        is_same.then(|| Leaf { certificate: certificate.into(), ..again })
    }

    fn issue(&self, profile: &Profile, life: Duration, key: &KeyPair, now: Timestamp) -> Result<Leaf, Error> {
        let mut params = dated(now, life);
        params.subject_alt_names = CertificateParams::new(profile.names.clone())?.subject_alt_names;
        if let Some(group) = profile.group {
            params.distinguished_name.push(DnType::OrganizationName, group);
        }
        params.distinguished_name.push(DnType::CommonName, profile.user);
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        let serves = (!profile.names.is_empty()).then_some(ExtendedKeyUsagePurpose::ServerAuth);
        params.extended_key_usages.extend(serves);
        params.extended_key_usages.extend(profile.is_client.then_some(ExtendedKeyUsagePurpose::ClientAuth));
        params.use_authority_key_identifier_extension = true;
        Ok(Leaf {
            certificate: params.signed_by(key, &self.issuer)?.pem(),
            key: key.serialize_pem(),
            renewal: now.checked_add(life / 3 * 2).unwrap_or(Timestamp::MAX),
        })
    }
}

/// A certificate with nothing but its dates.
pub(super) fn dated(now: Timestamp, life: Duration) -> CertificateParams {
    let now = rcgen::date_time_ymd(1970, 1, 1) + Duration::from_secs(now.as_second().unsigned_abs());
    let mut params = CertificateParams::default();
    (params.not_before, params.not_after) = (now - SKEW, now + life);
    params.distinguished_name = DistinguishedName::new();
    params
}
