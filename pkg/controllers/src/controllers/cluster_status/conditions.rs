//! Turns what a probe found into a Cluster's status.

use std::time::Duration;

use keelson_api::{
    cluster::{ApiEnablement, COMPLETE_API_ENABLEMENTS, COMPLETE_WATCHES, ClusterStatus, READY, ServedResource},
    meta::{Condition, ConditionStatus, Time},
};
use keelson_members::ProbeResult;
use keelson_runtime::{client::BrokenWatch, discovery::Catalog};
use tokio::time::Instant;

use crate::ClusterTiming;

/// Lets the Ready condition flip only after the probes have disagreed with it for the whole success or failure
/// threshold.
#[derive(Default)]
pub(super) struct ReadyDebouncer {
    /// The status that the probes report while it differs from the condition's, and when they first reported it.
    pending_flip: Option<(ConditionStatus, Instant)>,
}

impl ReadyDebouncer {
    /// Returns `status` updated with a probe's result. `started` is when that probe began.
    pub(super) fn status(
        &mut self,
        mut status: ClusterStatus,
        result: &ProbeResult,
        started: Instant,
        timing: &ClusterTiming,
    ) -> ClusterStatus {
        let (ready, threshold) = match result {
            ProbeResult::Healthy { .. } => {
                (Condition::new(READY, true, "ClusterReady", "The API server answers."), timing.success_threshold)
            }
            ProbeResult::Unhealthy { reason, message } => {
                (Condition::new(READY, false, reason, message), timing.failure_threshold)
            }
            ProbeResult::WrongCluster { message } => {
                (Condition::new(READY, false, "ClusterIDMismatch", message), Duration::ZERO)
            }
        };
        // No threshold applies to a cluster that has never answered, or whose condition is Unknown.
        let known = status.conditions.get(READY).filter(|known| known.status != ConditionStatus::Unknown);
        let has_answered = !status.kubernetes_version.is_empty();
        let would_flip = has_answered && known.is_some_and(|known| known.status != ready.status);
        if !would_flip {
            self.pending_flip = None;
        } else if self.pending_flip.is_none_or(|(pending, _)| pending != ready.status) {
            self.pending_flip = Some((ready.status, started));
        }
        if self.pending_flip.is_some_and(|(_, since)| since.elapsed() < threshold) {
            return status;
        }
        match result {
            ProbeResult::Unhealthy { .. } | ProbeResult::WrongCluster { .. } => {
                status.conditions.set(ready, Time::now())
            }
            ProbeResult::Healthy { version, catalog } => {
                status.conditions.set_unless_equivalent(ready, Time::now());
                if let Some(version) = version {
                    status.kubernetes_version.clone_from(version);
                }
                list_apis(&mut status, catalog.as_deref());
            }
        }
        status
    }
}

/// Sets the CompleteWatches condition to False once a watch has been broken for `threshold`, and removes it when none
/// is broken.
pub(super) fn set_complete_watches(status: &mut ClusterStatus, broken: &[BrokenWatch], threshold: Duration) {
    let lasting = broken.iter().filter(|watch| watch.since.elapsed() >= threshold);
    let causes: Vec<_> = lasting.map(|watch| format!("{} ({})", watch.kind, watch.cause)).collect();
    if broken.is_empty() {
        status.conditions.remove(COMPLETE_WATCHES);
    } else if !causes.is_empty() {
        let message =
            format!("What is known of these kinds may be stale, as they can't be watched: {}.", causes.join(", "));
        status.conditions.set(Condition::new(COMPLETE_WATCHES, false, "WatchFailed", message), Time::now());
    }
}

/// Updates `apiEnablements` from discovery. A group that can't be read keeps its last known kinds, because it would
/// otherwise look uninstalled.
fn list_apis(status: &mut ClusterStatus, catalog: Option<&Catalog>) {
    let incomplete = |reason, message: String| Condition::new(COMPLETE_API_ENABLEMENTS, false, reason, message);
    let Some(catalog) = catalog else {
        let reason = if status.api_enablements.is_empty() { "Empty" } else { "Partial" };
        let condition = incomplete(reason, "Discovery failed, so the list is the last one known.".into());
        status.conditions.set(condition, Time::now());
        return;
    };
    let known = std::mem::take(&mut status.api_enablements);
    for version in catalog.versions() {
        let last = known.iter().find(|api| !version.readable && api.group_version == version.api_version).cloned();
        let kinds = version
            .kinds
            .iter()
            .map(|served| ServedResource { name: served.resource.plural.clone(), kind: served.resource.kind.clone() });
        let mut listed = last.unwrap_or_else(|| ApiEnablement {
            group_version: version.api_version.clone(),
            resources: kinds.collect(),
        });
        listed.resources.sort_by(|a, b| a.name.cmp(&b.name));
        status.api_enablements.push(listed);
    }
    status.api_enablements.sort_by(|a, b| a.group_version.cmp(&b.group_version));
    let unreadable: Vec<&str> =
        catalog.versions().filter(|version| !version.readable).map(|version| version.api_version.as_str()).collect();
    if unreadable.is_empty() {
        let condition = Condition::new(COMPLETE_API_ENABLEMENTS, true, "Complete", "Every API group was read.");
        status.conditions.set_unless_equivalent(condition, Time::now());
    } else {
        let condition = incomplete("Partial", format!("These can't be read: {}.", unreadable.join(", ")));
        status.conditions.set(condition, Time::now());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn ready_flips_only_after_an_unbroken_threshold() {
        let timing = ClusterTiming {
            success_threshold: Duration::from_secs(10),
            failure_threshold: Duration::from_secs(20),
            ..Default::default()
        };
        let mut debouncer = ReadyDebouncer::default();
        let mut status = ClusterStatus::default();
        let mut seen = String::new();
        for answer in "-+--+---+-++".chars() {
            let result = match answer {
                '+' => ProbeResult::Healthy { version: Some("v1".into()), catalog: None },
                _ => keelson_members::AccessError::IdTimeout.into(),
            };
            status = debouncer.status(status, &result, Instant::now(), &timing);
            seen.push(if status.conditions.is_true(READY) { '+' } else { '-' });
            tokio::time::sleep(Duration::from_secs(10)).await;
        }
        assert_eq!(seen, "-++++++----+");
    }

    #[test]
    fn no_threshold_applies_after_unknown_or_to_a_wrong_cluster() {
        let mut status = ClusterStatus { kubernetes_version: "v1".into(), ..Default::default() };
        status.conditions.set(Condition::new(READY, ConditionStatus::Unknown, "", ""), Time::now());
        let report =
            |status, result| ReadyDebouncer::default().status(status, &result, Instant::now(), &Default::default());
        let status = report(status, ProbeResult::Healthy { version: None, catalog: None });
        assert!(status.conditions.is_true(READY));
        assert!(!report(status, ProbeResult::WrongCluster { message: String::new() }).conditions.is_true(READY));
    }
}
