use keelson_api::keys::{annotation, finalizer};
use serde_json::{from_value, json};

use super::*;

fn with(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

fn object(spec: Value) -> Value {
    json!({"metadata": {"namespace": "shop", "name": "it"}, "spec": spec})
}

fn policy() -> Value {
    object(json!({"resourceSelectors": [{"apiVersion": "v1", "kind": "Pod"}], "placement": {}}))
}

fn labelled(object: Value, key: &str, value: Value) -> Value {
    with(object, json!({"metadata": {"labels": {key: value}}}))
}

fn validate(subject: Subject, old: &Value, new: &Value) -> Result<(), String> {
    Write { subject, old, new }.validate(ValidationOptions::default()).map_err(|denial| denial.to_string())
}

#[track_caller]
fn assert_denied(subject: Subject, new: &Value, start: &str) {
    let denial = validate(subject, &Value::Null, new).unwrap_err();
    assert!(denial.starts_with(start), "{denial}");
}

#[test]
fn a_new_policy_gains_its_defaults_and_a_fresh_id_and_loses_nothing() {
    let spread = json!({"spec": {"placement": {"spreadConstraints": [{"maxGroups": 2, "novel": true}]}, "later": 1}});
    let new = labelled(with(policy(), spread), label::POLICY_ID, json!("copied"));
    let stored = mutated(Write { subject: Subject::PropagationPolicy, old: &Value::Null, new: &new }, "fresh");
    let additions = json!({
        "metadata": {"labels": {label::POLICY_ID: "fresh"}, "finalizers": [finalizer::POLICY]},
        "spec": {
            "resourceSelectors": [{"apiVersion": "v1", "kind": "Pod", "namespace": "shop"}],
            "placement": {
                "spreadConstraints": [{"maxGroups": 2, "novel": true, "minGroups": 1, "spreadByField": "cluster"}],
            },
        },
    });
    assert_eq!(stored, with(new.clone(), additions));

    let again = with(stored.clone(), json!({"spec": new["spec"]}));
    assert_eq!(mutated(Write { subject: Subject::PropagationPolicy, old: &stored, new: &again }, "other"), stored);
}

#[test]
fn a_malformed_object_keeps_its_spec() {
    for hook in Hook::ALL {
        for spec in [json!(null), json!(7), json!({"resourceSelectors": [1], "workload": {"manifests": ["a"]}})] {
            let new = object(spec.clone());
            assert_eq!(mutated(Write { subject: hook.subject, old: &Value::Null, new: &new }, "id")["spec"], spec);
        }
    }
}

#[test]
fn an_id_can_be_set_once_even_on_an_invalid_policy() {
    let invalid = with(policy(), json!({"spec": {"preemption": "Always"}}));
    assert_denied(Subject::PropagationPolicy, &invalid, "spec.resourceSelectors[0].name");
    let with_id = |id: Value| labelled(invalid.clone(), label::POLICY_ID, id);
    for (old, new, is_allowed) in [
        (json!(null), json!("a"), true),
        (json!(""), json!("a"), true),
        (json!("a"), json!("a"), true),
        (json!("a"), json!("b"), false),
        (json!("a"), json!(null), false),
    ] {
        let outcome = validate(Subject::PropagationPolicy, &with_id(old.clone()), &with_id(new.clone()));
        assert_eq!(outcome.is_ok(), is_allowed, "{old} to {new}");
    }
    let moved = with(policy(), json!({"spec": {"schedulerName": "other"}}));
    assert!(validate(Subject::PropagationPolicy, &policy(), &moved).unwrap_err().contains("schedulerName"));
}

#[test]
fn a_work_is_pruned_and_marked_and_keeps_its_id() {
    let manifest = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "uid": "1"}});
    let new = object(json!({"workload": {"manifests": [manifest]}}));
    let stored = mutated(Write { subject: Subject::Work, old: &Value::Null, new: &new }, "first");
    let manifest = &stored["spec"]["workload"]["manifests"][0];
    assert_eq!((stored.label(label::WORK_ID), manifest.label(label::WORK_ID)), (Some("first"), Some("first")));
    assert_eq!((manifest.uid(), manifest.annotation(annotation::WORK_NAME)), ("", Some("it")));
    assert_eq!(mutated(Write { subject: Subject::Work, old: &stored, new: &new }, "second"), stored);
}

#[test]
fn only_always_protects() {
    for (value, is_protected) in [(json!("Always"), true), (json!("Never"), false), (json!(null), false)] {
        let old = labelled(object(json!({})), label::DELETION_PROTECTED, value);
        assert_eq!(validate(Subject::Deletion, &old, &Value::Null).is_err(), is_protected);
    }
}

#[test]
fn taints_are_distinct_and_evict_only_by_permission() {
    let taints =
        |effects: [&str; 2]| object(json!({"taints": effects.map(|effect| json!({"key": "a", "effect": effect}))}));
    assert_denied(Subject::ClusterTaintPolicy, &taints(["NoSchedule", "NoSchedule"]), "spec.taints[1]: has the key");
    let new = taints(["NoSchedule", "NoExecute"]);
    assert_denied(Subject::ClusterTaintPolicy, &new, "spec.taints[1].effect");
    let write = Write { subject: Subject::ClusterTaintPolicy, old: &Value::Null, new: &new };
    write.validate(ValidationOptions { no_execute_taints: true }).unwrap();
}

