//! Probes, metrics, events and logs.

use crate::harness::*;

#[test]
fn a_working_manager_is_healthy_and_ready() {
    let fleet = Fleet::shared();
    let answers = ["/healthz", "/readyz", "/elsewhere"].map(|path| fleet.manager().probe(path).unwrap().0);
    assert_eq!(answers, [200, 200, 404]);
}

#[test]
fn metrics_have_karmadas_names() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let template = config_map(ns, "settings");
    hub.propagate(&template, on(&["member1"]));
    hub.patch(&template, edition(2));
    m1.until_like(&template, edition(2));
    hub.delete(&template);
    hub.until_gone(&work_of(&template, "member1"));

    let metrics: Metrics = fleet.manager().metrics();
    let names = [
        "karmada_build_info",
        "cluster_sync_status_duration_seconds_count",
        "resource_match_policy_duration_seconds_count",
        "resource_apply_policy_duration_seconds_count",
        "policy_apply_attempts_total",
        "binding_sync_work_duration_seconds_count",
        "work_sync_workload_duration_seconds_count",
        "create_resource_to_cluster",
        "update_resource_to_cluster",
        "delete_resource_from_cluster",
        "karmada_scheduler_schedule_attempts_total",
        "karmada_scheduler_e2e_scheduling_duration_seconds_count",
        "workqueue_adds_total",
    ];
    let idle = Vec::from_iter(names.into_iter().filter(|name| metrics.sum(name, &[]).unwrap_or_default() < 1.0));
    assert!(idle.is_empty(), "missing or zero: {idle:?}");
    assert_eq!(metrics.sum("cluster_ready_state", &[("member_cluster", "member1")]), Some(1.0));
}

#[test]
fn a_quiet_hub_shows_karmadas_events_on_the_template() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    // A restart refills the budget for Normal events, which other tests have spent.
    fleet.restart_manager(&[]);
    let web = deployment(ns, "web", 1);
    hub.propagate(&web, on(&["member1"]));
    m1.patch_status(&web, json!({"observedGeneration": 1, "replicas": 1}));
    for reason in ["ApplyPolicy", "ScheduleBinding", "SyncWork", "Sync", "AggregateStatus"] {
        hub.until_event(&web, json!({"type": "Normal", "reason": format!("{reason}Succeed")}), &[]);
    }
    assert!(hub.events(&web).iter().all(|event| event["type"] == "Normal"));
}

#[test]
fn json_logs_have_a_record_on_every_line_and_an_ignored_flag_gets_a_warning() {
    let fleet = Fleet::exclusive();
    fleet.restart_manager(&["--logging-format=json", "-v=4", "--enable-pprof=true"]);
    fleet.flush();
    let mut manager = fleet.manager();
    assert!(manager.terminate().success());

    let parse = |line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"));
    let log = manager.log();
    let records: Vec<Value> = log.lines().map(parse).collect();
    assert!(records.iter().all(|it| ["timestamp", "level", "message"].iter().all(|key| it[key].is_string())), "{log}");
    assert!(records.iter().any(|it| it["level"] == "WARN" && it["message"].text().contains("enable-pprof")), "{log}");
}
