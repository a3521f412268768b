//! What one cluster's Work says about its copy: whether it is applied, and whether it is healthy.

use keelson_api::{
    cluster::{Cluster, READY},
    meta::RawJson,
    work::{APPLIED, AggregatedStatusItem, Health, Work},
};
use serde_json::Value;

use super::strip;
use crate::{
    object::{ObjectExt, selector::name_of},
    rollout::RevisionHealth,
};

/// What is known of one cluster that a binding targets, or that still has its copy.
#[derive(Clone, Copy, Debug)]
pub struct ClusterReport<'a> {
    pub cluster: &'a str,
    pub is_target: bool,
    pub is_ready: bool,
    /// `None` also when the Work is being deleted.
    pub work: Option<&'a Work>,
    /// Why the cluster's Work could not be rendered or stored.
    pub failure: Option<&'a str>,
    /// Whether a rollout keeps the cluster on an earlier revision.
    pub is_held: bool,
}

/// How far a cluster has got with applying its latest Work.
pub(super) enum ApplyState<'a> {
    Applied,
    Failed(&'a str),
    /// Nothing will happen until someone acts.
    Blocked(&'static str),
    Pending,
}

impl<'a> ClusterReport<'a> {
    /// The report of a target cluster, from its Work alone.
    pub fn of(cluster: &'a Cluster, work: Option<&'a Work>) -> Self {
        let is_ready = cluster.status.as_ref().is_some_and(|status| status.conditions.is_true(READY));
        Self { cluster: name_of(cluster), is_target: true, is_ready, work, failure: None, is_held: false }
    }

    /// Whether the Work's latest manifest is applied and healthy.
    pub fn revision_health(&self) -> RevisionHealth {
        let applied = self.work.and_then(|work| work.status.as_ref()?.conditions.get(APPLIED));
        let item = self.item();
        RevisionHealth::Unhealthy(match self.apply_state() {
            _ if !self.is_ready => "the cluster is not Ready".into(),
            ApplyState::Failed(cause) | ApplyState::Blocked(cause) => cause.into(),
            ApplyState::Pending => "no report yet".into(),
            ApplyState::Applied if is_rolled_out(&item) => {
                return if applied.is_some_and(|condition| condition.observed_generation.is_some()) {
                    RevisionHealth::Healthy
                } else {
                    RevisionHealth::HealthyUnconfirmed
                };
            }
            ApplyState::Applied => unhealthy_reason(&item),
        })
    }

    pub(super) fn apply_state(&self) -> ApplyState<'a> {
        let applied = self.work.and_then(|work| {
            let condition = work.status.as_ref()?.conditions.get(APPLIED)?;
            // Karmada's agent doesn't say which generation it reports on.
            Some(condition).filter(|condition| {
                condition.observed_generation.is_none() || condition.observed_generation == work.metadata.generation
            })
        });
        match (self.failure, applied) {
            (Some(failure), _) => ApplyState::Failed(failure),
            (None, Some(condition)) if condition.is_true() && self.is_held => {
                ApplyState::Blocked("its rollout keeps it on an earlier revision")
            }
            (None, Some(condition)) if condition.is_true() => ApplyState::Applied,
            (None, Some(condition)) => ApplyState::Failed(&condition.message),
            _ if self.work.is_some_and(|work| work.spec.suspend_dispatching == Some(true)) => {
                ApplyState::Blocked("dispatching is suspended")
            }
            _ if !self.is_ready => ApplyState::Blocked("the cluster is not Ready"),
            _ => ApplyState::Pending,
        }
    }

    pub fn item(&self) -> AggregatedStatusItem {
        let status = self.work.and_then(|work| work.status.as_ref());
        let reflected = status.and_then(|status| status.manifest_statuses.first());
        let (applied, applied_message) = match self.apply_state() {
            ApplyState::Failed(cause) => (false, cause.into()),
            _ => (status.is_some_and(|status| status.conditions.is_true(APPLIED)), String::new()),
        };
        let health = if self.is_ready { reflected.and_then(|manifest| manifest.health) } else { None };
        AggregatedStatusItem {
            cluster_name: self.cluster.into(),
            status: reflected.and_then(|manifest| manifest.status.as_ref()).map(without_nulls),
            applied,
            applied_message,
            health: Some(health.unwrap_or(Health::Unknown)),
        }
    }
}

fn reflected(item: &AggregatedStatusItem) -> Value {
    item.status.as_ref().and_then(|status| status.parse().ok()).unwrap_or_default()
}

fn old_pods(status: &Value) -> i64 {
    status["replicas"].as_i64().zip(status["updatedReplicas"].as_i64()).map_or(0, |(all, new)| all.saturating_sub(new))
}

/// Whether a copy is healthy and has no old pods left. Health alone is not enough: Karmada's rule calls a Deployment of
/// one replica healthy while its old pod stands in for a new one that never starts.
pub fn is_rolled_out(item: &AggregatedStatusItem) -> bool {
    item.health == Some(Health::Healthy) && old_pods(&reflected(item)) <= 0
}

/// What a copy that isn't rolled out says is wrong with it.
pub fn unhealthy_reason(item: &AggregatedStatusItem) -> String {
    let status = reflected(item);
    let rank = |condition: &Value| match (condition.str_at(&["type"]), condition.str_at(&["status"])) {
        ("ReplicaFailure" | "Failed" | "Degraded" | "Stalled", "True") => Some(0),
        ("Progressing", "False") => Some(1),
        ("Available" | "Ready", "False") => Some(2),
        _ => None,
    };
    let conditions = status["conditions"].as_array().into_iter().flatten();
    let worst = conditions.filter_map(|condition| Some((rank(condition)?, condition))).min_by_key(|(rank, _)| *rank);
    let count = |field: &str| status[field].as_i64().unwrap_or_default();
    match worst.map(|(_, condition)| [condition.str_at(&["reason"]), condition.str_at(&["message"])]) {
        Some([reason, message]) if !reason.is_empty() && !message.is_empty() => format!("{reason}: {message}"),
        Some([reason, message]) if !reason.is_empty() || !message.is_empty() => format!("{reason}{message}"),
        _ if item.health == Some(Health::Healthy) => "its old pods have not been replaced".into(),
        _ if item.health != Some(Health::Unhealthy) => "its health is unknown".into(),
        _ if status["specReplicas"].is_i64() => {
            let [size, updated, ready] = ["specReplicas", "updatedReplicas", "readyReplicas"].map(count);
            format!("of {size} replicas, {updated} are updated and {ready} are ready")
        }
        _ => "it is not healthy".into(),
    }
}

/// A merge patch can't store a null, so one here would look like a change for ever.
fn without_nulls(status: &RawJson) -> RawJson {
    match status.as_str().contains("null").then(|| status.parse()) {
        Some(Ok(mut value)) => {
            strip(&mut value, &Value::is_null);
            RawJson::from(&value)
        }
        _ => status.clone(),
    }
}
