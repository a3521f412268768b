//! Decides which key is reconciled next. It does no I/O and reads no clock, so it can be tested on its own.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    hash::Hash,
    time::Duration,
};

use tokio::time::Instant;

use super::{Lane, Priority};

/// One turn in this many goes to the backlog, so that steady fresh work can't starve it.
const BACKLOG_TURN: u64 = 8;

/// When a delayed key is due, and a serial number that keeps equal times apart.
type Timer = (Instant, u64);

#[derive(Default)]
struct Entry {
    waiting: Option<Priority>,
    running: Option<Run>,
    timer: Option<Timer>,
    failures: u32,
    lane: Lane,
}

#[derive(Clone, Copy)]
enum Run {
    /// A worker of this pool has the key.
    Working(u64),
    /// The key has given up its worker, and is not handed out again yet.
    Resting,
}

/// The keys that share one set of workers.
struct Pool<K> {
    /// Fresh keys by lane, and the order in which the lanes take turns.
    lanes: HashMap<u64, VecDeque<K>>,
    lane_order: VecDeque<u64>,
    /// Can hold keys that have since moved to a lane. They are skipped.
    backlog: VecDeque<K>,
    turns: u64,
    running: usize,
    max_workers: usize,
}

impl<K> Pool<K> {
    fn new(max_workers: usize) -> Self {
        Self {
            lanes: HashMap::new(),
            lane_order: VecDeque::new(),
            backlog: VecDeque::new(),
            turns: 0,
            running: 0,
            max_workers,
        }
    }

    fn push(&mut self, key: K, lane: u64, priority: Priority) {
        if priority == Priority::Backlog {
            return self.backlog.push_back(key);
        }
        let keys = self.lanes.entry(lane).or_default();
        if keys.is_empty() {
            self.lane_order.push_back(lane);
        }
        keys.push_back(key);
    }

    fn pop(&mut self, is_backlog_held: bool, is_in_backlog: impl Fn(&K) -> bool) -> Option<K> {
        let pop_backlog = |pool: &mut Self| std::iter::from_fn(|| pool.backlog.pop_front()).find(&is_in_backlog);
        let key = if is_backlog_held {
            self.pop_fresh()?
        } else if (self.turns + 1).is_multiple_of(BACKLOG_TURN) {
            pop_backlog(self).or_else(|| self.pop_fresh())?
        } else {
            self.pop_fresh().or_else(|| pop_backlog(self))?
        };
        self.turns += 1;
        self.running += 1;
        Some(key)
    }

    fn pop_fresh(&mut self) -> Option<K> {
        let lane = self.lane_order.pop_front()?;
        let keys = self.lanes.get_mut(&lane)?;
        let key = keys.pop_front();
        if keys.is_empty() {
            self.lanes.remove(&lane);
        } else {
            self.lane_order.push_back(lane);
        }
        key
    }
}

pub(super) struct QueueState<K> {
    entries: HashMap<K, Entry>,
    pools: BTreeMap<u64, Pool<K>>,
    timers: BTreeMap<Timer, (K, Priority)>,
    last_timer_id: u64,
    depth: usize,
    /// While this is above zero, only fresh keys are handed out.
    pub(super) backlog_holds: usize,
}

impl<K: Clone + Eq + Hash> QueueState<K> {
    pub(super) fn new() -> Self {
        Self {
            entries: HashMap::new(),
            pools: BTreeMap::new(),
            timers: BTreeMap::new(),
            last_timer_id: 0,
            depth: 0,
            backlog_holds: 0,
        }
    }

    pub(super) fn depth(&self) -> usize {
        self.depth
    }

    pub(super) fn next_timer(&self) -> Option<Instant> {
        self.timers.keys().next().map(|(due, _)| *due)
    }

    /// The key's lane, if it is waiting or delayed.
    pub(super) fn lane_of(&self, key: &K) -> Option<Lane> {
        self.entries.get(key).filter(|entry| entry.waiting.is_some() || entry.timer.is_some()).map(|entry| entry.lane)
    }

