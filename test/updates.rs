//! What an update of a copy keeps, which of the hub's defaults stay behind, and Jobs as runs.

use crate::harness::*;

fn relabelled(release: &str) -> Value {
    json!({"metadata": {"labels": {"release": release}}})
}

/// Edits a label on the hub, and checks that nothing else in the copy changes.
#[track_caller]
fn assert_relabelling_keeps_the_spec(hub: &Server, member: &Server, template: &Value) {
    let before = member.get(template);
    for release in ["2", "3"] {
        hub.patch(template, relabelled(release));
        assert_eq!(member.until_like(template, relabelled(release))["spec"], before["spec"]);
    }
}

fn pod(ns: &str) -> Value {
    object("v1", "Pod", ns, "tool")
        .with_spec(json!({"containers": [{"name": "main", "image": "registry.invalid/tool:1"}]}))
}

fn service(ns: &str, name: &str, spec: Value) -> Value {
    object("v1", "Service", ns, name).with_spec(json!({"ports": [{"port": 80}]})).with_spec(spec)
}

fn node_port(service: &Value) -> &Value {
    &service["spec"]["ports"][0]["nodePort"]
}

/// Has the member edit each new object like `example`, for as long as the result is kept.
fn mutate_on_creation(member: &Server, example: &Value, operations: Value) -> Webhook {
    mutate(member, example, &["CREATE"], operations)
}

fn mutate(member: &Server, example: &Value, verbs: &'static [&str], operations: Value) -> Webhook {
    let unmutated = member.preview(example).unwrap();
    let webhook = Webhook::serve(move |request| {
        let edits = if verbs.iter().any(|verb| request["operation"] == *verb) { operations.clone() } else { json!([]) };
        Webhook::patch(edits).with(json!({"allowed": true}))
    });
    member.create(&admission("Mutating", example, webhook.client_config()));
    let pod_spec = |workload: &Value| workload["spec"]["template"]["spec"].clone();
    eventually("the webhook is in force", || {
        member.preview(example).is_ok_and(|it| pod_spec(&it) != pod_spec(&unmutated))
    });
    webhook
}

#[test]
fn each_cluster_gives_an_ingress_and_a_claim_its_own_default_class() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    let ingress_class = object("networking.k8s.io/v1", "IngressClass", "", "")
        .with_annotations(json!({"ingressclass.kubernetes.io/is-default-class": "true"}))
        .with_spec(json!({"controller": "example.com/none"}));
    let storage_class = object("storage.k8s.io/v1", "StorageClass", "", "")
        .with_annotations(json!({"storageclass.kubernetes.io/is-default-class": "true"}))
        .with(json!({"provisioner": "example.com/none"}));
    let ingress = object("networking.k8s.io/v1", "Ingress", ns, "door")
        .with_spec(json!({"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}}));
    let claim = object("v1", "PersistentVolumeClaim", ns, "data")
        .with_spec(json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}));

    for (class, template, field) in
        [(ingress_class, ingress, "ingressClassName"), (storage_class, claim, "storageClassName")]
    {
        for server in [hub, m1] {
            server.create(&class.with(json!({"metadata": {"name": server.name()}})));
            eventually("the class is the default", || {
                server.preview(&template).unwrap()["spec"][field] == server.name()
            });
        }
        hub.propagate(&template, on(BOTH));
        assert_eq!(
            [m1, m2].map(|member| member.get(&template)["spec"][field].clone()),
            [json!("member1"), Value::Null]
        );
        assert_relabelling_keeps_the_spec(hub, m1, &template);

        let chosen = template
            .with(json!({"metadata": {"name": format!("{}-chosen", template.name())}, "spec": {field: hub.name()}}));
        hub.propagate(&chosen, on(&["member1"]));
        assert_eq!(m1.get(&chosen)["spec"][field], hub.name());
    }
}

#[test]
fn a_pod_takes_its_members_priority_requests_and_runtime_and_can_still_be_edited() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let runtime = object("node.k8s.io/v1", "RuntimeClass", "", ns).with(json!({"handler": "sandboxed"}));
    let scheduling =
        json!({"nodeSelector": {"pool": "sandboxed"}, "tolerations": [{"key": "sandboxed", "operator": "Exists"}]});
    hub.create(&runtime);
    m1.create(&runtime.with(json!({"overhead": {"podFixed": {"cpu": "10m"}}, "scheduling": scheduling})));
    m1.create(
        &object("scheduling.k8s.io/v1", "PriorityClass", "", ns).with(json!({"value": 1000, "globalDefault": true})),
    );
    for (server, cpu) in [(hub, "50m"), (m1, "100m")] {
        let limits = json!({"limits": [{"type": "Container", "defaultRequest": {"cpu": cpu}}]});
        server.create(&object("v1", "LimitRange", ns, "defaults").with_spec(limits));
    }
    let pod = pod(ns).with_spec(json!({"runtimeClassName": ns, "tolerations": [{"key": "own", "operator": "Exists"}]}));
    let requesting = |cpu: &str| json!({"spec": {"containers": [{"resources": {"requests": {"cpu": cpu}}}]}});
    let defaulted = requesting("100m").with_spec(json!({"priority": 1000, "overhead": {"cpu": "10m"}}));
    eventually("the hub's defaults are in force", || {
        hub.preview(&pod).is_ok_and(|it| it.resembles(&requesting("50m")))
    });
    eventually("the member's defaults are in force", || m1.preview(&pod).is_ok_and(|it| it.resembles(&defaulted)));

    hub.propagate(&pod, on(&["member1"]));
    assert!(m1.get(&pod).resembles(&defaulted));
    assert_relabelling_keeps_the_spec(hub, m1, &pod);
}

