//! Executes a Work's manifests in order, and writes the results to the Work's status.

use std::time::Duration;

use keelson_api::{
    meta::{Condition, RawJson, Time},
    work::{APPLIED, DISPATCHING, DRIFTED, Health, ManifestStatus, ResourceIdentifier, Work, WorkStatus},
};
use keelson_core::{
    policy::annotations,
    work::{
        copy::{ApplyRecord, ApplyRecords, came_from, redact},
        is_reported,
    },
};
use keelson_interpreter::Assessment;
use keelson_runtime::{
    Key,
    controller::{ReconcileFailure, Requeue},
};
use keelson_state::{
    events::{Audience, Event},
    kinds::KindState,
};
use serde_json::Value;

use crate::{
    apply::{Action, Applied, ApplyError, WorkSync},
    diagnosis::UnhealthyCopy,
    error::{ManifestError, ReconcileError},
    executor::{Executor, Manifest},
};

const EXECUTION_SOURCE: &str = "execution-controller";
const STATUS_SOURCE: &str = "work-status-controller";
// Karmada's clients compare a `WorkDispatching` event's whole message with these two.
const DISPATCHING_MESSAGE: &str = "Work is being dispatched to member clusters.";
const SUSPENDED_MESSAGE: &str = "Work dispatching is in a suspended state.";
/// How long a transient error may last before the Work's status reports it.
const TRANSIENT_ERROR_GRACE: Duration = Duration::from_secs(8);
/// How often a copy is looked at when its kind can't be watched.
const POLL_PERIOD: Duration = Duration::from_secs(30);

/// The results of a Work's manifests, collected during one reconcile.
#[derive(Default)]
struct SyncResults {
    statuses: Vec<ManifestStatus>,
    records: ApplyRecords,
    actions: Vec<Action>,
    /// Why manifests are not applied.
    failures: Vec<String>,
    /// The drift that is reported and not repaired.
    drifts: Vec<String>,
    /// It isn't known yet whether some manifest can be applied, so the Applied condition stays as it is.
    is_undecided: bool,
    /// The first copy that is unhealthy.
    unhealthy: Option<UnhealthyCopy>,
    /// Some copy keeps the health that it last had, so the conditions that explain that health stay too.
    keeps_last_health: bool,
    errors: Vec<ReconcileError>,
    requeue_after: Option<Duration>,
}

impl SyncResults {
    fn has_written(&self) -> bool {
        self.actions.iter().any(|action| *action != Action::None)
    }

    /// The shortest delay that any manifest asks for is used.
    fn requeue_after(&mut self, delay: Duration) {
        self.requeue_after = Some(self.requeue_after.map_or(delay, |other| other.min(delay)));
    }
}

/// What the Work's status says of a manifest.
pub(crate) fn stored_status<'a>(work: &'a Work, manifest: &Manifest) -> Option<&'a ManifestStatus> {
    let is_about_it = |id: &ResourceIdentifier| {
        id.group == manifest.gvk.group()
            && id.kind == manifest.gvk.kind
            && id.namespace == manifest.key.namespace()
            && id.name == manifest.key.name()
    };
    work.status.as_ref()?.manifest_statuses.iter().find(|status| is_about_it(&status.identifier))
}

/// The Work's next Applied condition, or `None` if it is too early to say.
fn applied_condition(work: &Work, last: Option<&Condition>, results: &SyncResults) -> Option<Condition> {
    if !results.failures.is_empty() {
        return Some(Condition::new(APPLIED, false, "AppliedFailed", results.failures.join(" ")));
    }
    if results.is_undecided {
        return None;
    }
    if results.actions.contains(&Action::Recreated) {
        let message = "The object was deleted in the cluster, and has been made again.";
        return Some(Condition::new(APPLIED, true, "ReCreateSuccessful", message));
    }
    // A condition that Karmada wrote has no observedGeneration. It is kept, so that a takeover rewrites no status.
    if let Some(last) = last
        && last.is_true()
        && is_reported(work)
        && !results.has_written()
    {
        return Some(last.clone());
    }
    Some(Condition::new(APPLIED, true, "AppliedSuccessful", "Every manifest is in the cluster."))
}

