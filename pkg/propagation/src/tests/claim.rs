use keelson_core::{
    object::{ObjectId, meta},
    policy::claim::Claim,
};
use keelson_state::Settings;
use serde_json::{Value, json};

use super::{hub::Hub, objects::*};
use crate::{claim::claim, skipped};

fn owner(hub: &Hub) -> Option<String> {
    Claim::read(&meta::of(&hub.template(&web()))).map(|claim| claim.name)
}

fn rival(name: &str, spec: Value) -> Value {
    patched(policy_with(&["b"], spec), named(name))
}

fn by_name() -> Value {
    json!({"resourceSelectors": [{"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}]})
}

#[tokio::test]
async fn the_best_policy_marks_the_template_once() {
    let cluster_wide = json!({"kind": "ClusterPropagationPolicy", "metadata": {"namespace": null}});
    let elsewhere = json!({"metadata": {"namespace": "other"}});
    let cases = [
        ("a higher priority", rival("rival", json!({"priority": 1})), "rival"),
        ("a selector by name", rival("rival", by_name()), "rival"),
        ("a smaller name", rival("first", json!({})), "first"),
        ("a greater name", rival("rival", json!({})), "main"),
        ("cluster scope", patched(rival("first", json!({"priority": 1})), cluster_wide), "main"),
        ("another namespace", patched(rival("first", json!({"priority": 1})), elsewhere), "main"),
    ];
    for (case, rival, winner) in cases {
        let hub = Hub::new([web(), policy(&["a"]), rival]);
        assert_eq!(hub.claim(&web()).await.writes, ["mark template"], "{case}");
        assert_eq!(owner(&hub).as_deref(), Some(winner), "{case}");
        hub.claim(&web()).await.assert_none();
    }
}

#[test]
fn a_policy_that_loses_is_told_which_one_won() {
    let hub = Hub::new([web(), policy(&["a"]), rival("rival", json!({"priority": 1}))]);
    let (claimed, _) = claim(&hub.view, &ObjectId::of(&web())).unwrap().unwrap();
    let told = claimed.outranked.iter().map(|it| (it.loser.name(), it.winner.name(), it.event.reason));
    assert_eq!(Vec::from_iter(told), [("main", "rival", "Outranked")]);
}

#[tokio::test]
async fn a_claim_holds_against_a_better_policy_unless_that_may_preempt() {
    for (preemption, gate, winner) in [("Never", true, "main"), ("Always", false, "main"), ("Always", true, "rival")] {
        let mut hub = Hub::with_settings(Settings { preemption: gate, ..Default::default() }, [web(), policy(&["a"])]);
        hub.bind(&web()).await;
        hub.create(rival("rival", patched(by_name(), json!({"priority": 1, "preemption": preemption}))));
        let effects = hub.claim(&web()).await;
        assert_eq!(owner(&hub).as_deref(), Some(winner), "{preemption} {gate}");
        assert_eq!(effects.warnings.contains(&"AlreadyClaimed"), winner == "main", "{effects:?}");
        assert_eq!(effects.events.contains(&"PreemptPolicySucceed"), winner == "rival", "{effects:?}");
    }
}

#[tokio::test]
async fn a_template_is_matched_anew_when_its_policy_is_deleted() {
    for (others, successor) in [(vec![], None), (vec![rival("rival", json!({}))], Some("rival"))] {
        let mut hub = Hub::settled([web(), policy(&["a"])].into_iter().chain(others)).await;
        hub.delete(&policy(&[]));
        assert_eq!(hub.claim(&web()).await.writes, ["mark template"]);
        assert_eq!(owner(&hub).as_deref(), successor);
        hub.claim(&web()).await.assert_none();
    }
}

#[tokio::test]
async fn a_policy_claims_nothing_until_its_dependent_overrides_exist() {
    let mut hub = Hub::new([web(), policy_with(&["a"], json!({"dependentOverrides": ["edit"]}))]);
    assert_eq!(hub.claim(&web()).await.warnings, ["ApplyPolicyFailed"]);
    assert_eq!(owner(&hub), None);

    hub.create(override_policy("a", "/spec/replicas", json!(1)));
    hub.claim(&web()).await;
    assert_eq!(owner(&hub).as_deref(), Some("main"));
}

#[tokio::test]
async fn nothing_is_claimed_that_may_not_be_propagated() {
    let in_kube_system = |object| patched(object, json!({"metadata": {"namespace": "kube-system"}}));
    let invalid = policy_with(&["a"], json!({"preemption": "Always"}));
    let cases = [
        vec![web()],
        vec![web(), invalid],
        vec![patched(web(), being_deleted()), policy(&["a"])],
        vec![web(), policy(&["a"]), patched(namespace("shop"), being_deleted())],
        vec![in_kube_system(web()), in_kube_system(policy(&["a"]))],
    ];
    for objects in cases {
        Hub::new(objects.clone()).claim(&objects[0]).await.assert_none();
    }
}

#[tokio::test]
async fn a_template_in_a_skipped_namespace_is_reported_if_a_policy_was_meant_for_it() {
    let selecting = |name: &str| {
        let selectors = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": name}]);
        let cluster_wide = json!({"kind": "ClusterPropagationPolicy", "metadata": {"namespace": null}});
        patched(policy_with(&["a"], json!({"resourceSelectors": selectors})), cluster_wide)
    };
    for (home, name, selected, warnings) in [
        ("kube-system", "addon", "addon", 2),
        ("kube-system", "addon", "", 2),
        ("kube-system", "addon", "other", 0),
        ("kube-system", "kube-root-ca.crt", "", 0),
        ("karmada-system", "addon", "addon", 2),
        ("karmada-system", "addon", "", 0),
        ("default", "addon", "addon", 0),
    ] {
        let template = patched(config_map(name), json!({"metadata": {"namespace": home}}));
        let hub = Hub::new([namespace(home), template.clone(), selecting(selected)]);
        let events = skipped::warnings(&hub.view, &ObjectId::of(&template)).unwrap();
        assert_eq!(events.len(), warnings, "{home}/{name} by {selected:?}");
        assert!(events.iter().all(|event| event.message.contains(home)));
    }
}
