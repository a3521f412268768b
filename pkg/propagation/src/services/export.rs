//! Turns a ServiceExport's endpoints into EndpointSlices on the hub. As dependencies, they follow the ServiceImport.

use std::{collections::BTreeSet, sync::Arc};

use keelson_api::keys::annotation;
use keelson_core::{
    binding,
    object::{
        Gvk, Marks, ObjectExt,
        meta::MetaExt,
        names::{cluster_of, execution_namespace},
    },
    services::{Sharing, derived_name},
};
use keelson_runtime::Key;
use keelson_state::{HubView, object_id};
use serde_json::Value;

use super::{Collection, Withdrawal, collection::Request};
use crate::Error;

const SHARING: Sharing = Sharing::ServiceExport;
const API_VERSION: &str = "multicluster.x-k8s.io/v1alpha1";

pub fn export_kind() -> Gvk {
    Gvk::new(API_VERSION, "ServiceExport")
}

pub fn import_kind() -> Gvk {
    Gvk::new(API_VERSION, "ServiceImport")
}

/// A write to one of the hub's EndpointSlices.
pub enum ImportedSlice {
    Create(Value),
    Replace(Value),
    Delete(Arc<Value>),
}

pub struct Export {
    pub collection: Collection,
    pub slices: Vec<ImportedSlice>,
}

/// The providers are the clusters that the ServiceExport is placed in. `stored` are the derived Service's slices.
pub fn export(
    view: &dyn HubView,
    key: &Key,
    mut stored: Vec<Arc<Value>>,
    withdrawal: Withdrawal,
) -> Result<Export, Error> {
    let binding = view.binding_of(&object_id(&export_kind(), key)).filter(|it| !it.metadata.is_deleting());
    let providers = binding.as_deref().map(binding::clusters_with_copy).unwrap_or_default();
    let providers = Vec::from_iter(BTreeSet::from_iter(providers));
    let manifest = SHARING.request_manifest(key.namespace(), key.name());
    let request = Request { sharing: SHARING, service: key, manifest, labels: Vec::new() };
    let mut collection = Collection::new(view, &request, &providers, withdrawal);
    let import = view.template(&object_id(&import_kind(), key))?.unwrap_or_default();
    collection.check_ports(import.list_at(&["spec", "ports"]));

    let provider_of = |slice: &Value| cluster_of(slice.annotation(annotation::WORK_NAMESPACE)?).map(String::from);
    let mut slices = Vec::new();
    for (provider, slice) in collection.slices() {
        let name = format!("imported-{provider}-{}", slice.name);
        let mut wanted = slice.to_object(SHARING, key.namespace(), &name, &derived_name(key.name()));
        wanted.set_mark(Marks::Annotations, annotation::WORK_NAMESPACE, &execution_namespace(provider));
        let is_its = |old: &mut Arc<Value>| old.name() == name && provider_of(old).as_deref() == Some(provider);
        match stored.extract_if(.., is_its).next() {
            None => slices.push(ImportedSlice::Create(wanted)),
            Some(old) if slice.is_content_of(&old) => {}
            // The address type can't be changed. The slice is made again once this one has gone.
            Some(old) if old["addressType"] != wanted["addressType"] => slices.push(ImportedSlice::Delete(old)),
            Some(old) => {
                wanted["metadata"] = old["metadata"].clone();
                slices.push(ImportedSlice::Replace(wanted));
            }
        }
    }
    stored.retain(|old| provider_of(old).is_some_and(|provider| collection.silent().all(|it| it != provider)));
    slices.extend(stored.into_iter().map(ImportedSlice::Delete));
    Ok(Export { collection, slices })
}
