//! Verifies a webhook server's certificate against the hook's `caBundle`, or else the system's roots.

use std::sync::{Arc, LazyLock};

use base64::{Engine, engine::general_purpose::STANDARD};
use hyper_rustls::ConfigBuilderExt;
use keelson_runtime::client::BundleVerifier;
use rustls::{
    CertificateError, ClientConfig, ConfigBuilder, Error, WantsVerifier,
    crypto::{CryptoProvider, ring},
    pki_types::{CertificateDer, ServerName, pem::PemObject},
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
                let bundle = read_bundle(ca_bundle).ok_or("clientConfig.caBundle is not PEM certificates in base64")?;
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

fn read_bundle(base64: &str) -> Option<BundleVerifier> {
    let pem = STANDARD.decode(base64.replace(['\r', '\n'], "")).ok()?;
    BundleVerifier::new(CertificateDer::pem_slice_iter(&pem).map_while(Result::ok).collect(), &provider())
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
