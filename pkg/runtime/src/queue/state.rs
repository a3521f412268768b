//! Which key is worked on next. No I/O, and the time is an argument.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    hash::Hash,
};

use tokio::time::Instant;

use super::{Lane, Priority};

/// One turn in this many goes to the backlog, so that steady fresh work can't starve it.
const BACKLOG_TURN: u64 = 8;

type Alarm = (Instant, u64);

#[derive(Default)]
struct Entry {
    waiting: Option<Priority>,
    /// The pool whose worker has the key.
    running: Option<u64>,
    alarm: Option<Alarm>,
    failures: u32,
    place: Lane,
}

/// The keys that share one set of workers.
struct Pool<K> {
    /// Fresh keys by lane, and the order in which the lanes take turns.
    lanes: HashMap<u64, VecDeque<K>>,
    rota: VecDeque<u64>,
    /// Can hold keys that have since moved to a lane. They are skipped.
    backlog: VecDeque<K>,
    turns: u64,
    running: usize,
}

impl<K> Pool<K> {
    fn new() -> Self {
        Self { lanes: HashMap::new(), rota: VecDeque::new(), backlog: VecDeque::new(), turns: 0, running: 0 }
    }

    fn push(&mut self, key: K, lane: u64, priority: Priority) {
        if priority == Priority::Backlog {
            return self.backlog.push_back(key);
        }
        let keys = self.lanes.entry(lane).or_default();
        if keys.is_empty() {
            self.rota.push_back(lane);
        }
        keys.push_back(key);
    }

    fn pop(&mut self, is_in_backlog: impl Fn(&K) -> bool) -> Option<K> {
        let of_backlog = |pool: &mut Self| std::iter::from_fn(|| pool.backlog.pop_front()).find(&is_in_backlog);
        let key = match (self.turns + 1) % BACKLOG_TURN {
            0 => of_backlog(self).or_else(|| self.pop_fresh()),
            _ => self.pop_fresh().or_else(|| of_backlog(self)),
        }?;
        self.turns += 1;
        self.running += 1;
        Some(key)
    }

    fn pop_fresh(&mut self) -> Option<K> {
        let lane = self.rota.pop_front()?;
        let keys = self.lanes.get_mut(&lane)?;
        let key = keys.pop_front();
        match keys.is_empty() {
            true => drop(self.lanes.remove(&lane)),
            false => self.rota.push_back(lane),
        }
        key
    }
}

pub(super) struct QueueState<K> {
    entries: HashMap<K, Entry>,
    pools: BTreeMap<u64, Pool<K>>,
    alarms: BTreeMap<Alarm, (K, Priority)>,
    ticks: u64,
    depth: usize,
}

impl<K: Clone + Eq + Hash> QueueState<K> {
    pub(super) fn new() -> Self {
        Self { entries: HashMap::new(), pools: BTreeMap::new(), alarms: BTreeMap::new(), ticks: 0, depth: 0 }
    }

    pub(super) fn depth(&self) -> usize {
        self.depth
    }

    pub(super) fn next_alarm(&self) -> Option<Instant> {
        self.alarms.keys().next().map(|(due, _)| *due)
    }

    /// Where the key is lined up, if it is.
    pub(super) fn place_of(&self, key: &K) -> Option<Lane> {
        self.entries.get(key).filter(|entry| entry.waiting.is_some() || entry.alarm.is_some()).map(|entry| entry.place)
    }

    pub(super) fn add(&mut self, key: K, place: Lane, priority: Priority) {
        let entry = self.entries.entry(key.clone()).or_default();
        if entry.waiting >= Some(priority) {
            return;
        }
        self.depth += usize::from(entry.waiting.is_none());
        (entry.waiting, entry.place) = (Some(priority), place);
        if entry.running.is_none() {
            self.line_up(key, place, priority);
        }
    }

    /// Of several alarms for a key, the earliest counts. So a stream of changes can't put the work off for ever.
    pub(super) fn add_at(&mut self, key: K, place: Lane, priority: Priority, due: Instant) {
        let entry = self.entries.entry(key.clone()).or_default();
        if entry.alarm.is_some_and(|(earlier, _)| earlier <= due) {
            return;
        }
        self.ticks += 1;
        entry.place = place;
        if let Some(later) = entry.alarm.replace((due, self.ticks)) {
            self.alarms.remove(&later);
        }
        self.alarms.insert((due, self.ticks), (key, priority));
    }

    pub(super) fn ring(&mut self, now: Instant) {
        while let Some(alarm) = self.alarms.first_entry().filter(|alarm| alarm.key().0 <= now) {
            let (key, priority) = alarm.remove();
            let entry = self.entries.entry(key.clone()).or_default();
            entry.alarm = None;
            let place = entry.place;
            self.add(key, place, priority);
        }
    }

