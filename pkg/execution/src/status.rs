//! Executes a Work's manifests in order, and writes what came of it to the Work's status.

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
    apply::{Action, ApplyError, Attempt},
    error::ReconcileError,
    executor::{Executor, Manifest},
};

const EXECUTION_SOURCE: &str = "execution-controller";
const STATUS_SOURCE: &str = "work-status-controller";
/// How long a hitch that usually passes goes unreported.
const GRACE: Duration = Duration::from_secs(8);
/// How often a copy is looked at when its kind can't be watched.
const POLL_PERIOD: Duration = Duration::from_secs(30);

/// What has come of a Work's manifests so far.
#[derive(Default)]
struct Tally {
    statuses: Vec<ManifestStatus>,
    records: ApplyRecords,
    actions: Vec<Action>,
    /// Why manifests are not applied.
    failures: Vec<String>,
    /// What the member has changed, and is allowed to.
    drifts: Vec<String>,
    /// Some manifest's fate isn't known yet, so the Applied condition stays as it is.
    is_undecided: bool,
    errors: Vec<ReconcileError>,
    look_again_in: Option<Duration>,
}

impl Tally {
    fn look_again_in(&mut self, delay: Duration) {
        self.look_again_in = Some(self.look_again_in.map_or(delay, |other| other.min(delay)));
    }
}

/// What the Work's status says of a manifest.
pub(crate) fn stored_status<'a>(work: &'a Work, manifest: &Manifest) -> Option<&'a ManifestStatus> {
    let is_about_it = |id: &ResourceIdentifier| {
        (id.group.as_str(), &id.kind, id.namespace.as_str(), id.name.as_str())
            == (manifest.gvk.group(), &manifest.gvk.kind, manifest.key.namespace(), manifest.key.name())
    };
    work.status.as_ref()?.manifest_statuses.iter().find(|status| is_about_it(&status.identifier))
}

impl Executor {
    pub(crate) fn warn(&self, work: &Work, manifest: Option<&Value>, reason: &'static str, message: &str) {
        let source = match reason {
            "SyncFailed" | "MemberWarning" | "Drifted" => EXECUTION_SOURCE,
            _ => STATUS_SOURCE,
        };
        Event::warning(source, Audience::of_work(&work.metadata, manifest), reason, message).record(&self.hub.recorder);
    }

    pub(crate) async fn execute(
        &self,
        key: &Key,
        work: &Work,
        manifests: Vec<Result<Manifest<'_>, ReconcileError>>,
    ) -> Result<Requeue, ReconcileError> {
        let old = work.status.clone().unwrap_or_default();
        let (records, warnings) = (ApplyRecords::read(&old.conditions), Default::default());
        let mut attempt = Attempt { executor: self, key, work, records, doubts_records: false, warnings };
        if let Some(mut memory) = self.memory.get_mut(key) {
            attempt.records.0.extend(memory.unsaved.iter().cloned());
            attempt.doubts_records = std::mem::take(&mut memory.doubts_records);
        }
        let (mut tally, mut first) = (Tally::default(), None);
        for manifest in manifests {
            match manifest {
                Ok(manifest) => {
                    self.execute_one(&attempt, &manifest, &mut tally).await;
                    first.get_or_insert(manifest.object);
                }
                Err(unreadable) => {
                    self.warn(work, None, "SyncFailed", &unreadable.to_string());
                    tally.failures.push(unreadable.to_string());
                }
            }
        }

        let is_unfinished = tally.is_undecided || !tally.failures.is_empty();
        let status = self.status(work, &old, &tally);
        {
            let mut memory = self.memory.entry(key.clone()).or_default();
            memory.unsaved.clone_from(&tally.records.0);
            memory.doubts_records |= attempt.doubts_records && is_unfinished;
            memory.hindered_since = memory.hindered_since.filter(|_| is_unfinished);
        }
        // A record never costs a write of its own, unless it is of a write to the member, or it alone can tell an edit.
        let has_written = tally.actions.iter().any(|action| *action != Action::None);
        let is_vital = has_written
            || annotations::only_reports_drift(&work.metadata)
            || annotations::applies_server_side(&work.metadata);
        let recorded = self.with_records(status.clone(), &tally.records);
        let is_due = if is_vital { recorded != old } else { status != old };
        if is_due {
            self.hub.works.replace_status(&work.metadata, &recorded).await.inspect_err(|error| {
                if error.status().is_some() && !error.is_conflict() && !error.is_not_found() {
                    let message = format!("The hub refused the report of {}: {error}", self.cluster);
                    self.warn(work, first.as_ref(), "ReflectStatusFailed", &message);
                }
            })?;
            self.announce(work, first.as_ref(), &old, &status, &tally);
        }
        if let Some(mut memory) = self.memory.get_mut(key).filter(|_| is_due || recorded == old) {
            memory.unsaved.clear();
            memory.finished.retain(|_| !self.settings.reflects || is_unfinished || !tally.errors.is_empty());
        }
        match tally.errors.into_iter().min_by_key(ReconcileFailure::retry_within) {
            Some(error) => Err(error),
            None => Ok(tally.look_again_in.map_or(Requeue::Never, Requeue::After)),
        }
    }

