//! The removal rules: what is deleted from a member, what is kept, and how a user lets go of it.

use crate::harness::*;

fn claim(ns: &str, name: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    object("v1", "PersistentVolumeClaim", ns, name).with_spec(spec)
}

fn using_claim(name: &str) -> Value {
    json!({"spec": {"template": {"spec": {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]}}}})
}

/// Members run no controller that would take a claim's finalizer off.
#[track_caller]
fn until_deleted(member: &Server, object: &Value) {
    eventually("the copy is deleted", || !member.get(object).is_alive());
}

#[track_caller]
fn until_held(hub: &Server, template: &Value, cluster: &str, words: &str) {
    let has_record = |work: &Value| work.annotation("keelson.dev/removal").text().contains(words);
    hub.until(&work_of(template, cluster), &format!("is held with {words:?}"), has_record);
}

#[test]
fn a_claim_outlasts_a_pause_and_a_move_and_goes_with_its_last_user() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let data = hub.create(&claim(ns, "data"));
    // Without requirements, a workload of no replicas goes to every cluster, as any other object does.
    let pinned = json!({"template": {"spec": {"nodeSelector": {"pool": "a"}}}});
    let web = deployment(ns, "web", 1).with(using_claim("data")).with_spec(pinned);
    let policy = hub.create(&policy_for(&web, weighted(&[("member1", 1)])).with_spec(json!({"propagateDeps": true})));
    hub.create(&web);
    let uid = m1.until_present(&data).uid();

    hub.patch(&web, replicas(0));
    hub.until_warning(&data, &["kept in member1", "holds data", "keelson withdraw persistentvolumeclaim/data"]);
    fleet.keelson(&["status"]).shows(&[&["persistentvolumeclaim/data", "Kept", "member1", "it holds data"]]);
    hub.patch(&web, replicas(1));
    hub.until(&work_of(&data, "member1"), "is taken up", |work| work.annotation("keelson.dev/removal").is_null());
    hub.patch(&data, json!({"metadata": {"labels": {"backup": "daily"}}}));
    assert_eq!(m1.until_like(&data, json!({"metadata": {"labels": {"backup": "daily"}}})).uid(), uid);

    hub.patch(&policy, json!({"spec": {"placement": weighted(&[("member2", 1)])}}));
    m2.until_present(&data);
    until_held(hub, &data, "member1", "Kept");
    assert!(m1.get(&data).is_alive());

    hub.delete(&web);
    until_deleted(m1, &data);
    until_deleted(m2, &data);
    assert!(hub.has(&data));
}

#[test]
fn a_claim_that_helm_keeps_outlasts_its_last_user() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let data = hub.create(&claim(ns, "data").with_annotations(json!({"helm.sh/resource-policy": "keep"})));
    let web = deployment(ns, "web", 1).with(using_claim("data"));
    hub.create(&policy_for(&web, on(&["member1"])).with_spec(json!({"propagateDeps": true})));
    hub.create(&web);
    m1.until_present(&data);

    hub.delete(&web);
    until_held(hub, &data, "member1", "Kept");
    assert!(m1.get(&data).is_alive());
    hub.delete(&data);
    until_deleted(m1, &data);
}

#[test]
fn a_preserved_copy_is_taken_up_when_its_template_returns_to_the_cluster() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    let policy = policy_for(&settings, on(&["member1"])).with_spec(json!({"preserveResourcesOnDeletion": true}));
    hub.create(&policy);
    let uid = m1.until_present(&hub.create(&settings)).uid();

    hub.patch(&policy, move_to(&["member2"]));
    hub.until_gone(&work_of(&settings, "member1"));
    hub.patch(&settings, edition(2));
    hub.patch(&policy, move_to(&["member1"]));
    assert_eq!(m1.until_like(&settings, edition(2)).uid(), uid);
}

