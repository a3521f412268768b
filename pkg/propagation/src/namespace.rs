//! Sends namespaces to every cluster, with no policy and no binding.
//!
//! This stage deletes nothing. A namespace's Works go with the namespace, which owns them.

use std::sync::Arc;

use keelson_api::{keys::finalizer, work::Work};
use keelson_core::{
    object::{ObjectExt, ObjectId, meta::MetaExt},
    schedule::ClusterLimit,
    work::render,
};
use keelson_runtime::Key;
use keelson_state::{
    HubView,
    events::{Audience, Event},
};
use serde_json::Value;

use crate::{Changes, Error, Write, manifest, slot::WorkSlot};

pub(crate) fn goes_everywhere(view: &dyn HubView, namespace: &Value) -> bool {
    !namespace.is_deleting() && view.settings().scope.auto_propagates(namespace)
}

/// Renders the Work for one namespace in one cluster, and returns its key with the write. `None` if the namespace isn't
/// sent there, or if a binding's Work holds it, which has the last word.
pub fn namespace_work(view: &dyn HubView, cluster_name: &str, name: &str) -> Result<Option<(Key, Changes)>, Error> {
    let namespace = view.namespace(name).filter(|namespace| goes_everywhere(view, namespace));
    let Some((namespace, cluster)) = namespace.zip(view.cluster_accepting_works(cluster_name)) else { return Ok(None) };
    let slot = WorkSlot::find(view, cluster_name, &ObjectId::of(&namespace))?;
    if slot.stored.is_none() && ClusterLimit::of(&namespace).is_some_and(|limit| !limit.allows(&cluster)) {
        return Ok(None);
    }
    // Only the garbage collector should delete this Work, and only after the namespace.
    let is_deleted_by_mistake = |work: &Arc<Work>| {
        let meta = &work.metadata;
        meta.is_deleting()
            && meta.has_finalizer(finalizer::WORK)
            && meta.controller().is_some_and(|owner| owner.uid == namespace.uid())
    };
    let taken_back = slot.stored.clone().filter(is_deleted_by_mistake).map(Write::AbandonWork);
    if let Some(write) = taken_back.or_else(|| slot.take_up_kept_copy()) {
        return Ok(Some((slot.key, write.into())));
    }
    if slot.stored.as_ref().is_some_and(|work| render::binding_id(&work.metadata).is_some()) {
        return Ok(None);
    }
    let mut work = slot.editable_work()?;
    let mut object = Value::clone(&namespace);
    let applied = manifest::apply_overrides(&mut object, &view.overrides_for(&namespace), &cluster)?;
    render::for_namespace(&mut work, &namespace, object, &applied)?;
    let changes = Changes { writes: Vec::from_iter(slot.write(work)), ..Default::default() };
    Ok(Some((slot.key, changes)))
}

/// The Warning for a namespace whose Work could not be rendered or stored.
pub fn failure_event(namespace: &Value, cluster: &str, error: &Error) -> Event {
    if let Error::Override(error) = error {
        return manifest::override_warning(namespace, cluster, error);
    }
    let message = format!("Its Work for {cluster} was not stored: {error}");
    Event::warning("namespace-sync-controller", Audience::of_template(namespace), "SyncWorkFailed", message)
}
