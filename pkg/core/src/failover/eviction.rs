//! Why a binding leaves a cluster, and the task that records it.

use std::collections::{HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use keelson_api::{
    cluster::Cluster,
    meta::{Taint, TaintEffect, Toleration},
    policy::{ClusterPurgeMode, PurgeMode},
    work::{BindingSpec, EvictionTask, ResourceBinding},
};

use super::{ClusterCopy, StatePreservationError, state_preservation};
use crate::{
    admission::defaults,
    object::{selector::name_of, size},
    status,
};

pub(super) const TAINT_UNTOLERATED: &str = "TaintUntolerated";
pub(super) const APPLICATION_FAILURE: &str = "ApplicationFailure";

#[derive(Clone, Copy, Debug)]
pub enum EvictionCause {
    /// A NoExecute taint. The purge mode is for a binding that sets none.
    Taint(ClusterPurgeMode),
    Application,
}

impl EvictionCause {
    /// The controller that Karmada names in such a task.
    pub fn producer(self, binding: &ResourceBinding) -> &'static str {
        match (self, &binding.metadata.namespace) {
            (Self::Taint(_), _) => "TaintManager",
            (Self::Application, Some(_)) => "resource-binding-application-failover-controller",
            (Self::Application, None) => "cluster-resource-binding-application-failover-controller",
        }
    }
}

/// When a binding must leave a cluster. An earlier deadline compares as less.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Deadline {
    /// The binding doesn't tolerate one of the taints at all.
    Now,
    At(Timestamp),
    Never,
}

impl Deadline {
    pub fn has_passed(self, now: Timestamp) -> bool {
        self <= Self::At(now)
    }
}

/// When the cluster's NoExecute taints evict a binding.
pub fn taint_deadline(spec: &BindingSpec, cluster: &Cluster) -> Deadline {
    cluster.spec.taints.iter().map(|taint| deadline_for(spec, taint)).min().unwrap_or(Deadline::Never)
}

/// When one taint evicts a binding. As in Kubernetes, the first toleration that matches it counts.
pub(crate) fn deadline_for(spec: &BindingSpec, taint: &Taint) -> Deadline {
    if taint.effect != TaintEffect::NoExecute {
        return Deadline::Never;
    }
    let mut tolerations = spec.placement.iter().flat_map(|placement| &placement.cluster_tolerations);
    let Some(toleration) = tolerations.find(|toleration| tolerates_no_execute(toleration, taint)) else {
        return Deadline::Now;
    };
    // A taint without `timeAdded` is about to be given one, so it sets no deadline yet.
    let end = toleration
        .toleration_seconds
        .zip(taint.time_added)
        .and_then(|(seconds, added)| added.timestamp().checked_add(SignedDuration::from_secs(seconds.max(0))).ok());
    end.map_or(Deadline::Never, Deadline::At)
}

/// What to say of a cluster's NoExecute taints while eviction for taints is off. `None` if it has none.
pub fn ignored_taints(cluster: &Cluster) -> Option<String> {
    let taints = cluster.spec.taints.iter().filter(|taint| taint.effect == TaintEffect::NoExecute);
    let taints: Vec<_> = taints.map(|taint| format!("{}:NoExecute", taint.key)).collect();
    (!taints.is_empty()).then(|| {
        format!(
            "{} is tainted {}, but eviction is off, so its copies stay. To evict them, run the manager with \
             --feature-gates=Failover=true and --enable-no-execute-taint-eviction.",
            name_of(cluster),
            taints.join(", "),
        )
    })
}

fn tolerates_no_execute(toleration: &Toleration, taint: &Taint) -> bool {
    ["", taint.key.as_str()].contains(&toleration.key.as_str())
        && ["", "NoExecute"].contains(&toleration.effect.as_str())
        && match toleration.operator.as_str() {
            "" | "Equal" => toleration.value == taint.value,
            operator => operator == "Exists",
        }
}

/// Turns the targets in `leaving` into eviction tasks, or the first of them if a wide binding has no room for all. If the
/// state of any of those can't be preserved, nothing changes.
pub fn evict(
    binding: &mut ResourceBinding,
    leaving: &[(&str, &ClusterCopy)],
    cause: EvictionCause,
    preserves_state: bool,
    now: Timestamp,
) -> Result<(), StatePreservationError> {
    let behavior = binding.spec.failover.clone().unwrap_or_default();
    let mut base_task = EvictionTask {
        producer: cause.producer(binding).into(),
        creation_timestamp: Some(now.into()),
        ..Default::default()
    };
    let preservation = match cause {
        EvictionCause::Taint(default_mode) => {
            base_task.reason = TAINT_UNTOLERATED.into();
            base_task.purge_mode =
                Some(match behavior.cluster.as_ref().map_or(default_mode, |configured| configured.purge_mode) {
                    ClusterPurgeMode::Directly => PurgeMode::Directly,
                    ClusterPurgeMode::Gracefully => PurgeMode::Gracefully,
                });
            behavior.cluster.and_then(|configured| configured.state_preservation)
        }
        EvictionCause::Application => {
            let Some(configured) = behavior.application else { return Ok(()) };
            base_task.reason = APPLICATION_FAILURE.into();
            base_task.purge_mode = Some(configured.purge_mode);
            base_task.suppress_deletion = (configured.purge_mode == PurgeMode::Never).then_some(true);
            if defaults::is_graceful(configured.purge_mode) {
                base_task.grace_period_seconds = configured.grace_period_seconds;
            }
            configured.state_preservation
        }
    };
    let rules = if preserves_state { preservation.unwrap_or_default().rules } else { Vec::new() };

    let mut room = status::room_in_spec(binding);
    let leaving: HashMap<&str, &ClusterCopy> = leaving.iter().copied().collect();
    let spec = &mut binding.spec;
    if !rules.is_empty() {
        base_task.clusters_before_failover = spec.clusters.iter().map(|target| target.name.clone()).collect();
    }
    let mut tasks = Vec::new();
    for target in &spec.clusters {
        let Some(copy) = leaving.get(target.name.as_str()) else { continue };
        let task = EvictionTask {
            from_cluster: target.name.clone(),
            replicas: Some(target.replicas).filter(|&count| count > 0),
            preserved_label_state: state_preservation::preserve(&rules, &target.name, copy)?,
            ..base_task.clone()
        };
        let bytes = size::json_bytes(&task);
        // With no task open, waiting would make no room.
        let is_only_task = tasks.is_empty() && spec.graceful_eviction_tasks.is_empty();
        if bytes > room && !is_only_task {
            break;
        }
        room = room.saturating_sub(bytes);
        tasks.push(task);
    }
    let evicted: HashSet<&String> = tasks.iter().map(|task| &task.from_cluster).collect();
    spec.clusters.retain(|target| !evicted.contains(&target.name));
    spec.graceful_eviction_tasks.retain(|earlier| !evicted.contains(&earlier.from_cluster));
    spec.graceful_eviction_tasks.extend(tasks);
    Ok(())
}
