//! Members' health, and members that fail.

use crate::harness::*;

/// Waits for enough probes of a member to outlast the usual thresholds.
#[track_caller]
fn until_probed_repeatedly(fleet: &Fleet, member: &str) {
    let probes = || {
        let metrics = fleet.manager().metrics();
        metrics.sum("cluster_sync_status_duration_seconds_count", &[("member_cluster", member)]).unwrap_or_default()
    };
    let enough = probes() + 5.0;
    eventually("the member is probed", || probes() >= enough);
}

fn health(first: &str, second: &str) -> Value {
    json!({"status": {"aggregatedStatus": [{"health": first}, {"health": second}]}})
}

#[test]
fn a_cluster_has_an_identity_a_version_its_apis_and_an_execution_namespace() {
    let fleet = Fleet::shared();
    let (hub, m1, _, _) = fleet.parts();
    let cluster = hub.until_like(
        &cluster("member1"),
        json!({
            "metadata": {"finalizers": ["karmada.io/cluster-controller"]},
            "spec": {"syncMode": "Push", "id": m1.get(&namespace("kube-system")).uid()},
        }),
    );
    assert_eq!(cluster.condition("Ready")["reason"], "ClusterReady");
    assert!(cluster["status"]["kubernetesVersion"].text().starts_with("v1."));
    let apps = cluster["status"]["apiEnablements"].items().iter().find(|api| api["groupVersion"] == "apps/v1");
    assert!(apps.unwrap()["resources"].items().contains(&json!({"name": "deployments", "kind": "Deployment"})));
    assert_eq!(hub.get(&namespace("karmada-es-member1")).label("karmada.io/system"), "true");
}

#[test]
fn ready_waits_out_both_thresholds() {
    let fleet = Fleet::exclusive();
    let (hub, _, m2, _) = fleet.parts();
    let ready = || hub.get(&cluster("member2")).condition("Ready")["status"].clone();
    fleet.restart_manager(&["--cluster-failure-threshold=1h"]);
    fleet.flush();
    m2.cluster.stop_api_server();
    until_probed_repeatedly(&fleet, "member2");
    assert_eq!(ready(), "True");

    fleet.restart_manager(&["--cluster-failure-threshold=1s", "--cluster-success-threshold=1h"]);
    hub.until_condition(&cluster("member2"), "Ready", "False");
    fleet.ensure_running(m2);
    until_probed_repeatedly(&fleet, "member2");
    assert_eq!(ready(), "False");
}

#[test]
fn a_member_that_was_down_keeps_its_place_and_catches_up() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    let edited = config_map(ns, "edited");
    let deleted = config_map(ns, "deleted");
    hub.propagate(&edited, on(BOTH));
    hub.propagate(&deleted, on(BOTH));
    hub.until_like(&binding_of(&edited), health("Healthy", "Healthy"));
    let uid = m2.get(&edited).uid();

    m2.cluster.stop_api_server();
    assert_eq!(hub.until_condition(&cluster("member2"), "Ready", "False")["reason"], "ClusterNotReachable");
    let taint = json!({"key": "cluster.karmada.io/not-ready", "effect": "NoSchedule"});
    hub.until_like(&cluster("member2"), json!({"spec": {"taints": [taint]}}));
    hub.until_like(&binding_of(&edited), health("Healthy", "Unknown").with(targets(BOTH)));

    hub.patch(&edited, edition(2));
    hub.delete(&deleted);
    m1.until_like(&edited, edition(2));
    m1.until_gone(&deleted);
    hub.until_condition_says(&binding_of(&edited), "FullyApplied", "False", &["member2"]);

    fleet.ensure_running(m2);
    assert_eq!(m2.until_like(&edited, edition(2)).uid(), uid);
    m2.until_gone(&deleted);
    hub.until_like(&binding_of(&edited), health("Healthy", "Healthy"));
    hub.until_like(&cluster("member2"), json!({"spec": {"taints": []}}));
}

#[test]
fn a_frozen_member_delays_no_other() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    // The member stays Ready, and has more Works than workers.
    fleet.restart_manager(&["--cluster-failure-threshold=1h", "--concurrent-work-syncs=2"]);
    hub.create(&policy(ns, "all", json!({"apiVersion": "v1", "kind": "ConfigMap"}), on(BOTH)));
    fleet.flush();

    m2.cluster.freeze_api_server();
    let templates = Vec::from_iter((0..20).map(|n| hub.create(&config_map(ns, &format!("number-{n}")))));
    templates.iter().for_each(|template| drop(m1.until_present(template)));
    for template in &templates {
        let work = hub.until_present(&work_of(template, "member2"));
        assert!(work.condition("Applied").is_null(), "member1 was served only after member2 had timed out: {work}");
    }

    m2.cluster.thaw_api_server();
    templates.iter().for_each(|template| hub.until_applied(template));
}

#[test]
fn a_changed_endpoint_takes_effect_without_a_restart() {
    let fleet = Fleet::exclusive();
    let (hub, _, m2, ns) = fleet.parts();
    let template = config_map(ns, "settings");
    hub.propagate(&template, on(&["member2"]));
    let endpoint = hub.get(&cluster("member2"))["spec"]["apiEndpoint"].clone();
    let nowhere = ClosedPort::new();

    hub.patch(&cluster("member2"), json!({"spec": {"apiEndpoint": nowhere.url()}}));
    hub.until_condition(&cluster("member2"), "Ready", "False");
    hub.patch(&template, edition(2));
    fleet.flush_to(&["member1"]);
    assert!(m2.get(&template).resembles(&edition(1)));

    hub.patch(&cluster("member2"), json!({"spec": {"apiEndpoint": endpoint}}));
    m2.until_like(&template, edition(2));
}

#[test]
fn a_zone_that_has_no_effect_gets_a_warning() {
    let fleet = Fleet::exclusive();
    let edge = cluster(&fleet.ns).with_spec(json!({"syncMode": "Pull", "zone": "new", "zones": ["old"]}));
    fleet.hub.until_warning(&fleet.hub.create(&edge), &["spec.zone: has no effect"]);
    fleet.hub.force_delete(&edge);
}

#[test]
fn a_remedy_marks_its_clusters_for_as_long_as_it_matches() {
    let fleet = Fleet::exclusive();
    let hub = &fleet.hub;
    let when_ready_is = |status: &str| {
        let condition = json!({"conditionType": "Ready", "operator": "Equal", "conditionStatus": status});
        json!({"decisionMatches": [{"clusterConditionMatch": condition}]})
    };
    let spec = json!({"clusterAffinity": {"clusterNames": ["member1"]}, "actions": ["TrafficControl"]});
    let remedy =
        object("remedy.karmada.io/v1alpha1", "Remedy", "", &fleet.ns).with_spec(spec.with(when_ready_is("True")));
    hub.create(&remedy);
    hub.until_like(&cluster("member1"), json!({"status": {"remedyActions": ["TrafficControl"]}}));
    assert!(hub.get(&cluster("member2"))["status"]["remedyActions"].is_null());
    hub.patch(&remedy, json!({"spec": when_ready_is("False")}));
    hub.until(&cluster("member1"), "has no action", |found| found["status"]["remedyActions"].is_null());
}
