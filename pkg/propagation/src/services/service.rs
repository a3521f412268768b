//! A MultiClusterService takes its Service from any policy, and binds it to the providers and consumers.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{
    keys::{annotation, label},
    networking::{CROSS_CLUSTER, MultiClusterService},
    policy::{ClusterAffinity, ConflictResolution, Placement, PropagationPolicy},
    work::ResourceBinding,
};
use keelson_core::{
    admission::validation,
    binding::{self, WorkloadSize, dependency},
    object::{
        ObjectExt, ObjectId,
        meta::{self, MetaExt},
        names,
    },
    policy::claim::{self, Claim, Policy},
    services::{self, Sharing},
};
use keelson_runtime::Key;
use keelson_state::{HubView, Templates, object_id};
use serde_json::Value;

use crate::{Changes, Error, Write, binding::is_for_earlier_template, new_id, schedule::schedule};

const SHARING: Sharing = Sharing::MultiClusterService;

pub fn service_id(key: &Key) -> ObjectId {
    object_id(&services::service_kind(), key)
}

/// Whether it asks for endpoints to be shared. The type LoadBalancer is for an outside controller.
pub fn is_shared(shared: &MultiClusterService) -> bool {
    !shared.metadata.is_deleting() && shared.spec.types.iter().any(|type_| type_ == CROSS_CLUSTER)
}

/// Why nothing is done for it, worded to follow "because".
pub fn why_unshared(view: &dyn HubView, shared: &MultiClusterService) -> Option<String> {
    let scope = &view.settings().scope;
    if scope.skips_namespace(Key::of(shared).namespace()) || scope.skips_kind(&services::service_kind()) {
        return Some("the manager doesn't propagate Services in this namespace".into());
    }
    validation::multi_cluster_service(shared).err().map(|invalid| format!("of {invalid}"))
}

pub(super) fn service(view: &dyn HubView, key: &Key) -> Result<Option<Value>, Error> {
    let id = service_id(key);
    match view.templates(&id.gvk) {
        _ if !view.is_kind_in_use(&id.gvk) => Ok(None),
        Templates::Pending => Err(Error::Waiting("the hub's Services to be listed")),
        Templates::Unavailable(cause) => Err(Error::KindUnavailable(cause)),
        Templates::Listed(_) => Ok(view.template(&id)?.filter(|service| !service.is_deleting())),
    }
}

/// Puts the marks of `shared` on a Service or its binding, in place of a policy's. `None` takes them off.
fn set_marks(meta: &mut ObjectMeta, owner_label: &str, key: &Key, shared: Option<&MultiClusterService>) {
    if shared.is_some() {
        Claim::write(None, meta);
    } else if meta.label(owner_label) != Some(SHARING.kind()) {
        return;
    }
    meta.set_label(owner_label, shared.map(|_| SHARING.kind()));
    let id = shared.and_then(|shared| shared.metadata.label(label::MULTI_CLUSTER_SERVICE_ID));
    meta.set_label(label::MULTI_CLUSTER_SERVICE_ID, id);
    for (mark, value) in SHARING.labels().into_iter().zip([key.namespace(), key.name()]) {
        meta.set_annotation(mark, shared.map(|_| value));
    }
}

/// Claims the Service for `shared`, or with `None` releases it.
pub fn claim_service(view: &dyn HubView, key: &Key, shared: Option<&MultiClusterService>) -> Result<Changes, Error> {
    let Some(service) = service(view, key)? else { return Ok(Changes::default()) };
    let old = meta::of(&service);
    let mut new = old.clone();
    set_marks(&mut new, label::CLAIMED_BY, key, shared);
    if new == old {
        return Ok(Changes::default());
    }
    Ok(Write::TemplateMetadata { id: service_id(key), old: old.into(), new: new.into() }.into())
}

/// Gives the Service its binding. With `None` the binding only loses its marks, so the copies stay for a policy to claim.
pub async fn bind_service(
    view: &dyn HubView,
    key: &Key,
    shared: Option<&MultiClusterService>,
) -> Result<Changes, Error> {
    let Some(service) = service(view, key)? else { return Ok(Changes::default()) };
    let id = service_id(key);
    let old = view.binding_of(&id);
    let mut new = match old.as_deref() {
        Some(old) if old.metadata.is_deleting() || is_for_earlier_template(old, &service) => {
            return Ok(Changes::default());
        }
        Some(old) if shared.is_some() || old.metadata.label(label::BINDING_MANAGED_BY) == Some(SHARING.kind()) => {
            old.clone()
        }
        None if shared.is_some() => {
            let is_free = |name: &String| !view.bindings().contains(&Key::new(key.namespace(), name));
            let name = names::binding_names(&id).into_iter().find(is_free).ok_or(Error::NoFreeBindingName)?;
            let mut binding = ResourceBinding::new(&name, Default::default());
            binding.metadata.namespace = Some(key.namespace().into());
            binding
        }
        _ => return Ok(Changes::default()),
    };
    set_marks(&mut new.metadata, label::BINDING_MANAGED_BY, key, shared);
    if let Some(shared) = shared {
        binding::apply_policy(&mut new, &equivalent_policy(shared));
        dependency::list(&mut new, Vec::new());
    }
    // Karmada names the Service as an owner that is no controller.
    new.metadata.owner_references.iter_mut().for_each(|owners| owners.retain(|it| it.controller == Some(true)));
    binding::set_template(&mut new, &service, &claim::fingerprint(&service), WorkloadSize::default());
    if shared.is_some() {
        // Karmada would not keep it current after a handback, and the copies follow every edit without it.
        new.metadata.set_annotation(annotation::FINGERPRINT, None);
        new.spec.resource.resource_version.clear();
    }
    binding::ensure_id_and_finalizer(&mut new.metadata, &new_id());
    if old.as_deref() == Some(&new) {
        return Ok(Changes::default());
    }
    Ok(schedule(view, old.as_deref(), &mut new).await.store(old, new))
}

fn equivalent_policy(shared: &MultiClusterService) -> Policy {
    let lists = [&shared.spec.provider_clusters, &shared.spec.consumer_clusters];
    let mut affinity = ClusterAffinity::default();
    if lists.iter().all(|list| !list.is_empty()) {
        let names: BTreeSet<_> = lists.into_iter().flat_map(|list| services::names(list)).collect();
        affinity.cluster_names = names.into_iter().collect();
    }
    let mut policy = PropagationPolicy::default();
    policy.spec.placement = Placement { cluster_affinity: Some(affinity), ..Default::default() };
    policy.spec.conflict_resolution = ConflictResolution::Overwrite;
    Policy::new(policy)
}
