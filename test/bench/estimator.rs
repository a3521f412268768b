//! What an estimate costs, on a member with many Nodes and Pods.

use std::{
    fs::File,
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::Request;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustix::process::Pid;

use crate::{
    Args,
    access::KarmadaServer,
    harness::*,
    load::{create_each, numbered},
    report::{Table, mib},
    testbed::Testbed,
    usage::Usage,
};

const NOTE: &str = "\
Each node has 16 CPUs, and 20 pods that request 100m. The question is for pods of 1 CPU with a node selector. The time is the
mean of 200 estimates, as the scheduler waits for it: by the manager's own metric, and for a gRPC call on loopback. Memory
is the peak of the whole process, which for Keelson is the manager. Karmada needs such a process for each member, and the
manager only what it has grown by since before the member joined, with the 200 workloads. Karmada's estimator listens on
every address, so run this in a network namespace.";

const NS: &str = "estimated";
const PODS_PER_NODE: usize = 20;
const ESTIMATES: usize = 200;
const DURATION: &str = "karmada_scheduler_estimator_estimating_algorithm_duration_seconds";

fn requesting(cpu: &str) -> Value {
    json!([{"name": "main", "image": "registry.invalid/shop/app:1.0", "resources": {"requests": {"cpu": cpu}}}])
}

pub(crate) fn run(args: &Args) -> Table {
    let nodes = args.pods.div_ceil(PODS_PER_NODE);
    let mut table = Table::new(
        format!("estimator: {nodes} Nodes, {} Pods", args.pods),
        &["Estimate", "Memory", "For this member"],
        NOTE,
    );
    let testbed = Testbed::start(args, 1, &["--enable-scheduler-estimator"]);
    let hub = &testbed.hub;
    let member = &testbed.members[0];
    member.create(&namespace("running"));
    create_each(member, nodes, |number| {
        let labels =
            json!({"kubernetes.io/hostname": numbered(number), "kubernetes.io/os": "linux", "pool": "general"});
        let status = json!({"allocatable": {"cpu": "16", "memory": "64Gi", "pods": "110"}});
        object("v1", "Node", "", &numbered(number)).with_labels(labels).with(json!({"status": status}))
    });
    create_each(member, args.pods, |number| {
        let spec = json!({"nodeName": numbered(number / PODS_PER_NODE), "containers": requesting("100m")});
        object("v1", "Pod", "running", &numbered(number)).with_spec(spec)
    });
    let without_member = testbed.manager.usage().rss();
    testbed.join(&testbed.members);
    hub.until_like(&cluster(member.name()), json!({"status": {"nodeSummary": {"totalNum": nodes}}}));
    testbed.create_namespace(NS);

    let by_room =
        json!({"replicaScheduling": {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Aggregated"}});
    hub.create(&policy(NS, "all", json!({"apiVersion": "apps/v1", "kind": "Deployment"}), by_room));
    let place = |number| {
        let pod = json!({"spec": {"nodeSelector": {"pool": "general"}, "containers": requesting("1")}});
        let web = hub.create(&deployment(NS, &numbered(number), 1).with_spec(json!({"template": pod})));
        hub.until_condition(&binding_of(&web), "Scheduled", "True");
    };
    let totals = || {
        let metrics = testbed.manager.process.metrics();
        ["sum", "count"].map(|part| metrics.sum(&format!("{DURATION}_{part}"), &[("result", "success")]).unwrap())
    };
    place(0);
    let before = totals();
    (1..=ESTIMATES).for_each(place);
    let after = totals();
    let mean = Duration::from_secs_f64((after[0] - before[0]) / (after[1] - before[1]));
    let peak = testbed.manager.usage().peak_rss();
    table.row("Keelson", [format!("{} µs", mean.as_micros()), mib(peak), mib(peak - without_member)]);

    if let Some(folder) = &args.karmada {
        let [time, memory] = measure_karmada(&testbed, &folder.join("scheduler-estimator"), nodes);
        table.row("Karmada", [time, memory.clone(), memory]);
    }
    table
}

fn measure_karmada(testbed: &Testbed, program: &Path, nodes: usize) -> [String; 2] {
    let port = free_port();
    let mut command = Command::new(program);
    command.stderr(File::create(testbed.sandbox.logs().join("karmada-estimator.log")).unwrap());
    command.args(["--kubeconfig", testbed.members[0].kubeconfig(), "--cluster-name=member1"]);
    command.arg(format!("--server-port={port}"));
    command.args(["metrics", "health-probe"].map(|kind| format!("--{kind}-bind-address=127.0.0.1:{}", free_port())));
    let server = KarmadaServer(command.spawn().unwrap());
    eventually("Karmada's estimator listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());

    let mut sender = block_on(async {
        let stream = tokio::net::TcpStream::connect(("127.0.0.1", port)).await.unwrap();
        stream.set_nodelay(true).unwrap();
        let (sender, connection) = http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await.unwrap();
        tokio::spawn(connection);
        sender
    });
    let service = "github.com.karmada_io.karmada.pkg.estimator.service.Estimator";
    let mut ask = || {
        let request = Request::post(format!("http://127.0.0.1:{port}/{service}/MaxAvailableReplicas"));
        let request = request.header("content-type", "application/grpc").body(Full::new(question())).unwrap();
        block_on(async { sender.send_request(request).await.unwrap().into_body().collect().await.unwrap().to_bytes() })
    };
    // After five bytes of framing and one tag, the answer is a varint.
    let room = |answer: Bytes| answer.iter().skip(6).rev().fold(0, |room, byte| room << 7 | usize::from(byte & 127));
    eventually("it has counted every pod", || room(ask()) == nodes * 14);
    let start = Instant::now();
    (0..ESTIMATES).for_each(|_| drop(ask()));
    let mean = start.elapsed() / ESTIMATES as u32;
    [format!("{} µs", mean.as_micros()), mib(Usage::of(Pid::from_child(&server.0)).peak_rss())]
}

/// A MaxAvailableReplicasRequest in gRPC's framing. Every field is a short string of bytes.
fn question() -> Bytes {
    let field = |number: u8, bytes: &[u8]| [&[number << 3 | 2, bytes.len() as u8], bytes].concat();
    let entry = |key: &[u8], value: &[u8]| [field(1, key), field(2, value)].concat();
    let claim = field(2, &entry(b"pool", b"general"));
    let requirements = [field(1, &claim), field(5, &entry(b"cpu", &field(1, b"1")))].concat();
    let message = [field(1, b"member1"), field(2, &requirements)].concat();
    [&[0, 0, 0, 0, message.len() as u8], &message[..]].concat().into()
}
