//! Brings one copy in line with its manifest, with no write if it already is.

use std::{sync::Arc, time::Duration};

use keelson_api::work::Work;
use keelson_core::{
    object::{ObjectExt, ObjectId},
    policy::annotations,
    work::copy::{self, ApplyRecord, ApplyRecords},
};
use keelson_interpreter::has_finished;
use keelson_runtime::{
    Key, Object, Warnings,
    api::{self, Api, Effect, Part},
    cache::Indexed,
    metrics::result_label,
};
use keelson_state::kinds::KindState;
use serde_json::{Value, json};

use crate::{
    error::ReconcileError,
    executor::{Executor, Manifest},
    status::stored_status,
};

/// How long a write waits for the objects that its manifest needs.
pub const DEPENDENCY_PATIENCE: Duration = Duration::from_secs(10);
/// How many fields a report of drift names.
const MOST_DRIFTS: usize = 20;
const DEPENDENCY_POLL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    None,
    Created,
    Recreated,
    Updated,
}

pub(crate) enum ApplyError {
    /// The write is due, but not yet.
    Postponed(Duration),
    /// The member didn't answer.
    Unanswered(String),
    /// Usually passes by itself within moments: a lost race, or a namespace or CRD that is still on its way.
    Early(String),
    Failed(ReconcileError),
    /// The member has changed these fields, or with none has removed the copy, and that is only to be reported.
    Drifted(Vec<String>),
}

/// One Work's reconcile.
pub(crate) struct Attempt<'a> {
    pub(crate) executor: &'a Executor,
    pub(crate) key: &'a Key,
    pub(crate) work: &'a Work,
    pub(crate) records: ApplyRecords,
    pub(crate) doubts_records: bool,
    pub(crate) warnings: Warnings,
}

impl Executor {
    pub(crate) fn api(&self, manifest: &Manifest) -> Result<Api, ApplyError> {
        let said = || format!("{} {}.", self.cluster, manifest.kind.why_unavailable(&manifest.gvk).unwrap_or_default());
        match &*manifest.kind {
            KindState::Watched(_, store) => Ok(store.api().clone()),
            KindState::ListFailed(served, _) => Ok(Api::new(&self.member, served.resource.clone())),
            KindState::NotServed => Err(ApplyError::Early(said())),
            KindState::Pending | KindState::DiscoveryFailed(_) => Err(ApplyError::Unanswered(said())),
        }
    }

    /// What the member has under the manifest's name, whoever made it.
    pub(crate) async fn fetch(&self, manifest: &Manifest<'_>) -> Result<Option<Value>, ApplyError> {
        let object = self.api(manifest)?.get(&manifest.key).await.map_err(|error| self.hitch(manifest, error))?;
        object.as_ref().map(parse).transpose()
    }

    /// The managed copy, from the cache if there is one.
    pub(crate) async fn observe(&self, manifest: &Manifest<'_>) -> Result<Option<Value>, ApplyError> {
        match &*manifest.kind {
            KindState::Watched(_, store) => store.get(&manifest.key).as_deref().map(parse).transpose(),
            _ => Ok(self.fetch(manifest).await?.filter(copy::is_managed)),
        }
    }

    pub(crate) fn hitch(&self, manifest: &Manifest, error: api::Error) -> ApplyError {
        let Some(refusal) = error.status() else {
            return ApplyError::Unanswered(format!("{} did not answer: {error}", self.cluster));
        };
        let message = copy::explain_refusal(&self.cluster, &manifest.object, &refusal.message);
        if error.is_conflict() || error.is_not_found() {
            ApplyError::Early(message)
        } else {
            ApplyError::Failed(ReconcileError::Failed(message))
        }
    }

    /// Sends a write whose result is a managed object, and caches that.
    async fn write(
        &self,
        manifest: &Manifest<'_>,
        write: impl Future<Output = Result<Object, api::Error>>,
    ) -> Result<Value, api::Error> {
        let write = async {
            let object = write.await?;
            Ok((object.parse::<Value>()?, object))
        };
        match &*manifest.kind {
            // A member's webhook may have taken the label off, and the watch would then never report on the object.
            KindState::Watched(_, store) => store.record_if(write, copy::is_managed).await,
            _ => Ok(write.await?.0),
        }
    }
}

pub(crate) fn parse(object: &Object) -> Result<Value, ApplyError> {
    object.parse().map_err(|error| ApplyError::Failed(error.into()))
}

