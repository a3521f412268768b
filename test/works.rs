//! From a binding to its Works.

use crate::harness::*;

#[test]
fn each_object_bears_karmadas_names_and_marks() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let web = deployment(ns, "web", 3);
    let policy = hub.propagate(&web, on(&["member1"]));
    let [template, binding, work] = [&web, &binding_of(&web), &work_of(&web, "member1")].map(|it| hub.get(it));
    let binding_id = binding.label(BINDING_ID);
    let work_id = work.label("work.karmada.io/permanent-id");
    assert!(!binding_id.text().is_empty() && !work_id.text().is_empty());

    let claim = json!({"metadata": {
        "labels": {POLICY_ID: policy.uid()},
        "annotations": {POLICY_NAME: "web", "propagationpolicy.karmada.io/namespace": ns},
    }});
    let origin = json!({"metadata": {
        "labels": {BINDING_ID: binding_id},
        "annotations": {"resourcebinding.karmada.io/name": "web-deployment", "resourcebinding.karmada.io/namespace": ns},
    }});
    hub.until_like(&template, claim.clone());
    hub.until_like(
        &binding,
        claim.with(json!({
            "metadata": {
                "finalizers": ["karmada.io/binding-controller"],
                "ownerReferences": [{"uid": template.uid(), "controller": true}],
            },
            "spec": {"resource": selector(&web), "replicas": 3, "clusters": [{"name": "member1", "replicas": 3}]},
            "status": {"schedulerObservedGeneration": binding["metadata"]["generation"]},
        })),
    );
    hub.until_like(&work, origin.with(json!({"metadata": {"finalizers": ["karmada.io/execution-controller"]}})));
    let copy = m1.until_like(
        &web,
        claim.with(origin).with_labels(json!({MANAGED: "true", "work.karmada.io/permanent-id": work_id})),
    );
    assert_eq!(copy.annotation("work.karmada.io/name"), work.name());
    assert_eq!(copy.annotation("resourcetemplate.karmada.io/uid").text(), template.uid());
    assert_eq!(copy["spec"], template["spec"]);
    assert_eq!(binding.condition("Scheduled")["reason"], "Success");
    assert_eq!(work.condition("Applied")["reason"], "AppliedSuccessful");
    assert!(!m2.has(&web));
}

#[test]
fn removed_fields_and_the_templates_deletion_reach_the_copy() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let template = config_map(ns, "settings").with(json!({"data": {"spare": "x"}})).with_labels(json!({"old": "x"}));
    hub.propagate(&template, on(&["member1"]));

    let removal = json!({"metadata": {"labels": {"old": null}}, "data": {"spare": null}});
    hub.patch(&template, removal.clone());
    m1.until_like(&template, removal);

    hub.delete(&template);
    hub.until_gone(&binding_of(&template));
    hub.until_gone(&work_of(&template, "member1"));
    assert!(!m1.has(&template));
}

#[test]
fn a_cluster_scoped_template_takes_the_same_path() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let role = cluster_role(&format!("{ns}:Reader"));
    hub.create(&policy("", ns, selector(&role), on(&["member1"])));
    hub.until_applied(&hub.create(&role));
    let id = hub.get(&binding_of(&role)).label(CLUSTER_BINDING_ID).clone();
    assert_eq!(hub.get(&work_of(&role, "member1")).label(CLUSTER_BINDING_ID).text(), id);
    assert_eq!(m1.get(&role).annotation("clusterpropagationpolicy.karmada.io/name"), ns);

    hub.delete(&role);
    m1.until_gone(&role);
}

#[test]
fn the_longest_names_propagate_and_stay_apart() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    hub.create(&policy(ns, "all", json!({"apiVersion": "v1", "kind": "ConfigMap"}), on(&["member1"])));
    let [first, second] = ["a", "b"].map(|end| hub.create(&config_map(ns, &format!("{end:x>253}"))));
    m1.until_present(&first);
    let uid = m1.until_present(&second).uid();

    hub.delete(&first);
    m1.until_gone(&first);
    hub.patch(&second, edition(2));
    assert_eq!(m1.until_like(&second, edition(2)).uid(), uid);
}

