//! Compares the streaming feed with kube-runtime's `watcher`, on a real API server. It needs Linux's `/proc`.
//!
//! ```text
//! cargo bench --workspace --bench feed
//! ```
//!
//! Each cache runs in a child process of its own, so that its peak memory and CPU time can be read from `/proc`. It
//! lists the same Deployments as the others, and then watches one edit of each.
#![cfg(test)]

use std::{
    env, fs,
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
    sync::Arc,
    time::Duration,
};

use futures::{StreamExt, stream};
use k8s_openapi::api::apps::v1::Deployment;
use keelson_runtime::{
    Key,
    api::{Api, Part},
    cache::{CacheOptions, Decoder, FeedKind, Indexed, Informer, Selection, typed, unindexed},
    client::{Connection, Fence},
    controller::{Replay, Watchable},
    kubeconfig,
};
use keelson_sandbox::{Options, Sandbox};
use kube::{
    Resource,
    runtime::{
        WatchStreamExt, reflector,
        watcher::{self, Event, watcher},
    },
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::{sync::Semaphore, time::timeout};

const OBJECTS: usize = 3000;
const CONCURRENT_WRITES: usize = 16;
const NAMESPACE: &str = "default";
/// A child that misses an edit fails after this long, so the benchmark can't hang.
const CHILD_TIMEOUT: Duration = Duration::from_secs(900);

const COMPRESSED_STREAMING: &str = "compressed, streaming feed";
const COMPRESSED_WATCHER: &str = "compressed, kube's watcher";
const TYPED_STREAMING: &str = "typed, streaming feed";
const TYPED_WATCHER: &str = "typed, kube's watcher";
/// Uses none of Keelson's cache, and so doesn't pay for the conversion that `FeedKind::KubeWatcher` makes.
const TYPED_REFLECTOR: &str = "typed, kube's watcher and reflector";

/// In each group, the first cache is the one that the others are compared with.
const GROUPS: [&[&str]; 2] =
    [&[COMPRESSED_STREAMING, COMPRESSED_WATCHER], &[TYPED_STREAMING, TYPED_WATCHER, TYPED_REFLECTOR]];

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let args: Vec<String> = env::args().skip(1).collect();
    match args.as_slice() {
        [flag, cache, kubeconfig] if flag == "--child" => {
            timeout(CHILD_TIMEOUT, run_child(cache, Path::new(kubeconfig))).await.expect("the cache missed an edit");
        }
        _ => compare().await,
    }
}

async fn compare() {
    let folder = tempfile::tempdir().unwrap();
    let mut options = Options::new(folder.path());
    options.members = 0;
    options.disposable = true;
    options.defer_hub_controllers = true;
    let sandbox = Sandbox::start(options).await.unwrap();
    let connection = Connection::new(sandbox.hub().config(), None, Fence::open()).unwrap();
    let api = Api::of::<Deployment>(&connection);

    eprintln!("creating {OBJECTS} Deployments");
    for_each_name(async |name| drop(api.create(NAMESPACE, &deployment(&name)).await.unwrap())).await;

    let mut children = Vec::new();
    for cache in GROUPS.concat() {
        eprintln!("listing: {cache}");
        let mut child = CacheProcess::spawn(cache, sandbox.hub().kubeconfig());
        let after_list = child.next_usage();
        children.push((cache, child, after_list));
    }

    eprintln!("editing the status of each");
    let edit = json!({"status": {"observedGeneration": 1, "replicas": 3, "updatedReplicas": 3, "readyReplicas": 3}});
    for_each_name(async |name| drop(api.patch(&Key::new(NAMESPACE, &name), Part::Status, &edit).await.unwrap())).await;

    println!("{OBJECTS} Deployments. Each ratio is to the streaming feed with the same storage.\n");
    println!("| Cache | Peak memory, MiB | CPU to list, s | CPU to watch one edit of each, s |");
    println!("|---|---|---|---|");
    let mut baseline = [0.0; 3];
    for (cache, mut child, after_list) in children {
        let at_end = child.next_usage();
        let figures = [at_end.peak_mib, after_list.cpu_seconds, at_end.cpu_seconds - after_list.cpu_seconds];
        if GROUPS.iter().any(|group| group[0] == cache) {
            baseline = figures;
        }
        let cells = figures.iter().zip(baseline).map(|(figure, base)| format!("{figure:.2} ({:.2}x)", figure / base));
        println!("| {cache} | {} |", cells.collect::<Vec<_>>().join(" | "));
    }
    sandbox.shutdown().await;
}

async fn for_each_name(write: impl AsyncFn(String)) {
    stream::iter(0..OBJECTS).for_each_concurrent(CONCURRENT_WRITES, |n| write(format!("shop-{n}"))).await;
}

