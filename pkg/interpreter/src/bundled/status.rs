//! Reflects a copy's status, and merges those of all copies.
//!
//! The template shows the status of the copy that is worst off, with the totals of all copies written over it. That way
//! its fields agree with each other, and it has a form that the kind's schema has accepted in a member. No clock is
//! read, so the same reports give the same status.

use jiff::SignedDuration;
use keelson_api::{meta::Time, work::Health};
use keelson_core::{
    object::{ObjectExt, quantity::Quantity},
    status::HOLDS_UPDATE,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{conditions, kind_rules::FieldPath, sizing};
use crate::built_in::{
    aggregate::{AggregationInput, report::ClusterReport, workloads},
    counters::Counter,
    reflect::{GENERATION, SPEC_REPLICAS, TEMPLATE_GENERATION, add_generations, add_replica_spec, pick_fields},
};

const OBSERVED_GENERATION: &str = "observedGeneration";

/// How one kind's status is reflected and aggregated.
pub(super) struct StatusRules {
    /// The fields that are reflected besides those in `merges`. `None` reflects the whole status.
    pub(super) reflected_fields: Option<&'static [&'static str]>,
    /// The fields that are combined over all copies.
    pub(super) merges: &'static [Merge],
    /// The fields that rank the copies, to find the one that is worst off. Health only breaks ties.
    pub(super) phases: &'static [PhaseOrder],
    /// Whether the kind has `status.observedGeneration`.
    pub(super) has_observed_generation: bool,
    /// Empty values for fields that the schema requires and a report may lack.
    pub(super) required: fn() -> Value,
}

