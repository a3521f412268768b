//! What a team with one namespace can do, and what it can't.

use crate::harness::*;

/// A user with `karmada-edit` and Deployments, in the test's namespace.
fn tenant(fleet: &Fleet) -> Account {
    let account = Account::new(fleet, "tenant");
    let rules = json!([rule("apps", &["deployments"], &["*"]), rule("", &["namespaces", "events"], &["get", "list"])]);
    account.grant(&fleet.hub, &fleet.ns, rules);
    account.bind(&fleet.hub, &fleet.ns, "karmada-edit");
    account.until_answered(&collection_of(&binding_of(&config_map(&fleet.ns, ""))), 200);
    account
}

fn plan(account: &Account, objects: &[&Value]) -> Outcome {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()).unwrap();
    account.keelson(&["plan", "-f", file.path().to_str().unwrap()])
}

#[test]
fn a_tenant_writes_policies_and_sees_what_they_do_but_cannot_write_a_binding() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let ada = tenant(&fleet);
    let web = deployment(ns, "web", 2);
    let policy = policy_for(&web, on(&["member1"]));
    let planned = plan(&ada, &[&policy, &web]);
    planned.shows(&[&["member1", "create", "web"]]);
    assert!(planned.code == Some(1) && planned.stderr.contains("only this namespace"), "{planned:?}");
    assert_eq!([ada.create(&policy).code, ada.create(&web).code], [201; 2]);
    m1.report(&web, 2);
    hub.until_applied(&web);
    ada.create(&binding_of(&config_map(ns, "mine"))).is_refusal(403, "resourcebindings");

    ada.keelson(&["status"]).shows(&[&["web"]]);
    ada.keelson(&["explain", "deploy/web"]).shows(&[&["won", "PropagationPolicy"], &["chosen", "member1"]]);
    assert_eq!(plan(&ada, &[&policy, &web]).code, Some(0));
    let moved = plan(&ada, &[&policy.with(move_to(&["member2"]))]);
    moved.shows(&[&["member1", "DELETE", "web"], &["member2", "create", "web"]]);
    assert!(!moved.stdout.contains("Namespace"), "{moved:?}");
    let by_label = json!({"spec": {"placement": {"clusterAffinity": {"clusterNames": null, "labelSelector": {"matchLabels": {"a": "b"}}}}}});
    let unknown = plan(&ada, &[&policy.with(by_label)]);
    assert!(unknown.code == Some(2) && unknown.stderr.contains("which you may not read"), "{unknown:?}");

    let mirror = override_policy(ns, "mirror", &web, &[], plaintext("add", "/spec/paused", true));
    let mut by_region = mirror.clone();
    by_region["spec"]["overrideRules"][0]["targetCluster"] =
        json!({"labelSelector": {"matchLabels": {"region": "eu"}}});
    assert_eq!([plan(&ada, &[&mirror]).code, plan(&ada, &[&by_region]).code], [Some(1), Some(2)]);
    assert!(plan(&ada, &[&policy.with(move_to(&["membr2"]))]).stderr.contains("takes membr2 for a cluster"));

    // She can't read the policy that places this one.
    let api = deployment(ns, "api", 1);
    hub.create(&crate::harness::policy("", ns, selector(&api), on(BOTH)));
    hub.create(&api);
    hub.until_applied(&api);
    let explained = ada.keelson(&["explain", "deploy/api"]);
    explained.shows(&[&["won", "ClusterPropagationPolicy", ns], &["chosen", "member2"]]);
    assert!(!explained.stdout.contains("yet to act"), "{explained:?}");
    plan(&ada, &[&api.with(image("2.0"))]).shows(&[&["member1", "update", "api"], &["member2", "update", "api"]]);
    [&web, &policy].into_iter().for_each(|object| hub.delete(object));
}

