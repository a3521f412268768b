//! Builders. Karmada's names are spelled out here, not taken from the code under test. An empty namespace means
//! cluster scope.

use serde_json::{Value, json};

use super::Json;

pub(crate) const BOTH: &[&str] = &["member1", "member2"];

pub(crate) const MANAGED: &str = "karmada.io/managed";
pub(crate) const POLICY_ID: &str = "propagationpolicy.karmada.io/permanent-id";
pub(crate) const POLICY_NAME: &str = "propagationpolicy.karmada.io/name";
pub(crate) const BINDING_ID: &str = "resourcebinding.karmada.io/permanent-id";
pub(crate) const CLUSTER_BINDING_ID: &str = "clusterresourcebinding.karmada.io/permanent-id";

pub(crate) const CONTROLLERS_LEASE: &str = "karmada-controller-manager";
pub(crate) const SCHEDULER_LEASE: &str = "karmada-scheduler";

pub(crate) fn object(api_version: &str, kind: &str, ns: &str, name: &str) -> Value {
    let object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
    object.with(json!({"metadata": {"namespace": (!ns.is_empty()).then_some(ns)}}))
}

pub(crate) fn namespace(name: &str) -> Value {
    object("v1", "Namespace", "", name)
}

/// A ConfigMap whose data is `edition(1)`.
pub(crate) fn config_map(ns: &str, name: &str) -> Value {
    object("v1", "ConfigMap", ns, name).with(edition(1))
}

/// A ConfigMap's data, as a patch or a pattern.
pub(crate) fn edition(number: u32) -> Value {
    json!({"data": {"edition": number.to_string()}})
}

pub(crate) fn deployment(ns: &str, name: &str, count: i32) -> Value {
    let labels = json!({"app": name});
    let pod = json!({"containers": [{"name": "main", "image": "registry.invalid/shop/app:1.0"}]});
    object("apps/v1", "Deployment", ns, name).with_spec(json!({
        "replicas": count,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }))
}

/// A workload's size, as a patch or a pattern.
pub(crate) fn replicas(count: i32) -> Value {
    json!({"spec": {"replicas": count}})
}

/// A pod volume for a ConfigMap, as a patch for a workload.
pub(crate) fn mounting(name: &str) -> Value {
    json!({"spec": {"template": {"spec": {"volumes": [{"name": "settings", "configMap": {"name": name}}]}}}})
}

pub(crate) fn job(ns: &str, name: &str) -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": "registry.invalid/task:1"}]});
    object("batch/v1", "Job", ns, name).with_spec(json!({"template": {"spec": pod}}))
}

/// The status of a Job that has succeeded.
pub(crate) fn job_success() -> Value {
    let conditions = ["SuccessCriteriaMet", "Complete"].map(|name| json!({"type": name, "status": "True"}));
    json!({
        "succeeded": 1, "conditions": conditions,
        "startTime": "2025-01-01T00:00:00Z", "completionTime": "2025-01-01T00:01:00Z",
    })
}

pub(crate) fn cluster_role(name: &str) -> Value {
    object("rbac.authorization.k8s.io/v1", "ClusterRole", "", name)
}

pub(crate) fn lease(ns: &str, name: &str) -> Value {
    object("coordination.k8s.io/v1", "Lease", ns, name)
}

pub(crate) fn crd(name: &str) -> Value {
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", name)
}

