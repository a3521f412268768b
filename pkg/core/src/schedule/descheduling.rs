//! Takes replicas that can't be scheduled in their cluster back, so that they can be placed in another.

use std::{collections::BTreeMap, time::Duration};

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{
    keys::annotation,
    meta::Time,
    work::{ResourceBinding, SCHEDULED, TargetCluster},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{moves, strategy::Strategy};
use crate::{
    binding,
    object::{ObjectExt, meta::MetaExt, packing},
    status::ClusterItems,
};

/// How long a cluster gets no further replica of a workload. An estimate sees neither volumes nor pod affinity, so it may
/// find room there all along.
const AVOIDED_FOR: SignedDuration = SignedDuration::from_hours(1);

/// How many pods of this Deployment have been unschedulable for longer than `threshold`?
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnschedulableQuestion {
    pub namespace: String,
    pub name: String,
    pub threshold: Duration,
}

pub fn is_unschedulable(pod: &Value, threshold: Duration, now: Timestamp) -> bool {
    let Some(scheduled) = pod["status"].find_condition("PodScheduled") else { return false };
    let since = scheduled.str_at(&["lastTransitionTime"]).parse::<Timestamp>();
    !pod.is_deleting()
        && scheduled["status"] == "False"
        && scheduled["reason"] == "Unschedulable"
        && since.is_ok_and(|since| now.duration_since(since).as_secs_f64() > threshold.as_secs_f64())
}

/// The targets that have fewer ready replicas than their share, each with the difference. There are none unless the
/// binding is a Deployment's, is divided by capacity, and is otherwise at rest.
pub fn shortfalls(binding: &ResourceBinding) -> Vec<TargetCluster> {
    let spec = &binding.spec;
    let is_movable = spec.resource.api_version == "apps/v1"
        && spec.resource.kind == "Deployment"
        && matches!(Strategy::of(spec), Strategy::ByCapacity(_))
        && spec.graceful_eviction_tasks.is_empty()
        && moves::origins(&binding.metadata).is_empty()
        && !binding::has_frozen_copy(spec);
    if !is_movable || !binding.status.as_ref().is_some_and(|it| it.conditions.is_true(SCHEDULED)) {
        return Vec::new();
    }
    let reports = ClusterItems::of(Some(binding));
    let shortfall = |target: &TargetCluster| {
        let reported = reports.get(&target.name).and_then(|report| report.status.as_ref()?.parse::<Value>().ok());
        if reported.is_none() && !reports.has_all_counts() {
            return None;
        }
        let ready = reported.unwrap_or_default().count_at(&["readyReplicas"]);
        Some(TargetCluster { name: target.name.clone(), replicas: target.replicas - ready })
    };
    spec.clusters.iter().filter_map(shortfall).filter(|short| short.replicas > 0).collect()
}

/// Lowers each share by its `unschedulable` replicas, but not below its ready ones. Returns what was taken.
pub fn take_back(binding: &mut ResourceBinding, unschedulable: &[TargetCluster], now: Time) -> Vec<TargetCluster> {
    let mut taken = shortfalls(binding);
    for short in &mut taken {
        let reported = unschedulable.iter().find(|it| it.name == short.name);
        short.replicas = short.replicas.min(reported.map_or(0, |it| it.replicas));
    }
    taken.retain(|it| it.replicas > 0);
    let mut avoided = avoided(&binding.metadata, now);
    for target in &mut binding.spec.clusters {
        if let Some(stuck) = taken.iter().find(|it| it.name == target.name) {
            target.replicas -= stuck.replicas;
            avoided.insert(target.name.clone(), now);
        }
    }
    if !taken.is_empty() {
        set_avoided(&mut binding.metadata, &avoided);
    }
    taken
}

/// The clusters that get no further replica for now, each with the time at which some were taken from it.
pub fn avoided(binding: &ObjectMeta, now: Time) -> BTreeMap<String, Time> {
    let recorded = binding.annotation(annotation::DESCHEDULED_FROM).and_then(packing::read);
    let mut avoided: BTreeMap<String, Time> = recorded.unwrap_or_default();
    avoided.retain(|_, since| now.timestamp().duration_since(since.timestamp()) < AVOIDED_FOR);
    avoided
}

fn set_avoided(binding: &mut ObjectMeta, avoided: &BTreeMap<String, Time>) {
    binding.set_annotation(annotation::DESCHEDULED_FROM, packing::pack_if_long(avoided).as_deref());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_thousand_avoided_clusters_fit_in_an_annotation() {
        let now = Time::from(Timestamp::from_second(1_800_000_000).unwrap());
        for (count, is_plain) in [(500, true), (10_000, false)] {
            let clusters = (0..count).map(|number| (format!("store-{number:05}-europe-west"), now)).collect();
            let mut binding = ObjectMeta::default();
            set_avoided(&mut binding, &clusters);
            let text = binding.annotation(annotation::DESCHEDULED_FROM).unwrap();
            assert!(text.starts_with('{') == is_plain && text.len() < 50 << 10, "{} bytes", text.len());
            assert_eq!(avoided(&binding, now), clusters);
        }
    }
}
