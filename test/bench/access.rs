//! A member's API through the hub, and what a search costs in memory.

use std::{
    fs::{self, File},
    process::{Child, Command},
    time::{Duration, Instant},
};

use http::Request;
use http_body_util::BodyExt;
use keelson_core::access::apis::{AggregatedApi, proxy_path};
use keelson_install::aggregation::ApiEndpoint;
use keelson_runtime::client::{Connection, Fence};
use rustix::process::Pid;

use crate::{
    Args,
    harness::*,
    load::create_many,
    report::{Table, median, mib},
    testbed::{MeasuredProcess, Testbed},
    usage::Usage,
};

const NOTE: &str = "\
The GET is of one small ConfigMap: the median of 2,000 on one connection, taken in turns over every way. Added is the
difference from the direct one, and includes the hub's API server. The stream is a list of 64 MiB, the median of 5.
Keelson's memory for a search is the rise of the manager's peak over three lists of every Pod in pages of 500 and one list
in a single answer. Karmada's is the peak of karmada-search, which exists for nothing else, after the same lists.";

const NS: &str = "accessed";
const GETS: usize = 2000;
const BULKY_OBJECTS: usize = 128;
const SEARCH: &str = "/apis/search.karmada.io/v1alpha1/proxying/karmada/proxy/api/v1/pods";

/// A server, and what goes before each path.
struct Way(Connection, String);

impl Way {
    fn new(server: &Server, prefix: String) -> Self {
        Self(block_on(async { Connection::new(server.cluster.config(), None, Fence::open()) }).unwrap(), prefix)
    }

    /// How long the whole answer took, unless it was a failure.
    fn get(&self, path: &str) -> Option<Duration> {
        block_on(async {
            let start = Instant::now();
            let answer =
                self.0.relay(&Request::get(format!("{}{path}", self.1)).body("".into()).unwrap()).await.ok()?;
            let is_success = answer.status().is_success();
            let mut body = answer.into_body();
            while body.frame().await.transpose().ok()?.is_some() {}
            is_success.then(|| start.elapsed())
        })
    }
}

/// The median time of a GET over each way.
fn in_turns(ways: &[&Way], path: &str, count: usize) -> Vec<Duration> {
    ways.iter().for_each(|way| eventually("the member answers", || way.get(path).is_some()));
    let rounds: Vec<Vec<_>> = (0..count).map(|_| ways.iter().map(|way| way.get(path).unwrap()).collect()).collect();
    (0..ways.len()).map(|way| median(&Vec::from_iter(rounds.iter().map(|round| round[way])))).collect()
}

/// For each way: the GET's time, what it adds to the first way's, and the stream's speed.
fn measure(ways: &[&Way]) -> Vec<[String; 3]> {
    let gets = in_turns(ways, &path_of(&config_map("default", "small")), GETS);
    let streams = in_turns(ways, &collection_of(&config_map(NS, "")), 5);
    let micros = |time: Duration| format!("{} µs", time.as_micros());
    let speed = |time: Duration| format!("{:.0} MiB/s", (BULKY_OBJECTS / 2) as f64 / time.as_secs_f64());
    gets.iter()
        .zip(streams)
        .map(|(get, stream)| [micros(*get), micros(get.saturating_sub(gets[0])), speed(stream)])
        .collect()
}

fn add_row(table: &mut Table, way: &str, [get, added, speed]: [String; 3], memory: String) {
    table.row(way, [get, added, speed, memory]);
}

fn search(hub: &Server, pods: usize) {
    let count_in_pages = || {
        let mut count = 0;
        let mut token = String::new();
        loop {
            let page = hub.call(http::Method::GET, &format!("{SEARCH}?limit=500&continue={token}"), None);
            count += page["items"].items().iter().filter(|pod| pod.namespace() == NS).count();
            token = page["metadata"]["continue"].text().replace('=', "%3D");
            if token.is_empty() {
                return count;
            }
        }
    };
    eventually("every Pod is found", || {
        hub.try_call(http::Method::GET, &format!("{SEARCH}?limit=1")).is_ok() && count_in_pages() == pods
    });
    assert_eq!([count_in_pages(), count_in_pages()], [pods; 2]);
    Way::new(hub, String::new()).get(SEARCH).unwrap();
}

fn registry() -> Value {
    let selectors = json!([{"apiVersion": "v1", "kind": "Pod"}]);
    object("search.karmada.io/v1alpha1", "ResourceRegistry", "", "pods")
        .with_spec(json!({"targetCluster": {"clusterNames": ["member1"]}, "resourceSelectors": selectors}))
}

