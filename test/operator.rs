//! `keelson operator`, with the spare member as its host and with the rights that `keelson manifests operator` prints.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use tempfile::TempDir;

use crate::{
    control_plane::{
        container, everything,
        kubelet::{Process, file_in, report},
        names, secret, workload,
    },
    harness::*,
};

const ENDPOINT: &str = "https://127.0.0.1:1";
/// Long Leases, so that a leader doesn't lose its Lease on a busy machine.
pub(crate) const LONG_LEASES: [&str; 2] = ["--leader-elect-lease-duration=300s", "--leader-elect-renew-deadline=200s"];

/// A running operator. It serves every namespace, so only one test at a time may have one.
pub(crate) struct Operator {
    _process: Process,
    _folder: TempDir,
    _turn: MutexGuard<'static, ()>,
}

impl Operator {
    pub(crate) fn start(host: &Server, ns: &str) -> Self {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let turn = ONE_AT_A_TIME.lock();
        let own_ns = format!("{ns}-operator");
        let printed = keelson(&["manifests", "operator", "--namespace", &own_ns, "--image=example.com/keelson:v1"]);
        let mut objects: Vec<Value> = serde_saphyr::from_multiple(&printed.stdout).unwrap();
        // Each test has a role of its own, which goes when the test does.
        for object in objects.iter_mut().filter(|object| object["kind"].text().starts_with("ClusterRole")) {
            let role = object.get("roleRef").map(|_| json!({"name": own_ns}));
            *object = object.with(json!({"metadata": {"name": own_ns}, "roleRef": role}));
        }
        for object in objects.iter().chain([&namespace(ns)]).filter(|object| !host.has(object)) {
            if object["kind"] == "CustomResourceDefinition" { host.install(object) } else { drop(host.create(object)) }
        }

        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("kubeconfig");
        let mut kubeconfig: Value = serde_saphyr::from_str(&fs::read_to_string(host.kubeconfig()).unwrap()).unwrap();
        kubeconfig["users"][0]["user"]["as"] = json!(format!("system:serviceaccount:{own_ns}:keelson-operator"));
        fs::write(&path, kubeconfig.to_string()).unwrap();
        let deployed = container(objects.last().unwrap());
        let words = deployed["command"].items().iter().chain(deployed["args"].items()).map(Json::text);
        let local =
            ["--kubeconfig", path.to_str().unwrap(), "--metrics-bind-address=0", "--health-probe-bind-address=0"];
        let process =
            Process::spawn(&words.chain(local).chain(LONG_LEASES).collect::<Vec<_>>(), &folder.path().join("log"));
        Self { _process: process, _folder: folder, _turn: turn }
    }
}

fn karmada(ns: &str, name: &str) -> Value {
    object("operator.karmada.io/v1alpha1", "Karmada", ns, name)
}

pub(crate) fn on_etcd(ns: &str, name: &str, endpoint: &str, secret: &str) -> Value {
    let external = json!({"endpoints": [endpoint], "secretRef": {"name": secret, "namespace": ns}});
    karmada(ns, name).with_spec(json!({"components": {"etcd": {"external": external}}}))
}

fn files(names: &[&str], content: &str) -> Value {
    json!({"data": names.iter().map(|name| (*name, BASE64_STANDARD.encode(content))).collect::<Value>()})
}

fn has_flag(workload: &Value, flag: &str) -> bool {
    container(workload)["command"].items().contains(&json!(flag))
}

#[track_caller]
fn until_invalid(host: &Server, instance: &Value, words: &[&str]) {
    assert_eq!(host.until_condition_says(instance, "Ready", "False", words)["reason"], "ValidationError");
    host.until_event(instance, json!({"type": "Warning", "reason": "ValidationError"}), words);
}

