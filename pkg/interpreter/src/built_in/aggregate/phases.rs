//! Merges the statuses of Pods, volumes and volume claims, which are mainly a phase.

use keelson_core::object::{ObjectExt, size};
use serde_json::{Value, json};

use super::AggregationInput;

pub(super) fn volume(input: &AggregationInput<'_>, status: &mut Value) {
    status.set_at(&["phase"], first_phase(input, &["Failed", "Pending", "Available", "Bound", "Released"]));
}

pub(super) fn volume_claim(input: &AggregationInput<'_>, status: &mut Value) {
    status.set_at(&["phase"], first_phase(input, &["Lost", "Pending", "Bound"]));
}

pub(super) fn pod(input: &AggregationInput<'_>, status: &mut Value) {
    status.set_at(&["phase"], first_phase(input, &["Failed", "Pending", "Running", "Succeeded"]));
    for list in ["containerStatuses", "initContainerStatuses"] {
        let containers = input.reports.iter().flat_map(|report| {
            report.status.list_at(&[list]).iter().map(|container| container_status(report.cluster, container))
        });
        let permitted = containers.map(|container| {
            match input.template.entry_named(&["status", list], container.str_at(&["name"])) {
                Some(ended) if has_ended(input.template, ended) && container["state"]["terminated"].is_null() => {
                    ended.clone()
                }
                _ => container,
            }
        });
        status.set_or_omit_at(&[list], Value::from_iter(size::take_within(permitted, size::MAX_STATUS_BYTES / 2)));
    }
}

/// The first of `phases` that some copy is in. A copy in none of them, or with no report, is Pending.
fn first_phase(input: &AggregationInput<'_>, phases: &[&'static str]) -> &'static str {
    let rank = |phase: &str| phases.iter().position(|known| *known == phase);
    let ranks = input.reports.iter().filter_map(|report| rank(report.status.str_at(&["phase"])).or(rank("Pending")));
    ranks.min().map_or("Pending", |rank| phases[rank])
}

/// One container's status, named after its cluster. The hub tells containers apart by name. If copies shared a name, a
/// container that ended in one cluster and runs in another would look like a forbidden restart.
fn container_status(cluster: &str, container: &Value) -> Value {
    json!({
        "name": format!("{cluster}/{}", container.str_at(&["name"])),
        "ready": container["ready"] == true,
        "state": container["state"].as_object().cloned().unwrap_or_default(),
        "lastState": {},
        "restartCount": container.count_at(&["restartCount"]),
        "image": container.str_at(&["image"]),
        "imageID": "",
    })
}

/// Whether the container has ended for good. The hub then refuses a status in which it runs again, which is what a
/// recreated copy reports.
fn has_ended(pod: &Value, container: &Value) -> bool {
    let end = &container["state"]["terminated"];
    match pod.str_at(&["spec", "restartPolicy"]) {
        "Never" => end.is_object(),
        "OnFailure" => end.is_object() && end["exitCode"].is_zero_value(),
        _ => false,
    }
}
