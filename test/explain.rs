//! `keelson status` and `keelson explain`, and the flags and output that they share with the other commands.

use std::{
    fs,
    os::unix::fs::symlink,
    process::{Command, Stdio},
};

use tempfile::NamedTempFile;

use crate::harness::*;

#[test]
fn status_shows_each_copy_in_its_members_words_and_what_policies_win_and_lose() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let web = deployment(ns, "web", 6);
    let other = deployment(ns, "other", 1);
    hub.propagate(&web, weighted(&[("member1", 2), ("member2", 1)]));
    hub.create(&policy(ns, "broad", json!({"apiVersion": "apps/v1", "kind": "Deployment"}), on(&["member1"])));
    hub.create(&other);
    let mut watcher = fleet.keelson_in_background(&["status", "deploy/web", "--watch"]);
    watcher.until_printed("0/6 ready");
    m1.report(&web, 4);
    m2.report(&web, 1);
    let failure =
        json!({"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": "over quota\u{1b}[2J"});
    m2.patch_status(&web, json!({"conditions": [failure]}));
    watcher.until_printed("over quota");
    hub.until_like(&web, json!({"status": {"readyReplicas": 5}}));
    hub.until_applied(&other);

    let tree = fleet.keelson(&["status", "deployments.apps", "web"]);
    tree.shows(&[
        &["Unhealthy", "5/6"],
        &["├─ member1", "Healthy", "4/4"],
        &["└─ member2", "1/2", "FailedCreate: over quota\\u{1b}[2J"],
    ]);
    assert!(!tree.stdout.contains('\u{1b}') && tree.stderr.is_empty(), "{tree:?}");
    fleet
        .keelson(&["status", "-A"])
        .shows(&[&["member1", "Ready", "Push"], &[ns, "deployment/web", "5/6", "member1,member2"]]);
    let report = fleet.keelson(&["status", "-o", "json"]).json();
    let counts = json!([{"name": "broad", "matched": 2, "won": 1, "lost": 1}, {"name": "web", "matched": 1, "won": 1, "lost": 0}]);
    let own: Value = report["policies"].items().iter().filter(|it| it["namespace"] == ns).cloned().collect();
    assert!(own.resembles(&counts), "{report}");
    assert_eq!(
        serde_saphyr::from_str::<Value>(&fleet.keelson(&["status", "-oyaml"]).stdout).unwrap()["workloads"],
        report["workloads"]
    );
    fleet
        .keelson(&["status", "pp/broad"])
        .shows(&[&["deployment/other"], &[&format!("Deployment {ns}/web"), "selects by name"]]);
    fleet.keelson(&["status", "deploy/wbe"]).fails_with(1, &["has no Deployment", "wbe"]);
    fleet.keelson(&["status", "dpeloy/web"]).fails_with(1, &["no kind called", "dpeloy"]);
}

#[test]
fn status_shows_a_removal_that_is_pending_even_after_the_template_has_gone() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    let closed = ClosedPort::new();
    hub.propagate(&settings, on(BOTH));
    let mut guard = admission("Validating", &settings, json!({"url": closed.url()}));
    guard["webhooks"][0]["rules"][0]["operations"] = json!(["DELETE"]);
    m1.create(&guard);
    let refuses = |it: &Value| m1.try_call(http::Method::DELETE, &format!("{}?dryRun=All", path_of(it))).is_err();
    eventually("the member refuses deletions", || refuses(&settings));

    hub.delete(&settings);
    hub.until_gone(&binding_of(&settings));
    hub.until_gone(&work_of(&settings, "member2"));
    let tree = fleet.keelson(&["status", "cm/settings"]);
    assert!(!tree.shows(&[&["member1", "Removing"]]).has_line(&["member2"]));
    fleet.keelson(&["status"]).shows(&[&["configmap/settings", "Removing"]]);
}

