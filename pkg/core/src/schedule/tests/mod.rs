mod basics;
mod capacity;
mod estimates;
mod groups;
mod properties;
mod spread;

use std::sync::Arc;

use keelson_api::{
    cluster::Cluster,
    meta::{Condition, Time},
    work::{EvictionTask, ReplicaRequirements},
};
use serde_json::{Value, from_value, json};

use super::*;
use crate::object::meta::MetaExt;

fn at(second: i64) -> Time {
    jiff::Timestamp::from_second(second).unwrap().into()
}

fn cluster(name: &str) -> Cluster {
    let apis = json!([{"groupVersion": "apps/v1", "resources": [{"name": "deployments", "kind": "Deployment"}]}]);
    from_value(json!({"metadata": {"name": name}, "spec": {"syncMode": "Push"}, "status": {"apiEnablements": apis}}))
        .unwrap()
}

fn taint(cluster: &mut Cluster, key: &str, effect: &str) {
    cluster.spec.taints.push(from_value(json!({"key": key, "value": "v", "effect": effect})).unwrap());
}

fn terminate(cluster: &mut Cluster) {
    cluster.metadata.deletion_timestamp = from_value(json!(at(1))).unwrap();
}

fn duplicated(names: &[&str]) -> Value {
    json!({"clusterAffinity": {"clusterNames": names}})
}

fn divided(names: &[&str]) -> Value {
    json!({"clusterAffinity": {"clusterNames": names}, "replicaScheduling": {}})
}

fn weighted(weights: &[(&str, i64)]) -> Value {
    let entry = |(name, weight): &(&str, i64)| json!({"targetCluster": {"clusterNames": [name]}, "weight": weight});
    json!({"replicaScheduling": {"weightPreference": {"staticWeightList": Vec::from_iter(weights.iter().map(entry))}}})
}

fn dynamic() -> Value {
    json!({"replicaScheduling": {"weightPreference": {"dynamicWeight": "AvailableReplicas"}}})
}

fn aggregated() -> Value {
    json!({"replicaScheduling": {"replicaDivisionPreference": "Aggregated"}})
}

/// Adds the groups `g0`, `g1` and so on.
fn in_groups(mut placement: Value, groups: &[&[&str]]) -> Value {
    let term = |(n, names)| json!({"affinityName": format!("g{n}"), "clusterNames": names});
    placement["clusterAffinities"] = groups.iter().enumerate().map(term).collect();
    placement
}

/// Adds one group, whose further tiers are overflow.
fn in_tiers(placement: Value, tiers: &[&[&str]]) -> Value {
    let mut placement = in_groups(placement, tiers);
    let overflow = placement["clusterAffinities"].as_array_mut().unwrap().split_off(1);
    placement["clusterAffinities"][0]["overflowAffinities"] = overflow.into();
    placement
}

fn spread(mut placement: Value, constraints: &[(&str, i64, i64)]) -> Value {
    let constraint = |&(by, min, max)| json!({"spreadByField": by, "minGroups": min, "maxGroups": max});
    placement["spreadConstraints"] = constraints.iter().map(constraint).collect();
    placement
}

/// A Deployment's binding, and the clusters `a`, `b` and `c`.
#[derive(Clone, Debug)]
struct Fixture {
    binding: ResourceBinding,
    clusters: Vec<Cluster>,
    absent: Vec<&'static str>,
    settings: Settings,
    known_room: RoomByCluster,
    /// Whether the status follows each decision.
    reports: bool,
}

impl Fixture {
    fn new(replicas: i32, placement: Value) -> Self {
        let resource = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
        let spec = from_value(json!({"resource": resource, "replicas": replicas, "placement": placement})).unwrap();
        Self {
            binding: ResourceBinding::new("web", spec),
            clusters: ["a", "b", "c"].map(cluster).into(),
            absent: Vec::new(),
            settings: Settings::default(),
            known_room: RoomByCluster::new(),
            reports: true,
        }
    }

    fn placed(replicas: i32, placement: Value) -> Self {
        let mut fixture = Self::new(replicas, placement);
        assert_eq!(fixture.run(), Outcome::Placed);
        fixture
    }

    fn edit(&mut self, placement: Value) -> &mut Self {
        self.binding.spec.placement = from_value(placement).unwrap();
        self
    }

    fn scale(&mut self, replicas: i32) -> &mut Self {
        self.binding.spec.replicas = replicas;
        self
    }

    /// Gives each cluster room for so many more pods.
    fn room(&mut self, pods: &[i64]) -> &mut Self {
        for (cluster, pods) in self.clusters.iter_mut().zip(pods) {
            cluster.status.get_or_insert_default().resource_summary =
                from_value(json!({"allocatable": {"pods": pods}})).unwrap();
        }
        self
    }

    fn evict(&mut self, name: &str) -> &mut Self {
        self.binding.spec.clusters.retain(|target| target.name != name);
        self.binding
            .spec
            .graceful_eviction_tasks
            .push(EvictionTask { from_cluster: name.into(), ..Default::default() });
        self
    }

    fn ask_for_reschedule(&mut self) -> &mut Self {
        let last = self.binding.status.as_ref().and_then(|status| status.last_scheduled_time);
        let latest = last.max(self.binding.spec.reschedule_triggered_at).unwrap_or_default();
        self.binding.spec.reschedule_triggered_at = Some(at(latest.timestamp().as_second() + 1));
        self
    }

    fn decide<T>(&self, read: impl FnOnce(Decision) -> T) -> T {
        let infos: Vec<_> = self.clusters.iter().map(|cluster| ClusterInfo::new(Arc::new(cluster.clone()))).collect();
        let fleet = Fleet {
            clusters: infos.iter().collect(),
            absent: self.absent.iter().copied().collect(),
            room: Some(&self.known_room),
            ..Default::default()
        };
        read(schedule(&self.binding, &fleet, self.settings))
    }

    /// Stores a decision as the controllers would, and checks that it then stands, before the status follows and after.
    fn run(&mut self) -> Outcome {
        let decision =
            |fixture: &Self| fixture.decide(|decision| (decision.clusters, decision.annotations, decision.outcome));
        let (clusters, annotations, outcome) = decision(self);
        self.binding.spec.clusters = clusters.clone();
        for (key, value) in annotations {
            self.binding.metadata.set_annotation(key, Some(&value));
        }
        assert_eq!(decision(self).0, clusters, "{self:?}");
        if self.reports {
            let generation = self.binding.metadata.generation.unwrap_or_default() + 1;
            self.binding.metadata.generation = Some(generation);
            let mut status = self.binding.status.clone().unwrap_or_default();
            outcome.record(&self.binding, &mut status, at(generation));
            self.binding.status = Some(status);
            assert_eq!(decision(self), (clusters, Vec::new(), outcome.clone()), "{self:?}");
        }
        outcome
    }

    fn targets(&mut self) -> String {
        self.run();
        let targets = self.binding.spec.clusters.iter().map(|target| format!("{}={}", target.name, target.replicas));
        Vec::from_iter(targets).join(" ")
    }

    fn applied(&self) -> Option<String> {
        self.binding.metadata.annotation(annotation::APPLIED_PLACEMENT).map(Into::into)
    }

    fn failure(&mut self) -> String {
        let outcome = self.run();
        assert!(!outcome.is_success(), "expected a failure, got {outcome:?}");
        outcome.condition().message
    }
}
