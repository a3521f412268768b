//! How many more replicas a cluster has room for, estimated from its status alone.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use keelson_api::{
    cluster::{Cluster, ResourceSummary},
    meta,
    work::{BindingSpec, Component},
};

use crate::{
    cluster::estimate::{Load, UNLIMITED},
    object::quantity::Quantity,
};

const PODS: &str = "pods";
/// The number of pods that a node of a resource model is assumed to hold.
const PODS_PER_NODE: i64 = 110;

/// Amounts by resource: CPU in thousandths, and the others in whole units.
#[derive(Clone, Debug, Default, PartialEq)]
struct Amounts(Vec<(ResourceId, i64)>);

/// A hash of a resource's name. Names are compared several times for each cluster, and numbers compare faster.
#[derive(Clone, Copy, Debug, PartialEq)]
struct ResourceId(u64);

impl ResourceId {
    fn new(name: &str) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::default().hash_one(name))
    }
}

impl Amounts {
    fn get(&self, resource: ResourceId) -> i64 {
        self.0.iter().find(|(known, _)| *known == resource).map_or(0, |&(_, amount)| amount)
    }

    fn take(&mut self, component: &PodRequests, times: i64) {
        let pods = component.count.saturating_mul(times);
        for (resource, free) in &mut self.0 {
            let request = component.requests.iter().find(|request| request.resource == *resource);
            let each = if *resource == ResourceId::new(PODS) { 1 } else { request.map_or(0, |it| it.amount) };
            *free = free.saturating_sub(each.saturating_mul(pods));
        }
    }

    /// How many replicas with these requests fit in these amounts.
    fn replicas_that_fit<'a>(&self, requests: impl Iterator<Item = &'a ResourceRequest>) -> i64 {
        requests.map(|request| self.get(request.resource).max(0) / request.amount).min().unwrap_or(UNLIMITED)
    }
}

/// An amount that can't be read counts as none.
fn amount(name: &str, text: &meta::Quantity) -> i64 {
    let quantity: Quantity = text.0.parse().unwrap_or_default();
    if name == "cpu" { quantity.to_millis() } else { quantity.to_units() }
}

#[derive(Debug, Default)]
pub(super) struct Capacity {
    pods: i64,
    free: Amounts,
    /// For each grade that has nodes: their number, and the least that each has free.
    grades: Option<Vec<(i64, Amounts)>>,
}

impl Capacity {
    pub(super) fn of(cluster: &Cluster) -> Self {
        let Some(summary) = summary(cluster) else { return Self::default() };
        let free = summary.allocatable.iter().map(|(name, all)| {
            let taken = [&summary.allocated, &summary.allocating].into_iter().filter_map(|list| list.get(name));
            (
                ResourceId::new(name),
                taken.fold(amount(name, all), |left, taken| left.saturating_sub(amount(name, taken))),
            )
        });
        let free = Amounts(free.collect());

        let models = &cluster.spec.resource_models;
        let counts = &summary.allocatable_modelings;
        let is_modelled = !models.is_empty() && !counts.is_empty() && counts.iter().all(|nodes| nodes.count >= 0);
        let grades = counts.iter().filter(|nodes| nodes.count > 0).filter_map(|nodes| {
            let ranges = &models.iter().rfind(|model| model.grade == nodes.grade)?.ranges;
            let least = ranges.iter().map(|range| (ResourceId::new(&range.name), amount(&range.name, &range.min)));
            Some((nodes.count, Amounts(least.collect())))
        });
        Self {
            pods: free.get(ResourceId::new(PODS)).clamp(0, UNLIMITED),
            free,
            grades: is_modelled.then(|| grades.collect()),
        }
    }

    /// The totals that are left once these loads run.
    pub(super) fn without(&self, loads: &[Load]) -> Self {
        let mut free = self.free.clone();
        for load in loads {
            load.demand.components.iter().for_each(|it| free.take(&PodRequests::of(it), load.units.into()));
        }
        Self { pods: free.get(ResourceId::new(PODS)).clamp(0, UNLIMITED), free, grades: None }
    }

    pub(super) fn available_replicas(&self, replica: &ReplicaRequests) -> i64 {
        match replica {
            ReplicaRequests::Nothing => UNLIMITED,
            ReplicaRequests::Unknown => self.pods,
            ReplicaRequests::Resources(requests) => self.available_pods(requests),
            ReplicaRequests::Sets(components) => self.available_sets(components),
        }
    }

    fn available_pods(&self, requests: &[ResourceRequest]) -> i64 {
        let Some(grades) = &self.grades else { return self.pods.min(self.free.replicas_that_fit(requests.iter())) };
        let on_nodes = grades.iter().map(|(nodes, each)| {
            let per_node = each.replicas_that_fit(requests.iter().filter(|request| request.is_node_resource));
            nodes.saturating_mul(per_node.min(PODS_PER_NODE))
        });
        self.pods.min(on_nodes.fold(0, i64::saturating_add))
    }

    /// Each component must have room by itself, and the totals must hold them together.
    fn available_sets(&self, components: &[PodRequests]) -> i64 {
        let mut left = self.free.clone();
        components.iter().for_each(|component| left.take(component, 1));
        let together = self
            .free
            .0
            .iter()
            .zip(&left.0)
            .filter_map(|(&(_, free), &(_, left))| free.max(0).checked_div(free.saturating_sub(left)));
        let alone = components.iter().filter_map(|it| self.available_pods(&it.requests).checked_div(it.count));
        together.chain(alone).fold(UNLIMITED, i64::min)
    }
}

fn summary(cluster: &Cluster) -> Option<&ResourceSummary> {
    cluster.status.as_ref()?.resource_summary.as_ref()
}

