//! What a MultiClusterService makes of the Works that Karmada's manager and agent write.

use std::time::Duration;

use jiff::Timestamp;
use keelson_api::{networking::MultiClusterService, work::Work};
use keelson_core::services::{EndpointReport, Sharing, Slice};
use keelson_runtime::Key;
use keelson_state::{Settings, Snapshot};
use serde_json::{Value, from_value, json};

use super::objects::{condition, namespace, patched};
use crate::{
    Write,
    services::{Withdrawal, dispatch},
};

fn slice(name: &str, address: &str) -> Value {
    let endpoint = json!({"addresses": [address], "nodeName": "n1", "targetRef": {"kind": "Pod", "name": "web-1"}});
    json!({"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": {"namespace": "shop", "name": name},
           "addressType": "IPv4", "endpoints": [endpoint], "ports": null})
}

fn work(cluster: &str, name: &str, manifest: Value, patch: Value) -> Value {
    let [namespace_label, name_label] = Sharing::MultiClusterService.labels();
    let labels = json!({namespace_label: "shop", name_label: "web"});
    let mut work = json!({
        "apiVersion": "work.karmada.io/v1alpha1", "kind": "Work",
        "metadata": {"namespace": format!("karmada-es-{cluster}"), "name": name, "labels": labels},
        "spec": {"suspendDispatching": true, "workload": {"manifests": [manifest]}},
    });
    json_patch::merge(&mut work, &patch);
    work
}

fn request(address: Option<&str>) -> Value {
    let mut request = work("a", "request", Sharing::MultiClusterService.request_manifest("shop", "web"), json!({}));
    let typed: Work = serde_json::from_str(&request.to_string()).unwrap();
    let report = address.map(|address| EndpointReport::new(vec![Slice::of(&slice("web-a", address))]));
    request["status"] = json!(report.and_then(|report| report.to_status(&typed)).unwrap_or_default());
    request
}

fn karmadas_report(cluster: &str, address: &str, metadata: Value) -> Value {
    work(cluster, "report", slice("web-a", address), json!({"metadata": metadata}))
}

fn karmadas_copy(address: &str) -> Value {
    let marks = json!({"annotations": {"endpointslice.karmada.io/provision-cluster": "a"}, "finalizers": ["karmada.io/execution-controller"]});
    work("b", "copy", slice("a-web-a", address), json!({"metadata": marks, "spec": {"suspendDispatching": null}}))
}

/// The writes for a Service that `a` provides and `b` consumes.
fn writes(objects: Vec<Value>) -> Vec<String> {
    let lists = json!({"providerClusters": [{"name": "a"}], "consumerClusters": [{"name": "b"}]});
    writes_with(lists, [objects, ["a", "b", "c"].map(cluster).into()].concat())
}

fn cluster(name: &str) -> Value {
    json!({"apiVersion": "cluster.karmada.io/v1alpha1", "kind": "Cluster", "metadata": {"name": name}, "spec": {"syncMode": "Pull"}})
}

fn writes_with(mut spec: Value, mut objects: Vec<Value>) -> Vec<String> {
    objects.extend(["a", "b", "c"].map(|name| namespace(&format!("karmada-es-{name}"))));
    spec["types"] = json!(["CrossCluster"]);
    let view = Snapshot::new(Settings::default(), Default::default(), &objects, &[]).unwrap();
    let shared: MultiClusterService = from_value(json!({"metadata": {}, "spec": spec})).unwrap();
    let withdrawal = Withdrawal { now: Timestamp::UNIX_EPOCH, grace_period: Duration::ZERO };
    let planned = dispatch(&view, &Key::new("shop", "web"), Some(&shared), withdrawal).unwrap();
    let describe = |write| match write {
        Write::Work { work, .. } => format!("write {}", Key::of(&*work).name()),
        Write::DeleteWork { work, .. } => format!("delete {}", Key::of(&*work).name()),
        other => panic!("{other:?}"),
    };
    planned.writes.into_iter().chain(planned.collection.cleanup).map(describe).collect()
}

#[test]
fn karmadas_works_are_carried_on_and_only_a_provider_is_believed() {
    let [old, new] = ["198.18.0.1", "198.18.0.2"];
    let live = json!({});
    let deleted = json!({"deletionTimestamp": "2020-01-01T00:00:00Z"});
    let mut touched_by_karmada = request(Some(new));
    touched_by_karmada["status"]["conditions"] = json!([{"type": "Dispatching", "status": "False", "reason": "A", "message": "", "lastTransitionTime": "2020-01-01T00:00:00Z"}]);
    for (reports, expected) in [
        (vec![request(None)], vec![]),
        (vec![request(None), karmadas_report("a", old, live.clone())], vec![]),
        (vec![request(None), karmadas_report("a", new, live.clone())], vec!["write copy"]),
        (vec![request(None), karmadas_report("a", old, deleted)], vec!["delete copy", "delete report"]),
        (vec![request(Some(old)), karmadas_report("a", new, live.clone())], vec!["delete report"]),
        (vec![touched_by_karmada, karmadas_report("a", old, live.clone())], vec![]),
        (vec![request(Some(old)), karmadas_report("c", new, live)], vec!["delete report"]),
    ] {
        assert_eq!(writes([reports.clone(), vec![karmadas_copy(old)]].concat()), expected, "{reports:#?}");
    }
}

#[test]
fn a_cluster_that_is_missing_for_the_moment_loses_nothing() {
    let address = "198.18.0.1";
    for (present, lists) in [
        ("a", json!({"providerClusters": [{"name": "a"}], "consumerClusters": [{"name": "b"}]})),
        ("a", json!({"providerClusters": [{"name": "a"}]})),
        ("b", json!({"consumerClusters": [{"name": "b"}]})),
    ] {
        let writes = writes_with(lists, vec![cluster(present), request(Some(address)), karmadas_copy(address)]);
        assert!(writes.iter().all(|write| !write.starts_with("delete")), "{present}: {writes:?}");
    }
}

#[test]
fn withdrawn_endpoints_do_not_return_with_a_new_grace_period() {
    let lists = json!({"providerClusters": [{"name": "a"}], "consumerClusters": [{"name": "b"}]});
    for (ready, expected) in [("Unknown", 0), ("True", 1)] {
        let provider = patched(cluster("a"), json!({"status": {"conditions": [condition("Ready", ready, "")]}}));
        let objects = vec![provider, cluster("b"), request(Some("198.18.0.1"))];
        assert_eq!(writes_with(lists.clone(), objects).len(), expected);
    }
}
