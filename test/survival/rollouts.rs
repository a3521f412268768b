//! A crash after each write in turn, in a rollout that completes and in one that is rolled back.

use super::{NO_ELECTION, Relayed, check, until_ok};
use crate::harness::*;

#[test]
fn a_crash_after_any_write_of_a_rollout_lets_no_change_out_of_its_stage() {
    const MOST_WRITES: usize = 40;
    let fleet = Relayed::new(Fleet::exclusive(), NO_ELECTION);
    let (hub, m1, m2, ns) = fleet.parts();
    let stages = json!([stage("member1"), stage("member2")]);
    hub.create(&strategy(ns, json!({"stages": stages, "progressDeadlineSeconds": 1, "onFailure": "Rollback"})));
    let patient = strategy(&format!("{ns}-patient"), json!({"stages": stages}));
    hub.create(&patient);
    // A ConfigMap is healthy at once, and a Deployment never is, since nothing here starts its pods.
    let good = config_map(ns, "good");
    let bad = deployment(ns, "bad", 1);
    for (template, terms) in [(&good, patient.name()), (&bad, ns)] {
        hub.create(&policy_for(template, on(BOTH)).with_annotations(following(terms)));
        hub.create(template);
        hub.until_applied(template);
    }
    let untouched_version = m2.get(&bad).version();

    let phase = |template: &Value, phase: &str, unlike: &Value| {
        let state = hub.get(&binding_of(template)).annotation("keelson.dev/rollout").clone();
        let is_there = state != *unlike && state.text().contains(&format!(r#""phase":"{phase}""#));
        is_there.then_some(()).ok_or_else(|| format!("{} is not {phase}", template.name()))
    };
    let is_exhausted = |write: usize| {
        let next = edition(100 + write as u32);
        let number = write.to_string();
        let [last_good, last_bad] =
            [&good, &bad].map(|it| hub.get(&binding_of(it)).annotation("keelson.dev/rollout").clone());
        let has_ended = || {
            let is_ahead = m2.get(&good).resembles(&next) && !m1.get(&good).resembles(&next);
            assert!(
                !is_ahead && m2.get(&bad).version() == untouched_version,
                "a change left its stage, at write {write}"
            );
            phase(&good, "Complete", &last_good).and(phase(&bad, "RolledBack", &last_bad))?;
            check(m2, &good, Some(next.clone())).and(check(m1, &bad, Some(image("1.0"))))
        };
        // The two rollouts run one after the other, so that a write's number means the same step in every round.
        let fired = [(&good, next.clone()), (&bad, image(&number))].map(|(template, edit)| {
            let is_good = template == &good;
            let is_done = || {
                if is_good {
                    phase(&good, "Complete", &last_good).and(check(m2, &good, Some(next.clone())))
                } else {
                    has_ended()
                }
            };
            fleet.interceptor.arm(write, WriteFault::DropLaterRequests);
            hub.patch(template, edit);
            until_ok(|| if fleet.interceptor.has_fired() { Ok(()) } else { is_done() });
            let has_fired = !fleet.interceptor.disarm();
            println!("{}, with a crash after write {write} of {:?}", template.name(), fleet.interceptor.writes());
            if has_fired {
                fleet.kill_manager();
                let _ = has_ended();
                fleet.interceptor.reset();
                fleet.start_manager();
            }
            until_ok(is_done);
            has_fired
        });
        assert!(write > 6 || fired == [true; 2], "writes bypass the relays");
        fired == [false; 2]
    };
    assert!((1..=MOST_WRITES).any(is_exhausted), "the writes never end");
    let revisions = object("keelson.dev/v1alpha1", "RolloutRevision", ns, "");
    eventually("each has its two revisions, and no more", || hub.list(&revisions, "").len() == 4);
}
