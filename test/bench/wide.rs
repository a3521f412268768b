//! Makes the same changes in a small fleet and in a large one, to show whether their cost grows with the fleet.

use std::{thread, time::Duration};

use crate::{
    Args,
    fake_agents::{FakeAgents, PATIENT, allocation, lease_of, renewal},
    harness::*,
    load::{count_works, create_many, kind_of},
    report::{Figures, Table, until_count},
    testbed::Testbed,
};

const NOTE: &str = "\
The hub, etcd and the manager are real, and each size has its own. The Clusters are records in pull mode with no member
behind them: the driver stands in for their agents, reports each one Ready, and renews ten Leases a second. Nothing
executes the Works, so they have no status, and the hub runs no garbage collector. Each Deployment goes to every Cluster.
RSS per Work includes its share of a template and a binding. A push member costs more: see push for the member, and
fanout for its copies. The CPU of a change is a mean, less the idle rate. The edit moves one binding's replicas
between two Clusters, in the namespace of all the others.";

const NS: &str = "wide";
const HEARTBEATS: usize = 1000;
const STATUSES: usize = 100;
const EDITS: usize = 50;

pub(crate) fn run(args: &Args) -> Table {
    let templates = args.works.div_ceil(args.clusters);
    let small = measure(args, args.clusters.div_ceil(10).max(2), templates.div_ceil(10));
    let large = measure(args, args.clusters, templates);
    Table::of_sizes("wide: a small fleet and a large one".into(), &[small, large], NOTE)
}

fn measure(args: &Args, clusters: usize, templates: usize) -> Figures {
    let testbed = Testbed::start(args, 0, PATIENT);
    let hub = &testbed.hub;
    let manager = &testbed.manager;
    let usage = testbed.manager.usage();
    let mut figures = Figures::new(format!("{clusters} Clusters"));
    let works = clusters * templates;
    let mut note = |name: &str, value: f64| figures.add(name, value);
    note("Works", works as f64);
    let fake_agents = FakeAgents::register(hub, clusters);
    let heartbeats = fake_agents.start_heartbeats(hub);
    testbed.create_namespace(NS);
    manager.settle();
    let empty_rss = usage.rss();
    note("RSS with no objects, MiB", empty_rss / 1024.0);

    fill(&testbed, templates, works);
    let first = &*fake_agents.names[0];
    let second = &*fake_agents.names[1];
    let lone = deployment(NS, "lone", 4);
    let shares = |share| weighted(&[(first, share), (second, 4 - share)]);
    let until_share = |share| {
        let manifest = json!({"spec": {"workload": {"manifests": [replicas(share)]}}});
        hub.until_like(&work_of(&lone, first), manifest);
    };
    let lone_policy = hub.create(&policy_for(&lone, on(&[first, second]).with(shares(1))));
    hub.create(&lone);
    until_share(1);
    manager.settle();

    let idle_rate = manager.idle_rate();
    note("RSS, MiB", usage.rss() / 1024.0);
    note("Peak RSS, MiB", usage.peak_rss() / 1024.0);
    note("RSS per Work, KiB", (usage.rss() - empty_rss) / works as f64);
    note("Idle CPU, % of a core", idle_rate * 100.0);

    let mut probe = |name: &str, times: usize, change: &dyn Fn(usize)| {
        let (cpu, reconciles) = manager.cost_of(idle_rate, || (0..times).for_each(change));
        note(&format!("{name}: CPU, ms"), cpu * 1000.0 / times as f64);
        note(&format!("{name}: reconciles"), reconciles / times as f64);
    };
    probe("One heartbeat", HEARTBEATS, &|_| drop(hub.patch(&lease_of(first), renewal())));
    probe("One Cluster status", STATUSES, &|turn| {
        hub.patch_status(&cluster(first), allocation(1000 + turn % 2));
        // Without a pause, the queues would merge this change with the next.
        thread::sleep(Duration::from_millis(20));
    });
    probe("One policy edit", EDITS, &|turn| {
        let share = [3, 1][turn % 2];
        hub.patch(&lone_policy, json!({"spec": {"placement": shares(share.into())}}));
        until_share(share);
    });
    assert!(!heartbeats.is_finished(), "the heartbeats have stopped");
    drop(heartbeats);
    hub.cluster.stop_api_server();
    figures
}

fn fill(testbed: &Testbed, templates: usize, works: usize) {
    let hub = &testbed.hub;
    let of_namespaces = count_works(hub);
    create_many(hub, templates, |name| deployment(NS, name, 1).with_labels(json!({"spread": "wide"})));
    let selector =
        kind_of(&deployment(NS, "any", 1)).with(json!({"labelSelector": {"matchLabels": {"spread": "wide"}}}));
    hub.create(&policy(NS, "all", selector, json!({})));
    until_count("Works stored", works, Duration::from_secs(3), || count_works(hub) - of_namespaces);
}
