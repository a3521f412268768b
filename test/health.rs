//! Nothing that has failed, or never arrived, looks well on the hub.

use crate::harness::*;

const DEGRADED: &str = "keelson.dev/Degraded";
const PASSED_OVER: &str = "keelson.dev/PassedOver";

fn health(health: &str) -> Value {
    json!({"status": {"aggregatedStatus": [{"health": health}]}})
}

fn warnings(hub: &Server, about: &Value) -> Vec<Value> {
    hub.events(about).into_iter().filter(|event| event["type"] == "Warning").collect()
}

/// Creates a pod of the workload's copy, as the member's controllers would, whose container waits for `reason`.
pub(crate) fn start_pod(member: &Server, workload: &Value, reason: &str) -> Value {
    let replica_set = format!("{}-5d8f", workload.name());
    // An owner that doesn't exist would have the pod collected, unless the collector doesn't know its kind.
    let owner = json!({"apiVersion": "example.com/v1", "kind": "ReplicaSet", "name": replica_set, "uid": "1"});
    let pod = object("v1", "Pod", workload.namespace(), &format!("{replica_set}-x"))
        .with(workload["spec"]["template"].clone())
        .with(json!({"metadata": {"ownerReferences": [owner]}}));
    member.until_present(workload);
    member.create(&pod);
    set_waiting(member, &pod, reason);
    pod
}

fn set_waiting(member: &Server, pod: &Value, reason: &str) {
    let state = json!({"waiting": {"reason": reason}});
    let container =
        json!({"name": "main", "image": "app", "imageID": "", "ready": false, "restartCount": 0, "state": state});
    member.patch_status(pod, json!({"phase": "Pending", "containerStatuses": [container]}));
}

fn failover_at_once() -> Value {
    let application = json!({"decisionConditions": {"tolerationSeconds": 1}, "purgeMode": "Directly"});
    json!({"propagateDeps": true, "failover": {"application": application}})
}

fn member1_then_member2() -> Value {
    let groups = BOTH.iter().map(|name| json!({"affinityName": name, "clusterNames": [name]}));
    json!({"clusterAffinities": Value::from_iter(groups)})
}

#[test]
fn a_pods_trouble_is_told_until_it_ends_and_a_start_is_no_trouble() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let [starting, web] = ["starting", "web"].map(|name| deployment(ns, name, 1));
    let mut pods = Vec::new();
    for (workload, reason) in [(&starting, "ContainerCreating"), (&web, "ImagePullBackOff")] {
        hub.propagate(workload, on(&["member1"]));
        pods.push(start_pod(m1, workload, reason));
        m1.report(workload, 0);
    }

    let cause = ["member1", "web-5d8f-x", "ImagePullBackOff"];
    hub.until_warning(&web, &cause);
    fleet.keelson(&["status", "deploy/web"]).shows(&[&cause]);
    fleet.keelson(&["explain", "deploy/web"]).shows(&[&["member1 is Unhealthy", "ImagePullBackOff"]]);
    assert_eq!(warnings(hub, &starting), [] as [Value; 0]);

    // Only the pod changes, which no watch reports.
    set_waiting(m1, &pods[1], "CrashLoopBackOff");
    hub.until_warning(&web, &["web-5d8f-x", "CrashLoopBackOff"]);

    m1.report(&web, 1);
    hub.until_like(&binding_of(&web), health("Healthy"));
    assert!(hub.get(&work_of(&web, "member1")).condition(DEGRADED).is_null());
}

#[test]
fn a_quota_that_refuses_a_stateful_sets_pods_is_told() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let db = deployment(ns, "db", 2).with(json!({"kind": "StatefulSet"}));
    hub.propagate(&db, on(&["member1"]));
    let about = json!({"kind": "StatefulSet", "namespace": ns, "name": "db", "uid": m1.get(&db).uid()});
    let refusal =
        json!({"involvedObject": about, "type": "Warning", "reason": "FailedCreate", "message": "exceeded quota"});
    m1.create(&object("v1", "Event", ns, "db.1").with(refusal));
    m1.patch_status(&db, json!({"observedGeneration": 1}));

    hub.until_warning(&db, &["member1", "FailedCreate: exceeded quota"]);
}

