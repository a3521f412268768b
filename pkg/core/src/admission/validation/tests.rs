use keelson_api::policy::{OverridePolicy, PropagationPolicy};
use serde_json::{Value, from_value, json};

use super::*;

fn propagation(namespace: Option<&str>, mut spec: Value) -> ValidationResult {
    spec.as_object_mut().unwrap().entry("resourceSelectors").or_insert(pods(json!({})));
    let mut policy = PropagationPolicy::new("p", from_value(spec).unwrap());
    policy.metadata.namespace = namespace.map(Into::into);
    propagation_policy(&policy)
}

fn overriding(spec: Value) -> ValidationResult {
    let mut policy = OverridePolicy::new("p", from_value(spec).unwrap());
    policy.metadata.namespace = Some("shop".into());
    override_policy(&policy)
}

fn pods(mut selector: Value) -> Value {
    selector["apiVersion"] = "v1".into();
    selector["kind"] = "Pod".into();
    json!([selector])
}

fn fields(key: &str, operator: &str) -> Value {
    json!({"fieldSelector": {"matchExpressions": [{"key": key, "operator": operator, "values": ["a"]}]}})
}

fn bad_labels() -> Value {
    json!({"labelSelector": {"matchExpressions": [{"key": "a", "operator": "In"}]}})
}

#[test]
fn a_policy_is_validated_after_its_defaults() {
    let import = json!([{"apiVersion": "multicluster.x-k8s.io/v1alpha1", "kind": "ServiceImport"}]);
    let overflow = json!({"affinityName": "a", "exclude": ["x"], "overflowAffinities": [{"affinityName": "b"}]});
    let aggregated = json!({"replicaDivisionPreference": "Aggregated"});
    for spec in [
        json!({}),
        json!({"placement": {"spreadConstraints": [{"maxGroups": 1}, {"spreadByField": "region"}]}}),
        json!({"resourceSelectors": import, "failover": {"application": {"decisionConditions": {}}}}),
        json!({"placement": {"clusterAffinities": [overflow], "replicaScheduling": aggregated}}),
    ] {
        assert_eq!(propagation(Some("shop"), spec), Ok(()));
    }
}

#[test]
fn only_a_cluster_scoped_policy_may_name_another_namespace() {
    let spec = json!({"resourceSelectors": pods(json!({"namespace": "other"}))});
    assert_eq!(propagation(None, spec.clone()), Ok(()));
    assert_eq!(
        propagation(Some("shop"), spec).unwrap_err().to_string(),
        "spec.resourceSelectors[0].namespace: must be the policy's own namespace; \
         only a cluster-scoped policy reaches others"
    );
}

#[test]
fn an_error_in_a_propagation_policy_names_its_field() {
    let application = |mut application: Value| {
        application.as_object_mut().unwrap().entry("decisionConditions").or_insert(json!({}));
        json!({"propagateDeps": true, "failover": {"application": application}})
    };
    let rules = json!({"statePreservation": {"rules": [{"aliasLabelName": "a b", "jsonPath": ""}]}});
    for (spec, field) in [
        (json!({"resourceSelectors": []}), "resourceSelectors"),
        (json!({"resourceSelectors": pods(bad_labels())}), "resourceSelectors[0].labelSelector"),
        (json!({"preemption": "Always"}), "resourceSelectors[0].name"),
        (json!({"suspension": {"dispatching": true, "dispatchingOnClusters": {"clusterNames": ["a"]}}}), "suspension"),
        (json!({"failover": {"application": {"decisionConditions": {}}}}), "propagateDeps"),
        (application(json!({"gracePeriodSeconds": 0})), "failover.application.gracePeriodSeconds"),
        (
            application(json!({"gracePeriodSeconds": 1, "purgeMode": "Never"})),
            "failover.application.gracePeriodSeconds",
        ),
        (
            application(json!({"decisionConditions": {"tolerationSeconds": -1}})),
            "failover.application.decisionConditions.tolerationSeconds",
        ),
        (json!({"failover": {"cluster": rules}}), "failover.cluster.statePreservation.rules[0].aliasLabelName"),
    ] {
        assert_eq!(propagation(None, spec).unwrap_err().field, format!("spec.{field}"));
    }
}