#[test]
fn an_edit_that_no_manager_has_acted_on_is_not_shown_as_healthy() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    let web = deployment(ns, "web", 1).with(mounting("settings"));
    let orphan = config_map(ns, "orphan");
    let status = |name: &str| fleet.keelson(&["status", name, "-ojson"]).json()["workloads"][0].clone();
    hub.create(&settings);
    hub.create(&policy_for(&web, on(&["member1"])).with_spec(json!({"propagateDeps": true})));
    hub.create(&web);
    let policy = hub.propagate(&orphan, on(&["member1"]));
    hub.until_applied(&orphan);
    hub.delete(&policy);
    hub.until_gone(&policy);
    hub.until_applied(&web);
    m1.report(&web, 1);
    for name in ["deploy/web", "cm/settings", "cm/orphan"] {
        eventually(&format!("{name} is healthy"), || status(name)["state"] == "Healthy");
    }
    let file = NamedTempFile::new().unwrap();
    let plan = |object: &Value| {
        fs::write(&file, object.to_string()).unwrap();
        fleet.keelson(&["plan", "-f", file.path().to_str().unwrap()])
    };
    let note = "an earlier change has yet to reach";
    assert!(!plan(&settings).stderr.contains(note));

    fleet.stop_manager();
    // This is what a manager leaves if it dies between writing a binding and writing its Works.
    hub.patch(&binding_of(&web), json!({"spec": {"resource": {"resourceVersion": "1"}}}));
    fleet.keelson(&["status"]).shows(&[&["web", "Pending"]]);
    fleet.keelson(&["status", "deploy/web"]).shows(&[&["Pending"], &["yet to confirm"]]);
    fleet.keelson(&["explain", "deploy/web"]).shows(&[&["yet to act on it as it is now"]]);

    hub.patch(&web, image("2.0"));
    hub.patch(&settings, edition(2));
    hub.patch(&orphan, edition(2));
    for name in ["deploy/web", "cm/settings"] {
        fleet.keelson(&["status", name]).shows(&[&["Pending"], &["yet to act on its latest edit"]]);
        fleet.keelson(&["explain", name]).shows(&[&["yet to act on it as it is now"], &["a manager is running"]]);
    }
    assert!(status("cm/orphan").resembles(&json!({"state": "Unplaced"})));
    let larger = override_policy(ns, "larger", &web, &["member1"], plaintext("replace", "/spec/replicas", 5));
    hub.create(&larger);
    for (applied, undelivered) in [(settings.clone().with(edition(2)), "settings"), (larger, "web")] {
        let planned = plan(&applied);
        assert!(planned.code == Some(0) && planned.stderr.contains(&format!("{undelivered}: {note}")), "{planned:?}");
    }
    hub.delete(&orphan);
    let removal = || status("cm/orphan")["copies"][0]["reason"].clone();
    eventually("its removal is shown", || removal() == "its binding is being deleted, which needs a manager");

    fleet.restart_manager(&[]);
    m1.until_like(&settings, edition(2));
    eventually("the edit is shown to have arrived", || status("cm/settings")["state"] == "Healthy");
    eventually("the manager has confirmed its change", || status("deploy/web")["reason"].is_null());

    // A dependency that is on its way out gets no edit, and waits for none.
    hub.patch(&policy_for(&web, on(&["member1"])), json!({"spec": {"propagateDeps": false}}));
    hub.until_like(&binding_of(&settings), json!({"spec": {"requiredBy": null}}));
    hub.patch(&settings, edition(3));
    let released = status("cm/settings");
    assert!(released["reason"].is_null(), "{released}");
}