    pub(super) fn retry_failed(&mut self) {
        let failed = self.entries.iter_mut().filter(|(_, entry)| entry.failures > 0);
        let failed = failed.map(|(key, entry)| {
            entry.failures = 1;
            (key.clone(), entry.place)
        });
        for (key, place) in failed.collect::<Vec<_>>() {
            self.add(key, place, Priority::Fresh);
        }
    }

    /// The next key of any pool that has fewer than `workers` running. It isn't handed out again before
    /// [`finish`](Self::finish). Its alarm is cleared: the run sets a new one if it needs one.
    pub(super) fn start(&mut self, workers: usize) -> Option<K> {
        let is_in_backlog = |key: &K| {
            self.entries.get(key).is_some_and(|it| it.waiting == Some(Priority::Backlog) && it.running.is_none())
        };
        let mut with_room = self.pools.iter_mut().filter(|(_, pool)| pool.running < workers);
        let (pool, key) = with_room.find_map(|(id, pool)| Some((*id, pool.pop(is_in_backlog)?)))?;
        let entry = self.entries.get_mut(&key)?;
        (entry.waiting, entry.running) = (None, Some(pool));
        if let Some(alarm) = entry.alarm.take() {
            self.alarms.remove(&alarm);
        }
        self.depth -= 1;
        Some(key)
    }

    /// Returns how many runs in a row have now failed.
    pub(super) fn finish(&mut self, key: &K, failed: bool) -> u32 {
        let Some(entry) = self.entries.get_mut(key) else { return 0 };
        if let Some(pool) = entry.running.take().and_then(|pool| self.pools.get_mut(&pool)) {
            pool.running -= 1;
        }
        entry.failures = if failed { entry.failures.saturating_add(1) } else { 0 };
        let (failures, place) = (entry.failures, entry.place);
        match entry.waiting {
            Some(priority) => self.line_up(key.clone(), place, priority),
            None if !failed && entry.alarm.is_none() => drop(self.entries.remove(key)),
            None => {}
        }
        failures
    }

    fn line_up(&mut self, key: K, place: Lane, priority: Priority) {
        self.pools.entry(place.pool).or_insert_with(Pool::new).push(key, place.lane, priority);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::{Priority::*, *};

    const HERE: Lane = Lane { pool: 0, lane: 0 };

    fn drain(state: &mut QueueState<u32>) -> Vec<u32> {
        let order = std::iter::from_fn(|| state.start(9).inspect(|key| _ = state.finish(key, false))).collect();
        assert_eq!((state.depth(), state.entries.len()), (0, 0));
        order
    }

    #[test]
    fn fresh_keys_go_first_and_no_key_waits_twice() {
        let mut state = QueueState::new();
        for (key, priority) in [(1, Backlog), (2, Backlog), (3, Fresh), (2, Fresh), (3, Backlog), (1, Backlog)] {
            state.add(key, HERE, priority);
        }
        assert_eq!(drain(&mut state), [3, 2, 1]);
    }

    #[test]
    fn lanes_take_turns_and_the_backlog_is_not_starved() {
        let mut state = QueueState::new();
        state.add(99, HERE, Backlog);
        (1..=8).for_each(|key| state.add(key, HERE, Fresh));
        state.add(50, Lane { lane: 1, ..HERE }, Fresh);
        assert_eq!(drain(&mut state), [1, 50, 2, 3, 4, 5, 6, 99, 7, 8]);
    }

    #[test]
    fn a_key_that_changes_while_it_runs_runs_again_afterwards() {
        let mut state = QueueState::new();
        state.add(1, HERE, Fresh);
        assert_eq!(state.start(9), Some(1));
        state.add(1, HERE, Fresh);
        assert_eq!(state.start(9), None);
        state.finish(&1, false);
        assert_eq!(drain(&mut state), [1]);
    }

    #[test]
    fn a_busy_pool_holds_up_no_other() {
        let mut state = QueueState::new();
        state.add(1, HERE, Fresh);
        state.add(2, HERE, Fresh);
        state.add(3, Lane { pool: 1, ..HERE }, Fresh);
        assert_eq!([state.start(1), state.start(1), state.start(1)], [Some(1), Some(3), None]);
        state.finish(&1, false);
        assert_eq!(state.start(1), Some(2));
    }

    #[test]
    fn the_earliest_alarm_counts() {
        let (mut state, now) = (QueueState::new(), Instant::now());
        for seconds in [5, 2, 9] {
            state.add_at(1, HERE, Fresh, now + Duration::from_secs(seconds));
        }
        state.ring(now + Duration::from_secs(1));
        assert_eq!(state.start(9), None);
        state.ring(now + Duration::from_secs(2));
        assert_eq!((drain(&mut state), state.next_alarm()), (vec![1], None));
    }
}
