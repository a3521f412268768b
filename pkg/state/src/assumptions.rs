//! Overcommit protection: the replicas that have been placed, and that their clusters may not show yet.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use keelson_api::work::{Health, ResourceBinding};
use keelson_core::{
    cluster::estimate::{Demand, Load},
    object::meta::MetaExt,
    status::ClusterItems,
};
use keelson_runtime::Key;
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

/// Pods that haven't started by then are taken to be counted already, or never to come.
const LIFETIME: Duration = Duration::from_secs(5 * 60);

/// Held from reading the assumed loads until the decision is stored, so that two decisions can't take the same room.
pub type SchedulingTurn = OwnedMutexGuard<()>;

#[derive(Default)]
pub struct Assumptions {
    turn: Arc<tokio::sync::Mutex<()>>,
    by_cluster: Mutex<HashMap<String, HashMap<Key, Assumption>>>,
}

struct Assumption {
    load: Load,
    /// The generation of the binding that added to it last.
    generation: i64,
    since: Instant,
}

impl Assumptions {
    pub async fn take_turn(&self) -> SchedulingTurn {
        self.turn.clone().lock_owned().await
    }

    pub fn loads_in(&self, cluster: &str) -> Vec<Load> {
        let mut by_cluster = self.by_cluster.lock();
        let Some(assumptions) = by_cluster.get_mut(cluster) else { return Vec::new() };
        assumptions.retain(|_, assumption| assumption.since.elapsed() < LIFETIME);
        assumptions.values().map(|assumption| assumption.load.clone()).collect()
    }

    /// Assumes what a stored decision adds to each cluster. What ran there before is in its summary already.
    pub fn record(&self, old: Option<&ResourceBinding>, new: &ResourceBinding) {
        let Some(demand) = Demand::of(&new.spec).map(Arc::new) else { return };
        let before = old.map(units_by_cluster).unwrap_or_default();
        let mut by_cluster = self.by_cluster.lock();
        for (cluster, units) in units_by_cluster(new) {
            let added = units - before.get(cluster).copied().unwrap_or_default();
            if added > 0 {
                let assumptions = by_cluster.entry(cluster.into()).or_default();
                let earlier = assumptions.remove(&Key::of(new)).filter(|it| it.since.elapsed() < LIFETIME);
                let load =
                    Load { demand: demand.clone(), units: added.saturating_add(earlier.map_or(0, |it| it.load.units)) };
                let generation = new.metadata.generation.unwrap_or_default();
                assumptions.insert(Key::of(new), Assumption { load, generation, since: Instant::now() });
            }
        }
    }

    /// Ends the assumptions that a change to a binding has settled: its copy is healthy, or is no longer wanted.
    pub fn release(&self, old: &ResourceBinding, new: Option<&ResourceBinding>) {
        let key = Key::of(old);
        let new = new.filter(|new| !new.metadata.is_deleting());
        let wanted = new.map(units_by_cluster).unwrap_or_default();
        let status = new.and_then(|new| new.status.as_ref());
        let reports = ClusterItems::of(new);
        let mut by_cluster = self.by_cluster.lock();
        for target in &old.spec.clusters {
            let Some(assumptions) = by_cluster.get_mut(&target.name) else { continue };
            let Some(assumption) = assumptions.get_mut(&key) else { continue };
            assumption.load.units = assumption.load.units.min(wanted.get(&*target.name).copied().unwrap_or_default());
            let is_current = status.is_some_and(|status| status.scheduler_observed_generation >= assumption.generation);
            let is_running = is_current
                && reports.get(&target.name).is_some_and(|it| it.applied && it.health == Some(Health::Healthy));
            if is_running || assumption.load.units == 0 {
                assumptions.remove(&key);
            }
        }
    }
}

fn units_by_cluster(binding: &ResourceBinding) -> HashMap<&str, i32> {
    let spec = &binding.spec;
    spec.clusters
        .iter()
        .map(|it| (it.name.as_str(), if spec.components.is_empty() { it.replicas } else { 1 }))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    fn binding(generation: i64, replicas: i32, healthy_at: i64) -> ResourceBinding {
        let resource = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
        let report = json!({"clusterName": "a", "applied": true, "health": "Healthy"});
        from_value(json!({
            "metadata": {"name": "web", "generation": generation},
            "spec": {"resource": resource, "replicas": replicas, "clusters": [{"name": "a", "replicas": replicas}]},
            "status": {"schedulerObservedGeneration": healthy_at, "aggregatedStatus": [report]},
        }))
        .unwrap()
    }

    #[test]
    fn only_an_increase_is_assumed_and_only_until_it_runs() {
        let assumptions = Assumptions::default();
        let change = |old: ResourceBinding, new: ResourceBinding| {
            assumptions.release(&old, Some(&new));
            assumptions.record(Some(&old), &new);
            assumptions.loads_in("a").iter().map(|load| load.units).sum::<i32>()
        };
        assert_eq!(change(binding(1, 4, 1), binding(2, 6, 1)), 2);
        assert_eq!(change(binding(2, 6, 1), binding(3, 9, 1)), 5);
        assert_eq!(change(binding(3, 9, 1), binding(3, 9, 2)), 5);
        assert_eq!(change(binding(3, 9, 2), binding(3, 9, 3)), 0);
        assert_eq!(change(binding(3, 9, 3), binding(4, 10, 3)), 1);
        assumptions.release(&binding(4, 10, 3), None);
        assert_eq!(assumptions.loads_in("a"), []);
    }
}
