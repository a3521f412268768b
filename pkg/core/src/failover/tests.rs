use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use keelson_api::{
    cluster::Cluster,
    policy::{ClusterPurgeMode, ClusterTaintPolicy},
    work::{EvictionTask, Health, ResourceBinding},
};
use proptest::{prelude::any, proptest, sample::select};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::*;
use crate::object::size;

const HOLD: Settings = Settings {
    when_no_cluster_fits: WhenNoClusterFits::Hold,
    timeout: Duration::from_secs(600),
    evicts_for_taints: true,
    may_return: true,
    has_other_scheduler: false,
};
const WITHDRAW: Settings = Settings { when_no_cluster_fits: WhenNoClusterFits::Withdraw, ..HOLD };

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn build<T: DeserializeOwned>(mut base: Value, patch: Value) -> T {
    json_patch::merge(&mut base, &patch);
    serde_json::from_str(&base.to_string()).unwrap()
}

fn condition(name: &str, status: &str, since: i64) -> Value {
    json!({"type": name, "status": status, "reason": "R", "message": "quota", "lastTransitionTime": at(since).to_string()})
}

fn cluster(ready: &str, taints: Value) -> Cluster {
    let status = json!({"conditions": [condition("Ready", ready, 0)]});
    build(
        json!({"metadata": {"name": "m1"}, "spec": {"syncMode": "Push", "taints": taints}, "status": status}),
        json!({}),
    )
}

fn drain() -> Value {
    json!([{"key": "drain", "value": "now", "effect": "NoExecute", "timeAdded": at(100).to_string()}])
}

/// A copy whose Work is at generation 2 and asks for 4 replicas, and which reports 2.
fn copy(taints: Value, applied: Value, health: &str) -> ClusterCopy {
    let identifier = json!({"ordinal": 0, "version": "v1", "kind": "Deployment", "resource": "", "name": "web"});
    let report = json!({"identifier": identifier, "health": health, "status": {"replicas": 2, "note": "a b"}});
    let reports = if applied["status"] == "True" { vec![report] } else { Vec::new() };
    let work = json!({
        "metadata": {"generation": 2},
        "spec": {"workload": {"manifests": [{"spec": {"replicas": 4}}]}},
        "status": {"conditions": [applied], "manifestStatuses": reports},
    });
    ClusterCopy { cluster: Some(cluster("True", taints).into()), work: Some(Arc::new(build(work, json!({})))) }
}

fn applied(generation: Option<i64>, since: i64) -> Value {
    build(condition("Applied", "True", since), json!({"observedGeneration": generation}))
}

fn running(health: &str) -> ClusterCopy {
    copy(json!([]), applied(Some(2), 0), health)
}

fn tainted() -> ClusterCopy {
    copy(drain(), applied(Some(2), 0), "Healthy")
}

fn refusing() -> ClusterCopy {
    copy(json!([]), condition("Applied", "False", 0), "Unknown")
}

fn binding(patch: Value) -> ResourceBinding {
    let resource = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    let base = json!({
        "metadata": {"namespace": "shop", "generation": 5},
        "spec": {"resource": resource, "replicas": 4, "placement": {"replicaScheduling": {}},
                 "clusters": [{"name": "m2", "replicas": 4}]},
        "status": {"schedulerObservedGeneration": 5},
    });
    build(base, patch)
}

/// Evicted from m1 at second 100, for a taint.
fn evicted(task: Value, patch: Value) -> ResourceBinding {
    let base = json!({"fromCluster": "m1", "replicas": 4, "reason": "TaintUntolerated", "producer": "TaintManager",
                      "creationTimestamp": at(100).to_string()});
    binding(build(json!({"spec": {"gracefulEvictionTasks": [build::<Value>(base, task)]}}), patch))
}

fn unplaced() -> Value {
    json!({"spec": {"clusters": []}, "status": {"schedulerObservedGeneration": 4}})
}

fn tolerating(tolerations: Value) -> Value {
    json!({"spec": {"placement": {"clusterTolerations": tolerations}}})
}

fn progress_at(
    binding: &ResourceBinding,
    old: ClusterCopy,
    new: ClusterCopy,
    settings: Settings,
    second: i64,
) -> EvictionProgress {
    check_progress(binding, &[("m1".into(), old), ("m2".into(), new)].into(), true, settings, at(second))
}

