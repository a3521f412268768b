//! A control plane's authorities, and the certificates that they issue.
//!
//! There are three, because the hub's CA signs a certificate for every agent, and none of those may open etcd or pass
//! for the front proxy.

mod authority;
mod leaf;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use jiff::Timestamp;
use rcgen::KeyPair;

pub use self::authority::{Authority, certificates_in, private_key_in};
pub(crate) use self::leaf::{Leaf, Profile};

/// A Secret's data.
pub(crate) type Files = BTreeMap<String, Vec<u8>>;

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
    Subject,
    #[error("the CA expired at {0}")]
    Expired(Timestamp),
    #[error("cannot make a certificate: {0}")]
    Issue(#[from] rcgen::Error),
}

/// The keys that last as long as the hub's data.
pub(crate) struct Roots {
    pub(crate) hub: Authority,
    pub(crate) etcd: Authority,
    pub(crate) front_proxy: Authority,
    /// Signs service account tokens.
    accounts: KeyPair,
}

impl Roots {
    pub(crate) fn generate(hub: Option<&Authority>, now: Timestamp) -> Result<Self, Error> {
        Ok(Self {
            hub: hub.cloned().map_or_else(|| Authority::generate("karmada", now), Ok)?,
            etcd: Authority::generate("etcd-ca", now)?,
            front_proxy: Authority::generate("front-proxy-ca", now)?,
            accounts: KeyPair::generate()?,
        })
    }

    pub(crate) fn read(files: &Files) -> Result<Self, String> {
        let file = |name: &str| files.get(name).ok_or_else(|| format!("it has no {name}"));
        let authority = |name: &str| {
            Authority::read(file(&format!("{name}.crt"))?, file(&format!("{name}.key"))?)
                .map_err(|error| format!("{name}.crt and {name}.key: {error}"))
        };
        let accounts = KeyPair::from_pem(&String::from_utf8_lossy(file("sa.key")?));
        Ok(Self {
            hub: authority("ca")?,
            etcd: authority("etcd-ca")?,
            front_proxy: authority("front-proxy-ca")?,
            accounts: accounts.map_err(|_| "sa.key is not a private key")?,
        })
    }

    pub(crate) fn with_hub(self, hub: Option<&Authority>) -> Self {
        Self { hub: hub.cloned().unwrap_or(self.hub), ..self }
    }

    pub(crate) fn files(&self) -> Files {
        let authorities = [("ca", &self.hub), ("etcd-ca", &self.etcd), ("front-proxy-ca", &self.front_proxy)];
        let pairs = authorities.into_iter().flat_map(|(name, authority)| {
            [(format!("{name}.crt"), authority.certificate().into()), (format!("{name}.key"), authority.key())]
        });
        let accounts =
            [("sa.key".into(), self.accounts.serialize_pem()), ("sa.pub".into(), self.accounts.public_key_pem())];
        pairs.chain(accounts).map(|(name, text)| (name, text.into_bytes())).collect()
    }
}
