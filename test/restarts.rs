//! A restarted manager works from stored state alone, however its predecessor ended.

use crate::harness::*;

#[test]
fn what_changed_while_the_manager_was_down_is_caught_up() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let [edited, deleted, drifted, removed, orphaned, recreated] =
        ["edited", "deleted", "drifted", "removed", "orphaned", "recreated"].map(|name| config_map(ns, name));
    for template in [&edited, &deleted, &drifted, &removed, &orphaned, &recreated] {
        hub.propagate(template, on(&["member1"]));
    }

    fleet.stop_manager();
    hub.patch(&edited, edition(2));
    hub.delete(&deleted);
    m1.patch(&drifted, edition(7));
    m1.delete(&removed);
    hub.force_delete(&binding_of(&orphaned));
    hub.delete(&orphaned);
    hub.delete(&recreated);
    hub.create(&recreated.with(edition(2)));
    fleet.restart_manager(&[]);

    m1.until_like(&edited, edition(2));
    m1.until_like(&drifted, edition(1));
    m1.until_like(&removed, edition(1));
    m1.until_like(&recreated, edition(2));
    for template in [&deleted, &orphaned] {
        hub.until_gone(&work_of(template, "member1"));
        assert!(!m1.has(template));
    }
}

#[test]
fn a_lost_binding_or_record_rewrites_no_copy_needlessly() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let unbound = deployment(ns, "unbound", 2);
    let unrecorded = deployment(ns, "unrecorded", 2);
    hub.propagate(&unbound, on(&["member1"]));
    hub.propagate(&unrecorded, on(&["member1"]));
    let uid = m1.get(&unbound).uid();
    let version = m1.get(&unrecorded).version();

    fleet.stop_manager();
    hub.force_delete(&binding_of(&unbound));
    hub.patch_status(&work_of(&unrecorded, "member1"), json!({"conditions": null}));
    fleet.restart_manager(&[]);

    hub.until_applied(&unbound);
    hub.until_condition(&work_of(&unrecorded, "member1"), "Applied", "True");
    assert_eq!((m1.get(&unbound).uid(), m1.get(&unrecorded).version()), (uid, version));
}

#[test]
fn a_release_that_was_cut_short_leaves_the_copy_untouched() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let web = deployment(ns, "web", 2);
    let policy = hub.propagate(&web, on(&["member1"]));
    let version = m1.get(&web).version();

    // The template has lost its claim, and the binding has not.
    fleet.stop_manager();
    hub.delete(&policy);
    let annotations = json!({POLICY_NAME: null, "propagationpolicy.karmada.io/namespace": null});
    hub.patch(&web, json!({"metadata": {"labels": {POLICY_ID: null}, "annotations": annotations}}));
    fleet.restart_manager(&[]);

    hub.until_gone(&policy);
    hub.until_like(&binding_of(&web), json!({"metadata": {"labels": {POLICY_ID: null}}}));
    fleet.flush();
    assert_eq!(m1.get(&web).version(), version);
}

#[test]
fn managers_that_are_killed_in_mid_flight_converge_and_leak_nothing() {
    // Without an election, a manager need not wait for its predecessor's Lease. The low rate keeps work in flight.
    const FLAGS: &[&str] = &["--leader-elect=false", "--cluster-api-qps=30", "--cluster-api-burst=1"];
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    let templates = Vec::from_iter((0..24).map(|n| config_map(ns, &format!("number-{n}"))));
    let copies = |member: &Server| member.list(&templates[0], "").len();
    let kill_when = |what, is_due: &dyn Fn() -> bool| {
        fleet.restart_manager(FLAGS);
        eventually(what, is_due);
        fleet.kill_manager();
    };

    fleet.stop_manager();
    hub.create(&policy(ns, "all", json!({"apiVersion": "v1", "kind": "ConfigMap"}), on(BOTH)));
    templates.iter().for_each(|template| drop(hub.create(template)));
    kill_when("the first binding exists", &|| !hub.list(&binding_of(&templates[0]), "").is_empty());
    kill_when("copies are arriving", &|| copies(m1) >= 8);

    let (kept, dropped) = templates.split_at(8);
    dropped.iter().for_each(|template| hub.delete(template));
    kill_when("Works are going", &|| dropped.iter().any(|it| !hub.has(&work_of(it, "member1"))));

    fleet.restart_manager(&[]);
    kept.iter().for_each(|template| hub.until_applied(template));
    for member in [m1, m2] {
        dropped.iter().for_each(|template| hub.until_gone(&work_of(template, member.name())));
        assert_eq!(copies(member), kept.len());
    }
}
