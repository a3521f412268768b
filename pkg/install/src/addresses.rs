//! The addresses that the host gives a control plane.

use std::{collections::BTreeMap, net::IpAddr};

use keelson_core::object::ObjectExt;
use kube::api::ListParams;
use serde_json::Value;

use crate::{
    Error,
    control_plane::ControlPlane,
    objects::{AGGREGATED_API, API, ETCD_CLIENTS, Service, WEBHOOK},
    server::{Kind, Server, find},
};

pub(crate) const NODE: Kind = ("v1", "Node");

#[derive(Debug, Default)]
pub(crate) struct Addresses {
    cluster_ips: BTreeMap<Service, IpAddr>,
    /// The host and port at which the hub is reached from outside.
    pub(crate) exposed: Option<(String, u64)>,
}

impl Addresses {
    /// `node` is an address at which node ports answer.
    pub(crate) fn read(control_plane: &ControlPlane, stored: &[Value], node: Option<&str>) -> Self {
        let service = |service: Service| find(stored, "Service", &control_plane.identity.object(service.suffix));
        let cluster_ip =
            |wanted: Service| Some((wanted, service(wanted)?.str_at(&["spec", "clusterIP"]).parse().ok()?));
        let exposed = service(API).and_then(|api| {
            let ingress = &api["status"]["loadBalancer"]["ingress"][0];
            let (host, port) = match control_plane.exposure.service_type.as_str() {
                "NodePort" => (node, "nodePort"),
                "LoadBalancer" => (ingress["hostname"].as_str().or(ingress["ip"].as_str()), "port"),
                _ => (None, "port"),
            };
            Some((control_plane.exposure.address.as_deref().or(host)?.into(), api["spec"]["ports"][0][port].as_u64()?))
        });
        Self {
            cluster_ips: [API, WEBHOOK, AGGREGATED_API, ETCD_CLIENTS].into_iter().filter_map(cluster_ip).collect(),
            exposed,
        }
    }

    /// The components call each other by ClusterIP, so that the hub outlives a failure of the host's DNS.
    pub(crate) fn host(&self, control_plane: &ControlPlane, service: Service) -> String {
        self.cluster_ips.get(&service).map_or_else(|| control_plane.dns_name(service.suffix), IpAddr::to_string)
    }

    pub(crate) fn url(&self, control_plane: &ControlPlane, service: Service) -> String {
        url(&self.host(control_plane, service), service.port.into())
    }

    pub(crate) fn exposed_url(&self) -> Option<String> {
        self.exposed.as_ref().map(|(host, port)| url(host, *port))
    }

    /// The server's URL for an administrator's kubeconfig.
    pub(crate) fn public_url(&self, control_plane: &ControlPlane) -> String {
        self.exposed_url().unwrap_or_else(|| url(&control_plane.dns_name(API.suffix), API.port.into()))
    }
}

fn url(host: &str, port: u64) -> String {
    format!("{}{port}", url_up_to_port(host))
}

fn url_up_to_port(host: &str) -> String {
    if host.contains(':') { format!("https://[{host}]:") } else { format!("https://{host}:") }
}

/// Keeps the address in the administrator's `kubeconfig` for as long as a node has it, since clients depend on it.
/// Otherwise takes that of the first control-plane node, or of the first node.
pub(crate) async fn node_address(host: &Server, kubeconfig: Option<&str>) -> Result<Option<String>, Error> {
    let is_in_use = |address: &&str| kubeconfig.is_none_or(|text| text.contains(&url_up_to_port(address)));
    let first = |labels| ListParams::default().labels(labels).limit(10);
    let mut first_address = None;
    for params in [first("node-role.kubernetes.io/control-plane"), first(""), ListParams::default()] {
        let nodes = host.list(NODE, "", &params).await?;
        let addresses = nodes.iter().filter_map(|node| node["status"]["addresses"].as_array()).flatten();
        let mut candidates = addresses
            .filter(|entry| matches!(entry.str_at(&["type"]), "InternalIP" | "ExternalIP"))
            .map(|entry| entry.str_at(&["address"]));
        first_address = first_address.or_else(|| candidates.clone().next().map(String::from));
        if let Some(address) = candidates.find(is_in_use) {
            return Ok(Some(address.into()));
        }
    }
    Ok(first_address)
}
