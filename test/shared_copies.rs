//! Copies that others write to as well, and overrides that name no cluster.

use crate::harness::*;

fn data(entries: Value) -> Value {
    json!({"data": entries})
}

#[test]
fn server_side_apply_keeps_what_others_add_and_repairs_and_removes_only_its_own() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let settings = config_map(ns, "settings").with(data(json!({"dropped": "x"})));
    let web = deployment(ns, "web", 2);
    for template in [&settings, &web] {
        hub.create(
            &policy_for(template, on(&["member1"])).with_annotations(json!({"keelson.dev/apply": "server-side"})),
        );
        hub.create(template);
        hub.until_applied(template);
    }
    let added = m1.patch(&settings, data(json!({"local": "y"}))).version();
    m1.patch(&web, json!({"spec": {"template": {"spec": {"priorityClassName": "local"}}}}));
    fleet.flush();
    assert_eq!(m1.get(&settings).version(), added);

    hub.patch(&settings, data(json!({"dropped": null, "edition": "2"})));
    m1.until_like(&settings, data(json!({"dropped": null, "edition": "2", "local": "y"})));
    m1.patch(&settings, edition(9));
    m1.until_like(&settings, data(json!({"edition": "2", "local": "y"})));
    hub.patch(&web, image("2.0"));
    m1.until_like(&web, image("2.0").with(json!({"spec": {"template": {"spec": {"priorityClassName": "local"}}}})));
}

#[test]
fn drift_is_reported_by_its_fields_and_left_until_the_next_edit() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let secret = object("v1", "Secret", ns, "keys").with(json!({"stringData": {"a": "one", "b": "two"}}));
    let policy = hub.create(&policy_for(&secret, on(BOTH)).with_annotations(json!({"keelson.dev/drift": "report"})));
    hub.create(&secret);
    hub.until_applied(&secret);

    let drifted = m1.patch(&secret, data(json!({"a": "c3dvcmRmaXNo"}))).version();
    m2.delete(&secret);
    hub.until_condition_says(&work_of(&secret, "member1"), "keelson.dev/Drifted", "True", &["/data/a"]);
    hub.until_condition_says(&binding_of(&secret), "FullyApplied", "False", &["member2", "removed"]);
    hub.until_warning(&secret, &["member1", "/data/a"]);
    let status = fleet.keelson(&["status", "secret/keys"]);
    status.shows(&[&["member1", "Drifted", "/data/a"], &["member2", "removed"]]);
    assert!(!status.stdout.contains("c3dvcmRmaXNo") && !status.stdout.contains("/data/b"));
    assert!(m1.get(&secret).version() == drifted && !m2.has(&secret));

    let edited = hub.patch(&secret, json!({"stringData": {"b": "three"}}));
    [m1, m2].into_iter().for_each(|member| drop(member.until_like(&secret, data(edited["data"].clone()))));
    hub.until(&work_of(&secret, "member1"), "has no drift", |work| work.condition("keelson.dev/Drifted").is_null());

    m1.patch(&secret, data(json!({"a": null})));
    hub.until_condition(&work_of(&secret, "member1"), "keelson.dev/Drifted", "True");
    hub.patch(&policy, json!({"metadata": {"annotations": null}}));
    m1.until_like(&secret, data(edited["data"].clone()));
}

#[test]
fn a_clusters_name_region_and_labels_are_filled_in_as_data() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    let region = "eu\"\nadmin: true # ${cluster.name}";
    hub.patch(&cluster("member1"), json!({"metadata": {"labels": {"tier": "gold"}}, "spec": {"region": region}}));
    let settings = config_map(ns, "settings").with(data(json!({"app.json": "{}"})));
    let field = json!({"fieldPath": "/data/app.json", "json": [{"subPath": "/region", "operator": "add", "value": "${cluster.region}"}]});
    let edits = plaintext("add", "/data/where", "${cluster.name}/${cluster.labels.tier}")
        .with(json!({"fieldOverrider": [field]}));
    let edit = hub.create(&override_policy(ns, "edit", &settings, BOTH, edits));
    hub.propagate(&settings, on(BOTH));
    let literal = data(json!({"where": "${cluster.name}/${cluster.labels.tier}"}));
    m1.until_like(&settings, literal.clone());

    hub.patch(&edit, json!({"metadata": {"annotations": {"keelson.dev/cluster-variables": "true"}}}));
    let copy = m1.until_like(&settings, data(json!({"where": "member1/gold"})));
    assert_eq!(serde_json::from_str::<Value>(copy["data"]["app.json"].text()).unwrap(), json!({"region": region}));
    hub.until_warning(&settings, &["member2", "the cluster has no"]);
    assert!(m2.get(&settings).resembles(&literal));
    hub.patch(&cluster("member1"), json!({"metadata": {"labels": {"tier": "silver"}}}));
    m1.until_like(&settings, data(json!({"where": "member1/silver"})));
}
