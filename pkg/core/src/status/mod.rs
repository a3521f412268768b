//! The status that the hub shows for a binding and for its template, and why a copy is unhealthy.

pub mod autoscaled;
mod cluster_report;
pub mod diagnosis;
mod generation;
mod readiness;
mod reason;
mod scheduled;
mod shortening;
mod summary;
mod template;
#[cfg(test)]
mod tests;

use keelson_api::meta::{Condition, Conditions, Time};
use serde_json::Value;

pub(crate) use self::shortening::room_in_spec;
pub use self::{
    cluster_report::{ClusterReport, HELD_BY_ROLLOUT, WORK_UNWRITTEN, degraded_condition},
    generation::is_current,
    reason::{HOLDS_UPDATE, describe_copy, is_rolled_out, unhealthy_reason},
    shortening::ClusterItems,
    summary::{BindingSummary, summarize, unwritten_work},
    template::has_status,
};

/// Sets a condition. A success keeps its stored message, so that Karmada's wording causes no write. A failure's message
/// is updated whenever it changes.
fn set_condition(conditions: &mut Conditions, condition: Condition, now: Time) {
    if condition.reason.ends_with("Success") {
        conditions.set_unless_equivalent(condition, now)
    } else {
        conditions.set(condition, now)
    }
}

/// Removes the unwanted fields, at any depth.
fn strip(value: &mut Value, is_unwanted: &dyn Fn(&Value) -> bool) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            strip(field, is_unwanted);
            !is_unwanted(field)
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| strip(item, is_unwanted)),
        _ => {}
    }
}
