//! The server's certificate: where it comes from, and how it is swapped under a running server.

mod error;
mod mounted;
mod renewal;
mod secret;

use std::{
    collections::BTreeSet,
    convert::Infallible,
    sync::{Arc, LazyLock},
};

use jiff::Timestamp;
use keelson_pki::{Validity, bundle};
use keelson_runtime::client::Connection;
use parking_lot::RwLock;
use rustls::{
    ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
    version::{TLS12, TLS13},
};
use tokio::sync::Notify;
use tokio_rustls::TlsAcceptor;

pub use self::error::{CertificateError, KeyPairError};
use self::secret::CertificateSecret;
use crate::{MountedCertificate, Settings, certificate_sync::SyncError};

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is the provider that kube uses")]
static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| rustls::crypto::ring::default_provider().into());

/// A certificate chain with its private key.
pub(crate) struct ServingCertificate {
    key: Arc<CertifiedKey>,
    validity: Validity,
    chain: Vec<u8>,
    /// The CA bundle that came with the certificate, if one did.
    authorities: Option<Vec<u8>>,
}

impl ServingCertificate {
    /// Each argument is PEM. No error quotes any of it.
    fn read(chain: &[u8], key: &[u8], authorities: Option<&[u8]>) -> Result<Self, KeyPairError> {
        let validity = keelson_pki::Certificate::first_in(chain).ok_or(KeyPairError::NoCertificate)?.validity();
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| KeyPairError::NoKey)?;
        let key = CertifiedKey::from_der(certificates(chain), key, &PROVIDER).map_err(|_| KeyPairError::WrongKey)?;
        // The PEM is encoded again, so that a private key in the same file can't end up in a CA bundle.
        let only_certificates = |pem| bundle::to_pem(&bundle::from_pem(pem)).into_bytes();
        let authorities = authorities.map(only_certificates).filter(|bundle| !bundle.is_empty());
        Ok(Self { key: key.into(), validity, chain: only_certificates(chain), authorities })
    }

    fn is_valid_for_host(&self, host: &str) -> bool {
        keelson_pki::is_valid_for_host(&self.chain, host)
    }

    fn verifies_against(&self, bundle: &[u8], now: Timestamp) -> bool {
        keelson_pki::is_server_chain_trusted(&self.chain, bundle, now)
    }

    /// An API server also trusts a certificate that is itself in the bundle.
    fn is_trusted_with(&self, bundle: &[u8]) -> bool {
        self.verifies_against(bundle, Timestamp::now())
            || certificates(bundle).iter().any(|trusted| self.key.cert.first() == Some(trusted))
    }

    /// Why an API server that calls `host` would refuse this certificate, if it would.
    pub(crate) fn rejection_reason(&self, host: &str) -> Option<String> {
        if self.validity.left(Timestamp::now()).is_zero() {
            return Some(format!("the webhook's certificate expired at {}", self.validity.end));
        }
        if self.authorities.as_ref().is_some_and(|bundle| !self.is_trusted_with(bundle)) {
            return Some("the webhook's certificate was not issued by the authority that came with it".into());
        }
        (!self.is_valid_for_host(host)).then(|| format!("the webhook's certificate is not valid for {host}"))
    }

    /// What should replace a webhook's `present` CA bundle, if anything. When the certificate came with no CA or a
    /// wrong one, any bundle that verifies it is left alone, since the certificate's issuer may maintain that bundle.
    pub(crate) fn bundle_to_replace(&self, present: &[u8]) -> Option<&[u8]> {
        let wanted = match &self.authorities {
            Some(authorities) if self.is_trusted_with(authorities) => authorities,
            _ if self.verifies_against(present, Timestamp::now()) => return None,
            Some(authorities) => authorities,
            None => &self.chain,
        };
        (bundle::from_pem(wanted) != bundle::from_pem(present)).then_some(wanted)
    }
}

fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    bundle::from_pem(pem).into_iter().map(Into::into).collect()
}

pub(crate) enum CertificateSource {
    Secret(CertificateSecret),
    Mounted(MountedCertificate),
}

impl CertificateSource {
    pub(crate) fn new(hub: &Connection, namespace: &str, settings: &Settings) -> Self {
        match &settings.mounted_certificate {
            Some(files) => Self::Mounted(files.clone()),
            None => Self::Secret(CertificateSecret::new(hub, namespace, settings.certificate_life)),
        }
    }

    /// Returns `None` while no certificate is stored and no configuration names a host to issue one for.
    pub(crate) async fn certificate(&self, hosts: &BTreeSet<String>) -> Result<Option<ServingCertificate>, SyncError> {
        match self {
            Self::Secret(secret) => secret.certificate(hosts).await,
            Self::Mounted(files) => Ok(Some(files.read().await?)),
        }
    }

    /// Notifies `changed` whenever the Secret or the files change.
    pub(crate) async fn watch(&self, changed: &Notify) -> Infallible {
        match self {
            Self::Secret(secret) => secret.watch(changed).await,
            Self::Mounted(files) => files.watch(changed).await,
        }
    }
}

/// Holds the certificate for the next TLS handshake. Handshakes fail until one is set.
#[derive(Debug, Default)]
pub(crate) struct CertificateResolver(RwLock<Option<(Arc<CertifiedKey>, Validity)>>);

impl CertificateResolver {
    pub(crate) fn set(&self, certificate: &ServingCertificate) {
        *self.0.write() = Some((certificate.key.clone(), certificate.validity));
    }

    pub(crate) fn validity(&self) -> Option<Validity> {
        self.0.read().as_ref().map(|(_, validity)| *validity)
    }
}

impl ResolvesServerCert for CertificateResolver {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.read().as_ref().map(|(key, _)| key.clone())
    }
}

pub(crate) fn acceptor(resolver: Arc<CertificateResolver>, allows_tls_1_2: bool) -> Result<TlsAcceptor, rustls::Error> {
    let versions: &[_] = if allows_tls_1_2 { &[&TLS13, &TLS12] } else { &[&TLS13] };
    let builder = ServerConfig::builder_with_provider(PROVIDER.clone()).with_protocol_versions(versions)?;
    Ok(Arc::new(builder.with_no_client_auth().with_cert_resolver(resolver)).into())
}
