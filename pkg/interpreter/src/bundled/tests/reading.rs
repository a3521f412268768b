use super::*;

fn template(cpu: &str, secret: &str) -> Value {
    let container = json!({"resources": {"requests": {"cpu": cpu}}, "envFrom": [{"secretRef": {"name": secret}}]});
    json!({"spec": {"containers": [container]}})
}

fn ray(sizes: &[i32]) -> Value {
    let groups: Vec<_> =
        sizes.iter().map(|size| json!({"replicas": size, "template": template("2", "work")})).collect();
    json!({"headGroupSpec": {"template": template("1", "head")}, "workerGroupSpecs": groups})
}

fn flink() -> Value {
    json!({
        "jobManager": {"resource": {"cpu": 2, "memory": "1Gi"}},
        "taskManager": {"resource": {"cpu": 0.5, "memory": "2048m"}},
        "job": {"parallelism": 5},
        "flinkConfiguration": {"taskmanager.numberOfTaskSlots": "2"},
    })
}

fn nested(field: &str) -> Value {
    json!({field: {"spec": {"template": template("1", "a")}}})
}

#[tokio::test]
async fn a_workload_says_how_many_replicas_it_has_and_what_each_needs() {
    let pod = template("1", "a");
    let cpu = json!({"resourceRequest": {"cpu": "1"}});
    for (kind, spec, count, requirements) in [
        ("CloneSet", json!({"replicas": 4, "template": pod}), 4, cpu.clone()),
        ("StatefulSet", json!({"template": pod}), 1, cpu.clone()),
        ("BroadcastJob", json!({"parallelism": 3}), 3, Value::Null),
        ("UnitedDeployment", json!({"replicas": 6, "template": nested("cloneSetTemplate")}), 6, cpu.clone()),
        ("UnitedDeployment", json!({"template": nested("cloneSetTemplate")}), 0, Value::Null),
        ("SidecarSet", pod["spec"].clone(), 0, Value::Null),
        ("Notebook", json!({"template": pod}), 1, cpu),
        ("Workflow", json!({"nodeSelector": {"a": "b"}}), 1, json!({"nodeClaim": {"nodeSelector": {"a": "b"}}})),
        ("RayService", json!({"rayClusterConfig": ray(&[2, 3])}), 6, json!({"resourceRequest": {"cpu": "2"}})),
        ("FlinkDeployment", flink(), 4, json!({"resourceRequest": {"cpu": "2", "memory": "2Gi"}, "namespace": "shop"})),
    ] {
        let replicas = Bundled.replicas(&object(kind, json!({"spec": spec}))).await.unwrap().unwrap();
        assert_eq!((replicas.count, json!(replicas.requirements)), (count, requirements), "{kind}");
    }
}

#[tokio::test]
async fn each_pod_template_is_a_component() {
    let role = json!({"template": template("1", "a")});
    let pair = json!({"replicas": 2, "template": {}});
    let executor = json!({"instances": 2, "cores": 4, "memory": "8g", "gpu": {"name": "a.io/gpu", "quantity": 1}});
    let spark =
        json!({"type": "Scala", "executor": executor, "dynamicAllocation": {"enabled": true, "minExecutors": 3}});
    let python = json!({"type": "Python", "driver": {"memory": "5g"}, "executor": {"memoryOverhead": "512"}});
    for (kind, spec, expected) in [
        ("RayCluster", ray(&[3]), "ray-head×1 cpu=1, worker-1×3 cpu=2"),
        ("RayJob", json!({"rayClusterSpec": {"workerGroupSpecs": [{"groupName": "gpu"}]}}), "gpu×0"),
        ("PyTorchJob", json!({"pytorchReplicaSpecs": {"Master": role, "Worker": pair}}), "master×1 cpu=1, worker×2"),
        ("TFJob", json!({"tfReplicaSpecs": {"Chief": role, "PS": pair}}), "ps×2, chief×1 cpu=1"),
        ("MPIJob", json!({"mpiReplicaSpecs": {"Launcher": role, "Worker": role}}), "Launcher×1 cpu=1, Worker×0 cpu=1"),
        ("Job", json!({"tasks": [{"name": "ps", "replicas": 4, "minAvailable": 3}, pair]}), "ps×3, task-1×2"),
        ("FlinkDeployment", flink(), "jobmanager×1 cpu=2 memory=1Gi, taskmanager×3 cpu=500m memory=2Gi"),
        (
            "FlinkDeployment",
            json!({"taskManager": {"resources": {"requests": {"cpu": "2", "memory": "1Gi"}}}}),
            "jobmanager×1, taskmanager×1 cpu=2 memory=1Gi",
        ),
        ("SparkApplication", python, "driver×1 cpu=1 memory=7Gi, executor×1 cpu=1 memory=1536Mi"),
        ("SparkApplication", spark, "driver×1 cpu=1 memory=1408Mi, executor×3 a.io/gpu=1 cpu=4 memory=9448928051200m"),
    ] {
        let components = Bundled.components(&object(kind, json!({"spec": spec}))).await.unwrap().unwrap();
        let describe = |component: Component| {
            let request = component.replica_requirements.unwrap_or_default().resource_request;
            let amounts: Vec<_> = request.iter().map(|(name, amount)| format!(" {name}={}", amount.0)).collect();
            format!("{}×{}{}", component.name, component.replicas, amounts.concat())
        };
        assert_eq!(components.into_iter().map(describe).collect::<Vec<_>>().join(", "), expected);
    }
}

