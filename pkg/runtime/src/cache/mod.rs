//! Indexed caches, fed by a list and a watch.
//!
//! A cache always shows the writes of an earlier process, such as the last leader. Every list is a consistent read, a
//! [`Store`] is handed out only after its first list, and a new leader has every cache
//! [listed again](crate::client::CatchUp). So no reader has to ask how old its cache may be.

mod chunks;
mod compression;
mod digest;
mod feed;
mod framing;
mod index;
mod informer;
mod kube_feed;
mod recent;
mod store;
mod table;

use serde::de::DeserializeOwned;

pub use self::{
    feed::Selection,
    framing::{Items, Lines},
    index::{IndexKey, Indexed, Indexer, MemoryCache, unindexed},
    informer::{CacheOptions, FeedKind, Informer},
    store::Store,
    table::Change,
};
use crate::object::Object;

/// Turns what the server sent into what is cached.
pub type Decoder<T> = fn(Object) -> serde_json::Result<T>;

/// The [`Decoder`] for a kind that has a Rust type.
pub fn typed<T: DeserializeOwned>(object: Object) -> serde_json::Result<T> {
    object.parse()
}
