use super::*;

const ONE: &str = "2026-01-01T01:00:00Z";
const TWO: &str = "2026-01-01T02:00:00Z";
const THREE: &str = "2026-01-01T03:00:00Z";

fn sum_of<const N: usize>(template: &Value, statuses: [Value; N]) -> Value {
    merged(template, Sum, &statuses.map(|status| report(template, status)))
}

fn ended(outcome: &str, mut status: Value) -> Value {
    status.set_at(&["conditions"], json!([{"type": outcome, "status": "True", "message": "said so"}]));
    status
}

#[test]
fn a_fan_out_changes_no_template() {
    for (kind, fresh) in [
        ("Deployment", json!({})),
        ("StatefulSet", json!({"replicas": 0, "availableReplicas": 0})),
        ("ReplicaSet", json!({"replicas": 0})),
        ("DaemonSet", json!({"desiredNumberScheduled": 0, "numberReady": 0})),
        ("PodDisruptionBudget", json!({"currentHealthy": 0})),
        ("HorizontalPodAutoscaler", json!({"desiredReplicas": 0, "currentMetrics": null})),
        ("Job", json!({})),
        ("CronJob", json!({})),
        ("Pod", json!({"phase": "Pending", "qosClass": "BestEffort"})),
        ("PersistentVolume", json!({"phase": "Pending", "lastPhaseTransitionTime": ONE})),
        ("PersistentVolumeClaim", json!({"phase": "Pending"})),
        ("Service", json!({"loadBalancer": {}})),
        ("Ingress", json!({"loadBalancer": {}})),
    ] {
        let template = object(kind, json!({"spec": {"replicas": 3, "type": "LoadBalancer"}, "status": fresh}));
        let untouched = report(&template, fresh.clone());
        for counting in [Sum, Slowest] {
            assert_eq!(merged(&template, counting, &[untouched.clone(), silent()]), fresh, "{kind}");
            assert_eq!(merged(&template, counting, &[untouched.clone(), untouched.clone()]), fresh, "{kind}");
        }
    }
}

#[test]
fn a_job_completes_when_every_copy_has() {
    let job = object("Job", json!({}));
    let first = ended("Complete", json!({"succeeded": 2, "startTime": TWO, "completionTime": THREE}));
    assert_eq!(merged(&job, Sum, &[report(&job, first.clone()), silent()]), json!({"succeeded": 2}));
    assert_eq!(
        sum_of(&job, [first.clone(), json!({"active": 1, "startTime": ONE})]),
        json!({"active": 1, "succeeded": 2, "startTime": ONE})
    );
    let status =
        sum_of(&job, [first, ended("Complete", json!({"succeeded": 1, "startTime": ONE, "completionTime": TWO}))]);
    assert!(status.is_condition_true("Complete") && status.is_condition_true("SuccessCriteriaMet"));
    assert_eq!(json!([status["succeeded"], status["startTime"], status["completionTime"]]), json!([3, ONE, THREE]));
}

#[test]
fn a_job_fails_with_its_first_copy_and_is_then_frozen() {
    let mut job = object("Job", json!({}));
    let status = sum_of(&job, [json!({"active": 2}), ended("Failed", json!({"failed": 1}))]);
    assert!(status.is_condition_true("Failed") && status.is_condition_true("FailureTarget"));
    assert_eq!(status.find_condition("Failed").unwrap()["message"], "m2: said so");
    assert_eq!(json!([status["active"], status["startTime"], status["completionTime"]]), json!([null, NOW, null]));
    job.set_at(&["status"], status.clone());
    assert_eq!(sum_of(&job, [ended("Complete", json!({"succeeded": 9}))]), status);
}

#[test]
fn a_jobs_counters_and_times_never_go_back() {
    let job = object("Job", json!({"status": {"succeeded": 5, "failed": 2, "startTime": THREE}}));
    let status = sum_of(&job, [ended("Complete", json!({"succeeded": 1, "startTime": ONE, "completionTime": TWO}))]);
    let fields = ["succeeded", "failed", "startTime", "completionTime"].map(|field| &status[field]);
    assert_eq!(json!(fields), json!([5, 2, THREE, THREE]));
}

#[test]
fn a_cron_job_shows_every_run_and_the_latest_times() {
    let first = json!({"active": [{"name": "a"}], "lastScheduleTime": THREE});
    let second = json!({"active": [{"name": "b"}], "lastScheduleTime": TWO, "lastSuccessfulTime": ONE});
    assert_eq!(
        sum_of(&object("CronJob", json!({})), [first, second]),
        json!({"active": [{"name": "a"}, {"name": "b"}], "lastScheduleTime": THREE, "lastSuccessfulTime": ONE})
    );
}

