//! Volcano.

use keelson_api::work::Component;
use keelson_core::object::ObjectExt;
use serde_json::Value;

use crate::{
    Error,
    bundled::{
        kind_rules::KindRules,
        sizing,
        status::{Merge, PhaseOrder, StatusRules},
    },
};

pub(super) const KINDS: &[KindRules] = &[KindRules {
    components: Some(tasks),
    healthy: Some(|copy| !["", "Failed", "Unknown"].contains(&copy.str_at(&["status", "state", "phase"]))),
    as_specified: |copy| {
        !["Aborting", "Aborted", "Terminating", "Terminated"].contains(&copy.str_at(&["status", "state", "phase"]))
    },
    status: Some(StatusRules {
        // The conditions are a history of phases, which makes sense for one copy only.
        reflected_fields: Some(&["state", "conditions", "version"]),
        merges: &[
            Merge::Sum(&["minAvailable", "pending", "running", "succeeded", "failed", "terminating", "unknown"]),
            Merge::Sum(&["retryCount", "taskStatusCount", "controlledResources"]),
            Merge::Longest("runningDuration"),
        ],
        phases: &[PhaseOrder {
            path: &["state", "phase"],
            failed: &["Failed", "Aborted", "Terminated"],
            in_progress: &["Aborting", "Terminating", "Restarting", "Pending", "Running", "Completing"],
            done: "Completed",
        }],
        ..StatusRules::REFLECT_ALL
    }),
    ..KindRules::new("batch.volcano.sh/v1alpha1", "Job")
}];

/// One component for each task. A task's pods are scheduled together, so it needs room for `minAvailable` of them, or
/// else for all.
fn tasks(job: &Value) -> Result<Vec<Component>, Error> {
    let component = |(index, task): (usize, &Value)| {
        let name = task["name"].as_str().filter(|name| !name.is_empty());
        let gang = sizing::count(task, &["minAvailable"])?.or(sizing::count(task, &["replicas"])?).unwrap_or(1);
        sizing::component(name.unwrap_or(&format!("task-{index}")), gang, task.at(&["template", "spec"]))
    };
    job.list_at(&["spec", "tasks"]).iter().enumerate().map(component).collect()
}
