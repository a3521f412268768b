//! A control plane's CAs, and the certificates that they issue.
//!
//! There are three CAs, because the hub's signs a certificate for every agent, and none of those may open etcd or pass
//! for the front proxy.

mod leaf;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
pub use keelson_pki::{
    Authority, Error,
    bundle::{certificates_in, private_key_in},
};
use keelson_pki::{CaProfile, Key, Validity};

pub(crate) use self::leaf::Leaf;
use crate::error::RootSecretError;

/// A CA is never replaced, so it must outlast the control plane.
const CA_LIFETIME: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);
/// Certificates are backdated by this much, so that a slow clock accepts them.
const CLOCK_SKEW: Duration = Duration::from_secs(5 * 60);

pub(crate) type SecretData = BTreeMap<String, Vec<u8>>;

/// The CAs and the service account key, which last as long as the hub's data. The root Secret holds them.
pub(crate) struct RootKeys {
    pub(crate) hub: Authority,
    pub(crate) etcd: Authority,
    pub(crate) front_proxy: Authority,
    service_account: Key,
}

impl RootKeys {
    pub(crate) fn generate(hub: Option<&Authority>, now: Timestamp) -> Result<Self, Error> {
        let generate = |common_name| {
            let profile = CaProfile { common_name, max_path_length: None, digital_signature: true };
            Authority::generate(profile, Validity::starting(now, CLOCK_SKEW, CA_LIFETIME))
        };
        Ok(Self {
            hub: hub.cloned().map_or_else(|| generate("karmada"), Ok)?,
            etcd: generate("etcd-ca")?,
            front_proxy: generate("front-proxy-ca")?,
            service_account: Key::generate()?,
        })
    }

    pub(crate) fn read(data: &SecretData) -> Result<Self, RootSecretError> {
        let entry = |name: &str| data.get(name).ok_or_else(|| RootSecretError::MissingEntry(name.into()));
        let authority = |name: &'static str| {
            Authority::read(entry(&format!("{name}.crt"))?, entry(&format!("{name}.key"))?)
                .map_err(|source| RootSecretError::Authority { name, source })
        };
        let service_account = Key::from_pem(&String::from_utf8_lossy(entry("sa.key")?));
        Ok(Self {
            hub: authority("ca")?,
            etcd: authority("etcd-ca")?,
            front_proxy: authority("front-proxy-ca")?,
            service_account: service_account.map_err(|_| RootSecretError::ServiceAccountKey)?,
        })
    }

    pub(crate) fn with_hub(self, hub: Option<&Authority>) -> Self {
        Self { hub: hub.cloned().unwrap_or(self.hub), ..self }
    }

    pub(crate) fn to_secret_data(&self) -> SecretData {
        let mut data = SecretData::new();
        for (name, authority) in [("ca", &self.hub), ("etcd-ca", &self.etcd), ("front-proxy-ca", &self.front_proxy)] {
            data.insert(format!("{name}.crt"), authority.certificate_pem().into());
            data.insert(format!("{name}.key"), authority.key_pem().into());
        }
        data.insert("sa.key".into(), self.service_account.to_pem().into());
        data.insert("sa.pub".into(), self.service_account.public_key_pem().into());
        data
    }
}
