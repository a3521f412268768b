//! `propagateDeps`: what a workload needs goes wherever it goes.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::harness::*;

/// A Deployment that needs these ConfigMaps.
fn user_of(ns: &str, name: &str, needed: &[&str]) -> Value {
    let mut user = deployment(ns, name, 2);
    let references: Value = needed.iter().map(|name| json!({"configMapRef": {"name": name}})).collect();
    user["spec"]["template"]["spec"]["containers"][0]["envFrom"] = references;
    user
}

/// Places a workload with `propagateDeps`, and returns the policy.
fn place_with_needs(hub: &Server, user: &Value, clusters: &[&str]) -> Value {
    let policy = hub.create(&policy_for(user, on(clusters)).with_spec(json!({"propagateDeps": true})));
    hub.create(user);
    policy
}

#[test]
fn a_dependency_is_shared_may_come_late_and_leaves_with_its_last_user() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    let one = user_of(ns, "one", &["settings"]);
    let two = user_of(ns, "two", &["settings"]);
    place_with_needs(hub, &one, &["member1"]);
    let second = place_with_needs(hub, &two, BOTH);
    hub.until_applied(&one);
    hub.until_applied(&two);

    hub.create(&settings);
    let uid = m1.until_present(&settings).uid();
    hub.patch(&settings, edition(2));
    m2.until_like(&settings, edition(2));
    assert_eq!(hub.get(&binding_of(&settings))["spec"]["requiredBy"].items().len(), 2);

    hub.patch(&second, json!({"spec": {"propagateDeps": false}}));
    hub.until(&work_of(&settings, "member2"), "waits for its user", |work| {
        work.annotation("keelson.dev/removal").text().contains("two still names it")
    });
    hub.patch(&two, json!({"spec": user_of(ns, "two", &[])["spec"]}));
    m2.until_gone(&settings);
    assert_eq!(m1.get(&settings).uid(), uid);
    hub.delete(&one);
    m1.until_gone(&settings);
    assert!(hub.has(&settings) && m1.has(&two));
}

#[test]
fn a_dependency_with_its_own_policy_is_wherever_either_wants_it() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    let web = user_of(ns, "web", &["settings"]);
    hub.propagate(&settings, on(&["member2"]));
    let uid = m2.get(&settings).uid();
    place_with_needs(hub, &web, BOTH);
    m1.until_present(&settings);

    hub.patch(&web, json!({"spec": user_of(ns, "web", &[])["spec"]}));
    m1.until_gone(&settings);
    assert_eq!(m2.get(&settings).uid(), uid);
}

#[test]
fn a_dependency_is_applied_before_its_user() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    let web = user_of(ns, "web", &["settings"]);
    let order = Arc::new(Mutex::new(Vec::new()));
    let seen = order.clone();
    let order_recorder = Webhook::serve(move |request| {
        seen.lock().push((request["dryRun"] == true, request["kind"]["kind"].text().to_owned()));
        json!({"allowed": true})
    });
    for (webhook_type, object) in [("Validating", &settings), ("Mutating", &web)] {
        m1.create(&admission(webhook_type, object, order_recorder.client_config()));
        eventually("the webhook is called", || {
            m1.preview(object).is_ok() && order.lock().contains(&(true, object["kind"].text().into()))
        });
    }

    hub.create(&settings);
    // A dependency that the manager has yet to see is not waited for.
    fleet.flush();
    place_with_needs(hub, &web, &["member1"]);
    hub.until_applied(&web);
    let written: Vec<String> =
        order.lock().iter().filter(|(is_dry, _)| !is_dry).map(|(_, kind)| kind.clone()).collect();
    assert_eq!(written, ["ConfigMap", "Deployment"]);
}

#[test]
fn a_copy_that_is_kept_keeps_its_dependencies() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let settings = hub.create(&config_map(ns, "settings"));
    let web = user_of(ns, "web", &["settings"]);
    let broken = hub.create(&override_policy(ns, "broken", &web, &["member2"], plaintext("replace", "/no/such", 1)));
    let policy = place_with_needs(hub, &web, &["member1"]);
    hub.until_applied(&web);

    hub.patch(&policy, move_to(&["member2"]));
    m2.until_present(&settings);
    fleet.flush();
    assert!(m1.has(&web) && m1.has(&settings) && !m2.has(&web));

    hub.delete(&broken);
    m2.until_present(&web);
    m1.until_gone(&settings);
    assert!(!m1.has(&web));
}

#[test]
fn events_are_where_and_as_karmadas_clients_expect_them() {
    let fleet = Fleet::exclusive();
    let (hub, _, _, ns) = fleet.parts();
    // A new manager has its whole budget of Normal events.
    fleet.restart_manager(&[]);
    let settings = hub.create(&config_map(ns, "settings"));
    let one = user_of(ns, "one", &["settings"]);
    place_with_needs(hub, &one, &["member1"]);
    hub.until_event(&binding_of(&one), json!({"reason": "SyncScheduleResultToDependenciesSucceed"}), &["settings"]);
    let dispatching = json!({"reason": "WorkDispatching", "message": "Work is being dispatched to member clusters."});
    hub.until_event(&work_of(&one, "member1"), dispatching, &[]);

    let second = place_with_needs(hub, &user_of(ns, "two", &["settings"]), &["member1"]);
    hub.patch(&second, json!({"spec": {"conflictResolution": "Overwrite"}}));
    hub.until_warning(&binding_of(&settings), &["ConflictResolution conflicted (Overwrite vs Abort)"]);
}
