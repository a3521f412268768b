//! The rules under which one workload's place depends on others': enforced quotas, and workload affinity.

use crate::harness::*;

pub(crate) fn requesting(cpu: &str) -> Value {
    let container =
        json!({"name": "main", "image": "registry.invalid/shop/app:1.0", "resources": {"requests": {"cpu": cpu}}});
    json!({"spec": {"template": {"spec": {"containers": [container]}}}})
}

/// The clusters of each binding that has some, once every one of `count` has been decided.
pub(crate) fn placed(hub: &Server, ns: &str, count: usize) -> Vec<Value> {
    let bindings = || hub.list(&object("work.karmada.io/v1alpha2", "ResourceBinding", ns, ""), "");
    eventually("each is decided", || {
        bindings().iter().filter(|it| !it.condition("Scheduled").is_null()).count() == count
    });
    bindings().into_iter().filter(|binding| !binding["spec"]["clusters"].items().is_empty()).collect()
}

fn workload_of(binding: &Value) -> Value {
    object("apps/v1", "Deployment", binding.namespace(), binding["spec"]["resource"]["name"].text())
}

#[test]
fn workloads_that_arrive_together_keep_to_their_quota_and_their_groups() {
    let fleet = Fleet::exclusive();
    fleet.restart_manager(&["--feature-gates=FederatedQuotaEnforcement=true,WorkloadAffinity=true"]);
    keeps_to_the_quota(&fleet);
    keeps_groups_apart(&fleet);
}

#[test]
fn a_mistyped_assignment_is_named_and_lifts_no_limit() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let assigning = |cluster: &str| json!({"overall": {"cpu": "4", "pods": "9"}, "staticAssignments": [{"clusterName": cluster, "hard": {"cpu": "1"}}]});
    let quota = object("policy.karmada.io/v1alpha1", "FederatedResourceQuota", ns, "all");
    let quota = hub.create(&quota.with_spec(assigning("member1")));
    let copy = m1.until_like(&object("v1", "ResourceQuota", ns, "all"), json!({}));
    hub.until_warning(&quota, &["Nothing enforces its limit on pods"]);

    hub.patch(&quota, json!({"spec": assigning("membre1")}));
    hub.until_warning(&quota, &["membre1", "no Cluster has that name"]);
    hub.until_warning(&quota, &["member1", "keeps its last one"]);
    assert_eq!(m1.get(&copy).uid(), copy.uid());
    hub.patch(&quota, json!({"spec": assigning("member2")}));
    m1.until_gone(&copy);
}

fn keeps_to_the_quota(fleet: &Fleet) {
    let (hub, m1, _, ns) = fleet.parts();
    let overall = |cpu: &str| json!({"overall": {"cpu": cpu}});
    let quota =
        hub.create(&object("policy.karmada.io/v1alpha1", "FederatedResourceQuota", ns, "all").with_spec(overall("4")));
    hub.until_like(&quota, json!({"status": overall("4")}));
    for number in 0..12 {
        hub.create(&deployment(ns, &format!("web-{number}"), 2).with(requesting("500m")));
    }
    hub.create(&policy(ns, "all", json!({"apiVersion": "apps/v1", "kind": "Deployment"}), on(&["member1"])));
    let first = placed(hub, ns, 12);
    assert_eq!(first.len(), 4);
    hub.until_like(&quota, json!({"status": {"overallUsed": {"cpu": "4"}}}));

    let [freed, grown, shrunk] = [0, 1, 2].map(|index| workload_of(&first[index]));
    hub.delete(&freed);
    hub.until_gone(&first[0]);
    eventually("one that waited is placed", || placed(hub, ns, 11).len() == 4);

    hub.patch(&quota, json!({"spec": overall("1")}));
    hub.until_warning(&quota, &["Nothing is taken away"]);
    hub.until_applied(&grown);
    hub.patch(&grown, replicas(3));
    hub.until_warning(&grown, &["exceeded for resource cpu"]);
    hub.patch(&shrunk, replicas(1));
    m1.until_like(&shrunk, replicas(1));
    assert_eq!((m1.get(&grown)["spec"]["replicas"].clone(), placed(hub, ns, 11).len()), (json!(2), 4));

    hub.patch(&quota, json!({"spec": overall("100")}));
    m1.until_like(&grown, replicas(3));
}

fn keeps_groups_apart(fleet: &Fleet) {
    let hub = &fleet.hub;
    let ns = &format!("{}-shards", fleet.ns);
    fleet.create_namespace(ns);
    for number in 0..5 {
        hub.create(&deployment(ns, &format!("shard-{number}"), 1).with_labels(json!({"shard-of": "orders"})));
    }
    let placement = on(BOTH).with(json!({
        "spreadConstraints": [{"spreadByField": "cluster", "minGroups": 1, "maxGroups": 1}],
        "workloadAffinity": {"antiAffinity": {"groupByLabelKey": "shard-of"}},
    }));
    hub.create(&policy(ns, "shards", json!({"apiVersion": "apps/v1", "kind": "Deployment"}), placement));
    let first = placed(hub, ns, 5);
    assert_eq!(first.len(), 2);
    assert_ne!(first[0]["spec"]["clusters"], first[1]["spec"]["clusters"]);

    hub.delete(&workload_of(&first[0]));
    hub.until_gone(&first[0]);
    eventually("another takes its place", || placed(hub, ns, 4).len() == 2);
}
