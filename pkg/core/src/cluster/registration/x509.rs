//! What enrolment reads from certificates and signing requests.

use std::time::Duration;

use jiff::Timestamp;
use ring::{
    digest::{SHA256, digest},
    signature::{self, UnparsedPublicKey, VerificationAlgorithm},
};
use x509_cert::{
    Certificate,
    der::{Decode, Encode, Tag, Tagged, asn1::ObjectIdentifier},
    name::Name,
    request::CertReq,
    time::Time,
};

const COMMON_NAME: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.4.3");
const ORGANISATION: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.4.10");
const MAX_REQUEST_BYTES: usize = 16 << 10;
const CERTIFICATE: &str = "CERTIFICATE";

/// Kubernetes takes the common name for the user, and each organisation for a group.
#[derive(Debug, Default)]
pub struct Subject {
    pub common_names: Vec<String>,
    pub organisations: Vec<String>,
    /// Attributes of other types, and any that isn't plain text.
    pub others: usize,
}

impl Subject {
    fn of(name: &Name) -> Self {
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

pub(super) struct Request {
    pub(super) subject: Subject,
    /// Alternative names and every other extension are attributes.
    pub(super) has_attributes: bool,
    pub(super) is_signed: bool,
}

impl Request {
    /// Takes one PEM block and no more, so that the signer can't find a different request in the same text.
    pub(super) fn parse(text: &[u8]) -> Option<Self> {
        let text = str::from_utf8(text).ok().filter(|text| text.len() <= MAX_REQUEST_BYTES)?;
        let block = pem::parse(text).ok().filter(|_| text.matches("-----").count() == 4)?;
        let request = CertReq::from_der(block.contents()).ok().filter(|_| block.tag() == "CERTIFICATE REQUEST")?;
        Some(Self {
            subject: Subject::of(&request.info.subject),
            has_attributes: !request.info.attributes.is_empty(),
            is_signed: verify(&request).is_some(),
        })
    }
}

fn verify(request: &CertReq) -> Option<()> {
    let algorithm: &dyn VerificationAlgorithm = match request.algorithm.oid.to_string().as_str() {
        "1.2.840.10045.4.3.2" => &signature::ECDSA_P256_SHA256_ASN1,
        "1.2.840.10045.4.3.3" => &signature::ECDSA_P384_SHA384_ASN1,
        "1.2.840.113549.1.1.11" => &signature::RSA_PKCS1_2048_8192_SHA256,
        "1.2.840.113549.1.1.12" => &signature::RSA_PKCS1_2048_8192_SHA384,
        "1.2.840.113549.1.1.13" => &signature::RSA_PKCS1_2048_8192_SHA512,
        "1.3.101.112" => &signature::ED25519,
        _ => return None,
    };
    let key = UnparsedPublicKey::new(algorithm, request.info.public_key.subject_public_key.as_bytes()?);
    key.verify(&request.info.to_der().ok()?, request.signature.as_bytes()?).ok()
}

/// When a certificate holds. Of two, the one that was issued later is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Validity {
    pub start: Timestamp,
    pub end: Timestamp,
}

impl Validity {
    pub fn left(&self, now: Timestamp) -> Duration {
        self.end.duration_since(now).try_into().unwrap_or_default()
    }

    /// How long it is until only `share` of the whole is left.
    pub fn until_share_left(&self, share: f64, now: Timestamp) -> Duration {
        let reserve = Duration::try_from_secs_f64(self.left(self.start).as_secs_f64() * share).unwrap_or_default();
        self.left(now).saturating_sub(reserve)
    }

    /// The life to ask for, to get another like this one. Kubernetes dates a certificate five minutes back, and adds
    /// them to the life of a short one, which would grow with every renewal. It issues none for under ten minutes.
    pub fn as_requested(&self) -> Duration {
        const MINUTE: Duration = Duration::from_secs(60);
        let whole = self.left(self.start);
        if whole < 8 * 60 * MINUTE { whole.saturating_sub(5 * MINUTE).max(10 * MINUTE) } else { whole }
    }
}

/// Reads the first certificate of a PEM chain.
pub fn leaf(chain: &[u8]) -> Option<(Subject, Validity)> {
    let certificate = Certificate::from_der(from_pem(chain).first()?).ok()?;
    let content = certificate.tbs_certificate();
    let moment = |time: Time| Timestamp::from_second(time.to_unix_duration().as_secs().try_into().ok()?).ok();
    let (start, end) = (moment(content.validity().not_before)?, moment(content.validity().not_after)?);
    Some((Subject::of(content.subject()), Validity { start, end }))
}

/// The hash of a certificate's public key, as `--discovery-token-ca-cert-hash` takes it.
pub fn pin(certificate: &[u8]) -> Option<String> {
    let key = Certificate::from_der(certificate).ok()?.tbs_certificate().subject_public_key_info().to_der().ok()?;
    let hex: String = digest(&SHA256, &key).as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    Some(format!("sha256:{hex}"))
}

/// The DER of each certificate in a bundle.
pub fn from_pem(bundle: &[u8]) -> Vec<Vec<u8>> {
    let blocks = pem::parse_many(bundle).unwrap_or_default().into_iter();
    blocks.filter(|block| block.tag() == CERTIFICATE).map(pem::Pem::into_contents).collect()
}

pub fn to_pem(certificates: &[Vec<u8>]) -> String {
    let blocks: Vec<_> = certificates.iter().map(|der| pem::Pem::new(CERTIFICATE, der.clone())).collect();
    pem::encode_many_config(&blocks, pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF))
}
