//! The status of one template and of its copies.

use std::collections::BTreeSet;

use keelson_api::work::{AggregatedStatusItem, DRIFTED, FULLY_APPLIED, PASSED_OVER, ResourceBinding, SCHEDULED, Work};
use keelson_core::{
    binding,
    object::{ObjectId, meta::MetaExt},
    policy::claim::Claim,
    removal::RemovalRecord,
    rollout::{self, Phase, Rollout},
    status::{self, ClusterReport},
    work::{self, render},
};
use serde::Serialize;
use serde_json::Value;

use super::ClusterStatus;
use crate::rollouts::recorded::{Recorded, RecordedRollouts};

/// Ordered from best to worst. A workload takes the worst of its own state and its copies'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum State {
    Healthy,
    Drifted,
    Suspended,
    Removing,
    Pending,
    RollingOut,
    /// A cluster that the policy names can't take it.
    Partial,
    Unplaced,
    Unhealthy,
    Unreachable,
    Halted,
    RolledBack,
    Failed,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Workload {
    #[serde(flatten)]
    pub object: ObjectId,
    pub state: State,
    /// The reason for a state that concerns the whole workload, such as its scheduling or its rollout.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    pub policy: Option<String>,
    /// The name of the envelope that holds it on the hub.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub envelope: Option<String>,
    /// The bindings that have it as a dependency.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needed_by: Vec<String>,
    pub copies: Vec<CopyStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Rollout>,
}

#[derive(Serialize)]
pub struct CopyStatus {
    pub cluster: String,
    pub state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub desired: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready: Option<i64>,
    /// The reason for the state. It is the member's own message, if there is one.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drift: Option<String>,
}

impl Workload {
    pub(super) fn new(
        object: ObjectId,
        binding: Option<&ResourceBinding>,
        works: &[&Work],
        clusters: &[ClusterStatus],
        rollouts: &RecordedRollouts,
    ) -> Self {
        // A report lists the kept copies apart. They are no part of the workload.
        let works: Vec<&Work> = works.iter().copied().filter(|work| !RemovalRecord::is_kept(&work.metadata)).collect();
        let targets =
            binding.iter().flat_map(|binding| binding::targets(&binding.spec)).map(|target| target.name.as_str());
        let items =
            binding.and_then(|binding| binding.status.as_ref()).map_or(&[][..], |status| &status.aggregated_status);
        let mut names: BTreeSet<_> = targets.collect();
        names.extend(works.iter().map(|work| cluster_name(work)));
        // The user may not be allowed to list Works. The binding's status then says where the copies are.
        if works.is_empty() {
            names.extend(items.iter().map(|item| item.cluster_name.as_str()));
        }
        let copy = |name: &str| {
            let work = works
                .iter()
                .copied()
                .filter(|work| cluster_name(work) == name)
                .min_by_key(|work| (work.metadata.is_deleting(), RemovalRecord::read(&work.metadata).is_some()));
            let cluster = clusters.iter().find(|cluster| cluster.name == name);
            let item = items.iter().find(|item| item.cluster_name == name);
            CopySources { name, binding, work, cluster, item }.status()
        };
        let copies: Vec<_> = names.into_iter().map(copy).collect();

        let rollout = binding.and_then(|binding| rollout_of(binding, rollouts));
        let scheduled = binding.and_then(|binding| binding.status.as_ref()?.conditions.get(SCHEDULED));
        let passed_over = binding.and_then(|binding| binding.status.as_ref()?.conditions.get(PASSED_OVER));
        let (mut own, mut reason) = match (scheduled.filter(|condition| condition.reason != "Success"), &rollout) {
            (Some(condition), _) => {
                (if condition.is_true() { State::Pending } else { State::Unplaced }, condition.message.clone())
            }
            (_, Some(Rollout { phase: Phase::Progressing, message, .. })) => (State::RollingOut, message.clone()),
            (_, Some(Rollout { phase: Phase::Halted, message, .. })) => (State::Halted, message.clone()),
            (_, Some(Rollout { phase: Phase::RolledBack, message, .. })) => (State::RolledBack, message.clone()),
            (_, Some(rollout)) if rollout.deferred_clusters().next().is_some() => {
                (State::Partial, rollout.message.clone())
            }
            _ if binding.is_some_and(is_held_back) => {
                (State::RollingOut, "A rollout has yet to bring it everywhere.".into())
            }
            _ if !copies.is_empty() => (State::Healthy, String::new()),
            _ if scheduled.is_some() => (State::Healthy, "It has no replicas, so it is placed nowhere.".into()),
            _ => (State::Unplaced, "It is placed nowhere. keelson explain says why.".into()),
        };
        if let Some(condition) = passed_over.filter(|_| own == State::Healthy) {
            own = State::Partial;
            reason.clone_from(&condition.message);
        }
        // A copy that a rollout is updating is expected to be unhealthy for a while.
        let is_updating = |copy: &CopyStatus| {
            let step = rollout.as_ref().and_then(|rollout| rollout.step(&copy.cluster));
            own == State::RollingOut
                && copy.state == State::Unhealthy
                && step.is_some_and(|step| step.state == rollout::State::Updating)
        };
        Self {
            state: copies.iter().filter(|copy| !is_updating(copy)).map(|copy| copy.state).fold(own, State::max),
            policy: binding.and_then(|binding| Claim::read(&binding.metadata)).map(|claim| claim.to_string()),
            needed_by: binding
                .iter()
                .flat_map(|binding| &binding.spec.required_by)
                .map(|parent| parent.name.clone())
                .collect(),
            envelope: binding.filter(|it| binding::enveloped(it).is_some()).map(|it| it.spec.resource.name.clone()),
            object: binding.and_then(binding::enveloped).unwrap_or(object),
            reason,
            copies,
            rollout,
        }
    }
}

