//! Reading and verifying certificates.

use jiff::Timestamp;
use ring::digest::{SHA256, digest};
use rustls_pki_types::{CertificateDer, ServerName, UnixTime};
use webpki::{ALL_VERIFICATION_ALGS, EndEntityCert, KeyUsage, anchor_from_trusted_cert};
use x509_cert::{
    TbsCertificate,
    der::{Decode, Encode, Tag, Tagged, asn1::ObjectIdentifier},
    name::Name,
    time::Time,
};

use crate::{Validity, bundle};

const COMMON_NAME: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.4.3");
const ORGANISATION: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.4.10");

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
    let key = Certificate::from_der(certificate)?.content().subject_public_key_info().to_der().ok()?;
    let hex: String = digest(&SHA256, &key).as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    Some(format!("sha256:{hex}"))
}

/// Whether the leaf of a PEM chain names `host`, which is a DNS name or an IP address.
pub fn is_valid_for_host(chain: &[u8], host: &str) -> bool {
    let chain = der_certificates(chain);
    let Some(Ok(leaf)) = chain.first().map(EndEntityCert::try_from) else { return false };
    ServerName::try_from(host).is_ok_and(|name| leaf.verify_is_valid_for_subject_name(&name).is_ok())
}

/// Whether a TLS client that trusts `ca_bundle` would accept a server's PEM chain at `now`, its host names aside.
pub fn is_server_chain_trusted(chain: &[u8], ca_bundle: &[u8], now: Timestamp) -> bool {
    let chain = der_certificates(chain);
    let Some((leaf, intermediates)) = chain.split_first() else { return false };
    let Ok(leaf) = EndEntityCert::try_from(leaf) else { return false };
    let authorities = der_certificates(ca_bundle);
    let anchors: Vec<_> = authorities.iter().filter_map(|der| anchor_from_trusted_cert(der).ok()).collect();
    let now = UnixTime::since_unix_epoch(now.as_duration().unsigned_abs());
    leaf.verify_for_usage(ALL_VERIFICATION_ALGS, &anchors, intermediates, now, KeyUsage::server_auth(), None, None)
        .is_ok()
}

fn der_certificates(bundle: &[u8]) -> Vec<CertificateDer<'static>> {
    bundle::from_pem(bundle).into_iter().map(Into::into).collect()
}
