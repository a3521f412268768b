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

/// Lets the Ready condition flip only once the findings have said so for a threshold's length.
#[derive(Default)]
pub(super) struct ReadyDebouncer {
    /// What the findings say against the condition, and since when.
    dissent: Option<(ConditionStatus, Instant)>,
}

impl ReadyDebouncer {
    /// `started` is when the examination began.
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
        // A cluster that has never answered, or that nobody was watching, has no past to steady it against.
        let known = status.conditions.get(READY).filter(|known| known.status != ConditionStatus::Unknown);
        let dissents = !status.kubernetes_version.is_empty() && known.is_some_and(|known| known.status != ready.status);
        let continued = self.dissent.filter(|&(said, _)| said == ready.status);
        self.dissent = dissents.then(|| continued.unwrap_or((ready.status, started)));
        if self.dissent.is_some_and(|(_, since)| since.elapsed() < threshold) {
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

/// The condition is there only while it is False. A failure shorter than `patience` changes nothing.
pub(super) fn set_complete_watches(status: &mut ClusterStatus, broken: &[BrokenWatch], patience: Duration) {
    let lasting = broken.iter().filter(|watch| watch.since.elapsed() >= patience);
    let causes: Vec<_> = lasting.map(|watch| format!("{} ({})", watch.kind, watch.cause)).collect();
    if broken.is_empty() {
        status.conditions.remove(COMPLETE_WATCHES);
    } else if !causes.is_empty() {
        let message =
            format!("What is known of these kinds may be stale, as they can't be watched: {}.", causes.join(", "));
        status.conditions.set(Condition::new(COMPLETE_WATCHES, false, "WatchFailed", message), Time::now());
    }
}

/// A group that can't be read keeps its last known kinds: gone from the list, it would look uninstalled.
fn list_apis(status: &mut ClusterStatus, catalog: Option<&Catalog>) {
    let incomplete = |reason, message: String| Condition::new(COMPLETE_API_ENABLEMENTS, false, reason, message);
    let Some(catalog) = catalog else {
        let reason = if status.api_enablements.is_empty() { "Empty" } else { "Partial" };
        return status
            .conditions
            .set(incomplete(reason, "Discovery failed, so the list is the last one known.".into()), Time::now());
    };
    let known = std::mem::take(&mut status.api_enablements);
    for version in catalog.versions() {
        let last = known.iter().find(|it| !version.readable && it.group_version == version.api_version).cloned();
        let kinds = version
            .kinds
            .iter()
            .map(|it| ServedResource { name: it.resource.plural.clone(), kind: it.resource.kind.clone() });
        let mut listed = last.unwrap_or_else(|| ApiEnablement {
            group_version: version.api_version.clone(),
            resources: kinds.collect(),
        });
        listed.resources.sort_by(|a, b| a.name.cmp(&b.name));
        status.api_enablements.push(listed);
    }
    status.api_enablements.sort_by(|a, b| a.group_version.cmp(&b.group_version));
    let unreadable: Vec<&str> =
        catalog.versions().filter(|it| !it.readable).map(|it| it.api_version.as_str()).collect();
    match unreadable.is_empty() {
        true => status.conditions.set_unless_equivalent(
            Condition::new(COMPLETE_API_ENABLEMENTS, true, "Complete", "Every API group was read."),
            Time::now(),
        ),
        false => status
            .conditions
            .set(incomplete("Partial", format!("These can't be read: {}.", unreadable.join(", "))), Time::now()),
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
        let (mut reporter, mut status, mut seen) = (ReadyDebouncer::default(), ClusterStatus::default(), String::new());
        for answer in "-+--+---+-++".chars() {
            let result = match answer {
                '+' => ProbeResult::Healthy { version: Some("v1".into()), catalog: None },
                _ => keelson_members::AccessError::IdTimeout.into(),
            };
            status = reporter.status(status, &result, Instant::now(), &timing);
            seen.push(if status.conditions.is_true(READY) { '+' } else { '-' });
            tokio::time::sleep(Duration::from_secs(10)).await;
        }
        assert_eq!(seen, "-++++++----+");
    }

    #[test]
    fn unknown_and_a_stranger_wait_for_no_threshold() {
        let mut status = ClusterStatus { kubernetes_version: "v1".into(), ..Default::default() };
        status.conditions.set(Condition::new(READY, ConditionStatus::Unknown, "", ""), Time::now());
        let report =
            |status, result| ReadyDebouncer::default().status(status, &result, Instant::now(), &Default::default());
        let status = report(status, ProbeResult::Healthy { version: None, catalog: None });
        assert!(status.conditions.is_true(READY));
        assert!(!report(status, ProbeResult::WrongCluster { message: String::new() }).conditions.is_true(READY));
    }
}
