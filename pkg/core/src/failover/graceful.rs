//! When an eviction task ends.

use std::time::Duration;

use jiff::Timestamp;
use keelson_api::{
    meta::Time,
    work::{BindingSpec, EvictionTask, Health, ResourceBinding, SCHEDULED},
};

use super::{
    ClusterCopies, ClusterCopy, Deadline,
    cluster_copy::ReplacementState,
    eviction::{APPLICATION_FAILURE, TAINT_UNTOLERATED},
    former_target, is_direct, is_replaced, taint_deadline,
};
use crate::{
    object::meta::MetaExt,
    schedule::{WhenNoClusterFits, is_divided},
};

/// The condition that a binding has while an evicted copy stays because nothing replaces it.
pub const EVICTION_HELD: &str = "EvictionHeld";
/// How many clusters that condition's message names. One that is too long is cut when stored, and never looks current.
const MAX_HOLDS_EXPLAINED: usize = 5;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub when_no_cluster_fits: WhenNoClusterFits,
    /// The grace period of a task that has none of its own.
    pub timeout: Duration,
    pub evicts_for_taints: bool,
    /// Whether a copy that has no replacement becomes a target again once the cause of its eviction has gone.
    pub may_return: bool,
    /// Whether another process, such as karmada-scheduler, places the binding.
    pub has_other_scheduler: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct EvictionProgress {
    /// The binding's spec from now on.
    pub spec: BindingSpec,
    /// The clusters whose copies go now.
    pub left: Vec<String>,
    /// The clusters that are targets again.
    pub returned: Vec<String>,
    /// The message for [`EVICTION_HELD`]: which copies stay because nothing replaces them, and why nothing does.
    pub held: Option<String>,
    /// When the next grace period runs out.
    pub deadline: Option<Timestamp>,
}

/// What happens next to one eviction task.
enum TaskAction {
    /// The old copy stays while its replacement starts, until this deadline if there is one.
    Wait(Option<Timestamp>),
    /// The old copy stays because nothing replaces it, for this reason.
    Hold(String),
    /// The cause has gone and nothing replaces the old copy, so its cluster becomes a target again.
    Return,
    /// The old copy is removed.
    End,
}

/// Moves each of a binding's eviction tasks on. `is_rendered` says that the Works in `copies` were made from this
/// generation of the binding.
pub fn check_progress(
    binding: &ResourceBinding,
    copies: &ClusterCopies,
    is_rendered: bool,
    settings: Settings,
    now: Timestamp,
) -> EvictionProgress {
    let spec = &binding.spec;
    let no_copy = ClusterCopy::default();
    let copy_in = |cluster: &str| copies.get(cluster).unwrap_or(&no_copy);
    let targets =
        spec.clusters.iter().map(|target| (target.name.as_str(), copy_in(&target.name).replacement_state())).collect();
    let check = EvictionCheck { binding, targets, is_rendered, settings, now };

    let mut progress = EvictionProgress { spec: spec.clone(), ..Default::default() };
    let mut tasks = Vec::new();
    let mut holds = Vec::new();
    let held_since = binding
        .status
        .as_ref()
        .and_then(|status| status.conditions.get(EVICTION_HELD))
        .map(|held| held.last_transition_time);
    for mut task in spec.graceful_eviction_tasks.iter().cloned() {
        let cluster = task.from_cluster.clone();
        let began = *task.creation_timestamp.get_or_insert(now.into());
        let mut action = check.action_for(&task, copy_in(&cluster), began);
        // The time spent on hold doesn't count against the replacement.
        if matches!(action, TaskAction::Wait(_) | TaskAction::End)
            && task.suppress_deletion != Some(false)
            && held_since >= Some(began)
        {
            task.creation_timestamp = Some(now.into());
            action = check.action_for(&task, copy_in(&cluster), now.into());
        }
        match action {
            TaskAction::Wait(deadline) => progress.deadline = progress.deadline.into_iter().chain(deadline).min(),
            TaskAction::Hold(why) => holds.push(format!("The copy in {cluster} stays until it is replaced: {why}.")),
            TaskAction::Return => {
                // A target that never got a copy was only chosen as a replacement, and is no longer needed.
                progress
                    .spec
                    .clusters
                    .retain(|target| target.name != cluster && copy_in(&target.name).report().is_some());
                progress.spec.clusters.push(former_target(spec, &task));
                progress.returned.push(cluster);
                continue;
            }
            TaskAction::End => {
                let keeps_task = check.would_be_scheduled_again(copy_in(&cluster));
                if task.suppress_deletion.replace(false) != Some(false) || !keeps_task {
                    progress.left.push(cluster);
                }
                if !keeps_task {
                    continue;
                }
            }
        }
        tasks.push(task);
    }
    progress.spec.graceful_eviction_tasks = tasks;
    if holds.len() > MAX_HOLDS_EXPLAINED {
        let others = holds.split_off(MAX_HOLDS_EXPLAINED).len();
        holds.push(format!("Other copies that stay: {others}."));
    }
    progress.held = (!holds.is_empty()).then(|| holds.join(" "));
    progress
}