/// Whether the binding's status says that a rollout keeps some cluster from the latest template.
pub(super) fn is_held_back(binding: &ResourceBinding) -> bool {
    let applied = binding.status.as_ref().and_then(|status| status.conditions.get(FULLY_APPLIED));
    applied.is_some_and(|applied| !applied.is_true() && applied.message.contains(status::HELD_BY_ROLLOUT))
}

/// The template's own rollout, or else that of a release which it waits for or shows the health of.
fn rollout_of(binding: &ResourceBinding, rollouts: &RecordedRollouts) -> Option<Rollout> {
    let own = Recorded::of_binding(binding).map(|own| own.rollout);
    if own.as_ref().is_some_and(Rollout::is_open) || !(is_held_back(binding) || binding::is_workload(binding)) {
        return own;
    }
    let holding = rollouts.holding(&(&binding.spec.resource).into()).map(|release| &release.rollout);
    holding.min_by_key(|rollout| (!rollout.is_open(), rollout.is_at_rest())).cloned().or(own)
}

fn cluster_name(work: &Work) -> &str {
    work::cluster_of(work).unwrap_or_default()
}

/// The objects from which one copy's status is derived. The user may not be allowed to read Works or Clusters.
struct CopySources<'a> {
    name: &'a str,
    binding: Option<&'a ResourceBinding>,
    work: Option<&'a Work>,
    cluster: Option<&'a ClusterStatus>,
    item: Option<&'a AggregatedStatusItem>,
}

