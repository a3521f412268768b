//! `keelson_api::config`, as released.

use std::{
    fmt::{Debug, Display},
    hash::Hash,
    str::FromStr,
};

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use keelson_api::{
    config::*,
    meta::LabelSelector,
    work::{AggregatedStatusItem, Component, ReplicaRequirements},
};
use kube::{CustomResourceExt, Resource, api::ObjectMeta, core::object::HasSpec};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

const _: &str = CONTEXT_VERSION;
const _: &str = CONTEXT_API_VERSION;
const _: &str = CONTEXT_KIND;
const _: &str = JSON_PATCH;
const _: &str = WILDCARD;

fields!(ResourceInterpreterContext {
    api_version: String,
    kind: String,
    request: Option<InterpreterRequest<Value>>,
    response: Option<InterpreterResponse>,
});
implements!(
    ResourceInterpreterContext: Clone, Serialize, DeserializeOwned, From<InterpreterRequest<Value>>,
    From<InterpreterResponse>
);

fields!(InterpreterRequest {
    uid: String,
    kind: kube::core::GroupVersionKind,
    name: String,
    namespace: String,
    operation: Operation,
    object: Value,
    observed_object: Option<Value>,
    replicas: Option<i32>,
    aggregated_status: Vec<AggregatedStatusItem>,
});
implements!(InterpreterRequest: Clone, Serialize, DeserializeOwned);

fields!(InterpreterResponse {
    uid: String,
    successful: bool,
    status: Option<RequestStatus>,
    patch: Option<k8s_openapi::ByteString>,
    patch_type: Option<String>,
    replicas: Option<i32>,
    replica_requirements: Option<ReplicaRequirements>,
    components: Vec<Component>,
    dependencies: Vec<DependentObjectReference>,
    raw_status: Option<Value>,
    healthy: Option<bool>,
});
implements!(InterpreterResponse: Clone, Default, Serialize, DeserializeOwned);

fields!(RequestStatus { message: String, code: i32 });
implements!(RequestStatus: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(DependentObjectReference {
    api_version: String,
    kind: String,
    namespace: String,
    name: String,
    label_selector: Option<LabelSelector>,
});
implements!(DependentObjectReference: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(CustomizationSpec { target: CustomizationTarget, customizations: Customizations });
implements!(CustomizationSpec: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ResourceInterpreterCustomization { metadata: ObjectMeta, spec: CustomizationSpec });
implements!(
    ResourceInterpreterCustomization: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned, Resource,
    CustomResourceExt, HasSpec
);
const _: fn(&str, CustomizationSpec) -> ResourceInterpreterCustomization = ResourceInterpreterCustomization::new;

fields!(CustomizationTarget { api_version: String, kind: String });
implements!(CustomizationTarget: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(Customizations {
    retention: Option<Script>,
    replica_resource: Option<Script>,
    component_resource: Option<Script>,
    replica_revision: Option<Script>,
    status_reflection: Option<Script>,
    status_aggregation: Option<Script>,
    health_interpretation: Option<Script>,
    dependency_interpretation: Option<Script>,
});
implements!(Customizations: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);
const _: fn(&Customizations, Operation) -> Option<&Script> = Customizations::script;

fields!(Script { lua_script: String });
implements!(Script: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

variants!(Operation {
    InterpretReplica,
    InterpretComponent,
    ReviseReplica,
    Retain,
    InterpretStatus,
    InterpretHealth,
    AggregateStatus,
    InterpretDependency,
});
implements!(
    Operation: Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, DeserializeOwned, Display,
    FromStr
);
const _: [Operation; 8] = Operation::ALL;
const _: fn(Operation) -> &'static str = Operation::as_str;

implements!(UnknownOperation: Clone, Debug, PartialEq, Eq, Display, std::error::Error);

fields!(ResourceInterpreterWebhookConfiguration { metadata: ObjectMeta, webhooks: Vec<Webhook> });
implements!(
    ResourceInterpreterWebhookConfiguration: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned,
    k8s_openapi::Resource, k8s_openapi::Metadata
);
const _: fn() -> CustomResourceDefinition = ResourceInterpreterWebhookConfiguration::crd;

fields!(Webhook {
    name: String,
    client_config: ClientConfig,
    rules: Vec<WebhookRule>,
    timeout_seconds: Option<i32>,
    interpreter_context_versions: Vec<String>,
});
implements!(Webhook: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ClientConfig { url: Option<String>, service: Option<ServiceReference>, ca_bundle: String });
implements!(ClientConfig: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ServiceReference {
    namespace: String,
    name: String,
    path: Option<String>,
    port: Option<i32>,
});
implements!(ServiceReference: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(WebhookRule {
    operations: Vec<String>,
    api_groups: Vec<String>,
    api_versions: Vec<String>,
    kinds: Vec<String>,
});
implements!(WebhookRule: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

// The object's type is a parameter, so that a request can borrow it.
implements!(ResourceInterpreterContext<&'static Value>: Serialize, From<InterpreterRequest<&'static Value>>);
const _: fn(&str) -> Result<Operation, UnknownOperation> = str::parse;
