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
    api::{self, Part},
    cache::{CacheOptions, Indexed, Selection, Store, typed, unindexed},
    controller::{Controller, Requeue, Watches},
    patch,
    queue::Lane,
};
use keelson_state::{HubState, HubView};
use serde::Deserialize;
use serde_json::json;

use crate::{
    Controller as OptionalController, Options,
    wiring::{Context, ManagedController},
};

/// The part of a Deployment that is cached.
#[derive(Deserialize)]
struct PartialDeployment {
    metadata: ObjectMeta,
    spec: PartialSpec,
}

#[derive(Deserialize)]
struct PartialSpec {
    replicas: i32,
}

pub(super) struct ReplicasSyncer {
    hub: Arc<HubState>,
    deployments: Store<PartialDeployment>,
}

impl ManagedController for ReplicasSyncer {
    fn is_enabled(options: &Options) -> bool {
        options.runs(OptionalController::DeploymentReplicasSyncer)
    }

    async fn build(context: &Context) -> Self {
        let retaining = Selection { labels: Some(format!("{}=true", label::RETAIN_REPLICAS)), ..Default::default() };
        let deployments = context.watch::<Deployment, _>(&retaining, CacheOptions::LARGE, typed, unindexed).await;
        Self { hub: context.hub.clone(), deployments }
    }
}

impl Controller for ReplicasSyncer {
    type Key = Key;
    type Error = api::Error;

    fn name(&self) -> &str {
        "deploymentReplicasSyncer"
    }

    fn lane(&self, key: &Key) -> Lane {
        Lane::new("", key.namespace())
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects(&self.deployments, |_, queue, change| queue.add(change.key.clone(), change.priority));
        watches.changes(&self.hub.bindings, |this, queue, change| {
            let template =
                change.new.map(|binding| &binding.spec.resource).filter(|template| template.kind == "Deployment");
            let key = template.map(|template| Key::new(&template.namespace, &template.name));
            queue.add_all(key.filter(|key| this.deployments.contains(key)), change.priority);
        });
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, api::Error> {
        let Some(deployment) = self.deployments.get(key) else { return Ok(Requeue::Never) };
        let meta = &deployment.metadata;
        let asked = deployment.spec.replicas;
        let gvk = Gvk::new("apps/v1", "Deployment");
        let binding =
            self.hub.binding_of(&ObjectId { gvk, namespace: key.namespace().into(), name: key.name().into() });
        let binding = binding.filter(|binding| binding.spec.resource.uid == meta.uid() && !meta.is_deleting());
        if let Some(binding) = binding
            && let Some(total) = settled_total(&binding, asked).filter(|&total| total != asked)
        {
            let version = meta.resource_version.as_deref().unwrap_or_default();
            let patch = patch::guarded(json!({"spec": {"replicas": total}}), version);
            self.deployments.patch(key, Part::Main, &patch).await?;
        }
        Ok(Requeue::Never)
    }
}
