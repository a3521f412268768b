use serde_json::json;

use super::{
    hub::{Effects, Hub, NONE},
    objects::*,
};
use crate::schedule;

async fn reschedule(hub: &Hub) -> Effects {
    hub.apply(schedule::reschedule(&hub.view, hub.binding(&web())).await).await
}

#[tokio::test]
async fn replicas_are_placed_as_the_policy_says_and_then_stay() {
    let weight = |cluster: &str, weight: i32| json!({"targetCluster": {"clusterNames": [cluster]}, "weight": weight});
    let weights = json!({"weightPreference": {"staticWeightList": [weight("a", 3), weight("b", 1)]}});
    let weighted = json!({"spec": {"placement": {"replicaScheduling": weights}}});
    let cases = [
        (policy(&["a", "c"]), "a=4 c=4"),
        (dividing_policy(&["a", "b"]), "a=2 b=2"),
        (patched(dividing_policy(&["a", "b"]), weighted), "a=3 b=1"),
    ];
    for (policy, placement) in cases {
        let hub = Hub::new([web(), policy]);
        assert!(hub.bind(&web()).await.events.contains(&"ScheduleBindingSucceed"), "{placement}");
        assert_eq!(hub.placement(&web()), placement);
        reschedule(&hub).await.assert_none();
    }
}

#[tokio::test]
async fn a_binding_that_fits_nowhere_warns_and_is_placed_when_a_cluster_joins() {
    let mut hub = Hub::new([web(), policy(&["d"])]);
    assert_eq!(hub.bind(&web()).await.warnings, ["ScheduleBindingFailed"]);
    assert_eq!(hub.placement(&web()), "");

    hub.create(cluster("d"));
    let effects = reschedule(&hub).await;
    assert_eq!(effects.writes, ["update binding"]);
    assert_eq!(effects.events, ["ScheduleBindingSucceed"]);
    assert_eq!(hub.placement(&web()), "d=4");
}

#[tokio::test]
async fn a_no_schedule_taint_keeps_new_copies_away_and_moves_none() {
    let fresh = Hub::settled([web(), policy(&["a", "b"]), patched(cluster("a"), tainted("NoSchedule"))]).await;
    assert_eq!(fresh.placement(&web()), "b=4");

    let mut running = Hub::settled([web(), policy(&["a", "b"])]).await;
    running.edit(&cluster("a"), tainted("NoSchedule"));
    reschedule(&running).await.assert_none();
}

#[tokio::test]
async fn a_mistyped_cluster_name_costs_no_copy() {
    for clusters in [&["typo"][..], &["a", "typo"]] {
        let mut hub = Hub::settled([web(), policy(&["a", "b"])]).await;
        hub.edit(&policy(&[]), placed_on(clusters));
        assert_eq!(hub.bind(&web()).await.warnings, ["ScheduleBindingFailed"], "{clusters:?}");
        assert_eq!(hub.sync(&web()).await.writes, NONE, "{clusters:?}");
        assert_eq!(hub.works(), ["a/web", "b/web"], "{clusters:?}");
    }
}

#[tokio::test]
async fn another_schedulers_binding_is_left_to_it() {
    let hub = Hub::settled([web(), policy_with(&["a"], json!({"schedulerName": "other"}))]).await;
    assert_eq!(hub.placement(&web()), "");
    reschedule(&hub).await.assert_none();
}
