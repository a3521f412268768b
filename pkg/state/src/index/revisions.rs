//! Index keys of RolloutRevisions.

use keelson_api::rollout::RolloutRevision;
use keelson_core::work::render;
use keelson_runtime::cache::IndexKey;

/// The revisions of the binding with this permanent ID.
pub fn of_binding_id(id: &str) -> IndexKey<RolloutRevision> {
    IndexKey::new(id)
}

pub(crate) fn index_keys(revision: &RolloutRevision) -> Vec<IndexKey<RolloutRevision>> {
    render::binding_id(&revision.metadata).map(of_binding_id).into_iter().collect()
}
