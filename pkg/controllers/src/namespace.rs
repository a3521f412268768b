//! Sends namespaces to every cluster, with no policy and no binding.
//!
//! It deletes nothing. A namespace's Works go with the namespace, which owns them.

use std::sync::Arc;

use keelson_core::{
    object::{ObjectId, meta::MetaExt},
    overrides,
    work::render,
};
use keelson_runtime::{
    Key,
    queue::{ReconcileFailure, Reconciler, Requeue},
};
use serde_json::Value;

use crate::{
    binding::{Slot, override_failed},
    error::ReconcileError,
    events::Audience,
    hub::{Hub, is_deleting},
};

pub(crate) struct Namespaces(pub(crate) Arc<Hub>);

impl Reconciler for Namespaces {
    type Key = Key;
    type Error = ReconcileError;

    async fn reconcile(&self, key: &Key) -> Result<Requeue, ReconcileError> {
        let (hub, cluster_name) = (&self.0, key.namespace());
        let cluster = hub
            .cluster(cluster_name)
            .filter(|it| !it.metadata.is_deleting() && hub.has_execution_namespace(cluster_name));
        let namespace =
            hub.namespace(key.name()).filter(|it| !is_deleting(it) && hub.options.scope.auto_propagates(it));
        let Some((cluster, namespace)) = cluster.zip(namespace) else { return Ok(Requeue::Never) };
        let slot = Slot::find(hub, cluster_name, &ObjectId::of(&namespace))?;
        if slot.stored.as_ref().is_some_and(|work| render::binding_id(&work.metadata).is_some()) {
            return Ok(Requeue::Never);
        }
        let (mut work, mut object) = (slot.draft()?, Value::clone(&namespace));
        let policies = hub.overrides_for(&namespace);
        let applied = overrides::apply(&mut object, &policies.iter().map(Arc::as_ref).collect::<Vec<_>>(), &cluster);
        let applied = applied.map_err(|error| override_failed(hub, &namespace, cluster_name, &error))?;
        let outcome = match render::for_namespace(&mut work, &namespace, object, &applied) {
            Ok(()) => slot.store(hub, work).await,
            Err(too_large) => Err(ReconcileError::Failed(too_large.to_string())),
        };
        outcome.map(|()| Requeue::Never).inspect_err(|error| {
            if !error.is_transient() {
                let message = format!("Its Work for {cluster_name} was not stored: {error}");
                hub.events.by("namespace-sync-controller").warn(
                    &Audience::of_template(&namespace),
                    "SyncWorkFailed",
                    &message,
                );
            }
        })
    }
}