/// The server adds its defaults and `managedFields`.
fn deployment(name: &str) -> Value {
    let labels = json!({"app.kubernetes.io/name": name, "app.kubernetes.io/part-of": "shop", "team": "checkout"});
    let probe = json!({"httpGet": {"path": "/healthz", "port": "http"}, "periodSeconds": 5});
    let container = json!({
        "name": "server",
        "image": format!("registry.example/shop/{name}:1.4.2"),
        "args": ["--listen=:8080", "--config=/etc/shop/config.yaml"],
        "ports": [{"name": "http", "containerPort": 8080}, {"name": "metrics", "containerPort": 9090}],
        "env": [
            {"name": "SERVICE_NAME", "value": name},
            {"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
            {"name": "DATABASE_URL", "valueFrom": {"secretKeyRef": {"name": name, "key": "url"}}},
        ],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
        "readinessProbe": probe,
        "livenessProbe": probe,
        "volumeMounts": [{"name": "config", "mountPath": "/etc/shop"}],
    });
    let pod = json!({"containers": [container], "volumes": [{"name": "config", "configMap": {"name": name}}]});
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "labels": labels},
        "spec": {
            "replicas": 3,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        },
    })
}

/// A child process. It prints one [`Usage`] after its list, and another after the last edit.
struct CacheProcess {
    process: Child,
    output: BufReader<ChildStdout>,
}

impl CacheProcess {
    fn spawn(cache: &str, kubeconfig: &Path) -> Self {
        let mut command = Command::new(env::current_exe().unwrap());
        let mut process = command.args(["--child", cache]).arg(kubeconfig).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        Self { process, output }
    }

    fn next_usage(&mut self) -> Usage {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect("the child has failed")
    }
}

impl Drop for CacheProcess {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[derive(Serialize, Deserialize)]
struct Usage {
    peak_mib: f64,
    cpu_seconds: f64,
}

impl Usage {
    /// The runtime has one thread, so that thread's CPU time is the cache's.
    fn now() -> Self {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        let schedstat = fs::read_to_string("/proc/thread-self/schedstat").unwrap();
        let first_number = |text: &str| text.split_whitespace().next().unwrap().parse::<f64>().unwrap();
        Self { peak_mib: first_number(peak) / 1024.0, cpu_seconds: first_number(&schedstat) / 1e9 }
    }

    fn print_increase(&self) {
        let now = Self::now();
        let increase = Self { peak_mib: now.peak_mib - self.peak_mib, cpu_seconds: now.cpu_seconds - self.cpu_seconds };
        println!("{}", json!(increase));
    }
}

async fn run_child(cache: &str, kubeconfig: &Path) {
    let config = kubeconfig::read(Some(kubeconfig), None).await.unwrap();
    let connection = Connection::new(&config, None, Fence::open()).unwrap();
    let api = Api::of::<Deployment>(&connection);
    // One request first, so that loading the code for TLS and HTTP is not counted.
    api.try_list().await.unwrap();
    let feed_by_watcher = |options| CacheOptions { feed: FeedKind::KubeWatcher, ..options };
    match cache {
        COMPRESSED_STREAMING => measure_informer(api, CacheOptions::COMPRESSED, Ok).await,
        COMPRESSED_WATCHER => measure_informer(api, feed_by_watcher(CacheOptions::COMPRESSED), Ok).await,
        TYPED_STREAMING => measure_informer(api, CacheOptions::LARGE, typed::<Deployment>).await,
        TYPED_WATCHER => measure_informer(api, feed_by_watcher(CacheOptions::LARGE), typed::<Deployment>).await,
        TYPED_REFLECTOR => measure_reflector(&connection).await,
        other => panic!("there is no cache named {other:?}"),
    }
}

async fn measure_informer<T: Send + Sync + 'static>(api: Api, options: CacheOptions, decode: Decoder<T>) {
    let start = Usage::now();
    let mut informer = Informer::start(api, &Selection::default(), options, decode, unindexed);
    let store = informer.synced(|error| panic!("cannot list: {error}")).await;
    assert_eq!(store.all_keys().len(), OBJECTS);

    let edits = Arc::new(Semaphore::new(0));
    let counter = edits.clone();
    let _subscription = store.subscribe(Replay::ChangesOnly, move |_| counter.add_permits(1));
    start.print_increase();
    edits.acquire_many(OBJECTS.try_into().unwrap()).await.unwrap().forget();
    start.print_increase();
}

async fn measure_reflector(connection: &Connection) {
    let start = Usage::now();
    let (store, writer) = reflector::store::<Deployment>();
    let events = watcher(kube::Api::<Deployment>::all(connection.client()), watcher::Config::default());
    // Keelson's caches drop `managedFields` too.
    let mut events = events.modify(|object| object.meta_mut().managed_fields = None).reflect(writer).boxed();
    while !matches!(events.next().await.unwrap().unwrap(), Event::InitDone) {}
    assert_eq!(store.len(), OBJECTS);
    start.print_increase();
    for _ in 0..OBJECTS {
        events.next().await.unwrap().unwrap();
    }
    start.print_increase();
}
