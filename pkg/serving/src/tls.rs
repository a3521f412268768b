//! A TLS acceptor whose certificate can be swapped while it runs.

use std::sync::{Arc, LazyLock};

use keelson_pki::Validity;
use parking_lot::RwLock;
use rustls::{
    DigitallySignedStruct, DistinguishedName, Error, ServerConfig, SignatureScheme,
    client::danger::HandshakeSignatureValid,
    crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, UnixTime},
    server::{
        ClientHello, ResolvesServerCert,
        danger::{ClientCertVerified, ClientCertVerifier},
    },
    sign::CertifiedKey,
    version::{TLS12, TLS13},
};
use tokio_rustls::TlsAcceptor;

use crate::ServingCertificate;

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is the provider that kube uses")]
pub(crate) static PROVIDER: LazyLock<Arc<CryptoProvider>> =
    LazyLock::new(|| rustls::crypto::ring::default_provider().into());

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientCertificates {
    Ignored,
    /// A client is asked for one, and must hold its key. Whether it is trusted is for the server's handler to decide.
    Requested,
}

/// Holds the certificate for the next TLS handshake. Handshakes fail until one is set.
#[derive(Debug, Default)]
pub struct CertificateResolver(RwLock<Option<Arc<ServingCertificate>>>);

impl CertificateResolver {
    pub fn set(&self, certificate: Arc<ServingCertificate>) {
        *self.0.write() = Some(certificate);
    }

    pub fn current(&self) -> Option<Arc<ServingCertificate>> {
        self.0.read().clone()
    }

    pub fn validity(&self) -> Option<Validity> {
        self.current().map(|certificate| certificate.validity)
    }

    pub fn acceptor(self: Arc<Self>, allows_tls_1_2: bool, clients: ClientCertificates) -> Result<TlsAcceptor, Error> {
        let versions: &[_] = if allows_tls_1_2 { &[&TLS13, &TLS12] } else { &[&TLS13] };
        let builder = ServerConfig::builder_with_provider(PROVIDER.clone()).with_protocol_versions(versions)?;
        let builder = match clients {
            ClientCertificates::Ignored => builder.with_no_client_auth(),
            ClientCertificates::Requested => builder.with_client_cert_verifier(Arc::new(ProofOfKey)),
        };
        Ok(Arc::new(builder.with_cert_resolver(self)).into())
    }
}

impl ResolvesServerCert for CertificateResolver {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.current().map(|certificate| certificate.key.clone())
    }
}

/// Checks only that a client holds its certificate's key, because the CAs to trust change while connections last.
#[derive(Debug)]
struct ProofOfKey;

impl ClientCertVerifier for ProofOfKey {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &PROVIDER.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &PROVIDER.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER.signature_verification_algorithms.supported_schemes()
    }
}
