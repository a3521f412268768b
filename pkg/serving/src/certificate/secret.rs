//! The Secret in which the replicas share the certificate that they issue themselves.

use std::{collections::BTreeSet, convert::Infallible, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use keelson_core::object::ObjectExt;
use keelson_runtime::{
    Key,
    api::{self, Api, Part},
    client::Connection,
    patch,
};
use serde_json::{Map, Value, json};
use tokio::sync::Notify;

use super::{CertificateError, ServingCertificate, renewal::SecretContents};
use crate::{
    ServerNames,
    certificate_sync::{self, SyncError},
};

pub struct CertificateSecret {
    hub: Connection,
    api: Api,
    key: Key,
    names: ServerNames,
    pub(super) lifetime: Duration,
}

impl CertificateSecret {
    pub(super) fn new(hub: &Connection, namespace: &str, names: ServerNames, lifetime: Duration) -> Self {
        Self { hub: hub.clone(), api: Api::of::<Secret>(hub), key: Key::new(namespace, names.secret), names, lifetime }
    }

    pub(super) async fn watch(&self, changed: &Notify) -> Infallible {
        let api = |client| kube::Api::namespaced(client, self.key.namespace());
        certificate_sync::notify_on_change::<Secret>(&self.hub, api, self.names.secret, changed).await
    }

    /// A new certificate is used only once it is stored, so that every replica serves the same one.
    pub(super) async fn certificate(&self, hosts: &BTreeSet<String>) -> Result<Option<ServingCertificate>, SyncError> {
        let secret = self.api.get(&self.key).await?.map(|object| object.parse::<Value>()).transpose();
        let secret = secret.map_err(api::Error::from)?.unwrap_or_default();
        if secret.label(self.names.label) != Some("true") && !secret["data"].is_null() {
            let ServerNames { label, foreign_secret_advice: advice, .. } = self.names;
            return Err(CertificateError::ForeignSecret { secret: self.key.clone(), label, advice }.into());
        }
        let mut stored = SecretContents::default();
        for (entry, field) in entries(&mut stored) {
            let bytes = STANDARD.decode(secret.str_at(&["data", entry])).unwrap_or_default();
            *field = String::from_utf8(bytes).unwrap_or_default();
        }
        if hosts.is_empty() {
            return Ok(stored.serving().ok());
        }
        let renewed = stored.renewed(hosts, self.lifetime, Timestamp::now()).map_err(CertificateError::Generate)?;
        let certificate = renewed.serving().map_err(CertificateError::GeneratedUnusable)?;
        if renewed != stored {
            self.store(&secret, renewed).await?;
            tracing::info!(?hosts, until = %certificate.validity.end, secret = %self.key, "stored {}", self.names.certificate);
        }
        Ok(Some(certificate))
    }

    async fn store(&self, old: &Value, mut contents: SecretContents) -> Result<(), api::Error> {
        let data = entries(&mut contents).map(|(entry, field)| (entry.into(), STANDARD.encode(field).into()));
        let metadata = json!({"name": self.names.secret, "labels": {self.names.label: "true"}});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": Map::from_iter(data)});
        match old.at(&["metadata", "resourceVersion"]).as_str() {
            Some(version) => self.api.patch(&self.key, Part::Main, &patch::guarded(secret, version)).await.map(drop),
            None => self.api.create(self.key.namespace(), &secret).await.map(drop),
        }
    }
}

fn entries(contents: &mut SecretContents) -> [(&'static str, &mut String); 5] {
    let SecretContents { authorities, authority_key, certificate, key, hosts } = contents;
    [("ca.crt", authorities), ("ca.key", authority_key), ("tls.crt", certificate), ("tls.key", key), ("hosts", hosts)]
}
