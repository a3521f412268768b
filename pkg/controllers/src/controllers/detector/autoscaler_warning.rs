//! Warns of a propagated HorizontalPodAutoscaler whose workload the hub would keep resizing.

use keelson_api::{config::Operation, keys::label::RETAIN_REPLICAS};
use keelson_core::{
    object::{Gvk, ObjectId},
    schedule::autoscaling::{self, KIND},
};
use keelson_propagation::{Error, claim::EVENT_SOURCE};
use keelson_state::{
    HubView, Template,
    events::{Audience, Event},
    index,
};
use serde_json::Value;

const VERSIONS: [&str; 2] = ["autoscaling/v2", "autoscaling/v1"];

/// One Warning for the workload and one for its autoscaler, or none.
pub(super) async fn warnings(view: &dyn HubView, id: &ObjectId, workload: &Value) -> Result<Vec<Event>, Error> {
    let caches = VERSIONS.iter().filter_map(|version| view.templates(&Gvk::new(version, KIND)).listed());
    let autoscalers: Vec<_> = caches.flat_map(|cache| cache.find(&[index::templates::scaling(id)])).collect();
    let Some(autoscaler) = autoscalers.iter().find(|autoscaler| autoscaler.policy.is_some()) else {
        return Ok(Vec::new());
    };
    if id.gvk.kind == KIND || view.binding_of(id).is_none() {
        return Ok(Vec::new());
    }
    let is_retained = view.interpreter().leaves_replicas_alone(workload).await;
    if is_retained.map_err(|source| Error::Interpreter { operation: Operation::Retain, source })? {
        return Ok(Vec::new());
    }
    let message = format!(
        "In each cluster, {KIND} {} and the hub will fight over the replicas of {id}. To leave them to the autoscaler, \
         give the {} the label {RETAIN_REPLICAS}=true.",
        autoscaler.object.key().name(),
        id.gvk.kind,
    );
    let warning = |object| Event::warning(EVENT_SOURCE, Audience::of_template(object), "ReplicasContested", &message);
    Ok(vec![warning(workload), warning(&autoscaler.object.parse()?)])
}

/// The propagated workload that a template scales, if that template is an autoscaler.
pub(super) fn scaled_workload(view: &dyn HubView, gvk: &Gvk, template: &Template) -> Option<ObjectId> {
    if gvk.kind != KIND {
        return None;
    }
    let binding = view.binding_of(&autoscaling::target_of(&template.object.parse().ok()?))?;
    Some(ObjectId::from(&binding.spec.resource))
}
