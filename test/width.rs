//! Fleets and objects that are large enough to be stored, cached or read in another way than small ones.

use crate::harness::*;

/// One more than the largest fleet of which `explain` reads every Cluster.
const CLUSTERS: usize = 201;

fn true_condition(name: &str) -> Value {
    json!({"type": name, "status": "True", "reason": "Done", "message": "", "lastTransitionTime": "2025-01-01T00:00:00Z"})
}

/// Writes a Work's status as an agent would. It takes 10 KB.
fn report(hub: &Server, template: &Value, cluster: &str, ready: i32) {
    let available =
        json!({"type": "Available", "status": if ready > 0 { "True" } else { "False" }, "message": "no room"});
    let verbose = json!({"type": "Verbose", "status": "True", "message": "x".repeat(10_000)});
    let status =
        json!({"replicas": 1, "updatedReplicas": 1, "readyReplicas": ready, "conditions": [available, verbose]});
    let identifier = json!({
        "ordinal": 0, "group": "apps", "version": "v1", "kind": "Deployment", "resource": "deployments",
        "namespace": template.namespace(), "name": template.name(),
    });
    let health = if ready > 0 { "Healthy" } else { "Unhealthy" };
    let manifest = json!({"identifier": identifier, "health": health, "status": status});
    let work = hub.until_present(&work_of(template, cluster));
    hub.patch_status(&work, json!({"conditions": [true_condition("Applied")], "manifestStatuses": [manifest]}));
}

#[test]
fn a_wide_fleet_reports_more_than_one_object_could_hold_and_is_read_only_where_it_matters() {
    let sandbox = start_sandbox(0);
    let hub = Server::new(sandbox.hub());
    let flags = ["--cluster-monitor-grace-period=24h", "--cluster-startup-grace-period=24h"];
    let mut manager = Manager::spawn(&hub, &flags, &sandbox.logs());
    manager.until_ready();
    let keelson = |args: &[&str]| keelson(&[args, &["--kubeconfig", hub.kubeconfig()]].concat());
    let names = Vec::from_iter((0..CLUSTERS).map(|number| format!("store-{number:03}")));
    let serves = json!([{"groupVersion": "apps/v1", "resources": [{"name": "deployments", "kind": "Deployment"}]}]);
    for name in &names {
        hub.create(&cluster(name).with_spec(json!({"syncMode": "Pull", "id": name})));
        hub.patch_status(&cluster(name), json!({"conditions": [true_condition("Ready")], "apiEnablements": serves}));
    }

    let web = deployment("default", "web", 1);
    hub.place(&web, json!({}));
    for name in &names {
        report(&hub, &web, name, (name != "store-123").into());
    }
    hub.until_like(&web, json!({"status": {"replicas": CLUSTERS, "readyReplicas": CLUSTERS - 1}}));
    hub.until_condition(&binding_of(&web), "FullyApplied", "True");
    let binding = hub.get(&binding_of(&web));
    assert_eq!(binding.condition("keelson.dev/Shortened")["reason"], "CountsOnly");
    assert_eq!(binding["status"]["aggregatedStatus"].items().len(), CLUSTERS);
    keelson(&["status", "deploy/web"]).shows(&[&["store-123", "Unhealthy", "no room"], &["store-200", "Healthy"]]);
    assert_eq!(keelson(&["explain", "deploy/web", "-ojson"]).json()["clusters"].items().len(), CLUSTERS);

    let narrow = deployment("default", "narrow", 1);
    hub.place(&narrow, on(&["store-007", "store-008"]));
    report(&hub, &narrow, "store-007", 1);
    let explained = keelson(&["explain", "deploy/narrow"]);
    explained.shows(&[&["store-007", "fits"], &["store-008", "fits"], &["doesn't name are left out"]]);
    assert!(!explained.has_line(&["store-009"]), "{explained:?}");
    hub.cluster.stop_api_server();
}

#[test]
fn large_objects_that_are_nearly_alike_each_arrive_whole_through_edits_and_deletions() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let lines = |numbers: std::ops::Range<u64>| {
        String::from_iter(numbers.map(|n| format!("{:x}\n", n.wrapping_mul(0x9e37_79b9_7f4a_7c15))))
    };
    let text = |middle: &str| json!({"data": {"text": lines(0..10_000) + middle + &lines(10_000..20_000)}});
    let [first, second] = ["first", "second"].map(|name| config_map(ns, name).with(text(name)));
    let until_text = |template: &Value, middle: &str| {
        let expected = &text(middle)["data"]["text"];
        eventually(&format!("both members have {middle:?}"), || {
            [m1, m2].iter().all(|it| it.get(template)["data"]["text"] == *expected)
        });
    };
    hub.propagate(&first, on(BOTH));
    hub.propagate(&second, on(BOTH));
    until_text(&first, "first");
    until_text(&second, "second");

    hub.delete(&first);
    m1.until_gone(&first);
    m2.delete(&second);
    until_text(&second, "second");
    hub.patch(&second, text("edited"));
    until_text(&second, "edited");
}
