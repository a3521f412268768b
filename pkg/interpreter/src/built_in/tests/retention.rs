use super::*;

/// Also checks that the copy, once updated, is left as it is.
#[track_caller]
fn check(kind: &str, desired: Value, observed: Value, expected: Value) {
    let desired = object(kind, desired);
    let expected = object(kind, expected);
    for observed in [object(kind, observed), expected.clone()] {
        assert_eq!(retain::retain(&desired, &observed).as_ref().unwrap_or(&desired), &expected);
    }
}

#[track_caller]
fn check_spec(kind: &str, desired: Value, observed: Value, expected: Value) {
    check(kind, json!({"spec": desired}), json!({"spec": observed}), json!({"spec": expected}));
}

#[test]
fn replicas_are_left_to_the_member_only_on_request() {
    for (kind, field) in
        [("Deployment", "replicas"), ("StatefulSet", "replicas"), ("ReplicaSet", "replicas"), ("Job", "parallelism")]
    {
        check_spec(kind, json!({field: 3}), json!({field: 0}), json!({field: 3}));
        let mut desired = object(kind, json!({"spec": {field: 3}}));
        desired["metadata"]["labels"] = json!({"resourcetemplate.karmada.io/retain-replicas": "true"});
        assert_eq!(retain::retain(&desired, &json!({"spec": {field: 0}})).unwrap()["spec"][field], 0);
    }
}

