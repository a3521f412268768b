//! The kinds whose status is counts of pods.

use keelson_core::object::ObjectExt;
use serde_json::{Map, Value};

use super::{Fleet, conditions, report::Report};
use crate::{
    DuplicatedStatus,
    built_in::{
        counts::{Count, Role, counts_of},
        kind::Kind,
        reflect::SIZE,
    },
};

pub(super) fn deployment(fleet: &Fleet<'_>, status: &mut Value) {
    replicated(fleet, status);
    status.set_or_omit_at(&["conditions"], conditions::merge(fleet));
}

pub(super) fn stateful_set(fleet: &Fleet<'_>, status: &mut Value) {
    replicated(fleet, status);
    // Overrides give each copy its own revisions. Clients ask only whether the two differ, so show a pair that does.
    let statuses =
        fleet.reports.iter().map(|report| &report.status).filter(|copy| !copy["updateRevision"].is_zero_value());
    let shown = statuses.min_by_key(|copy| copy["currentRevision"] == copy["updateRevision"]);
    for field in ["currentRevision", "updateRevision"] {
        status.set_or_omit_at(&[field], shown.map(|copy| copy.str_at(&[field])));
    }
}

/// A workload with `spec.replicas`.
pub(super) fn replicated(fleet: &Fleet<'_>, status: &mut Value) {
    count_replicas(fleet, counts_of(Kind::of(fleet.template)), status);
    fleet.observe(status);
}

pub(crate) fn count_replicas(fleet: &Fleet<'_>, counts: &[Count], status: &mut Value) {
    let (mut replicas, mut ready) = (0, i32::MAX);
    for count in counts {
        let mut value = match fleet.counting {
            DuplicatedStatus::Sum => fleet.sum(count.field),
            DuplicatedStatus::Slowest => slowest(fleet, count),
        };
        // The hub refuses a part that exceeds its whole. Wholes come first in the list.
        match count.role {
            Role::Total => replicas = value,
            Role::Updated | Role::Progress => value = value.min(replicas),
            Role::Other => {}
        }
        match count.field {
            "readyReplicas" => ready = value,
            "availableReplicas" => value = value.min(ready),
            _ => {}
        }
        count.write(status, value);
    }
}

/// The worst of the copies, count by count. No single copy would do: one may lack ready pods while another still runs
/// old ones. Those show as `replicas` above `updatedReplicas`, so the worst total is the largest.
fn slowest(fleet: &Fleet<'_>, count: &Count) -> i32 {
    let size = fleet.template.spec_replicas();
    let reports = fleet.reports.iter();
    let worst = match count.role {
        Role::Total => reports.filter(|report| report.touched).map(|report| rescaled(report, count, size)).max(),
        Role::Updated | Role::Progress => {
            reports.map(|report| if earns(fleet, report, count) { rescaled(report, count, size) } else { 0 }).min()
        }
        Role::Other => reports.map(|report| report.status.count_at(&[count.field])).max(),
    };
    worst.unwrap_or_default()
}

/// Clients compare the counts with the template's size, but an override or an autoscaler may have given a copy
/// another. Its count reads as the template's size when it meets its own, and as less or more when it doesn't.
fn rescaled(report: &Report<'_>, count: &Count, size: i32) -> i32 {
    let own_size = if report.status[SIZE].is_null() { size } else { report.status.count_at(&[SIZE]) };
    match report.status.count_at(&[count.field]) {
        value if value >= own_size => size.saturating_add(value - own_size),
        value => value.min(size - 1).max(0),
    }
}

/// Whether a copy's progress can be believed.
fn earns(fleet: &Fleet<'_>, report: &Report<'_>, count: &Count) -> bool {
    // A copy can change while its template doesn't, and then observedGeneration no longer holds clients back.
    let unguarded = fleet.template["status"].int_at(&["observedGeneration"]) >= fleet.template.generation();
    report.touched && !report.is_unreachable() && !(count.role == Role::Updated && unguarded && report.is_behind())
}

pub(super) fn daemon_set(fleet: &Fleet<'_>, status: &mut Value) {
    count_daemons(fleet, counts_of(Kind::DaemonSet), status);
    fleet.observe(status);
}

/// Always summed, since the number of pods wanted is a sum too. `Slowest` only keeps a silent copy from passing as
/// done: it wants at least one pod, and has none.
pub(crate) fn count_daemons(fleet: &Fleet<'_>, counts: &[Count], status: &mut Value) {
    let strict = fleet.counting == DuplicatedStatus::Slowest && fleet.reports.iter().any(|report| report.touched);
    for count in counts {
        let sum = fleet.sum_of(|report| match (count.role, report.status.count_at(&[count.field])) {
            (_, value) if !strict || earns(fleet, report, count) => value,
            (Role::Total, value) => value.max(1),
            (Role::Updated | Role::Progress, _) => 0,
            (Role::Other, value) => value,
        });
        count.write(status, sum);
    }
}

pub(super) fn disruption_budget(fleet: &Fleet<'_>, status: &mut Value) {
    fleet.sum_counts(status);
    fleet.observe(status);
    let disrupted = fleet.reports.iter().flat_map(|report| {
        let pods = report.status["disruptedPods"].as_object().into_iter().flatten();
        pods.map(|(pod, time)| (format!("{}/{pod}", report.cluster), time.clone()))
    });
    status.set_or_omit_at(&["disruptedPods"], disrupted.collect::<Map<_, _>>());
}

pub(super) fn autoscaler(fleet: &Fleet<'_>, status: &mut Value) {
    fleet.sum_counts(status);
    fleet.observe(status);
}
