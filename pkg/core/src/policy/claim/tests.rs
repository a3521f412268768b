use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::keys::annotation;
use serde_json::{Value, json};

use super::*;
use crate::object::meta::MetaExt;

fn settings() -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"a": "1"},
           "metadata": {"namespace": "shop", "name": "settings", "labels": {"app": "web"}}})
}

/// `name` is `namespace/name`, or bare for a cluster-scoped policy. `spec` is merged over a selector by name.
fn policy(name: &str, spec: Value) -> Policy {
    let (namespace, name) = name.split_once('/').map_or((None, name), |(namespace, name)| (Some(namespace), name));
    let mut stored = json!({
        "metadata": {"namespace": namespace, "name": name, "uid": format!("uid-{name}"), "generation": 1, "resourceVersion": "100"},
        "spec": {"resourceSelectors": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "settings"}]},
    });
    json_patch::merge(&mut stored["spec"], &spec);
    Policy::new(serde_json::from_value(stored).unwrap())
}

fn selecting(selector: Value) -> Value {
    let mut base = json!({"apiVersion": "v1", "kind": "ConfigMap"});
    json_patch::merge(&mut base, &selector);
    json!({"resourceSelectors": [base]})
}

fn outcome(claim: Option<&Claim>, candidates: &[&Policy], preemption: bool) -> String {
    match choose(&Selectable::of(&settings()), claim, candidates, preemption) {
        ClaimChoice::Unclaimed => "unclaimed".into(),
        ClaimChoice::Keep(policy) => format!("keep {}", policy.claim.name),
        ClaimChoice::Take(policy) => format!("take {}", policy.claim.name),
        ClaimChoice::Preempt { winner, .. } => format!("preempt {}", winner.claim.name),
    }
}

#[test]
fn scope_then_priority_then_specificity_then_name_decide() {
    let by_labels = selecting(json!({"labelSelector": {"matchLabels": {"app": "web"}}}));
    let mut high = selecting(json!({}));
    high["priority"] = json!(1);
    let best_first = [
        policy("shop/z-high", high),
        policy("shop/x-name", json!({})),
        policy("shop/y-name", json!({})),
        policy("shop/b-labels", by_labels),
        policy("shop/a-all", selecting(json!({}))),
        policy("a-cluster", json!({"priority": 99})),
    ];
    for (start, best) in best_first.iter().enumerate() {
        let mut rest: Vec<_> = best_first[start..].iter().collect();
        assert_eq!(outcome(None, &rest, false), format!("take {}", best.claim.name));
        rest.reverse();
        assert_eq!(outcome(None, &rest, false), format!("take {}", best.claim.name));
    }
}

#[test]
fn a_claim_yields_only_to_a_higher_preemptor_behind_the_gate() {
    let always = |name, priority| policy(name, json!({"priority": priority, "preemption": "Always"}));
    let local = policy("shop/holder", json!({"priority": 5}));
    let global = policy("holder", json!({"priority": 5}));
    for (holder, rival, gate, expected) in [
        (&local, policy("shop/rival", json!({"priority": 9})), true, "keep holder"),
        (&local, always("shop/rival", 9), false, "keep holder"),
        (&local, always("shop/rival", 5), true, "keep holder"),
        (&local, always("shop/rival", 6), true, "preempt rival"),
        (&local, always("rival", 9), true, "keep holder"),
        (&global, always("shop/rival", -1), true, "preempt rival"),
    ] {
        assert_eq!(outcome(Some(&holder.claim), &[holder, &rival], gate), expected);
    }
}

#[test]
fn a_claim_ends_with_its_policy_or_its_selector() {
    let other = policy("shop/other", json!({}));
    let narrowed = policy("shop/holder", selecting(json!({"name": "else"})));
    assert_eq!(outcome(Some(&narrowed.claim), &[&narrowed], false), "unclaimed");
    assert_eq!(outcome(Some(&narrowed.claim), &[&other], false), "take other");
    let copied = Claim { name: "gone".into(), ..other.claim.clone() };
    assert_eq!(outcome(Some(&copied), &[&other], false), "take other");
}

#[test]
fn an_invalid_policy_takes_nothing_and_drops_nothing_within_its_namespace() {
    let invalid = policy("shop/bad", selecting(json!({"namespace": "elsewhere"})));
    assert_eq!(outcome(None, &[&invalid], false), "unclaimed");
    assert_eq!(outcome(Some(&invalid.claim), &[&invalid], false), "keep bad");
    let intruder = policy("elsewhere/bad", selecting(json!({"namespace": "shop"})));
    assert_eq!(outcome(Some(&intruder.claim), &[&intruder], false), "unclaimed");
}

#[test]
fn the_fingerprint_is_pinned_and_ignores_bookkeeping() {
    let edited = |patch: Value| {
        let mut template = settings();
        json_patch::merge(&mut template, &patch);
        fingerprint(&template)
    };
    let original = edited(json!({}));
    assert_eq!(original, "d0525fc1ce98a42b");
    let marks = json!({annotation::POLICY_NAME: "web", annotation::FINGERPRINT: "x"});
    assert_eq!(edited(json!({"status": {"a": 1}, "metadata": {"generation": 7, "annotations": marks}})), original);
    assert_ne!(edited(json!({"data": {"a": "2"}})), original);
    assert_ne!(edited(json!({"metadata": {"labels": {"app": "db"}}})), original);
}

#[test]
fn a_lazy_policy_waits_for_an_edit_that_came_after_it() {
    let lazy = policy("shop/lazy", json!({"activationPreference": "Lazy"}));
    let at = |version: &str| ObjectMeta { resource_version: Some(version.into()), ..Default::default() };
    for (version, is_newer) in [("99", false), ("101", true)] {
        let first = activation(&lazy, &at(version), "f1", None);
        assert_eq!(first.is_active, is_newer);
        // The claim moves the version, and a restart may follow.
        let mut claimed = at("200");
        Claim::write(Some(&lazy.claim), &mut claimed);
        assert!(!activation(&lazy, &claimed, "f1", None).is_active, "Karmada's claim has no note");
        claimed.set_annotation(annotation::FINGERPRINT, first.fingerprint_annotation.as_deref());
        assert_eq!(activation(&lazy, &claimed, "f1", None), first);
        assert!(activation(&lazy, &claimed, "f2", None).is_active);
    }
    let mut binding = ObjectMeta::default();
    assert!(!activation(&lazy, &at("200"), "f1", Some(&binding)).is_active);
    binding.set_annotation(annotation::FINGERPRINT, Some("f1"));
    assert!(!activation(&lazy, &at("200"), "f1", Some(&binding)).is_active);
    assert!(activation(&lazy, &at("200"), "f2", Some(&binding)).is_active);
}

#[test]
fn stamping_a_lazy_policy_does_not_make_it_newer() {
    let mut lazy = policy("shop/lazy", json!({"activationPreference": "Lazy"}));
    let meta = &mut lazy.stored.metadata;
    meta.set_annotation(annotation::AUTHORED_VERSION, Some(&authored_version(meta)));
    meta.resource_version = Some("102".into());
    let template = ObjectMeta { resource_version: Some("101".into()), ..Default::default() };
    assert!(activation(&lazy, &template, "f1", None).is_active);
    lazy.stored.metadata.generation = Some(2);
    assert!(!activation(&lazy, &template, "f1", None).is_active);
}