#[tokio::test]
async fn an_unreadable_size_is_an_error_that_names_its_field() {
    for (kind, path, value) in [
        ("CloneSet", "spec.replicas", json!(-1)),
        ("BroadcastJob", "spec.parallelism", json!("50%")),
        ("FlinkDeployment", "spec.jobManager.resource.cpu", json!(-1)),
        ("FlinkDeployment", "spec.taskManager.resource.memory", json!("plenty")),
    ] {
        let mut object = object(kind, json!({}));
        object.set_at(&split(path), value);
        let error = Bundled.replicas(&object).await.unwrap_err().to_string();
        assert!(error.starts_with(&format!("{path} is invalid")), "{error}");
    }
}

#[tokio::test]
async fn a_share_of_the_replicas_changes_nothing_else() {
    let service = |sizes: &[i32]| json!({"rayClusterConfig": ray(sizes)});
    for (kind, spec, share, expected) in [
        ("CloneSet", json!({"replicas": 9, "paused": true}), 2, json!({"replicas": 2, "paused": true})),
        ("StatefulSet", json!({}), 2, json!({"replicas": 2})),
        ("UnitedDeployment", json!({"replicas": 9}), 2, json!({"replicas": 2})),
        ("UnitedDeployment", json!({}), 0, json!({})),
        ("BroadcastJob", json!({}), 2, json!({"parallelism": 2})),
        ("Workflow", json!({"parallelism": 9}), 2, json!({"parallelism": 2})),
        ("Workflow", json!({"parallelism": 9}), 1, json!({"parallelism": 1})),
        ("Workflow", json!({}), 1, json!({})),
        ("RayService", service(&[6, 2]), 5, service(&[3, 1])),
        ("RayService", service(&[0, 0, 0]), 6, service(&[2, 2, 1])),
        ("RayService", service(&[1, 1, 0]), 2, service(&[1, 0, 0])),
        ("RayService", service(&[4]), 0, service(&[0])),
    ] {
        let revised = Bundled.revise_replicas(&object(kind, json!({"spec": spec})), share).await.unwrap();
        assert_eq!(revised, Some(object(kind, json!({"spec": expected}))));
    }
}

#[tokio::test]
async fn a_member_keeps_its_own_fields_once_it_has_them() {
    for (kind, path) in [
        ("Workflow", "status"),
        ("Workflow", "spec.suspend"),
        ("BroadcastJob", "spec.template.metadata.labels"),
        ("Kustomization", "spec.suspend"),
    ] {
        let bare = object(kind, json!({"spec": {"other": 1}}));
        let mut full = bare.clone();
        full.set_at(&split(path), "kept");
        let mut observed = full.clone();
        observed.set_at(&["spec", "other"], 2);
        assert_eq!(Bundled.retain(&bare, &observed).await.unwrap().as_ref(), Some(&full));
        assert_eq!(Bundled.retain(&full, &bare).await.unwrap(), Some(full));
    }
}

