//! Member clusters: who may register as one, and the resource summary in a Cluster's status.

pub mod registration;
pub mod summary;
