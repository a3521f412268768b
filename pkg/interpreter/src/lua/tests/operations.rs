use keelson_api::{
    config::Operation,
    work::{AggregatedStatusItem, Health},
};

use super::*;
use crate::{Reports, lua::check_script};

#[tokio::test]
async fn replicas_come_with_requirements_in_canonical_form() {
    let script = "function GetReplicas(object)
                local claim = {nodeSelector = {Name = 'a'}, tolerations = {}}
        return object.spec.size / 2, {NodeClaim = claim,  resourceRequest = {cpu = 0.5}}
    end";
    let replicas = scripted("replicaResource", script).replicas(&widget(json!({"size": 7}))).await.unwrap().unwrap();
    assert_eq!(replicas.count, 3);
    let expected = json!({"nodeClaim": {"nodeSelector": {"Name": "a"}}, "resourceRequest": {"cpu": "500m"}});
    assert_eq!(json!(replicas.requirements), expected);
}

#[tokio::test]
async fn components_may_be_nil_or_lack_a_count() {
    let cases = [("nil", json!([])), ("{}", json!([])), ("{{name = 'a'}}", json!([{"name": "a", "replicas": 0}]))];
    for (result, expected) in cases {
        let interpreter = scripted("componentResource", &format!("function GetComponents() return {result} end"));
        assert_eq!(json!(interpreter.components(&widget(json!({}))).await.unwrap()), expected);
    }
}

#[tokio::test]
async fn an_object_is_revised() {
    let interpreter =
        scripted("replicaRevision", "function ReviseReplica(object, n) object.spec.size = n return object end");
    assert_eq!(
        interpreter.revise_replicas(&widget(json!({"size": 7})), 2).await.unwrap(),
        Some(widget(json!({"size": 2})))
    );
}

#[tokio::test]
async fn statuses_are_aggregated() {
    let script = "function AggregateStatus(object, items)
        for _, item in ipairs(items or {}) do
          object.status = object.status or {}
          object.status[item.clusterName] = item.applied and item.status.up .. ' ' .. item.health or 'nil'
        end
        return object
    end";
    let items =
        json!([{"clusterName": "a", "applied": true, "health": "Healthy", "status": {"up": 2}}, {"clusterName": "b"}]);
    let items: Vec<AggregatedStatusItem> = serde_json::from_str(&items.to_string()).unwrap();
    for (items, expected) in [(&items[..], Some(json!({"a": "2 Healthy", "b": "nil"}))), (&[], None)] {
        let reports = Reports { items, settled: true, counting: Default::default() };
        let status = scripted("statusAggregation", script).aggregate_status(&widget(json!({})), &reports).await;
        assert_eq!(status.unwrap(), expected);
    }
}

#[tokio::test]
async fn no_items_are_nil_or_else_an_empty_table() {
    let reports = Reports { items: &[], settled: true, counting: Default::default() };
    for (value, expected) in [("type(items)", json!("nil")), ("#items", json!(0))] {
        let script =
            format!("function AggregateStatus(object, items) object.status = {{seen = {value}}} return object end");
        let status = scripted("statusAggregation", &script).aggregate_status(&widget(json!({})), &reports).await;
        assert_eq!(status.unwrap(), Some(json!({"seen": expected})));
    }
}

