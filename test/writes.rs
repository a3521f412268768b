//! How many writes the manager makes, as the API servers count them.

use std::{
    sync::atomic::{AtomicU32, Ordering},
    time::{Duration, Instant},
};

use crate::harness::*;

/// How long a binding's status waits for the remaining members, before it is written without them.
const COALESCING: Duration = Duration::from_secs(3);

fn writes<const N: usize>(counts: [(&str, u64); N]) -> Writes {
    counts.map(|(target, count)| (target.into(), count)).into()
}

#[test]
fn a_deployment_reaches_two_members_in_seven_hub_writes() {
    let fleet = Fleet::exclusive();
    let (hub, _, _, ns) = fleet.parts();
    hub.create(&policy(ns, "all", json!({"apiVersion": "apps/v1", "kind": "Deployment"}), on(BOTH)));
    fleet.until_idle();
    let [on_hub, in_m1, in_m2] = fleet.meters();

    let start = Instant::now();
    hub.until_applied(&hub.create(&deployment(ns, "web", 2)));
    let is_prompt = start.elapsed() < COALESCING;
    fleet.until_idle();

    let mut counted = on_hub.read();
    counted.remove("events");
    let statuses = counted.remove("resourcebindings/status").unwrap_or_default();
    // One of the two writes to the Deployment is the test's creation, and the other is the claim.
    assert_eq!(counted, writes([("deployments", 2), ("resourcebindings", 1), ("works", 2), ("works/status", 2)]));
    assert!(statuses == 1 || (!is_prompt && statuses <= 3), "the binding's status was written {statuses} times");
    assert_eq!([in_m1.read(), in_m2.read()], [writes([("deployments", 1)]), writes([("deployments", 1)])]);
}

#[test]
fn a_members_status_report_causes_only_status_writes() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let web = deployment(ns, "web", 2);
    hub.propagate(&web, on(BOTH));
    let [on_hub, in_m1, in_m2] = fleet.meters();

    let status = json!({"observedGeneration": 1, "replicas": 2});
    m1.patch_status(&web, status);
    hub.until_like(&web, json!({"status": {"replicas": 2}}));
    fleet.until_idle();

    let mut counted = on_hub.read();
    counted.remove("events");
    assert_eq!(counted, writes([("works/status", 1), ("resourcebindings/status", 1), ("deployments/status", 1)]));
    assert_eq!(in_m1.read(), writes([("deployments/status", 1)]));
    in_m2.assert_silent();
}

/// Restarts the manager, and fails if the new one writes anything but its Leases.
///
/// What earlier tests left may have a Warning that is old enough to be renewed. Those writes are not counted.
#[track_caller]
fn assert_restart_is_silent(fleet: &Exclusive) {
    fleet.until_idle();
    fleet.stop_manager();
    let [on_hub, in_m1, in_m2] = fleet.meters();
    let (hub, _, _, ns) = fleet.parts();
    let all_events = || hub.list(&object("v1", "Event", "", ""), "");
    let events_before = all_events();
    fleet.restart_manager(&[]);
    eventually("the manager is at work", || fleet.manager().metrics().sum("workqueue_adds_total", &[]) > Some(0.0));
    fleet.until_idle();

    let mut counted = on_hub.read();
    if counted.remove("events").is_some() {
        let written: Vec<_> = all_events().into_iter().filter(|event| !events_before.contains(event)).collect();
        let is_leftover = |event: &Value| event["type"] == "Warning" && !event.to_string().contains(ns);
        assert!(!written.is_empty() && written.iter().all(is_leftover), "the restart wrote events: {written:#?}");
    }
    assert_eq!(counted, Writes::new(), "the hub was written to");
    in_m1.assert_silent();
    in_m2.assert_silent();
}

#[test]
fn a_restarted_manager_writes_nothing() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let web = deployment(ns, "web", 3);
    let service = object("v1", "Service", ns, "front");
    hub.create(&override_policy(ns, "north", &web, &["member1"], plaintext("add", "/spec/minReadySeconds", 5)));
    hub.propagate(&web, weighted(&[("member1", 1), ("member2", 2)]));
    m1.patch_status(&web, json!({"observedGeneration": m1.get(&web)["metadata"]["generation"], "replicas": 1}));
    hub.until_like(&web, json!({"status": {"replicas": 1}}));
    hub.propagate(&service.with_spec(json!({"ports": [{"port": 80}]})), on(BOTH));
    hub.propagate(&cluster_role(ns), on(BOTH));

    let [released, mistyped, invalid] = ["released", "mistyped", "invalid"].map(|name| config_map(ns, name));
    hub.delete(&hub.propagate(&released, on(BOTH)));
    hub.patch(&hub.propagate(&mistyped, on(BOTH)), move_to(&["nowhere"]));
    hub.until_warning(&mistyped, &["nowhere"]);
    hub.until_warning(&policy_for(&mistyped, json!({})), &["nowhere"]);
    let reaching = hub.create(&policy(ns, "invalid", selector(&config_map("elsewhere", "invalid")), on(BOTH)));
    hub.create(&invalid);
    hub.until_warning(&reaching, &["namespace"]);

    assert_restart_is_silent(&fleet);
    fleet.flush();
}

#[test]
fn a_mutating_webhook_in_a_member_starts_no_fight() {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    static WRITES: AtomicU32 = AtomicU32::new(0);
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let web = deployment(ns, "web", 2);
    // No two answers are alike, so not even a dry run can reproduce what is stored.
    let stamper = Webhook::serve(|request| {
        WRITES.fetch_add((request["dryRun"] != true).into(), Ordering::SeqCst);
        let stamp = json!({"stamp": CALLS.fetch_add(1, Ordering::SeqCst).to_string()});
        let operation = json!({"op": "add", "path": "/spec/template/metadata/annotations", "value": stamp});
        Webhook::patch(json!([operation])).with(json!({"allowed": true}))
    });
    let stamp_of = |copy: &Value| copy["spec"]["template"].annotation("stamp").text().parse::<u32>().ok();
    m1.create(&admission("Mutating", &web, stamper.client_config()));
    eventually("the webhook is in force", || m1.preview(&web).is_ok_and(|copy| stamp_of(&copy).is_some()));
    let assert_writes = |count: u32| {
        fleet.flush();
        assert_eq!(WRITES.load(Ordering::SeqCst), count);
        assert_eq!(stamp_of(&m1.get(&web)), Some(CALLS.load(Ordering::SeqCst) - 1), "a dry run followed the write");
    };

    hub.propagate(&web, on(&["member1"]));
    m1.patch_status(&web, json!({"observedGeneration": 1, "replicas": 2}));
    hub.until_like(&web, json!({"status": {"replicas": 2}}));
    assert_writes(1);

    hub.patch(&web, replicas(3));
    m1.until_like(&web, replicas(3));
    assert_writes(2);

    // The drift is one write, and its repair another.
    m1.patch(&web, replicas(9));
    m1.until_like(&web, replicas(3));
    assert_writes(4);

    assert_restart_is_silent(&fleet);
    assert_writes(4);
}
