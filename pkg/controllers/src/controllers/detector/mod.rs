//! The resource detector: gives each template its policy's claim, and its binding.

mod autoscaler_warning;
mod outranked;
mod watches;

use std::{sync::Arc, time::Instant};

use keelson_core::object::ObjectId;
use keelson_propagation::{
    Changes, Error, HubWriter,
    binding::{binding, failure_events},
    claim::{Claimed, claim},
    skipped,
};
use keelson_runtime::{
    cache::Indexed,
    controller::{Controller, ReconcileFailure, Requeue, Watches},
    metrics::{Counters, Timers, result_label},
    queue::Lane,
};
use keelson_state::{HubState, events::Event, key_of};

use self::outranked::OutrankedWarnings;
use crate::{
    Controller as OptionalController,
    queueing::template_size,
    wiring::{Context, ManagedController},
    writer::Writer,
};

pub(super) struct Detector {
    hub: Arc<HubState>,
    writer: Writer,
    workers: usize,
    /// False if the HPA marker runs, which removes the cause of that warning.
    warns_of_autoscalers: bool,
    outranked: OutrankedWarnings,
    match_duration: Timers,
    apply_duration: Timers,
    apply_attempts: Counters,
    preemptions: Counters,
}

impl ManagedController for Detector {
    async fn build(Context { hub, writer, options, metrics, .. }: &Context) -> Self {
        Self {
            hub: hub.clone(),
            writer: writer.clone(),
            workers: options.concurrency.templates,
            warns_of_autoscalers: !options.runs(OptionalController::HpaScaleTargetMarker),
            outranked: OutrankedWarnings::default(),
            match_duration: metrics.timer("resource_match_policy_duration_seconds", "Time to find a template's policy"),
            apply_duration: metrics
                .timer("resource_apply_policy_duration_seconds", "Time to update a template's binding"),
            apply_attempts: metrics.counter("policy_apply_attempts", "Times that a policy was applied to a template"),
            preemptions: metrics.counter("policy_preemption", "Claims taken from another policy"),
        }
    }
}

impl Controller for Detector {
    type Key = ObjectId;
    type Error = Error;

    fn name(&self) -> &str {
        "detector"
    }

    fn workers(&self) -> usize {
        self.workers
    }

    /// Each kind has its own workers, so that a slow interpreter webhook holds up no other kind.
    fn lane(&self, id: &ObjectId) -> Lane {
        Lane::new(&id.gvk.kind, &id.namespace).weighing(template_size(&self.hub, id))
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        self.watch_inputs(watches);
    }

    async fn reconcile(&self, id: &ObjectId) -> Result<Requeue, Error> {
        let started = Instant::now();
        let claimed = claim(&*self.hub, id);
        if claimed.is_err()
            && let Some(event) = self.unreadable_event(id)
        {
            self.writer.record(&event);
            return Ok(Requeue::Never);
        }
        let Some((mut claimed, marks)) = claimed? else {
            skipped::warnings(&*self.hub, id)?.iter().for_each(|event| self.writer.record(event));
            return Ok(Requeue::Never);
        };
        self.match_duration.observe(&[], started.elapsed());
        for lost in claimed.outranked.iter().filter(|lost| self.outranked.is_worth_reporting(lost)) {
            self.writer.record(&lost.event);
        }
        if let Err(error) = self.mark_and_bind(id, &mut claimed, marks).await {
            let error = error.redacted(&claimed.template);
            if !error.is_transient() {
                failure_events(&claimed.template, &error).iter().for_each(|event| self.writer.record(event));
            }
            return Err(error);
        }
        Ok(Requeue::Never)
    }
}

impl Detector {
    fn unreadable_event(&self, id: &ObjectId) -> Option<Event> {
        self.hub.templates.store(&id.gvk)?.get(&key_of(id))?.unreadable_event(id)
    }

    async fn mark_and_bind(&self, id: &ObjectId, claimed: &mut Claimed, marks: Changes) -> Result<(), Error> {
        let marked = self.writer.apply(marks).await;
        if claimed.preempts {
            self.preemptions.increment(&[result_label(&marked)]);
        }
        claimed.update_from(marked?);

        let started = Instant::now();
        let bound = async { self.writer.apply(binding(&*self.hub, claimed).await?).await }.await;
        if claimed.policy.is_some() {
            self.apply_duration.observe(&[result_label(&bound)], started.elapsed());
            self.apply_attempts.increment(&[result_label(&bound)]);
        }
        bound?;
        if self.warns_of_autoscalers {
            let warnings = autoscaler_warning::warnings(&*self.hub, id, &claimed.template).await?;
            warnings.iter().for_each(|event| self.writer.record(event));
        }
        Ok(())
    }
}
