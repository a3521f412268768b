//! Keeps a wide binding's status within etcd's limit on an object.
//!
//! Each Work has its cluster's whole report, and the template's status is made from those. Only the binding's
//! `aggregatedStatus` is shortened, and no further than it has to be. Its condition `keelson.dev/Shortened` says how far.

use std::{borrow::Cow, collections::HashMap};

use keelson_api::{
    meta::{Condition, RawJson, Time},
    work::{AggregatedStatusItem, BindingSpec, BindingStatus, Health, ResourceBinding, SHORTENED},
};
use serde_json::Value;

use super::{
    is_rolled_out,
    reason::{HOLDS_UPDATE, UNHEALTHY_REASON},
    unhealthy_reason,
};
use crate::object::size::{MAX_LISTS_BYTES, MAX_STATUS_BYTES, json_bytes};

/// How far a spec may grow past the limit in one write. The next status is shorter by as much.
const SPEC_GROWTH_BYTES: usize = 48 << 10;
/// There is always room to name some of the copies that are not healthy.
const MIN_STATUS_BYTES: usize = 16 << 10;
const MAX_MESSAGE_BYTES: usize = 200;
/// What JSON adds to the text in an entry of `spec.clusters`, and in one of `aggregatedStatus`.
const TARGET_OVERHEAD: usize = 30;
const ITEM_OVERHEAD: usize = 64;
/// The fields of a copy's status by which it is judged, counted and scaled.
const COUNTS: [&str; 7] = [
    "replicas",
    "specReplicas",
    "readyReplicas",
    "updatedReplicas",
    "desiredNumberScheduled",
    "numberReady",
    HOLDS_UPDATE,
];

const COUNTS_ONLY: &str = "CountsOnly";
const HEALTHY_WITHOUT_STATUS: &str = "HealthyWithoutStatus";
const HEALTHY_OMITTED: &str = "HealthyOmitted";
const TRUNCATED: &str = "Truncated";

/// Writes `items` into `status`, in as short a form as is needed.
pub(super) fn record(items: &[AggregatedStatusItem], binding: &ResourceBinding, status: &mut BindingStatus, now: Time) {
    let budget = MAX_LISTS_BYTES.saturating_sub(spec_size(&binding.spec)).clamp(MIN_STATUS_BYTES, MAX_STATUS_BYTES);
    if size(items) <= budget {
        status.aggregated_status = items.to_vec();
        return status.conditions.remove(SHORTENED);
    }
    let (items, reason, what) = shorten(items, budget);
    status.aggregated_status = items;
    let message = format!("{what}, to keep this object small. Each cluster's Work has its whole report.");
    let mut condition = Condition::new(SHORTENED, true, reason, message);
    condition.observed_generation = binding.metadata.generation;
    status.conditions.set(condition, now);
}

/// How many bytes the next write may add to the binding's spec, beside the status that is stored.
pub(crate) fn room_in_spec(binding: &ResourceBinding) -> usize {
    let status_size = binding.status.as_ref().map_or(0, |status| size(&status.aggregated_status));
    (MAX_LISTS_BYTES + SPEC_GROWTH_BYTES).saturating_sub(spec_size(&binding.spec) + status_size)
}

fn spec_size(spec: &BindingSpec) -> usize {
    let targets = spec.clusters.iter().chain(spec.required_by.iter().flat_map(|parent| &parent.clusters));
    let target_bytes: usize = targets.map(|target| target.name.len() + TARGET_OVERHEAD).sum();
    target_bytes + json_bytes(&spec.placement) + json_bytes(&spec.graceful_eviction_tasks)
}

fn shorten(items: &[AggregatedStatusItem], budget: usize) -> (Vec<AggregatedStatusItem>, &'static str, &'static str) {
    let mut items: Vec<_> = items.iter().map(with_counts_only).collect();
    if size(&items) <= budget {
        return (items, COUNTS_ONLY, "Each cluster's status has only its counts");
    }
    items.iter_mut().filter(|item| is_well(item)).for_each(|item| item.status = None);
    if size(&items) <= budget {
        return (items, HEALTHY_WITHOUT_STATUS, "A healthy cluster has no status");
    }
    items.retain(|item| !is_well(item));
    if size(&items) <= budget {
        return (items, HEALTHY_OMITTED, "The healthy clusters are left out");
    }
    // A known fault is worth more than a cluster that has yet to report.
    items.sort_by_key(|item| item.applied_message.is_empty() && item.health != Some(Health::Unhealthy));
    let mut used = 0;
    items.retain(|item| {
        used += size(std::slice::from_ref(item));
        used <= budget
    });
    items.sort_by(|a, b| a.cluster_name.cmp(&b.cluster_name));
    (items, TRUNCATED, "Only some of the clusters that are not healthy are listed")
}

fn size(items: &[AggregatedStatusItem]) -> usize {
    // A message may be full of characters that JSON escapes.
    let message = |item: &AggregatedStatusItem| match item.applied_message.as_str() {
        "" => 0,
        text => Value::from(text).to_string().len() + "appliedMessage".len(),
    };
    let status = |item: &AggregatedStatusItem| item.status.as_ref().map_or(0, |status| status.as_str().len());
    items.iter().map(|item| ITEM_OVERHEAD + item.cluster_name.len() + message(item) + status(item)).sum()
}

fn is_well(item: &AggregatedStatusItem) -> bool {
    item.applied && item.applied_message.is_empty() && is_rolled_out(item)
}

