//! A likely mistake gets an event that says what to do.

use crate::harness::*;

const RETAIN: &str = "resourcetemplate.karmada.io/retain-replicas";

fn autoscaler(workload: &Value) -> Value {
    let target = json!({"apiVersion": workload["apiVersion"], "kind": workload["kind"], "name": workload.name()});
    let autoscaler =
        object("autoscaling/v2", "HorizontalPodAutoscaler", workload.namespace(), &format!("{}-hpa", workload.name()));
    autoscaler.with_spec(json!({"scaleTargetRef": target, "maxReplicas": 9}))
}

#[test]
fn a_policy_is_told_what_it_names_in_vain_and_whom_it_loses_to() {
    let fleet = Fleet::shared();
    let (hub, _, _, ns) = fleet.parts();
    let selecting = |name, api_version, kind| {
        hub.create(&policy(ns, name, json!({"apiVersion": api_version, "kind": kind}), on(BOTH)))
    };
    let moved = selecting("moved", "extensions/v1beta1", "Ingress");
    let lowercase = selecting("lowercase", "apps/v1", "deployment");
    let settings = config_map(ns, "settings");
    let broad = selecting("broad", "v1", "ConfigMap");
    let typo = hub.create(
        &policy_for(&settings, on(&["member1", "membr2"])).with_annotations(json!({"keelson.dev/drfit": "report"})),
    );
    let stale = settings.with(json!({"apiVersion": "autoscaling/v2beta2", "kind": "HorizontalPodAutoscaler"}));
    let edit = hub.create(&override_policy(ns, "edit", &stale, &["mebmer1"], plaintext("add", "/a", "b")));
    fleet.flush();
    hub.create(&settings);

    hub.until_warning(&moved, &["extensions/v1beta1", "It serves apiVersion networking.k8s.io/v1"]);
    hub.until_warning(&lowercase, &["kind Deployment"]);
    hub.until_warning(&typo, &["No Cluster is named membr2", "spec.placement.clusterAffinity.clusterNames"]);
    hub.until_warning(&typo, &["keelson.dev/drfit is ignored", "keelson.dev/drift"]);
    hub.until_warning(&edit, &["No Cluster is named mebmer1"]);
    hub.until_warning(&edit, &["write apiVersion autoscaling/v2,"]);
    hub.until_warning(&broad, &[&format!("PropagationPolicy {ns}/settings"), "selects by name"]);
    let late = hub.create(&policy(ns, "late", selector(&settings), on(BOTH)).with_spec(json!({"priority": -1})));
    hub.until_warning(&late, &["higher priority, 0 against -1"]);
    assert!(hub.events(&settings).iter().all(|event| event["type"] == "Normal"));
}

#[test]
fn a_policy_is_told_of_a_gate_that_is_off_and_plan_knows_it_too() {
    let fleet = Fleet::exclusive();
    let (hub, _, _, ns) = fleet.parts();
    fleet.restart_manager(&["--feature-gates=PropagateDeps=false"]);
    let web = deployment(ns, "web", 1).with(mounting("settings"));
    hub.create(&config_map(ns, "settings"));
    let policy = hub.create(&policy_for(&web, on(BOTH)).with_spec(json!({"propagateDeps": true})));
    hub.create(&web);
    hub.until_warning(&policy, &["spec.propagateDeps", "--feature-gates=PropagateDeps=true"]);
    hub.until_applied(&web);

    let plan = |flags: &[&str]| keelson(&[&["plan", "--kubeconfig", hub.kubeconfig()], flags].concat());
    eventually("the plan goes by the manager's own flags", || plan(&[]).code == Some(0));
    let gated = plan(&["--", "--feature-gates=PropagateDeps=true"]);
    assert_eq!(gated.shows(&[&["member1: create ConfigMap", &format!("{ns}/settings")]]).code, Some(1));
}

#[test]
fn an_autoscaler_that_would_fight_the_hub_is_named_and_one_label_settles_it_for_any_kind() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let first = deployment(ns, "first", 2);
    let second = deployment(ns, "second", 2);
    let settled = deployment(ns, "settled", 2);
    let settled = settled.with_labels(json!({RETAIN: "true"}));
    for template in [&autoscaler(&settled), &settled, &first, &autoscaler(&first), &autoscaler(&second), &second] {
        hub.propagate(template, on(&["member1"]));
    }
    for told in [&first, &second, &autoscaler(&first)] {
        hub.until_warning(told, &["will fight over the replicas", &format!("{RETAIN}=true")]);
    }
    assert!(hub.events(&settled).iter().all(|event| event["type"] == "Normal"));

    let pool = object(&format!("{ns}.example.com/v1"), "Pool", ns, "pool")
        .with_labels(json!({RETAIN: "true"}))
        .with(replicas(2));
    hub.install(&crd_of(&pool));
    fleet.enable_api(m1, &pool);
    hub.propagate(&pool, on(&["member1"]));
    m1.patch(&pool, replicas(7));
    hub.patch(&pool, json!({"spec": {"colour": "blue"}}));
    assert!(m1.until_like(&pool, json!({"spec": {"colour": "blue"}})).resembles(&replicas(7)));
}

#[test]
fn a_members_warning_reaches_the_template() {
    let fleet = Fleet::shared();
    let (hub, _, _, ns) = fleet.parts();
    let web = deployment(ns, "web", 1);
    hub.create(&override_policy(ns, "edit", &web, &["member2"], plaintext("add", "/spec/replicsa", 3)));
    hub.propagate(&web, on(BOTH));
    hub.until_warning(&web, &["member2 warns", r#"unknown field "spec.replicsa""#]);
    assert_eq!(hub.events(&web).iter().filter(|event| event["type"] == "Warning").count(), 1);
}
