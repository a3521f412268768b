//! The Secrets: one for the roots, and one for each certificate.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use keelson_pki::LeafProfile;
use serde_json::{Value, json};

use super::{API, ETCD_CLIENTS, etcd, metadata, yaml};
use crate::{
    pki::{self, Authority, Leaf, RootKeys, SecretData},
    plane::{Etcd, Plane},
    record::{self, Record},
    server::find,
    site::Site,
};

// The ends of the Secrets' names.
pub(crate) const ROOTS: &str = "cert";
pub(crate) const ADMIN: &str = "admin-config";
pub(super) const SERVING: &str = "apiserver-cert";
pub(super) const FRONT_PROXY: &str = "front-proxy-cert";
pub(super) const ETCD_SERVER: &str = "etcd-cert";
pub(super) const ETCD_CLIENT: &str = "etcd-client-cert";
pub(super) const KUBE_CONTROLLER_MANAGER: &str = "kube-controller-manager-config";
pub(super) const MANAGER: &str = "controller-manager-config";
pub(super) const ALL: [&str; 8] =
    [ROOTS, ADMIN, SERVING, FRONT_PROXY, ETCD_SERVER, ETCD_CLIENT, KUBE_CONTROLLER_MANAGER, MANAGER];

pub(crate) const KUBECONFIG: &str = "karmada.config";
pub(super) const FRONT_PROXY_USER: &str = "front-proxy-client";

pub(crate) struct Credentials {
    /// By the end of each Secret's name.
    files: BTreeMap<&'static str, SecretData>,
    /// When the first certificate is due for renewal.
    pub(crate) renewal: Timestamp,
}

impl Credentials {
    /// Keeps each certificate among the `stored` objects that is still right.
    pub(crate) fn issue(
        plane: &Plane,
        site: &Site,
        roots: &RootKeys,
        stored: &[Value],
        now: Timestamp,
    ) -> Result<Self, pki::Error> {
        let mut credentials = Self { files: [(ROOTS, roots.to_secret_data())].into(), renewal: Timestamp::MAX };
        for (suffix, authority, profile) in certificates(plane, site, roots) {
            let old = find(stored, "Secret", &plane.identity.object(suffix)).map(files_of).unwrap_or_default();
            let Leaf { certificate, key, renew_at } =
                Leaf::keep_or_issue(authority, &profile, plane.certificate_life, &old, now)?;
            let files = [("ca.crt", authority.certificate_pem().into()), ("tls.crt", certificate), ("tls.key", key)];
            credentials.files.insert(suffix, files.map(|(name, text)| (name.into(), text.into_bytes())).into());
            credentials.renewal = credentials.renewal.min(renew_at);
        }
        if let Etcd::External(external) = &plane.etcd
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

    pub(crate) fn admin_kubeconfig(&self, plane: &Plane, site: &Site) -> String {
        kubeconfig(self.admin(), &site.public_url(plane), None)
    }

    pub(super) fn secrets(&self, plane: &Plane, site: &Site, record: &Record) -> Vec<Value> {
        let secret = |(&suffix, files): (&&str, &SecretData)| {
            let kubeconfig = match suffix {
                ADMIN => Some(self.admin_kubeconfig(plane, site)),
                KUBE_CONTROLLER_MANAGER | MANAGER => {
                    Some(kubeconfig(files, &site.url(plane, API), Some(&plane.dns_name(API.suffix))))
                }
                _ => None,
            };
            let mut data: Value = files.iter().map(|(name, file)| (name, BASE64_STANDARD.encode(file))).collect();
            data[KUBECONFIG] = json!(kubeconfig.map(|text| BASE64_STANDARD.encode(text)));
            let mut metadata = metadata(&plane.identity, suffix, None);
            if suffix == ROOTS {
                metadata["labels"][record::LABEL] = json!("true");
                metadata["annotations"] = json!({record::ANNOTATION: json!(record).to_string()});
            }
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": "Opaque", "data": data})
        };
        let (roots, others): (Vec<_>, Vec<_>) = self.files.iter().partition(|(suffix, _)| **suffix == ROOTS);
        roots.into_iter().chain(others).map(secret).collect()
    }
}

pub(crate) fn files_of(secret: &Value) -> SecretData {
    let data = secret["data"].as_object().into_iter().flatten();
    data.filter_map(|(name, text)| Some((name.clone(), BASE64_STANDARD.decode(text.as_str()?).ok()?))).collect()
}

fn certificates<'a>(
    plane: &Plane,
    site: &Site,
    roots: &'a RootKeys,
) -> Vec<(&'static str, &'a Authority, LeafProfile)> {
    let master = |user| LeafProfile { organisation: Some("system:masters"), ..LeafProfile::client(user) };
    let names = |service: super::Service, more: Vec<String>| {
        let name = plane.identity.object(service.suffix);
        let namespace = &plane.identity.namespace;
        let short = [format!("{name}.{namespace}.svc"), format!("{name}.{namespace}"), name];
        let usual = [plane.dns_name(service.suffix), site.host(plane, service), "localhost".into(), "127.0.0.1".into()];
        let mut names: Vec<_> = short.into_iter().chain(usual).chain(more).collect();
        names.sort();
        names.dedup();
        names
    };

    let public = plane.exposure.names.iter().chain(&plane.exposure.address).cloned();
    let public = public.chain(site.exposed.as_ref().map(|(host, _)| host.clone())).collect();
    let mut certificates = vec![
        (SERVING, &roots.hub, LeafProfile::server("karmada-apiserver", names(API, public))),
        (ADMIN, &roots.hub, master("system:admin")),
        (KUBE_CONTROLLER_MANAGER, &roots.hub, master("system:karmada:kube-controller-manager")),
        (MANAGER, &roots.hub, master("system:karmada:controller-manager")),
        (FRONT_PROXY, &roots.front_proxy, LeafProfile::client(FRONT_PROXY_USER)),
    ];
    if let Some(local) = plane.local_etcd() {
        let members = etcd::members(plane, local).map(|(_, host)| host).chain(local.names.clone()).collect();
        certificates.extend([
            (
                ETCD_SERVER,
                &roots.etcd,
                LeafProfile { hosts: names(ETCD_CLIENTS, members), ..LeafProfile::client("etcd") },
            ),
            (ETCD_CLIENT, &roots.etcd, LeafProfile::client("karmada-apiserver")),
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
