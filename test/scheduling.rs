//! Which clusters get a copy, and with how many replicas.

use crate::harness::*;

#[test]
fn affinity_selects_by_label_field_and_exclusion_and_follows_the_clusters() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    hub.patch(&cluster("member1"), json!({"metadata": {"labels": {"tier": "gold"}}, "spec": {"region": "north"}}));
    hub.patch(&cluster("member2"), json!({"spec": {"region": "south"}}));
    let region = |operator| json!({"matchExpressions": [{"key": "region", "operator": operator, "values": ["south"]}]});
    for (name, affinity, expected) in [
        ("label", json!({"labelSelector": {"matchLabels": {"tier": "gold"}}}), "member1"),
        ("field-in", json!({"fieldSelector": region("In")}), "member2"),
        ("field-not-in", json!({"fieldSelector": region("NotIn")}), "member1"),
        ("exclusion", json!({"clusterNames": BOTH, "exclude": ["member1"]}), "member2"),
    ] {
        let template = config_map(ns, name);
        hub.propagate(&template, json!({"clusterAffinity": affinity}));
        hub.until_like(&binding_of(&template), targets(&[expected]));
    }

    hub.patch(&cluster("member2"), json!({"metadata": {"labels": {"tier": "gold"}}}));
    m2.until_present(&config_map(ns, "label"));
    hub.patch(&cluster("member1"), json!({"metadata": {"labels": {"tier": "tin"}}}));
    m1.until_gone(&config_map(ns, "label"));
}

#[test]
fn a_cluster_becomes_a_target_once_it_serves_the_kind() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let gadget = object(&format!("{ns}.example.com/v1"), "Gadget", ns, "gadget");
    hub.install(&crd_of(&gadget));
    hub.place(&gadget, on(BOTH));
    hub.until_condition_says(&binding_of(&gadget), "Scheduled", "False", &["Gadget"]);

    fleet.enable_api(m2, &gadget);
    m2.until_present(&gadget);
    assert!(hub.get(&binding_of(&gadget)).resembles(&targets(&["member2"])));

    fleet.enable_api(m1, &gadget);
    m1.until_present(&gadget);
}

#[test]
fn a_taint_bars_newcomers_that_do_not_tolerate_it_and_evicts_nothing() {
    let fleet = Fleet::exclusive();
    let (hub, _, m2, ns) = fleet.parts();
    let [resident, barred, tolerant] = ["resident", "barred", "tolerant"].map(|name| config_map(ns, name));
    hub.propagate(&resident, on(BOTH));
    let taint = json!({"key": "repairs", "value": "disks", "effect": "NoSchedule"});
    hub.patch(&cluster("member2"), json!({"spec": {"taints": [taint]}}));
    fleet.flush_to(&["member1"]);

    hub.propagate(&barred, on(BOTH));
    hub.propagate(&tolerant, on(BOTH).with(json!({"clusterTolerations": [taint]})));
    assert_eq!([&resident, &barred, &tolerant].map(|template| m2.has(template)), [true, false, true]);

    hub.patch(&cluster("member2"), json!({"spec": {"taints": null}}));
    m2.until_present(&barred);
}

#[test]
fn weights_divide_the_replicas_at_any_size() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let web = deployment(ns, "web", 1);
    hub.place(&web, weighted(&[("member1", 1), ("member2", 2)]));
    for (total, first, second) in [(12, 4, 8), (5, 2, 3), (i32::MAX, 715_827_882, 1_431_655_765)] {
        hub.patch(&web, replicas(total));
        m1.until_like(&web, replicas(first));
        m2.until_like(&web, replicas(second));
    }

    hub.patch(&web, replicas(1));
    m2.until_like(&web, replicas(1));
    m1.until_gone(&web);
}

#[test]
fn a_new_placement_moves_the_copy() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let web = deployment(ns, "web", 3);
    let policy = hub.propagate(&web, on(&["member1"]));
    hub.patch(&policy, move_to(&["member2"]));
    m2.until_like(&web, replicas(3));
    hub.until_gone(&work_of(&web, "member1"));
    assert!(!m1.has(&web));
}

#[test]
fn copies_stay_when_no_cluster_fits_any_more() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let template = config_map(ns, "settings");
    let policy = hub.propagate(&template, on(&["member1"]));
    let uid = m1.get(&template).uid();

    hub.patch(&policy, move_to(&["mebmer1"]));
    let scheduled = hub.until_condition_says(&binding_of(&template), "Scheduled", "False", &["mebmer1"]);
    assert_eq!(scheduled["reason"], "NoClusterFit");
    hub.until_warning(&template, &["mebmer1"]);
    hub.patch(&template, edition(2));
    m1.until_like(&template, edition(2));

    hub.patch(&policy, move_to(&["member1"]));
    hub.until_condition(&binding_of(&template), "Scheduled", "True");
    assert_eq!(m1.get(&template).uid(), uid);
}

#[test]
fn a_withdrawal_is_held_while_the_same_edit_names_an_unknown_cluster() {
    let fleet = Fleet::exclusive();
    let (hub, _, m2, ns) = fleet.parts();
    let template = config_map(ns, "settings");
    let policy = hub.propagate(&template, on(BOTH));
    let uid = m2.get(&template).uid();

    hub.patch(&policy, move_to(&["member1", "mebmer2"]));
    hub.until_warning(&template, &["mebmer2"]);
    fleet.restart_manager(&[]);
    fleet.flush();
    assert_eq!(m2.get(&template).uid(), uid);

    hub.patch(&policy, move_to(&["member1"]));
    m2.until_gone(&template);
}

#[test]
fn the_withdraw_flag_takes_a_mistyped_placement_at_its_word() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    fleet.restart_manager(&["--when-no-cluster-fits=withdraw"]);
    let template = config_map(ns, "settings");
    let policy = hub.propagate(&template, on(BOTH));

    hub.patch(&policy, move_to(&["member1", "mebmer2"]));
    m2.until_gone(&template);
    assert!(m1.has(&template));

    hub.patch(&policy, move_to(&["mebmer1"]));
    m1.until_gone(&template);
    assert_eq!(hub.until_condition(&binding_of(&template), "Scheduled", "False")["reason"], "NoClusterFit");
}

#[test]
fn a_binding_that_names_another_scheduler_is_left_to_it() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let template = hub.create(&config_map(ns, "settings"));
    hub.create(&policy_for(&template, on(BOTH)).with_spec(json!({"schedulerName": "bespoke"})));
    let binding = hub.until_like(&binding_of(&template), json!({"spec": {"schedulerName": "bespoke"}}));
    fleet.flush();
    assert!(hub.get(&binding).resembles(&targets(&[])));

    hub.patch(&binding, targets(&["member2"]));
    hub.patch(&template, edition(2));
    m2.until_like(&template, edition(2));
    assert!(!m1.has(&template));
    assert!(hub.get(&binding).condition("Scheduled").is_null());
}
