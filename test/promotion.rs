//! `keelson promote`.

use crate::harness::*;

/// A workload with all that usually surrounds it, in a namespace that only `member1` has.
fn running(fleet: &Fleet) -> (String, Value) {
    let m1 = &fleet.m1;
    let ns = format!("{}-local", fleet.ns);
    m1.create(&namespace(&ns).with_labels(json!({"team": "shop"})));
    m1.create(&config_map(&ns, "settings"));
    m1.create(&config_map(&ns, "shared"));
    m1.create(&deployment(&ns, "worker", 1).with(mounting("shared")));
    let size = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    m1.create(&object("v1", "PersistentVolumeClaim", &ns, "data").with_spec(size));
    m1.create(
        &object("v1", "Service", &ns, "front").with_spec(json!({"selector": {"app": "web"}, "ports": [{"port": 80}]})),
    );
    m1.create(
        &object("v1", "Service", &ns, "unrelated")
            .with_spec(json!({"selector": {"app": "db"}, "ports": [{"port": 80}]})),
    );
    let target =
        json!({"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "maxReplicas": 9});
    m1.create(&object("autoscaling/v2", "HorizontalPodAutoscaler", &ns, "web").with_spec(target));
    let volumes = json!([{"name": "a", "configMap": {"name": "settings"}}, {"name": "b", "persistentVolumeClaim": {"claimName": "data"}}, {"name": "c", "configMap": {"name": "shared"}}]);
    let web = m1.create(&deployment(&ns, "web", 3).with_spec(json!({"template": {"spec": {"volumes": volumes}}})));
    (ns, web)
}

fn promote(fleet: &Fleet, ns: &str, flags: &[&str]) -> Outcome {
    keelson(
        &[&["promote", "deploy/web", "-C", "member1", "-n", ns, "--kubeconfig", fleet.hub.kubeconfig()], flags]
            .concat(),
    )
}

#[test]
fn a_running_workload_is_adopted_with_its_namespace_and_dependencies_and_nothing_restarts() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, _) = fleet.parts();
    let (ns, web) = running(&fleet);
    let settings = m1.get(&config_map(&ns, "settings"));
    let told: &[&[&str]] = &[
        &["Namespace", "adopted in member1"],
        &["ConfigMap", "/settings", "adopted in member1"],
        &["Deployment", "/web", "adopted in member1"],
        &["PropagationPolicy", "for member1 alone"],
        &["Left behind"],
        &["Service", "/front"],
        &["ConfigMap", "/shared", "/worker needs it too"],
        &["HorizontalPodAutoscaler"],
        &["PersistentVolumeClaim", "data"],
    ];
    let rehearsal = promote(&fleet, &ns, &["--dry-run"]);
    rehearsal.shows(told).succeeds();
    assert!(
        !rehearsal.has_line(&["unrelated"]) && !hub.has(&namespace(&ns)) && m1.get(&web).version() == web.version()
    );

    promote(&fleet, &ns, &[]).shows(told).succeeds();
    hub.until_applied(&web);
    for old in [&web, &settings] {
        let new = m1.get(old);
        assert_eq!(
            (new.uid(), &new["spec"], &new["data"], new.label(MANAGED)),
            (old.uid(), &old["spec"], &old["data"], &json!("true"))
        );
        assert!(!m2.has(old) && hub.events(old).iter().all(|event| event["type"] == "Normal"), "{:?}", hub.events(old));
    }
    assert!(m1.get(&namespace(&ns)).resembles(&json!({"metadata": {"labels": {"team": "shop", MANAGED: "true"}}})));
    promote(&fleet, &ns, &["--cluster-kubeconfig", m1.kubeconfig()]).shows(&[&["Deployment", "already"]]).succeeds();

    m1.patch(&web, replicas(5));
    hub.patch(&web, image("2.0"));
    assert!(m1.until_like(&web, image("2.0")).resembles(&replicas(5)));
    hub.delete(&namespace(&ns));
    m1.until_gone(&web);
    hub.until_gone(&work_of(&namespace(&ns), "member1"));
    assert!(m1.get(&namespace(&ns)).is_alive());
}

#[test]
fn a_promotion_that_would_change_what_runs_is_refused_before_any_write() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let web = m1.create(&deployment(ns, "web", 1).with(mounting("settings")));
    m1.create(&config_map(ns, "settings"));

    let same_name = hub.create(&config_map(ns, "settings").with(edition(2)));
    promote(&fleet, ns, &[]).fails_with(1, &["ConfigMap", "would change in member1 at /data/edition"]);
    hub.delete(&same_name);
    let edit = hub.create(&override_policy(ns, "edit", &web, BOTH, plaintext("add", "/spec/minReadySeconds", 5)));
    promote(&fleet, ns, &[]).fails_with(1, &["/spec/minReadySeconds"]);
    hub.delete(&edit);
    let broad = hub.create(&policy(ns, "broad", json!({"apiVersion": "v1", "kind": "ConfigMap"}), on(BOTH)));
    promote(&fleet, ns, &[]).fails_with(1, &["would send ConfigMap", "to member2"]);
    hub.delete(&broad);
    hub.create(&policy_for(&web, on(BOTH)).with_spec(json!({"priority": 1})));
    promote(&fleet, ns, &[]).fails_with(1, &["PropagationPolicy", "would claim"]);
    promote(&fleet, ns, &["--cluster-kubeconfig", m2.kubeconfig()]).fails_with(1, &["another cluster than member1"]);
    assert!(!hub.has(&web) && m1.get(&web).version() == web.version());
}
