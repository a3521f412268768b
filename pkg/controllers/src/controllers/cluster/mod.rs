//! The hub's side of a cluster: its finalizer, defaults, health taints and execution namespace, and its removal.

mod removal;

use std::{sync::Arc, time::Duration};

use dashmap::DashMap;
use keelson_api::{
    cluster::{Cluster, READY},
    keys::{finalizer, label, taint},
    meta::{ConditionStatus, Taint, TaintEffect, Time},
};
use keelson_core::{
    admission::{defaults, validation},
    failover,
    object::{
        ObjectExt,
        meta::MetaExt,
        names::{ClusterName, cluster_of, execution_namespace},
    },
};
use keelson_propagation::{Error, HubWriter};
use keelson_runtime::{
    Key,
    api::Part,
    controller::{Controller, ReconcileFailure, Requeue, Watches},
};
use keelson_state::{
    HubState, HubView,
    events::{Audience, Event},
};
use serde_json::json;

use crate::{
    Controller as OptionalController, Options, predicates,
    wiring::{Context, ManagedController},
    writer::Writer,
};

const EVENT_SOURCE: &str = "cluster-controller";

pub(super) struct ClusterController {
    hub: Arc<HubState>,
    writer: Writer,
    workers: usize,
    /// How long a removal may make no progress before the member's remaining objects are abandoned.
    removal_timeout: Duration,
    removals: DashMap<String, removal::RemovalProgress>,
}

impl ManagedController for ClusterController {
    fn is_enabled(options: &Options) -> bool {
        options.runs(OptionalController::Cluster)
    }

    async fn build(context: &Context) -> Self {
        let Context { hub, writer, options, .. } = context;
        Self {
            hub: hub.clone(),
            writer: writer.clone(),
            workers: options.concurrency.clusters,
            removal_timeout: options.clusters.removal_patience,
            removals: DashMap::new(),
        }
    }
}

impl Controller for ClusterController {
    type Key = String;
    type Error = Error;

    fn name(&self) -> &str {
        "cluster"
    }

    fn workers(&self) -> usize {
        self.workers
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects(&self.hub.clusters, |_, queue, change| queue.add(change.key.name().into(), change.priority));
        watches.objects(&self.hub.namespaces, |_, queue, change| {
            queue.add_all(cluster_of(change.key.name()).map(String::from), change.priority);
        });
        watches.changes(&self.hub.works, |this, queue, change| {
            if let Some(cluster) = cluster_of(change.key.namespace())
                && predicates::is_edited(change)
                && this.hub.cluster_unless_deleting(cluster).is_none()
            {
                queue.add(cluster.into(), change.priority);
            }
        });
    }

    async fn reconcile(&self, name: &String) -> Result<Requeue, Error> {
        let cluster = self.hub.cluster(name);
        if let Some(cluster) = cluster.as_ref().filter(|cluster| cluster.metadata.is_deleting()) {
            return self.remove(name, cluster).await;
        }
        self.removals.remove(name);
        let Some(cluster) = cluster else { return self.abandon_stuck_works(name).await };
        let audience = Audience::of_kind::<Cluster>(&cluster.metadata);
        if let Err(invalid) = name.parse::<ClusterName>() {
            self.record_warning(
                &audience,
                "CreateExecutionSpaceFailed",
                &format!("{invalid}. Join it under another name."),
            );
            return Ok(Requeue::Never);
        }
        if !self.hub.settings().evicts_for_taints
            && let Some(message) = failover::ignored_taints(&cluster)
        {
            self.record_warning(&audience, "EvictionDisabled", &message);
        }
        self.update_spec(&cluster, &audience).await?;
        if self.hub.namespace(&execution_namespace(name)).is_some_and(|namespace| namespace.is_deleting()) {
            self.abandon_stuck_works(name).await?;
            return Ok(Requeue::After(self.removal_timeout / 4));
        }
        self.ensure_execution_namespace(name, &audience).await.map(|()| Requeue::Never)
    }
}

impl ClusterController {
    fn record_warning(&self, audience: &Audience, reason: &'static str, message: &str) {
        self.writer.record(&Event::warning(EVENT_SOURCE, audience.clone(), reason, message));
    }

    fn record_normal(&self, audience: &Audience, reason: &'static str, message: &str) {
        self.writer.record(&Event::normal(EVENT_SOURCE, audience.clone(), reason, message));
    }

    /// Adds the finalizer, the defaults and the health taint, and warns if the spec is invalid.
    async fn update_spec(&self, old: &Cluster, audience: &Audience) -> Result<(), Error> {
        let mut new = old.clone();
        new.metadata.add_finalizer(finalizer::CLUSTER);
        defaults::cluster_spec(&mut new.spec, Time::now());
        if let Err(invalid) = validation::cluster(&new.spec) {
            self.record_warning(audience, "InvalidCluster", &format!("{invalid}."));
        }
        let taint_message = set_health_taint(&mut new);
        if new == *old {
            return Ok(());
        }
        let outcome = self.hub.clusters.update(Part::Main, old, &new).await.map(drop).map_err(Error::from);
        match (&outcome, taint_message) {
            (Ok(()), Some(taint_message)) => self.record_normal(audience, "TaintClusterSucceed", &taint_message),
            (Err(error), Some(_)) if !error.is_transient() => {
                self.record_warning(audience, "TaintClusterFailed", &error.to_string())
            }
            _ => {}
        }
        outcome
    }

    /// Creates the execution namespace. If an old one is still terminating, its deletion queues the cluster again.
    async fn ensure_execution_namespace(&self, cluster: &str, audience: &Audience) -> Result<(), Error> {
        let name = execution_namespace(cluster);
        if self.hub.namespace(&name).is_some() {
            return Ok(());
        }
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {label::SYSTEM: "true"}}});
        let outcome = self.hub.namespaces.create(&Key::new("", &name), &namespace).await.map(drop).map_err(Error::from);
        match &outcome {
            Ok(()) => self.record_normal(
                audience,
                "CreateExecutionSpaceSucceed",
                &format!("Its Works go in the namespace {name}."),
            ),
            Err(error) if error.is_transient() => {}
            Err(error) => self.record_warning(audience, "CreateExecutionSpaceFailed", &error.to_string()),
        }
        outcome
    }
}

/// Taints a cluster that isn't Ready, untaints one that is, and returns an event message if that changed anything. A
/// cluster with no Ready condition needs no taint: it lists no API yet, so nothing is scheduled to it.
fn set_health_taint(cluster: &mut Cluster) -> Option<String> {
    let wanted = match cluster.status.as_ref()?.conditions.get(READY)?.status {
        ConditionStatus::True => None,
        ConditionStatus::False => Some(taint::NOT_READY),
        ConditionStatus::Unknown => Some(taint::UNREACHABLE),
    };
    let is_health_taint = |taint: &Taint| {
        taint.effect == TaintEffect::NoSchedule && [taint::NOT_READY, taint::UNREACHABLE].contains(&taint.key.as_str())
    };
    let taints = &mut cluster.spec.taints;
    if taints.iter().filter(|taint| is_health_taint(taint)).map(|taint| taint.key.as_str()).eq(wanted) {
        return None;
    }
    taints.retain(|taint| !is_health_taint(taint));
    taints.extend(wanted.map(|key| Taint {
        key: key.into(),
        value: String::new(),
        effect: TaintEffect::NoSchedule,
        time_added: Some(Time::now()),
    }));
    Some(match wanted {
        Some(key) => format!("It is tainted {key}, and takes no new work."),
        None => "It is Ready, and takes new work again.".into(),
    })
}
