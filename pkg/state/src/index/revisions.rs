//! Index keys of RolloutRevisions.

use keelson_api::rollout::RolloutRevision;
use keelson_core::object::meta::MetaExt;
use keelson_runtime::cache::IndexKey;

/// The revisions of the binding or the Release with this UID.
pub fn owned_by(uid: &str) -> IndexKey<RolloutRevision> {
    IndexKey::new(uid)
}

pub(crate) fn index_keys(revision: &RolloutRevision) -> Vec<IndexKey<RolloutRevision>> {
    revision.metadata.controller().map(|owner| owned_by(&owner.uid)).into_iter().collect()
}
