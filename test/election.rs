//! Only one process leads at a time.

use std::{collections::BTreeSet, time::Duration};

use futures::future::join_all;
use keelson_runtime::{
    client::{Connection, Fence},
    lease::{Attempt, Candidate, LeaseTiming},
};

use crate::harness::*;

const CANDIDATES: usize = 24;
const ROUNDS: usize = 4;
/// The Lease is long enough never to expire during a test.
const TIMING: LeaseTiming = LeaseTiming {
    duration: Duration::from_secs(3600),
    renew_deadline: Duration::from_secs(1800),
    retry_period: Duration::from_secs(60),
};
const LONG_AGO: &str = "2001-01-01T00:00:00.000000Z";
const FAR_AHEAD: &str = "2201-01-01T00:00:00.000000Z";

fn held(holder: &str, seconds: i32, renewed: &str) -> Value {
    json!({"spec": {"holderIdentity": holder, "leaseDurationSeconds": seconds, "renewTime": renewed}})
}

fn holder(hub: &Server, lease: &Value) -> String {
    hub.get(lease)["spec"]["holderIdentity"].text().into()
}

/// Candidates for one Lease.
struct Election<'a> {
    hub: &'a Server,
    lease: Value,
    candidates: Vec<Candidate>,
    fences: Vec<Fence>,
}

impl<'a> Election<'a> {
    fn new(hub: &'a Server, lease: Value) -> Self {
        let fences = Vec::from_iter((0..CANDIDATES).map(|_| Fence::closed()));
        let candidates = block_on(async {
            let connection = Connection::new(hub.cluster.config(), None, Fence::open()).unwrap();
            let ns = lease.namespace();
            let name = lease.name();
            let enter = |n: usize| Candidate::new(&connection, ns, name, &n.to_string(), TIMING, fences[n].clone());
            (0..CANDIDATES).map(enter).collect()
        });
        Self { hub, lease, candidates, fences }
    }

    /// Makes every candidate try for the Lease at the same moment.
    fn attempt_all(&mut self) -> Vec<Attempt> {
        block_on(join_all(self.candidates.iter_mut().map(Candidate::attempt)))
    }

    /// Repeats `attempt_all` until a candidate leads, and then once more. Fails unless only one candidate ever led.
    #[track_caller]
    fn sole_winner(&mut self) -> usize {
        let mut leaders = BTreeSet::new();
        for _ in 0..2 {
            eventually("someone leads", || {
                let attempts = self.attempt_all();
                leaders.extend((0..CANDIDATES).filter(|&n| attempts[n] == Attempt::Leading));
                !leaders.is_empty()
            });
        }
        let winner: usize = holder(self.hub, &self.lease).parse().unwrap();
        let unfenced = BTreeSet::from_iter((0..CANDIDATES).filter(|&n| self.fences[n].is_open()));
        assert_eq!((leaders, unfenced), ([winner].into(), [winner].into()));
        winner
    }
}

#[test]
fn one_of_many_candidates_wins_a_fresh_or_released_lease() {
    let fleet = Fleet::shared();
    for round in 0..ROUNDS {
        let mut election = Election::new(&fleet.hub, lease(&fleet.ns, &format!("round-{round}")));
        for _ in 0..3 {
            let winner = election.sole_winner();
            block_on(election.candidates[winner].release());
            assert!(!election.fences[winner].is_open());
            assert_eq!(holder(&fleet.hub, &election.lease), "");
        }
    }
}

#[test]
fn one_of_many_candidates_wins_an_expired_lease_whatever_its_holders_clock_said() {
    let fleet = Fleet::shared();
    for (round, renewed) in [LONG_AGO, FAR_AHEAD].into_iter().cycle().take(ROUNDS).enumerate() {
        let lease = fleet.hub.create(&lease(&fleet.ns, &format!("round-{round}")).with(held("gone", 1, renewed)));
        Election::new(&fleet.hub, lease).sole_winner();
    }
}

#[test]
fn one_of_many_candidates_wins_a_lease_with_no_holder() {
    let fleet = Fleet::shared();
    let vacated = json!({"spec": {"leaseDurationSeconds": 3600, "renewTime": FAR_AHEAD}});
    for (name, content) in [("blank", json!({})), ("vacated", vacated), ("empty", held("", 3600, FAR_AHEAD))] {
        Election::new(&fleet.hub, fleet.hub.create(&lease(&fleet.ns, name).with(content))).sole_winner();
    }
}

