//! Leaving a cluster that is tainted, or in which a workload is unhealthy.

use crate::harness::*;

const EVICTING: [&str; 3] = [
    "--feature-gates=Failover=true,StatefulFailoverInjection=true",
    "--enable-no-execute-taint-eviction=true",
    "--resource-eviction-rate=50",
];

fn drain(hub: &Server, member: &str, is_drained: bool) {
    let taints = is_drained.then(|| json!([{"key": "example.com/drain", "effect": "NoExecute"}]));
    hub.patch(&cluster(member), json!({"spec": {"taints": taints}}));
}

/// Writes a copy's status: all of its replicas exist, and `available` of them are available.
fn report(member: &Server, template: &Value, available: i32) {
    let copy = member.until_present(template);
    let size = &copy["spec"]["replicas"];
    let status = json!({"observedGeneration": copy["metadata"]["generation"], "replicas": size, "updatedReplicas": size,
                        "readyReplicas": available, "availableReplicas": available});
    member.patch_status(template, status);
}

fn tasks(tasks: Value) -> Value {
    json!({"spec": {"gracefulEvictionTasks": tasks}})
}

/// A Deployment that needs the ConfigMap `settings`.
fn configured(ns: &str, name: &str, count: i32) -> Value {
    let volumes = json!([{"name": "settings", "configMap": {"name": "settings"}}]);
    deployment(ns, name, count).with_spec(json!({"template": {"spec": {"volumes": volumes}}}))
}

/// Places a template in member1, and then lets it go to member2 as well without moving it.
fn start_in_member1(fleet: &Fleet, template: &Value, rules: Value) {
    let whole = weighted(&[("member1", 1000), ("member2", 1)]);
    fleet.hub.create(&policy_for(template, whole).with_spec(rules));
    fleet.hub.create(template);
    fleet.hub.until_applied(template);
    fleet.hub.until_like(&binding_of(template), targets(&["member1"]));
}

#[test]
fn an_evicted_copy_and_its_dependencies_stay_until_the_replacement_is_healthy_at_its_new_size() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    fleet.restart_manager(&EVICTING);
    let web = configured(ns, "web", 4);
    let settings = hub.create(&config_map(ns, "settings"));
    let placement = weighted(&[("member1", 1), ("member2", 1)]);
    hub.create(&policy_for(&web, placement).with_spec(json!({"propagateDeps": true})));
    hub.create(&web);
    [m1, m2].into_iter().for_each(|member| report(member, &web, 2));
    hub.until_like(&web, json!({"status": {"availableReplicas": 4}}));

    drain(hub, "member1", true);
    m2.until_like(&web, replicas(4));
    let task =
        json!({"fromCluster": "member1", "replicas": 2, "reason": "TaintUntolerated", "producer": "TaintManager"});
    hub.until(&binding_of(&web), "is scheduled, with its task", |it| {
        it.resembles(&tasks(json!([task])))
            && it["status"]["schedulerObservedGeneration"] == it["metadata"]["generation"]
    });
    fleet.flush_to(&["member2"]);
    assert!(m1.has(&web) && m1.has(&settings));
    assert!(fleet.manager().metrics().sum("eviction_processing_total", &[("result", "success")]) >= Some(1.0));

    report(m2, &web, 4);
    m1.until_gone(&web);
    m1.until_gone(&settings);
    hub.until_like(&binding_of(&web), tasks(Value::Null));
}

#[test]
fn a_last_copy_outlasts_its_timer_and_its_purge_mode_and_returns_untouched() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    fleet.restart_manager(&[&EVICTING[..], &["--graceful-eviction-timeout=1s"]].concat());
    let [graceful, direct, refused] = ["graceful", "direct", "refused"].map(|name| deployment(ns, name, 2));
    hub.propagate(&graceful, on(&["member1"]));
    hub.create(
        &policy_for(&direct, on(&["member1"])).with_spec(json!({"failover": {"cluster": {"purgeMode": "Directly"}}})),
    );
    hub.create(&direct);
    // An object of that name that isn't ours makes member2 refuse the replacement.
    m2.create(&refused);
    start_in_member1(&fleet, &refused, json!({}));
    let all =
        [(&graceful, "no other cluster"), (&direct, "no other cluster"), (&refused, "member2 has not taken over")];
    let versions = all.map(|(template, _)| m1.until_present(template).version());

    drain(hub, "member1", true);
    for (template, why) in all {
        hub.until_condition_says(&binding_of(template), "EvictionHeld", "True", &["member1", why]);
    }
    fleet.until_idle();
    drain(hub, "member1", false);
    for (template, _) in all {
        let binding =
            hub.until(&binding_of(template), "is no longer held", |it| it.condition("EvictionHeld").is_null());
        assert!(binding.resembles(&targets(&["member1"]).with(tasks(Value::Null))), "{binding}");
    }
    fleet.flush();
    assert_eq!(all.map(|(template, _)| m1.get(template).version()), versions);
}