#[test]
fn a_namespace_is_kept_to_its_clusters_with_its_dependencies_and_loses_no_copy_to_a_typo() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let limit = |names: Value| {
        hub.patch(&namespace(ns), json!({"metadata": {"annotations": {"keelson.dev/allowed-clusters": names}}}))
    };
    let settings = hub.create(&config_map(ns, "settings"));
    let web = deployment(ns, "web", 4).with(mounting("settings"));
    let placement = on(BOTH).with(weighted(&[("member1", 1), ("member2", 1)]));
    hub.create(&policy_for(&web, placement).with_spec(json!({"propagateDeps": true})));
    hub.create(&web);
    m2.until_present(&settings);
    m2.until_like(&web, replicas(2));

    limit(json!("member1"));
    m1.until_like(&web, replicas(4));
    m2.until_gone(&web);
    m2.until_gone(&settings);
    fleet
        .keelson(&["explain", "deploy/web"])
        .shows(&[&["dropped", "member2", "its namespace may use"], &["may use member1."]]);

    keelson(&["handback", "--kubeconfig", hub.kubeconfig()]).shows(&[&["cluster-limit"], &[ns, "may use member1"]]);

    limit(json!("membr1"));
    hub.until_condition_says(&binding_of(&web), "Scheduled", "False", &["its namespace may use"]);
    fleet.keelson(&["explain", "deploy/web"]).shows(&[&["membr1, which matches no Cluster"]]);
    hub.patch(&web, image("2.0"));
    hub.until_warning(&web, &["member1", "may not use this cluster"]);
    assert!(m1.get(&web).resembles(&image("1.0").with(replicas(4))) && m1.has(&settings));
    limit(Value::Null);
    m1.until_like(&web, image("2.0"));
}

#[test]
fn approving_is_a_right_of_its_own_and_a_revision_keeps_no_cluster_wide_value() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let ada = tenant(&fleet);
    let bob = Account::new(&fleet, "approver");
    bob.bind(hub, ns, "keelson-approver");
    let web = deployment(ns, "web", 1);
    let hidden = json!({"annotationsOverrider": [{"operator": "add", "value": {"licence": "hidden-value"}}]});
    hub.create(&override_policy("", ns, &web, BOTH, hidden));
    hub.create(&strategy(ns, json!({"stages": [stage("member1"), stage("member2").with(json!({"approval": true}))]})));
    hub.create(&policy_for(&web, on(BOTH)).with_annotations(following(ns)));
    hub.create(&web);
    [m1, m2].into_iter().for_each(|member| member.report(&web, 1));
    ada.keelson(&["rollout", "status", "deploy/web"]).succeeds();

    hub.patch(&web, image("2.0"));
    m1.until_like(&web, image("2.0"));
    m1.report(&web, 1);
    hub.until_rollout(&web, json!({"awaiting": "member2"}));
    let revision = object("keelson.dev/v1alpha1", "RolloutRevision", ns, "");
    let revisions = hub.list(&revision, "");
    assert!(
        revisions.len() == 2 && !json!([revisions, hub.get(&binding_of(&web))]).to_string().contains("hidden-value")
    );
    // The cluster that waits is still repaired from its own revision, with the override.
    hub.force_delete(&work_of(&web, "member2"));
    m2.delete(&web);
    m2.until_like(&web, image("1.0").with_annotations(json!({"licence": "hidden-value"})));

    ada.keelson(&["rollout", "approve", "deploy/web"]).fails_with(1, &["keelson-approver"]);
    ada.keelson(&["rollout", "pause", "deploy/web"]).succeeds();
    hub.until_rollout(&web, json!({"paused": true}));
    bob.keelson(&["rollout", "resume", "deploy/web"]).fails_with(1, &["karmada-edit"]);
    ada.keelson(&["rollout", "resume", "deploy/web"]).succeeds();
    bob.create(&policy_for(&config_map(ns, "a"), on(BOTH))).is_refusal(403, "propagationpolicies");
    let owner = json!({"kind": "ResourceBinding", "name": binding_of(&web).name()});
    let approval = object("keelson.dev/v1alpha1", "RolloutApproval", ns, "by-hand")
        .with_spec(json!({"owner": owner, "revision": "earlier", "stage": "member2", "approver": "somebody-else"}));
    bob.create(&approval).is_refusal(422, "your own user name");
    assert_eq!(bob.create(&approval.with_spec(json!({"approver": bob.user}))).code, 201);
    hub.until_like(&approval, json!({"status": {"outcome": "Refused"}}));

    bob.keelson(&["rollout", "approve", "deploy/web"]).succeeds();
    m2.until_like(&web, image("2.0"));
    m2.report(&web, 1);
    hub.until_event(&web, json!({"reason": "StageApproved"}), &[&bob.user]);
    ada.keelson(&["rollout", "status", "deploy/web"]).shows(&[&[&format!("member2 was approved by {} at", bob.user)]]);

    let parts = || {
        let all = hub.list(&object("keelson.dev/v1alpha1", "RolloutRevision", "karmada-system", ""), "");
        all.iter().filter(|part| part.annotation("keelson.dev/overrides-of").text().starts_with(ns)).count()
    };
    assert_eq!(parts(), 2);
    hub.delete(&web);
    eventually("the cluster-wide parts go with their revisions", || parts() == 0);
}

#[test]
fn the_guide_to_tenants_works_as_written() {
    Up::shared().follow("tenants.md");
}
