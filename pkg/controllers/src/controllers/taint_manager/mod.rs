//! The taint manager: evicts bindings from the clusters whose NoExecute taints they don't tolerate.
//!
//! [`TaintTimer`] waits for each binding's tolerations to run out, and [`Evictor`] then evicts at one pace for the whole
//! fleet.

mod due;
mod evictor;

use std::{convert::Infallible, sync::Arc};

use jiff::Timestamp;
use keelson_api::{cluster::Cluster, meta::TaintEffect, policy::ClusterPurgeMode, work::ResourceBinding};
use keelson_core::failover::{Deadline, taint_deadline};
use keelson_runtime::{
    Key,
    cache::{Change, Indexed},
    controller::{self, Controller, Requeue, Watches},
    metrics::Metrics,
    queue::{Backoff, Lane, Queue},
};
use keelson_state::{HubState, HubView, index};

use self::{due::DueEvictions, evictor::Evictor};
use crate::{
    Options,
    queueing::requeue_at,
    wiring::{Context, ManagedController},
    writer::Writer,
};

pub(super) struct TaintTimer {
    hub: Arc<HubState>,
    due: Arc<DueEvictions>,
    writer: Writer,
    metrics: Metrics,
    backoff: Backoff,
    evictions_per_second: f64,
    purge_mode: ClusterPurgeMode,
}

impl ManagedController for TaintTimer {
    fn is_enabled(options: &Options) -> bool {
        options.evicts_for_taints()
    }

    async fn build(Context { hub, writer, options, metrics, .. }: &Context) -> Self {
        Self {
            hub: hub.clone(),
            due: Arc::new(DueEvictions::new(metrics)),
            writer: writer.clone(),
            metrics: metrics.clone(),
            backoff: options.backoff,
            evictions_per_second: options.failover.eviction_rate,
            purge_mode: options.failover.purge_mode,
        }
    }
}

impl Controller for TaintTimer {
    type Key = Key;
    type Error = Infallible;

    fn name(&self) -> &str {
        "taintManager"
    }

    fn lane(&self, key: &Key) -> Lane {
        Lane::new("", key.namespace())
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects(&self.hub.clusters, Self::cluster_changed);
        watches.changes(&self.hub.bindings, Self::binding_changed);
        let this = self.clone();
        watches.run_alongside(async move { controller::run(Evictor::new(&this), this.backoff, &this.metrics).await });
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, Infallible> {
        let binding = self.hub.binding_unless_deleting(key);
        let deadlines = binding.map(|binding| TaintDeadlines::of(&*self.hub, &binding)).unwrap_or_default();
        self.due.set(key, &deadlines.passed);
        Ok(requeue_at(deadlines.next))
    }
}

impl TaintTimer {
    fn cluster_changed(&self, queue: &Queue<Key>, change: &Change<Cluster>) {
        if change.versions().any(has_no_execute_taint) && change.is(|old, new| old.spec.taints != new.spec.taints) {
            queue.add_all(self.hub.bindings.keys(&index::bindings::on_cluster(change.key.name())), change.priority);
        }
    }

    fn binding_changed(&self, queue: &Queue<Key>, change: &Change<ResourceBinding>) {
        let mut targets = change.versions().flat_map(|binding| &binding.spec.clusters);
        if change.is(|old, new| old.metadata.generation != new.metadata.generation)
            && targets
                .any(|target| self.hub.cluster(&target.name).is_some_and(|cluster| has_no_execute_taint(&cluster)))
        {
            queue.add(change.key.clone(), change.priority);
        }
    }
}

fn has_no_execute_taint(cluster: &Cluster) -> bool {
    cluster.spec.taints.iter().any(|taint| taint.effect == TaintEffect::NoExecute)
}

/// When a binding's tolerations run out.
#[derive(Default)]
struct TaintDeadlines {
    /// The clusters that it must leave now.
    passed: Vec<String>,
    /// When it must leave the next one.
    next: Option<Timestamp>,
}

impl TaintDeadlines {
    fn of(view: &dyn HubView, binding: &ResourceBinding) -> Self {
        let now = Timestamp::now();
        let mut deadlines = Self::default();
        for target in &binding.spec.clusters {
            match view.cluster_unless_deleting(&target.name).map(|cluster| taint_deadline(&binding.spec, &cluster)) {
                Some(deadline) if deadline.has_passed(now) => deadlines.passed.push(target.name.clone()),
                Some(Deadline::At(later)) => {
                    deadlines.next = Some(deadlines.next.map_or(later, |next| next.min(later)))
                }
                _ => {}
            }
        }
        deadlines
    }
}
