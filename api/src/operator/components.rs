//! The parts of a control plane.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Fragment, SecretReference};
use crate::meta::StringMap;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Components {
    /// The default is a local one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub etcd: Option<Etcd>,
    #[serde(rename = "karmadaAPIServer", skip_serializing_if = "Option::is_none")]
    pub karmada_api_server: Option<ApiServer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kube_controller_manager: Option<Program>,
    /// Keelson's manager.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub karmada_controller_manager: Option<Program>,
    /// Part of the manager, which is given its extraArgs and featureGates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub karmada_scheduler: Option<Program>,
    /// Part of the manager.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub karmada_webhook: Option<Program>,
    /// Not needed: Clusters are custom resources.
    #[serde(rename = "karmadaAggregatedAPIServer", skip_serializing_if = "Option::is_none")]
    pub karmada_aggregated_api_server: Option<Program>,
    /// Keelson has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub karmada_descheduler: Option<Program>,
    /// Keelson has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub karmada_search: Option<Program>,
    /// Keelson has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub karmada_metrics_adapter: Option<Program>,
}

/// One of the two.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Etcd {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub local: Option<LocalEtcd>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external: Option<ExternalEtcd>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LocalEtcd {
    #[serde(flatten)]
    pub settings: Settings,
    /// The default is an emptyDir, whose data goes with its pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volume_data: Option<VolumeData>,
    #[serde(rename = "serverCertSANs", default, skip_serializing_if = "Vec::is_empty")]
    pub server_cert_sans: Vec<String>,
    #[serde(rename = "peerCertSANs", default, skip_serializing_if = "Vec::is_empty")]
    pub peer_cert_sans: Vec<String>,
}

/// One of the three.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VolumeData {
    /// A PersistentVolumeClaimTemplate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volume_claim: Option<Fragment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_path: Option<Fragment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub empty_dir: Option<Fragment>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExternalEtcd {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub endpoints: Vec<String>,
    /// Holds ca.crt, tls.crt and tls.key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretReference>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApiServer {
    #[serde(flatten)]
    pub settings: Settings,
    /// The range of the hub's own ClusterIPs.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub service_subnet: String,
    /// ClusterIP, which is the default, NodePort or LoadBalancer.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub service_type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load_balancer_class: Option<String>,
    #[serde(default, skip_serializing_if = "StringMap::is_empty")]
    pub service_annotations: StringMap,
    /// Flags, by their names without the dashes.
    #[serde(default, skip_serializing_if = "StringMap::is_empty")]
    pub extra_args: StringMap,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extra_volumes: Vec<Fragment>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extra_volume_mounts: Vec<Fragment>,
    /// More names and addresses for its certificate.
    #[serde(rename = "certSANs", default, skip_serializing_if = "Vec::is_empty")]
    pub cert_sans: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub feature_gates: BTreeMap<String, bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sidecar_containers: Vec<Fragment>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Program {
    #[serde(flatten)]
    pub settings: Settings,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub controllers: Vec<String>,
    /// Flags, by their names without the dashes.
    #[serde(default, skip_serializing_if = "StringMap::is_empty")]
    pub extra_args: StringMap,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub feature_gates: BTreeMap<String, bool>,
    /// Not used.
    #[serde(rename = "certSANs", default, skip_serializing_if = "Vec::is_empty")]
    pub cert_sans: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub image_repository: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub image_tag: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub image_pull_policy: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i64>,
    #[serde(default, skip_serializing_if = "StringMap::is_empty")]
    pub labels: StringMap,
    #[serde(default, skip_serializing_if = "StringMap::is_empty")]
    pub annotations: StringMap,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<Fragment>,
    /// The default is system-node-critical. Empty means none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority_class_name: Option<String>,
    /// Either minAvailable or maxUnavailable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_disruption_budget_config: Option<Fragment>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tolerations: Vec<Fragment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub affinity: Option<Fragment>,
}
