//! The names of one member's objects, and the decisions of join and unjoin that need no server.

#[cfg(test)]
mod tests;

use base64::prelude::{BASE64_STANDARD, Engine};
use keelson_api::{
    cluster::{Cluster, ClusterSpec, SecretReference, SyncMode},
    keys::label,
};
use keelson_runtime::server::url_without_credentials;
use kube::{Config, Resource, ResourceExt, api::ObjectMeta};
use serde_json::{Map, Value, json};

use crate::PreconditionError;

/// The manager's ServiceAccount in a member is named with this prefix and the cluster's name.
pub(crate) const ACCOUNT_PREFIX: &str = "karmada-";
/// The ServiceAccount that impersonates users. Every registration in the same namespace of a member shares it.
pub(crate) const IMPERSONATOR: &str = "karmada-impersonator";

/// One member's name on a hub, from which the names of all its objects follow.
pub(crate) struct Registration<'a> {
    pub(crate) name: &'a str,
    /// The namespace that holds the credentials, on the hub and in the member.
    pub(crate) namespace: &'a str,
}

impl Registration<'_> {
    pub(crate) fn account(&self) -> String {
        format!("{ACCOUNT_PREFIX}{}", self.name)
    }

    /// The name of the ClusterRole and of its binding.
    pub(crate) fn role(&self) -> String {
        format!("karmada-controller-manager:{}", self.account())
    }

    /// The hub's two Secrets: the one with the manager's credentials, then the one with the impersonator's.
    pub(crate) fn secrets(&self) -> [SecretReference; 2] {
        [self.name.into(), format!("{}-impersonator", self.name)]
            .map(|name| SecretReference { namespace: self.namespace.into(), name })
    }

    /// The Cluster of this name. One in pull mode is an error, because it belongs to an agent.
    pub(crate) fn find<'c>(&self, clusters: &'c [Cluster]) -> Result<Option<&'c Cluster>, PreconditionError> {
        match clusters.iter().find(|cluster| cluster.name_any() == self.name) {
            Some(cluster) if cluster.spec.sync_mode == SyncMode::Pull => {
                Err(PreconditionError::PullMode { name: self.name.into() })
            }
            found => Ok(found),
        }
    }

    /// Decides whether the cluster with this ID may join, and returns its Cluster if it has one.
    pub(crate) fn check_join<'c>(
        &self,
        clusters: &'c [Cluster],
        id: &str,
        endpoint: &str,
    ) -> Result<Option<&'c Cluster>, PreconditionError> {
        let name = self.name.to_owned();
        // This cluster's account would be the impersonator, which would gain every right.
        if self.account() == IMPERSONATOR {
            return Err(PreconditionError::ReservedName { name });
        }
        if let Some(duplicate) = clusters.iter().find(|other| other.spec.id == id && other.name_any() != name) {
            return Err(PreconditionError::AlreadyJoined { name: duplicate.name_any() });
        }
        if let Some(secret) = self.secrets().iter().find(|secret| self.is_shared(secret, clusters)) {
            return Err(PreconditionError::SecretTaken { secret: format!("{}/{}", secret.namespace, secret.name) });
        }
        let Some(cluster) = self.find(clusters)? else { return Ok(None) };
        if cluster.metadata.deletion_timestamp.is_some() {
            return Err(PreconditionError::ClusterTerminating { name });
        }
        if !is_same_cluster(&cluster.spec, id, endpoint) {
            return Err(PreconditionError::NameTaken { name });
        }
        self.check_namespace(cluster)?;
        Ok(Some(cluster))
    }

    /// Whether another Cluster uses this Secret, as clusters that are named `a` and `a-impersonator` would.
    pub(crate) fn is_shared(&self, secret: &SecretReference, clusters: &[Cluster]) -> bool {
        clusters.iter().any(|cluster| cluster.name_any() != self.name && uses_secret(cluster, secret))
    }

    /// The user must name the namespace that the Cluster uses. Reading it from the Cluster would not do, because an
    /// interrupted unjoin may be run again after the Cluster has gone.
    pub(crate) fn check_namespace(&self, cluster: &Cluster) -> Result<(), PreconditionError> {
        match &cluster.spec.secret_ref {
            Some(secret) if secret.namespace != self.namespace => {
                Err(PreconditionError::OtherNamespace { name: self.name.into(), namespace: secret.namespace.clone() })
            }
            _ => Ok(()),
        }
    }
}

pub(crate) fn uses_secret(cluster: &Cluster, secret: &SecretReference) -> bool {
    [&cluster.spec.secret_ref, &cluster.spec.impersonator_secret_ref].into_iter().flatten().any(|used| used == secret)
}

/// Whether a Cluster's spec is for the cluster with this ID. One that was written by hand may have only an address.
pub(crate) fn is_same_cluster(spec: &ClusterSpec, id: &str, endpoint: &str) -> bool {
    match spec.id.as_str() {
        "" => spec.api_endpoint.is_empty() || spec.api_endpoint.trim_end_matches('/') == endpoint,
        known => known == id,
    }
}

/// Metadata with the label that marks an object as made by Karmada or Keelson, and so as ours to delete.
pub(crate) fn marked(name: &str) -> ObjectMeta {
    ObjectMeta {
        name: Some(name.into()),
        labels: Some([(label::SYSTEM.into(), "true".into())].into()),
        ..Default::default()
    }
}

pub(crate) fn is_marked(object: &impl Resource) -> bool {
    object.labels().get(label::SYSTEM).is_some_and(|value| value == "true")
}

/// The server's URL, without any password in it.
pub(crate) fn endpoint(config: &Config) -> String {
    url_without_credentials(&config.cluster_url)
}

/// The merge patch for a cluster that joins again. What `desired` leaves empty is kept, since people edit Clusters.
pub(crate) fn rejoin_patch(current: &ClusterSpec, desired: &ClusterSpec) -> Map<String, Value> {
    let Value::Object(mut patch) = json!(desired) else { return Map::new() };
    let stored = json!(current);
    patch.retain(|field, value| stored.get(field) != Some(value));
    if current.api_endpoint.trim_end_matches('/') == desired.api_endpoint {
        patch.remove("apiEndpoint");
    }
    if current.insecure_skip_tls_verification && !desired.insecure_skip_tls_verification {
        patch.insert("insecureSkipTLSVerification".into(), Value::Null);
    }
    // A Cluster may not have both `zone` and `zones`.
    if patch.contains_key("zones") && !current.zone.is_empty() {
        patch.insert("zone".into(), Value::Null);
    }
    patch
}

/// The authorities that the member gives its pods, and those of the kubeconfig (DER) that are not among them. They
/// differ when the endpoint that the manager will dial has a certificate of its own.
pub(crate) fn ca_bundle(issued: &[u8], trusted: &[Vec<u8>]) -> Vec<u8> {
    let known: String = String::from_utf8_lossy(issued).split_ascii_whitespace().collect();
    let mut bundle = issued.to_vec();
    for certificate in trusted.iter().map(|der| BASE64_STANDARD.encode(der)).filter(|text| !known.contains(text)) {
        if !bundle.is_empty() && !bundle.ends_with(b"\n") {
            bundle.push(b'\n');
        }
        bundle.extend(b"-----BEGIN CERTIFICATE-----\n");
        bundle.extend(certificate.as_bytes().chunks(64).flat_map(|line| line.iter().chain(b"\n")));
        bundle.extend(b"-----END CERTIFICATE-----\n");
    }
    bundle
}
