//! Releases of several templates. `a` is the canary, and `b` and `c` wait for approval.

use std::time::Duration;

use keelson_core::{
    object::ObjectExt,
    rollout::{Phase, RolloutCommand},
};
use keelson_state::HubView;
use serde_json::{Value, json};

use super::{
    hub::{Hub, NONE, Report},
    objects::*,
};

const SCOPES: [&str; 2] = ["Workload", "Policy"];

fn settings() -> Value {
    config_map("settings")
}

fn colour(colour: &str) -> Value {
    json!({"data": {"from": colour}})
}

fn careful(spec: Value) -> Value {
    let stages =
        json!([{"name": "canary", "clusters": {"clusterNames": ["a"]}}, {"name": "production", "approval": true}]);
    rollout_strategy("careful", patched(json!({"stages": stages, "onFailure": "Rollback"}), spec))
}

/// `web:1` runs in `a` and `b` with its settings, beside `others`.
async fn installed(strategy: Value, others: Vec<Value>) -> Hub {
    let main = patched(patched(policy(&["a", "b"]), following("careful")), selecting_config_maps_too());
    let objects = [patched(web(), mounting("settings")), settings(), main, careful(strategy)];
    let mut hub = Hub::new(objects.into_iter().chain(others));
    run(&mut hub).await;
    assert_eq!((hub.rollout(&web()).phase, state(&hub, "b")), (Phase::Complete, "web:1 settings".into()));
    hub
}

/// Lets a minute pass, in which every copy is healthy but those of `web:bad`.
async fn run(hub: &mut Hub) {
    for _ in 0..6 {
        hub.settle().await;
        for work in hub.view.works().all() {
            let manifest = keelson_core::work::manifest_of(&work).unwrap();
            let report = if manifest.to_string().contains("web:bad") { Report::Unhealthy } else { Report::Healthy };
            hub.report(&manifest, keelson_core::work::cluster_of(&work).unwrap(), report);
        }
        hub.settle().await;
        hub.wait(10);
    }
}

/// The cluster's image and its settings' colour, with "-" for what it lacks.
fn state(hub: &Hub, cluster: &str) -> String {
    let image = hub.copy(&web(), cluster).map_or("-".into(), |_| hub.image(&web(), cluster));
    let settings = hub.copy(&settings(), cluster);
    format!("{image} {}", settings.as_ref().map_or("-", |it| it.str_at(&["data", "from"])))
}

fn states(hub: &Hub) -> [String; 2] {
    ["a", "b"].map(|cluster| state(hub, cluster))
}

async fn approve(hub: &mut Hub) {
    hub.steer(&web(), RolloutCommand::Approve(None)).await.unwrap();
    run(hub).await;
}

#[tokio::test]
async fn edits_that_arrive_moments_apart_go_out_together_and_configuration_first() {
    for scope in SCOPES {
        let mut hub = installed(json!({"scope": scope}), vec![]).await;
        hub.edit(&web(), image("web:2"));
        assert_eq!(hub.settle().await.work_writes(), NONE);
        hub.wait(3);
        hub.edit(&settings(), colour("blue"));
        hub.settle().await;
        hub.wait(3);
        assert_eq!(hub.settle().await.work_writes(), NONE);

        hub.wait(3);
        assert_eq!(hub.settle().await.work_writes(), ["update Work a/settings"]);
        run(&mut hub).await;
        assert_eq!(states(&hub), ["web:2 blue", "web:1 settings"]);
        approve(&mut hub).await;
        assert_eq!(states(&hub), ["web:2 blue", "web:2 blue"]);
        assert_eq!(hub.rollout(&web()).phase, Phase::Complete);
        assert_eq!(hub.settle().await.writes, NONE);
    }
}

#[tokio::test]
async fn a_failed_canary_takes_the_configuration_back_too() {
    for scope in SCOPES {
        let mut hub = installed(json!({"scope": scope, "progressDeadlineSeconds": 90}), vec![]).await;
        hub.edit(&settings(), colour("red"));
        hub.edit(&web(), image("web:bad"));
        run(&mut hub).await;
        assert_eq!(states(&hub), ["web:bad red", "web:1 settings"]);
        run(&mut hub).await;
        assert_eq!(hub.rollout(&web()).phase, Phase::RolledBack);
        assert_eq!(states(&hub), ["web:1 settings", "web:1 settings"]);
    }
}

#[tokio::test]
async fn a_pruned_config_map_stays_where_a_revision_names_it_and_returns_with_an_undo() {
    for scope in SCOPES {
        let mut hub = installed(json!({"scope": scope}), vec![]).await;
        // In Argo CD's order.
        hub.prune(&settings());
        hub.settle().await;
        hub.create(config_map("next"));
        hub.edit(&web(), patched(image("web:2"), mounting("next")));
        run(&mut hub).await;
        assert_eq!(states(&hub), ["web:2 -", "web:1 settings"], "{scope}");
        approve(&mut hub).await;
        assert_eq!(states(&hub), ["web:2 -", "web:2 -"], "{scope}");

        hub.steer(&web(), RolloutCommand::Undo).await.unwrap();
        run(&mut hub).await;
        assert_eq!(states(&hub), ["web:1 settings", "web:1 settings"], "{scope}");
    }
}