/// How a field's values in all copies become the template's value.
pub(super) enum Merge {
    /// The counts of a workload with `spec.replicas`, as for a Deployment.
    Replicas(&'static [Counter]),
    /// The counts of a workload whose size its cluster decides, as for a DaemonSet.
    Daemons(&'static [Counter]),
    /// Adds numbers, joins lists, and does the same within maps.
    Sum(&'static [&'static str]),
    /// Adds Kubernetes quantities, such as `500m`.
    Quantities(&'static [&'static str]),
    /// The earliest time.
    Earliest(&'static str),
    /// The latest time.
    Latest(&'static str),
    /// The latest time, once every copy has one.
    LatestOfAll(&'static str),
    /// The longest duration.
    Longest(&'static str),
    /// A flag that is true when it is in every copy.
    All(&'static str),
    /// The types in `true_if_any` are True when they are in any copy, and the others when they are in all.
    Conditions { true_if_any: &'static [&'static str] },
}

/// The values of a phase field, from worst to best. A value that isn't listed ranks just after the failures.
pub(super) struct PhaseOrder {
    /// With a `*` in the path, a copy ranks by its worst entry, and `done` is never withheld.
    pub(super) path: FieldPath,
    pub(super) failed: &'static [&'static str],
    /// The last of these is shown in place of `done` until every copy is done.
    pub(super) in_progress: &'static [&'static str],
    pub(super) done: &'static str,
}

impl StatusRules {
    /// Reflects the whole status and merges nothing. This is the base that each kind's rules start from.
    pub(super) const REFLECT_ALL: Self = Self {
        reflected_fields: None,
        merges: &[],
        phases: &[],
        has_observed_generation: false,
        required: || json!({}),
    };

    pub(super) fn reflect(&self, copy: &Value) -> Option<Value> {
        let status = copy.get("status").filter(|status| status.is_object())?;
        let mut reflected = match self.reflected_fields {
            Some(reflected_fields) => {
                let merged = self.merges.iter().flat_map(Merge::fields);
                let fields = merged
                    .chain(reflected_fields.iter().copied())
                    .chain(self.has_observed_generation.then_some(OBSERVED_GENERATION));
                pick_fields(status, &fields.collect::<Vec<_>>())
            }
            None => status.clone(),
        };
        if self.has_observed_generation {
            add_generations(copy, &mut reflected);
        }
        if self.counts_replicas() {
            add_replica_spec(copy, &mut reflected);
        }
        Some(reflected)
    }

    /// The template's new status. `None` while no member's controller has written a status.
    pub(super) fn aggregate(&self, input: &AggregationInput<'_>) -> Option<Value> {
        let mut status = match input
            .reports
            .iter()
            .filter(|report| report.has_controller_status)
            .min_by_key(|report| self.rank(report))
        {
            Some(worst) => worst.status.clone(),
            // Dividing zero replicas leaves no copy to report that there are no pods.
            None if input.is_scaled_to_zero() && self.counts_replicas() => json!({}),
            None => return None,
        };
        for field in [OBSERVED_GENERATION, GENERATION, TEMPLATE_GENERATION, SPEC_REPLICAS, HOLDS_UPDATE] {
            status.remove_at(&[field]);
        }
        if self.has_observed_generation {
            status.set_or_omit_at(&[OBSERVED_GENERATION], input.template["status"].int_at(&[OBSERVED_GENERATION]));
            input.advance_observed_generation(&mut status);
        }
        self.phases.iter().for_each(|phase| phase.withhold_done(input, &mut status));
        self.merges.iter().for_each(|merge| merge.apply(input, &mut status));

        let mut complete = (self.required)();
        // The hub would drop a null, so the stored status would always differ from this one.
        status.map_at(&[]).retain(|_, value| !value.is_null());
        complete.map_at(&[]).append(status.map_at(&[]));
        Some(complete)
    }

    /// The copy that is worst off has the lowest rank.
    fn rank(&self, report: &ClusterReport<'_>) -> impl Ord + use<> {
        let phases: Vec<_> = self.phases.iter().map(|phase| phase.rank(&report.status)).collect();
        (phases, report.health != Some(Health::Unhealthy), report.is_unreachable())
    }

    fn counts_replicas(&self) -> bool {
        self.merges.iter().any(|merge| matches!(merge, Merge::Replicas(_)))
    }
}

impl PhaseOrder {
    fn rank(&self, status: &Value) -> (bool, Option<usize>) {
        let rank = |phase: &str| {
            (
                !self.failed.contains(&phase),
                self.in_progress.iter().chain([&self.done]).position(|known| *known == phase),
            )
        };
        status.all_at(self.path).into_iter().filter_map(Value::as_str).map(rank).min().unwrap_or_else(|| rank(""))
    }

    fn withhold_done(&self, input: &AggregationInput<'_>, status: &mut Value) {
        let is_done = |status: &Value| status.str_at(self.path) == self.done;
        if is_done(status) && !input.reports.iter().all(|report| is_done(&report.status)) {
            status.set_at(self.path, self.in_progress.last().copied());
        }
    }
}

impl Merge {
    fn fields(&self) -> Vec<&'static str> {
        match *self {
            Self::Replicas(counts) | Self::Daemons(counts) => counts.iter().map(|count| count.field).collect(),
            Self::Sum(fields) | Self::Quantities(fields) => fields.to_vec(),
            Self::Earliest(field)
            | Self::Latest(field)
            | Self::LatestOfAll(field)
            | Self::Longest(field)
            | Self::All(field) => {
                vec![field]
            }
            Self::Conditions { .. } => vec!["conditions"],
        }
    }

    /// Writes the merged value into `status`. A field that no copy has becomes null.
    fn apply(&self, input: &AggregationInput<'_>, status: &mut Value) {
        let copies = || input.reports.iter().map(|report| &report.status);
        let values = |field: &'static str| copies().map(move |copy| &copy[field]).filter(|value| !value.is_null());
        let times = |field| values(field).filter_map(|time| Time::deserialize(time).ok());
        match *self {
            Self::Replicas(counts) => workloads::count_replicas(input, counts, status),
            Self::Daemons(counts) => workloads::count_daemons(input, counts, status),
            Self::Sum(fields) => {
                for field in fields {
                    let mut sum = Value::Null;
                    values(field).for_each(|value| add(&mut sum, value));
                    status.set_at(&[field], sum);
                }
            }
            Self::Quantities(fields) => {
                for field in fields {
                    let amounts = copies().filter_map(|copy| sizing::quantity(copy, &[field]).ok()?);
                    let sum =
                        amounts.reduce(|sum: Quantity, amount| sum.checked_add(amount).unwrap_or(sum.max(amount)));
                    status.set_at(&[field], sum.map(|sum| sum.to_string()));
                }
            }
            Self::Earliest(field) => status.set_at(&[field], json!(times(field).min())),
            Self::Latest(field) => status.set_at(&[field], json!(times(field).max())),
            Self::LatestOfAll(field) => {
                let is_in_every_copy = times(field).count() == input.reports.len();
                let latest = if is_in_every_copy { times(field).max() } else { None };
                status.set_at(&[field], json!(latest));
            }
            Self::Longest(field) => {
                let longest = values(field).max_by_key(|span| span.as_str()?.parse::<SignedDuration>().ok());
                status.set_at(&[field], longest.cloned());
            }
            Self::All(field) => {
                status.set_at(&[field], values(field).next().map(|_| copies().all(|copy| copy[field] == true)));
            }
            Self::Conditions { true_if_any } => {
                let merged = conditions::merge(input, true_if_any, status.int_at(&[OBSERVED_GENERATION]));
                status.set_or_omit_at(&["conditions"], merged);
            }
        }
    }
}

/// Adds `term` to `sum`. For values that can't be added, the first is kept. The recursion is safe because parsing has
/// limited the depth. Numbers are clamped because the schemas' counters have 32 bits.
fn add(sum: &mut Value, term: &Value) {
    match (&mut *sum, term) {
        (Value::Null, _) => sum.clone_from(term),
        (Value::Number(so_far), Value::Number(more)) => {
            let total = [&*so_far, more].into_iter().filter_map(|number| number.as_i64()).fold(0, i64::saturating_add);
            *sum = total.clamp(0, i32::MAX.into()).into();
        }
        (Value::Array(list), Value::Array(more)) => list.extend_from_slice(more),
        (Value::Object(map), Value::Object(more)) => {
            more.iter().for_each(|(key, value)| add(map.entry(key).or_insert(Value::Null), value));
        }
        _ => {}
    }
}
