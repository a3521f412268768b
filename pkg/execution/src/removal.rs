//! Finalizes a deleted Work: deletes or releases its objects in the member, and then removes the Work's finalizer.
//!
//! If the removal rules keep an object, the Work stays, terminating, with a record that says why.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use keelson_api::{
    keys::{annotation, finalizer},
    work::{APPLIED, Work},
};
use keelson_core::{
    object::{ObjectExt, ObjectId, meta::MetaExt},
    removal::{self, Consent, Reason, Removal, RemovalRecord, Stake, Verdict},
    work::{
        copy::{self, ApplyRecords, Release},
        render,
    },
};
use keelson_runtime::{
    Key,
    api::{self, Api, Part},
    controller::Requeue,
    metrics::result_label,
    patch,
};
use keelson_state::kinds::KindState;
use serde_json::Value;

use crate::{
    apply::{ApplyError, parse},
    error::{ManifestError, ReconcileError},
    executor::{Executor, Manifest},
    status::stored_status,
};

/// No watch shows what a namespace or a CRD holds, so it is polled: after a quarter of the time that it has been held,
/// and within these bounds.
const POLL_PERIOD: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(300)];
/// A wait for other removals is recorded only if it lasts longer than this, which it seldom does.
const UNRECORDED_WAIT: Duration = Duration::from_secs(5);
/// The garbage collector deletes a namespace's Work, and records no reason. If someone else did, the hub needs a moment
/// to take that back.
const NAMESPACE_GRACE: Duration = Duration::from_secs(2);
const DISCOVERY_MAX_AGE: Duration = Duration::from_secs(1);

impl Executor {
    pub(crate) async fn finalize(
        &self,
        work: &Work,
        manifests: Vec<Result<Manifest<'_>, ManifestError>>,
    ) -> Result<Requeue, ReconcileError> {
        if !self.settings.applies || !work.metadata.has_finalizer(finalizer::WORK) {
            return Ok(Requeue::Never);
        }
        // A manifest that can't be read was never created.
        for manifest in manifests.iter().flatten().rev() {
            match self.remove(work, manifest).await {
                Ok(None) => {}
                Ok(Some(record)) => return self.hold(work, manifest, &record).await,
                Err(ApplyError::Failed(error)) => {
                    let message = format!("{} is not withdrawn yet: {error}", ObjectId::of(&manifest.object));
                    self.warn(work, Some(&manifest.object), "SyncFailed", &message);
                    return Err(error);
                }
                Err(ApplyError::Unreachable(cause) | ApplyError::Transient(cause)) => {
                    return Err(ReconcileError::WaitingForMember(cause));
                }
                Err(ApplyError::Postponed(delay)) => return Ok(Requeue::After(delay)),
                Err(ApplyError::Drifted(_)) => return Err(ReconcileError::WaitingForTurn),
            }
        }
        let mut metadata = work.metadata.clone();
        metadata.remove_finalizer(finalizer::WORK);
        match self.set_metadata(work, metadata).await {
            Err(error) if !error.is_not_found() => Err(error.into()),
            _ => Ok(Requeue::Never),
        }
    }

    async fn hold(
        &self,
        work: &Work,
        manifest: &Manifest<'_>,
        record: &RemovalRecord,
    ) -> Result<Requeue, ReconcileError> {
        let since = work.metadata.deletion_timestamp.as_ref().map_or_else(Timestamp::now, |time| time.0);
        let held_for = Duration::try_from(Timestamp::now().duration_since(since)).unwrap_or_default();
        let mut metadata = work.metadata.clone();
        record.write(&mut metadata);
        if metadata != work.metadata && (record.needs_user() || held_for > UNRECORDED_WAIT) {
            self.set_metadata(work, metadata).await?;
            let (reason, message) = record.event(&ObjectId::of(&manifest.object), &self.cluster);
            self.warn(work, Some(&manifest.object), reason, &message);
        }
        let [shortest, longest] = POLL_PERIOD;
        Ok(Requeue::After((held_for / 4).clamp(shortest, longest)))
    }

    /// Returns the record of why the copy stays under this Work, if it does.
    async fn remove(&self, work: &Work, manifest: &Manifest<'_>) -> Result<Option<RemovalRecord>, ApplyError> {
        let Some((api, existing)) = self.find_copy(work, manifest).await? else { return Ok(None) };
        let failed = |error| self.classify_error(manifest, error);
        let mut removal = self.removal_facts(work, manifest, &existing);
        if removal::decide(&removal).deletes() {
            if existing.is_deleting() {
                return Ok(None);
            }
            if removal.consent != Some(Consent::Delete) && !removal.follows_karmada {
                if removal.stake == Stake::Namespace && self.record_wait(&Key::of(work)) < NAMESPACE_GRACE {
                    return Err(ApplyError::Postponed(NAMESPACE_GRACE));
                }
                removal.contents = self.contents(&existing, removal.reason).await.map_err(failed)?;
            }
        }
        let verdict = removal::decide(&removal);
        match verdict {
            Verdict::Wait(_) | Verdict::Keep(_) => return Ok(Some(RemovalRecord::new(removal.reason, &verdict))),
            Verdict::Release => {
                let how = kind_of_release(work, &removal);
                let release = patch::guarded(copy::release(how), existing.str_at(&["metadata", "resourceVersion"]));
                return api.patch(&manifest.key, Part::Main, &release).await.map(|_| None).map_err(failed);
            }
            Verdict::DeleteWithoutClaims if !self.detach_claims(&api, &existing).await.map_err(failed)? => {
                return Err(ApplyError::Postponed(Duration::from_secs(1)));
            }
            Verdict::DeleteWithoutClaims | Verdict::Delete => {}
        }
        let outcome = api.delete(&manifest.key, existing.uid()).await.map(|_| None);
        self.metrics.deletes.count(&self.cluster, &manifest.gvk, &[result_label(&outcome)]);
        outcome.map_err(failed)
    }

