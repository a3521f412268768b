use keelson_api::keys::label;
use keelson_core::object::{ObjectExt, meta::MetaExt};
use serde_json::json;

use super::{
    hub::{Hub, NONE},
    objects::*,
};
use crate::Error;

#[tokio::test]
async fn each_cluster_gets_one_work_with_its_share() {
    for (policy, share) in [(policy(&["a", "b"]), 4), (dividing_policy(&["a", "b"]), 2)] {
        let hub = Hub::new([patched(web(), json!({"status": {"replicas": 9}})), policy]);
        let effects = hub.propagate(&web()).await;
        assert_eq!(effects.writes, ["create Work a/web", "create Work b/web"]);
        assert_eq!(effects.events, ["SyncWorkSucceed"; 2]);
        for cluster in ["a", "b"] {
            let manifest = hub.manifest(&web(), cluster);
            assert_eq!(manifest["spec"]["replicas"], share);
            assert!(manifest["status"].is_null() && manifest.uid().is_empty(), "{manifest}");
        }
        hub.sync(&web()).await.assert_none();
    }
}

#[tokio::test]
async fn an_edit_reaches_every_work_once_the_binding_has_followed_it() {
    let mut hub = Hub::settled([web(), policy(&["a", "b"])]).await;
    let id = |hub: &Hub| hub.work(&web(), "a").metadata.label(label::WORK_ID).unwrap().to_owned();
    let first_id = id(&hub);
    hub.edit(&web(), image("web:2"));
    hub.sync(&web()).await.assert_none();

    assert_eq!(hub.propagate(&web()).await.writes, ["update Work a/web", "update Work b/web"]);
    assert_eq!(hub.image(&web(), "b"), "web:2");
    assert_eq!(id(&hub), first_id);
}

#[tokio::test]
async fn an_override_changes_only_its_own_cluster_and_only_while_it_exists() {
    let mut hub = Hub::settled([web(), policy(&["a", "b"])]).await;
    let edit = override_policy("b", "/spec/template/spec/containers/0/image", json!("mirror/web:1"));
    hub.create(edit.clone());
    assert_eq!(hub.sync(&web()).await.writes, ["update Work b/web"]);
    assert_eq!(hub.image(&web(), "b"), "mirror/web:1");
    hub.sync(&web()).await.assert_none();

    hub.delete(&edit);
    assert_eq!(hub.sync(&web()).await.writes, ["update Work b/web"]);
    assert_eq!(hub.image(&web(), "b"), "web:1");
}

#[tokio::test]
async fn a_cluster_whose_override_fails_keeps_its_copy_and_the_others_go_on() {
    let mut hub = Hub::settled([web(), policy(&["a", "b"])]).await;
    hub.create(override_policy("a", "/spec/no/such/path", json!(1)));
    hub.edit(&web(), image("web:2"));
    let effects = hub.propagate(&web()).await;
    assert_eq!(effects.writes, ["update Work b/web"]);
    assert_eq!(effects.warnings, ["ApplyOverridePolicyFailed", "SyncWorkFailed"]);
    assert_eq!(hub.image(&web(), "a"), "web:1");
}

#[tokio::test]
async fn a_renamed_object_gets_its_new_work_before_it_loses_the_old() {
    let mut hub = Hub::settled([web(), policy(&["a"])]).await;
    hub.create(override_policy("a", "/metadata/name", json!("renamed")));
    assert_eq!(hub.sync(&web()).await.writes, ["create Work a/renamed", "delete Work a/web"]);
    hub.sync(&web()).await.assert_none();
}

#[tokio::test]
async fn the_second_template_that_maps_to_one_member_object_is_refused_there() {
    let second = deployment("second");
    let rename = override_policy("a", "/metadata/name", json!("shared"));
    let hub = Hub::new([web(), second.clone(), policy(&["a", "b"]), rename]);
    assert_eq!(hub.propagate(&web()).await.writes, ["create Work a/shared", "create Work b/web"]);

    let effects = hub.propagate(&second).await;
    assert_eq!(effects.writes, ["create Work b/second"]);
    assert_eq!(effects.warnings, ["SyncWorkFailed"]);
    let [(Some(cluster), Error::PlacedByAnotherBinding(holder))] = &effects.errors[..] else { panic!("{effects:?}") };
    assert_eq!((cluster.as_str(), holder.name()), ("a", "web-deployment"));
    hub.sync(&web()).await.assert_none();
}

#[tokio::test]
async fn suspension_marks_the_works_of_the_clusters_that_it_names() {
    let cases = [
        (json!({"dispatching": true}), [true, true]),
        (json!({"dispatchingOnClusters": {"clusterNames": ["b"]}}), [false, true]),
    ];
    for (suspension, expected) in cases {
        let mut hub = Hub::settled([web(), policy(&["a", "b"])]).await;
        let suspended =
            |hub: &Hub| ["a", "b"].map(|name| hub.work(&web(), name).spec.suspend_dispatching == Some(true));
        let manifest = hub.manifest(&web(), "b");
        hub.edit(&policy(&[]), json!({"spec": {"suspension": suspension}}));
        hub.propagate(&web()).await;
        assert_eq!(suspended(&hub), expected);
        assert_eq!(hub.manifest(&web(), "b"), manifest);
        hub.sync(&web()).await.assert_none();

        // The Work takes an edit, and its mark keeps that from the member.
        hub.edit(&web(), image("web:2"));
        hub.propagate(&web()).await;
        assert_eq!(suspended(&hub), expected);

        hub.edit(&policy(&[]), json!({"spec": {"suspension": null}}));
        hub.propagate(&web()).await;
        assert_eq!(suspended(&hub), [false, false]);
        assert_eq!(hub.image(&web(), "b"), "web:2");
    }
}

#[tokio::test]
async fn the_work_of_a_cluster_that_is_leaving_is_not_touched() {
    let mut hub = Hub::settled([web(), policy(&["a"])]).await;
    hub.edit(&cluster("a"), being_deleted());
    hub.edit(&web(), image("web:2"));
    assert_eq!(hub.propagate(&web()).await.writes, NONE);
}
