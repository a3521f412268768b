use keelson_core::removal::RemovalRecord;
use keelson_state::{HubView, Settings};
use serde_json::{Value, json};

use super::{
    hub::{Hub, NONE, Report},
    objects::*,
};

fn config_map_policy(clusters: &[&str]) -> Value {
    let selectors = json!({"resourceSelectors": [{"apiVersion": "v1", "kind": "ConfigMap"}]});
    patched(policy_with(clusters, selectors), named("maps"))
}

#[tokio::test]
async fn an_object_with_its_own_policy_waits_until_the_member_has_applied_its_users_edit() {
    let settings = config_map("settings");
    let maps = config_map_policy(&["a", "b"]);
    let mut hub =
        Hub::settled([patched(web(), mounting("settings")), policy(&["a"]), settings.clone(), maps.clone()]).await;
    hub.propagate(&settings).await;
    hub.report(&web(), "a", Report::Healthy);

    hub.edit(&maps, placed_on(&["b"]));
    assert_eq!(hub.propagate(&settings).await.writes, ["update Work a/settings"]);
    hub.edit(&web(), mounting("other"));
    hub.propagate(&web()).await;
    hub.sync(&settings).await.assert_none();
    hub.report(&web(), "a", Report::Refused);
    hub.edit(&web(), image("web:2"));
    hub.propagate(&web()).await;
    hub.sync(&settings).await.assert_none();

    hub.report(&web(), "a", Report::Healthy);
    assert_eq!(hub.sync(&settings).await.writes, ["delete Work a/settings"]);
}

#[tokio::test]
async fn a_deleted_template_waits_only_for_a_rollout_that_moves_off_it() {
    let stages = json!({"stages": [{"name": "all", "approval": true}]});
    let staged = json!({"metadata": {"annotations": {"keelson.dev/rollout-strategy": "careful"}}});
    for (is_staged, is_edited, expected) in [
        (true, true, "update Work a/settings"),
        (true, false, "delete Work a/settings"),
        (false, true, "delete Work a/settings"),
    ] {
        let settings = config_map("settings");
        let main = patched(policy(&["a"]), if is_staged { staged.clone() } else { json!({}) });
        let strategy = rollout_strategy("careful", stages.clone());
        let objects =
            [patched(web(), mounting("settings")), main, strategy, settings.clone(), config_map_policy(&["a"])];
        let mut hub = Hub::settled(objects).await;
        hub.propagate(&settings).await;
        if is_edited {
            hub.edit(&web(), mounting("other"));
        }
        let binding = hub.binding(&settings);
        hub.delete(&settings);
        hub.apply(crate::withdrawal::ownerless_binding(&hub.view, &binding).await.unwrap()).await;
        assert_eq!(hub.sync(&settings).await.work_writes(), [expected], "{is_staged} {is_edited}");
    }
}

#[tokio::test]
async fn the_first_object_that_an_edit_reaches_counts_those_that_it_has_yet_to_reach() {
    for (limit, expected) in [(2, "update Work a/web"), (3, "delete Work a/web")] {
        let templates = [web(), deployment("api"), deployment("db")];
        let settings = Settings { max_withdrawals: Some(limit), ..Default::default() };
        let mut hub = Hub::with_settings(settings, templates.iter().cloned().chain([policy(&["a", "b"])]));
        for template in &templates {
            hub.propagate(template).await;
        }
        hub.edit(&policy(&[]), placed_on(&["b"]));
        assert_eq!(hub.propagate(&web()).await.writes, [expected]);

        hub.edit(&policy(&[]), placed_on(&["a", "b"]));
        hub.propagate(&web()).await;
        assert_eq!(RemovalRecord::read(&hub.work(&web(), "a").metadata), None);
    }
}

#[tokio::test]
async fn marks_that_an_agent_puts_on_another_work_bring_no_copy() {
    let mut hub = Hub::settled([web(), policy(&["b"])]).await;
    let mut forged = Clone::clone(&*hub.work(&web(), "b"));
    forged
        .metadata
        .annotations
        .as_mut()
        .unwrap()
        .insert("resourcebinding.karmada.io/name".into(), "token-configmap".into());
    hub.view.works.insert(&keelson_runtime::Key::of(&forged), forged);

    let token = config_map("token");
    hub.create(token.clone());
    hub.create(config_map_policy(&["a", "not-joined-yet"]));
    assert_eq!(hub.bind(&token).await.work_writes(), NONE);
    assert_eq!(hub.placement(&token), "a=0");
    assert_eq!(hub.view.bindings().all().len(), 2);
}