#[tokio::test]
async fn a_wrong_answer_is_an_error() {
    let cases = [
        ("replicaResource", "GetReplicas", "'3'", "it returned a string, not a number of replicas"),
        ("replicaResource", "GetReplicas", "-1", "-1 replicas is not from 0 to 2147483647"),
        ("replicaResource", "GetReplicas", "2 ^ 31", "2147483648 replicas is not from 0 to 2147483647"),
        ("replicaResource", "GetReplicas", "1, 2", "it returned a number, not a table of requirements or nil"),
        ("replicaResource", "GetReplicas", "1, {resourceRequest = {cpu = 'lots'}}", "resourceRequest.cpu: a quantity"),
        ("componentResource", "GetComponents", "{name = 'a'}", "it returned a table of fields, not a list"),
        ("componentResource", "GetComponents", "{{replicas = -1}}", "negative"),
        ("replicaRevision", "ReviseReplica", "", "it returned nil, not the object"),
        ("retention", "Retain", "object.spec", "apiVersion"),
        ("healthInterpretation", "InterpretHealth", "nil", "it returned nil, not a boolean"),
        ("statusAggregation", "AggregateStatus", "{up = 1}", "not the object with its new status"),
        ("dependencyInterpretation", "GetDependencies", "nil", "it returned nil, not a list of dependencies"),
        ("dependencyInterpretation", "GetDependencies", "{{apiVersion = 'v1', kind = 'Secret'}}", "labelSelector"),
    ];
    let object = widget(json!({"size": 1}));
    let reports = Reports { items: &[], settled: true, counting: Default::default() };
    for (field, function, result, problem) in cases {
        let interpreter = scripted(field, &format!("function {function}(object) return {result} end"));
        let errors = [
            interpreter.replicas(&object).await.err(),
            interpreter.components(&object).await.err(),
            interpreter.revise_replicas(&object, 1).await.err(),
            interpreter.retain(object.clone(), &object).await.err(),
            interpreter.health(&object).await.err(),
            interpreter.aggregate_status(&object, &reports).await.err(),
            interpreter.dependencies(&object).await.err(),
        ];
        let errors: Vec<_> = errors.iter().flatten().map(ToString::to_string).collect();
        let says = |text| matches!(&errors[..], [error] if error.contains(text));
        assert!(says(problem) && says("script of customization widgets"), "{function} {result}: {errors:?}");
    }
}

#[tokio::test]
async fn the_first_customization_by_name_answers_for_its_exact_target() {
    let scripts = Arc::new(Scripts::default());
    let object = widget(json!({}));
    let interpreter = with_scripts(&scripts);
    let count = async || interpreter.replicas(&object).await.unwrap().map(|replicas| replicas.count);
    let counting =
        |name, like, n| customization(name, like, "replicaResource", &format!("function GetReplicas() return {n} end"));
    let later_version = json!({"apiVersion": "example.com/v2", "kind": "Widget"});
    let gadget = json!({"apiVersion": "example.com/v1", "kind": "Gadget"});
    scripts.set(&counting("d", &object, 4));
    scripts.set(&counting("c", &object, 3));
    scripts.set(&counting("b", &later_version, 2));
    scripts.set(&customization("a", &object, "replicaResource", ""));
    assert_eq!(count().await, Some(3));
    scripts.set(&counting("c", &gadget, 3));
    assert_eq!(count().await, Some(4));
    scripts.remove("d");
    assert_eq!(count().await, None);
    assert_eq!(interpreter.health(&object).await.unwrap(), Health::Healthy);
}

#[tokio::test]
async fn dependencies_of_all_customizations_are_added_together() {
    let scripts = Arc::new(Scripts::default());
    let object = widget(json!({}));
    for (name, secrets) in [("a", "secret 'z', secret 'shared'"), ("b", "secret 'shared', secret 'b'"), ("c", "")] {
        let script = format!(
            "local function secret(name) return {{apiVersion = 'v1', kind = 'Secret', name = name}} end
             function GetDependencies() return {{{secrets}}} end"
        );
        scripts.set(&customization(name, &object, "dependencyInterpretation", &script));
    }
    let found = with_scripts(&scripts).dependencies(&object).await.unwrap();
    assert_eq!(found.iter().map(|secret| &secret.name).collect::<Vec<_>>(), ["b", "shared", "z"]);
}

#[tokio::test]
async fn a_script_that_does_not_compile_is_listed_and_never_skipped() {
    let scripts = Arc::new(Scripts::default());
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment"});
    scripts.set(&customization("typo", &deployment, "replicaResource", "\nfunction GetReplicas("));
    let problem = "the InterpretReplica script does not compile: line 2: <name> or '...' expected near '<eof>'";
    assert_eq!(scripts.configuration_errors(), [("typo".into(), problem.into())]);
    assert!(with_scripts(&scripts).replicas(&deployment).await.is_err());
    scripts.remove("typo");
    assert_eq!(scripts.configuration_errors(), []);
}

#[test]
fn a_check_runs_the_top_level_but_not_the_function() {
    let check = |script| check_script(Operation::Retain, script);
    assert_eq!(check("function Retain() error('not now') end"), Ok(()));
    assert_eq!(check("local function Retain() end"), Err("it defines no global function Retain".into()));
    assert_eq!(check("\nlocal json = require('json')"), Err("line 2: there is no module json".into()));
    assert_eq!(check(&" ".repeat(300_000)), Err("it is longer than 256 KiB".into()));
}
