//! Clusters in pull mode with no member behind them. The driver plays their agents' heartbeats and statuses.

use std::time::Duration;

use http::Method;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::MicroTime, jiff::Timestamp};
use tokio::time::{MissedTickBehavior, interval};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    harness::*,
    load::{count_like, create_each, patch_statuses, request},
    report::until_count,
};

/// With these, a manager leaves a Cluster Ready however seldom its Lease is renewed.
pub(crate) const PATIENT: &[&str] = &["--cluster-monitor-grace-period=24h", "--cluster-startup-grace-period=24h"];

const LEASES: &str = "karmada-cluster";
/// An agent's default interval between heartbeats.
const HEARTBEAT: Duration = Duration::from_secs(10);
/// More heartbeats than this allows would leave a small machine no time for anything else.
const MIN_BETWEEN_HEARTBEATS: Duration = Duration::from_millis(100);

/// Simulated agents, for a manager that is [`PATIENT`].
pub(crate) struct FakeAgents {
    pub(crate) names: Vec<String>,
}

impl FakeAgents {
    /// Returns when each Cluster has its execution namespace.
    pub(crate) fn register(hub: &Server, count: usize) -> Self {
        let names: Vec<_> = (0..count).map(|number| format!("store-{number:04}-europe-west")).collect();
        let namespaces = || count_like(hub, &namespace(""));
        let namespaces_before = namespaces();
        create_each(hub, count, |number| {
            lease_of(&names[number]).with_spec(json!({"holderIdentity": names[number], "leaseDurationSeconds": 40}))
        });
        create_each(hub, count, |number| {
            cluster(&names[number]).with_spec(json!({"syncMode": "Pull", "id": names[number]}))
        });
        patch_statuses(hub, names.iter().map(|name| cluster(name)), &ready_status(hub));
        until_count("execution namespaces", count, Duration::from_secs(1), || namespaces() - namespaces_before);
        Self { names }
    }

    /// Renews the Leases in turn, until the result is dropped.
    pub(crate) fn start_heartbeats(&self, hub: &Server) -> AbortOnDropHandle<()> {
        let server = hub.cluster;
        let paths = Vec::from_iter(self.names.iter().map(|name| path_of(&lease_of(name))));
        in_background(async move {
            let client = server.client().unwrap();
            let mut turns = interval(MIN_BETWEEN_HEARTBEATS.max(HEARTBEAT / paths.len() as u32));
            turns.set_missed_tick_behavior(MissedTickBehavior::Skip);
            for path in paths.iter().cycle() {
                turns.tick().await;
                client.request_text(request(Method::PATCH, path, renewal().to_string())).await.unwrap();
            }
        })
    }
}

/// Reports that these clusters run a Deployment at this generation of its Work, with every replica ready.
pub(crate) fn report_healthy(hub: &Server, template: &Value, clusters: &[String], generation: u32) {
    let template = hub.get(template);
    let condition = |name: &str| {
        json!({
            "type": name, "status": "True", "reason": "Done", "message": "done", "observedGeneration": generation,
            "lastTransitionTime": "2025-01-01T00:00:00Z",
        })
    };
    let size = &template["spec"]["replicas"];
    let copy = json!({
        "generation": generation, "observedGeneration": generation,
        "resourceTemplateGeneration": template["metadata"]["generation"],
        "replicas": size, "readyReplicas": size, "availableReplicas": size, "updatedReplicas": size,
        "conditions": [condition("Available"), condition("Progressing")],
    });
    let identifier = json!({
        "ordinal": 0, "group": "apps", "version": "v1", "kind": "Deployment", "resource": "deployments",
        "namespace": template.namespace(), "name": template.name(),
    });
    let status = json!({
        "conditions": [condition("Applied")],
        "manifestStatuses": [{"identifier": identifier, "health": "Healthy", "status": copy}],
    });
    patch_statuses(hub, clusters.iter().map(|name| work_of(&template, name)), &status);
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
