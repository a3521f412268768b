//! Executes an edited Work while its kind is still being listed in the member, by reading the copy by name.
//!
//! That list may have begun before the write. So the copy goes on being read by name until the cache shows the same
//! version: an older one would be reported as the copy's status, and taken for drift.

use std::sync::Arc;

use keelson_api::work::Work;
use keelson_core::{
    object::meta::MetaExt,
    work::{copy, is_reported},
};
use keelson_runtime::{Key, Object, api, cache::Indexed};
use keelson_state::kinds::KindState;

use crate::{
    error::{ManifestError, ReconcileError},
    executor::{Executor, Manifest},
};

/// Whether the Work has been executed before, and has changed since. Any other Work waits for the list.
pub(crate) fn has_new_edit(work: &Work) -> bool {
    work.status.is_some() && !is_reported(work) && !work.metadata.is_deleting()
}

pub(crate) fn is_managed(copy: &Object) -> bool {
    copy.parse().is_ok_and(|copy| copy::is_managed(&copy))
}

impl Executor {
    /// Gives each manifest whose cache is missing, or may be behind, one that holds only its copy as the member has it now.
    /// If there is no such copy, the manifest's kind counts as `Pending`.
    pub(crate) async fn read_copies_by_name(
        &self,
        key: &Key,
        work: &Work,
        manifests: &mut [Result<Manifest<'_>, ManifestError>],
    ) -> Result<(), ReconcileError> {
        let was_behind = self.work_states.get(key).is_some_and(|state| state.cache_may_be_behind);
        if work.metadata.is_deleting() || !(was_behind || has_new_edit(work)) {
            return Ok(());
        }
        let mut is_behind = false;
        for manifest in manifests.iter_mut().flatten() {
            is_behind |= self.read_copy_by_name(manifest, was_behind).await.map_err(|source| {
                ReconcileError::WaitingForAnswer(ManifestError::NoAnswer { cluster: self.cluster.clone(), source })
            })?;
        }
        if is_behind != was_behind {
            self.work_states.entry(key.clone()).or_default().cache_may_be_behind = is_behind;
        }
        Ok(())
    }

    /// Returns whether the kind's own cache may still be behind.
    async fn read_copy_by_name(&self, manifest: &mut Manifest<'_>, was_behind: bool) -> Result<bool, api::Error> {
        let cache = match &*manifest.kind {
            KindState::Pending => None,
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
        let exists = current.contains(&manifest.key);
        manifest.kind = Arc::new(if exists { KindState::Watched(served, current) } else { KindState::Pending });
        Ok(true)
    }
}
