use keelson_runtime::Key;
use serde_json::json;

use super::{
    hub::{Hub, NONE},
    objects::*,
};
use crate::{Error, withdrawal};

#[tokio::test]
async fn a_dropped_cluster_loses_its_work_after_the_new_one_has_got_its_own() {
    let mut hub = Hub::settled([web(), policy(&["a", "b"])]).await;
    hub.edit(&policy(&[]), placed_on(&["b", "c"]));
    assert_eq!(hub.propagate(&web()).await.writes, ["create Work c/web", "delete Work a/web"]);
    hub.sync(&web()).await.assert_none();
}

#[tokio::test]
async fn the_last_copy_stays_while_its_replacement_cannot_be_rendered() {
    let mut hub = Hub::settled([web(), policy(&["a"]), override_policy("b", "/spec/no/such/path", json!(1))]).await;
    hub.edit(&policy(&[]), placed_on(&["b"]));
    assert_eq!(hub.propagate(&web()).await.writes, NONE);
    assert_eq!(hub.works(), ["a/web"]);
}

#[tokio::test]
async fn a_deleted_template_loses_its_works_and_then_its_binding() {
    let deleted = ["delete Work a/web", "delete Work b/web", "update binding"];
    let preserved = ["delete Work a/web but not its copy", "delete Work b/web but not its copy", "update binding"];
    let cases = [
        (json!({}), deleted),
        (json!({"suspension": {"dispatching": true}}), deleted),
        (json!({"preserveResourcesOnDeletion": true}), preserved),
    ];
    for (spec, expected) in cases {
        let mut hub = Hub::settled([web(), policy_with(&["a", "b"], spec.clone())]).await;
        let binding = hub.binding(&web());
        hub.delete(&web());
        assert!(withdrawal::has_lost_its_template(&hub.view, &binding).unwrap());
        let changes = withdrawal::ownerless_binding(&hub.view, &binding).await.unwrap();
        assert_eq!(hub.apply(changes).await.writes, ["delete binding"]);

        assert_eq!(hub.sync(&web()).await.writes, expected, "{spec}");
        assert!(!hub.has_binding(&web()));
    }
}

#[tokio::test]
async fn a_binding_whose_template_exists_is_not_deleted() {
    let hub = Hub::settled([web(), policy(&["a"])]).await;
    let binding = hub.binding(&web());
    assert!(!withdrawal::has_lost_its_template(&hub.view, &binding).unwrap());
    hub.apply(withdrawal::ownerless_binding(&hub.view, &binding).await.unwrap()).await.assert_none();
}

#[tokio::test]
async fn nothing_is_withdrawn_for_a_binding_that_the_hub_has_since_changed() {
    let mut hub = Hub::settled([web(), policy(&["a"])]).await;
    let stale = hub.binding(&web());
    hub.edit(&web(), replicas(5));
    hub.bind(&web()).await;
    let outcome = withdrawal::withdraw(&hub.view, &stale, vec![hub.work(&web(), "a")]).await;
    assert!(matches!(outcome, Err(Error::Waiting(_))), "{outcome:?}");
}

#[tokio::test]
async fn works_that_lost_their_binding_stay_for_as_long_as_their_template() {
    let mut hub = Hub::settled([web(), policy(&["a"])]).await;
    let binding = Key::of(&*hub.binding(&web()));
    let sweep = async |hub: &Hub| {
        hub.apply(withdrawal::orphaned_works(&hub.view, &binding).await.unwrap().unwrap_or_default()).await
    };
    hub.view.bindings.remove(&binding);
    sweep(&hub).await.assert_none();

    hub.delete(&web());
    assert_eq!(sweep(&hub).await.writes, ["delete Work a/web"]);
    sweep(&hub).await.assert_none();
}
