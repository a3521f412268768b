//! Takes what is ready out of the last report of a cluster that no longer answers.

use keelson_api::meta::RawJson;
use serde_json::Value;

use crate::object::ObjectExt;

/// The counters by which built-in and well-known kinds say how much of them is serving.
const READY_COUNTERS: [&str; 13] = [
    "readyReplicas",
    "availableReplicas",
    "updatedReadyReplicas",
    "updatedAvailableReplicas",
    "numberReady",
    "numberAvailable",
    "readyPods",
    "updatedReadyPods",
    "currentHealthy",
    "disruptionsAllowed",
    "readyWorkerReplicas",
    "availableWorkerReplicas",
    "numServeEndpoints",
];

/// The counters of what is unavailable, each with the counter whose pods move to it.
const UNAVAILABLE_COUNTERS: [(&str, &str); 2] =
    [("unavailableReplicas", "availableReplicas"), ("numberUnavailable", "numberAvailable")];

/// The status with nothing ready. Its other counts stay: those pods may well exist.
pub(super) fn with_nothing_ready(reported: &RawJson) -> RawJson {
    let Ok(mut status) = reported.parse::<Value>() else { return reported.clone() };
    for (unavailable, available) in UNAVAILABLE_COUNTERS {
        let lost = status.count_at(&[available]);
        if lost > 0 {
            status.set_at(&[unavailable], status.count_at(&[unavailable]).saturating_add(lost));
        }
    }
    for counter in READY_COUNTERS {
        if status[counter].is_number() {
            status.set_at(&[counter], 0);
        }
    }
    for container in status.list_at_mut(&["containerStatuses"]) {
        container.set_at(&["ready"], false);
    }
    RawJson::from(&status)
}
