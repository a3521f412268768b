//! Warns of a propagated autoscaler whose workload the hub would keep resizing.

use keelson_api::keys::label::RETAIN_REPLICAS;
use keelson_core::{
    object::{Gvk, ObjectId},
    schedule::autoscaling,
};
use keelson_runtime::queue::Priority;
use serde_json::Value;

use super::Detector;
use crate::{Controller, error::ReconcileError, events::Audience, hub::index};

const VERSIONS: [&str; 2] = ["autoscaling/v2", "autoscaling/v1"];

impl Detector {
    /// Either of the two can be placed first, so an autoscaler has its workload looked at again.
    pub(super) async fn warn_of_autoscalers(&self, id: &ObjectId, template: &Value) -> Result<(), ReconcileError> {
        let hub = &self.hub;
        if hub.runs(Controller::HpaScaleTargetMarker) {
            return Ok(());
        }
        if id.gvk.kind == autoscaling::KIND {
            let workload =
                hub.binding_of(&autoscaling::target_of(template)).map(|it| ObjectId::from(&it.spec.resource));
            let workload = workload.filter(|workload| workload.gvk.kind != autoscaling::KIND);
            hub.queues.templates.add_all(workload, Priority::Backlog);
            return Ok(());
        }
        let stores = VERSIONS.iter().filter_map(|version| hub.templates.store(&Gvk::new(version, autoscaling::KIND)));
        let autoscaler = stores.flat_map(|store| store.find(&index::scales(id))).find(|it| it.policy.is_some());
        let Some(autoscaler) = autoscaler.filter(|_| hub.binding_of(id).is_some()) else { return Ok(()) };
        if !hub.interpreter.leaves_replicas_alone(template).await? {
            let message = format!(
                "In each cluster, {} {} and the hub will fight over the replicas of {id}. To leave them to the \
                 autoscaler, give the {} the label {RETAIN_REPLICAS}=true.",
                autoscaling::KIND,
                autoscaler.object.key().name(),
                id.gvk.kind,
            );
            for object in [template, &autoscaler.object.parse()?] {
                self.events.warn(&Audience::of_template(object), "ReplicasContested", &message);
            }
        }
        Ok(())
    }
}