#[tokio::test]
async fn what_an_object_names_is_a_dependency() {
    let pod = json!({"template": template("1", "a")});
    let workflow = json!({
        "serviceAccountName": "default", "executor": {"serviceAccountName": "run"},
        "volumes": [{"secret": {"secretName": "a"}}], "volumeClaimTemplates": [{"metadata": {"name": "work"}}],
    });
    let flux = json!({
        "secretRef": {"name": "login"}, "certSecretRef": {"name": ""}, "verify": {"secretRef": {"name": "sign"}},
        "decryption": {"secretRef": {"name": "sops"}}, "serviceAccountName": "run",
        "valuesFrom": [{"kind": "ConfigMap", "name": "values"}, {"kind": "Node", "name": "other"}],
    });
    for (kinds, spec, expected) in [
        ("CloneSet StatefulSet DaemonSet BroadcastJob", &pod, "Secret/a"),
        ("UnitedDeployment", &json!({"template": nested("deploymentTemplate")}), "Secret/a"),
        ("AdvancedCronJob", &json!({"template": nested("jobTemplate")}), "Secret/a"),
        ("SidecarSet", &pod["template"]["spec"], "Secret/a"),
        ("PyTorchJob", &json!({"pytorchReplicaSpecs": {"Master": pod, "Worker": pod}}), "Secret/a"),
        ("TFJob", &json!({"tfReplicaSpecs": {"PS": pod}}), "Secret/a"),
        ("RayService", &json!({"rayClusterConfig": ray(&[1])}), "Secret/head Secret/work"),
        (
            "RayJob",
            &json!({"rayClusterSpec": ray(&[]), "submitterPodTemplate": pod["template"]}),
            "Secret/a Secret/head",
        ),
        ("Workflow", &workflow, "PersistentVolumeClaim/work Secret/a ServiceAccount/run"),
        ("HelmRepository", &flux, "Secret/login"),
        ("Bucket", &flux, "Secret/login ServiceAccount/run"),
        ("GitRepository", &flux, "Secret/login Secret/sign ServiceAccount/run"),
        ("GitRepository Bucket OCIRepository", &json!({"proxySecretRef": {"name": "via"}}), "Secret/via"),
        ("Bucket HelmRepository", &json!({"certSecretRef": {"name": "tls"}}), "Secret/tls"),
        ("Kustomization HelmRelease", &json!({"kubeConfig": {"configMapRef": {"name": "far"}}}), "ConfigMap/far"),
        ("Kustomization", &json!({"postBuild": {"substituteFrom": flux["valuesFrom"]}}), "ConfigMap/values"),
        ("HelmChart", &flux, "Secret/sign"),
        ("OCIRepository", &flux, "Secret/login Secret/sign ServiceAccount/run"),
        ("Kustomization", &flux, "Secret/sops ServiceAccount/run"),
        ("HelmRelease", &flux, "ConfigMap/values ServiceAccount/run"),
    ] {
        for kind in kinds.split(' ') {
            let found = Bundled.dependencies(&object(kind, json!({"spec": spec}))).await.unwrap().unwrap();
            assert!(found.iter().all(|dependency| dependency.namespace == "shop"));
            let names: Vec<_> = found.iter().map(|found| format!("{}/{}", found.kind, found.name)).collect();
            assert_eq!(names.join(" "), expected, "{kind}");
        }
    }
}

#[tokio::test]
async fn one_field_tells_a_healthy_copy_from_an_unhealthy_one() {
    let holding = |names: &[&str]| Value::from_iter(names.iter().map(|name| json!({"type": name, "status": "True"})));
    let ready = json!({"conditions": holding(&["Ready"])});
    let created = json!({"conditions": holding(&["Created"])});
    let rolled_out = json!({"observedGeneration": 2, "updatedReplicas": 2, "readyReplicas": 2, "availableReplicas": 2});
    let daemons = json!({
        "observedGeneration": 2, "desiredNumberScheduled": 1, "updatedNumberScheduled": 1, "numberAvailable": 1,
    });
    let session = json!({"jobManagerDeploymentStatus": "READY", "lifecycleState": "STABLE"});
    let up = json!({"conditions": holding(&["HeadPodReady", "RayClusterProvisioned"])});
    let flux = "GitRepository Bucket HelmChart HelmRepository OCIRepository Kustomization HelmRelease";
    for (kinds, healthy, path, spoiler) in [
        ("CloneSet StatefulSet UnitedDeployment", &rolled_out, "observedGeneration", json!(1)),
        ("CloneSet StatefulSet UnitedDeployment", &rolled_out, "updatedReplicas", json!(1)),
        ("CloneSet StatefulSet", &rolled_out, "availableReplicas", json!(1)),
        ("UnitedDeployment", &rolled_out, "readyReplicas", json!(1)),
        ("DaemonSet", &daemons, "desiredNumberScheduled", json!(2)),
        ("SidecarSet", &json!({"matchedPods": 0}), "matchedPods", json!(1)),
        ("BroadcastJob", &json!({"desired": 2, "active": 1}), "failed", json!(1)),
        ("Workflow", &json!({"phase": "Running"}), "phase", json!("Error")),
        (flux, &ready, "conditions", holding(&["Stalled"])),
        ("Policy ClusterPolicy", &ready, "ready", json!(false)),
        ("FlinkDeployment", &json!({"jobStatus": {"state": "RUNNING"}}), "jobStatus.state", json!("CREATED")),
        ("RayCluster", &json!({"state": "ready"}), "state", json!("failed")),
        ("RayService", &json!({"serviceStatus": "Running"}), "serviceStatus", json!("Restarting")),
        ("FlinkDeployment", &session, "lifecycleState", json!("UPGRADING")),
        ("SparkApplication", &json!({"applicationState": {"state": ""}}), "applicationState.state", json!("FAILED")),
        ("Job", &json!({"state": {"phase": "Pending"}}), "state.phase", json!("Failed")),
        ("Notebook", &json!({"containerState": {"terminated": {}}}), "containerState.terminated.exitCode", json!(1)),
        ("PyTorchJob TFJob MPIJob", &created, "conditions", holding(&["Created", "Failed"])),
        ("RayCluster", &up, "conditions", holding(&["HeadPodReady", "RayClusterProvisioned", "ReplicaFailure"])),
        (
            "RayJob",
            &json!({"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"}),
            "jobStatus",
            json!("STOPPED"),
        ),
        ("RayService", &ready, "conditions", json!([])),
    ] {
        let mut unhealthy = healthy.clone();
        unhealthy.set_at(&split(path), spoiler);
        for kind in kinds.split(' ') {
            let template = object(kind, json!({"spec": {"replicas": 2}}));
            let items = reports(&template, &[healthy.clone(), unhealthy.clone(), Value::Null]).await;
            let health: Vec<_> = items.iter().filter_map(|item| item.health).collect();
            assert_eq!(health, [Health::Healthy, Health::Unhealthy, Health::Unhealthy], "{kind} {path}");
        }
    }
    let oci = object("HelmRepository", json!({"spec": {"type": "oci"}, "status": {"observedGeneration": -1}}));
    assert_eq!(Bundled.health(&oci).await.unwrap(), Some(Health::Healthy));
}

