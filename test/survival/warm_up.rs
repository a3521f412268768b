//! Edits that a new leader delivers while it is still listing the hub.

use super::*;

/// Blocking this list keeps a leader in its warm-up, and no write for a namespaced object.
const SLOW_LIST: &str = "clusterresourcebindings";

fn start_warming_up(fleet: &Relayed, flags: &[&str]) -> Manager {
    fleet.interceptor.reset();
    fleet.another_manager(&fleet.hub, &[&["--kubeconfig", fleet.relays[0].kubeconfig()], flags].concat())
}

#[track_caller]
fn until_left_to_the_controllers(manager: &Manager, template: &Value) {
    let key = format!("{}/{}", template.namespace(), template.name());
    let says_so = |line: &str| line.contains(&key) && line.contains("waits until the hub has been listed");
    eventually(&format!("{key} is left to the controllers"), || manager.log().lines().any(says_so));
}

#[track_caller]
fn until_reconciled(manager: &Manager, queue: &str, count: usize) {
    let metric = |name| manager.metrics().sum(name, &[("name", queue)]).unwrap_or_default();
    eventually(&format!("{queue} has reconciled {count} keys"), || {
        metric("workqueue_work_duration_seconds_count") >= count as f64 && metric("workqueue_depth") == 0.0
    });
}

#[test]
fn an_edit_in_place_arrives_after_its_configuration_and_any_other_waits_for_the_lists() {
    let fleet = Relayed::new(Fleet::exclusive(), &[]);
    let (hub, m1, m2, ns) = fleet.parts();
    let [settings, added, moved, deleted] = ["settings", "added", "moved", "deleted"].map(|name| config_map(ns, name));
    let [web, api] = ["web", "api"].map(|name| deployment(ns, name, 1).with(mounting("settings")));
    hub.create(&settings);
    for workload in [&web, &api] {
        hub.create(&policy_for(workload, on(BOTH)).with_spec(json!({"propagateDeps": true})));
        hub.create(workload);
        hub.until_applied(workload);
    }
    hub.create(&override_policy(ns, "larger", &web, &["member2"], plaintext("replace", "/spec/replicas", 5)));
    let policy = hub.propagate(&moved, on(&["member1"]));
    hub.propagate(&deleted, on(BOTH));
    m2.until_like(&web, replicas(5));
    fleet.flush();

    fleet.stop_manager();
    // A stopping manager tries only briefly to release its Lease, and one that finds it held lists before it leads.
    hub.patch(&lease("karmada-system", CONTROLLERS_LEASE), json!({"spec": {"holderIdentity": ""}}));
    hub.patch(&settings, edition(2));
    hub.patch(&web, image("2.0"));
    hub.create(&added);
    hub.patch(&api, mounting("added"));
    hub.patch(&policy, move_to(&["member2"]));
    hub.patch(&moved, edition(2));
    hub.delete(&deleted);
    fleet.relays[0].block_resource(SLOW_LIST);
    let mut manager = start_warming_up(&fleet, &[]);

    m1.until_like(&web, image("2.0").with(replicas(1)));
    m2.until_like(&web, image("2.0").with(replicas(5)));
    let writes = fleet.interceptor.writes();
    for member in BOTH {
        let position =
            |object| writes.iter().position(|it| *it == format!("{member} PUT {}", path_of(object))).unwrap();
        assert!(position(&settings) < position(&web), "{writes:#?}");
    }

    // A member that fails for a moment gets the edit too.
    fleet.relays[1].throttle(|path| path.ends_with("/deployments/web"));
    hub.patch(&web, replicas(3));
    eventually("member1 has refused a whole attempt", || fleet.relays[1].refusals() > 4);
    fleet.relays[1].clear_faults();
    m1.until_like(&web, replicas(3));
    [&api, &moved].into_iter().for_each(|template| until_left_to_the_controllers(&manager, template));
    assert_ne!(manager.probe("/readyz").unwrap().0, 200);
    let is_expected = |write: &String| {
        let name = write.trim_end_matches("/status").rsplit('/').next().unwrap();
        (name.starts_with("web") || name.starts_with("settings")) && !write.contains("DELETE")
    };
    assert!(fleet.interceptor.writes().iter().all(is_expected), "{:#?}", fleet.interceptor.writes());

    fleet.relays[0].clear_faults();
    manager.until_ready();
    until_ok(|| {
        check_copy(hub, m1, &api, Some(mounting("added")))?;
        check_copy(hub, m1, &added, Some(edition(1)))?;
        check_copy(hub, m1, &moved, None)?;
        check_copy(hub, m2, &moved, Some(edition(2)))?;
        check_copy(hub, m1, &deleted, None)?;
        check_applied(hub, &web)
    });
    assert_eq!(m1.get(&web)["metadata"]["generation"], 3, "an edit was undone and made again");
}

