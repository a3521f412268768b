//! What the controllers of MultiClusterServices and ServiceExports have in common.

use std::time::Duration;

use keelson_api::{cluster::Cluster, work::Work};
use keelson_core::services::Sharing;
use keelson_propagation::services::services_of;
use keelson_runtime::{
    Key,
    cache::{Change, Indexed},
    queue::{Priority, Queue},
};
use keelson_state::{HubState, index};
use serde_json::Value;

use crate::predicates;

/// Consumers report on their slices at nearly the same moment.
const BATCH_DELAY: Duration = Duration::from_millis(50);

pub(crate) fn work_changed(queue: &Queue<Key>, sharing: Sharing, change: &Change<Work>) {
    for service in change.versions().flat_map(|work| services_of(work, sharing)) {
        queue.add_after(service, change.priority, BATCH_DELAY);
    }
}

/// Includes those whose MultiClusterService or ServiceExport was deleted while no manager ran.
pub(crate) fn with_works(hub: &HubState, sharing: Sharing) -> Vec<Key> {
    let works =
        hub.works.keys(&index::works::of_any_shared_service()).into_iter().filter_map(|key| hub.works.get(&key));
    works.flat_map(|work| services_of(&work, sharing)).collect()
}

/// Whether the cluster may have become, or ceased to be, a provider or a consumer.
pub(crate) fn concerns_cluster(change: &Change<Cluster>) -> bool {
    predicates::is_cluster_redefined(change)
        || predicates::has_readiness_changed(change)
        || predicates::have_apis_changed(change)
}

pub(crate) fn namespace_changed(queue: &Queue<Key>, change: &Change<Value>, all: impl FnOnce() -> Vec<Key>) {
    if predicates::execution_namespace_change(change).is_some() || predicates::has_cluster_limit_changed(change) {
        queue.add_all(all(), Priority::Backlog);
    }
}
