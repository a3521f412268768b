use k8s_openapi::{
    ClusterResourceScope, Metadata, Resource,
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::{CustomResourceExt, api::ObjectMeta};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer, ser::SerializeStruct};

/// Matches every operation, group, version or kind in a [`WebhookRule`].
pub const WILDCARD: &str = "*";

/// HTTPS servers that interpret kinds. This kind has no `spec`, so kube's derive can't generate it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct ResourceInterpreterWebhookConfiguration {
    /// The object's metadata.
    pub metadata: ObjectMeta,
    /// The servers, and what each is asked about.
    #[serde(default)]
    pub webhooks: Vec<Webhook>,
}

/// One server, and what it is asked about. Where several match, the least `<configuration>/<name>` is called.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Webhook {
    /// A qualified name, such as widgets.example.com.
    pub name: String,
    /// Where the server is, and who vouches for it.
    pub client_config: ClientConfig,
    /// The webhook is called when any of these matches.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<WebhookRule>,
    /// From 1 to 30. The default is 30.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<i32>,
    /// The versions of ResourceInterpreterContext that the server reads. It must list v1alpha1.
    pub interpreter_context_versions: Vec<String>,
}

/// Where the server is, and who vouches for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClientConfig {
    /// An https URL with no user, query or fragment. It is ignored when there is a service.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// A Service on the hub, whose address is found without DNS. The server's certificate must be for
    /// `<name>.<namespace>.svc`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service: Option<ServiceReference>,
    /// PEM certificates, in base64. With none, the system's roots are trusted.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(extend("format" = "byte"))]
    pub ca_bundle: String,
}

/// A Service on the hub, whose address is found without DNS. The server's certificate must be for
/// `<name>.<namespace>.svc`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ServiceReference {
    /// The Service's namespace.
    pub namespace: String,
    /// The Service's name.
    pub name: String,
    /// The URL path to which requests are sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// One of the Service's ports. The default is 443.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<i32>,
}

/// Matches when each of its lists holds the value, or an asterisk.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WebhookRule {
    /// InterpretReplica, InterpretComponent, ReviseReplica, Retain, InterpretStatus, InterpretHealth, AggregateStatus
    /// or InterpretDependency.
    pub operations: Vec<String>,
    /// The core group is the empty string.
    pub api_groups: Vec<String>,
    /// API versions without their group, such as v1.
    pub api_versions: Vec<String>,
    /// Kinds, such as Deployment.
    pub kinds: Vec<String>,
}

impl Resource for ResourceInterpreterWebhookConfiguration {
    const API_VERSION: &'static str = "config.karmada.io/v1alpha1";
    const GROUP: &'static str = "config.karmada.io";
    const KIND: &'static str = "ResourceInterpreterWebhookConfiguration";
    const VERSION: &'static str = "v1alpha1";
    const URL_PATH_SEGMENT: &'static str = "resourceinterpreterwebhookconfigurations";
    type Scope = ClusterResourceScope;
}

impl Metadata for ResourceInterpreterWebhookConfiguration {
    type Ty = ObjectMeta;

    fn metadata(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn metadata_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

impl Serialize for ResourceInterpreterWebhookConfiguration {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_struct(Self::KIND, 4)?;
        object.serialize_field("apiVersion", Self::API_VERSION)?;
        object.serialize_field("kind", Self::KIND)?;
        object.serialize_field("metadata", &self.metadata)?;
        object.serialize_field("webhooks", &self.webhooks)?;
        object.end()
    }
}

impl ResourceInterpreterWebhookConfiguration {
    /// The kind's CRD. It is derived from a private type that has a `spec`, whose schema then becomes the root.
    pub fn crd() -> CustomResourceDefinition {
        let mut crd = twin::Twin::crd();
        for root in crd.spec.versions.iter_mut().filter_map(|version| version.schema.as_mut()) {
            root.open_api_v3_schema = root.open_api_v3_schema.take().and_then(|root| root.properties?.remove("spec"));
        }
        crd
    }
}

mod twin {
    use kube::CustomResource;
    use schemars::JsonSchema;
    use serde::{Deserialize, Serialize};

    /// HTTPS servers that interpret kinds.
    #[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
    #[kube(group = "config.karmada.io", version = "v1alpha1", kind = "ResourceInterpreterWebhookConfiguration")]
    #[kube(root = "Twin")]
    pub(super) struct Fields {
        webhooks: Vec<super::Webhook>,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn webhooks_are_at_the_top_level() {
        let object = json!({
            "apiVersion": "config.karmada.io/v1alpha1", "kind": "ResourceInterpreterWebhookConfiguration",
            "metadata": {"name": "a"},
            "webhooks": [{"name": "b", "clientConfig": {"url": "https://c"}, "interpreterContextVersions": ["v1alpha1"]}],
        });
        let typed: ResourceInterpreterWebhookConfiguration = serde_json::from_value(object.clone()).unwrap();
        assert_eq!(serde_json::to_value(typed).unwrap(), object);

        let crd = serde_json::to_value(ResourceInterpreterWebhookConfiguration::crd()).unwrap();
        assert_eq!(crd["spec"]["names"]["plural"], ResourceInterpreterWebhookConfiguration::URL_PATH_SEGMENT);
        assert_eq!(crd["spec"]["scope"], "Cluster");
        let root = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        assert_eq!(root["required"], json!(["webhooks"]));
        assert_eq!(root["properties"]["webhooks"]["type"], "array");
    }
}