impl Executor {
    pub(crate) fn warn(&self, work: &Work, manifest: Option<&Value>, reason: &'static str, message: &str) {
        let source = match reason {
            "SyncFailed" | "MemberWarning" | "Drifted" | "CopyKept" | "CopyLeftBehind" | "WithdrawalWaiting" => {
                EXECUTION_SOURCE
            }
            _ => STATUS_SOURCE,
        };
        Event::warning(source, Audience::of_work(&work.metadata, manifest), reason, message).record(&self.hub.recorder);
    }

    pub(crate) async fn execute(
        &self,
        key: &Key,
        work: &Work,
        manifests: Vec<Result<Manifest<'_>, ManifestError>>,
    ) -> Result<Requeue, ReconcileError> {
        let old = work.status.clone().unwrap_or_default();
        let mut sync = WorkSync {
            executor: self,
            key,
            work,
            records: ApplyRecords::read(&old.conditions),
            must_compare: false,
            warnings: Default::default(),
        };
        if let Some(mut state) = self.work_states.get_mut(key) {
            sync.records.0.extend(state.unsaved_records.iter().cloned());
            sync.must_compare = std::mem::take(&mut state.must_compare);
        }
        let mut results = SyncResults::default();
        let mut first = None;
        for manifest in manifests {
            match manifest {
                Ok(manifest) => {
                    self.execute_one(&sync, &manifest, &mut results).await;
                    first.get_or_insert(manifest.object);
                }
                Err(unreadable) => {
                    self.warn(work, None, "SyncFailed", &unreadable.to_string());
                    results.failures.push(unreadable.to_string());
                }
            }
        }

        let is_unfinished = results.is_undecided || !results.failures.is_empty();
        let mut status = self.status(work, &old, &results);
        if !results.keeps_last_health {
            let diagnosis = self.diagnose(key, work, results.unhealthy.as_ref()).await;
            diagnosis.record(&mut status.conditions);
            if let Some(delay) = diagnosis.next_look {
                results.requeue_after(delay);
            }
        }
        {
            let mut state = self.work_states.entry(key.clone()).or_default();
            state.unsaved_records.clone_from(&results.records.0);
            state.must_compare |= sync.must_compare && is_unfinished;
            if !is_unfinished {
                state.waiting_since = None;
            }
        }
        // New apply records normally wait for the next status write. They are saved at once after a write to the
        // member, and in the modes in which only a record can tell an edit of the manifest from drift.
        let must_save_records = results.has_written()
            || annotations::only_reports_drift(&work.metadata)
            || annotations::applies_server_side(&work.metadata);
        let recorded = self.with_records(status.clone(), &results.records);
        let needs_write = if must_save_records { recorded != old } else { status != old };
        if needs_write {
            self.hub.works.replace_status(&work.metadata, &recorded).await.inspect_err(|error| {
                if error.status().is_some() && !error.is_conflict() && !error.is_not_found() {
                    let message = format!("The hub refused the report of {}: {error}", self.cluster);
                    self.warn(work, first.as_ref(), "ReflectStatusFailed", &message);
                }
            })?;
            self.record_events(work, first.as_ref(), &old, &status, &results);
        }
        let is_saved = needs_write || recorded == old;
        if is_saved && let Some(mut state) = self.work_states.get_mut(key) {
            state.unsaved_records.clear();
            // Once the Work's status shows that a copy has finished, that status keeps it from being created again.
            if self.settings.reflects && !is_unfinished && results.errors.is_empty() {
                state.finished_copies.clear();
            }
        }
        match results.errors.into_iter().min_by_key(ReconcileFailure::retry_within) {
            Some(error) => Err(error),
            None => Ok(results.requeue_after.map_or(Requeue::Never, Requeue::After)),
        }
    }

