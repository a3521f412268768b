//! A crash after each write in turn, in a rollout that completes and in one that is rolled back.

use super::{Relayed, UNELECTED, check, until_right};
use crate::harness::*;

#[test]
fn a_crash_after_any_write_of_a_rollout_lets_no_change_out_of_its_stage() {
    const MOST_WRITES: usize = 40;
    let fleet = Relayed::new(Fleet::exclusive(), UNELECTED);
    let (hub, m1, m2, ns) = fleet.parts();
    let stages = json!([stage("member1"), stage("member2")]);
    hub.create(&strategy(ns, json!({"stages": stages, "progressDeadlineSeconds": 1, "onFailure": "Rollback"})));
    let patient = strategy(&format!("{ns}-patient"), json!({"stages": stages}));
    hub.create(&patient);
    // A ConfigMap is healthy at once, and a Deployment never is, since nothing here starts its pods.
    let (good, bad) = (config_map(ns, "good"), deployment(ns, "bad", 1));
    for (template, terms) in [(&good, patient.name()), (&bad, ns)] {
        hub.create(&policy_for(template, on(BOTH)).with_annotations(following(terms)));
        hub.create(template);
        hub.until_applied(template);
    }
    let spared = m2.get(&bad).version();

    let phase = |template: &Value, phase: &str, unlike: &Value| {
        let state = hub.get(&binding_of(template)).annotation("keelson.dev/rollout").clone();
        let is_there = state != *unlike && state.text().contains(&format!(r#""phase":"{phase}""#));
        is_there.then_some(()).ok_or_else(|| format!("{} is not {phase}", template.name()))
    };
    let is_exhausted = |write: usize| {
        let (next, number) = (edition(100 + write as u32), write.to_string());
        let [last_good, last_bad] =
            [&good, &bad].map(|it| hub.get(&binding_of(it)).annotation("keelson.dev/rollout").clone());
        let has_ended = || {
            let is_ahead = m2.get(&good).resembles(&next) && !m1.get(&good).resembles(&next);
            assert!(!is_ahead && m2.get(&bad).version() == spared, "a change left its stage, at write {write}");
            phase(&good, "Complete", &last_good).and(phase(&bad, "RolledBack", &last_bad))?;
            check(m2, &good, Some(next.clone())).and(check(m1, &bad, Some(image("1.0"))))
        };
        // Each on its own, so that the same write is the same step from one round to the next.
        let trips = [(&good, next.clone()), (&bad, image(&number))].map(|(template, edit)| {
            let is_good = template == &good;
            let is_done = || match is_good {
                true => phase(&good, "Complete", &last_good).and(check(m2, &good, Some(next.clone()))),
                false => has_ended(),
            };
            fleet.turnstile.arm(write, Mishap::Silence);
            hub.patch(template, edit);
            until_right(|| if fleet.turnstile.has_tripped() { Ok(()) } else { is_done() });
            let has_tripped = !fleet.turnstile.disarm();
            println!("{}, with a crash after write {write} of {:?}", template.name(), fleet.turnstile.writes());
            if has_tripped {
                fleet.kill_manager();
                let _ = has_ended();
                fleet.turnstile.reset();
                fleet.start_manager();
            }
            until_right(is_done);
            has_tripped
        });
        assert!(write > 6 || trips == [true; 2], "writes bypass the relays");
        trips == [false; 2]
    };
    assert!((1..=MOST_WRITES).any(is_exhausted), "the writes never end");
    let revisions = object("keelson.dev/v1alpha1", "RolloutRevision", ns, "");
    eventually("each has its two revisions, and no more", || hub.list(&revisions, "").len() == 4);
}
