//! Races: changes that arrive in an order which could wrongly delete a copy or run a Job again.

use crate::harness::*;

#[test]
fn a_binding_that_replaces_a_lost_one_holds_the_copies_when_nothing_fits() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    let web = deployment(ns, "web", 6);
    let policy = hub.propagate(&web, weighted(&[("member1", 1), ("member2", 2)]));
    let uids = [m1.get(&web).uid(), m2.get(&web).uid()];

    fleet.stop_manager();
    hub.force_delete(&binding_of(&web));
    hub.patch(&policy, move_to(&["nowhere"]));
    fleet.restart_manager(&[]);
    hub.until_condition(&binding_of(&web), "Scheduled", "False");
    fleet.flush();
    assert_eq!([m1.get(&web).uid(), m2.get(&web).uid()], uids);
    assert!(m1.get(&web).resembles(&replicas(2)) && m2.get(&web).resembles(&replicas(4)));
}

#[test]
fn preserving_counts_even_if_the_manager_sees_it_only_with_the_deletion() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    let policy = hub.propagate(&settings, on(&["member1"]));

    fleet.stop_manager();
    hub.patch(&policy, json!({"spec": {"preserveResourcesOnDeletion": true}}));
    hub.delete(&settings);
    fleet.restart_manager(&[]);
    hub.until_gone(&work_of(&settings, "member1"));
    assert!(m1.has(&settings) && m1.get(&settings).label(MANAGED).is_null());
}

#[test]
fn a_finished_job_outlasts_a_suspension_and_a_resubmitted_one_runs() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let task = job(ns, "task");
    let policy = hub.propagate(&task, on(&["member1"]));
    m1.patch_status(&task, job_success());
    hub.until_condition(&task, "Complete", "True");
    m1.delete(&task);
    for (suspension, dispatching) in [(json!({"dispatching": true}), "False"), (Value::Null, "True")] {
        hub.patch(&policy, json!({"spec": {"suspension": suspension}}));
        hub.until_condition(&work_of(&task, "member1"), "Dispatching", dispatching);
    }
    fleet.flush();
    assert!(!m1.has(&task));

    hub.delete(&task);
    hub.until_gone(&task);
    hub.create(&task);
    m1.until_present(&task);
}

#[test]
fn a_policy_edit_waits_for_the_override_that_it_names() {
    let fleet = Fleet::shared();
    let (hub, _, m2, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    let policy = hub.propagate(&settings, on(&["member1"]));
    hub.patch(&policy, move_to(BOTH).with_spec(json!({"dependentOverrides": ["north"]})));
    hub.until_warning(&settings, &["north"]);
    fleet.flush();
    assert!(!m2.has(&settings));

    hub.create(&override_policy(ns, "north", &settings, &["member2"], plaintext("add", "/data/site", "north")));
    assert_eq!(m2.until_present(&settings)["data"]["site"], "north");
}

#[test]
fn a_namespaced_override_cannot_move_an_object_to_another_namespace() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let settings = config_map(ns, ns);
    hub.create(&override_policy(
        ns,
        "escape",
        &settings,
        &["member1"],
        plaintext("replace", "/metadata/namespace", "default"),
    ));
    hub.place(&settings, on(&["member1"]));
    hub.until_warning(&settings, &["escape", "ClusterOverridePolicy"]);
    fleet.flush();
    assert!(!m1.has(&config_map("default", ns)));
}

#[test]
fn a_template_that_is_recreated_does_not_wait_for_the_garbage_collector() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    hub.propagate(&settings, on(&["member1"]));
    // The garbage collector keeps retrying an object whose owner is of an unknown kind, and never deletes it.
    let mut owners = hub.get(&binding_of(&settings))["metadata"]["ownerReferences"].items().to_vec();
    owners.push(json!({"apiVersion": "unknown.example.com/v1", "kind": "Keeper", "name": "unknown", "uid": "unknown"}));
    hub.patch(&binding_of(&settings), json!({"metadata": {"ownerReferences": owners}}));

    hub.delete(&settings);
    hub.create(&settings.with(edition(2)));
    m1.until_like(&settings, edition(2));
}
