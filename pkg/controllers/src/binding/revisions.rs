//! The stored revisions of a binding that has a rollout strategy.

use std::sync::Arc;

use keelson_api::{keys::annotation, work::ResourceBinding};
use keelson_core::{
    binding,
    object::meta::MetaExt,
    rollout::{
        Rollout,
        revision::{self, Revision},
    },
    work::copy,
};
use keelson_runtime::Key;

use crate::{
    error::ReconcileError,
    hub::{Hub, index},
};

fn key_of(hub: &Hub, binding: &ResourceBinding, digest: &str) -> Key {
    let (namespace, name) = revision::location(&binding.metadata, digest, &hub.options.system_namespace);
    Key::new(namespace, &name)
}

/// Stores the revision, unless it is stored and intact.
pub(super) async fn keep(
    hub: &Hub,
    binding: &ResourceBinding,
    revision: &Revision,
    digest: &str,
) -> Result<(), ReconcileError> {
    let (store, key) = (&hub.caches.revisions, key_of(hub, binding, digest));
    if let Some(stored) = store.get(&key) {
        if Revision::from_object(&stored, &binding.metadata, digest).is_some() {
            return Ok(());
        }
        store.delete(&key, stored.metadata.uid()).await?;
    }
    match store.create(key.namespace(), &revision.to_object(binding, &hub.options.system_namespace)).await {
        Err(error) if !error.is_conflict() && !error.is_not_found() => {
            let cause = copy::redact(&revision.template, &error.to_string());
            Err(ReconcileError::Failed(format!("its RolloutRevision was not stored: {cause}")))
        }
        outcome => Ok(outcome.map(drop)?),
    }
}

/// Those of the rollout's revisions that exist and are intact, by digest.
pub(crate) async fn recall(
    hub: &Hub,
    binding: &ResourceBinding,
    rollout: &Rollout,
) -> Result<Vec<(String, Revision)>, ReconcileError> {
    let (store, mut found) = (&hub.caches.revisions, Vec::new());
    for digest in rollout.revisions() {
        let key = key_of(hub, binding, digest);
        let stored = match store.get(&key) {
            None => store.fetch(&key).await?.map(Arc::new),
            cached => cached,
        };
        let revision = stored.and_then(|stored| Revision::from_object(&stored, &binding.metadata, digest));
        found.extend(revision.map(|revision| (digest.into(), revision)));
    }
    Ok(found)
}

/// Deletes the revisions that the binding's rollout doesn't name.
pub(super) async fn prune(
    hub: &Hub,
    binding: &ResourceBinding,
    rollout: Option<&Rollout>,
) -> Result<(), ReconcileError> {
    let (store, key) = (&hub.caches.revisions, Key::of(binding));
    let needed: Vec<_> = rollout.iter().flat_map(|it| it.revisions()).map(|it| key_of(hub, binding, it)).collect();
    let mut spare = binding::id(&binding.metadata).map(|id| store.find(&index::binding_id(id))).unwrap_or_default();
    spare.retain(|it| {
        it.metadata.controller().is_some_and(|owner| owner.uid == binding.metadata.uid())
            && !needed.contains(&Key::of(&**it))
    });
    if spare.is_empty() {
        return Ok(());
    }
    let live = hub.caches.bindings.store(&key).fetch(&key).await?;
    if live.is_none_or(|it| {
        it.metadata.annotation(annotation::ROLLOUT) != binding.metadata.annotation(annotation::ROLLOUT)
    }) {
        return Err(ReconcileError::Waiting("the binding's latest version".into()));
    }
    for revision in spare {
        store.delete(&Key::of(&*revision), revision.metadata.uid()).await?;
    }
    Ok(())
}
