//! `keelson cordon`, `uncordon` and `taint`.

use crate::harness::*;

fn run(hub: &Server, line: &str) -> Outcome {
    keelson(&line.split(' ').chain(["--kubeconfig", hub.kubeconfig()]).collect::<Vec<_>>())
}

#[track_caller]
fn says(hub: &Server, line: &str, expected: &str) {
    let outcome = run(hub, line);
    outcome.succeeds();
    assert_eq!(outcome.stdout.trim_end(), expected);
}

#[test]
fn a_cordoned_cluster_gets_nothing_new_until_it_is_uncordoned() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    says(hub, "cordon member1 --dry-run", "cluster member1 would be cordoned");
    says(hub, "cordon member1", "cluster member1 cordoned");
    says(hub, "cordon member1", "cluster member1 was already cordoned");
    fleet.flush_to(&["member2"]);

    let settings = config_map(ns, "settings");
    hub.propagate(&settings, on(&["member1", "member2"]));
    assert!(!m1.has(&settings));
    says(hub, "uncordon member1", "cluster member1 uncordoned");
    says(hub, "uncordon member1", "cluster member1 was already uncordoned");
    m1.until_present(&settings);
}

#[test]
fn taints_are_added_overwritten_and_removed_on_several_clusters() {
    let fleet = Fleet::exclusive();
    let (hub, ..) = fleet.parts();
    let taints = |name| hub.get(&cluster(name))["spec"]["taints"].clone();
    says(hub, "taint clusters member1 member2 gpu=a:NoSchedule", "cluster member1 tainted\ncluster member2 tainted");
    run(hub, "taint cluster member1 gpu=b:NoSchedule").fails_with(1, &["member1", "gpu=a:NoSchedule", "--overwrite"]);
    run(hub, "taint cluster member1 gpu=b:NoSchedule gpu-").fails_with(1, &["gpu:NoSchedule", "more than once"]);
    run(hub, "taint cluster nowhere gpu-").fails_with(1, &["nowhere", "no such Cluster"]);
    says(hub, "taint cluster member1 gpu=b:NoSchedule --overwrite", "cluster member1 tainted");
    assert_eq!(taints("member1"), json!([{"key": "gpu", "value": "b", "effect": "NoSchedule"}]));
    assert_eq!(taints("member2"), json!([{"key": "gpu", "value": "a", "effect": "NoSchedule"}]));

    says(hub, "taint clusters member1 member2 gpu-", "cluster member1 untainted\ncluster member2 untainted");
    assert_eq!([taints("member1"), taints("member2")], [Value::Null, Value::Null]);
}
