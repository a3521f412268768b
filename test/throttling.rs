//! The hub's own flow control, set to admit few of the manager's requests.

use std::{fs, time::Instant};

use tempfile::NamedTempFile;

use crate::harness::*;

const FLOW_CONTROL: &str = "flowcontrol.apiserver.k8s.io/v1";
const TEMPLATES: usize = 30;
/// The policy starts half this many workers at once, and they compete for three seats.
const FEWEST_REFUSALS: f64 = 16.0;
/// A worker that heeds Retry-After is refused about once a second, and there are fewer workers than this.
const REFUSALS_A_SECOND: f64 = 100.0;

/// A kubeconfig for the ServiceAccount `manager`. The sandbox's own user is exempt from flow control.
fn account(hub: &Server, ns: &str) -> NamedTempFile {
    let account = hub.create(&object("v1", "ServiceAccount", ns, "manager"));
    hub.create(&object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "", ns).with(json!({
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "namespace": ns, "name": "manager"}],
    })));
    let issued = hub.call(http::Method::POST, &format!("{}/token", path_of(&account)), Some(&json!({})));
    let mut config: Value = serde_saphyr::from_str(&fs::read_to_string(hub.kubeconfig()).unwrap()).unwrap();
    config["users"][0]["user"]["token"] = issued["status"]["token"].clone();
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, config.to_string()).unwrap();
    file
}

/// Leaves the account three seats and no queue, for all its requests.
fn throttle(hub: &Server, ns: &str) {
    let limit = json!({"nominalConcurrencyShares": 1, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}});
    let level = object(FLOW_CONTROL, "PriorityLevelConfiguration", "", ns);
    hub.create(&level.with_spec(json!({"type": "Limited", "limited": limit})));
    let subject = json!({"kind": "ServiceAccount", "serviceAccount": {"namespace": ns, "name": "manager"}});
    let any = ["*"];
    let rule = json!({"verbs": any, "apiGroups": any, "resources": any, "namespaces": any, "clusterScope": true});
    let schema = hub.create(&object(FLOW_CONTROL, "FlowSchema", "", ns).with_spec(json!({
        "priorityLevelConfiguration": {"name": ns},
        "rules": [{"subjects": [subject], "resourceRules": [rule]}],
    })));
    hub.until_condition(&schema, "Dangling", "False");
}

#[test]
fn under_flow_control_the_manager_slows_down_keeps_its_leases_and_finishes() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    let kubeconfig = account(hub, ns);
    fleet.restart_manager(&["--kubeconfig", kubeconfig.path().to_str().unwrap()]);
    fleet.flush();
    let leases = || [CONTROLLERS_LEASE, SCHEDULER_LEASE].map(|name| hub.get(&lease("karmada-system", name)));
    let templates = Vec::from_iter((0..TEMPLATES).map(|n| hub.create(&config_map(ns, &format!("number-{n}")))));
    throttle(hub, ns);

    let before = leases();
    let start = Instant::now();
    hub.create(&policy(ns, "all", json!({"apiVersion": "v1", "kind": "ConfigMap"}), on(BOTH)));
    for template in &templates {
        hub.until_applied(template);
        assert!(m1.has(template) && m2.has(template));
    }

    let metrics = hub.metrics();
    let seconds = start.elapsed().as_secs_f64();
    let [refused, served] = ["rejected", "dispatched"].map(|fate| {
        metrics.sum(&format!("apiserver_flowcontrol_{fate}_requests_total"), &[("flow_schema", ns)]).unwrap_or_default()
    });
    println!("{refused} requests were refused and {served} served in {seconds:.1} s");
    assert!(refused >= FEWEST_REFUSALS, "the hub hardly throttled the manager");
    assert!(refused < REFUSALS_A_SECOND * seconds, "the manager did not slow down");
    for (old, new) in before.iter().zip(leases()) {
        assert_eq!(new["spec"]["holderIdentity"], old["spec"]["holderIdentity"]);
        assert_ne!(new["spec"]["renewTime"], old["spec"]["renewTime"]);
    }
    assert!(fleet.manager().is_running());
}
