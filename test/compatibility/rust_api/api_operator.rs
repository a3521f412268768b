//! `keelson_api::operator`, as released.

use std::{collections::BTreeMap, fmt::Debug};

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use keelson_api::{
    meta::{Conditions, StringMap},
    operator::*,
};
use kube::{
    CustomResourceExt, Resource,
    api::ObjectMeta,
    core::object::{HasSpec, HasStatus},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

const _: &str = FINALIZER;
const _: &str = DISABLE_CASCADING_DELETION;
const _: &str = ETCD_PREFIX;
const _: &str = KEEP_DATA;
const _: &str = READY;
const _: &str = SUPPORTED;
const _: fn() -> CustomResourceDefinition = crd;

fields!(ApiServer {
    settings: Settings,
    service_subnet: String,
    service_type: String,
    load_balancer_class: Option<String>,
    service_annotations: StringMap,
    extra_args: StringMap,
    extra_volumes: Vec<Fragment>,
    extra_volume_mounts: Vec<Fragment>,
    cert_sans: Vec<String>,
    feature_gates: BTreeMap<String, bool>,
    sidecar_containers: Vec<Fragment>,
});
implements!(ApiServer: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(Components {
    etcd: Option<Etcd>,
    karmada_api_server: Option<ApiServer>,
    kube_controller_manager: Option<Program>,
    karmada_controller_manager: Option<Program>,
    karmada_scheduler: Option<Program>,
    karmada_webhook: Option<Program>,
    karmada_aggregated_api_server: Option<Program>,
    karmada_descheduler: Option<Program>,
    karmada_search: Option<Program>,
    karmada_metrics_adapter: Option<Program>,
});
implements!(Components: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(Etcd { local: Option<LocalEtcd>, external: Option<ExternalEtcd> });
implements!(Etcd: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ExternalEtcd { endpoints: Vec<String>, secret_ref: Option<SecretReference> });
implements!(ExternalEtcd: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(LocalEtcd {
    settings: Settings,
    volume_data: Option<VolumeData>,
    server_cert_sans: Vec<String>,
    peer_cert_sans: Vec<String>,
});
implements!(LocalEtcd: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(Program {
    settings: Settings,
    controllers: Vec<String>,
    extra_args: StringMap,
    feature_gates: BTreeMap<String, bool>,
    cert_sans: Vec<String>,
});
implements!(Program: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(Settings {
    image_repository: String,
    image_tag: String,
    image_pull_policy: String,
    replicas: Option<i64>,
    labels: StringMap,
    annotations: StringMap,
    resources: Option<Fragment>,
    priority_class_name: Option<String>,
    pod_disruption_budget_config: Option<Fragment>,
    tolerations: Vec<Fragment>,
    affinity: Option<Fragment>,
});
implements!(Settings: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(VolumeData {
    volume_claim: Option<Fragment>,
    host_path: Option<Fragment>,
    empty_dir: Option<Fragment>,
});
implements!(VolumeData: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(KarmadaSpec {
    host_cluster: Option<HostCluster>,
    private_registry: Option<PrivateRegistry>,
    components: Option<Components>,
    feature_gates: BTreeMap<String, bool>,
    crd_tarball: Option<Fragment>,
    custom_certificate: Option<CustomCertificate>,
    suspend: Option<bool>,
});
implements!(KarmadaSpec: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(Karmada { metadata: ObjectMeta, spec: KarmadaSpec, status: Option<KarmadaStatus> });
implements!(
    Karmada: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned, Resource, CustomResourceExt, HasSpec,
    HasStatus
);
const _: fn(&str, KarmadaSpec) -> Karmada = Karmada::new;

fields!(HostCluster {
    api_endpoint: String,
    secret_ref: Option<SecretReference>,
    networking: Option<Networking>,
});
implements!(HostCluster: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(Networking { dns_domain: String });
implements!(Networking: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(PrivateRegistry { registry: String });
implements!(PrivateRegistry: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(CustomCertificate {
    api_server_ca_cert: Option<SecretReference>,
    leaf_cert_validity_days: Option<i64>,
});
implements!(CustomCertificate: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(SecretReference { namespace: String, name: String });
implements!(SecretReference: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(KarmadaStatus {
    observed_generation: i64,
    secret_ref: Option<SecretReference>,
    karmada_version: String,
    kubernetes_version: String,
    conditions: Conditions,
    api_server_service: Option<ServiceReference>,
});
implements!(KarmadaStatus: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ServiceReference { name: String });
implements!(ServiceReference: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

const _: fn(Map<String, Value>) -> Fragment = Fragment;
implements!(Fragment: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);
const _: fn(&Fragment) -> Value = Fragment::to_value;
