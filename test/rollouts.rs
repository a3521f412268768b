//! Staged rollouts. `helm_and_kubectl` has one with a bad image, `agents` one in pull mode, and `survival` has crashes.

use crate::harness::*;

/// Propagates the template under a strategy that updates `member1` and then `member2`. The strategy has the namespace's
/// name. Returns the policy.
fn staged(fleet: &Fleet, template: &Value, spec: Value) -> Value {
    let hub = &fleet.hub;
    let ns = &fleet.ns;
    hub.create(&strategy(ns, json!({"stages": [stage("member1"), stage("member2")]}).with(spec)));
    let policy =
        policy_for(template, on(BOTH)).with_annotations(following(ns)).with_spec(json!({"propagateDeps": true}));
    hub.create(&policy);
    hub.create(template);
    hub.until_applied(template);
    policy
}

fn with_approval() -> Value {
    json!({"stages": [stage("member1"), stage("member2").with(json!({"approval": true}))]})
}

fn revisions(fleet: &Fleet) -> Vec<Value> {
    fleet.hub.list(&object("keelson.dev/v1alpha1", "RolloutRevision", &fleet.ns, ""), "")
}

#[test]
fn a_cluster_waits_for_health_and_approval_and_is_repaired_and_scaled_meanwhile() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let web = deployment(ns, "web", 2);
    staged(&fleet, &web, with_approval());
    m1.report(&web, 2);
    m2.report(&web, 2);
    fleet.keelson(&["rollout", "status", "deploy/web"]).succeeds();

    let waiting = m2.get(&web).version();
    hub.patch(&web, image("2.0"));
    let mut follower = fleet.keelson_in_background(&["rollout", "status", "deployment", "web"]);
    m1.until_like(&web, image("2.0"));
    hub.until_condition_says(&binding_of(&web), "FullyApplied", "False", &["member2", "earlier revision"]);
    fleet.keelson(&["rollout", "approve", "deploy/web"]).fails_with(1, &["no stage waits"]);
    fleet
        .keelson(&["rollout", "status", "deploy/web", "--timeout=1s"])
        .shows(&[&["member1", "Updating"], &["member2", "Waiting"]]);
    m1.report(&web, 2);
    follower.until_printed("Stage member2 waits for approval.");
    assert_eq!(m2.get(&web).version(), waiting);
    keelson(&["handback", "--kubeconfig", hub.kubeconfig()])
        .shows(&[&["open-rollout"], &[&format!("{ns}/web is Progressing")]]);
    fleet.keelson(&["explain", "deploy/web"]).shows(&[&["Next: keelson rollout approve deployment/web"]]);

    m2.patch(&web, image("tampered"));
    m2.until_like(&web, image("1.0"));
    m2.delete(&web);
    m2.until_like(&web, image("1.0"));
    hub.patch(&web, replicas(3));
    m2.until_like(&web, image("1.0").with(replicas(3)));
    m1.until_like(&web, replicas(3));
    m1.report(&web, 3);

    hub.until_rollout(&web, json!({"awaiting": "member2"}));
    fleet.keelson(&["rollout", "pause", "pp/web"]).succeeds();
    fleet.keelson(&["rollout", "approve", "pp/web"]).succeeds();
    follower.until_printed("It is paused in stage member2.");
    fleet.flush();
    assert!(m2.get(&web).resembles(&image("1.0")));
    fleet.keelson(&["rollout", "resume", "pp/web"]).succeeds();
    m2.until_like(&web, image("2.0"));
    let is_observed = |it: &Value| it["status"]["observedGeneration"] == it["metadata"]["generation"];
    assert!(!is_observed(&hub.get(&web)));
    m2.report(&web, 3);
    follower.finish().shows(&[&["member2", "Passed"]]).succeeds();
    hub.until(&web, "is observed", is_observed);

    fleet.keelson(&["rollout", "undo", "deploy/web"]).succeeds();
    [m1, m2].into_iter().for_each(|member| drop(member.until_like(&web, image("1.0").with(replicas(3)))));
    assert!(hub.get(&web).resembles(&image("2.0")));
    assert_eq!(fleet.keelson(&["rollout", "status", "deploy/web"]).shows(&[&["RolledBack"]]).code, Some(1));
}

