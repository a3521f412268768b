use keelson_core::rollout::{Phase, Rollout};
use keelson_state::HubView;
use serde_json::{Value, json};

use super::{
    hub::{Hub, NONE, Report},
    objects::*,
};

/// `a` goes first, and soaks for a minute.
fn careful() -> Value {
    let canary = json!({"name": "canary", "clusters": {"clusterNames": ["a"]}, "soakSeconds": 60});
    rollout_strategy("careful", json!({"stages": [canary, {"name": "rest"}]}))
}

/// `web:1` is healthy in `a` and `b`, and the template has just been edited to `web:2`.
async fn edited_hub(strategy: Value) -> Hub {
    let mut hub = Hub::new([web(), patched(policy(&["a", "b"]), following(json!("careful"))), strategy]);
    assert_eq!(hub.propagate(&web()).await.work_writes(), ["create Work a/web", "create Work b/web"]);
    hub.report(&web(), "a", Report::Healthy);
    hub.report(&web(), "b", Report::Healthy);
    hub.sync(&web()).await;
    assert_eq!(phase(&hub), Some(Phase::Complete));
    hub.edit(&web(), image("web:2"));
    hub
}

fn phase(hub: &Hub) -> Option<Phase> {
    Rollout::read(&hub.binding(&web()).metadata).map(|rollout| rollout.phase)
}

fn images(hub: &Hub) -> [String; 2] {
    ["a", "b"].map(|cluster| hub.image(&web(), cluster))
}

#[tokio::test]
async fn a_held_back_work_is_not_changed_until_the_stage_before_has_soaked() {
    let mut hub = edited_hub(careful()).await;
    let effects = hub.propagate(&web()).await;
    assert_eq!(effects.writes, ["create revision", "update binding", "update Work a/web"]);
    assert_eq!(effects.events, ["RolloutProgressing"]);
    assert_eq!(effects.rendering.held_back, ["b"]);

    hub.report(&web(), "a", Report::Healthy);
    hub.sync(&web()).await;
    hub.wait(59);
    hub.sync(&web()).await.assert_none();
    assert_eq!(images(&hub), ["web:2", "web:1"]);

    hub.wait(2);
    assert_eq!(hub.sync(&web()).await.work_writes(), ["update Work b/web"]);
    hub.report(&web(), "b", Report::Healthy);
    assert_eq!(hub.sync(&web()).await.events, ["RolloutComplete"]);
    assert_eq!(images(&hub), ["web:2", "web:2"]);
    hub.sync(&web()).await.assert_none();
}

#[tokio::test]
async fn a_canary_that_stays_unhealthy_halts_the_rollout_or_rolls_it_back() {
    let cases = [("Pause", "RolloutHalted", ["web:2", "web:1"]), ("Rollback", "RolledBack", ["web:1", "web:1"])];
    for (on_failure, warning, expected) in cases {
        let mut hub = edited_hub(patched(careful(), json!({"spec": {"onFailure": on_failure}}))).await;
        hub.propagate(&web()).await;
        hub.report(&web(), "a", Report::Unhealthy);
        hub.sync(&web()).await;
        hub.wait(601);
        assert_eq!(hub.sync(&web()).await.warnings, [warning]);
        assert_eq!(images(&hub), expected);
        hub.sync(&web()).await.assert_none();
    }
}

#[tokio::test]
async fn a_cluster_that_waits_is_scaled_on_its_earlier_revision() {
    let mut hub = edited_hub(careful()).await;
    hub.propagate(&web()).await;
    hub.edit(&web(), replicas(6));
    hub.propagate(&web()).await;
    assert_eq!(hub.manifest(&web(), "b")["spec"]["replicas"], 6);
    assert_eq!(images(&hub), ["web:2", "web:1"]);
}

#[tokio::test]
async fn a_cluster_that_is_added_meanwhile_gets_the_earlier_revision() {
    let mut hub = edited_hub(careful()).await;
    hub.propagate(&web()).await;
    hub.edit(&policy(&[]), placed_on(&["a", "b", "c"]));
    assert_eq!(hub.propagate(&web()).await.work_writes(), ["create Work c/web"]);
    assert_eq!(hub.image(&web(), "c"), "web:1");
}

#[tokio::test]
async fn an_edit_that_is_taken_back_returns_every_cluster_at_once() {
    let mut hub = edited_hub(careful()).await;
    hub.propagate(&web()).await;
    hub.edit(&web(), image("web:1"));
    hub.propagate(&web()).await;
    assert_eq!(images(&hub), ["web:1", "web:1"]);
}

#[tokio::test]
async fn changes_wait_with_a_warning_while_the_strategy_is_missing() {
    let mut hub = edited_hub(careful()).await;
    hub.delete(&careful());
    let effects = hub.propagate(&web()).await;
    assert_eq!(effects.work_writes(), NONE);
    assert!(effects.warnings.contains(&"RolloutStalled"), "{effects:?}");
}

#[tokio::test]
async fn removing_the_annotation_releases_every_cluster_and_deletes_the_revisions() {
    let mut hub = edited_hub(careful()).await;
    hub.propagate(&web()).await;
    hub.edit(&policy(&[]), following(Value::Null));
    hub.propagate(&web()).await;
    assert_eq!(images(&hub), ["web:2", "web:2"]);
    assert_eq!(phase(&hub), None);
    assert!(hub.view.revisions().all().is_empty());
    hub.sync(&web()).await.assert_none();
}
