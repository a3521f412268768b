//! Finds the cluster in which an instance runs: the operator's own, or the one that `hostCluster.secretRef` leads to.

use std::{collections::HashMap, sync::Arc};

use keelson_api::operator::{HOST_SECRET, Karmada};
use keelson_core::object::{meta::MetaExt, syntax};
use keelson_runtime::{
    client::{Connection, Fence},
    kubeconfig,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{reconcile::ReconcileError, validation::FieldErrors};
use crate::{Host, objects::credentials::secret_data};

const KUBECONFIG: &str = "kubeconfig";
const FIELD: &str = "spec.hostCluster.secretRef";

pub(super) struct Hosts {
    pub(super) own: Arc<Host>,
    fence: Fence,
    /// By kubeconfig, so that instances in one host share its lock on etcd prefixes.
    others: Mutex<HashMap<Vec<u8>, Arc<Host>>>,
}

/// The name of the Secret that the spec names, or an empty one for the operator's own cluster.
pub(super) fn wanted_secret(karmada: &Karmada) -> &str {
    let reference = karmada.spec.host_cluster.as_ref().and_then(|host| host.secret_ref.as_ref());
    reference.map_or("", |reference| &reference.name)
}

/// As [`wanted_secret`], for the cluster in which the instance has been installed.
pub(super) fn recorded_secret(karmada: &Karmada) -> &str {
    karmada.metadata.annotation(HOST_SECRET).unwrap_or_default()
}

pub(super) fn is_installed(karmada: &Karmada) -> bool {
    karmada.status.as_ref().is_some_and(|status| status.secret_ref.is_some())
}

pub(super) async fn read_secret(host: &Host, namespace: &str, name: &str) -> Result<Option<Value>, crate::Error> {
    let metadata = json!({"namespace": namespace, "name": name});
    host.server.get(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata})).await
}

impl Hosts {
    pub(super) fn new(own: Host, fence: Fence) -> Self {
        Self { own: Arc::new(own), fence, others: Mutex::default() }
    }

    /// Refuses to move an instance: that would start an empty hub, and leave the old one running.
    pub(super) async fn for_install(&self, karmada: &Karmada) -> Result<Arc<Host>, ReconcileError> {
        if wanted_secret(karmada) != recorded_secret(karmada) {
            let problem = format!(
                "a control plane can't move to another host; restore the field, or set the annotation {HOST_SECRET} \
                 to the new name if it leads to the same cluster"
            );
            return Err(invalid(problem));
        }
        self.of(karmada).await
    }

    pub(super) async fn of(&self, karmada: &Karmada) -> Result<Arc<Host>, ReconcileError> {
        let name = recorded_secret(karmada);
        if name.is_empty() {
            return Ok(self.own.clone());
        }
        if !syntax::is_dns_subdomain(name) {
            return Err(invalid("expected a Secret's name".into()));
        }
        let namespace = karmada.metadata.namespace.as_deref().unwrap_or_default();
        let secret = read_secret(&self.own, namespace, name).await?;
        let secret = secret.ok_or_else(|| invalid(format!("the resource's own namespace has no Secret {name}")))?;
        let data = secret_data(&secret).remove(KUBECONFIG);
        let data = data.ok_or_else(|| invalid(format!("the Secret {name} has no key {KUBECONFIG}")))?;
        let unusable = |problem: String| invalid(format!("the kubeconfig in the Secret {name}: {problem}"));
        let config = kubeconfig::from_secret(&data).await.map_err(|problem| unusable(problem.to_string()))?;
        let connection = Connection::new(&config, None, self.fence.clone());
        let connection = connection.map_err(|problem| unusable(problem.to_string()))?;

        let mut others = self.others.lock();
        others.retain(|_, host| Arc::strong_count(host) > 1);
        Ok(others.entry(data).or_insert_with(|| Arc::new(Host::new(&connection, config.proxy_url))).clone())
    }
}

fn invalid(problem: String) -> ReconcileError {
    ReconcileError::Invalid(FieldErrors::one(FIELD, &problem))
}
