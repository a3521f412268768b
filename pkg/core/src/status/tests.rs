use keelson_api::work::{Health, Work};
use serde_json::json;

use super::*;

/// A Work at generation 2.
fn work(applied: &str, observed_generation: Option<i64>) -> Work {
    let condition = json!({"type": "Applied", "status": applied, "reason": "R", "message": "quota exceeded",
                           "lastTransitionTime": "2026-01-01T00:00:00Z", "observedGeneration": observed_generation});
    let identifier = json!({"ordinal": 0, "version": "v1", "kind": "Pod", "resource": "", "name": "a"});
    let reflected = json!({"identifier": identifier, "health": "Healthy", "status": {"list": [{"a": null, "b": 1}]}});
    let work = json!({"metadata": {"generation": 2}, "spec": {}, "status": {"conditions": [condition], "manifestStatuses": [reflected]}});
    serde_json::from_str(&work.to_string()).unwrap()
}

fn target(work: Option<&Work>) -> ClusterReport<'_> {
    ClusterReport {
        cluster: "m1",
        is_target: true,
        is_ready: true,
        work,
        failure: None,
        is_held: false,
        unwritten: None,
    }
}

#[test]
fn fully_applied_needs_the_latest_work_applied_and_names_each_cluster_without_it() {
    let current = work("True", Some(2));
    let by_karmada = work("True", None);
    let stale = work("True", Some(1));
    let refused = work("False", Some(2));
    for (report, message, awaits_reports) in [
        (target(Some(&current)), None, false),
        (target(Some(&by_karmada)), None, false),
        (target(Some(&stale)), Some("m1: no report yet"), true),
        (target(None), Some("m1: no report yet"), true),
        (target(Some(&refused)), Some("m1: quota exceeded"), false),
        (ClusterReport { is_ready: false, ..target(Some(&stale)) }, Some("m1: the cluster is not Ready"), false),
        (ClusterReport { failure: Some("bad override"), ..target(Some(&current)) }, Some("m1: bad override"), false),
        (
            ClusterReport { is_held: true, ..target(Some(&current)) },
            Some("m1: its rollout keeps it on an earlier revision"),
            false,
        ),
        (ClusterReport { unwritten: Some("waiting"), ..target(Some(&current)) }, Some("m1: waiting"), true),
        (ClusterReport { unwritten: Some("waiting"), ..target(None) }, Some("m1: waiting"), true),
        (
            ClusterReport { unwritten: Some("waiting"), is_ready: false, ..target(Some(&current)) },
            Some("m1: the cluster is not Ready"),
            false,
        ),
        (ClusterReport { is_target: false, ..target(Some(&current)) }, Some("No cluster is targeted."), false),
    ] {
        let BindingSummary { fully_applied, awaits_reports: awaits, .. } = summarize(&[report]);
        assert_eq!(
            ((!fully_applied.is_true()).then_some(fully_applied.message.as_str()), awaits),
            (message, awaits_reports)
        );
    }
}

#[test]
fn an_unreachable_member_keeps_its_numbers_but_not_its_health() {
    let work = work("True", Some(2));
    let item = |is_ready| summarize(&[ClusterReport { is_ready, ..target(Some(&work)) }]).items.remove(0);
    assert_eq!((item(true).health, item(false).health), (Some(Health::Healthy), Some(Health::Unknown)));
    assert_eq!(item(false).status.unwrap().as_str(), r#"{"list":[{"b":1}]}"#);
}

#[test]
fn a_diagnosis_goes_into_the_binding_and_not_to_the_aggregation_rule() {
    let mut work = work("True", Some(2));
    let status = work.status.as_mut().unwrap();
    status.manifest_statuses[0].health = Some(Health::Unhealthy);
    let degraded = diagnosis::Problem { reason: "CrashLoop", message: "pod a crashes".into() }.to_condition();
    status.conditions.set(Condition { observed_generation: Some(2), ..degraded }, Time::default());

    let summary = summarize(&[target(Some(&work))]);
    assert_eq!(unhealthy_reason(&summary.items[0]), "pod a crashes");
    assert_eq!(summary.degraded, [("m1".into(), "pod a crashes".into())]);
    assert_eq!(summary.items_to_aggregate()[0].status.as_ref().unwrap().as_str(), r#"{"list":[{"b":1}]}"#);

    assert_eq!(summarize(&[ClusterReport { is_ready: false, ..target(Some(&work)) }]).degraded, []);
    work.metadata.generation = Some(3);
    assert_eq!(summarize(&[target(Some(&work))]).degraded, []);
}

#[test]
fn blank_fields_are_no_difference_only_where_the_server_drops_them() {
    let built_in = json!({"apiVersion": "apps/v1"});
    let custom = json!({"apiVersion": "example.com/v1"});
    assert!(has_status(&built_in, &json!({"replicas": 0, "loadBalancer": {"ingress": []}})));
    assert!(!has_status(&built_in, &json!({"replicas": 1})));
    assert!(!has_status(&custom, &json!({"up": 0})));
}
