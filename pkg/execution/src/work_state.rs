//! What an executor keeps in memory between two reconciles of a Work. None of it is needed after a restart.

use std::{sync::Arc, time::Duration};

use keelson_core::work::copy::ApplyRecord;
use keelson_runtime::queue::Backoff;
use serde_json::Value;
use tokio::time::Instant;

use crate::diagnosis::DiagnosisTimer;

/// This many repairs of drift in a row are made without delay. More suggest that a controller in the member keeps
/// undoing them.
const IMMEDIATE_REPAIRS: u32 = 5;
const REPAIR_BACKOFF: Backoff = Backoff { base: Duration::from_secs(2), max: Duration::from_secs(60) };
/// The count of repairs starts again when none is needed for this long after the backoff has ended.
const REPAIRS_FORGOTTEN_AFTER: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct WorkState {
    /// Apply records that are not in the Work's status yet. They go into it with its next write.
    pub(crate) unsaved_records: Vec<ApplyRecord>,
    /// The Retain rule may have changed, so the copy must be compared even if its apply record says it is up to date.
    pub(crate) must_compare: bool,
    /// A copy was read by name while its kind was being listed, and the cache has yet to be seen to match it.
    pub(crate) cache_may_be_behind: bool,
    /// The last state of copies, such as Jobs, that finished and were then removed.
    pub(crate) finished_copies: Vec<Arc<Value>>,
    /// When the Work began to wait for a dependency, or for a transient error to end.
    pub(crate) waiting_since: Option<Instant>,
    /// Set while the copy is unhealthy, and its pods or events may say why.
    pub(crate) diagnosis_timer: Option<DiagnosisTimer>,
    repairs: Option<Repairs>,
}

/// Consecutive repairs of drift.
#[derive(Clone, Copy)]
struct Repairs {
    count: u32,
    last_at: Instant,
}

impl Repairs {
    /// How long after the last repair the next one may be made.
    fn backoff(self) -> Duration {
        match self.count.checked_sub(IMMEDIATE_REPAIRS) {
            Some(excess) => REPAIR_BACKOFF.after(excess + 1),
            None => Duration::ZERO,
        }
    }
}

impl WorkState {
    pub(crate) fn is_empty(&self) -> bool {
        self.unsaved_records.is_empty()
            && !self.must_compare
            && !self.cache_may_be_behind
            && self.finished_copies.is_empty()
            && self.waiting_since.is_none()
            && self.diagnosis_timer.is_none()
            && self.recent_repairs().is_none()
    }

    /// Marks the Work as waiting, unless it already is, and returns how long it has waited.
    pub(crate) fn record_wait(&mut self) -> Duration {
        self.waiting_since.get_or_insert_with(Instant::now).elapsed()
    }

    /// Counts a repair, or says how long it has to wait.
    pub(crate) fn permit_repair(&mut self) -> Result<(), Duration> {
        let repairs = self.recent_repairs().unwrap_or(Repairs { count: 0, last_at: Instant::now() });
        let wait = repairs.backoff().saturating_sub(repairs.last_at.elapsed());
        if !wait.is_zero() {
            return Err(wait);
        }
        self.repairs = Some(Repairs { count: repairs.count.saturating_add(1), last_at: Instant::now() });
        Ok(())
    }

    fn recent_repairs(&self) -> Option<Repairs> {
        self.repairs.filter(|repairs| repairs.last_at.elapsed() < repairs.backoff() + REPAIRS_FORGOTTEN_AFTER)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn repeated_repairs_slow_to_one_a_minute_and_are_then_forgotten() {
        let mut state = WorkState::default();
        let mut waits = Vec::new();
        while waits.len() < 7 {
            if let Err(wait) = state.permit_repair() {
                waits.push(wait.as_secs());
                tokio::time::sleep(wait).await;
            }
        }
        assert_eq!(waits, [2, 4, 8, 16, 32, 60, 60]);
        tokio::time::sleep(REPAIRS_FORGOTTEN_AFTER).await;
        assert!(state.is_empty());
    }
}
