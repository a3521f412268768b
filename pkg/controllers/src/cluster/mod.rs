//! The hub's side of a cluster: its finalizer, defaults, health taints and execution namespace, and its removal.

pub(crate) mod gauges;
pub(crate) mod monitor;
mod removal;

use std::sync::Arc;

use dashmap::DashMap;
use keelson_api::{
    cluster::{Cluster, READY},
    keys::{finalizer, label, taint},
    meta::{ConditionStatus, Taint, TaintEffect},
};
use keelson_core::{
    admission::{defaults, validation},
    object::{
        meta::MetaExt,
        names::{ClusterName, execution_namespace},
    },
};
use keelson_runtime::{
    api::Part,
    queue::{ReconcileFailure, Reconciler, Requeue},
};
use serde_json::json;

use crate::{
    error::ReconcileError,
    events::{Audience, Events, reference},
    hub::{Hub, is_deleting, now},
};

pub(crate) struct Clusters {
    hub: Arc<Hub>,
    events: Events,
    removals: DashMap<String, removal::Headway>,
}

impl Reconciler for Clusters {
    type Key = String;
    type Error = ReconcileError;

    async fn reconcile(&self, name: &String) -> Result<Requeue, ReconcileError> {
        let cluster = self.hub.cluster(name);
        if let Some(cluster) = cluster.as_ref().filter(|cluster| cluster.metadata.is_deleting()) {
            return self.remove(name, cluster).await;
        }
        self.removals.remove(name);
        let Some(cluster) = cluster else { return self.release_stranded(name).await };
        let audience = Audience::of(reference::<Cluster>(&cluster.metadata));
        if let Err(invalid) = name.parse::<ClusterName>() {
            self.events.warn(
                &audience,
                "CreateExecutionSpaceFailed",
                &format!("{invalid}. Join it under another name."),
            );
            return Ok(Requeue::Never);
        }
        self.admit(&cluster, &audience).await?;
        if self.hub.namespace(&execution_namespace(name)).is_some_and(|namespace| is_deleting(&namespace)) {
            self.release_stranded(name).await?;
            return Ok(Requeue::After(self.hub.options.clusters.removal_patience / 4));
        }
        self.make_namespace(name, &audience).await.map(|()| Requeue::Never)
    }
}

impl Clusters {
    pub(crate) fn new(hub: &Arc<Hub>) -> Self {
        Self { hub: hub.clone(), events: hub.events.by("cluster-controller"), removals: DashMap::new() }
    }

    async fn admit(&self, old: &Cluster, audience: &Audience) -> Result<(), ReconcileError> {
        let mut new = old.clone();
        new.metadata.add_finalizer(finalizer::CLUSTER);
        defaults::cluster_spec(&mut new.spec, now());
        if let Err(invalid) = validation::cluster(&new.spec) {
            self.events.warn(audience, "InvalidCluster", &format!("{invalid}."));
        }
        let news = set_health_taint(&mut new);
        if new == *old {
            return Ok(());
        }
        let outcome =
            self.hub.caches.clusters.update(Part::Main, old, &new).await.map(drop).map_err(ReconcileError::from);
        match (&outcome, news) {
            (Ok(()), Some(news)) => self.events.announce(audience, "TaintClusterSucceed", &news),
            (Err(error), Some(_)) if !error.is_transient() => {
                self.events.warn(audience, "TaintClusterFailed", &error.to_string())
            }
            _ => {}
        }
        outcome
    }

    /// A namespace that is left over from an earlier membership wakes the cluster again when it has gone.
    async fn make_namespace(&self, cluster: &str, audience: &Audience) -> Result<(), ReconcileError> {
        let name = execution_namespace(cluster);
        if self.hub.namespace(&name).is_some() {
            return Ok(());
        }
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {label::SYSTEM: "true"}}});
        let outcome = self.hub.caches.namespaces.create("", &namespace).await.map(drop).map_err(ReconcileError::from);
        match &outcome {
            Ok(()) => self.events.announce(
                audience,
                "CreateExecutionSpaceSucceed",
                &format!("Its Works go in the namespace {name}."),
            ),
            Err(error) if error.is_transient() => {}
            Err(error) => self.events.warn(audience, "CreateExecutionSpaceFailed", &error.to_string()),
        }
        outcome
    }
}

/// Keeps new work away from a cluster that isn't Ready, and says what that changed. A cluster with no Ready condition
/// needs no taint, since it lists no API yet.
fn set_health_taint(cluster: &mut Cluster) -> Option<String> {
    let wanted = match cluster.status.as_ref()?.conditions.get(READY)?.status {
        ConditionStatus::True => None,
        ConditionStatus::False => Some(taint::NOT_READY),
        ConditionStatus::Unknown => Some(taint::UNREACHABLE),
    };
    let is_health_taint = |it: &Taint| {
        it.effect == TaintEffect::NoSchedule && [taint::NOT_READY, taint::UNREACHABLE].contains(&it.key.as_str())
    };
    let taints = &mut cluster.spec.taints;
    if taints.iter().filter(|it| is_health_taint(it)).map(|it| it.key.as_str()).eq(wanted) {
        return None;
    }
    taints.retain(|it| !is_health_taint(it));
    taints.extend(wanted.map(|key| Taint {
        key: key.into(),
        value: String::new(),
        effect: TaintEffect::NoSchedule,
        time_added: Some(now()),
    }));
    Some(wanted.map_or("It is Ready, and takes new work again.".into(), |key| {
        format!("It is tainted {key}, and takes no new work.")
    }))
}
