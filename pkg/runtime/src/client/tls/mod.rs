//! TLS settings that accept what Go's do, as far as ring has the algorithms.

mod identity;
mod verifier;

use std::sync::Arc;

use kube::{Config, client::ConfigExt};
use rustls::{AlertDescription, CertificateError, ClientConfig, Error};

pub(super) use self::identity::ClientIdentity;
pub use self::{identity::IdentityError, verifier::BundleVerifier};
use super::BuildError;

/// Settings that verify the server, and present no client certificate.
pub(super) fn anonymous(config: &Config) -> Result<ClientConfig, BuildError> {
    // kube is left the system's roots, a CA file that may be replaced, and the case of no verification. It must not see
    // the user, or it would run the plugin.
    let mut for_kube = Config::new(config.cluster_url.clone());
    for_kube.accept_invalid_certs = config.accept_invalid_certs;
    for_kube.root_cert_file = config.root_cert_file.clone();
    if config.root_cert.is_some() || config.accept_invalid_certs {
        for_kube.root_cert = Some(Vec::new());
    }
    let mut tls = for_kube.rustls_client_config().map_err(|error| BuildError::Tls(Box::new(error)))?;
    if let Some(bundle) = &config.root_cert
        && !config.accept_invalid_certs
        && config.root_cert_file.is_none()
    {
        let verifier = BundleVerifier::new(bundle.iter().cloned().map(Into::into).collect(), tls.crypto_provider());
        tls.dangerous().set_certificate_verifier(Arc::new(verifier.ok_or(BuildError::NoAuthority)?));
    }
    Ok(tls)
}

/// Names the cause in words that are the same on every try. rustls puts the current time in some of its messages.
pub(super) fn describe(error: &Error) -> String {
    use CertificateError::*;
    const CERTIFICATE: &str = "the server's certificate";
    match error {
        Error::InvalidCertificate(UnknownIssuer | BadSignature) => {
            format!("{CERTIFICATE} is not signed by a trusted certificate authority")
        }
        Error::InvalidCertificate(Expired | ExpiredContext { .. }) => format!("{CERTIFICATE} has expired"),
        Error::InvalidCertificate(NotValidYet | NotValidYetContext { .. }) => format!("{CERTIFICATE} is not valid yet"),
        Error::InvalidCertificate(InvalidPurpose | InvalidPurposeContext { .. }) => {
            format!("{CERTIFICATE} is not for server authentication")
        }
        Error::InvalidCertificate(
            UnsupportedSignatureAlgorithmContext { .. } | UnsupportedSignatureAlgorithmForPublicKeyContext { .. },
        ) => format!("{CERTIFICATE} is signed with an algorithm that is not supported, such as SHA-1 or P-521"),
        Error::InvalidCertificate(Other(cause)) if cause.to_string() == "UnsupportedCertVersion" => {
            format!("{CERTIFICATE} is of X.509 version 1, and so has no subjectAltName")
        }
        Error::InvalidCertificate(reason) => format!("{CERTIFICATE} was rejected: {reason}"),
        Error::AlertReceived(AlertDescription::HandshakeFailure) => {
            "the TLS handshake failed; the server may need a client certificate, or have a P-521 key".into()
        }
        other => format!("TLS failed: {other}"),
    }
}
