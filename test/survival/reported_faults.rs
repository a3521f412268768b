//! Faults that users of multi-cluster systems have met, and that no other file covers.

use crate::harness::*;

/// An aggregated API whose Service does not exist, so that nothing is dialled.
fn dead_api(ns: &str) -> Value {
    object("apiregistration.k8s.io/v1", "APIService", "", "v1.dead.example.com").with_spec(json!({
        "group": "dead.example.com", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100,
        "service": {"namespace": ns, "name": "absent"}, "insecureSkipTLSVerify": true,
    }))
}

#[test]
fn a_dead_aggregated_api_on_the_hub_and_in_a_member_stops_nothing() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let web = deployment(ns, "web", 1);
    hub.propagate(&web, on(&["member1"]));
    let version = m1.get(&web).version();

    for server in [hub, m1] {
        server.until_condition(&server.create(&dead_api(ns)), "Available", "False");
    }
    hub.until_condition_says(&cluster("member1"), "CompleteAPIEnablements", "False", &["dead.example.com/v1"]);
    fleet.restart_manager(&[]);
    hub.patch(&cluster("member1"), json!({"metadata": {"labels": {"edited": "yes"}}}));
    hub.propagate(&config_map(ns, "later"), on(&["member1"]));
    fleet.flush();
    assert_eq!(hub.get(&cluster("member1")).condition("Ready")["status"], "True");
    assert_eq!(m1.get(&web).version(), version);

    m1.delete(&dead_api(ns));
    hub.until_condition(&cluster("member1"), "CompleteAPIEnablements", "True");
}

#[test]
fn custom_objects_return_with_their_members_crd() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let gadget = object(&format!("{ns}.example.com/v1"), "Gadget", ns, "first").with_spec(json!({"size": 1}));
    hub.install(&crd_of(&gadget));
    fleet.enable_api(m1, &gadget);
    hub.propagate(&gadget, on(&["member1"]));
    let work = hub.get(&work_of(&gadget, "member1"));

    m1.delete(&crd_of(&gadget));
    hub.until(&cluster("member1"), "stops listing the API", |cluster| {
        cluster["status"]["apiEnablements"].items().iter().all(|api| api["groupVersion"] != gadget["apiVersion"])
    });
    m1.until_gone(&crd_of(&gadget));
    fleet.flush();
    assert!(hub.get(&binding_of(&gadget)).resembles(&targets(&["member1"])));

    m1.install(&crd_of(&gadget));
    m1.until_present(&gadget);
    assert_eq!(hub.get(&work).uid(), work.uid());
    // The watch is back too.
    m1.patch(&gadget, json!({"spec": {"size": 7}}));
    m1.until_like(&gadget, json!({"spec": {"size": 1}}));
}

#[test]
fn a_scripted_dependency_outlasts_restarts_and_a_script_that_fails() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let gadget = object(&format!("{ns}.example.com/v1"), "Gadget", ns, "first");
    hub.install(&crd_of(&gadget));
    fleet.enable_api(m1, &gadget);
    let script = |body: &str| {
        let script = format!("function GetDependencies(gadget) {body} end");
        json!({"spec": {"customizations": {"dependencyInterpretation": {"luaScript": script}}}})
    };
    let needs =
        "return {{apiVersion = 'v1', kind = 'ConfigMap', namespace = gadget.metadata.namespace, name = 'settings'}}";
    let customization = object("config.karmada.io/v1alpha1", "ResourceInterpreterCustomization", "", ns)
        .with_spec(json!({"target": {"apiVersion": gadget["apiVersion"], "kind": "Gadget"}}));
    hub.create(&customization.with(script(needs)));
    hub.create(&policy_for(&gadget, on(&["member1"])).with_spec(json!({"propagateDeps": true})));
    hub.create(&gadget);
    let copy = m1.until_present(&hub.create(&config_map(ns, "settings")));

    fleet.restart_manager(&[]);
    fleet.flush();
    fleet.stop_manager();
    hub.patch(&customization, script("error('out of order')"));
    fleet.restart_manager(&[]);
    hub.until_warning(&gadget, &["out of order"]);
    fleet.flush();
    assert_eq!(m1.get(&copy).version(), copy.version());
}

/// Takes rights in a member away from the manager, until this is dropped.
struct ReducedRights<'a> {
    member: &'a Server,
    role: Value,
}

impl<'a> ReducedRights<'a> {
    /// Only a few kinds can still be listed and watched, and ConfigMaps are not among them.
    fn new(member: &'a Server) -> Self {
        let role = member.get(&cluster_role(&format!("karmada-controller-manager:karmada-{}", member.name())));
        let rules = json!([
            {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "create", "update", "patch", "delete"]},
            {"apiGroups": ["*"], "resources": ["deployments", "namespaces", "nodes", "pods"], "verbs": ["*"]},
            {"nonResourceURLs": ["*"], "verbs": ["get"]},
        ]);
        member.patch(&role, json!({"rules": rules}));
        Self { member, role }
    }
}

