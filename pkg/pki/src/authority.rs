//! A CA, whether Keelson or a user's tools made it, and the certificates that it issues.

use std::sync::Arc;

use jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, DnValue, ExtendedKeyUsagePurpose, IsCa, Issuer,
    KeyIdMethod, KeyPair, KeyUsagePurpose,
};
use x509_cert::{
    der::{Tag, Tagged},
    ext::pkix,
    name::Name,
};

use crate::{Certificate, Error, GenerateError, Key, Validity, bundle};

/// What a new CA's certificate says.
#[derive(Clone, Copy, Debug)]
pub struct CaProfile<'a> {
    pub common_name: &'a str,
    /// How many CAs may stand between this one and a leaf. `None` sets no limit.
    pub max_path_length: Option<u8>,
    /// Whether the key usages include `digitalSignature` besides `keyCertSign`.
    pub digital_signature: bool,
}

/// What a new leaf certificate says.
#[derive(Clone, Debug)]
pub struct LeafProfile {
    /// Kubernetes takes this for the user's name.
    pub common_name: &'static str,
    /// Kubernetes takes this for the user's group.
    pub organisation: Option<&'static str>,
    /// DNS names and IP addresses. With any of them, the certificate may be used by a server.
    pub hosts: Vec<String>,
    pub client_auth: bool,
    /// Whether the key usage is restricted to `digitalSignature`. Otherwise the certificate names no key usage.
    pub digital_signature: bool,
}

impl LeafProfile {
    pub fn server(common_name: &'static str, hosts: Vec<String>) -> Self {
        Self { common_name, organisation: None, hosts, client_auth: false, digital_signature: true }
    }

    pub fn client(common_name: &'static str) -> Self {
        Self { client_auth: true, ..Self::server(common_name, Vec::new()) }
    }
}

/// A CA's certificate with its private key.
#[derive(Clone)]
pub struct Authority {
    certificate_pem: String,
    issuer: Arc<Issuer<'static, KeyPair>>,
    validity: Validity,
}

impl Authority {
    /// A self-signed CA with a new key.
    pub fn generate(profile: CaProfile, validity: Validity) -> Result<Self, GenerateError> {
        let mut params = validity.params();
        params.distinguished_name.push(DnType::CommonName, profile.common_name);
        params.is_ca =
            IsCa::Ca(profile.max_path_length.map_or(BasicConstraints::Unconstrained, BasicConstraints::Constrained));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        if profile.digital_signature {
            params.key_usages.push(KeyUsagePurpose::DigitalSignature);
        }
        let Key(key) = Key::generate()?;
        let certificate_pem = bundle::to_pem(&[params.self_signed(&key)?.der().to_vec()]);
        Ok(Self { certificate_pem, issuer: Arc::new(Issuer::new(params, key)), validity })
    }

    /// Takes the first certificate of a PEM bundle, and its key as PKCS #8, PKCS #1 or SEC 1.
    pub fn read(certificate: &[u8], key: &[u8]) -> Result<Self, Error> {
        // A hub would admit the clients of the bundle's other CAs too, and Kubernetes' signer takes exactly one CA.
        let certificate_pem = bundle::to_pem(&bundle::from_pem(bundle::certificates_in(certificate)?.as_bytes())[..1]);
        let certificate = Certificate::first_in(certificate_pem.as_bytes()).ok_or(Error::NoCertificate)?;
        let content = certificate.content();
        if !matches!(content.get_extension::<pkix::BasicConstraints>(), Ok(Some((_, basic))) if basic.ca) {
            return Err(Error::NotAuthority);
        }
        let Key(key) = Key::read_for(&certificate, key)?;

        let mut params = CertificateParams::default();
        params.distinguished_name = distinguished_name(content.subject()).ok_or(Error::UnsupportedSubject)?;
        if let Ok(Some((_, id))) = content.get_extension::<pkix::SubjectKeyIdentifier>() {
            params.key_identifier_method = KeyIdMethod::PreSpecified(id.0.as_bytes().into());
        }
        // Verifiers match an issuer's name byte for byte, so rcgen must write this one exactly as it was read.
        let trial = Certificate::from_der(params.self_signed(&key).map_err(GenerateError::from)?.der());
        if trial.is_none_or(|trial| trial.content().subject() != content.subject()) {
            return Err(Error::UnsupportedSubject);
        }
        Ok(Self { certificate_pem, issuer: Arc::new(Issuer::new(params, key)), validity: certificate.validity() })
    }

    /// A certificate in PEM for `key`. The same arguments always give the same content.
    ///
    /// The installer recognises a stored certificate by issuing it again, so any change to that content makes an upgrade
    /// replace every certificate, and restart the pods that mount them.
    pub fn issue(&self, profile: &LeafProfile, validity: Validity, key: &Key) -> Result<String, GenerateError> {
        let mut params = validity.params();
        params.subject_alt_names = CertificateParams::new(profile.hosts.clone())?.subject_alt_names;
        if let Some(organisation) = profile.organisation {
            params.distinguished_name.push(DnType::OrganizationName, organisation);
        }
        params.distinguished_name.push(DnType::CommonName, profile.common_name);
        if profile.digital_signature {
            params.key_usages.push(KeyUsagePurpose::DigitalSignature);
        }
        if !profile.hosts.is_empty() {
            params.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
        }
        if profile.client_auth {
            params.extended_key_usages.push(ExtendedKeyUsagePurpose::ClientAuth);
        }
        params.use_authority_key_identifier_extension = true;
        Ok(params.signed_by(&key.0, &self.issuer)?.pem())
    }

    pub fn validity(&self) -> Validity {
        self.validity
    }

    pub fn check_unexpired(&self, now: Timestamp) -> Result<(), Error> {
        if now < self.validity.end { Ok(()) } else { Err(Error::Expired(self.validity.end)) }
    }

    pub fn certificate_pem(&self) -> &str {
        &self.certificate_pem
    }

    /// The private key, as PKCS #8.
    pub fn key_pem(&self) -> String {
        self.issuer.key().serialize_pem()
    }

    pub fn has_same_key(&self, other: &Self) -> bool {
        self.issuer.key().public_key_raw() == other.issuer.key().public_key_raw()
    }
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