/// The definition of a custom object's kind, with any fields allowed.
pub(crate) fn crd_of(custom: &Value) -> Value {
    let (group, version) = custom["apiVersion"].text().split_once('/').unwrap();
    let plural = plural(custom);
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    crd(&format!("{plural}.{group}")).with_spec(json!({
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": custom["kind"], "plural": plural},
        "versions": [{"name": version, "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}}],
    }))
}

fn plural(object: &Value) -> String {
    let kind = object["kind"].text().to_lowercase();
    match kind.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if kind.ends_with('s') => format!("{kind}es"),
        None => format!("{kind}s"),
    }
}

/// The URL path of the objects with this one's kind and namespace.
pub(crate) fn collection_of(object: &Value) -> String {
    let version = object["apiVersion"].text();
    let root = if version.contains('/') { "apis" } else { "api" };
    match object.namespace() {
        "" => format!("/{root}/{version}/{}", plural(object)),
        ns => format!("/{root}/{version}/namespaces/{ns}/{}", plural(object)),
    }
}

pub(crate) fn path_of(object: &Value) -> String {
    format!("{}/{}", collection_of(object), object.name())
}

/// An admission webhook for the creations and updates of one kind in one namespace. `webhook_type` is `Mutating` or
/// `Validating`.
pub(crate) fn admission(webhook_type: &str, of: &Value, client_config: Value) -> Value {
    let rule = json!({
        "apiGroups": ["*"], "apiVersions": ["*"], "resources": [plural(of)], "operations": ["CREATE", "UPDATE"],
    });
    let kind = format!("{webhook_type}WebhookConfiguration");
    object("admissionregistration.k8s.io/v1", &kind, "", of.namespace()).with(json!({"webhooks": [{
        "name": "hook.example.com",
        "clientConfig": client_config,
        "rules": [rule],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": of.namespace()}},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }]}))
}

pub(crate) fn cluster(name: &str) -> Value {
    object("cluster.karmada.io/v1alpha1", "Cluster", "", name)
}

fn scoped(api_version: &str, kind: &str, ns: &str, name: &str) -> Value {
    object(api_version, &format!("{}{kind}", if ns.is_empty() { "Cluster" } else { "" }), ns, name)
}

pub(crate) fn selector(template: &Value) -> Value {
    let ns = Some(template.namespace()).filter(|ns| !ns.is_empty());
    let selector = json!({"apiVersion": template["apiVersion"], "kind": template["kind"], "name": template.name()});
    selector.with(json!({"namespace": ns}))
}

pub(crate) fn policy(ns: &str, name: &str, selector: Value, placement: Value) -> Value {
    scoped("policy.karmada.io/v1alpha1", "PropagationPolicy", ns, name)
        .with_spec(json!({"resourceSelectors": [selector], "placement": placement}))
}

/// A policy for one template, with the template's name and scope.
pub(crate) fn policy_for(template: &Value, placement: Value) -> Value {
    policy(template.namespace(), template.name(), selector(template), placement)
}

pub(crate) fn on(clusters: &[&str]) -> Value {
    json!({"clusterAffinity": {"clusterNames": clusters}})
}

/// The patch that gives a policy other clusters.
pub(crate) fn move_to(clusters: &[&str]) -> Value {
    json!({"spec": {"placement": on(clusters)}})
}

pub(crate) fn weighted(weights: &[(&str, i64)]) -> Value {
    let entry = |(name, weight): &(&str, i64)| json!({"targetCluster": {"clusterNames": [name]}, "weight": weight});
    json!({"replicaScheduling": {
        "replicaSchedulingType": "Divided",
        "replicaDivisionPreference": "Weighted",
        "weightPreference": {"staticWeightList": Value::from_iter(weights.iter().map(entry))},
    }})
}

pub(crate) fn override_policy(ns: &str, name: &str, template: &Value, clusters: &[&str], overriders: Value) -> Value {
    scoped("policy.karmada.io/v1alpha1", "OverridePolicy", ns, name).with_spec(json!({
        "resourceSelectors": [selector(template)],
        "overrideRules": [{"targetCluster": {"clusterNames": clusters}, "overriders": overriders}],
    }))
}

pub(crate) fn plaintext(operator: &str, path: &str, value: impl Into<Value>) -> Value {
    json!({"plaintext": [{"operator": operator, "path": path, "value": value.into()}]})
}

pub(crate) fn strategy(name: &str, spec: Value) -> Value {
    object("keelson.dev/v1alpha1", "RolloutStrategy", "", name).with_spec(spec)
}

/// A stage of one cluster, with its name.
pub(crate) fn stage(cluster: &str) -> Value {
    json!({"name": cluster, "clusters": {"clusterNames": [cluster]}})
}

/// The annotations of a policy that names a strategy.
pub(crate) fn following(strategy: &str) -> Value {
    json!({"keelson.dev/rollout-strategy": strategy})
}

/// A workload's image, as a patch or a pattern.
pub(crate) fn image(tag: &str) -> Value {
    let container = json!({"name": "main", "image": format!("registry.invalid/shop/app:{tag}")});
    json!({"spec": {"template": {"spec": {"containers": [container]}}}})
}

/// A template's binding, under Karmada's name.
pub(crate) fn binding_of(template: &Value) -> Value {
    let name = format!("{}-{}", template.name().replace(':', "."), template["kind"].text()).to_lowercase();
    scoped("work.karmada.io/v1alpha2", "ResourceBinding", template.namespace(), &name)
}

pub(crate) fn work(cluster: &str, name: &str) -> Value {
    object("work.karmada.io/v1alpha1", "Work", &format!("karmada-es-{cluster}"), name)
}

/// A template's Work for one cluster, under Karmada's name.
pub(crate) fn work_of(template: &Value, cluster: &str) -> Value {
    let name = template.name().replace(':', ".").to_lowercase();
    let identity = format!("{}-{name}-{}", template.namespace(), template["kind"].text().to_lowercase());
    let bytes = identity.trim_start_matches('-').bytes();
    let hash = bytes.fold(2_166_136_261, |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(16_777_619));
    let suffix = String::from_iter(hash.to_string().bytes().map(|n| char::from(b"456789bcdf"[usize::from(n - b'0')])));
    work(cluster, &format!("{name}-{suffix}"))
}

/// The pattern of a binding with exactly these clusters.
pub(crate) fn targets(clusters: &[&str]) -> Value {
    json!({"spec": {"clusters": Value::from_iter(clusters.iter().map(|name| json!({"name": name})))}})
}
