//! Indexed caches, fed by a list and a watch.
//!
//! kube's own store has no indexes, clones on every event, and doesn't show a subscriber what changed.

mod feed;
mod framing;
mod informer;
mod packing;
mod recent;
mod store;
mod table;

pub use feed::Selection;
pub use informer::{CacheOptions, Informer};
use serde::de::DeserializeOwned;
pub use store::{Store, Subscription};
pub use table::{Change, Indexer};

use crate::object::Object;

/// Turns what the server sent into what is cached.
pub type Decoder<T> = fn(Object) -> serde_json::Result<T>;

/// The [`Decoder`] for a kind that has a Rust type.
pub fn typed<T: DeserializeOwned>(object: Object) -> serde_json::Result<T> {
    object.parse()
}

/// The [`Indexer`] for a kind that is only read by key.
pub fn unindexed<T>(_: &T) -> Vec<String> {
    Vec::new()
}
