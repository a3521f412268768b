//! `keelson.dev/v1alpha1`: commands for a rollout, from people who may not write its binding.
//!
//! RBAC goes by kind, so an approval has a kind of its own. The manager answers each in its status, and deletes it an hour
//! later.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Lets one stage of one revision start.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "keelson.dev", version = "v1alpha1", kind = "RolloutApproval", namespaced, status = "RequestStatus")]
#[kube(doc = "Approves a stage of a rollout.", derive = "PartialEq")]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ApprovalSpec {
    /// The object on which the rollout is recorded.
    pub owner: RolloutOwner,
    /// The revision that the rollout must still have as its target.
    pub revision: String,
    /// The stage's name.
    pub stage: String,
    /// The user's own name, as `kubectl auth whoami` gives it.
    #[schemars(length(min = 1, max = 512))]
    pub approver: String,
}

/// Steers a rollout in any way but approving it.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "keelson.dev", version = "v1alpha1", kind = "RolloutRequest", namespaced, status = "RequestStatus")]
#[kube(doc = "Pauses, resumes or undoes a rollout, or defers a cluster.", derive = "PartialEq")]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RequestSpec {
    /// The object on which the rollout is recorded.
    pub owner: RolloutOwner,
    /// The revision that the rollout must still have as its target.
    pub revision: String,
    /// What to do.
    pub action: RolloutAction,
    /// The cluster to defer.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub cluster: String,
}

/// An object in the request's own namespace. A request for a ClusterResourceBinding goes in the system namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RolloutOwner {
    /// Its kind.
    pub kind: OwnerKind,
    /// Its name.
    pub name: String,
}

/// The kinds on which rollouts are recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum OwnerKind {
    /// A workload's.
    #[default]
    ResourceBinding,
    /// A cluster-scoped template's.
    ClusterResourceBinding,
    /// A policy's.
    Release,
}

/// As the subcommands of `keelson rollout`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum RolloutAction {
    /// No further cluster starts.
    #[default]
    Pause,
    /// Ends a pause, or tries again after a failure.
    Resume,
    /// Every cluster returns to the revision before.
    Undo,
    /// Goes on without a cluster that is out of service.
    Defer,
}

/// The manager's answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RequestStatus {
    /// What came of it.
    pub outcome: RequestOutcome,
    /// Why it was refused.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
}

impl RequestStatus {
    /// An answer with that outcome.
    pub fn new(outcome: RequestOutcome, message: impl Into<String>) -> Self {
        Self { outcome, message: message.into() }
    }
}

/// What came of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum RequestOutcome {
    /// It changed the rollout.
    Done,
    /// The rollout was that way already.
    Unchanged,
    /// It had no effect.
    Refused,
}
