//! Failover: two controllers open eviction tasks, one ends them, and one turns conditions into taints.
//!
//! A binding that has no task, no application failover and no tainted cluster is never queued.

mod application;
mod graceful;
mod metrics;
mod no_execute;
mod taint_policy;

use std::sync::Arc;

use futures::future::OptionFuture;
use jiff::Timestamp;
use keelson_api::{policy::PropagationSpec, work::ResourceBinding};
use keelson_core::{
    failover::{self, ClusterCopies, ClusterCopy, EvictionCause},
    object::{meta::MetaExt, names::cluster_of},
    schedule::Outcome,
};
use keelson_runtime::{
    Key,
    api::Part,
    queue::{Lane, Queue, ReconcileFailure, Requeue},
};

pub(crate) use self::metrics::EvictionMetrics;
use crate::{
    Controller, Options,
    error::ReconcileError,
    events::{Audience, Events},
    hub::Hub,
    scheduler,
};

const SUCCEEDED: &str = "EvictWorkloadFromClusterSucceed";
const FAILED: &str = "EvictWorkloadFromClusterFailed";

/// As in Karmada, the Failover gate governs only what follows from taints. A policy asks for the rest itself.
pub(crate) async fn run(hub: Arc<Hub>) {
    let has_taint_policies = hub.options.failover.enabled && hub.runs(Controller::ClusterTaintPolicy);
    futures::join!(
        OptionFuture::from(evicts_for_taints(&hub.options).then(|| no_execute::run(&hub))),
        OptionFuture::from(hub.runs(Controller::ApplicationFailover).then(|| application::run(&hub))),
        OptionFuture::from(hub.runs(Controller::GracefulEviction).then(|| graceful::run(&hub))),
        OptionFuture::from(has_taint_policies.then(|| taint_policy::run(&hub))),
        std::future::pending::<()>(),
    );
}

fn evicts_for_taints(options: &Options) -> bool {
    options.failover.enabled
        && options.failover.no_execute_eviction
        && options.controllers.contains(&Controller::Cluster)
}

/// One sentence for each of a policy's failover settings that this manager won't act on.
pub(crate) fn idle_settings(spec: &PropagationSpec, options: &Options) -> Vec<String> {
    let asked = spec.failover.clone().unwrap_or_default();
    let preserved = [
        asked.application.as_ref().and_then(|it| it.state_preservation.as_ref()),
        asked.cluster.as_ref().and_then(|it| it.state_preservation.as_ref()),
    ];
    let rules: Vec<_> = preserved.into_iter().flatten().flat_map(|it| it.rules.clone()).collect();
    let needs = [
        (
            asked.cluster.is_some() && !evicts_for_taints(options),
            "spec.failover.cluster",
            "--feature-gates=Failover=true and --enable-no-execute-taint-eviction",
        ),
        (
            asked.application.is_some() && !options.controllers.contains(&Controller::ApplicationFailover),
            "spec.failover.application",
            "applicationFailover among its --controllers",
        ),
        (
            !rules.is_empty() && !options.failover.state_injection,
            "statePreservation",
            "--feature-gates=StatefulFailoverInjection=true",
        ),
    ];
    let unmet = needs.into_iter().filter(|(is_unmet, ..)| *is_unmet);
    unmet
        .map(|(_, field, flags)| format!("{field} has no effect until the manager runs with {flags}."))
        .chain(failover::unreadable_rules(&rules).filter(|_| options.failover.state_injection))
        .collect()
}

fn queue(hub: &Hub, name: &str) -> Queue<Key> {
    Queue::new(name, hub.options.backoff, &hub.metrics.queues, |key: &Key| Lane::new("", key.namespace()))
}

fn living_binding(hub: &Hub, key: &Key) -> Option<Arc<ResourceBinding>> {
    hub.caches.bindings.get(key).filter(|binding| !binding.metadata.is_deleting())
}

fn at(moment: Option<Timestamp>) -> Requeue {
    let delay = |moment| Timestamp::now().duration_until(moment).try_into().unwrap_or_default();
    moment.map(delay).map_or(Requeue::Never, Requeue::After)
}

/// The clusters that a binding targets or is being evicted from.
fn sites(hub: &Hub, binding: &ResourceBinding) -> ClusterCopies {
    let (spec, mut works) = (&binding.spec, hub.works_of(&Key::of(binding), Some(binding)));
    works.retain(|work| !work.metadata.is_deleting());
    let site = |name: &String| {
        let work = works.iter().find(|work| work.metadata.namespace.as_deref().and_then(cluster_of) == Some(name));
        (name.clone(), ClusterCopy { cluster: hub.cluster(name), work: work.cloned() })
    };
    let leaving = spec.graceful_eviction_tasks.iter().map(|task| &task.from_cluster);
    spec.clusters.iter().map(|target| &target.name).chain(leaving).map(site).collect()
}

/// An edit of a binding, with the scheduler's answer to it, so that one write stores both.
struct Edit<'a> {
    old: &'a ResourceBinding,
    new: ResourceBinding,
    outcome: Option<Outcome>,
}

impl<'a> Edit<'a> {
    fn schedule(hub: &Hub, old: &'a ResourceBinding, mut new: ResourceBinding) -> Self {
        let outcome = (new.spec != old.spec && hub.schedules(&new)).then(|| scheduler::decide(hub, &mut new));
        Self { old, new, outcome }
    }

    async fn store(self, hub: &Hub, events: &Events) -> Result<Option<Arc<ResourceBinding>>, ReconcileError> {
        let stored = hub.caches.bindings.store(&Key::of(self.old)).update(Part::Main, self.old, &self.new).await;
        let stored = stored.map_err(ReconcileError::from).inspect_err(|error| {
            if !error.is_transient() {
                events.warn(&Audience::of_binding(self.old), FAILED, &format!("Its binding was not stored: {error}"));
            }
        })?;
        if let Some((stored, outcome)) = stored.as_ref().zip(self.outcome) {
            scheduler::conclude(hub, Some(self.old), stored, outcome);
        }
        Ok(stored)
    }
}

/// Opens a task for each cluster in `leaving`.
async fn evict(
    hub: &Hub,
    binding: &ResourceBinding,
    leaving: &[String],
    cause: EvictionCause,
) -> Result<(), ReconcileError> {
    let (source, why) = match cause {
        EvictionCause::Taint(_) => ("taint-manager", "has a NoExecute taint that it does not tolerate"),
        EvictionCause::Application => (cause.producer(binding), "has had an unhealthy copy for too long"),
    };
    let (events, audience, sites) = (hub.events.by(source), Audience::of_binding(binding), sites(hub, binding));
    let from: Vec<_> = leaving.iter().filter_map(|name| Some((name.as_str(), sites.get(name)?))).collect();
    let mut new = binding.clone();
    if let Err(fault) = failover::evict(&mut new, &from, cause, hub.options.failover.state_injection, Timestamp::now())
    {
        events.warn(&audience, FAILED, &fault.to_string());
        return Err(ReconcileError::Failed(fault.to_string()));
    }
    Edit::schedule(hub, binding, new).store(hub, &events).await?;
    for cluster in leaving {
        events.announce(&audience, "EvictionStarted", &format!("It is leaving {cluster}, which {why}."));
    }
    Ok(())
}