fn ends(binding: &ResourceBinding, new: ClusterCopy, second: i64) -> bool {
    progress_at(binding, tainted(), new, HOLD, second).left == ["m1"]
}

#[test]
fn the_first_matching_toleration_sets_the_deadline() {
    let any_for = |seconds: i64| json!({"operator": "Exists", "tolerationSeconds": seconds});
    for (tolerations, deadline) in [
        (json!([]), Deadline::Now),
        (json!([{"key": "drain", "value": "later"}, {"operator": "Exists", "effect": "NoSchedule"}]), Deadline::Now),
        (json!([{"key": "drain", "value": "now"}, any_for(1)]), Deadline::Never),
        (json!([any_for(30), any_for(1)]), Deadline::At(at(130))),
        (json!([any_for(-5)]), Deadline::At(at(100))),
        (json!([any_for(i64::MAX)]), Deadline::Never),
    ] {
        let spec = binding(tolerating(tolerations.clone())).spec;
        assert_eq!(taint_deadline(&spec, &cluster("True", drain())), deadline, "{tolerations}");
    }
    let cordoned = cluster("False", json!([{"key": "drain", "effect": "NoSchedule"}]));
    assert_eq!(taint_deadline(&binding(json!({})).spec, &cordoned), Deadline::Never);
}

#[test]
fn a_task_carries_the_purge_mode_of_its_cause() {
    let application =
        |mode| json!({"application": {"decisionConditions": {}, "purgeMode": mode, "gracePeriodSeconds": 9}});
    let by_taint = |mode| json!({"reason": "TaintUntolerated", "producer": "TaintManager", "purgeMode": mode});
    let by_health = |task| {
        let producer = "resource-binding-application-failover-controller";
        build::<Value>(json!({"reason": "ApplicationFailure", "producer": producer}), task)
    };
    let taint = EvictionCause::Taint(ClusterPurgeMode::Directly);
    let health = EvictionCause::Application;
    for (cause, failover, task) in [
        (taint, json!({}), by_taint("Directly")),
        (taint, json!({"cluster": {}}), by_taint("Gracefully")),
        (health, application("Graciously"), by_health(json!({"purgeMode": "Graciously", "gracePeriodSeconds": 9}))),
        (health, application("Immediately"), by_health(json!({"purgeMode": "Immediately"}))),
        (health, application("Never"), by_health(json!({"purgeMode": "Never", "suppressDeletion": true}))),
    ] {
        let mut binding = binding(json!({"spec": {"failover": failover}}));
        evict(&mut binding, &[("m2", &tainted()), ("m9", &tainted())], cause, true, at(7)).unwrap();
        let common = json!({"fromCluster": "m2", "replicas": 4, "creationTimestamp": at(7).to_string()});
        assert_eq!((binding.spec.clusters, binding.spec.graceful_eviction_tasks), (vec![], vec![build(common, task)]));
    }
}

#[test]
fn state_goes_to_a_sole_new_target_after_a_direct_purge() {
    let moved = |path: &str, mode: &str, targets: Value| {
        let rules = json!({"rules": [{"aliasLabelName": "size", "jsonPath": path}]});
        let mut evicted =
            binding(json!({"spec": {"failover": {"cluster": {"purgeMode": mode, "statePreservation": rules}}}}));
        let before = evicted.clone();
        let outcome = evict(&mut evicted, &[("m2", &tainted())], EvictionCause::Taint(Default::default()), true, at(0));
        assert_eq!(outcome.is_err(), evicted == before);
        evicted.spec.clusters = serde_json::from_value(targets).unwrap();
        outcome.map(|()| inherited_labels(&evicted.spec, "m3").map(|labels| labels["size"].clone()))
    };
    let m3 = || json!([{"name": "m3"}]);
    assert_eq!(moved("{.replicas}", "Directly", m3()), Ok(Some("2".into())));
    assert_eq!(moved("{.replicas}", "Gracefully", m3()), Ok(None));
    assert_eq!(moved("{.replicas}", "Directly", json!([{"name": "m3"}, {"name": "m4"}])), Ok(None));
    for (path, problem) in [("{.nope}", "leads to no"), ("{.note}", "a label can't hold"), ("{..}", "not a JSONPath")] {
        assert!(moved(path, "Directly", m3()).unwrap_err().to_string().contains(problem), "{path}");
    }
}

