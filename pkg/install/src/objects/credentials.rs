//! A control plane's Secrets: the root Secret with the CAs, and one Secret for each certificate.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use keelson_pki::LeafProfile;
use serde_json::{Value, json};

use super::{API, ETCD_CLIENTS, etcd, metadata, yaml};
use crate::{
    addresses::Addresses,
    control_plane::{ControlPlane, Etcd},
    pki::{self, Authority, Leaf, RootKeys, SecretData},
    server::find,
    storage_record::{self, StorageRecord},
};

// The suffixes of the Secrets' names.
pub(crate) const ROOT_SECRET: &str = "cert";
pub(crate) const ADMIN: &str = "admin-config";
pub(super) const SERVING: &str = "apiserver-cert";
pub(super) const FRONT_PROXY: &str = "front-proxy-cert";
pub(super) const ETCD_SERVER: &str = "etcd-cert";
pub(super) const ETCD_CLIENT: &str = "etcd-client-cert";
pub(super) const KUBE_CONTROLLER_MANAGER: &str = "kube-controller-manager-config";
pub(super) const MANAGER: &str = "controller-manager-config";
pub(super) const ALL: [&str; 8] =
    [ROOT_SECRET, ADMIN, SERVING, FRONT_PROXY, ETCD_SERVER, ETCD_CLIENT, KUBE_CONTROLLER_MANAGER, MANAGER];

pub(crate) const KUBECONFIG: &str = "karmada.config";
pub(super) const FRONT_PROXY_USER: &str = "front-proxy-client";

pub(crate) struct Credentials {
    /// Each Secret's data, by the suffix of its name.
    files: BTreeMap<&'static str, SecretData>,
    /// When the first certificate is due for renewal.
    pub(crate) renewal: Timestamp,
}

impl Credentials {
    /// Keeps each certificate among the `stored` objects that is still right.
    pub(crate) fn issue(
        control_plane: &ControlPlane,
        addresses: &Addresses,
        root_keys: &RootKeys,
        stored: &[Value],
        now: Timestamp,
    ) -> Result<Self, pki::Error> {
        let mut credentials =
            Self { files: [(ROOT_SECRET, root_keys.to_secret_data())].into(), renewal: Timestamp::MAX };
        for (suffix, authority, profile) in certificates(control_plane, addresses, root_keys) {
            let old =
                find(stored, "Secret", &control_plane.identity.object(suffix)).map(secret_data).unwrap_or_default();
            let Leaf { certificate, key, renew_at } =
                Leaf::keep_or_issue(authority, &profile, control_plane.certificate_life, &old, now)?;
            let files = [("ca.crt", authority.certificate_pem().into()), ("tls.crt", certificate), ("tls.key", key)];
            credentials.files.insert(suffix, files.map(|(name, text)| (name.into(), text.into_bytes())).into());
            credentials.renewal = credentials.renewal.min(renew_at);
        }
        if let Etcd::External(external) = &control_plane.etcd
            && external.secret.is_none()
        {
            credentials.files.insert(ETCD_CLIENT, external.credentials.clone());
        }
        Ok(credentials)
    }

    pub(super) fn without_keys(mut self) -> Self {
        let keys = self.files.values_mut().flatten().filter(|(name, _)| name.ends_with(".key"));
        keys.for_each(|(_, key)| *key = b"REDACTED".into());
        self
    }

    pub(crate) fn admin(&self) -> &SecretData {
        &self.files[ADMIN]
    }

    pub(crate) fn admin_kubeconfig(&self, control_plane: &ControlPlane, addresses: &Addresses) -> String {
        kubeconfig(self.admin(), &addresses.public_url(control_plane), None)
    }

