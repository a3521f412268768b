//! What passes between the control plane and a webhook. Requests may hold Secrets, so they have no `Debug`.

use k8s_openapi::ByteString;
use kube::core::GroupVersionKind;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Operation;
use crate::{
    meta::LabelSelector,
    work::{AggregatedStatusItem, Component, ReplicaRequirements},
};

/// The version of [`ResourceInterpreterContext`] that a webhook must list.
pub const CONTEXT_VERSION: &str = "v1alpha1";
/// The `apiVersion` of a [`ResourceInterpreterContext`].
pub const CONTEXT_API_VERSION: &str = "config.karmada.io/v1alpha1";
/// The `kind` of a [`ResourceInterpreterContext`].
pub const CONTEXT_KIND: &str = "ResourceInterpreterContext";
/// The only type of patch: RFC 6902.
pub const JSON_PATCH: &str = "JSONPatch";

/// The body of a POST to a webhook, and of its answer. `O` is how objects are held, such as a webhook's own type.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResourceInterpreterContext<O = Value> {
    /// Always [`CONTEXT_API_VERSION`].
    #[serde(default)]
    pub api_version: String,
    /// Always [`CONTEXT_KIND`].
    #[serde(default)]
    pub kind: String,
    /// Set in the POST to the webhook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<InterpreterRequest<O>>,
    /// Set in the webhook's answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response: Option<InterpreterResponse>,
}

impl<O> From<InterpreterRequest<O>> for ResourceInterpreterContext<O> {
    fn from(request: InterpreterRequest<O>) -> Self {
        Self {
            api_version: CONTEXT_API_VERSION.into(),
            kind: CONTEXT_KIND.into(),
            request: Some(request),
            response: None,
        }
    }
}

impl From<InterpreterResponse> for ResourceInterpreterContext {
    fn from(response: InterpreterResponse) -> Self {
        Self {
            api_version: CONTEXT_API_VERSION.into(),
            kind: CONTEXT_KIND.into(),
            request: None,
            response: Some(response),
        }
    }
}

/// A question to a webhook about one object.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InterpreterRequest<O = Value> {
    /// Different for each call. The response must repeat it.
    pub uid: String,
    /// The object's group, version and kind.
    pub kind: GroupVersionKind,
    /// The object's name.
    pub name: String,
    /// The object's namespace. Empty for a cluster-scoped object.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// What is asked.
    pub operation: Operation,
    /// The object in question, and the one that a patch applies to.
    pub object: O,
    /// For Retain: the member's copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_object: Option<O>,
    /// For ReviseReplica: the count to ask for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,
    /// For AggregateStatus: each cluster's report.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aggregated_status: Vec<AggregatedStatusItem>,
}

/// A webhook's answer. Which fields count depends on the operation.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct InterpreterResponse {
    /// The `uid` of the request.
    pub uid: String,
    /// Whether the webhook could answer.
    pub successful: bool,
    /// Why the call was not successful.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<RequestStatus>,
    /// For ReviseReplica, Retain and AggregateStatus. With none, the object stays as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<ByteString>,
    /// [`JSON_PATCH`] when there is a patch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch_type: Option<String>,
    /// Required for InterpretReplica.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,
    /// For InterpretReplica.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica_requirements: Option<ReplicaRequirements>,
    /// For InterpretComponent.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub components: Vec<Component>,
    /// For InterpretDependency.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<DependentObjectReference>,
    /// For InterpretStatus.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw_status: Option<Value>,
    /// Required for InterpretHealth.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub healthy: Option<bool>,
}

/// Why a webhook could not answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RequestStatus {
    /// Shown to users in a Warning event.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// An HTTP status code.
    #[serde(skip_serializing_if = "crate::is_default")]
    pub code: i32,
}

/// One object by name, or with no name, those that a selector matches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DependentObjectReference {
    /// The API group and version of the objects.
    pub api_version: String,
    /// The kind of the objects.
    pub kind: String,
    /// Empty for a cluster-scoped kind.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// The name of the one object.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// Selects the objects when there is no name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_selector: Option<LabelSelector>,
}
