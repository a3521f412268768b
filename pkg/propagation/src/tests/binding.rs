use keelson_core::object::meta::MetaExt;
use keelson_runtime::Key;
use serde_json::json;

use super::{
    hub::{Hub, NONE},
    objects::*,
};

#[tokio::test]
async fn a_claimed_template_gets_a_scheduled_binding_in_one_write() {
    let hub = Hub::new([web(), policy(&["a", "b"])]);
    let effects = hub.bind(&web()).await;
    assert_eq!(effects.writes, ["create binding"]);
    assert!(effects.events.contains(&"ApplyPolicySucceed"), "{effects:?}");
    assert_eq!(hub.placement(&web()), "a=4 b=4");
    let binding = hub.binding(&web());
    assert_eq!(Key::of(&*binding), Key::new("shop", "web-deployment"));
    assert_eq!(binding.metadata.controller().unwrap().name, "web");
    hub.bind(&web()).await.assert_none();
}

#[tokio::test]
async fn a_template_with_no_policy_gets_no_binding() {
    Hub::new([web()]).bind(&web()).await.assert_none();
}

#[tokio::test]
async fn a_binding_follows_edits_of_its_template_and_its_policy() {
    for (object, patch, placement) in [(web(), replicas(6), "a=6"), (policy(&[]), placed_on(&["b"]), "b=4")] {
        let mut hub = Hub::settled([web(), policy(&["a"])]).await;
        hub.edit(&object, patch);
        assert_eq!(hub.bind(&web()).await.writes, ["update binding"]);
        assert_eq!(hub.placement(&web()), placement);
        hub.bind(&web()).await.assert_none();
    }
}

#[tokio::test]
async fn a_change_of_the_templates_status_is_no_edit() {
    let mut hub = Hub::settled([web(), policy(&["a"])]).await;
    hub.edit(&web(), json!({"status": {"readyReplicas": 4}}));
    hub.bind(&web()).await.assert_none();
}

#[tokio::test]
async fn a_lazy_policys_change_arrives_with_the_templates_next_edit() {
    let mut hub = Hub::settled([web(), policy(&["a"])]).await;
    hub.edit(&policy(&[]), patched(placed_on(&["b"]), json!({"spec": {"activationPreference": "Lazy"}})));
    hub.bind(&web()).await;
    assert_eq!(hub.placement(&web()), "a=4");

    hub.edit(&web(), image("web:2"));
    hub.bind(&web()).await;
    assert_eq!(hub.placement(&web()), "b=4");
}

#[tokio::test]
async fn copies_stay_as_they_are_once_no_policy_selects_their_template() {
    let mut hub = Hub::settled([web(), policy(&["a"])]).await;
    hub.edit(&policy(&[]), json!({"spec": {"resourceSelectors": [{"apiVersion": "v1", "kind": "ConfigMap"}]}}));
    assert_eq!(hub.bind(&web()).await.warnings, ["CopiesLeftRunning"]);

    hub.edit(&web(), image("web:2"));
    let effects = hub.bind(&web()).await;
    assert_eq!(effects.writes, NONE);
    assert_eq!(effects.warnings, ["ApplyPolicyFailed"]);
    assert_eq!(hub.sync(&web()).await.writes, NONE);
    assert_eq!(hub.image(&web(), "a"), "web:1");
}

#[tokio::test]
async fn a_recreated_template_does_not_inherit_the_old_ones_binding() {
    let mut hub = Hub::settled([web(), policy(&["a"])]).await;
    hub.create(patched(web(), json!({"metadata": {"uid": "second"}, "spec": {"replicas": 9}})));
    hub.bind(&web()).await.assert_none();
}

#[tokio::test]
async fn a_lost_binding_is_replaced_without_moving_replicas() {
    // A fresh placement would leave the tainted cluster out.
    let mut hub = Hub::settled([web(), dividing_policy(&["a", "b"])]).await;
    hub.edit(&cluster("a"), tainted("NoSchedule"));
    hub.view.bindings.remove(&Key::of(&*hub.binding(&web())));
    assert_eq!(hub.bind(&web()).await.writes, ["create binding"]);
    assert_eq!(hub.placement(&web()), "a=2 b=2");
    hub.sync(&web()).await;
    assert_eq!(hub.works(), ["a/web", "b/web"]);
}
