//! The CronFederatedHPA controller: sets a template's replicas, or a FederatedHPA's bounds, when a rule's time comes.
//!
//! The target is written before the status, so a crash between the two repeats a write that changes nothing.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use dashmap::DashMap;
use jiff::Timestamp;
use keelson_api::autoscaling::{CronFederatedHPA, CronFederatedHpaStatus, CronRule, FederatedHPA, RuleHistory};
use keelson_core::{
    admission::validation,
    autoscaling::cron::{self, Schedule},
    object::meta::MetaExt,
};
use keelson_propagation::HubWriter;
use keelson_runtime::{
    Key,
    api::{self, Api, Part},
    cache::{Indexed, Store},
    controller::{Controller, Requeue, Watches},
    metrics::{Timers, result_label},
    patch,
};
use keelson_state::{
    HubState,
    events::{Audience, Event},
};
use serde_json::json;

use crate::{
    Controller as OptionalController, Options,
    scale::{Scale, ScaleError},
    wiring::{Context, ManagedController},
    writer::Writer,
};

const EVENT_SOURCE: &str = "cronfederatedhpa-controller";
/// A timer doesn't notice that the clock was set, or that the machine slept.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

pub(super) struct CronFederatedHpaController {
    hub: Arc<HubState>,
    writer: Writer,
    autoscalers: Store<CronFederatedHPA>,
    /// The generation of each whose target has been looked for.
    checked: DashMap<Key, Option<i64>>,
    rule_duration: Timers,
}

impl ManagedController for CronFederatedHpaController {
    fn is_enabled(options: &Options) -> bool {
        options.runs(OptionalController::CronFederatedHpa)
    }

    async fn build(context: &Context) -> Self {
        Self {
            hub: context.hub.clone(),
            writer: context.writer.clone(),
            autoscalers: context.watch_small_kind().await,
            checked: DashMap::new(),
            rule_duration: context
                .metrics
                .timer("cronfederatedhpa_rule_process_duration_seconds", "Time to fire a rule"),
        }
    }
}

impl Controller for CronFederatedHpaController {
    type Key = Key;
    type Error = api::Error;

    fn name(&self) -> &str {
        OptionalController::CronFederatedHpa.name()
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects(&self.autoscalers, |_, queue, change| queue.add(change.key.clone(), change.priority));
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, api::Error> {
        let Some(autoscaler) = self.autoscalers.get(key).filter(|it| !it.metadata.is_deleting()) else {
            self.checked.remove(key);
            return Ok(Requeue::Never);
        };
        let warn = |reason, message: String| {
            let audience = Audience::of_kind::<CronFederatedHPA>(&autoscaler.metadata);
            self.writer.record(&Event::warning(EVENT_SOURCE, audience, reason, message));
        };
        let old = autoscaler.status.clone().unwrap_or_default();
        let validity = validation::cron_autoscaler(&autoscaler.spec);
        if let Err(invalid) = &validity {
            warn("StartRuleFailed", format!("No rule fires, because of {invalid}"));
        }

        let generation = autoscaler.metadata.generation;
        if validity.is_ok() && self.checked.insert(key.clone(), generation) != Some(generation) {
            cron::never_firing(&autoscaler.spec.rules).into_iter().for_each(|it| warn("StartRuleFailed", it));
            if let Err(error) = self.check_target(key, &autoscaler).await
                && !error.is_passing()
            {
                warn("StartRuleFailed", format!("Its rules will have no effect while {error}."));
            }
        }

        let now = Timestamp::now();
        let mut status = CronFederatedHpaStatus::default();
        let mut due = Vec::new();
        for (index, rule) in autoscaler.spec.rules.iter().enumerate() {
            let mut history =
                old.execution_histories.iter().find(|it| it.rule_name == rule.name).cloned().unwrap_or_default();
            let schedule = Schedule::of(rule).ok().filter(|_| validity.is_ok() && !rule.suspend);
            let awaited = schedule.as_ref().zip(history.next_execution_time);
            due.extend(awaited.and_then(|(schedule, awaited)| Some((schedule.due(awaited.timestamp(), now)?, index))));
            history.rule_name.clone_from(&rule.name);
            history.next_execution_time = schedule.and_then(|schedule| schedule.next_after(now)).map(Into::into);
            status.execution_histories.push(history);
        }
        // Of several rules that were missed, the one that was due last must have the last word.
        due.sort();
        let due_rules: Vec<&CronRule> = due.iter().map(|(_, index)| &autoscaler.spec.rules[*index]).collect();
        if let Some(last) = due_rules.last() {
            let started = Instant::now();
            let outcome = self.fire(key, &autoscaler, &due_rules).await?;
            self.rule_duration.observe(&[result_label(&outcome)], started.elapsed());
            if let Err(cause) = &outcome {
                warn("ScaleFailed", format!("The rule {} had no effect: {cause}", last.name));
            }
            for ((time, index), rule) in due.iter().zip(due_rules) {
                cron::record(&mut status.execution_histories[*index], rule, *time, now, outcome.clone());
            }
        }
        if status != old {
            self.autoscalers.replace_status(&autoscaler.metadata, &status).await?;
        }
        Ok(until_next(&status.execution_histories))
    }
}

fn until_next(histories: &[RuleHistory]) -> Requeue {
    let Some(next) = histories.iter().filter_map(|history| history.next_execution_time).min() else {
        return Requeue::Never;
    };
    let wait: Duration = next.timestamp().duration_since(Timestamp::now()).try_into().unwrap_or_default();
    Requeue::After(wait.min(LONGEST_SLEEP))
}

impl CronFederatedHpaController {
    /// A mistyped target would otherwise show only when a rule's time comes.
    async fn check_target(&self, key: &Key, autoscaler: &CronFederatedHPA) -> Result<(), ScaleError> {
        let target = &autoscaler.spec.scale_target_ref;
        if target.kind != "FederatedHPA" {
            return Scale::read(&self.hub, key.namespace(), target).await.map(drop);
        }
        let found = Api::of::<FederatedHPA>(&self.hub.connection).get(&Key::new(key.namespace(), &target.name)).await?;
        found.map(drop).ok_or_else(|| ScaleError::NoAutoscaler(target.name.clone()))
    }

