//! What objects that Keelson has no business with add to its memory.

use crate::{
    Args,
    harness::*,
    load::{create_many, kind_of},
    report::{Table, mib},
    stage::Stage,
};

const NOTE: &str = "\
Each bystander holds 1 KiB. They share a namespace with one managed ConfigMap, whose copy is tampered with and repaired
before each reading, so ConfigMaps are being watched in the member. No policy names Secrets. The first reading is of a
restarted manager too, since a first start also installs the CRDs.";

const NS: &str = "crowded";

pub(crate) fn run(args: &Args) -> Table {
    let count = args.bystanders;
    let title = format!("bystanders: {count} ConfigMaps in a member, {count} Secrets on the hub");
    let mut table = Table::new(title, &["RSS", "Change", "Peak RSS"], NOTE);
    let mut stage = Stage::start(args, 1, &[]);
    stage.join(&stage.members);
    stage.create_namespace(NS);
    let managed = config_map(NS, "managed");
    stage.hub.create(&policy(NS, "all", kind_of(&managed), json!({})));
    stage.hub.until_applied(&stage.hub.create(&managed));

    let mut first = None;
    let mut read = |stage: &Stage, moment: &str| {
        let (member, usage) = (&stage.members[0], stage.manager.usage());
        stage.manager.settle();
        member.patch(&managed, edition(0));
        member.until_like(&managed, edition(1));
        let rss = usage.rss();
        table.row(moment, [mib(rss), mib(rss - *first.get_or_insert(rss)), mib(usage.peak_rss())]);
    };
    let payload = "x".repeat(1024);
    restart(&mut stage);
    read(&stage, "Before");
    create_many(&stage.members[0], count, |name| config_map(NS, name).with(json!({"data": {"payload": payload}})));
    read(&stage, "With the member's");
    let secret = |name: &str| object("v1", "Secret", NS, name).with(json!({"stringData": {"payload": payload}}));
    create_many(&stage.hub, count, secret);
    read(&stage, "With the hub's too");
    restart(&mut stage);
    read(&stage, "After a restart");
    table
}

fn restart(stage: &mut Stage) {
    stage.manager.stop();
    stage.manager.start_again();
    stage.manager.process.until_ready();
}
