//! Evicts a binding from the clusters in which its copy has been unhealthy for too long.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use dashmap::DashMap;
use keelson_api::work::{Health, ResourceBinding};
use keelson_core::failover::EvictionCause;
use keelson_runtime::{
    Key,
    queue::{Reconciler, Requeue},
};

use super::{evict, living_binding, queue, sites};
use crate::{error::ReconcileError, hub::Hub};

/// Every new copy starts out unhealthy, so with no toleration at all a workload would move as fast as it can be written.
const LEAST_TOLERATION: Duration = Duration::from_secs(1);

pub(super) async fn run(hub: &Arc<Hub>) {
    let queue = queue(hub, "applicationFailover");
    let _bindings = hub.caches.bindings.subscribe({
        let queue = queue.clone();
        move |change| {
            if change.versions().any(|binding| toleration(binding).is_some()) {
                queue.add(change.key.clone(), change.priority);
            }
        }
    });
    let applications = Applications { hub: hub.clone(), unhealthy_since: DashMap::new() };
    queue.run(hub.options.concurrency.clusters, Arc::new(applications)).await;
}

/// A workload that would arrive without its dependencies is not moved.
fn toleration(binding: &ResourceBinding) -> Option<Duration> {
    let asked = binding.spec.failover.as_ref()?.application.as_ref().filter(|_| binding.spec.propagate_deps)?;
    let seconds = asked.decision_conditions.toleration_seconds.try_into().unwrap_or(0);
    Some(Duration::from_secs(seconds).max(LEAST_TOLERATION))
}

struct Applications {
    hub: Arc<Hub>,
    /// By binding and cluster. A restart starts the clocks again, which can only put an eviction off.
    unhealthy_since: DashMap<Key, BTreeMap<String, Instant>>,
}

impl Reconciler for Applications {
    type Key = Key;
    type Error = ReconcileError;

    async fn reconcile(&self, key: &Key) -> Result<Requeue, ReconcileError> {
        let (hub, now) = (&self.hub, Instant::now());
        let known = self.unhealthy_since.remove(key).map(|(_, clocks)| clocks).unwrap_or_default();
        let Some(binding) = living_binding(hub, key) else { return Ok(Requeue::Never) };
        let Some(toleration) = toleration(&binding) else { return Ok(Requeue::Never) };

        let sites = sites(hub, &binding);
        let clocks: BTreeMap<_, _> = (binding.spec.clusters.iter().map(|target| &target.name))
            .filter(|&name| sites.get(name).is_some_and(|site| site.health() == Health::Unhealthy))
            .map(|name| (name.clone(), known.get(name).copied().unwrap_or(now)))
            .collect();
        let left = |since: &Instant| toleration.saturating_sub(now - *since);
        let due: Vec<_> = clocks.iter().filter(|(_, since)| left(since).is_zero()).map(|it| it.0.clone()).collect();
        let Some(soonest) = clocks.values().map(left).min() else { return Ok(Requeue::Never) };
        self.unhealthy_since.insert(key.clone(), clocks);
        if !due.is_empty() {
            evict(hub, &binding, &due, EvictionCause::Application).await?;
        }
        Ok(Requeue::After(soonest))
    }
}
