//! Whether a policy that names very many kinds which the hub doesn't serve delays anyone else.

use std::{
    thread,
    time::{Duration, Instant},
};

use crate::{
    Args,
    harness::*,
    load::numbered,
    report::{Table, median, mib, millis},
    testbed::Testbed,
    watch::{Watch, arrival},
};

const NOTE: &str = "\
A delivery is a new Deployment and a new policy in another namespace, until the member has its copy. There are 30 before
the policy is created, and 30 from that moment on, five a second at most.";

const NS: &str = "aside";
const KINDS: usize = 2000;
const DELIVERIES: usize = 30;

pub(crate) fn run(args: &Args) -> Table {
    let mut table = Table::new(format!("unserved: a policy with {KINDS} kinds"), &["Before", "After"], NOTE);
    let testbed = Testbed::start(args, 1, &[]);
    let hub = &testbed.hub;
    testbed.join(&testbed.members);
    testbed.create_namespace(NS);
    let copies = [Watch::copies(&testbed.members[0], &deployment(NS, "any", 1))];
    let deliver = |number: usize| {
        let template = deployment(NS, &numbered(number), 1);
        let start = Instant::now();
        hub.create(&policy_for(&template, json!({})));
        hub.create(&template);
        let time = arrival(&copies, &template, 1) - start;
        thread::sleep(Duration::from_millis(200));
        time
    };
    deliver(2 * DELIVERIES);
    let before: Vec<_> = (0..DELIVERIES).map(deliver).collect();
    let rss_before = testbed.manager.usage().rss();
    let selector = |number| json!({"apiVersion": format!("group{number}.example.com/v1"), "kind": "Missing"});
    let selectors = Value::from_iter((0..KINDS).map(selector));
    hub.create(
        &policy("default", "hopeful", selector(0), json!({})).with_spec(json!({"resourceSelectors": selectors})),
    );
    let after: Vec<_> = (DELIVERIES..2 * DELIVERIES).map(deliver).collect();
    table.row("A delivery, median", [&before, &after].map(|times| millis(median(times))));
    table.row("A delivery, worst", [&before, &after].map(|times| millis(*times.iter().max().unwrap())));
    table.row("RSS", [rss_before, testbed.manager.usage().rss()].map(mib));
    table
}
