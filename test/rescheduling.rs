//! Placements that go by free capacity, by affinity groups, or by a WorkloadRebalancer.

use crate::harness::*;

fn shares(shares: &[(&str, i32)]) -> Value {
    let clusters: Vec<_> = shares.iter().map(|(name, count)| json!({"name": name, "replicas": count})).collect();
    json!({"spec": {"clusters": clusters}})
}

#[test]
fn a_binding_waits_for_room_and_takes_it_when_a_node_arrives() {
    let fleet = Fleet::exclusive();
    let (hub, _, m2, ns) = fleet.parts();
    let web = deployment(ns, "web", 4);
    let by_room = json!({"replicaScheduling": {"weightPreference": {"dynamicWeight": "AvailableReplicas"}}});
    hub.place(&web, on(BOTH).with(by_room));
    hub.until_condition_says(&binding_of(&web), "Scheduled", "False", &["free capacity", "4 replicas"]);

    let room = json!({"cpu": "4", "memory": "16Gi", "pods": "110"});
    m2.create(&object("v1", "Node", "", ns).with(json!({"status": {"capacity": room, "allocatable": room}})));
    hub.until_like(&binding_of(&web), shares(&[("member2", 4)]));
    hub.until_condition(&binding_of(&web), "Scheduled", "True");
}

#[test]
fn a_fallback_group_is_kept_through_a_crash_though_the_first_could_serve_again() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    let template = config_map(ns, "settings");
    let gold = json!({"affinityName": "gold", "labelSelector": {"matchLabels": {"tier": "gold"}}});
    hub.place(&template, json!({"clusterAffinities": [gold, {"affinityName": "spare", "clusterNames": ["member2"]}]}));
    hub.until_like(&binding_of(&template), targets(&["member2"]));

    fleet.kill_manager();
    hub.patch(&cluster("member1"), json!({"metadata": {"labels": {"tier": "gold"}}}));
    fleet.restart_manager(&["--leader-elect=false"]);
    hub.until_like(&binding_of(&template), json!({"status": {"schedulerObservingAffinityName": "spare"}}));
    m2.until_present(&template);
    fleet.flush();
    assert!(!m1.has(&template));
}

#[test]
fn a_rebalancer_divides_afresh_reports_each_workload_and_expires() {
    let fleet = Fleet::exclusive();
    let (hub, _, _, ns) = fleet.parts();
    let label = |name| hub.patch(&cluster(name), json!({"metadata": {"labels": {"tier": "gold"}}}));
    let web = deployment(ns, "web", 4);
    label("member1");
    let affinity = json!({"labelSelector": {"matchLabels": {"tier": "gold"}}});
    hub.propagate(&web, json!({"clusterAffinity": affinity, "replicaScheduling": {}}));
    label("member2");
    fleet.flush();
    assert!(hub.get(&binding_of(&web)).resembles(&shares(&[("member1", 4)])));

    let workload = |name| json!({"apiVersion": "apps/v1", "kind": "Deployment", "namespace": ns, "name": name});
    let rebalancer = object("apps.karmada.io/v1alpha1", "WorkloadRebalancer", "", ns);
    hub.create(&rebalancer.clone().with_spec(json!({"workloads": [workload("web"), workload("gone")]})));
    hub.until_like(&binding_of(&web), shares(&[("member1", 2), ("member2", 2)]));
    let results = json!([
        {"workload": workload("gone"), "result": "Failed", "reason": "ReferencedBindingNotFound"},
        {"workload": workload("web"), "result": "Successful"},
    ]);
    hub.until_like(&rebalancer, json!({"status": {"observedWorkloads": results, "observedGeneration": 1}}));

    hub.patch(&rebalancer, json!({"spec": {"ttlSecondsAfterFinished": 1}}));
    hub.until_gone(&rebalancer);
}
