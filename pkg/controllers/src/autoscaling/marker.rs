//! Labels the target of each propagated autoscaler, so that its replica count is left to the members.

use std::{sync::Arc, time::Duration};

use dashmap::DashSet;
use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use keelson_api::keys::label;
use keelson_core::{
    object::{ObjectExt, ObjectId},
    policy::claim::Claim,
    schedule::autoscaling,
};
use keelson_runtime::{
    Object,
    api::{Api, Part},
    cache::{Informer, Selection, Store},
    discovery::Lookup,
    queue::{Lane, Queue, Reconciler, Requeue},
};
use serde_json::{Value, json};

use crate::{
    Controller,
    error::ReconcileError,
    hub::{Hub, index},
};

/// A template that is replaced can lose the label with no change to its binding.
const REVIEW_PERIOD: Duration = Duration::from_secs(30);

struct Autoscaler {
    target: ObjectId,
    is_propagated: bool,
}

impl Autoscaler {
    fn decode(object: Object) -> serde_json::Result<Self> {
        let whole: Value = object.parse()?;
        Ok(Self {
            target: autoscaling::target_of(&whole),
            is_propagated: Claim::read(&keelson_core::object::meta::of(&whole)).is_some(),
        })
    }

    fn terms(&self) -> Vec<String> {
        self.is_propagated.then(|| index::binds(&self.target)).into_iter().collect()
    }
}

pub(super) async fn run(hub: &Arc<Hub>) {
    let api = Api::of::<HorizontalPodAutoscaler>(&hub.connection);
    let mut informer = Informer::start(api, Selection::default(), Autoscaler::decode, Autoscaler::terms);
    let autoscalers = super::synced(&mut informer, Controller::HpaScaleTargetMarker).await;
    let marker = Arc::new(Marker { hub: hub.clone(), autoscalers, abandoned: DashSet::new() });
    let place = |target: &ObjectId| Lane::new("", &target.namespace);
    let queue = Queue::new("hpaScaleTargetMarker", hub.options.backoff, &hub.metrics.queues, place);

    let _autoscalers = marker.autoscalers.subscribe({
        let (marker, queue) = (marker.clone(), queue.clone());
        move |change| {
            if let Some(old) = change.old.filter(|_| change.is(|old, new| old.target != new.target)) {
                marker.abandoned.insert(old.target.clone());
            }
            if change.is(|old, new| (&old.target, old.is_propagated) != (&new.target, new.is_propagated)) {
                queue.add_all(change.versions().map(|it| it.target.clone()), change.priority);
            }
        }
    });
    let _bindings = hub.caches.bindings.subscribe({
        let (marker, queue) = (marker.clone(), queue.clone());
        move |change| {
            let template = change.new.map(|binding| ObjectId::from(&binding.spec.resource));
            queue.add_all(template.filter(|id| marker.is_scaled(id)), change.priority);
        }
    });
    queue.run(1, marker.clone()).await;
}

struct Marker {
    hub: Arc<Hub>,
    autoscalers: Store<Autoscaler>,
    /// The targets that an autoscaler was seen to leave. On any other, the label may be its author's.
    abandoned: DashSet<ObjectId>,
}

impl Reconciler for Marker {
    type Key = ObjectId;
    type Error = ReconcileError;

    async fn reconcile(&self, target: &ObjectId) -> Result<Requeue, ReconcileError> {
        let was_abandoned = self.abandoned.remove(target).is_some();
        if self.is_scaled(target) {
            self.set_label(target, Some("true")).await?;
            return Ok(Requeue::After(REVIEW_PERIOD));
        }
        if was_abandoned && let Err(error) = self.set_label(target, None).await {
            self.abandoned.insert(target.clone());
            return Err(error);
        }
        Ok(Requeue::Never)
    }
}

impl Marker {
    fn is_scaled(&self, target: &ObjectId) -> bool {
        self.autoscalers.any(&index::binds(target))
    }

    async fn set_label(&self, target: &ObjectId, value: Option<&str>) -> Result<(), ReconcileError> {
        let (templates, key) = (&self.hub.templates, index::key_of_object(target));
        let differs = |object: &Object| object.parse::<Value>().map(|it| it.label(label::RETAIN_REPLICAS) != value);
        let patch = json!({"metadata": {"labels": {label::RETAIN_REPLICAS: value}}});
        if let Some(store) = templates.store(&target.gvk) {
            if store.get(&key).map_or(Ok(false), |cached| differs(&cached.object))? {
                store.patch(&key, Part::Main, &patch).await?;
            }
            return Ok(());
        }
        let catalog = templates.source().discovery.fresh(REVIEW_PERIOD).await?;
        let api = match catalog.lookup(&target.gvk.api_version, &target.gvk.kind) {
            Lookup::Served(served) => Api::new(&self.hub.connection, served.resource.clone()),
            Lookup::NotServed => return Ok(()),
            Lookup::Unknown => {
                return Err(ReconcileError::Waiting(format!("the hub to say whether it serves {}", target.gvk)));
            }
        };
        if api.get(&key).await?.as_ref().map_or(Ok(false), differs)? {
            api.patch(&key, Part::Main, &patch).await?;
        }
        Ok(())
    }
}