#[test]
fn the_same_kind_and_name_in_two_groups_stay_apart() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let core = config_map(ns, "twin");
    let custom = core.with(json!({"apiVersion": format!("{ns}.example.com/v1")}));
    hub.install(&crd_of(&custom));
    fleet.enable_api(m1, &custom);
    hub.propagate(&core, on(&["member1"]));
    let version = m1.get(&core).version();

    hub.create(&policy(ns, "custom", selector(&custom), on(&["member1"])));
    let uid = m1.until_present(&hub.create(&custom)).uid();
    assert_eq!(m1.get(&core).version(), version);

    hub.delete(&core);
    m1.until_gone(&core);
    hub.patch(&custom, edition(2));
    assert_eq!(m1.until_like(&custom, edition(2)).uid(), uid);
}

#[test]
fn an_object_too_large_for_a_work_gets_a_warning_and_keeps_its_last_copy() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let template = config_map(ns, "growing");
    hub.propagate(&template, on(&["member1"]));
    let version = m1.get(&template).version();

    // A ConfigMap is stored as protobuf and a Work as JSON, where each quote takes two bytes.
    hub.patch(&template, json!({"data": {"bulk": "\"".repeat(850_000)}}));
    hub.until_warning(&template, &["bytes"]);
    hub.until_condition_says(&binding_of(&template), "FullyApplied", "False", &["bytes"]);
    fleet.flush();
    assert_eq!(m1.get(&template).version(), version);

    hub.patch(&template, json!({"data": {"bulk": null, "edition": "2"}}));
    m1.until_like(&template, edition(2));
    hub.until_applied(&template);
}

#[test]
fn suspension_holds_edits_and_repairs_but_not_deletion() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let template = config_map(ns, "settings");
    let policy = hub.propagate(&template, on(BOTH));
    let suspend = |suspension| {
        hub.patch(&policy, json!({"spec": {"suspension": suspension}}));
        hub.until_condition(&work_of(&template, "member2"), "Dispatching", "False");
    };

    suspend(json!({"dispatchingOnClusters": {"clusterNames": ["member2"]}}));
    m2.patch(&template, edition(7));
    hub.patch(&template, edition(2));
    m1.until_like(&template, edition(2));
    fleet.flush();
    assert!(m2.get(&template).resembles(&edition(7)));

    hub.patch(&policy, json!({"spec": {"suspension": null}}));
    m2.until_like(&template, edition(2));
    hub.until_condition(&work_of(&template, "member2"), "Dispatching", "True");

    suspend(json!({"dispatching": true}));
    hub.delete(&template);
    m2.until_gone(&template);
}

#[test]
fn a_deleted_or_edited_work_is_restored_from_its_binding() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let template = config_map(ns, "settings");
    hub.propagate(&template, on(&["member1"]));
    let work = hub.get(&work_of(&template, "member1"));

    let manifest = work["spec"]["workload"]["manifests"][0].with(edition(7));
    hub.patch(&work, json!({"spec": {"workload": {"manifests": [manifest]}}}));
    hub.until_like(&work, json!({"spec": {"workload": {"manifests": [edition(1)]}}}));

    hub.delete(&work);
    hub.until(&work, "is made again", |found| found.is_alive() && found.uid() != work.uid());
    m1.until_like(&template, edition(1));
}

#[test]
fn a_work_written_by_hand_is_executed_and_is_no_orphan() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let manifests = [config_map(ns, "first"), config_map(ns, "second")];
    let work = hub.create(&work("member1", ns).with_spec(json!({"workload": {"manifests": manifests}})));
    hub.until_condition(&work, "Applied", "True");
    fleet.flush();
    assert!(hub.get(&work).is_alive());
    assert!(manifests.iter().all(|manifest| m1.get(manifest).label(MANAGED) == "true"));

    hub.delete(&work);
    hub.until_gone(&work);
    assert!(!manifests.iter().any(|manifest| m1.has(manifest)));
}
