//! Sets a pull member's Ready condition to Unknown when its agent stops renewing its Lease.
//!
//! The time without a renewal is measured on this process's monotonic clock, and only while the watch of Leases works.
//! So neither a member's wrong clock nor an outage of the hub makes a running agent look dead.

use std::{sync::Arc, time::Duration};

use dashmap::DashMap;
use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::MicroTime};
use keelson_api::{
    cluster::{Cluster, READY, SyncMode},
    keys::namespace,
    meta::{Condition, ConditionStatus, Time},
};
use keelson_core::object::meta::MetaExt;
use keelson_runtime::{
    Key, Object,
    api::{self, Part},
    cache::{CacheOptions, Indexed, Selection, Store, unindexed},
    controller::{Controller, Requeue, Watches},
};
use tokio::time::Instant;

use crate::{
    ClusterTiming, Controller as OptionalController, Options,
    wiring::{Context, ManagedController},
};

/// A Lease's `renewTime`. It is only ever compared with its own earlier value.
type Renewal = Option<MicroTime>;

/// The values whose change shows that an agent is running.
#[derive(PartialEq)]
struct Heartbeat {
    cluster_uid: String,
    renewal: Renewal,
    ready: Option<Condition>,
}

pub(super) struct AgentMonitor {
    clusters: Store<Cluster>,
    leases: Store<Renewal>,
    timing: ClusterTiming,
    /// Each pull member's latest heartbeat, and when it was first seen.
    heartbeats: DashMap<Key, (Heartbeat, Instant)>,
}

impl ManagedController for AgentMonitor {
    fn is_enabled(options: &Options) -> bool {
        options.runs(OptionalController::Cluster)
    }

    async fn build(context: &Context) -> Self {
        let selection = Selection { namespace: Some(namespace::CLUSTER.into()), ..Default::default() };
        let renewal = |lease: Object| Ok(lease.parse::<Lease>()?.spec.and_then(|spec| spec.renew_time));
        Self {
            clusters: context.hub.clusters.clone(),
            leases: context.watch::<Lease, _>(&selection, CacheOptions::LARGE, renewal, unindexed).await,
            timing: context.options.clusters.clone(),
            heartbeats: DashMap::new(),
        }
    }
}

impl Controller for AgentMonitor {
    type Key = Key;
    type Error = api::Error;

    fn name(&self) -> &str {
        "agentMonitor"
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        // A Cluster is queued only when it appears, goes or changes mode, since a pull member then requeues itself
        // every monitor period.
        watches.objects(&self.clusters, |_, queue, change| {
            if change.is(|old, new| old.spec.sync_mode != new.spec.sync_mode) {
                queue.add(change.key.clone(), change.priority);
            }
        });
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, api::Error> {
        // The entry is put back only while Leases are watched, so the timer restarts after an outage of the hub.
        let last = self.heartbeats.remove(key).map(|(_, last)| last);
        let Some(cluster) = self.clusters.get(key).filter(|cluster| cluster.spec.sync_mode == SyncMode::Pull) else {
            return Ok(Requeue::Never);
        };
        if self.leases.is_watching() {
            let lease = Key::new(namespace::CLUSTER, key.name());
            let heartbeat = Heartbeat {
                cluster_uid: cluster.metadata.uid().into(),
                renewal: self.leases.get(&lease).as_deref().cloned().flatten(),
                ready: cluster.status.as_ref().and_then(|status| status.conditions.get(READY)).cloned(),
            };
            let since = last.filter(|(last, _)| *last == heartbeat).map_or_else(Instant::now, |(_, since)| since);
            if let Some(unknown) = condition_after(heartbeat.ready.as_ref(), since.elapsed(), &self.timing)
                && let Err(error) = self.set_if_still_silent(&lease, &heartbeat.renewal, &cluster, unknown).await
                && !error.is_conflict()
            {
                return Err(error);
            }
            self.heartbeats.insert(key.clone(), (heartbeat, since));
        }
        Ok(Requeue::After(self.timing.monitor_period))
    }
}

impl AgentMonitor {
    /// Reads the Lease from the API server first, because this process may have been paused and its cache be stale.
    async fn set_if_still_silent(
        &self,
        lease: &Key,
        last: &Renewal,
        old: &Cluster,
        ready: Condition,
    ) -> Result<(), api::Error> {
        if self.leases.fetch(lease).await?.flatten() != *last {
            return Ok(());
        }
        let mut new = old.clone();
        new.status.get_or_insert_default().conditions.set(ready, Time::now());
        self.clusters.update(Part::Status, old, &new).await.map(drop)
    }
}

/// The Ready condition that such a silence calls for, if it is a new one.
fn condition_after(ready: Option<&Condition>, silence: Duration, timing: &ClusterTiming) -> Option<Condition> {
    let (grace, reason, what) = match ready.map(|ready| ready.status) {
        Some(ConditionStatus::Unknown) => return None,
        Some(_) => (timing.monitor_grace, "ClusterStatusUnknown", "has stopped renewing its Lease"),
        None => (timing.startup_grace, "ClusterStatusNeverUpdated", "has never reported"),
    };
    let message = || format!("The agent {what}. Check that it runs in the member, and what its /readyz says.");
    (silence >= grace).then(|| Condition::new(READY, ConditionStatus::Unknown, reason, message()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_that_never_reported_gets_longer_and_unknown_is_said_once() {
        use ConditionStatus::{False, True, Unknown};
        for (status, seconds, reason) in [
            (Some(True), 39, None),
            (Some(True), 40, Some("ClusterStatusUnknown")),
            (Some(False), 40, Some("ClusterStatusUnknown")),
            (None, 59, None),
            (None, 60, Some("ClusterStatusNeverUpdated")),
            (Some(Unknown), 999, None),
        ] {
            let ready = status.map(|status| Condition::new(READY, status, "", ""));
            let condition = condition_after(ready.as_ref(), Duration::from_secs(seconds), &ClusterTiming::default());
            assert_eq!(condition.map(|condition| condition.reason).as_deref(), reason, "{status:?} after {seconds} s");
        }
    }
}
