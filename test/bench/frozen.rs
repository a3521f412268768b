//! How much one frozen member of three delays an edit to the other two.

use std::time::Instant;

use crate::{
    Args,
    harness::*,
    load::{create_many, kind_of, numbered},
    report::{Table, log_progress, median, millis},
    testbed::Testbed,
    watch::{Watch, arrival},
};

const NOTE: &str = "\
An edit ends when the two other members show it. The third one's API server is suspended, so its connections hang. The
manager has --cluster-failure-threshold=1h, so that this member stays Ready and goes on being sent its edits.";

const NS: &str = "edited";
/// More templates than a member has workers, so that all of the frozen member's workers hang.
const TEMPLATES: usize = 40;
/// The phases alternate, so that a drift in the machine's speed falls on both.
const ROUNDS: u32 = 3;

pub(crate) fn run(args: &Args) -> Table {
    let mut table = Table::new(format!("frozen: {TEMPLATES} ConfigMaps, one member of three hangs"), &["Value"], NOTE);
    let testbed = Testbed::start(args, 3, &["--cluster-failure-threshold=1h"]);
    let hub = &testbed.hub;
    let third = &testbed.members[2];
    testbed.join(&testbed.members);
    testbed.create_namespace(NS);
    create_many(hub, TEMPLATES, |name| config_map(NS, name));
    let templates: Vec<_> = (0..TEMPLATES).map(|number| config_map(NS, &numbered(number))).collect();
    hub.create(&policy(NS, "all", kind_of(&templates[0]), json!({})));
    let copies: Vec<_> = testbed.members[..2].iter().map(|member| Watch::copies(member, &templates[0])).collect();

    let until_all_have = |number: u32| {
        templates.iter().for_each(|template| drop(third.until_like(template, edition(number))));
        testbed.manager.settle();
    };
    let edit_all = |number: u32| {
        let time = |template: &Value| {
            let start = Instant::now();
            hub.patch(template, edition(number));
            arrival(&copies, template, number) - start
        };
        templates.iter().map(time).collect::<Vec<_>>()
    };
    let mut normal = Vec::new();
    let mut frozen = Vec::new();
    for round in 1..=ROUNDS {
        log_progress(format_args!("round {round} of {ROUNDS}"));
        until_all_have(2 * round - 1);
        normal.extend(edit_all(2 * round));
        until_all_have(2 * round);
        third.cluster.freeze_api_server();
        frozen.extend(edit_all(2 * round + 1));
        third.cluster.thaw_api_server();
    }

    let normal = median(&normal);
    let frozen = median(&frozen);
    table.row("Edit with all members up, median", [millis(normal)]);
    table.row("Edit with one frozen, median", [millis(frozen)]);
    table.row("Ratio", [format!("{:.2}×", frozen.div_duration_f64(normal))]);
    table
}
