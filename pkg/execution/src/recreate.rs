//! `keelson.dev/on-immutable-change: recreate`: deletes a copy that can't be updated, for it to be created again.

use std::time::Duration;

use keelson_core::{
    object::{ObjectExt, is_built_in_group},
    policy::annotations,
    removal::{self, Reason, Removal, Stake, Verdict},
    work::{copy, hub_defaults::HubDefaults},
};
use keelson_runtime::{api, metrics::result_label};
use serde_json::Value;

use crate::{
    apply::{ApplyError, WorkSync},
    executor::Manifest,
};

/// How the API server words a refusal of an update that a new object would not get.
const IMMUTABILITY_PHRASES: [&str; 4] = ["immutable", "may not change", "cannot change", "updates to"];
const RETRY: Duration = Duration::from_secs(1);

fn is_about_immutable_field(error: &api::Error) -> bool {
    let is_about = |message: &str| IMMUTABILITY_PHRASES.iter().any(|phrase| message.contains(phrase));
    error.status().is_some_and(|status| status.reason == "Invalid" && is_about(&status.message))
}

impl WorkSync<'_> {
    /// Says what comes of a refused update. If the policy asks for it and nothing is lost by it, the copy is deleted.
    pub(crate) async fn after_refusal(
        &self,
        manifest: &Manifest<'_>,
        existing: &Value,
        error: api::Error,
    ) -> ApplyError {
        let executor = self.executor;
        let is_wanted = annotations::recreates_immutable(&self.work.metadata) && is_about_immutable_field(&error);
        // A copy that differs from a manifest that it once had would come back the same, again and again.
        if !is_wanted
            || !copy::belongs_to(&manifest.object, existing)
            || self.records.was_applied_before(manifest.stored)
        {
            return executor.classify_error(manifest, error);
        }
        let is_preserved = self.work.spec.preserve_resources_on_deletion == Some(true);
        let verdict =
            removal::decide(&Removal { is_preserved, ..Removal::new(Reason::Recreated, Stake::of(existing)) });
        // An operator may have made its custom resource the owner of any data.
        if !verdict.deletes() || !is_built_in_group(existing.group_kind().0) {
            let message = "It is not recreated for its immutable change: data could go with it, or it is preserved.";
            executor.warn(self.work, Some(&manifest.object), "RecreationRefused", message);
            return executor.classify_error(manifest, error);
        }
        match self.delete_for_recreation(manifest, existing, verdict).await {
            Ok(()) => ApplyError::Postponed(RETRY),
            Err(error) => error,
        }
    }

    async fn delete_for_recreation(
        &self,
        manifest: &Manifest<'_>,
        existing: &Value,
        verdict: Verdict,
    ) -> Result<(), ApplyError> {
        let executor = self.executor;
        let api = executor.api(manifest)?;
        let failed = |error| executor.classify_error(manifest, error);
        if existing.is_deleting() {
            return Ok(());
        }
        // A server validates and admits an object before it finds the name taken. So any other answer means that the new
        // copy would be refused, and the old one has to stay.
        let new = HubDefaults::read(&self.work.metadata).replaced(&manifest.object, &Value::Null);
        if let Err(error) = api.preview_create(manifest.key.namespace(), &new).await
            && !error.is_conflict()
        {
            return Err(failed(error));
        }
        let may_own_claims =
            verdict == Verdict::DeleteWithoutClaims || existing.group_kind() == ("apps", "StatefulSet");
        if may_own_claims && !executor.detach_claims(&api, existing).await.map_err(failed)? {
            return Ok(());
        }
        let outcome = api.delete(&manifest.key, existing.uid()).await;
        executor.metrics.deletes.count(&executor.cluster, &manifest.gvk, &[result_label(&outcome)]);
        outcome.map_err(failed)?;
        let message =
            format!("Its copy in {} is deleted and created again, to change an immutable field.", executor.cluster);
        executor.warn(self.work, Some(&manifest.object), "CopyRecreated", &message);
        Ok(())
    }
}
