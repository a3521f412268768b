//! `cluster.karmada.io/v1alpha1`: the hub's record of a member.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::meta::{Conditions, Quantity, ResourceList, StringMap, Taint};

/// The condition that says whether a member's API server answers.
pub const READY: &str = "Ready";
/// The condition that says whether `status.apiEnablements` lists every group that the member serves.
pub const COMPLETE_API_ENABLEMENTS: &str = "CompleteAPIEnablements";
/// Keelson's own condition, which is there, and False, while a watch of the member keeps failing.
pub const COMPLETE_WATCHES: &str = "CompleteWatches";
/// Keelson's own condition, by which an agent says whether its tunnel is open. It is there while the hub offers tunnels.
pub const TUNNEL_CONNECTED: &str = "TunnelConnected";

/// How a member is reached, and what the scheduler should know of it.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "cluster.karmada.io", version = "v1alpha1", kind = "Cluster")]
#[kube(doc = "A member cluster.", derive = "Default", derive = "PartialEq")]
#[kube(status = "ClusterStatus")]
#[serde(rename_all = "camelCase")]
pub struct ClusterSpec {
    /// The UID of the member's kube-system namespace, which tells clusters apart.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub id: String,
    /// With Push the manager writes to the member. With Pull an agent inside it does.
    pub sync_mode: SyncMode,
    /// The member's API server.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub api_endpoint: String,
    /// A Secret on the hub with the keys token and caBundle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretReference>,
    /// A Secret on the hub with a token that may impersonate the hub's users.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub impersonator_secret_ref: Option<SecretReference>,
    /// Trust any certificate that the API server shows.
    #[serde(rename = "insecureSkipTLSVerification")]
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub insecure_skip_tls_verification: bool,
    /// A proxy through which the API server is reached.
    #[serde(rename = "proxyURL")]
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub proxy_url: String,
    /// Headers for the proxy. Several values are separated by commas.
    #[serde(default, skip_serializing_if = "StringMap::is_empty")]
    pub proxy_header: StringMap,
    /// Who hosts the cluster. Field selectors and spread constraints can go by it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub provider: String,
    /// The cluster's region. Field selectors and spread constraints can go by it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub region: String,
    /// The older form of zones.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub zone: String,
    /// The zones that the cluster spans.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub zones: Vec<String>,
    /// Taints keep away, or evict, the workloads whose policies don't tolerate them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub taints: Vec<Taint>,
    /// The grades into which nodes are sorted by their free resources.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resource_models: Vec<ResourceModel>,
}

/// Who writes to a member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SyncMode {
    /// The manager connects to the member.
    #[default]
    Push,
    /// An agent in the member connects to the hub.
    Pull,
}

/// Names a Secret on the hub.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SecretReference {
    /// The Secret's namespace.
    pub namespace: String,
    /// The Secret's name.
    pub name: String,
}

/// One grade of node, defined by how much a node has free.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceModel {
    /// The grade's number. A higher grade has more free.
    pub grade: i64,
    /// The bounds of each resource.
    pub ranges: Vec<ResourceModelRange>,
}

/// The bounds of one resource in a grade.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceModelRange {
    /// The resource, such as cpu or memory.
    pub name: String,
    /// The lower bound, which is included.
    pub min: Quantity,
    /// The upper bound, which is excluded.
    pub max: Quantity,
}

/// What was last seen of a member.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterStatus {
    /// The version that the member's API server reports.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub kubernetes_version: String,
    /// The kinds that the member serves.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub api_enablements: Vec<ApiEnablement>,
    /// Whether the member is Ready, and whether all its APIs and watches work.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
    /// How many nodes the member has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_summary: Option<NodeSummary>,
    /// What the member's nodes offer and its pods request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_summary: Option<ResourceSummary>,
    /// The actions of the Remedies that apply.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remedy_actions: Vec<String>,
}

/// The kinds that a member serves in one API group and version.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApiEnablement {
    /// The group and version, such as apps/v1.
    pub group_version: String,
    /// The resources in that group and version.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<ServedResource>,
}

/// One resource that a member serves.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServedResource {
    /// The plural name.
    pub name: String,
    /// The kind of its objects.
    pub kind: String,
}

/// A count of a member's nodes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeSummary {
    /// The number of nodes.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub total_num: i32,
    /// The number of nodes that are Ready.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub ready_num: i32,
}

/// A member's capacity, and how much of it pods request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceSummary {
    /// The sum over all nodes.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    pub allocatable: ResourceList,
    /// Requested by pods that wait for a node.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    pub allocating: ResourceList,
    /// Requested by pods that have a node.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    pub allocated: ResourceList,
    /// The number of nodes in each grade of spec.resourceModels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allocatable_modelings: Vec<AllocatableModeling>,
}

/// The number of nodes in one grade.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AllocatableModeling {
    /// The grade's number.
    pub grade: i64,
    /// How many nodes are in that grade.
    pub count: i64,
}
