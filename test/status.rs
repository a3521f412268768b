//! From the copies' status to the template's.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use crate::harness::*;

fn counts(total: i32, ready: i32) -> Value {
    json!({"status": {"replicas": total, "readyReplicas": ready, "availableReplicas": ready}})
}

#[test]
fn counts_are_summed_and_each_copy_has_its_health() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let web = deployment(ns, "web", 4);
    hub.place(&web, on(BOTH));
    m1.report(&web, 4);
    m2.report(&web, 1);

    hub.until_like(&web, counts(8, 5));
    let items = json!([
        {"clusterName": "member1", "applied": true, "health": "Healthy", "status": {"readyReplicas": 4}},
        {"clusterName": "member2", "applied": true, "health": "Unhealthy", "status": {"readyReplicas": 1}},
    ]);
    hub.until_like(&binding_of(&web), json!({"status": {"aggregatedStatus": items}}));

    hub.patch(&policy_for(&web, json!({})), move_to(&["member1"]));
    hub.until_like(&web, counts(4, 4));
}

#[test]
fn a_policys_annotation_asks_for_the_slowest_copy() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let web = deployment(ns, "web", 4);
    let policy = hub.place(&web, on(BOTH));
    m1.report(&web, 4);
    m2.report(&web, 1);
    hub.until_like(&web, counts(8, 5));

    hub.patch(&policy, json!({"metadata": {"annotations": {"keelson.dev/duplicated-status": "slowest"}}}));
    hub.until_like(&web, counts(4, 1));
}

#[test]
fn the_slowest_flag_spares_divided_workloads_and_policies_that_ask_for_sums() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    fleet.restart_manager(&["--duplicated-status=slowest"]);
    let halves = weighted(&[("member1", 1), ("member2", 1)]);
    let sum = json!({"keelson.dev/duplicated-status": "sum"});
    for (name, placement, annotations, expected) in [
        ("duplicated", on(BOTH), json!({}), counts(4, 1)),
        ("summed", on(BOTH), sum, counts(8, 3)),
        ("divided", halves, json!({}), counts(4, 3)),
    ] {
        let web = deployment(ns, name, 4);
        hub.create(&policy_for(&web, placement).with_annotations(annotations));
        hub.create(&web);
        m1.report(&web, 2);
        m2.report(&web, 1);
        hub.until_like(&web, expected);
    }
}

#[test]
fn a_generation_is_observed_only_once_every_copy_has_observed_it() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let is_observed = |it: &Value| it["status"]["observedGeneration"] == it["metadata"]["generation"];
    for workload in [deployment(ns, "web", 2), deployment(ns, "db", 2).with(json!({"kind": "StatefulSet"}))] {
        hub.place(&workload, on(BOTH));
        m1.report(&workload, 2);
        m2.report(&workload, 2);
        hub.until(&workload, "is observed", is_observed);

        hub.patch(&workload, replicas(3));
        m1.until_like(&workload, replicas(3));
        m2.until_like(&workload, replicas(3));
        m1.report(&workload, 3);
        assert!(!is_observed(&hub.until_like(&workload, counts(5, 5))));

        m2.report(&workload, 3);
        assert!(hub.until(&workload, "is observed", is_observed).resembles(&counts(6, 6)));
    }
}

#[test]
fn a_deployments_conditions_hold_when_they_do_everywhere_and_name_the_cluster_that_fails() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let web = deployment(ns, "web", 1);
    hub.propagate(&web, on(BOTH));
    let rolled_out = json!({"conditions": [
        {"type": "Available", "status": "True", "reason": "MinimumReplicasAvailable"},
        {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
    ]});
    let stuck = json!({"conditions": [
        {"type": "Available", "status": "False", "reason": "MinimumReplicasUnavailable", "message": "no pod is up"},
        {"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded", "message": "it timed out"},
    ]});
    for (member, ready, conditions) in [(m1, 1, &rolled_out), (m2, 0, &stuck)] {
        member.report(&web, ready);
        member.patch_status(&web, conditions.clone());
    }
    hub.until_condition_says(&web, "Available", "False", &["member2", "no pod is up"]);
    let progressing = hub.until_condition_says(&web, "Progressing", "False", &["member2", "it timed out"]);
    assert_eq!(progressing["reason"], "ProgressDeadlineExceeded");

    m2.report(&web, 1);
    m2.patch_status(&web, rolled_out.clone());
    hub.until_like(&web, json!({"status": rolled_out}));
}

