//! Which edits may be decided without the other objects' bindings and Works.

use keelson_core::object::ObjectId;
use keelson_runtime::Key;
use keelson_state::Settings;
use serde_json::{Value, json};

use super::{hub::Hub, objects::*};
use crate::{claim::claim, in_place};

/// The writes of the Works, if the edit of `web` is one in place.
async fn send(hub: &Hub) -> Option<Vec<String>> {
    let (claimed, _) = claim(&hub.view, &ObjectId::of(&web())).unwrap().unwrap();
    hub.apply(in_place::binding(&hub.view, &claimed).await.unwrap()?).await;
    Some(hub.apply(in_place::works(&hub.view, &hub.binding(&web())).await.unwrap()?).await.writes)
}

#[tokio::test]
async fn an_edit_in_place_leaves_nothing_for_the_usual_stages() {
    for policy in [policy(&["a", "b"]), dividing_policy(&["a", "b"])] {
        for edit in [image("web:2"), replicas(6)] {
            let mut hub = Hub::settled([web(), policy.clone(), override_policy("b", "/spec/replicas", json!(9))]).await;
            hub.edit(&web(), edit);
            assert!(send(&hub).await.is_some_and(|writes| !writes.is_empty()));
            assert_eq!(hub.settle().await.writes, [""; 0]);
        }
    }
}

#[tokio::test]
async fn an_edit_is_not_in_place_if_more_than_its_works_content_is_at_stake() {
    let cases: [(&str, Value, Value); 6] = [
        ("a cluster loses its share", web(), replicas(1)),
        ("the placement changes", policy(&[]), placed_on(&["a", "b", "c"])),
        ("a rollout begins", policy(&[]), following("staged")),
        (
            "a copy may be recreated",
            policy(&[]),
            json!({"metadata": {"annotations": {"keelson.dev/on-immutable-change": "recreate"}}}),
        ),
        ("a cluster is cordoned", cluster("a"), cordoned(true)),
        ("the copy is renamed", override_policy("a", "/spec/replicas", json!(2)), {
            override_policy("a", "/metadata/name", json!("other"))
        }),
    ];
    for (case, object, patch) in cases {
        let harmless = override_policy("a", "/spec/replicas", json!(2));
        let mut hub = Hub::settled([web(), dividing_policy(&["a", "b"]), harmless]).await;
        hub.edit(&web(), image("web:2"));
        hub.edit(&object, patch);
        assert_eq!(send(&hub).await, None, "{case}");
    }
}

#[tokio::test]
async fn a_missing_work_is_not_created() {
    let mut hub = Hub::settled([web(), policy(&["a", "b"])]).await;
    hub.edit(&web(), image("web:2"));
    hub.view.works.remove(&Key::of(&*hub.work(&web(), "b")));
    assert_eq!(send(&hub).await, None);
}

#[tokio::test]
async fn growth_under_a_quota_is_not_in_place() {
    let quota = json!({"apiVersion": "policy.karmada.io/v1alpha1", "kind": "FederatedResourceQuota",
                       "metadata": {"namespace": "shop", "name": "all"}, "spec": {"overall": {"cpu": "100"}}});
    let container = json!({"name": "web", "image": "web:1", "resources": {"requests": {"cpu": "1"}}});
    let workload = patched(web(), json!({"spec": {"template": {"spec": {"containers": [container]}}}}));
    let settings = Settings { enforces_quotas: true, ..Default::default() };
    let mut hub = Hub::with_settings(settings, [workload, policy(&["a"]), quota]);
    hub.settle().await;
    hub.edit(&web(), replicas(3));
    assert!(send(&hub).await.is_some());
    hub.edit(&web(), replicas(5));
    assert_eq!(send(&hub).await, None);
}
