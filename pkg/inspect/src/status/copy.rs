//! The status of a template's copy in one cluster.

use std::collections::{BTreeMap, BTreeSet};

use keelson_api::work::{AggregatedStatusItem, DRIFTED, Health, ResourceBinding, Work};
use keelson_core::{
    binding,
    object::meta::MetaExt,
    removal::RemovalRecord,
    status::{self, ClusterItems, ClusterReport},
    work::{self, render},
};
use serde::Serialize;
use serde_json::Value;

use super::{ClusterStatus, ClusterStatuses, State};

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
    /// Whether a rollout keeps it on another revision than the latest.
    #[serde(skip)]
    pub is_on_earlier_revision: bool,
    /// Whether the user could read its Cluster.
    #[serde(skip)]
    pub is_cluster_known: bool,
}

/// The replicas of one or more copies. It is displayed as `2/3`.
#[derive(Clone, Copy)]
pub struct ReadyCount {
    /// `None` if it is unknown for some copy.
    ready: Option<i64>,
    desired: i64,
}

impl ReadyCount {
    /// `None` if the copies have no replicas. One that is being removed counts only by itself.
    pub fn of(copies: &[CopyStatus]) -> Option<Self> {
        let counted = copies.iter().filter(|copy| copy.state != State::Removing || copies.len() == 1);
        counted.filter_map(|copy| Some(Self { ready: copy.ready, desired: copy.desired? })).reduce(|sum, more| Self {
            ready: sum.ready.zip(more.ready).map(|(ready, more)| ready.saturating_add(more)),
            desired: sum.desired.saturating_add(more.desired),
        })
    }
}

impl std::fmt::Display for ReadyCount {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.ready {
            Some(ready) => write!(f, "{ready}/{}", self.desired),
            None => write!(f, "?/{}", self.desired),
        }
    }
}

impl CopyStatus {
    /// Its reason, or else how it has drifted. Empty for a healthy copy.
    pub fn cause(&self) -> &str {
        if self.reason.is_empty() { self.drift.as_deref().unwrap_or_default() } else { &self.reason }
    }
}

/// One status for each cluster that has a copy or is to get one, in order of their names.
pub(super) fn statuses(
    binding: Option<&ResourceBinding>,
    works: &[&Work],
    clusters: &ClusterStatuses,
) -> Vec<CopyStatus> {
    // A report lists the kept copies apart. They are no part of the workload.
    let mut works: Vec<&Work> = works.iter().copied().filter(|work| !RemovalRecord::is_kept(&work.metadata)).collect();
    // If a cluster has two Works, the one that is still wanted comes last, and so counts.
    works.sort_by_key(|work| (!work.metadata.is_deleting(), RemovalRecord::read(&work.metadata).is_none()));
    let works: BTreeMap<&str, &Work> = works.into_iter().map(|work| (cluster_name(work), work)).collect();
    let items = ClusterItems::of(binding);
    let spec = binding.map(|binding| &binding.spec);
    let targets: BTreeSet<&str> = spec.into_iter().flat_map(binding::targets).map(|it| it.name.as_str()).collect();
    let scheduled = spec.filter(|spec| render::is_workload(spec)).into_iter().flat_map(|spec| &spec.clusters);
    let shares: BTreeMap<&str, i64> = scheduled.map(|it| (it.name.as_str(), it.replicas.into())).collect();

    let mut names: BTreeSet<&str> = targets.iter().chain(works.keys()).copied().collect();
    // The user may not be allowed to list Works. The binding's status then says where the copies are.
    if works.is_empty() {
        names.extend(items.listed_clusters());
    }
    let with_copy: BTreeSet<String> = binding.into_iter().flat_map(binding::clusters_with_copy).collect();
    let status_in = |name: &str| {
        let item = items.get(name);
        let sources = CopySources {
            name,
            binding,
            is_target: targets.contains(name),
            is_to_keep_copy: with_copy.contains(name),
            share: shares.get(name).copied(),
            work: works.get(name).copied(),
            cluster: clusters.get(name),
            item: item.as_deref(),
            items: &items,
        };
        sources.status()
    };
    names.into_iter().map(status_in).collect()
}

fn cluster_name(work: &Work) -> &str {
    work::cluster_of(work).unwrap_or_default()
}

