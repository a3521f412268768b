//! Adds a member to a hub, and removes it, with the objects that `karmadactl` makes. This is push mode; [`pull`] has
//! the other.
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

mod access;
mod account;
mod error;
mod join;
mod occupants;
pub mod pull;
mod registration;
mod report;
mod server;
mod unjoin;

pub use access::Endpoint;
pub use error::{Error, Refusal};
pub use join::{JoinRequest, join};
pub use report::{Change, Report, Side, Verb};
pub use unjoin::{UnjoinRequest, unjoin};
