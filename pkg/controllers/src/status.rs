//! Gathers a binding's Works into its status, and that into its template's.
//!
//! A status that is about to be outdated isn't written: it waits, within a bound, until every cluster has reported.

use std::{sync::Arc, time::Duration};

use keelson_api::{
    keys::annotation,
    work::{BindingStatus, FULLY_APPLIED, ResourceBinding},
};
use keelson_core::{
    binding,
    object::{ObjectExt, ObjectId, meta::MetaExt, names::cluster_of},
    policy::claim::{self, Claim},
    schedule,
    status::{self, BindingSummary, ClusterReport},
    work::copy,
};
use keelson_interpreter::{DuplicatedStatus, Reports};
use keelson_runtime::{
    Key,
    api::Part,
    queue::{ReconcileFailure, Reconciler, Requeue},
};
use serde_json::Value;

use crate::{
    Controller,
    error::ReconcileError,
    events::Audience,
    hub::{Hub, Rendering, index, is_deleting, is_ready, now},
};

/// How long a status waits for a cluster that has yet to report.
const PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Status(pub(crate) Arc<Hub>);

impl Reconciler for Status {
    type Key = Key;
    type Error = ReconcileError;

    async fn reconcile(&self, key: &Key) -> Result<Requeue, ReconcileError> {
        let hub = &self.0;
        let Some(binding) = hub.caches.bindings.get(key).filter(|binding| !binding.metadata.is_deleting()) else {
            hub.progress.forget(key);
            return Ok(Requeue::Never);
        };
        let rendering = match hub.runs(Controller::Binding) {
            true => hub.progress.rendering(&binding),
            false => Some(Rendering { is_current: true, ..Default::default() }),
        };
        // Without it, a Work that can't be rendered would look applied. The binding controller calls when it has one.
        let Some(rendering) = rendering else { return Ok(Requeue::Never) };
        let outcome = hub.progress.outcome(&binding).filter(|_| hub.schedules(&binding));
        let summary = self.summarize(key, &binding, &rendering);

        let is_waiting =
            summary.awaits_reports || !rendering.is_current || (hub.schedules(&binding) && outcome.is_none());
        if let Some(since) = hub.progress.waiting_since(key, is_waiting)
            && since.elapsed() < PATIENCE
        {
            return Ok(Requeue::After(PATIENCE.saturating_sub(since.elapsed())));
        }

        let mut status = binding.status.clone().unwrap_or_default();
        if let Some(outcome) = outcome {
            outcome.record(&binding, &mut status, now());
        }
        if hub.runs(Controller::BindingStatus) {
            summary.record(&mut status, now());
        }
        let is_scheduled = binding.spec.placement.is_none()
            || !binding.spec.clusters.is_empty()
            || status.scheduler_observed_generation >= binding.metadata.generation.unwrap_or_default();
        let is_settled = summary.is_settled && rendering.is_current && !rendering.is_rolling && is_scheduled;
        let (stored, aggregated) =
            futures::join!(self.store(&binding, status), self.aggregate(&binding, &summary, is_settled));
        stored.and(aggregated).map(|()| Requeue::Never).inspect_err(|error| {
            if !error.is_transient() {
                self.events(&binding).warn(
                    &Audience::of_binding(&binding),
                    "AggregateStatusFailed",
                    &format!("Its status is out of date: {error}"),
                );
            }
        })
    }
}

impl Status {
    fn events(&self, binding: &ResourceBinding) -> crate::events::Events {
        self.0
            .events
            .by_scope(binding, ["resource-binding-status-controller", "cluster-resource-binding-status-controller"])
    }

