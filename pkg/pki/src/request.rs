//! Certificate signing requests (PKCS #10).

use rcgen::{CertificateParams, DistinguishedName, DnType};
use ring::signature::{self, UnparsedPublicKey, VerificationAlgorithm};
use x509_cert::{
    der::{Decode, Encode},
    request::CertReq,
};

use crate::{GenerateError, Key, Subject};

const MAX_REQUEST_BYTES: usize = 16 << 10;

/// A request in PEM for this subject, with no extension.
pub fn signing_request(key: &Key, organisation: &str, common_name: &str) -> Result<String, GenerateError> {
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::OrganizationName, organisation);
    params.distinguished_name.push(DnType::CommonName, common_name);
    Ok(params.serialize_request(&key.0)?.pem()?)
}

/// What an approver needs to know of a request.
pub struct SigningRequest {
    pub subject: Subject,
    /// Alternative names and every other extension are attributes.
    pub has_attributes: bool,
    /// Whether the request bears a valid signature of its own key.
    pub is_signed: bool,
}

impl SigningRequest {
    /// Takes one PEM block and no more, so that the signer can't find a different request in the same text.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text = str::from_utf8(text).ok()?;
        if text.len() > MAX_REQUEST_BYTES || text.matches("-----").count() != 4 {
            return None;
        }
        let block = pem::parse(text).ok().filter(|block| block.tag() == "CERTIFICATE REQUEST")?;
        let request = CertReq::from_der(block.contents()).ok()?;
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
