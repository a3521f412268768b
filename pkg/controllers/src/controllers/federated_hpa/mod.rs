//! The FederatedHPA controller: scales a template by the metrics of its pods in every member. The scheduler then
//! divides the new count.

mod observer;

use std::{sync::Arc, time::Instant};

use dashmap::DashMap;
use jiff::Timestamp;
use keelson_api::{
    autoscaling::{
        ABLE_TO_SCALE, FederatedHPA, FederatedHpaStatus, SCALING_ACTIVE, SCALING_LIMITED, VALID_METRIC_FOUND,
    },
    meta::{Condition, RawJson, Time},
    work::ResourceBinding,
};
use keelson_core::{
    admission::validation,
    autoscaling::{
        AutoscalerSettings,
        behavior::{self, Decision, History},
        metrics_of, proposal,
    },
    binding,
    object::meta::MetaExt,
    schedule,
};
use keelson_propagation::HubWriter;
use keelson_runtime::{
    Key, api,
    cache::{CacheOptions, IndexKey, Indexed, Selection, Store, typed},
    controller::{Controller, Requeue, Watches},
    metrics::{Timers, result_label},
    queue::Lane,
};
use keelson_state::{
    HubState, HubView,
    events::{Audience, Event},
};

use self::observer::Observer;
use crate::{
    Controller as OptionalController, Options,
    scale::Scale,
    wiring::{Context, ManagedController},
    writer::Writer,
};

const EVENT_SOURCE: &str = "federatedHPA-controller";
/// Each mostly waits for members.
const WORKERS: usize = 16;

pub(super) struct FederatedHpaController {
    hub: Arc<HubState>,
    writer: Writer,
    observer: Observer,
    autoscalers: Store<FederatedHPA>,
    settings: AutoscalerSettings,
    histories: DashMap<Key, History>,
    duration: Timers,
}

/// Why an autoscaler does nothing, as the condition that says so.
type Obstacle = Condition;

fn obstacle(condition: &str, reason: &str, message: impl ToString) -> Obstacle {
    Condition::new(condition, false, reason, message.to_string())
}

fn by_target(autoscaler: &FederatedHPA) -> Vec<IndexKey<FederatedHPA>> {
    let target = &autoscaler.spec.scale_target_ref;
    let group = target.api_version.rsplit_once('/').unwrap_or_default().0;
    vec![IndexKey::new(format!("{} {group} {} {}", Key::of(autoscaler).namespace(), target.kind, target.name))]
}

impl ManagedController for FederatedHpaController {
    fn is_enabled(options: &Options) -> bool {
        options.runs(OptionalController::FederatedHpa)
    }

    async fn build(context: &Context) -> Self {
        Self {
            hub: context.hub.clone(),
            writer: context.writer.clone(),
            observer: Observer::new(context),
            autoscalers: context
                .watch::<FederatedHPA, _>(&Selection::default(), CacheOptions::SMALL, typed, by_target)
                .await,
            settings: context.options.autoscaler,
            histories: DashMap::new(),
            duration: context.metrics.timer("federatedhpa_process_duration_seconds", "Time to evaluate a FederatedHPA"),
        }
    }
}

impl Controller for FederatedHpaController {
    type Key = Key;
    type Error = api::Error;

    fn name(&self) -> &str {
        OptionalController::FederatedHpa.name()
    }

    fn workers(&self) -> usize {
        WORKERS
    }

