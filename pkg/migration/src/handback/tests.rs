use std::sync::Arc;

use keelson_api::{
    keys::{annotation, label},
    work::ResourceBinding,
};
use keelson_core::{
    binding,
    object::{ObjectExt, ObjectId, names},
    policy::claim::{Claim, Policy},
};
use keelson_state::{Settings, Snapshot};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    Difference::{self, *},
    Reading, compare,
};

fn edited<T: DeserializeOwned>(mut base: Value, patch: Value) -> T {
    json_patch::merge(&mut base, &patch);
    serde_json::from_str(&base.to_string()).unwrap()
}

/// A hub with the clusters `a` and `b`, and these objects.
fn hub(objects: &[Value]) -> Reading {
    let clusters = ["a", "b"].map(|name| {
        let patch = json!({"metadata": {"namespace": null, "name": name}, "spec": {"syncMode": "Push"}});
        object("cluster.karmada.io/v1alpha1", "Cluster", patch)
    });
    let snapshot = Snapshot::new(Settings::default(), Arc::default(), clusters.iter().chain(objects), &[]).unwrap();
    Reading { snapshot, has_own_cluster_crd: false, lazy_claims: Vec::new() }
}

fn differences(hub: &Reading) -> Vec<Difference> {
    compare(hub).iter().map(|affected| affected.difference).collect()
}

