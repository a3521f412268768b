//! Keelson as its users meet it: the `keelson` binary, against real API servers.
//!
//! ```text
//! cargo test -p keelson --test integration [FILTER]
//! ```
//!
//! [`harness`] says how a test is written.
#![cfg(test)]

mod harness;

mod claims;
mod cli;
mod clusters;
mod election;
mod execution;
mod installation;
mod membership;
mod namespaces;
mod observability;
mod overrides;
mod policies;
mod restarts;
mod scheduling;
mod status;
mod works;
mod writes;