    /// The hub has dealt with suspension, mass withdrawal and references before it deleted the Work.
    fn removal_facts(&self, work: &Work, manifest: &Manifest, existing: &Value) -> Removal {
        let is_guarded = self.settings.hub_records_removals || work.metadata.annotation(annotation::GUARDED).is_some();
        let reason = match RemovalRecord::read(&work.metadata) {
            _ if (self.hub.is_leaving)(&self.cluster) => Reason::Unjoin,
            Some(record) => record.reason,
            None if is_guarded && render::binding_id(&work.metadata).is_some() => Reason::DerivedObjectDeleted,
            // A Work with no binding is its own template.
            None => Reason::TemplateDeleted,
        };
        // Detaching a StatefulSet's claims changes the copy, and is not finished by that.
        let stake = Some(Stake::of(&manifest.object)).filter(|stake| *stake != Stake::Nothing);
        Removal {
            consent: Consent::read(&work.metadata),
            is_preserved: work.spec.preserve_resources_on_deletion == Some(true),
            follows_karmada: self.settings.follows_karmada,
            ..Removal::new(reason, stake.unwrap_or_else(|| Stake::of(existing)))
        }
    }

    /// The Work's own copy, and the API that has it. That is another version's if the manifest's is no longer served.
    async fn find_copy(&self, work: &Work, manifest: &Manifest<'_>) -> Result<Option<(Api, Value)>, ApplyError> {
        let is_served = !matches!(*manifest.kind, KindState::NotServed);
        if is_served && let Some(found) = self.read_copy(work, manifest, self.api(manifest)?).await? {
            return Ok(Some(found));
        }
        // A version that has just gone answers 404 too.
        let catalog = self.discovery.fresh(DISCOVERY_MAX_AGE).await;
        let catalog = catalog.map_err(|error| self.classify_error(manifest, error))?;
        match catalog.preferred(manifest.gvk.group(), &manifest.gvk.kind) {
            // Discovery lags behind the server itself.
            Some(served) if is_served && served.resource.api_version == manifest.gvk.api_version => {
                match self.api(manifest)?.try_list().await {
                    Err(error) if !error.is_forbidden() => Err(self.classify_error(manifest, error)),
                    _ => Ok(None),
                }
            }
            Some(served) => self.read_copy(work, manifest, Api::new(&self.member, served.resource.clone())).await,
            None => {
                if stored_status(work, manifest).is_some() {
                    let message = format!(
                        "{} no longer serves any version of its kind. If the CRD is still there, so is the copy.",
                        self.cluster
                    );
                    self.warn(work, Some(&manifest.object), "CopyLeftBehind", &message);
                }
                Ok(None)
            }
        }
    }

    async fn read_copy(
        &self,
        work: &Work,
        manifest: &Manifest<'_>,
        api: Api,
    ) -> Result<Option<(Api, Value)>, ApplyError> {
        let existing = match api.get(&manifest.key).await {
            // The permission may never be granted, and the Work's deletion would then never finish.
            Err(error) if is_never_readable(work, &error) => {
                let id = ObjectId::of(&manifest.object);
                let cluster = &self.cluster;
                let message = format!("{id} is let go: {cluster} forbids reading it, and no copy is on record.");
                self.warn(work, Some(&manifest.object), "SyncFailed", &message);
                None
            }
            answer => answer.map_err(|error| self.classify_error(manifest, error))?.as_ref().map(parse).transpose()?,
        };
        Ok(existing.filter(|existing| copy::belongs_to(&manifest.object, existing)).map(|existing| (api, existing)))
    }
}

fn kind_of_release(work: &Work, removal: &Removal) -> Release {
    let has_template = RemovalRecord::read(&work.metadata).is_some_and(|record| !record.reason.is_deletion());
    if removal.reason == Reason::Unjoin {
        Release::UntilRejoin
    } else if has_template && removal.consent != Some(Consent::Orphan) {
        Release::UntilWanted
    } else {
        Release::Permanently
    }
}

/// Whether reading is forbidden, the Work was tried, and nothing shows that any of it ever reached the member.
fn is_never_readable(work: &Work, error: &api::Error) -> bool {
    error.is_forbidden()
        && work.status.as_ref().is_some_and(|status| {
            status.conditions.get(APPLIED).is_some_and(|applied| !applied.is_true())
                && status.conditions.get(ApplyRecords::CONDITION).is_none_or(|records| records.message.is_empty())
                && status.manifest_statuses.iter().all(|it| it.status.is_none())
        })
}
