//! The operator's own objects.

use serde_json::{Value, json};

use super::NAME;
use crate::{
    control_plane::{self, Image},
    objects::{
        pod::{http_probe, pull_secrets, security_context},
        without_nulls,
    },
};

const METRICS_PORT: u16 = 8080;
const HEALTH_PORT: u16 = 10357;

/// The operator's namespace, the `Karmada` CRD, its RBAC and its Deployment. `image` is also the managers' default
/// image.
pub fn manifests(namespace: &str, image: &Image, replicas: u32) -> Vec<Value> {
    let labels = json!({control_plane::NAME: NAME});
    let object = |api_version: &str, kind: &str, mut fields: Value| {
        let namespace = if kind.starts_with("Cluster") { None } else { Some(namespace) };
        fields["apiVersion"] = json!(api_version);
        fields["kind"] = json!(kind);
        fields["metadata"] = json!({"name": NAME, "namespace": namespace, "labels": labels});
        without_nulls(fields)
    };
    let rbac = |kind, fields| object("rbac.authorization.k8s.io/v1", kind, fields);
    let binding = |role: &str| {
        let role_ref = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": role, "name": NAME});
        json!({"roleRef": role_ref, "subjects": [{"kind": "ServiceAccount", "name": NAME, "namespace": namespace}]})
    };
    let container = json!({
        "name": NAME,
        "image": image.name,
        "imagePullPolicy": image.pull_policy,
        "command": ["keelson", "operator"],
        "args": [format!("--manager-image={}", image.name), format!("--leader-elect-resource-namespace={namespace}")],
        "ports": [{"name": "metrics", "containerPort": METRICS_PORT}, {"name": "health", "containerPort": HEALTH_PORT}],
        "livenessProbe": http_probe("HTTP", HEALTH_PORT, "/healthz"),
        "readinessProbe": http_probe("HTTP", HEALTH_PORT, "/readyz"),
        "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}},
        "securityContext": security_context(false),
    });
    let pod = json!({"serviceAccountName": NAME, "imagePullSecrets": pull_secrets(image), "containers": [container]});
    let template = json!({"metadata": {"labels": labels}, "spec": pod});
    let deployment = json!({"replicas": replicas, "selector": {"matchLabels": labels}, "template": template});
    vec![
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}),
        without_nulls(json!(keelson_api::operator::crd())),
        object("v1", "ServiceAccount", json!({})),
        rbac("ClusterRole", json!({"rules": cluster_role_rules()})),
        rbac("ClusterRoleBinding", binding("ClusterRole")),
        rbac("Role", json!({"rules": [rule("coordination.k8s.io", "leases", "get create patch")]})),
        rbac("RoleBinding", binding("Role")),
        object("apps/v1", "Deployment", json!({"spec": deployment})),
    ]
}

fn cluster_role_rules() -> Vec<Value> {
    const MANAGE: &str = "get list watch create patch delete";
    vec![
        rule("operator.karmada.io", "karmadas", "list watch patch"),
        rule("operator.karmada.io", "karmadas/status", "patch"),
        rule("", "secrets services", MANAGE),
        rule("apps", "deployments statefulsets", MANAGE),
        rule("policy", "poddisruptionbudgets", MANAGE),
        rule("", "persistentvolumeclaims", "list delete"),
        // The operator creates pods to erase etcd's host paths.
        rule("", "pods", "list create delete"),
        rule("", "nodes", "list"),
        rule("", "events", "get create patch"),
    ]
}

fn rule(group: &str, resources: &str, verbs: &str) -> Value {
    let words = |text: &str| text.split(' ').collect::<Value>();
    json!({"apiGroups": [group], "resources": words(resources), "verbs": words(verbs)})
}
