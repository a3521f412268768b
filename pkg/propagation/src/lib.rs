//! The stages from a template to its Works, and back to its status.
//!
//! ```text
//! template ─claim─▶ claimed ─binding─▶ binding ─schedule─▶ clusters ─works─▶ one Work for each cluster
//!     ▲                                   ▲                           │ release, manifest, withdrawal
//!     └────────────── status ─────────────┴───────── status ◀─────────┘
//! ```
//!
//! Each stage is a function of a [`HubView`](keelson_state::HubView) that returns its writes, deletions and events as
//! [`Changes`]. The controllers call the stages on the live caches and send the changes to the hub. [`simulation`] calls
//! the same stages on a snapshot and applies the changes in memory, for `plan`.
//!
//! This crate is internal: its API may change in any release.

pub mod binding;
mod changes;
pub mod claim;
pub mod contention;
pub mod cordon;
pub mod dependencies;
pub mod deschedule;
pub mod envelopes;
mod error;
pub mod eviction;
pub mod impersonation;
pub mod in_place;
pub mod manifest;
pub mod moves;
pub mod namespace;
pub mod quota;
mod references;
pub mod release;
pub mod schedule;
pub mod services;
pub mod simulation;
pub mod skipped;
mod slot;
pub mod status;
pub mod sync;
#[cfg(test)]
mod tests;
pub mod withdrawal;
pub mod works;

pub use self::{
    changes::{Changes, HubWriter, Stored, Write},
    error::{Error, INTERPRETER_RETRY},
};

/// A permanent ID for a binding or a Work.
pub fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
