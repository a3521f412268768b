//! The certificates, keys and administrator's token that a sandbox's clusters share.

use std::{
    fs,
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use keelson_pki::{Authority, CaProfile, Key, LeafProfile, Validity, bundle};
use serde_json::{Value, json};

use crate::{
    error::{Error, IoContext},
    files,
};

/// The name in the certificate with which an API server calls an aggregated one.
pub(crate) const FRONT_PROXY: &str = "front-proxy-client";
/// The user in the sandbox's kubeconfigs.
pub const ADMIN_USER: &str = "admin";

pub(crate) struct Pki {
    pub(crate) files: PkiFiles,
    ca_pem: String,
    ca_der: Vec<u8>,
    token: String,
}

pub(crate) struct PkiFiles {
    pub(crate) ca: PathBuf,
    pub(crate) ca_key: PathBuf,
    pub(crate) serving_cert: PathBuf,
    pub(crate) serving_key: PathBuf,
    pub(crate) account_key: PathBuf,
    pub(crate) account_public_key: PathBuf,
    pub(crate) front_proxy_ca: PathBuf,
    pub(crate) front_proxy_cert: PathBuf,
    /// This file is written after the other two of the front proxy, which an earlier release's folder lacks.
    pub(crate) front_proxy_key: PathBuf,
    /// This file is written last, so its presence shows that the others are complete.
    pub(crate) tokens: PathBuf,
}

impl Pki {
    pub(crate) fn load_or_create(folder: &Path) -> Result<Self, Error> {
        let files = PkiFiles {
            ca: folder.join("ca.crt"),
            ca_key: folder.join("ca.key"),
            serving_cert: folder.join("serving.crt"),
            serving_key: folder.join("serving.key"),
            account_key: folder.join("service-account.key"),
            account_public_key: folder.join("service-account.pub"),
            front_proxy_ca: folder.join("front-proxy-ca.crt"),
            front_proxy_cert: folder.join("front-proxy.crt"),
            front_proxy_key: folder.join("front-proxy.key"),
            tokens: folder.join("tokens.csv"),
        };
        if !files.tokens.exists() {
            files.create()?;
        }
        if !files.front_proxy_key.exists() {
            files.create_front_proxy()?;
        }
        let ca_pem = fs::read_to_string(&files.ca).cannot("read", &files.ca)?;
        let ca_der = bundle::from_pem(ca_pem.as_bytes()).into_iter().next();
        let ca_der = ca_der.ok_or_else(|| Error::Damaged(files.ca.clone()))?;
        let tokens = fs::read_to_string(&files.tokens).cannot("read", &files.tokens)?;
        let (token, _) = tokens.split_once(',').ok_or_else(|| Error::Damaged(files.tokens.clone()))?;
        Ok(Self { token: token.into(), ca_der, ca_pem, files })
    }

    /// The configuration is built by hand, because loading a kubeconfig would send loopback traffic through
    /// `HTTPS_PROXY`.
    pub(crate) fn config(&self, server: http::Uri) -> kube::Config {
        let mut config = kube::Config::new(server);
        config.root_cert = Some(vec![self.ca_der.clone()]);
        config.auth_info.token = Some(self.token.as_str().into());
        config
    }

    /// Writes a context for each name and server. The first is the current one.
    pub(crate) fn write_kubeconfig(&self, path: &Path, servers: &[(&str, &http::Uri)]) -> Result<(), Error> {
        let ca = BASE64_STANDARD.encode(&self.ca_pem);
        let mut clusters = Vec::<Value>::new();
        let mut contexts = Vec::<Value>::new();
        for (name, server) in servers {
            let server = server.to_string();
            let cluster = json!({"server": server.trim_end_matches('/'), "certificate-authority-data": ca});
            clusters.push(json!({"name": name, "cluster": cluster}));
            contexts.push(json!({"name": name, "context": {"cluster": name, "user": "sandbox-admin"}}));
        }
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": servers.first().map(|(name, _)| name),
            "clusters": clusters,
            "contexts": contexts,
            "users": [{"name": "sandbox-admin", "user": {"token": self.token}}],
        });
        let yaml = serde_saphyr::to_string(&kubeconfig).map_err(std::io::Error::other).cannot("write", path)?;
        files::write_private(path, yaml)
    }
}

impl PkiFiles {
    /// It has a CA of its own, because the clusters' CA signs a certificate for every agent.
    fn create_front_proxy(&self) -> Result<(), Error> {
        let ca = CaProfile {
            common_name: "keelson-sandbox-front-proxy-ca",
            max_path_length: None,
            digital_signature: false,
        };
        let ca = Authority::generate(ca, Validity::UNLIMITED)?;
        let key = Key::generate()?;
        files::write_private(&self.front_proxy_ca, ca.certificate_pem())?;
        files::write_private(
            &self.front_proxy_cert,
            ca.issue(&LeafProfile::client(FRONT_PROXY), Validity::UNLIMITED, &key)?,
        )?;
        files::write_private(&self.front_proxy_key, key.to_pem())
    }

    fn create(&self) -> Result<(), Error> {
        let ca = CaProfile { common_name: "keelson-sandbox-ca", max_path_length: None, digital_signature: false };
        let ca = Authority::generate(ca, Validity::UNLIMITED)?;
        let hosts = vec!["127.0.0.1".into(), "localhost".into()];
        let serving = LeafProfile { digital_signature: false, ..LeafProfile::server("kube-apiserver", hosts) };
        let serving_key = Key::generate()?;
        let account_key = Key::generate()?;

        files::write_private(&self.ca, ca.certificate_pem())?;
        files::write_private(&self.ca_key, ca.key_pem())?;
        files::write_private(&self.serving_cert, ca.issue(&serving, Validity::UNLIMITED, &serving_key)?)?;
        files::write_private(&self.serving_key, serving_key.to_pem())?;
        files::write_private(&self.account_key, account_key.to_pem())?;
        files::write_private(&self.account_public_key, account_key.public_key_pem())?;
        files::write_private(
            &self.tokens,
            format!("{},{ADMIN_USER},{ADMIN_USER},system:masters\n", uuid::Uuid::new_v4().simple()),
        )
    }
}
