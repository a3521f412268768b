//! Exports each member's readiness and capacity, as its Cluster's status has them.

mod gauges;

use std::{convert::Infallible, sync::Arc};

use keelson_api::cluster::Cluster;
use keelson_runtime::{
    Key,
    cache::{Indexed, Store},
    controller::{Controller, Requeue, Watches},
};

pub(crate) use self::gauges::ClusterGauges;
use crate::wiring::{Context, ManagedController};

pub(super) struct ClusterMetricsController {
    clusters: Store<Cluster>,
    gauges: ClusterGauges,
}

impl ManagedController for ClusterMetricsController {
    async fn build(Context { hub, metrics, .. }: &Context) -> Self {
        Self { clusters: hub.clusters.clone(), gauges: ClusterGauges::register(metrics) }
    }
}

impl Controller for ClusterMetricsController {
    type Key = Key;
    type Error = Infallible;

    fn name(&self) -> &str {
        "clusterMetrics"
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects(&self.clusters, |_, queue, change| queue.add(change.key.clone(), change.priority));
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, Infallible> {
        self.gauges.set(key.name(), self.clusters.get(key).as_deref());
        Ok(Requeue::Never)
    }
}
