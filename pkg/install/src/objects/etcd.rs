//! A control plane's own etcd.

use keelson_core::object::ObjectExt;
use serde_json::{Value, json};

use super::{
    ETCD_CLIENTS, ETCD_PEERS,
    credentials::ETCD_SERVER,
    metadata,
    pod::{self, ContainerTemplate, SecretMount},
};
use crate::{
    addresses::Addresses,
    control_plane::{Component, ControlPlane, Identity, Image, LocalEtcd, Storage},
};

const METRICS_PORT: u16 = 2381;
const VOLUME: &str = "etcd-data";
const ERASER: &str = "etcd-erase-";
const MOUNT: &str = "/var/lib/etcd";

/// Each member's name and DNS name.
pub(super) fn members(control_plane: &ControlPlane, etcd: &LocalEtcd) -> impl Iterator<Item = (String, String)> {
    (0..etcd.workload.replicas).map(|index| {
        let name = format!("{}-{index}", control_plane.identity.object(Component::Etcd.suffix()));
        let host = format!("{name}.{}", control_plane.dns_name(ETCD_PEERS.suffix));
        (name, host)
    })
}

/// Lists each member, so that the API server can leave a dead one at once.
pub(super) fn endpoints(control_plane: &ControlPlane, etcd: &LocalEtcd, addresses: &Addresses) -> Vec<String> {
    match etcd.workload.replicas {
        1 => vec![addresses.url(control_plane, ETCD_CLIENTS)],
        _ => members(control_plane, etcd).map(|(_, host)| format!("https://{host}:{}", ETCD_CLIENTS.port)).collect(),
    }
}

/// Control planes may be given the same host path, so each keeps to a folder of its own in it.
pub(crate) fn host_folder(identity: &Identity) -> String {
    format!("{}_{}", identity.namespace, identity.object(Component::Etcd.suffix()))
}

/// The pods need no restart when the certificate is renewed, because etcd reads it again for each connection.
pub(super) fn stateful_set(control_plane: &ControlPlane, etcd: &LocalEtcd, nodes: &[String]) -> Value {
    let identity = &control_plane.identity;
    let mut set = pod::workload(
        "StatefulSet",
        identity,
        Component::Etcd,
        &etcd.workload,
        &container_template(control_plane, etcd),
    );
    set["spec"]["serviceName"] = json!(identity.object(ETCD_PEERS.suffix));
    set["spec"]["podManagementPolicy"] = json!("Parallel");
    let pod = pod::spec(&mut set);
    pod::push(&mut pod["containers"][0]["volumeMounts"], json!({"name": VOLUME, "mountPath": MOUNT}));
    match &etcd.storage {
        Storage::EmptyDir(source) => {
            pod::push(&mut pod["volumes"], json!({"name": VOLUME, "emptyDir": source}));
            // The data is lost with the pod, so no update may replace the pod.
            set["spec"]["updateStrategy"] = json!({"type": "OnDelete"});
        }
        Storage::HostPath(source) => {
            pod::push(&mut pod["volumes"], json!({"name": VOLUME, "hostPath": source}));
            // The kubelet creates the folder so that only root can write to it.
            pod["containers"][0]["securityContext"] = pod::security_context(true);
            pod["affinity"] = one_member_per_node(identity, nodes, etcd.workload.affinity.clone().unwrap_or_default());
        }
        Storage::ClaimTemplate(template) => {
            let mut claim = json!({"metadata": template["metadata"], "spec": template["spec"]});
            claim["metadata"]["name"] = json!(VOLUME);
            for (key, value) in identity.labels_of(Component::Etcd) {
                claim["metadata"]["labels"][key] = json!(value);
            }
            set["spec"]["volumeClaimTemplates"] = json!([claim]);
        }
    }
    set
}

