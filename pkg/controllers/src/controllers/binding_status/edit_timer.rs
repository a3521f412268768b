//! Measures the time from a template's edit until its last copy has it.

use dashmap::DashMap;
use keelson_api::{keys::annotation, work::ResourceBinding};
use keelson_core::{
    object::{Gvk, ObjectId, meta::MetaExt},
    policy::annotations,
};
use keelson_runtime::{
    Key,
    cache::Change,
    metrics::{Metrics, Timers},
};
use keelson_state::{Template, object_id};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use tokio::time::Instant;

use crate::predicates;

pub(super) struct EditTimer {
    /// When each template was last seen to change. Not every change is one that its copies get.
    seen: DashMap<ObjectId, Instant>,
    /// For each binding, the time of the oldest edit that some copy lacks.
    under_way: DashMap<Key, Instant>,
    duration: Timers,
}

impl EditTimer {
    pub(super) fn new(metrics: &Metrics) -> Self {
        let help = "Time from a template's creation or edit until every target cluster has applied it";
        // From 10 ms to 6 hours, since a staged release can take that long.
        let histogram = || Histogram::new(exponential_buckets(0.01, 2.0, 22));
        let duration = metrics.timer_with("propagation_duration_seconds", help, histogram);
        Self { seen: DashMap::new(), under_way: DashMap::new(), duration }
    }

    pub(super) fn template_changed(&self, gvk: &Gvk, change: &Change<Template>) {
        if change.new.is_none() {
            self.seen.remove(&object_id(gvk, change.key));
        } else if !change.is_own && change.old.is_some() && predicates::is_template_edited(change) {
            self.seen.insert(object_id(gvk, change.key), Instant::now());
        }
    }

    /// A first placement is timed from its binding, since the template may be much older than its policy.
    pub(super) fn binding_changed(&self, change: &Change<ResourceBinding>) {
        let Some(binding) = change.new else { return drop(self.under_way.remove(change.key)) };
        if change.is(|old, new| {
            old.metadata.annotation(annotation::FINGERPRINT) != new.metadata.annotation(annotation::FINGERPRINT)
        }) {
            let seen = self.seen.remove(&ObjectId::from(&binding.spec.resource)).filter(|_| change.old.is_some());
            self.under_way.entry(change.key.clone()).or_insert_with(|| seen.map_or_else(Instant::now, |(_, at)| at));
        }
    }

    /// Every target has the binding's latest spec.
    pub(super) fn settled(&self, key: &Key, binding: &ResourceBinding) {
        if let Some((_, started)) = self.under_way.remove(key) {
            let is_staged = annotations::rollout_strategy(&binding.metadata).is_some();
            self.duration.observe(&[("staged", if is_staged { "true" } else { "false" })], started.elapsed());
        }
    }
}
