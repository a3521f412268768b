use serde_json::json;

use super::*;

const NOON: &str = "2026-01-01T12:00:00Z";

fn after(seconds: i64) -> Timestamp {
    NOON.parse::<Timestamp>().unwrap() + jiff::SignedDuration::from_secs(seconds)
}

fn workload(kind: &str, status: Value) -> Value {
    json!({
        "apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "web", "uid": "u1", "generation": 2},
        "spec": {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "template": {}}, "status": status,
    })
}

fn widget(status: Value) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"generation": 2}, "status": status})
}

fn with_condition(name: &str, status: &str, reason: &str) -> Value {
    json!({"observedGeneration": 2, "conditions": [{"type": name, "status": status, "reason": reason}]})
}

fn pod(status: Value) -> Value {
    json!({"metadata": {"name": "web-1", "creationTimestamp": NOON}, "spec": {"nodeName": "n"}, "status": status})
}

fn waiting(reason: &str) -> Value {
    pod(json!({"containerStatuses": [{"name": "app", "state": {"waiting": {"reason": reason, "message": "why"}}}]}))
}

fn message(problem: Option<Problem>) -> String {
    problem.map(|problem| problem.message).unwrap_or_default()
}

#[test]
fn a_pod_in_trouble_is_named_with_its_cause_and_one_that_starts_is_not() {
    let unscheduled = |reason| {
        pod(json!({"conditions": [{"type": "PodScheduled", "status": "False", "reason": reason, "message": "full"}]}))
    };
    let restarted = |count, ready| {
        let exit = json!({"terminated": {"exitCode": 137, "reason": "OOMKilled", "message": "password=1234"}});
        pod(
            json!({"initContainerStatuses": [{"name": "app", "ready": ready, "restartCount": count, "lastState": exit}]}),
        )
    };
    for (pod, expected) in [
        (waiting("ImagePullBackOff"), "pod web-1, container app: ImagePullBackOff: why"),
        (waiting("CreateContainerConfigError"), "pod web-1, container app: CreateContainerConfigError: why"),
        (waiting("CrashLoopBackOff"), "pod web-1, container app: CrashLoopBackOff"),
        (restarted(3, false), "pod web-1, container app: CrashLoopBackOff: it last exited with code 137: OOMKilled"),
        (unscheduled("Unschedulable"), "pod web-1 is Unschedulable: full"),
        (unscheduled("SchedulingGated"), ""),
        (waiting("ContainerCreating"), ""),
        (restarted(1, false), ""),
        (restarted(9, true), ""),
    ] {
        assert_eq!(message(pod_problem(&pod)), expected);
    }
}

#[test]
fn the_two_texts_for_a_failed_pull_are_one_problem() {
    let stored = pod_problem(&waiting("ErrImagePull")).unwrap().to_condition();
    assert!(pod_problem(&waiting("ImagePullBackOff")).unwrap().is_told_by(&stored));
    assert!(!pod_problem(&waiting("CrashLoopBackOff")).unwrap().is_told_by(&stored));
}

#[test]
fn a_pod_that_shows_no_fault_is_given_time() {
    let pods = [pod(json!({"phase": "Pending"}))];
    assert_eq!(longest_in_setup(&pods, after(29)), None);
    assert_eq!(longest_in_setup(&pods, after(30)), Some(&pods[0]));
    let unmounted = json!({"reason": "FailedMount", "message": "no secret"});
    assert_eq!(message(setup_problem(&pods[0], &[unmounted])), "pod web-1: FailedMount: no secret");
    assert_eq!(slow_start(&pods[0], after(299)), None);
    assert_eq!(message(slow_start(&pods[0], after(300))), "pod web-1 is not ready");
}

#[test]
fn only_a_workloads_own_pods_count() {
    for (kind, owner_kind, owner, uid, expected) in [
        ("Deployment", "ReplicaSet", "web-5d8f", "u2", true),
        ("Deployment", "ReplicaSet", "web-canary-5d8f", "u2", false),
        ("Deployment", "StatefulSet", "web-db", "u2", false),
        ("StatefulSet", "StatefulSet", "web", "u1", true),
        ("StatefulSet", "StatefulSet", "web-db", "u2", false),
    ] {
        let pod = json!({"metadata": {"ownerReferences": [{"kind": owner_kind, "name": owner, "uid": uid}]}});
        assert_eq!(is_pod_of(&workload(kind, Value::Null), &pod), expected, "{kind} {owner}");
    }
}

#[test]
fn a_selector_becomes_a_query() {
    let mut web = workload("Deployment", Value::Null);
    web["spec"]["selector"]["matchExpressions"] =
        json!([{"key": "a", "operator": "NotIn", "values": ["x", "y"]}, {"key": "b", "operator": "DoesNotExist"}]);
    assert_eq!(pod_selector(&web).unwrap(), "app=web,a notin (x,y),!b");
    assert_eq!(pod_selector(&json!({"spec": {"selector": {"matchLabels": {"app": "web"}}}})), None);
}

#[test]
fn a_failure_counts_only_for_the_current_generation() {
    let mut status = with_condition("Stalled", "True", "BadChart");
    assert_eq!(message(declared_failure(&widget(status.clone()))), "BadChart");
    status["observedGeneration"] = 1.into();
    assert_eq!(declared_failure(&widget(status.clone())), None);
    status["conditions"][0]["observedGeneration"] = 2.into();
    assert_eq!(message(declared_failure(&widget(status))), "BadChart");
    assert_eq!(message(declared_failure(&widget(json!({"phase": "Error"})))), "its phase is Error");
}

#[test]
fn a_controller_that_is_still_at_work_is_given_time() {
    let not_ready = |reason| widget(with_condition("Ready", "False", reason));
    assert_eq!(message(lasting_condition(&not_ready("NoLicence"), false)), "NoLicence");
    assert_eq!(lasting_condition(&not_ready("Provisioning"), false), None);
    assert_eq!(message(lasting_condition(&not_ready("ProvisioningFailed"), false)), "ProvisioningFailed");
    assert_eq!(message(lasting_condition(&not_ready("Provisioning"), true)), "Provisioning");
    let starting = workload("Deployment", with_condition("Available", "False", "MinimumReplicasUnavailable"));
    assert_eq!(lasting_condition(&starting, true), None);
}

#[test]
fn nothing_is_read_for_a_workload_that_no_controller_has_touched() {
    assert!(!may_have_cause(&workload("StatefulSet", json!({"replicas": 0, "availableReplicas": 0}))));
    assert!(may_have_cause(&workload("StatefulSet", json!({"observedGeneration": 2}))));
    assert!(!may_have_cause(&widget(json!({}))));
}

#[test]
fn a_warning_from_before_the_newest_pod_has_passed() {
    let refusal =
        |at: Timestamp| json!({"reason": "FailedCreate", "message": "quota", "lastTimestamp": at.to_string()});
    let pods = [pod(json!({}))];
    assert_eq!(message(event_problem(&[refusal(after(0))], &pods)), "FailedCreate: quota");
    assert_eq!(event_problem(&[refusal(after(-1))], &pods), None);
}
