use keelson_core::object::ObjectId;
use serde_json::{Value, json};

use super::{
    hub::{Hub, NONE},
    objects::*,
};
use crate::{Error, simulation::Simulation};

async fn simulate<'a>(hub: &'a Hub, templates: &[Value]) -> Simulation<'a> {
    let mut simulation = Simulation::new(&hub.view);
    simulation.run(templates.iter().map(ObjectId::of)).await;
    assert!(simulation.results.values().all(|result| !result.is_unstable));
    simulation
}

#[tokio::test]
async fn it_ends_where_no_stage_has_anything_left_to_write() {
    let hub = Hub::new([web(), policy(&["a", "b"])]);
    simulate(&hub, &[web(), namespace("shop")]).await;
    assert_eq!(hub.works(), ["a/shop", "a/web", "b/shop", "b/web", "c/shop"]);
    hub.claim(&web()).await.assert_none();
    hub.bind(&web()).await.assert_none();
    hub.sync(&web()).await.assert_none();
}

#[tokio::test]
async fn the_second_template_that_maps_to_one_member_object_is_refused_until_the_first_goes() {
    let second = deployment("second");
    let rename = override_policy("a", "/metadata/name", json!("shared"));
    let mut hub = Hub::new([web(), second.clone(), policy(&["a"]), rename]);
    let results = simulate(&hub, &[web(), second.clone()]).await.results;
    assert!(results[&ObjectId::of(&web())].errors.is_empty());
    let errors = &results[&ObjectId::of(&second)].errors;
    assert!(matches!(errors[..], [(Some(_), Error::PlacedByAnotherBinding(_))]), "{errors:?}");
    assert_eq!(hub.works(), ["a/shared"]);

    hub.delete(&web());
    let results = simulate(&hub, &[second.clone(), web()]).await.results;
    assert!(results[&ObjectId::of(&second)].errors.is_empty());
    assert_eq!(hub.manifest(&second, "a")["metadata"]["name"], "shared");
}

#[tokio::test]
async fn a_deleted_template_takes_its_works_and_its_dependencies_works_along() {
    let volumes = json!([{"name": "settings", "configMap": {"name": "settings"}}]);
    let user = patched(web(), json!({"spec": {"template": {"spec": {"volumes": volumes}}}}));
    let mut hub =
        Hub::settled([user, config_map("settings"), policy_with(&["a"], json!({"propagateDeps": true}))]).await;
    assert_eq!(hub.works(), ["a/settings", "a/web"]);

    hub.delete(&web());
    let deletions = simulate(&hub, &[web()]).await.take_deletions();
    assert_eq!(Vec::from_iter(deletions.iter().map(|deletion| deletion.preserves_copy)), [false, false]);
    assert_eq!(hub.works(), NONE);
    assert!(!hub.has_binding(&web()));
}

#[tokio::test]
async fn a_rollout_is_shown_at_its_end() {
    let strategy = rollout_strategy("careful", json!({"stages": [{"name": "all", "approval": true}]}));
    let staged = json!({"metadata": {"annotations": {"keelson.dev/rollout-strategy": "careful"}}});
    let mut hub = Hub::settled([web(), patched(policy(&["a"]), staged), strategy]).await;
    hub.edit(&web(), image("web:2"));
    simulate(&hub, &[web()]).await;
    assert_eq!(hub.image(&web(), "a"), "web:2");
}
