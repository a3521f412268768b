//! How a pull member's agent gets an identity on the hub, and what that identity may do.
//!
//! ```text
//! bootstrap token ──▶ signing request + JoiningCluster ──approval──▶ Cluster, rights ──▶ certificate ──▶ renewals
//! ```

pub mod approval;
pub mod rights;
#[cfg(test)]
mod tests;
pub mod x509;

use keelson_api::{
    cluster::{Cluster, ClusterSpec, SecretReference, SyncMode},
    keys::{annotation, namespace},
    meta::{StringMap, Taint},
};
use serde::{Deserialize, Serialize};

use crate::object::{meta::MetaExt, names::ClusterName, syntax};

pub const SIGNER: &str = "kubernetes.io/kube-apiserver-client";
/// The organisation in every agent's certificate.
pub const AGENTS: &str = "system:karmada:agents";
/// The group of the tokens that may register a cluster. A hub's other bootstrap tokens are for its own nodes.
pub const BOOTSTRAPPERS: &str = "system:bootstrappers:karmada:default-cluster-token";
pub const USAGES: [&str; 2] = ["client auth", "digital signature"];
const USER_PREFIX: &str = "system:karmada:agent:";

/// The common name in the certificate of a cluster's agent.
pub fn user(cluster: &str) -> String {
    format!("{USER_PREFIX}{cluster}")
}

pub fn cluster_of(user: &str) -> Option<ClusterName> {
    user.strip_prefix(USER_PREFIX)?.parse().ok()
}

/// The Secrets to which an agent writes its member's credentials: the ordinary ones first, then the impersonator's.
pub fn secrets(cluster: &str) -> [SecretReference; 2] {
    [cluster.into(), format!("{cluster}-impersonator")]
        .map(|name| SecretReference { namespace: namespace::CLUSTER.into(), name })
}

/// Whether the manager maintains the RBAC of this Cluster's agent.
pub fn has_managed_rbac(cluster: &Cluster) -> bool {
    cluster.spec.sync_mode == SyncMode::Pull && cluster.metadata.annotation(annotation::ENROLLED) == Some("true")
}

/// All that a cluster may say about itself when it registers. This travels in an annotation of its signing request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JoiningCluster {
    /// The UID of its kube-system namespace.
    pub id: String,
    pub api_endpoint: String,
    pub proxy_url: String,
    pub provider: String,
    pub region: String,
    pub zones: Vec<String>,
    /// These two count only for a new Cluster. After that they are the hub's to edit.
    #[serde(skip_serializing_if = "StringMap::is_empty")]
    pub labels: StringMap,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub taints: Vec<Taint>,
}

impl JoiningCluster {
    const MAX_BYTES: usize = 4096;

    fn parse(json: &str) -> Option<Self> {
        if json.len() > Self::MAX_BYTES {
            return None;
        }
        let joining: Self = serde_json::from_str(json).ok()?;
        let words = [&joining.id, &joining.provider, &joining.region].into_iter().chain(&joining.zones);
        let mut pairs = joining.labels.iter().chain(joining.taints.iter().map(|taint| (&taint.key, &taint.value)));
        let is_valid = words.into_iter().all(|word| syntax::is_label_value(word))
            && pairs.all(|(key, value)| syntax::is_label_key(key) && syntax::is_label_value(value));
        (is_valid && !joining.id.is_empty()).then_some(joining)
    }

    /// The Cluster object after this registration. An empty field here keeps the existing value, since people edit
    /// Clusters.
    pub fn cluster(&self, name: &str, existing: Option<&Cluster>) -> Cluster {
        let mut cluster = existing.cloned().unwrap_or_else(|| {
            let [secret_ref, impersonator_secret_ref] = secrets(name).map(Some);
            let id = self.id.clone();
            let sync_mode = SyncMode::Pull;
            let taints = self.taints.clone();
            let spec = ClusterSpec { id, sync_mode, secret_ref, impersonator_secret_ref, taints, ..Default::default() };
            let mut cluster = Cluster::new(name, spec);
            cluster.metadata.labels = Some(self.labels.clone()).filter(|labels| !labels.is_empty());
            cluster
        });
        cluster.metadata.set_annotation(annotation::ENROLLED, Some("true"));
        let spec = &mut cluster.spec;
        let fields = [
            (&mut spec.api_endpoint, &self.api_endpoint),
            (&mut spec.proxy_url, &self.proxy_url),
            (&mut spec.provider, &self.provider),
            (&mut spec.region, &self.region),
        ];
        for (field, value) in fields.into_iter().filter(|(_, value)| !value.is_empty()) {
            field.clone_from(value);
        }
        if !self.zones.is_empty() {
            spec.zone = String::new();
            spec.zones = self.zones.clone();
        }
        cluster
    }
}
