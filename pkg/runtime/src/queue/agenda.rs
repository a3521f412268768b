//! Which key is worked on next. No I/O, and the time is an argument.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    hash::Hash,
};

use tokio::time::Instant;

use super::Priority;

/// One turn in this many goes to the backlog, so that steady fresh work can't starve it.
const BACKLOG_TURN: u64 = 8;

type Alarm = (Instant, u64);

#[derive(Default)]
struct Entry {
    waiting: Option<Priority>,
    running: bool,
    alarm: Option<Alarm>,
    failures: u32,
    lane: u64,
}

pub(super) struct Agenda<K> {
    entries: HashMap<K, Entry>,
    /// Fresh keys by lane, and the order in which the lanes take turns.
    lanes: HashMap<u64, VecDeque<K>>,
    rota: VecDeque<u64>,
    /// Can hold keys that have since moved to a lane. They are skipped.
    backlog: VecDeque<K>,
    alarms: BTreeMap<Alarm, (K, Priority)>,
    ticks: u64,
    turns: u64,
    depth: usize,
}

impl<K: Clone + Eq + Hash> Agenda<K> {
    pub(super) fn new() -> Self {
        Self {
            entries: HashMap::new(),
            lanes: HashMap::new(),
            rota: VecDeque::new(),
            backlog: VecDeque::new(),
            alarms: BTreeMap::new(),
            ticks: 0,
            turns: 0,
            depth: 0,
        }
    }

    pub(super) fn depth(&self) -> usize {
        self.depth
    }

    pub(super) fn next_alarm(&self) -> Option<Instant> {
        self.alarms.keys().next().map(|(due, _)| *due)
    }

    pub(super) fn add(&mut self, key: K, lane: u64, priority: Priority) {
        let entry = self.entries.entry(key.clone()).or_default();
        if entry.waiting >= Some(priority) {
            return;
        }
        self.depth += usize::from(entry.waiting.is_none());
        (entry.waiting, entry.lane) = (Some(priority), lane);
        if !entry.running {
            self.line_up(key, lane, priority);
        }
    }

    /// Of several alarms for a key, the earliest counts. So a stream of changes can't put the work off for ever.
    pub(super) fn add_at(&mut self, key: K, lane: u64, priority: Priority, due: Instant) {
        let entry = self.entries.entry(key.clone()).or_default();
        if entry.alarm.is_some_and(|(earlier, _)| earlier <= due) {
            return;
        }
        self.ticks += 1;
        entry.lane = lane;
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

    /// The key isn't handed out again before [`finish`](Self::finish). Its alarm is cleared: the run sets a new one
    /// if it needs one.
    pub(super) fn start(&mut self) -> Option<K> {
        let key = match (self.turns + 1) % BACKLOG_TURN {
            0 => self.next_of_backlog().or_else(|| self.next_fresh()),
            _ => self.next_fresh().or_else(|| self.next_of_backlog()),
        }?;
        let entry = self.entries.get_mut(&key)?;
        (entry.waiting, entry.running) = (None, true);
        if let Some(alarm) = entry.alarm.take() {
            self.alarms.remove(&alarm);
        }
        self.turns += 1;
        self.depth -= 1;
        Some(key)
    }

    /// Returns how many runs in a row have now failed.
    pub(super) fn finish(&mut self, key: &K, failed: bool) -> u32 {
        let Some(entry) = self.entries.get_mut(key) else { return 0 };
        entry.running = false;
        entry.failures = if failed { entry.failures.saturating_add(1) } else { 0 };
        let (failures, lane) = (entry.failures, entry.lane);
        match entry.waiting {
            Some(priority) => self.line_up(key.clone(), lane, priority),
            None if !failed && entry.alarm.is_none() => drop(self.entries.remove(key)),
            None => {}
        }
        failures
    }

    fn line_up(&mut self, key: K, lane: u64, priority: Priority) {
        if priority == Priority::Backlog {
            return self.backlog.push_back(key);
        }
        let keys = self.lanes.entry(lane).or_default();
        if keys.is_empty() {
            self.rota.push_back(lane);
        }
        keys.push_back(key);
    }

    fn next_fresh(&mut self) -> Option<K> {
        let lane = self.rota.pop_front()?;
        let keys = self.lanes.get_mut(&lane)?;
        let key = keys.pop_front();
        match keys.is_empty() {
            true => drop(self.lanes.remove(&lane)),
            false => self.rota.push_back(lane),
        }
        key
    }

    fn next_of_backlog(&mut self) -> Option<K> {
        let is_due = |entry: &Entry| entry.waiting == Some(Priority::Backlog) && !entry.running;
        std::iter::from_fn(|| self.backlog.pop_front()).find(|key| self.entries.get(key).is_some_and(is_due))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::{Priority::*, *};

    fn drain(agenda: &mut Agenda<u32>) -> Vec<u32> {
        let order = std::iter::from_fn(|| agenda.start().inspect(|key| _ = agenda.finish(key, false))).collect();
        assert_eq!((agenda.depth(), agenda.entries.len()), (0, 0));
        order
    }

    #[test]
    fn fresh_keys_go_first_and_no_key_waits_twice() {
        let mut agenda = Agenda::new();
        for (key, priority) in [(1, Backlog), (2, Backlog), (3, Fresh), (2, Fresh), (3, Backlog), (1, Backlog)] {
            agenda.add(key, 0, priority);
        }
        assert_eq!(drain(&mut agenda), [3, 2, 1]);
    }

    #[test]
    fn lanes_take_turns_and_the_backlog_is_not_starved() {
        let mut agenda = Agenda::new();
        agenda.add(99, 0, Backlog);
        (1..=8).for_each(|key| agenda.add(key, 0, Fresh));
        agenda.add(50, 1, Fresh);
        assert_eq!(drain(&mut agenda), [1, 50, 2, 3, 4, 5, 6, 99, 7, 8]);
    }

    #[test]
    fn a_key_that_changes_while_it_runs_runs_again_afterwards() {
        let mut agenda = Agenda::new();
        agenda.add(1, 0, Fresh);
        assert_eq!(agenda.start(), Some(1));
        agenda.add(1, 0, Fresh);
        assert_eq!(agenda.start(), None);
        agenda.finish(&1, false);
        assert_eq!(drain(&mut agenda), [1]);
    }

    #[test]
    fn the_earliest_alarm_counts() {
        let (mut agenda, now) = (Agenda::new(), Instant::now());
        for seconds in [5, 2, 9] {
            agenda.add_at(1, 0, Fresh, now + Duration::from_secs(seconds));
        }
        agenda.ring(now + Duration::from_secs(1));
        assert_eq!(agenda.start(), None);
        agenda.ring(now + Duration::from_secs(2));
        assert_eq!((drain(&mut agenda), agenda.next_alarm()), (vec![1], None));
    }
}
