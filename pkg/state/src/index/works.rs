//! Index keys of Works.

use keelson_api::{
    keys::{annotation, label},
    work::Work,
};
use keelson_core::{
    object::{Gvk, meta::MetaExt},
    removal::{self, RemovalRecord},
    services::{self, Role, Sharing},
    work::render,
};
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

/// One cluster's Works that have a manifest in the namespace.
pub fn with_object_in(execution_namespace: &str, namespace: &str) -> [IndexKey<Work>; 2] {
    [with_references_in(execution_namespace, namespace), with_data_in(execution_namespace, namespace)]
}

/// One cluster's Works that have a manifest in the namespace which may name other objects.
pub fn with_references_in(execution_namespace: &str, namespace: &str) -> IndexKey<Work> {
    IndexKey::new(format!("refers {execution_namespace} {namespace}"))
}

/// ConfigMaps and Secrets name nothing, and can be large, so a search for references leaves them out.
fn with_data_in(execution_namespace: &str, namespace: &str) -> IndexKey<Work> {
    IndexKey::new(format!("data {execution_namespace} {namespace}"))
}

/// One cluster's Works whose earlier manifests named something that the present one doesn't.
pub fn with_former_references(execution_namespace: &str) -> IndexKey<Work> {
    IndexKey::new(format!("referred {execution_namespace}"))
}

/// Works whose removal waits for this Work's copy to move on.
pub fn awaiting(work: &Key) -> IndexKey<Work> {
    IndexKey::new(format!("awaits {work}"))
}

/// Works that are no longer wanted, and whose removal is in this state.
pub fn held(state: removal::State) -> IndexKey<Work> {
    IndexKey::new(format!("held {state:?}"))
}

/// The Works of one FederatedResourceQuota's static assignments.
pub fn of_quota(quota: &Key) -> IndexKey<Work> {
    IndexKey::new(format!("quota {quota}"))
}

pub fn of_any_quota() -> IndexKey<Work> {
    IndexKey::new("quota")
}

/// The FederatedResourceQuota that a Work is for.
pub fn quota_of(work: &Work) -> Option<Key> {
    Some(Key::new(work.metadata.label(label::QUOTA_NAMESPACE)?, work.metadata.label(label::QUOTA_NAME)?))
}

/// The requests, reports and copies of one shared Service.
pub fn of_shared_service(sharing: Sharing, service: &Key) -> IndexKey<Work> {
    IndexKey::new(format!("shares {} {service}", sharing.kind()))
}

pub fn of_any_shared_service() -> IndexKey<Work> {
    IndexKey::new("shares")
}

/// The Works that ask one cluster for endpoints.
pub fn requesting_endpoints(execution_namespace: &str) -> IndexKey<Work> {
    IndexKey::new(format!("requests {execution_namespace}"))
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
        if !id.namespace.is_empty() {
            let is_data = id.gvk.group().is_empty() && matches!(id.gvk.kind.as_str(), "ConfigMap" | "Secret");
            let in_namespace = if is_data { with_data_in } else { with_references_in };
            keys.push(in_namespace(namespace, &id.namespace));
        }
    }
    if work.metadata.annotation(annotation::FORMERLY_NAMED).is_some() {
        keys.push(with_former_references(namespace));
    }
    keys.extend(quota_of(work).into_iter().flat_map(|quota| [of_quota(&quota), of_any_quota()]));
    for part in services::parts_of(work) {
        keys.extend([of_shared_service(part.sharing, &Key::new(&part.namespace, &part.name)), of_any_shared_service()]);
        keys.extend((part.role == Role::Request).then(|| requesting_endpoints(namespace)));
    }
    if let Some(record) = RemovalRecord::read(&work.metadata) {
        keys.push(held(record.state));
        keys.extend(record.awaited_work.map(|name| awaiting(&Key::new(namespace, &name))));
    }
    keys
}
