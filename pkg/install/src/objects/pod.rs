//! What the components' pods have in common.

use serde_json::{Value, json};

use super::metadata;
use crate::control_plane::{Component, Identity, Image, Workload};

const USER: u32 = 65532;
/// How long a pod serves on after its deletion, so that every node learns that the Service no longer leads to it.
const DRAINING_SECONDS: u32 = 5;

/// The parts of a component's container that Keelson decides, before the user's settings are added.
pub(super) struct ContainerTemplate {
    pub(super) command: &'static [&'static str],
    pub(super) flags: Vec<String>,
    pub(super) ports: Vec<(&'static str, u16)>,
    pub(super) liveness: Value,
    pub(super) readiness: Value,
    pub(super) mounts: Vec<SecretMount>,
    /// The default requests for CPU and memory.
    pub(super) requests: (&'static str, &'static str),
}

/// Some files of a Secret, in a folder under `/etc/karmada`.
pub(super) struct SecretMount {
    pub(super) folder: &'static str,
    pub(super) secret: String,
    pub(super) files: Vec<&'static str>,
}

impl SecretMount {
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

/// The fields that a Deployment and a StatefulSet have in common.
pub(super) fn workload(
    kind: &str,
    identity: &Identity,
    component: Component,
    settings: &Workload,
    template: &ContainerTemplate,
) -> Value {
    let selector = identity.labels_of(component);
    let mut labels = settings.labels.clone();
    labels.extend(selector.clone());
    let mut metadata = metadata(identity, component.suffix(), None);
    metadata["labels"] = json!(labels);
    metadata["annotations"] = json!(settings.annotations);

    let anti_affinity = json!({"labelSelector": {"matchLabels": selector}, "topologyKey": "kubernetes.io/hostname"});
    let anti_affinity =
        json!({"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": anti_affinity}]});
    let volumes = template.mounts.iter().map(SecretMount::volume).chain(settings.volumes.clone());
    let containers: Vec<_> =
        [container(component, settings, template)].into_iter().chain(settings.sidecars.clone()).collect();
    let pod = json!({
        "containers": containers,
        "volumes": volumes.collect::<Vec<_>>(),
        "imagePullSecrets": pull_secrets(&settings.image),
        "priorityClassName": Some(&settings.priority_class).filter(|class| !class.is_empty()),
        "nodeSelector": Some(&settings.node_selector).filter(|labels| !labels.is_empty()),
        "affinity": settings.affinity.clone().unwrap_or_else(|| json!({"podAntiAffinity": anti_affinity})),
        "tolerations": settings.tolerations,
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
            "replicas": settings.replicas,
            "selector": {"matchLabels": selector},
            "template": {"metadata": {"labels": labels, "annotations": settings.annotations}, "spec": pod},
        },
    })
}

fn container(component: Component, settings: &Workload, template: &ContainerTemplate) -> Value {
    let name = |flag: &'_ str| flag.split('=').next().map(str::to_owned);
    let kept = template.flags.iter().filter(|flag| settings.extra_args.iter().all(|extra| name(extra) != name(flag)));
    let command = template.command.iter().copied().chain(kept.chain(&settings.extra_args).map(String::as_str));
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
        template.ports.iter().map(|(name, port)| json!({"name": name, "containerPort": port, "protocol": "TCP"}));
    let mounts =
        template.mounts.iter().map(|mount| json!({"name": mount.folder, "mountPath": mount.path(), "readOnly": true}));
    let (cpu, memory) = template.requests;
    json!({
        "name": component.label(),
        "image": settings.image.name,
        "imagePullPolicy": settings.image.pull_policy,
        "command": command.collect::<Vec<_>>(),
        "env": [variable("POD_NAME", "metadata.name"), variable("POD_IP", "status.podIP")],
        "ports": ports.collect::<Vec<_>>(),
        "startupProbe": probe(&template.liveness, 2, 150),
        "livenessProbe": probe(&template.liveness, 10, 8),
        "readinessProbe": probe(&template.readiness, 3, 5),
        "lifecycle": (component == Component::Manager).then(|| json!({"preStop": {"sleep": {"seconds": DRAINING_SECONDS}}})),
        "resources": settings.resources.clone().unwrap_or_else(|| json!({"requests": {"cpu": cpu, "memory": memory}})),
        "volumeMounts": mounts.chain(settings.mounts.clone()).collect::<Vec<_>>(),
        "securityContext": security_context(false),
    })
}

pub(crate) fn security_context(as_root: bool) -> Value {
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