#[test]
fn only_a_current_report_of_health_ends_a_task_early() {
    let usual = evicted(json!({}), json!({}));
    let reported_at = |generation| copy(json!([]), applied(generation, 0), "Healthy");
    assert!(ends(&usual, running("Healthy"), 101));
    assert!(!ends(&usual, running("Unhealthy"), 101));
    assert!(!ends(&usual, reported_at(Some(1)), 101) && !ends(&usual, reported_at(None), 101));
    assert!(!ends(&evicted(json!({}), json!({"metadata": {"generation": 6}})), running("Healthy"), 101));
    let copies = [("m1".into(), tainted()), ("m2".into(), running("Healthy"))].into();
    assert!(check_progress(&usual, &copies, false, HOLD, at(101)).left.is_empty());

    let unreachable = ClusterCopy { cluster: Some(cluster("False", json!([])).into()), ..running("Unhealthy") };
    assert_eq!(unreachable.health(), Health::Unknown);
}

#[test]
fn the_grace_period_runs_from_when_the_replacement_landed() {
    let deadline = |task, landed| {
        let replacement = copy(json!([]), applied(Some(2), landed), "Unhealthy");
        progress_at(&evicted(task, json!({})), tainted(), replacement, HOLD, 101).deadline
    };
    assert_eq!(deadline(json!({}), 0), Some(at(700)));
    assert_eq!(deadline(json!({"gracePeriodSeconds": 5}), 0), Some(at(105)));
    assert_eq!(deadline(json!({"creationTimestamp": null}), 0), Some(at(701)));
    assert_eq!(deadline(json!({}), 5000), Some(at(5600)));
    assert!(ends(&evicted(json!({}), json!({})), running("Unhealthy"), 700));
}

#[test]
fn suppress_deletion_overrules_health_and_time() {
    assert!(!ends(&evicted(json!({"suppressDeletion": true}), json!({})), running("Healthy"), 9999));
    assert!(ends(&evicted(json!({"suppressDeletion": false}), unplaced()), ClusterCopy::default(), 101));
}

#[test]
fn a_copy_with_no_replacement_is_held_and_returns_when_the_taint_is_lifted() {
    let short = json!({"spec": {"clusters": [{"name": "m2", "replicas": 2}]}});
    for (patch, new, why, targets) in [
        (unplaced(), ClusterCopy::default(), "no other cluster", 1),
        (short, running("Healthy"), "no other cluster", 2),
        (json!({}), refusing(), "m2 has not taken over (quota)", 1),
        (json!({}), ClusterCopy { work: None, ..refusing() }, "m2 has not reported", 1),
    ] {
        let binding = evicted(json!({}), patch);
        let held = progress_at(&binding, tainted(), new.clone(), HOLD, 9999);
        assert!(held.spec == binding.spec && held.held.unwrap().contains(why), "{why}");
        assert_eq!(progress_at(&binding, tainted(), new.clone(), WITHDRAW, 9999).left, ["m1"]);

        let BindingSpec { clusters, graceful_eviction_tasks, .. } =
            progress_at(&binding, running("Healthy"), new, HOLD, 9999).spec;
        assert_eq!((clusters.len(), graceful_eviction_tasks.len()), (targets, 0));
        assert_eq!(clusters.last(), Some(&TargetCluster { name: "m1".into(), replicas: 4 }));
    }
}

#[test]
fn a_failed_application_with_no_replacement_returns_when_it_recovers() {
    let watched = build(unplaced(), json!({"spec": {"failover": {"application": {"decisionConditions": {}}}}}));
    let binding = evicted(json!({"reason": "ApplicationFailure"}), watched);
    let returns = |old| progress_at(&binding, old, ClusterCopy::default(), HOLD, 101).returned == ["m1"];
    assert!(returns(running("Healthy")) && !returns(running("Unhealthy")) && !returns(tainted()));
}

#[test]
fn nothing_is_held_for_a_deleted_cluster_a_purged_copy_or_a_workload_of_no_size() {
    let mut deleted = cluster("True", drain());
    deleted.metadata.deletion_timestamp = serde_json::from_value(at(1).to_string().into()).unwrap();
    for (patch, old) in [
        (unplaced(), ClusterCopy { cluster: Some(deleted.into()), ..tainted() }),
        (unplaced(), ClusterCopy { work: None, ..tainted() }),
        (json!({"spec": {"replicas": 0, "clusters": []}}), tainted()),
    ] {
        assert_eq!(progress_at(&evicted(json!({}), patch), old, ClusterCopy::default(), HOLD, 700).left, ["m1"]);
    }
}

