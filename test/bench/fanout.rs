//! Many Deployments to three members, small edits beside them, and a restart.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use rustix::process::getpid;

use crate::{
    Args,
    harness::*,
    load::{count_works, create_many, kind_of, numbered},
    report::{Table, median, mib, millis, seconds, until_count},
    testbed::Testbed,
    usage::Usage,
    watch::{Watch, arrival},
};

const NOTE: &str = "\
The Deployments exist first, and the clock starts with their policy. Delivered means that every member has every copy,
and reported that every binding is FullyApplied. An edit scales a Deployment in another namespace, and ends when all
three members show it. The edits' writes are deducted at what one costs on the quiet hub; their events and CPU are not.
Leases don't count as writes. The members run no workload controllers, and etcd does not fsync.
A missed edit is made while no manager runs, and its clock starts with the process. In five more restarts the edits go on,
twice a second, from the start until every Work has been checked; each figure is the median of those five. The standby's
edit is made as soon as it has the Lease.";

const MEMBERS: usize = 3;
const BULK: &str = "bulk";
const ASIDE: &str = "aside";
const QUIET_EDITS: usize = 10;
const RESTARTS_AMID_EDITS: usize = 5;
const BETWEEN_EDITS: Duration = Duration::from_millis(500);
/// A standby is ready before it has listed the templates.
const STANDBY_WARM_UP: Duration = Duration::from_secs(15);

pub(crate) fn run(args: &Args) -> Table {
    let mut table = Table::new(format!("fanout: {} Deployments, {MEMBERS} members", args.objects), &["Value"], NOTE);
    let mut testbed = Testbed::start(args, MEMBERS, &["--leader-elect-retry-period=200ms"]);
    testbed.join(&testbed.members);
    [BULK, ASIDE].into_iter().for_each(|name| testbed.create_namespace(name));
    let mut editor = Editor::new(&testbed);
    let copies = fan_out(&testbed, &mut editor, args.objects, &mut table);
    restart(&mut testbed, &copies, &mut table);
    restarts_amid_edits(&mut testbed, &mut editor, &mut table);
    fail_over(&mut testbed, &copies, &mut table);
    table
}

/// Scales one Deployment, again and again.
struct Editor {
    template: Value,
    copies: Vec<Watch>,
    size: u32,
}

impl Editor {
    fn new(testbed: &Testbed) -> Self {
        let template = deployment(ASIDE, "edited", 1);
        testbed.hub.propagate(&template, json!({}));
        Self {
            copies: testbed.members.iter().map(|member| Watch::copies(member, &template)).collect(),
            template,
            size: 1,
        }
    }

    /// How long the edit took to reach every member.
    fn edit(&mut self, hub: &Server) -> Duration {
        self.size += 1;
        let start = Instant::now();
        hub.patch(&self.template, replicas(self.size as i32));
        let latency = arrival(&self.copies, &self.template, self.size) - start;
        thread::sleep(BETWEEN_EDITS);
        latency
    }

    /// Edits from another thread for as long as `work` takes, and at least once.
    fn during(&mut self, hub: &Server, work: impl FnOnce()) -> Vec<Duration> {
        let cluster = hub.cluster;
        let is_over = AtomicBool::new(false);
        thread::scope(|scope| {
            let edits = scope.spawn(|| {
                let hub = Server::new(cluster);
                let mut latencies = vec![self.edit(&hub)];
                while !is_over.load(Ordering::Relaxed) {
                    latencies.push(self.edit(&hub));
                }
                latencies
            });
            let over = SetOnDrop(&is_over);
            work();
            drop(over);
            edits.join().unwrap()
        })
    }
}

/// Sets a flag when dropped, so that the edits stop even after a panic.
struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Returns the number of writes to Events, and the number of all other writes.
fn split(mut writes: Writes) -> (f64, f64) {
    (writes.remove("events").unwrap_or_default() as f64, writes.values().sum::<u64>() as f64)
}

