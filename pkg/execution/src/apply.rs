//! Brings one copy in line with its manifest, with no write if it already is.

use std::{sync::Arc, time::Duration};

use keelson_api::work::{APPLIED, Work};
use keelson_core::{
    object::{ObjectExt, ObjectId},
    policy::annotations,
    work::{
        copy::{self, ApplyRecord, ApplyRecords, Mutations},
        hub_defaults::HubDefaults,
    },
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
    attempts::Attempts,
    error::{ManifestError, ReconcileError},
    executor::{Executor, Manifest},
    member_fields::Update,
    status::stored_status,
};

/// How long a write waits for the objects that its manifest needs.
pub const DEPENDENCY_TIMEOUT: Duration = Duration::from_secs(10);
/// How many fields a report of drift names.
const MAX_DRIFTED_FIELDS: usize = 20;
pub(crate) const DEPENDENCY_POLL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    None,
    Created,
    Recreated,
    Updated,
}

/// A copy that matches its manifest: what that took, and what its record is to say of the member's admission.
pub(crate) struct Applied {
    pub(crate) action: Action,
    pub(crate) mutations: Mutations,
}

/// Why a copy doesn't match its manifest. The variant decides whether and when the Work's status reports it.
pub(crate) enum ApplyError {
    /// A write is needed, but has to wait for this long.
    Postponed(Duration),
    /// The member didn't answer.
    Unreachable(ManifestError),
    /// Usually ends within moments: a write conflict, or a namespace or CRD that has yet to be applied.
    Transient(ManifestError),
    Failed(ReconcileError),
    /// These fields were changed in the member, and the policy only reports drift. No fields means the copy is gone.
    Drifted(Vec<String>),
}

impl ApplyError {
    fn failed(error: impl Into<ReconcileError>) -> Self {
        Self::Failed(error.into())
    }
}

/// What the manifests of one Work share during one reconcile.
pub(crate) struct WorkSync<'a> {
    pub(crate) executor: &'a Executor,
    pub(crate) key: &'a Key,
    pub(crate) work: &'a Work,
    pub(crate) records: ApplyRecords,
    pub(crate) must_compare: bool,
    pub(crate) warnings: Warnings,
}

impl Executor {
    pub(crate) fn api(&self, manifest: &Manifest) -> Result<Api, ApplyError> {
        let unavailable = || ManifestError::KindUnavailable {
            cluster: self.cluster.clone(),
            reason: manifest.kind.why_unavailable(&manifest.gvk).unwrap_or_default(),
        };
        match &*manifest.kind {
            KindState::Watched(_, store) => Ok(store.api().clone()),
            KindState::ListFailed(served, _) => Ok(Api::new(&self.member, served.resource.clone())),
            KindState::NotServed => Err(ApplyError::Transient(unavailable())),
            KindState::Pending | KindState::DiscoveryFailed(_) => Err(ApplyError::Unreachable(unavailable())),
        }
    }

    /// What the member has under the manifest's name, whoever made it.
    pub(crate) async fn fetch(&self, manifest: &Manifest<'_>) -> Result<Option<Value>, ApplyError> {
        let object =
            self.api(manifest)?.get(&manifest.key).await.map_err(|error| self.classify_error(manifest, error))?;
        object.as_ref().map(parse).transpose()
    }

    /// The managed copy, from the cache if there is one.
    pub(crate) async fn observe(&self, manifest: &Manifest<'_>) -> Result<Option<Value>, ApplyError> {
        match &*manifest.kind {
            KindState::Watched(_, store) => store.get(&manifest.key).as_deref().map(parse).transpose(),
            _ => Ok(self.fetch(manifest).await?.filter(copy::is_managed)),
        }
    }

