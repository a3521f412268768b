//! The parts of a control plane.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Fragment, SecretReference};
use crate::meta::StringMap;

/// The parts of a control plane, under Karmada's names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Components {
    /// Where the hub stores its objects. The default is a local etcd.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub etcd: Option<Etcd>,
    /// The hub's kube-apiserver.
    #[serde(rename = "karmadaAPIServer", skip_serializing_if = "Option::is_none")]
    pub karmada_api_server: Option<ApiServer>,
    /// The hub's kube-controller-manager.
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
    /// Part of the manager: the cluster proxy. No replicas turn it off.
    #[serde(rename = "karmadaAggregatedAPIServer", skip_serializing_if = "Option::is_none")]
    pub karmada_aggregated_api_server: Option<Program>,
    /// Keelson has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub karmada_descheduler: Option<Program>,
    /// Part of the manager, which serves search only if this is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub karmada_search: Option<Program>,
    /// Part of the manager: the metrics APIs. No replicas turn them off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub karmada_metrics_adapter: Option<Program>,
}

/// Where the hub stores its objects. Set either local or external.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Etcd {
    /// An etcd that the operator runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub local: Option<LocalEtcd>,
    /// An etcd that someone else runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external: Option<ExternalEtcd>,
}

/// An etcd that the operator runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LocalEtcd {
    /// The image and the pod settings.
    #[serde(flatten)]
    pub settings: Settings,
    /// The default is an emptyDir, whose data goes with its pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volume_data: Option<VolumeData>,
    /// More names and addresses for its server certificate.
    #[serde(rename = "serverCertSANs", default, skip_serializing_if = "Vec::is_empty")]
    pub server_cert_sans: Vec<String>,
    /// More names and addresses for its peer certificate.
    #[serde(rename = "peerCertSANs", default, skip_serializing_if = "Vec::is_empty")]
    pub peer_cert_sans: Vec<String>,
}

/// Where a local etcd keeps its data. Set one of the three fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VolumeData {
    /// A PersistentVolumeClaimTemplate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volume_claim: Option<Fragment>,
    /// A hostPath volume source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_path: Option<Fragment>,
    /// An emptyDir volume source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub empty_dir: Option<Fragment>,
}

/// An etcd that someone else runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExternalEtcd {
    /// The URLs of its members.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub endpoints: Vec<String>,
    /// Holds ca.crt, tls.crt and tls.key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretReference>,
}

/// The hub's kube-apiserver.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApiServer {
    /// The image and the pod settings.
    #[serde(flatten)]
    pub settings: Settings,
    /// The range of the hub's own ClusterIPs.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub service_subnet: String,
    /// ClusterIP, which is the default, NodePort or LoadBalancer.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub service_type: String,
    /// The loadBalancerClass of its Service.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load_balancer_class: Option<String>,
    /// Annotations for its Service.
    #[serde(default, skip_serializing_if = "StringMap::is_empty")]
    pub service_annotations: StringMap,
    /// Flags, by their names without the dashes.
    #[serde(default, skip_serializing_if = "StringMap::is_empty")]
    pub extra_args: StringMap,
    /// More volumes for its pods.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extra_volumes: Vec<Fragment>,
    /// More volume mounts for its container.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extra_volume_mounts: Vec<Fragment>,
    /// More names and addresses for its certificate.
    #[serde(rename = "certSANs", default, skip_serializing_if = "Vec::is_empty")]
    pub cert_sans: Vec<String>,
    /// Kubernetes feature gates, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub feature_gates: BTreeMap<String, bool>,
    /// More containers for its pods.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sidecar_containers: Vec<Fragment>,
}

/// A component other than etcd and the API server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Program {
    /// The image and the pod settings.
    #[serde(flatten)]
    pub settings: Settings,
    /// The entries of its --controllers flag.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub controllers: Vec<String>,
    /// Flags, by their names without the dashes.
    #[serde(default, skip_serializing_if = "StringMap::is_empty")]
    pub extra_args: StringMap,
    /// Its feature gates, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub feature_gates: BTreeMap<String, bool>,
    /// Not used.
    #[serde(rename = "certSANs", default, skip_serializing_if = "Vec::is_empty")]
    pub cert_sans: Vec<String>,
}

/// The image and the pod settings that every component has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    /// The image, without its tag.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub image_repository: String,
    /// The image's tag.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub image_tag: String,
    /// Always, IfNotPresent or Never.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub image_pull_policy: String,
    /// How many pods run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i64>,
    /// More labels for the component.
    #[serde(default, skip_serializing_if = "StringMap::is_empty")]
    pub labels: StringMap,
    /// More annotations for the component.
    #[serde(default, skip_serializing_if = "StringMap::is_empty")]
    pub annotations: StringMap,
    /// The container's resource requests and limits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<Fragment>,
    /// The default is system-node-critical. Empty means none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority_class_name: Option<String>,
    /// Either minAvailable or maxUnavailable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_disruption_budget_config: Option<Fragment>,
    /// The pods' tolerations.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tolerations: Vec<Fragment>,
    /// The pods' affinity.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub affinity: Option<Fragment>,
}
