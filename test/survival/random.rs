//! Random changes under faults, against a model.
//!
//! `KEELSON_TEST_SEED` and `KEELSON_TEST_ROUNDS` choose another run. A seed fixes the changes and the faults, but not
//! their timing.

use super::{NO_ELECTION, Relayed, model::TemplateModel, seed, setting};
use crate::harness::*;

/// How many changes are made before, during and after each fault.
const CHANGES: usize = 6;

/// SplitMix64. A library's generator may change between versions, and old seeds would lose their meaning.
pub(super) struct Rng(u64);

impl Rng {
    pub(super) fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    pub(super) fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len())]
    }
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    ManagerKilled,
    HubRestarted,
    MemberRestarted,
    MemberFrozen,
    WatchesExpired,
    HubThrottled,
    MemberThrottled,
}

impl Fault {
    const ALL: [Self; 7] = [
        Self::ManagerKilled,
        Self::HubRestarted,
        Self::MemberRestarted,
        Self::MemberFrozen,
        Self::WatchesExpired,
        Self::HubThrottled,
        Self::MemberThrottled,
    ];

    /// Injects the fault, and calls `changes` with the members that still answer. `target` is the index of the affected
    /// member, if the fault affects one.
    fn inject<'a>(self, fleet: &'a Relayed, round: u64, target: usize, mut changes: impl FnMut(&[&'a Server])) {
        let members = [&fleet.m1, &fleet.m2];
        let member = members[target];
        let others = [members[1 - target]];
        let extra = config_map(&fleet.ns, &format!("extra-{round}"));
        match self {
            Self::ManagerKilled => {
                fleet.kill_manager();
                changes(&members);
                fleet.start_manager();
            }
            Self::HubRestarted => {
                changes(&members);
                fleet.hub.cluster.stop_api_server();
                fleet.ensure_running(&fleet.hub);
            }
            Self::MemberRestarted => {
                member.cluster.stop_api_server();
                changes(&others);
                fleet.ensure_running(member);
            }
            Self::MemberFrozen => {
                member.cluster.freeze_api_server();
                changes(&others);
                fleet.hub.propagate(&extra, on(&[others[0].name()]));
                member.cluster.thaw_api_server();
            }
            Self::WatchesExpired => {
                fleet.relays.iter().for_each(Relay::stall_watches);
                changes(&members);
                fleet.relays.iter().for_each(Relay::expire_watches);
            }
            Self::HubThrottled | Self::MemberThrottled => {
                let relay = &fleet.relays[if matches!(self, Self::HubThrottled) { 0 } else { 1 + target }];
                relay.throttle(|_| true);
                changes(&members);
                // The random changes may have caused no request, so this one does.
                fleet.hub.place(&extra, on(BOTH));
                eventually("requests are refused", || relay.refusals() >= 16);
                relay.clear_faults();
            }
        }
    }
}

#[test]
fn random_changes_under_faults_end_as_the_model_says() {
    let seed = seed();
    let rounds = setting("KEELSON_TEST_ROUNDS", Fault::ALL.len() as u64);
    println!("KEELSON_TEST_ROUNDS={rounds}");
    let fleet = Relayed::new(Fleet::exclusive(), NO_ELECTION);
    let mut rng = Rng(seed);
    let mut remaining = Vec::new();
    let members = [&fleet.m1, &fleet.m2];
    let ns = &fleet.ns;
    let templates =
        [deployment(ns, "web", 3), deployment(ns, "api", 3), deployment(ns, "db", 3), config_map(ns, "settings")];
    let mut models = templates.map(|template| TemplateModel::new(&fleet, template));
    models.iter_mut().for_each(TemplateModel::settle);

    for round in 1..=rounds {
        // Every fault comes once before any comes again. The hub restarts only once: after a second time, its garbage
        // collector backs off for minutes.
        if remaining.is_empty() {
            remaining
                .extend(Fault::ALL.into_iter().filter(|fault| round == 1 || !matches!(fault, Fault::HubRestarted)));
        }
        let fault = remaining.remove(rng.below(remaining.len()));
        let target = rng.below(2);
        let ends_in_a_crash = rng.below(3) == 0;
        let mut changes = |reachable: &[_]| {
            for _ in 0..CHANGES {
                let index = rng.below(models.len());
                models[index].change(&mut rng, reachable);
            }
        };
        println!("Round {round}");
        changes(&members);
        println!("{fault:?} ({})", members[target].name());
        fault.inject(&fleet, round, target, &mut changes);
        println!("The fault is over");
        changes(&members);
        if ends_in_a_crash {
            println!("The manager is killed");
            fleet.kill_manager();
            fleet.start_manager();
        }
        models.iter_mut().for_each(TemplateModel::restore_policy);
        fleet.flush();
        models.iter_mut().for_each(TemplateModel::settle);
    }
}