    async fn execute_one(&self, sync: &WorkSync<'_>, manifest: &Manifest<'_>, results: &mut SyncResults) {
        let work = sync.work;
        let observed = self.observe(manifest).await;
        let is_observed = observed.is_ok();
        let mut copy = None;
        let outcome = match observed {
            Ok(found) => {
                copy = found;
                self.apply_if_enabled(sync, manifest, &mut copy).await
            }
            Err(error) => Err(error),
        };
        for warning in sync.warnings.take() {
            let message = format!("{} warns: {}", self.cluster, redact(&manifest.object, &warning));
            self.warn(work, Some(&manifest.object), "MemberWarning", &message);
        }
        let record = match &outcome {
            Ok(Some(applied)) => copy.as_ref().map(|copy| {
                ApplyRecord::new(manifest.stored, &manifest.object, copy).with_mutations(applied.mutations.clone())
            }),
            Ok(None) | Err(_) => sync.records.latest_for(manifest.stored, copy.as_ref()),
        };
        results.records.0.extend(record);
        match outcome {
            Ok(Some(applied)) => results.actions.push(applied.action),
            // Nothing was applied, so the Applied condition must not speak for a manifest that has been edited.
            Ok(None) => {
                results.is_undecided |= !self.settings.applies || !sync.records.was_applied_before(manifest.stored);
            }
            Err(error) => self.record_error(sync, manifest, error, results),
        }
        if let KindState::ListFailed(..) = *manifest.kind {
            if is_observed {
                let reason = manifest.kind.why_unavailable(&manifest.gvk).unwrap_or_default();
                let message = format!("Its status and drift are noticed late, because {} {reason}", self.cluster);
                self.warn(work, Some(&manifest.object), "ReflectStatusFailed", &message);
            }
            results.requeue_after(POLL_PERIOD);
        }
        let status = match copy.filter(|copy| came_from(&manifest.object, copy)) {
            Some(copy) if self.settings.reflects => Some(self.reflect(work, manifest, copy, results).await),
            None if is_observed && self.settings.reflects => None,
            _ => {
                results.keeps_last_health = true;
                stored_status(work, manifest).cloned()
            }
        };
        results.statuses.extend(status);
    }

    /// Returns `None` if this executor doesn't write to the member, or if the Work's dispatching is suspended.
    async fn apply_if_enabled(
        &self,
        sync: &WorkSync<'_>,
        manifest: &Manifest<'_>,
        copy: &mut Option<Value>,
    ) -> Result<Option<Applied>, ApplyError> {
        let is_enabled = self.settings.applies && sync.work.spec.suspend_dispatching != Some(true);
        if copy.is_none()
            && let Some(last) = sync.finished_copy(manifest)
        {
            *copy = Some(last);
            return Ok(is_enabled.then(|| Applied { action: Action::None, mutations: Default::default() }));
        }
        if !is_enabled {
            return Ok(None);
        }
        sync.apply(manifest, copy).await.map(Some)
    }

    fn record_error(&self, sync: &WorkSync, manifest: &Manifest, error: ApplyError, results: &mut SyncResults) {
        let error = match error {
            ApplyError::Postponed(delay) => {
                results.is_undecided = true;
                return results.requeue_after(delay);
            }
            ApplyError::Drifted(fields) => return self.record_drift(sync.work, manifest, &fields, results),
            // An unreachable member doesn't make an earlier status wrong. The Cluster's Ready condition reports the
            // outage.
            ApplyError::Unreachable(cause) if is_reported(sync.work) => ReconcileError::WaitingForAnswer(cause),
            ApplyError::Unreachable(cause) | ApplyError::Transient(cause) => {
                if self.record_wait(sync.key) < TRANSIENT_ERROR_GRACE {
                    ReconcileError::WaitingForMember(cause)
                } else {
                    ReconcileError::Manifest(cause)
                }
            }
            ApplyError::Failed(error) => error,
        };
        if error.is_waiting() {
            results.is_undecided = true;
        } else {
            let message = match &error {
                ReconcileError::Manifest(cause) => cause.to_string(),
                other => format!("{} keeps what it has: {other}", self.cluster),
            };
            self.warn(sync.work, Some(&manifest.object), "SyncFailed", &message);
            results.failures.push(message);
        }
        results.errors.push(error);
    }

    fn record_drift(&self, work: &Work, manifest: &Manifest, fields: &[String], results: &mut SyncResults) {
        let drift = match fields {
            [] => "the copy has been removed, or has lost its managed label".to_owned(),
            _ => format!("the copy differs at {}", fields.join(", ")),
        };
        let message =
            format!("In {}, {drift}. Its policy only reports drift, so that lasts until the next edit.", self.cluster);
        self.warn(work, Some(&manifest.object), "Drifted", &message);
        if fields.is_empty() {
            results.failures.push(message);
        }
        results.drifts.push(drift);
    }

