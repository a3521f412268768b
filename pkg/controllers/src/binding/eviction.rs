//! What a binding's eviction tasks ask of its Works.

use keelson_api::work::{ResourceBinding, TargetCluster, Work};
use keelson_core::{
    failover::{self, Fate},
    meta::MetaExt,
    object::{Marks, ObjectExt},
};
use keelson_runtime::Key;
use serde_json::Value;

use super::cluster_name;
use crate::hub::Hub;

pub(super) fn fate(hub: &Hub, binding: &ResourceBinding, work: &Work) -> Option<Fate> {
    failover::fate(&binding.spec, cluster_name(work), work.metadata.is_deleting(), hub.options.when_no_cluster_fits)
}

fn fates(hub: &Hub, binding: &ResourceBinding) -> Vec<Fate> {
    if binding.spec.graceful_eviction_tasks.is_empty() {
        return Vec::new();
    }
    hub.works_of(&Key::of(binding), Some(binding)).iter().filter_map(|work| fate(hub, binding, work)).collect()
}

/// Whether a copy that must never run beside its replacement is still there. Its Work's departure wakes the binding.
pub(super) fn is_purging(hub: &Hub, binding: &ResourceBinding) -> bool {
    fates(hub, binding).contains(&Fate::Purge)
}

/// The evicted copies that are rendered like targets, because nothing replaces them.
pub(super) fn stand_ins(hub: &Hub, binding: &ResourceBinding) -> Vec<TargetCluster> {
    let target = |fate| if let Fate::StandIn(target) = fate { Some(target) } else { None };
    fates(hub, binding).into_iter().filter_map(target).collect()
}

pub(super) fn inject_state(hub: &Hub, binding: &ResourceBinding, cluster: &str, object: &mut Value) {
    let labels = failover::inherited_labels(&binding.spec, cluster).filter(|_| hub.options.failover.state_injection);
    labels.into_iter().flatten().for_each(|(key, value)| object.set_mark(Marks::Labels, key, value));
}
