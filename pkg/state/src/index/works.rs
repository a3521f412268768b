//! Index keys of Works.

use keelson_api::work::Work;
use keelson_core::{object::Gvk, work::render};
use keelson_runtime::{Key, cache::IndexKey};

use super::unversioned;
use crate::key_of;

pub fn in_namespace(execution_namespace: &str) -> IndexKey<Work> {
    IndexKey::new(format!("in {execution_namespace}"))
}

/// Works whose annotations name the binding.
pub fn of_binding(binding: &Key) -> IndexKey<Work> {
    IndexKey::new(format!("of {binding}"))
}

/// Works that carry a binding's permanent ID, and have no annotations that name the binding.
pub fn of_binding_id(id: &str) -> IndexKey<Work> {
    IndexKey::new(format!("id {id}"))
}

/// One cluster's Works that have a manifest of the kind.
pub fn with_kind(execution_namespace: &str, gvk: &Gvk) -> IndexKey<Work> {
    IndexKey::new(format!("kind {execution_namespace} {gvk}"))
}

/// One cluster's Works that have a manifest of the object.
pub fn with_object(execution_namespace: &str, gvk: &Gvk, key: &Key) -> IndexKey<Work> {
    IndexKey::new(format!("holds {execution_namespace} {}", unversioned(gvk, key.namespace(), key.name())))
}

pub fn index_keys(work: &Work) -> Vec<IndexKey<Work>> {
    let namespace = work.metadata.namespace.as_deref().unwrap_or_default();
    let mut keys = vec![in_namespace(namespace)];
    keys.extend(match render::binding_of(&work.metadata) {
        Some((namespace, name)) => Some(of_binding(&Key::new(namespace, name))),
        None => render::binding_id(&work.metadata).map(of_binding_id),
    });
    for id in work.spec.workload.manifests.iter().filter_map(render::identify) {
        keys.extend([with_kind(namespace, &id.gvk), with_object(namespace, &id.gvk, &key_of(&id))]);
    }
    keys
}
