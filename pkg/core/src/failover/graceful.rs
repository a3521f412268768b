//! When an eviction task ends.

use std::time::Duration;

use jiff::Timestamp;
use keelson_api::{
    meta::Time,
    work::{BindingSpec, EvictionTask, Health, ResourceBinding, SCHEDULED},
};

use super::{
    ClusterCopies, ClusterCopy, Deadline,
    causes::{APPLICATION_FAILURE, TAINT_UNTOLERATED},
    former_target, is_direct, is_replaced,
    site::Standing,
    taint_deadline,
};
use crate::{
    object::meta::MetaExt,
    schedule::{WhenNoClusterFits, is_divided},
};

/// The condition that a binding has while an evicted copy stays for want of a replacement.
pub const EVICTION_HELD: &str = "EvictionHeld";

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub when_no_cluster_fits: WhenNoClusterFits,
    /// For a task with no grace period of its own.
    pub timeout: Duration,
    pub evicts_for_taints: bool,
    /// Whether a copy that has no replacement becomes a target again once the cause of its eviction has gone.
    pub may_return: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct EvictionProgress {
    /// The binding's spec from now on.
    pub spec: BindingSpec,
    /// The clusters whose copies go now.
    pub left: Vec<String>,
    /// The clusters that are targets again.
    pub returned: Vec<String>,
    /// Which copies stay for want of a replacement, and why there is none.
    pub held: Option<String>,
    /// When the next grace period runs out.
    pub deadline: Option<Timestamp>,
}

enum Verdict {
    Wait(Option<Timestamp>),
    Hold(String),
    Return,
    End,
}

/// `is_rendered` says that the Works in `sites` were made from this generation of the binding.
pub fn check_progress(
    binding: &ResourceBinding,
    sites: &ClusterCopies,
    is_rendered: bool,
    settings: Settings,
    now: Timestamp,
) -> EvictionProgress {
    let spec = &binding.spec;
    let nowhere = ClusterCopy::default();
    let site = |cluster: &str| sites.get(cluster).unwrap_or(&nowhere);
    let targets = spec.clusters.iter().map(|target| (target.name.as_str(), site(&target.name).standing())).collect();
    let case = Case { binding, targets, is_rendered, settings, now };

    let mut new = EvictionProgress { spec: spec.clone(), ..Default::default() };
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
        let mut verdict = case.judge(&task, site(&cluster), began);
        // The time spent on hold doesn't count against the replacement.
        if matches!(verdict, Verdict::Wait(_) | Verdict::End)
            && task.suppress_deletion != Some(false)
            && held_since >= Some(began)
        {
            task.creation_timestamp = Some(now.into());
            verdict = case.judge(&task, site(&cluster), now.into());
        }
        match verdict {
            Verdict::Wait(deadline) => new.deadline = new.deadline.into_iter().chain(deadline).min(),
            Verdict::Hold(why) => holds.push(format!("The copy in {cluster} stays until it is replaced: {why}.")),
            Verdict::Return => {
                // Targets that never got a copy were only chosen in its place.
                new.spec.clusters.retain(|it| it.name != cluster && site(&it.name).report().is_some());
                new.spec.clusters.push(former_target(spec, &task));
                new.returned.push(cluster);
                continue;
            }
            Verdict::End => {
                let bars_the_way = case.would_be_sent_back(site(&cluster));
                if task.suppress_deletion.replace(false) != Some(false) || !bars_the_way {
                    new.left.push(cluster);
                }
                if !bars_the_way {
                    continue;
                }
            }
        }
        tasks.push(task);
    }
    new.spec.graceful_eviction_tasks = tasks;
    new.held = (!holds.is_empty()).then(|| holds.join(" "));
    new
}

struct Case<'a> {
    binding: &'a ResourceBinding,
    targets: Vec<(&'a str, Standing<'a>)>,
    is_rendered: bool,
    settings: Settings,
    now: Timestamp,
}

