use rcgen::KeyPair;
use x509_cert::der::{Any, Encode, Tag, asn1::OctetString};

use crate::{Certificate, Error, GenerateError, bundle};

/// A private key with its public half. It has no `Debug`, so that it can't reach a log.
pub struct Key(pub(crate) KeyPair);

impl Key {
    /// A new ECDSA P-256 key.
    pub fn generate() -> Result<Self, GenerateError> {
        Ok(Self(KeyPair::generate()?))
    }

    /// Reads PKCS #8, which is what [`to_pem`](Self::to_pem) writes.
    pub fn from_pem(text: &str) -> Result<Self, Error> {
        KeyPair::from_pem(text).map(Self).map_err(|_| Error::NoKey)
    }

    /// Reads a certificate's key from a file that any tool wrote, as PKCS #8, PKCS #1 or SEC 1.
    pub(crate) fn read_for(certificate: &Certificate, file: &[u8]) -> Result<Self, Error> {
        let block = bundle::private_key_block(file)?;
        let public = certificate.content().subject_public_key_info();
        // ring reads only PKCS #8, which wraps either older form with a version and the algorithm.
        let wrap = || {
            let fields = [0_u8.to_der()?, public.algorithm.to_der()?, OctetString::new(block.contents())?.to_der()?];
            Any::new(Tag::Sequence, fields.concat())?.to_der()
        };
        let pkcs8 = match block.tag() {
            "PRIVATE KEY" => block.contents().into(),
            _ => wrap().map_err(|_| Error::WrongKey)?,
        };
        match KeyPair::try_from(pkcs8) {
            Ok(key) if Some(key.public_key_raw()) == public.subject_public_key.as_bytes() => Ok(Self(key)),
            _ => Err(Error::WrongKey),
        }
    }

    /// The private key, as PKCS #8.
    pub fn to_pem(&self) -> String {
        self.0.serialize_pem()
    }

    pub fn public_key_pem(&self) -> String {
        self.0.public_key_pem()
    }
}
