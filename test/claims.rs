//! Which policy a template belongs to, and what happens when that changes.

use crate::harness::*;

fn claimed_by(policy: &str) -> Value {
    json!({"metadata": {"annotations": {POLICY_NAME: policy}}})
}

fn unclaimed() -> Value {
    json!({"metadata": {"labels": {POLICY_ID: null}, "annotations": {POLICY_NAME: null}}})
}

fn labelled(ns: &str, tier: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "namespace": ns, "labelSelector": {"matchLabels": {"tier": tier}}})
}

#[test]
fn the_best_policy_claims_a_new_template() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let [urgent, named, tied, local] =
        ["urgent", "named", "tied", "local"].map(|name| config_map(ns, name).with_labels(json!({"tier": name})));
    let loses = on(&["member1"]);
    let wins = on(&["member2"]);
    for policy in [
        policy(ns, "urgent-a", selector(&urgent), loses.clone()),
        policy(ns, "urgent-z", labelled(ns, "urgent"), wins.clone()).with_spec(json!({"priority": 1})),
        policy(ns, "named-a", labelled(ns, "named"), loses.clone()),
        policy(ns, "named-z", selector(&named), wins.clone()),
        policy(ns, "tied-z", selector(&tied), loses.clone()),
        policy(ns, "tied-a", selector(&tied), wins.clone()),
        policy("", ns, selector(&local), loses).with_spec(json!({"priority": 100})),
        policy(ns, "local-z", labelled(ns, "local"), wins),
    ] {
        hub.create(&policy);
    }
    fleet.flush();

    for (template, winner) in [(urgent, "urgent-z"), (named, "named-z"), (tied, "tied-a"), (local, "local-z")] {
        hub.create(&template);
        m2.until_like(&template, claimed_by(winner));
        assert!(!m1.has(&template));
    }
}

#[test]
fn a_template_waits_for_a_policy_and_an_empty_placement_means_every_cluster() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let template = hub.create(&config_map(ns, "early"));
    fleet.flush();
    assert_eq!(hub.get(&template).version(), template.version());
    assert!(!hub.has(&binding_of(&template)));

    hub.create(&policy_for(&template, json!({})));
    m1.until_present(&template);
    m2.until_present(&template);
}

#[test]
fn a_claim_sticks_against_a_better_policy_while_preemption_is_gated_off() {
    let fleet = Fleet::shared();
    let (hub, _, m2, ns) = fleet.parts();
    let template = config_map(ns, "first");
    hub.propagate(&template, on(&["member1"]));

    let rival = policy(ns, "rival", selector(&template), on(&["member2"]));
    hub.create(&rival.with_spec(json!({"priority": 9, "preemption": "Always"})));
    hub.until_warning(&rival, &["first", "claimed first"]);
    hub.patch(&template, edition(2));
    fleet.m1.until_like(&template, edition(2).with(claimed_by("first")));
    assert!(!m2.has(&template));
}

#[test]
fn preemption_needs_the_gate_the_field_and_a_higher_priority() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    fleet.restart_manager(&["--feature-gates=PropagationPolicyPreemption=true"]);
    let template = config_map(ns, "holder");
    let holder = hub.propagate(&template, on(&["member1"]));
    let rival = hub.create(&policy(ns, "rival", selector(&template), on(&["member2"])));

    for spec in [json!({"priority": 5, "preemption": "Never"}), json!({"priority": 0, "preemption": "Always"})] {
        hub.patch(&rival, json!({"spec": spec}));
        fleet.flush();
        assert_eq!(hub.get(&template).annotation(POLICY_NAME), "holder", "{spec}");
    }

    hub.patch(&holder, json!({"spec": {"priority": -1}}));
    m2.until_like(&template, claimed_by("rival"));
    m1.until_gone(&template);
    hub.until_event(&template, json!({"reason": "PreemptPolicySucceed"}), &[]);
}

#[test]
fn a_template_edited_out_of_the_selector_is_released_and_matched_anew() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    hub.create(&policy(ns, "gold", labelled(ns, "gold"), on(&["member1"])));
    hub.create(&policy(ns, "silver", labelled(ns, "silver"), on(&["member2"])));
    let template = hub.create(&config_map(ns, "mover").with_labels(json!({"tier": "gold"})));
    let uid = m1.until_present(&template).uid();

    hub.patch(&template, json!({"metadata": {"labels": {"tier": "none"}}}));
    hub.until_like(&template, unclaimed());
    fleet.flush();
    assert_eq!(m1.get(&template).uid(), uid);

    hub.patch(&template, json!({"metadata": {"labels": {"tier": "silver"}}}));
    m2.until_like(&template, claimed_by("silver"));
    m1.until_gone(&template);
}