    /// Makes one write for what `rules` come to, in order, so that a stale count never shows. The inner error is the cause
    /// of a failure that trying again would not mend.
    async fn fire(
        &self,
        key: &Key,
        autoscaler: &CronFederatedHPA,
        rules: &[&CronRule],
    ) -> Result<Result<(), String>, api::Error> {
        let target = &autoscaler.spec.scale_target_ref;
        let last = |field: fn(&CronRule) -> Option<i32>| rules.iter().rev().find_map(|rule| field(rule));
        let outcome = if target.kind == "FederatedHPA" {
            let bounds = [last(|rule| rule.target_min_replicas), last(|rule| rule.target_max_replicas)];
            self.set_bounds(&Key::new(key.namespace(), &target.name), bounds).await.map_err(ScaleError::from)
        } else {
            let replicas = last(|rule| rule.target_replicas);
            let scaling = async {
                let scale = Scale::read(&self.hub, key.namespace(), target).await?;
                match replicas.filter(|replicas| *replicas != scale.replicas) {
                    Some(replicas) => scale.set(&self.hub, replicas).await.map(Ok),
                    None => Ok(Ok(())),
                }
            };
            scaling.await
        };
        let is_passing = outcome.as_ref().is_err_and(ScaleError::is_passing);
        match outcome {
            Err(ScaleError::Api(error)) if is_passing => Err(error),
            outcome => Ok(outcome.unwrap_or_else(|error| Err(error.to_string()))),
        }
    }

    async fn set_bounds(&self, key: &Key, [least, most]: [Option<i32>; 2]) -> Result<Result<(), String>, api::Error> {
        let api = Api::of::<FederatedHPA>(&self.hub.connection);
        let Some(stored) = api.get(key).await? else {
            return Ok(Err(ScaleError::NoAutoscaler(key.name().into()).to_string()));
        };
        let FederatedHPA { metadata, spec, .. } = stored.parse()?;
        let least = least.or(spec.min_replicas).unwrap_or(1);
        let most = most.unwrap_or(spec.max_replicas);
        if least > most {
            return Ok(Err(format!("minReplicas would be {least}, above a maxReplicas of {most}")));
        }
        if (Some(least), most) != (spec.min_replicas, spec.max_replicas) {
            let change = json!({"spec": {"minReplicas": least, "maxReplicas": most}});
            api.patch(
                key,
                Part::Main,
                &patch::guarded(change, metadata.resource_version.as_deref().unwrap_or_default()),
            )
            .await?;
        }
        Ok(Ok(()))
    }
}
