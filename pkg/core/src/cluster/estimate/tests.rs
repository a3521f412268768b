use proptest::{collection::vec, prelude::*};
use serde_json::{Value, from_value, json};

use super::*;
use crate::cluster::summary::{Node, Pod};

fn node(name: &str, cpu: i64, labels: Value, spec: Value) -> Node {
    let status = json!({"allocatable": {"cpu": cpu, "pods": 10}});
    from_value(json!({"metadata": {"name": name, "labels": labels}, "spec": spec, "status": status})).unwrap()
}

fn pod(node: &str, cpu: i64) -> Pod {
    from_value(json!({"spec": {"nodeName": node, "containers": [{"resources": {"requests": {"cpu": cpu}}}]}})).unwrap()
}

fn component(replicas: i32, cpu: i64, claim: Value) -> Component {
    let requirements = json!({"resourceRequest": {"cpu": cpu}, "nodeClaim": claim, "priorityClassName": "high"});
    from_value(json!({"name": "", "replicas": replicas, "replicaRequirements": requirements})).unwrap()
}

fn asking(components: &[(i32, i64)]) -> RoomQuestion {
    let components = components.iter().map(|&(replicas, cpu)| component(replicas, cpu, Value::Null)).collect();
    RoomQuestion { demand: Demand { namespace: "shop".into(), components }, ..Default::default() }
}

fn ledger(cpus: &[i64]) -> NodeLedger {
    let mut ledger = NodeLedger::default();
    for (number, &cpu) in cpus.iter().enumerate() {
        ledger.replace_node(None, Some(&node(&format!("n{number}"), cpu, json!({}), json!({}))));
    }
    ledger
}

fn after(mut question: RoomQuestion, units: i32) -> RoomQuestion {
    question.assumed.push(Load { demand: question.demand.clone().into(), units });
    question
}

#[test]
fn a_pod_must_fit_on_one_node() {
    assert_eq!(ledger(&[3, 3, 3]).room(&asking(&[(1, 2)])), 3);
    assert_eq!(ledger(&[3, 3, 3]).room(&asking(&[(1, 4)])), 0);
    assert_eq!(ledger(&[100]).room(&asking(&[(1, 0)])), 10);
    assert_eq!(ledger(&[]).room(&asking(&[(1, 0)])), 0);
    assert_eq!(ledger(&[4, 4, 4]).room(&asking(&[(1, 3), (2, 1)])), 2);
}

#[test]
fn only_nodes_that_the_pods_may_use_count() {
    let mut ledger = NodeLedger::default();
    let taint = |effect| json!({"taints": [{"key": "gpu", "effect": effect}]});
    for node in [
        node("plain", 1, json!({"gen": "1"}), taint("PreferNoSchedule")),
        node("tainted", 2, json!({"gen": "2", "generation": "x"}), taint("NoSchedule")),
        node("cordoned", 4, json!({}), json!({"unschedulable": true})),
    ] {
        ledger.replace_node(None, Some(&node));
    }
    let any = json!([{"operator": "Exists"}]);
    let term = |term| json!({"tolerations": any, "hardNodeAffinity": {"nodeSelectorTerms": [term]}});
    let test = |key, operator, values| json!([{"key": key, "operator": operator, "values": values}]);
    for (claim, expected) in [
        (Value::Null, 1),
        (json!({"tolerations": [{"key": "gpu"}]}), 3),
        (json!({"tolerations": any}), 7),
        (json!({"tolerations": any, "nodeSelector": {"gen": "2"}}), 2),
        (term(json!({"matchExpressions": test("gen", "Lt", ["2"])})), 1),
        (term(json!({"matchExpressions": test("gen", "NotIn", ["1"])})), 6),
        (term(json!({"matchFields": test("metadata.name", "In", ["cordoned"])})), 4),
        (term(json!({})), 0),
    ] {
        let demand = Demand { components: vec![component(1, 1, claim.clone())], ..Default::default() };
        assert_eq!(ledger.room(&RoomQuestion { demand, ..Default::default() }), expected, "{claim}");
    }
}

#[test]
fn the_tightest_quota_that_covers_the_pods_decides() {
    let class =
        |name| json!({"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": [name]}]});
    for (spec, expected) in [
        (json!({"hard": {"requests.cpu": "9"}}), 3),
        (json!({"hard": {"cpu": "9", "count/pods": "2"}}), 2),
        (json!({"hard": {"requests.cpu": "1"}}), 0),
        (json!({"hard": {"limits.cpu": "1", "secrets": "0"}}), UNLIMITED),
        (json!({"hard": {"cpu": "4"}, "scopeSelector": class("high")}), 2),
        (json!({"hard": {"cpu": "4"}, "scopeSelector": class("low")}), UNLIMITED),
        (json!({"hard": {"pods": "0"}, "scopes": ["BestEffort"]}), UNLIMITED),
    ] {
        let quota = json!({"spec": spec, "status": {"used": {"requests.cpu": "2500m"}}});
        assert_eq!(room_in_quotas(&[quota], &asking(&[(1, 2)])), expected, "{spec}");
    }
    assert_eq!(room_in_quotas(&[json!({"spec": {"hard": {"cpu": 9}}})], &after(asking(&[(1, 2), (1, 1)]), 1)), 2);
}

proptest! {
    #[test]
    fn an_assumed_unit_takes_the_room_of_one(cpus in vec(0..20i64, 0..6), cpu in 0..5i64, units in 0..30i32) {
        let ledger = ledger(&cpus);
        let room = ledger.room(&asking(&[(1, cpu)]));
        prop_assert_eq!(ledger.room(&after(asking(&[(1, cpu)]), units)), (room - i64::from(units)).max(0));
    }

    #[test]
    fn no_more_sets_fit_than_of_any_one_component(cpus in vec(0..20i64, 0..6), set in vec((1..4i32, 0..5i64), 2..4)) {
        let ledger = ledger(&cpus);
        let sets = ledger.room(&asking(&set));
        prop_assert!(set.iter().all(|component| sets <= ledger.room(&asking(&[*component]))));
        prop_assert!(sets * set.iter().map(|&(count, cpu)| i64::from(count) * cpu).sum::<i64>() <= cpus.iter().sum());
    }

    #[test]
    fn pods_that_come_and_go_leave_no_trace(cpus in vec(0..20i64, 0..4), pods in vec((0..5, 0..i64::MAX), 0..9)) {
        let mut changed = ledger(&cpus);
        let pods: Vec<_> = pods.into_iter().map(|(number, cpu)| pod(&format!("n{number}"), cpu)).collect();
        pods.iter().for_each(|pod| changed.replace_pod(None, Some(pod)));
        pods.iter().for_each(|pod| changed.replace_pod(Some(pod), None));
        prop_assert_eq!(format!("{changed:?}"), format!("{:?}", ledger(&cpus)));
    }
}