#[test]
fn configuration_in_a_release_is_not_sent_ahead_of_its_stages() {
    let fleet = Relayed::new(Fleet::exclusive(), NO_ELECTION);
    let (hub, m1, m2, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    let web = deployment(ns, "web", 1).with(mounting("settings"));
    hub.propagate(&settings, on(BOTH));
    hub.create(&strategy(ns, json!({"stages": [stage("member1"), stage("member2").with(json!({"approval": true}))]})));
    let policy = hub.create(&policy_for(&web, on(BOTH)).with_annotations(following(ns)));
    hub.create(&web);
    hub.until_applied(&web);
    fleet.flush();

    // Now only the workload's binding says that the ConfigMap is in a release.
    fleet.stop_manager();
    hub.patch(&policy, json!({"metadata": {"annotations": null}}));
    hub.patch(&settings, edition(2));
    fleet.relays[0].block_resource(SLOW_LIST);
    let manager = start_warming_up(&fleet, NO_ELECTION);
    until_left_to_the_controllers(&manager, &settings);
    assert_eq!(fleet.interceptor.writes(), [""; 0]);
    assert!([m1, m2].iter().all(|member| member.get(&settings).resembles(&edition(1))));
}

#[test]
fn controllers_whose_caches_lack_an_early_edit_do_not_undo_it() {
    let fleet = Relayed::new(Fleet::exclusive(), NO_ELECTION);
    let (hub, m1, m2, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    let web = deployment(ns, "web", 1).with(mounting("settings"));
    hub.propagate(&settings, on(BOTH));
    hub.propagate(&web, on(BOTH));
    fleet.stop_manager();
    hub.patch(&web, image("2.0"));

    // The ConfigMap is edited and the Works are written after their lists, and no watch reports that.
    let relay = &fleet.relays[0];
    relay.stall_watches();
    relay.block(|path| path.ends_with(SLOW_LIST) || path.ends_with("/deployments/web"));
    let manager = start_warming_up(&fleet, NO_ELECTION);
    eventually("the Works are listed", || {
        let answer = manager.probe("/readyz");
        answer.is_some_and(|(_, body)| body.contains("ClusterResourceBinding") && !body.contains("Work cache"))
    });
    until_reconciled(&manager, "warmUp", 1);
    hub.patch(&settings, edition(2));
    relay.block_resource(SLOW_LIST);
    for member in [m1, m2] {
        member.until_like(&web, image("2.0"));
        assert!(member.get(&settings).resembles(&edition(2)));
    }
    let bound = hub.get(&binding_of(&settings))["spec"]["resource"].clone();

    relay.block_resource("no-resource");
    until_reconciled(&manager, "detector", 2);
    for member in BOTH {
        until_reconciled(&manager, &format!("execution/{member}"), hub.list(&work_of(&web, member), "").len());
    }
    let mut writes = fleet.interceptor.writes();
    writes.retain(|write| write.starts_with("member"));
    assert_eq!(writes.len(), 4, "{writes:#?}");
    assert_eq!(hub.get(&binding_of(&settings))["spec"]["resource"], bound);
}

#[test]
fn an_edit_whose_binding_is_written_after_its_list_arrives_although_no_watch_reports_it() {
    let fleet = Relayed::new(Fleet::exclusive(), NO_ELECTION);
    let (hub, m1, _, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    hub.propagate(&settings, on(&["member1"]));
    fleet.stop_manager();
    hub.patch(&settings, edition(2));
    let generation = hub.get(&binding_of(&settings))["metadata"]["generation"].clone();

    // The edit's binding is written after its kind's list, and its copy is not reached before the last list ends.
    let relay = &fleet.relays[0];
    relay.stall_watches();
    relay.block(|path| path.ends_with(SLOW_LIST) || path.ends_with("/configmaps/settings"));
    fleet.relays[1].block_resource("settings");
    let manager = start_warming_up(&fleet, NO_ELECTION);
    eventually("the bindings are listed", || {
        let awaited = manager.probe("/readyz").map(|(_, body)| body).unwrap_or_default();
        awaited.contains("ClusterResourceBinding") && awaited.matches("ResourceBinding").count() == 1
    });
    relay.block_resource(SLOW_LIST);
    eventually("the binding is written", || hub.get(&binding_of(&settings))["metadata"]["generation"] != generation);
    relay.block_resource("no-resource");
    manager.until_logged("the leader's controllers start");
    fleet.relays[1].clear_faults();

    m1.until_like(&settings, edition(2));
    hub.until_applied(&settings);
}

#[test]
fn a_standby_sends_an_edit_before_it_has_listed_the_hub_again_and_none_before_it_leads() {
    let fleet = Relayed::new(Fleet::exclusive(), NO_ELECTION);
    let (hub, m1, _, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    fleet.stop_manager();
    let mut leader = fleet.another_manager(hub, &[]);
    hub.propagate(&settings, on(BOTH));
    let standby = start_warming_up(&fleet, &[]);
    standby.until_logged("standing by");
    hub.patch(&settings, edition(2));
    m1.until_like(&settings, edition(2));
    assert!(!fleet.interceptor.writes().iter().any(|write| write.starts_with("hub")));

    fleet.relays[0].block_resource(SLOW_LIST);
    assert!(leader.terminate().success());
    hub.patch(&settings, edition(3));
    m1.until_like(&settings, edition(3));
    standby.until_logged("sent an edit");
}

#[test]
fn new_configuration_skips_the_list_of_its_member_and_an_edit_waits_if_its_copy_is_gone_or_may_be_recreated() {
    let fleet = Relayed::new(Fleet::exclusive(), NO_ELECTION);
    let (hub, m1, _, ns) = fleet.parts();
    let [gone, kept] = ["gone", "kept"].map(|name| deployment(ns, name, 1));
    let settings = config_map(ns, "settings");
    let recreated = deployment(ns, "recreated", 1);
    hub.propagate(&gone, on(&["member1"]));
    hub.create(&policy_for(&kept, on(&["member1"])).with_spec(json!({"propagateDeps": true})));
    let recreating = json!({"keelson.dev/on-immutable-change": "recreate"});
    hub.create(&policy_for(&recreated, on(&["member1"])).with_annotations(recreating));
    for template in [&kept, &recreated] {
        hub.create(template);
        hub.until_applied(template);
    }
    fleet.stop_manager();
    m1.delete(&gone);

    fleet.relays[1].block(|path| ["/apis/apps/v1/deployments", "/api/v1/configmaps"].contains(&path));
    let manager = start_warming_up(&fleet, NO_ELECTION);
    manager.until_logged("the leader's controllers start");
    for template in [&gone, &recreated] {
        hub.patch(template, image("2.0"));
        hub.until_like(&work_of(template, "member1"), json!({"metadata": {"generation": 2}}));
    }
    hub.create(&settings);
    hub.patch(&kept, mounting("settings"));
    m1.until_like(&kept, mounting("settings"));
    assert!(m1.has(&settings));
    hub.until_applied(&kept);
    assert!(!m1.has(&gone) && m1.get(&recreated)["metadata"]["generation"] == 1);

    fleet.relays[1].clear_faults();
    [&gone, &recreated].into_iter().for_each(|template| drop(m1.until_like(template, image("2.0"))));
}

#[test]
fn an_edit_arrives_while_its_member_is_being_listed_and_an_older_list_does_not_change_its_report() {
    let fleet = Relayed::new(Fleet::exclusive(), NO_ELECTION);
    let (hub, m1, _, ns) = fleet.parts();
    let [web, added] = ["web", "added"].map(|name| deployment(ns, name, 1));
    hub.propagate(&web, on(&["member1"]));
    fleet.flush();
    let before_edit = m1.get(&web)["metadata"]["resourceVersion"].clone();
    fleet.stop_manager();

    let relay = &fleet.relays[1];
    relay.block(|path| path == "/apis/apps/v1/deployments");
    let mut manager = start_warming_up(&fleet, NO_ELECTION);
    manager.until_ready();
    manager.until_logged("the leader's controllers start");
    hub.create(&policy_for(&added, on(&["member1"])));
    hub.create(&added);
    hub.patch(&web, image("2.0"));
    m1.until_like(&web, image("2.0"));
    let reported = hub.until(&work_of(&web, "member1"), "has the report of the edit", |work| {
        work.condition("Applied")["observedGeneration"] == work["metadata"]["generation"]
    });
    assert!(!m1.has(&added));

    // The list shows the copy as it was before the edit, and the watch stays silent.
    relay.restore(before_edit.text());
    relay.block_resource("no-resource");
    hub.until_applied(&added);
    until_reconciled(&manager, "execution/member1", 4);
    assert_eq!(hub.get(&work_of(&web, "member1")), reported);

    relay.clear_faults();
    m1.patch(&web, image("changed-in-the-member"));
    m1.until_like(&web, image("2.0"));
}