    fn lane(&self, key: &Key) -> Lane {
        Lane::new("", key.namespace())
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects(&self.autoscalers, |_, queue, change| {
            if change.is(|old, new| old.spec != new.spec) {
                queue.add(change.key.clone(), change.priority);
            }
        });
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, api::Error> {
        let Some(autoscaler) = self.autoscalers.get(key).filter(|it| !it.metadata.is_deleting()) else {
            self.histories.remove(key);
            return Ok(Requeue::Never);
        };
        let started = Instant::now();
        let old = autoscaler.status.clone().unwrap_or_default();
        let mut status = old.clone();
        status.observed_generation = autoscaler.metadata.generation.unwrap_or_default();
        let outcome = self.evaluate(key, &autoscaler, &mut status).await;
        self.duration.observe(&[result_label(&outcome)], started.elapsed());
        if let Err(obstacle) = outcome {
            self.warn(&autoscaler, &obstacle);
            status.conditions.set(obstacle, Time::now());
        }
        if status != old {
            self.autoscalers.replace_status(&autoscaler.metadata, &status).await?;
        }
        Ok(Requeue::After(self.settings.sync_period))
    }
}

impl FederatedHpaController {
    async fn evaluate(
        &self,
        key: &Key,
        autoscaler: &FederatedHPA,
        status: &mut FederatedHpaStatus,
    ) -> Result<(), Obstacle> {
        let spec = &autoscaler.spec;
        validation::autoscaler(spec).map_err(|invalid| obstacle(SCALING_ACTIVE, "InvalidMetricSourceType", invalid))?;
        let scale = Scale::read(&self.hub, key.namespace(), &spec.scale_target_ref).await;
        let scale = scale.map_err(|error| obstacle(ABLE_TO_SCALE, "FailedGetScale", error))?;
        let current = scale.replicas;
        status.current_replicas = current;
        status.desired_replicas = current;
        let rivals = self.autoscalers.find(&by_target(autoscaler));
        if let Some(rival) = rivals.iter().map(|it| Key::of(&**it)).find(|other| other != key) {
            let message = format!("FederatedHPA {} has the same target, so neither scales it.", rival.name());
            return Err(obstacle(SCALING_ACTIVE, "AmbiguousSelector", message));
        }
        if current == 0 {
            return Err(obstacle(SCALING_ACTIVE, "ScalingDisabled", "Its target has been scaled to zero."));
        }

        let bounded = current.clamp(spec.min_replicas.unwrap_or(1), spec.max_replicas);
        let (decision, why) = if bounded == current {
            self.decide_by_metrics(key, autoscaler, &scale, status).await?
        } else {
            let limited = Some(if bounded < current { "TooManyReplicas" } else { "TooFewReplicas" });
            (Decision { replicas: bounded, stabilized: None, limited }, "the count was outside its bounds".into())
        };
        let Decision { replicas, stabilized, limited } = decision;
        status.desired_replicas = replicas;
        let message =
            if limited.is_some() { "A bound or a rate holds the count back." } else { "Nothing holds the count back." };
        status.conditions.set(
            Condition::new(SCALING_LIMITED, limited.is_some(), limited.unwrap_or("DesiredWithinRange"), message),
            Time::now(),
        );
        if replicas == current {
            let message =
                if stabilized.is_some() { "A change waits for its stabilization window." } else { "No change is due." };
            status.conditions.set(
                Condition::new(ABLE_TO_SCALE, true, stabilized.unwrap_or("ReadyForNewScale"), message),
                Time::now(),
            );
            return Ok(());
        }

        match scale.set(&self.hub, replicas).await {
            // The template's status moves often, which says nothing against the decision.
            Err(error) if error.is_passing() => {
                let latest = Scale::read(&self.hub, key.namespace(), &spec.scale_target_ref).await;
                match latest {
                    Ok(latest) if latest.replicas == current => latest.set(&self.hub, replicas).await,
                    _ => Err(error),
                }
            }
            outcome => outcome,
        }
        .map_err(|error| obstacle(ABLE_TO_SCALE, "FailedUpdateScale", error))?;
        let now = Timestamp::now();
        self.histories
            .entry(key.clone())
            .or_insert_with(|| History::new(replicas, now))
            .record_change(replicas - current, now);
        status.last_scale_time = Some(now.into());
        let message = format!("New size: {replicas}; reason: {why}");
        status.conditions.set(Condition::new(ABLE_TO_SCALE, true, "SucceededRescale", &message), now.into());
        self.writer.record(&Event::normal(EVENT_SOURCE, audience(autoscaler), "SuccessfulRescale", message));
        Ok(())
    }

