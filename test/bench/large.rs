//! The memory that large objects take, and whether it is given back.

use std::{fs::File, io::Read, thread, time::Duration};

use crate::{
    Args,
    harness::*,
    load::{count_like, create_each, kind_of, numbered},
    report::{Table, mib, seconds, until_count},
    testbed::Testbed,
};

const NOTE: &str = "\
Each ConfigMap holds 1 MB of random text of its own, which hardly compresses. All exist before their policy. Held is 15 s
after the last copy has gone.";

const NS: &str = "large";
const OBJECTS: usize = 50;
const BYTES: usize = 1_000_000;
const POLL: Duration = Duration::from_millis(500);

pub(crate) fn run(args: &Args) -> Table {
    let mut table = Table::new(format!("large: {OBJECTS} ConfigMaps of 1 MB, 2 members"), &["Value"], NOTE);
    let testbed = Testbed::start(args, 2, &[]);
    let hub = &testbed.hub;
    let manager = &testbed.manager;
    let usage = manager.usage();
    testbed.join(&testbed.members);
    testbed.create_namespace(NS);
    manager.settle();
    table.row("Idle RSS", [mib(usage.rss())]);

    let any = config_map(NS, "");
    let copies = || testbed.members.iter().map(|member| count_like(member, &any)).sum::<usize>();
    let others = copies();
    create_each(hub, OBJECTS, |number| {
        config_map(NS, &numbered(number)).with(json!({"data": {"text": random_text()}}))
    });
    let cpu = usage.stopwatch();
    let selector = kind_of(&any);
    hub.create(&policy(NS, "all", selector, json!({})));
    until_count("copies delivered", 2 * OBJECTS, POLL, || copies() - others);
    manager.settle();
    table.row("Manager's CPU", [seconds(cpu.cpu())]);
    table.row("RSS when delivered", [mib(usage.rss())]);

    (0..OBJECTS).for_each(|number| hub.delete(&config_map(NS, &numbered(number))));
    until_count("copies deleted", 2 * OBJECTS, POLL, || 2 * OBJECTS + others - copies());
    thread::sleep(Duration::from_secs(15));
    table.row("Peak RSS", [mib(usage.peak_rss())]);
    table.row("RSS held afterwards", [mib(usage.rss())]);
    table
}

fn random_text() -> String {
    let mut bytes = vec![0; BYTES];
    File::open("/dev/urandom").unwrap().read_exact(&mut bytes).unwrap();
    bytes.into_iter().map(|byte| char::from(b'0' + byte % 43)).collect()
}
