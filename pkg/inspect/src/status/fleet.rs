//! A fleet's status, worst first and counted, so that showing a page of it costs the same however large it is.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use keelson_core::rollout::Phase;
use keelson_runtime::Key;

use super::{ClusterStatuses, CopyStatus, Report, State, Workload};
use crate::removals::HeldCopy;

/// The same values as a [`Report`] of an overview has.
#[derive(Default)]
pub struct FleetStatus {
    pub clusters: ClusterStatuses,
    /// By the key of each one's Work.
    pub kept: BTreeMap<Key, HeldCopy>,
    /// What is wrong with each propagation policy that has a fault.
    pub policy_faults: BTreeMap<Key, String>,
    /// What could not be read.
    pub gaps: Vec<String>,
    /// By a key that the one who inserts them chooses.
    by_key: HashMap<Key, Arc<Workload>>,
    all: Ranking,
    with_problems: Ranking,
    with_open_rollouts: Ranking,
    tally: Tally,
}

/// The worst first, and then by namespace and name.
type Ranking = BTreeMap<(Reverse<State>, Key, Key), Arc<Workload>>;

/// Counts workloads and their copies.
#[derive(Clone, Default)]
pub struct Tally {
    pub by_state: BTreeMap<State, usize>,
    pub by_cluster: HashMap<String, CopyCounts>,
}

#[derive(Clone, Copy, Default)]
pub struct CopyCounts {
    pub total: usize,
    pub failing: usize,
}

/// One thing that is wrong with a workload.
pub struct Problem<'a> {
    pub state: State,
    /// `None` if it concerns the whole workload.
    pub cluster: Option<&'a str>,
    pub cause: &'a str,
}

impl Workload {
    /// A cluster that is not Ready is one problem of its own, and so none of each workload in it.
    pub fn problems(&self) -> impl Iterator<Item = Problem<'_>> {
        let own = Problem { state: self.own_state, cluster: None, cause: &self.reason };
        // A copy is in a worse state than its workload only while a rollout updates it.
        let is_wrong = |copy: &&CopyStatus| match copy.state {
            State::Unreachable => !copy.is_cluster_known,
            State::Drifted => true,
            state => state.is_failure() && state <= self.state,
        };
        let copies = self.copies.iter().filter(is_wrong);
        let of_copies = copies.map(|it| Problem { state: it.state, cluster: Some(&it.cluster), cause: it.cause() });
        self.own_state.is_failure().then_some(own).into_iter().chain(of_copies)
    }

    pub fn has_open_rollout(&self) -> bool {
        self.rollout.as_ref().is_some_and(|rollout| rollout.phase != Phase::Complete)
    }
}

impl Tally {
    pub fn of<'a>(workloads: impl IntoIterator<Item = &'a Workload>) -> Self {
        let mut tally = Self::default();
        workloads.into_iter().for_each(|workload| tally.count(workload, 1));
        tally
    }

    pub fn workloads(&self) -> usize {
        self.by_state.values().sum()
    }

    /// `change` is 1 or -1.
    fn count(&mut self, workload: &Workload, change: isize) {
        let step = |count: &mut usize| *count = count.saturating_add_signed(change);
        step(self.by_state.entry(workload.state).or_default());
        for copy in &workload.copies {
            let counts = self.by_cluster.entry(copy.cluster.clone()).or_default();
            step(&mut counts.total);
            if copy.state.is_failure() {
                step(&mut counts.failing);
            }
            if counts.total == 0 {
                self.by_cluster.remove(&copy.cluster);
            }
        }
    }
}

impl FleetStatus {
    /// The worst first.
    pub fn workloads(&self) -> impl ExactSizeIterator<Item = &Workload> {
        self.all.values().map(Arc::as_ref)
    }

    /// Those that have [problems](Workload::problems), in order of the worst of each.
    pub fn workloads_with_problems(&self) -> impl ExactSizeIterator<Item = &Workload> {
        self.with_problems.values().map(Arc::as_ref)
    }

    pub fn workloads_with_open_rollouts(&self) -> impl ExactSizeIterator<Item = &Workload> {
        self.with_open_rollouts.values().map(Arc::as_ref)
    }

    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    pub(super) fn keys_with_copy_in<'a>(
        &'a self,
        is_wanted: impl Fn(&str) -> bool + 'a,
    ) -> impl Iterator<Item = &'a Key> {
        let has_copy = move |workload: &Workload| workload.copies.iter().any(|copy| is_wanted(&copy.cluster));
        self.by_key.iter().filter(move |(_, workload)| has_copy(workload)).map(|(key, _)| key)
    }

    /// Adds, replaces or removes a workload.
    pub(super) fn set(&mut self, key: &Key, workload: Option<Workload>) {
        let rank = |workload: &Workload, state| {
            (Reverse(state), Key::new(&workload.object.namespace, &workload.object.name), key.clone())
        };
        let worst_problem = |workload: &Workload| workload.problems().map(|problem| problem.state).max();
        if let Some(old) = self.by_key.remove(key) {
            self.tally.count(&old, -1);
            self.all.remove(&rank(&old, old.state));
            self.with_open_rollouts.remove(&rank(&old, old.own_state));
            if let Some(state) = worst_problem(&old) {
                self.with_problems.remove(&rank(&old, state));
            }
        }
        let Some(new) = workload.map(Arc::new) else { return };
        self.tally.count(&new, 1);
        self.all.insert(rank(&new, new.state), new.clone());
        if new.has_open_rollout() {
            self.with_open_rollouts.insert(rank(&new, new.own_state), new.clone());
        }
        if let Some(state) = worst_problem(&new) {
            self.with_problems.insert(rank(&new, state), new.clone());
        }
        self.by_key.insert(key.clone(), new);
    }
}

impl From<Report> for FleetStatus {
    fn from(report: Report) -> Self {
        let faults = report.policies.into_iter().filter_map(|it| Some((Key::new(&it.namespace, &it.name), it.fault?)));
        let mut fleet = Self {
            clusters: report.clusters.into_iter().map(|cluster| (cluster.name.clone(), cluster)).collect(),
            kept: report.kept.into_iter().map(|copy| (copy.work.clone(), copy)).collect(),
            policy_faults: faults.collect(),
            gaps: report.gaps,
            ..Self::default()
        };
        for workload in report.workloads {
            let id = &workload.object;
            let key = Key::new(&id.namespace, &format!("{} {} {}", id.name, id.gvk.kind, id.gvk.group()));
            fleet.set(&key, Some(workload));
        }
        fleet
    }
}
