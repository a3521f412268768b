//! Two managers, and a leader that dies, hangs or is throttled.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicU32, Ordering},
};

use super::Relayed;
use crate::harness::*;

const SHORT_LEASE: &[&str] = &["--leader-elect-lease-duration=11s", "--leader-elect-renew-deadline=10s"];
/// The Lease is renewed twice a second, so this many renewals outlast its duration.
const RENEWALS_PER_LEASE: usize = 23;

fn leases(hub: &Server) -> [Value; 2] {
    [CONTROLLERS_LEASE, SCHEDULER_LEASE].map(|name| hub.get(&lease("karmada-system", name)))
}

fn holders(hub: &Server) -> [String; 2] {
    leases(hub).map(|lease| lease["spec"]["holderIdentity"].text().into())
}

/// A leader behind relays that has placed a ConfigMap, and a standby with a direct way to the hub.
fn pair() -> (Relayed, Manager, Value) {
    let fleet = Relayed::new(Fleet::exclusive(), SHORT_LEASE);
    let settings = config_map(&fleet.ns, "settings");
    fleet.hub.propagate(&settings, on(BOTH));
    let standby = fleet.another_manager(&fleet.hub, &[]);
    standby.until_logged("standing by");
    (fleet, standby, settings)
}

#[test]
fn a_standby_takes_over_from_a_killed_leader() {
    let (fleet, _standby, settings) = pair();
    let (hub, m1, _, ns) = fleet.parts();
    let [old, _] = holders(hub);
    let uid = m1.get(&settings).uid();

    fleet.kill_manager();
    hub.patch(&settings, edition(2));
    hub.propagate(&config_map(ns, "later"), on(BOTH));
    assert_eq!(m1.until_like(&settings, edition(2)).uid(), uid);
    assert!(!holders(hub).contains(&old));
}

#[test]
fn a_frozen_leader_is_replaced_and_on_waking_writes_nothing_and_exits() {
    let (fleet, standby, settings) = pair();
    let (hub, m1, m2, ns) = fleet.parts();
    fleet.manager().freeze();
    hub.patch(&settings, edition(2));
    hub.propagate(&config_map(ns, "later"), on(BOTH));
    [m1, m2].into_iter().for_each(|member| drop(member.until_like(&settings, edition(2))));

    // With the successor gone, every write would be the old leader's. It has work waiting on the hub and in a member.
    drop(standby);
    let unclaimed = config_map(ns, "unclaimed");
    hub.place(&unclaimed, on(BOTH));
    m1.delete(&settings);
    let successors = holders(hub);
    fleet.interceptor.reset();

    let mut old_leader = fleet.manager();
    old_leader.thaw();
    assert_eq!(old_leader.until_exit().code(), Some(1));
    assert!(old_leader.log().lines().last().unwrap().contains(CONTROLLERS_LEASE), "{}", old_leader.log());
    assert_eq!(fleet.interceptor.writes(), [""; 0]);
    assert_eq!(holders(hub), successors);
}

#[test]
fn a_throttled_leader_keeps_its_leases() {
    let (fleet, _standby, settings) = pair();
    let (hub, m1, _, _) = fleet.parts();
    let leaders = holders(hub);
    let relay = &fleet.relays[0];
    let lease_requests = AtomicU32::new(0);

    // An API server gives Leases a priority of their own, so they fare better than the rest.
    relay.throttle(move |path| {
        !path.contains("/leases") || lease_requests.fetch_add(1, Ordering::Relaxed).is_multiple_of(8)
    });
    hub.patch(&settings, edition(2));
    let mut renewals = BTreeSet::new();
    eventually("the Lease is renewed for a whole term", || {
        renewals.insert(leases(hub)[0].version());
        renewals.len() > RENEWALS_PER_LEASE
    });
    assert!(m1.get(&settings).resembles(&edition(1)));

    relay.clear_faults();
    m1.until_like(&settings, edition(2));
    assert_eq!(holders(hub), leaders);
    assert!(fleet.manager().is_running());
}