/// Returns the watches of the copies.
fn fan_out(testbed: &Testbed, editor: &mut Editor, objects: usize, table: &mut Table) -> Vec<Watch> {
    let hub = &testbed.hub;
    let manager = &testbed.manager;
    let usage = testbed.manager.usage();
    manager.settle();
    let meter = WriteMeter::start(hub);
    let quiet: Vec<_> = (0..QUIET_EDITS).map(|_| editor.edit(hub)).collect();
    manager.settle();
    let writes_per_edit = split(meter.read()).1 / QUIET_EDITS as f64;
    let idle_rss = usage.rss();
    table.row("Edit on the quiet hub, median", [millis(median(&quiet))]);
    table.row("Idle RSS", [mib(idle_rss)]);

    let cpu = usage.stopwatch();
    let like = deployment(BULK, "any", 1);
    create_many(hub, objects, |name| deployment(BULK, name, 1));
    let copies: Vec<_> = testbed.members.iter().map(|member| Watch::copies(member, &like)).collect();
    let reports = Watch::reports(hub, &like);
    let meter = WriteMeter::start(hub);
    let driver = Usage::of(getpid()).stopwatch();
    let start = Instant::now();
    hub.create(&policy(BULK, "all", kind_of(&like), json!({})));
    let busy = editor.during(hub, || {
        let period = Duration::from_millis(100);
        until_count("copies delivered", objects * MEMBERS, period, || copies.iter().map(Watch::count).sum());
        until_count("bindings reported", objects, period, || reports.count());
    });
    let driver = driver.cpu();
    table.row("Delivered after", [seconds(copies.iter().map(Watch::latest).max().unwrap() - start)]);
    table.row("Reported after", [seconds(reports.latest() - start)]);
    table.row(&format!("Edit meanwhile, median of {}", busy.len()), [millis(median(&busy))]);
    table.row("Edit meanwhile, worst", [millis(*busy.iter().max().unwrap())]);

    manager.settle();
    let (events, all) = split(meter.read());
    // The policy's creation is the driver's write.
    let writes = all - 1.0 - writes_per_edit * busy.len() as f64;
    table.row("Hub writes per object, events aside", [format!("{:.2}", writes / objects as f64)]);
    table.row("Hub writes per object, with events", [format!("{:.2}", (writes + events) / objects as f64)]);
    table.row("Manager's CPU", [seconds(cpu.cpu())]);
    table.row("Peak RSS", [mib(usage.peak_rss())]);
    table.row("Peak RSS above idle", [mib(usage.peak_rss() - idle_rss)]);
    table.row("Driver's own CPU", [seconds(driver)]);
    copies
}

fn restart(testbed: &mut Testbed, copies: &[Watch], table: &mut Table) {
    let hub = &testbed.hub;
    let manager = &mut testbed.manager;
    let missed = deployment(BULK, &numbered(0), 1);
    manager.stop();
    hub.patch(&missed, replicas(2));
    let meters: Vec<_> = [hub].into_iter().chain(&testbed.members).map(WriteMeter::start).collect();
    let start = Instant::now();
    manager.start_again();
    table.row("Restart: a missed edit arrives after", [seconds(arrival(copies, &missed, 2) - start)]);
    manager.process.until_ready();
    table.row("Restart: ready after", [seconds(start.elapsed())]);
    manager.settle();
    let writes: Vec<u64> = meters.iter().map(|meter| meter.read().values().sum()).collect();
    table.row("Restart: hub writes, with events", [writes[0].to_string()]);
    table.row("Restart: member writes", [writes[1..].iter().sum::<u64>().to_string()]);
    table.row("Restart: manager's CPU", [seconds(manager.usage().cpu())]);
    table.row("Restart: peak RSS", [mib(manager.usage().peak_rss())]);
}

fn restarts_amid_edits(testbed: &mut Testbed, editor: &mut Editor, table: &mut Table) {
    let restarts: Vec<_> = (0..RESTARTS_AMID_EDITS).map(|_| restart_amid_edits(testbed, editor)).collect();
    let mut row = |name: &str, figure: fn(&[Duration]) -> Duration| {
        let figures: Vec<_> = restarts.iter().map(|latencies| figure(latencies)).collect();
        table.row(name, [seconds(median(&figures))]);
    };
    row("Restart: the first fresh edit arrives after", |latencies| latencies[0]);
    row("Restart: the median fresh edit", median);
    row("Restart: the slowest fresh edit", |latencies| *latencies.iter().max().unwrap());
    table.row("Restart: fresh edits in all", [restarts.iter().map(Vec::len).sum::<usize>().to_string()]);
}

/// Returns how long each edit took.
fn restart_amid_edits(testbed: &mut Testbed, editor: &mut Editor) -> Vec<Duration> {
    let manager = &mut testbed.manager;
    manager.stop();
    manager.start_again();
    let latencies = editor.during(&testbed.hub, || {
        manager.process.until_ready();
        let executed = || manager.process.metrics().sum("work_sync_workload_duration_seconds_count", &[]);
        let works = count_works(&testbed.hub);
        until_count("Works checked", works, Duration::from_secs(1), || {
            works.min(executed().unwrap_or_default() as usize)
        });
    });
    manager.settle();
    latencies
}

fn fail_over(testbed: &mut Testbed, copies: &[Watch], table: &mut Table) {
    let manager = &mut testbed.manager;
    let edited = deployment(BULK, &numbered(0), 1);
    let mut standby = manager.start_replica();
    standby.until_ready();
    thread::sleep(STANDBY_WARM_UP);
    manager.stop();
    manager.process = standby;
    while !manager.process.log().contains("leading") {
        assert!(manager.process.is_running(), "the standby has stopped");
        thread::sleep(Duration::from_millis(2));
    }
    let start = Instant::now();
    testbed.hub.patch(&edited, replicas(3));
    table.row("A standby delivers an edit after", [seconds(arrival(copies, &edited, 3) - start)]);
}
