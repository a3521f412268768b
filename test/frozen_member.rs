//! How much one frozen member of three delays an edit to the other two.
//!
//! ```text
//! cargo bench -p keelson --bench frozen_member
//! ```
#![cfg(test)]

#[expect(dead_code, unused_imports, reason = "the tests use the rest of it")]
mod harness;

use std::time::{Duration, Instant};

use harness::*;

/// More than a member has workers, so that the frozen one's are all taken.
const TEMPLATES: usize = 40;
/// The phases alternate, so that a drift in the machine's speed falls on both.
const ROUNDS: u32 = 3;

fn main() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    // The member stays Ready, and so goes on being sent its edits.
    fleet.restart_manager(&["--cluster-failure-threshold=1h"]);
    let third = fleet.join_spare();
    hub.create(&policy(ns, "all", json!({"apiVersion": "v1", "kind": "ConfigMap"}), json!({})));
    let templates: Vec<Value> = (0..TEMPLATES).map(|n| hub.create(&config_map(ns, &format!("number-{n}")))).collect();

    let edit_all = |number: u32| {
        let time = |template: &Value| {
            let start = Instant::now();
            hub.patch(template, edition(number));
            while ![m1, m2].iter().all(|member| member.get(template).resembles(&edition(number))) {
                assert!(start.elapsed() < Duration::from_secs(60), "the edit never arrived");
            }
            start.elapsed()
        };
        templates.iter().map(time).collect::<Vec<_>>()
    };
    let (mut normal, mut frozen) = (Vec::new(), Vec::new());
    for round in 1..=ROUNDS {
        eprintln!("round {round} of {ROUNDS}");
        templates.iter().for_each(|template| hub.until_applied(template));
        fleet.until_idle();
        normal.extend(edit_all(2 * round));
        fleet.until_idle();
        third.cluster.freeze_api_server();
        frozen.extend(edit_all(2 * round + 1));
        third.cluster.thaw_api_server();
    }

    let [normal, frozen] = [normal, frozen].map(|mut times| {
        times.sort();
        times[times.len() / 2]
    });
    println!(
        "median edit: {normal:.1?} with all members up, {frozen:.1?} with one frozen: {:.2}×",
        frozen.div_duration_f64(normal)
    );
}
