//! What is known of a binding's copy in one cluster.
//!
//! All of this is read from the Work, which says what generation it reports on. The binding's status doesn't, and lags
//! behind its spec.

use std::{collections::BTreeMap, sync::Arc};

use keelson_api::{
    cluster::{Cluster, READY},
    meta::Time,
    work::{APPLIED, FAILOVER_EXEMPT, Health, ManifestStatus, Work},
};
use serde_json::Value;

use crate::{object::meta::MetaExt, rollout::RevisionHealth, status::ClusterReport};

/// A binding's copies, by cluster name.
pub type ClusterCopies = BTreeMap<String, ClusterCopy>;

#[derive(Clone, Debug, Default)]
pub struct ClusterCopy {
    pub cluster: Option<Arc<Cluster>>,
    /// `None` also when the Work is being deleted.
    pub work: Option<Arc<Work>>,
}

/// How far a target cluster has got with the Work that replaces an evicted copy.
pub(super) enum ReplacementState<'a> {
    Pending,
    Blocked(&'a str),
    Applied {
        since: Time,
        /// Whether the cluster has applied the Work's latest generation.
        is_current: bool,
        /// Whether the copy is healthy at the Work's latest generation.
        is_healthy: bool,
    },
}

impl ClusterCopy {
    /// Whether the cluster is in the fleet, and is not being deleted.
    pub fn is_staying(&self) -> bool {
        self.cluster.as_ref().is_some_and(|cluster| !cluster.metadata.is_deleting())
    }

    pub(super) fn is_ready(&self) -> bool {
        let status = self.cluster.as_ref().and_then(|cluster| cluster.status.as_ref());
        self.is_staying() && status.is_some_and(|status| status.conditions.is_true(READY))
    }

    /// The status that the Work reports for the copy. Only a copy that exists has one.
    pub(super) fn report(&self) -> Option<&ManifestStatus> {
        self.work.as_ref()?.status.as_ref()?.manifest_statuses.first()
    }

    /// Unknown while the cluster isn't Ready, since its last report may be out of date.
    pub fn health(&self) -> Health {
        if !self.is_ready() {
            return Health::Unknown;
        }
        self.report().and_then(|report| report.health).unwrap_or(Health::Unknown)
    }

    /// Whether the copy is unhealthy in a way that application failover acts on.
    pub fn is_failing(&self) -> bool {
        let status = self.work.as_ref().and_then(|work| work.status.as_ref());
        let is_exempt = status.is_some_and(|status| status.conditions.is_true(FAILOVER_EXEMPT));
        self.health() == Health::Unhealthy && !is_exempt
    }

    pub(super) fn replacement_state(&self) -> ReplacementState<'_> {
        if !self.is_ready() {
            return ReplacementState::Blocked("the cluster is not Ready");
        }
        let Some(work) = &self.work else { return ReplacementState::Pending };
        match work.status.as_ref().and_then(|status| status.conditions.get(APPLIED)) {
            Some(applied) if applied.is_true() => {
                let is_current = match applied.observed_generation {
                    Some(observed) => Some(observed) == work.metadata.generation,
                    None => self.has_all_replicas() != Some(false),
                };
                let is_healthy = is_current && self.health() == Health::Healthy;
                ReplacementState::Applied { since: applied.last_transition_time, is_current, is_healthy }
            }
            Some(refused) => ReplacementState::Blocked(&refused.message),
            None if work.spec.suspend_dispatching == Some(true) => {
                ReplacementState::Blocked("dispatching is suspended")
            }
            None => ReplacementState::Pending,
        }
    }

    /// Why the copy can't take over from another yet.
    pub(crate) fn why_not_ready(&self) -> Option<String> {
        let report = self.cluster.as_deref().map(|cluster| ClusterReport::of(cluster, self.work.as_deref()));
        match (self.replacement_state(), report.map(|report| report.revision_health())) {
            (ReplacementState::Blocked(cause), _) => Some(cause.into()),
            (_, Some(RevisionHealth::Unhealthy(cause))) => Some(cause),
            (ReplacementState::Applied { is_healthy: true, .. }, _) => None,
            _ => Some("no report yet".into()),
        }
    }

    /// Karmada's agent reports no generation, so only the replica count can show that a report predates a scale-up.
    fn has_all_replicas(&self) -> Option<bool> {
        let manifest: Value = self.work.as_ref()?.spec.workload.manifests.first()?.parse().ok()?;
        let status: Value = self.report()?.status.as_ref()?.parse().ok()?;
        Some(status["replicas"].as_i64()? >= manifest["spec"]["replicas"].as_i64()?)
    }
}
