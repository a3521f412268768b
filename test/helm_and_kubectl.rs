//! Helm and kubectl against `keelson up`, whose members simulate pods. A pod from a `.invalid` registry never starts.

use std::{
    fs,
    process::{Command, Stdio},
};

use crate::harness::*;

fn waiting_tells_the_truth(scheduling: &str) {
    let up = Up::shared();
    let ns = scheduling.to_lowercase();
    let chart = format!("examples/shop -n {ns} --set scheduling={scheduling}");
    let is_rolled_out = |place: &str, name: &str| {
        up.sh(&format!("kubectl {place} -n {ns} rollout status deploy/{name} --timeout=50s")).succeeds()
    };
    for (command, image) in [
        (format!("install shop {chart} --create-namespace"), "nginx:1.28"),
        (format!("upgrade shop {chart} --set image=nginx:1.29"), "nginx:1.29"),
        (format!("rollback shop -n {ns}"), "nginx:1.28"),
    ] {
        up.sh(&format!("helm {command} --wait --timeout=50s")).succeeds();
        for member in ["member1", "member2", "member3"] {
            let copy = up.sh(&format!("kubectl --context {member} -n {ns} get deploy shop -o json")).json();
            let spec = &copy["spec"];
            let status = &copy["status"];
            assert_eq!(spec["template"]["spec"]["containers"][0]["image"], image);
            assert_eq!([&status["updatedReplicas"], &status["availableReplicas"]], [&spec["replicas"]; 2], "{command}");
        }
    }
    is_rolled_out("", "shop");
    up.sh(&format!("kubectl -n {ns} wait --for=condition=Available deploy/shop --timeout=50s")).succeeds();
    assert_eq!(up.sh(&format!("kubectl -n {ns} get events --field-selector type=Warning -o name")).stdout, "");

    let unpullable =
        json!({"imageOverrider": [{"component": "Registry", "operator": "replace", "value": "typo.invalid"}]});
    let any = deployment(&ns, "", 0);
    up.apply(&override_policy(&ns, "typo", &any, &["member2"], unpullable));
    for command in [
        format!("upgrade shop {chart} --set image=nginx:1.29"),
        format!("rollback shop -n {ns}"),
        format!("install new {chart}"),
    ] {
        up.fails(&format!("helm {command} --wait --timeout=5s"), "deadline exceeded");
    }
    // Once the other clusters are done, only the broken one can keep the tools waiting.
    for (member, name) in [("member1", "shop"), ("member3", "shop"), ("member1", "new"), ("member3", "new")] {
        is_rolled_out(&format!("--context {member}"), name);
    }
    up.fails(&format!("kubectl -n {ns} rollout status deploy/shop --timeout=2s"), "timed out");
    up.fails(&format!("kubectl -n {ns} wait --for=condition=Available deploy/new --timeout=2s"), "timed out");
    up.sh(&format!("kubectl -n {ns} delete overridepolicy typo")).succeeds();
    is_rolled_out("", "new");
}

#[test]
fn helm_and_kubectl_wait_for_every_duplicated_copy() {
    waiting_tells_the_truth("Duplicated");
}

#[test]
fn helm_and_kubectl_wait_for_every_divided_share() {
    waiting_tells_the_truth("Divided");
}

#[test]
fn a_bad_image_never_gets_past_the_first_of_three_stages_and_is_rolled_back() {
    let up = Up::shared();
    let stages = ["member1", "member2", "member3"].map(stage);
    let terms = strategy("three", json!({"stages": stages, "onFailure": "Rollback"}));
    up.apply(&terms);
    // With one replica, the old pod keeps the Deployment available and every count but one looks right.
    let chart = "shop examples/shop -n staged --set strategy=three,replicas=1";
    up.sh(&format!("helm install {chart} --create-namespace --wait --timeout=50s")).succeeds();
    let images = |member: &str, kind: &str| {
        let path = "{.items[*].spec.template.spec.containers[0].image}";
        up.sh(&format!("kubectl --context {member} -n staged get {kind} -o jsonpath='{path}'")).stdout
    };

    up.sh(&format!("helm upgrade {chart} --set image=typo.invalid/nginx")).succeeds();
    // A member keeps a ReplicaSet for every image that its Deployment has ever had.
    eventually("the first stage tries it", || images("member1", "replicasets").contains("typo.invalid/nginx"));
    up.apply(&terms.with_spec(json!({"progressDeadlineSeconds": 3})));
    up.fails("keelson rollout status deploy/shop -n staged", "RolledBack");
    eventually("the first stage has the old image again", || images("member1", "deployments") == "nginx:1.28");
    up.sh("kubectl --context member1 -n staged rollout status deploy/shop --timeout=50s").succeeds();
    assert_eq!(["member2", "member3"].map(|member| images(member, "replicasets")), ["nginx:1.28"; 2]);
    up.fails("kubectl -n staged rollout status deploy/shop", "exceeded its progress deadline");
    up.sh("kubectl -n staged get events --field-selector reason=RolledBack")
        .shows(&[&["deployment/shop", "failed in member1"]]);
}

#[test]
fn every_command_of_the_tutorial_works() {
    Up::shared().follow("tutorial.md");
}

/// These cordon and stop members, so they get a sandbox of their own.
#[test]
fn every_command_of_the_guides_works() {
    let up = Up::start(&[]);
    ["releases.md", "add-ons.md", "maintenance.md", "gitops.md"].into_iter().for_each(|page| up.follow(page));
}

#[test]
fn the_chart_renders_and_refuses_webhooks_that_would_miss_its_service() {
    let folder = tempfile::tempdir().unwrap();
    let configurations = folder.path().join("admission.yaml");
    fs::write(&configurations, keelson(&["manifests", "admission", "-n", "keelson"]).stdout).unwrap();
    let render = |release: &str| {
        let mut helm = Command::new(helm_folder().join("helm"));
        helm.env_clear().env("HOME", folder.path()).current_dir(ROOT).stdin(Stdio::null());
        helm.args(["template", release, "deploy/keelson", "-n", "keelson", "--set", "manager.systemNamespace=other"]);
        Background::spawn(helm.arg(format!("--set-file=manager.admission.configurations={}", configurations.display())))
            .finish()
    };
    let objects: Vec<Value> = serde_saphyr::from_multiple(&render("keelson").stdout).unwrap();
    let named = |kind: &str| objects.iter().filter(|it| it["kind"] == kind).map(|it| it.name()).collect::<Vec<_>>();
    assert_eq!(named("Namespace"), ["karmada-cluster", "other"]);
    assert_eq!(named("ValidatingWebhookConfiguration"), ["keelson-validating"]);
    let missed = render("prod");
    assert!(missed.code == Some(1) && missed.stderr.contains("--service prod-keelson-webhook"), "{missed:?}");
}

#[test]
fn the_chart_passes_a_limit_on_withdrawals_only_if_it_has_one() {
    let folder = tempfile::tempdir().unwrap();
    for (limit, expected) in [(50, Some(r#"- "--max-withdrawals=50""#)), (0, None)] {
        let mut helm = Command::new(helm_folder().join("helm"));
        helm.env_clear().env("HOME", folder.path()).current_dir(ROOT).stdin(Stdio::null());
        helm.args(["template", "keelson", "deploy/keelson", &format!("--set=manager.maxWithdrawals={limit}")]);
        let rendered = Background::spawn(&mut helm).finish();
        rendered.succeeds();
        assert_eq!(rendered.stdout.lines().map(str::trim).find(|line| line.contains("--max-withdrawals")), expected);
    }
}
