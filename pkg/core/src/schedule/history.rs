//! What the scheduler remembers of earlier decisions: the affinity group in use, and the last reschedule.
//!
//! Karmada keeps this in the binding's status, which is written after the clusters and can be lost in a crash. So it
//! also goes into annotations, in the same write as the clusters, and the status follows them.

use keelson_api::{keys::annotation, meta::Time, work::ResourceBinding};

use crate::object::meta::MetaExt;

/// In place of a time, asks for a reschedule whatever the times say.
const REQUESTED: &str = "requested";

fn last_scheduled(binding: &ResourceBinding) -> Option<Time> {
    binding.status.as_ref()?.last_scheduled_time
}

fn format_time(time: Option<Time>) -> String {
    time.map(|time| time.timestamp().to_string()).unwrap_or_default()
}

/// The entry of `clusterAffinities` that the binding's clusters are from. Empty if there is none yet.
pub fn group_in_use(binding: &ResourceBinding) -> &str {
    let annotated = binding.metadata.annotation(annotation::AFFINITY_GROUP).and_then(|value| value.rsplit_once('@'));
    match annotated {
        // Once any scheduler has written the status again, the status is newer than the annotation.
        Some((group, since)) if since == format_time(last_scheduled(binding)) => group,
        _ => binding.status.as_ref().map_or("", |status| &status.scheduler_observing_affinity_name),
    }
}

pub(super) fn group_annotation(binding: &ResourceBinding, group: &str) -> (&'static str, String) {
    (annotation::AFFINITY_GROUP, format!("{group}@{}", format_time(last_scheduled(binding))))
}

/// Whether `rescheduleTriggeredAt` has yet to be acted on.
pub(super) fn is_reschedule_pending(binding: &ResourceBinding) -> bool {
    let triggered_at = binding.spec.reschedule_triggered_at;
    let done_for = binding.metadata.annotation(annotation::RESCHEDULED_FOR);
    done_for == Some(REQUESTED)
        || (triggered_at > last_scheduled(binding) && done_for != Some(&format_time(triggered_at)))
}

/// Times are in whole seconds, so a request can come after the last scheduling without being later.
pub(super) fn request_reschedule(binding: &mut ResourceBinding, at: Time) {
    binding.spec.reschedule_triggered_at = Some(at);
    binding.metadata.set_annotation(annotation::RESCHEDULED_FOR, Some(REQUESTED));
}

pub(super) fn reschedule_annotation(binding: &ResourceBinding) -> (&'static str, String) {
    (annotation::RESCHEDULED_FOR, format_time(binding.spec.reschedule_triggered_at))
}
