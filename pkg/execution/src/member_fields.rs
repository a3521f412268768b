//! Asks a member what it has put into a copy itself, so that an update keeps that.

use keelson_core::work::copy::{self, Mutations};
use serde_json::Value;

use crate::{
    apply::{ApplyError, WorkSync, parse},
    error::ManifestError,
    executor::Manifest,
};

/// The object to send in an update, and what the copy's record is then to say of the member's admission.
pub(crate) struct Update {
    pub(crate) desired: Value,
    pub(crate) mutations: Mutations,
}

impl WorkSync<'_> {
    /// Adds to `ours` what the member's defaulting and admission put into the copy, and wouldn't put there again.
    pub(crate) async fn with_member_fields(
        &self,
        manifest: &Manifest<'_>,
        ours: &Value,
        existing: &Value,
    ) -> Result<Update, ApplyError> {
        let mut managed_fields = Vec::new();
        if copy::first_difference(ours, existing).is_some() && copy::needs_managed_fields(ours, existing) {
            managed_fields = self.managed_fields(manifest, existing).await?;
        }
        let mut desired =
            copy::with_member_fields(ours, existing, &managed_fields, &self.records.mutations_of(existing));
        let mutations = Mutations::between(ours, &desired);

        // A webhook that runs on updates too may append its items a second time if they are sent along.
        if desired != *ours
            && copy::first_difference(&desired, existing).is_some()
            && let Some(preview) = self.preview_if_accepted(manifest, ours).await?
        {
            if copy::first_difference(&preview, existing).is_none() {
                return Ok(Update { desired: existing.clone(), mutations: Mutations::between(ours, existing) });
            }
            if copy::includes_content(&preview, &desired) {
                desired.clone_from(ours);
            }
        }
        Ok(Update { desired, mutations })
    }

    /// The cache leaves them out. They are of use only if they are from the cached version of the copy.
    async fn managed_fields(&self, manifest: &Manifest<'_>, existing: &Value) -> Result<Vec<Value>, ApplyError> {
        let executor = self.executor;
        let answer = executor.api(manifest)?.managed_fields(&manifest.key).await;
        let (entries, version) = answer.map_err(|error| executor.classify_error(manifest, error))?;
        if version != existing["metadata"]["resourceVersion"] {
            return Err(ApplyError::Transient(ManifestError::KeepsChanging { cluster: executor.cluster.clone() }));
        }
        Ok(entries)
    }

    /// What the member would store. `None` if it would refuse, as it does when an immutable field is left out.
    async fn preview_if_accepted(&self, manifest: &Manifest<'_>, object: &Value) -> Result<Option<Value>, ApplyError> {
        match self.executor.api(manifest)?.preview_replace(&manifest.key, object).await {
            Ok(preview) => parse(&preview).map(Some),
            Err(error) if error.status().is_some() && !error.is_conflict() => Ok(None),
            Err(error) => Err(self.executor.classify_error(manifest, error)),
        }
    }
}