#[test]
fn a_job_keeps_its_selector_and_completions() {
    let labels = json!({"controller-uid": "1"});
    let copy =
        json!({"completions": 20, "selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}});
    check_spec("Job", json!({"completions": 40, "selector": {"matchLabels": {}}}), copy.clone(), copy);
}

#[test]
fn a_pod_keeps_its_node_account_and_mounts() {
    let pod = |image| {
        let containers = json!([{"name": "app", "image": image, "volumeMounts": [{"name": "token"}]}]);
        json!({"nodeName": "n1", "serviceAccountName": "default", "volumes": [{"name": "token"}], "containers": containers})
    };
    check_spec("Pod", json!({"containers": [{"name": "app", "image": "new"}]}), pod("old"), pod("new"));
}

#[test]
fn an_indexed_job_is_resized_only_as_kubernetes_allows() {
    let job = |parallelism, completions| json!({"completionMode": "Indexed", "parallelism": parallelism, "completions": completions});
    check_spec("Job", job(8, 8), job(4, 4), job(8, 8));
    check_spec("Job", job(2, 8), job(4, 4), job(2, 4));
}

#[test]
fn a_pod_keeps_its_tolerations_debug_containers_and_lifted_gates() {
    let toleration = |key, seconds| json!({"key": key, "tolerationSeconds": seconds});
    let debug = json!([{"name": "debug"}]);
    check_spec(
        "Pod",
        json!({"tolerations": [toleration("new", 1), toleration("hub", 2)], "schedulingGates": [{"name": "lifted"}]}),
        json!({"tolerations": [toleration("hub", 1), toleration("local", 1)], "ephemeralContainers": debug}),
        json!({"tolerations": [toleration("hub", 2), toleration("local", 1), toleration("new", 1)], "ephemeralContainers": debug}),
    );
}

#[test]
fn storage_grows_from_either_side_and_shrinks_only_after_a_failed_expansion() {
    let claim = |size| json!({"resources": {"requests": {"storage": size}}});
    let volume = |size| json!({"capacity": {"storage": size}});
    for (hub, member, expected) in [("900Mi", "5Gi", "5Gi"), ("10Gi", "5Gi", "10Gi")] {
        check_spec("PersistentVolumeClaim", claim(hub), claim(member), claim(expected));
        check_spec("PersistentVolume", volume(hub), volume(member), volume(expected));
    }
    let status = json!({"allocatedResourceStatuses": {"storage": "ControllerResizeInfeasible"}});
    let smaller = json!({"spec": claim("6Gi")});
    check("PersistentVolumeClaim", smaller.clone(), json!({"spec": claim("9Ti"), "status": status}), smaller);
}

#[test]
fn a_service_keeps_the_allocations_that_its_type_uses() {
    let copy = json!({
        "type": "LoadBalancer", "externalTrafficPolicy": "Local", "healthCheckNodePort": 30999,
        "clusterIP": "127.96.0.7", "clusterIPs": ["127.96.0.7"], "ports": [{"port": 80, "nodePort": 30080}],
    });
    let ports = json!([{"port": 80}]);
    let desired = json!({"type": "LoadBalancer", "externalTrafficPolicy": "Local", "ports": ports});
    check_spec("Service", desired, copy.clone(), copy.clone());
    let inner = json!({"type": "ClusterIP", "clusterIP": "127.96.0.7", "clusterIPs": ["127.96.0.7"], "ports": ports});
    check_spec("Service", json!({"type": "ClusterIP", "ports": ports}), copy.clone(), inner);
    for spec in [json!({"type": "ExternalName"}), json!({"clusterIP": "None"})] {
        check_spec("Service", spec.clone(), copy.clone(), spec);
    }
}

#[test]
fn node_ports_follow_their_ports_and_are_never_shared() {
    let port = |name: &str, port: i32, node_port: i32| {
        let mut port = json!({"name": name, "port": port});
        port.set_or_omit_at(&["nodePort"], node_port);
        port
    };
    let service = |ports: &[Value]| json!({"type": "NodePort", "ports": ports});
    let copy = service(&[port("a", 80, 30001), port("b", 81, 30002)]);
    for (desired, expected) in [
        ([port("b", 91, 0), port("renamed", 80, 0)], [port("b", 91, 30002), port("renamed", 80, 30001)]),
        ([port("new", 80, 0), port("a", 90, 0)], [port("new", 80, 0), port("a", 90, 30001)]),
        ([port("a", 80, 0), port("b", 81, 30001)], [port("a", 80, 0), port("b", 81, 30001)]),
    ] {
        check_spec("Service", service(&desired), copy.clone(), service(&expected));
    }
}

#[test]
fn an_accounts_secrets_are_merged_in_the_members_order() {
    check(
        "ServiceAccount",
        json!({"imagePullSecrets": [{"name": "new"}, {}, {"name": "hub"}]}),
        json!({"imagePullSecrets": [{"name": "local"}, {"name": "hub"}], "secrets": [{"name": "token"}]}),
        json!({"imagePullSecrets": [{"name": "local"}, {"name": "hub"}, {"name": "new"}, {}], "secrets": [{"name": "token"}]}),
    );
    check("ServiceAccount", json!({}), json!({}), json!({}));
}

#[test]
fn only_a_token_secret_keeps_its_data() {
    let secret = |type_, data| json!({"type": type_, "data": {"token": data}});
    let token = "kubernetes.io/service-account-token";
    check("Secret", json!({"type": token}), secret(token, "member"), secret(token, "member"));
    check("Secret", secret("Opaque", "hub"), secret("Opaque", "member"), secret("Opaque", "hub"));
}

#[test]
fn volumes_stay_bound() {
    let claim = |class| json!({"volumeName": "pv-1", "storageClassName": class});
    check_spec("PersistentVolumeClaim", json!({}), claim("standard"), claim("standard"));
    check_spec("PersistentVolumeClaim", json!({"storageClassName": ""}), claim("standard"), claim(""));
    let volume = json!({"claimRef": {"name": "data", "uid": "1"}});
    check_spec("PersistentVolume", json!({"claimRef": {"name": "data"}}), volume.clone(), volume);
}

#[test]
fn aggregated_rules_belong_to_the_member() {
    let role = |verb| json!({"aggregationRule": {}, "rules": [{"verbs": [verb]}]});
    check("ClusterRole", role("hub"), role("member"), role("member"));
    check("ClusterRole", json!({"rules": []}), role("member"), json!({"rules": []}));
}

#[test]
fn an_injected_ca_bundle_stays_unless_the_manifest_has_one() {
    let hook = |name, bundle| json!({"name": name, "clientConfig": {"caBundle": bundle}});
    for kind in ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"] {
        check(
            kind,
            json!({"webhooks": [{"name": "b", "clientConfig": {}}, hook("a", "hub"), {"name": "c"}]}),
            json!({"webhooks": [hook("a", "member-a"), hook("b", "member-b")]}),
            json!({"webhooks": [hook("b", "member-b"), hook("a", "hub"), {"name": "c"}]}),
        );
    }
    let crd = |config| json!({"conversion": {"strategy": "Webhook", "webhook": {"clientConfig": config}}});
    let injected = crd(json!({"caBundle": "member"}));
    check_spec("CustomResourceDefinition", crd(json!({})), injected.clone(), injected.clone());
    let plain = json!({"conversion": {"strategy": "None"}});
    check_spec("CustomResourceDefinition", plain.clone(), injected, plain);

    let injected = json!({"service": {}, "caBundle": "member"});
    check_spec("APIService", json!({"service": {}}), injected.clone(), injected.clone());
    let unverified = json!({"service": {}, "insecureSkipTLSVerify": true});
    check_spec("APIService", unverified.clone(), injected, unverified);
}
