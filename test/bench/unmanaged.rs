//! The `bystanders` scenario: how much memory unmanaged objects cost the manager.

use crate::{
    Args,
    harness::*,
    load::{create_many, kind_of},
    report::{Table, mib},
    testbed::Testbed,
};

const NOTE: &str = "\
Each unmanaged one holds 1 KiB. They share a namespace with one managed ConfigMap, whose copy is tampered with and repaired
before each reading, so ConfigMaps are being watched in the member. No policy names Secrets. The first reading is of a
restarted manager too, since a first start also installs the CRDs.";

const NS: &str = "crowded";

pub(crate) fn run(args: &Args) -> Table {
    let count = args.bystanders;
    let title = format!("bystanders: {count} ConfigMaps in a member, {count} Secrets on the hub");
    let mut table = Table::new(title, &["RSS", "Change", "Peak RSS"], NOTE);
    let mut testbed = Testbed::start(args, 1, &[]);
    testbed.join(&testbed.members);
    testbed.create_namespace(NS);
    let managed = config_map(NS, "managed");
    testbed.hub.create(&policy(NS, "all", kind_of(&managed), json!({})));
    testbed.hub.until_applied(&testbed.hub.create(&managed));

    let mut first = None;
    let mut read = |testbed: &Testbed, moment: &str| {
        let member = &testbed.members[0];
        let usage = testbed.manager.usage();
        testbed.manager.settle();
        member.patch(&managed, edition(0));
        member.until_like(&managed, edition(1));
        let rss = usage.rss();
        table.row(moment, [mib(rss), mib(rss - *first.get_or_insert(rss)), mib(usage.peak_rss())]);
    };
    let payload = "x".repeat(1024);
    restart(&mut testbed);
    read(&testbed, "Before");
    create_many(&testbed.members[0], count, |name| config_map(NS, name).with(json!({"data": {"payload": payload}})));
    read(&testbed, "With the member's");
    let secret = |name: &str| object("v1", "Secret", NS, name).with(json!({"stringData": {"payload": payload}}));
    create_many(&testbed.hub, count, secret);
    read(&testbed, "With the hub's too");
    restart(&mut testbed);
    read(&testbed, "After a restart");
    table
}

fn restart(testbed: &mut Testbed) {
    testbed.manager.stop();
    testbed.manager.start_again();
    testbed.manager.process.until_ready();
}