#[test]
fn an_external_etcd_is_validated_shared_by_prefix_and_rotated() {
    let fleet = Fleet::shared();
    let host = &fleet.spare;
    let ns = &*fleet.ns;
    let _operator = Operator::start(host, ns);
    let etcd = |patch: Value| json!({"spec": {"components": {"etcd": patch}}});
    let a = on_etcd(ns, "a", ENDPOINT, "any-name");
    let b = on_etcd(ns, "b", "https://localhost:1/", "any-name");
    let server = |name: &str| workload("Deployment", ns, &format!("{name}-karmada-apiserver"));

    host.create(&a.with(etcd(json!({"local": {}}))));
    until_invalid(host, &a, &["spec.components.etcd:", "exclude each other"]);
    host.patch(&a, etcd(json!({"local": null, "external": {"endpoints": []}})));
    until_invalid(host, &a, &["spec.components.etcd.external.endpoints:", "secretRef.name:", "does not exist"]);
    host.patch(&a, etcd(json!({"external": {"endpoints": [ENDPOINT]}})));
    let credentials = host.create(&secret(ns, "any-name").with(files(&["ca.crt", "tls.crt"], "one")));
    until_invalid(host, &a, &["spec.components.etcd.external.secretRef:", "has no tls.key"]);
    assert_eq!(names(&everything(host, ns)), ["any-name"]);

    host.patch(&credentials, files(&["tls.key"], "one"));
    host.until_condition_says(&a, "Ready", "False", &["waiting for a-karmada-apiserver"]);
    let first = host.get(&server("a"));
    assert!(has_flag(&first, &format!("--etcd-servers={ENDPOINT}")) && has_flag(&first, "--etcd-prefix=/registry"));
    assert!(!host.has(&workload("StatefulSet", ns, "a-karmada-etcd")));
    host.patch(&credentials, files(&["tls.key"], "two"));
    host.until(&first, "is rolled", |now| now["spec"]["template"] != first["spec"]["template"]);

    host.create(&b);
    until_invalid(
        host,
        &b,
        &["spec.components.etcd.external.endpoints:", &format!("{ns}/a"), "keelson.dev/etcd-prefix"],
    );
    assert!(!names(&everything(host, ns)).iter().any(|name| name.starts_with("b-")));
    host.patch(&b, json!({}).with_annotations(json!({"keelson.dev/etcd-prefix": "/b"})));
    host.until_condition_says(&b, "Ready", "False", &["waiting for b-karmada-apiserver"]);
    assert!(has_flag(&host.get(&server("b")), "--etcd-prefix=/b"));

    let mut others = everything(host, ns);
    others.retain(|object| !object.name().starts_with("a-"));
    host.delete(&a);
    host.until_gone(&a);
    assert_eq!(everything(host, ns), others);
    host.patch(&b, json!({"metadata": {"annotations": null}}));
    until_invalid(host, &b, &["spec.components.etcd:", "under /b", "left behind"]);
    host.delete(&b);
    host.until_gone(&b);
    assert_eq!(names(&everything(host, ns)), ["any-name"]);
}

