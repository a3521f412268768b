//! Builds a control plane's Kubernetes objects. Nothing here does I/O, apart from generating keys.

pub(crate) mod credentials;
pub(crate) mod etcd;
pub(crate) mod pod;
mod servers;

use jiff::Timestamp;
use keelson_api::keys::label;
use keelson_core::admission::EnabledAdmission;
use serde_json::{Value, json};

use self::credentials::Credentials;
use crate::{
    Error,
    addresses::Addresses,
    admission::{self, Address},
    aggregation::{self, ApiEndpoint},
    control_plane::{Component, ControlPlane, Identity},
    pki::RootKeys,
    storage_record::StorageRecord,
};

/// A Service of a control plane, whose pods listen on the same port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Service {
    pub(crate) suffix: &'static str,
    pub(crate) port: u16,
}

pub(crate) const API: Service = Service { suffix: "apiserver", port: 5443 };
pub(crate) const WEBHOOK: Service = Service { suffix: "webhook", port: 8443 };
pub(crate) const AGGREGATED_API: Service = Service { suffix: "aggregated-apiserver", port: 7443 };
pub(crate) const ETCD_CLIENTS: Service = Service { suffix: "etcd-client", port: 2379 };
pub(crate) const ETCD_PEERS: Service = Service { suffix: "etcd", port: 2380 };

/// Every object of a new control plane, the host's and the hub's, with no private key in them. Services go by their
/// DNS names, since no host has given them addresses.
pub fn preview(control_plane: &ControlPlane) -> Result<(Vec<Value>, Vec<Value>), Error> {
    let addresses = Addresses::default();
    let now = Timestamp::now();
    let root_keys = RootKeys::generate(control_plane.authority.as_ref(), now)?;
    let credentials = Credentials::issue(control_plane, &addresses, &root_keys, &[], now)?.without_keys();
    let host = on_host(control_plane, &addresses, &credentials, &StorageRecord::of(control_plane, Vec::new()), &[]);
    Ok(([namespace(&control_plane.identity)].into_iter().chain(host).collect(), on_hub(control_plane, &addresses, &[])))
}

/// The host's objects, in the order in which they are written. The root Secret comes first, so that nothing exists
/// without it.
pub(crate) fn on_host(
    control_plane: &ControlPlane,
    addresses: &Addresses,
    credentials: &Credentials,
    record: &StorageRecord,
    stored: &[Value],
) -> Vec<Value> {
    let mut objects = credentials.secrets(control_plane, addresses, record);
    objects.extend(services(control_plane, stored));
    objects.extend(control_plane.local_etcd().map(|local| etcd::stateful_set(control_plane, local, &record.nodes)));
    let deployments = servers::deployments(control_plane, addresses, &objects, stored);
    objects.extend(deployments);
    objects.extend(Component::ALL.into_iter().filter_map(|component| disruption_budget(control_plane, component)));
    objects.into_iter().map(without_nulls).collect()
}

/// The hub's objects. The webhook configurations and the APIServices have no CA bundles, so applying them keeps the ones
/// that the manager has filled in.
pub(crate) fn on_hub(control_plane: &ControlPlane, addresses: &Addresses, stored: &[Value]) -> Vec<Value> {
    let metadata = json!({"name": control_plane.identity.system_namespace(), "labels": {label::SYSTEM: "true"}});
    let enabled =
        control_plane.manager.extra_arg("--enabled-admission").and_then(|list| list.parse::<EnabledAdmission>().ok());
    let configurations =
        admission::configurations(&Address::Url(addresses.url(control_plane, WEBHOOK)), &enabled.unwrap_or_default());
    let mut objects = vec![json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})];
    objects.extend(configurations);
    let features = control_plane.api_features(stored);
    if !features.is_empty() {
        // An ExternalName can't be an IPv6 address.
        let host = Some(addresses.host(control_plane, AGGREGATED_API)).filter(|host| !host.contains(':'));
        let endpoint = ApiEndpoint {
            namespace: control_plane.identity.system_namespace().into(),
            service: aggregation::SERVICE.into(),
            host: host.or_else(|| Some(control_plane.dns_name(AGGREGATED_API.suffix))),
            port: AGGREGATED_API.port,
        };
        objects.extend(endpoint.prerequisites());
        objects.push(aggregation::admin_binding(aggregation::ADMIN_USER));
        objects.extend(endpoint.api_services(features));
    }
    objects
}

