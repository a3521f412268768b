//! What earlier decisions leave behind for later ones.
//!
//! Karmada keeps this in the binding's status, which is written after the clusters and can be lost in a crash. So it
//! also goes into annotations, in the same write as the clusters, and the status follows them.

use keelson_api::{keys::annotation, meta::Time, work::ResourceBinding};

use crate::object::meta::MetaExt;

fn last_scheduled(binding: &ResourceBinding) -> Option<Time> {
    binding.status.as_ref()?.last_scheduled_time
}

fn spell(time: Option<Time>) -> String {
    time.map(|time| time.timestamp().to_string()).unwrap_or_default()
}

/// The entry of `clusterAffinities` that the binding's clusters are from. Empty if there is none yet.
pub fn group_in_use(binding: &ResourceBinding) -> &str {
    let noted = binding.metadata.annotation(annotation::AFFINITY_GROUP).and_then(|note| note.rsplit_once('@'));
    match noted {
        // Once any scheduler has reported again, the status is the later word.
        Some((group, since)) if since == spell(last_scheduled(binding)) => group,
        _ => binding.status.as_ref().map_or("", |status| &status.scheduler_observing_affinity_name),
    }
}

pub(super) fn note_group(binding: &ResourceBinding, group: &str) -> (&'static str, String) {
    (annotation::AFFINITY_GROUP, format!("{group}@{}", spell(last_scheduled(binding))))
}

/// Whether `rescheduleTriggeredAt` has yet to be acted on.
pub(super) fn is_reschedule_owed(binding: &ResourceBinding) -> bool {
    let asked = binding.spec.reschedule_triggered_at;
    asked > last_scheduled(binding) && binding.metadata.annotation(annotation::RESCHEDULED_FOR) != Some(&spell(asked))
}

pub(super) fn note_reschedule(binding: &ResourceBinding) -> (&'static str, String) {
    (annotation::RESCHEDULED_FOR, spell(binding.spec.reschedule_triggered_at))
}