#[test]
fn an_error_in_a_placement_names_its_field() {
    let term = json!({"affinityName": "a"});
    let group = json!({"groupByLabelKey": "a"});
    let overflow = json!({"affinityName": "a", "exclude": ["x"], "overflowAffinities": [term]});
    let aggregated = json!({"replicaDivisionPreference": "Aggregated"});
    let weights = json!({"weightPreference": {"staticWeightList": [{"targetCluster": bad_labels(), "weight": 1}]}});
    for (placement, field) in [
        (json!({"clusterAffinity": {}, "clusterAffinities": [term]}), "placement"),
        (json!({"clusterAffinity": fields("rack", "In")}), "clusterAffinity.fieldSelector.matchExpressions[0].key"),
        (json!({"clusterAffinity": fields("zone", "Exists")}), "matchExpressions[0].operator"),
        (json!({"clusterAffinity": bad_labels()}), "clusterAffinity.labelSelector"),
        (json!({"clusterAffinities": [term, term]}), "clusterAffinities[1].affinityName"),
        (json!({"clusterAffinities": [{"affinityName": ""}]}), "clusterAffinities[0].affinityName"),
        (json!({"clusterAffinities": [overflow]}), "overflowAffinities[0]"),
        (json!({"clusterAffinities": [overflow], "replicaScheduling": aggregated}), "Affinities[0].affinityName"),
        (json!({"spreadConstraints": [{"spreadByField": "zone"}]}), "spreadConstraints"),
        (json!({"spreadConstraints": [{"spreadByField": "cluster", "spreadByLabel": "a"}]}), "spreadConstraints[0]"),
        (json!({"spreadConstraints": [{}, {}]}), "spreadConstraints[1].spreadByField"),
        (json!({"spreadConstraints": [{"minGroups": -1}]}), "minGroups"),
        (json!({"spreadConstraints": [{"maxGroups": -1}]}), "maxGroups"),
        (json!({"spreadConstraints": [{"minGroups": 3, "maxGroups": 2}]}), "maxGroups"),
        (json!({"clusterTolerations": [{"operator": "Gt"}]}), "clusterTolerations[0].operator"),
        (json!({"workloadAffinity": {"affinity": group, "antiAffinity": group}}), "workloadAffinity"),
        (json!({"workloadAffinity": {"antiAffinity": {"groupByLabelKey": ""}}}), "antiAffinity.groupByLabelKey"),
        (json!({"replicaScheduling": weights}), "staticWeightList[0].targetCluster.labelSelector"),
    ] {
        let invalid = propagation(None, json!({"placement": placement})).unwrap_err();
        assert!(invalid.field.starts_with("spec.placement") && invalid.field.ends_with(field), "{invalid}");
    }
}

#[test]
fn an_error_in_an_override_policy_names_its_field_but_no_value() {
    let rule = |name: &str, overrider: Value| json!({"overrideRules": [{"overriders": {name: [overrider]}}]});
    let document = |patch: Value| rule("fieldOverrider", json!({"fieldPath": "/a", "yaml": [patch]}));
    let marks = |name, value: Value| rule(name, json!({"operator": "add", "value": value}));
    let rules = json!([{"overriders": {}}]);
    let remove = json!([{"path": "/a", "operator": "remove"}]);
    let image = json!({"predicate": {"path": "a"}, "component": "Tag", "operator": "remove"});
    assert_eq!(overriding(marks("annotationsOverrider", json!({"Example.com/a": "any thing"}))), Ok(()));
    for (spec, field) in [
        (json!({"resourceSelectors": pods(json!({"namespace": "other"}))}), "resourceSelectors[0].namespace"),
        (json!({"overrideRules": rules, "targetCluster": {}}), "spec.targetCluster"),
        (json!({"overrideRules": rules, "overriders": {"plaintext": remove}}), "spec.overriders"),
        (json!({"overrideRules": [{"overriders": {}, "targetCluster": bad_labels()}]}), "targetCluster.labelSelector"),
        (rule("imageOverrider", image), "imageOverrider[0].predicate.path"),
        (marks("labelsOverrider", json!({"a": "hunter2 "})), "labelsOverrider[0].value"),
        (marks("annotationsOverrider", json!({"a b": "hunter2"})), "annotationsOverrider[0].value"),
        (marks("annotationsOverrider", json!({"a": "hunter2".repeat(40_000)})), "annotationsOverrider[0].value"),
        (rule("fieldOverrider", json!({"fieldPath": "/a"})), "fieldOverrider[0]"),
        (document(json!({"subPath": "a", "operator": "remove"})), "yaml[0].subPath"),
        (document(json!({"subPath": "/a", "operator": "add"})), "yaml[0].value"),
        (document(json!({"subPath": "/a", "operator": "remove", "value": "hunter2"})), "yaml[0].value"),
    ] {
        let invalid = overriding(spec).unwrap_err();
        assert!(invalid.field.ends_with(field) && !invalid.to_string().contains("hunter2"), "{invalid}");
    }
}

#[test]
fn an_error_in_a_cluster_names_its_field() {
    let check = |mut spec: Value| {
        spec["syncMode"] = "Push".into();
        let mut spec = from_value(spec).unwrap();
        crate::admission::defaults::cluster_spec(&mut spec, jiff::Timestamp::UNIX_EPOCH.into());
        cluster(&spec)
    };
    let model = |grade, name, min, max| json!({"grade": grade, "ranges": [{"name": name, "min": min, "max": max}]});
    let above = |upper: Value| json!({"resourceModels": [model(0, "cpu", "0", "2"), upper]});
    for spec in [json!({"zone": "a"}), json!({"zone": "a", "zones": ["a"]}), above(model(1, "cpu", "2000m", "4"))] {
        assert_eq!(check(spec), Ok(()));
    }
    for (spec, field) in [
        (json!({"zone": "b", "zones": ["a"]}), "spec.zone"),
        (json!({"region": "eu west"}), "spec.region"),
        (json!({"zones": ["a", "b/c"]}), "spec.zones[1]"),
        (json!({"taints": [{"key": "a b", "effect": "NoSchedule"}]}), "spec.taints[0].key"),
        (above(model(0, "cpu", "2", "4")), "spec.resourceModels[1].grade"),
        (above(model(1, "memory", "2", "4")), "spec.resourceModels[1].ranges"),
        (above(model(1, "cpu", "1", "4")), "spec.resourceModels[1].ranges[0].min"),
    ] {
        assert_eq!(check(spec).unwrap_err().field, field);
    }
}
