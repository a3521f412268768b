//! The indexes of each cached kind, so that no reconcile scans a cache.
//!
//! Each module has a function for each index key, and `index_keys`, which lists the keys of one object.

pub mod bindings;
pub mod namespaces;
pub mod overrides;
pub mod policies;
pub mod quotas;
pub mod releases;
pub mod revisions;
pub mod services;
pub mod templates;
pub mod works;

use keelson_core::object::Gvk;

/// Names an object whatever its API version, since every version of a kind shows the same objects.
fn unversioned(gvk: &Gvk, namespace: &str, name: &str) -> String {
    format!("{}.{} {namespace}/{name}", gvk.kind, gvk.group())
}
