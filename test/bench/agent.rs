//! The memory of an agent that holds many Works.

use std::time::{Duration, Instant};

use crate::{
    Args,
    harness::*,
    load::{create_many, kind_of, numbered},
    report::{Table, mib, percent, seconds, until_count},
    testbed::{MeasuredProcess, Testbed},
    watch::{Watch, arrival},
};

const NOTE: &str = "\
The agent registers itself with Keelson's manager, and each Work holds one Deployment. Settled is 20 s after its queues
fell quiet. The member has no nodes or pods, and runs no workload controllers.";

const NS: &str = "pulled";

pub(crate) fn run(args: &Args) -> Table {
    let program = args.agent();
    let objects = args.objects;
    let title = format!("agent: {} with {objects} Works", program.file_name().unwrap_or_default().display());
    let mut table = Table::new(title, &["Value"], NOTE);
    let (testbed, _) = Testbed::with_aggregated_apis(args, 1, &[]);
    let hub = &testbed.hub;
    let member = &testbed.members[0];
    // Karmada's agent expects the namespace of its Lease to exist.
    member.create(&namespace("karmada-system"));
    let flags = [
        "--cluster-name",
        member.name(),
        "--karmada-kubeconfig",
        hub.kubeconfig(),
        "--kubeconfig",
        member.kubeconfig(),
    ];
    let mut agent = MeasuredProcess::start(testbed.sandbox, &program, &flags, &args.agent_flag);
    hub.until_schedulable(member.name());
    testbed.create_namespace(NS);
    agent.settle();
    table.row("RSS with no Deployment", [mib(agent.usage().rss())]);

    create_many(hub, objects, |name| deployment(NS, name, 1));
    let first = deployment(NS, &numbered(0), 1);
    let copies = [Watch::copies(member, &first)];
    let reports = Watch::reports(hub, &first);
    let cpu = agent.usage().stopwatch();
    let start = Instant::now();
    hub.create(&policy(NS, "all", kind_of(&first), json!({})));
    until_count("bindings reported", objects, Duration::from_millis(100), || reports.count());
    table.row("Reported after", [seconds(reports.latest() - start)]);
    agent.settle();
    table.row("Agent's CPU", [seconds(cpu.cpu())]);
    table.row("Idle CPU", [percent(agent.idle_rate())]);
    table.row("Open tunnels", [testbed.open_tunnels().to_string()]);
    table.row("Peak RSS", [mib(agent.usage().peak_rss())]);
    table.row("Settled RSS", [mib(agent.usage().rss())]);

    agent.stop();
    hub.patch(&first, replicas(2));
    agent.start_again();
    arrival(&copies, &first, 2);
    agent.settle();
    table.row("Restart: peak RSS", [mib(agent.usage().peak_rss())]);
    table
}