#[test]
fn a_holder_whose_clock_is_behind_is_not_robbed() {
    let fleet = Fleet::shared();
    let lease = fleet.hub.create(&lease(&fleet.ns, "skewed").with(held("slow-clock", 3600, LONG_AGO)));
    let mut election = Election::new(&fleet.hub, lease.clone());
    for _ in 0..ROUNDS {
        assert!(election.attempt_all().iter().all(|attempt| *attempt == Attempt::HeldBy("slow-clock".into())));
    }
    assert_eq!(fleet.hub.get(&lease).version(), lease.version());
}

#[test]
fn a_standby_takes_over_when_the_leader_is_terminated() {
    let fleet = Fleet::exclusive();
    let (hub, _, _, ns) = fleet.parts();
    let holders = || [CONTROLLERS_LEASE, SCHEDULER_LEASE].map(|name| holder(hub, &lease("karmada-system", name)));
    let leaders = holders();
    let mut standby = fleet.another_manager(hub, &[]);
    standby.until_logged("standing by");
    fleet.flush();
    assert_eq!(holders(), leaders);
    for queue in ["detector", "binding", "execution/member1"] {
        assert_eq!(standby.metrics().sum("workqueue_work_duration_seconds_count", &[("name", queue)]), None, "{queue}");
    }

    fleet.stop_manager();
    assert!(holders().iter().all(|holder| !leaders.contains(holder)), "a Lease was left to expire");
    hub.propagate(&config_map(ns, "settings"), on(BOTH));

    assert_eq!(standby.terminate().code(), Some(0));
    assert_eq!(holders(), ["", ""]);
}

#[test]
fn a_standby_watches_the_kinds_that_policies_select() {
    let fleet = Fleet::exclusive();
    let (hub, _, _, ns) = fleet.parts();
    let watches = || {
        let labels = [("resource", "jobs"), ("verb", "WATCH")];
        hub.metrics().sum("apiserver_longrunning_requests", &labels).unwrap_or_default()
    };
    hub.propagate(&job(ns, "task"), on(&["member1"]));
    let before = watches();
    let standby = fleet.another_manager(hub, &[]);
    standby.until_logged("standing by");
    eventually("the standby watches Jobs", || watches() > before);
}

#[test]
fn a_lease_is_known_to_have_been_vacant_only_if_nobody_wrote_it_meanwhile() {
    let fleet = Fleet::shared();
    for (name, is_written_meanwhile) in [("untouched", false), ("touched", true)] {
        let lease = fleet.hub.create(&lease(&fleet.ns, name).with(held("", 3600, LONG_AGO)));
        let candidate = &mut Election::new(&fleet.hub, lease.clone()).candidates.remove(0);
        block_on(candidate.observe());
        let caches_listed = tokio::time::Instant::now();
        if is_written_meanwhile {
            fleet.hub.patch(&lease, held("", 3600, FAR_AHEAD));
        }
        assert_eq!(block_on(candidate.attempt()), Attempt::Leading);
        assert_eq!(candidate.was_vacant_since(caches_listed), !is_written_meanwhile, "{name}");
    }
}

#[test]
fn a_manager_whose_lease_is_taken_exits() {
    let fleet = Fleet::exclusive();
    let lease = lease("karmada-system", CONTROLLERS_LEASE);
    fleet.hub.patch(&lease, held("usurper", 3600, LONG_AGO));
    let mut manager = fleet.manager();
    assert_eq!(manager.until_exit().code(), Some(1));
    assert!(manager.log().lines().last().unwrap().contains("usurper"));
    assert_eq!(holder(&fleet.hub, &lease), "usurper");
}

#[test]
fn bindings_are_born_unscheduled_while_another_process_holds_the_schedulers_lease() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    let lease = lease("karmada-system", SCHEDULER_LEASE);
    fleet.stop_manager();
    hub.patch(&lease, held("another-scheduler", 3600, LONG_AGO));
    fleet.restart_manager(&[]);

    let waiting = config_map(ns, "waiting");
    let placed = config_map(ns, "placed");
    for template in [&waiting, &placed] {
        hub.place(template, on(BOTH));
        hub.until_present(&binding_of(template));
    }
    hub.patch(&binding_of(&placed), targets(&["member2"]));
    hub.until_applied(&placed);
    assert_eq!((m1.has(&placed), m2.has(&placed)), (false, true));
    assert!(hub.get(&binding_of(&waiting)).resembles(&targets(&[])));

    hub.patch(&lease, json!({"spec": {"holderIdentity": ""}}));
    hub.until_like(&binding_of(&waiting), targets(BOTH));
    m1.until_present(&waiting);
}