#[test]
fn one_command_deletes_a_kept_copy_or_leaves_it_to_its_member() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let data = claim(ns, "data");
    let policy = hub.propagate(&data, on(BOTH));
    fleet.keelson(&["withdraw", "pvc/data"]).fails_with(1, &["no copy of pvc/data is kept"]);

    hub.patch(&policy, move_to(&["member2"]));
    until_held(hub, &data, "member1", "Kept");
    fleet.keelson(&["withdraw", "pvc/data", "--dry-run"]).shows(&[&["member1", "although it holds data", "dry run"]]);
    fleet.keelson(&["withdraw", "pvc/data", "--orphan"]).shows(&[&["is left to member1"]]);
    hub.until_gone(&work_of(&data, "member1"));
    assert!(m1.get(&data).is_alive() && m1.get(&data).label("karmada.io/managed").is_null());

    hub.patch(&policy, move_to(&["member1"]).with_spec(json!({"conflictResolution": "Overwrite"})));
    until_held(hub, &data, "member2", "Kept");
    fleet.keelson(&["withdraw", "pvc/data", "--cluster", "member2"]).succeeds();
    until_deleted(m2, &data);
    assert!(m1.get(&data).is_alive());
}

#[test]
fn deleting_a_claims_binding_or_work_loses_nothing() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let data = claim(ns, "data");
    hub.propagate(&data, on(&["member1"]));
    let uid = m1.get(&data).uid();
    for (number, derived) in [binding_of(&data), work_of(&data, "member1")].iter().enumerate() {
        let old = hub.get(derived).uid();
        hub.delete(derived);
        hub.until(derived, "is made again", |new| new.is_alive() && new.uid() != old);
        let edit = json!({"metadata": {"labels": {"round": number.to_string()}}});
        hub.patch(&data, edit.clone());
        let copy = m1.until_like(&data, edit);
        assert!(copy.is_alive() && copy.uid() == uid);
    }
    hub.delete(&data);
    until_deleted(m1, &data);
}

#[test]
fn a_stateful_set_that_moves_leaves_its_claims() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let retention = json!({"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}});
    let db = deployment(ns, "db", 1).with(json!({"kind": "StatefulSet"})).with_spec(retention);
    let policy = hub.propagate(&db, on(&["member1"]));
    let owner = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db", "uid": m1.get(&db).uid()});
    let data = m1.create(&claim(ns, "data-db-0").with(json!({"metadata": {"ownerReferences": [owner]}})));

    hub.patch(&policy, move_to(&["member2"]));
    m1.until_gone(&db);
    let data = m1.get(&data);
    assert!(data.is_alive() && data["metadata"]["ownerReferences"].is_null(), "{data}");
}

#[test]
fn a_crd_is_kept_while_its_member_has_objects_and_is_taken_up_again() {
    let fleet = Fleet::shared();
    let (hub, _, m2, ns) = fleet.parts();
    let local = object(&format!("{ns}.example.com/v1"), "Database", ns, "orders");
    let definition = crd_of(&local);
    let policy = hub.propagate(&definition, on(BOTH));
    m2.until_condition(&definition, "Established", "True");
    let uid = m2.get(&definition).uid();
    m2.create(&local);

    hub.patch(&policy, move_to(&["member1"]));
    until_held(hub, &definition, "member2", "Database");
    hub.patch(&policy, move_to(BOTH));
    hub.until(&work_of(&definition, "member2"), "is made again", Value::is_alive);
    hub.until_applied(&definition);
    assert!(m2.has(&local) && m2.get(&definition).uid() == uid);

    hub.patch(&policy, move_to(&["member1"]));
    until_held(hub, &definition, "member2", "Database");
    m2.delete(&local);
    m2.until_gone(&definition);
    hub.until_gone(&work_of(&definition, "member2"));
    hub.delete(&definition);
}

#[test]
fn a_namespace_is_kept_while_it_holds_a_preserved_copy() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let name = format!("{ns}-preserved");
    fleet.create_namespace(&name);
    let settings = config_map(&name, "settings");
    hub.create(&policy_for(&settings, on(&["member1"])).with_spec(json!({"preserveResourcesOnDeletion": true})));
    hub.create(&settings);
    hub.until_applied(&settings);

    let home = namespace(&name);
    hub.delete(&home);
    until_held(hub, &home, "member1", "Kept");
    until_deleted(m2, &home);
    assert!(m1.get(&home).is_alive() && m1.has(&settings));
    m1.delete(&settings);
    until_deleted(m1, &home);
}

