//! Merges the copies' statuses into the template's.
//!
//! Each rule edits the template's current status, so fields that the hub owns (a Pod's `qosClass`) survive. The result
//! must pass the hub's validation. It must also be in exactly the form that the hub returns, or it would look changed
//! and be written again on every reconcile.

mod addresses;
mod conditions;
mod jobs;
mod phases;
pub(crate) mod report;
pub(crate) mod workloads;

use keelson_api::meta::Time;
use keelson_core::object::ObjectExt;
use serde_json::{Value, json};

use self::report::ClusterReport;
use super::{counters::counters_of, kind::Kind};
use crate::{Answer, DuplicatedStatus, Error, Reports};

/// All that an aggregation rule may read: the template, and what each cluster has reported.
pub(crate) struct AggregationInput<'a> {
    pub(crate) template: &'a Value,
    pub(crate) reports: Vec<ClusterReport<'a>>,
    settled: bool,
    counting: DuplicatedStatus,
    /// Only for timestamps that are set once. Any other use would change the status on every reconcile.
    now: Time,
}

/// The template's new status. `Ok(None)` for a kind that has no rule, and `Ok(Some(None))` when nothing changes.
pub(super) fn aggregate(template: &Value, reports: &Reports<'_>, now: Time) -> Answer<Option<Value>> {
    let rule: fn(&AggregationInput<'_>, &mut Value) = match Kind::of(template) {
        Kind::Deployment => workloads::deployment,
        Kind::ReplicaSet => workloads::replicated,
        Kind::StatefulSet => workloads::stateful_set,
        Kind::DaemonSet => workloads::daemon_set,
        Kind::PodDisruptionBudget => workloads::disruption_budget,
        Kind::HorizontalPodAutoscaler => workloads::autoscaler,
        Kind::Job => jobs::job,
        Kind::CronJob => jobs::cron_job,
        Kind::Pod => phases::pod,
        Kind::PersistentVolume => phases::volume,
        Kind::PersistentVolumeClaim => phases::volume_claim,
        Kind::Service => addresses::service,
        Kind::Ingress => addresses::ingress,
        _ => return Ok(None),
    };
    let input = AggregationInput::new(template, reports, now)?;

    let current = &template["status"];
    // Propagating a template causes no status write until a member reports something. A status left by earlier copies
    // is still rewritten, because it is no longer true.
    if !input.has_anything_to_show() && report::is_initial_status(current) {
        return Ok(Some(None));
    }
    let mut status = if current.is_object() { current.clone() } else { json!({}) };
    rule(&input, &mut status);
    Ok(Some((status != *current).then_some(status)))
}

impl<'a> AggregationInput<'a> {
    pub(crate) fn new(template: &'a Value, reports: &Reports<'a>, now: Time) -> Result<Self, Error> {
        let Reports { items, settled, counting } = *reports;
        let reports = items.iter().map(ClusterReport::parse).collect::<Result<_, _>>()?;
        Ok(Self { template, reports, settled, counting, now })
    }

    fn has_anything_to_show(&self) -> bool {
        let has_anything_to_show = |report: &ClusterReport<'_>| {
            report.has_controller_status || report.apply_error.is_some() || report.is_unreachable()
        };
        self.is_scaled_to_zero() || self.reports.iter().any(has_anything_to_show)
    }

    /// Whether scheduling has finished and left the template with no copy, as dividing zero replicas does.
    pub(crate) fn is_scaled_to_zero(&self) -> bool {
        self.settled && self.reports.is_empty()
    }

    fn sum_of(&self, count: impl Fn(&ClusterReport<'_>) -> i32) -> i32 {
        self.reports.iter().map(count).fold(0, i32::saturating_add)
    }

    fn sum(&self, field: &str) -> i32 {
        self.sum_of(|report| report.status.count_at(&[field]))
    }

    fn sum_counters(&self, status: &mut Value) {
        for counter in counters_of(Kind::of(self.template)) {
            counter.write(status, self.sum(counter.field));
        }
    }

    /// Advances `observedGeneration` once every copy's controller has seen this generation of the template.
    pub(crate) fn advance_observed_generation(&self, status: &mut Value) {
        let generation = self.template.generation();
        if self.settled && self.reports.iter().all(|report| report.has_observed(generation)) {
            status.set_or_omit_at(&["observedGeneration"], generation);
        }
    }
}
