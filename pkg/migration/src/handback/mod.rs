//! What Karmada would do differently if it were given this hub back.
//!
//! [`Snapshot::read`] reads the hub once, and [`compare`] lists the objects that each [`Difference`] affects.

mod comparison;
mod difference;
mod manifest;
mod snapshot;
#[cfg(test)]
mod tests;

use keelson_core::object::Gvk;
use keelson_runtime::server::RequestError;

pub use self::{
    comparison::compare,
    difference::{AffectedObject, Difference},
    snapshot::Snapshot,
};

/// Why the hub could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Request(#[from] RequestError),
    #[error("the hub cannot say whether it serves {0}")]
    DiscoveryFailed(Gvk),
}
