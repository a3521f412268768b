//! Records what is wrong with a policy as Warning events, and says when to look again.

use std::{collections::BTreeSet, time::Duration};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_core::admission::clusters_named;
use keelson_runtime::{controller::Requeue, events::Recorder};
use keelson_state::{
    HubView,
    events::{Audience, Event},
};
use serde::Serialize;

/// How old a policy must be before a missing reference is reported. A CRD or a Cluster that is applied together with
/// the policy exists by then.
pub(super) const SETTLING_TIME: Duration = Duration::from_secs(5);
/// Events expire, so a mistake that remains is reported again.
const REMINDER_PERIOD: Duration = Duration::from_secs(21 * 60);

/// An event's reason and message.
pub(super) type Warning = (&'static str, String);

/// Where one policy's warnings go.
pub(super) struct PolicyWarnings<'a> {
    pub(super) recorder: &'a Recorder,
    pub(super) source: &'static str,
    pub(super) audience: Audience,
    pub(super) policy: &'a ObjectMeta,
}

impl PolicyWarnings<'_> {
    /// Records `warnings`, and those of `missing` once the policy is older than [`SETTLING_TIME`]. Returns when to
    /// check again.
    pub(super) fn record(self, mut warnings: Vec<Warning>, missing: impl FnOnce() -> Vec<Warning>) -> Requeue {
        let created = self.policy.creation_timestamp.as_ref();
        let age = created.map(|created| jiff::Timestamp::now().duration_since(created.0).unsigned_abs());
        let settling = SETTLING_TIME.saturating_sub(age.unwrap_or_default());
        if settling.is_zero() {
            warnings.extend(missing());
        }
        for (reason, message) in &warnings {
            Event::warning(self.source, self.audience.clone(), reason, message).record(self.recorder);
        }
        if !settling.is_zero() {
            Requeue::After(settling)
        } else if warnings.is_empty() {
            Requeue::Never
        } else {
            Requeue::After(REMINDER_PERIOD)
        }
    }
}

pub(super) fn unknown_clusters(view: &dyn HubView, policy: &impl Serialize) -> Option<Warning> {
    let policy = serde_json::to_value(policy).ok()?;
    let mut unknown = clusters_named(&policy);
    unknown.retain(|reference| view.cluster(reference.named).is_none());
    let field = &unknown.first()?.field;
    let names: BTreeSet<_> = unknown.iter().map(|reference| reference.named).collect();
    let names = Vec::from_iter(names).join(", ");
    Some(("UnknownCluster", format!("No Cluster is named {names}. Correct {field}, or join the cluster.")))
}
