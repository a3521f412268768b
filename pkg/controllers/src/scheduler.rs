//! Keeps each binding's clusters in step with its placement and with the fleet.
//!
//! The detector calls [`decide`] before it writes a binding, so this controller mostly finds nothing to change. The
//! Scheduled condition is left to the status controller, which writes it along with the rest.

use std::{sync::Arc, time::Instant};

use keelson_api::{keys::annotation, work::ResourceBinding};
use keelson_core::{
    meta::MetaExt,
    render,
    schedule::{self, Fleet, Outcome, Settings},
};
use keelson_runtime::{
    Key,
    api::Part,
    queue::{Priority, Reconciler, Requeue},
};

use crate::{error::Setback, events::Audience, hub::Hub};

const SCHEDULE_TYPE: (&str, &str) = ("schedule_type", "ReconcileSchedule");

pub(crate) struct Scheduler(pub(crate) Arc<Hub>);

impl Reconciler for Scheduler {
    type Key = Key;
    type Error = Setback;

    async fn reconcile(&self, key: &Key) -> Result<Requeue, Setback> {
        let (hub, started) = (&self.0, Instant::now());
        let is_ours = |binding: &Arc<ResourceBinding>| hub.schedules(binding) && !binding.metadata.is_deleting();
        let Some(old) = hub.caches.bindings.get(key).filter(is_ours) else { return Ok(Requeue::Never) };
        let mut new = ResourceBinding::clone(&old);
        let outcome = decide(hub, &mut new);
        let stored = match new == *old {
            true => None,
            false => hub.caches.bindings.store(key).update(Part::Main, &old, &new).await?,
        };
        hub.metrics.schedule_whole.observe(started, &[result(&outcome), SCHEDULE_TYPE]);
        conclude(hub, Some(&old), stored.as_ref().unwrap_or(&old), outcome);
        Ok(Requeue::Never)
    }
}

/// Puts the decision into `binding`, which the caller then stores.
pub(crate) fn decide(hub: &Hub, binding: &mut ResourceBinding) -> Outcome {
    let (started, clusters) = (Instant::now(), hub.caches.clusters.all());
    let targets = binding.spec.clusters.iter().map(|target| target.name.as_str());
    let fleet = Fleet {
        clusters: clusters.iter().map(|(_, cluster)| &**cluster).collect(),
        absent: targets
            .filter(|name| !clusters.iter().any(|(key, _)| key.name() == *name) && hub.has_execution_namespace(name))
            .collect(),
    };
    let settings = Settings {
        when_no_cluster_fits: hub.options.when_no_cluster_fits,
        propagate_empty_workloads: hub.options.propagate_empty_workloads,
    };
    let decision = schedule::schedule(binding, &fleet, settings);
    binding.spec.clusters = decision.clusters;
    binding.metadata.set_annotation(annotation::APPLIED_PLACEMENT, decision.applied_placement.as_deref());
    hub.metrics.schedule_algorithm.observe(started, &[("schedule_step", "AssignReplicas")]);
    hub.metrics.schedule_attempts.count(&[result(&decision.outcome), SCHEDULE_TYPE]);
    decision.outcome
}

/// Tells of a decision once it is stored.
pub(crate) fn conclude(hub: &Hub, old: Option<&ResourceBinding>, stored: &ResourceBinding, outcome: Outcome) {
    let (events, condition) = (hub.events.by("default-scheduler"), outcome.condition());
    if outcome != Outcome::Placed {
        events.warn(&Audience::of_binding(stored), "ScheduleBindingFailed", &condition.message);
    } else if old.is_none_or(|old| old.spec.clusters != stored.spec.clusters) {
        let shares = stored.spec.clusters.iter().map(|target| match render::is_workload(&stored.spec) {
            true => format!("{} ({})", target.name, target.replicas),
            false => target.name.clone(),
        });
        let message = match shares.collect::<Vec<_>>().join(", ") {
            nowhere if nowhere.is_empty() => "It has no replicas, so it is placed nowhere.".into(),
            shares => format!("Placed on {shares}."),
        };
        events.announce(&Audience::of_binding(stored), "ScheduleBindingSucceed", &message);
    }
    if hub.progress.outcome(stored).as_ref() != Some(&outcome) {
        hub.progress.note_outcome(stored, outcome);
        hub.queues.status.add(Key::of(stored), Priority::Backlog);
    }
}

fn result(outcome: &Outcome) -> (&'static str, &'static str) {
    ("result", if matches!(outcome, Outcome::Placed | Outcome::Held { .. }) { "scheduled" } else { "error" })
}