impl Drop for ReducedRights<'_> {
    fn drop(&mut self) {
        self.member.patch(&self.role, json!({"rules": self.role["rules"]}));
    }
}

#[test]
fn a_kind_that_a_member_will_not_list_is_reported_and_holds_up_no_other() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let web = deployment(ns, "web", 1);
    let settings = config_map(ns, "settings");
    hub.propagate(&web, on(&["member1"]));
    hub.propagate(&settings, on(&["member1"]));
    let uid = m1.get(&settings).uid();

    let reduced_rights = ReducedRights::new(m1);
    fleet.restart_manager(&[]);
    hub.until_warning(&work_of(&settings, "member1"), &["member1", "ConfigMap", "forbidden"]);
    hub.patch(&web, replicas(3));
    m1.until_like(&web, replicas(3));
    m1.patch_status(&web, json!({"replicas": 3, "readyReplicas": 2}));
    hub.until_like(&web, json!({"status": {"readyReplicas": 2}}));
    hub.patch(&settings, edition(2));
    assert_eq!(m1.until_like(&settings, edition(2)).uid(), uid);

    drop(reduced_rights);
    m1.patch(&settings, edition(7));
    m1.until_like(&settings, edition(2));
}

#[test]
fn an_empty_hub_deletes_nothing_and_a_restored_one_adopts_in_place() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let templates = [deployment(ns, "web", 2), config_map(ns, "settings")];
    let policies = templates.each_ref().map(|template| hub.propagate(template, on(&["member1"])));
    let copies = templates.each_ref().map(|template| m1.get(template));
    let backup = policies.iter().chain(&templates).map(|it| hub.get(it));
    let backup = Vec::from_iter(backup.map(|it| it.with(json!({"metadata": {"uid": null, "resourceVersion": null}}))));

    fleet.stop_manager();
    for template in &templates {
        [&work_of(template, "member1"), &binding_of(template)].into_iter().for_each(|it| hub.force_delete(it));
    }
    backup.iter().for_each(|it| hub.force_delete(it));
    fleet.restart_manager(&[]);
    // It makes the manager watch the ConfigMaps in the members.
    fleet.flush();
    copies.iter().for_each(|copy| assert_eq!(m1.get(copy).version(), copy.version()));

    backup.iter().rev().for_each(|it| drop(hub.create(it)));
    for copy in &copies {
        hub.until_applied(copy);
        assert_eq!(m1.get(copy).uid(), copy.uid());
        hub.delete(copy);
        m1.until_gone(copy);
    }
}

#[test]
fn a_name_that_passes_to_another_cluster_takes_reads_and_writes_with_it() {
    let fleet = Fleet::exclusive();
    let (hub, _, m2, ns) = fleet.parts();
    let spare = fleet.join_spare();
    let settings = config_map(ns, "settings");
    hub.propagate(&settings, on(&["member3"]));
    let left_behind = spare.get(&settings);

    fleet.unjoin(spare, &["--keep-resources"]).succeeds();
    let _rejoin = RejoinOnDrop(&fleet);
    fleet.unjoin(m2, &["--keep-resources"]).succeeds();
    fleet.join("member3", m2, &[]).succeeds();
    hub.patch(&settings, edition(2));
    m2.until_like(&settings, edition(2));
    m2.patch(&settings, edition(7));
    m2.until_like(&settings, edition(2));
    assert_eq!(spare.get(&settings)["data"], left_behind["data"]);
}

/// Dropping it gives `member2` its own name again.
struct RejoinOnDrop<'a>(&'a Exclusive);

impl Drop for RejoinOnDrop<'_> {
    fn drop(&mut self) {
        let (hub, _, m2, _) = self.0.parts();
        let files = ["--kubeconfig", hub.kubeconfig(), "--cluster-kubeconfig", m2.kubeconfig()];
        keelson(&[&["unjoin", "member3", "--keep-resources"], &files[..]].concat());
        self.0.join("member2", m2, &[]);
    }
}

#[test]
fn a_fight_over_replicas_is_slowed_and_reported() {
    const FREE_REPAIRS: usize = 5;
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let web = deployment(ns, "web", 2);
    hub.propagate(&web, on(&["member1"]));
    for _ in 0..FREE_REPAIRS {
        m1.patch(&web, replicas(7));
        m1.until_like(&web, replicas(2));
    }
    assert!(hub.events(&web).iter().all(|event| event["reason"] != "SyncFailed"));

    // On a slow machine a round can outlast the first pauses. They double, so one is soon noticed.
    eventually("the fight is reported", || {
        m1.patch(&web, replicas(7));
        hub.events(&web).iter().any(|event| event["reason"] == "SyncFailed")
    });
    hub.until_warning(&web, &["member1", "/spec/replicas", "slowed down", "retain-replicas"]);
    m1.until_like(&web, replicas(2));
}

