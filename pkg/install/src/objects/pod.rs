//! What the components' pods have in common.

use serde_json::{Value, json};

use super::metadata;
use crate::plane::{Component, Identity, Image, Workload};

const USER: u32 = 65532;
/// For every node to learn that a Service no longer leads to a pod, which serves on meanwhile.
const DRAINING_SECONDS: u32 = 5;

/// Keelson's own part of a component's container.
pub(super) struct Program {
    pub(super) command: &'static [&'static str],
    pub(super) flags: Vec<String>,
    pub(super) ports: Vec<(&'static str, u16)>,
    pub(super) liveness: Value,
    pub(super) readiness: Value,
    pub(super) mounts: Vec<Mount>,
    /// CPU and memory.
    pub(super) requests: (&'static str, &'static str),
}

/// Some files of a Secret, in a folder under `/etc/karmada`.
pub(super) struct Mount {
    pub(super) folder: &'static str,
    pub(super) secret: String,
    pub(super) files: Vec<&'static str>,
}

impl Mount {
    pub(super) fn new(folder: &'static str, secret: String, files: &[&'static str]) -> Self {
        Self { folder, secret, files: files.into() }
    }

    pub(super) fn flag(&self, flag: &str, file: &str) -> String {
        format!("--{flag}={}/{file}", self.path())
    }

    fn path(&self) -> String {
        format!("/etc/karmada/{}", self.folder)
    }

    fn volume(&self) -> Value {
        let items: Vec<_> = self.files.iter().map(|file| json!({"key": file, "path": file})).collect();
        json!({"name": self.folder, "secret": {"secretName": self.secret, "items": items, "defaultMode": 0o440}})
    }
}

pub(crate) fn http_probe(scheme: &str, port: u16, path: &str) -> Value {
    json!({"httpGet": {"scheme": scheme, "port": port, "path": path}})
}

/// A Deployment or a StatefulSet, as far as the two agree.
pub(super) fn workload(
    kind: &str,
    identity: &Identity,
    component: Component,
    of: &Workload,
    program: &Program,
) -> Value {
    let selector = identity.labels_of(component);
    let mut labels = of.labels.clone();
    labels.extend(selector.clone());
    let mut metadata = metadata(identity, component.suffix(), None);
    metadata["labels"] = json!(labels);
    metadata["annotations"] = json!(of.annotations);

    let apart = json!({"labelSelector": {"matchLabels": selector}, "topologyKey": "kubernetes.io/hostname"});
    let apart = json!({"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": apart}]});
    let volumes = program.mounts.iter().map(Mount::volume).chain(of.volumes.clone());
    let containers: Vec<_> = [container(component, of, program)].into_iter().chain(of.sidecars.clone()).collect();
    let pod = json!({
        "containers": containers,
        "volumes": volumes.collect::<Vec<_>>(),
        "imagePullSecrets": pull_secrets(&of.image),
        "priorityClassName": Some(&of.priority_class).filter(|class| !class.is_empty()),
        "nodeSelector": Some(&of.node_selector).filter(|labels| !labels.is_empty()),
        "affinity": of.affinity.clone().unwrap_or_else(|| json!({"podAntiAffinity": apart})),
        "tolerations": of.tolerations,
        "automountServiceAccountToken": false,
        // etcd would take the variables of a Service named etcd for its own settings.
        "enableServiceLinks": false,
        "securityContext": {"fsGroup": USER, "fsGroupChangePolicy": "OnRootMismatch", "seccompProfile": {"type": "RuntimeDefault"}},
    });
    json!({
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": metadata,
        "spec": {
            "replicas": of.replicas,
            "selector": {"matchLabels": selector},
            "template": {"metadata": {"labels": labels, "annotations": of.annotations}, "spec": pod},
        },
    })
}

fn container(component: Component, of: &Workload, program: &Program) -> Value {
    let name = |flag: &'_ str| flag.split('=').next().map(str::to_owned);
    let kept = program.flags.iter().filter(|flag| of.extra_args.iter().all(|extra| name(extra) != name(flag)));
    let command = program.command.iter().copied().chain(kept.chain(&of.extra_args).map(String::as_str));
    let probe = |handler: &Value, period: u32, failures: u32| {
        let mut probe = handler.clone();
        probe["periodSeconds"] = json!(period);
        probe["timeoutSeconds"] = json!(10);
        probe["failureThreshold"] = json!(failures);
        probe
    };
    let variable =
        |name, path| json!({"name": name, "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": path}}});
    let ports =
        program.ports.iter().map(|(name, port)| json!({"name": name, "containerPort": port, "protocol": "TCP"}));
    let mounts = program.mounts.iter().map(|it| json!({"name": it.folder, "mountPath": it.path(), "readOnly": true}));
    let (cpu, memory) = program.requests;
    json!({
        "name": component.label(),
        "image": of.image.name,
        "imagePullPolicy": of.image.pull_policy,
        "command": command.collect::<Vec<_>>(),
        "env": [variable("POD_NAME", "metadata.name"), variable("POD_IP", "status.podIP")],
        "ports": ports.collect::<Vec<_>>(),
        "startupProbe": probe(&program.liveness, 2, 150),
        "livenessProbe": probe(&program.liveness, 10, 8),
        "readinessProbe": probe(&program.readiness, 3, 5),
        "lifecycle": (component == Component::Manager).then(|| json!({"preStop": {"sleep": {"seconds": DRAINING_SECONDS}}})),
        "resources": of.resources.clone().unwrap_or_else(|| json!({"requests": {"cpu": cpu, "memory": memory}})),
        "volumeMounts": mounts.chain(of.mounts.clone()).collect::<Vec<_>>(),
        "securityContext": confinement(false),
    })
}

pub(crate) fn confinement(as_root: bool) -> Value {
    let user = if as_root { 0 } else { USER };
    json!({
        "runAsUser": user,
        "runAsGroup": user,
        "runAsNonRoot": !as_root,
        "allowPrivilegeEscalation": false,
        "readOnlyRootFilesystem": true,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    })
}

pub(crate) fn pull_secrets(image: &Image) -> Vec<Value> {
    image.pull_secrets.iter().map(|name| json!({"name": name})).collect()
}

/// The pod's spec in a workload.
pub(super) fn spec(workload: &mut Value) -> &mut Value {
    &mut workload["spec"]["template"]["spec"]
}

pub(super) fn push(list: &mut Value, item: Value) {
    if let Some(items) = list.as_array_mut() {
        items.push(item);
    }
}
