//! The fields that belong to a member. An update that dropped one would be refused, or would start a fight with the
//! controller that fills it in.
//!
//! What a member's API server fills in needs no rule, since an update keeps every field that nobody owns. These rules
//! are for what a controller writes, and for copies that have no `managedFields`.

use keelson_api::keys::label;
use keelson_core::object::{ObjectExt, quantity::Quantity};
use serde_json::Value;

use super::kind::Kind;

const WEBHOOK_CA_BUNDLE: &[&str] = &["clientConfig", "caBundle"];
const CRD_CA_BUNDLE: &[&str] = &["spec", "conversion", "webhook", "clientConfig", "caBundle"];
const API_SERVICE_CA_BUNDLE: &[&str] = &["spec", "caBundle"];
const CLAIM_SIZE: &[&str] = &["spec", "resources", "requests", "storage"];
const VOLUME_SIZE: &[&str] = &["spec", "capacity", "storage"];

/// `desired` with the member's fields taken from `observed`. `None` when no rule applies.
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
        Kind::ClusterRole if is_aggregated_role(desired) => aggregated_role,
        Kind::WebhookConfiguration => webhook_configuration,
        Kind::Crd => crd,
        Kind::ApiService => api_service,
        _ => return None,
    };
    let mut retained = desired.clone();
    rule(&mut retained, observed);
    Some(retained)
}

/// Names the field of this manifest that Keelson leaves to the member, and that Karmada's built-in rules overwrite.
///
/// Each condition here is the one that guards the rule for that field. A rule that Karmada lacks needs an arm here too,
/// unless only the copy can show that it applies, as for a claim that has grown.
pub(crate) fn retained_beyond_karmada(desired: &Value) -> Option<&'static str> {
    // The manifest's version is ignored. Every kind that is named below has its rule at v1.
    let kind = match desired.group_kind() {
        ("", kind) => Kind::from_gvk("v1", kind),
        (group, kind) => Kind::from_gvk(&format!("{group}/v1"), kind),
    };
    match kind {
        // A Deployment is the only kind whose replicas Karmada retains.
        Kind::Deployment => None,
        Kind::ReplicaSet | Kind::StatefulSet => keeps_replicas(desired).then_some("spec.replicas"),
        Kind::Job => keeps_replicas(desired).then_some("spec.parallelism"),
        Kind::PersistentVolumeClaim => lacks_storage_class(desired).then_some("spec.storageClassName"),
        Kind::ClusterRole => is_aggregated_role(desired).then_some("rules"),
        Kind::WebhookConfiguration => {
            let webhooks = desired.list_at(&["webhooks"]);
            webhooks.iter().any(webhook_needs_ca_bundle).then_some("webhooks.clientConfig.caBundle")
        }
        Kind::Crd => crd_needs_ca_bundle(desired).then_some("spec.conversion.webhook.clientConfig.caBundle"),
        Kind::ApiService => api_service_needs_ca_bundle(desired).then_some("spec.caBundle"),
        // `Interpreter::retain` honours the label for every other kind.
        _ => keeps_replicas(desired).then_some("the replicas"),
    }
}

/// Whether the manifest has the label that leaves its replica count to the member.
pub(crate) fn keeps_replicas(desired: &Value) -> bool {
    desired.label(label::RETAIN_REPLICAS) == Some("true")
}

/// An empty class is a choice. The member defaults only an absent one.
fn lacks_storage_class(claim: &Value) -> bool {
    claim["spec"]["storageClassName"].is_null()
}

fn is_aggregated_role(role: &Value) -> bool {
    role["aggregationRule"].is_object()
}

fn webhook_needs_ca_bundle(webhook: &Value) -> bool {
    webhook.at(WEBHOOK_CA_BUNDLE).is_zero_value()
}

fn crd_needs_ca_bundle(crd: &Value) -> bool {
    crd["spec"]["conversion"]["strategy"] == "Webhook" && crd.at(CRD_CA_BUNDLE).is_zero_value()
}

/// An API server refuses a CA bundle on an APIService that is local or unverified.
fn api_service_needs_ca_bundle(api_service: &Value) -> bool {
    let spec = &api_service["spec"];
    spec["service"].is_object()
        && spec["insecureSkipTLSVerify"] != true
        && api_service.at(API_SERVICE_CA_BUNDLE).is_zero_value()
}

fn replicas(desired: &mut Value, observed: &Value) {
    retain_if_present(desired, observed, &["spec", "replicas"]);
}

fn job(desired: &mut Value, observed: &Value) {
    retain_if_present(desired, observed, &["spec", "selector"]);
    retain_if_present(desired, observed, &["spec", "template", "metadata", "labels"]);
    // A new division of the completions must not reach a Job that exists. The field is immutable, except that an Indexed
    // Job may change it together with its parallelism.
    let spec = &desired["spec"];
    let is_elastic = spec["completionMode"] == "Indexed" && spec["completions"] == spec["parallelism"];
    if !is_elastic || keeps_replicas(desired) {
        retain_exactly(desired, observed, &["spec", "completions"]);
    }
    if keeps_replicas(desired) {
        retain_if_present(desired, observed, &["spec", "parallelism"]);
    }
}

