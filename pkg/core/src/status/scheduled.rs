//! Records the scheduler's outcome in a binding's status.

use keelson_api::{
    meta::{Condition, Time},
    work::{BindingStatus, ResourceBinding, SCHEDULED},
};

use super::set_condition;
use crate::schedule::{self, Outcome};

const CLOCK_SKEW: jiff::SignedDuration = jiff::SignedDuration::from_secs(60);

impl Outcome {
    /// The Scheduled condition for this outcome.
    pub fn condition(&self) -> Condition {
        match self {
            Self::Placed => Condition::new(SCHEDULED, true, "Success", "It has its clusters."),
            Self::Held { unknown, kept } => {
                let unknown = schedule::list_names(unknown);
                let kept = schedule::list_names(kept);
                let message = format!(
                    "The policy names {unknown}, but no such Cluster exists, so the copy in {kept} is kept. Correct or remove that name."
                );
                Condition::new(SCHEDULED, true, "WithdrawalHeld", message)
            }
            Self::NoClusterFit(message) => Condition::new(SCHEDULED, false, "NoClusterFit", message),
            Self::Unschedulable(message) => Condition::new(SCHEDULED, false, "Unschedulable", message),
            // Karmada's clients match on this reason, and on the words in brackets.
            Self::NoRoomInSpread(message) => {
                Condition::new(SCHEDULED, false, "SchedulerError", format!("{message} (no enough resource)"))
            }
            Self::QuotaExceeded(message) => Condition::new(SCHEDULED, false, "QuotaExceeded", message),
            Self::Unsupported(message) => Condition::new(SCHEDULED, false, "SchedulerError", message),
        }
    }

    pub fn record(&self, binding: &ResourceBinding, status: &mut BindingStatus, now: Time) {
        let condition = self.condition();
        let generation = binding.metadata.generation.unwrap_or_default();
        if condition.is_true() && status.scheduler_observed_generation != generation {
            // A reschedule request from a clock that is slightly ahead must not look unanswered to the next scheduler.
            let is_near = |triggered_at: &Time| triggered_at.timestamp().duration_since(now.timestamp()) <= CLOCK_SKEW;
            let time = binding.spec.reschedule_triggered_at.filter(is_near).max(Some(now));
            status.scheduler_observed_generation = generation;
            status.last_scheduled_time = time;
        }
        status.scheduler_observing_affinity_name = schedule::group_in_use(binding).into();
        set_condition(&mut status.conditions, condition, now);
    }
}
