//! Requeue times and queue lanes that several controllers share.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_core::{binding::targets, object::ObjectId};
use keelson_runtime::{Key, cache::Indexed, controller::Requeue, queue::Lane};
use keelson_state::{HubState, key_of};

/// About what a Work has besides its manifest.
pub(crate) const WORK_OVERHEAD_BYTES: usize = 1 << 10;

/// Zero if the moment has passed.
pub(crate) fn time_until(moment: Timestamp) -> Duration {
    Timestamp::now().duration_until(moment).try_into().unwrap_or_default()
}

pub(crate) fn requeue_at(moment: Option<Timestamp>) -> Requeue {
    moment.map(time_until).map_or(Requeue::Never, Requeue::After)
}

/// How long ago an object's deletion was asked for.
pub(crate) fn deleting_for(meta: &ObjectMeta) -> Option<Duration> {
    let since = meta.deletion_timestamp.as_ref()?.0;
    Some(Timestamp::now().duration_since(since).try_into().unwrap_or_default())
}

/// For a controller that asks the interpreter about bindings. Each kind of template has its own workers, so that a slow
/// interpreter webhook holds up no other kind.
pub(crate) fn lane_of_binding(hub: &HubState, key: &Key) -> Lane {
    let Some(binding) = hub.bindings.get(key) else { return Lane::new("", key.namespace()) };
    let template = ObjectId::from(&binding.spec.resource);
    // A binding that has just left its clusters still has its Works, which its status shows.
    let reported = binding.status.as_ref().map_or(0, |status| status.aggregated_status.len());
    let clusters =
        if binding.spec.required_by.is_empty() { binding.spec.clusters.len() } else { targets(&binding.spec).len() };
    Lane::new(&template.gvk.kind, key.namespace())
        .weighing(clusters.max(reported) * (template_size(hub, &template) + WORK_OVERHEAD_BYTES))
}

/// The length of a template's JSON.
pub(crate) fn template_size(hub: &HubState, id: &ObjectId) -> usize {
    hub.templates.store(&id.gvk).map_or(0, |templates| templates.size_of(&key_of(id)))
}
