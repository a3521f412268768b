//! Every decision that Keelson makes, as pure functions: no I/O and no clock. The controllers read their caches,
//! ask here what should be, and write the difference.
//!
//! A cluster-scoped policy or binding is passed as its namespaced twin with no namespace, so both share one code
//! path. This crate is internal: its API may change in any release.

pub mod admission;
pub mod binding;
pub mod cluster;
pub mod failover;
pub mod object;
pub mod overrides;
pub mod policy;
pub mod rollout;
pub mod schedule;
pub mod status;
pub mod work;