    pub(super) fn secrets(
        &self,
        control_plane: &ControlPlane,
        addresses: &Addresses,
        record: &StorageRecord,
    ) -> Vec<Value> {
        let secret = |(&suffix, files): (&&str, &SecretData)| {
            let kubeconfig = match suffix {
                ADMIN => Some(self.admin_kubeconfig(control_plane, addresses)),
                KUBE_CONTROLLER_MANAGER | MANAGER => Some(kubeconfig(
                    files,
                    &addresses.url(control_plane, API),
                    Some(&control_plane.dns_name(API.suffix)),
                )),
                _ => None,
            };
            let mut data: Value = files.iter().map(|(name, file)| (name, BASE64_STANDARD.encode(file))).collect();
            data[KUBECONFIG] = json!(kubeconfig.map(|text| BASE64_STANDARD.encode(text)));
            let mut metadata = metadata(&control_plane.identity, suffix, None);
            if suffix == ROOT_SECRET {
                metadata["labels"][storage_record::LABEL] = json!("true");
                metadata["annotations"] = json!({storage_record::ANNOTATION: json!(record).to_string()});
            }
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": "Opaque", "data": data})
        };
        let (root_keys, others): (Vec<_>, Vec<_>) = self.files.iter().partition(|(suffix, _)| **suffix == ROOT_SECRET);
        root_keys.into_iter().chain(others).map(secret).collect()
    }
}

pub(crate) fn secret_data(secret: &Value) -> SecretData {
    let data = secret["data"].as_object().into_iter().flatten();
    data.filter_map(|(name, text)| Some((name.clone(), BASE64_STANDARD.decode(text.as_str()?).ok()?))).collect()
}

fn certificates<'a>(
    control_plane: &ControlPlane,
    addresses: &Addresses,
    root_keys: &'a RootKeys,
) -> Vec<(&'static str, &'a Authority, LeafProfile)> {
    let master = |user| LeafProfile { organisation: Some("system:masters"), ..LeafProfile::client(user) };
    let names = |service: super::Service, more: Vec<String>| {
        let name = control_plane.identity.object(service.suffix);
        let namespace = &control_plane.identity.namespace;
        let short = [format!("{name}.{namespace}.svc"), format!("{name}.{namespace}"), name];
        let standard = [
            control_plane.dns_name(service.suffix),
            addresses.host(control_plane, service),
            "localhost".into(),
            "127.0.0.1".into(),
        ];
        let mut names: Vec<_> = short.into_iter().chain(standard).chain(more).collect();
        names.sort();
        names.dedup();
        names
    };

    let public = control_plane.exposure.names.iter().chain(&control_plane.exposure.address).cloned();
    let public = public.chain(addresses.exposed.as_ref().map(|(host, _)| host.clone())).collect();
    let mut certificates = vec![
        (SERVING, &root_keys.hub, LeafProfile::server("karmada-apiserver", names(API, public))),
        (ADMIN, &root_keys.hub, master("system:admin")),
        (KUBE_CONTROLLER_MANAGER, &root_keys.hub, master("system:karmada:kube-controller-manager")),
        (MANAGER, &root_keys.hub, master("system:karmada:controller-manager")),
        (FRONT_PROXY, &root_keys.front_proxy, LeafProfile::client(FRONT_PROXY_USER)),
    ];
    if let Some(local) = control_plane.local_etcd() {
        let members = etcd::members(control_plane, local).map(|(_, host)| host).chain(local.names.clone()).collect();
        certificates.extend([
            (
                ETCD_SERVER,
                &root_keys.etcd,
                LeafProfile { hosts: names(ETCD_CLIENTS, members), ..LeafProfile::client("etcd") },
            ),
            (ETCD_CLIENT, &root_keys.etcd, LeafProfile::client("karmada-apiserver")),
        ]);
    }
    certificates
}

fn kubeconfig(files: &SecretData, server: &str, server_name: Option<&str>) -> String {
    let data = |name: &str| BASE64_STANDARD.encode(&files[name]);
    let cluster =
        json!({"server": server, "tls-server-name": server_name, "certificate-authority-data": data("ca.crt")});
    let user = json!({"client-certificate-data": data("tls.crt"), "client-key-data": data("tls.key")});
    let name = "karmada-apiserver";
    let user_name = "karmada-admin";
    yaml(&super::without_nulls(json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": user_name}}],
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": user_name, "user": user}],
    })))
}
