//! What a member in push mode costs the manager before anything is placed on it.

use std::thread;

use crate::{
    Args,
    harness::*,
    report::{Table, mib, percent},
    testbed::{QUIET_PERIOD, Testbed},
};

const NOTE: &str = "\
One API server stands in for every member: each Cluster has its address, and the manager connects to it, probes it and
watches it once for each. It has no nodes or pods.";

pub(crate) fn run(args: &Args) -> Table {
    let title = format!("push: {} empty members", args.clusters);
    let many = format!("{} members", args.clusters);
    let mut table = Table::new(title, &["1 member", &many, "Each further one"], NOTE);
    let testbed = Testbed::start(args, 1, &[]);
    let hub = &testbed.hub;
    let manager = &testbed.manager;
    let read = || {
        // With many members, a periodic review is always due, so the manager never settles.
        thread::sleep(QUIET_PERIOD);
        (manager.idle_rate(), manager.usage().rss())
    };
    testbed.join(&testbed.members);
    let (one_cpu, one_rss) = read();

    let joined = hub.get(&cluster(testbed.members[0].name()));
    let spec = joined["spec"].with(json!({"id": null}));
    let aliases: Vec<_> = (1..args.clusters).map(|n| cluster(&format!("alias-{n}")).with_spec(spec.clone())).collect();
    aliases.iter().for_each(|alias| drop(hub.create(alias)));
    aliases.iter().for_each(|alias| hub.until_schedulable(alias.name()));
    let (all_cpu, all_rss) = read();

    let added = aliases.len() as f64;
    table.row("RSS", [mib(one_rss), mib(all_rss), format!("{:.0} KiB", (all_rss - one_rss) / added)]);
    table.row("Idle CPU", [one_cpu, all_cpu, (all_cpu - one_cpu) / added].map(percent));
    table
}
