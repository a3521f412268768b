//! Turns a pull member's Ready condition Unknown when its agent falls silent.
//!
//! Silence is timed on this process's monotonic clock, and only while the hub can be heard. So neither a member's
//! wrong clock nor an outage of the hub makes a living agent look dead.

use std::{collections::HashMap, sync::Arc, time::Duration};

use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::MicroTime};
use keelson_api::{
    cluster::{Cluster, READY, SyncMode},
    keys::namespace,
    meta::{Condition, ConditionStatus},
};
use keelson_core::object::meta::MetaExt;
use keelson_runtime::{
    Key, Object,
    api::{self, Api, Part},
    cache::{Informer, Selection, Store, unindexed},
};
use tokio::time::{Instant, sleep};

use crate::{
    ClusterTiming,
    hub::{Hub, now},
    member::synced,
};

/// A Lease's `renewTime`. It is only ever compared with its own earlier value.
type Renewal = Option<MicroTime>;

/// Everything that a living agent changes, and when any of it last changed.
struct Pulse {
    signs: (Renewal, Option<Condition>),
    since: Instant,
}

pub(crate) async fn run(hub: Arc<Hub>) {
    let selection = Selection { namespace: Some(namespace::CLUSTER.into()), ..Default::default() };
    let renewal = |lease: Object| Ok(lease.parse::<Lease>()?.spec.and_then(|spec| spec.renew_time));
    let mut informer = Informer::start(Api::of::<Lease>(&hub.connection), selection, renewal, unindexed);
    let (leases, timing) = (synced(&mut informer).await, &hub.options.clusters);
    let mut pulses = HashMap::<String, Pulse>::new();
    loop {
        let mut earlier = std::mem::take(&mut pulses);
        let clusters = if leases.is_current() { hub.caches.clusters.all() } else { Vec::new() };
        for (key, cluster) in clusters.iter().filter(|(_, cluster)| cluster.spec.sync_mode == SyncMode::Pull) {
            let (uid, lease) = (cluster.metadata.uid(), Key::new(namespace::CLUSTER, key.name()));
            let ready = cluster.status.as_ref().and_then(|status| status.conditions.get(READY));
            let signs = (leases.get(&lease).as_deref().cloned().flatten(), ready.cloned());
            let unchanged = earlier.remove(uid).filter(|pulse| pulse.signs == signs);
            let pulse = unchanged.unwrap_or_else(|| Pulse { signs, since: Instant::now() });
            if let Some(verdict) = verdict(ready, pulse.since.elapsed(), timing) {
                match declare(&hub, &leases, (&lease, &pulse.signs.0), cluster, verdict).await {
                    Ok(()) => {}
                    Err(error) if error.is_conflict() => {}
                    Err(error) => {
                        tracing::warn!(cluster = key.name(), "cannot check on a silent agent: {error}");
                        continue;
                    }
                }
            }
            pulses.insert(uid.into(), pulse);
        }
        sleep(timing.monitor_period).await;
    }
}

/// The Ready condition that such a silence calls for, if it is a new one.
fn verdict(ready: Option<&Condition>, silence: Duration, timing: &ClusterTiming) -> Option<Condition> {
    let (grace, reason, what) = match ready.map(|ready| ready.status) {
        Some(ConditionStatus::Unknown) => return None,
        Some(_) => (timing.monitor_grace, "ClusterStatusUnknown", "has stopped renewing its Lease"),
        None => (timing.startup_grace, "ClusterStatusNeverUpdated", "has never reported"),
    };
    let message = || format!("The agent {what}. Check that it runs in the member, and what its /readyz says.");
    (silence >= grace).then(|| Condition::new(READY, ConditionStatus::Unknown, reason, message()))
}

/// The cache's word is not enough: this process may have been the one that stood still.
async fn declare(
    hub: &Hub,
    leases: &Store<Renewal>,
    (lease, last): (&Key, &Renewal),
    old: &Cluster,
    verdict: Condition,
) -> Result<(), api::Error> {
    if leases.fetch(lease).await?.flatten() != *last {
        return Ok(());
    }
    let mut new = old.clone();
    new.status.get_or_insert_default().conditions.set(verdict, now());
    hub.caches.clusters.update(Part::Status, old, &new).await.map(drop)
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
            let verdict = verdict(ready.as_ref(), Duration::from_secs(seconds), &ClusterTiming::default());
            assert_eq!(verdict.map(|it| it.reason).as_deref(), reason, "{status:?} after {seconds} s");
        }
    }
}
