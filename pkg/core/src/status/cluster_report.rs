//! What one cluster's Work says about its copy: whether it is applied, and whether it is healthy.

use keelson_api::{
    cluster::{Cluster, READY},
    meta::{Condition, RawJson},
    work::{APPLIED, AggregatedStatusItem, DEGRADED, FAILOVER_EXEMPT, Health, Work},
};
use serde_json::Value;

use super::{
    readiness::with_nothing_ready,
    reason::{UNHEALTHY_REASON, is_rolled_out, unhealthy_reason},
    strip,
};
use crate::{
    object::{ObjectExt, selector::name_of},
    rollout::RevisionHealth,
};

/// Why a binding is not FullyApplied while a cluster waits for its stage.
pub const HELD_BY_ROLLOUT: &str = "its rollout keeps it on an earlier revision";
/// How the reason starts while a cluster's Work waits for its dependencies, or its write keeps meeting a conflict.
pub const WORK_UNWRITTEN: &str = "its Work can't be written yet";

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
    /// Why `work` has yet to be brought up to date, so that its reports may be about an earlier manifest.
    pub unwritten: Option<&'a str>,
}

/// How far a cluster has got with applying its latest Work.
pub(super) enum ApplyState<'a> {
    Applied,
    Failed(&'a str),
    /// Nothing will happen until someone acts.
    Blocked(&'static str),
    Pending(&'a str),
}

impl<'a> ClusterReport<'a> {
    /// The report of a target cluster, from its Work alone.
    pub fn of(cluster: &'a Cluster, work: Option<&'a Work>) -> Self {
        let is_ready = cluster.status.as_ref().is_some_and(|status| status.conditions.is_true(READY));
        Self {
            cluster: name_of(cluster),
            is_target: true,
            is_ready,
            work,
            failure: None,
            is_held: false,
            unwritten: None,
        }
    }

    /// Whether the Work's latest manifest is applied and healthy.
    pub fn revision_health(&self) -> RevisionHealth {
        let applied = self.work.and_then(|work| work.status.as_ref()?.conditions.get(APPLIED));
        let item = self.item();
        RevisionHealth::Unhealthy(match self.apply_state() {
            _ if !self.is_ready => "the cluster is not Ready".into(),
            ApplyState::Failed(cause) | ApplyState::Blocked(cause) | ApplyState::Pending(cause) => cause.into(),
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
            (None, Some(condition)) if condition.is_true() && self.is_held => ApplyState::Blocked(HELD_BY_ROLLOUT),
            (None, Some(condition)) if !condition.is_true() => ApplyState::Failed(&condition.message),
            (None, Some(_)) if self.unwritten.is_none() => ApplyState::Applied,
            _ if self.work.is_none() && self.is_held => ApplyState::Blocked(HELD_BY_ROLLOUT),
            _ if self.work.is_some_and(|work| work.spec.suspend_dispatching == Some(true)) => {
                ApplyState::Blocked("dispatching is suspended")
            }
            _ if !self.is_ready => ApplyState::Blocked("the cluster is not Ready"),
            _ => ApplyState::Pending(self.unwritten.unwrap_or("no report yet")),
        }
    }

    /// The cluster's entry in the binding's status.
    pub fn item(&self) -> AggregatedStatusItem {
        let mut item = self.reported_item();
        if let Some(reason) = self.diagnosed_reason().filter(|_| item.health == Some(Health::Unhealthy)) {
            let mut status: Value = item.status.as_ref().and_then(|status| status.parse().ok()).unwrap_or_default();
            status.set_at(&[UNHEALTHY_REASON], reason);
            item.status = Some(RawJson::from(&status));
        }
        item
    }

    /// The cluster's entry as a rule for the template's status gets it.
    pub(super) fn item_to_aggregate(&self) -> AggregatedStatusItem {
        let mut item = self.reported_item();
        if !self.is_ready {
            item.status = item.status.as_ref().map(with_nothing_ready);
        }
        item
    }

    /// Whether [`Self::item`] and [`Self::item_to_aggregate`] may differ.
    pub(super) fn is_aggregated_differently(&self) -> bool {
        !self.is_ready || self.diagnosed_reason().is_some()
    }

    /// The cause of a target's ill health. `None` while its copy is only starting.
    pub(super) fn degradation(&self) -> Option<&'a str> {
        let work = self.work.filter(|_| self.is_target && self.is_ready)?;
        let is_unhealthy = work.status.as_ref()?.manifest_statuses.first()?.health == Some(Health::Unhealthy);
        degraded_condition(work).filter(|_| is_unhealthy).map(|condition| condition.message.as_str())
    }

    fn diagnosed_reason(&self) -> Option<&'a str> {
        let work = self.work?;
        let condition = degraded_condition(work).or(work.status.as_ref()?.conditions.get(FAILOVER_EXEMPT))?;
        Some(&condition.message)
    }

    fn reported_item(&self) -> AggregatedStatusItem {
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

/// The Work's condition that names the cause of its copy's ill health, unless that is about an earlier manifest.
pub fn degraded_condition(work: &Work) -> Option<&Condition> {
    let condition = work.status.as_ref()?.conditions.get(DEGRADED)?;
    (condition.observed_generation == work.metadata.generation).then_some(condition)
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
