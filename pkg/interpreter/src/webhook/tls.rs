//! Verifies a webhook server's certificate against the hook's `caBundle`, or else the system's roots.

use std::sync::{Arc, LazyLock};

use base64::{Engine, engine::general_purpose::STANDARD};
use hyper_rustls::ConfigBuilderExt;
use rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    WantsVerifier,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    crypto::{CryptoProvider, ring},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};

static SYSTEM_ROOTS: LazyLock<Option<ClientConfig>> =
    LazyLock::new(|| Some(builder().with_native_roots().ok()?.with_no_client_auth()));

pub(super) struct TlsSettings {
    pub(super) config: ClientConfig,
    pub(super) name: ServerName<'static>,
}

impl TlsSettings {
    pub(super) fn new(ca_bundle: &str, host: &str) -> Result<Self, String> {
        let name = host.trim_matches(['[', ']']).to_owned().try_into();
        let name = name.map_err(|_| format!("{host:?} is not a name that a certificate can have"))?;
        let config = match ca_bundle {
            "" => {
                SYSTEM_ROOTS.clone().ok_or("there is no clientConfig.caBundle, and the system has no trusted roots")?
            }
            _ => {
                let bundle = CaBundleVerifier::read(ca_bundle)
                    .ok_or("clientConfig.caBundle is not PEM certificates in base64")?;
                builder().dangerous().with_custom_certificate_verifier(Arc::new(bundle)).with_no_client_auth()
            }
        };
        Ok(Self { config, name })
    }
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is the provider that kube uses")]
pub(super) fn provider() -> Arc<CryptoProvider> {
    ring::default_provider().into()
}

fn builder() -> ConfigBuilder<ClientConfig, WantsVerifier> {
    let builder = ClientConfig::builder_with_provider(provider());
    builder.with_safe_default_protocol_versions().expect("ring supports the default versions")
}

/// The standard checks, with one exception. `openssl req -x509` makes a certificate that is its own authority, and many
/// webhooks serve one. Go accepts that when the very same certificate is in the bundle, and webpki does not.
#[derive(Debug)]
struct CaBundleVerifier {
    certificates: Vec<CertificateDer<'static>>,
    standard: Arc<WebPkiServerVerifier>,
}

impl CaBundleVerifier {
    fn read(base64: &str) -> Option<Self> {
        let pem = STANDARD.decode(base64.replace(['\r', '\n'], "")).ok()?;
        let certificates: Vec<_> = CertificateDer::pem_slice_iter(&pem).map_while(Result::ok).collect();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        let standard = WebPkiServerVerifier::builder_with_provider(roots.into(), provider()).build().ok()?;
        Some(Self { certificates, standard })
    }
}

impl ServerCertVerifier for CaBundleVerifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.standard.verify_server_cert(presented, intermediates, name, ocsp, now) {
            // webpki has checked the dates before it returns this error, so only the name is left to check.
            Err(Error::InvalidCertificate(CertificateError::Other(other)))
                if other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity) =>
            {
                if !self.certificates.contains(presented) {
                    return Err(CertificateError::UnknownIssuer.into());
                }
                verify_server_name(&ParsedCertificate::try_from(presented)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            result => result,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.standard.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.standard.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.standard.supported_verify_schemes()
    }
}

/// A message that is the same on every try. rustls puts the current time in some of its own, which would make each one
/// a new event.
pub(super) fn describe(error: &Error) -> String {
    use CertificateError::*;
    let Error::InvalidCertificate(reason) = error else { return format!("TLS failed: {error}") };
    match reason {
        Expired | ExpiredContext { .. } => "its certificate has expired".into(),
        NotValidYet | NotValidYetContext { .. } => "its certificate is not valid yet".into(),
        UnknownIssuer | BadSignature => "its certificate is not signed by an authority in clientConfig.caBundle".into(),
        reason => format!("its certificate was rejected: {reason}"),
    }
}
