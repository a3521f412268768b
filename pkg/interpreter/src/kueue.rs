//! What a member's Kueue sets on the jobs that it queues, of whatever kind.

use keelson_core::object::ObjectExt;
use serde_json::Value;

const QUEUE_NAME: &str = "kueue.x-k8s.io/queue-name";
/// Where a job is held back. Kubeflow's kinds have it in their run policy.
const SUSPEND: [&[&str]; 2] = [&["spec", "suspend"], &["spec", "runPolicy", "suspend"]];
/// What Kueue adds to a Job when it admits it. Its pod template is immutable from then on.
const SET_ON_ADMISSION: [&[&str]; 5] = [
    &["spec", "template", "metadata", "labels"],
    &["spec", "template", "metadata", "annotations"],
    &["spec", "template", "spec", "nodeSelector"],
    &["spec", "template", "spec", "tolerations"],
    &["spec", "template", "spec", "schedulingGates"],
];
/// Lets Kueue admit a Job with a lower parallelism than it asks for.
const MIN_PARALLELISM: &str = "kueue.x-k8s.io/job-min-parallelism";

/// Leaves it to Kueue whether a queued job runs. The label counts on the copy too, since a namespace's default queue is
/// set by the member's admission.
pub(crate) fn retain(desired: &mut Value, observed: &Value) {
    // Kueue queues the Jobs of a CronJob, and `suspend` is the user's there.
    if desired.label(QUEUE_NAME).or(observed.label(QUEUE_NAME)).is_none() || desired.kind() == "CronJob" {
        return;
    }
    let mut paths = SUSPEND.to_vec();
    if desired.group_kind() == ("batch", "Job") {
        paths.extend(SET_ON_ADMISSION);
        paths.extend(observed.annotation(MIN_PARALLELISM).map(|_| &["spec", "parallelism"][..]));
    }
    for path in paths.into_iter().filter(|path| !observed.at(path).is_null()) {
        desired.set_at(path, observed.at(path).clone());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_queued_job_is_neither_started_nor_stopped_by_the_hub() {
        let job = |labels: &Value, spec: Value| json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"labels": labels}, "spec": spec});
        let admitted = json!({"suspend": false, "template": {"spec": {"nodeSelector": {"pool": "spot"}}}});
        let queued = json!({QUEUE_NAME: "main"});
        for (labels, on_hub, in_member, is_retained) in [
            (&queued, json!({"suspend": false}), json!({"suspend": true}), true),
            (&queued, json!({"suspend": true}), admitted.clone(), true),
            (&json!({}), json!({"suspend": true}), admitted, false),
        ] {
            let mut desired = job(labels, on_hub.clone());
            retain(&mut desired, &job(labels, in_member.clone()));
            assert_eq!(desired["spec"], if is_retained { in_member } else { on_hub });
        }
    }
}
