//! Merges the copies' conditions into one of each type, as the schemas and their clients expect. Each is cloned from a
//! member's condition, so it has the fields that its kind requires. Its message names the clusters that decided it.

use std::cmp::Reverse;

use keelson_core::object::ObjectExt;
use serde_json::Value;

use crate::built_in::aggregate::{
    AggregationInput,
    report::{ClusterReport, join_messages},
};

/// A job has a condition of these types only once it has succeeded, and clients read its mere presence as success.
const SUCCESS_TYPES: [&str; 2] = ["Complete", "Succeeded"];

/// The state of one condition in one cluster.
struct ClusterCondition<'a> {
    cluster: &'a str,
    /// `None` is Unknown.
    is_true: Option<bool>,
    message: &'a str,
    /// The copy's condition, or the `reason` to show when it has none that is current.
    source: Result<&'a Value, &'static str>,
}

/// The types in `true_if_any` are True when they are in any cluster, and the others when they are in all.
pub(super) fn merge(input: &AggregationInput<'_>, true_if_any: &[&str], observed_generation: i64) -> Vec<Value> {
    let mut examples: Vec<&Value> = Vec::new();
    for condition in input.reports.iter().flat_map(|report| report.status.list_at(&["conditions"])) {
        if !condition.str_at(&["type"]).is_empty() && examples.iter().all(|known| known["type"] != condition["type"]) {
            examples.push(condition);
        }
    }
    // Kubeflow prints the last condition as the state of the job, so outcomes go last.
    examples.sort_by_key(|example| (example["type"] == "Failed", SUCCESS_TYPES.contains(&example.str_at(&["type"]))));

    let merged = examples.into_iter().filter_map(|example| {
        let mut condition = merge_condition(input, example, true_if_any.contains(&example.str_at(&["type"])))?;
        // A copy's generations mean nothing on the hub.
        if condition.remove_at(&["observedGeneration"]).is_some() {
            condition.set_or_omit_at(&["observedGeneration"], observed_generation.max(0));
        }
        Some(condition)
    });
    merged.collect()
}

/// Merges the conditions that have the type of `example`. `None` leaves that type out of the status.
fn merge_condition(input: &AggregationInput<'_>, example: &Value, true_if_any: bool) -> Option<Value> {
    let name = example.str_at(&["type"]);
    let mut entries: Vec<_> = input.reports.iter().map(|report| cluster_condition(report, name, true_if_any)).collect();
    entries.retain(|entry| !true_if_any || entry.source.is_ok());
    let decisive = [Some(true_if_any), None, Some(!true_if_any)];
    let is_true = decisive.into_iter().find(|is_true| entries.iter().any(|entry| entry.is_true == *is_true))?;
    entries.retain(|entry| entry.is_true == is_true);

    let latest = entries
        .iter()
        .min_by_key(|entry| Reverse(entry.source.ok().map(|reported| reported.str_at(&["lastTransitionTime"]))))?;
    let mut condition = latest.source.unwrap_or(example).clone();
    if let Err(reason) = latest.source {
        if SUCCESS_TYPES.contains(&name) {
            return None;
        }
        condition.set_at(&["status"], "Unknown");
        condition.set_at(&["reason"], reason);
    }
    let messages: Vec<_> = entries.iter().map(|entry| (entry.cluster, entry.message)).collect();
    condition.set_at(&["message"], join_messages(&messages));
    Some(condition)
}

fn cluster_condition<'a>(report: &'a ClusterReport<'_>, name: &str, true_if_any: bool) -> ClusterCondition<'a> {
    let unknown =
        |reason, message| ClusterCondition { cluster: report.cluster, is_true: None, message, source: Err(reason) };
    // A cluster may stop being ready while it is unreachable. A success can't be undone, and a warning is better kept.
    let can_expire = !true_if_any && !SUCCESS_TYPES.contains(&name);
    match (report.status.find_condition(name), report.apply_error) {
        _ if can_expire && report.is_unreachable() => unknown("ClusterUnreachable", "its last report is out of date"),
        (Some(reported), _) => {
            let is_true =
                ["True", "False"].contains(&reported.str_at(&["status"])).then(|| reported["status"] == "True");
            ClusterCondition {
                cluster: report.cluster,
                is_true,
                message: reported.str_at(&["message"]),
                source: Ok(reported),
            }
        }
        (None, Some(failure)) => unknown("ApplyFailed", failure),
        (None, None) => unknown("AwaitingReport", "not reported yet"),
    }
}