    pub(super) fn add(&mut self, key: K, lane: Lane, priority: Priority) {
        let entry = self.entries.entry(key.clone()).or_default();
        if entry.waiting >= Some(priority) {
            return;
        }
        if entry.waiting.is_none() {
            self.depth += 1;
        }
        entry.waiting = Some(priority);
        entry.lane = lane;
        if entry.running.is_none() {
            self.enqueue(key, lane, priority);
        }
    }

    /// Of several timers for a key, the earliest counts. So a stream of changes can't put the work off for ever.
    pub(super) fn add_at(&mut self, key: K, lane: Lane, priority: Priority, due: Instant) {
        let entry = self.entries.entry(key.clone()).or_default();
        if entry.timer.is_some_and(|(earlier, _)| earlier <= due) {
            return;
        }
        self.last_timer_id += 1;
        entry.lane = lane;
        if let Some(later) = entry.timer.replace((due, self.last_timer_id)) {
            self.timers.remove(&later);
        }
        self.timers.insert((due, self.last_timer_id), (key, priority));
    }

    /// Queues each delayed key whose time has come.
    pub(super) fn add_due_keys(&mut self, now: Instant) {
        while let Some(timer) = self.timers.first_entry().filter(|timer| timer.key().0 <= now) {
            let (key, priority) = timer.remove();
            let entry = self.entries.entry(key.clone()).or_default();
            entry.timer = None;
            let lane = entry.lane;
            self.add(key, lane, priority);
        }
    }

    pub(super) fn retry_failed(&mut self) {
        let failed = self.entries.iter_mut().filter(|(_, entry)| entry.failures > 0);
        let failed = failed.map(|(key, entry)| {
            entry.failures = 1;
            (key.clone(), entry.lane)
        });
        for (key, lane) in failed.collect::<Vec<_>>() {
            self.add(key, lane, Priority::Fresh);
        }
    }

    /// The next key of any pool that has fewer than `workers` running. It isn't handed out again before
    /// [`finish`](Self::finish). Its timer is cleared: the run sets a new one if it needs one.
    pub(super) fn start(&mut self, workers: usize) -> Option<K> {
        let is_in_backlog = |key: &K| {
            self.entries
                .get(key)
                .is_some_and(|entry| entry.waiting == Some(Priority::Backlog) && entry.running.is_none())
        };
        let mut with_room = self.pools.iter_mut().filter(|(_, pool)| pool.running < workers.min(pool.max_workers));
        let (pool, key) =
            with_room.find_map(|(id, pool)| Some((*id, pool.pop(self.backlog_holds > 0, is_in_backlog)?)))?;
        let entry = self.entries.get_mut(&key)?;
        entry.waiting = None;
        entry.running = Some(Run::Working(pool));
        if let Some(timer) = entry.timer.take() {
            self.timers.remove(&timer);
        }
        self.depth -= 1;
        Some(key)
    }

    /// Frees the worker of a key that has to rest, and returns for how long. [`finish`](Self::finish) ends the rest.
    pub(super) fn begin_rest(&mut self, key: &K) -> Option<Duration> {
        let entry = self.entries.get_mut(key)?;
        let rest = entry.lane.rest()?;
        Self::free_worker(&mut self.pools, entry.running.replace(Run::Resting));
        Some(rest)
    }

    fn free_worker(pools: &mut BTreeMap<u64, Pool<K>>, run: Option<Run>) {
        if let Some(Run::Working(pool)) = run {
            pools.entry(pool).and_modify(|pool| pool.running -= 1);
        }
    }

    /// Returns how many runs in a row have now failed.
    pub(super) fn finish(&mut self, key: &K, failed: bool) -> u32 {
        let Some(entry) = self.entries.get_mut(key) else { return 0 };
        Self::free_worker(&mut self.pools, entry.running.take());
        entry.failures = if failed { entry.failures.saturating_add(1) } else { 0 };
        let failures = entry.failures;
        let lane = entry.lane;
        match entry.waiting {
            Some(priority) => self.enqueue(key.clone(), lane, priority),
            None if !failed && entry.timer.is_none() => drop(self.entries.remove(key)),
            None => {}
        }
        failures
    }

