//! The counters in each kind's status, which are reflected from copies and added up on the template.

use keelson_core::object::ObjectExt;
use serde_json::Value;

use super::kind::Kind;

/// One integer field of a status, such as `readyReplicas`.
pub(crate) struct Counter {
    pub(crate) field: &'static str,
    pub(super) role: CounterRole,
    /// Whether an API server returns the field even when it is zero.
    required: bool,
}

/// What a counter counts, which decides how the values of several copies are combined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CounterRole {
    /// Every pod, old or new.
    Total,
    /// The pods of the latest spec.
    Updated,
    /// The pods that have reached some other stage of a rollout.
    Progress,
    /// A counter that is no measure of a rollout's progress.
    Other,
}

impl Counter {
    pub(super) fn write(&self, status: &mut Value, count: i32) {
        if self.required {
            status.set_at(&[self.field], count);
        } else {
            status.set_or_omit_at(&[self.field], count);
        }
    }
}

pub(crate) const fn required(field: &'static str, role: CounterRole) -> Counter {
    Counter { field, role, required: true }
}

pub(crate) const fn optional(field: &'static str, role: CounterRole) -> Counter {
    Counter { field, role, required: false }
}

const DEPLOYMENT: &[Counter] = &[
    optional("replicas", CounterRole::Total),
    optional("updatedReplicas", CounterRole::Updated),
    optional("readyReplicas", CounterRole::Progress),
    optional("availableReplicas", CounterRole::Progress),
    optional("unavailableReplicas", CounterRole::Other),
];

const REPLICA_SET: &[Counter] = &[
    required("replicas", CounterRole::Total),
    optional("fullyLabeledReplicas", CounterRole::Progress),
    optional("readyReplicas", CounterRole::Progress),
    optional("availableReplicas", CounterRole::Progress),
];

const STATEFUL_SET: &[Counter] = &[
    required("replicas", CounterRole::Total),
    optional("updatedReplicas", CounterRole::Updated),
    optional("currentReplicas", CounterRole::Progress),
    optional("readyReplicas", CounterRole::Progress),
    required("availableReplicas", CounterRole::Progress),
];

const DAEMON_SET: &[Counter] = &[
    required("desiredNumberScheduled", CounterRole::Total),
    optional("updatedNumberScheduled", CounterRole::Updated),
    required("currentNumberScheduled", CounterRole::Progress),
    required("numberReady", CounterRole::Progress),
    optional("numberAvailable", CounterRole::Progress),
    optional("numberUnavailable", CounterRole::Other),
    required("numberMisscheduled", CounterRole::Other),
];

const DISRUPTION_BUDGET: &[Counter] = &[
    required("expectedPods", CounterRole::Other),
    required("desiredHealthy", CounterRole::Other),
    required("currentHealthy", CounterRole::Other),
    required("disruptionsAllowed", CounterRole::Other),
];

const AUTOSCALER: &[Counter] =
    &[optional("currentReplicas", CounterRole::Other), required("desiredReplicas", CounterRole::Other)];

const JOB: &[Counter] = &[
    optional("active", CounterRole::Other),
    optional("succeeded", CounterRole::Other),
    optional("failed", CounterRole::Other),
];

pub(super) fn counters_of(kind: Kind) -> &'static [Counter] {
    match kind {
        Kind::Deployment => DEPLOYMENT,
        Kind::ReplicaSet => REPLICA_SET,
        Kind::StatefulSet => STATEFUL_SET,
        Kind::DaemonSet => DAEMON_SET,
        Kind::PodDisruptionBudget => DISRUPTION_BUDGET,
        Kind::HorizontalPodAutoscaler => AUTOSCALER,
        Kind::Job => JOB,
        _ => &[],
    }
}
