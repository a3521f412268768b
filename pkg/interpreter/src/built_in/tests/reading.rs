//! Replicas, health, reflection and dependencies.

use super::*;

fn requirements(pod: Value) -> Value {
    json!(replicas::read(&object("Pod", json!({"spec": pod}))).unwrap().unwrap().requirements)
}

#[test]
fn workloads_say_how_many_pods_they_run() {
    for (kind, spec, count, revised) in [
        ("Deployment", json!({"replicas": 3}), Some(3), Some(json!({"replicas": 2}))),
        ("StatefulSet", json!({"replicas": 0}), Some(0), Some(json!({"replicas": 2}))),
        ("ReplicaSet", json!({}), Some(1), Some(json!({"replicas": 2}))),
        ("Job", json!({"parallelism": 5}), Some(5), Some(json!({"parallelism": 2}))),
        (
            "Job",
            json!({"parallelism": 5, "completions": 4}),
            Some(4),
            Some(json!({"parallelism": 2, "completions": 4})),
        ),
        ("Pod", json!({}), Some(1), None),
        ("DaemonSet", json!({}), None, None),
        ("CronJob", json!({}), None, None),
    ] {
        let workload = object(kind, json!({"spec": spec}));
        assert_eq!(replicas::read(&workload).unwrap().map(|replicas| replicas.count), count, "{kind}");
        assert_eq!(replicas::revise(&workload, 2).map(|revised| revised["spec"].clone()), revised, "{kind}");
    }
}

#[test]
fn a_bad_count_or_quantity_names_its_field() {
    let error = |spec| replicas::read(&object("Deployment", json!({"spec": spec}))).unwrap_err().to_string();
    for replicas in [json!(-1), json!("3"), json!(1.5), json!(1i64 << 31)] {
        assert!(error(json!({"replicas": replicas})).starts_with("spec.replicas is invalid"));
    }
    let containers = json!([{"resources": {"limits": {"cpu": "1e999999999"}}}]);
    assert!(error(json!({"template": {"spec": {"containers": containers}}})).starts_with("resources.limits.cpu is"));
}

#[test]
fn requests_are_counted_as_karmada_counts_them() {
    let pod = json!({
        "containers": [
            {"resources": {"requests": {"cpu": "100m", "memory": "512Mi"}, "limits": {"cpu": 2, "nvidia.com/gpu": 1}}},
            {"resources": {"limits": {"cpu": "0.4", "memory": "512Mi", "hugepages-2Mi": "4Mi", "odd": "1"}}},
        ],
        "initContainers": [
            {"resources": {"requests": {"cpu": "900m", "memory": "1Mi", "ephemeral-storage": "1M"}}},
            {"restartPolicy": "Always", "resources": {"requests": {"cpu": "200m"}}},
        ],
        "overhead": {"cpu": "100m"},
        "priorityClassName": "high",
    });
    let request = json!({"cpu": "1", "memory": "1Gi", "ephemeral-storage": "1000000", "hugepages-2Mi": "4Mi", "nvidia.com/gpu": "1"});
    assert_eq!(requirements(pod), json!({"resourceRequest": request}));
    assert_eq!(requirements(json!({"containers": [{"resources": {"requests": {"cpu": "0"}}}]})), Value::Null);
}

#[test]
fn the_node_claim_holds_only_hard_constraints() {
    let terms = json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": "gpu", "operator": "Exists"}]}]});
    let tolerations = json!([{"key": "spot", "operator": "Exists", "tolerationSeconds": 0}]);
    let affinity = json!({"nodeAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": terms,
        "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1}],
    }});
    assert_eq!(
        requirements(json!({"nodeSelector": {"os": "linux"}, "tolerations": tolerations, "affinity": affinity})),
        json!({"nodeClaim": {"nodeSelector": {"os": "linux"}, "tolerations": tolerations, "hardNodeAffinity": terms}}),
    );
}