#[test]
fn a_task_outlives_its_copy_only_for_a_scheduler_that_honours_a_spent_toleration() {
    let mut binding = evicted(json!({}), tolerating(json!([{"operator": "Exists", "tolerationSeconds": 1}])));
    assert_eq!(progress_at(&binding, tainted(), running("Healthy"), HOLD, 101).spec.graceful_eviction_tasks, []);

    let foreign = Settings { has_other_scheduler: true, ..HOLD };
    let first = progress_at(&binding, tainted(), running("Healthy"), foreign, 101);
    binding.spec = first.spec;
    assert_eq!((first.left.len(), binding.spec.graceful_eviction_tasks.len()), (1, 1));
    assert_eq!(evicted_copy(&binding.spec, "m1", false, foreign.when_no_cluster_fits), None);

    let again = progress_at(&binding, tainted(), running("Healthy"), foreign, 102);
    assert_eq!(again, EvictionProgress { spec: binding.spec.clone(), ..Default::default() });
    assert!(
        progress_at(&binding, running("Healthy"), running("Healthy"), foreign, 103)
            .spec
            .graceful_eviction_tasks
            .is_empty()
    );
}

#[test]
fn a_share_is_replaced_only_when_every_new_share_is_in_place() {
    let split = evicted(
        json!({}),
        json!({"spec": {"clusters": [{"name": "m2", "replicas": 2}, {"name": "m3", "replicas": 2}]}}),
    );
    let stale = copy(json!([]), applied(Some(1), 0), "Healthy");
    for (third, is_rendered, is_held) in [
        (refusing(), true, true),
        (stale, true, true),
        (running("Unhealthy"), false, true),
        (running("Unhealthy"), true, false),
    ] {
        let copies = [("m1".into(), tainted()), ("m2".into(), running("Healthy")), ("m3".into(), third)].into();
        let progress = check_progress(&split, &copies, is_rendered, HOLD, at(9999));
        assert_eq!((progress.held.is_some(), progress.left.is_empty()), (is_held, is_held));
    }
}

#[test]
fn the_clock_starts_again_when_a_hold_ends() {
    for mode in ["Gracefully", "Directly"] {
        let was_held = json!({"status": {"conditions": [condition(EVICTION_HELD, "True", 100)]}});
        let progress =
            progress_at(&evicted(json!({"purgeMode": mode}), was_held), tainted(), running("Unhealthy"), HOLD, 5000);
        assert_eq!((progress.deadline, progress.held), (Some(at(5600)), None), "{mode}");
        assert_eq!(progress.spec.graceful_eviction_tasks[0].creation_timestamp, Some(at(5000).into()));
    }
}

#[test]
fn a_direct_purge_waits_only_for_a_replacement_to_be_scheduled() {
    let stand_in = EvictedCopy::StandIn(TargetCluster { name: "m1".into(), replicas: 4 });
    let needed = json!({"spec": {"requiredBy": [{"name": "parent", "clusters": [{"name": "m1"}]}]}});
    for (mode, patch, settings, expected) in [
        ("Directly", json!({}), HOLD, Some(EvictedCopy::Purge)),
        ("Immediately", unplaced(), WITHDRAW, Some(EvictedCopy::Purge)),
        ("Directly", unplaced(), HOLD, Some(stand_in)),
        ("Gracefully", json!({}), HOLD, Some(EvictedCopy::Wait)),
        ("Directly", needed, HOLD, None),
    ] {
        let spec = evicted(json!({"purgeMode": mode}), patch).spec;
        assert_eq!(evicted_copy(&spec, "m1", false, settings.when_no_cluster_fits), expected, "{mode}");
    }
}

fn taint_policy(name: usize, key: &str, add_on: &str, remove_on: &str) -> ClusterTaintPolicy {
    let ready = |operator| json!([{"conditionType": "Ready", "operator": operator, "statusValues": ["True"]}]);
    let spec = json!({"addOnConditions": ready(add_on), "removeOnConditions": ready(remove_on),
                      "taints": [{"key": key, "effect": "NoSchedule"}]});
    build(json!({"metadata": {"name": name.to_string()}, "spec": spec}), json!({}))
}