impl CopySources<'_> {
    fn status(&self) -> CopyStatus {
        let is_ready = self.cluster.is_none_or(|cluster| cluster.is_ready);
        let source = ClusterReport {
            cluster: self.name,
            is_target: true,
            is_ready,
            work: self.work,
            failure: None,
            is_held: false,
        };
        // Only the binding's status says why a Work could not be rendered. For everything else, the Work is more
        // recent.
        let failed = self.item.filter(|item| !item.applied_message.is_empty() || self.work.is_none());
        let item = failed.cloned().unwrap_or_else(|| source.item());
        let drift = self
            .work
            .and_then(|work| work.status.as_ref()?.conditions.get(DRIFTED))
            .map(|condition| condition.message.clone());
        let unready_cluster = self.cluster.filter(|cluster| !cluster.is_ready);
        let (state, reason) = match (self.removal(), unready_cluster) {
            (Some(removal), None) => (State::Removing, removal),
            (Some(removal), Some(_)) => (State::Removing, format!("{removal}, and the cluster is not Ready")),
            (None, Some(cluster)) => (State::Unreachable, cluster.reason.clone()),
            _ if !item.applied_message.is_empty() => (State::Failed, item.applied_message.clone()),
            _ if self.binding.is_some_and(|binding| binding::is_suspended(&binding.spec, self.name)) => {
                (State::Suspended, "dispatching is suspended".into())
            }
            _ if !item.applied || (self.work.is_some() && status::summarize(&[source]).awaits_reports) => {
                (State::Pending, "no report yet".into())
            }
            _ if !status::is_rolled_out(&item) => (State::Unhealthy, status::unhealthy_reason(&item)),
            _ => (if drift.is_some() { State::Drifted } else { State::Healthy }, String::new()),
        };
        let (desired, ready) = self.counts(&item);
        // The last count from a cluster that isn't Ready may be stale.
        let ready = if is_ready { ready } else { None };
        CopyStatus { cluster: self.name.into(), state, desired, ready, reason, drift }
    }

    /// Why the copy is being removed, or `None` if it stays.
    fn removal(&self) -> Option<String> {
        let spec = self.binding.filter(|binding| !binding.metadata.is_deleting()).map(|binding| &binding.spec);
        let task =
            spec.and_then(|spec| spec.graceful_eviction_tasks.iter().find(|task| task.from_cluster == self.name));
        let is_target = spec.is_some_and(|spec| binding::targets(spec).iter().any(|target| target.name == self.name));
        let is_bound =
            self.binding.is_some() || self.work.is_some_and(|work| render::binding_id(&work.metadata).is_some());
        if let Some(record) = self.work.and_then(|work| RemovalRecord::of_held(&work.metadata)).filter(|_| !is_target) {
            return Some(record.summary());
        }
        Some(match task {
            _ if self.work.is_some_and(|work| work.metadata.is_deleting()) => {
                "its deletion is not confirmed yet".into()
            }
            _ if is_target || !is_bound => return None,
            Some(task) => format!("evicted ({}), and kept until it is replaced", task.reason),
            None if self.binding.is_none() => "its binding has gone".into(),
            None if self
                .binding
                .is_some_and(|it| binding::clusters_with_copy(it).iter().any(|name| name == self.name)) =>
            {
                "it stays until its replacement is healthy".into()
            }
            None => "it is no longer a target".into(),
        })
    }

    /// The copy's desired and ready replicas.
    fn counts(&self, item: &AggregatedStatusItem) -> (Option<i64>, Option<i64>) {
        let status: Value = item.status.as_ref().and_then(|status| status.parse().ok()).unwrap_or_default();
        let first = |fields: &[&str]| fields.iter().find_map(|field| status[field].as_i64());
        let spec = self.binding.map(|binding| &binding.spec).filter(|spec| render::is_workload(spec));
        let target = spec.and_then(|spec| spec.clusters.iter().find(|target| target.name == self.name));
        let share = target.map(|target| target.replicas.into());
        let desired = first(&["specReplicas", "desiredNumberScheduled"]).or(share);
        // Kubernetes omits a count of zero. A missing ready count is taken as zero only if there is no status yet, or
        // the status has the usual replica fields.
        let is_counted = first(&["specReplicas", "replicas"]).is_some() || status.is_null();
        let mut ready = first(&["readyReplicas", "numberReady"]);
        if ready.is_none() && desired.is_some() && is_counted {
            ready = Some(0);
        }
        (desired, ready)
    }
}
