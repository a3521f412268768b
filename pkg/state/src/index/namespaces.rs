//! Index keys of Namespaces.

use keelson_core::object::{ObjectExt, names::cluster_of};
use keelson_runtime::cache::IndexKey;
use serde_json::Value;

/// All but the execution namespaces, of which there are as many as clusters.
pub fn for_templates() -> IndexKey<Value> {
    IndexKey::new("for templates")
}

pub(crate) fn index_keys(namespace: &Value) -> Vec<IndexKey<Value>> {
    Vec::from_iter(cluster_of(namespace.name()).is_none().then(for_templates))
}
