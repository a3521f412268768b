//! The application failover controller: evicts a binding from the clusters in which its copy has been unhealthy for too
//! long. As in Karmada, a policy asks for this itself, and the Failover gate has no say.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use dashmap::DashMap;
use jiff::Timestamp;
use keelson_api::work::ResourceBinding;
use keelson_core::failover::{ClusterCopy, EvictionCause};
use keelson_propagation::{Error, eviction};
use keelson_runtime::{
    Key,
    controller::{Controller, Requeue, Watches},
    queue::Lane,
};
use keelson_state::{HubState, HubView};

use crate::{
    Controller as OptionalController, Options,
    wiring::{Context, ManagedController},
    writer::Writer,
};

/// Every new copy starts out unhealthy, so with no toleration at all a workload would move as fast as it can be written.
const MIN_TOLERATION: Duration = Duration::from_secs(1);

pub(super) struct ApplicationFailover {
    hub: Arc<HubState>,
    writer: Writer,
    workers: usize,
    /// When each copy was first seen unhealthy, by binding and cluster. A restart resets these times, which can only
    /// delay an eviction.
    unhealthy_since: DashMap<Key, BTreeMap<String, Instant>>,
}

impl ManagedController for ApplicationFailover {
    fn is_enabled(options: &Options) -> bool {
        options.runs(OptionalController::ApplicationFailover)
    }

    async fn build(Context { hub, writer, options, .. }: &Context) -> Self {
        Self {
            hub: hub.clone(),
            writer: writer.clone(),
            workers: options.concurrency.clusters,
            unhealthy_since: DashMap::new(),
        }
    }
}

impl Controller for ApplicationFailover {
    type Key = Key;
    type Error = Error;

    fn name(&self) -> &str {
        "applicationFailover"
    }

    fn workers(&self) -> usize {
        self.workers
    }

    fn lane(&self, key: &Key) -> Lane {
        Lane::new("", key.namespace())
    }

    /// Whatever a Work reports reaches its binding's status, so Works need no watch.
    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects_gradually(&self.hub.bindings, |_, queue, change| {
            if change.versions().any(|binding| toleration(binding).is_some()) {
                queue.add(change.key.clone(), change.priority);
            }
        });
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, Error> {
        let now = Instant::now();
        let known = self.unhealthy_since.remove(key).map(|(_, clocks)| clocks).unwrap_or_default();
        let Some(binding) = self.hub.binding_unless_deleting(key) else { return Ok(Requeue::Never) };
        let Some(toleration) = toleration(&binding) else { return Ok(Requeue::Never) };

        let copies = eviction::copies(&*self.hub, &binding);
        let targets = binding.spec.clusters.iter().map(|target| &target.name);
        let unhealthy = targets.filter(|&name| copies.get(name).is_some_and(ClusterCopy::is_failing));
        let clocks: BTreeMap<_, _> =
            unhealthy.map(|name| (name.clone(), known.get(name).copied().unwrap_or(now))).collect();
        let time_left = |since: &Instant| toleration.saturating_sub(now - *since);
        let Some(soonest) = clocks.values().map(time_left).min() else { return Ok(Requeue::Never) };
        let due: Vec<_> =
            clocks.iter().filter(|(_, since)| time_left(since).is_zero()).map(|(name, _)| name.clone()).collect();
        self.unhealthy_since.insert(key.clone(), clocks);
        if !due.is_empty() {
            let (changes, outcome) =
                eviction::start(&*self.hub, &binding, &due, EvictionCause::Application, Timestamp::now()).await;
            self.writer.apply(changes).await.and(outcome)?;
        }
        Ok(Requeue::After(soonest))
    }
}

/// `None` if the binding never fails over. A workload that would arrive without its dependencies is not moved.
fn toleration(binding: &ResourceBinding) -> Option<Duration> {
    if !binding.spec.propagate_deps {
        return None;
    }
    let asked = binding.spec.failover.as_ref()?.application.as_ref()?;
    let seconds = asked.decision_conditions.toleration_seconds.try_into().unwrap_or(0);
    Some(Duration::from_secs(seconds).max(MIN_TOLERATION))
}
