use std::{io, path::PathBuf};

use keelson_pki::GenerateError;
use keelson_runtime::Key;

/// Why the server has no certificate to present.
#[derive(Debug, thiserror::Error)]
pub enum CertificateError {
    #[error("cannot read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("cannot use {} and {}: {source}", chain.display(), key.display())]
    Unusable { chain: PathBuf, key: PathBuf, source: KeyPairError },
    #[error("the Secret {secret} is somebody else's, since it lacks the label {label}=true; {advice}")]
    ForeignSecret { secret: Key, label: &'static str, advice: &'static str },
    #[error("cannot make a certificate: {0}")]
    Generate(#[source] GenerateError),
    #[error("cannot make a certificate: {0}")]
    GeneratedUnusable(#[source] KeyPairError),
}

/// Why a chain and a key can't serve TLS. The parser's own error is left out, because it may quote the key.
#[derive(Debug, thiserror::Error)]
pub enum KeyPairError {
    #[error("there is no certificate in PEM form")]
    NoCertificate,
    #[error("there is no private key in PEM form")]
    NoKey,
    #[error("the key is not the certificate's, or is not RSA, ECDSA P-256 or P-384, or Ed25519")]
    WrongKey,
}
