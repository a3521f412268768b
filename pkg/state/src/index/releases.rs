//! Index keys of Releases.

use keelson_api::strategy::Release;
use keelson_core::{object::ObjectId, rollout::Rollout};
use keelson_runtime::cache::IndexKey;

use super::unversioned;

/// Releases that hold or name the template.
pub fn including(id: &ObjectId) -> IndexKey<Release> {
    IndexKey::new(format!("includes {}", unversioned(&id.gvk, &id.namespace, &id.name)))
}

/// Releases that a report from a cluster can move on.
pub fn in_motion() -> IndexKey<Release> {
    IndexKey::new("moving")
}

pub(crate) fn index_keys(release: &Release) -> Vec<IndexKey<Release>> {
    let rollout = Rollout::of_release(&release.spec).unwrap_or_default();
    let mut keys: Vec<_> = rollout.record.objects.iter().map(|object| including(&object.id)).collect();
    keys.extend((!rollout.is_at_rest()).then(in_motion));
    keys
}
