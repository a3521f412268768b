//! A CA: one of ours, or one that a user's tools made.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use keelson_core::cluster::registration::x509;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, DnValue, IsCa, Issuer, KeyIdMethod, KeyPair,
    KeyUsagePurpose,
};
use x509_cert::{
    Certificate,
    der::{Any, Decode, Encode, Tag, Tagged, asn1::OctetString},
    ext::pkix,
    name::Name,
};

use super::{Error, leaf::dated};

/// It is never replaced, so it must outlast the control plane.
const LIFE: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

#[derive(Clone)]
pub struct Authority {
    /// PEM.
    certificate: String,
    pub(super) issuer: Arc<Issuer<'static, KeyPair>>,
    end: Timestamp,
}

impl Authority {
    pub(super) fn generate(name: &str, now: Timestamp) -> Result<Self, Error> {
        let mut params = dated(now, LIFE);
        params.distinguished_name.push(DnType::CommonName, name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        let key = KeyPair::generate()?;
        Self::read(params.self_signed(&key)?.pem().as_bytes(), key.serialize_pem().as_bytes())
    }

    /// Takes the first certificate of a PEM bundle, and its key as PKCS #8, PKCS #1 or SEC 1.
    pub fn read(certificate: &[u8], key: &[u8]) -> Result<Self, Error> {
        // The hub would admit the clients of the others too, and Kubernetes' signer takes exactly one.
        let certificate = x509::to_pem(&x509::from_pem(certificates_in(certificate)?.as_bytes())[..1]);
        let parsed = first(&certificate).ok_or(Error::NoCertificate)?;
        let content = parsed.tbs_certificate();
        if !matches!(content.get_extension::<pkix::BasicConstraints>(), Ok(Some((_, basic))) if basic.ca) {
            return Err(Error::NotAuthority);
        }
        let key = key_of(&parsed, &key_block(key)?).ok_or(Error::WrongKey)?;

        let mut params = CertificateParams::default();
        params.distinguished_name = distinguished_name(content.subject()).ok_or(Error::Subject)?;
        if let Ok(Some((_, id))) = content.get_extension::<pkix::SubjectKeyIdentifier>() {
            params.key_identifier_method = KeyIdMethod::PreSpecified(id.0.as_bytes().into());
        }
        // Verifiers match an issuer byte for byte, so the name must have come through unchanged.
        let echo = first(&params.self_signed(&key)?.pem());
        if echo.is_none_or(|echo| echo.tbs_certificate().subject() != content.subject()) {
            return Err(Error::Subject);
        }
        let (_, validity) = x509::leaf(certificate.as_bytes()).ok_or(Error::NoCertificate)?;
        Ok(Self { certificate, issuer: Arc::new(Issuer::new(params, key)), end: validity.end })
    }

    pub fn check_unexpired(&self, now: Timestamp) -> Result<(), Error> {
        if now < self.end { Ok(()) } else { Err(Error::Expired(self.end)) }
    }

    pub(crate) fn certificate(&self) -> &str {
        &self.certificate
    }

    pub(super) fn key(&self) -> String {
        self.issuer.key().serialize_pem()
    }

    pub(crate) fn has_key_of(&self, other: &Self) -> bool {
        self.issuer.key().public_key_raw() == other.issuer.key().public_key_raw()
    }
}

/// The certificates of a PEM file and nothing else, in the form that every server reads.
pub fn certificates_in(file: &[u8]) -> Result<String, Error> {
    let certificates = x509::from_pem(&text(file));
    let is_valid = !certificates.is_empty() && certificates.iter().all(|der| Certificate::from_der(der).is_ok());
    is_valid.then(|| x509::to_pem(&certificates)).ok_or(Error::NoCertificate)
}

/// The private key of a PEM file and nothing else, in the form that every server reads.
pub fn private_key_in(file: &[u8]) -> Result<String, Error> {
    Ok(pem::encode_config(&key_block(file)?, pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF)))
}

/// PEM is ASCII, so this drops a byte order mark and undoes the UTF-16 that Windows PowerShell writes.
fn text(file: &[u8]) -> Vec<u8> {
    file.iter().copied().filter(|byte| (1..0x80).contains(byte)).collect()
}

fn key_block(file: &[u8]) -> Result<pem::Pem, Error> {
    let mut blocks = pem::parse_many(text(file)).unwrap_or_default().into_iter();
    let key = blocks.find(|block| matches!(block.tag(), "PRIVATE KEY" | "RSA PRIVATE KEY" | "EC PRIVATE KEY"));
    key.filter(|key| key.headers().get("Proc-Type").is_none()).ok_or(Error::NoKey)
}

pub(super) fn first(bundle: &str) -> Option<Certificate> {
    Certificate::from_der(x509::from_pem(bundle.as_bytes()).first()?).ok()
}

fn key_of(certificate: &Certificate, block: &pem::Pem) -> Option<KeyPair> {
    let public = certificate.tbs_certificate().subject_public_key_info();
    // ring reads only PKCS #8, which is either older form after a version and the algorithm.
    let wrapped = || {
        let fields = [0_u8.to_der()?, public.algorithm.to_der()?, OctetString::new(block.contents())?.to_der()?];
        Any::new(Tag::Sequence, fields.concat())?.to_der()
    };
    let key = KeyPair::try_from(if block.tag() == "PRIVATE KEY" { block.contents().into() } else { wrapped().ok()? });
    key.ok().filter(|key| Some(key.public_key_raw()) == public.subject_public_key.as_bytes())
}

fn distinguished_name(name: &Name) -> Option<DistinguishedName> {
    let mut copy = DistinguishedName::new();
    for attribute in name.iter() {
        let text = str::from_utf8(attribute.value.value()).ok()?;
        let value = match attribute.value.tag() {
            Tag::PrintableString => DnValue::PrintableString(text.try_into().ok()?),
            Tag::Ia5String => DnValue::Ia5String(text.try_into().ok()?),
            _ => DnValue::Utf8String(text.into()),
        };
        copy.push(DnType::from_oid(&attribute.oid.arcs().map(u64::from).collect::<Vec<_>>()), value);
    }
    Some(copy)
}
