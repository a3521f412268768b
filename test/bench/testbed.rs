//! A scenario's servers, and the processes that it measures.

use std::{
    path::Path,
    thread,
    time::{Duration, Instant},
};

use keelson_core::access::apis::Feature;
use keelson_install::aggregation::{self, ApiEndpoint};
use keelson_sandbox::Sandbox;

use crate::{Args, harness::*, report::log_progress, usage::Usage};

/// This is longer than the 3 s by which the manager may delay a status.
pub(crate) const QUIET_PERIOD: Duration = Duration::from_secs(4);
/// How long idle CPU is measured. It is a multiple of every periodic task's interval.
const IDLE: Duration = Duration::from_secs(20);
const SETTLE_TIMEOUT: Duration = Duration::from_secs(300);

/// The queues whose keys come back on timers. Between them, they need never pause for a [`QUIET_PERIOD`].
const PERIODIC_QUEUES: [&str; 6] =
    ["agentMonitor", "executionSupervisor", "member", "memberKinds", "templateKinds", "unreadable"];

/// All but the periodic ones.
fn reconciles(metrics: &Metrics) -> Option<f64> {
    let is_periodic = |queue: &str| PERIODIC_QUEUES.iter().any(|name| queue.split('/').next() == Some(name));
    metrics.sum_where("workqueue_work_duration_seconds_count", "name", |queue| !is_periodic(queue))
}

/// A manager or an agent, with only the flags that it needs and that the user gave.
pub(crate) struct MeasuredProcess {
    launch: Box<dyn Fn() -> Manager>,
    pub(crate) process: Manager,
}

impl MeasuredProcess {
    pub(crate) fn start(sandbox: &Sandbox, program: &Path, args: &[&str], flags: &[String]) -> Self {
        let args: Vec<String> = args.iter().map(|&arg| arg.into()).chain(flags.iter().cloned()).collect();
        let program = program.to_owned();
        let logs = sandbox.logs();
        let launch = move || Manager::launch(&program, &Vec::from_iter(args.iter().map(String::as_str)), &[], &logs);
        Self { process: launch(), launch: Box::new(launch) }
    }

    pub(crate) fn usage(&self) -> Usage {
        Usage::of(self.process.pid())
    }

    pub(crate) fn stop(&mut self) {
        assert!(self.process.is_running(), "it has stopped by itself");
        self.process.terminate();
    }

    /// Starts a new process, without waiting until it is ready.
    pub(crate) fn start_again(&mut self) {
        self.process = (self.launch)();
    }

    /// Waits until the queues are empty and nothing has been reconciled for a [`QUIET_PERIOD`].
    #[track_caller]
    pub(crate) fn settle(&self) {
        let start = Instant::now();
        let mut since = Instant::now();
        let mut last = None;
        for look in 1.. {
            let metrics = self.process.metrics();
            let done = reconciles(&metrics);
            let waiting = metrics.sum("workqueue_depth", &[]);
            if done.is_none() || done != last || waiting != Some(0.0) {
                since = Instant::now();
                last = done;
            } else if since.elapsed() >= QUIET_PERIOD {
                return;
            }
            assert!(start.elapsed() < SETTLE_TIMEOUT, "it is still at work after {SETTLE_TIMEOUT:?}");
            if look % 10 == 0 {
                log_progress(format_args!("settling: {} keys are queued", waiting.unwrap_or_default()));
            }
            thread::sleep(Duration::from_secs(1));
        }
    }

    /// The share of a core that it uses when left alone for [`IDLE`].
    pub(crate) fn idle_rate(&self) -> f64 {
        log_progress("idling");
        let stopwatch = self.usage().stopwatch();
        thread::sleep(IDLE);
        stopwatch.cpu().div_duration_f64(stopwatch.elapsed())
    }

    /// The seconds of CPU above the idle rate, and the reconciles, that follow from `changes`.
    pub(crate) fn cost_of(&self, idle_rate: f64, changes: impl FnOnce()) -> (f64, f64) {
        let reconciles = || reconciles(&self.process.metrics()).expect("the manager counts no reconciles");
        // A scrape costs more in a larger fleet, so none falls inside the timing.
        let before = reconciles();
        let stopwatch = self.usage().stopwatch();
        changes();
        thread::sleep(QUIET_PERIOD);
        let above_idle = || stopwatch.cpu().as_secs_f64() - idle_rate * stopwatch.elapsed().as_secs_f64();
        let mut cpu = above_idle();
        if self.process.metrics().sum("workqueue_depth", &[]) != Some(0.0) {
            // With such a backlog, the cost of the scrapes is negligible.
            self.settle();
            cpu = above_idle();
        }
        (cpu, reconciles() - before)
    }