    fn enqueue(&mut self, key: K, lane: Lane, priority: Priority) {
        self.pools.entry(lane.pool).or_insert_with(|| Pool::new(lane.max_workers())).push(key, lane.id, priority);
    }
}

#[cfg(test)]
mod tests {
    use super::{Priority::*, *};

    fn lane() -> Lane {
        Lane::new("", "")
    }

    fn drain(state: &mut QueueState<u32>) -> Vec<u32> {
        let order = std::iter::from_fn(|| state.start(9).inspect(|key| _ = state.finish(key, false))).collect();
        assert_eq!((state.depth(), state.entries.len()), (0, 0));
        order
    }

    #[test]
    fn fresh_keys_go_first_and_no_key_waits_twice() {
        let mut state = QueueState::new();
        for (key, priority) in [(1, Backlog), (2, Backlog), (3, Fresh), (2, Fresh), (3, Backlog), (1, Backlog)] {
            state.add(key, lane(), priority);
        }
        assert_eq!(drain(&mut state), [3, 2, 1]);
    }

    #[test]
    fn lanes_take_turns_and_the_backlog_is_not_starved() {
        let mut state = QueueState::new();
        state.add(99, lane(), Backlog);
        (1..=8).for_each(|key| state.add(key, lane(), Fresh));
        state.add(50, Lane::new("", "other"), Fresh);
        assert_eq!(drain(&mut state), [1, 50, 2, 3, 4, 5, 6, 99, 7, 8]);
    }

    #[test]
    fn a_key_that_changes_while_it_runs_runs_again_afterwards() {
        let mut state = QueueState::new();
        state.add(1, lane(), Fresh);
        assert_eq!(state.start(9), Some(1));
        state.add(1, lane(), Fresh);
        assert_eq!(state.start(9), None);
        state.finish(&1, false);
        assert_eq!(drain(&mut state), [1]);
    }

    #[test]
    fn a_busy_pool_holds_up_no_other() {
        let mut state = QueueState::new();
        state.add(1, lane(), Fresh);
        state.add(2, lane(), Fresh);
        state.add(3, Lane::new("other", ""), Fresh);
        let mut started = [state.start(1), state.start(1), state.start(1)];
        started.sort();
        assert_eq!(started, [None, Some(1), Some(3)]);
        state.finish(&1, false);
        assert_eq!(state.start(1), Some(2));
    }

    #[test]
    fn heavy_keys_run_a_few_at_a_time_beside_light_ones_and_rest_without_a_worker() {
        let mut state = QueueState::new();
        (1..=4).for_each(|key| state.add(key, lane().weighing(4 << 20), Fresh));
        state.add(9, lane().weighing(1000), Fresh);
        let mut started: Vec<_> = std::iter::from_fn(|| state.start(8)).collect();
        started.sort();
        assert_eq!(started, [1, 2, 9]);
        assert_eq!([1, 9].map(|key| state.begin_rest(&key)), [Some(Duration::from_millis(500)), None]);
        state.add(1, lane().weighing(4 << 20), Fresh);
        assert_eq!([state.start(8), state.start(8)], [Some(3), None]);
        [1, 2, 3, 9].iter().for_each(|key| _ = state.finish(key, false));
        assert_eq!(drain(&mut state), [4, 1]);
    }

    #[test]
    fn the_earliest_timer_counts() {
        let mut state = QueueState::new();
        let now = Instant::now();
        for seconds in [5, 2, 9] {
            state.add_at(1, lane(), Fresh, now + Duration::from_secs(seconds));
        }
        state.add_due_keys(now + Duration::from_secs(1));
        assert_eq!(state.start(9), None);
        state.add_due_keys(now + Duration::from_secs(2));
        assert_eq!((drain(&mut state), state.next_timer()), (vec![1], None));
    }
}
