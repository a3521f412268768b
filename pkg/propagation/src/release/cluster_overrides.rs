//! Keeps the values of cluster-wide overrides out of tenants' namespaces.
//!
//! A revision's share of them is a second RolloutRevision, in the system namespace. No owner reference can cross
//! namespaces, so it is deleted here.

use keelson_api::{keys::annotation, rollout::RolloutRevision};
use keelson_core::{object::meta::MetaExt, rollout::revision};
use keelson_runtime::Key;
use keelson_state::HubView;

use crate::{Changes, Error, Write};

pub(super) fn key_for(view: &dyn HubView, revision: &Key) -> Key {
    Key::new(&view.settings().system_namespace, &revision::cluster_wide_name(revision.namespace(), revision.name()))
}

/// The revision whose cluster-wide overrides this object holds.
pub fn revision_of(part: &RolloutRevision) -> Option<Key> {
    let (namespace, name) = part.metadata.annotation(annotation::OVERRIDES_OF)?.split_once('/')?;
    Some(Key::new(namespace, name))
}

/// Deletes the part of a revision that has gone, and splits a revision that an earlier Keelson stored whole.
pub async fn sync(view: &dyn HubView, key: &Key) -> Result<Changes, Error> {
    let stored_part = view.revisions().get(&key_for(view, key));
    let Some(whole) = view.revisions().get(key) else {
        let Some(part) = stored_part else { return Ok(Changes::default()) };
        let is_gone = view.fetch_revision(key).await?.is_none();
        return Ok(if is_gone { Write::DeleteRevision(part).into() } else { Changes::default() });
    };
    let mut rest = RolloutRevision::clone(&whole);
    let Some(part) = revision::split_off_cluster_wide(&mut rest, &view.settings().system_namespace) else {
        return Ok(Changes::default());
    };
    let mut writes = Vec::new();
    if stored_part.as_ref().is_none_or(|stored| stored.spec != part.spec) {
        writes.push(Write::Revision { damaged: stored_part, new: part.into() });
    }
    writes.push(Write::ReplaceRevision(rest.into()));
    Ok(Changes { writes, ..Default::default() })
}
