use super::*;

const EARLY: &str = "2026-01-01T10:00:00Z";
const LATE: &str = "2026-01-01T11:00:00Z";

async fn merge(kind: &str, statuses: &[Value]) -> Value {
    let template = object(kind, json!({}));
    merged(&template, settled(&reports(&template, statuses).await)).await
}

fn conditions(states: &[(&str, &str)]) -> Value {
    let condition = |(name, status): &(&str, &str)| {
        json!({
            "type": name, "status": status, "reason": "Own", "message": "so", "lastTransitionTime": EARLY,
        })
    };
    json!({"conditions": Value::from_iter(states.iter().map(condition))})
}

#[tokio::test]
async fn fields_combine_as_their_meaning_asks() {
    let pods = |n: i32| json!({"replicas": n, "updatedReplicas": n, "readyReplicas": n});
    let roles = |n: i32| json!({"Worker": {"active": n, "selector": "a=b"}});
    let tasks = |n: i32| json!({"ps": {"phase": {"Running": n}}});
    let apps = |b: &str| json!({"applicationStatuses": {"a": {"status": "RUNNING"}, "b": {"status": b}}});
    for (kinds, field, [first, second, expected]) in [
        ("CloneSet StatefulSet UnitedDeployment", "replicas", [json!(1), json!(2), json!(3)]),
        ("DaemonSet", "numberReady", [json!(1), json!(2), json!(3)]),
        ("SidecarSet", "matchedPods", [json!(1), json!(2), json!(3)]),
        ("Notebook", "readyReplicas", [json!(1), json!(1), json!(2)]),
        ("HelmRelease", "failures", [json!(1), json!(2), json!(3)]),
        ("RayService", "numServeEndpoints", [json!(1), json!(2), json!(3)]),
        ("RayService", "activeServiceStatus", [apps("RUNNING"), apps("UNHEALTHY"), apps("UNHEALTHY")]),
        ("RayCluster", "maxWorkerReplicas", [json!(i32::MAX), json!(2), json!(i32::MAX)]),
        ("RayCluster", "desiredCPU", [json!("500m"), json!(2), json!("2500m")]),
        ("Policy ClusterPolicy", "ready", [json!(true), json!(false), json!(false)]),
        ("PyTorchJob TFJob MPIJob", "replicaStatuses", [roles(1), roles(2), roles(3)]),
        ("Job", "taskStatusCount", [tasks(1), tasks(2), tasks(3)]),
        ("Job", "runningDuration", [json!("1h0m2.5s"), json!("59m0s"), json!("1h0m2.5s")]),
        ("SparkApplication", "executorState", [json!({"a": "X"}), json!({"b": "Y"}), json!({"a": "X", "b": "Y"})]),
        ("AdvancedCronJob", "active", [json!(["a"]), json!(["b"]), json!(["a", "b"])]),
        ("AdvancedCronJob", "lastScheduleTime", [json!(EARLY), json!(LATE), json!(LATE)]),
        ("BroadcastJob RayJob TFJob", "startTime", [json!(LATE), json!(EARLY), json!(EARLY)]),
        ("BroadcastJob TFJob", "completionTime", [json!(EARLY), json!(LATE), json!(LATE)]),
        ("BroadcastJob TFJob", "completionTime", [json!(EARLY), Value::Null, Value::Null]),
        ("GitRepository Bucket HelmChart HelmRepository OCIRepository", "artifact", [pods(1), pods(2), pods(1)]),
    ] {
        for kind in kinds.split(' ') {
            let status = merge(kind, &[json!({field: first}), json!({field: second})]).await;
            assert_eq!(status[field], expected, "{kind} {field}");
        }
    }
}

#[tokio::test]
async fn a_failure_shows_at_once_and_success_waits_for_every_copy() {
    for (kind, path, [failed, running, nearly, done]) in [
        ("BroadcastJob", "phase", ["failed", "running", "running", "completed"]),
        ("Job", "state.phase", ["Aborted", "Running", "Completing", "Completed"]),
        ("SparkApplication", "applicationState.state", ["FAILED", "SUBMITTED", "SUCCEEDING", "COMPLETED"]),
        ("FlinkDeployment", "jobStatus.state", ["FAILED", "CREATED", "RUNNING", "FINISHED"]),
        ("RayJob", "jobDeploymentStatus", ["Failed", "Initializing", "Running", "Complete"]),
        ("RayCluster", "state", ["failed", "suspended", "", "ready"]),
    ] {
        for (phases, expected) in
            [([running, failed], failed), ([done, running], running), ([done, ""], nearly), ([done, done], done)]
        {
            let statuses = phases.map(|phase| {
                let mut status = json!({});
                status.set_at(&split(path), phase);
                if phase.is_empty() { Value::Null } else { status }
            });
            assert_eq!(merge(kind, &statuses).await.str_at(&split(path)), expected, "{kind} {phases:?}");
        }
    }
}

