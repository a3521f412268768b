//! What the `keelson` and `keelson-agent` programs share: Karmada's flag syntax, the log, signals, the way a
//! failure ends the process, and the agent's whole command line.
//!
//! Every error here is shown to a person, so errors are `anyhow`'s. This crate is internal: its API may change in any
//! release.

pub mod agent;
pub mod daemon;
pub mod flags;
pub mod logging;
pub mod output;
pub mod program;
mod signals;