    /// Turns the error of a request about `manifest` into one that is safe to show to users.
    pub(crate) fn classify_error(&self, manifest: &Manifest, error: api::Error) -> ApplyError {
        let Some(status) = error.status() else {
            return ApplyError::Unreachable(ManifestError::NoAnswer { cluster: self.cluster.clone(), source: error });
        };
        let refused = ManifestError::Refused(copy::explain_refusal(&self.cluster, &manifest.object, &status.message));
        if error.is_conflict() || error.is_not_found() {
            ApplyError::Transient(refused)
        } else {
            ApplyError::failed(refused)
        }
    }

    /// Whether an object that the Work's manifest names has yet to reach the member.
    pub(crate) fn awaits_dependencies(&self, work: &Work) -> bool {
        self.hub.dependency_gate.as_ref().is_some_and(|are_pending| are_pending(work))
    }

    /// Marks a Work as waiting, unless it already is, and returns how long it has waited.
    pub(crate) fn record_wait(&self, key: &Key) -> Duration {
        self.work_states.entry(key.clone()).or_default().record_wait()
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
            KindState::Watched(_, store) => store.record_if(&manifest.key, write, copy::is_managed).await,
            _ => Ok(write.await?.0),
        }
    }
}

pub(crate) fn parse(object: &Object) -> Result<Value, ApplyError> {
    object.parse().map_err(ApplyError::failed)
}

/// Fails with a conflict unless the copy is still at the version that `desired` names.
async fn apply_server_side(api: &Api, key: &Key, mut desired: Value) -> Result<Object, api::Error> {
    let (entries, version) = api.managed_fields(key).await?;
    let is_current = version == desired["metadata"]["resourceVersion"];
    if is_current && let Some(adopted) = copy::with_updates_adopted(&entries) {
        let change = json!({"metadata": {"resourceVersion": version, "managedFields": adopted}});
        let stored: Value = api.patch(key, Part::Main, &change).await?.parse()?;
        copy::prepare_update(&mut desired, &json!({"metadata": stored["metadata"]}));
    }
    api.apply(key, &desired, copy::FIELD_MANAGER, Effect::Store).await
}

