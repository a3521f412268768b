//! A manager that starts, or takes over, while a cache is behind what the last manager did.

use super::*;

/// Waits until every Work has been executed, and checks that none of them led to a write in a member.
fn assert_no_member_is_written_to(fleet: &Relayed, works: usize) {
    let metric = |name| fleet.manager().metrics().sum(name, &[("name", "execution/member1")]).unwrap_or_default();
    eventually("every Work has been executed", || {
        metric("workqueue_work_duration_seconds_count") >= works as f64 && metric("workqueue_depth") == 0.0
    });
    let mut writes = fleet.interceptor.writes();
    writes.retain(|write| write.starts_with("member"));
    assert_eq!(writes, Vec::<String>::new());
}

#[test]
fn a_manager_that_starts_from_a_stale_cache_undoes_nothing() {
    let fleet = Relayed::new(Fleet::exclusive(), NO_ELECTION);
    let (hub, m1, m2, ns) = fleet.parts();
    let [edited, moved, rebound] = ["edited", "moved", "rebound"].map(|name| config_map(ns, name));
    hub.propagate(&edited, on(BOTH));
    hub.propagate(&rebound, on(BOTH));
    let policy = hub.propagate(&moved, on(&["member1"]));
    fleet.kill_manager();
    hub.delete(&binding_of(&rebound));
    let past = hub.create(&config_map(ns, "bookmark")).version();

    hub.force_delete(&binding_of(&rebound));
    fleet.start_manager();
    hub.patch(&edited, edition(2));
    hub.patch(&policy, move_to(&["member2"]));
    until_ok(|| {
        [m1, m2].into_iter().try_for_each(|member| check_copy(hub, member, &edited, Some(edition(2))))?;
        check_applied(hub, &rebound)?;
        check_copy(hub, m1, &moved, None)?;
        check_copy(hub, m2, &moved, Some(json!({})))
    });
    fleet.flush();
    fleet.kill_manager();
    fleet.relays[0].rewind_cache(&past);
    fleet.interceptor.reset();
    fleet.start_manager();

    assert_no_member_is_written_to(&fleet, hub.list(&work_of(&edited, "member1"), "").len());
    assert!(!hub.has(&work_of(&moved, "member1")));
    assert!(hub.get(&work_of(&rebound, "member1")).is_alive(), "a binding that is gone deleted its successor's Work");

    fleet.relays[0].clear_faults();
    hub.patch(&edited, edition(3));
    m1.until_like(&edited, edition(3));
}

#[test]
fn a_standby_whose_watches_have_stalled_undoes_nothing_when_it_takes_over() {
    let fleet = Relayed::new(Fleet::exclusive(), NO_ELECTION);
    let (hub, m1, _, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    fleet.stop_manager();
    let mut leader = fleet.another_manager(hub, &[]);
    hub.propagate(&settings, on(BOTH));
    fleet.restart_manager(&["--kubeconfig", fleet.relays[0].kubeconfig()]);
    fleet.manager().until_logged("standing by");
    fleet.relays[0].stall_watches();

    hub.patch(&settings, edition(2));
    fleet.m2.until_like(&settings, edition(2));
    m1.until_like(&settings, edition(2));
    assert!(leader.terminate().success());
    fleet.interceptor.reset();
    assert_no_member_is_written_to(&fleet, hub.list(&work_of(&settings, "member1"), "").len());
}

#[test]
fn a_standby_whose_watches_have_stalled_propagates_an_edit_made_while_nobody_led() {
    let fleet = Relayed::new(Fleet::exclusive(), NO_ELECTION);
    let (hub, m1, _, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    fleet.stop_manager();
    let mut leader = fleet.another_manager(hub, &[]);
    hub.propagate(&settings, on(&["member1"]));
    fleet.restart_manager(&["--kubeconfig", fleet.relays[0].kubeconfig()]);
    fleet.manager().until_logged("standing by");
    fleet.relays[0].stall_watches();

    // The standby can't reach the Lease until the edit is stored, so only its catch-up can show it the edit.
    fleet.relays[0].block_resource("karmada-controller-manager");
    assert!(leader.terminate().success());
    hub.patch(&settings, edition(2));
    fleet.relays[0].block_resource("no-resource");
    m1.until_like(&settings, edition(2));
}