#[test]
fn an_instance_is_repaired_upgraded_and_renewed_unless_it_is_suspended() {
    let fleet = Fleet::shared();
    let host = &fleet.spare;
    let ns = &*fleet.ns;
    let _operator = Operator::start(host, ns);
    let claim = json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    let written = karmada(ns, "karmada-demo").with_spec(json!({
        "hostCluster": {"networking": {"dnsDomain": "example.test"}},
        "crdTarball": {"httpSource": {"url": "https://example.test/crds.tar.gz"}, "crdDownloadPolicy": "Always"},
        "components": {
            "etcd": {"local": {"imageTag": "3", "replicas": 1, "volumeData": {"volumeClaim": claim}}},
            "karmadaAPIServer": {
                "serviceType": "NodePort",
                "certSANs": ["hub.example.test"],
                "resources": {"requests": {"cpu": "0.5"}},
                "sidecarContainers": [{"name": "Not a name", "image": "kms"}],
                "podDisruptionBudgetConfig": {"minAvailable": "50%"},
            },
            "karmadaControllerManager": {"imageRepository": "docker.io/karmada/karmada-controller-manager", "imageTag": "v0"},
            "karmadaSearch": {"replicas": 2, "tolerations": [{"operator": "Exists"}], "extraArgs": {"v": "2"}},
        },
    }));
    let demo = host.create(&written);
    assert_eq!(demo["spec"], written["spec"]);
    until_invalid(host, &demo, &["spec.components.karmadaAPIServer:", "containers[1].name"]);
    assert_eq!(names(&everything(host, ns)), [""; 0]);
    let component = |name: &str, patch: Value| json!({"spec": {"components": {name: patch}}});
    host.patch(&demo, component("karmadaAPIServer", json!({"sidecarContainers": null})));
    host.until_condition_says(&demo, "Ready", "False", &["waiting for karmada-demo-etcd: 0 of 1"]);
    host.until_condition_says(&demo, "Supported", "False", &["karmadaSearch", "crdTarball", "imageRepository"]);
    host.until_warning(&demo, &["spec.components.karmadaSearch"]);
    let status = json!({"observedGeneration": 2, "secretRef": {"name": "karmada-demo-admin-config"}});
    host.until_like(&demo, json!({"metadata": {"finalizers": ["operator.karmada.io/finalizer"]}, "status": status}));

    // This instance's objects would have the same names as the first one's.
    let twin = host.create(&karmada(ns, "karmada-demo-kube"));
    until_invalid(host, &twin, &["metadata.name:", "karmada-demo-kube-controller-manager"]);
    // This instance would use the same keys in the same etcd as the first one.
    let etcd_sharer =
        host.create(&on_etcd(ns, "lodger", "https://karmada-demo-etcd-client:2379", "karmada-demo-etcd-client-cert"));
    until_invalid(host, &etcd_sharer, &["external.endpoints:", &format!("{ns}/karmada-demo already keeps")]);
    for instance in [&twin, &etcd_sharer] {
        host.delete(instance);
        host.until_gone(instance);
    }

    let (server, manager) = ["apiserver", "controller-manager"]
        .map(|end| workload("Deployment", ns, &format!("karmada-demo-{end}")))
        .into();
    assert_eq!(container(&host.get(&manager))["image"], "example.com/keelson:v1");
    report(host, &host.get(&workload("StatefulSet", ns, "karmada-demo-etcd")), true);
    let started = host.until_like(&server, json!({"spec": {"paused": null}}));
    let budget = host.get(&object("policy/v1", "PodDisruptionBudget", ns, server.name()));
    host.delete(&budget);
    host.patch(&manager, replicas(5));
    host.until_like(&manager, replicas(1));
    host.until_like(&budget, json!({"spec": {"minAvailable": "50%"}}));

    let (roots, serving) =
        ["cert", "apiserver-cert"].map(|end| host.get(&secret(ns, &format!("karmada-demo-{end}")))).into();
    host.patch(&demo, json!({"spec": {"customCertificate": {"leafCertValidityDays": 2}}}));
    host.until(&server, "is rolled", |now| now["spec"]["template"] != started["spec"]["template"]);
    assert_ne!(file_in(&host.get(&serving), "tls.crt"), file_in(&serving, "tls.crt"));
    assert_eq!(host.get(&roots)["data"], roots["data"]);

    host.until_like(&demo, json!({"status": {"observedGeneration": 3}}));
    let upgrade = component("karmadaControllerManager", json!({"imageRepository": null, "imageTag": "v2"}));
    host.patch(&demo, upgrade.with_spec(json!({"suspend": true})));
    let bare = host.create(&karmada(ns, "bare"));
    host.until_condition_says(&bare, "Ready", "False", &["waiting for bare-karmada-etcd"]);
    assert_eq!(container(&host.get(&manager))["image"], "example.com/keelson:v1");

    // On emptyDir, an outdated pod goes only if it has no data yet.
    let set = host.get(&workload("StatefulSet", ns, "bare-karmada-etcd"));
    let pods = [(0, Some("node")), (1, Some("node")), (2, None)];
    let [crashed, unreported, unscheduled] = pods.map(|(index, node)| {
        let labels = set["spec"]["selector"]["matchLabels"].with(json!({"controller-revision-hash": "old"}));
        let pod = object("v1", "Pod", ns, &format!("bare-karmada-etcd-{index}")).with_labels(labels);
        host.create(&pod.with_spec(json!({"nodeName": node, "containers": [{"name": "etcd", "image": "etcd"}]})))
    });
    let state = json!({"name": "etcd", "state": {"waiting": {}}, "lastState": {"terminated": {"exitCode": 1}}});
    host.patch_status(&crashed, json!({"containerStatuses": [state]}));
    host.patch_status(&set, json!({"updateRevision": "new"}));
    host.until_gone(&unscheduled);
    for pod in [&crashed, &unreported] {
        assert_eq!(host.get(pod)["metadata"]["deletionTimestamp"], Value::Null, "{}", pod.name());
        // With no kubelet to confirm a deletion, only a pod that has ended goes at once.
        host.patch_status(pod, json!({"phase": "Failed"}));
        host.delete(pod);
    }

    host.patch(&demo, json!({"spec": {"suspend": false}}));
    host.until(&manager, "is upgraded", |now| container(now)["image"] == "example.com/keelson:v2");

    host.patch(&demo, json!({}).with_annotations(json!({"keelson.dev/keep-data": "true"})));
    for instance in [&demo, &bare] {
        host.delete(instance);
        host.until_gone(instance);
    }
    assert_eq!(names(&everything(host, ns)), [roots.name()]);

    // Deleting a new, invalid instance of the same name must not delete the data that was kept.
    let successor = host.create(&karmada(ns, "karmada-demo"));
    until_invalid(host, &successor, &["left behind"]);
    host.delete(&successor);
    host.until_gone(&successor);
    // The same holds for an instance that has the operator's finalizer but no status yet.
    let unjudged = json!({"metadata": {"finalizers": ["operator.karmada.io/finalizer"]}, "spec": {"suspend": true}});
    let made: Timestamp = roots["metadata"]["creationTimestamp"].text().parse().unwrap();
    eventually("a later second has come", || Timestamp::now().as_second() > made.as_second());
    let successor = host.create(&karmada(ns, "karmada-demo").with(unjudged));
    host.delete(&successor);
    host.until_gone(&successor);
    assert_eq!(names(&everything(host, ns)), [roots.name()]);
}

