//! One condition of each type, as the schemas and their clients expect. It is a member's own, so it has the fields
//! that its kind requires, and its message names the clusters that decided it.

use std::cmp::Reverse;

use keelson_core::object::ObjectExt;
use serde_json::Value;

use crate::built_in::aggregate::{
    Fleet,
    report::{Report, quote},
};

/// A job has one of these only once it has succeeded, and clients take its presence to say so.
const SUCCESSES: [&str; 2] = ["Complete", "Succeeded"];

/// One cluster's say on a condition.
struct Verdict<'a> {
    cluster: &'a str,
    /// `None` is Unknown.
    holds: Option<bool>,
    message: &'a str,
    /// The copy's condition, or the reason why there is none to believe.
    source: Result<&'a Value, &'static str>,
}

pub(super) fn merge(fleet: &Fleet<'_>, anywhere: &[&str], observed_generation: i64) -> Vec<Value> {
    let mut examples: Vec<&Value> = Vec::new();
    for condition in fleet.reports.iter().flat_map(|report| report.status.list_at(&["conditions"])) {
        if !condition.str_at(&["type"]).is_empty() && examples.iter().all(|known| known["type"] != condition["type"]) {
            examples.push(condition);
        }
    }
    // Kubeflow prints the last condition as the state of the job.
    examples.sort_by_key(|example| (example["type"] == "Failed", SUCCESSES.contains(&example.str_at(&["type"]))));

    let merged = examples.into_iter().filter_map(|example| {
        let mut condition = decide(fleet, example, anywhere.contains(&example.str_at(&["type"])))?;
        // A copy's generations mean nothing on the hub.
        if condition.remove_at(&["observedGeneration"]).is_some() {
            condition.set_or_omit_at(&["observedGeneration"], observed_generation.max(0));
        }
        Some(condition)
    });
    merged.collect()
}

fn decide(fleet: &Fleet<'_>, example: &Value, anywhere: bool) -> Option<Value> {
    let name = example.str_at(&["type"]);
    let mut verdicts: Vec<_> = fleet.reports.iter().map(|report| verdict(report, name, anywhere)).collect();
    verdicts.retain(|verdict| !anywhere || verdict.source.is_ok());
    let decisive = [Some(anywhere), None, Some(!anywhere)];
    let holds = decisive.into_iter().find(|holds| verdicts.iter().any(|verdict| verdict.holds == *holds))?;
    verdicts.retain(|verdict| verdict.holds == holds);

    let latest = verdicts
        .iter()
        .min_by_key(|verdict| Reverse(verdict.source.ok().map(|own| own.str_at(&["lastTransitionTime"]))))?;
    let mut condition = latest.source.unwrap_or(example).clone();
    if let Err(reason) = latest.source {
        if SUCCESSES.contains(&name) {
            return None;
        }
        condition.set_at(&["status"], "Unknown");
        condition.set_at(&["reason"], reason);
    }
    let sayings: Vec<_> = verdicts.iter().map(|verdict| (verdict.cluster, verdict.message)).collect();
    condition.set_at(&["message"], quote(&sayings));
    Some(condition)
}

fn verdict<'a>(report: &'a Report<'_>, name: &str, anywhere: bool) -> Verdict<'a> {
    let unknown = |reason, message| Verdict { cluster: report.cluster, holds: None, message, source: Err(reason) };
    // Readiness can lapse while a cluster is out of reach. A success can't, and a warning is better kept.
    let lapses = !anywhere && !SUCCESSES.contains(&name);
    match (report.status.find_condition(name), report.failure) {
        _ if lapses && report.is_unreachable() => unknown("ClusterUnreachable", "its last report is out of date"),
        (Some(own), _) => {
            let holds = ["True", "False"].contains(&own.str_at(&["status"])).then(|| own["status"] == "True");
            Verdict { cluster: report.cluster, holds, message: own.str_at(&["message"]), source: Ok(own) }
        }
        (None, Some(failure)) => unknown("ApplyFailed", failure),
        (None, None) => unknown("AwaitingReport", "not reported yet"),
    }
}
