//! `keelson_api::cluster`, as released.

use std::fmt::Debug;

use keelson_api::{
    cluster::*,
    meta::{Conditions, Quantity, ResourceList, StringMap, Taint},
};
use kube::{
    CustomResourceExt, Resource,
    api::ObjectMeta,
    core::object::{HasSpec, HasStatus},
};
use serde::{Serialize, de::DeserializeOwned};

const _: &str = READY;
const _: &str = COMPLETE_API_ENABLEMENTS;
const _: &str = COMPLETE_WATCHES;

fields!(ClusterSpec {
    id: String,
    sync_mode: SyncMode,
    api_endpoint: String,
    secret_ref: Option<SecretReference>,
    impersonator_secret_ref: Option<SecretReference>,
    insecure_skip_tls_verification: bool,
    proxy_url: String,
    proxy_header: StringMap,
    provider: String,
    region: String,
    zone: String,
    zones: Vec<String>,
    taints: Vec<Taint>,
    resource_models: Vec<ResourceModel>,
});
implements!(ClusterSpec: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(Cluster { metadata: ObjectMeta, spec: ClusterSpec, status: Option<ClusterStatus> });
implements!(
    Cluster: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned, Resource, CustomResourceExt, HasSpec,
    HasStatus
);
const _: fn(&str, ClusterSpec) -> Cluster = Cluster::new;

variants!(SyncMode { Push, Pull });
implements!(SyncMode: Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, DeserializeOwned);

fields!(SecretReference { namespace: String, name: String });
implements!(SecretReference: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ResourceModel { grade: i64, ranges: Vec<ResourceModelRange> });
implements!(ResourceModel: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ResourceModelRange { name: String, min: Quantity, max: Quantity });
implements!(ResourceModelRange: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ClusterStatus {
    kubernetes_version: String,
    api_enablements: Vec<ApiEnablement>,
    conditions: Conditions,
    node_summary: Option<NodeSummary>,
    resource_summary: Option<ResourceSummary>,
    remedy_actions: Vec<String>,
});
implements!(ClusterStatus: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ApiEnablement { group_version: String, resources: Vec<ServedResource> });
implements!(ApiEnablement: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ServedResource { name: String, kind: String });
implements!(ServedResource: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(NodeSummary { total_num: i32, ready_num: i32 });
implements!(NodeSummary: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ResourceSummary {
    allocatable: ResourceList,
    allocating: ResourceList,
    allocated: ResourceList,
    allocatable_modelings: Vec<AllocatableModeling>,
});
implements!(ResourceSummary: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(AllocatableModeling { grade: i64, count: i64 });
implements!(AllocatableModeling: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);