pub(crate) fn namespace(identity: &Identity) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": identity.namespace, "labels": identity.labels()}})
}

/// Whether some settings would give the control plane an object of this kind and name.
pub(crate) fn is_managed_name(identity: &Identity, kind: &str, name: &str) -> bool {
    let suffixes = match kind {
        "Secret" => credentials::ALL.to_vec(),
        "Service" => [API, WEBHOOK, AGGREGATED_API, ETCD_CLIENTS, ETCD_PEERS].map(|service| service.suffix).into(),
        _ => Component::ALL.map(Component::suffix).into(),
    };
    suffixes.into_iter().any(|suffix| identity.object(suffix) == name)
}

fn services(control_plane: &ControlPlane, stored: &[Value]) -> Vec<Value> {
    let service = |service: Service, component| {
        json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": metadata(&control_plane.identity, service.suffix, Some(component)),
            "spec": {
                "type": "ClusterIP",
                "selector": control_plane.identity.labels_of(component),
                "ports": [{"name": "https", "protocol": "TCP", "port": service.port, "targetPort": service.port}],
            },
        })
    };
    let mut api = service(API, Component::ApiServer);
    let exposure = &control_plane.exposure;
    api["metadata"]["annotations"] = json!(exposure.annotations);
    api["spec"]["type"] = json!(exposure.service_type);
    api["spec"]["loadBalancerClass"] = json!(exposure.load_balancer_class);
    api["spec"]["ports"][0]["nodePort"] = json!(exposure.node_port);
    let mut services = vec![api, service(WEBHOOK, Component::Manager)];
    if !control_plane.api_features(stored).is_empty() {
        services.push(service(AGGREGATED_API, Component::Manager));
    }
    if control_plane.local_etcd().is_some() {
        // Members must find each other before any of them is ready.
        let mut peers = service(ETCD_PEERS, Component::Etcd);
        peers["spec"]["clusterIP"] = json!("None");
        peers["spec"]["publishNotReadyAddresses"] = json!(true);
        services.extend([peers, service(ETCD_CLIENTS, Component::Etcd)]);
    }
    services
}

fn disruption_budget(control_plane: &ControlPlane, component: Component) -> Option<Value> {
    let workload = control_plane.workload(component)?;
    let default = || (workload.replicas > 1).then(|| json!({"maxUnavailable": 1}));
    let mut spec = workload.disruption_budget.clone().or_else(default)?;
    spec["selector"] = json!({"matchLabels": control_plane.identity.labels_of(component)});
    let metadata = metadata(&control_plane.identity, component.suffix(), Some(component));
    Some(json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata, "spec": spec}))
}

fn metadata(identity: &Identity, suffix: &str, component: Option<Component>) -> Value {
    let labels = component.map_or_else(|| identity.labels(), |component| identity.labels_of(component));
    json!({"name": identity.object(suffix), "namespace": identity.namespace, "labels": labels})
}

/// Drops the fields that were left unset, and the empty lists.
pub(crate) fn without_nulls(value: Value) -> Value {
    let is_set = |field: &Value| !field.is_null() && field.as_array().is_none_or(|items| !items.is_empty());
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(_, field)| is_set(field))
            .map(|(key, field)| (key, without_nulls(field)))
            .collect(),
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        other => other,
    }
}

/// One YAML document for each object.
pub fn to_yaml(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{}", yaml(object))).collect()
}

fn yaml(value: &Value) -> String {
    // A flag or a key stays on one line, so that grep finds it. The fallback works because JSON is YAML too.
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    serde_saphyr::to_string_with_options(value, options).unwrap_or_else(|_| format!("{value:#}\n"))
}