#[test]
fn health_follows_each_kinds_own_signs() {
    let rollout = |seen, updated, available| {
        json!({
            "observedGeneration": seen, "updatedReplicas": updated, "availableReplicas": available,
            "desiredNumberScheduled": 3, "updatedNumberScheduled": updated, "numberAvailable": available,
        })
    };
    let rolling = || vec![rollout(1, 3, 3), rollout(2, 2, 3), rollout(2, 3, 2), json!({})];
    let address = |entry| json!({"loadBalancer": {"ingress": [entry]}});
    let holding = |name| json!({"ready": 0, "conditions": [{"type": name, "status": "True"}]});
    let running = |ready| json!({"phase": "Running", "conditions": [{"type": "Ready", "status": ready}]});
    for (kind, healthy, unhealthy) in [
        ("Deployment", vec![rollout(2, 3, 3), rollout(2, 3, 4)], rolling()),
        ("StatefulSet", vec![rollout(2, 3, 3)], rolling()),
        ("DaemonSet", vec![rollout(2, 3, 3)], rolling()),
        ("ReplicaSet", vec![rollout(2, 0, 3)], vec![rollout(1, 0, 3), rollout(2, 0, 2)]),
        (
            "Pod",
            vec![running("True"), json!({"phase": "Succeeded"})],
            vec![running("False"), json!({"phase": "Failed"})],
        ),
        ("Service", vec![address(json!({"ip": "192.0.2.1"}))], vec![address(json!({}))]),
        ("Ingress", vec![address(json!({"hostname": "a.example"}))], vec![json!({})]),
        ("PersistentVolumeClaim", vec![json!({"phase": "Bound"})], vec![json!({"phase": "Lost"})]),
        (
            "PodDisruptionBudget",
            vec![json!({"observedGeneration": 2, "currentHealthy": 1})],
            vec![json!({"observedGeneration": 2, "desiredHealthy": 1}), json!({"observedGeneration": 1}), json!({})],
        ),
        (
            "Job",
            vec![json!({}), json!({"active": 1, "ready": 1}), holding("Complete")],
            vec![holding("Failed"), holding("FailureTarget"), json!({"active": 1, "ready": 0})],
        ),
        ("PersistentVolume", vec![json!({"phase": "Available"})], vec![json!({"phase": "Failed"})]),
        ("CustomResourceDefinition", vec![holding("Established")], vec![holding("NamesAccepted")]),
        ("APIService", vec![holding("Available")], vec![json!({})]),
    ] {
        let health = |status| {
            is_healthy(&object(kind, json!({"spec": {"replicas": 3, "type": "LoadBalancer"}, "status": status})))
        };
        healthy.iter().for_each(|status| assert_eq!(health(status), Some(true), "{kind} {status}"));
        unhealthy.iter().for_each(|status| assert_eq!(health(status), Some(false), "{kind} {status}"));
    }
    assert_eq!(is_healthy(&object("Service", json!({}))), Some(true));
}

#[test]
fn pods_that_the_update_strategy_holds_back_need_only_be_available() {
    let partition = json!({"updateStrategy": {"rollingUpdate": {"partition": 2}}});
    let on_delete = json!({"updateStrategy": {"type": "OnDelete"}});
    for (kind, spec, updated, available, expected) in [
        ("StatefulSet", &partition, 1, 3, true),
        ("StatefulSet", &partition, 0, 3, false),
        ("StatefulSet", &partition, 1, 2, false),
        ("StatefulSet", &on_delete, 0, 3, true),
        ("DaemonSet", &on_delete, 0, 3, true),
        ("DaemonSet", &on_delete, 0, 2, false),
        ("Deployment", &json!({"paused": true}), 0, 3, true),
    ] {
        let status = json!({
            "observedGeneration": 2, "replicas": 3, "updatedReplicas": updated, "availableReplicas": available,
            "desiredNumberScheduled": 3, "updatedNumberScheduled": updated, "numberAvailable": available,
        });
        let mut copy = object(kind, json!({"spec": spec, "status": status}));
        copy.set_at(&["spec", "replicas"], 3);
        assert_eq!(is_healthy(&copy), Some(expected), "{kind} {spec} {status}");
        let item = report(&copy, status);
        assert_eq!(keelson_core::status::is_rolled_out(&item), expected, "{kind} {spec}");
    }
}

#[test]
fn only_a_copy_that_has_stopped_serving_is_failed_over() {
    let standing_in = json!({"observedGeneration": 2, "replicas": 2, "updatedReplicas": 1, "availableReplicas": 1});
    let ready = json!([{"type": "Ready", "status": "True"}]);
    for (kind, status, expected) in [
        ("Deployment", json!({"observedGeneration": 2, "replicas": 1, "updatedReplicas": 1}), true),
        ("Deployment", standing_in, false),
        ("Pod", json!({"observedGeneration": 1, "phase": "Running", "conditions": ready}), false),
        ("Job", json!({"conditions": [{"type": "Failed", "status": "True"}]}), false),
    ] {
        let copy = object(kind, json!({"status": status}));
        assert_eq!((is_healthy(&copy), BuiltIn.allows_failover(&copy)), (Some(false), expected), "{kind} {status}");
    }
}

