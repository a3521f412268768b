//! `metrics.k8s.io` for the simulated node. Every running container is said to use the same small amount.

use k8s_openapi::{
    api::core::v1::{Node, Pod, Service},
    api::rbac::v1::ClusterRole,
    kube_aggregator::pkg::apis::apiregistration::v1::APIService,
};
use kube::{
    Api, Client,
    api::{ListParams, ObjectMeta, Patch, PatchParams},
};
use serde_json::{Value, json};

use super::lifecycle::TIME_FORMAT;

pub(super) const GROUP: &str = "metrics.k8s.io";
pub(super) const VERSION: &str = "v1beta1";
const SERVICE: &str = "simulated-metrics";
const CONTAINER_MILLICORES: usize = 5;
const CONTAINER_MEBIBYTES: usize = 16;

pub(super) async fn register(client: Client, port: u16) -> kube::Result<()> {
    let params = PatchParams::apply("keelson-sandbox").force();
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": SERVICE}, "spec": {"type": "ExternalName", "externalName": "127.0.0.1"}});
    Api::<Service>::namespaced(client.clone(), "kube-system").patch(SERVICE, &params, &Patch::Apply(service)).await?;
    // As with metrics-server, whoever may view a namespace may read its metrics.
    let labels = json!({"rbac.authorization.k8s.io/aggregate-to-view": "true"});
    let role = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": SERVICE, "labels": labels},
        "rules": [{"apiGroups": [GROUP], "resources": ["pods", "nodes"], "verbs": ["get", "list"]}],
    });
    Api::<ClusterRole>::all(client.clone()).patch(SERVICE, &params, &Patch::Apply(role)).await?;
    let name = format!("{VERSION}.{GROUP}");
    let api_service = json!({"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": name}, "spec": {
        "group": GROUP, "version": VERSION, "groupPriorityMinimum": 100, "versionPriority": 100,
        "insecureSkipTLSVerify": true, "service": {"namespace": "kube-system", "name": SERVICE, "port": port},
    }});
    let services = Api::<APIService>::all(client);
    // A user may have installed a metrics server of their own.
    let stored = services.get_opt(&name).await?.and_then(|stored| stored.spec?.service?.name);
    if stored.is_none_or(|service| service == SERVICE) {
        services.patch(&name, &params, &Patch::Apply(api_service)).await?;
    }
    Ok(())
}

/// `path` is what follows the version. `None` if there is nothing at it.
pub(super) async fn read(client: Client, path: &[&str], selector: &str) -> kube::Result<Option<Value>> {
    let selected = ListParams::default().labels(selector);
    let running = |params: ListParams| params.fields("status.phase=Running");
    let (kind, items, name) = match path {
        [] => return Ok(Some(discovery())),
        ["nodes", name @ ..] => {
            let pods = Api::<Pod>::all(client.clone()).list(&running(ListParams::default())).await?;
            let containers = pods.iter().flat_map(|pod| &pod.spec).map(|spec| spec.containers.len()).sum();
            let nodes = Api::<Node>::all(client).list(&selected).await?;
            (
                "NodeMetrics",
                nodes.iter().map(|node| sample("NodeMetrics", &node.metadata, "usage", usage(containers))).collect(),
                name,
            )
        }
        ["pods", name @ ..] => ("PodMetrics", pod_samples(Api::all(client), running(selected)).await?, name),
        ["namespaces", namespace, "pods", name @ ..] => {
            ("PodMetrics", pod_samples(Api::namespaced(client, namespace), running(selected)).await?, name)
        }
        _ => return Ok(None),
    };
    Ok(match name.first() {
        Some(name) => items.into_iter().find(|item| item["metadata"]["name"] == *name),
        None => Some(
            json!({"apiVersion": format!("{GROUP}/{VERSION}"), "kind": format!("{kind}List"), "metadata": {}, "items": items}),
        ),
    })
}

async fn pod_samples(pods: Api<Pod>, params: ListParams) -> kube::Result<Vec<Value>> {
    let of_pod = |pod: &Pod| {
        let containers = pod.spec.iter().flat_map(|spec| &spec.containers);
        let containers = containers.map(|container| json!({"name": container.name, "usage": usage(1)}));
        sample("PodMetrics", &pod.metadata, "containers", containers.collect())
    };
    Ok(pods.list(&params).await?.iter().map(of_pod).collect())
}

fn usage(containers: usize) -> Value {
    json!({"cpu": format!("{}m", containers * CONTAINER_MILLICORES), "memory": format!("{}Mi", containers * CONTAINER_MEBIBYTES)})
}

fn sample(kind: &str, of: &ObjectMeta, field: &str, value: Value) -> Value {
    let metadata = ObjectMeta {
        name: of.name.clone(),
        namespace: of.namespace.clone(),
        labels: of.labels.clone(),
        annotations: Some([(keelson_api::keys::annotation::SIMULATED.into(), "true".into())].into()),
        ..ObjectMeta::default()
    };
    let now = jiff::Timestamp::now().strftime(TIME_FORMAT).to_string();
    json!({"apiVersion": format!("{GROUP}/{VERSION}"), "kind": kind, "metadata": metadata, "timestamp": now, "window": "15s", field: value})
}

fn discovery() -> Value {
    let resource = |name: &str, kind: &str| json!({"name": name, "singularName": "", "kind": kind, "namespaced": name == "pods", "verbs": ["get", "list"]});
    let resources = [resource("nodes", "NodeMetrics"), resource("pods", "PodMetrics")];
    json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": format!("{GROUP}/{VERSION}"), "resources": resources})
}
