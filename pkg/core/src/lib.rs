//! Every decision that Keelson makes, as pure functions: no I/O and no clock. The controllers read their caches,
//! ask here what should be, and write the difference.
//!
//! | Folder | Holds |
//! |---|---|
//! | [`object`] | Users' objects as JSON: accessors, names, selectors, quantities and pruning |
//! | [`admission`] | Defaults and validation, which the webhooks and the controllers share |
//! | [`policy`] | Which propagation policy claims a template, and what is never propagated |
//! | [`binding`] | What a binding takes from its template and its policy, its targets and its dependencies |
//! | [`envelope`] | Objects for members only, and what holds them on the hub |
//! | [`schedule`] | A binding's clusters, and the replicas in each |
//! | [`overrides`] | The edits that override policies make for one cluster |
//! | [`work`] | Rendering a Work, and comparing its manifest with the copy in a member |
//! | [`removal`] | Whether a copy that is no longer wanted is deleted, kept or waits |
//! | [`status`] | A binding's conditions and aggregated status |
//! | [`failover`] | Evicting a workload from a cluster that is tainted, or where it is unhealthy |
//! | [`rollout`] | Sending a release to clusters in stages |
//! | [`access`] | Requests to members through the hub: their paths, and whom a member lets the hub impersonate |
//! | [`cluster`] | Registration of pull members, a Cluster's resource summary, and estimates of its room |
//! | [`services`] | The endpoints that one cluster shares with others |
//!
//! A cluster-scoped policy or binding is passed as the namespaced kind with no namespace, so both share one code path.
//! This crate is internal: its API may change in any release.

pub mod access;
pub mod admission;
pub mod autoscaling;
pub mod binding;
pub mod cluster;
pub mod envelope;
pub mod failover;
pub mod object;
pub mod overrides;
pub mod policy;
pub mod quota;
pub mod removal;
pub mod rollout;
pub mod schedule;
pub mod services;
pub mod status;
pub mod work;
