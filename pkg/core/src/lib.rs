//! Every decision that Keelson makes, as pure functions: no I/O and no clock. The controllers read their caches,
//! ask here what should be, and write the difference.
//!
//! A cluster-scoped policy or binding is passed as its namespaced twin with no namespace, so both share one code
//! path. This crate is internal: its API may change in any release.

pub mod admission;
pub mod annotations;
pub mod autoscaling;
pub mod binding;
pub mod claim;
pub mod copy;
pub mod defaults;
pub mod dependency;
pub mod enrolment;
pub mod failover;
pub mod lookup;
pub mod meta;
pub mod names;
pub mod object;
pub mod overrides;
pub mod prune;
pub mod quantity;
pub mod rebalance;
pub mod render;
pub mod report;
pub mod rollout;
pub mod schedule;
pub mod scope;
pub mod selector;
pub mod summary;
pub mod support;
pub mod syntax;
pub mod validation;