#[test]
fn an_override_rolls_out_too_and_only_two_revisions_are_kept() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    let policy = staged(&fleet, &settings, with_approval());
    let edit = hub.create(&override_policy(ns, "edit", &settings, BOTH, plaintext("replace", "/data/edition", "2")));
    m1.until_like(&settings, edition(2));
    hub.until_rollout(&settings, json!({"awaiting": "member2"}));
    m2.delete(&settings);
    m2.until_like(&settings, edition(1));
    fleet.keelson(&["rollout", "approve", "cm/settings"]).succeeds();
    m2.until_like(&settings, edition(2));
    hub.until_rollout(&settings, json!({"phase": "Complete"}));

    hub.delete(&edit);
    m1.until_like(&settings, edition(1));
    hub.until_rollout(&settings, json!({"awaiting": "member2"}));
    assert!(m2.get(&settings).resembles(&edition(2)));
    hub.patch(&settings, edition(3));
    m1.until_like(&settings, edition(3));
    eventually("the revisions that nothing runs go", || revisions(&fleet).len() == 2);

    hub.patch(&policy, json!({"metadata": {"annotations": null}}));
    m2.until_like(&settings, edition(3));
    eventually("no revision is left", || revisions(&fleet).is_empty());
}

#[test]
fn a_failure_halts_and_what_an_earlier_revision_needs_stays() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let [old, new] = ["old", "new"].map(|name| hub.create(&config_map(ns, name)));
    let web = deployment(ns, "web", 1).with(mounting("old"));
    staged(&fleet, &web, json!({"progressDeadlineSeconds": 1}));
    let needed = m2.until_present(&old).uid();

    hub.patch(&web, mounting("new"));
    hub.until_event(
        &web,
        json!({"type": "Warning", "reason": "RolloutHalted"}),
        &["member1", "not healthy within 1 s"],
    );
    m1.until_present(&new);
    fleet.flush();
    assert!(m1.get(&web).resembles(&mounting("new")) && m2.get(&web).resembles(&mounting("old")));
    assert_eq!(m2.get(&old).uid(), needed);
    fleet.keelson(&["status"]).shows(&[&["deployment/web", "Halted"]]);

    hub.patch(&strategy(ns, json!({})), json!({"spec": {"progressDeadlineSeconds": 600}}));
    m1.report(&web, 1);
    fleet.keelson(&["rollout", "resume", "deploy/web"]).succeeds();
    m2.until_like(&web, mounting("new"));
}

#[test]
fn a_waiting_cluster_keeps_its_size_when_the_rule_that_sets_it_goes() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let pool = object(&format!("{ns}.example.com/v1"), "Pool", ns, "pool").with(replicas(3));
    hub.install(&crd_of(&pool));
    [m1, m2].into_iter().for_each(|member| fleet.enable_api(member, &pool));
    let rules = hub.create(
        &object("config.karmada.io/v1alpha1", "ResourceInterpreterCustomization", "", ns).with_spec(json!({
            "target": {"apiVersion": pool["apiVersion"], "kind": "Pool"},
            "customizations": {
                "replicaResource": {"luaScript": "function GetReplicas(o) return o.spec.replicas, {} end"},
                "replicaRevision": {"luaScript": "function ReviseReplica(o, n) o.spec.replicas = n return o end"},
            },
        })),
    );
    fleet.flush();
    staged(&fleet, &pool, with_approval());
    hub.patch(&pool, json!({"spec": {"colour": "blue"}}));
    hub.until_rollout(&pool, json!({"awaiting": "member2"}));

    hub.delete(&rules);
    hub.until_rollout(&pool, json!({"awaiting": "member2", "stable": null}));
    fleet.flush();
    assert_eq!(m2.get(&pool)["spec"], json!({"replicas": 3}));
}

#[test]
fn changes_wait_for_a_missing_strategy_and_a_forged_revision_reaches_no_cluster() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    let policy = hub.propagate(&settings, on(BOTH));
    hub.patch(&policy, json!({"metadata": {"annotations": following(ns)}}));
    hub.until_rollout(&settings, json!({"phase": "Complete"}));
    revisions(&fleet).iter().for_each(|revision| {
        let forged = revision["spec"]["template"].with(edition(666));
        hub.patch(revision, json!({"spec": {"template": forged}}));
    });
    hub.patch(&settings, edition(2));
    hub.until_warning(&settings, &["there is no RolloutStrategy", ns]);
    hub.until_warning(&policy, &["there is no RolloutStrategy", ns]);
    assert!(m1.get(&settings).resembles(&edition(1)));

    hub.create(&strategy(ns, with_approval()));
    m1.until_like(&settings, edition(2));
    hub.until_rollout(&settings, json!({"awaiting": "member2"}));
    assert!(m2.get(&settings).resembles(&edition(1)));
}
