//! A node that plays both scheduler and kubelet, and runs no container.

mod kubelet;
mod lifecycle;
mod metrics;

use std::{pin::pin, thread::JoinHandle, time::Duration};

use futures::StreamExt;
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions},
    runtime::{WatchStreamExt, watcher},
};
use serde_json::{Value, json};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub(crate) use self::kubelet::Kubelet;
use self::lifecycle::Step;

const RETRY_AFTER: Duration = Duration::from_secs(2);

/// Creates the Node, which stays Ready. Its logs and its metrics are served on loopback, at `port`.
pub(crate) async fn register(client: Client, name: &str, port: u16) -> kube::Result<()> {
    let version = client.apiserver_version().await?.git_version;
    let now = jiff::Timestamp::now().strftime(lifecycle::TIME_FORMAT).to_string();
    let capacity = json!({"cpu": "64", "memory": "256Gi", "ephemeral-storage": "1Ti", "pods": "1000"});
    let labels = json!({"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"});
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}});
    let status = json!({"status": {
        "capacity": capacity,
        "allocatable": capacity,
        "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
        "nodeInfo": {"kubeletVersion": version, "containerRuntimeVersion": "simulated://0"},
        "conditions": [{
            "type": "Ready",
            "status": "True",
            "reason": "Simulated",
            "message": "This node is simulated, and runs no container.",
            "lastHeartbeatTime": now,
            "lastTransitionTime": now,
        }],
    }});
    metrics::register(client.clone(), port).await?;
    let nodes = Api::<Node>::all(client);
    nodes.patch(name, &PatchParams::apply("keelson-sandbox").force(), &Patch::Apply(node)).await?;
    nodes.patch_status(name, &PatchParams::default(), &Patch::Strategic(status)).await.map(drop)
}

/// Schedules and runs a cluster's pods until it is dropped. It has its own thread, to outlive the async runtime that
/// started it.
pub(crate) struct SimulatedNode {
    stop: CancellationToken,
    thread: Option<JoinHandle<()>>,
}

impl SimulatedNode {
    pub(crate) fn spawn(config: kube::Config, name: String, kubelet: Kubelet) -> Self {
        let stop = CancellationToken::new();
        let stopped = stop.clone();
        let thread = std::thread::spawn(move || {
            if let Err(error) = run(config, &name, kubelet, &stopped) {
                tracing::error!(node = name, error, "the simulated node cannot start");
            }
        });
        Self { stop, thread: Some(thread) }
    }

    pub(crate) fn has_stopped(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }
}

impl Drop for SimulatedNode {
    fn drop(&mut self) {
        self.stop.cancel();
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

fn run(
    config: kube::Config,
    node: &str,
    kubelet: Kubelet,
    stop: &CancellationToken,
) -> Result<(), Box<dyn std::error::Error>> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let client = Client::try_from(config)?;
        let syncing = async { while stop.run_until_cancelled(sync_pods(&client, node)).await.is_some() {} };
        tokio::select! { () = syncing => Ok(()), failed = kubelet.serve(client.clone()) => Ok(failed?) }
    })
}

/// Syncs each pod as it changes. After a failure it goes on with the other pods for a while, and then returns, so that
/// a new list retries the failed one.
async fn sync_pods(client: &Client, node: &str) {
    let mut pods = pin!(watcher(Api::<Pod>::all(client.clone()), watcher::Config::default()).applied_objects());
    let mut retry_at = None;
    loop {
        let next = match retry_at {
            // `timeout_at` still yields an item that is ready, so a list is finished before it is repeated.
            Some(deadline) => tokio::time::timeout_at(deadline, pods.next()).await.ok().flatten(),
            None => pods.next().await,
        };
        match next {
            Some(Ok(pod)) => match sync_pod(client, node, &pod).await {
                Ok(()) => {}
                // The pod has changed or gone, and the watch will say so.
                Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => {}
                Err(error) => {
                    tracing::warn!(node, pod = pod.name_any(), %error, "cannot advance a simulated pod");
                    retry_at.get_or_insert(Instant::now() + RETRY_AFTER);
                }
            },
            Some(Err(error)) => {
                tracing::debug!(node, %error, "cannot watch pods");
                return tokio::time::sleep(RETRY_AFTER).await;
            }
            None => return,
        }
    }
}

async fn sync_pod(client: &Client, node: &str, pod: &Pod) -> kube::Result<()> {
    let Some(step) = lifecycle::next_step(pod, node) else { return Ok(()) };
    let pods = Api::<Pod>::namespaced(client.clone(), &pod.namespace().unwrap_or_default());
    let name = pod.name_any();
    match step {
        Step::Bind => {
            let binding = json!({
                "apiVersion": "v1",
                "kind": "Binding",
                "metadata": {"name": name, "uid": pod.uid()},
                "target": {"kind": "Node", "name": node},
            });
            pods.create_subresource::<_, Value>("binding", &name, &PostParams::default(), &binding).await.map(drop)
        }
        Step::Enter(phase) => {
            let status = lifecycle::status(pod, phase, jiff::Timestamp::now());
            let patch = json!({"metadata": {"resourceVersion": pod.resource_version()}, "status": status});
            pods.patch_status(&name, &PatchParams::default(), &Patch::Strategic(patch)).await.map(drop)
        }
        Step::Remove => {
            let this_pod = Preconditions { uid: pod.uid(), resource_version: None };
            pods.delete(&name, &DeleteParams::default().grace_period(0).preconditions(this_pod)).await.map(drop)
        }
    }
}
