//! Shows an open rollout in a template's status, in the terms that kubectl, Helm, Flux and Argo CD act on.
//!
//! Clusters that wait, or that were rolled back, are healthy on an earlier revision. Their counts alone would read as a
//! success.

use keelson_api::meta::Time;
use serde_json::{Value, json};

use crate::object::{ObjectExt, is_built_in_group};

/// The conditions by which Flux and Helm know that any kind is in progress, or has failed.
const RECONCILING: &str = "Reconciling";
const STALLED: &str = "Stalled";
/// The reasons by which those conditions are known to be ours.
const IN_PROGRESS: &str = "StagedRolloutInProgress";
const STOPPED: &str = "StagedRolloutStopped";

/// What a template's status is to say of its release's rollout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RolloutNotice {
    /// Whether the rollout of the template as it is now has halted, or was rolled back.
    pub has_stopped: bool,
    pub message: String,
}

/// Whether the kind's status has an `observedGeneration`, and takes conditions of any type.
fn can_show(template: &Value) -> bool {
    let (group, _) = template.group_kind();
    group == "apps" || (!is_built_in_group(group) && template["status"]["observedGeneration"].is_i64())
}

fn is_ours(condition: &Value) -> bool {
    condition["reason"] == IN_PROGRESS || condition["reason"] == STOPPED
}

/// Whether the template's status still shows an earlier notice.
pub fn has_notice(template: &Value) -> bool {
    template.list_at(&["status", "conditions"]).iter().any(is_ours)
}

/// Puts the notice into `status`, which is to replace the template's. With `None`, an earlier notice is taken out.
pub fn show(template: &Value, status: &mut Value, notice: Option<&RolloutNotice>, now: Time) {
    let mut conditions = status.list_at(&["conditions"]).to_vec();
    conditions.retain(|condition| !is_ours(condition));
    if let Some(RolloutNotice { has_stopped, message }) = notice.filter(|_| can_show(template)) {
        let mut set = |name: &str, state: &str, reason: &str| {
            let known = template["status"].find_condition(name).filter(|known| known["reason"] == reason);
            let since = known.map_or_else(|| json!(now), |known| known["lastTransitionTime"].clone());
            let mut condition = json!({"type": name, "status": state, "reason": reason, "message": message, "lastTransitionTime": since});
            if template.group_kind() == ("apps", "Deployment") {
                condition.set_at(&["lastUpdateTime"], since);
            }
            conditions.retain(|other| other["type"] != name);
            conditions.push(condition);
        };
        let generation = template.generation();
        if *has_stopped {
            set(STALLED, "True", STOPPED);
            status.set_at(&["observedGeneration"], generation);
            // kubectl and Argo CD know no failure of a StatefulSet or a DaemonSet. They must at least see no success.
            match template.group_kind() {
                ("apps", "Deployment") => set("Progressing", "False", "ProgressDeadlineExceeded"),
                ("apps", "StatefulSet") => {
                    status.remove_at(&["updatedReplicas"]);
                    status.set_at(&["updateRevision"], "stopped");
                }
                ("apps", "DaemonSet") => drop(status.remove_at(&["updatedNumberScheduled"])),
                _ => {}
            }
        } else {
            set(RECONCILING, "True", IN_PROGRESS);
            // After a resume, or for an edit of configuration alone, the generation has been observed already.
            let observed = status.int_at(&["observedGeneration"]).min(generation - 1);
            status.set_at(&["observedGeneration"], observed.max(0));
        }
    }
    status.set_or_omit_at(&["conditions"], conditions);
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    fn shown(template: &Value, notice: Option<bool>, second: i64) -> Value {
        let mut status = template["status"].clone();
        let notice = notice.map(|has_stopped| RolloutNotice { has_stopped, message: "why".into() });
        show(template, &mut status, notice.as_ref(), Timestamp::from_second(second).unwrap().into());
        let mut template = template.clone();
        template["status"] = status;
        template
    }

    fn template(api_version: &str, kind: &str, status: Value) -> Value {
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"generation": 5}, "status": status})
    }

    #[test]
    fn a_stop_is_a_failure_of_this_generation_and_a_resume_is_in_progress_again() {
        let web = template("apps/v1", "Deployment", json!({"observedGeneration": 4}));
        let stopped = shown(&web, Some(true), 1);
        assert_eq!(stopped["status"]["observedGeneration"], 5);
        assert_eq!(stopped["status"].find_condition("Progressing").unwrap()["reason"], "ProgressDeadlineExceeded");
        assert!(stopped["status"].is_condition_true(STALLED));
        assert_eq!(shown(&stopped, Some(true), 2), stopped);

        let resumed = shown(&stopped, Some(false), 3);
        assert_eq!(resumed["status"]["observedGeneration"], 4);
        assert!(resumed["status"].is_condition_true(RECONCILING) && !resumed["status"].is_condition_true(STALLED));
        assert!(has_notice(&resumed) && !has_notice(&shown(&resumed, None, 4)));
    }

    #[test]
    fn a_stopped_stateful_set_or_daemon_set_does_not_look_updated() {
        let status = json!({"updatedReplicas": 2, "currentRevision": "a", "updateRevision": "a"});
        let stopped = &shown(&template("apps/v1", "StatefulSet", status), Some(true), 1)["status"];
        assert!(stopped["updatedReplicas"].is_null() && stopped["currentRevision"] != stopped["updateRevision"]);
        let daemons = template("apps/v1", "DaemonSet", json!({"updatedNumberScheduled": 2}));
        assert!(shown(&daemons, Some(true), 1)["status"]["updatedNumberScheduled"].is_null());
    }

    #[test]
    fn a_status_with_no_place_for_it_is_left_alone() {
        for other in [template("batch/v1", "Job", json!({"active": 1})), template("example.com/v1", "Pool", json!({}))]
        {
            assert_eq!(shown(&other, Some(true), 1), other);
        }
    }
}
