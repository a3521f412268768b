//! The certificates, keys and administrator's token that a sandbox's clusters share.

use std::{
    fs,
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde_json::{Value, json};

use crate::{
    error::{Error, IoContext},
    files,
};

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
    /// Written last, so that it shows the set to be whole.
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
            tokens: folder.join("tokens.csv"),
        };
        if !files.tokens.exists() {
            files.create()?;
        }
        let ca_pem = fs::read_to_string(&files.ca).cannot("read", &files.ca)?;
        let ca_der = CertificateDer::from_pem_slice(ca_pem.as_bytes()).map_err(|_| Error::Damaged(files.ca.clone()))?;
        let tokens = fs::read_to_string(&files.tokens).cannot("read", &files.tokens)?;
        let (token, _) = tokens.split_once(',').ok_or_else(|| Error::Damaged(files.tokens.clone()))?;
        Ok(Self { token: token.into(), ca_der: ca_der.to_vec(), ca_pem, files })
    }

    /// Built by hand, because loading a kubeconfig would send loopback traffic through `HTTPS_PROXY`.
    pub(crate) fn config(&self, server: http::Uri) -> kube::Config {
        let mut config = kube::Config::new(server);
        config.root_cert = Some(vec![self.ca_der.clone()]);
        config.auth_info.token = Some(self.token.as_str().into());
        config
    }

    /// Writes a context for each name and server. The first is the current one.
    pub(crate) fn write_kubeconfig(&self, path: &Path, servers: &[(&str, &http::Uri)]) -> Result<(), Error> {
        let ca = BASE64_STANDARD.encode(&self.ca_pem);
        let (mut clusters, mut contexts) = (Vec::<Value>::new(), Vec::<Value>::new());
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
    fn create(&self) -> Result<(), Error> {
        let mut ca = CertificateParams::default();
        ca.distinguished_name.push(DnType::CommonName, "keelson-sandbox-ca");
        ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        ca.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let ca = CertifiedIssuer::self_signed(ca, KeyPair::generate()?)?;

        let mut serving = CertificateParams::new(["127.0.0.1".to_owned(), "localhost".to_owned()])?;
        serving.distinguished_name.push(DnType::CommonName, "kube-apiserver");
        serving.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        serving.use_authority_key_identifier_extension = true;
        let (serving_key, account_key) = (KeyPair::generate()?, KeyPair::generate()?);

        files::write_private(&self.ca, ca.pem())?;
        files::write_private(&self.ca_key, ca.key().serialize_pem())?;
        files::write_private(&self.serving_cert, serving.signed_by(&serving_key, &ca)?.pem())?;
        files::write_private(&self.serving_key, serving_key.serialize_pem())?;
        files::write_private(&self.account_key, account_key.serialize_pem())?;
        files::write_private(&self.account_public_key, account_key.public_key_pem())?;
        files::write_private(&self.tokens, format!("{},admin,admin,system:masters\n", uuid::Uuid::new_v4().simple()))
    }
}
