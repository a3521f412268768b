use keelson_core::binding;
use serde_json::{Value, json};

use super::{
    hub::{Hub, NONE, Report},
    objects::*,
};

fn settings() -> Value {
    config_map("settings")
}

/// A Deployment that mounts the ConfigMap `settings`.
fn user(name: &str) -> Value {
    patched(deployment(name), volumes(json!([{"name": "settings", "configMap": {"name": "settings"}}])))
}

fn volumes(volumes: Value) -> Value {
    json!({"spec": {"template": {"spec": {"volumes": volumes}}}})
}

fn with_dependencies(clusters: &[&str]) -> Value {
    policy_with(clusters, json!({"propagateDeps": true}))
}

fn policy_for(template: &Value, clusters: &[&str]) -> Value {
    let selector =
        json!({"apiVersion": template["apiVersion"], "kind": template["kind"], "name": template["metadata"]["name"]});
    patched(patched(with_dependencies(clusters), named("own")), json!({"spec": {"resourceSelectors": [selector]}}))
}

#[tokio::test]
async fn a_dependency_gets_an_attached_binding_and_goes_where_its_parent_goes() {
    let hub = Hub::new([user("web"), settings(), with_dependencies(&["a", "b"])]);
    hub.bind(&web()).await;
    let effects = hub.bind(&settings()).await;
    assert_eq!(effects.writes, ["create binding"]);
    assert_eq!(effects.events, ["SyncScheduleResultToDependenciesSucceed"]);
    let attached = hub.binding(&settings());
    assert_eq!(attached.spec.placement, None);
    assert_eq!(Vec::from_iter(attached.spec.required_by.iter().map(|parent| &parent.name)), ["web-deployment"]);

    assert_eq!(hub.sync(&settings()).await.writes, ["create Work a/settings", "create Work b/settings"]);
    hub.bind(&settings()).await.assert_none();
    hub.sync(&settings()).await.assert_none();
}

#[tokio::test]
async fn only_what_a_parent_names_and_asks_for_is_taken_along() {
    for objects in [[user("web"), settings(), policy(&["a"])], [web(), settings(), with_dependencies(&["a"])]] {
        Hub::settled(objects).await.bind(&settings()).await.assert_none();
    }
}

#[tokio::test]
async fn a_dependency_may_be_created_after_its_parent() {
    let mut hub = Hub::settled([user("web"), with_dependencies(&["a"])]).await;
    hub.create(settings());
    assert_eq!(hub.propagate(&settings()).await.writes, ["create Work a/settings"]);
}

#[tokio::test]
async fn a_dependency_that_is_no_longer_needed_loses_its_parent_and_its_works() {
    let mut hub = Hub::settled([user("web"), settings(), with_dependencies(&["a"])]).await;
    hub.edit(&policy(&[]), json!({"spec": {"propagateDeps": false}}));
    hub.propagate(&web()).await;
    assert_eq!(hub.propagate(&settings()).await.events, ["WithdrawalWaiting"]);

    hub.edit(&web(), volumes(Value::Null));
    hub.propagate(&web()).await;
    hub.report(&web(), "a", Report::Healthy);
    assert_eq!(hub.propagate(&settings()).await.writes, ["delete Work a/settings"]);
    // The binding itself stays, empty, until its template goes.
    assert!(binding::targets(&hub.binding(&settings()).spec).is_empty());
    hub.bind(&settings()).await.assert_none();
}

#[tokio::test]
async fn a_shared_dependency_leaves_with_its_last_user() {
    let api = user("api");
    let objects = [user("web"), api.clone(), settings(), with_dependencies(&["a", "b"]), policy_for(&api, &["b"])];
    let mut hub = Hub::settled(objects).await;
    for (user, clusters, expected) in
        [(web(), &["a", "b"][..], "delete Work a/settings"), (api, &["b"], "delete Work b/settings")]
    {
        hub.edit(&user, volumes(Value::Null));
        hub.propagate(&user).await;
        clusters.iter().for_each(|cluster| hub.report(&user, cluster, Report::Healthy));
        assert_eq!(hub.propagate(&settings()).await.writes, [expected]);
    }
}

#[tokio::test]
async fn a_dependency_stays_where_its_own_policy_puts_it() {
    let mut hub =
        Hub::settled([user("web"), settings(), with_dependencies(&["a"]), policy_for(&settings(), &["c"])]).await;
    assert_eq!(hub.works(), ["a/settings", "a/web", "c/settings"]);
    hub.edit(&web(), volumes(Value::Null));
    hub.propagate(&web()).await;
    hub.report(&web(), "a", Report::Healthy);
    hub.propagate(&settings()).await;
    assert_eq!(hub.works(), ["a/web", "c/settings"]);
}

#[tokio::test]
async fn a_dependency_leaves_a_cluster_only_after_its_parents_copy() {
    let mut hub = Hub::settled([user("web"), settings(), with_dependencies(&["a"])]).await;
    hub.edit(&policy(&[]), placed_on(&["b"]));
    hub.bind(&web()).await;
    assert_eq!(hub.propagate(&settings()).await.writes, ["create Work b/settings", "update Work a/settings"]);
    hub.sync(&web()).await;
    assert_eq!(hub.propagate(&settings()).await.writes, ["delete Work a/settings"]);
}

#[tokio::test]
async fn a_suspended_copy_keeps_what_it_needed_before_an_edit() {
    let mut hub = Hub::settled([user("web"), settings(), with_dependencies(&["a"])]).await;
    hub.edit(&policy(&[]), json!({"spec": {"suspension": {"dispatching": true}}}));
    hub.edit(&web(), volumes(Value::Null));
    hub.propagate(&web()).await;
    assert_eq!(hub.propagate(&settings()).await.writes, NONE);
}
