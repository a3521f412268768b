//! `keelson join` and `keelson unjoin`.

use crate::harness::*;

const WITH_SPARE: &[&str] = &["member1", "member3"];

#[test]
fn joining_again_or_under_another_name_writes_nothing() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, _) = fleet.parts();
    let [_, in_m1, in_m2] = fleet.meters();
    let credentials = || hub.list(&object("v1", "Secret", "karmada-cluster", ""), "");
    let secrets = credentials();
    let spec = hub.get(&cluster("member1"))["spec"].clone();

    fleet.join("member1", m1, &[]).succeeds();
    fleet.join("alias", m1, &[]).fails_with(1, &["already joined as member1"]);
    fleet.join("member1", &fleet.spare, &[]).fails_with(1, &["belongs to a different cluster"]);
    let [hub_file, wrong_member] = [hub, m2].map(Server::kubeconfig);
    keelson(&["unjoin", "member1", "--kubeconfig", hub_file, "--cluster-kubeconfig", wrong_member])
        .fails_with(1, &["is not member1"]);

    assert!(credentials() == secrets && !hub.has(&cluster("alias")));
    assert_eq!(hub.get(&cluster("member1"))["spec"], spec);
    in_m1.assert_silent();
    in_m2.assert_silent();
}

#[test]
fn unjoin_withdraws_workloads_and_leaves_namespaces_for_a_rejoin() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let everywhere = config_map(ns, "everywhere");
    let only_there = config_map(ns, "only-there");
    hub.propagate(&everywhere, json!({}));
    let spare = fleet.join_spare();
    spare.until_present(&everywhere);
    hub.propagate(&only_there, on(&["member3"]));
    let own = spare.get(&namespace(ns));
    let local = spare.create(&config_map(ns, "local"));

    fleet.unjoin(spare, &[]).succeeds();
    fleet.unjoin(spare, &[]).succeeds();
    assert!(!spare.has(&everywhere) && !spare.has(&only_there) && m1.has(&everywhere));
    assert!(spare.get(&own).is_alive() && spare.has(&local));
    assert!(!spare.has(&cluster_role("karmada-controller-manager:karmada-member3")));
    assert!(!hub.has(&cluster("member3")) && !hub.has(&object("v1", "Secret", "karmada-cluster", "member3")));
    hub.until_gone(&namespace("karmada-es-member3"));
    hub.until_like(&binding_of(&everywhere), targets(BOTH));
    hub.until_like(&binding_of(&only_there), targets(&[]));

    fleet.join_spare();
    assert_eq!(spare.until_like(&own, json!({"metadata": {"labels": {MANAGED: "true"}}})).uid(), own.uid());
    spare.until_present(&only_there);
}

#[test]
fn keep_resources_withdraws_nothing_and_a_rejoin_adopts_it_all() {
    let fleet = Fleet::exclusive();
    let (hub, _, _, ns) = fleet.parts();
    let spare = fleet.join_spare();
    let web = deployment(ns, "web", 2);
    hub.propagate(&web, on(WITH_SPARE));
    let uid = spare.get(&web).uid();

    fleet.unjoin(spare, &["--keep-resources"]).succeeds();
    assert_eq!(spare.get(&web).uid(), uid);
    hub.until_like(&binding_of(&web), targets(&["member1"]));

    fleet.join_spare();
    hub.patch(&web, replicas(3));
    assert_eq!(spare.until_like(&web, replicas(3)).uid(), uid);
}

#[test]
fn a_cluster_that_is_merely_absent_loses_nothing() {
    let fleet = Fleet::exclusive();
    let (hub, _, _, ns) = fleet.parts();
    let spare = fleet.join_spare();
    let template = config_map(ns, "settings");
    hub.propagate(&template, on(WITH_SPARE));
    let uids = || [hub.get(&work_of(&template, "member3")).uid(), spare.get(&template).uid()];
    let before = uids();

    fleet.stop_manager();
    hub.force_delete(&cluster("member3"));
    fleet.restart_manager(&[]);
    fleet.flush();
    assert!(hub.get(&work_of(&template, "member3")).is_alive() && hub.get(&namespace("karmada-es-member3")).is_alive());
    assert!(hub.get(&binding_of(&template)).resembles(&targets(WITH_SPARE)));

    fleet.join_spare();
    hub.patch(&template, edition(2));
    spare.until_like(&template, edition(2));
    assert_eq!(uids(), before);
}

#[test]
fn a_dead_member_can_be_removed() {
    let fleet = Fleet::exclusive();
    let (hub, _, _, ns) = fleet.parts();
    fleet.restart_manager(&["--cluster-removal-patience=2s"]);
    let spare = fleet.join_spare();
    let template = config_map(ns, "settings");
    hub.propagate(&template, on(WITH_SPARE));

    spare.cluster.stop_api_server();
    fleet.unjoin(spare, &[]).fails_with(1, &["member3 has left the hub", "unjoin again"]);
    assert!(!hub.has(&cluster("member3")));
    hub.until_gone(&namespace("karmada-es-member3"));
    hub.until_like(&binding_of(&template), targets(&["member1"]));

    fleet.ensure_running(spare);
    fleet.unjoin(spare, &[]).succeeds();
    assert!(!spare.has(&cluster_role("karmada-controller-manager:karmada-member3")));
}
