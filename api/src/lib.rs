//! Karmada's API and Keelson's additions as Rust types, the well-known labels and annotations, and the CRDs generated
//! from the types.
//!
//! ```text
//! template + PropagationPolicy ──▶ ResourceBinding ──▶ Work (one per Cluster) ──▶ member object
//!                                          OverridePolicy ──┘
//! ```
//!
//! Each cluster-scoped kind wraps the spec of the namespaced one. Doc comments on types and fields become the CRDs'
//! descriptions, which `kubectl explain` prints. A field that holds an optional enum is described by the enum's
//! comment, and not by its own.

#![warn(missing_docs)]

pub mod apps;
pub mod autoscaling;
pub mod cluster;
pub mod config;
mod crds;
pub mod envelope;
pub mod keys;
pub mod meta;
pub mod networking;
pub mod operator;
pub mod policy;
pub mod quota;
pub mod remedy;
pub mod requests;
pub mod rollout;
pub mod search;
pub mod strategy;
pub mod work;

pub use crds::crds;

/// Leaves a zero value out of the JSON, as Go's `omitempty` does.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
