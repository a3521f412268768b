//! Keelson as its users meet it: the `keelson` binary, against real API servers.
//!
//! ```text
//! cargo test --workspace --test integration [FILTER]
//! ```
//!
//! [`harness`] says how a test is written.
#![cfg(test)]

mod harness;

mod add_ons;
mod admission;
mod agents;
mod aggregated;
mod autoscaling;
mod capacity;
mod claims;
mod cli;
mod cluster_profiles;
mod clusters;
mod compatibility;
mod connections;
mod control_plane;
mod credentials;
mod dashboard;
mod dependencies;
mod election;
mod execution;
mod explain;
mod failover;
mod gates;
mod gitops;
mod health;
mod helm_and_kubectl;
mod installation;
mod interpreting;
mod lists;
mod maintenance;
mod membership;
mod namespaces;
mod observability;
mod operator;
mod overrides;
mod planning;
mod policies;
mod promotion;
mod quotas;
mod races;
mod registration;
mod releases;
mod removal;
mod rescheduling;
mod restarts;
mod retirement;
mod rollouts;
mod scheduling;
mod services;
mod shared_copies;
mod status;
mod survival;
mod taints;
mod takeover;
mod tenants;
mod throttling;
mod unreadable;
mod updates;
mod user_errors;
mod web;
mod width;
mod works;
mod writes;
