//! Gives each cluster the taints that the ClusterTaintPolicies ask for.

use std::sync::Arc;

use keelson_api::{cluster::Cluster, policy::ClusterTaintPolicy};
use keelson_core::{failover::apply_taint_policies, object::meta::MetaExt};
use keelson_runtime::{
    Key,
    api::{Api, Part},
    cache::{Informer, Selection, Store, typed, unindexed},
    queue::{ReconcileFailure, Reconciler, Requeue},
};

use super::queue;
use crate::{
    error::ReconcileError,
    events::{Audience, reference},
    hub::{Hub, now},
};

pub(super) async fn run(hub: &Arc<Hub>) {
    let api = Api::of::<ClusterTaintPolicy>(&hub.connection);
    let mut informer = Informer::start(api, Selection::default(), typed, unindexed);
    let policies = loop {
        match informer.synced().await {
            Ok(store) => break store,
            Err(cause) => tracing::warn!("ClusterTaintPolicies have no effect until they can be listed: {cause}"),
        }
    };
    let queue = queue(hub, "clusterTaintPolicy");
    let _policies = policies.subscribe({
        let (clusters, queue) = (hub.caches.clusters.clone(), queue.clone());
        move |change| queue.add_all(clusters.all().into_iter().map(|(key, _)| key), change.priority)
    });
    let _clusters = hub.caches.clusters.subscribe({
        let queue = queue.clone();
        move |change| queue.add(change.key.clone(), change.priority)
    });
    queue.run(hub.options.concurrency.clusters, Arc::new(Taints { hub: hub.clone(), policies })).await;
}

struct Taints {
    hub: Arc<Hub>,
    policies: Store<ClusterTaintPolicy>,
}

impl Reconciler for Taints {
    type Key = Key;
    type Error = ReconcileError;

    async fn reconcile(&self, key: &Key) -> Result<Requeue, ReconcileError> {
        let (clusters, policies) = (&self.hub.caches.clusters, self.policies.all());
        let Some(old) = clusters.get(key).filter(|it| !it.metadata.is_deleting()) else { return Ok(Requeue::Never) };
        let taints = apply_taint_policies(&old, &Vec::from_iter(policies.iter().map(|(_, it)| &**it)), now());
        if taints == old.spec.taints {
            return Ok(Requeue::Never);
        }
        let names: Vec<_> = taints.iter().map(|taint| format!("{}:{:?}", taint.key, taint.effect)).collect();
        let mut new = Cluster::clone(&old);
        new.spec.taints = taints;

        let outcome = clusters.update(Part::Main, &old, &new).await.map_err(ReconcileError::from);
        let events = self.hub.events.by("cluster-taint-policy-controller");
        let audience = Audience::of(reference::<Cluster>(&old.metadata));
        match &outcome {
            Ok(_) => {
                let message = format!("A ClusterTaintPolicy has changed its taints to [{}].", names.join(", "));
                events.announce(&audience, "TaintClusterSucceed", &message);
            }
            Err(error) if error.is_transient() => {}
            Err(error) => events.warn(&audience, "TaintClusterFailed", &error.to_string()),
        }
        outcome.map(|_| Requeue::Never)
    }
}