#[test]
fn conditions_add_and_remove_a_policys_taints_and_no_others() {
    let policy = taint_policy(0, "down", "NotIn", "In");
    let apply = |cluster: &Cluster, policy| apply_taint_policies(cluster, &[policy], at(9).into());
    let taints = json!(apply(&cluster("Unknown", drain()), &policy));
    assert_eq!(taints, json!([drain()[0], {"key": "down", "effect": "NoSchedule", "timeAdded": at(9).to_string()}]));
    assert_eq!(json!(apply(&cluster("True", taints), &policy)), drain());

    let elsewhere = build(json!(policy), json!({"spec": {"targetClusters": {"exclude": ["m1"]}}}));
    let health = taint_policy(0, "cluster.karmada.io/unreachable", "NotIn", "In");
    assert!([&elsewhere, &health].iter().all(|policy| apply(&cluster("False", json!([])), policy).is_empty()));
    assert!(apply(&Cluster::default(), &policy).is_empty());
}

proptest! {
    #[test]
    fn rival_taint_policies_settle_in_one_pass_and_in_any_order(
        rules in proptest::collection::vec((select(&["a", "b"]), select(&["In", "NotIn"]), select(&["In", "NotIn"])), 0..6),
        is_ready in any::<bool>(),
    ) {
        let policies = Vec::from_iter(rules.iter().enumerate().map(|(n, (key, add, remove))| taint_policy(n, key, add, remove)));
        let mut cluster = cluster(if is_ready { "True" } else { "False" }, json!([]));
        cluster.spec.taints = apply_taint_policies(&cluster, &Vec::from_iter(&policies), at(1).into());
        let again = apply_taint_policies(&cluster, &Vec::from_iter(policies.iter().rev()), at(2).into());
        assert_eq!(again, cluster.spec.taints);
    }
}

fn store_name(number: usize) -> String {
    format!("store-{number:05}-europe-west")
}

#[test]
fn ten_thousand_evictions_at_once_take_turns_so_that_the_binding_can_be_stored() {
    let names: Vec<_> = (0..10_000).map(store_name).collect();
    let targets: Vec<_> = names.iter().map(|name| json!({"name": name, "replicas": 4})).collect();
    let item = |name| json!({"clusterName": name, "applied": true, "health": "Unhealthy"});
    let status = json!({"aggregatedStatus": Vec::from_iter(names[..7000].iter().map(item))});
    let mut binding = binding(json!({"spec": {"clusters": targets}, "status": status}));
    let copy = tainted();
    let leaving: Vec<_> = names.iter().map(|name| (name.as_str(), &copy)).collect();
    let open_tasks = |binding: &mut ResourceBinding| {
        evict(binding, &leaving, EvictionCause::Taint(Default::default()), true, at(7)).unwrap();
        assert!(size::json_bytes(binding) < (1536 - 256) << 10);
        binding.spec.graceful_eviction_tasks.len()
    };

    let beside_full_status = open_tasks(&mut binding);
    assert!(beside_full_status > 200 && beside_full_status + binding.spec.clusters.len() == names.len());
    binding.status = None;
    let beside_no_status = open_tasks(&mut binding);
    assert!(beside_no_status > 2 * beside_full_status && beside_no_status < names.len());

    let mut turns = 0;
    while !binding.spec.clusters.is_empty() {
        binding.spec.graceful_eviction_tasks.clear();
        assert!(open_tasks(&mut binding) > 0);
        turns += 1;
    }
    assert!(turns <= 2, "{turns} turns");
}

#[test]
fn the_message_of_a_hold_explains_a_few_clusters_and_counts_the_rest() {
    let mut binding = evicted(json!({}), unplaced());
    let task = binding.spec.graceful_eviction_tasks.remove(0);
    let names = (0..1000).map(store_name);
    binding.spec.graceful_eviction_tasks =
        names.clone().map(|from_cluster| EvictionTask { from_cluster, ..task.clone() }).collect();
    let copies = names.map(|name| (name, tainted())).collect();
    let message = check_progress(&binding, &copies, true, HOLD, at(9999)).held.unwrap();
    assert!(message.len() < 1000 && message.ends_with("Other copies that stay: 995."), "{message}");
}
