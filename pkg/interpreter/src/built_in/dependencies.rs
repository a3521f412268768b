//! The objects that a workload, an Ingress or a ServiceImport names.

use std::collections::BTreeSet;

use keelson_api::meta::LabelSelector;
use keelson_core::object::ObjectExt;
use serde_json::Value;

use super::kind::Kind;
use crate::Dependency;

/// A core kind, and the path at which an object of that kind is named. `*` stands for every entry of a list.
type Reference = (&'static str, &'static [&'static str]);

const IN_POD: &[Reference] = &[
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

const IN_CONTAINERS: &[Reference] = &[
    ("ConfigMap", &["*", "envFrom", "*", "configMapRef", "name"]),
    ("ConfigMap", &["*", "env", "*", "valueFrom", "configMapKeyRef", "name"]),
    ("Secret", &["*", "envFrom", "*", "secretRef", "name"]),
    ("Secret", &["*", "env", "*", "valueFrom", "secretKeyRef", "name"]),
];

const IN_INGRESS: &[Reference] = &[("Secret", &["spec", "tls", "*", "secretName"])];

/// Kinds and names.
pub(crate) type Named<'a> = BTreeSet<(&'static str, &'a str)>;

pub(super) fn dependencies(object: &Value) -> Option<Vec<Dependency>> {
    let named = match Kind::of(object) {
        Kind::ServiceImport => return Some(of_service_import(object)),
        Kind::Ingress => find(object, IN_INGRESS),
        kind => of_pods(object, object.at(kind.pod_spec_path()?)),
    };
    Some(named.into_iter().map(|(kind, name)| beside(object, "v1", kind, name)).collect())
}

fn of_pods<'a>(workload: &'a Value, pod: &'a Value) -> Named<'a> {
    let mut named = of_pod(pod);
    // Each member makes these for itself.
    for claim in workload.list_at(&["spec", "volumeClaimTemplates"]) {
        named.remove(&("PersistentVolumeClaim", claim.name()));
    }
    named
}

pub(crate) fn of_pod(pod: &Value) -> Named<'_> {
    let mut named = find(pod, IN_POD);
    for containers in ["containers", "initContainers", "ephemeralContainers"] {
        named.extend(find(&pod[containers], IN_CONTAINERS));
    }
    // Each member has its own.
    named.remove(&("ServiceAccount", "default"));
    named
}

fn of_service_import(import: &Value) -> Vec<Dependency> {
    let service = beside(import, "v1", "Service", &format!("derived-{}", import.name()));
    let match_labels = [("kubernetes.io/service-name".into(), service.name.clone())].into();
    let label_selector = Some(LabelSelector { match_labels, ..Default::default() });
    vec![service, Dependency { label_selector, ..beside(import, "discovery.k8s.io/v1", "EndpointSlice", "") }]
}

pub(crate) fn beside(object: &Value, api_version: &str, kind: &str, name: &str) -> Dependency {
    Dependency {
        api_version: api_version.into(),
        kind: kind.into(),
        namespace: object.namespace().into(),
        name: name.into(),
        label_selector: None,
    }
}

fn find<'a>(root: &'a Value, references: &[Reference]) -> Named<'a> {
    let mut named = Named::new();
    for (kind, path) in references {
        collect(root, path, kind, &mut named);
    }
    named
}

fn collect<'a>(value: &'a Value, path: &[&str], kind: &'static str, named: &mut Named<'a>) {
    match path {
        [] => named.extend(value.as_str().filter(|name| !name.is_empty()).map(|name| (kind, name))),
        ["*", rest @ ..] => value.list_at(&[]).iter().for_each(|entry| collect(entry, rest, kind, named)),
        [field, rest @ ..] => collect(&value[field], rest, kind, named),
    }
}
