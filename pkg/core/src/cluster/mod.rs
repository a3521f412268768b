//! Member clusters: who may register as one, the resource summary in a Cluster's status, and what fits on its nodes.

pub mod estimate;
pub mod profile;
pub mod registration;
pub mod remedy;
pub mod summary;

use keelson_api::cluster::{Cluster, READY};

/// Whether the Cluster's Ready condition is True.
pub fn is_ready(cluster: &Cluster) -> bool {
    cluster.status.as_ref().is_some_and(|status| status.conditions.is_true(READY))
}
