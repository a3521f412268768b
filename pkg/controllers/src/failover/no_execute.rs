//! Evicts bindings from the clusters whose NoExecute taints they don't tolerate, at one pace for the whole fleet.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use keelson_api::{cluster::Cluster, meta::TaintEffect, work::ResourceBinding};
use keelson_core::{
    failover::{Deadline, EvictionCause, taint_deadline},
    object::meta::MetaExt,
};
use keelson_runtime::{
    Key,
    queue::{Priority, Queue, Reconciler, Requeue},
};
use parking_lot::Mutex;

use super::{at, evict, living_binding, queue};
use crate::{
    error::ReconcileError,
    hub::{Hub, index},
    metrics,
};

pub(super) async fn run(hub: &Arc<Hub>) {
    let (checks, turns) = (queue(hub, "taintManager"), queue(hub, "eviction"));
    let _clusters = hub.caches.clusters.subscribe({
        let (hub, checks) = (hub.clone(), checks.clone());
        move |change| {
            if change.versions().any(evicts) && change.is(|old, new| old.spec.taints != new.spec.taints) {
                checks.add_all(hub.caches.bindings.keys(&index::mentions_cluster(change.key.name())), change.priority);
            }
        }
    });
    let _bindings = hub.caches.bindings.subscribe({
        let (hub, checks) = (hub.clone(), checks.clone());
        move |change| {
            let mut targets = change.versions().flat_map(|binding| &binding.spec.clusters);
            if change.is(|old, new| old.metadata.generation != new.metadata.generation)
                && targets.any(|target| hub.cluster(&target.name).is_some_and(|cluster| evicts(&cluster)))
            {
                checks.add(change.key.clone(), change.priority);
            }
        }
    });
    // A rate of zero has no interval, and pauses evictions.
    let interval = Duration::try_from_secs_f64(hub.options.failover.eviction_rate.recip()).ok();
    futures::join!(
        checks.run(1, Arc::new(TaintTimer { hub: hub.clone(), turns: turns.clone() })),
        turns.run(1, Arc::new(Evictor { hub: hub.clone(), interval, last: Mutex::default() })),
    );
}

fn evicts(cluster: &Cluster) -> bool {
    cluster.spec.taints.iter().any(|taint| taint.effect == TaintEffect::NoExecute)
}

/// The clusters that a binding must leave now, and when it must leave the next.
fn review(hub: &Hub, binding: Option<&ResourceBinding>) -> (Vec<String>, Option<Timestamp>) {
    let (now, mut due, mut next) = (Timestamp::now(), Vec::new(), None);
    let Some(spec) = binding.map(|binding| &binding.spec) else { return (due, next) };
    for target in &spec.clusters {
        let cluster = hub.cluster(&target.name).filter(|cluster| !cluster.metadata.is_deleting());
        match cluster.map_or(Deadline::Never, |cluster| taint_deadline(spec, &cluster)) {
            deadline if deadline.has_passed(now) => due.push(target.name.clone()),
            Deadline::At(later) => next = next.into_iter().chain([later]).min(),
            Deadline::Now | Deadline::Never => {}
        }
    }
    (due, next)
}

/// Puts a binding in line when its tolerations run out.
struct TaintTimer {
    hub: Arc<Hub>,
    turns: Queue<Key>,
}

impl Reconciler for TaintTimer {
    type Key = Key;
    type Error = ReconcileError;

    async fn reconcile(&self, key: &Key) -> Result<Requeue, ReconcileError> {
        let (due, next) = review(&self.hub, living_binding(&self.hub, key).as_deref());
        self.hub.metrics.evictions.set_waiting(key, &due);
        if !due.is_empty() {
            self.turns.add(key.clone(), Priority::Fresh);
        }
        Ok(at(next))
    }
}

/// Serves the line, with one worker. Only an eviction that is stored uses up a turn.
struct Evictor {
    hub: Arc<Hub>,
    interval: Option<Duration>,
    last: Mutex<Option<Instant>>,
}

impl Reconciler for Evictor {
    type Key = Key;
    type Error = ReconcileError;

    async fn reconcile(&self, key: &Key) -> Result<Requeue, ReconcileError> {
        let (hub, Some(interval)) = (&self.hub, self.interval) else { return Ok(Requeue::Never) };
        let pause = self.last.lock().map(|last| interval.saturating_sub(last.elapsed()));
        tokio::time::sleep(pause.unwrap_or_default()).await;

        // The taint may have gone while the binding waited.
        let (started, binding) = (Instant::now(), living_binding(hub, key));
        let (due, _) = review(hub, binding.as_deref());
        let Some(binding) = binding.filter(|_| !due.is_empty()) else {
            hub.metrics.evictions.set_waiting(key, &[]);
            return Ok(Requeue::Never);
        };
        let outcome = evict(hub, &binding, &due, EvictionCause::Taint(hub.options.failover.purge_mode)).await;
        hub.metrics.evictions.count_turn(key, started, metrics::result(&outcome));
        outcome?;
        *self.last.lock() = Some(Instant::now());
        Ok(Requeue::Never)
    }
}
