//! What tools that deploy to the hub see, and the controllers in members that share a copy.

use crate::harness::*;

#[test]
fn a_divided_workload_that_members_autoscale_is_current_once_each_has_what_it_asks_for() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let web = deployment(ns, "web", 4).with_labels(json!({"resourcetemplate.karmada.io/retain-replicas": "true"}));
    hub.propagate(&web, on(BOTH).with(weighted(&[("member1", 1), ("member2", 1)])));
    m1.patch(&web, replicas(7));
    m1.report(&web, 5);
    m2.report(&web, 2);
    let counts = |ready| json!({"status": {"replicas": 4, "updatedReplicas": 4, "availableReplicas": ready}});
    hub.until_like(&web, counts(3));
    m1.report(&web, 7);
    hub.until_like(&web, counts(4));
    fleet.kubectl(&["rollout", "status", "deploy/web", "--timeout=50s"]).succeeds();
}

#[test]
fn a_members_kueue_keeps_its_hold_on_a_job_and_multikueue_keeps_its_own() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let suspended = |is_suspended: bool| json!({"spec": {"suspend": is_suspended}});
    let queued = job(ns, "queued").with_labels(json!({"kueue.x-k8s.io/queue-name": "batch"}));
    hub.propagate(&queued, on(&["member1"]));
    m1.patch(&queued, suspended(true));
    hub.patch(&queued, json!({}).with_labels(json!({"edited": "true"})));
    assert!(m1.until(&queued, "has the edit", |copy| copy.label("edited") == "true").resembles(&suspended(true)));

    let dispatched = job(ns, "dispatched").with_spec(json!({"managedBy": "kueue.x-k8s.io/multikueue"}));
    hub.create(&policy_for(&dispatched, on(&["member1"])));
    hub.create(&dispatched);
    hub.until_event(&dispatched, json!({"reason": "ManagedByMultiKueue"}), &["twice"]);
    assert!(!m1.has(&dispatched));
}