    /// Another process with the same flags.
    pub(crate) fn start_replica(&self) -> Manager {
        (self.launch)()
    }
}

impl Drop for MeasuredProcess {
    fn drop(&mut self) {
        if thread::panicking() {
            let log = self.process.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("The log of a measured process ends:");
            lines[lines.len().saturating_sub(15)..].iter().for_each(|line| eprintln!("  {line}"));
        }
    }
}

pub(crate) struct Testbed {
    pub(crate) manager: MeasuredProcess,
    pub(crate) hub: Server,
    pub(crate) members: Vec<Server>,
    pub(crate) sandbox: &'static Sandbox,
}

impl Testbed {
    /// A hub with its manager, and members that have not joined. A hub with no members gets no garbage collector.
    pub(crate) fn start(args: &Args, members: usize, flags: &[&str]) -> Self {
        log_progress(format_args!("starting a hub, {members} members and {}", args.keelson.display()));
        let sandbox = start_sandbox(members);
        let hub = Server::new(sandbox.hub());
        let command = [&["manager", "--kubeconfig", hub.kubeconfig()], flags].concat();
        let mut manager = MeasuredProcess::start(sandbox, &args.keelson, &command, &args.manager_flag);
        manager.process.until_ready();
        if members > 0 {
            block_on(hub.cluster.start_controllers()).unwrap();
        }
        Self { manager, hub, members: sandbox.members().iter().map(Server::new).collect(), sandbox }
    }

    /// As [`start`](Self::start), with the aggregated APIs, and so the agents' tunnels, turned on.
    pub(crate) fn with_aggregated_apis(args: &Args, members: usize, flags: &[&str]) -> (Self, ApiEndpoint) {
        let port = free_port();
        let testbed = Self::start(args, members, &[flags, &[&format!("--api-bind-address=127.0.0.1:{port}")]].concat());
        let endpoint = ApiEndpoint {
            namespace: "karmada-system".into(),
            service: "api".into(),
            host: Some("127.0.0.1".into()),
            port,
        };
        let services = endpoint.api_services(&[Feature::Proxy, Feature::Search]);
        block_on(async {
            let hub = keelson_runtime::server::Server::connect("the hub", testbed.hub.cluster.config()).unwrap();
            for object in endpoint
                .prerequisites()
                .into_iter()
                .chain([aggregation::admin_binding("admin")])
                .chain(services.clone())
            {
                hub.apply_built_in(&object, "benchmark").await.unwrap();
            }
        });
        let hub = &testbed.hub;
        // An APIService that was a CRD's a moment ago still says that it is Available.
        for service in &services {
            hub.until(service, "has a CA bundle", |it| it["spec"]["caBundle"].is_string());
            let path = format!("/apis/{}/{}", service["spec"]["group"].text(), service["spec"]["version"].text());
            eventually(&format!("{path} answers"), || hub.try_call(http::Method::GET, &path).is_ok());
        }
        (testbed, endpoint)
    }

    pub(crate) fn open_tunnels(&self) -> usize {
        self.manager.process.metrics().sum("agent_tunnels", &[]).unwrap_or_default() as usize
    }

    /// Joins members in push mode.
    pub(crate) fn join(&self, members: &[Server]) {
        for member in members {
            let hub = self.hub.kubeconfig();
            let own = member.kubeconfig();
            keelson(&["join", member.name(), "--kubeconfig", hub, "--cluster-kubeconfig", own]).succeeds();
        }
        members.iter().for_each(|member| self.hub.until_schedulable(member.name()));
    }

    /// Creates a namespace on the hub, and waits for it in every member.
    pub(crate) fn create_namespace(&self, name: &str) {
        let namespace = self.hub.create(&namespace(name));
        self.members.iter().for_each(|member| drop(member.until_present(&namespace)));
    }
}