/// The inputs that all the eviction tasks of one binding are checked against.
struct EvictionCheck<'a> {
    binding: &'a ResourceBinding,
    targets: Vec<(&'a str, ReplacementState<'a>)>,
    is_rendered: bool,
    settings: Settings,
    now: Timestamp,
}

impl EvictionCheck<'_> {
    fn action_for(&self, task: &EvictionTask, copy: &ClusterCopy, began: Time) -> TaskAction {
        if task.suppress_deletion == Some(false)
            || copy.cluster.as_ref().is_some_and(|cluster| cluster.metadata.is_deleting())
        {
            return TaskAction::End;
        }
        let is_protected = self.settings.when_no_cluster_fits == WhenNoClusterFits::Hold
            && copy.work.is_some()
            && !(is_direct(task) && is_replaced(&self.binding.spec));
        // A replacement that was long in coming still gets the whole period to become healthy.
        let start = match self.first_applied_at() {
            Some(applied) if is_protected => applied.max(began),
            _ => began,
        };
        let seconds = task.grace_period_seconds.map(|seconds| seconds.try_into().unwrap_or(0));
        let deadline = start.timestamp().checked_add(seconds.map_or(self.settings.timeout, Duration::from_secs)).ok();
        let is_overdue = deadline.is_some_and(|deadline| deadline <= self.now);

        let unreplaced = if is_protected { self.why_unreplaced(is_overdue) } else { None };
        match unreplaced {
            Some(_) if self.settings.may_return && self.has_cause_gone(task, copy) => TaskAction::Return,
            Some(why) => TaskAction::Hold(why),
            None if task.suppress_deletion == Some(true) => TaskAction::Wait(None),
            None if is_overdue || self.is_healthy() => TaskAction::End,
            None => TaskAction::Wait(deadline),
        }
    }

    fn is_scheduled(&self) -> bool {
        let observed = self.binding.status.as_ref().map(|status| status.scheduler_observed_generation);
        observed.is_some() && observed >= self.binding.metadata.generation
    }

    fn is_healthy(&self) -> bool {
        let is_healthy =
            |(_, state): &(&str, ReplacementState)| matches!(state, ReplacementState::Applied { is_healthy: true, .. });
        self.is_scheduled() && self.is_rendered && self.targets.iter().all(is_healthy)
    }

    fn first_applied_at(&self) -> Option<Time> {
        let applied_at = |(_, state): &(&str, ReplacementState)| match state {
            ReplacementState::Applied { since, .. } => Some(*since),
            _ => None,
        };
        self.targets.iter().filter_map(applied_at).min()
    }

    /// `None` if a replacement is in place, is on its way and not yet overdue, or is not needed.
    fn why_unreplaced(&self, is_overdue: bool) -> Option<String> {
        let spec = &self.binding.spec;
        let status = self.binding.status.as_ref();
        if spec.replicas == 0 && spec.clusters.is_empty() && self.is_scheduled() {
            return None;
        }
        let has_failed =
            status.and_then(|status| status.conditions.get(SCHEDULED)).is_some_and(|condition| !condition.is_true());
        if has_failed || !is_replaced(spec) {
            return Some("no other cluster has been scheduled to take over (see the Scheduled condition)".into());
        }
        let shares_count = is_divided(spec);
        let blockers = self.targets.iter().map(|(cluster, state)| match state {
            ReplacementState::Blocked(cause) => Some(format!("{cluster} has not taken over ({cause})")),
            ReplacementState::Pending if is_overdue => Some(format!("{cluster} has not reported")),
            ReplacementState::Applied { is_current, .. }
                if is_overdue && shares_count && !(*is_current && self.is_rendered) =>
            {
                Some(format!("{cluster} does not have its new share"))
            }
            ReplacementState::Pending | ReplacementState::Applied { .. } => None,
        });
        // Any one whole copy replaces another. A share is replaced only when every share is in place.
        if shares_count { blockers.flatten().next() } else { blockers.collect::<Option<Vec<_>>>()?.into_iter().next() }
    }

    fn taint_deadline(&self, copy: &ClusterCopy) -> Deadline {
        if !self.settings.evicts_for_taints || !copy.is_staying() {
            return Deadline::Never;
        }
        copy.cluster.as_ref().map_or(Deadline::Never, |cluster| taint_deadline(&self.binding.spec, cluster))
    }

    fn has_cause_gone(&self, task: &EvictionTask, copy: &ClusterCopy) -> bool {
        let has_application_failover =
            self.binding.spec.failover.as_ref().is_some_and(|failover| failover.application.is_some());
        let has_recovered = match task.reason.as_str() {
            TAINT_UNTOLERATED => true,
            APPLICATION_FAILURE => !has_application_failover || copy.health() == Health::Healthy,
            _ => false,
        };
        has_recovered && copy.is_staying() && !self.taint_deadline(copy).has_passed(self.now)
    }

    /// Whether the task must outlive its copy. karmada-scheduler honours a toleration that has run out, so without the
    /// task it would choose the cluster again, only for the next eviction to follow.
    fn would_be_scheduled_again(&self, copy: &ClusterCopy) -> bool {
        if !self.settings.has_other_scheduler {
            return false;
        }
        match self.taint_deadline(copy) {
            Deadline::Now => false,
            deadline => deadline.has_passed(self.now),
        }
    }
}
