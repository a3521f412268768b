use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Operation;

/// A kind, and the scripts that answer questions about it.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "config.karmada.io", version = "v1alpha1", kind = "ResourceInterpreterCustomization")]
#[kube(doc = "Lua scripts that interpret one kind.", derive = "Default", derive = "PartialEq")]
pub struct CustomizationSpec {
    /// The kind that the scripts interpret, at one version.
    pub target: CustomizationTarget,
    /// One script per operation. An operation with none is left to webhooks, and then to Keelson's own rules.
    pub customizations: Customizations,
}

/// The kind that the scripts interpret, at one version.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CustomizationTarget {
    /// The kind's API group and version.
    pub api_version: String,
    /// The kind's name.
    pub kind: String,
}

/// One script per operation. An operation with none is left to webhooks, and then to Keelson's own rules.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Customizations {
    /// Defines Retain(desired, observed), which returns desired with the fields that belong to the member.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retention: Option<Script>,
    /// Defines GetReplicas(object), which returns the count and what one replica needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica_resource: Option<Script>,
    /// Defines GetComponents(object), which returns a name, a count and the needs of each pod template.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub component_resource: Option<Script>,
    /// Defines ReviseReplica(object, replicas), which returns the object asking for that many.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica_revision: Option<Script>,
    /// Defines ReflectStatus(copy), which returns the part of the status that goes to the hub.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_reflection: Option<Script>,
    /// Defines AggregateStatus(template, items), which returns the template with its new status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_aggregation: Option<Script>,
    /// Defines InterpretHealth(copy), which returns a boolean.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health_interpretation: Option<Script>,
    /// Defines GetDependencies(object), which returns references to the objects that must go with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dependency_interpretation: Option<Script>,
}

impl Customizations {
    /// The script for an operation, if there is one.
    pub fn script(&self, operation: Operation) -> Option<&Script> {
        match operation {
            Operation::InterpretReplica => &self.replica_resource,
            Operation::InterpretComponent => &self.component_resource,
            Operation::ReviseReplica => &self.replica_revision,
            Operation::Retain => &self.retention,
            Operation::InterpretStatus => &self.status_reflection,
            Operation::InterpretHealth => &self.health_interpretation,
            Operation::AggregateStatus => &self.status_aggregation,
            Operation::InterpretDependency => &self.dependency_interpretation,
        }
        .as_ref()
    }
}

/// A script that defines the function for one operation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Script {
    /// Lua 5.1 source.
    pub lua_script: String,
}
