//! The manager and the agent still export every metric in `metrics.txt`.
//!
//! A metric is printed only once it has a series, so the test first makes each one record something.

use crate::{admission, harness::*, registration::Registration};

const RELEASED: &str = include_str!("metrics.txt");

#[test]
fn the_manager_and_the_agent_export_every_released_metric() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    let registration = Registration::new(&fleet, &[]);
    let agent = registration.start_agent(&[]);
    let address = admission::free_address(29);
    fleet.restart_manager(&[
        &admission::serve_at(&address),
        "--feature-gates=Failover=true,PropagationPolicyPreemption=true",
        "--enable-no-execute-taint-eviction=true",
    ]);
    admission::deploy(&fleet, &address);

    // Both programs create, update and delete a copy.
    let settings = config_map(ns, "settings");
    hub.until_schedulable("member3");
    hub.propagate(&settings, on(&["member1", "member3"]));
    hub.patch(&settings, edition(2));
    m1.until_like(&settings, edition(2));
    fleet.spare.until_like(&settings, edition(2));
    hub.delete(&settings);
    m1.until_gone(&settings);
    fleet.spare.until_gone(&settings);

    // A second policy preempts the first, and a taint then evicts the copy.
    let contested = config_map(ns, "contested");
    hub.propagate(&contested, on(&["member1"]));
    let rival = policy(ns, "rival", selector(&contested), on(BOTH));
    hub.create(&rival.with_spec(json!({"priority": 1, "preemption": "Always"})));
    m2.until_present(&contested);
    hub.patch(&cluster("member1"), json!({"spec": {"taints": [{"key": "example.com/drain", "effect": "NoExecute"}]}}));
    m1.until_gone(&contested);

    until_exports_released_metrics("manager", &fleet.manager());
    until_exports_released_metrics("agent", &agent);
}

#[track_caller]
fn until_exports_released_metrics(program: &str, process: &Manager) {
    let lines = RELEASED.lines().filter_map(|line| line.strip_prefix(program)?.trim().split_once(' '));
    let released: Vec<(&str, &str)> = lines.collect();
    assert!(!released.is_empty(), "metrics.txt does not list the {program}");
    for (name, metric_type) in released {
        eventually(&format!("the {program} exports the {metric_type} {name}"), || {
            process.metrics().type_of(name) == Some(metric_type)
        });
    }
}
