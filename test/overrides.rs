//! Edits for one cluster, and edits that fail.

use crate::harness::*;

fn container(fields: Value) -> Value {
    json!({"spec": {"template": {"spec": {"containers": [fields]}}}})
}

#[test]
fn overriders_edit_only_their_clusters_copy_and_only_while_they_exist() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let digest = format!("sha256:{}", "a".repeat(64));
    let image = format!("registry.invalid/app:1.0@{digest}");
    let web = deployment(ns, "web", 2).with(container(json!({"name": "main", "image": image})));
    hub.propagate(&web, on(BOTH));
    let untouched = m2.get(&web).version();

    let overriders = json!({
        "imageOverrider": [{"component": "Registry", "operator": "replace", "value": "mirror.invalid"}],
        "commandOverrider": [{"containerName": "main", "operator": "add", "value": ["serve"]}],
        "argsOverrider": [{"containerName": "main", "operator": "add", "value": ["--north"]}],
        "labelsOverrider": [{"operator": "add", "value": {"site": "by-labels"}}],
        "annotationsOverrider": [{"operator": "add", "value": {"owner": "north"}}],
    });
    let overriders = overriders.with(plaintext("replace", "/metadata/labels/site", "plaintext-runs-last"));
    let policy = hub.create(&override_policy(ns, "north", &web, &["member1"], overriders));
    let edited =
        json!({"image": format!("mirror.invalid/app:1.0@{digest}"), "command": ["serve"], "args": ["--north"]});
    let marks = json!({"labels": {"site": "plaintext-runs-last"}, "annotations": {"owner": "north"}});
    m1.until_like(&web, container(edited).with(json!({"metadata": marks})));
    let work = hub.get(&work_of(&web, "member1"));
    assert!(work.annotation("policy.karmada.io/applied-overrides").text().contains(r#""policyName":"north""#));

    hub.delete(&policy);
    let copy = m1.until_like(&web, container(json!({"image": image, "command": null, "args": null})));
    assert!(copy.label("site").is_null() && copy.annotation("owner").is_null());
    assert_eq!(m2.get(&web).version(), untouched);
}

#[test]
fn a_namespaced_override_builds_on_a_cluster_scoped_one() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let template = config_map(ns, "settings");
    let add_document = plaintext("add", "/data/app.json", r#"{"port": 80, "debug": true}"#);
    let port = json!({"subPath": "/port", "operator": "replace", "value": 443});
    let edit_document = json!({"fieldOverrider": [{"fieldPath": "/data/app.json", "json": [port]}]});
    hub.create(&override_policy("", ns, &template, BOTH, add_document));
    hub.create(&override_policy(ns, "a-port", &template, BOTH, edit_document));
    hub.place(&template, on(BOTH));

    m1.until(&template, "has both edits", |copy| {
        serde_json::from_str(copy["data"]["app.json"].text()).ok() == Some(json!({"port": 443, "debug": true}))
    });
}

#[test]
fn a_failing_override_is_named_and_stops_only_its_cluster() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let template = config_map(ns, "settings");
    hub.propagate(&template, on(BOTH));
    let version = m2.get(&template).version();

    let overriders = plaintext("replace", "/data/no/such", "x");
    let policy = hub.create(&override_policy(ns, "misaimed", &template, &["member2"], overriders));
    let expected_words = ["member2", "misaimed", "/data/no/such"];
    hub.until_condition_says(&binding_of(&template), "FullyApplied", "False", &expected_words);
    hub.until_warning(&template, &expected_words);

    hub.patch(&template, edition(2));
    m1.until_like(&template, edition(2));
    fleet.flush();
    assert_eq!(m2.get(&template).version(), version);

    hub.delete(&policy);
    m2.until_like(&template, edition(2));
    hub.until_applied(&template);
}