#[test]
fn a_binding_needs_readable_dependencies_and_distinct_components() {
    let binding = object(json!({"resource": {"apiVersion": "v1", "kind": "Pod", "name": "a"}}));
    let needing = |text| with(binding.clone(), json!({"metadata": {"annotations": {annotation::DEPENDENCIES: text}}}));
    assert_eq!(validate(Subject::ResourceBinding, &Value::Null, &needing("[{}]")), Ok(()));
    assert_denied(Subject::ResourceBinding, &needing("[{"), "metadata.annotations");
    let twins = json!({"spec": {"components": [{"name": "a", "replicas": 1}, {"name": "a", "replicas": 1}]}});
    assert_denied(Subject::ResourceBinding, &with(binding.clone(), twins), "spec.components[1].name");
}

#[test]
fn an_interpreter_webhook_is_checked_field_by_field() {
    let rule = json!({"operations": ["*"], "apiGroups": [""], "apiVersions": ["v1"], "kinds": ["Pod"]});
    let hook = json!({
        "name": "pods.example.com", "clientConfig": {"url": "https://a:1/b"}, "rules": [rule],
        "interpreterContextVersions": ["v1alpha1"],
    });
    let of = |hooks: Value| json!({"metadata": {"name": "it"}, "webhooks": hooks});
    let ruled = |patch| json!({"rules": [with(rule.clone(), patch)]});
    let served =
        |patch| json!({"clientConfig": {"url": null, "service": with(json!({"namespace": "a", "name": "b"}), patch)}});
    for patch in [json!({"timeoutSeconds": 30}), served(json!({"path": "/"})), served(json!({"path": "/a/b.c/"}))] {
        let new = of(json!([with(hook.clone(), patch)]));
        assert_eq!(validate(Subject::InterpreterWebhooks, &Value::Null, &new), Ok(()));
    }
    assert_denied(Subject::InterpreterWebhooks, &of(json!([hook, hook])), "webhooks[1].name");
    for (patch, field) in [
        (json!({"name": "pods"}), "name"),
        (json!({"timeoutSeconds": 0}), "timeoutSeconds"),
        (json!({"timeoutSeconds": 31}), "timeoutSeconds"),
        (json!({"interpreterContextVersions": ["v2"]}), "interpreterContextVersions"),
        (json!({"clientConfig": {"url": "http://a"}}), "clientConfig.url"),
        (json!({"clientConfig": {"url": "https://me:secret@a"}}), "clientConfig.url"),
        (json!({"clientConfig": {"service": {"namespace": "a", "name": "b"}}}), "clientConfig"),
        (served(json!({"port": 0})), "clientConfig.service.port"),
        (served(json!({"path": "a"})), "clientConfig.service.path"),
        (ruled(json!({"operations": ["Prune"]})), "rules[0].operations[0]"),
        (ruled(json!({"kinds": ["*", "Pod"]})), "rules[0].kinds"),
        (ruled(json!({"apiVersions": []})), "rules[0].apiVersions"),
    ] {
        let new = of(json!([with(hook.clone(), patch)]));
        assert_denied(Subject::InterpreterWebhooks, &new, &format!("webhooks[0].{field}:"));
    }
}

#[test]
fn only_dependencies_may_have_two_scripts() {
    let script = |name: &str, kind: &str, field: &str| {
        let spec = json!({"target": {"apiVersion": "v1", "kind": kind}, "customizations": {field: {"luaScript": "x"}}});
        from_value(json!({"metadata": {"name": name}, "spec": spec})).unwrap()
    };
    let stored = [script("a", "Pod", "retention"), script("b", "Pod", "dependencyInterpretation")];
    for (new, is_allowed) in [
        (script("c", "Pod", "retention"), false),
        (script("a", "Pod", "retention"), true),
        (script("c", "Node", "retention"), true),
        (script("c", "Pod", "healthInterpretation"), true),
        (script("c", "Pod", "dependencyInterpretation"), true),
    ] {
        assert_eq!(validation::no_duplicate_script(&new, &stored).is_ok(), is_allowed, "{new:?}");
    }
}

#[test]
fn cluster_names_are_found_everywhere_but_in_overriders() {
    let rule = json!({"targetCluster": {"clusterNames": ["a"], "exclude": ["b"]}, "overriders": {"exclude": ["c"]}});
    let policy = object(json!({"overrideRules": [rule]}));
    let found: Vec<_> =
        clusters_named(&policy).iter().map(|mention| format!("{} {}", mention.field, mention.named)).collect();
    let at = "spec.overrideRules[0].targetCluster";
    assert_eq!(found, [format!("{at}.clusterNames a"), format!("{at}.exclude b")]);
}