#[test]
fn a_team_with_rights_to_one_namespace_sees_its_workloads_and_is_told_what_it_cannot() {
    let fleet = Fleet::shared();
    let (hub, _, _, ns) = fleet.parts();
    hub.propagate(&config_map(ns, "settings"), on(BOTH));
    let rbac = |kind| object("rbac.authorization.k8s.io/v1", kind, ns, "team");
    hub.create(
        &rbac("Role").with(json!({"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]})),
    );
    hub.create(
        &rbac("RoleBinding")
            .with(json!({"roleRef": {"kind": "Role", "name": "team"}, "subjects": [{"kind": "User", "name": ns}]})),
    );
    let mut kubeconfig: Value = serde_saphyr::from_str(&fs::read_to_string(hub.kubeconfig()).unwrap()).unwrap();
    kubeconfig["users"][0]["user"]["as"] = ns.into();
    kubeconfig["contexts"][0]["context"]["namespace"] = ns.into();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, kubeconfig.to_string()).unwrap();
    let as_team = |args: &[&str]| keelson(&[args, &["--kubeconfig", file.path().to_str().unwrap()]].concat());

    eventually("the rights take effect", || as_team(&["status"]).code == Some(0));
    let overview = as_team(&["status"]);
    overview.shows(&[&["configmap/settings", "Healthy", "member1,member2"], &["pp/settings"]]);
    assert!(overview.stderr.contains("works.work.karmada.io is forbidden"), "{overview:?}");
    as_team(&["status", "cm/settings"]).shows(&[&["member2", "Healthy"]]).succeeds();
    let plan = as_team(&["plan"]);
    assert!(plan.code == Some(2) && plan.stderr.contains("is forbidden"), "{plan:?}");
}

#[test]
fn explain_gives_each_decision_with_its_reason_and_the_next_step() {
    let fleet = Fleet::shared();
    let (hub, _, m2, ns) = fleet.parts();
    let web = deployment(ns, "web", 3);
    hub.create(&override_policy(
        ns,
        "newer",
        &web,
        BOTH,
        json!({"imageOverrider": [{"component": "Tag", "operator": "replace", "value": "2"}]}),
    ));
    m2.create(&web);
    let own = hub.place(&web, weighted(&[("member1", 2), ("member2", 1)]));
    hub.until_condition_says(&binding_of(&web), "FullyApplied", "False", &["already has"]);
    hub.create(&policy(ns, "broad", json!({"apiVersion": "apps/v1", "kind": "Deployment"}), on(BOTH)));
    fleet.keelson(&["explain", "deploy/web"]).shows(&[
        &["won", "/web", "selects it by name"],
        &["lost", "/broad", "selects by name"],
        &["chosen", "member1", "weight 2"],
        &["Divided by static weights", "2 to member1, 1 to member2"],
        &["member1", "OverridePolicy", "/newer", "/spec/template/spec/containers/0/image"],
        &["a built-in rule", "InterpretReplica"],
        &["member2 is Failed", "conflictResolution: Overwrite"],
        &["Next:"],
    ]);
    hub.patch(&own, move_to(&["member1"]));
    hub.until_applied(&web);
    fleet.keelson(&["explain", "deploy/web"]).shows(&[&["dropped", "member2", "not selected by clusterAffinity"]]);

    let settings = hub.create(&config_map(ns, "settings").with_labels(json!({"tier": "front"})));
    hub.create(&policy_for(&config_map(ns, "setings"), on(BOTH)));
    let by_label = selector(&settings).with(json!({"name": null, "labelSelector": {"matchLabels": {"tier": "back"}}}));
    hub.create(&policy(ns, "tiers", by_label, on(BOTH)));
    fleet.keelson(&["explain", "cm", "settings"]).shows(&[
        &["near miss", "selects the name setings, not settings"],
        &["near miss", "/tiers", "tier=back", "tier=front"],
        &["No policy claims it."],
    ]);
}

#[test]
fn it_is_a_kubectl_plugin_that_completes_and_is_quiet_on_a_closed_pipe() {
    let fleet = Fleet::shared();
    let folder = tempfile::tempdir().unwrap();
    symlink(KEELSON, folder.path().join("kubectl-keelson")).unwrap();
    let mut kubectl = Command::new(fleet.kubectl_path());
    kubectl.env_clear().env("PATH", folder.path()).args(["keelson", "status", "--kubeconfig", fleet.hub.kubeconfig()]);
    Background::spawn(&mut kubectl).finish().shows(&[&["member1", "Ready"]]).succeeds();

    for args in [&["status", "-A", "--watch", "--kubeconfig", fleet.hub.kubeconfig()][..], &["completion", "bash"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            Command::new(KEELSON).env_clear().args(args).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""), "{args:?}");
    }
    for shell in ["bash", "zsh", "fish"] {
        keelson(&["completion", shell]).shows(&[&["promote"]]);
    }
    for command in ["status", "explain", "plan", "promote", "rollout"] {
        keelson(&[command, "--help"]).shows(&[&["Examples:"], &[&format!("  keelson {command} ")]]);
    }
}
