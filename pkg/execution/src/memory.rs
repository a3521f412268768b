//! What an executor keeps in mind about a Work that isn't settled. None of it is needed after a restart.

use std::{sync::Arc, time::Duration};

use keelson_core::work::copy::ApplyRecord;
use keelson_runtime::queue::Backoff;
use serde_json::Value;
use tokio::time::Instant;

/// This many repairs in a row are made at once. More than that is a fight with something in the member.
const FREE_REPAIRS: u32 = 5;
const FIGHT_BACKOFF: Backoff = Backoff { base: Duration::from_secs(2), max: Duration::from_secs(60) };
/// Repairs that lie further apart than this, on top of the backoff, are not in a row.
const PEACE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct Memory {
    /// Records that a comparison has confirmed. They go into the status with its next write.
    pub(crate) unsaved: Vec<ApplyRecord>,
    /// The Retain rule may have changed, so a record proves nothing until the copy has been compared again.
    pub(crate) doubts_records: bool,
    /// The last state of copies that finished and were then removed.
    pub(crate) finished: Vec<Arc<Value>>,
    /// Since when the Work has been held up by something that usually passes.
    pub(crate) hindered_since: Option<Instant>,
    repairs: Option<(u32, Instant)>,
}

impl Memory {
    pub(crate) fn is_blank(&self) -> bool {
        self.unsaved.is_empty()
            && !self.doubts_records
            && self.finished.is_empty()
            && self.hindered_since.is_none()
            && self.streak().is_none()
    }

    /// Whether the Work has been held up for less than `grace`.
    pub(crate) fn is_within(&mut self, grace: Duration) -> bool {
        self.hindered_since.get_or_insert_with(Instant::now).elapsed() < grace
    }

    /// Counts a repair, or says how long it has to wait.
    pub(crate) fn permit_repair(&mut self) -> Result<(), Duration> {
        let (count, last) = self.streak().unwrap_or((0, Instant::now()));
        match pause_after(count).saturating_sub(last.elapsed()) {
            Duration::ZERO => {
                self.repairs = Some((count.saturating_add(1), Instant::now()));
                Ok(())
            }
            wait => Err(wait),
        }
    }

    fn streak(&self) -> Option<(u32, Instant)> {
        self.repairs.filter(|&(count, last)| last.elapsed() < pause_after(count) + PEACE)
    }
}

fn pause_after(repairs: u32) -> Duration {
    repairs.checked_sub(FREE_REPAIRS).map_or(Duration::ZERO, |excess| FIGHT_BACKOFF.after(excess + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_fight_slows_to_one_repair_a_minute_and_is_forgotten() {
        let (mut memory, mut waits) = (Memory::default(), Vec::new());
        while waits.len() < 7 {
            if let Err(wait) = memory.permit_repair() {
                waits.push(wait.as_secs());
                tokio::time::sleep(wait).await;
            }
        }
        assert_eq!(waits, [2, 4, 8, 16, 32, 60, 60]);
        tokio::time::sleep(PEACE).await;
        assert!(memory.is_blank());
    }
}