fn with_counts_only(item: &AggregatedStatusItem) -> AggregatedStatusItem {
    let cut = |text: &str| text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)].to_owned();
    let counts = |status: &RawJson| {
        let mut fields: serde_json::Map<String, Value> = status.parse().ok()?;
        fields.retain(|name, value| COUNTS.contains(&name.as_str()) && (value.is_number() || value.is_boolean()));
        if !is_rolled_out(item) {
            fields.insert(UNHEALTHY_REASON.into(), cut(&unhealthy_reason(item)).into());
        }
        (!fields.is_empty()).then(|| RawJson::from(&Value::Object(fields)))
    };
    AggregatedStatusItem {
        cluster_name: item.cluster_name.clone(),
        status: item.status.as_ref().and_then(counts),
        applied: item.applied,
        applied_message: cut(&item.applied_message),
        health: item.health,
    }
}

/// What a binding's status says of each of its clusters, whether it is shortened or not.
pub struct ClusterItems<'a> {
    listed: HashMap<&'a str, &'a AggregatedStatusItem>,
    shortening: Option<&'a str>,
    /// A status that leaves its healthy clusters out says nothing of one that was added after it was written.
    is_current: bool,
}

impl<'a> ClusterItems<'a> {
    pub fn of(binding: Option<&'a ResourceBinding>) -> Self {
        let status = binding.and_then(|binding| binding.status.as_ref());
        let items = status.into_iter().flat_map(|status| &status.aggregated_status);
        let condition = status.and_then(|status| status.conditions.get(SHORTENED));
        Self {
            listed: items.map(|item| (item.cluster_name.as_str(), item)).collect(),
            shortening: condition.map(|it| it.reason.as_str()),
            is_current: condition.zip(binding).is_some_and(|(it, of)| it.observed_generation == of.metadata.generation),
        }
    }

    /// The entry of one of the binding's targets.
    pub fn get(&self, cluster: &str) -> Option<Cow<'a, AggregatedStatusItem>> {
        match self.listed.get(cluster) {
            Some(item) => Some(Cow::Borrowed(item)),
            None if self.shortening == Some(HEALTHY_OMITTED) && self.is_current => {
                let cluster_name = cluster.into();
                let health = Some(Health::Healthy);
                Some(Cow::Owned(AggregatedStatusItem { cluster_name, applied: true, health, ..Default::default() }))
            }
            None => None,
        }
    }

    pub fn listed_clusters(&self) -> impl Iterator<Item = &'a str> {
        self.listed.keys().copied()
    }

    /// Whether an entry that has no counts means that its cluster has reported none.
    pub fn has_all_counts(&self) -> bool {
        self.shortening.is_none_or(|reason| reason == COUNTS_ONLY)
    }

    /// Whether clusters that are not healthy are left out.
    pub fn is_truncated(&self) -> bool {
        self.shortening == Some(TRUNCATED)
    }
}

#[cfg(test)]
mod tests {
    use keelson_api::work::{BindingSpec, TargetCluster};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_status_is_shortened_only_as_far_as_it_must_be_and_never_hides_a_fault_as_health() {
        let cases = [
            (1000, 1, None),
            (3500, 10, Some(COUNTS_ONLY)),
            (5000, 10, Some(HEALTHY_WITHOUT_STATUS)),
            (10_000, 10, Some(HEALTHY_OMITTED)),
            (10_000, 9000, Some(TRUNCATED)),
        ];
        for (clusters, unhealthy, expected) in cases {
            let name = |number: usize| format!("store-{number:05}-europe-west");
            let item = |number: usize| {
                let is_healthy = number < clusters - unhealthy;
                let down = json!({"type": "Available", "status": if is_healthy { "True" } else { "False" }, "message": "x".repeat(300)});
                let status = json!({"replicas": 3, "updatedReplicas": 3, "readyReplicas": 3, "conditions": [down]});
                let health = Some(if is_healthy { Health::Healthy } else { Health::Unhealthy });
                AggregatedStatusItem {
                    cluster_name: name(number),
                    status: Some((&status).into()),
                    applied: true,
                    health,
                    ..Default::default()
                }
            };
            let items: Vec<_> = (0..clusters).map(item).collect();
            let clusters_of_spec =
                (0..clusters).map(|number| TargetCluster { name: name(number), replicas: 3 }).collect();
            let mut binding =
                ResourceBinding::new("wide", BindingSpec { clusters: clusters_of_spec, ..Default::default() });
            binding.metadata.generation = Some(1);
            let mut status = BindingStatus::default();
            record(&items, &binding, &mut status, Time::now());

            assert_eq!(status.conditions.get(SHORTENED).map(|it| it.reason.as_str()), expected);
            assert!(json!([binding.spec, status]).to_string().len() < MAX_LISTS_BYTES, "{clusters} clusters");
            assert!(expected.is_some() || status.aggregated_status == items);
            binding.status = Some(status.clone());
            let read = ClusterItems::of(Some(&binding));
            for item in &items {
                match read.get(&item.cluster_name) {
                    Some(short) => assert_eq!(is_well(&short), is_well(item)),
                    None => assert!(read.is_truncated()),
                }
            }
            let first_fault = read.get(&name(clusters - unhealthy)).unwrap();
            assert!(unhealthy_reason(&first_fault).contains("xxx"));

            binding.metadata.generation = Some(2);
            assert_eq!(ClusterItems::of(Some(&binding)).get("added-since"), None);

            record(&items[..3], &binding, &mut status, Time::now());
            assert!(status.conditions.is_empty() && status.aggregated_status == items[..3]);
        }
    }
}
