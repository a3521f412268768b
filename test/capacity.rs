//! The estimator, overcommit protection, priorities and the descheduler. Nodes and pods are only records here.

use crate::{
    harness::*,
    quotas::{placed, requesting},
};

pub(crate) fn by_room() -> Value {
    json!({"replicaScheduling": {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Aggregated"}})
}

/// Gives a member one node for each count of CPUs, and waits until its Cluster's summary has them.
pub(crate) fn add_nodes(fleet: &Fleet, member: &Server, cpus: &[&str]) {
    for (number, cpu) in cpus.iter().enumerate() {
        let status = json!({"allocatable": {"cpu": cpu, "memory": "1Ti", "pods": "110"}});
        member.create(&object("v1", "Node", "", &format!("node-{number}")).with(json!({"status": status})));
    }
    fleet.hub.until_like(&cluster(member.name()), json!({"status": {"nodeSummary": {"totalNum": cpus.len()}}}));
}

pub(crate) fn shares(shares: &[(&str, i32)]) -> Value {
    json!({"spec": {"clusters": Value::from_iter(shares.iter().map(|(name, count)| json!({"name": name, "replicas": count})))}})
}

#[test]
fn replicas_go_where_they_can_really_run() {
    let fleet = Fleet::exclusive();
    fleet.restart_manager(&[
        "--enable-scheduler-estimator",
        "--scheduler-estimator-timeout=1m",
        "--feature-gates=ResourceQuotaEstimate=true,SchedulingOvercommitProtection=true,PriorityBasedScheduling=true",
        "--controllers=*,descheduler",
        "--descheduling-interval=200ms",
        "--cluster-status-update-frequency=500ms",
    ]);
    let (hub, m1, m2, ns) = fleet.parts();
    add_nodes(&fleet, m1, &["16", "16"]);
    add_nodes(&fleet, m2, &["8"]);

    // The summary of member1 has more room, but its nodes are tainted.
    let taints = |taints: Value| {
        (0..2).for_each(|number| {
            drop(m1.patch(&object("v1", "Node", "", &format!("node-{number}")), json!({"spec": {"taints": taints}})))
        })
    };
    taints(json!([{"key": "gpu", "effect": "NoSchedule"}]));
    // A node with no room follows the taints down the same watch.
    m1.create(&object("v1", "Node", "", "empty"));
    hub.until_like(&cluster("member1"), json!({"status": {"nodeSummary": {"totalNum": 3}}}));
    let web = deployment(ns, "web", 2).with(requesting("1"));
    hub.propagate(&web, on(BOTH).with(by_room()));
    hub.until_like(&binding_of(&web), shares(&[("member2", 2)]));
    fleet.keelson(&["explain", "deploy/web"]).shows(&[&["own estimates"]]);

    // With nowhere else to go, an unschedulable replica stays.
    leave_one_unschedulable(m2, &web);
    hub.until_warning(&web, &["no other cluster can take them", "1 in member2"]);
    taints(Value::Null);
    hub.until_like(&binding_of(&web), shares(&[("member1", 1), ("member2", 1)]));
    hub.patch(&web, replicas(4));
    hub.until_like(&binding_of(&web), shares(&[("member1", 3), ("member2", 1)]));

    shares_a_quota_by_priority(&fleet);
}

/// Does what the member's controllers would, for a Deployment of two of which one pod can't be scheduled.
pub(crate) fn leave_one_unschedulable(member: &Server, template: &Value) {
    let labels = &template["spec"]["selector"]["matchLabels"];
    let owned = |api_version, kind, owner: &Value| {
        let owner = json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner.name(), "uid": owner.uid(), "controller": true});
        object(api_version, kind, template.namespace(), "web")
            .with(json!({"metadata": {"labels": labels, "ownerReferences": [owner]}}))
    };
    let spec = &template["spec"];
    let set = owned("apps/v1", "ReplicaSet", &member.get(template));
    let set = member.create(&set.with_spec(json!({"selector": spec["selector"], "template": spec["template"]})));
    let pod = member.create(&owned("v1", "Pod", &set).with_spec(spec["template"]["spec"].clone()));
    let condition = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "lastTransitionTime": "2020-01-01T00:00:00Z"});
    member.patch_status(&pod, json!({"conditions": [condition]}));
    member.report(template, 1);
}

/// No pod starts, so the member's quota never shows any use: only the assumed loads keep the workloads within it.
fn shares_a_quota_by_priority(fleet: &Fleet) {
    let (hub, m1, ..) = fleet.parts();
    let ns = &format!("{}-batch", fleet.ns);
    fleet.create_namespace(ns);
    let limit = |cpu: &str| json!({"spec": {"hard": {"requests.cpu": cpu}}});
    let quota = m1.create(&object("v1", "ResourceQuota", ns, "cpu").with(limit("3")));
    for number in 0..8 {
        hub.create(&deployment(ns, &format!("job-{number}"), 1).with(requesting("1")));
    }
    let placement = on(&["member1"]).with(by_room());
    hub.create(&policy(ns, "all", json!({"apiVersion": "apps/v1", "kind": "Deployment"}), placement.clone()));
    assert_eq!(placed(hub, ns, 8).len(), 3);

    let urgent = deployment(ns, "urgent", 1).with(requesting("1"));
    let class = json!({"priorityClassSource": "KubePriorityClass", "priorityClassName": ns});
    hub.create(&policy_for(&urgent, placement).with_spec(json!({"schedulePriority": class})));
    // The policy for all Deployments would claim it, if the manager saw it before its own policy.
    fleet.flush();
    let urgent = hub.create(&urgent);
    hub.until_warning(&urgent, &["PriorityClass", "doesn't have"]);
    assert!(!hub.has(&binding_of(&urgent)));
    hub.create(&object("scheduling.k8s.io/v1", "PriorityClass", "", ns).with(json!({"value": 100})));
    hub.until_condition(&binding_of(&urgent), "Scheduled", "False");

    // The quota grows between two retries. In the middle of one, it would go to whichever binding came next.
    let estimates = || {
        let metrics = fleet.manager().metrics();
        metrics.sum("karmada_scheduler_estimator_estimating_algorithm_duration_seconds_count", &[])
    };
    fleet.flush();
    let before = estimates();
    eventually("the waiting bindings are tried again", || estimates() > before);
    fleet.flush();
    m1.patch(&quota, limit("4"));
    hub.until_condition(&binding_of(&urgent), "Scheduled", "True");
    assert_eq!(placed(hub, ns, 9).len(), 4);
}