#[test]
fn a_divided_job_is_complete_when_every_part_is() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let task = job(ns, "task").with_spec(json!({"parallelism": 2, "completions": 2}));
    hub.propagate(&task, weighted(&[("member1", 1), ("member2", 1)]));
    for member in [m1, m2] {
        member.until_like(&task, json!({"spec": {"parallelism": 1, "completions": 1}}));
    }

    m1.patch_status(&task, job_success());
    assert!(hub.until_like(&task, json!({"status": {"succeeded": 1}})).condition("Complete").is_null());

    m2.patch_status(&task, job_success());
    hub.until_condition(&task, "Complete", "True");
    assert!(hub.get(&task)["status"].resembles(&json!({"succeeded": 2, "completionTime": "2025-01-01T00:01:00Z"})));
}

#[test]
fn a_watched_status_asks_the_hub_for_nothing_again_until_the_hub_has_been_away() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let web = deployment(ns, "web", 2);
    hub.propagate(&web, on(&["member1"]));
    m1.report(&web, 2);
    let mut watcher = fleet.keelson_in_background(&["status", "--watch"]);
    watcher.until_printed("2/2");
    fleet.until_idle();
    let lists = || hub.metrics().sum("apiserver_request_total", &[("verb", "LIST"), ("resource", "resourcebindings")]);
    let before = lists();
    m1.report(&web, 1);
    watcher.until_printed("1/2");
    fleet.until_idle();
    assert_eq!(lists(), before);

    fleet.kill_manager();
    hub.cluster.stop_api_server();
    eventually("it warns of the outage", || watcher.so_far().stderr.contains("cannot list"));
    fleet.ensure_running(hub);
    fleet.restart_manager(&[]);
    m1.report(&web, 0);
    watcher.until_printed("0/2");
}

#[test]
fn a_copy_is_pending_while_its_work_waits_to_be_written() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    let web = deployment(ns, "web", 2);
    hub.propagate(&web, on(BOTH));
    [m1, m2].iter().for_each(|member| member.report(&web, 2));
    hub.until_like(&web, counts(4, 4));

    // A conflict is no failure: the write is only tried again later.
    let has_conflict = Arc::new(AtomicBool::new(true));
    let refuses = has_conflict.clone();
    let webhook = Webhook::serve(
        move |_| json!({"allowed": !refuses.load(Ordering::Relaxed), "status": {"code": 409, "message": "try again"}}),
    );
    let probe = work("member2", "probe").with_spec(json!({"workload": {}}));
    hub.create(&admission("Validating", &probe, webhook.client_config()));
    eventually("the webhook is called", || hub.preview(&probe).is_err_and(|error| error.contains("try again")));

    let labelled = json!({"metadata": {"labels": {"edition": "2"}}});
    hub.patch(&web, labelled.clone());
    let cause = "its Work can't be written yet";
    hub.until_condition_says(&binding_of(&web), "FullyApplied", "False", &[&format!("member2: {cause}"), "try again"]);
    m1.until_like(&web, labelled.clone());
    m1.report(&web, 2);
    for args in [&["status", "deploy/web"][..], &["status"]] {
        eventually("status names the copy", || fleet.keelson(args).has_line(&["Pending", "member2", cause]));
    }

    m2.report(&web, 0);
    eventually("the worse state comes first", || {
        fleet.keelson(&["status", "deploy/web"]).has_line(&["member2", "Unhealthy"])
    });

    has_conflict.store(false, Ordering::Relaxed);
    m2.until_like(&web, labelled);
    hub.until_condition(&binding_of(&web), "FullyApplied", "True");
}
