//! Clusters in pull mode with no member behind them. The driver plays their agents' heartbeats and statuses.

use std::time::Duration;

use http::Method;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::MicroTime, jiff::Timestamp};
use tokio::time::{MissedTickBehavior, interval};
use tokio_util::task::AbortOnDropHandle;

use crate::{harness::*, load::request, report::log_progress};

const LEASES: &str = "karmada-cluster";
/// An agent's default interval between heartbeats.
const HEARTBEAT: Duration = Duration::from_secs(10);

/// Simulated agents. Dropping this stops their heartbeats.
pub(crate) struct FakeAgents {
    pub(crate) names: Vec<String>,
    heartbeats: AbortOnDropHandle<()>,
}

impl FakeAgents {
    pub(crate) fn register(hub: &Server, count: usize) -> Self {
        log_progress(format_args!("registering {count} Clusters"));
        let names: Vec<_> = (0..count).map(|number| format!("edge-{number}")).collect();
        for name in &names {
            hub.create(&lease_of(name).with_spec(json!({"holderIdentity": name, "leaseDurationSeconds": 40})));
        }
        let server = hub.cluster;
        let paths = Vec::from_iter(names.iter().map(|name| path_of(&lease_of(name))));
        let beat = async move {
            let client = server.client().unwrap();
            let mut turns = interval(HEARTBEAT / count as u32);
            turns.set_missed_tick_behavior(MissedTickBehavior::Skip);
            for path in paths.iter().cycle() {
                turns.tick().await;
                client.request_text(request(Method::PATCH, path, renewal().to_string())).await.unwrap();
            }
        };
        let heartbeats = in_background(beat);
        let status = ready_status(hub);
        for name in &names {
            hub.create(&cluster(name).with_spec(json!({"syncMode": "Pull", "id": name})));
            hub.patch_status(&cluster(name), status.clone());
        }
        Self { names, heartbeats }
    }

    /// A Cluster that lost its Ready condition along the way would have spoilt the figures.
    #[track_caller]
    pub(crate) fn assert_always_ready(&self, hub: &Server) {
        assert!(!self.heartbeats.is_finished(), "the heartbeats have stopped");
        for record in hub.list(&cluster(""), "") {
            assert_eq!(record.condition("Ready")["status"], "True", "{} missed its heartbeats", record.name());
        }
    }
}

pub(crate) fn lease_of(cluster: &str) -> Value {
    lease(LEASES, cluster)
}

/// The patch that renews a Lease.
pub(crate) fn renewal() -> Value {
    json!({"spec": {"renewTime": MicroTime(Timestamp::now())}})
}

/// The status patch of a member whose pods ask for this many CPUs.
pub(crate) fn allocation(cpus: usize) -> Value {
    json!({"resourceSummary": {"allocated": {"cpu": cpus.to_string()}}})
}

/// The status of a Ready Cluster. It lists the hub's own APIs, so that it is as large as a real one.
fn ready_status(hub: &Server) -> Value {
    let groups = hub.call(Method::GET, "/apis", None);
    let versions = groups["groups"].items().iter().flat_map(|group| group["versions"].items());
    let paths = versions.map(|version| format!("/apis/{}", version["groupVersion"].text()));
    let apis = paths.chain(["/api/v1".into()]).map(|path| {
        let api = hub.call(Method::GET, &path, None);
        let served = api["resources"].items().iter().filter(|it| !it["name"].text().contains('/'));
        let resources = Value::from_iter(served.map(|it| json!({"name": it["name"], "kind": it["kind"]})));
        json!({"groupVersion": api["groupVersion"], "resources": resources})
    });
    let ready = json!({
        "type": "Ready", "status": "True", "reason": "ClusterReady", "message": "",
        "lastTransitionTime": "2025-01-01T00:00:00Z",
    });
    json!({
        "kubernetesVersion": hub.call(Method::GET, "/version", None)["gitVersion"],
        "conditions": [ready],
        "apiEnablements": Value::from_iter(apis),
        "nodeSummary": {"totalNum": 100, "readyNum": 100},
        "resourceSummary": {"allocatable": {"cpu": "3200", "memory": "12800Gi", "pods": "11000"}},
    })
}