/// Whether some replica might fit now that did not before.
pub fn has_gained_capacity(old: &Cluster, new: &Cluster) -> bool {
    if summary(old) == summary(new) && old.spec.resource_models == new.spec.resource_models {
        return false;
    }
    let old = Capacity::of(old);
    let new = Capacity::of(new);
    new.grades != old.grades || new.free.0.iter().any(|&(resource, amount)| amount > old.free.get(resource))
}

/// What one replica requests.
pub(super) enum ReplicaRequests {
    /// The object has no replicas, so it fits anywhere.
    Nothing,
    /// The requests are unknown, so a replica takes only a pod slot.
    Unknown,
    Resources(Vec<ResourceRequest>),
    /// The workload is counted in whole sets of these components.
    Sets(Vec<PodRequests>),
}

/// One component's pods.
pub(super) struct PodRequests {
    count: i64,
    requests: Vec<ResourceRequest>,
}

impl PodRequests {
    fn of(component: &Component) -> Self {
        let requests = component.replica_requirements.as_ref().map(|it| parse_requests(&it.resource_request));
        Self { count: component.replicas.max(0).into(), requests: requests.unwrap_or_default() }
    }
}

pub(super) struct ResourceRequest {
    resource: ResourceId,
    /// Always positive.
    amount: i64,
    /// Whether nodes offer this resource. Only such a resource is looked up in the resource models.
    is_node_resource: bool,
}

impl ReplicaRequests {
    pub(super) fn of(spec: &BindingSpec) -> Self {
        if spec.replicas <= 0 && spec.components.is_empty() {
            return Self::Nothing;
        }
        let Some(requirements) = &spec.replica_requirements else { return Self::Unknown };
        Self::Resources(parse_requests(&requirements.resource_request))
    }

    pub(super) fn sets(components: &[Component]) -> Self {
        Self::Sets(components.iter().map(PodRequests::of).collect())
    }
}

fn parse_requests(list: &meta::ResourceList) -> Vec<ResourceRequest> {
    let requests = list.iter().map(|(name, text)| ResourceRequest {
        resource: ResourceId::new(name),
        amount: amount(name, text),
        is_node_resource: matches!(name.as_str(), "cpu" | "memory" | "ephemeral-storage")
            || name.contains('/')
            || ["hugepages-", "attachable-volumes-"].iter().any(|prefix| name.starts_with(prefix)),
    });
    requests.filter(|request| request.amount > 0).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    /// A cluster with 5.5 CPUs, 12Gi and 300 pods free.
    fn cluster(nodes_by_grade: &[i64]) -> Cluster {
        let counts: Vec<_> = (0..).zip(nodes_by_grade).map(|(grade, n)| json!({"grade": grade, "count": n})).collect();
        let summary = json!({
            "allocatable": {"cpu": "8", "memory": "16Gi", "pods": "330"},
            "allocated": {"cpu": "2", "memory": "4Gi", "pods": "20"},
            "allocating": {"cpu": "500m", "pods": "10"},
            "allocatableModelings": counts,
        });
        let mut cluster: Cluster =
            from_value(json!({"metadata": {}, "spec": {"syncMode": "Push"}, "status": {"resourceSummary": summary}}))
                .unwrap();
        crate::admission::defaults::cluster_spec(&mut cluster.spec, meta::Time::default());
        cluster
    }

    fn room(cluster: &Cluster, request: Value) -> i64 {
        let replica_requirements =
            (!request.is_null()).then(|| from_value(json!({"resourceRequest": request})).unwrap());
        Capacity::of(cluster).available_replicas(&ReplicaRequests::of(&BindingSpec {
            replicas: 1,
            replica_requirements,
            ..Default::default()
        }))
    }

    #[test]
    fn room_is_bounded_by_the_scarcest_resource_or_by_the_graded_nodes() {
        for (nodes_by_grade, request, expected) in [
            (&[][..], Value::Null, 300),
            (&[], json!({"cpu": "0"}), 300),
            (&[], json!({"cpu": "1m"}), 300),
            (&[], json!({"cpu": "500m"}), 11),
            (&[], json!({"cpu": "500m", "memory": "5Gi"}), 2),
            (&[], json!({"example.com/gpu": "1"}), 0),
            (&[0, -1], json!({"cpu": "500m"}), 11),
            (&[0, 0], json!({"cpu": "500m"}), 0),
            (&[5, 2, 1], json!({"cpu": "500m"}), 8),
            (&[5, 2, 1], json!({"cpu": "1500m"}), 1),
            (&[5, 2, 1], json!({"cpu": "500m", "ephemeral-storage": "1"}), 0),
            (&[2], json!({}), 220),
            (&[2], Value::Null, 300),
            (&[0, i64::MAX], json!({"cpu": "1m"}), 300),
        ] {
            assert_eq!(room(&cluster(nodes_by_grade), request.clone()), expected, "{nodes_by_grade:?} {request}");
        }
        assert_eq!(room(&Cluster::default(), Value::Null), 0);
    }

    #[test]
    fn only_growth_is_a_gain() {
        let roomy = cluster(&[]);
        let mut busier = cluster(&[]);
        let summary = busier.status.as_mut().unwrap().resource_summary.as_mut().unwrap();
        summary.allocated.insert("cpu".into(), meta::Quantity("3".into()));
        assert!(has_gained_capacity(&busier, &roomy) && has_gained_capacity(&Cluster::default(), &roomy));
        assert!(has_gained_capacity(&cluster(&[1, 0]), &cluster(&[0, 1])));
        assert!(!has_gained_capacity(&roomy, &busier) && !has_gained_capacity(&roomy, &roomy));
    }
}
