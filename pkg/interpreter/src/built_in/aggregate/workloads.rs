//! Merges the statuses that are mainly counts of pods.

use keelson_core::object::{ObjectExt, size};
use serde_json::{Map, Value};

use super::{AggregationInput, conditions, report::ClusterReport};
use crate::{
    DuplicatedStatus,
    built_in::{
        counters::{Counter, CounterRole, counters_of},
        kind::Kind,
        reflect::SPEC_REPLICAS,
    },
};

pub(super) fn deployment(input: &AggregationInput<'_>, status: &mut Value) {
    replicated(input, status);
    status.set_or_omit_at(&["conditions"], conditions::merge(input));
}

pub(super) fn stateful_set(input: &AggregationInput<'_>, status: &mut Value) {
    replicated(input, status);
    // Overrides give each copy its own revisions. Clients ask only whether the two differ, so show a pair that does.
    let statuses =
        input.reports.iter().map(|report| &report.status).filter(|copy| !copy["updateRevision"].is_zero_value());
    let shown = statuses.min_by_key(|copy| copy["currentRevision"] == copy["updateRevision"]);
    for field in ["currentRevision", "updateRevision"] {
        status.set_or_omit_at(&[field], shown.map(|copy| copy.str_at(&[field])));
    }
}

/// Merges the status of a workload that has `spec.replicas`.
pub(super) fn replicated(input: &AggregationInput<'_>, status: &mut Value) {
    count_replicas(input, counters_of(Kind::of(input.template)), status);
    input.advance_observed_generation(status);
}

/// Writes each counter into `status`, as the sum of the copies or as the slowest one.
pub(crate) fn count_replicas(input: &AggregationInput<'_>, counters: &[Counter], status: &mut Value) {
    let mut replicas = 0;
    let mut ready = i32::MAX;
    for counter in counters {
        let mut value = match input.counting {
            DuplicatedStatus::Sum => input.sum(counter.field),
            DuplicatedStatus::Slowest => slowest_count(input, counter),
        };
        // The hub refuses a count that exceeds `replicas`, and more available pods than ready ones. In `counters`, each
        // bound comes before the counts that it limits.
        match counter.role {
            CounterRole::Total => replicas = value,
            CounterRole::Updated | CounterRole::Progress => value = value.min(replicas),
            CounterRole::Other => {}
        }
        match counter.field {
            "readyReplicas" => ready = value,
            "availableReplicas" => value = value.min(ready),
            _ => {}
        }
        counter.write(status, value);
    }
}

/// The worst value of one counter among the copies. Showing a single copy would hide problems: one may lack ready pods
/// while another still runs old ones. Old pods show as `replicas` above `updatedReplicas`, so the worst total is the
/// largest.
fn slowest_count(input: &AggregationInput<'_>, counter: &Counter) -> i32 {
    let template_replicas = input.template.spec_replicas();
    let reports = input.reports.iter();
    let worst = match counter.role {
        CounterRole::Total => reports
            .filter(|report| report.has_controller_status)
            .map(|report| scaled_to_template(report, counter, template_replicas))
            .max(),
        CounterRole::Updated | CounterRole::Progress => reports
            .map(|report| {
                if is_progress_credible(input, report, counter) {
                    scaled_to_template(report, counter, template_replicas)
                } else {
                    0
                }
            })
            .min(),
        CounterRole::Other => reports.map(|report| report.status.count_at(&[counter.field])).max(),
    };
    worst.unwrap_or_default()
}

/// A copy's count, relative to the template's replicas. Clients compare the counts with the template's `spec.replicas`,
/// but an override or an autoscaler may have given the copy another number. The result equals the template's number
/// when the copy meets its own, and is less or more when it doesn't.
fn scaled_to_template(report: &ClusterReport<'_>, counter: &Counter, template_replicas: i32) -> i32 {
    let copy_replicas = if report.status[SPEC_REPLICAS].is_null() {
        template_replicas
    } else {
        report.status.count_at(&[SPEC_REPLICAS])
    };
    match report.status.count_at(&[counter.field]) {
        value if value >= copy_replicas => template_replicas.saturating_add(value - copy_replicas),
        value => value.min(template_replicas - 1).max(0),
    }
}

/// Whether a copy's report is current enough to count as progress.
fn is_progress_credible(input: &AggregationInput<'_>, report: &ClusterReport<'_>, counter: &Counter) -> bool {
    // A copy can change while its template doesn't. The template's `observedGeneration` then no longer makes clients
    // wait, so the count of updated pods has to.
    let is_generation_observed =
        input.template["status"].int_at(&["observedGeneration"]) >= input.template.generation();
    report.has_controller_status
        && !report.is_unreachable()
        && !(counter.role == CounterRole::Updated && is_generation_observed && report.has_stale_counts())
}

pub(super) fn daemon_set(input: &AggregationInput<'_>, status: &mut Value) {
    count_daemons(input, counters_of(Kind::DaemonSet), status);
    input.advance_observed_generation(status);
}

/// Writes the counters of a DaemonSet. They are always summed, since the number of pods wanted is a sum too. `Slowest`
/// only keeps a copy with no credible report from looking done: it counts as wanting at least one pod, and having none.
pub(crate) fn count_daemons(input: &AggregationInput<'_>, counters: &[Counter], status: &mut Value) {
    let waits_for_slowest =
        input.counting == DuplicatedStatus::Slowest && input.reports.iter().any(|report| report.has_controller_status);
    for counter in counters {
        let sum = input.sum_of(|report| match (counter.role, report.status.count_at(&[counter.field])) {
            (_, value) if !waits_for_slowest || is_progress_credible(input, report, counter) => value,
            (CounterRole::Total, value) => value.max(1),
            (CounterRole::Updated | CounterRole::Progress, _) => 0,
            (CounterRole::Other, value) => value,
        });
        counter.write(status, sum);
    }
}

pub(super) fn disruption_budget(input: &AggregationInput<'_>, status: &mut Value) {
    input.sum_counters(status);
    input.advance_observed_generation(status);
    let disrupted = input.reports.iter().flat_map(|report| {
        let pods = report.status["disruptedPods"].as_object().into_iter().flatten();
        pods.map(|(pod, time)| (format!("{}/{pod}", report.cluster), time.clone()))
    });
    status.set_or_omit_at(
        &["disruptedPods"],
        size::take_within(disrupted, size::MAX_STATUS_BYTES).collect::<Map<_, _>>(),
    );
}

pub(super) fn autoscaler(input: &AggregationInput<'_>, status: &mut Value) {
    input.sum_counters(status);
    input.advance_observed_generation(status);
}