#[tokio::test]
async fn a_policys_release_stages_new_objects_and_an_undo_takes_them_away() {
    let mut hub = installed(json!({"scope": "Policy"}), vec![]).await;
    hub.create(deployment("worker"));
    run(&mut hub).await;
    let has_worker = |hub: &Hub| ["a", "b"].map(|cluster| hub.copy(&deployment("worker"), cluster).is_some());
    assert_eq!(has_worker(&hub), [true, false]);
    hub.steer(&web(), RolloutCommand::Undo).await.unwrap();
    run(&mut hub).await;
    assert_eq!(has_worker(&hub), [false, false]);
}

#[tokio::test]
async fn an_uninstall_leaves_nothing_and_waits_for_no_approval() {
    for scope in SCOPES {
        let mut hub = installed(json!({"scope": scope}), vec![]).await;
        hub.edit(&web(), image("web:2"));
        run(&mut hub).await;
        hub.prune(&web());
        hub.settle().await;
        hub.prune(&settings());
        run(&mut hub).await;
        assert_eq!(hub.works(), NONE, "{scope}");
        assert!(hub.view.releases().all().is_empty());
    }
}

#[tokio::test]
async fn shared_configuration_changes_in_a_cluster_only_when_every_release_allows_it() {
    let api = patched(deployment("api"), mounting("settings"));
    let mut hub = installed(json!({}), vec![api.clone()]).await;
    hub.edit(&settings(), colour("blue"));
    run(&mut hub).await;
    approve(&mut hub).await;
    assert_eq!(states(&hub), ["web:1 blue", "web:1 settings"]);
    assert!(hub.rollout(&web()).message.contains("which shares"), "{}", hub.rollout(&web()).message);

    hub.steer(&api, RolloutCommand::Approve(None)).await.unwrap();
    run(&mut hub).await;
    assert_eq!(states(&hub), ["web:1 blue", "web:1 blue"]);
    hub.steer(&api, RolloutCommand::Undo).await.unwrap();
    run(&mut hub).await;
    assert_eq!(states(&hub), ["web:1 settings", "web:1 settings"]);
}

#[tokio::test]
async fn a_cluster_that_leaves_and_returns_or_takes_its_place_still_needs_the_approval() {
    for scope in SCOPES {
        let mut hub = installed(json!({"scope": scope}), vec![]).await;
        hub.edit(&web(), image("web:2"));
        run(&mut hub).await;
        hub.edit(&policy(&[]), placed_on(&["a"]));
        run(&mut hub).await;
        assert_eq!(states(&hub), ["web:2 settings", "- -"]);
        hub.edit(&policy(&[]), placed_on(&["a", "b", "c"]));
        run(&mut hub).await;
        assert_eq!([state(&hub, "b"), state(&hub, "c")], ["web:1 settings", "web:1 settings"]);
        approve(&mut hub).await;
        assert_eq!([state(&hub, "b"), state(&hub, "c")], ["web:2 settings", "web:2 settings"]);
    }
}

#[tokio::test]
async fn a_deferred_cluster_is_no_failure_and_catches_up() {
    let stages = json!([{"name": "canary", "clusters": {"clusterNames": ["a"]}}, {"name": "rest"}]);
    let mut hub = installed(json!({"stages": stages, "deferClusters": ["Cordoned"]}), vec![]).await;
    hub.edit(&cluster("b"), cordoned(true));
    hub.edit(&web(), image("web:2"));
    run(&mut hub).await;
    assert_eq!(hub.rollout(&web()).phase, Phase::Complete);
    assert_eq!(states(&hub), ["web:2 settings", "web:1 settings"]);
    hub.edit(&cluster("b"), cordoned(false));
    run(&mut hub).await;
    assert_eq!(states(&hub), ["web:2 settings", "web:2 settings"]);
    assert!(hub.rollout(&web()).is_at_rest());
}

#[tokio::test]
async fn a_cordoned_cluster_gets_what_an_update_names_before_the_update() {
    let main = patched(policy(&["a"]), selecting_config_maps_too());
    let mut hub = Hub::new([patched(web(), mounting("settings")), settings(), main]);
    run(&mut hub).await;
    hub.edit(&cluster("a"), cordoned(true));
    hub.create(config_map("next"));
    hub.create(config_map("unrelated"));
    hub.edit(&web(), mounting("next"));
    assert_eq!(hub.settle().await.work_writes(), ["create Work a/next"]);
    hub.report(&config_map("next"), "a", Report::Healthy);
    assert_eq!(hub.settle().await.work_writes(), ["update Work a/web"]);
}