#[tokio::test]
async fn a_stale_status_or_a_failure_of_the_job_itself_is_unhealthy_and_moves_nothing() {
    let ready = |of_status: i64, of_condition: i64| {
        let condition = json!({"type": "Ready", "status": "True", "observedGeneration": of_condition});
        json!({"observedGeneration": of_status, "conditions": [condition]})
    };
    let flink = |state: &str, field: &str, value: Value| json!({"jobStatus": {"state": state}, field: value});
    let by_ready = "GitRepository Bucket HelmChart HelmRepository OCIRepository Kustomization HelmRelease RayService";
    for (kinds, status) in [
        (by_ready, ready(1, 2)),
        (by_ready, ready(2, 1)),
        ("RayCluster", json!({"state": "ready", "observedGeneration": 1})),
        ("SidecarSet", json!({"observedGeneration": 1})),
        ("FlinkDeployment", flink("RUNNING", "observedGeneration", json!(1))),
        ("FlinkDeployment", flink("RUNNING", "lifecycleState", json!("ROLLED_BACK"))),
        ("FlinkDeployment", flink("FAILED", "error", json!("bad input"))),
        ("FlinkDeployment", flink("CREATED", "error", json!("Back-off: ErrImagePull"))),
        ("RayJob", json!({"jobDeploymentStatus": "Running", "jobStatus": "FAILED"})),
        ("SparkApplication", json!({"applicationState": {"state": "SUBMISSION_FAILED"}})),
        ("Job", json!({"state": {"phase": "Aborted"}})),
    ] {
        for kind in kinds.split(' ') {
            let copy = object(kind, json!({"status": status}));
            assert_eq!(Bundled.health(&copy).await.unwrap(), Some(Health::Unhealthy), "{kind} {status}");
            assert!(!Bundled.allows_failover(&copy), "{kind} {status}");
        }
    }
    assert!(
        Bundled.allows_failover(&object(
            "FlinkDeployment",
            json!({"status": flink("CREATED", "error", json!("no room"))})
        ))
    );
}

#[tokio::test]
async fn a_kruise_workload_is_healthy_once_the_pods_outside_its_partition_are_updated() {
    let status = json!({
        "observedGeneration": 2, "replicas": 4, "updatedReplicas": 1, "readyReplicas": 4, "availableReplicas": 4,
        "desiredNumberScheduled": 4, "updatedNumberScheduled": 1, "numberAvailable": 4, "matchedPods": 4, "updatedPods": 1,
    });
    for (kinds, path) in [
        ("CloneSet SidecarSet", "spec.updateStrategy.partition"),
        ("CloneSet StatefulSet DaemonSet", "spec.updateStrategy.rollingUpdate.partition"),
        ("UnitedDeployment", "spec.updateStrategy.manualUpdate.partitions.east"),
    ] {
        for kind in kinds.split(' ') {
            for (partition, expected) in [(3, Health::Healthy), (2, Health::Unhealthy)] {
                let mut copy = object(kind, json!({"spec": {"replicas": 4}, "status": status}));
                copy.set_at(&split(path), partition);
                assert_eq!(Bundled.health(&copy).await.unwrap(), Some(expected), "{kind} {path}={partition}");
            }
        }
    }
}
