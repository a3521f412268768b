//! Where a control plane keeps its data. The record is an annotation on the root Secret, which holds the CAs and lasts
//! as long as the data.

use std::{fmt, net::IpAddr};

use keelson_core::object::ObjectExt;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Error, RootSecretError,
    control_plane::{ControlPlane, Etcd, INSTANCE, Identity, Image, Storage},
    objects::{ETCD_CLIENTS, ETCD_PEERS},
};

pub(crate) const LABEL: &str = "keelson.dev/roots";
pub(crate) const ANNOTATION: &str = "keelson.dev/storage";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StorageRecord {
    pub(crate) store: Backend,
    pub(crate) prefix: String,
    /// The nodes whose host paths hold the data.
    pub(crate) nodes: Vec<String>,
    /// Keelson's image, which is needed to erase a host path after the workloads that name it have gone.
    pub(crate) image: Image,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Backend {
    EmptyDir { members: u32 },
    HostPath { members: u32, path: String },
    Claims { members: u32 },
    External { endpoints: Vec<String> },
}

impl StorageRecord {
    pub(crate) fn of(control_plane: &ControlPlane, nodes: Vec<String>) -> Self {
        let store = match &control_plane.etcd {
            Etcd::External(etcd) => Backend::External { endpoints: etcd.endpoints.clone() },
            Etcd::Local(etcd) => {
                let members = etcd.workload.replicas;
                match &etcd.storage {
                    Storage::EmptyDir(_) => Backend::EmptyDir { members },
                    Storage::ClaimTemplate(_) => Backend::Claims { members },
                    Storage::HostPath(source) => {
                        Backend::HostPath { members, path: source.str_at(&["path"]).trim_end_matches('/').into() }
                    }
                }
            }
        };
        Self { store, prefix: control_plane.key_prefix(), nodes, image: control_plane.manager.image.clone() }
    }

    /// Returns `None` without the annotation, which an administrator removes after moving the data by hand.
    pub(crate) fn read(root_secret: &Value) -> Result<Option<Self>, Error> {
        let record = root_secret.annotation(ANNOTATION).map(serde_json::from_str).transpose();
        record.map_err(|_| Error::DamagedRootSecret {
            secret: root_secret.name().into(),
            source: RootSecretError::StorageAnnotation,
        })
    }

    /// Fails if the change would leave the data behind. An external etcd's members come and go, so its endpoints may
    /// change.
    pub(crate) fn check_change_to(&self, wanted: &Self) -> Result<(), Error> {
        let are_external = matches!((&self.store, &wanted.store), (Backend::External { .. }, Backend::External { .. }));
        if self.prefix == wanted.prefix && (are_external || self.store == wanted.store) {
            return Ok(());
        }
        Err(Error::StorageChanged { now: self.to_string(), wanted: wanted.to_string() })
    }

    /// Fails if the control plane that owns `root_secret` uses the same prefix in the same etcd.
    pub(crate) fn check_no_overlap_with(&self, namespace: &str, root_secret: &Value) -> Result<(), Error> {
        let Some(other) = Self::read(root_secret).ok().flatten().filter(|other| other.prefix == self.prefix) else {
            return Ok(());
        };
        let theirs: Vec<_> =
            other.servers(root_secret).iter().map(|url| address(url, root_secret.namespace())).collect();
        let Some(endpoint) = self.endpoints().iter().find(|url| theirs.contains(&address(url, namespace))) else {
            return Ok(());
        };
        let holder = format!("{}/{}", root_secret.namespace(), root_secret.label(INSTANCE).unwrap_or_default());
        Err(Error::EtcdPrefixInUse { holder, endpoint: endpoint.clone(), prefix: other.prefix })
    }

    /// An external etcd's endpoints, or the names that the host's DNS has for a local one.
    fn servers(&self, root_secret: &Value) -> Vec<String> {
        let (Backend::EmptyDir { members } | Backend::HostPath { members, .. } | Backend::Claims { members }) =
            self.store
        else {
            return self.endpoints().into();
        };
        let identity = Identity::of_instance(root_secret.namespace(), root_secret.label(INSTANCE).unwrap_or_default());
        let [clients, peers] = [ETCD_CLIENTS, ETCD_PEERS].map(|service| identity.object(service.suffix));
        let pods = (0..members).map(|member| format!("{peers}-{member}.{peers}"));
        pods.chain([clients, peers.clone()]).map(|name| format!("https://{name}.{}", identity.namespace)).collect()
    }

    pub(crate) fn endpoints(&self) -> &[String] {
        match &self.store {
            Backend::External { endpoints } => endpoints,
            _ => &[],
        }
    }
}

impl fmt::Display for StorageRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.store {
            Backend::EmptyDir { members } => write!(f, "a {members}-member etcd on emptyDir"),
            Backend::HostPath { members, path } => write!(f, "a {members}-member etcd on the host path {path}"),
            Backend::Claims { members } => write!(f, "a {members}-member etcd on volume claims"),
            Backend::External { endpoints } => write!(f, "the etcd at {}", endpoints.join(",")),
        }?;
        write!(f, " under {}", self.prefix)
    }
}

/// Normalises an endpoint, since a pod in `namespace` can name one server in several ways.
fn address(endpoint: &str, namespace: &str) -> (String, u16) {
    let url: http::Uri = endpoint.parse().unwrap_or_default();
    let host = url.host().unwrap_or_default().trim_matches(['[', ']', '.']).to_ascii_lowercase();
    let host = match (host.parse::<IpAddr>(), host.split('.').collect::<Vec<_>>().as_slice()) {
        (Ok(ip), _) => ip.to_string(),
        (_, ["localhost"]) => "127.0.0.1".into(),
        (_, [service]) => format!("{service}.{namespace}"),
        (_, labels) => labels.split(|label| *label == "svc").next().unwrap_or_default().join("."),
    };
    (host, url.port_u16().unwrap_or(2379))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_is_known_under_any_spelling() {
        let same =
            ["https://etcd:2379", "https://ETCD.a.svc", "http://etcd.a:2379/", "https://etcd.a.svc.cluster.local."];
        assert!(same.iter().all(|url| address(url, "a") == ("etcd.a".into(), 2379)));
        assert_ne!(address("https://etcd:2379", "a"), address("https://etcd:2379", "b"));
        assert_ne!(address("https://etcd:2379", "a"), address("https://etcd:2479", "a"));
        assert_eq!(address("https://[0:0::1]:1", "a"), address("https://[::1]:1", "b"));
    }
}
