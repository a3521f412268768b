//! Namespaces go to every member without a policy.

use crate::harness::*;

#[test]
fn a_namespace_is_edited_overridden_and_deleted_in_its_members() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let own = namespace(ns);
    hub.patch(&own, json!({"metadata": {"labels": {"team": "shop"}}}));
    hub.create(&override_policy("", ns, &own, &["member2"], plaintext("add", "/metadata/labels/site", "south")));
    m2.until_like(&own, json!({"metadata": {"labels": {"team": "shop", "site": "south"}}}));
    m1.until_like(&own, json!({"metadata": {"labels": {"team": "shop", "site": null}}}));
    assert!(!hub.has(&binding_of(&own)));

    hub.delete(&own);
    m1.until(&own, "is deleted", |copy| !copy.is_alive());
    m2.until(&own, "is deleted", |copy| !copy.is_alive());
}

#[test]
fn reserved_skipped_and_opted_out_namespaces_stay_on_the_hub() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let opt_out = json!({"namespace.karmada.io/skip-auto-propagation": "true"});
    let private = hub.create(&namespace(&format!("{ns}-private")).with_labels(opt_out));
    let skipped = hub.create(&namespace(&format!("kube-{ns}")));
    fleet.create_namespace(&format!("{ns}-public"));
    fleet.flush();

    for name in [private.name(), skipped.name(), "default", "karmada-system", "karmada-cluster", "karmada-es-member2"] {
        assert!(!hub.has(&work_of(&namespace(name), "member1")), "{name}");
        assert!(m1.get(&namespace(name)).label(MANAGED).is_null(), "{name}");
    }
}

#[test]
fn a_namespace_that_a_policy_names_survives_its_withdrawal() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let own = namespace(ns);
    let uid = m1.get(&own).uid();
    let policy = hub.create(&policy_for(&own, on(BOTH)));
    hub.until_applied(&own);

    hub.patch(&policy, move_to(&["member2"]));
    hub.until_like(&binding_of(&own), targets(&["member2"]));
    fleet.flush();
    assert!(m1.get(&own).is_alive());

    hub.patch(&own, json!({"metadata": {"labels": {"still": "followed"}}}));
    let copy = m1.until_like(&own, json!({"metadata": {"labels": {"still": "followed"}}}));
    assert_eq!((copy.is_alive(), copy.uid()), (true, uid));
}
