//! Releases of several objects. `pkg/propagation` tests their rules in memory, and `helm_and_kubectl` with a chart.

use crate::harness::*;

/// A Deployment and the ConfigMap that it mounts, under one policy. `member1` is the canary.
fn install(fleet: &Fleet, terms: Value) -> (Value, Value) {
    let (hub, m1, m2, ns) = fleet.parts();
    let (web, settings) = (deployment(ns, "web", 1).with(mounting("settings")), config_map(ns, "settings"));
    let stages = json!([stage("member1"), stage("member2").with(json!({"approval": true}))]);
    hub.create(&strategy(ns, json!({"stages": stages, "batchSeconds": 1}).with(terms)));
    let selectors = json!({"resourceSelectors": [selector(&web), selector(&settings)]});
    // The templates come first, as one that came after the batch had ended would go through the stages.
    hub.create(&settings);
    hub.create(&web);
    fleet.flush();
    hub.create(&policy_for(&web, on(BOTH)).with_annotations(following(ns)).with_spec(selectors));
    [m1, m2].into_iter().for_each(|member| member.report(&web, 1));
    fleet.keelson(&["rollout", "status", "pp/web"]).succeeds();
    (web, settings)
}

#[test]
fn a_policys_release_takes_one_approval_and_one_undo() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, _) = fleet.parts();
    let (web, settings) = install(&fleet, json!({"scope": "Policy"}));
    hub.patch(&settings, edition(2));
    hub.patch(&web, image("2.0"));
    let mut follower = fleet.keelson_in_background(&["rollout", "status", "deploy/web"]);
    m1.until_like(&web, image("2.0"));
    assert!(m1.get(&settings).resembles(&edition(2)));
    m1.report(&web, 1);
    follower.until_printed("Stage member2 waits for approval.");
    assert!(m2.get(&settings).resembles(&edition(1)) && m2.get(&web).resembles(&image("1.0")));
    hub.until_condition(&web, "Reconciling", "True");
    keelson(&["handback", "--kubeconfig", hub.kubeconfig()]).shows(&[&["open-rollout"], &["Release", &fleet.ns]]);

    fleet.keelson(&["rollout", "approve", "pp/web"]).succeeds();
    m2.until_like(&web, image("2.0"));
    assert!(m2.get(&settings).resembles(&edition(2)));
    m2.report(&web, 1);
    follower.finish().succeeds();

    fleet.keelson(&["rollout", "undo", "pp/web"]).succeeds();
    for member in [m1, m2] {
        member.until_like(&web, image("1.0"));
        assert!(member.get(&settings).resembles(&edition(1)));
    }
    hub.until_condition(&web, "Stalled", "True");
    fleet.kubectl(&["rollout", "status", "deploy/web"]).fails_with(1, &["exceeded its progress deadline"]);
}

#[test]
fn a_pruned_config_map_stays_for_a_waiting_cluster_across_a_restart_and_returns_with_an_undo() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, _) = fleet.parts();
    let (web, settings) = install(&fleet, json!({}));
    let needed = m2.get(&settings).uid();
    hub.patch(&web, mounting("next"));
    m1.until_like(&web, mounting("next"));
    fleet.kubectl(&["delete", "cm/settings", "--cascade=foreground", "--timeout=50s"]).succeeds();
    m1.until_gone(&settings);
    fleet.restart_manager(&[]);
    fleet.flush();
    assert_eq!(m2.get(&settings).uid(), needed);
    fleet.keelson(&["status"]).shows(&[&["configmap/settings", "member2"]]);

    fleet.keelson(&["rollout", "undo", "deploy/web"]).succeeds();
    m1.until_like(&web, mounting("settings"));
    assert!(m1.get(&settings).resembles(&edition(1)));
    fleet.kubectl(&["delete", "deploy/web", "--cascade=foreground", "--timeout=50s"]).succeeds();
    [m1, m2].into_iter().for_each(|member| member.until_gone(&settings));
}

#[test]
fn a_cluster_that_a_user_defers_is_no_failure_and_catches_up() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, _) = fleet.parts();
    let (web, _) = install(&fleet, json!({"stages": [stage("member1"), stage("member2")]}));
    let defer = || fleet.keelson(&["rollout", "defer", "deploy/web", "--cluster=member2"]);
    defer().fails_with(1, &["member2"]);
    keelson(&["cordon", "member2", "--kubeconfig", hub.kubeconfig()]).succeeds();
    hub.patch(&web, image("2.0"));
    defer().succeeds();
    m1.until_like(&web, image("2.0"));
    m1.report(&web, 1);
    fleet.keelson(&["rollout", "status", "deploy/web"]).shows(&[&["complete without member2"]]).succeeds();
    fleet.kubectl(&["rollout", "status", "deploy/web", "--timeout=50s"]).succeeds();
    assert!(m2.get(&web).resembles(&image("1.0")));

    keelson(&["uncordon", "member2", "--kubeconfig", hub.kubeconfig()]).succeeds();
    m2.until_like(&web, image("2.0"));
}

#[test]
fn a_stage_waits_for_its_window_and_an_unknown_time_zone_changes_no_cluster() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let (_, settings) = install(&fleet, json!({}));
    let set_window = |hours_ahead: i64, zone: &str| {
        let at = |hours| (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(hours)).strftime("%H:%M");
        let [start, end] = [hours_ahead, hours_ahead + 2].map(|hours| at(hours).to_string());
        let stage = json!({"name": "all", "windows": [{"start": start, "end": end, "timeZone": zone}]});
        hub.patch(&strategy(ns, json!({})), json!({"spec": {"stages": [stage]}}));
        fleet.flush();
    };
    set_window(-1, "Europe/Atlantis");
    hub.patch(&settings, edition(2));
    hub.until_warning(&deployment(ns, "web", 1), &["Europe/Atlantis"]);
    set_window(2, "UTC");
    fleet.keelson_in_background(&["rollout", "status", "cm/settings"]).until_printed("waits for its window");
    assert!(m1.get(&settings).resembles(&edition(1)));
    set_window(-1, "UTC");
    m1.until_like(&settings, edition(2));
}
