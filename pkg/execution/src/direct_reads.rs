//! Executes a changed Work while its kind is still being listed in the member, by reading the copy by name.
//!
//! That list may have begun before the write. So the copy goes on being read by name until the cache shows the same
//! version: an older one would be reported as the copy's status, and taken for drift.

use std::sync::Arc;

use keelson_api::work::Work;
use keelson_core::{
    object::{Gvk, meta::MetaExt},
    policy::annotations,
    work::{copy, is_reported},
};
use keelson_propagation::release::is_configuration;
use keelson_runtime::{Key, Object, api, cache::Indexed};
use keelson_state::kinds::KindState;

use crate::{
    error::{ManifestError, ReconcileError},
    executor::{Executor, Manifest},
};

/// Whether a Work with a manifest of this kind need not wait for that kind's list: it is an edit, or new configuration
/// that an edit may name. A copy that is deleted to be recreated would be missing until the list ends.
pub(crate) fn may_skip_list(work: &Work, gvk: &Gvk) -> bool {
    (work.status.is_some() || is_configuration(gvk))
        && !is_reported(work)
        && !work.metadata.is_deleting()
        && !annotations::recreates_immutable(&work.metadata)
}

pub(crate) fn is_managed(copy: &Object) -> bool {
    copy.parse().is_ok_and(|copy| copy::is_managed(&copy))
}

impl Executor {
    /// Where a manifest's kind has no cache yet, or one that may be behind, gives it a cache of only its own copy, as the
    /// member has that now. A manifest that has to wait for the list or the watch is left `Pending`.
    pub(crate) async fn read_copies_by_name(
        &self,
        key: &Key,
        work: &Work,
        manifests: &mut [Result<Manifest<'_>, ManifestError>],
    ) -> Result<(), ReconcileError> {
        if work.metadata.is_deleting() {
            return Ok(());
        }
        let was_behind = self.work_states.get(key).is_some_and(|state| state.cache_may_be_behind);
        let mut is_behind = false;
        for manifest in manifests.iter_mut().flatten() {
            is_behind |= self.read_copy_by_name(work, manifest, was_behind).await.map_err(|source| {
                ReconcileError::WaitingForAnswer(ManifestError::NoAnswer { cluster: self.cluster.clone(), source })
            })?;
        }
        if is_behind != was_behind {
            self.work_states.entry(key.clone()).or_default().cache_may_be_behind = is_behind;
        }
        Ok(())
    }

    /// Returns whether the kind's own cache may still be behind.
    async fn read_copy_by_name(
        &self,
        work: &Work,
        manifest: &mut Manifest<'_>,
        was_behind: bool,
    ) -> Result<bool, api::Error> {
        let cache = match &*manifest.kind {
            KindState::Pending if may_skip_list(work, &manifest.gvk) && !self.awaits_dependencies(work) => None,
            KindState::Watched(_, cache) if was_behind => Some(cache),
            _ => return Ok(was_behind),
        };
        let Some((served, current)) = self.copies.read_one(&manifest.gvk, &manifest.key, is_managed).await? else {
            return Ok(was_behind);
        };
        if !served.namespaced {
            manifest.key = Key::new("", manifest.key.name());
        }
        if cache.is_some_and(|cache| cache.version_of(&manifest.key) == current.version_of(&manifest.key)) {
            return Ok(false);
        }
        // A Job that is gone may have finished, which only the watch can tell. Its event queues the Work again.
        let is_known = current.contains(&manifest.key) || is_configuration(&manifest.gvk);
        manifest.kind = Arc::new(if is_known { KindState::Watched(served, current) } else { KindState::Pending });
        Ok(true)
    }
}
