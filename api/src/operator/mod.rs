//! `operator.karmada.io/v1alpha1`: a control plane that the operator runs. It lives in the host, and not on a hub.
//!
//! The schema requires nothing, so that a resource with a mistake is stored and told what is wrong with it.

mod components;

use std::{borrow::Cow, collections::BTreeMap};

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{CustomResource, CustomResourceExt};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::components::{ApiServer, Components, Etcd, ExternalEtcd, LocalEtcd, Program, Settings, VolumeData};
use crate::meta::Conditions;

/// Keeps a [`Karmada`] until its control plane is removed.
pub const FINALIZER: &str = "operator.karmada.io/finalizer";
/// A label: `true` leaves the control plane running when its resource is deleted.
pub const DISABLE_CASCADING_DELETION: &str = "operator.karmada.io/disable-cascading-deletion";
/// An annotation: where in etcd the hub keeps its keys.
pub const ETCD_PREFIX: &str = "keelson.dev/etcd-prefix";
/// An annotation: `true` keeps a local etcd's volumes, and the CA, when the resource is deleted.
pub const KEEP_DATA: &str = "keelson.dev/keep-data";
/// The annotation in which the operator records which Secret leads to the cluster that it has installed in.
pub const HOST_SECRET: &str = "keelson.dev/host-secret";

/// The condition that every component runs as described.
pub const READY: &str = "Ready";
/// The condition that Keelson acts on the whole spec.
pub const SUPPORTED: &str = "Supported";

/// The definition of [`Karmada`], which is not among [`crds`](crate::crds()).
pub fn crd() -> CustomResourceDefinition {
    let mut crd = Karmada::crd();
    let schemas =
        crd.spec.versions.iter_mut().filter_map(|version| version.schema.as_mut()?.open_api_v3_schema.as_mut());
    schemas.for_each(|schema| schema.required = None);
    crd
}

/// What the control plane is made of.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "operator.karmada.io", version = "v1alpha1", kind = "Karmada", plural = "karmadas", namespaced)]
#[kube(doc = "A control plane: etcd, an API server and its controllers.", derive = "Default", derive = "PartialEq")]
#[kube(status = "KarmadaStatus", category = "karmada-io")]
#[kube(
    printcolumn = r#"{"name": "Ready", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Ready')].status"}"#
)]
#[kube(
    printcolumn = r#"{"name": "Reason", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Ready')].reason"}"#
)]
#[kube(printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#)]
#[serde(rename_all = "camelCase")]
pub struct KarmadaSpec {
    /// The cluster in which the control plane runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_cluster: Option<HostCluster>,
    /// Where every image comes from, unless its component names a repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub private_registry: Option<PrivateRegistry>,
    /// Settings for each part of the control plane.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub components: Option<Components>,
    /// The manager's feature gates.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub feature_gates: BTreeMap<String, bool>,
    /// Not used: the manager brings its own CRDs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crd_tarball: Option<Fragment>,
    /// Your own CA, and the lifetime of the certificates that it signs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub custom_certificate: Option<CustomCertificate>,
    /// True has the operator leave the control plane as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspend: Option<bool>,
}

/// The cluster in which a control plane runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostCluster {
    /// Not used: the host's address comes from its kubeconfig.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub api_endpoint: String,
    /// A Secret whose key kubeconfig leads to the host. The default is the cluster that holds this resource.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretReference>,
    /// The host's network settings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub networking: Option<Networking>,
}

/// The host's network settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Networking {
    /// The host's cluster domain. The default is cluster.local.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub dns_domain: String,
}

/// A registry to use in place of the public ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PrivateRegistry {
    /// The registry's host, with any path.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub registry: String,
}

/// Your own CA, and the lifetime of the certificates that it signs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CustomCertificate {
    /// A Secret whose tls.crt and tls.key are the hub's CA.
    #[serde(rename = "apiServerCACert", skip_serializing_if = "Option::is_none")]
    pub api_server_ca_cert: Option<SecretReference>,
    /// How many days a certificate is valid for. The default is 365.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leaf_cert_validity_days: Option<i64>,
}

/// A Secret in the resource's own namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SecretReference {
    /// The Secret's namespace.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// The Secret's name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
}

/// What the operator last saw of a control plane.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KarmadaStatus {
    /// The generation of the spec that this status describes.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub observed_generation: i64,
    /// Holds an administrator's kubeconfig, under karmada.config.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretReference>,
    /// The tag of the manager's image, once it has rolled out.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub karmada_version: String,
    /// What the hub's API server reports.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub kubernetes_version: String,
    /// Whether the control plane is Ready, and whether its whole spec is Supported.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
    /// The Service in front of the hub's API server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_server_service: Option<ServiceReference>,
}

/// A Service in the resource's own namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ServiceReference {
    /// The Service's name.
    pub name: String,
}

/// A piece of a Kubernetes object, which is stored and passed on as it is. The host's API server validates it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Fragment(pub Map<String, Value>);

impl Fragment {
    /// A copy, as a JSON object.
    pub fn to_value(&self) -> Value {
        self.0.clone().into()
    }
}

impl JsonSchema for Fragment {
    fn schema_name() -> Cow<'static, str> {
        "Fragment".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
    }
}
