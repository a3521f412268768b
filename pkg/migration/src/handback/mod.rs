//! What Karmada would do differently if it were given this hub back.
//!
//! [`Reading::read`] reads the hub once, and [`compare`] lists the objects that each [`Difference`] affects.

mod comparison;
mod difference;
mod manifest;
mod reading;
#[cfg(test)]
mod tests;

use keelson_core::object::Gvk;
use keelson_runtime::server::RequestError;
use keelson_state::UnreadableObject;

pub use self::{
    comparison::compare,
    difference::{AffectedObject, Difference},
    reading::Reading,
};

/// Why the hub could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Request(#[from] RequestError),
    #[error(transparent)]
    Unreadable(#[from] UnreadableObject),
    #[error("the hub cannot say whether it serves {0}")]
    DiscoveryFailed(Gvk),
}
