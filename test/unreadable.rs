//! Objects that the hub stores and that Keelson can't decode.

use http::Method;

use crate::harness::*;

/// Built from the inside out, since nothing may parse it.
fn nested(levels: usize) -> Value {
    (0..levels).fold(json!(1), |inner, _| Value::Object([("a".to_owned(), inner)].into_iter().collect()))
}

#[test]
fn an_unreadable_override_keeps_its_last_effect_after_a_restart() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    let rule =
        |value: Value| override_policy(ns, "mark", &settings, &["member1"], plaintext("add", "/data/mark", value));
    hub.create(&rule("7".into()));
    hub.propagate(&settings, on(&["member1"]));

    hub.write_unparsed(Method::PATCH, &path_of(&rule(Value::Null)), &rule(nested(200)));
    fleet.restart_manager(&[]);
    hub.until_warning(&rule(Value::Null), &["can't be read", "127 levels"]);
    hub.until_warning(&settings, &["member1 keeps what it has", "can't be read"]);
    assert_eq!(m1.get(&settings)["data"]["mark"], "7");
    fleet.keelson(&["status"]).succeeds();

    hub.patch(&rule(Value::Null), rule("8".into()));
    m1.until_like(&settings, json!({"data": {"mark": "8"}}));
}

#[test]
fn an_unreadable_template_is_told_and_is_not_planned_as_deleted() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let widget = object(&format!("{ns}.example.com/v1"), "Widget", ns, "deep");
    hub.install(&crd_of(&widget));
    fleet.enable_api(m1, &widget);
    hub.propagate(&widget, on(&["member1"]));

    hub.write_unparsed(Method::PATCH, &path_of(&widget), &json!({"spec": nested(200)}));
    hub.until_warning(&widget, &["can't be read", "127 levels"]);
    let plan = fleet.keelson(&["plan"]);
    plan.succeeds();
    assert!(plan.stderr.contains(&format!("cannot read Widget {ns}/deep")), "{}", plan.stderr);
    assert!(m1.has(&widget));
    hub.patch(&widget, json!({"spec": null}));
}

#[test]
fn a_cluster_with_an_unreadable_date_is_told_and_keeps_its_copies() {
    let fleet = Fleet::exclusive();
    let (hub, _, m2, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    hub.propagate(&settings, on(BOTH));
    let taint = json!({"key": "example.com/a", "effect": "NoSchedule", "timeAdded": "9999-12-31T23:59:59Z"});
    hub.patch(&cluster("member2"), json!({"spec": {"taints": [taint]}}));

    fleet.restart_manager(&[]);
    hub.until_warning(&cluster("member2"), &["can't be read", "timeAdded"]);
    fleet.flush_to(&["member1"]);
    let status = fleet.keelson(&["status"]);
    assert!(status.shows(&[&["member1", "Ready"]]).stderr.contains("cannot read Cluster member2"), "{}", status.stderr);
    fleet.keelson(&["plan"]).succeeds();
    let view = LocalView::start(hub.kubeconfig());
    WebClient::local(&view.url).get("/").has(200, &["Left out", "Cluster member2", "timeAdded"]);
    assert!(m2.has(&settings));

    hub.patch(&cluster("member2"), json!({"spec": {"taints": null}}));
    hub.patch(&settings, edition(2));
    m2.until_like(&settings, edition(2));
}