pub(crate) fn run(args: &Args) -> Table {
    let mut table =
        Table::new(format!("access: {} Pods", args.pods), &["GET", "Added", "Stream", "Search memory"], NOTE);
    let (testbed, endpoint) = Testbed::with_aggregated_apis(args, 2, &[]);
    let hub = &testbed.hub;
    let [push, pull] = &testbed.members[..] else { unreachable!() };
    testbed.join(&testbed.members[..1]);
    let flags =
        ["--cluster-name", pull.name(), "--karmada-kubeconfig", hub.kubeconfig(), "--kubeconfig", pull.kubeconfig()];
    let _agent = MeasuredProcess::start(testbed.sandbox, &args.agent(), &flags, &args.agent_flag);
    for member in [push, pull] {
        member.create(&namespace(NS));
        member.create(&config_map("default", "small"));
        create_many(member, BULKY_OBJECTS, |name| {
            config_map(NS, name).with(json!({"data": {"a": "x".repeat(512 << 10)}}))
        });
    }
    let direct = Way::new(push, String::new());
    let [proxied, tunnelled] = [push, pull].map(|member| Way::new(hub, proxy_path(member.name())));
    let mut figures = measure(&[&direct, &proxied, &tunnelled]).into_iter();

    let pod = deployment(NS, "any", 1)["spec"]["template"].clone();
    create_many(push, args.pods, |name| pod.with(object("v1", "Pod", NS, name)));
    hub.create(&registry());
    let usage = testbed.manager.usage();
    fs::write(format!("/proc/{}/clear_refs", testbed.manager.process.pid().as_raw_pid()), "5").unwrap();
    let before = usage.rss();
    search(hub, args.pods);
    add_row(&mut table, "Direct", figures.next().unwrap(), String::new());
    add_row(&mut table, "Keelson", figures.next().unwrap(), mib(usage.peak_rss() - before));
    add_row(&mut table, "Keelson's tunnel", figures.next().unwrap(), String::new());
    table.row("The whole manager's peak", ["".into(), "".into(), "".into(), mib(usage.peak_rss())]);

    if let Some(folder) = &args.karmada {
        let start = |program: &str, api| KarmadaServer::start(&testbed, &folder.join(program), api, &endpoint);
        let _aggregated = start("aggregated-apiserver", AggregatedApi::Cluster);
        let mut figures = measure(&[&direct, &proxied]).into_iter();
        let searcher = start("karmada-search", AggregatedApi::Search);
        eventually("karmada-search takes the registry", || hub.preview(&registry()).is_ok());
        hub.create(&registry());
        search(hub, args.pods);
        add_row(&mut table, "Direct, beside Karmada", figures.next().unwrap(), String::new());
        add_row(
            &mut table,
            "Karmada",
            figures.next().unwrap(),
            mib(Usage::of(Pid::from_child(&searcher.0)).peak_rss()),
        );
    }
    table
}

/// One of Karmada's programs, until this is dropped.
pub(crate) struct KarmadaServer(pub(crate) Child);

impl KarmadaServer {
    /// An aggregated server, on the hub's own etcd, where it finds the same Clusters.
    fn start(
        Testbed { hub, sandbox, .. }: &Testbed,
        program: &std::path::Path,
        api: AggregatedApi,
        endpoint: &ApiEndpoint,
    ) -> Self {
        let port = free_port();
        let log = File::create(sandbox.logs().join(format!("karmada-{port}.log"))).unwrap();
        let mut command = Command::new(program);
        command.current_dir(sandbox.folder().join("etcd")).stderr(log);
        command.args(
            ["", "authentication-", "authorization-"].map(|part| format!("--{part}kubeconfig={}", hub.kubeconfig())),
        );
        command.args(["--etcd-servers=unix://localhost:0", "--etcd-prefix=/hub", "--bind-address=127.0.0.1"]);
        command.args([format!("--secure-port={port}"), format!("--cert-dir=certificates-{port}")]);
        let server = Self(command.spawn().unwrap());
        let service = endpoint.api_service(api);
        let spec = json!({"service": {"port": port}, "caBundle": null, "insecureSkipTLSVerify": true});
        hub.patch(&service, json!({"metadata": {"labels": {"keelson.dev/api": null}}, "spec": spec}));
        eventually("Karmada's server listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
        hub.until_condition(&service, "Available", "True");
        server
    }
}

impl Drop for KarmadaServer {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