#[test]
fn a_failed_job_and_a_guess_are_unhealthy_and_evict_nothing() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let widget = object(&format!("{ns}.example.com/v1"), "Widget", ns, "gear");
    hub.install(&crd_of(&widget));
    fleet.enable_api(m1, &widget);
    fleet.enable_api(m2, &widget);
    let task = job(ns, "task");
    for template in [&task, &widget] {
        hub.create(&policy_for(template, member1_then_member2()).with_spec(failover_at_once()));
        hub.create(template);
        m1.until_present(template);
    }

    let failed = ["FailureTarget", "Failed"]
        .map(|name| json!({"type": name, "status": "True", "reason": "BackoffLimitExceeded"}));
    m1.patch_status(&task, json!({"startTime": "2025-01-01T00:00:00Z", "failed": 7, "conditions": failed}));
    m1.patch_status(&widget, json!({"conditions": [{"type": "Ready", "status": "False", "reason": "NoLicence"}]}));
    hub.until_warning(&task, &["member1", "BackoffLimitExceeded"]);
    hub.until_warning(&widget, &["member1", "NoLicence"]);

    // This one is unhealthy from its start, and so later than the others. Its eviction shows that theirs were due.
    let web = deployment(ns, "web", 1);
    hub.create(&policy_for(&web, member1_then_member2()).with_spec(failover_at_once()));
    hub.create(&web);
    m2.until_present(&web);
    for template in [&task, &widget] {
        let binding = hub.get(&binding_of(template));
        assert!(binding.resembles(&targets(&["member1"]).with(health("Unhealthy"))), "{binding}");
    }
}

#[test]
fn a_named_cluster_that_lacks_the_kind_is_told_until_it_has_it() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let widget = object(&format!("{ns}.example.com/v1"), "Widget", ns, "gear");
    hub.install(&crd_of(&widget));
    fleet.enable_api(m1, &widget);
    hub.propagate(&widget, on(BOTH));

    hub.until_warning(&widget, &["member2", "not known to serve"]);
    let name = format!("widgets.{ns}.example.com/gear");
    fleet.keelson(&["status", &name]).shows(&[&["Partial"], &["member2", "not known to serve"]]);

    fleet.enable_api(m2, &widget);
    m2.until_present(&widget);
    hub.until(&binding_of(&widget), "misses no cluster", |binding| binding.condition(PASSED_OVER).is_null());
}

#[test]
fn an_object_in_a_skipped_namespace_is_told_that_it_stays() {
    let fleet = Fleet::shared();
    let (hub, _, _, ns) = fleet.parts();
    let addon = hub.create(&config_map("kube-system", ns));
    let policy = hub.create(&policy("", ns, selector(&addon), on(BOTH)));

    hub.until_warning(&addon, &["kube-system", "--skipped-propagating-namespaces"]);
    hub.until_warning(&policy, &["kube-system"]);
}

#[test]
fn a_no_execute_taint_says_that_eviction_is_off() {
    let fleet = Fleet::exclusive();
    let (hub, _, _, ns) = fleet.parts();
    hub.propagate(&config_map(ns, "settings"), on(&["member1"]));
    hub.patch(&cluster("member1"), json!({"spec": {"taints": [{"key": "example.com/off", "effect": "NoExecute"}]}}));

    let words = ["example.com/off:NoExecute", "--enable-no-execute-taint-eviction"];
    hub.until_warning(&cluster("member1"), &words);
    fleet.keelson(&["explain", "configmap/settings"]).shows(&[&words]);
    hub.patch(&cluster("member1"), json!({"spec": {"taints": null}}));
}
