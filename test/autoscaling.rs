//! FederatedHPA and CronFederatedHPA.

use crate::harness::*;

const API_VERSION: &str = "autoscaling.karmada.io/v1alpha1";

fn targeting(target: &Value) -> Value {
    json!({"scaleTargetRef": {"apiVersion": target["apiVersion"], "kind": target["kind"], "name": target.name()}})
}

pub(crate) fn autoscaler(target: &Value, name: &str) -> Value {
    let spec = targeting(target).with(json!({"minReplicas": 1, "maxReplicas": 5}));
    object(API_VERSION, "FederatedHPA", target.namespace(), name).with_spec(spec)
}

pub(crate) fn on_schedule(target: &Value, name: &str, rules: Value) -> Value {
    object(API_VERSION, "CronFederatedHPA", target.namespace(), name)
        .with_spec(targeting(target).with(json!({"rules": rules})))
}

/// Leaves the status as a manager would have that stopped before these times.
pub(crate) fn miss(hub: &Server, schedule: &Value, times: &[(&str, &str)]) {
    hub.until(schedule, "awaits its times", |found| {
        found["status"]["executionHistories"][0]["nextExecutionTime"].is_string()
    });
    let histories: Value =
        times.iter().map(|(rule, time)| json!({"ruleName": rule, "nextExecutionTime": time})).collect();
    hub.patch_status(schedule, json!({"executionHistories": histories}));
}

#[test]
fn the_guides_to_autoscaling_quotas_capacity_and_services_work_as_written() {
    let up = Up::start(&[
        "--enable-scheduler-estimator",
        "--scheduler-estimator-timeout=1m",
        "--feature-gates=MultiClusterService=true",
        "--horizontal-pod-autoscaler-sync-period=2s",
    ]);
    up.follow("capacity.md");
    up.follow("services.md");
    up.follow("quotas.md");
    up.follow("autoscaling.md");
    up.sh("keelson status deploy/api -n scaling").shows(&[
        &["member1", "2/2"],
        &["member2", "2/2"],
        &["federatedhpa/api"],
    ]);
    up.sh("keelson explain deploy/api -n scaling")
        .shows(&[&["FederatedHPA", "from 2 to 4"], &["CronFederatedHPA", "runs"]]);
    up.sh("keelson explain cronfederatedhpa/api -n scaling").shows(&[&["Deployment", "api"], &["member1"]]);
    up.sh("keelson plan -n scaling -f examples/autoscaling/workload.yaml 2>&1")
        .shows(&[&["FederatedHPA", "whatever the file says"]]);
    up.sh("keelson plan -n budget -f examples/quota/quota.yaml").shows(&[&["ResourceQuota", "budget"]]);

    // Each pod now uses a tenth of what it may.
    let resource = json!({"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 500}});
    let behavior = json!({"scaleDown": {"stabilizationWindowSeconds": 0}});
    let idle = json!({"spec": {"metrics": [{"type": "Resource", "resource": resource}], "behavior": behavior}});
    up.sh("kubectl -n scaling delete cronfederatedhpa api").succeeds();
    up.sh(&format!(
        "kubectl -n scaling patch federatedhpa api --type=merge -p '{}'",
        idle.with_spec(json!({"minReplicas": 2}))
    ))
    .succeeds();
    up.sh("kubectl -n scaling wait deployment/api --for=jsonpath='{.spec.replicas}'=2 --timeout=3m").succeeds();
}

#[test]
fn an_autoscaler_that_cannot_decide_says_why_and_shrinks_nothing() {
    let fleet = Fleet::shared();
    let (hub, _, _, ns) = fleet.parts();
    let absent = hub.create(&autoscaler(&deployment(ns, "absent", 1), "absent"));
    hub.until_warning(&absent, &["absent", "doesn't exist"]);

    let web = deployment(ns, "web", 4);
    hub.propagate(&web, on(BOTH));
    let eager = json!({"behavior": {"scaleDown": {"stabilizationWindowSeconds": 0}}});
    let blind = hub.create(&autoscaler(&web, "blind").with_spec(eager));
    hub.until_condition_says(&blind, "ScalingActive", "False", &["Nothing is scaled down", "member1"]);

    let rival = hub.create(&autoscaler(&web, "rival").with_spec(json!({"maxReplicas": 1})));
    hub.until_warning(&rival, &["blind has the same target"]);
    assert_eq!(hub.get(&web)["spec"]["replicas"], 4);

    // Its bounds need no metrics.
    hub.delete(&rival);
    hub.patch(&blind, json!({"spec": {"maxReplicas": 3}}));
    hub.until_like(&web, replicas(3));
}

#[test]
fn a_missed_time_is_made_up_once_and_the_latest_has_the_last_word() {
    let fleet = Fleet::shared();
    let (hub, _, _, ns) = fleet.parts();
    let web = hub.create(&deployment(ns, "web", 1));
    let rule = |name, schedule, count| json!({"name": name, "schedule": schedule, "timeZone": "Asia/Tokyo", "targetReplicas": count});
    let schedule =
        hub.create(&on_schedule(&web, "web", json!([rule("late", "1 9 29 2 *", 7), rule("early", "0 9 29 2 *", 3)])));
    miss(hub, &schedule, &[("late", "2020-02-29T00:01:00Z"), ("early", "2020-02-29T00:00:00Z")]);
    let firings = |found: &Value| found["status"]["executionHistories"][0]["successfulExecutions"].items().len();
    hub.until(&schedule, "has fired", |found| firings(found) > 0);
    let scaled = hub.get(&web);
    assert_eq!((&scaled["spec"]["replicas"], &scaled["metadata"]["generation"]), (&json!(7), &json!(2)));

    hub.patch(&web, replicas(2));
    hub.patch(&schedule, json!({"metadata": {"labels": {"seen": "again"}}}));
    let broken = hub.create(&on_schedule(&web, "broken", json!([rule("a", "at nine", 0)])));
    hub.until_warning(&broken, &["rules[0].schedule"]);
    let mistyped = on_schedule(&deployment(ns, "wbe", 1), "mistyped", json!([rule("leap", "0 8 31 2 *", 1)]));
    hub.until_warning(&hub.create(&mistyped), &["wbe", "doesn't exist"]);
    hub.until_warning(&mistyped, &["leap", "never comes"]);
    assert_eq!((hub.get(&web)["spec"]["replicas"].clone(), firings(&hub.get(&schedule))), (json!(2), 1));
}
