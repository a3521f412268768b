//! Requeue times and queue lanes that several controllers share.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_runtime::{Key, cache::Indexed, controller::Requeue, queue::Lane};
use keelson_state::HubState;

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
    let binding = hub.bindings.get(key);
    Lane::new(binding.as_ref().map_or("", |binding| &binding.spec.resource.kind), key.namespace())
}
