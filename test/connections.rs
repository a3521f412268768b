//! Connections to a push member: proxies, credentials, and the resources that are counted through them.

use crate::harness::*;

const NAME: &str = "member3";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

#[test]
fn nodes_and_unfinished_pods_are_summed_up_in_the_status_and_the_metrics() {
    let fleet = Fleet::exclusive();
    let hub = &fleet.hub;
    let spare = fleet.join_spare();
    let ns = &*fleet.ns;
    for (name, ready) in [("up", "True"), ("down", "False")] {
        let room = json!({"cpu": "4", "memory": "32Gi", "pods": "10"});
        let status = json!({"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": ready}]});
        spare.create(&object("v1", "Node", "", name).with(json!({"status": status})));
    }
    let pod = |name, node: &str| {
        let containers = json!([{"name": "app", "image": "app", "resources": {"requests": {"cpu": "1500m"}}}]);
        let spec = json!({"nodeName": node, "containers": containers, "terminationGracePeriodSeconds": 0});
        spare.create(&object("v1", "Pod", ns, name).with_spec(spec))
    };
    let [_, _, finishing] = [pod("waiting", ""), pod("running", "up"), pod("finishing", "up")];
    hub.until_like(&cluster(NAME), json!({"status": {"resourceSummary": {"allocated": {"cpu": "3"}}}}));

    spare.patch_status(&finishing, json!({"phase": "Succeeded"}));
    let grades = [0, 0, 1, 1, 0, 0, 0, 0, 0].map(|count| json!({"count": count}));
    let one_pod = json!({"cpu": "1500m", "pods": "1"});
    let resources = json!({
        "allocatable": {"cpu": "8", "memory": "64Gi", "pods": "20"}, "allocated": one_pod, "allocating": one_pod,
        "allocatableModelings": grades,
    });
    let status = json!({"nodeSummary": {"totalNum": 2, "readyNum": 1}, "resourceSummary": resources});
    hub.until_like(&cluster(NAME), json!({"status": status}));
    let gauge = |name| fleet.manager().metrics().sum(name, &[("member_cluster", NAME)]);
    eventually("the metrics follow", || gauge("cluster_cpu_allocated_number") == Some(1.5));
    assert_eq!((gauge("cluster_node_number"), gauge("cluster_ready_node_number")), (Some(2.0), Some(1.0)));
}

#[test]
fn a_new_token_moves_writes_and_watches_over_and_a_broken_watch_is_told() {
    let fleet = Fleet::exclusive();
    let hub = &fleet.hub;
    let spare = fleet.join_spare();
    let ns = &*fleet.ns;
    let template = config_map(ns, "settings");
    hub.propagate(&template, on(&[NAME]));
    let before = hub.until(&cluster(NAME), "sums up its nodes", |record| record["status"]["nodeSummary"].is_object());

    // The new account may not see Pods.
    let allowing = |resources: &[&str]| json!({"rules": [{"apiGroups": [""], "resources": resources, "verbs": ["*"]}]});
    let role =
        spare.create(&object(RBAC, "ClusterRole", "", ns).with(allowing(&["configmaps", "namespaces", "nodes"])));
    spare.create(&object("v1", "ServiceAccount", ns, "next"));
    let subjects = json!([{"kind": "ServiceAccount", "namespace": ns, "name": "next"}]);
    let binding = json!({"roleRef": {"kind": "ClusterRole", "name": ns}, "subjects": subjects});
    spare.create(&object(RBAC, "ClusterRoleBinding", "", ns).with(binding));
    let request =
        object("v1", "Secret", ns, "next").with_annotations(json!({"kubernetes.io/service-account.name": "next"}));
    spare.create(&request.with(json!({"type": "kubernetes.io/service-account-token"})));
    let token =
        spare.until(&request, "is issued", |secret| secret["data"]["token"].is_string())["data"]["token"].clone();
    hub.patch(&object("v1", "Secret", "karmada-cluster", NAME), json!({"data": {"token": token}}));
    spare.delete(&object(RBAC, "ClusterRoleBinding", "", "karmada-controller-manager:karmada-member3"));

    hub.patch(&template, edition(2));
    spare.until_like(&template, edition(2));
    spare.patch(&template, edition(9));
    spare.until_like(&template, edition(2));
    hub.until_condition_says(&cluster(NAME), "CompleteWatches", "False", &["Pod", "forbidden"]);
    spare.create(&object("v1", "Node", "", "late"));
    fleet.flush_to(&["member1"]);
    assert_eq!(hub.get(&cluster(NAME))["status"]["nodeSummary"], before["status"]["nodeSummary"]);

    // Removing an object that the account was never allowed to create must not wait for the right to delete it.
    let denied = deployment(ns, "denied", 1);
    hub.place(&denied, on(&[NAME]));
    hub.until_condition_says(&work_of(&denied, NAME), "Applied", "False", &["forbidden"]);
    hub.delete(&denied);
    hub.until_gone(&work_of(&denied, NAME));

    spare.patch(&role, allowing(&["*"]));
    let after = hub.until(&cluster(NAME), "is watched and counted again", |it| {
        it.condition("CompleteWatches").is_null() && it["status"]["nodeSummary"]["totalNum"] == 1
    });
    assert_eq!(after.condition("Ready"), before.condition("Ready"));
}

#[test]
fn a_proxy_is_sent_its_headers() {
    let fleet = Fleet::exclusive();
    let hub = &fleet.hub;
    let spare = fleet.join_spare();
    let ns = &*fleet.ns;
    let proxy = Proxy::to(spare, &["x-ticket: one", "x-ticket: two"]);
    hub.patch(&cluster(NAME), json!({"spec": {"proxyURL": proxy.url}}));
    hub.until_condition_says(&cluster(NAME), "Ready", "False", &["proxy authorization"]);

    hub.patch(&cluster(NAME), json!({"spec": {"proxyHeader": {"X-Ticket": "line\nbreak"}}}));
    let told = hub.until_condition_says(&cluster(NAME), "Ready", "False", &["X-Ticket", "spec.proxyHeader"]);
    assert!(!told["message"].text().contains("break"));

    hub.patch(&cluster(NAME), json!({"spec": {"proxyHeader": {"X-Ticket": "one,two"}}}));
    hub.until_like(&cluster(NAME), json!({"spec": {"taints": []}}));
    hub.propagate(&config_map(ns, "settings"), on(&[NAME]));
    fleet.unjoin(spare, &[]).succeeds();
}

#[test]
fn an_endpoint_that_leads_to_another_cluster_is_not_written_to() {
    let fleet = Fleet::exclusive();
    let hub = &fleet.hub;
    let spare = fleet.join_spare();
    let ns = &*fleet.ns;
    let template = config_map(ns, "settings");
    hub.propagate(&template, on(&[NAME]));
    let way_to = |name| {
        let spec = hub.get(&cluster(name))["spec"].clone();
        json!({"spec": {"apiEndpoint": spec["apiEndpoint"], "secretRef": spec["secretRef"]}})
    };
    let own = way_to(NAME);

    hub.patch(&cluster(NAME), way_to("member1"));
    assert_eq!(hub.until_condition(&cluster(NAME), "Ready", "False")["reason"], "ClusterIDMismatch");
    hub.patch(&template, edition(2));
    fleet.flush_to(&["member1"]);
    assert!(!fleet.m1.has(&template));

    hub.patch(&cluster(NAME), own);
    spare.until_like(&template, edition(2));
}