    async fn execute_one(&self, attempt: &Attempt<'_>, manifest: &Manifest<'_>, tally: &mut Tally) {
        let (work, mut copy) = (attempt.work, None);
        let is_active = self.settings.applies && work.spec.suspend_dispatching != Some(true);
        let mut outcome = self.observe(manifest).await.map(|found| copy = found).map(|()| None);
        let is_observed = outcome.is_ok();
        if is_observed
            && copy.is_none()
            && let Some(last) = attempt.finished(manifest)
        {
            (copy, outcome) = (Some(last), Ok(is_active.then_some(Action::None)));
        } else if is_observed && is_active {
            outcome = attempt.apply(manifest, &mut copy).await.map(Some);
        }
        for warning in attempt.warnings.take() {
            let message = format!("{} warns: {}", self.cluster, redact(&manifest.object, &warning));
            self.warn(work, Some(&manifest.object), "MemberWarning", &message);
        }
        match outcome {
            Ok(Some(action)) => {
                tally.actions.push(action);
                tally
                    .records
                    .0
                    .extend(copy.as_ref().map(|copy| ApplyRecord::new(manifest.stored, &manifest.object, copy)));
            }
            outcome => {
                tally.records.0.extend(attempt.records.latest_for(manifest.stored, copy.as_ref()));
                match outcome {
                    Err(hitch) => self.note_hitch(attempt, manifest, hitch, tally),
                    // While it is suspended, an edit stays unapplied.
                    Ok(_) => {
                        tally.is_undecided |=
                            !self.settings.applies || !attempt.records.was_applied_before(manifest.stored)
                    }
                }
            }
        }
        if let KindState::ListFailed(..) = *manifest.kind {
            let obstacle = manifest.kind.why_unavailable(&manifest.gvk).unwrap_or_default();
            if is_observed {
                self.warn(
                    work,
                    Some(&manifest.object),
                    "ReflectStatusFailed",
                    &format!("Its status and drift are noticed late, because {} {obstacle}", self.cluster),
                );
            }
            tally.look_again_in(POLL_PERIOD);
        }
        let status = match copy.filter(|copy| came_from(&manifest.object, copy)) {
            Some(copy) if self.settings.reflects => Some(self.reflect(work, manifest, &copy, &mut tally.errors).await),
            None if is_observed && self.settings.reflects => None,
            _ => stored_status(work, manifest).cloned(),
        };
        tally.statuses.extend(status);
    }

    fn note_hitch(&self, attempt: &Attempt, manifest: &Manifest, hitch: ApplyError, tally: &mut Tally) {
        let is_early = || self.memory.entry(attempt.key.clone()).or_default().is_within(GRACE);
        let error = match hitch {
            ApplyError::Postponed(delay) => {
                tally.is_undecided = true;
                return tally.look_again_in(delay);
            }
            ApplyError::Drifted(fields) => return self.note_drift(attempt.work, manifest, &fields, tally),
            // Silence says nothing against an earlier report. The Cluster's Ready condition tells of it.
            ApplyError::Unanswered(cause) if is_reported(attempt.work) => {
                ReconcileError::Waiting(format!("an answer: {cause}"))
            }
            ApplyError::Unanswered(cause) | ApplyError::Early(cause) if is_early() => {
                ReconcileError::Waiting(format!("the member: {cause}"))
            }
            ApplyError::Unanswered(cause) | ApplyError::Early(cause) => ReconcileError::Failed(cause),
            ApplyError::Failed(error) => error,
        };
        if matches!(error, ReconcileError::Waiting(_)) {
            tally.is_undecided = true;
        } else {
            let message = match &error {
                ReconcileError::Failed(message) => message.clone(),
                other => format!("{} keeps what it has: {other}", self.cluster),
            };
            self.warn(attempt.work, Some(&manifest.object), "SyncFailed", &message);
            tally.failures.push(message);
        }
        tally.errors.push(error);
    }

    fn note_drift(&self, work: &Work, manifest: &Manifest, fields: &[String], tally: &mut Tally) {
        let drift = match fields {
            [] => "the copy has been removed, or has lost its managed label".to_owned(),
            _ => format!("the copy differs at {}", fields.join(", ")),
        };
        let message =
            format!("In {}, {drift}. Its policy only reports drift, so that lasts until the next edit.", self.cluster);
        self.warn(work, Some(&manifest.object), "Drifted", &message);
        tally.failures.extend(fields.is_empty().then_some(message));
        tally.drifts.push(drift);
    }

