//! The fields that belong to a member. An update that dropped one would be refused, or would start a fight with the
//! controller that fills it in.

use keelson_api::keys::label;
use keelson_core::object::ObjectExt;
use serde_json::Value;

use super::kind::Kind;

pub(super) fn retain(desired: &Value, observed: &Value) -> Option<Value> {
    let kind = Kind::of(desired);
    let rule: fn(&mut Value, &Value) = match kind {
        Kind::Deployment | Kind::ReplicaSet | Kind::StatefulSet if keeps_replicas(desired) => replicas,
        Kind::Job => job,
        Kind::Pod => pod,
        Kind::Service => service,
        Kind::ServiceAccount => service_account,
        Kind::Secret if desired["type"] == "kubernetes.io/service-account-token" => token_secret,
        Kind::PersistentVolume => volume,
        Kind::PersistentVolumeClaim => volume_claim,
        Kind::ClusterRole if desired["aggregationRule"].is_object() => aggregated_role,
        Kind::WebhookConfiguration => webhook_configuration,
        Kind::Crd => crd,
        Kind::ApiService => api_service,
        _ => return None,
    };
    let mut retained = desired.clone();
    rule(&mut retained, observed);
    Some(retained)
}

fn keeps_replicas(desired: &Value) -> bool {
    desired.label(label::RETAIN_REPLICAS) == Some("true")
}

fn replicas(desired: &mut Value, observed: &Value) {
    retain_if_present(desired, observed, &["spec", "replicas"]);
}

fn job(desired: &mut Value, observed: &Value) {
    retain_if_present(desired, observed, &["spec", "selector"]);
    retain_if_present(desired, observed, &["spec", "template", "metadata", "labels"]);
    // A new division of the completions must not reach a Job that exists: the field is immutable.
    retain_exactly(desired, observed, &["spec", "completions"]);
    if keeps_replicas(desired) {
        retain_if_present(desired, observed, &["spec", "parallelism"]);
    }
}

fn pod(desired: &mut Value, observed: &Value) {
    for field in ["nodeName", "serviceAccountName", "serviceAccount", "volumes"] {
        retain_exactly(desired, observed, &["spec", field]);
    }
    for list in ["containers", "initContainers"] {
        for container in desired.list_at_mut(&["spec", list]) {
            if let Some(running) = observed.entry_named(&["spec", list], container.str_at(&["name"])) {
                retain_exactly(container, running, &["volumeMounts"]);
            }
        }
    }
}

/// Keeps each allocation for as long as the Service's type has a use for it.
fn service(desired: &mut Value, observed: &Value) {
    let spec = &desired["spec"];
    let is_load_balancer = spec["type"] == "LoadBalancer";
    let has_address = spec["type"] != "ExternalName";
    let has_health_check = is_load_balancer && spec["externalTrafficPolicy"] == "Local";
    let has_node_ports =
        spec["type"] == "NodePort" || (is_load_balancer && spec["allocateLoadBalancerNodePorts"] != false);

    if has_address {
        retain_if_unset(desired, observed, &["spec", "clusterIP"]);
        if desired["spec"]["clusterIP"] == observed["spec"]["clusterIP"] {
            retain_if_unset(desired, observed, &["spec", "clusterIPs"]);
        }
    }
    if has_health_check {
        retain_if_present(desired, observed, &["spec", "healthCheckNodePort"]);
    }
    if has_node_ports {
        node_ports(desired.list_at_mut(&["spec", "ports"]), observed.list_at(&["spec", "ports"]));
    }
}

/// A port is known by its name, or if it was renamed, by its number.
fn node_ports(desired: &mut [Value], observed: &[Value]) {
    fn protocol(port: &Value) -> &str {
        port["protocol"].as_str().unwrap_or("TCP")
    }
    let identities: [fn(&Value, &Value) -> bool; 2] = [
        |new, old| new.str_at(&["name"]) == old.str_at(&["name"]),
        |new, old| new["port"] == old["port"] && protocol(new) == protocol(old),
    ];
    for same in identities {
        for index in 0..desired.len() {
            let port = &desired[index];
            let Some(old) = observed.iter().find(|old| same(port, old)) else { continue };
            let uses_node_port =
                |other: &Value| other["nodePort"] == old["nodePort"] && protocol(other) == protocol(port);
            if !desired.iter().any(uses_node_port) {
                retain_if_unset(&mut desired[index], old, &["nodePort"]);
            }
        }
    }
}

/// The member's entries come first, in its order, so that a copy which lacks nothing is left as it is.
fn service_account(desired: &mut Value, observed: &Value) {
    for list in ["secrets", "imagePullSecrets"] {
        let missing = desired
            .list_at(&[list])
            .iter()
            .filter(|entry| observed.entry_named(&[list], entry.str_at(&["name"])).is_none());
        let merged = Value::from_iter(observed.list_at(&[list]).iter().chain(missing).cloned());
        desired.set_or_omit_at(&[list], merged);
    }
}

fn token_secret(desired: &mut Value, observed: &Value) {
    retain_exactly(desired, observed, &["data"]);
}

fn volume(desired: &mut Value, observed: &Value) {
    retain_if_present(desired, observed, &["spec", "claimRef"]);
}

fn volume_claim(desired: &mut Value, observed: &Value) {
    retain_if_present(desired, observed, &["spec", "volumeName"]);
    // An empty class is a choice. Only an absent one is defaulted.
    if desired["spec"]["storageClassName"].is_null() {
        retain_if_present(desired, observed, &["spec", "storageClassName"]);
    }
}

/// Whatever rules the manifest has were gathered from the hub's roles, not the member's.
fn aggregated_role(desired: &mut Value, observed: &Value) {
    desired.set_at(&["rules"], observed["rules"].clone());
}

fn webhook_configuration(desired: &mut Value, observed: &Value) {
    for webhook in desired.list_at_mut(&["webhooks"]) {
        if let Some(installed) = observed.entry_named(&["webhooks"], webhook.str_at(&["name"])) {
            retain_if_unset(webhook, installed, &["clientConfig", "caBundle"]);
        }
    }
}

fn crd(desired: &mut Value, observed: &Value) {
    if desired["spec"]["conversion"]["strategy"] == "Webhook" {
        retain_if_unset(desired, observed, &["spec", "conversion", "webhook", "clientConfig", "caBundle"]);
    }
}

/// A bundle is refused on an APIService that is local or unverified.
fn api_service(desired: &mut Value, observed: &Value) {
    if desired["spec"]["service"].is_object() && desired["spec"]["insecureSkipTLSVerify"] != true {
        retain_if_unset(desired, observed, &["spec", "caBundle"]);
    }
}

/// Takes the member's value if the manifest has none.
fn retain_if_unset(desired: &mut Value, observed: &Value, path: &[&str]) {
    if desired.at(path).is_zero_value() {
        retain_if_present(desired, observed, path);
    }
}

/// Takes the member's value if it has one.
fn retain_if_present(desired: &mut Value, observed: &Value, path: &[&str]) {
    if !observed.at(path).is_null() {
        desired.set_at(path, observed.at(path).clone());
    }
}

/// Takes the member's value, or its lack of one.
fn retain_exactly(desired: &mut Value, observed: &Value, path: &[&str]) {
    desired.remove_at(path);
    retain_if_present(desired, observed, path);
}