#[tokio::test]
async fn a_release_that_is_too_large_changes_no_cluster() {
    let mut hub = installed(json!({}), vec![]).await;
    let volumes: Vec<_> = (0..1000).map(|n| json!({"name": "a", "configMap": {"name": format!("m{n}")}})).collect();
    hub.edit(&web(), patched(image("web:2"), json!({"spec": {"template": {"spec": {"volumes": volumes}}}})));
    let effects = hub.settle().await;
    assert_eq!(effects.work_writes(), NONE);
    assert!(effects.warnings.contains(&"SyncWorkFailed"), "{effects:?}");
    assert!(effects.errors[0].1.to_string().contains("200"), "{effects:?}");
}

/// An edit has reached the canary, and was undone. A policy's release had added `worker` too.
async fn rolled_back(scope: &str) -> Hub {
    let mut hub = installed(json!({"scope": scope}), vec![]).await;
    hub.edit(&web(), image("web:2"));
    if scope == "Policy" {
        hub.create(deployment("worker"));
    }
    run(&mut hub).await;
    hub.steer(&web(), RolloutCommand::Undo).await.unwrap();
    run(&mut hub).await;
    hub
}

#[tokio::test]
async fn a_release_that_was_rolled_back_stays_back_when_its_scope_changes_or_its_policy_goes() {
    for (scope, next) in [("Policy", Some("Workload")), ("Workload", Some("Policy")), ("Policy", None)] {
        let mut hub = rolled_back(scope).await;
        match next {
            Some(next) => hub.edit(&careful(json!({})), json!({"spec": {"scope": next}})),
            None => hub.delete(&policy(&[])),
        }
        run(&mut hub).await;
        assert_eq!(hub.works(), ["a/settings", "a/web", "b/settings", "b/web"], "{scope} to {next:?}");
        assert_eq!(states(&hub), ["web:1 settings", "web:1 settings"], "{scope} to {next:?}");
    }
}

#[tokio::test]
async fn an_object_that_comes_just_after_an_edit_is_taken_back_still_goes_in_stages() {
    let mut hub = installed(json!({"scope": "Policy"}), vec![]).await;
    hub.edit(&web(), image("web:2"));
    run(&mut hub).await;
    hub.edit(&web(), image("web:1"));
    hub.settle().await;
    hub.create(deployment("worker"));
    run(&mut hub).await;
    assert_eq!(["a", "b"].map(|cluster| hub.copy(&deployment("worker"), cluster).is_some()), [true, false]);
}

#[tokio::test]
async fn releases_that_wait_for_each_other_say_so() {
    let stages = json!([{"name": "canary", "clusters": {"clusterNames": ["b"]}}, {"name": "rest"}]);
    let selector = json!({"resourceSelectors": [{"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"}]});
    let others = vec![
        patched(deployment("api"), mounting("settings")),
        rollout_strategy("reversed", json!({"stages": stages})),
        patched(patched(policy_with(&["a", "b"], selector), named("api")), following("reversed")),
    ];
    let mut hub = installed(json!({}), others).await;
    hub.edit(&settings(), colour("blue"));
    run(&mut hub).await;
    assert!(hub.settle().await.warnings.contains(&"RolloutStalled"));
    assert!(hub.rollout(&web()).message.contains("same order of stages"), "{}", hub.rollout(&web()).message);
    assert_eq!(states(&hub), ["web:1 settings", "web:1 settings"]);
}

#[tokio::test]
async fn hooks_that_outlast_an_uninstall_keep_nothing_else() {
    let hook = patched(config_map("hook"), json!({"metadata": {"annotations": {"helm.sh/hook": "pre-install"}}}));
    let mut hub = installed(json!({"scope": "Policy"}), vec![hook]).await;
    hub.prune(&web());
    hub.prune(&settings());
    run(&mut hub).await;
    assert_eq!(hub.works(), ["a/hook", "b/hook"]);
}

#[tokio::test]
async fn an_object_that_a_busy_manager_sees_late_is_still_part_of_the_first_placement() {
    let mut hub = installed(json!({"scope": "Policy"}), vec![]).await;
    for (name, created) in [("early", LONG_AGO.into()), ("late", (hub.clock.now + Duration::from_secs(60)).to_string())]
    {
        hub.create(patched(deployment(name), json!({"metadata": {"creationTimestamp": created}})));
        run(&mut hub).await;
        assert_eq!(hub.copy(&deployment(name), "b").is_some(), name == "early");
    }
}

#[tokio::test]
async fn production_does_not_become_the_canary_when_that_is_drained() {
    let stages = json!([{"name": "canary", "clusters": {"clusterNames": ["a"]}}, {"name": "rest"}]);
    let mut hub = installed(json!({"stages": stages}), vec![]).await;
    hub.edit(&cluster("a"), cordoned(true));
    hub.edit(&policy(&[]), placed_on(&["b"]));
    run(&mut hub).await;
    hub.edit(&web(), image("web:2"));
    run(&mut hub).await;
    assert_eq!(states(&hub), ["- -", "web:1 settings"]);
    hub.steer(&web(), RolloutCommand::Defer("a".into())).await.unwrap();
    run(&mut hub).await;
    assert_eq!(states(&hub), ["- -", "web:2 settings"]);
}