    async fn reflect(
        &self,
        work: &Work,
        manifest: &Manifest<'_>,
        copy: &Value,
        errors: &mut Vec<ReconcileError>,
    ) -> ManifestStatus {
        let mut fail = |reason, error: keelson_interpreter::Error| {
            self.warn(work, Some(&manifest.object), reason, &format!("For {}, {error}", self.cluster));
            errors.push(error.into());
        };
        let (status, health) =
            futures::join!(self.hub.interpreter.reflect_status(copy), self.hub.interpreter.health(copy));
        let status = status.map(|status| status.as_ref().map(RawJson::from)).unwrap_or_else(|error| {
            fail("ReflectStatusFailed", error);
            stored_status(work, manifest).and_then(|last| last.status.clone())
        });
        let health = health.unwrap_or_else(|error| {
            fail("InterpretHealthFailed", error);
            Health::Unknown
        });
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

    fn status(&self, work: &Work, old: &WorkStatus, tally: &Tally) -> WorkStatus {
        let mut status = WorkStatus { conditions: old.conditions.clone(), manifest_statuses: tally.statuses.clone() };
        let is_suspended = work.spec.suspend_dispatching == Some(true);
        // A new Work that is merely held up has nothing to say yet.
        if !self.settings.applies
            || (tally.is_undecided && tally.failures.is_empty() && !is_suspended && old.conditions.is_empty())
        {
            return status;
        }
        let dispatching = match is_suspended {
            true => {
                Condition::new(DISPATCHING, false, "SuspendDispatching", "Nothing is created, updated or repaired.")
            }
            false => Condition::new(DISPATCHING, true, "Dispatching", "The cluster is kept in line with this Work."),
        };
        status.conditions.set_unless_equivalent(dispatching, Time::now());

        match tally.drifts.as_slice() {
            [] if tally.is_undecided || is_suspended => {}
            [] => status.conditions.remove(DRIFTED),
            drifts => status.conditions.set(Condition::new(DRIFTED, true, "LeftAlone", drifts.join("; ")), Time::now()),
        }

        let last = old.conditions.get(APPLIED);
        let applied = match last.filter(|last| last.is_true()) {
            _ if !tally.failures.is_empty() => {
                Condition::new(APPLIED, false, "AppliedFailed", tally.failures.join(" "))
            }
            _ if tally.is_undecided => return status,
            _ if tally.actions.contains(&Action::Recreated) => Condition::new(
                APPLIED,
                true,
                "ReCreateSuccessful",
                "The object was deleted in the cluster, and has been made again.",
            ),
            // Karmada's report, which names no generation, stands until there is something to add.
            Some(last) if is_reported(work) && tally.actions.iter().all(|action| *action == Action::None) => {
                last.clone()
            }
            _ => Condition::new(APPLIED, true, "AppliedSuccessful", "Every manifest is in the cluster."),
        };
        if Some(&applied) != last {
            status.conditions.set(Condition { observed_generation: work.metadata.generation, ..applied }, Time::now());
        }
        status
    }

    fn with_records(&self, mut status: WorkStatus, records: &ApplyRecords) -> WorkStatus {
        match records.0.is_empty() {
            true => status.conditions.remove(ApplyRecords::CONDITION),
            false => status.conditions.set(records.to_condition(), Time::now()),
        }
        status
    }

    fn announce(&self, work: &Work, manifest: Option<&Value>, old: &WorkStatus, new: &WorkStatus, tally: &Tally) {
        let detail = |source, reason, message: &str| {
            Event::detail(source, Audience::of_work(&work.metadata, None), reason, message).record(&self.hub.recorder);
        };
        if tally.actions.contains(&Action::Recreated)
            || (new.conditions.is_true(APPLIED) && !old.conditions.is_true(APPLIED))
        {
            let audience = Audience::of_work(&work.metadata, manifest);
            Event::normal(EXECUTION_SOURCE, audience, "SyncSucceed", format!("{} has its copy.", self.cluster))
                .record(&self.hub.recorder);
        }
        if let Some(dispatching) =
            new.conditions.get(DISPATCHING).filter(|it| old.conditions.get(DISPATCHING) != Some(it))
        {
            detail(EXECUTION_SOURCE, "WorkDispatching", &dispatching.message);
        }
        if old.manifest_statuses.is_empty() && !new.manifest_statuses.is_empty() && tally.errors.is_empty() {
            detail(STATUS_SOURCE, "ReflectStatusSucceed", "The copy's status is being followed.");
            detail(STATUS_SOURCE, "InterpretHealthSucceed", "The copy's health is being followed.");
        }
    }
}