    /// Also returns the reason for a change.
    async fn decide_by_metrics(
        &self,
        key: &Key,
        autoscaler: &FederatedHPA,
        scale: &Scale,
        status: &mut FederatedHpaStatus,
    ) -> Result<(Decision, String), Obstacle> {
        let spec = &autoscaler.spec;
        let current = scale.replicas;
        let binding = self.hub.binding_of(&scale.target);
        let binding =
            binding.ok_or_else(|| obstacle(ABLE_TO_SCALE, "FailedGetBinding", "No policy places its target."))?;
        if binding.spec.clusters.is_empty() {
            return Err(obstacle(ABLE_TO_SCALE, "FailedGetTargetClusters", "Its target is placed in no cluster."));
        }
        let metrics = metrics_of(spec);
        let reports = self.observer.observe(&binding, &spec.scale_target_ref, &metrics, &self.settings).await;
        let copies = if schedule::is_divided(&binding.spec) { 1 } else { reports.len() };
        let proposal =
            proposal::propose(&metrics, &reports, current, copies, behavior::tolerance(spec, &self.settings));
        status.current_metrics = proposal.current_metrics.iter().map(RawJson::from).collect();
        let mut gap = proposal.gap.map(|(source, cause)| {
            obstacle(SCALING_ACTIVE, &format!("FailedGet{source}Metric"), format!("Nothing is scaled down ({cause})."))
        });

        let now = Timestamp::now();
        let mut history = self.histories.entry(key.clone()).or_insert_with(|| History::new(current, now));
        let Some((mut proposed, metric)) = proposal.replicas else {
            history.record_outage(current, now);
            return Err(gap.unwrap_or_else(|| obstacle(SCALING_ACTIVE, "FailedGetResourceMetric", "It has no metric.")));
        };
        // Further replicas would not be placed either, so the load would drive the count to its bound.
        if let Some(cause) = why_unplaced(&binding, current).filter(|_| proposed > current) {
            proposed = current;
            let message = format!("Nothing is scaled up until every replica is placed. {cause}");
            gap = Some(obstacle(SCALING_ACTIVE, "FailedGetTargetClusters", message));
        }
        let decision = history.decide(spec, current, proposed, self.settings.downscale_stabilization, now);
        drop(history);
        gap.iter().for_each(|gap| self.warn(autoscaler, gap));
        let (reason, message) = gap.map_or_else(
            || (VALID_METRIC_FOUND.into(), format!("The count follows {metric}.")),
            |gap| (gap.reason, gap.message),
        );
        status.conditions.set(Condition::new(SCALING_ACTIVE, true, &reason, message), now.into());
        let why = if proposed > current { format!("{metric} above target") } else { "All metrics below target".into() };
        Ok((decision, why))
    }

    fn warn(&self, autoscaler: &FederatedHPA, obstacle: &Obstacle) {
        let reason = match obstacle.reason.as_str() {
            "ScalingDisabled" => return,
            "AmbiguousSelector" => "AmbiguousSelector",
            "InvalidMetricSourceType" => "InvalidMetricSourceType",
            "FailedGetScale" => "FailedGetScale",
            "FailedGetBinding" => "FailedGetBindings",
            "FailedGetTargetClusters" => "FailedGetTargetClusters",
            "FailedUpdateScale" => "FailedRescale",
            "FailedGetResourceMetric" => "FailedGetResourceMetric",
            "FailedGetContainerResourceMetric" => "FailedGetContainerResourceMetric",
            "FailedGetPodsMetric" => "FailedGetPodsMetric",
            _ => "FailedGetObjectMetric",
        };
        self.writer.record(&Event::warning(EVENT_SOURCE, audience(autoscaler), reason, &obstacle.message));
    }
}

/// Why the clusters have been given fewer than the template's `replicas`, if they have.
fn why_unplaced(binding: &ResourceBinding, replicas: i32) -> Option<&str> {
    if binding.spec.replicas < replicas {
        return Some("Its target's last edit has yet to be accepted.");
    }
    let failure = binding::scheduling_failure(binding)?;
    (!schedule::has_all_replicas(&binding.spec)).then_some(&failure.message)
}

fn audience(autoscaler: &FederatedHPA) -> Audience {
    Audience::of_kind::<FederatedHPA>(&autoscaler.metadata)
}
