use jiff::Timestamp;

/// Why a certificate, a key or a CA can't be used. No message quotes the input, which may be secret.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it holds no certificate in PEM form")]
    NoCertificate,
    #[error("it holds no unencrypted private key in PEM form")]
    NoKey,
    #[error("the key is not the certificate's, or is not RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519")]
    WrongKey,
    #[error("the certificate is not a CA's")]
    NotAuthority,
    #[error("the CA's subject repeats an attribute or has one that is not text, which is not supported")]
    UnsupportedSubject,
    #[error("the CA expired at {0}")]
    Expired(Timestamp),
    #[error("cannot make a certificate: {0}")]
    Generate(#[from] GenerateError),
}

/// Why a key, a certificate or a signing request could not be made.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct GenerateError(#[from] rcgen::Error);

impl GenerateError {
    /// The system's random number generator failed.
    pub fn no_randomness() -> Self {
        Self(rcgen::Error::RingUnspecified)
    }
}