#[test]
fn deleting_a_policy_releases_the_claim_and_leaves_the_copy_untouched() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let web = deployment(ns, "web", 2);
    let policy = hub.propagate(&web, on(&["member1"]));
    let version = m1.get(&web).version();

    hub.delete(&policy);
    hub.until_gone(&policy);
    hub.until_warning(&policy, &["keep running"]);
    hub.until_like(&web, unclaimed());
    hub.until_like(&binding_of(&web), unclaimed().with(targets(&["member1"])));
    fleet.flush();
    assert!(hub.get(&web).resembles(&unclaimed()) && hub.get(&binding_of(&web)).resembles(&unclaimed()));
    assert_eq!(m1.get(&web).version(), version);
}

#[test]
fn a_hand_over_between_policies_keeps_the_binding_the_work_and_the_copy() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let web = deployment(ns, "web", 2);
    let old = hub.propagate(&web, on(&["member1"]));
    let uids = || [hub.get(&binding_of(&web)), hub.get(&work_of(&web, "member1")), m1.get(&web)].map(|it| it.uid());
    let before = uids();

    hub.create(&policy(ns, "heir", selector(&web), on(BOTH)));
    hub.delete(&old);
    m1.until_like(&web, claimed_by("heir"));
    m2.until_like(&web, claimed_by("heir"));
    assert_eq!(uids(), before);
}

#[test]
fn two_policies_with_one_id_keep_their_own_templates() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let left = config_map(ns, "left");
    let right = config_map(ns, "right");
    let id = json!({POLICY_ID: ns});
    let original = hub.create(&policy_for(&left, on(&["member1"])).with_labels(id.clone()));
    hub.create(&policy_for(&right, on(&["member2"])).with_labels(id));
    m1.until_present(&hub.create(&left));
    m2.until_present(&hub.create(&right));
    let version = hub.get(&right).version();

    hub.delete(&original);
    hub.until_like(&left, unclaimed());
    fleet.flush();
    assert_eq!(hub.get(&right).version(), version);
}

fn lazy_policy_for(template: &Value) -> Value {
    policy_for(template, on(&["member1"])).with_spec(json!({"activationPreference": "Lazy"}))
}

#[test]
fn a_lazy_policy_places_a_newer_template_but_its_edits_wait_for_the_templates() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let template = config_map(ns, "newer");
    let policy = hub.create(&lazy_policy_for(&template));
    hub.create(&template);
    m1.until_present(&template);

    hub.patch(&policy, move_to(&["member2"]));
    fleet.flush();
    assert_eq!((m1.has(&template), m2.has(&template)), (true, false));

    hub.patch(&template, edition(2));
    m2.until_like(&template, edition(2));
    m1.until_gone(&template);
}

#[test]
fn a_lazy_policy_claims_an_older_template_and_places_it_at_its_next_edit() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let template = hub.create(&config_map(ns, "older"));
    hub.create(&lazy_policy_for(&template));
    hub.until_like(&template, claimed_by("older"));
    fleet.flush();
    assert!(!hub.has(&binding_of(&template)));

    hub.patch(&template, edition(2));
    m1.until_like(&template, edition(2));
}

#[test]
fn a_restart_wakes_no_lazy_policy_and_misses_no_edit() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    let [bound, bound_edited, waiting, waiting_edited] =
        ["bound", "bound-edited", "waiting", "waiting-edited"].map(|name| config_map(ns, name));
    for template in [&bound, &bound_edited] {
        let policy = hub.create(&lazy_policy_for(template));
        m1.until_present(&hub.create(template));
        hub.patch(&policy, move_to(&["member2"]));
    }
    for template in [&waiting, &waiting_edited] {
        hub.create(template);
        hub.create(&lazy_policy_for(template));
        hub.until_like(template, claimed_by(template.name()));
    }

    fleet.stop_manager();
    hub.patch(&bound_edited, edition(2));
    hub.patch(&waiting_edited, edition(2));
    fleet.restart_manager(&[]);

    m2.until_like(&bound_edited, edition(2));
    m1.until_like(&waiting_edited, edition(2));
    fleet.flush();
    assert_eq!((m1.has(&bound), m2.has(&bound), hub.has(&binding_of(&waiting))), (true, false, false));
}

#[test]
fn nothing_is_placed_before_its_dependent_overrides_exist() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let web = deployment(ns, "web", 9);
    hub.create(&policy_for(&web, on(&["member1"])).with_spec(json!({"dependentOverrides": ["shrink"]})));
    hub.create(&web);
    hub.until_warning(&web, &["shrink"]);
    fleet.flush();
    assert!(!m1.has(&web));

    hub.create(&override_policy(ns, "shrink", &web, &["member1"], plaintext("replace", "/spec/replicas", 1)));
    let copy = m1.until_like(&web, replicas(1));
    assert_eq!(copy["metadata"]["generation"], 1, "it arrived without its override first");
}