fn object(api_version: &str, kind: &str, patch: Value) -> Value {
    edited(json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": "shop", "name": "web"}}), patch)
}

fn web() -> ObjectId {
    ObjectId::of(&object("apps/v1", "Deployment", json!({})))
}

fn binding(patch: Value) -> Value {
    let resource = json!({"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "shop", "name": "web"});
    let spec = json!({"resource": resource, "clusters": [{"name": "a"}]});
    let base = json!({"metadata": {"namespace": "shop", "name": "web-deployment"}, "spec": spec});
    edited(object("work.karmada.io/v1alpha2", "ResourceBinding", base), patch)
}

fn work(manifest: &Value, patch: Value) -> Value {
    let metadata = json!({"namespace": "karmada-es-a", "name": "web", "labels": {label::BINDING_ID: "1"}});
    let base = json!({"metadata": metadata, "spec": {"workload": {"manifests": [manifest]}}});
    edited(object("work.karmada.io/v1alpha1", "Work", base), patch)
}

fn policy(spec: Value) -> Value {
    let selectors = json!([{"apiVersion": "apps/v1", "kind": "Deployment"}]);
    let metadata = json!({"namespace": "shop", "name": "all", "uid": "1"});
    let base = json!({"metadata": metadata, "spec": {"resourceSelectors": selectors, "placement": {}}});
    edited(object("policy.karmada.io/v1alpha1", "PropagationPolicy", base), json!({"spec": spec}))
}

fn override_policy(patch: Value) -> Value {
    object("policy.karmada.io/v1alpha1", "OverridePolicy", patch)
}

fn retain_script(manifest: &Value) -> Value {
    let script = json!({"luaScript": "function Retain(desired, observed) return desired end"});
    let spec = json!({"target": manifest.gvk(), "customizations": {"retention": script}});
    object("config.karmada.io/v1alpha1", "ResourceInterpreterCustomization", json!({"spec": spec}))
}

#[test]
fn a_binding_differs_only_where_karmada_would_act() {
    let scheduled = |reason: &str| {
        let time = "2025-01-01T00:00:00Z";
        let condition = json!({"type": "Scheduled", "status": "False", "reason": reason, "message": "", "lastTransitionTime": time});
        json!({"conditions": [condition]})
    };
    let evicted = |clusters: Value, patch: Value| {
        let task: Value = edited(json!({"fromCluster": "b", "reason": "r", "producer": "p"}), patch);
        json!({"spec": {"clusters": clusters, "gracefulEvictionTasks": [task]}})
    };
    let needs =
        json!({annotation::DEPENDENCIES: r#"[{"apiVersion":"v1","kind":"Secret","namespace":"x","name":"y"}]"#});
    let parent = |namespace: Value| json!({"metadata": {"namespace": namespace, "annotations": needs}, "spec": {"propagateDeps": true}});
    let cases = [
        (json!({"status": scheduled("Success")}), None),
        (json!({"status": scheduled("NoClusterFit")}), Some(NoClusterFits)),
        (json!({"status": scheduled("NoClusterFit"), "spec": {"clusters": null}}), None),
        (json!({"status": scheduled("Unschedulable")}), None),
        (json!({"status": scheduled("WithdrawalHeld")}), Some(HeldWithdrawal)),
        (evicted(json!([]), json!({})), Some(LastCopy)),
        (evicted(json!([{"name": "a"}]), json!({})), None),
        (evicted(json!([]), json!({"suppressDeletion": true})), None),
        (evicted(json!([]), json!({"purgeMode": "Directly"})), Some(LastCopy)),
        (json!({"spec": {"clusters": [{"name": "a"}, {"name": "gone"}]}}), Some(AbsentCluster)),
        (json!({"metadata": {"name": names::binding_names(&web()).last()}}), Some(HashedBinding)),
        (json!({"metadata": {"name": "written-by-hand"}}), None),
        (parent(Value::Null), Some(ClusterScopedParent)),
        (parent(json!("shop")), None),
        (json!({"status": scheduled("NoClusterFit"), "metadata": {"deletionTimestamp": "2025-01-01T00:00:00Z"}}), None),
    ];
    for (patch, expected) in cases {
        assert_eq!(differences(&hub(&[binding(patch.clone())])), Vec::from_iter(expected), "{patch}");
    }
}

#[test]
fn an_indexed_job_differs_if_it_was_kept_from_being_divided() {
    let job =
        object("batch/v1", "Job", json!({"spec": {"completionMode": "Indexed", "parallelism": 4, "completions": 4}}));
    let owner = json!({annotation::BINDING_NAMESPACE: "shop", annotation::BINDING_NAME: "web-deployment"});
    let work = work(&job, json!({"metadata": {"annotations": owner}}));
    for (how, replicas, expected) in [("Divided", 1, &[IndexedJob][..]), ("Divided", 4, &[]), ("Duplicated", 4, &[])] {
        let placement = json!({"replicaScheduling": {"replicaSchedulingType": how}});
        let binding = binding(json!({"spec": {"replicas": replicas, "placement": placement}}));
        assert_eq!(differences(&hub(&[binding, work.clone()])), expected);
    }
}

#[test]
fn an_open_rollout_differs_and_so_does_each_annotation_that_karmada_would_ignore() {
    use keelson_api::keys::annotation::*;
    for (phase, expected) in
        [("Complete", &[][..]), ("Progressing", &[Difference::OpenRollout]), ("RolledBack", &[Difference::OpenRollout])]
    {
        let state = json!({"phase": phase}).to_string();
        assert_eq!(differences(&hub(&[binding(json!({"metadata": {"annotations": {ROLLOUT: state}}}))])), expected);
    }
    for (key, value, expected) in [
        (MOVING_FROM, r#"[{"name": "a", "replicas": 1}]"#, Difference::OpenMove),
        (ENVELOPED, "v1 ResourceQuota pods", Difference::Envelope),
    ] {
        assert_eq!(differences(&hub(&[binding(json!({"metadata": {"annotations": {key: value}}}))])), [expected]);
    }
    for (key, value, expected) in [
        (ROLLOUT_STRATEGY, "careful", Difference::RolloutStrategy),
        (APPLY, "server-side", Difference::SharedOwnership),
        (DRIFT, "report", Difference::SharedOwnership),
        (MOVE_ORDER, "start-first", Difference::PolicyAnnotation),
        (FAILBACK_SECONDS, "60", Difference::PolicyAnnotation),
        (TRACKING_ANNOTATIONS, "strip", Difference::PolicyAnnotation),
        (ON_IMMUTABLE_CHANGE, "recreate", Difference::PolicyAnnotation),
        (INCLUDE_NAMESPACES, "kube-system", Difference::PolicyAnnotation),
    ] {
        let annotated = edited(policy(json!({})), json!({"metadata": {"annotations": {key: value}}}));
        assert_eq!(differences(&hub(&[annotated])), [expected]);
    }
    let variables = json!({"metadata": {"name": "edit", "annotations": {CLUSTER_VARIABLES: "true"}}, "spec": {}});
    assert_eq!(differences(&hub(&[override_policy(variables)])), [Difference::ClusterVariables]);
}

#[test]
fn a_lazy_policy_differs_until_its_rules_have_reached_the_binding() {
    let stored = policy(json!({"activationPreference": "Lazy"}));
    let lazy = Policy::new(edited(stored.clone(), json!({})));
    let reading = |objects: &[Value]| Reading { lazy_claims: vec![(web(), lazy.claim.clone())], ..hub(objects) };
    assert_eq!(differences(&reading(std::slice::from_ref(&stored))), [LazyPolicy]);

    let mut claimed: ResourceBinding = edited(binding(json!({})), json!({}));
    Claim::write(Some(&lazy.claim), &mut claimed.metadata);
    assert_eq!(differences(&reading(&[stored.clone(), json!(claimed)])), [LazyPolicy]);

    binding::apply_policy(&mut claimed, &lazy);
    assert_eq!(differences(&reading(&[stored, json!(claimed)])), []);
}

#[test]
fn a_policy_differs_if_karmadas_admission_would_have_refused_or_completed_it() {
    let divided =
        |preference: Value| json!({"placement": {"replicaScheduling": {"replicaDivisionPreference": preference}}});
    let cases = [
        (json!({}), None),
        (json!({"preemption": "Always"}), Some(InvalidPolicy)),
        (divided(Value::Null), Some(MissingDefaults)),
        (divided(json!("Weighted")), None),
    ];
    for (spec, expected) in cases {
        let hub = hub(&[policy(spec.clone())]);
        assert_eq!(differences(&hub), Vec::from_iter(expected), "{spec}");
    }
}

#[test]
fn a_field_differs_if_only_keelson_retains_it() {
    let keeps = json!({"metadata": {"labels": {label::RETAIN_REPLICAS: "true"}}});
    let hooks = |config: Value| json!({"webhooks": [{"clientConfig": config}]});
    let admission = "admissionregistration.k8s.io/v1";
    let service = json!({"name": "x"});
    let cases = [
        ("apps/v1", "Deployment", keeps.clone(), false),
        ("apps/v1", "StatefulSet", keeps, true),
        ("apps/v1", "StatefulSet", json!({}), false),
        ("v1", "PersistentVolumeClaim", json!({}), true),
        ("v1", "PersistentVolumeClaim", json!({"spec": {"storageClassName": ""}}), false),
        ("rbac.authorization.k8s.io/v1", "ClusterRole", json!({"aggregationRule": {}}), true),
        (admission, "MutatingWebhookConfiguration", hooks(json!({})), true),
        (admission, "ValidatingWebhookConfiguration", hooks(json!({"caBundle": "eA=="})), false),
        (
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            json!({"spec": {"conversion": {"strategy": "Webhook"}}}),
            true,
        ),
        ("apiextensions.k8s.io/v1", "CustomResourceDefinition", json!({}), false),
        ("apiregistration.k8s.io/v1", "APIService", json!({"spec": {"service": service}}), true),
        (
            "apiregistration.k8s.io/v1",
            "APIService",
            json!({"spec": {"service": service, "insecureSkipTLSVerify": true}}),
            false,
        ),
    ];
    for (api_version, kind, patch, differs) in cases {
        let manifest = object(api_version, kind, patch);
        let plain = hub(&[work(&manifest, json!({}))]);
        assert_eq!(differences(&plain), Vec::from_iter(differs.then_some(RetainedField)), "{manifest}");
        let scripted = hub(&[work(&manifest, json!({})), retain_script(&manifest)]);
        assert_eq!(differences(&scripted), [], "{manifest}");
    }
}

#[test]
fn a_digest_differs_if_an_overrider_touched_it_beside_a_tag() {
    let registry = json!({"component": "Registry", "operator": "replace", "value": "r.io:5000"});
    let at = |path: &str| edited::<Value>(registry.clone(), json!({"predicate": {"path": path}}));
    let cases = [
        ("r.io:5000/web:1@sha256:f", json!([registry]), true),
        ("r.io:5000/web:1@sha256:f", json!([at("/spec/containers/0/image"), registry]), true),
        ("r.io:5000/web:1@sha256:f", json!([at("/spec/initContainers/0/image")]), false),
        ("r.io:5000/web:1@sha256:f", json!([]), false),
        ("r.io:5000/web@sha256:f", json!([registry]), false),
        ("r.io:5000/web:1", json!([registry]), false),
        ("web@sha256:f", json!([{"component": "Tag", "operator": "remove"}]), true),
    ];
    for (image, edits, differs) in cases {
        let applied = json!([{"policyName": "p", "overriders": {"imageOverrider": edits}}]).to_string();
        let pod = object("v1", "Pod", json!({"spec": {"containers": [{"image": image}]}}));
        let hub = hub(&[work(&pod, json!({"metadata": {"annotations": {annotation::APPLIED_OVERRIDES: applied}}}))]);
        assert_eq!(differences(&hub), Vec::from_iter(differs.then_some(ImageDigest)), "{image} {edits}");
    }
}

#[test]
fn a_work_differs_by_its_name_or_its_finished_job() {
    let job = object("batch/v1", "Job", json!({}));
    let ended = |how: &str| {
        let identifier = json!({"ordinal": 0, "version": "v1", "kind": "Job", "resource": "", "name": "web"});
        let status = json!({"conditions": [{"type": how, "status": "True"}]});
        json!({"manifestStatuses": [{"identifier": identifier, "status": status}]})
    };
    let candidates = names::work_names(&ObjectId::of(&job));
    let cases = [
        (json!({"status": ended("Complete")}), Some(FinishedJob)),
        (json!({"status": ended("Failed")}), Some(FinishedJob)),
        (json!({"status": ended("Suspended")}), None),
        (json!({"status": ended("Complete"), "spec": {"suspendDispatching": true}}), None),
        (json!({"metadata": {"name": candidates[0]}}), None),
        (json!({"metadata": {"name": candidates[1]}}), Some(HashedWork)),
    ];
    for (patch, expected) in cases {
        assert_eq!(differences(&hub(&[work(&job, patch.clone())])), Vec::from_iter(expected), "{patch}");
    }
}

#[test]
fn objects_are_listed_in_order_of_difference_and_then_of_name() {
    let stray = json!({"resourceSelectors": [{"apiVersion": "v1", "kind": "Secret", "namespace": "other"}]});
    let objects = [
        override_policy(json!({"metadata": {"name": "odd"}, "spec": stray})),
        edited(policy(json!({})), json!({"metadata": {"name": "valid"}})),
        policy(json!({"preemption": "Always"})),
    ];
    let affected = compare(&Reading { has_own_cluster_crd: true, ..hub(&objects) });
    let listed: Vec<_> = affected.iter().map(|affected| (affected.difference, affected.object.as_str())).collect();
    let expected = [
        (InvalidPolicy, "OverridePolicy shop/odd"),
        (InvalidPolicy, "PropagationPolicy shop/all"),
        (ClusterCrd, "Cluster a"),
        (ClusterCrd, "Cluster b"),
    ];
    assert_eq!(listed, expected);
    assert_eq!(compare(&hub(&[])), []);
}

#[test]
fn the_guide_explains_every_difference() {
    let guide = include_str!("../../../../docs/migration.md");
    for name in Difference::ALL.map(Difference::name) {
        assert!(guide.contains(&format!("`{name}`")), "{name}");
    }
}
