//! One Deployment on every cluster of ever wider fleets, to show whether anything grows faster than the fleet.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use crate::{
    Args,
    fake_agents::{FakeAgents, PATIENT, lease_of, renewal, report_healthy},
    harness::*,
    load::count_works,
    report::{Figures, Table, median, until_count},
    testbed::Testbed,
};

const NOTE: &str = "\
Each size has its own hub, etcd and manager. The Clusters are records in pull mode, as large as real ones, for which the
driver reports. CPU is the manager's, less what it uses at rest with all those Clusters, or half of that while they register.
The rollout has one stage that updates a quarter of the fleet at a time. A command's time is the median of three runs, and
kubectl fetches the binding and its Works as JSON.";

const NS: &str = "default";
const POLL: Duration = Duration::from_secs(1);
const HEARTBEATS: usize = 500;
const RELABELS: usize = 20;
const WAVES: usize = 4;

pub(crate) fn run(args: &Args) -> Table {
    let sizes: Vec<_> = args.widths.iter().map(|&clusters| measure(args, clusters)).collect();
    Table::of_sizes("width: one Deployment on every cluster".into(), &sizes, NOTE)
}

fn measure(args: &Args, clusters: usize) -> Figures {
    let testbed = Testbed::start(args, 0, PATIENT);
    let hub = &testbed.hub;
    let manager = &testbed.manager;
    let mut figures = Figures::new(format!("{clusters} Clusters"));
    let mut names = Vec::new();
    let started = Instant::now();
    let (registering, _) = manager.cost_of(0.0, || names = FakeAgents::register(hub, clusters).names);
    let registered_in = started.elapsed().as_secs_f64();
    let idle_rate = manager.idle_rate();
    figures.add("Idle CPU, % of a core", idle_rate * 100.0);
    figures.add("Registering: CPU with idle, s", registering);
    figures.add("Registering: CPU, s", registering - idle_rate / 2.0 * registered_in);
    let mut phase = |name: &str, changes: &mut dyn FnMut()| {
        figures.add(&format!("{name}: CPU, s"), manager.cost_of(idle_rate, changes).0);
    };

    let web = deployment(NS, "web", 3);
    hub.create(&strategy("waves", json!({"stages": [{"name": "all", "maxConcurrency": format!("{}%", 100 / WAVES)}]})));
    phase("Placing", &mut || {
        hub.create(&policy_for(&web, json!({})).with_annotations(following("waves")));
        hub.create(&web);
        until_count("Works stored", clusters, POLL, || count_works(hub));
    });
    phase("Reporting", &mut || {
        report_healthy(hub, &web, &names, 1);
        hub.until_like(&web, json!({"status": {"readyReplicas": 3 * clusters}}));
    });
    phase("A rollout", &mut || roll_out(hub, &web, &names));

    let mut probe = |name: &str, times: usize, change: &dyn Fn(usize)| {
        let (cpu, _) = manager.cost_of(idle_rate, || (0..times).for_each(change));
        figures.add(&format!("{name}: CPU, ms"), cpu * 1000.0 / times as f64);
    };
    probe("One heartbeat", HEARTBEATS, &|_| drop(hub.patch(&lease_of(&names[0]), renewal())));
    probe("One relabel", RELABELS, &|turn| {
        hub.patch(&cluster(&names[0]), json!({"metadata": {"labels": {"turn": turn.to_string()}}}));
        // Without a pause, the queues would merge this change with the next.
        thread::sleep(Duration::from_millis(250));
    });
    figures.add("Peak RSS, MiB", manager.usage().peak_rss() / 1024.0);
    figures.add("The binding, KiB", (hub.get(&binding_of(&web)).to_string().len() / 1024) as f64);
    time_commands(args, &testbed, &web, &mut figures);
    hub.cluster.stop_api_server();
    figures
}

/// Clusters take their turns in the order of their names.
fn roll_out(hub: &Server, web: &Value, names: &[String]) {
    hub.patch(web, image("2.0"));
    for wave in names.chunks((names.len() / WAVES).max(1)) {
        let is_updated = |name: &&String| hub.get(&work_of(web, name))["metadata"]["generation"] != 1;
        let mut updated = 0;
        until_count("Works updated", wave.len(), POLL, || {
            updated += wave[updated..].iter().take_while(is_updated).count();
            updated
        });
        report_healthy(hub, web, wave, 2);
    }
    hub.until_rollout(web, json!({"phase": "Complete"}));
}

fn time_commands(args: &Args, testbed: &Testbed, web: &Value, figures: &mut Figures) {
    let hub = &testbed.hub;
    let time = |program: &Path, args: &[&str]| {
        let once = |_| {
            let start = Instant::now();
            let mut command = Command::new(program);
            command.env("HOME", testbed.sandbox.folder()).args(args).args(["--kubeconfig", hub.kubeconfig()]);
            // A plan that finds changes exits with 1.
            let expected = i32::from(args[0] == "plan");
            assert_eq!(command.stdout(Stdio::null()).status().unwrap().code(), Some(expected), "{command:?}");
            start.elapsed()
        };
        median(&[0, 1, 2].map(once)).as_secs_f64()
    };
    let kubectl = testbed.sandbox.kubectl().expect("the sandbox has no kubectl");
    let binding = hub.get(&binding_of(web));
    let id_label = "resourcebinding.karmada.io/permanent-id";
    let of_binding = format!("{id_label}={}", binding["metadata"]["labels"][id_label].text());
    let fetch_binding = time(kubectl, &["get", "resourcebinding", binding.name(), "-ojson"]);
    figures.add("kubectl, s", fetch_binding + time(kubectl, &["get", "works", "-A", "-l", &of_binding, "-ojson"]));
    figures.add("status, s", time(&args.keelson, &["status", "deploy/web"]));
    figures.add("explain, s", time(&args.keelson, &["explain", "deploy/web"]));
    let edit = testbed.sandbox.folder().join("edit.json");
    fs::write(&edit, web.with(image("3.0")).to_string()).unwrap();
    figures.add("plan, s", time(&args.keelson, &["plan", "-f", edit.to_str().unwrap()]));
}
