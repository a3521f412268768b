use std::time::Duration;

use keelson_api::policy::ClusterPurgeMode;
use keelson_core::failover::EvictionCause;
use serde_json::json;

use super::{
    hub::{Effects, Hub, NONE, Report},
    objects::*,
    status::write_binding_status,
};
use crate::eviction::{self, GracefulSettings};

const SETTINGS: GracefulSettings = GracefulSettings { timeout: Duration::from_secs(600), evicts_for_taints: true };

/// `web` is healthy in `a`, which has just been tainted. The policy allows `clusters`.
async fn tainted_hub(clusters: &[&str]) -> Hub {
    let mut hub = Hub::settled([web(), dividing_policy(&["a"])]).await;
    hub.report(&web(), "a", Report::Healthy);
    hub.edit(&cluster("a"), tainted("NoExecute"));
    // The other clusters are closed while the policy is widened, or the replicas would spread to them.
    hub.edit(&cluster("b"), tainted("NoSchedule"));
    hub.edit(&policy(&[]), placed_on(clusters));
    hub.propagate(&web()).await;
    hub.create(cluster("b"));
    assert_eq!(hub.placement(&web()), "a=4");
    hub
}

async fn start(hub: &Hub, mode: ClusterPurgeMode) -> Effects {
    let cause = EvictionCause::Taint(mode);
    let (changes, outcome) =
        eviction::start(&hub.view, &hub.binding(&web()), &["a".into()], cause, hub.clock.now).await;
    outcome.unwrap();
    hub.apply(changes).await
}

/// Returns why the old copy is held, if it is.
async fn finish(hub: &Hub) -> (Option<String>, Effects) {
    write_binding_status(hub).await;
    let (progress, changes) = eviction::finish(&hub.view, &hub.binding(&web()), true, SETTINGS, hub.clock.now).await;
    (progress.held, hub.apply(changes).await)
}

#[tokio::test]
async fn a_graceful_eviction_waits_for_a_healthy_replacement() {
    let hub = tainted_hub(&["a", "b"]).await;
    let effects = start(&hub, ClusterPurgeMode::Gracefully).await;
    assert_eq!(effects.writes, ["update binding"]);
    assert!(effects.events.contains(&"EvictionStarted"), "{effects:?}");
    assert_eq!(hub.placement(&web()), "b=4");
    assert_eq!(hub.sync(&web()).await.writes, ["create Work b/web"]);
    finish(&hub).await.1.assert_none();

    hub.report(&web(), "b", Report::Unhealthy);
    finish(&hub).await.1.assert_none();
    hub.sync(&web()).await.assert_none();

    hub.report(&web(), "b", Report::Healthy);
    assert_eq!(finish(&hub).await.1.events, ["EvictWorkloadFromClusterSucceed"]);
    assert_eq!(hub.sync(&web()).await.writes, ["delete Work a/web"]);
    finish(&hub).await.1.assert_none();
}

#[tokio::test]
async fn the_grace_period_ends_an_eviction_only_if_the_replacement_was_applied() {
    for (report, has_left) in [(Some(Report::Unhealthy), true), (Some(Report::Refused), false), (None, false)] {
        let mut hub = tainted_hub(&["a", "b"]).await;
        start(&hub, ClusterPurgeMode::Gracefully).await;
        hub.sync(&web()).await;
        if let Some(report) = report {
            hub.report(&web(), "b", report);
        }
        hub.wait(599);
        assert_eq!(finish(&hub).await.1.writes, NONE, "{report:?}");

        hub.wait(2);
        let (held, _) = finish(&hub).await;
        hub.sync(&web()).await;
        assert_eq!(held.is_none(), has_left, "{report:?}: {held:?}");
        assert_eq!(hub.works() == ["b/web"], has_left, "{report:?}");
    }
}

#[tokio::test]
async fn a_direct_purge_removes_the_old_copy_first() {
    let hub = tainted_hub(&["a", "b"]).await;
    start(&hub, ClusterPurgeMode::Directly).await;
    assert_eq!(hub.sync(&web()).await.writes, ["delete Work a/web"]);
    assert_eq!(hub.sync(&web()).await.writes, ["create Work b/web"]);
}

#[tokio::test]
async fn a_copy_with_nowhere_to_go_is_held_unchanged_and_reported_once() {
    for mode in [ClusterPurgeMode::Gracefully, ClusterPurgeMode::Directly] {
        let mut hub = tainted_hub(&["a"]).await;
        start(&hub, mode).await;
        hub.wait(3600);
        let (held, effects) = finish(&hub).await;
        assert_eq!(effects.writes, NONE, "{mode:?}");
        assert_eq!(hub.sync(&web()).await.writes, NONE, "{mode:?}");
        assert!(held.as_ref().unwrap().starts_with("The copy in a stays until it is replaced"), "{held:?}");

        let report = async |why| hub.apply(eviction::report_held(hub.binding(&web()), why, hub.clock.now.into())).await;
        assert_eq!(report(held.clone()).await.warnings, ["EvictWorkloadFromClusterFailed"]);
        assert!(eviction::held_condition(&hub.binding(&web())).is_some());
        report(held).await.assert_none();
        assert_eq!(report(None).await.writes, ["update binding status"]);
        assert!(eviction::held_condition(&hub.binding(&web())).is_none());
    }
}

#[tokio::test]
async fn a_held_copy_still_gets_its_templates_edits() {
    let mut hub = tainted_hub(&["a"]).await;
    start(&hub, ClusterPurgeMode::Gracefully).await;
    hub.edit(&web(), image("web:2"));
    assert_eq!(hub.propagate(&web()).await.writes, ["update Work a/web"]);
    assert_eq!(hub.image(&web(), "a"), "web:2");
}

#[tokio::test]
async fn a_held_copy_becomes_a_target_again_untouched_when_the_taint_is_lifted() {
    let mut hub = tainted_hub(&["a"]).await;
    start(&hub, ClusterPurgeMode::Gracefully).await;
    hub.edit(&cluster("a"), json!({"spec": {"taints": null}}));
    let (_, effects) = finish(&hub).await;
    assert!(effects.events.contains(&"EvictionCancelled"), "{effects:?}");
    assert_eq!(hub.placement(&web()), "a=4");
    hub.sync(&web()).await.assert_none();
}
