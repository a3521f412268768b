//! Keelson under faults. `docs/faults.md` is the index.

mod crashes;
mod extensions;
mod leaders;
mod model;
mod random;
mod reported_faults;
mod rollouts;
mod stale;
mod start_up;
mod warm_up;

use std::{env, ops::Deref};

use crate::harness::*;

/// Without an election, a manager need not wait for its killed predecessor's Lease to expire.
const NO_ELECTION: &[&str] = &["--leader-elect=false"];

/// A fleet whose manager reaches the hub and every member through relays, which share one write interceptor.
struct Relayed {
    // Declared first, so that it is dropped, and cleans up, while the relays still run.
    fleet: Exclusive,
    interceptor: WriteInterceptor,
    /// The hub's relay, and then the members' in order.
    relays: Vec<Relay>,
    flags: &'static [&'static str],
}

impl Relayed {
    fn new(fleet: Exclusive, flags: &'static [&'static str]) -> Self {
        fleet.stop_manager();
        let interceptor = WriteInterceptor::default();
        let mut relays = vec![Relay::to(&fleet.hub, &interceptor)];
        for member in [&fleet.m1, &fleet.m2, &fleet.spare] {
            if fleet.hub.has(&cluster(member.name())) {
                let relay = Relay::to(member, &interceptor);
                fleet.hub.patch(&cluster(member.name()), json!({"spec": {"apiEndpoint": relay.url()}}));
                relays.push(relay);
            }
        }
        let relayed = Self { fleet, interceptor, relays, flags };
        relayed.start_manager();
        relayed
    }

    #[track_caller]
    fn start_manager(&self) {
        self.restart_manager(&[&["--kubeconfig", self.relays[0].kubeconfig()], self.flags].concat());
    }
}

impl Deref for Relayed {
    type Target = Exclusive;

    fn deref(&self) -> &Exclusive {
        &self.fleet
    }
}

impl Drop for Relayed {
    fn drop(&mut self) {
        self.interceptor.reset();
        self.relays.iter().for_each(Relay::clear_faults);
    }
}

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// The random seed. It is printed, so that a failed test shows it.
fn seed() -> u64 {
    let seed = setting("KEELSON_TEST_SEED", 1);
    println!("KEELSON_TEST_SEED={seed}");
    seed
}

/// Waits until `check` succeeds. Its errors are printed, so that a failed test shows them.
#[track_caller]
fn until_ok(mut check: impl FnMut() -> Result<(), String>) {
    let mut last = String::new();
    eventually("all is as expected", || match check() {
        Ok(()) => true,
        Err(mismatch) => {
            if mismatch != last {
                println!("    waiting: {mismatch}");
            }
            last = mismatch;
            false
        }
    });
}

/// Whether `server` has an object that resembles `pattern` and is not being deleted, or has none if there is no pattern.
fn check(server: &Server, object: &Value, pattern: Option<Value>) -> Result<(), String> {
    let found = server.get(object);
    let mismatch = match pattern {
        None if found.is_null() => return Ok(()),
        None => format!("is left over, with finalizers {}", found["metadata"]["finalizers"]),
        Some(_) if !found.is_alive() => "is missing or being deleted".into(),
        Some(pattern) if found.resembles(&pattern) => return Ok(()),
        Some(pattern) => format!("does not resemble {pattern}"),
    };
    Err(format!("{} {}/{} in {} {mismatch}", object["kind"].text(), object.namespace(), object.name(), server.name()))
}

/// Checks a template's copy in one member, and that a Work exists exactly if a copy should.
fn check_copy(hub: &Server, member: &Server, template: &Value, pattern: Option<Value>) -> Result<(), String> {
    check(hub, &work_of(template, member.name()), pattern.as_ref().map(|_| json!({})))?;
    check(member, template, pattern)
}

fn check_applied(hub: &Server, template: &Value) -> Result<(), String> {
    let binding = hub.get(&binding_of(template));
    match binding.condition("FullyApplied") {
        condition if condition["status"] == "True" => Ok(()),
        condition => Err(format!("the binding of {} has FullyApplied {condition}", template.name())),
    }
}
