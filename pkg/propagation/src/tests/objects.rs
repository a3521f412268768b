//! What a user writes. Everything namespaced is in `shop`.

use serde_json::{Value, json};

pub(super) const LONG_AGO: &str = "2025-01-01T00:00:00Z";

/// Applies a JSON merge patch.
pub(super) fn patched(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

fn cluster_scoped(api_version: &str, kind: &str, name: &str, body: Value) -> Value {
    let metadata = json!({"name": name, "uid": format!("{kind}-{name}"), "generation": 1});
    patched(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}), body)
}

fn namespaced(api_version: &str, kind: &str, name: &str, body: Value) -> Value {
    patched(cluster_scoped(api_version, kind, name, body), json!({"metadata": {"namespace": "shop"}}))
}

pub(super) fn namespace(name: &str) -> Value {
    cluster_scoped("v1", "Namespace", name, json!({}))
}

pub(super) fn condition(name: &str, status: &str, message: &str) -> Value {
    json!({"type": name, "status": status, "reason": name, "message": message, "lastTransitionTime": LONG_AGO})
}

/// A cluster that is Ready, and serves Deployments and ConfigMaps.
pub(super) fn cluster(name: &str) -> Value {
    let apis = json!([
        {"groupVersion": "apps/v1", "resources": [{"name": "deployments", "kind": "Deployment"}]},
        {"groupVersion": "v1", "resources": [{"name": "configmaps", "kind": "ConfigMap"}]},
    ]);
    let status = json!({"apiEnablements": apis, "conditions": [condition("Ready", "True", "")]});
    let body = json!({"spec": {"syncMode": "Push"}, "status": status});
    cluster_scoped("cluster.karmada.io/v1alpha1", "Cluster", name, body)
}

/// Four replicas of the image `web:1`.
pub(super) fn deployment(name: &str) -> Value {
    namespaced("apps/v1", "Deployment", name, patched(json!({"spec": {"replicas": 4}}), image("web:1")))
}

pub(super) fn web() -> Value {
    deployment("web")
}

pub(super) fn config_map(name: &str) -> Value {
    namespaced("v1", "ConfigMap", name, json!({"data": {"from": name}}))
}

/// Sends every Deployment to these clusters, whole.
pub(super) fn policy(clusters: &[&str]) -> Value {
    let spec = json!({"spec": {"resourceSelectors": [{"apiVersion": "apps/v1", "kind": "Deployment"}]}});
    namespaced("policy.karmada.io/v1alpha1", "PropagationPolicy", "main", patched(spec, placed_on(clusters)))
}

/// Like [`policy`], with more in its spec.
pub(super) fn policy_with(clusters: &[&str], spec: Value) -> Value {
    patched(policy(clusters), json!({"spec": spec}))
}

/// Divides the replicas evenly among these clusters.
pub(super) fn dividing_policy(clusters: &[&str]) -> Value {
    let scheduling = json!({"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Weighted"});
    policy_with(clusters, json!({"placement": {"replicaScheduling": scheduling}}))
}

/// Makes one plaintext edit to every Deployment, in one cluster.
pub(super) fn override_policy(cluster: &str, path: &str, value: Value) -> Value {
    let edit = json!({"path": path, "operator": "replace", "value": value});
    let rule = json!({"targetCluster": {"clusterNames": [cluster]}, "overriders": {"plaintext": [edit]}});
    let spec = json!({"resourceSelectors": [{"apiVersion": "apps/v1", "kind": "Deployment"}], "overrideRules": [rule]});
    namespaced("policy.karmada.io/v1alpha1", "OverridePolicy", "edit", json!({"spec": spec}))
}

pub(super) fn rollout_strategy(name: &str, spec: Value) -> Value {
    cluster_scoped("keelson.dev/v1alpha1", "RolloutStrategy", name, json!({"spec": spec}))
}

// The rest are patches.

pub(super) fn named(name: &str) -> Value {
    json!({"metadata": {"name": name, "uid": name}})
}

pub(super) fn being_deleted() -> Value {
    json!({"metadata": {"deletionTimestamp": LONG_AGO}})
}

pub(super) fn image(image: &str) -> Value {
    json!({"spec": {"template": {"spec": {"containers": [{"name": "web", "image": image}]}}}})
}

pub(super) fn replicas(count: i32) -> Value {
    json!({"spec": {"replicas": count}})
}

pub(super) fn placed_on(clusters: &[&str]) -> Value {
    json!({"spec": {"placement": {"clusterAffinity": {"clusterNames": clusters}}}})
}

pub(super) fn tainted(effect: &str) -> Value {
    json!({"spec": {"taints": [{"key": "example.com/down", "effect": effect, "timeAdded": LONG_AGO}]}})
}

pub(super) fn mounting(name: &str) -> Value {
    json!({"spec": {"template": {"spec": {"volumes": [{"name": "a", "configMap": {"name": name}}]}}}})
}

pub(super) fn following(strategy: impl Into<Value>) -> Value {
    json!({"metadata": {"annotations": {"keelson.dev/rollout-strategy": strategy.into()}}})
}

pub(super) fn cordoned(is_cordoned: bool) -> Value {
    let taint = json!({"key": "cluster.karmada.io/unschedulable", "effect": "NoSchedule"});
    json!({"spec": {"taints": Vec::from_iter(is_cordoned.then_some(taint))}})
}

/// Makes a policy select Deployments and ConfigMaps.
pub(super) fn selecting_config_maps_too() -> Value {
    let kinds = json!([{"apiVersion": "apps/v1", "kind": "Deployment"}, {"apiVersion": "v1", "kind": "ConfigMap"}]);
    json!({"spec": {"resourceSelectors": kinds}})
}