#[test]
fn a_failed_application_is_purged_first_and_hands_on_its_state() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    fleet.restart_manager(&EVICTING);
    let web = deployment(ns, "web", 2);
    start_in_member1(&fleet, &web, json!({"propagateDeps": true}));
    m1.patch(&web, json!({"metadata": {"finalizers": ["example.com/slow"]}}));
    report(m1, &web, 1);
    hub.until_like(&web, json!({"status": {"readyReplicas": 1}}));
    // An extra finalizer keeps the Work on the hub, as a member that is slow to delete would.
    let work = work_of(&web, "member1");
    let slow = ["karmada.io/execution-controller", "example.com/slow"];
    hub.patch(&work, json!({"metadata": {"finalizers": slow}}));

    let rules = json!({"rules": [{"aliasLabelName": "example.com/ready", "jsonPath": "{ .readyReplicas }"}]});
    let failover = |seconds: i32| {
        let application = json!({"decisionConditions": {"tolerationSeconds": seconds}, "purgeMode": "Directly",
                                 "statePreservation": rules});
        hub.patch(&policy_for(&web, json!({})), json!({"spec": {"failover": {"application": application}}}));
    };
    failover(1);
    let task = json!({"reason": "ApplicationFailure", "preservedLabelState": {"example.com/ready": "1"}});
    hub.until_like(&binding_of(&web), tasks(json!([task])).with(targets(&["member2"])));
    failover(600);
    m1.until(&web, "is being deleted", |copy| !copy.is_alive());
    fleet.flush();
    assert!(!hub.has(&work_of(&web, "member2")));

    m1.patch(&web, json!({"metadata": {"finalizers": null}}));
    hub.patch(&work, json!({"metadata": {"finalizers": null}}));
    assert_eq!(m2.until_present(&web).label("example.com/ready"), "1");
}

#[test]
fn a_condition_taints_a_cluster_and_a_spent_toleration_does_not_bring_a_workload_back() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    fleet.restart_manager(&EVICTING);
    let settings = config_map(ns, "settings");
    let tolerations = json!([{"key": "example.com/drain", "operator": "Exists", "tolerationSeconds": 1}]);
    hub.propagate(&settings, on(BOTH).with(json!({"clusterTolerations": tolerations})));

    let ready = json!([{"conditionType": "Ready", "operator": "In", "statusValues": ["True"]}]);
    let policy = hub.create(&object("policy.karmada.io/v1alpha1", "ClusterTaintPolicy", "", ns).with_spec(json!({
        "targetClusters": {"clusterNames": ["member1"]},
        "addOnConditions": ready,
        "taints": [{"key": "example.com/drain", "effect": "NoExecute"}],
    })));
    m1.until_gone(&settings);
    fleet.until_idle();
    let before = hub.get(&binding_of(&settings));
    fleet.flush_to(&["member2"]);
    assert!(before.resembles(&targets(&["member2"])) && !m1.has(&settings));
    assert!(before["spec"]["gracefulEvictionTasks"].is_null(), "{before}");
    assert_eq!(hub.get(&before).version(), before.version());

    hub.patch(&policy, json!({"spec": {"removeOnConditions": ready}}));
    m1.until_present(&settings);
}

#[test]
fn a_policy_is_told_that_its_failover_needs_a_gate() {
    let fleet = Fleet::shared();
    let policy =
        policy_for(&config_map(&fleet.ns, "settings"), on(BOTH)).with_spec(json!({"failover": {"cluster": {}}}));
    fleet.hub.until_warning(&fleet.hub.create(&policy), &["spec.failover.cluster", "Failover=true"]);
}

#[test]
fn an_autoscaler_marks_its_target_whose_total_then_follows_the_members() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    fleet.restart_manager(&["--controllers=*,hpaScaleTargetMarker,deploymentReplicasSyncer"]);
    let marked = |value: Value| json!({"metadata": {"labels": {"resourcetemplate.karmada.io/retain-replicas": value}}});
    let web = deployment(ns, "web", 4);
    let scaler = object("autoscaling/v2", "HorizontalPodAutoscaler", ns, "scaler")
        .with_spec(json!({"maxReplicas": 9, "scaleTargetRef": selector(&web).with(json!({"namespace": null}))}));
    hub.propagate(&scaler, on(BOTH));
    hub.propagate(&web, weighted(&[("member1", 1), ("member2", 1)]));
    [m1, m2].into_iter().for_each(|member| drop(member.until_like(&web, marked("true".into()))));

    m1.patch(&web, replicas(7));
    report(m1, &web, 7);
    report(m2, &web, 2);
    hub.until_like(&web, replicas(9));
    hub.until_like(&binding_of(&web), replicas(9));
    fleet.flush();
    assert!(m1.get(&web).resembles(&replicas(7)) && m2.get(&web).resembles(&replicas(2)));

    hub.delete(&scaler);
    hub.until_like(&web, marked(Value::Null));
}
