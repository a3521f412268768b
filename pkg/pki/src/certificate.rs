//! Reading and verifying certificates.

use jiff::Timestamp;
use ring::digest::{SHA256, digest};
use rustls_pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use webpki::{ALL_VERIFICATION_ALGS, EndEntityCert, KeyUsage, RawPublicKeyEntity, anchor_from_trusted_cert};
use x509_cert::{
    TbsCertificate,
    der::{Any, Decode, Encode, Tag, Tagged, asn1::ObjectIdentifier},
    ext::pkix::{BasicConstraints, ExtendedKeyUsage, NameConstraints},
    name::Name,
    time::Time,
};

use crate::{Validity, bundle};

const COMMON_NAME: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.4.3");
const ORGANISATION: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.4.10");
const SERVER_AUTH: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.5.5.7.3.1");
const ANY_USAGE: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.29.37.0");

/// A parsed certificate, whose signature has not been checked.
pub struct Certificate {
    parsed: x509_cert::Certificate,
    validity: Validity,
}

impl Certificate {
    pub fn from_der(der: &[u8]) -> Option<Self> {
        let parsed = x509_cert::Certificate::from_der(der).ok()?;
        let timestamp = |time: Time| Timestamp::from_second(time.to_unix_duration().as_secs().try_into().ok()?).ok();
        let dates = parsed.tbs_certificate().validity();
        let validity = Validity { start: timestamp(dates.not_before)?, end: timestamp(dates.not_after)? };
        Some(Self { parsed, validity })
    }

    /// The first certificate of a PEM bundle, which in a chain is the leaf.
    pub fn first_in(bundle: &[u8]) -> Option<Self> {
        Self::from_der(bundle::from_pem(bundle).first()?)
    }

    pub fn subject(&self) -> Subject {
        Subject::of(self.content().subject())
    }

    pub fn validity(&self) -> Validity {
        self.validity
    }

    /// Whether the two differ in nothing but their signatures, which ECDSA makes different each time.
    pub fn has_same_content(&self, other: &Self) -> bool {
        self.content() == other.content()
    }

    /// The SubjectPublicKeyInfo.
    pub fn public_key_der(&self) -> Option<Vec<u8>> {
        self.content().subject_public_key_info().to_der().ok()
    }

    pub fn is_ca(&self) -> bool {
        matches!(self.content().get_extension::<BasicConstraints>(), Ok(Some((_, constraints))) if constraints.ca)
    }

    /// A certificate that lists no extended key usage allows them all.
    pub fn allows_server_auth(&self) -> bool {
        match self.content().get_extension::<ExtendedKeyUsage>() {
            Ok(Some((_, usages))) => usages.0.contains(&SERVER_AUTH) || usages.0.contains(&ANY_USAGE),
            Ok(None) => true,
            Err(_) => false,
        }
    }

    /// Whether `authority` is a CA that has signed this certificate. Name constraints are not checked, so an authority
    /// that has any doesn't count.
    pub fn is_issued_by(&self, authority: &Self) -> bool {
        let is_unconstrained = matches!(authority.content().get_extension::<NameConstraints>(), Ok(None));
        authority.is_ca()
            && is_unconstrained
            && self.content().issuer() == authority.content().subject()
            && self.has_signature_of(authority).unwrap_or(false)
    }

    fn has_signature_of(&self, authority: &Self) -> Option<bool> {
        let key = SubjectPublicKeyInfoDer::from(authority.public_key_der()?);
        let key = RawPublicKeyEntity::try_from(&key).ok()?;
        let signed = self.content().to_der().ok()?;
        let signature = self.parsed.signature().as_bytes()?;
        let named = Any::from_der(&self.parsed.signature_algorithm().to_der().ok()?).ok()?;
        let mut algorithms = ALL_VERIFICATION_ALGS.iter().filter(|it| it.signature_alg_id().as_ref() == named.value());
        Some(algorithms.any(|algorithm| key.verify_signature(*algorithm, &signed, signature).is_ok()))
    }

    pub(crate) fn content(&self) -> &TbsCertificate {
        self.parsed.tbs_certificate()
    }
}

/// Kubernetes takes the common name for the user, and each organisation for a group.
#[derive(Debug, Default)]
pub struct Subject {
    pub common_names: Vec<String>,
    pub organisations: Vec<String>,
    /// The number of attributes that have another type, or are not plain text.
    pub others: usize,
}

impl Subject {
    pub(crate) fn of(name: &Name) -> Self {
        let mut subject = Self::default();
        for attribute in name.iter() {
            let is_text = matches!(attribute.value.tag(), Tag::Utf8String | Tag::PrintableString);
            match (attribute.oid, str::from_utf8(attribute.value.value())) {
                (COMMON_NAME, Ok(text)) if is_text => subject.common_names.push(text.into()),
                (ORGANISATION, Ok(text)) if is_text => subject.organisations.push(text.into()),
                _ => subject.others += 1,
            }
        }
        subject
    }
}

/// The hash of a DER certificate's public key, as `--discovery-token-ca-cert-hash` takes it.
pub fn pin(certificate: &[u8]) -> Option<String> {
    let key = Certificate::from_der(certificate)?.public_key_der()?;
    let hex: String = digest(&SHA256, &key).as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    Some(format!("sha256:{hex}"))
}

/// Whether the leaf of a PEM chain names `host`, which is a DNS name or an IP address.
pub fn is_valid_for_host(chain: &[u8], host: &str) -> bool {
    let chain = der_certificates(chain);
    let Some(Ok(leaf)) = chain.first().map(EndEntityCert::try_from) else { return false };
    ServerName::try_from(host).is_ok_and(|name| leaf.verify_is_valid_for_subject_name(&name).is_ok())
}

/// The first DNS name that a server's certificate is valid for.
pub fn first_dns_name(leaf: &CertificateDer<'_>) -> Option<String> {
    EndEntityCert::try_from(leaf).ok()?.valid_dns_names().next().map(String::from)
}

/// Whether a TLS client that trusts `ca_bundle` would accept a server's PEM chain at `now`, its host names aside.
pub fn is_server_chain_trusted(chain: &[u8], ca_bundle: &[u8], now: Timestamp) -> bool {
    is_trusted(&der_certificates(chain), ca_bundle, KeyUsage::server_auth(), now)
}

/// Whether a TLS server that trusts `ca_bundle` would accept a client's chain at `now`.
pub fn is_client_chain_trusted(chain: &[CertificateDer<'_>], ca_bundle: &[u8], now: Timestamp) -> bool {
    is_trusted(chain, ca_bundle, KeyUsage::client_auth(), now)
}

fn is_trusted(chain: &[CertificateDer<'_>], ca_bundle: &[u8], usage: KeyUsage, now: Timestamp) -> bool {
    let Some((leaf, intermediates)) = chain.split_first() else { return false };
    let Ok(leaf) = EndEntityCert::try_from(leaf) else { return false };
    let authorities = der_certificates(ca_bundle);
    let anchors: Vec<_> = authorities.iter().filter_map(|der| anchor_from_trusted_cert(der).ok()).collect();
    let now = UnixTime::since_unix_epoch(now.as_duration().unsigned_abs());
    leaf.verify_for_usage(ALL_VERIFICATION_ALGS, &anchors, intermediates, now, usage, None, None).is_ok()
}

fn der_certificates(bundle: &[u8]) -> Vec<CertificateDer<'static>> {
    bundle::from_pem(bundle).into_iter().map(Into::into).collect()
}