#[test]
fn a_node_port_that_is_taken_in_a_member_is_reported_and_can_be_changed() {
    // Servers allocate from the upper part of their range first.
    const FREE_PORT: u16 = 30_001;
    const TAKEN_PORT: u16 = 30_002;
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let ports =
        |node_port: &Value| json!({"spec": {"type": "NodePort", "ports": [{"port": 80, "nodePort": node_port}]}});
    let service = hub.create(&object("v1", "Service", ns, "web").with(ports(&TAKEN_PORT.into())));
    let chosen = &service["spec"]["ports"][0]["nodePort"];
    m1.create(&object("v1", "Service", ns, "squatter").with(ports(chosen)));

    hub.create(&policy_for(&service, on(BOTH)));
    hub.until_warning(&service, &["member1", &chosen.to_string(), "already allocated"]);
    let address = m2.until_like(&service, ports(chosen))["spec"]["clusterIP"].clone();

    let edit = ports(&FREE_PORT.into());
    hub.patch(&service, edit.clone());
    m1.until_like(&service, edit.clone());
    assert_eq!(m2.until_like(&service, edit)["spec"]["clusterIP"], address);
}

#[test]
fn names_that_differ_only_in_case_or_punctuation_stay_apart() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let labels = json!({"test": ns});
    let roles = ["a:b", "a.b", "A.b"].map(|name| cluster_role(&format!("{ns}-{name}")).with_labels(labels.clone()));
    let all = selector(&roles[0]).with(json!({"name": null, "labelSelector": {"matchLabels": labels}}));
    hub.create(&policy("", ns, all, on(&["member1"])));
    roles.iter().for_each(|role| drop(hub.create(role)));
    let [deleted, kept @ ..] = roles.map(|role| m1.until_present(&role));

    hub.delete(&deleted);
    m1.until_gone(&deleted);
    fleet.flush();
    kept.iter().for_each(|copy| assert_eq!(m1.get(copy).uid(), copy.uid()));
}

#[test]
fn a_selector_for_a_version_that_the_hub_does_not_prefer_is_told_which_to_use() {
    let fleet = Fleet::shared();
    let (hub, _, _, ns) = fleet.parts();
    let autoscaler = object("autoscaling/v1", "HorizontalPodAutoscaler", ns, "web");
    let policy = hub.create(&policy_for(&autoscaler, on(BOTH)));
    hub.until_event(&policy, json!({"type": "Warning", "reason": "UnselectableKind"}), &["autoscaling/v2"]);
}

#[test]
fn an_odd_placement_affects_only_its_own_binding() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let spread = json!([{"spreadByField": "region", "minGroups": 2, "maxGroups": 2}, {"spreadByField": "cluster"}]);
    let unschedulable = deployment(ns, "homeless", 2);
    let unweighted = deployment(ns, "unweighted", 2);
    hub.place(&unschedulable, json!({"spreadConstraints": spread}));
    hub.until_condition(&binding_of(&unschedulable), "Scheduled", "False");

    hub.place(&unweighted, weighted(&[]).with(json!({"replicaScheduling": {"weightPreference": null}})));
    [m1, m2].into_iter().for_each(|member| drop(member.until_like(&unweighted, replicas(1))));
}

#[test]
fn the_hub_accepts_the_status_of_a_job_that_fails_where_it_started_first() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let task = job(ns, "task");
    hub.propagate(&task, on(BOTH));
    m1.patch_status(&task, json!({"active": 1, "startTime": "2025-01-01T00:05:00Z"}));
    hub.until_like(&task, json!({"status": {"active": 1}}));

    let conditions = ["FailureTarget", "Failed"].map(|name| json!({"type": name, "status": "True", "message": "oops"}));
    m2.patch_status(&task, json!({"failed": 1, "startTime": "2025-01-01T00:00:00Z", "conditions": conditions[..1]}));
    hub.until_like(&task, json!({"status": {"failed": 1}}));
    m2.patch_status(&task, json!({"conditions": conditions}));
    hub.until_condition_says(&task, "Failed", "True", &["member2", "oops"]);
}

#[test]
fn an_override_follows_the_labels_of_its_cluster() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    let canaries = json!({"labelSelector": {"matchLabels": {"track": "canary"}}});
    let rule = json!({"targetCluster": canaries, "overriders": plaintext("replace", "/data/edition", "2")});
    hub.create(&override_policy(ns, "canary", &settings, &[], json!({})).with_spec(json!({"overrideRules": [rule]})));
    hub.propagate(&settings, on(&["member1"]));

    for (track, expected) in [("canary", 2), ("stable", 1)] {
        hub.patch(&cluster("member1"), json!({"metadata": {"labels": {"track": track}}}));
        m1.until_like(&settings, edition(expected));
    }
}