fn container_template(control_plane: &ControlPlane, etcd: &LocalEtcd) -> ContainerTemplate {
    let tls = SecretMount::new("etcd", control_plane.identity.object(ETCD_SERVER), &["ca.crt", "tls.crt", "tls.key"]);
    let client_port = ETCD_CLIENTS.port;
    let peer_port = ETCD_PEERS.port;
    let own_name = format!("$(POD_NAME).{}", control_plane.dns_name(ETCD_PEERS.suffix));
    // A lone member has no peer to be found by, and so starts without DNS.
    let is_alone = etcd.workload.replicas == 1;
    let peer_url = |host: &str| format!("https://{}:{peer_port}", if is_alone { "127.0.0.1" } else { host });
    let cluster: Vec<_> =
        members(control_plane, etcd).map(|(name, host)| format!("{name}={}", peer_url(&host))).collect();
    let folder =
        if matches!(etcd.storage, Storage::HostPath(_)) { host_folder(&control_plane.identity) } else { "data".into() };
    let mut flags = vec![
        "--name=$(POD_NAME)".into(),
        format!("--data-dir={MOUNT}/{folder}"),
        format!("--listen-client-urls=https://0.0.0.0:{client_port}"),
        format!("--advertise-client-urls=https://{own_name}:{client_port}"),
        format!("--listen-peer-urls={}", peer_url("0.0.0.0")),
        format!("--initial-advertise-peer-urls={}", peer_url(&own_name)),
        format!("--initial-cluster={}", cluster.join(",")),
        format!("--listen-metrics-urls=http://0.0.0.0:{METRICS_PORT}"),
        "--snapshot-count=10000".into(),
    ];
    for side in ["", "peer-"] {
        flags.push(format!("--{side}client-cert-auth=true"));
        let files = [("trusted-ca-file", "ca.crt"), ("cert-file", "tls.crt"), ("key-file", "tls.key")];
        flags.extend(files.map(|(flag, file)| tls.flag(&format!("{side}{flag}"), file)));
    }
    ContainerTemplate {
        command: &["etcd"],
        flags,
        ports: vec![("client", client_port), ("peer", peer_port), ("metrics", METRICS_PORT)],
        // etcd's health check needs a quorum, which a restart doesn't bring back, so liveness checks only the port.
        liveness: json!({"tcpSocket": {"port": METRICS_PORT}}),
        readiness: pod::http_probe("HTTP", METRICS_PORT, "/health"),
        mounts: vec![tls],
        requests: ("100m", "128Mi"),
    }
}

/// Keeps the members apart and on `nodes`. Those were chosen under the user's `affinity`, so they can replace its
/// required node affinity.
fn one_member_per_node(identity: &Identity, nodes: &[String], mut affinity: Value) -> Value {
    const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
    let members = json!({"matchLabels": identity.labels_of(Component::Etcd)});
    let anti_affinity = json!({"labelSelector": members, "topologyKey": "kubernetes.io/hostname"});
    let required_terms = affinity.at(&["podAntiAffinity", REQUIRED]).as_array().into_iter().flatten().cloned();
    let required_terms = required_terms.chain([anti_affinity]).collect();
    affinity.map_at(&["podAntiAffinity"]).insert(REQUIRED.into(), required_terms);
    if !nodes.is_empty() {
        let named = |node| json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
        let terms: Vec<_> = nodes.iter().map(named).collect();
        affinity.map_at(&["nodeAffinity"]).insert(REQUIRED.into(), json!({"nodeSelectorTerms": terms}));
    }
    affinity
}

/// The host path in which a stored workload keeps etcd's data.
pub(crate) fn host_path(workload: &Value) -> Option<&str> {
    let mut volumes = workload.at(&["spec", "template", "spec", "volumes"]).as_array()?.iter();
    volumes.find(|volume| volume["name"] == VOLUME)?["hostPath"]["path"].as_str()
}

/// Whether etcd would mount this claim.
pub(crate) fn is_claim(identity: &Identity, claim: &Value) -> bool {
    let prefix = format!("{VOLUME}-{}-", identity.object(Component::Etcd.suffix()));
    claim.name().strip_prefix(&prefix).is_some_and(|member| member.parse::<u32>().is_ok())
}

pub(crate) fn is_eraser(identity: &Identity, pod: &Value) -> bool {
    pod.name().starts_with(&identity.object(ERASER))
}

/// A pod that erases the control plane's folder in one node's host path.
pub(crate) fn eraser(identity: &Identity, index: usize, node: &str, path: &str, image: &Image) -> Value {
    let container = json!({
        "name": "erase",
        "image": image.name,
        "imagePullPolicy": image.pull_policy,
        "command": ["keelson", "deinit", "erase", format!("{MOUNT}/{}", host_folder(identity))],
        "volumeMounts": [{"name": VOLUME, "mountPath": MOUNT}],
        "securityContext": pod::security_context(true),
    });
    super::without_nulls(json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata(identity, &format!("{ERASER}{index}"), None),
        "spec": {
            "nodeName": node,
            "restartPolicy": "OnFailure",
            "automountServiceAccountToken": false,
            "tolerations": [{"operator": "Exists"}],
            "imagePullSecrets": pod::pull_secrets(image),
            "containers": [container],
            "volumes": [{"name": VOLUME, "hostPath": {"path": path, "type": "DirectoryOrCreate"}}],
        },
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_affinity_does_not_free_etcd_from_its_node() {
        const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
        let identity = Identity::of_instance("tenants", "a");
        let own = json!({"podAntiAffinity": {REQUIRED: [{"topologyKey": "zone"}]}, "nodeAffinity": {REQUIRED: "any"}});
        assert_eq!(one_member_per_node(&identity, &[], own.clone())["nodeAffinity"], own["nodeAffinity"]);
        let pinned = one_member_per_node(&identity, &["node-7".into()], own);
        assert_eq!(pinned["nodeAffinity"][REQUIRED]["nodeSelectorTerms"][0]["matchFields"][0]["values"][0], "node-7");
        let keys = [0, 1].map(|index| &pinned["podAntiAffinity"][REQUIRED][index]["topologyKey"]);
        assert_eq!(keys, ["zone", "kubernetes.io/hostname"]);
    }
}
