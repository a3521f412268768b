//! Member clusters: who may register as one, and the resource summary in a Cluster's status.

pub mod registration;
pub mod remedy;
pub mod summary;

use keelson_api::cluster::{Cluster, READY};

/// Whether the Cluster's Ready condition is True.
pub fn is_ready(cluster: &Cluster) -> bool {
    cluster.status.as_ref().is_some_and(|status| status.conditions.is_true(READY))
}
