//! What the `keelson` and `keelson-agent` programs share: Karmada's flag syntax, the log, signals, and the way a
//! failure ends the process.
//!
//! Everything here faces a person, so errors are `anyhow`'s. This crate is internal: its API may change in any release.

pub mod daemon;
pub mod flags;
pub mod logging;
pub mod output;
pub mod program;
mod signals;