#[test]
fn a_deployment_is_reflected_under_karmadas_names_and_without_timestamps() {
    let status = json!({
        "observedGeneration": 1, "replicas": 3, "readyReplicas": 2, "collisionCount": 1,
        "conditions": [{"type": "Available", "status": "True", "reason": "Up", "lastUpdateTime": NOW}],
    });
    let reflected = json!({
        "generation": 2, "resourceTemplateGeneration": 2, "observedGeneration": 1, "specReplicas": 3,
        "replicas": 3, "readyReplicas": 2, "conditions": [{"type": "Available", "status": "True", "reason": "Up"}],
    });
    assert_eq!(
        reflect(&object("Deployment", json!({"spec": {"replicas": 3}, "status": status}))),
        Some(Some(reflected))
    );
}

#[test]
fn a_service_with_no_load_balancer_reflects_nothing() {
    assert_eq!(reflect(&object("Service", json!({"status": {"loadBalancer": {}}}))), Some(None));
}

#[test]
fn only_a_job_finishes() {
    let status = |name, status| json!({"conditions": [{"type": name, "status": status}]});
    let job = Gvk::new("batch/v1", "Job");
    assert!(has_finished(&job, &status("Complete", "True")) && has_finished(&job, &status("Failed", "True")));
    assert!(!has_finished(&job, &status("Failed", "False")) && !has_finished(&job, &status("FailureTarget", "True")));
    assert!(!has_finished(&Gvk::new("example.com/v1", "Job"), &status("Complete", "True")));
}

fn needs(kind: &str, spec: Value) -> Vec<String> {
    let dependencies = dependencies(&object(kind, json!({"spec": spec}))).unwrap();
    dependencies.iter().map(|dependency| format!("{} {}", dependency.kind, dependency.name)).collect()
}

#[test]
fn pods_depend_once_on_everything_that_they_name() {
    let pod = json!({
        "serviceAccountName": "robot",
        "imagePullSecrets": [{"name": "pull"}, {}],
        "initContainers": [{"envFrom": [{"configMapRef": {"name": "env"}}, {"secretRef": {"name": "pull"}}]}],
        "containers": [{"env": [{"value": "1"}, {"valueFrom": {"secretKeyRef": {"name": "key"}}}]}],
        "volumes": [
            {"persistentVolumeClaim": {"claimName": "data"}},
            {"projected": {"sources": [{"configMap": {"name": "ca"}}, {"secret": {"name": "tls"}}]}},
        ],
    });
    let expected = [
        "ConfigMap ca",
        "ConfigMap env",
        "PersistentVolumeClaim data",
        "Secret key",
        "Secret pull",
        "Secret tls",
        "ServiceAccount robot",
    ];
    assert_eq!(needs("Pod", pod.clone()), expected);
    assert_eq!(needs("DaemonSet", json!({"template": {"spec": pod}})), expected);
    assert_eq!(needs("CronJob", json!({"jobTemplate": {"spec": {"template": {"spec": pod}}}})), expected);
}

#[test]
fn what_a_member_makes_for_itself_is_no_dependency() {
    let volumes = json!([{"persistentVolumeClaim": {"claimName": "data"}}, {"configMap": {"name": "data"}}]);
    let spec = json!({
        "volumeClaimTemplates": [{"metadata": {"name": "data"}}],
        "template": {"spec": {"serviceAccountName": "default", "volumes": volumes}},
    });
    assert_eq!(needs("StatefulSet", spec), ["ConfigMap data"]);
}

#[test]
fn an_ingress_needs_its_certificates_and_an_import_its_derived_service() {
    assert_eq!(needs("Ingress", json!({"tls": [{"secretName": "tls"}, {"hosts": ["a.example"]}]})), ["Secret tls"]);
    assert_eq!(needs("ServiceImport", json!({})), ["Service derived-web", "EndpointSlice "]);
    let slices = dependencies(&object("ServiceImport", json!({}))).unwrap().remove(1);
    assert_eq!(json!(slices.label_selector), json!({"matchLabels": {"kubernetes.io/service-name": "derived-web"}}));
}
