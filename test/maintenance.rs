//! `keelson drain`, and the moves that start new replicas before they stop old ones.

use crate::harness::*;

fn on_hub(fleet: &Fleet, args: &[&str]) -> Outcome {
    keelson(&[args, &["--kubeconfig", fleet.hub.kubeconfig()]].concat())
}

fn divided() -> Value {
    on(BOTH).with(weighted(&[("member1", 1), ("member2", 1)]))
}

fn groups() -> Value {
    let group = |name: &str| json!({"affinityName": name, "clusterNames": [name]});
    json!({"clusterAffinities": [group("member1"), group("member2")]})
}

#[test]
fn a_drain_shrinks_only_after_the_new_replicas_are_healthy_and_survives_interruptions() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    let [web, everywhere, pinned] = ["web", "everywhere", "pinned"].map(|name| deployment(ns, name, 4));
    hub.propagate(&web, divided());
    hub.propagate(&everywhere, on(BOTH));
    hub.propagate(&pinned, on(&["member1"]));
    [m1, m2].into_iter().for_each(|member| member.report(&web, 2));
    let kept = [&everywhere, &pinned].map(|it| m1.get(it).version());

    let unconfirmed = on_hub(&fleet, &["drain", "member1"]);
    unconfirmed.shows(&[&["web", "to member2 (4)"], &["pinned"], &["every cluster", "everywhere"]]);
    assert_eq!(unconfirmed.code, Some(1));
    assert!(hub.get(&cluster("member1"))["spec"]["taints"].items().is_empty());

    assert_eq!(on_hub(&fleet, &["drain", "member1", "--yes", "--timeout=2s"]).code, Some(1));
    m2.until_like(&web, replicas(4));
    m2.report(&web, 2);
    fleet.kill_manager();
    fleet.restart_manager(&[]);
    fleet.flush_to(&["member2"]);
    assert!(m1.get(&web).resembles(&replicas(2)) && m1.get(&web).is_alive());

    m2.report(&web, 4);
    on_hub(&fleet, &["drain", "member1", "--yes"]).shows(&[&["drained, but for 1"]]).succeeds();
    m1.until_gone(&web);
    assert_eq!([&everywhere, &pinned].map(|it| m1.get(it).version()), kept);

    on_hub(&fleet, &["uncordon", "member1", "--bring-back"]).shows(&[&["web", "returns to member1"]]).succeeds();
    m1.until_like(&web, replicas(2));
    fleet.flush();
    assert!(m2.get(&web).resembles(&replicas(4)));
    m1.report(&web, 2);
    m2.until_like(&web, replicas(2));
}

#[test]
fn a_drain_leaves_a_workload_with_its_data_unless_it_is_told_otherwise() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    let claim = object("v1", "PersistentVolumeClaim", ns, "data")
        .with_spec(json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}));
    let volumes = json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]});
    let db = deployment(ns, "db", 1).with_spec(json!({"template": {"spec": volumes}}));
    hub.create(&claim);
    hub.create(&policy_for(&db, groups()).with_spec(json!({"propagateDeps": true})));
    hub.create(&db);
    m1.report(&db, 1);
    let data = m1.until_present(&claim).uid();

    on_hub(&fleet, &["drain", "member1", "--yes"]).shows(&[&["db", "--move-without-data"]]).succeeds();
    assert!(!m2.has(&db));
    on_hub(&fleet, &["drain", "member1", "--yes", "--move-without-data", "--timeout=1s"]);
    m2.report(&db, 1);
    m1.until_gone(&db);
    hub.until_event(&claim, json!({"reason": "CopyKept"}), &["member1"]);
    assert!(m1.get(&claim).is_alive() && m1.get(&claim).uid() == data);

    on_hub(&fleet, &["uncordon", "member1", "--bring-back"]).shows(&[&["db", "stays where it is"]]).succeeds();
    fleet.flush();
    assert!(!m1.has(&db));
    on_hub(&fleet, &["uncordon", "member1", "--bring-back", "--move-without-data"]).succeeds();
    m1.until_present(&db);
}

#[test]
fn a_policy_can_ask_for_new_replicas_first_in_every_move() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let web = deployment(ns, "web", 2);
    let order = json!({"keelson.dev/move-order": "start-first"});
    let policy = hub.create(&policy_for(&web, on(&["member1"])).with_annotations(order));
    hub.create(&web);
    m1.report(&web, 2);
    hub.patch(&policy, move_to(&["member2"]));
    m2.report(&web, 1);
    fleet.flush();
    assert!(m1.get(&web).is_alive());
    m2.report(&web, 2);
    m1.until_gone(&web);
}

#[test]
fn a_workload_returns_to_its_first_group_once_that_has_been_fit_for_a_while() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    on_hub(&fleet, &["cordon", "member1"]).succeeds();
    fleet.flush_to(&["member2"]);
    let [returning, staying] = ["returning", "staying"].map(|name| deployment(ns, name, 2));
    hub.create(&policy_for(&returning, groups()).with_annotations(json!({"keelson.dev/failback-seconds": "2"})));
    hub.create(&returning);
    hub.propagate(&staying, groups());
    m2.report(&returning, 2);

    on_hub(&fleet, &["uncordon", "member1"]).succeeds();
    m1.until_present(&returning);
    fleet.flush();
    assert!(m2.get(&returning).is_alive() && !m1.has(&staying));
    m1.report(&returning, 2);
    m2.until_gone(&returning);
}

#[test]
fn a_cordoned_cluster_gets_the_config_map_that_an_update_names() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let web = deployment(ns, "web", 1);
    hub.propagate(&web, on(BOTH));
    on_hub(&fleet, &["cordon", "member1"]).succeeds();
    fleet.flush_to(&["member2"]);
    let settings = config_map(ns, "settings");
    hub.propagate(&settings, on(BOTH));
    assert!(!m1.has(&settings));
    hub.patch(&web, mounting("settings"));
    m1.until_like(&web, mounting("settings"));
    assert!(m1.has(&settings));
}
