//! A serving certificate, and where it comes from.

mod error;
mod mounted;
mod renewal;
mod secret;

use std::{collections::BTreeSet, convert::Infallible, fmt, sync::Arc, time::Duration};

use jiff::Timestamp;
use keelson_pki::{Validity, bundle};
use keelson_runtime::client::Connection;
use rustls::{
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::CertifiedKey,
};
use tokio::sync::Notify;

use self::secret::CertificateSecret;
pub use self::{
    error::{CertificateError, KeyPairError},
    mounted::MountedCertificate,
};
use crate::{ServerNames, certificate_sync::SyncError, tls::PROVIDER};

/// A certificate chain with its private key.
pub struct ServingCertificate {
    pub(crate) key: Arc<CertifiedKey>,
    pub(crate) validity: Validity,
    chain: Vec<u8>,
    key_pem: Vec<u8>,
    /// The CA bundle that came with the certificate, if one did.
    authorities: Option<Vec<u8>>,
}

impl fmt::Debug for ServingCertificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServingCertificate").field("validity", &self.validity).finish_non_exhaustive()
    }
}

impl ServingCertificate {
    pub fn leaf(&self) -> Option<&CertificateDer<'static>> {
        self.key.cert.first()
    }

    /// A DNS name for which it is valid.
    pub fn first_host(&self) -> Option<String> {
        keelson_pki::first_dns_name(self.leaf()?)
    }

    /// The chain and the key as PEM, with which one replica proves itself to another.
    pub fn to_pem(&self) -> (&[u8], &[u8]) {
        (&self.chain, &self.key_pem)
    }

    /// Each argument is PEM. No error quotes any of it.
    fn read(chain: &[u8], key: &[u8], authorities: Option<&[u8]>) -> Result<Self, KeyPairError> {
        let validity = keelson_pki::Certificate::first_in(chain).ok_or(KeyPairError::NoCertificate)?.validity();
        let key_pem = key.to_vec();
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| KeyPairError::NoKey)?;
        let key = CertifiedKey::from_der(certificates(chain), key, &PROVIDER).map_err(|_| KeyPairError::WrongKey)?;
        // The PEM is encoded again, so that a private key in the same file can't end up in a CA bundle.
        let only_certificates = |pem| bundle::to_pem(&bundle::from_pem(pem)).into_bytes();
        let authorities = authorities.map(only_certificates).filter(|bundle| !bundle.is_empty());
        Ok(Self { key: key.into(), validity, chain: only_certificates(chain), key_pem, authorities })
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

    /// Why an API server that calls `host` would refuse this certificate, if it would. It follows "the certificate".
    pub(crate) fn rejection_reason(&self, host: &str) -> Option<String> {
        if self.validity.left(Timestamp::now()).is_zero() {
            return Some(format!("expired at {}", self.validity.end));
        }
        if self.authorities.as_ref().is_some_and(|bundle| !self.is_trusted_with(bundle)) {
            return Some("was not issued by the authority that came with it".into());
        }
        (!self.is_valid_for_host(host)).then(|| format!("is not valid for {host}"))
    }

    /// What should replace a registration's `present` CA bundle, if anything. When the certificate came with no CA or a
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

pub enum CertificateSource {
    Secret(CertificateSecret),
    Mounted(MountedCertificate),
}

impl CertificateSource {
    /// Certificates that the replicas issue themselves, each valid for `lifetime`, and share in a Secret.
    pub fn self_issued(hub: &Connection, namespace: &str, names: ServerNames, lifetime: Duration) -> Self {
        Self::Secret(CertificateSecret::new(hub, namespace, names, lifetime))
    }

    /// How long a certificate may go unchecked, so that one with a short life is still renewed in time.
    pub(crate) fn resync_period(&self) -> Duration {
        const LONGEST: Duration = Duration::from_secs(60);
        match self {
            Self::Secret(secret) => LONGEST.min(secret.lifetime / 10),
            Self::Mounted(_) => LONGEST,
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
