//! `keelson.dev/v1alpha1`: changes that reach a fleet in stages.
//!
//! The [`RolloutStrategy`] here has only the basic fields, and can't gain any without breaking programs that construct it.
//! [`crate::strategy`] has the same kind with all of them. Use that one to read a strategy and write it back.

use std::borrow::Cow;

use kube::CustomResource;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::{meta::RawJson, policy::ClusterAffinity};

/// The order in which clusters take a change, and what happens when it fails.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "keelson.dev", version = "v1alpha1", kind = "RolloutStrategy", derive = "PartialEq")]
#[kube(doc = "Stages for the changes of each policy that names it in its keelson.dev/rollout-strategy annotation.")]
#[serde(rename_all = "camelCase")]
pub struct StrategySpec {
    /// A cluster belongs to the first stage that selects it. Those that none selects go last, on the last stage's terms.
    #[schemars(length(min = 1, max = 32))]
    pub stages: Vec<Stage>,
    /// How long a cluster's new copy may be unhealthy before the cluster has failed.
    #[serde(default = "default_deadline")]
    #[schemars(range(min = 1))]
    pub progress_deadline_seconds: i32,
    /// How many clusters may fail before the rollout does: a number, or a share of all its clusters. Unset means none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_failures: Option<Amount>,
    /// Pause leaves every cluster as it is. Rollback returns them all to the revision before.
    #[serde(default)]
    pub on_failure: OnFailure,
}

pub(crate) fn default_deadline() -> i32 {
    600
}

/// A set of clusters that take a change together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stage {
    /// The stage's name: lowercase letters, digits and dashes.
    #[schemars(length(min = 1, max = 63))]
    pub name: String,
    /// Unset means every cluster that no earlier stage has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clusters: Option<ClusterAffinity>,
    /// How many of its clusters update or soak at once: a number, or a share of the stage. Unset means all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_concurrency: Option<Amount>,
    /// Whether the stage waits for `keelson rollout approve` before it starts.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub approval: bool,
    /// How long a cluster's new copy must stay healthy to pass.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    #[schemars(range(min = 0))]
    pub soak_seconds: i32,
}

/// What a rollout does when too many clusters fail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum OnFailure {
    /// Every cluster stays as it is.
    #[default]
    Pause,
    /// Every cluster returns to the revision before.
    Rollback,
}

/// A number of clusters, or a percentage such as `25%`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Amount {
    /// A number of clusters.
    Count(i64),
    /// A percentage, with its `%`.
    Share(String),
}

impl Amount {
    /// This amount of `whole` clusters, rounded down. `None` for a negative number, or for text that is no percentage
    /// from 0 to 100.
    pub fn of(&self, whole: usize) -> Option<usize> {
        match self {
            Self::Count(count) => (*count).try_into().ok(),
            Self::Share(text) => {
                let percent: usize = text.strip_suffix('%')?.parse().ok()?;
                (percent <= 100).then(|| whole * percent / 100)
            }
        }
    }
}

impl JsonSchema for Amount {
    fn schema_name() -> Cow<'static, str> {
        "Amount".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"x-kubernetes-int-or-string": true, "minimum": 0, "pattern": "^(100|[1-9]?[0-9])%$"})
    }
}

/// A template and its override policies, as they were at one time.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "keelson.dev", version = "v1alpha1", kind = "RolloutRevision", namespaced, derive = "PartialEq")]
#[kube(doc = "What clusters run while they wait for their stage, and return to in a rollback. The manager writes it.")]
#[serde(rename_all = "camelCase")]
pub struct RevisionSpec {
    /// The template, without its status.
    pub template: RawJson,
    /// The template's replicas are zero, and each cluster's current count takes their place.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub sizeless: bool,
    /// The override policies that could apply to the template.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<RawJson>,
}