#[test]
fn the_worst_phase_wins_and_a_silent_copy_is_pending() {
    for (kind, phases) in [
        ("Pod", &["Failed", "Pending", "Running", "Succeeded"][..]),
        ("PersistentVolume", &["Failed", "Pending", "Available", "Bound", "Released"]),
        ("PersistentVolumeClaim", &["Lost", "Pending", "Bound"]),
    ] {
        let template = object(kind, json!({}));
        for pair in phases.windows(2) {
            assert_eq!(sum_of(&template, [json!({"phase": pair[1]}), json!({"phase": pair[0]})])["phase"], pair[0]);
        }
        let best = report(&template, json!({"phase": phases.last()}));
        assert_eq!(merged(&template, Sum, &[best, silent()])["phase"], "Pending");
    }
}

#[test]
fn a_container_that_may_not_restart_stays_ended() {
    let in_state = |state: &str| json!({"containerStatuses": [{"name": "app", "state": {state: {}}}]});
    for (policy, state) in [("Never", "terminated"), ("OnFailure", "terminated"), ("Always", "running")] {
        let mut pod = object("Pod", json!({"spec": {"restartPolicy": policy}, "status": {"qosClass": "Burstable"}}));
        pod.set_at(&["status"], sum_of(&pod, [in_state("terminated"), in_state("running")]));
        let status = sum_of(&pod, [in_state("running"), in_state("running")]);
        let containers =
            status.list_at(&["containerStatuses"]).iter().map(|entry| json!([entry["name"], entry["state"]]));
        assert_eq!(Value::from_iter(containers), json!([["m1/app", {state: {}}], ["m2/app", {"running": {}}]]));
        assert_eq!(status["qosClass"], "Burstable");
    }
}

#[test]
fn addresses_are_united_in_a_fixed_order() {
    let balancer = |ingress: Value| json!({"loadBalancer": {"ingress": ingress}});
    let port = |port| json!({"port": port, "protocol": "TCP"});
    let statuses = [
        balancer(json!([{"ip": "192.0.2.1", "ports": [port(443)]}])),
        balancer(json!([{"ip": "192.0.2.1", "ports": [port(443), port(80)]}, {"hostname": "z.example"}])),
    ];
    let mut united = json!([{"hostname": "z.example"}, {"ip": "192.0.2.1", "ports": [port(80), port(443)]}]);
    assert_eq!(sum_of(&object("Ingress", json!({})), statuses.clone()), balancer(united.clone()));
    united[1].set_at(&["ipMode"], "VIP");
    assert_eq!(sum_of(&object("Service", json!({"spec": {"type": "LoadBalancer"}})), statuses), balancer(united));
}

#[test]
fn budgets_and_autoscalers_are_summed() {
    let budget = json!({"currentHealthy": 2, "disruptedPods": {"web-0": ONE}});
    assert_eq!(
        sum_of(&object("PodDisruptionBudget", json!({})), [budget.clone(), budget]),
        json!({
            "currentHealthy": 4, "desiredHealthy": 0, "expectedPods": 0, "disruptionsAllowed": 0,
            "disruptedPods": {"m1/web-0": ONE, "m2/web-0": ONE},
        })
    );
    let autoscaler = object("HorizontalPodAutoscaler", json!({"status": {"currentMetrics": null}}));
    assert_eq!(
        sum_of(&autoscaler, [json!({"desiredReplicas": 2}), json!({"desiredReplicas": 3})]),
        json!({"desiredReplicas": 5, "currentMetrics": null})
    );
}

#[test]
fn a_list_with_entries_from_ten_thousand_clusters_is_cut_to_fit_in_etcd() {
    let long = "x".repeat(200);
    for (kind, list, status) in [
        (
            "Pod",
            "/containerStatuses",
            json!({"phase": "Running", "containerStatuses": [{"name": "app", "image": long}]}),
        ),
        ("CronJob", "/active", json!({"active": [{"name": long}]})),
        ("PodDisruptionBudget", "/disruptedPods", json!({"observedGeneration": 1, "disruptedPods": {&long: ONE}})),
    ] {
        let template = object(kind, json!({}));
        let status = merged(&template, Sum, &vec![report(&template, status); 10_000]);
        let bytes = status.pointer(list).unwrap().to_string().len();
        assert!((300 << 10..700 << 10).contains(&bytes), "{kind}: {bytes} bytes");
    }
}
