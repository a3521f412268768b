//! Sets a divided Deployment's replicas on the hub to the total that its members' autoscalers chose.
//!
//! The members keep their own counts whatever the template says, so the write doesn't feed back.

use std::sync::Arc;

use k8s_openapi::{api::apps::v1::Deployment, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use keelson_api::keys::label;
use keelson_core::{
    object::{Gvk, ObjectId, meta::MetaExt},
    schedule::autoscaling::settled_total,
};
use keelson_runtime::{
    Key,
    api::{Api, Part},
    cache::{Informer, Selection, Store, typed, unindexed},
    patch,
    queue::{Lane, Queue, Reconciler, Requeue},
};
use serde::Deserialize;
use serde_json::json;

use crate::{Controller, error::ReconcileError, hub::Hub};

/// The part of a Deployment that is cached.
#[derive(Deserialize)]
struct Scaled {
    metadata: ObjectMeta,
    spec: Size,
}

#[derive(Deserialize)]
struct Size {
    replicas: i32,
}

pub(super) async fn run(hub: &Arc<Hub>) {
    let retaining = Selection { labels: Some(format!("{}=true", label::RETAIN_REPLICAS)), ..Default::default() };
    let mut informer = Informer::start(Api::of::<Deployment>(&hub.connection), retaining, typed, unindexed);
    let deployments: Store<Scaled> = super::synced(&mut informer, Controller::DeploymentReplicasSyncer).await;
    let place = |key: &Key| Lane::new("", key.namespace());
    let queue = Queue::new("deploymentReplicasSyncer", hub.options.backoff, &hub.metrics.queues, place);

    let _deployments = deployments.subscribe({
        let queue = queue.clone();
        move |change| queue.add(change.key.clone(), change.priority)
    });
    let _bindings = hub.caches.bindings.subscribe({
        let (deployments, queue) = (deployments.clone(), queue.clone());
        move |change| {
            let template = change.new.map(|binding| &binding.spec.resource).filter(|it| it.kind == "Deployment");
            let key = template.map(|it| Key::new(&it.namespace, &it.name));
            queue.add_all(key.filter(|key| deployments.get(key).is_some()), change.priority);
        }
    });
    queue.run(1, Arc::new(Syncer { hub: hub.clone(), deployments })).await;
}

struct Syncer {
    hub: Arc<Hub>,
    deployments: Store<Scaled>,
}

impl Reconciler for Syncer {
    type Key = Key;
    type Error = ReconcileError;

    async fn reconcile(&self, key: &Key) -> Result<Requeue, ReconcileError> {
        let Some(deployment) = self.deployments.get(key) else { return Ok(Requeue::Never) };
        let (meta, asked) = (&deployment.metadata, deployment.spec.replicas);
        let gvk = Gvk::new("apps/v1", "Deployment");
        let binding =
            self.hub.binding_of(&ObjectId { gvk, namespace: key.namespace().into(), name: key.name().into() });
        let binding = binding.filter(|binding| binding.spec.resource.uid == meta.uid() && !meta.is_deleting());
        if let Some(binding) = binding
            && let Some(total) = settled_total(&binding, asked).filter(|&it| it != asked)
        {
            self.hub.confirm(&binding).await?;
            let version = meta.resource_version.as_deref().unwrap_or_default();
            let patch = patch::guarded(json!({"spec": {"replicas": total}}), version);
            self.deployments.patch(key, Part::Main, &patch).await?;
        }
        Ok(Requeue::Never)
    }
}
