//! The counters in each kind's status, which are reflected from copies and added up on the template.

use keelson_core::object::ObjectExt;
use serde_json::Value;

use super::kind::Kind;

pub(crate) struct Count {
    pub(crate) field: &'static str,
    pub(super) role: Role,
    /// Whether an API server prints it when it is zero.
    required: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// Every pod, old or new.
    Total,
    /// The pods of the latest spec.
    Updated,
    /// The pods that have reached some other stage of a rollout.
    Progress,
    Other,
}

impl Count {
    pub(super) fn write(&self, status: &mut Value, count: i32) {
        if self.required {
            status.set_at(&[self.field], count);
        } else {
            status.set_or_omit_at(&[self.field], count);
        }
    }
}

pub(crate) const fn required(field: &'static str, role: Role) -> Count {
    Count { field, role, required: true }
}

pub(crate) const fn optional(field: &'static str, role: Role) -> Count {
    Count { field, role, required: false }
}

const DEPLOYMENT: &[Count] = &[
    optional("replicas", Role::Total),
    optional("updatedReplicas", Role::Updated),
    optional("readyReplicas", Role::Progress),
    optional("availableReplicas", Role::Progress),
    optional("unavailableReplicas", Role::Other),
];

const REPLICA_SET: &[Count] = &[
    required("replicas", Role::Total),
    optional("fullyLabeledReplicas", Role::Progress),
    optional("readyReplicas", Role::Progress),
    optional("availableReplicas", Role::Progress),
];

const STATEFUL_SET: &[Count] = &[
    required("replicas", Role::Total),
    optional("updatedReplicas", Role::Updated),
    optional("currentReplicas", Role::Progress),
    optional("readyReplicas", Role::Progress),
    required("availableReplicas", Role::Progress),
];

const DAEMON_SET: &[Count] = &[
    required("desiredNumberScheduled", Role::Total),
    optional("updatedNumberScheduled", Role::Updated),
    required("currentNumberScheduled", Role::Progress),
    required("numberReady", Role::Progress),
    optional("numberAvailable", Role::Progress),
    optional("numberUnavailable", Role::Other),
    required("numberMisscheduled", Role::Other),
];

const DISRUPTION_BUDGET: &[Count] = &[
    required("expectedPods", Role::Other),
    required("desiredHealthy", Role::Other),
    required("currentHealthy", Role::Other),
    required("disruptionsAllowed", Role::Other),
];

const AUTOSCALER: &[Count] = &[optional("currentReplicas", Role::Other), required("desiredReplicas", Role::Other)];

const JOB: &[Count] =
    &[optional("active", Role::Other), optional("succeeded", Role::Other), optional("failed", Role::Other)];

pub(super) fn counts_of(kind: Kind) -> &'static [Count] {
    match kind {
        Kind::Deployment => DEPLOYMENT,
        Kind::ReplicaSet => REPLICA_SET,
        Kind::StatefulSet => STATEFUL_SET,
        Kind::DaemonSet => DAEMON_SET,
        Kind::DisruptionBudget => DISRUPTION_BUDGET,
        Kind::Autoscaler => AUTOSCALER,
        Kind::Job => JOB,
        _ => &[],
    }
}
