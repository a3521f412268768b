//! The taint policy controller: gives each cluster the taints that the ClusterTaintPolicies ask for.

use std::sync::Arc;

use keelson_api::{cluster::Cluster, meta::Time, policy::ClusterTaintPolicy};
use keelson_core::{failover::apply_taint_policies, object::meta::MetaExt};
use keelson_runtime::{
    Key,
    api::{self, Part},
    cache::{Indexed, Store},
    controller::{Controller, ReconcileFailure, Requeue, Watches},
    events::Recorder,
};
use keelson_state::events::{Audience, Event};

use crate::{
    Controller as OptionalController, Options,
    wiring::{Context, ManagedController},
};

const EVENT_SOURCE: &str = "cluster-taint-policy-controller";

pub(super) struct TaintPolicyController {
    clusters: Store<Cluster>,
    policies: Store<ClusterTaintPolicy>,
    recorder: Recorder,
    workers: usize,
}

impl ManagedController for TaintPolicyController {
    fn is_enabled(options: &Options) -> bool {
        options.failover.enabled && options.runs(OptionalController::ClusterTaintPolicy)
    }

    async fn build(context: &Context) -> Self {
        Self {
            clusters: context.hub.clusters.clone(),
            policies: context.watch_small_kind().await,
            recorder: context.writer.recorder.clone(),
            workers: context.options.concurrency.clusters,
        }
    }
}

impl Controller for TaintPolicyController {
    type Key = Key;
    type Error = api::Error;

    fn name(&self) -> &str {
        "clusterTaintPolicy"
    }

    fn workers(&self) -> usize {
        self.workers
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.changes(&self.policies, |this, queue, change| queue.add_all(this.clusters.all_keys(), change.priority));
        watches.objects(&self.clusters, |_, queue, change| queue.add(change.key.clone(), change.priority));
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, api::Error> {
        let Some(old) = self.clusters.get(key).filter(|cluster| !cluster.metadata.is_deleting()) else {
            return Ok(Requeue::Never);
        };
        let policies = self.policies.all();
        let taints = apply_taint_policies(&old, &Vec::from_iter(policies.iter().map(Arc::as_ref)), Time::now());
        if taints == old.spec.taints {
            return Ok(Requeue::Never);
        }
        let names: Vec<_> = taints.iter().map(|taint| format!("{}:{:?}", taint.key, taint.effect)).collect();
        let mut new = Cluster::clone(&old);
        new.spec.taints = taints;

        let audience = Audience::of_kind::<Cluster>(&old.metadata);
        if let Err(error) = self.clusters.update(Part::Main, &old, &new).await {
            if !error.is_transient() {
                Event::warning(EVENT_SOURCE, audience, "TaintClusterFailed", error.to_string()).record(&self.recorder);
            }
            return Err(error);
        }
        let message = format!("A ClusterTaintPolicy has changed its taints to [{}].", names.join(", "));
        Event::normal(EVENT_SOURCE, audience, "TaintClusterSucceed", message).record(&self.recorder);
        Ok(Requeue::Never)
    }
}
