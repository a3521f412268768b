use keelson_api::work::{FULLY_APPLIED, PASSED_OVER, SCHEDULED};
use keelson_interpreter::DuplicatedStatus;
use keelson_state::RenderOutcome;
use serde_json::json;

use super::{
    hub::{Effects, Hub, Report},
    objects::*,
};
use crate::{
    schedule,
    status::{self, Collected},
};

async fn collect(hub: &Hub) -> Collected {
    let binding = hub.binding(&web());
    let outcome = schedule::reschedule(&hub.view, binding.clone()).await.outcome().cloned();
    let rendering = RenderOutcome { is_from_latest_template: true, ..Default::default() };
    status::collect(&hub.view, binding, &rendering, outcome, true, hub.clock.now.into())
}

pub(super) async fn write_binding_status(hub: &Hub) -> Effects {
    hub.apply(collect(hub).await.binding_status()).await
}

async fn write_template_status(hub: &Hub, counting: DuplicatedStatus) -> Effects {
    hub.apply(collect(hub).await.template_status(&hub.view, counting).await.unwrap()).await
}

#[tokio::test]
async fn a_binding_is_fully_applied_once_every_cluster_has_its_copy() {
    let cases = [
        (None, Some("b: no report yet")),
        (Some(Report::Refused), Some("b: exceeded quota")),
        (Some(Report::Unhealthy), None),
        (Some(Report::Healthy), None),
    ];
    for (report, lag) in cases {
        let mut hub = Hub::settled([web(), policy(&["a", "b"])]).await;
        hub.report(&web(), "a", Report::Healthy);
        if let Some(report) = report {
            hub.report(&web(), "b", report);
        }
        assert_eq!(collect(&hub).await.awaits_results, report.is_none());
        let effects = write_binding_status(&hub).await;
        assert_eq!(effects.writes, ["update binding status"]);
        assert_eq!(effects.events.contains(&"AggregateStatusSucceed"), lag.is_none(), "{report:?}");

        let status = hub.binding(&web()).status.clone().unwrap();
        let applied = status.conditions.get(FULLY_APPLIED).unwrap();
        assert_eq!((!applied.is_true()).then_some(applied.message.as_str()), lag);
        assert!(status.conditions.is_true(SCHEDULED));
        assert_eq!(Vec::from_iter(status.aggregated_status.iter().map(|item| &item.cluster_name)), ["a", "b"]);

        hub.wait(60);
        write_binding_status(&hub).await.assert_none();
    }
}

#[tokio::test]
async fn a_report_on_an_earlier_manifest_does_not_count_as_applied() {
    let mut hub = Hub::settled([web(), policy(&["a"])]).await;
    hub.report(&web(), "a", Report::Healthy);
    hub.edit(&web(), image("web:2"));
    hub.propagate(&web()).await;
    write_binding_status(&hub).await;
    assert!(!hub.binding(&web()).status.as_ref().unwrap().conditions.is_true(FULLY_APPLIED));
}

#[tokio::test]
async fn a_template_shows_the_sum_of_its_copies_or_the_slowest_whole_one() {
    let slowest = json!({"metadata": {"annotations": {"keelson.dev/duplicated-status": "slowest"}}});
    let cases = [
        (policy(&["a", "b"]), DuplicatedStatus::Sum, (8, 4)),
        (policy(&["a", "b"]), DuplicatedStatus::Slowest, (4, 0)),
        (patched(policy(&["a", "b"]), slowest), DuplicatedStatus::Sum, (4, 0)),
        (dividing_policy(&["a", "b"]), DuplicatedStatus::Slowest, (4, 2)),
    ];
    for (policy, counting, expected) in cases {
        let hub = Hub::settled([web(), policy.clone()]).await;
        hub.report(&web(), "a", Report::Healthy);
        hub.report(&web(), "b", Report::Unhealthy);
        assert_eq!(write_template_status(&hub, counting).await.writes, ["update template status"]);
        let template = hub.template(&web());
        let count = |field: &str| template["status"][field].as_i64().unwrap_or_default();
        assert_eq!((count("replicas"), count("readyReplicas")), expected, "{policy}");
        write_template_status(&hub, counting).await.assert_none();
    }
}

#[tokio::test]
async fn a_dead_members_replicas_exist_but_are_not_ready() {
    let mut hub = Hub::settled([web(), policy(&["a", "b"])]).await;
    hub.report(&web(), "a", Report::Healthy);
    hub.report(&web(), "b", Report::Healthy);
    hub.edit(&cluster("b"), json!({"status": {"conditions": [condition("Ready", "False", "")]}}));
    write_template_status(&hub, DuplicatedStatus::Sum).await;
    let status = hub.template(&web())["status"].clone();
    assert_eq!((&status["replicas"], &status["readyReplicas"]), (&json!(8), &json!(4)));
}

#[tokio::test]
async fn a_named_cluster_that_cannot_take_its_copy_is_reported() {
    let one_of_two =
        json!({"spec": {"placement": {"spreadConstraints": [{"spreadByField": "cluster", "maxGroups": 1}]}}});
    let without_apis = json!({"status": {"apiEnablements": []}});
    for (policy, of_b, expected) in [
        (policy(&["a", "b"]), tainted("NoSchedule"), Some("b (untolerated taint example.com/down:NoSchedule)")),
        (dividing_policy(&["a", "b"]), without_apis, Some("b (not known to serve apps/v1 Deployment)")),
        (policy(&["a", "b"]), json!({}), None),
        (policy(&["a"]), tainted("NoSchedule"), None),
        (patched(policy(&["a", "b"]), one_of_two), tainted("NoSchedule"), None),
    ] {
        let hub = Hub::settled([web(), policy, patched(cluster("b"), of_b)]).await;
        let warnings = write_binding_status(&hub).await.warnings;
        assert_eq!(warnings, Vec::from_iter(expected.map(|_| "ClusterPassedOver")));
        let status = hub.binding(&web()).status.clone().unwrap();
        let message = status.conditions.get(PASSED_OVER).map(|condition| &condition.message);
        assert_eq!(message.is_some(), expected.is_some());
        assert!(message.zip(expected).is_none_or(|(message, expected)| message.contains(expected)), "{message:?}");
    }
}

#[tokio::test]
async fn a_recreated_template_is_not_given_the_old_ones_status() {
    let mut hub = Hub::settled([web(), policy(&["a"])]).await;
    hub.report(&web(), "a", Report::Healthy);
    hub.create(patched(web(), json!({"metadata": {"uid": "second"}})));
    write_template_status(&hub, DuplicatedStatus::Sum).await.assert_none();
}