#[test]
fn what_a_webhook_did_to_a_new_job_blocks_no_edit_even_after_a_restart() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let task = job(ns, "task")
        .with_spec(json!({"template": {"spec": {"tolerations": [{"key": "own", "operator": "Exists"}]}}}));
    let operations = json!([
        {"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "mirror.invalid/task:1"},
        {"op": "add", "path": "/spec/template/spec/containers/0", "value": {"name": "proxy", "image": "mirror.invalid/proxy:1"}},
        {"op": "add", "path": "/spec/template/spec/tolerations/-", "value": {"key": "local", "operator": "Exists"}},
    ]);
    let _webhook = mutate_on_creation(m1, &task, operations);
    hub.propagate(&task, on(&["member1"]));
    fleet.restart_manager(&[]);
    assert_relabelling_keeps_the_spec(hub, m1, &task);
}

#[test]
fn the_hubs_removals_and_repairs_go_on_around_what_was_injected() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let pod_spec = |spec: Value| json!({"spec": {"template": {"spec": spec}}});
    let with_env = |names: &[&str]| {
        let env = Value::from_iter(names.iter().map(|name| json!({"name": name, "value": "1"})));
        pod_spec(json!({"containers": [{"name": "main", "image": "registry.invalid/shop/app:1.0", "env": env}]}))
    };
    let chosen = pod_spec(json!({"hostname": "web", "nodeSelector": {"a": "1", "b": "1"}}));
    let web = deployment(ns, "web", 1).with(with_env(&["HUB"])).with(chosen);
    let operations = json!([
        {"op": "add", "path": "/spec/template/spec/containers/0/env/-", "value": {"name": "LOCAL", "value": "1"}},
        {"op": "add", "path": "/spec/template/spec/priorityClassName", "value": "local"},
    ]);
    let _webhook = mutate_on_creation(m1, &web, operations);
    hub.propagate(&web, on(&["member1"]));

    let removal = pod_spec(json!({"hostname": null, "nodeSelector": {"b": null}}));
    let mut edit = with_env(&[]);
    edit["spec"]["template"]["spec"]["hostname"] = Value::Null;
    edit["spec"]["template"]["spec"]["nodeSelector"] = json!({"b": null});
    hub.patch(&web, edit);
    let updated = m1.until_like(&web, removal);
    assert!(
        updated.resembles(&with_env(&["LOCAL"]).with(pod_spec(json!({"priorityClassName": "local"})))),
        "{updated}"
    );

    m1.patch(&web, with_env(&["LOCAL", "DRIFT"]).with(pod_spec(json!({"subdomain": "drift"}))));
    m1.until(&web, "is repaired", |copy| copy["spec"] == updated["spec"]);
}

#[test]
fn a_webhook_that_appends_on_every_write_rewrites_no_adopted_copy_and_doubles_nothing() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let container = json!({"name": "main", "image": "registry.invalid/app:1", "env": [{"name": "HUB"}]});
    let web = deployment(ns, "web", 1).with_spec(json!({"template": {"spec": {"containers": [container]}}}));
    let append = json!([{"op": "add", "path": "/spec/template/spec/containers/0/env/-", "value": {"name": "LOCAL"}}]);
    let _webhook = mutate(m1, &web, &["CREATE", "UPDATE"], append);
    let paused = json!({"suspension": {"dispatching": true}});
    let policy = hub.create(&policy_for(&web, on(&["member1"])).with_spec(paused));
    hub.create(&web);
    // The copy is made as Karmada makes it, and so has no record.
    let copy = m1.create(&hub.until_present(&work_of(&web, "member1"))["spec"]["workload"]["manifests"][0]);

    hub.patch(&policy, json!({"spec": {"suspension": null}}));
    hub.until_applied(&web);
    assert_eq!(m1.get(&web).version(), copy.version());
    assert_relabelling_keeps_the_spec(hub, m1, &web);
}

