//! Chooses the nodes for an etcd that keeps its data in host paths.

use keelson_core::object::ObjectExt;
use kube::api::ListParams;
use serde_json::Value;

use crate::{
    Error,
    addresses::NODE,
    control_plane::{Component, ControlPlane, Storage},
    server::{POD, Server, labelled},
};

/// The nodes that etcd must stay on, since on any other it would start empty. The list is empty while the host has no
/// node.
pub(crate) async fn choose(host: &Server, control_plane: &ControlPlane) -> Result<Vec<String>, Error> {
    let Some(etcd) = control_plane.local_etcd().filter(|etcd| matches!(etcd.storage, Storage::HostPath(_))) else {
        return Ok(Vec::new());
    };
    let identity = &control_plane.identity;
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
    let fit = nodes.iter().filter(|node| is_schedulable(node, &etcd.workload.tolerations));
    let chosen: Vec<String> = fit.take(wanted).map(|node| node.name().into()).collect();
    if chosen.len() == wanted { Ok(chosen) } else { Err(Error::TooFewNodes { wanted, found: chosen.len() }) }
}

/// Fails if etcd's node selector leaves out one of the nodes that hold its data.
pub(crate) async fn check_selected(
    host: &Server,
    control_plane: &ControlPlane,
    data_nodes: &[String],
) -> Result<(), Error> {
    let selector = control_plane.local_etcd().map(|etcd| &etcd.workload.node_selector);
    let Some(selector) = selector.filter(|labels| !labels.is_empty()) else { return Ok(()) };
    let selected = host.list(NODE, "", &labelled(selector)).await?;
    let left_out = data_nodes.iter().find(|name| selected.iter().all(|node| node.name() != *name));
    left_out.map_or(Ok(()), |node| Err(Error::EtcdNodeNotSelected { node: node.clone() }))
}

/// Readiness needs no check of its own, because a node that is not ready has a taint that says so.
fn is_schedulable(node: &Value, tolerations: &[Value]) -> bool {
    let tolerates = |toleration: &Value, taint: &Value| {
        let agrees = |field| ["", taint.str_at(&[field])].contains(&toleration.str_at(&[field]));
        let has_value = toleration["operator"] == "Exists" || toleration.str_at(&["value"]) == taint.str_at(&["value"]);
        agrees("key") && agrees("effect") && has_value
    };
    let mut taints = node["spec"]["taints"].as_array().into_iter().flatten();
    node["spec"]["unschedulable"] != true
        && taints.all(|taint| {
            taint["effect"] == "PreferNoSchedule" || tolerations.iter().any(|toleration| tolerates(toleration, taint))
        })
}