    fn summarize(&self, key: &Key, binding: &ResourceBinding, rendering: &Rendering) -> BindingSummary {
        let (hub, works) = (&self.0, self.0.works_of(key, Some(binding)));
        let source = |cluster, is_target| ClusterReport {
            cluster,
            is_target,
            is_ready: hub.cluster(cluster).is_some_and(|cluster| is_ready(&cluster)),
            work: None,
            failure: rendering.failures.iter().find(|(failed, _)| failed == cluster).map(|(_, cause)| cause.as_str()),
            is_held: rendering.held.iter().any(|held| held == cluster),
        };
        let targets = binding::targets(&binding.spec)
            .into_iter()
            .map(|target| (target.name.as_str(), source(&target.name, true)));
        let mut sources: std::collections::BTreeMap<&str, ClusterReport> = targets.collect();
        for work in works.iter().filter(|work| !work.metadata.is_deleting()) {
            if let Some(cluster) = work.metadata.namespace.as_deref().and_then(cluster_of) {
                sources.entry(cluster).or_insert_with(|| source(cluster, false)).work = Some(work);
            }
        }
        status::summarize(&sources.into_values().collect::<Vec<_>>())
    }

    async fn store(&self, binding: &ResourceBinding, status: BindingStatus) -> Result<(), ReconcileError> {
        let old = binding.status.clone().unwrap_or_default();
        if status == old {
            return Ok(());
        }
        self.0.caches.bindings.store(&Key::of(binding)).replace_status(&binding.metadata, &status).await?;
        if status.conditions.is_true(FULLY_APPLIED) && !old.conditions.is_true(FULLY_APPLIED) {
            self.events(binding).announce(
                &Audience::of_binding(binding),
                "AggregateStatusSucceed",
                "Every target cluster has its copy.",
            );
        }
        Ok(())
    }

    async fn aggregate(
        &self,
        binding: &ResourceBinding,
        summary: &BindingSummary,
        is_settled: bool,
    ) -> Result<(), ReconcileError> {
        let (hub, id) = (&self.0, ObjectId::from(&binding.spec.resource));
        let key = index::key_of_object(&id);
        let Some(store) = hub.templates.store(&id.gvk).filter(|_| hub.runs(Controller::BindingStatus)) else {
            return Ok(());
        };
        let Some(mut template) = store.get(&key).map(|cached| cached.object.parse::<Value>()).transpose()? else {
            return Ok(());
        };
        if is_deleting(&template) || ![template.uid(), ""].contains(&binding.spec.resource.uid.as_str()) {
            return Ok(());
        }
        let asked = binding.metadata.annotation(annotation::DUPLICATED_STATUS).and_then(|text| text.parse().ok());
        let settled = is_settled && binding::is_current(binding, &template, &claim::fingerprint(&template));
        let is_released = settled && binding.spec.placement.is_some() && Claim::read(&binding.metadata).is_none();
        let credited = is_released.then(|| summary.items_at_generation(template.generation()));
        let reports = Reports {
            items: credited.as_ref().unwrap_or(&summary.items),
            settled,
            counting: if schedule::is_divided(&binding.spec) {
                DuplicatedStatus::Sum
            } else {
                asked.unwrap_or(hub.options.duplicated_status)
            },
        };
        let status = hub.interpreter.aggregate_status(&template, &reports).await?;
        let Some(status) = status.filter(|status| !status::has_status(&template, status)) else { return Ok(()) };
        template.map_at(&[]).insert("status".into(), status);
        match store.replace(&key, Part::Status, &template).await {
            // Writing it to the object itself would count as an edit, and so rewrite every copy.
            Err(error) if error.is_not_found() && store.api().get(&key).await?.is_some() => {
                let message =
                    format!("Its status can't be written: enable the status subresource in the CRD of {}.", id.gvk);
                self.events(binding).warn(&Audience::of_binding(binding), "AggregateStatusFailed", &message);
            }
            Err(error) if !error.is_conflict() && !error.is_not_found() => {
                return Err(ReconcileError::Failed(copy::redact(&template, &error.to_string())));
            }
            outcome => drop(outcome?),
        }
        Ok(())
    }
}
