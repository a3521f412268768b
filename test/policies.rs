//! What a policy may reach, and what becomes of one that is invalid or asks for too much.

use crate::harness::*;

#[test]
fn a_namespaced_policy_cannot_reach_outside_its_namespace() {
    let fleet = Fleet::shared();
    let (hub, _, _, ns) = fleet.parts();
    let elsewhere = format!("{ns}-elsewhere");
    fleet.create_namespace(&elsewhere);
    let foreign = hub.create(&config_map(&elsewhere, "foreign"));
    let role = hub.create(&cluster_role(ns));

    let explicit = hub.create(&policy(ns, "explicit", selector(&foreign), on(BOTH)));
    hub.create(&policy(ns, "implicit", json!({"apiVersion": "v1", "kind": "ConfigMap"}), on(BOTH)));
    hub.create(&policy(ns, "upward", selector(&role), on(BOTH)));
    hub.until_warning(&explicit, &["resourceSelectors[0].namespace"]);
    hub.until_applied(&hub.create(&config_map(ns, "own")));
    fleet.flush();

    for outsider in [foreign, role] {
        assert_eq!(hub.get(&outsider).version(), outsider.version());
        assert!(!hub.has(&binding_of(&outsider)));
    }
}

#[test]
fn no_policy_claims_an_object_in_a_skipped_or_reserved_namespace() {
    let fleet = Fleet::shared();
    let (hub, _, _, ns) = fleet.parts();
    let skipped = ["kube-public", "karmada-system", "karmada-cluster", "karmada-es-member1"]
        .map(|skipped| hub.create(&config_map(skipped, ns)));
    hub.create(&policy("", ns, json!({"apiVersion": "v1", "kind": "ConfigMap", "name": ns}), on(BOTH)));
    hub.until_applied(&hub.create(&config_map(ns, ns)));
    fleet.flush();

    for template in skipped {
        assert_eq!(hub.get(&template).version(), template.version(), "{}", template.namespace());
        assert!(!hub.has(&binding_of(&template)), "{}", template.namespace());
    }
}

#[test]
fn flags_skip_further_apis_and_namespaces() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    fleet.restart_manager(&["--skipped-propagating-apis=apps/v1", "--skipped-propagating-namespaces=kube-.*,.*-local"]);
    let local = hub.create(&namespace(&format!("{ns}-local")));
    let skipped = [deployment(ns, "web", 1), config_map(local.name(), "settings")];
    for template in &skipped {
        hub.place(template, on(BOTH));
    }
    fleet.flush();
    assert!(!m1.has(&local));
    assert_eq!(skipped.map(|template| hub.has(&binding_of(&template))), [false, false]);
}

/// A placement that the CRD's schema allows, but that admission would refuse.
fn invalid_placement() -> Value {
    let by_colour = json!({"matchExpressions": [{"key": "colour", "operator": "In", "values": ["red"]}]});
    json!({"clusterAffinity": {"clusterNames": ["member2"], "fieldSelector": by_colour}})
}

#[test]
fn an_invalid_policy_places_nothing_until_it_is_mended() {
    let fleet = Fleet::shared();
    let (hub, _, m2, ns) = fleet.parts();
    let template = config_map(ns, "settings");
    let policy = hub.place(&template, invalid_placement());
    hub.until_warning(&policy, &["fieldSelector"]);
    fleet.flush();
    assert!(!hub.has(&binding_of(&template)));

    hub.patch(&policy, json!({"spec": {"placement": {"clusterAffinity": {"fieldSelector": null}}}}));
    m2.until_present(&template);
}

#[test]
fn an_invalid_or_unsupported_edit_gets_a_warning_and_keeps_the_last_good_copy() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let spread = on(&["member2"]).with(json!({"spreadConstraints": [{"spreadByLabel": "rack", "maxGroups": 1}]}));
    for (name, placement, field) in
        [("invalid", invalid_placement(), "fieldSelector"), ("unsupported", spread, "spreadConstraints")]
    {
        let template = config_map(ns, name);
        let policy = hub.propagate(&template, on(&["member1"]));
        let version = m1.get(&template).version();

        hub.patch(&policy, json!({"spec": {"placement": placement}}));
        hub.until_warning(&policy, &[field]);
        fleet.flush();
        assert_eq!((m1.get(&template).version(), m2.has(&template)), (version, false), "{name}");
    }
}

#[test]
fn an_unsupported_field_that_does_not_affect_placement_only_gets_a_warning() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let template = hub.create(&config_map(ns, "settings"));
    let priority = json!({"priorityClassSource": "KubePriorityClass", "priorityClassName": "high"});
    let policy = hub.create(&policy_for(&template, on(&["member1"])).with_spec(json!({"schedulePriority": priority})));
    hub.until_warning(&policy, &["schedulePriority", "PriorityBasedScheduling"]);
    m1.until_present(&template);
}

#[test]
fn a_policy_follows_a_kind_that_is_installed_removed_and_installed_again() {
    // Another test's plan would fail if the kind went between its discovery and its list.
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let spec = json!({"emptyMap": {}, "emptyList": [], "beyondFloats": i64::MAX, "ratio": 0.1});
    let gadget = object(&format!("{ns}.example.com/v1"), "Gadget", ns, "first").with_spec(spec.clone());
    let any_gadget = json!({"apiVersion": gadget["apiVersion"], "kind": "Gadget"});
    hub.create(&policy(ns, "gadgets", any_gadget, on(&["member1"])));
    fleet.enable_api(m1, &gadget);

    hub.install(&crd_of(&gadget));
    hub.create(&gadget);
    assert_eq!(m1.until_present(&gadget)["spec"], spec);

    hub.delete(&crd_of(&gadget));
    hub.until_gone(&crd_of(&gadget));
    hub.install(&crd_of(&gadget));
    m1.until_present(&hub.create(&gadget.with(json!({"metadata": {"name": "second"}}))));
}
