//! The load balancer addresses of Services and Ingresses.

use std::collections::BTreeMap;

use keelson_core::object::{ObjectExt, size};
use serde_json::{Value, json};

use super::AggregationInput;

pub(super) fn service(input: &AggregationInput<'_>, status: &mut Value) {
    if input.template["spec"]["type"] == "LoadBalancer" {
        // An older member sends no `ipMode`. The hub would default it to VIP, and the status would always look changed.
        merge_addresses(input, status, "VIP");
    }
}

pub(super) fn ingress(input: &AggregationInput<'_>, status: &mut Value) {
    merge_addresses(input, status, "");
}

/// Lists every address once, with all of its ports, in Karmada's order: host names first.
fn merge_addresses(input: &AggregationInput<'_>, status: &mut Value, default_ip_mode: &str) {
    let mut addresses = BTreeMap::<_, BTreeMap<_, _>>::new();
    for entry in input.reports.iter().flat_map(|report| report.status.list_at(&["loadBalancer", "ingress"])) {
        let hostname = entry.str_at(&["hostname"]);
        let ip = entry.str_at(&["ip"]);
        let ip_mode = if ip.is_empty() { "" } else { entry["ipMode"].as_str().unwrap_or(default_ip_mode) };
        let ports = addresses.entry((hostname.is_empty(), hostname, ip, ip_mode)).or_default();
        for port in entry.list_at(&["ports"]) {
            ports.insert((port.int_at(&["port"]), port.str_at(&["protocol"]), port["error"].as_str()), port);
        }
    }
    let entries = addresses.into_iter().map(|((_, hostname, ip, ip_mode), ports)| {
        let mut entry = json!({});
        entry.set_or_omit_at(&["hostname"], hostname);
        entry.set_or_omit_at(&["ip"], ip);
        entry.set_or_omit_at(&["ipMode"], ip_mode);
        entry.set_or_omit_at(&["ports"], Value::from_iter(ports.into_values().cloned()));
        entry
    });
    let mut load_balancer = json!({});
    load_balancer.set_or_omit_at(&["ingress"], Value::from_iter(size::take_within(entries, size::MAX_LISTS_BYTES)));
    status.set_at(&["loadBalancer"], load_balancer);
}
