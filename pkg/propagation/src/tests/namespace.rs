use keelson_api::keys::label;
use keelson_core::object::ObjectExt;
use serde_json::json;

use super::{
    hub::{Effects, Hub},
    objects::*,
};
use crate::namespace::namespace_work;

async fn send(hub: &Hub, cluster: &str, name: &str) -> Effects {
    let work = namespace_work(&hub.view, cluster, name).unwrap();
    hub.apply(work.map(|(_, changes)| changes).unwrap_or_default()).await
}

#[tokio::test]
async fn a_namespace_and_its_edits_reach_a_cluster_with_no_policy() {
    let mut hub = Hub::new([]);
    assert_eq!(send(&hub, "a", "shop").await.writes, ["create Work a/shop"]);
    send(&hub, "a", "shop").await.assert_none();

    hub.edit(&namespace("shop"), json!({"metadata": {"labels": {"team": "retail"}}}));
    assert_eq!(send(&hub, "a", "shop").await.writes, ["update Work a/shop"]);
    send(&hub, "a", "shop").await.assert_none();
}

#[tokio::test]
async fn reserved_skipped_and_terminating_namespaces_are_not_sent() {
    let skipped = json!({"metadata": {"labels": {label::SKIP_AUTO_PROPAGATION: "true"}}});
    let reserved = ["default", "kube-system", "karmada-system", "karmada-cluster", "karmada-es-a"].map(namespace);
    let marked = [skipped, being_deleted()].map(|patch| patched(namespace("shop"), patch));
    for namespace in reserved.into_iter().chain(marked) {
        send(&Hub::new([namespace.clone()]), "a", namespace.name()).await.assert_none();
    }
}

#[tokio::test]
async fn a_cluster_that_is_absent_joining_or_leaving_gets_no_namespace() {
    for name in ["absent", "joining", "a"] {
        let hub = Hub::new([cluster("joining"), patched(cluster("a"), being_deleted())]);
        send(&hub, name, "shop").await.assert_none();
    }
}
