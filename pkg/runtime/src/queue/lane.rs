//! Where a key waits, and how much of it may be worked on at once.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    time::Duration,
};

/// A reconcile that handles less than this is limited only by the number of workers.
const HEAVY_BYTES: usize = 128 << 10;
/// What the reconciles of one pool of heavy keys handle between them.
const BYTES_AT_ONCE: usize = 2 << 20;
/// However heavy its keys are, one of them doesn't hold up a whole pool.
const MIN_WORKERS: usize = 2;
/// From this weight on, a key rests between two reconciles.
const RESTING_BYTES: usize = 1 << 20;
/// How many bytes of one such key are reconciled in a second, at most.
const BYTES_PER_SECOND: usize = 8 << 20;
const LONGEST_REST: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lane {
    /// Each pool has workers of its own, so keys that are slow to reconcile delay only their own pool.
    pub(super) pool: u64,
    /// A pool's lanes take turns, so a flood in one doesn't hold up the others.
    pub(super) id: u64,
    /// The power of two that bounds the bytes of a heavy key. Zero for any other.
    weight: usize,
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl Lane {
    pub fn new(pool: &str, lane: &str) -> Self {
        Self { pool: hash(pool), id: hash(lane), weight: 0 }
    }

    /// For a key whose reconcile handles about this many bytes. Heavy keys get pools of their own, by weight, with as
    /// many workers as a budget of bytes allows.
    #[must_use]
    pub fn weighing(self, bytes: usize) -> Self {
        match bytes.checked_next_power_of_two() {
            Some(weight) if bytes > HEAVY_BYTES => Self { pool: hash((self.pool, weight)), id: self.id, weight },
            _ => self,
        }
    }

    /// The most workers that its pool may have.
    pub(super) fn max_workers(self) -> usize {
        BYTES_AT_ONCE.checked_div(self.weight).map_or(usize::MAX, |workers| workers.max(MIN_WORKERS))
    }

    /// How long a key stays out of the queue after a reconcile. A binding on N clusters has N Works that change, and each
    /// reconcile reads them all. With a rest that grows with N, the sum grows with N and not with its square.
    pub(super) fn rest(self) -> Option<Duration> {
        let rest = || Duration::from_secs_f64(self.weight as f64 / BYTES_PER_SECOND as f64).min(LONGEST_REST);
        (self.weight > RESTING_BYTES).then(rest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_heavy_keys_leave_their_pool_and_only_the_heaviest_rest() {
        let plain = Lane::new("ConfigMap", "shop");
        assert_eq!(plain.weighing(HEAVY_BYTES), plain);
        for (bytes, workers, rest_millis) in
            [(200 << 10, 8, None), (1_000_000, 2, None), (7 << 20, 2, Some(1000)), (1 << 30, 2, Some(3000))]
        {
            let lane = plain.weighing(bytes);
            assert_ne!(lane.pool, plain.pool);
            assert_eq!((lane.max_workers(), lane.rest()), (workers, rest_millis.map(Duration::from_millis)), "{bytes}");
        }
    }
}
