use keelson_pki::Certificate;
use rustls::{
    CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
};

/// Verifies a server against a CA bundle. Beyond the standard checks it accepts two things, as Go does: a certificate
/// that is itself in the bundle, and one that is marked as a CA, as `openssl req -x509` marks them by default.
#[derive(Debug)]
pub struct BundleVerifier {
    bundle: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl BundleVerifier {
    /// Skips the certificates that can't be parsed. `None` if that leaves none.
    pub fn new(bundle: Vec<CertificateDer<'static>>, provider: &CryptoProvider) -> Option<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(bundle.iter().cloned());
        if roots.is_empty() {
            return None;
        }
        Some(Self { bundle, roots, algorithms: provider.signature_verification_algorithms })
    }

    /// Decides about a certificate that webpki has refused. Its names are left to the caller.
    fn verify_exception(&self, presented: &CertificateDer<'_>, now: UnixTime, refusal: Error) -> Result<(), Error> {
        let Some(leaf) = Certificate::from_der(presented) else { return Err(refusal) };
        if !self.bundle.contains(presented) {
            if !leaf.is_ca() {
                return Err(refusal);
            }
            let mut authorities = self.bundle.iter().filter_map(|der| Certificate::from_der(der));
            if !authorities.any(|authority| leaf.is_issued_by(&authority)) {
                return Err(CertificateError::UnknownIssuer.into());
            }
        }
        let now = i64::try_from(now.as_secs()).unwrap_or(i64::MAX);
        if now < leaf.validity().start.as_second() {
            return Err(CertificateError::NotValidYet.into());
        }
        if now > leaf.validity().end.as_second() {
            return Err(CertificateError::Expired.into());
        }
        if !leaf.allows_server_auth() {
            return Err(CertificateError::InvalidPurpose.into());
        }
        Ok(())
    }
}

impl ServerCertVerifier for BundleVerifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let parsed = ParsedCertificate::try_from(presented)?;
        verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, intermediates, now, self.algorithms.all)
            .or_else(|refusal| self.verify_exception(presented, now, refusal))?;
        verify_server_name(&parsed, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
