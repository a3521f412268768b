//! What a manager sets up on a hub.

use crate::harness::*;

#[test]
fn the_crds_have_karmadas_short_names() {
    let fleet = Fleet::shared();
    for (name, short) in [
        ("propagationpolicies.policy", "pp"),
        ("clusterpropagationpolicies.policy", "cpp"),
        ("overridepolicies.policy", "op"),
        ("clusteroverridepolicies.policy", "cop"),
        ("resourcebindings.work", "rb"),
        ("clusterresourcebindings.work", "crb"),
        ("works.work", "wk"),
    ] {
        let crd = fleet.hub.get(&crd(&format!("{name}.karmada.io")));
        assert_eq!(crd["status"]["acceptedNames"]["shortNames"], json!([short]), "{name}");
    }
}

#[test]
fn the_hub_fills_in_karmadas_defaults_and_refuses_unknown_choices() {
    let fleet = Fleet::shared();
    let sparse = policy_for(&config_map(&fleet.ns, "settings"), json!({"replicaScheduling": {}}))
        .with_spec(json!({"failover": {"application": {"decisionConditions": {}}}}));
    let defaults = json!({
        "priority": 0,
        "preemption": "Never",
        "schedulerName": "default-scheduler",
        "conflictResolution": "Abort",
        "placement": {"replicaScheduling": {"replicaSchedulingType": "Divided"}},
        "failover": {"application": {"purgeMode": "Gracefully", "decisionConditions": {"tolerationSeconds": 300}}},
    });
    let stored = fleet.hub.preview(&sparse).unwrap();
    assert!(stored["spec"].resembles(&defaults), "{stored}");

    let refusal = fleet.hub.preview(&sparse.with_spec(json!({"conflictResolution": "Merge"}))).unwrap_err();
    assert!(refusal.contains("spec.conflictResolution"), "{refusal}");
}

/// Uses the spare member as a hub that no manager has seen.
#[test]
fn a_new_hub_gets_the_chosen_system_namespace_and_keeps_a_crd_that_someone_else_installed() {
    let fleet = Fleet::exclusive();
    let hub = &fleet.spare;
    let altered = |name: &str| {
        let spec = fleet.hub.get(&crd(name))["spec"].with(json!({"names": {"shortNames": null}}));
        crd(name).with_spec(spec)
    };
    let foreign = altered("overridepolicies.policy.karmada.io");
    let outdated = altered("works.work.karmada.io").with_annotations(json!({"keelson.dev/crd-digest": "older"}));
    hub.install(&foreign);
    hub.install(&outdated);
    let before = hub.get(&foreign);
    // An agent of an earlier test may have made it, for its Lease.
    hub.delete(&namespace("karmada-system"));
    hub.until_gone(&namespace("karmada-system"));
    fleet.until_namespaces_settle(hub);

    let mut manager = fleet.another_manager(hub, &["--system-namespace=control-room"]);
    manager.until_ready();
    hub.until_present(&lease("control-room", CONTROLLERS_LEASE));
    hub.until_present(&lease("control-room", SCHEDULER_LEASE));
    hub.until_like(&outdated, json!({"spec": {"names": {"shortNames": ["wk"]}}}));
    assert!(manager.terminate().success());

    assert!(hub.has(&crd("clusters.cluster.karmada.io")) && !hub.has(&namespace("karmada-system")));
    assert_eq!(hub.get(&foreign).version(), before.version());
}