#[tokio::test]
async fn conditions_merge_by_type_and_name_the_clusters_that_decide() {
    let ready = conditions(&[("Ready", "True")]);
    let stalled = conditions(&[("Stalled", "True"), ("Ready", "False")]);
    let running = conditions(&[("Running", "True")]);
    let succeeded = conditions(&[("Running", "False"), ("Succeeded", "True")]);
    let failed = conditions(&[("Failed", "True")]);
    for (kind, statuses, expected) in [
        ("Kustomization", [&ready, &ready], "Ready=True Own (m1: so; m2: so)"),
        ("Kustomization", [&ready, &stalled], "Ready=False Own (m2: so), Stalled=True Own (m2: so)"),
        ("Policy", [&ready, &Value::Null], "Ready=Unknown AwaitingReport (m2: not reported yet)"),
        ("TFJob", [&succeeded, &running], "Running=True Own (m2: so)"),
        ("TFJob", [&failed, &running], "Running=True Own (m2: so), Failed=True Own (m1: so)"),
        ("TFJob", [&succeeded, &succeeded], "Running=False Own (m1: so; m2: so), Succeeded=True Own (m1: so; m2: so)"),
    ] {
        let status = merge(kind, &statuses.map(Value::clone)).await;
        let describe = |condition: &Value| {
            assert_eq!(condition["lastTransitionTime"], EARLY);
            let [name, status, reason, message] =
                ["type", "status", "reason", "message"].map(|f| condition.str_at(&[f]));
            format!("{name}={status} {reason} ({message})")
        };
        assert_eq!(status.list_at(&["conditions"]).iter().map(describe).collect::<Vec<_>>().join(", "), expected);
    }
}

#[tokio::test]
async fn readiness_lapses_while_a_cluster_is_unreachable_but_success_stands() {
    for (kind, name, expected) in [("Bucket", "Ready", "Unknown"), ("MPIJob", "Succeeded", "True")] {
        let template = object(kind, json!({}));
        let mut items = reports(&template, &[conditions(&[(name, "True")])]).await;
        items[0].health = Some(Health::Unknown);
        assert_eq!(merged(&template, settled(&items)).await["conditions"][0]["status"], expected);
    }
}

#[tokio::test]
async fn the_generation_is_observed_once_every_copy_has_caught_up() {
    let template = object("HelmRelease", json!({"status": {"observedGeneration": 1}}));
    let at = |generation: i64| {
        let condition = json!({"type": "Ready", "status": "True", "observedGeneration": generation});
        json!({"observedGeneration": generation, "conditions": [condition]})
    };
    for (second, is_settled, expected) in
        [(at(7), true, 2), (at(7), false, 1), (at(1), true, 1), (Value::Null, true, 1)]
    {
        let items = reports(&template, &[at(7), second]).await;
        let status = merged(&template, Reports { settled: is_settled, ..settled(&items) }).await;
        assert_eq!([&status["observedGeneration"], &status["conditions"][0]["observedGeneration"]], [expected; 2]);
    }
}

#[tokio::test]
async fn nothing_is_written_before_a_member_reports() {
    for kind in projects::all() {
        let template = object(kind.name, json!({"status": {"replicas": 3}}));
        let items = reports(&template, &[Value::Null, json!({}), json!({"observedGeneration": -1})]).await;
        assert_eq!(merged(&template, settled(&items)).await, Value::Null, "{}", kind.name);
    }
}

#[tokio::test]
async fn a_workload_scaled_to_zero_has_the_fields_that_its_schema_requires() {
    let expected = json!({"observedGeneration": 2, "replicas": 0, "updatedReplicas": 0, "currentRevision": ""});
    assert_eq!(merge("UnitedDeployment", &[]).await, expected);
}

#[tokio::test]
async fn duplicated_copies_can_be_counted_by_the_slowest() {
    let template = object("CloneSet", json!({"spec": {"replicas": 3}}));
    let ready = |ready: i32| json!({"observedGeneration": 2, "replicas": 3, "readyReplicas": ready});
    let items = reports(&template, &[ready(3), ready(1)]).await;
    let status = merged(&template, Reports { counting: DuplicatedStatus::Slowest, ..settled(&items) }).await;
    assert_eq!([&status["replicas"], &status["readyReplicas"]], [3, 1]);
}

#[tokio::test]
async fn the_copy_that_is_worst_off_is_shown_without_its_bookkeeping() {
    let at = |revision: &str, ready| {
        let mut status = conditions(&[("Ready", ready)]);
        status.set_at(&["lastAppliedRevision"], revision);
        status.set_at(&["inventory"], "large");
        status
    };
    let status = merge("Kustomization", &[at("new", "True"), at("old", "False")]).await;
    assert_eq!(status["lastAppliedRevision"], "old");
    assert_eq!(Vec::from_iter(status.as_object().unwrap().keys()), ["conditions", "lastAppliedRevision"]);
}
