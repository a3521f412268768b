use kube::CustomResource;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ClusterAffinity, ResourceSelector};
use crate::meta::StringMap;

/// Which objects are edited, for which clusters, and how.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "policy.karmada.io", version = "v1alpha1", kind = "OverridePolicy", namespaced)]
#[kube(doc = "Edits objects of its own namespace on their way to members.", derive = "Default", derive = "PartialEq")]
#[serde(rename_all = "camelCase")]
pub struct OverrideSpec {
    /// Empty selects every object.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resource_selectors: Vec<ResourceSelector>,
    /// Applied in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub override_rules: Vec<OverrideRule>,
    /// With overriders, the older form of a single rule. Excludes overrideRules.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_cluster: Option<ClusterAffinity>,
    /// With targetCluster, the older form of a single rule. Excludes overrideRules.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub overriders: Overriders,
}

/// Which objects are edited, for which clusters, and how.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "policy.karmada.io", version = "v1alpha1", kind = "ClusterOverridePolicy")]
#[kube(doc = "Edits any object on its way to members, before the namespaced override policies do.")]
#[kube(derive = "Default", derive = "PartialEq")]
#[serde(transparent)]
pub struct ClusterOverrideSpec(pub OverrideSpec);

/// Edits for some clusters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OverrideRule {
    /// Unset means every cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_cluster: Option<ClusterAffinity>,
    /// Edits, applied in this order: image, command, args, labels, annotations, field, plaintext.
    pub overriders: Overriders,
}

/// Edits, applied in this order: image, command, args, labels, annotations, field, plaintext.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Overriders {
    /// JSON Patch operations on the object.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub plaintext: Vec<PlaintextOverrider>,
    /// Edits of image references.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub image_overrider: Vec<ImageOverrider>,
    /// Edits of containers' commands.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub command_overrider: Vec<CommandArgsOverrider>,
    /// Edits of containers' args.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args_overrider: Vec<CommandArgsOverrider>,
    /// Edits of the object's labels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels_overrider: Vec<MetadataOverrider>,
    /// Edits of the object's annotations.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub annotations_overrider: Vec<MetadataOverrider>,
    /// Edits of JSON or YAML documents that the object holds in strings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub field_overrider: Vec<FieldOverrider>,
}

/// What an edit does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Operator {
    /// Adds the value.
    Add,
    /// Removes what is there.
    Remove,
    /// Puts the value in place of what is there.
    Replace,
}

/// What an edit does to a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ListOperator {
    /// Appends the items.
    Add,
    /// Drops every item that equals one of these.
    Remove,
}

/// One JSON Patch operation on the object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlaintextOverrider {
    /// A JSON Pointer.
    pub path: String,
    /// What is done at the path.
    pub operator: Operator,
    /// The value for add and replace.
    #[schemars(schema_with = "any_json")]
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub value: Value,
}

/// Edits one part of an image reference.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImageOverrider {
    /// Unset means every container of a Pod, Deployment, ReplicaSet, DaemonSet, StatefulSet or Job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predicate: Option<ImagePredicate>,
    /// The part of the reference to edit.
    pub component: ImageComponent,
    /// Whether the value is appended to that part or replaces it, or the part is removed.
    pub operator: Operator,
    /// The text for add and replace.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub value: String,
}

/// Says where in an object the image is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImagePredicate {
    /// A JSON Pointer to the image.
    pub path: String,
}

/// A part of an image reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ImageComponent {
    /// The host, with any port.
    Registry,
    /// The path between the registry and the tag.
    Repository,
    /// The tag or the digest.
    Tag,
}

/// Appends items to a container's command or args, or drops the equal ones.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandArgsOverrider {
    /// The container to edit.
    pub container_name: String,
    /// Whether the items are appended or dropped.
    pub operator: ListOperator,
    /// The items.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub value: Vec<String>,
}

/// Edits labels or annotations. Replace and remove skip absent keys.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MetadataOverrider {
    /// What is done with each key.
    pub operator: Operator,
    /// The keys and their values. Remove ignores the values.
    pub value: StringMap,
}

/// Edits a JSON or YAML document that the object holds in a string.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FieldOverrider {
    /// A JSON Pointer to the string.
    pub field_path: String,
    /// Excludes yaml.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub json: Vec<DocumentPatch>,
    /// Excludes json.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub yaml: Vec<DocumentPatch>,
}

/// One JSON Patch operation on an embedded document.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DocumentPatch {
    /// A JSON Pointer into the document.
    pub sub_path: String,
    /// What is done at the path.
    pub operator: Operator,
    /// The value for add and replace.
    #[schemars(schema_with = "any_json")]
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub value: Value,
}

fn any_json(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"x-kubernetes-preserve-unknown-fields": true})
}
