//! What the host decides about a control plane: its addresses, and the nodes that keep its data.

use std::{collections::BTreeMap, net::IpAddr};

use keelson_core::object::ObjectExt;
use kube::api::ListParams;
use serde_json::Value;

use crate::{
    Error,
    objects::{API, ETCD_CLIENTS, Service, WEBHOOK},
    plane::{Component, Plane, Storage},
    server::{Kind, POD, Server, find, labelled},
};

const NODE: Kind = ("v1", "Node");

#[derive(Debug, Default)]
pub(crate) struct Site {
    cluster_ips: BTreeMap<Service, IpAddr>,
    /// The host and port at which the hub is reached from outside.
    pub(crate) exposed: Option<(String, u64)>,
}

impl Site {
    /// `node` is an address at which node ports answer.
    pub(crate) fn read(plane: &Plane, stored: &[Value], node: Option<&str>) -> Self {
        let service = |service: Service| find(stored, "Service", &plane.identity.object(service.suffix));
        let cluster_ip = |it: Service| Some((it, service(it)?.str_at(&["spec", "clusterIP"]).parse().ok()?));
        let exposed = service(API).and_then(|api| {
            let ingress = &api["status"]["loadBalancer"]["ingress"][0];
            let (host, port) = match plane.exposure.service_type.as_str() {
                "NodePort" => (node, "nodePort"),
                "LoadBalancer" => (ingress["hostname"].as_str().or(ingress["ip"].as_str()), "port"),
                _ => (None, "port"),
            };
            Some((plane.exposure.address.as_deref().or(host)?.into(), api["spec"]["ports"][0][port].as_u64()?))
        });
        Self { cluster_ips: [API, WEBHOOK, ETCD_CLIENTS].into_iter().filter_map(cluster_ip).collect(), exposed }
    }

    /// The components call each other by ClusterIP, so that the hub outlives a failure of the host's DNS.
    pub(crate) fn host(&self, plane: &Plane, service: Service) -> String {
        self.cluster_ips.get(&service).map_or_else(|| plane.dns_name(service.suffix), IpAddr::to_string)
    }

    pub(crate) fn url(&self, plane: &Plane, service: Service) -> String {
        url(&self.host(plane, service), service.port.into())
    }

    pub(crate) fn exposed_url(&self) -> Option<String> {
        self.exposed.as_ref().map(|(host, port)| url(host, *port))
    }

    /// For an administrator's kubeconfig.
    pub(crate) fn public_url(&self, plane: &Plane) -> String {
        self.exposed_url().unwrap_or_else(|| url(&plane.dns_name(API.suffix), API.port.into()))
    }
}

fn url(host: &str, port: u64) -> String {
    format!("{}{port}", url_up_to_port(host))
}

fn url_up_to_port(host: &str) -> String {
    if host.contains(':') { format!("https://[{host}]:") } else { format!("https://{host}:") }
}

/// The address in the administrator's `kubeconfig` for as long as a node has it, since clients depend on it. Else that of
/// the first control-plane node, or of the first node.
pub(crate) async fn node_address(host: &Server, kubeconfig: Option<&str>) -> Result<Option<String>, Error> {
    let is_in_use = |address: &&str| kubeconfig.is_none_or(|text| text.contains(&url_up_to_port(address)));
    let first = |labels| ListParams::default().labels(labels).limit(10);
    let mut newcomer = None;
    for params in [first("node-role.kubernetes.io/control-plane"), first(""), ListParams::default()] {
        let nodes = host.list(NODE, "", &params).await?;
        let addresses = nodes.iter().filter_map(|node| node["status"]["addresses"].as_array()).flatten();
        let mut addresses = addresses
            .filter(|it| matches!(it.str_at(&["type"]), "InternalIP" | "ExternalIP"))
            .map(|it| it.str_at(&["address"]));
        newcomer = newcomer.or_else(|| addresses.clone().next().map(String::from));
        if let Some(address) = addresses.find(is_in_use) {
            return Ok(Some(address.into()));
        }
    }
    Ok(newcomer)
}

/// The nodes that etcd must keep to, since on any other it would start empty. None while the host has no node.
pub(crate) async fn etcd_nodes(host: &Server, plane: &Plane) -> Result<Vec<String>, Error> {
    let Some(etcd) = plane.local_etcd().filter(|etcd| matches!(etcd.storage, Storage::HostPath(_))) else {
        return Ok(Vec::new());
    };
    let identity = &plane.identity;
    let wanted = etcd.workload.replicas as usize;
    let pods = host.list(POD, &identity.namespace, &labelled(&identity.labels_of(Component::Etcd))).await?;
    let in_use: Vec<_> = pods.iter().filter_map(|pod| pod["spec"]["nodeName"].as_str()).map(String::from).collect();
    // Once there are pods, or with an affinity of the user's, the scheduler chooses.
    if !pods.is_empty() || etcd.workload.affinity.is_some() {
        return Ok(if in_use.len() == wanted { in_use } else { Vec::new() });
    }
    if host.list(NODE, "", &ListParams::default().limit(1)).await?.is_empty() {
        return Ok(Vec::new());
    }
    let nodes = host.list(NODE, "", &labelled(&etcd.workload.node_selector)).await?;
    let fit = nodes.iter().filter(|node| takes_pods(node, &etcd.workload.tolerations));
    let chosen: Vec<String> = fit.take(wanted).map(|node| node.name().into()).collect();
    if chosen.len() == wanted { Ok(chosen) } else { Err(Error::TooFewNodes { wanted, found: chosen.len() }) }
}

/// Fails if etcd's node selector leaves out one of the nodes that hold its data.
pub(crate) async fn check_selected(host: &Server, plane: &Plane, holders: &[String]) -> Result<(), Error> {
    let selector = plane.local_etcd().map(|etcd| &etcd.workload.node_selector);
    let Some(selector) = selector.filter(|labels| !labels.is_empty()) else { return Ok(()) };
    let selected = host.list(NODE, "", &labelled(selector)).await?;
    let left_out = holders.iter().find(|name| selected.iter().all(|node| node.name() != *name));
    left_out.map_or(Ok(()), |node| Err(Error::Unselected { node: node.clone() }))
}

/// A node that is not ready has a taint that says so.
fn takes_pods(node: &Value, tolerations: &[Value]) -> bool {
    let tolerates = |toleration: &Value, taint: &Value| {
        let agrees = |field| ["", taint.str_at(&[field])].contains(&toleration.str_at(&[field]));
        let has_value = toleration["operator"] == "Exists" || toleration.str_at(&["value"]) == taint.str_at(&["value"]);
        agrees("key") && agrees("effect") && has_value
    };
    let mut taints = node["spec"]["taints"].as_array().into_iter().flatten();
    node["spec"]["unschedulable"] != true
        && taints
            .all(|taint| taint["effect"] == "PreferNoSchedule" || tolerations.iter().any(|it| tolerates(it, taint)))
}