impl WorkSync<'_> {
    /// Creates or updates the copy. `copy` starts as the cached object, and is replaced by what the member returns.
    pub(crate) async fn apply(&self, manifest: &Manifest<'_>, copy: &mut Option<Value>) -> Result<Applied, ApplyError> {
        let executor = self.executor;
        if copy.is_none() && self.only_reports_drift(manifest) {
            // The cache may not show a copy that was only just created, so ask before reporting it as removed.
            let fetched = executor.fetch(manifest).await?.filter(copy::is_managed);
            *copy = Some(fetched.ok_or(ApplyError::Drifted(Vec::new()))?);
        }
        if copy.is_none() {
            // The cache holds only managed objects. After a failure, asking is cheaper than another refused create.
            let applied = self.work.status.as_ref().and_then(|status| status.conditions.get(APPLIED));
            let has_failed = applied.is_some_and(|applied| !applied.is_true());
            let mut existing = if has_failed { executor.fetch(manifest).await? } else { None };
            if existing.is_none() {
                match self.create(manifest).await? {
                    Some((created, applied)) => {
                        *copy = Some(created);
                        return Ok(applied);
                    }
                    None => existing = executor.fetch(manifest).await?,
                }
            }
            let cluster = executor.cluster.clone();
            let Some(existing) = existing else {
                return Err(ApplyError::Transient(ManifestError::KeepsChanging { cluster }));
            };
            if !copy::may_overwrite(&manifest.object, &existing) {
                let existing = Box::new(ObjectId::of(&existing));
                return Err(ApplyError::failed(ManifestError::AlreadyExists { cluster, existing }));
            }
            *copy = Some(existing);
        }
        let Some(existing) = copy else { return Ok(Applied { action: Action::None, mutations: Mutations::default() }) };
        // Taking it over would report its status as the new object's. For a finished Job, no run would follow.
        if existing.is_deleting() && !copy::came_from(&manifest.object, existing) {
            return Err(ApplyError::Transient(ManifestError::StillDeleting { cluster: executor.cluster.clone() }));
        }
        self.update(manifest, existing).await
    }

    /// Whether a difference is only to be reported: the policy says so, and this manifest was applied before.
    fn only_reports_drift(&self, manifest: &Manifest) -> bool {
        annotations::only_reports_drift(&self.work.metadata) && self.records.was_applied_before(manifest.stored)
    }

    /// The last known state of a copy, such as a Job, that finished and was then removed. It must not be created again.
    pub(crate) fn finished_copy(&self, manifest: &Manifest) -> Option<Value> {
        let is_its_copy = |last: &&Arc<Value>| {
            ObjectId::of(last) == ObjectId::of(&manifest.object) && copy::came_from(&manifest.object, last)
        };
        if let Some(state) = self.executor.work_states.get(self.key)
            && let Some(last) = state.finished_copies.iter().find(is_its_copy)
        {
            return Some(Value::clone(last));
        }
        let status: Value = stored_status(self.work, manifest)?.status.as_ref()?.parse().ok()?;
        if !has_finished(&manifest.gvk, &status) {
            return None;
        }
        let mut last = manifest.object.clone();
        last.map_at(&[]).insert("status".into(), status);
        Some(last)
    }

    /// `None` if the name is taken.
    async fn create(&self, manifest: &Manifest<'_>) -> Result<Option<(Value, Applied)>, ApplyError> {
        let executor = self.executor;
        let is_recreation = self.records.was_applied_before(manifest.stored);
        let api = executor.api(manifest)?.with_warnings(&self.warnings);
        if is_recreation {
            self.throttle_repair(manifest, "its existence")?;
        } else {
            self.check_dependencies()?;
        }
        let defaults = HubDefaults::read(&self.work.metadata);
        let object = defaults.replaced(&manifest.object, &Value::Null);
        let preferred = defaults.with_node_ports(&manifest.object, &object);
        let attempts = Attempts { preferred, main: object.clone(), last_resort: None };
        let api = &api;
        let create = |object: Value| async move { api.create(manifest.key.namespace(), &object).await };
        let outcome = executor.write(manifest, attempts.send(create)).await;
        let recreate = ("recreate", if is_recreation { "true" } else { "false" });
        executor.metrics.creates.count(&executor.cluster, &manifest.gvk, &[result_label(&outcome), recreate]);
        match outcome {
            Ok(created) => {
                let action = if is_recreation { Action::Recreated } else { Action::Created };
                let mutations = Mutations::between(&object, &created);
                Ok(Some((created, Applied { action, mutations })))
            }
            Err(error) if error.status().is_some_and(|refusal| refusal.reason == "AlreadyExists") => Ok(None),
            Err(error) => Err(executor.classify_error(manifest, error)),
        }
    }

    async fn update(&self, manifest: &Manifest<'_>, existing: &mut Value) -> Result<Applied, ApplyError> {
        let executor = self.executor;
        let record = ApplyRecord::new(manifest.stored, &manifest.object, existing);
        if self.records.is_up_to_date(&record) && !self.must_compare {
            return Ok(Applied { action: Action::None, mutations: self.records.mutations_of(existing) });
        }
        if self.records.has_other_owner(&self.work.metadata, &manifest.object, existing) {
            return Err(ApplyError::failed(ManifestError::OtherOwner { cluster: executor.cluster.clone() }));
        }
        if self.records.has_manifest_changed(&record) {
            // The wait polls, so it comes before anything that asks the member.
            self.check_dependencies()?;
        }
        let is_server_side = annotations::applies_server_side(&self.work.metadata);
        let defaults = HubDefaults::read(&self.work.metadata);
        let ours = self.desired(defaults.replaced(&manifest.object, existing), existing, is_server_side).await?;
        let Update { desired, mutations } = if is_server_side {
            // The member's API server leaves its own fields alone.
            Update { desired: ours.clone(), mutations: Mutations::default() }
        } else {
            self.with_member_fields(manifest, &ours, existing).await?
        };
        let Some(mut field) = copy::first_difference(&desired, existing) else {
            return Ok(Applied { action: Action::None, mutations });
        };
        let last_resort = (ours != desired).then_some(ours);

        let api = &executor.api(manifest)?;
        let key = &manifest.key;
        let classify_error = |error| executor.classify_error(manifest, error);
        if !self.records.has_manifest_changed(&record) && copy::is_managed(existing) {
            // The difference may come from the member's defaults or mutating webhooks. Only a dry run there can tell.
            let dry_run = |object: Value| async move {
                if is_server_side {
                    api.apply(key, &object, copy::FIELD_MANAGER, Effect::Preview).await
                } else {
                    api.preview_replace(key, &object).await
                }
            };
            let attempts = Attempts { preferred: None, main: desired.clone(), last_resort: last_resort.clone() };
            let preview = attempts.send(dry_run).await.map_err(classify_error)?;
            let fields = copy::differences(&parse(&preview)?, existing, MAX_DRIFTED_FIELDS);
            match fields.first() {
                None => return Ok(Applied { action: Action::None, mutations }),
                Some(_) if self.only_reports_drift(manifest) => return Err(ApplyError::Drifted(fields)),
                Some(real) => field.clone_from(real),
            }
        }
        if self.records.was_applied_before(manifest.stored) {
            self.throttle_repair(manifest, &field)?;
        } else {
            self.check_dependencies()?;
        }
        let api = &api.clone().with_warnings(&self.warnings);
        let store = |object: Value| async move {
            if is_server_side {
                apply_server_side(api, key, object).await
            } else {
                api.replace(key, Part::Main, &object).await
            }
        };
        let preferred = defaults.with_node_ports(&manifest.object, &desired);
        let outcome = executor.write(manifest, Attempts { preferred, main: desired, last_resort }.send(store)).await;
        let result = ("operationResult", if outcome.is_ok() { "updated" } else { "none" });
        executor.metrics.updates.count(&executor.cluster, &manifest.gvk, &[result_label(&outcome), result]);
        match outcome {
            Ok(updated) => *existing = updated,
            Err(error) => return Err(self.after_refusal(manifest, existing, error).await),
        }
        Ok(Applied { action: Action::Updated, mutations })
    }

    /// The manifest with the copy's retained fields and, unless it is for server-side apply, the copy's own metadata.
    async fn desired(&self, manifest: Value, existing: &Value, is_server_side: bool) -> Result<Value, ApplyError> {
        let observed = self.records.without_withdrawn(&manifest, existing);
        let ours = if is_server_side { manifest } else { copy::merge(&manifest, existing) };
        let desired = self.executor.hub.interpreter.retain(ours, &observed).await;
        let mut desired = desired.map_err(ApplyError::failed)?;
        copy::prepare_update(&mut desired, existing);
        if is_server_side {
            desired.remove_at(&["status"]);
        }
        Ok(desired)
    }

    /// Postpones a write while the Work's dependencies have yet to reach the member, for up to [`DEPENDENCY_TIMEOUT`].
    fn check_dependencies(&self) -> Result<(), ApplyError> {
        let executor = self.executor;
        if executor.awaits_dependencies(self.work) && executor.record_wait(self.key) < DEPENDENCY_TIMEOUT {
            return Err(ApplyError::Postponed(DEPENDENCY_POLL));
        }
        Ok(())
    }

    /// Postpones the repair of `field` if something in the member keeps undoing the repairs.
    fn throttle_repair(&self, manifest: &Manifest, field: &str) -> Result<(), ApplyError> {
        let executor = self.executor;
        let permit = executor.work_states.entry(self.key.clone()).or_default().permit_repair();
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
