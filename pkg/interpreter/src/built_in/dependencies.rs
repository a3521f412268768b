//! The objects that a workload, an Ingress or a ServiceImport names.

use std::collections::BTreeSet;

use keelson_api::meta::LabelSelector;
use keelson_core::object::{Gvk, ObjectExt};
use serde_json::Value;

use super::kind::Kind;
use crate::Dependency;

/// A core kind, and the path at which an object of that kind is named. `*` stands for every entry of a list.
type ReferencePath = (&'static str, &'static [&'static str]);

const IN_POD: &[ReferencePath] = &[
    ("ServiceAccount", &["serviceAccountName"]),
    ("PersistentVolumeClaim", &["volumes", "*", "persistentVolumeClaim", "claimName"]),
    ("ConfigMap", &["volumes", "*", "configMap", "name"]),
    ("ConfigMap", &["volumes", "*", "projected", "sources", "*", "configMap", "name"]),
    ("Secret", &["imagePullSecrets", "*", "name"]),
    ("Secret", &["volumes", "*", "secret", "secretName"]),
    ("Secret", &["volumes", "*", "projected", "sources", "*", "secret", "name"]),
    ("Secret", &["volumes", "*", "csi", "nodePublishSecretRef", "name"]),
    ("Secret", &["volumes", "*", "azureFile", "secretName"]),
    ("Secret", &["volumes", "*", "cephfs", "secretRef", "name"]),
    ("Secret", &["volumes", "*", "cinder", "secretRef", "name"]),
    ("Secret", &["volumes", "*", "flexVolume", "secretRef", "name"]),
    ("Secret", &["volumes", "*", "iscsi", "secretRef", "name"]),
    ("Secret", &["volumes", "*", "rbd", "secretRef", "name"]),
    ("Secret", &["volumes", "*", "scaleIO", "secretRef", "name"]),
    ("Secret", &["volumes", "*", "storageos", "secretRef", "name"]),
];

const IN_CONTAINERS: &[ReferencePath] = &[
    ("ConfigMap", &["*", "envFrom", "*", "configMapRef", "name"]),
    ("ConfigMap", &["*", "env", "*", "valueFrom", "configMapKeyRef", "name"]),
    ("Secret", &["*", "envFrom", "*", "secretRef", "name"]),
    ("Secret", &["*", "env", "*", "valueFrom", "secretKeyRef", "name"]),
];

const IN_INGRESS: &[ReferencePath] = &[("Secret", &["spec", "tls", "*", "secretName"])];

/// The objects that are referred to, each as its core kind and its name.
pub(crate) type KindsAndNames<'a> = BTreeSet<(&'static str, &'a str)>;

/// Whether a workload or an Ingress can name an object of the kind.
pub fn is_named_by_built_in_kinds(gvk: &Gvk) -> bool {
    gvk.group().is_empty() && IN_POD.iter().any(|(kind, _)| *kind == gvk.kind)
}

/// What the built-in rule says that the object names, whatever a custom rule would say.
pub fn built_in_dependencies(object: &Value) -> Vec<Dependency> {
    dependencies(object).unwrap_or_default()
}

pub(super) fn dependencies(object: &Value) -> Option<Vec<Dependency>> {
    let named = match Kind::of(object) {
        Kind::ServiceImport => return Some(service_import_dependencies(object)),
        Kind::Ingress => find_references(object, IN_INGRESS),
        kind => workload_references(object, object.at(kind.pod_spec_path()?)),
    };
    Some(named.into_iter().map(|(kind, name)| in_namespace_of(object, "v1", kind, name)).collect())
}

fn workload_references<'a>(workload: &'a Value, pod: &'a Value) -> KindsAndNames<'a> {
    let mut named = pod_references(pod);
    // Each member creates the claims of a StatefulSet's templates for itself.
    for claim in workload.list_at(&["spec", "volumeClaimTemplates"]) {
        named.remove(&("PersistentVolumeClaim", claim.name()));
    }
    named
}

/// The ConfigMaps, Secrets, volume claims and ServiceAccount that a pod spec names.
pub(crate) fn pod_references(pod: &Value) -> KindsAndNames<'_> {
    let mut named = find_references(pod, IN_POD);
    for containers in ["containers", "initContainers", "ephemeralContainers"] {
        named.extend(find_references(&pod[containers], IN_CONTAINERS));
    }
    // Each member has its own default ServiceAccount.
    named.remove(&("ServiceAccount", "default"));
    named
}

fn service_import_dependencies(import: &Value) -> Vec<Dependency> {
    let service = in_namespace_of(import, "v1", "Service", &format!("derived-{}", import.name()));
    let match_labels = [("kubernetes.io/service-name".into(), service.name.clone())].into();
    let label_selector = Some(LabelSelector { match_labels, ..Default::default() });
    vec![service, Dependency { label_selector, ..in_namespace_of(import, "discovery.k8s.io/v1", "EndpointSlice", "") }]
}

/// A dependency on an object in the same namespace as `object`.
pub(crate) fn in_namespace_of(object: &Value, api_version: &str, kind: &str, name: &str) -> Dependency {
    Dependency {
        api_version: api_version.into(),
        kind: kind.into(),
        namespace: object.namespace().into(),
        name: name.into(),
        label_selector: None,
    }
}

fn find_references<'a>(root: &'a Value, references: &[ReferencePath]) -> KindsAndNames<'a> {
    let mut named = KindsAndNames::new();
    for (kind, path) in references {
        collect_names(root, path, kind, &mut named);
    }
    named
}

/// Unlike in `ObjectExt::all_at`, a `*` here matches only the entries of a list, so a map in its place names nothing.
fn collect_names<'a>(value: &'a Value, path: &[&str], kind: &'static str, named: &mut KindsAndNames<'a>) {
    match path {
        [] => named.extend(value.as_str().filter(|name| !name.is_empty()).map(|name| (kind, name))),
        ["*", rest @ ..] => value.list_at(&[]).iter().for_each(|entry| collect_names(entry, rest, kind, named)),
        [field, rest @ ..] => collect_names(&value[field], rest, kind, named),
    }
}
