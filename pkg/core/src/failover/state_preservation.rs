//! State preservation: values from the old copy's status become labels on the new copy.

use keelson_api::{
    meta::StringMap,
    policy::StatePreservationRule,
    work::{BindingSpec, EvictionTask},
};
use serde_json::Value;

use super::{ClusterCopy, is_direct, json_path::JsonPath, open_tasks};
use crate::{binding, object::syntax};

const UNREADABLE: &str = "is not a JSONPath to one value, such as {.job.id}";

/// Why a copy's state can't be carried over. The message never quotes a value from the status.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("It stays in {cluster}, because its state can't be preserved: the jsonPath for {label} {problem}.")]
pub struct StatePreservationError {
    cluster: String,
    label: String,
    problem: &'static str,
}

pub(super) fn preserve(
    rules: &[StatePreservationRule],
    cluster: &str,
    copy: &ClusterCopy,
) -> Result<StringMap, StatePreservationError> {
    let status = copy.report().and_then(|report| report.status.as_ref()?.parse::<Value>().ok()).unwrap_or_default();
    let value = |path: &str| {
        let value = JsonPath::parse(path).ok_or(UNREADABLE)?.read(&status);
        let value = value.ok_or("leads to no string, number or boolean in the status that the copy reported")?;
        syntax::is_label_value(&value).then_some(value).ok_or("leads to a value that a label can't hold")
    };
    let entry = |rule: &StatePreservationRule| match (rule.alias_label_name.clone(), value(&rule.json_path)) {
        (label, Ok(value)) => Ok((label, value)),
        (label, Err(problem)) => Err(StatePreservationError { cluster: cluster.into(), label, problem }),
    };
    rules.iter().map(entry).collect()
}

/// One sentence for each rule that could never yield a value.
pub fn unreadable_rules(rules: &[StatePreservationRule]) -> impl Iterator<Item = String> {
    rules
        .iter()
        .filter(|rule| JsonPath::parse(&rule.json_path).is_none())
        .map(|rule| format!("The jsonPath for {} {UNREADABLE}, so nothing can fail over.", rule.alias_label_name))
}

/// The preserved state, as labels for a cluster's copy. State may go to one cluster only, and only once the old copy
/// has stopped changing it. So only a sole new target gets any, after a direct purge.
pub fn inherited_labels<'a>(spec: &'a BindingSpec, cluster: &str) -> Option<&'a StringMap> {
    let inherits = |task: &&EvictionTask| {
        is_direct(task)
            && matches!(binding::targets(spec)[..], [only] if only.name == cluster)
            && !task.clusters_before_failover.iter().any(|earlier| earlier == cluster)
    };
    open_tasks(spec).last().filter(inherits).map(|task| &task.preserved_label_state)
}