/// Fails with a conflict unless the copy is still at the version that `desired` names.
async fn apply_server_side(api: &Api, key: &Key, mut desired: Value) -> Result<Object, api::Error> {
    let (entries, version) = api.managed_fields(key).await?;
    let is_current = version == desired["metadata"]["resourceVersion"];
    if let Some(adopted) = copy::with_updates_adopted(&entries).filter(|_| is_current) {
        let change = json!({"metadata": {"resourceVersion": version, "managedFields": adopted}});
        let stored: Value = api.patch(key, Part::Main, &change).await?.parse()?;
        copy::prepare_update(&mut desired, &json!({"metadata": stored["metadata"]}));
    }
    api.apply(key, &desired, copy::FIELD_MANAGER, Effect::Store).await
}

impl Attempt<'_> {
    /// `copy` comes in as the cache has it, and goes out as the member has it.
    pub(crate) async fn apply(&self, manifest: &Manifest<'_>, copy: &mut Option<Value>) -> Result<Action, ApplyError> {
        let executor = self.executor;
        if copy.is_none() && self.leaves_drift(manifest) {
            // A cache can be behind the very write that is on record.
            *copy =
                Some(executor.fetch(manifest).await?.filter(copy::is_managed).ok_or(ApplyError::Drifted(Vec::new()))?);
        }
        if copy.is_none() {
            // The cache holds only managed objects. After a failure, asking is cheaper than another refused create.
            let has_failed = self
                .work
                .status
                .as_ref()
                .and_then(|it| it.conditions.get(keelson_api::work::APPLIED))
                .is_some_and(|it| !it.is_true());
            let mut existing = if has_failed { executor.fetch(manifest).await? } else { None };
            if existing.is_none() {
                match self.create(manifest).await? {
                    Some((created, action)) => {
                        *copy = Some(created);
                        return Ok(action);
                    }
                    None => existing = executor.fetch(manifest).await?,
                }
            }
            let existing =
                existing.ok_or_else(|| ApplyError::Early(format!("{} keeps changing it.", executor.cluster)))?;
            if !copy::may_overwrite(&manifest.object, &existing) {
                return Err(ApplyError::Failed(ReconcileError::Failed(format!(
                    "{} already has a {} of its own, which is left alone. To take it over, set conflictResolution: Overwrite in \
                     the policy, or annotate the template with work.karmada.io/conflict-resolution=overwrite.",
                    executor.cluster,
                    ObjectId::of(&existing),
                ))));
            }
            *copy = Some(existing);
        }
        let Some(existing) = copy else { return Ok(Action::None) };
        self.update(manifest, existing).await
    }

    /// Whether a difference is the member's doing, and is to stay.
    fn leaves_drift(&self, manifest: &Manifest) -> bool {
        annotations::only_reports_drift(&self.work.metadata) && self.records.was_applied_before(manifest.stored)
    }

    /// A stand-in for a copy that ran to its end and was then removed.
    pub(crate) fn finished(&self, manifest: &Manifest) -> Option<Value> {
        let is_it = |last: &&Arc<Value>| {
            ObjectId::of(last) == ObjectId::of(&manifest.object) && copy::came_from(&manifest.object, last)
        };
        let seen = self.executor.memory.get(self.key).and_then(|memory| memory.finished.iter().find(is_it).cloned());
        seen.map(|last| Value::clone(&last)).or_else(|| {
            let status: Value = stored_status(self.work, manifest)?.status.as_ref()?.parse().ok()?;
            let mut last = has_finished(&manifest.gvk, &status).then(|| manifest.object.clone())?;
            last.map_at(&[]).insert("status".into(), status);
            Some(last)
        })
    }

    /// `None` if the name is taken.
    async fn create(&self, manifest: &Manifest<'_>) -> Result<Option<(Value, Action)>, ApplyError> {
        let (executor, is_recreation) = (self.executor, self.records.was_applied_before(manifest.stored));
        let api = executor.api(manifest)?.with_warnings(&self.warnings);
        self.pace(manifest, is_recreation.then_some("its existence"))?;
        let outcome = executor.write(manifest, api.create(manifest.key.namespace(), &manifest.object)).await;
        let recreate = ("recreate", if is_recreation { "true" } else { "false" });
        executor.metrics.creates.count(&executor.cluster, &manifest.gvk, &[result_label(&outcome), recreate]);
        match outcome {
            Ok(created) => Ok(Some((created, if is_recreation { Action::Recreated } else { Action::Created }))),
            Err(error) if error.status().is_some_and(|refusal| refusal.reason == "AlreadyExists") => Ok(None),
            Err(error) => Err(executor.hitch(manifest, error)),
        }
    }

    async fn update(&self, manifest: &Manifest<'_>, existing: &mut Value) -> Result<Action, ApplyError> {
        let (executor, record) = (self.executor, ApplyRecord::new(manifest.stored, &manifest.object, existing));
        if self.records.is_up_to_date(&record) && !self.doubts_records {
            return Ok(Action::None);
        }
        if self.records.has_other_owner(&self.work.metadata, &manifest.object, existing) {
            return Err(ApplyError::Failed(ReconcileError::Failed(format!(
                "Another hub or Work managed it in {} first, and still does, so it is left to that one. Remove it from one of the two.",
                executor.cluster,
            ))));
        }
        let is_shared = annotations::applies_server_side(&self.work.metadata);
        let desired = self.desired(manifest, existing, is_shared).await?;
        let Some(mut field) = copy::first_difference(&desired, existing) else { return Ok(Action::None) };

        let (api, hitch) = (executor.api(manifest)?, |error| executor.hitch(manifest, error));
        if !self.records.has_manifest_changed(&record) && copy::is_managed(existing) {
            // The difference may be only what the member defaults or mutates, and the member alone can tell.
            let preview = match is_shared {
                true => api.apply(&manifest.key, &desired, copy::FIELD_MANAGER, Effect::Preview).await,
                false => api.preview_replace(&manifest.key, &desired).await,
            };
            let fields = copy::differences(&parse(&preview.map_err(hitch)?)?, existing, MOST_DRIFTS);
            match fields.first() {
                None => return Ok(Action::None),
                Some(_) if self.leaves_drift(manifest) => return Err(ApplyError::Drifted(fields)),
                Some(real) => field.clone_from(real),
            }
        }
        self.pace(manifest, self.records.was_applied_before(manifest.stored).then_some(&field))?;
        let api = api.with_warnings(&self.warnings);
        let outcome = match is_shared {
            true => executor.write(manifest, apply_server_side(&api, &manifest.key, desired)).await,
            false => executor.write(manifest, api.replace(&manifest.key, Part::Main, &desired)).await,
        };
        let result = ("operationResult", if outcome.is_ok() { "updated" } else { "none" });
        executor.metrics.updates.count(&executor.cluster, &manifest.gvk, &[result_label(&outcome), result]);
        *existing = outcome.map_err(hitch)?;
        Ok(Action::Updated)
    }

    /// The whole copy as it should be, or if its ownership `is_shared`, the fields that are ours.
    async fn desired(&self, manifest: &Manifest<'_>, existing: &Value, is_shared: bool) -> Result<Value, ApplyError> {
        let observed = self.records.without_withdrawn(&manifest.object, existing);
        let ours = if is_shared { manifest.object.clone() } else { copy::merge(&manifest.object, existing) };
        let desired = self.executor.hub.interpreter.retain(ours, &observed).await;
        let mut desired = desired.map_err(|error| ApplyError::Failed(error.into()))?;
        copy::prepare_update(&mut desired, existing);
        if is_shared {
            desired.remove_at(&["status"]);
        }
        Ok(desired)
    }

    /// Holds back a write whose dependencies haven't arrived, or a repair of `drifted` that has become a fight.
    fn pace(&self, manifest: &Manifest, drifted: Option<&str>) -> Result<(), ApplyError> {
        let executor = self.executor;
        let memory = || executor.memory.entry(self.key.clone()).or_default();
        let Some(field) = drifted else {
            let waits = executor.hub.dependency_gate.as_ref().is_some_and(|are_pending| are_pending(self.work))
                && memory().is_within(DEPENDENCY_PATIENCE);
            return if waits { Err(ApplyError::Postponed(DEPENDENCY_POLL)) } else { Ok(()) };
        };
        let permit = memory().permit_repair();
        permit.map_err(|wait| {
            let message = format!(
                "Something in {} keeps changing {field}, so repairs are slowed down. Stop that controller, or leave the field to it \
                 with a Retain rule (for replicas, the label resourcetemplate.karmada.io/retain-replicas=true).",
                executor.cluster,
            );
            executor.warn(self.work, Some(&manifest.object), "SyncFailed", &message);
            ApplyError::Postponed(wait)
        })
    }
}