#[test]
fn a_suspended_cluster_loses_a_copy_only_once_it_is_resumed() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    let policy = hub.propagate(&settings, on(BOTH));
    let suspension = json!({"suspension": {"dispatchingOnClusters": {"clusterNames": ["member1"]}}});
    hub.patch(&policy, move_to(&["member2"]).with_spec(suspension));
    until_held(hub, &settings, "member1", "suspended");
    assert!(m1.has(&settings));
    hub.patch(&policy, json!({"spec": {"suspension": null}}));
    m1.until_gone(&settings);
}

#[test]
fn a_dependency_stays_while_the_member_refuses_the_update_that_drops_it() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let old = hub.create(&config_map(ns, "old"));
    let new = hub.create(&config_map(ns, "new"));
    let web = deployment(ns, "web", 1).with(mounting("old"));
    hub.create(&policy_for(&web, on(&["member1"])).with_spec(json!({"propagateDeps": true})));
    hub.create(&web);
    hub.until_applied(&web);
    let refusing = Webhook::serve(|_| json!({"allowed": false, "status": {"message": "frozen"}}));
    let freeze = m1.create(&admission("Validating", &web, refusing.client_config()));
    eventually("the member refuses", || m1.preview(&deployment(ns, "probe", 1)).is_err());

    hub.patch(&web, mounting("new"));
    m1.until_present(&new);
    hub.until_warning(&web, &["frozen"]);
    until_held(hub, &old, "member1", "still names it");
    fleet.flush();
    assert!(m1.has(&old));
    m1.delete(&freeze);
    m1.until_gone(&old);
    assert!(m1.get(&web).resembles(&mounting("new")));
}

#[test]
fn a_copy_is_deleted_in_another_version_if_its_own_is_no_longer_served() {
    // Another test's plan would fail if the version went between its discovery and its list.
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let widget = object(&format!("{ns}.example.com/v1"), "Widget", ns, "a");
    hub.install(&crd_of(&widget));
    fleet.enable_api(m1, &widget);
    hub.propagate(&widget, on(&["member1"]));
    let later = json!({"metadata": {"name": "later"}});
    hub.propagate(&widget.with(later.clone()), on(&["member1"]));

    serve_only_v2(m1, &widget);
    let as_v2 = serve_only_v2(hub, &widget);
    hub.delete(&as_v2);
    m1.until_gone(&as_v2);

    // By now no watch is left that could report a deletion.
    let later = as_v2.with(later);
    hub.until_warning(&later, &["Its copies stay as they are", "does not serve"]);
    assert!(m1.get(&later).is_alive());
    hub.delete(&later);
    m1.until_gone(&later);
}

#[test]
fn a_copy_outlasts_a_binding_that_is_deleted_just_as_the_hub_stops_serving_its_version() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let widget = object(&format!("{ns}.example.com/v1"), "Widget", ns, "a");
    hub.install(&crd_of(&widget));
    fleet.enable_api(m1, &widget);
    let policy = hub.propagate(&widget, on(&["member1"]));
    let copy = m1.get(&widget);

    serve_only_v2(m1, &widget);
    let as_v2 = serve_only_v2(hub, &widget);
    // The garbage collector does this, if it looks for the owner before it has learnt of the change. The manager may
    // replace the binding until it notices that its watch has ended.
    let advice = format!("Write apiVersion {ns}.example.com/v2 in its policy");
    eventually("the template is told that its copies have no binding", || {
        hub.delete(&binding_of(&widget));
        hub.events(&as_v2).iter().any(|event| event["message"].text().contains(&advice))
    });
    assert!(hub.get(&work_of(&widget, "member1")).is_alive());

    hub.patch(&policy, json!({"spec": policy_for(&as_v2, on(&["member1"]))["spec"]}));
    hub.patch(&as_v2, json!({"metadata": {"labels": {"edited": "true"}}}));
    let adopted = m1.until_like(&as_v2, json!({"metadata": {"labels": {"edited": "true"}}}));
    assert_eq!(adopted["metadata"]["uid"], copy["metadata"]["uid"]);
    hub.delete(&as_v2);
    m1.until_gone(&as_v2);
}