fn pod(desired: &mut Value, observed: &Value) {
    for field in ["nodeName", "serviceAccountName", "serviceAccount", "volumes", "ephemeralContainers"] {
        retain_exactly(desired, observed, &["spec", field]);
    }
    for list in ["containers", "initContainers"] {
        for container in desired.list_at_mut(&["spec", list]) {
            if let Some(running) = observed.entry_named(&["spec", list], container.str_at(&["name"])) {
                retain_exactly(container, running, &["volumeMounts"]);
            }
        }
    }
    tolerations(desired, observed);
    // A gate that a controller has lifted can't be put back.
    let gates = &["spec", "schedulingGates"];
    let is_in_place = |gate: &&Value| observed.list_at(gates).contains(gate);
    let remaining = Value::from_iter(desired.list_at(gates).iter().filter(is_in_place).cloned());
    desired.set_or_omit_at(gates, remaining);
}

/// A pod's tolerations can be added to, and their durations changed, but none can be removed.
fn tolerations(desired: &mut Value, observed: &Value) {
    let path = &["spec", "tolerations"];
    let mut merged = observed.list_at(path).to_vec();
    for wanted in desired.list_at(path).iter().filter(|wanted| !observed.list_at(path).contains(wanted)) {
        let is_same = |old: &&mut Value| ["key", "operator", "value", "effect"].iter().all(|it| old[it] == wanted[it]);
        match merged.iter_mut().find(is_same) {
            Some(old) => old.clone_from(wanted),
            None => merged.push(wanted.clone()),
        }
    }
    desired.set_or_omit_at(path, merged);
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

/// Keeps the node ports that the member allocated, and never gives one to two ports. A port is matched by its name, or
/// if it was renamed, by its number and protocol.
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
    retain_if_larger(desired, observed, VOLUME_SIZE);
    // Neither can be removed once it is set.
    retain_if_unset(desired, observed, &["spec", "nodeAffinity"]);
    retain_if_unset(desired, observed, &["spec", "volumeAttributesClassName"]);
}

fn volume_claim(desired: &mut Value, observed: &Value) {
    retain_if_present(desired, observed, &["spec", "volumeName"]);
    if lacks_storage_class(desired) {
        retain_if_present(desired, observed, &["spec", "storageClassName"]);
    }
    // Asking for less is the way out of an expansion that has failed. Otherwise a claim never shrinks.
    let expansion = observed.str_at(&["status", "allocatedResourceStatuses", "storage"]);
    if !expansion.ends_with("Infeasible") && !expansion.ends_with("Failed") {
        retain_if_larger(desired, observed, CLAIM_SIZE);
    }
    // A class can't be taken off a claim once its volume has it.
    if !observed["status"]["currentVolumeAttributesClassName"].is_null() {
        retain_if_unset(desired, observed, &["spec", "volumeAttributesClassName"]);
    }
}

/// The manifest's rules were aggregated from the hub's roles, so the member's own replace them.
fn aggregated_role(desired: &mut Value, observed: &Value) {
    desired.set_at(&["rules"], observed["rules"].clone());
}

fn webhook_configuration(desired: &mut Value, observed: &Value) {
    for webhook in desired.list_at_mut(&["webhooks"]) {
        if webhook_needs_ca_bundle(webhook)
            && let Some(installed) = observed.entry_named(&["webhooks"], webhook.str_at(&["name"]))
        {
            retain_if_present(webhook, installed, WEBHOOK_CA_BUNDLE);
        }
    }
}

fn crd(desired: &mut Value, observed: &Value) {
    if crd_needs_ca_bundle(desired) {
        retain_if_present(desired, observed, CRD_CA_BUNDLE);
    }
}

fn api_service(desired: &mut Value, observed: &Value) {
    if api_service_needs_ca_bundle(desired) {
        retain_if_present(desired, observed, API_SERVICE_CA_BUNDLE);
    }
}

/// Takes the member's value if the manifest has none.
fn retain_if_unset(desired: &mut Value, observed: &Value, path: &[&str]) {
    if desired.at(path).is_zero_value() {
        retain_if_present(desired, observed, path);
    }
}

/// Takes the member's quantity if it is more than the manifest's.
fn retain_if_larger(desired: &mut Value, observed: &Value, path: &[&str]) {
    let quantity = |object: &Value| object.str_at(path).parse::<Quantity>().ok();
    if quantity(desired).zip(quantity(observed)).is_some_and(|(ours, theirs)| theirs > ours) {
        retain_if_present(desired, observed, path);
    }
}

/// Takes the member's value if it has one.
fn retain_if_present(desired: &mut Value, observed: &Value, path: &[&str]) {
    if !observed.at(path).is_null() {
        desired.set_at(path, observed.at(path).clone());
    }
}

/// Takes the member's value, and removes the field if the member has none.
fn retain_exactly(desired: &mut Value, observed: &Value, path: &[&str]) {
    desired.remove_at(path);
    retain_if_present(desired, observed, path);
}
