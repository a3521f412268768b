//! The stored revisions of a binding that has a rollout strategy.

use keelson_api::{keys::annotation, work::ResourceBinding};
use keelson_core::{
    binding,
    object::meta::MetaExt,
    rollout::{
        Rollout,
        revision::{self, Revision},
    },
};
use keelson_runtime::Key;
use keelson_state::{HubView, index};

use crate::{Changes, Error, Write};

fn key_of(view: &dyn HubView, binding: &ResourceBinding, digest: &str) -> Key {
    let (namespace, name) = revision::location(&binding.metadata, digest, &view.settings().system_namespace);
    Key::new(namespace, &name)
}

/// `None` if the revision is stored already, and intact.
pub(super) fn store(view: &dyn HubView, binding: &ResourceBinding, revision: &Revision, digest: &str) -> Option<Write> {
    let stored = view.revisions().get(&key_of(view, binding, digest));
    if stored.as_ref().is_some_and(|stored| Revision::from_object(stored, &binding.metadata, digest).is_some()) {
        return None;
    }
    Some(Write::Revision {
        damaged: stored,
        new: revision.to_object(binding, &view.settings().system_namespace).into(),
    })
}

/// Those of the rollout's revisions that exist and are intact, each with its digest.
pub(crate) async fn load(
    view: &dyn HubView,
    binding: &ResourceBinding,
    rollout: &Rollout,
) -> Result<Vec<(String, Revision)>, Error> {
    let mut found = Vec::new();
    for digest in rollout.revisions() {
        let key = key_of(view, binding, digest);
        let stored = match view.revisions().get(&key) {
            None => view.fetch_revision(&key).await?,
            cached => cached,
        };
        let revision = stored.and_then(|stored| Revision::from_object(&stored, &binding.metadata, digest));
        found.extend(revision.map(|revision| (digest.into(), revision)));
    }
    Ok(found)
}

/// Deletes the binding's revisions that its rollout doesn't name, once the hub has confirmed that rollout.
pub(super) async fn prune(
    view: &dyn HubView,
    binding: &ResourceBinding,
    rollout: Option<&Rollout>,
) -> Result<Changes, Error> {
    let digests = rollout.iter().flat_map(|rollout| rollout.revisions());
    let needed: Vec<_> = digests.map(|digest| key_of(view, binding, digest)).collect();
    let by_id = binding::id(&binding.metadata).map(index::revisions::of_binding_id);
    let mut unneeded = view.revisions().find(by_id.as_slice());
    unneeded.retain(|revision| {
        let is_owned = revision.metadata.controller().is_some_and(|owner| owner.uid == binding.metadata.uid());
        is_owned && !needed.contains(&Key::of(&**revision))
    });
    if unneeded.is_empty() {
        return Ok(Changes::default());
    }
    let state = binding.metadata.annotation(annotation::ROLLOUT);
    let latest = view.fetch_binding(&Key::of(binding)).await?;
    if latest.is_none_or(|latest| latest.metadata.annotation(annotation::ROLLOUT) != state) {
        return Err(Error::Waiting("the binding's latest version"));
    }
    Ok(Changes { writes: unneeded.into_iter().map(Write::DeleteRevision).collect(), ..Default::default() })
}