#[test]
fn a_members_field_gives_way_to_an_edit_that_contradicts_it() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let web = deployment(ns, "web", 1);
    let operations = json!([{"op": "add", "path": "/spec/template/spec/shareProcessNamespace", "value": true}]);
    let _webhook = mutate_on_creation(m1, &web, operations);
    hub.propagate(&web, on(&["member1"]));
    let edit = json!({"spec": {"template": {"spec": {"hostPID": true}}}});
    hub.patch(&web, edit.clone());
    m1.until_like(&web, edit);
}

#[test]
fn a_copy_without_managed_fields_still_loses_what_the_hub_removes() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let settings = config_map(ns, "settings").with(json!({"data": {"dropped": "1"}}));
    hub.propagate(&settings, on(&["member1"]));
    assert!(m1.patch(&settings, json!({"metadata": {"managedFields": [{}]}}))["metadata"]["managedFields"].is_null());
    let removal = json!({"data": {"dropped": null}});
    hub.patch(&settings, removal.clone());
    m1.until_like(&settings, removal);
}

#[test]
fn a_node_port_that_the_hub_allocated_is_used_wherever_it_is_free() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    let front = service(ns, "front", json!({"type": "NodePort"}));
    let on_hub = hub.create(&front);
    m1.create(&service(ns, "squatter", json!({"type": "NodePort", "ports": on_hub["spec"]["ports"]})));
    hub.create(&policy_for(&front, on(BOTH)));
    hub.until_applied(&front);
    assert_ne!(node_port(&m1.get(&front)), node_port(&on_hub));
    assert_eq!(node_port(&m2.get(&front)), node_port(&on_hub));
    assert_relabelling_keeps_the_spec(hub, m1, &front);

    // Servers allocate from the start of their range only when the rest is full.
    let chosen = json!({"spec": {"ports": [{"port": 80, "nodePort": 30001}]}});
    hub.patch(&front, chosen.clone());
    m1.until_like(&front, chosen);

    hub.patch(&front, json!({"spec": {"type": "ExternalName", "externalName": "front.invalid", "ports": null}}));
    m1.until_like(&front, json!({"spec": {"type": "ExternalName", "clusterIP": null, "ipFamilies": null}}));
}

#[test]
fn a_copy_that_was_made_with_the_hubs_defaults_is_not_rewritten() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let templates = [service(ns, "front", json!({"type": "NodePort"})), pod(ns)];
    let paused = json!({"suspension": {"dispatching": true}});
    let policies = templates
        .each_ref()
        .map(|template| hub.create(&policy_for(template, on(&["member1"])).with_spec(paused.clone())));
    // The copies are made from the manifests as they stand, as Karmada makes them.
    let copies = templates.each_ref().map(|template| {
        hub.create(template);
        let work = hub.until_present(&work_of(template, "member1"));
        assert!(work.annotation("keelson.dev/hub-defaults").is_string());
        m1.create(&work["spec"]["workload"]["manifests"][0])
    });

    let [_, in_m1, _] = fleet.meters();
    for (policy, template) in policies.iter().zip(&templates) {
        hub.patch(policy, json!({"spec": {"suspension": null}}));
        hub.until_applied(template);
    }
    in_m1.assert_silent();
    assert_eq!(templates.each_ref().map(|template| m1.get(template)), copies);
}

#[test]
fn a_job_that_is_submitted_again_runs_again_once_the_earlier_run_has_gone() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let task = job(ns, "task");
    hub.propagate(&task, on(&["member1"]));
    m1.patch_status(&task, job_success());
    hub.until_condition(&task, "Complete", "True");
    let first = m1.patch(&task, json!({"metadata": {"finalizers": ["example.com/hold"]}})).uid();

    // With no options, a Job's dependents are orphaned.
    hub.call(http::Method::DELETE, &path_of(&task), None);
    hub.until_gone(&task);
    hub.create(&task);
    hub.until_warning(&task, &["member1", "still deleting"]);
    assert!(hub.get(&task)["status"]["succeeded"].is_null());

    m1.patch(&task, json!({"metadata": {"finalizers": null}}));
    m1.until(&task, "is a new Job", |copy| copy.is_alive() && copy.uid() != first);
    hub.until_applied(&task);
    assert!(hub.get(&task)["status"]["succeeded"].is_null());
}

#[test]
fn an_indexed_job_is_placed_whole_with_a_warning_and_can_be_resized() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let sized = |count: i32| json!({"spec": {"completions": count, "parallelism": count}});
    let shards = job(ns, "shards").with(sized(10)).with_spec(json!({"completionMode": "Indexed"}));
    hub.propagate(&shards, weighted(&[("member1", 2), ("member2", 1)]));
    hub.until_event(&shards, json!({"type": "Warning", "reason": "IndivisibleWorkload"}), &["whole"]);
    assert!(m1.get(&shards).resembles(&sized(10)));

    hub.patch(&shards, sized(12));
    m1.until_like(&shards, sized(12));
    assert!(!m2.has(&shards));
}
