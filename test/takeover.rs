//! Handing a hub back to Karmada.

use crate::harness::*;

#[test]
fn handback_lists_what_karmada_would_do_until_it_is_put_right() {
    let fleet = Fleet::exclusive();
    let (hub, _, _, ns) = fleet.parts();
    let handback = |accepted: &str| keelson(&["handback", "--kubeconfig", hub.kubeconfig(), "--accept", accepted]);
    let lazy = hub.create(&config_map(ns, "lazy"));
    let settings = config_map(ns, "settings");
    let typo = move_to(&["membr1"]);
    let policy = hub.propagate(&settings, on(&["member1"]));
    handback("cluster-crd").succeeds();

    hub.patch(&policy, typo);
    hub.until_condition(&binding_of(&settings), "Scheduled", "False");
    hub.create(&policy_for(&lazy, on(&["member1"])).with_spec(json!({"activationPreference": "Lazy"})));
    hub.until(&lazy, "is claimed", |lazy| !lazy.label(POLICY_ID).is_null());
    let outcome = handback("finished-job");
    assert_eq!((outcome.code, &*outcome.stderr), (Some(1), ""));
    let binding = format!("ResourceBinding {ns}/settings-configmap: it has copies in member1");
    for said in ["no-cluster-fits: ", &binding, "lazy-policy: ", &format!("ConfigMap {ns}/lazy: "), "Cluster member1: "]
    {
        assert!(outcome.stdout.contains(said), "{said}: {outcome:?}");
    }

    hub.patch(&policy, move_to(&["member1"]));
    hub.patch(&lazy, edition(2));
    hub.until_condition(&binding_of(&settings), "Scheduled", "True");
    hub.until_applied(&lazy);
    handback("cluster-crd").succeeds();
}

#[test]
fn handback_does_not_mistake_an_unreadable_hub_for_a_finding() {
    keelson(&["handback", "--kubeconfig", "/nonexistent/hub.yaml"]).fails_with(2, &["/nonexistent/hub.yaml"]);
}
