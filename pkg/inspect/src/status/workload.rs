//! One template and its copies.

use std::collections::BTreeSet;

use keelson_api::work::{AggregatedStatusItem, DRIFTED, ResourceBinding, SCHEDULED, Work};
use keelson_core::{
    binding,
    object::{ObjectId, meta::MetaExt, names::cluster_of},
    policy::claim::Claim,
    rollout::{self, Phase, Rollout},
    status::{self, ClusterReport},
    work::render,
};
use serde::Serialize;
use serde_json::Value;

use super::ClusterStatus;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum State {
    Healthy,
    Drifted,
    Suspended,
    Removing,
    Pending,
    RollingOut,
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
    /// About the workload as a whole.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    pub policy: Option<String>,
    /// The bindings that take it along.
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
    /// In the member's own words, where it has any.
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
    ) -> Self {
        fn home(work: &Work) -> &str {
            work.metadata.namespace.as_deref().and_then(cluster_of).unwrap_or_default()
        }
        let targets = binding.iter().flat_map(|it| binding::targets(&it.spec)).map(|it| it.name.as_str());
        let items = binding.and_then(|it| it.status.as_ref()).map_or(&[][..], |it| &it.aggregated_status);
        let reporting = items.iter().map(|item| item.cluster_name.as_str()).filter(|_| works.is_empty());
        let names: BTreeSet<_> = targets.chain(works.iter().map(|work| home(work))).chain(reporting).collect();
        let copy = |name: &str| {
            let work =
                works.iter().copied().filter(|work| home(work) == name).min_by_key(|it| it.metadata.is_deleting());
            let (cluster, item) =
                (clusters.iter().find(|it| it.name == name), items.iter().find(|it| it.cluster_name == name));
            Evidence { name, binding, work, cluster, item }.status()
        };
        let copies: Vec<_> = names.into_iter().map(copy).collect();

        let rollout = binding.and_then(|it| Rollout::read(&it.metadata));
        let scheduled = binding.and_then(|it| it.status.as_ref()?.conditions.get(SCHEDULED));
        let (own, reason) = match (scheduled.filter(|it| it.reason != "Success"), &rollout) {
            (Some(it), _) => (if it.is_true() { State::Pending } else { State::Unplaced }, it.message.clone()),
            (_, Some(Rollout { phase: Phase::Progressing, message, .. })) => (State::RollingOut, message.clone()),
            (_, Some(Rollout { phase: Phase::Halted, message, .. })) => (State::Halted, message.clone()),
            (_, Some(Rollout { phase: Phase::RolledBack, message, .. })) => (State::RolledBack, message.clone()),
            _ if !copies.is_empty() => (State::Healthy, String::new()),
            _ if scheduled.is_some() => (State::Healthy, "It has no replicas, so it is placed nowhere.".into()),
            _ => (State::Unplaced, "It is placed nowhere. keelson explain says why.".into()),
        };
        // A copy that a rollout is updating is expected to be unhealthy for a while.
        let is_updating = |copy: &CopyStatus| {
            let step = rollout.as_ref().filter(|_| own == State::RollingOut).and_then(|it| it.step(&copy.cluster));
            copy.state == State::Unhealthy && step.is_some_and(|step| step.state == rollout::State::Updating)
        };
        Self {
            state: copies.iter().filter(|copy| !is_updating(copy)).map(|copy| copy.state).fold(own, State::max),
            policy: binding.and_then(|it| Claim::read(&it.metadata)).map(|claim| claim.to_string()),
            needed_by: binding.iter().flat_map(|it| &it.spec.required_by).map(|parent| parent.name.clone()).collect(),
            object,
            reason,
            copies,
            rollout,
        }
    }
}

/// What there is to go by for one cluster. Works and Clusters may be out of the reader's reach.
struct Evidence<'a> {
    name: &'a str,
    binding: Option<&'a ResourceBinding>,
    work: Option<&'a Work>,
    cluster: Option<&'a ClusterStatus>,
    item: Option<&'a AggregatedStatusItem>,
}

impl Evidence<'_> {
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
        // Only the binding knows why a Work could not be made. For the rest, the Work is the more recent.
        let failed = self.item.filter(|item| !item.applied_message.is_empty() || self.work.is_none());
        let item = failed.cloned().unwrap_or_else(|| source.item());
        let drift =
            self.work.and_then(|work| work.status.as_ref()?.conditions.get(DRIFTED)).map(|it| it.message.clone());
        let (state, reason) = match (self.removal(), self.cluster.filter(|_| !is_ready)) {
            (Some(removal), None) => (State::Removing, removal),
            (Some(removal), Some(_)) => (State::Removing, format!("{removal}, and the cluster is not Ready")),
            (None, Some(cluster)) => (State::Unreachable, cluster.reason.clone()),
            _ if !item.applied_message.is_empty() => (State::Failed, item.applied_message.clone()),
            _ if self.binding.is_some_and(|it| binding::is_suspended(&it.spec, self.name)) => {
                (State::Suspended, "dispatching is suspended".into())
            }
            _ if !item.applied || (self.work.is_some() && status::summarize(&[source]).awaits_reports) => {
                (State::Pending, "no report yet".into())
            }
            _ if !status::is_rolled_out(&item) => (State::Unhealthy, status::unhealthy_reason(&item)),
            _ => (if drift.is_some() { State::Drifted } else { State::Healthy }, String::new()),
        };
        let (desired, ready) = self.counts(&item);
        CopyStatus { cluster: self.name.into(), state, desired, ready: ready.filter(|_| is_ready), reason, drift }
    }

    fn removal(&self) -> Option<String> {
        let spec = self.binding.filter(|it| !it.metadata.is_deleting()).map(|it| &it.spec);
        let task = spec.and_then(|it| it.graceful_eviction_tasks.iter().find(|task| task.from_cluster == self.name));
        let is_target = spec.is_some_and(|it| binding::targets(it).iter().any(|target| target.name == self.name));
        let is_bound = self.binding.is_some() || self.work.is_some_and(|it| render::binding_id(&it.metadata).is_some());
        Some(match task {
            _ if self.work.is_some_and(|work| work.metadata.is_deleting()) => {
                "its deletion is not confirmed yet".into()
            }
            _ if is_target || !is_bound => return None,
            Some(task) => format!("evicted ({}), and kept until it is replaced", task.reason),
            None if self.binding.is_none() => "its binding has gone".into(),
            None => "it is no longer a target".into(),
        })
    }

    fn counts(&self, item: &AggregatedStatusItem) -> (Option<i64>, Option<i64>) {
        let status: Value = item.status.as_ref().and_then(|status| status.parse().ok()).unwrap_or_default();
        let first = |fields: &[&str]| fields.iter().find_map(|field| status[field].as_i64());
        let spec = self.binding.map(|it| &it.spec).filter(|spec| render::is_workload(spec));
        let share = spec.and_then(|it| it.clusters.iter().find(|it| it.name == self.name)).map(|it| it.replicas.into());
        let desired = first(&["specReplicas", "desiredNumberScheduled"]).or(share);
        // A count of zero is left out, which only the kinds that Keelson knows can be trusted to mean.
        let is_counted = first(&["specReplicas", "replicas"]).is_some() || status.is_null();
        (desired, first(&["readyReplicas", "numberReady"]).or(desired.filter(|_| is_counted).map(|_| 0)))
    }
}