#[test]
fn an_instance_is_installed_in_the_host_that_its_secret_leads_to_and_stays_there() {
    let fleet = Fleet::shared();
    let (remote, home, ns) = (&fleet.m2, &fleet.spare, &*fleet.ns);
    let _operator = Operator::start(home, ns);
    let stored = std::fs::read_to_string(remote.kubeconfig()).unwrap();
    let with_file = stored.replace("token", "tokenFile");
    let secret =
        home.create(&object("v1", "Secret", ns, "remote").with(json!({"stringData": {"kubeconfig": with_file}})));
    let demo =
        home.create(&karmada(ns, "karmada-far").with_spec(json!({"hostCluster": {"secretRef": {"name": "remote"}}})));
    until_invalid(home, &demo, &["spec.hostCluster.secretRef", "tokenFile", "name no file"]);

    home.patch(&secret, json!({"stringData": {"kubeconfig": stored}}));
    let etcd = object("apps/v1", "StatefulSet", ns, "karmada-far-etcd");
    remote.until_present(&etcd);
    home.until_like(&demo, json!({"status": {"secretRef": {"name": "karmada-far-admin-config"}}}));
    assert!(home.has(&object("v1", "Secret", ns, "karmada-far-admin-config")) && !home.has(&etcd));

    home.patch(&demo, json!({"spec": {"hostCluster": null}}));
    until_invalid(home, &demo, &["can't move"]);
    home.delete(&demo);
    home.until_gone(&demo);
    remote.until_gone(&etcd);
}
