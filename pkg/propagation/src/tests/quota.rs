//! A FederatedResourceQuota with static assignments.

use keelson_api::{keys::label, quota::FederatedResourceQuota};
use keelson_core::object::{names::execution_namespace, size};
use serde_json::{Value, json};

use super::hub::Hub;
use crate::quota;

fn reporting_work(cluster: &str) -> Value {
    let labels = json!({label::QUOTA_NAMESPACE: "shop", label::QUOTA_NAME: "all"});
    let manifest =
        json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"namespace": "shop", "name": "all"}});
    let identifier = json!({"ordinal": 0, "version": "v1", "kind": "ResourceQuota", "resource": "", "name": "all"});
    let report = json!({"identifier": identifier, "status": {"hard": {"cpu": "2"}, "used": {"cpu": "1"}}});
    json!({
        "apiVersion": "work.karmada.io/v1alpha1", "kind": "Work",
        "metadata": {"namespace": execution_namespace(cluster), "name": "all", "labels": labels},
        "spec": {"workload": {"manifests": [manifest]}},
        "status": {"manifestStatuses": [report]},
    })
}

#[test]
fn the_status_for_ten_thousand_clusters_fits_beside_their_assignments_and_counts_them_all() {
    let names: Vec<_> = (0..10_000).map(|number| format!("store-{number:05}-europe-west")).collect();
    let hub = Hub::new(names.iter().map(|name| reporting_work(name)));
    let assignments: Vec<_> = names.iter().map(|name| json!({"clusterName": name, "hard": {"cpu": "2"}})).collect();
    let spec = json!({"overall": {"cpu": "20000"}, "staticAssignments": assignments});
    let stored = json!({"metadata": {"namespace": "shop", "name": "all"}, "spec": spec});
    let stored: FederatedResourceQuota = serde_json::from_value(stored).unwrap();

    let status = quota::status(&hub.view, &stored);
    assert!((5_000..10_000).contains(&status.aggregated_status.len()));
    assert!(size::json_bytes(&(&stored, &status)) < (1536 - 256) << 10);
    assert_eq!(json!(status.overall_used), json!({"cpu": "10k"}));
}
