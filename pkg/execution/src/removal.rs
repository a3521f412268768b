//! Finalizes a deleted Work: deletes or orphans its objects in the member, and then removes the Work's finalizer.

use keelson_api::{
    keys::finalizer,
    work::{APPLIED, Work},
};
use keelson_core::{
    object::{ObjectExt, ObjectId, meta::MetaExt},
    work::copy::{self, ApplyRecords, Release},
};
use keelson_runtime::{api::Part, metrics::result_label, patch};
use keelson_state::kinds::KindState;

use crate::{
    apply::{ApplyError, parse},
    error::{ManifestError, ReconcileError},
    executor::{Executor, Manifest},
};

impl Executor {
    pub(crate) async fn finalize(
        &self,
        work: &Work,
        manifests: Vec<Result<Manifest<'_>, ManifestError>>,
    ) -> Result<(), ReconcileError> {
        if !self.settings.applies || !work.metadata.has_finalizer(finalizer::WORK) {
            return Ok(());
        }
        // A manifest that can't be read was never created.
        for manifest in manifests.iter().flatten().rev() {
            match self.remove(work, manifest).await {
                Ok(()) => {}
                Err(ApplyError::Failed(error)) => {
                    let message = format!("{} is not withdrawn yet: {error}", ObjectId::of(&manifest.object));
                    self.warn(work, Some(&manifest.object), "SyncFailed", &message);
                    return Err(error);
                }
                Err(ApplyError::Unreachable(cause) | ApplyError::Transient(cause)) => {
                    return Err(ReconcileError::WaitingForMember(cause));
                }
                Err(ApplyError::Postponed(_) | ApplyError::Drifted(_)) => {
                    return Err(ReconcileError::WaitingForTurn);
                }
            }
        }
        let mut metadata = work.metadata.clone();
        metadata.remove_finalizer(finalizer::WORK);
        match self.set_metadata(work, metadata).await {
            Err(error) if !error.is_not_found() => Err(error.into()),
            _ => Ok(()),
        }
    }

    async fn remove(&self, work: &Work, manifest: &Manifest<'_>) -> Result<(), ApplyError> {
        if matches!(*manifest.kind, KindState::NotServed) {
            return Ok(());
        }
        let api = self.api(manifest)?;
        let existing = match api.get(&manifest.key).await {
            // The permission may never be granted, and the Work's deletion would then never finish.
            Err(error) if error.is_forbidden() && has_only_failed(work) => {
                let id = ObjectId::of(&manifest.object);
                let cluster = &self.cluster;
                let message = format!("{id} is let go: {cluster} forbids reading it, and no copy is on record.");
                self.warn(work, Some(&manifest.object), "SyncFailed", &message);
                None
            }
            answer => answer.map_err(|error| self.classify_error(manifest, error))?.as_ref().map(parse).transpose()?,
        };
        let Some(existing) = existing.filter(|existing| copy::belongs_to(&manifest.object, existing)) else {
            return Ok(());
        };
        let is_leaving = (self.hub.is_leaving)(&self.cluster);
        // Karmada's manager doesn't mark a leaving cluster's namespaces as preserved.
        let holds_local_objects = is_leaving && manifest.object.group_kind() == ("", "Namespace");
        let outcome = if work.spec.preserve_resources_on_deletion == Some(true) || holds_local_objects {
            let how = if is_leaving { Release::UntilRejoin } else { Release::Permanently };
            let release = patch::guarded(copy::release(how), existing.str_at(&["metadata", "resourceVersion"]));
            api.patch(&manifest.key, Part::Main, &release).await.map(drop)
        } else if existing.is_deleting() {
            Ok(())
        } else {
            let outcome = api.delete(&manifest.key, existing.uid()).await.map(drop);
            self.metrics.deletes.count(&self.cluster, &manifest.gvk, &[result_label(&outcome)]);
            outcome
        };
        outcome.map_err(|error| self.classify_error(manifest, error))
    }
}

/// Whether the Work was tried, and nothing shows that any of it ever reached the member.
fn has_only_failed(work: &Work) -> bool {
    work.status.as_ref().is_some_and(|status| {
        status.conditions.get(APPLIED).is_some_and(|applied| !applied.is_true())
            && status.conditions.get(ApplyRecords::CONDITION).is_none_or(|records| records.message.is_empty())
            && status.manifest_statuses.iter().all(|it| it.status.is_none())
    })
}
