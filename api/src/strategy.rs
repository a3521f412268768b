//! `keelson.dev/v1alpha1`: RolloutStrategy with all its fields, and the Release that records a policy's rollout.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    meta::RawJson,
    policy::ClusterAffinity,
    rollout::{Amount, OnFailure, default_deadline},
};

/// The order in which clusters take a release, and what happens when it fails.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "keelson.dev", version = "v1alpha1", kind = "RolloutStrategy", derive = "PartialEq")]
#[kube(doc = "Stages for the changes of each policy that names it in its keelson.dev/rollout-strategy annotation.")]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StrategySpec {
    /// A cluster belongs to the first stage that selects it. Those that none selects go last, on the last stage's terms.
    #[schemars(length(min = 1, max = 32))]
    pub stages: Vec<Stage>,
    /// Workload makes a release of each object, with the ConfigMaps and Secrets that it names. Policy makes one release
    /// of all that a policy claims.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<ReleaseScope>,
    /// How long a release of several objects waits after an edit, for further edits to join it. Unset means 5.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 3600))]
    pub batch_seconds: Option<i32>,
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
    /// The rollout goes on without a cluster that is in one of these states. It catches up when it is back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub defer_clusters: Vec<Unavailability>,
}

/// Which objects advance, wait and roll back together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum ReleaseScope {
    /// One object, with the ConfigMaps and Secrets that it names.
    #[default]
    Workload,
    /// All that a policy claims, with the ConfigMaps and Secrets that those name.
    Policy,
}

/// Why a cluster is out of service.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Unavailability {
    /// It has the taint cluster.karmada.io/unschedulable.
    Cordoned,
    /// Its Ready condition is not True.
    NotReady,
}

/// A set of clusters that take a release together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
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
    /// A cluster starts only within one of these. With none, it starts at any time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub windows: Vec<Window>,
    /// An outside check that must pass just before each of the stage's clusters starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate: Option<Gate>,
}

/// A time of day, on some days of the week.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Window {
    /// The days on which it opens. Unset means every day.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub days: Vec<Day>,
    /// When it opens, as HH:MM.
    pub start: String,
    /// When it closes, as HH:MM. A time that is not after the start is on the next day.
    pub end: String,
    /// A name from the IANA database, such as Europe/Berlin. Unset means UTC.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub time_zone: String,
}

/// A day of the week.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Day {
    Mon,
    Tue,
    Wed,
    Thu,
    Fri,
    Sat,
    Sun,
}

/// An HTTP endpoint that says whether a rollout may go on. In `url` and `query`, ${namespace}, ${name}, ${revision} and
/// ${stage} are filled in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Gate {
    /// Without a query, the manager sends a GET here: 2xx passes, and 412 refuses. With one, this is Prometheus' address.
    pub url: String,
    /// A PromQL query. It passes if it has samples, and all are within `min` and `max`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub query: String,
    /// The least value of the query that passes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    /// The greatest value of the query that passes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
    /// A Secret of the type keelson.dev/gate-token, in the namespace karmada-cluster. Its key `token` is sent as a bearer token.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub token_secret_name: String,
}

/// How far the rollout of all that one policy claims has come.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "keelson.dev", version = "v1alpha1", kind = "Release", namespaced, derive = "PartialEq")]
#[kube(doc = "The rollout of a policy whose RolloutStrategy has the scope Policy. The manager writes it.")]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReleaseSpec {
    /// The phase, the revisions and each cluster's step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<RawJson>,
    /// The objects in each revision, and what each cluster runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<RawJson>,
}
