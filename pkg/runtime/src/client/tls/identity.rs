//! A client certificate and its key.

use std::sync::Arc;

use keelson_pki::Certificate;
use rustls::{
    ClientConfig,
    client::Resumption,
    crypto::ring::sign::any_supported_type,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};

#[derive(Clone, Debug, thiserror::Error)]
pub enum IdentityError {
    #[error("the client certificate is not PEM")]
    NoCertificate,
    #[error("the client key is not a private key in PEM")]
    NoKey,
    #[error("the client key is encrypted")]
    EncryptedKey,
    #[error("the client key is not supported; it must be RSA of 2048 to 4096 bits, ECDSA P-256 or P-384, or Ed25519")]
    UnsupportedKey,
    #[error("the client key does not belong to the client certificate")]
    WrongKey,
}

#[derive(Clone)]
pub(in crate::client) struct ClientIdentity(Arc<CertifiedKey>);

impl ClientIdentity {
    /// Either file may hold other blocks too, such as `EC PARAMETERS`.
    pub(in crate::client) fn from_pem(chain: &[u8], key: &[u8]) -> Result<Self, IdentityError> {
        let chain: Vec<_> = CertificateDer::pem_slice_iter(chain).filter_map(Result::ok).collect();
        let leaf = chain.first().ok_or(IdentityError::NoCertificate)?;
        let is_encrypted = memchr::memmem::find(key, b"ENCRYPTED").is_some();
        let unreadable = if is_encrypted { IdentityError::EncryptedKey } else { IdentityError::NoKey };
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| unreadable)?;
        let key = any_supported_type(&key).map_err(|_| IdentityError::UnsupportedKey)?;

        // rustls's own check refuses X.509 version 1, which `openssl x509 -req` has long made and API servers accept.
        let certified = Certificate::from_der(leaf).and_then(|leaf| leaf.public_key_der());
        if certified.zip(key.public_key()).is_some_and(|(certified, own)| certified != own.as_ref()) {
            return Err(IdentityError::WrongKey);
        }
        Ok(Self(Arc::new(CertifiedKey::new(chain, key))))
    }

    pub(in crate::client) fn present_in(&self, tls: &mut ClientConfig) {
        tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(self.0.clone()));
        // A resumed session would keep the certificate that it began with.
        tls.resumption = Resumption::default();
    }
}

impl PartialEq for ClientIdentity {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.cert == other.0.cert
    }
}
