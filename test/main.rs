//! Keelson as its users meet it: the `keelson` binary, against real API servers.
//!
//! ```text
//! cargo test -p keelson --test integration [FILTER]
//! ```
//!
//! [`harness`] says how a test is written.
#![cfg(test)]

mod harness;

mod admission;
mod agents;
mod claims;
mod cli;
mod clusters;
mod connections;
mod control_plane;
mod dependencies;
mod election;
mod execution;
mod failover;
mod installation;
mod interpreting;
mod membership;
mod namespaces;
mod observability;
mod operator;
mod orders;
mod overrides;
mod policies;
mod registration;
mod rescheduling;
mod restarts;
mod retirement;
mod scheduling;
mod status;
mod survival;
mod taints;
mod takeover;
mod throttling;
mod works;
mod writes;