/// The objects from which one copy's status is derived. The user may not be allowed to read Works or Clusters.
struct CopySources<'a> {
    name: &'a str,
    binding: Option<&'a ResourceBinding>,
    is_target: bool,
    /// It is a target, or keeps its copy until another cluster has taken over.
    is_to_keep_copy: bool,
    /// The replicas that the scheduler gave the cluster.
    share: Option<i64>,
    work: Option<&'a Work>,
    cluster: Option<&'a ClusterStatus>,
    item: Option<&'a AggregatedStatusItem>,
    items: &'a ClusterItems<'a>,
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
            unwritten: None,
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
        let unwritten_work = self.binding.and_then(|binding| status::unwritten_work(binding, self.name));
        let (state, reason) = match (self.removal(), unready_cluster) {
            (Some(removal), None) => (State::Removing, removal),
            (Some(removal), Some(_)) => (State::Removing, format!("{removal}, and the cluster is not Ready")),
            (None, Some(cluster)) => (State::Unreachable, cluster.reason.clone()),
            _ if !item.applied_message.is_empty() => (State::Failed, item.applied_message.clone()),
            _ if self.binding.is_some_and(|binding| binding::is_suspended(&binding.spec, self.name)) => {
                (State::Suspended, "dispatching is suspended".into())
            }
            _ if self.work.is_none() && self.item.is_none() && self.items.is_truncated() => {
                (State::Pending, "its binding's status has no room for its report".into())
            }
            _ if !item.applied || (self.work.is_some() && status::summarize(&[source]).awaits_reports) => {
                (State::Pending, unwritten_work.unwrap_or("no report yet").into())
            }
            _ if self.is_out_of_touch() => {
                (State::Unreachable, "its cluster is not Ready, or its health could not be read".into())
            }
            _ if !status::is_rolled_out(&item) => (State::Unhealthy, status::unhealthy_reason(&item)),
            _ if let Some(reason) = unwritten_work => (State::Pending, reason.into()),
            _ => (if drift.is_some() { State::Drifted } else { State::Healthy }, String::new()),
        };
        let (desired, ready) = self.counts(&item);
        // The last count from a cluster that isn't Ready may be stale.
        let ready = if is_ready && !self.is_out_of_touch() { ready } else { None };
        CopyStatus {
            cluster: self.name.into(),
            state,
            desired,
            ready,
            reason,
            drift,
            is_on_earlier_revision: false,
            is_cluster_known: self.cluster.is_some(),
        }
    }

    /// For a user who may read only the binding, which keeps an unreachable copy's last status and drops its health.
    fn is_out_of_touch(&self) -> bool {
        let has_lost_health =
            |item: &AggregatedStatusItem| item.status.is_some() && item.health == Some(Health::Unknown);
        self.cluster.is_none() && self.work.is_none() && self.item.is_some_and(has_lost_health)
    }

    /// Why the copy is being removed, or `None` if it stays.
    fn removal(&self) -> Option<String> {
        let spec = self.binding.filter(|binding| !binding.metadata.is_deleting()).map(|binding| &binding.spec);
        let task =
            spec.and_then(|spec| spec.graceful_eviction_tasks.iter().find(|task| task.from_cluster == self.name));
        let is_target = spec.is_some() && self.is_target;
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
            None if spec.is_none() => "its binding is being deleted, which needs a manager".into(),
            None if self.is_to_keep_copy => "it stays until its replacement is healthy".into(),
            None => "it is no longer a target".into(),
        })
    }

    /// The copy's desired and ready replicas.
    fn counts(&self, item: &AggregatedStatusItem) -> (Option<i64>, Option<i64>) {
        let status: Value = item.status.as_ref().and_then(|status| status.parse().ok()).unwrap_or_default();
        let first = |fields: &[&str]| fields.iter().find_map(|field| status[field].as_i64());
        let desired = first(&["specReplicas", "desiredNumberScheduled"]).or(self.share);
        // Kubernetes omits a count of zero. A missing ready count is taken as zero only if there is no status yet, or
        // the status has the usual replica fields.
        let is_counted = first(&["specReplicas", "replicas"]).is_some()
            || (status.is_null() && (self.work.is_some() || self.items.has_all_counts()));
        let mut ready = first(&["readyReplicas", "numberReady"]);
        if ready.is_none() && desired.is_some() && is_counted {
            ready = Some(0);
        }
        (desired, ready)
    }
}
