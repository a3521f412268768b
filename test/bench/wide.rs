//! Makes the same changes in a small fleet and in a large one, to show whether their cost grows with the fleet.

use std::{thread, time::Duration};

use crate::{
    Args,
    fake_agents::{FakeAgents, allocation, lease_of, renewal},
    harness::*,
    load::{count_like, create_many, kind_of},
    report::{Table, log_progress, until_count},
    testbed::{QUIET_PERIOD, RECONCILES, Testbed},
};

const NOTE: &str = "\
The hub, etcd and the manager are real, and each size has its own. The Clusters are records in pull mode with no member
behind them: the driver stands in for their agents, reports each one Ready, and renews its Lease every 10 s. Nothing
executes the Works, so they have no status, and the hub runs no garbage collector. Each Deployment goes to every Cluster.
RSS per Work includes its share of a template and a binding. A push member costs more: see push for the member, and
fanout for its copies. The CPU of a change is a mean, less the idle rate. The edit moves one binding's replicas
between two Clusters, in the namespace of all the others.";

const NS: &str = "wide";
const HEARTBEATS: usize = 1000;
const STATUSES: usize = 100;
const EDITS: usize = 50;

/// A figure's name and value.
type Figure = (String, f64);

pub(crate) fn run(args: &Args) -> Table {
    let templates = args.works.div_ceil(args.clusters);
    let mut table = Table::new("wide: a small fleet and a large one".into(), &["Small", "Large", "Ratio"], NOTE);
    let small = measure(args, args.clusters.div_ceil(10).max(2), templates.div_ceil(10));
    let large = measure(args, args.clusters, templates);
    for ((name, small), (_, large)) in small.into_iter().zip(large) {
        let ratio = if small > 0.0 { format!("{:.1}×", large / small) } else { String::new() };
        table.row(&name, [shown(small), shown(large), ratio]);
    }
    table
}

fn shown(value: f64) -> String {
    format!("{value:.*}", if value.fract() == 0.0 { 0 } else { 2 })
}

fn measure(args: &Args, clusters: usize, templates: usize) -> Vec<Figure> {
    let testbed = Testbed::start(args, 0, &[]);
    let hub = &testbed.hub;
    let manager = &testbed.manager;
    let usage = testbed.manager.usage();
    let mut figures = Vec::new();
    let works = clusters * templates;
    let mut note = |name: &str, value: f64| {
        log_progress(format_args!("{name}: {}", shown(value)));
        figures.push((name.to_owned(), value));
    };
    note("Clusters", clusters as f64);
    note("Works", works as f64);
    let fake_agents = FakeAgents::register(hub, clusters);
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
        let (cpu, reconciles) = cost(&testbed, idle_rate, || (0..times).for_each(change));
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
    fake_agents.assert_always_ready(hub);
    drop(fake_agents);
    hub.cluster.stop_api_server();
    figures
}

fn fill(testbed: &Testbed, templates: usize, works: usize) {
    let hub = &testbed.hub;
    let any_work = object("work.karmada.io/v1alpha1", "Work", "", "");
    let of_namespaces = count_like(hub, &any_work);
    create_many(hub, templates, |name| deployment(NS, name, 1).with_labels(json!({"spread": "wide"})));
    let selector =
        kind_of(&deployment(NS, "any", 1)).with(json!({"labelSelector": {"matchLabels": {"spread": "wide"}}}));
    hub.create(&policy(NS, "all", selector, json!({})));
    until_count("Works stored", works, Duration::from_secs(3), || count_like(hub, &any_work) - of_namespaces);
}

/// The seconds of CPU above the idle rate, and the reconciles, that follow from `changes`.
fn cost(testbed: &Testbed, idle_rate: f64, changes: impl FnOnce()) -> (f64, f64) {
    let manager = &testbed.manager;
    let reconciles = || manager.process.metrics().sum(RECONCILES, &[]).expect("the manager counts no reconciles");
    // A scrape costs more in a larger fleet, so none falls inside the timing.
    let before = reconciles();
    let stopwatch = manager.usage().stopwatch();
    changes();
    thread::sleep(QUIET_PERIOD);
    let above_idle = || stopwatch.cpu().as_secs_f64() - idle_rate * stopwatch.elapsed().as_secs_f64();
    let mut cpu = above_idle();
    if manager.process.metrics().sum("workqueue_depth", &[]) != Some(0.0) {
        // With such a backlog, the cost of the scrapes is negligible.
        manager.settle();
        cpu = above_idle();
    }
    (cpu, reconciles() - before)
}
