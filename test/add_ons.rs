//! Envelopes, skipped namespaces that a policy includes, and copies that are recreated.

use std::fs;

use crate::harness::*;

fn envelope(ns: &str, name: &str, contents: &Value) -> Value {
    let kind = if ns.is_empty() { "ClusterEnvelope" } else { "Envelope" };
    object("keelson.dev/v1alpha1", kind, ns, name).with_spec(json!({"object": contents}))
}

#[test]
fn policies_overrides_status_and_plan_see_through_an_envelope() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    hub.create(&policy_for(&settings, on(BOTH)));
    hub.create(&override_policy(ns, "edit", &settings, &["member2"], plaintext("replace", "/data/edition", "2")));
    let wrapped = envelope(ns, "wrapped", &settings);
    hub.create(&wrapped);
    m1.until_like(&settings, edition(1));
    m2.until_like(&settings, edition(2));
    hub.until_applied(&wrapped);
    assert!(!hub.has(&settings));
    fleet.keelson(&["status", "cm/settings"]).shows(&[&["member1", "Healthy"], &["member2", "Healthy"]]).succeeds();

    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, envelope(ns, "wrapped", &settings.with(edition(3))).to_string()).unwrap();
    let plan = fleet.keelson(&["plan", "-f", file.path().to_str().unwrap()]);
    assert!(!plan.shows(&[&["member1: update ConfigMap"]]).has_line(&["member2"]), "{plan:?}");

    hub.delete(&wrapped);
    [m1, m2].into_iter().for_each(|member| member.until_gone(&settings));
}

#[test]
fn a_bad_envelope_is_told_and_every_cluster_keeps_what_it_has() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    hub.create(&policy_for(&settings, on(BOTH)));
    let wrapped = hub.create(&envelope(ns, "wrapped", &settings));
    let copy = m1.until_present(&settings).version();
    for (contents, cause) in [
        (config_map("default", "settings"), "of the namespace default"),
        (envelope(ns, "inner", &settings), "another envelope"),
        (cluster_role(ns), "needs a ClusterEnvelope"),
    ] {
        hub.patch(&wrapped, json!({"spec": {"object": contents}}));
        hub.until_event(&wrapped, json!({"reason": "InvalidEnvelope"}), &[cause]);
        fleet.flush();
        assert_eq!(m1.get(&settings).version(), copy);
    }
    assert!(!m1.has(&config_map("default", "settings")) && !m1.has(&cluster_role(ns)));
}

#[test]
fn a_webhook_that_acts_on_the_hub_too_gets_a_warning() {
    let fleet = Fleet::shared();
    let (hub, _, _, ns) = fleet.parts();
    let port = ClosedPort::new();
    let unused = object("v1", "PodTemplate", ns, "");
    let webhook = admission("Validating", &unused, json!({"url": port.url().replace("http:", "https:")}));
    hub.propagate(&webhook, on(&["member1"]));
    hub.until_event(&webhook, json!({"reason": "ActsOnHub"}), &["keelson wrap"]);
}

#[test]
fn a_policy_that_includes_kube_system_places_what_it_names_and_leaves_the_namespace_alone() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let system = m1.get(&namespace("kube-system")).version();
    let role = hub.create(&object("rbac.authorization.k8s.io/v1", "Role", "kube-system", ns));
    let policy = hub.create(&policy("", ns, selector(&role), on(&["member1"])));
    hub.until_event(&policy, json!({"reason": "NamespaceSkipped"}), &["kube-system"]);
    assert!(!m1.has(&role));

    hub.patch(&policy, json!({}).with_annotations(json!({"keelson.dev/include-namespaces": "kube-system"})));
    m1.until_present(&role);
    hub.delete(&role);
    m1.until_gone(&role);
    assert_eq!(m1.get(&namespace("kube-system")).version(), system);
}

#[test]
fn an_immutable_change_recreates_a_copy_on_request_unless_it_holds_data_or_would_be_refused() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let recreating = json!({"keelson.dev/on-immutable-change": "recreate"});
    let settings = config_map(ns, "settings").with(json!({"immutable": true}));
    let policy = hub.propagate(&settings, on(&["member1"]));
    let first = m1.get(&settings).uid();
    let only = |path, value| plaintext("add", path, value);
    let edit = hub.create(&override_policy(ns, "edit", &settings, BOTH, only("/data/edition", "2")));
    hub.until_warning(&settings, &["immutable"]);
    assert_eq!(m1.get(&settings).uid(), first);
    hub.patch(&policy, json!({}).with_annotations(recreating.clone()));
    let second = m1.until_like(&settings, edition(2)).uid();
    assert_ne!(second, first);

    hub.patch(&edit, override_policy(ns, "edit", &settings, BOTH, only("/data/no spaces", "3")));
    hub.until_warning(&settings, &["no spaces"]);
    assert_eq!(m1.get(&settings).uid(), second);

    let claim = object("v1", "PersistentVolumeClaim", ns, "data")
        .with_spec(json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}));
    hub.create(&policy_for(&claim, on(&["member1"])).with_annotations(recreating));
    hub.create(&claim);
    let data = m1.until_present(&claim).uid();
    hub.create(&override_policy(ns, "modes", &claim, BOTH, only("/spec/accessModes/0", "ReadOnlyMany")));
    hub.until_event(&claim, json!({"reason": "RecreationRefused"}), &["data"]);
    assert!(m1.get(&claim).is_alive() && m1.get(&claim).uid() == data);
}

#[test]
fn tracking_annotations_stay_off_the_copies_on_request() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let key = "argocd.argoproj.io/tracking-id";
    let settings = config_map(ns, "settings").with_annotations(json!({key: "shop:/ConfigMap:shop/settings"}));
    let policy = hub.propagate(&settings, on(&["member1"]));
    assert!(m1.get(&settings).annotation(key).is_string());
    hub.patch(&policy, json!({}).with_annotations(json!({"keelson.dev/tracking-annotations": "strip"})));
    m1.until(&settings, "has lost the annotation", |copy| copy.annotation(key).is_null());
}

#[test]
fn a_cluster_is_created_with_its_labels_and_taints() {
    let fleet = Fleet::exclusive();
    let (hub, _, _, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    hub.propagate(&settings, json!({}));
    fleet.join("member3", &fleet.spare, &["--labels=ring=early", "--taints=onboarding:NoSchedule"]).succeeds();
    let joined = hub.until_like(&cluster("member3"), json!({"metadata": {"labels": {"ring": "early"}}}));
    assert!(joined["spec"]["taints"].items().iter().any(|taint| taint["key"] == "onboarding"));
    hub.until_condition(&joined, "Ready", "True");
    fleet.flush();
    assert!(!hub.has(&work_of(&settings, "member3")));
}