    async fn reflect(
        &self,
        work: &Work,
        manifest: &Manifest<'_>,
        copy: Value,
        results: &mut SyncResults,
    ) -> ManifestStatus {
        let mut fail = |reason, error: keelson_interpreter::Error| {
            self.warn(work, Some(&manifest.object), reason, &format!("For {}, {error}", self.cluster));
            results.errors.push(error.into());
        };
        let (status, assessment) =
            futures::join!(self.hub.interpreter.reflect_status(&copy), self.hub.interpreter.assess(&copy));
        let status = status.map(|status| status.as_ref().map(RawJson::from)).unwrap_or_else(|error| {
            fail("ReflectStatusFailed", error);
            stored_status(work, manifest).and_then(|last| last.status.clone())
        });
        let Assessment { health, allows_failover } = assessment.unwrap_or_else(|error| {
            fail("InterpretHealthFailed", error);
            Assessment { health: Health::Unknown, allows_failover: false }
        });
        if health == Health::Unhealthy {
            results.unhealthy.get_or_insert(UnhealthyCopy { object: copy, allows_failover });
        }
        let identifier = ResourceIdentifier {
            ordinal: manifest.ordinal.try_into().unwrap_or(i64::MAX),
            group: manifest.gvk.group().into(),
            version: manifest.gvk.version().into(),
            kind: manifest.gvk.kind.clone(),
            resource: String::new(),
            namespace: manifest.key.namespace().into(),
            name: manifest.key.name().into(),
        };
        ManifestStatus { identifier, status, health: Some(health) }
    }

    fn status(&self, work: &Work, old: &WorkStatus, results: &SyncResults) -> WorkStatus {
        let mut status = WorkStatus { conditions: old.conditions.clone(), manifest_statuses: results.statuses.clone() };
        let is_suspended = work.spec.suspend_dispatching == Some(true);
        // A new Work that is only waiting gets no conditions yet, which saves a write.
        let is_only_waiting = results.is_undecided && results.failures.is_empty() && !is_suspended;
        if !self.settings.applies || (is_only_waiting && old.conditions.is_empty()) {
            return status;
        }
        let dispatching = if is_suspended {
            Condition::new(DISPATCHING, false, "SuspendDispatching", SUSPENDED_MESSAGE)
        } else {
            Condition::new(DISPATCHING, true, "Dispatching", DISPATCHING_MESSAGE)
        };
        status.conditions.set_unless_equivalent(dispatching, Time::now());

        match results.drifts.as_slice() {
            [] if results.is_undecided || is_suspended => {}
            [] => status.conditions.remove(DRIFTED),
            drifts => status.conditions.set(Condition::new(DRIFTED, true, "LeftAlone", drifts.join("; ")), Time::now()),
        }

        let last = old.conditions.get(APPLIED);
        let Some(applied) = applied_condition(work, last, results) else { return status };
        if Some(&applied) != last {
            status.conditions.set(Condition { observed_generation: work.metadata.generation, ..applied }, Time::now());
        }
        status
    }

    fn with_records(&self, mut status: WorkStatus, records: &ApplyRecords) -> WorkStatus {
        if records.0.is_empty() {
            status.conditions.remove(ApplyRecords::CONDITION);
        } else {
            status.conditions.set(records.to_condition(), Time::now());
        }
        status
    }

    fn record_events(
        &self,
        work: &Work,
        manifest: Option<&Value>,
        old: &WorkStatus,
        new: &WorkStatus,
        results: &SyncResults,
    ) {
        let detail = |source, reason, message: &str| {
            Event::detail(source, Audience::of_work(&work.metadata, None), reason, message).record(&self.hub.recorder);
        };
        if results.actions.contains(&Action::Recreated)
            || (new.conditions.is_true(APPLIED) && !old.conditions.is_true(APPLIED))
        {
            let audience = Audience::of_work(&work.metadata, manifest);
            Event::normal(EXECUTION_SOURCE, audience, "SyncSucceed", format!("{} has its copy.", self.cluster))
                .record(&self.hub.recorder);
        }
        if let Some(dispatching) =
            new.conditions.get(DISPATCHING).filter(|now| old.conditions.get(DISPATCHING) != Some(now))
        {
            detail(EXECUTION_SOURCE, "WorkDispatching", &dispatching.message);
        }
        if old.manifest_statuses.is_empty() && !new.manifest_statuses.is_empty() && results.errors.is_empty() {
            detail(STATUS_SOURCE, "ReflectStatusSucceed", "The copy's status is being followed.");
            detail(STATUS_SOURCE, "InterpretHealthSucceed", "The copy's health is being followed.");
        }
    }
}