impl Case<'_> {
    fn judge(&self, task: &EvictionTask, site: &ClusterCopy, began: Time) -> Verdict {
        if task.suppress_deletion == Some(false) || site.cluster.as_ref().is_some_and(|it| it.metadata.is_deleting()) {
            return Verdict::End;
        }
        let is_protected = self.settings.when_no_cluster_fits == WhenNoClusterFits::Hold
            && site.work.is_some()
            && !(is_direct(task) && is_replaced(&self.binding.spec));
        // A replacement that was long in coming still gets the whole period to become healthy.
        let start = match self.first_landing() {
            Some(landed) if is_protected => landed.max(began),
            _ => began,
        };
        let seconds = task.grace_period_seconds.map(|seconds| seconds.try_into().unwrap_or(0));
        let deadline = start.timestamp().checked_add(seconds.map_or(self.settings.timeout, Duration::from_secs)).ok();
        let is_overdue = deadline.is_some_and(|deadline| deadline <= self.now);

        let unreplaced = if is_protected { self.why_unreplaced(is_overdue) } else { None };
        match unreplaced {
            Some(_) if self.settings.may_return && self.is_cured(task, site) => Verdict::Return,
            Some(why) => Verdict::Hold(why),
            None if task.suppress_deletion == Some(true) => Verdict::Wait(None),
            None if is_overdue || self.is_healthy() => Verdict::End,
            None => Verdict::Wait(deadline),
        }
    }

    fn is_scheduled(&self) -> bool {
        let observed = self.binding.status.as_ref().map(|status| status.scheduler_observed_generation);
        observed.is_some() && observed >= self.binding.metadata.generation
    }

    fn is_healthy(&self) -> bool {
        let is_healthy = |(_, it): &(&str, Standing)| matches!(it, Standing::Landed { is_healthy: true, .. });
        self.is_scheduled() && self.is_rendered && self.targets.iter().all(is_healthy)
    }

    fn first_landing(&self) -> Option<Time> {
        let landing = |(_, it): &(&str, Standing)| match it {
            Standing::Landed { since, .. } => Some(*since),
            _ => None,
        };
        self.targets.iter().filter_map(landing).min()
    }

    /// `None` if a replacement is in place, is on its way and not yet overdue, or is not needed.
    fn why_unreplaced(&self, is_overdue: bool) -> Option<String> {
        let spec = &self.binding.spec;
        let status = self.binding.status.as_ref();
        if spec.replicas == 0 && spec.clusters.is_empty() && self.is_scheduled() {
            return None;
        }
        let has_failed = status.and_then(|status| status.conditions.get(SCHEDULED)).is_some_and(|it| !it.is_true());
        if has_failed || !is_replaced(spec) {
            return Some("no other cluster has been scheduled to take over (see the Scheduled condition)".into());
        }
        let shares_count = is_divided(spec);
        let stuck = self.targets.iter().map(|(cluster, standing)| match standing {
            Standing::Stuck(cause) => Some(format!("{cluster} has not taken over ({cause})")),
            Standing::Underway if is_overdue => Some(format!("{cluster} has not reported")),
            Standing::Landed { is_current, .. } if is_overdue && shares_count && !(*is_current && self.is_rendered) => {
                Some(format!("{cluster} does not have its new share"))
            }
            Standing::Underway | Standing::Landed { .. } => None,
        });
        // Any one whole copy replaces another. A share is replaced only when every share is in place.
        if shares_count { stuck.flatten().next() } else { stuck.collect::<Option<Vec<_>>>()?.into_iter().next() }
    }

    fn taint_deadline(&self, site: &ClusterCopy) -> Deadline {
        if !self.settings.evicts_for_taints || !site.is_staying() {
            return Deadline::Never;
        }
        site.cluster.as_ref().map_or(Deadline::Never, |cluster| taint_deadline(&self.binding.spec, cluster))
    }

    fn is_cured(&self, task: &EvictionTask, site: &ClusterCopy) -> bool {
        let is_watched = self.binding.spec.failover.as_ref().is_some_and(|it| it.application.is_some());
        let has_recovered = match task.reason.as_str() {
            TAINT_UNTOLERATED => true,
            APPLICATION_FAILURE => !is_watched || site.health() == Health::Healthy,
            _ => false,
        };
        has_recovered && site.is_staying() && !self.taint_deadline(site).has_passed(self.now)
    }

    /// The scheduler has no clock, so it honours a toleration that has run out. Without the task it would choose the
    /// cluster again, only for the next eviction to follow.
    fn would_be_sent_back(&self, site: &ClusterCopy) -> bool {
        match self.taint_deadline(site) {
            Deadline::Now => false,
            deadline => deadline.has_passed(self.now),
        }
    }
}
