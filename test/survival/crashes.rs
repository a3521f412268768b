//! Injects a fault at each write in turn, while a Deployment and its dependency are created, moved and deleted.

use super::{NO_ELECTION, Relayed, check, check_applied, check_copy, seed, until_ok};
use crate::harness::*;

#[derive(Clone, Copy, Debug)]
enum Step {
    Create,
    Move,
    Delete,
}

impl Step {
    /// Where the copies are afterwards. The move leaves one in place.
    fn clusters(self) -> &'static [&'static str] {
        match self {
            Self::Create => &["member1", "member2"],
            Self::Move => &["member2", "member3"],
            Self::Delete => &[],
        }
    }
}

struct Workload<'a> {
    fleet: &'a Relayed,
    web: Value,
    settings: Value,
    policy: Value,
}

impl<'a> Workload<'a> {
    fn new(fleet: &'a Relayed, name: &str) -> Self {
        let volumes = json!([{"name": "settings", "configMap": {"name": name}}]);
        let web = deployment(&fleet.ns, name, 2).with_spec(json!({"template": {"spec": {"volumes": volumes}}}));
        let policy = policy_for(&web, on(Step::Create.clusters())).with_spec(json!({"propagateDeps": true}));
        Self { fleet, web, settings: config_map(&fleet.ns, name), policy }
    }

    fn members(&self) -> [&Server; 3] {
        [&self.fleet.m1, &self.fleet.m2, &self.fleet.spare]
    }

    fn begin(&self, step: Step) {
        let hub = &self.fleet.hub;
        match step {
            Step::Create => [&self.settings, &self.policy, &self.web].into_iter().for_each(|it| drop(hub.create(it))),
            Step::Move => drop(hub.patch(&self.policy, move_to(step.clusters()))),
            Step::Delete => hub.delete(&self.web),
        }
    }

    fn check(&self, step: Step) -> Result<(), String> {
        let hub = &self.fleet.hub;
        let clusters = step.clusters();
        for template in [&self.settings, &self.web] {
            for member in self.members() {
                check_copy(hub, member, template, clusters.contains(&member.name()).then(|| json!({})))?;
            }
            if !clusters.is_empty() {
                let reports = Value::from_iter(clusters.iter().map(|it| json!({"clusterName": it, "applied": true})));
                check(hub, &binding_of(template), Some(json!({"status": {"aggregatedStatus": reports}})))?;
                check_applied(hub, template)?;
            }
        }
        if clusters.is_empty() { check(hub, &binding_of(&self.web), None) } else { Ok(()) }
    }

    /// The copies that exist, and that the step should leave in place.
    fn staying(&self, step: Step) -> Vec<(&Server, Value)> {
        let members = self.members().into_iter().filter(|member| step.clusters().contains(&member.name()));
        let copies = members.flat_map(|member| [&self.web, &self.settings].map(|it| (member, member.get(it))));
        copies.filter(|(_, copy)| !copy.is_null()).collect()
    }

    /// Runs the step with a fault at the given write. Returns whether the step made enough writes for the fault to
    /// fire.
    fn take(&self, step: Step, write: usize, write_fault: WriteFault) -> bool {
        println!("{step:?}, with {write_fault:?} at write {write}");
        let fleet = self.fleet;
        let mut staying = self.staying(step);
        fleet.interceptor.arm(write, write_fault);
        self.begin(step);
        until_ok(|| if fleet.interceptor.has_fired() { Ok(()) } else { self.check(step) });

        let has_fired = !fleet.interceptor.disarm();
        println!("  the last write was {:?}", fleet.interceptor.writes().last());
        if has_fired && write_fault == WriteFault::DropLaterRequests {
            fleet.kill_manager();
            staying.extend(self.staying(step));
            fleet.interceptor.reset();
            fleet.start_manager();
        }
        until_ok(|| self.check(step));
        for (member, copy) in staying {
            assert_eq!(member.get(&copy).uid(), copy.uid(), "{} was replaced in {}", copy["kind"], member.name());
        }
        has_fired
    }

    fn remove(&self) {
        let hub = &self.fleet.hub;
        self.fleet.interceptor.reset();
        [&self.policy, &self.settings].into_iter().for_each(|it| hub.delete(it));
        until_ok(|| [&self.policy, &binding_of(&self.settings)].into_iter().try_for_each(|it| check(hub, it, None)));
    }
}

/// Tries the writes from `first` on, `stride` apart, until no step takes that many.
fn sweep(write_fault: WriteFault, first: usize, stride: usize) {
    const STEPS: [Step; 3] = [Step::Create, Step::Move, Step::Delete];
    /// Each step writes at least four Works or their statuses, and four copies.
    const FEWEST_WRITES: usize = 8;
    const MOST_WRITES: usize = 60;

    let fleet = Fleet::exclusive();
    fleet.join_spare();
    let fleet = Relayed::new(fleet, NO_ELECTION);
    let unrelated = Workload::new(&fleet, "bystander");
    unrelated.begin(Step::Create);
    until_ok(|| unrelated.check(Step::Create));
    let untouched = unrelated.staying(Step::Create);

    let is_exhausted = |write: usize| {
        let workload = Workload::new(&fleet, &format!("web-{write}"));
        let fired = STEPS.map(|step| workload.take(step, write, write_fault));
        workload.remove();
        assert!(write > FEWEST_WRITES || fired == [true; 3], "writes bypass the relays: {fired:?}");
        fired == [false; 3]
    };
    assert!((first..=MOST_WRITES).step_by(stride).any(is_exhausted), "the writes never end");
    for (member, copy) in untouched {
        assert_eq!(member.get(&copy).version(), copy.version());
    }
}

#[test]
fn a_crash_after_any_write_leaks_nothing_and_deletes_nothing_that_should_stay() {
    sweep(WriteFault::DropLaterRequests, 1, 1);
}

#[test]
fn a_lost_answer_to_a_write_leaks_nothing_and_deletes_nothing_that_should_stay() {
    // To save time, the seed picks a share of the writes.
    const STRIDE: usize = 4;
    sweep(WriteFault::LoseResponse, 1 + seed() as usize % STRIDE, STRIDE);
}
