//! Adds a member to a hub, and removes it, with the objects that `karmadactl` makes. [`join()`] and
//! [`unjoin()`] are for push mode, [`pull`] is for pull mode, and [`taint`] edits a member's taints.
//!
//! ```text
//! join    member: namespace ▶ accounts ▶ RBAC ▶ tokens    hub: namespace ▶ Secrets ▶ Cluster ▶ the Secrets' owner
//! unjoin  hub: Cluster (and wait) ▶ Secrets               member: RBAC ▶ tokens and accounts ▶ namespace
//! ```
//!
//! Every step reads first and writes only what is missing, and every name follows from the request. So either command
//! can stop after any write, and running either one afterwards finishes the job.
//!
//! This crate is internal: its API may change in any release.

mod account;
mod endpoint;
mod error;
mod join;
mod namespace_contents;
pub mod pull;
mod registration;
mod report;
mod server;
pub mod taint;
mod unjoin;

pub use endpoint::Endpoint;
pub use error::{Error, PreconditionError};
pub use join::{JoinRequest, join};
pub use report::Report;
pub use unjoin::{UnjoinRequest, unjoin};
