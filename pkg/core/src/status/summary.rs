//! Adds the clusters' reports up to a binding's aggregated status and its FullyApplied condition.

use keelson_api::{
    meta::{Condition, RawJson, Time},
    work::{AggregatedStatusItem, BindingStatus, FULLY_APPLIED, ResourceBinding},
};
use serde_json::Value;

use super::{
    ClusterReport,
    cluster_report::{ApplyState, WORK_UNWRITTEN},
    set_condition, shortening,
};

/// How many clusters a message names before it only counts them.
const MAX_LISTED: usize = 10;

/// What a binding's status says about all its clusters.
#[derive(Debug)]
pub struct BindingSummary {
    /// Each cluster's entry, sorted by name.
    pub items: Vec<AggregatedStatusItem>,
    /// `None` in the usual case that these are the same as `items`.
    items_to_aggregate: Option<Vec<AggregatedStatusItem>>,
    /// The first few targets whose copies are unhealthy for a known cause, each with that cause.
    pub degraded: Vec<(String, String)>,
    pub fully_applied: Condition,
    /// Every target has its latest Work applied.
    pub is_settled: bool,
    /// Some target can be expected to report shortly, so a write now would soon be outdated.
    pub awaits_reports: bool,
}

pub fn summarize(reports: &[ClusterReport]) -> BindingSummary {
    let mut reports = reports.to_vec();
    reports.sort_by_key(|report| report.cluster);
    let targets = || reports.iter().filter(|report| report.is_target);
    let unapplied: Vec<String> = targets()
        .filter_map(|report| match report.apply_state() {
            ApplyState::Applied => None,
            ApplyState::Failed(cause) | ApplyState::Blocked(cause) | ApplyState::Pending(cause) => {
                Some(format!("{}: {cause}", report.cluster))
            }
        })
        .collect();
    let not_applied = |message: String| Condition::new(FULLY_APPLIED, false, "FullyAppliedFailed", message);
    let fully_applied = match unapplied.len() {
        0 if targets().next().is_none() => not_applied("No cluster is targeted.".into()),
        0 => Condition::new(FULLY_APPLIED, true, "FullyAppliedSuccess", "Every target cluster has its copy."),
        count if count <= MAX_LISTED => not_applied(unapplied.join("; ")),
        count => not_applied(format!("{}; and {} more", unapplied[..MAX_LISTED].join("; "), count - MAX_LISTED)),
    };
    let differs = reports.iter().any(ClusterReport::is_aggregated_differently);
    let degraded = reports.iter().filter_map(|report| Some((report.cluster.into(), report.degradation()?.into())));
    BindingSummary {
        items: reports.iter().map(ClusterReport::item).collect(),
        items_to_aggregate: differs.then(|| reports.iter().map(ClusterReport::item_to_aggregate).collect()),
        degraded: degraded.take(MAX_LISTED).collect(),
        fully_applied,
        is_settled: unapplied.is_empty(),
        awaits_reports: targets().any(|report| matches!(report.apply_state(), ApplyState::Pending(_))),
    }
}

/// Why the cluster's latest Work has yet to be written, according to the binding's status. The stored Work can't tell.
/// Only the first few such clusters are named there.
pub fn unwritten_work<'a>(binding: &'a ResourceBinding, cluster: &str) -> Option<&'a str> {
    let condition = binding.status.as_ref()?.conditions.get(FULLY_APPLIED)?;
    let mut causes = condition.message.split("; ").filter_map(|entry| entry.split_once(": "));
    causes.find(|(name, cause)| *name == cluster && cause.starts_with(WORK_UNWRITTEN)).map(|(_, cause)| cause)
}

impl BindingSummary {
    /// The items from which the template's status is made. Nothing is ready in a cluster that is not Ready itself.
    pub fn items_to_aggregate(&self) -> &[AggregatedStatusItem] {
        self.items_to_aggregate.as_ref().unwrap_or(&self.items)
    }

    /// Those items, as if their copies came from this generation of the template. Releasing a claim can move the
    /// template's generation, but rewrites no copy.
    pub fn items_at_generation(&self, generation: i64) -> Vec<AggregatedStatusItem> {
        let with_generation = |status: &RawJson| {
            let mut status: Value = status.parse().ok()?;
            *status.get_mut("resourceTemplateGeneration")? = generation.into();
            Some(RawJson::from(&status))
        };
        let at_generation = |item: &AggregatedStatusItem| AggregatedStatusItem {
            status: item.status.as_ref().and_then(with_generation).or_else(|| item.status.clone()),
            ..item.clone()
        };
        self.items_to_aggregate().iter().map(at_generation).collect()
    }

    pub fn record(&self, binding: &ResourceBinding, status: &mut BindingStatus, now: Time) {
        shortening::record(&self.items, binding, status, now);
        set_condition(&mut status.conditions, self.fully_applied.clone(), now);
    }
}