/// Makes the CRD of a custom object, which is in `v1`, serve `v2` in its place. Returns the object in that version.
fn serve_only_v2(server: &Server, custom: &Value) -> Value {
    let definition = crd_of(custom);
    let v1 = &definition["spec"]["versions"][0];
    let versions = [v1.with(json!({"served": false})), v1.with(json!({"name": "v2", "storage": false}))];
    server.patch(&definition, json!({"spec": {"versions": versions}}));
    let as_v2 = custom.with(json!({"apiVersion": custom["apiVersion"].text().replace("/v1", "/v2")}));
    server.until_present(&as_v2);
    server.until_gone(custom);
    as_v2
}

#[test]
fn a_mass_withdrawal_waits_for_approval() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    fleet.restart_manager(&["--max-withdrawals=2"]);
    let everything =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "labelSelector": {"matchLabels": {"app": "shop"}}});
    let policy = hub.create(&policy(ns, "all", everything, on(BOTH)));
    let maps = ["a", "b", "c"].map(|name| hub.create(&config_map(ns, name).with_labels(json!({"app": "shop"}))));
    maps.iter().for_each(|map| hub.until_applied(map));

    hub.patch(&policy, move_to(&["member2"]));
    for map in &maps {
        hub.until_warning(map, &["more than 2 objects", "keelson withdraw --approve --cluster member1"]);
    }
    fleet.restart_manager(&["--max-withdrawals=2"]);
    hub.delete(&maps[0]);
    m1.until_gone(&maps[0]);
    fleet.flush();
    assert!(m1.has(&maps[1]) && m1.has(&maps[2]));
    fleet.keelson(&["withdraw", "--approve"]).shows(&[&["ConfigMap", "/b", "member1"]]);
    maps.iter().for_each(|map| m1.until_gone(map));
}

#[test]
fn an_unjoin_leaves_data_definitions_in_use_and_what_a_suspended_copy_names() {
    let fleet = Fleet::exclusive();
    let (hub, _, _, ns) = fleet.parts();
    let spare = fleet.join_spare();
    let local = object(&format!("{ns}.example.com/v1"), "Database", ns, "orders");
    let web = deployment(ns, "web", 1).with(mounting("needed"));
    let staying = [claim(ns, "data"), crd_of(&local), config_map(ns, "needed"), web.clone()];
    let unused = config_map(ns, "unused");
    let policies = Vec::from_iter(staying.iter().chain([&unused]).map(|it| hub.propagate(it, on(&["member3"]))));
    hub.patch(&policies[3], json!({"spec": {"suspension": {"dispatching": true}}}));
    hub.until_like(&work_of(&web, "member3"), json!({"spec": {"suspendDispatching": true}}));
    spare.until_condition(&staying[1], "Established", "True");
    spare.create(&local);

    let preview = fleet.unjoin(spare, &["--dry-run"]);
    for line in [
        format!("would keep PersistentVolumeClaim {ns}/data in the member: it holds data"),
        format!("would keep ConfigMap {ns}/needed in the member: Deployment {ns}/web still names it"),
        format!("would delete ConfigMap {ns}/unused"),
    ] {
        assert!(preview.stderr.contains(&line), "{line}: {}", preview.stderr);
    }
    fleet.unjoin(spare, &[]).succeeds();
    assert!(staying.iter().chain([&local]).all(|object| spare.get(object).is_alive()) && !spare.has(&unused));
    spare.delete(&staying[1]);
    hub.delete(&staying[1]);
}
