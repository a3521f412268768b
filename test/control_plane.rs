//! `keelson init` and `keelson deinit`, with the spare member as the host.

pub(crate) mod kubelet;

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use k8s_openapi::api::certificates::v1::CertificateSigningRequest;
use keelson_runtime::{
    Key,
    api::{self, Api},
    client::{Connection, Fence},
    kubeconfig,
};

use self::kubelet::{Kubelet, Process, file_in, report};
use crate::{
    harness::*,
    operator::{LONG_LEASES, Operator, on_etcd},
};

/// The hub's own ClusterIPs are loopback addresses too.
const LOOPBACK_SUBNET: &str = "--karmada-apiserver-extra-args=--service-cluster-ip-range=127.96.0.0/16";

pub(crate) fn workload(kind: &str, ns: &str, name: &str) -> Value {
    object("apps/v1", kind, ns, name)
}

pub(crate) fn secret(ns: &str, name: &str) -> Value {
    object("v1", "Secret", ns, name)
}

pub(crate) fn container(workload: &Value) -> &Value {
    &workload["spec"]["template"]["spec"]["containers"][0]
}

/// The objects in a namespace, of every kind that an installer makes.
pub(crate) fn everything(host: &Server, ns: &str) -> Vec<Value> {
    let core = ["Secret", "Service", "PersistentVolumeClaim", "Pod"].map(|kind| object("v1", kind, ns, ""));
    let apps = ["Deployment", "StatefulSet"].map(|kind| workload(kind, ns, ""));
    let kinds = core.into_iter().chain(apps).chain([object("policy/v1", "PodDisruptionBudget", ns, "")]);
    kinds.flat_map(|like| host.list(&like, "").into_iter().map(move |item| like.with(item))).collect()
}

pub(crate) fn names(objects: &[Value]) -> Vec<&str> {
    objects.iter().map(Json::name).collect()
}

/// All that can be read in an object, with a Secret's files and their certificates decoded.
fn plain_text(object: &Value) -> String {
    let files = object["data"].as_object().into_iter().flatten().map(|(name, _)| file_in(object, name));
    let decoded = files.map(|file| {
        let der = keelson_core::cluster::registration::x509::from_pem(file.as_bytes()).concat();
        file + &String::from_utf8_lossy(&der)
    });
    decoded.chain([object.to_string()]).collect()
}

/// One namespace of the host, and a folder for the kubeconfig.
struct Installation<'a> {
    host: &'a Server,
    ns: &'a str,
    folder: tempfile::TempDir,
}

impl<'a> Installation<'a> {
    fn new(fleet: &'a Fleet) -> Self {
        Self { host: &fleet.spare, ns: &fleet.ns, folder: tempfile::tempdir().unwrap() }
    }

    fn words<'b>(&'b self, command: &'b str, flags: &[&'b str]) -> Vec<&'b str> {
        let folder = self.folder.path().to_str().unwrap();
        [&[command, "--kubeconfig", self.host.kubeconfig(), "-n", self.ns, "-d", folder], flags].concat()
    }

    /// Runs `keelson init`. No pod becomes ready in this host, so the command writes everything and then times out.
    fn init(&self, flags: &[&str]) -> Outcome {
        keelson(&self.words("init", &[&["--port=0", "--wait-component-ready-timeout=1"], flags].concat()))
    }

    fn deinit(&self, flags: &[&str]) -> Outcome {
        keelson(&self.words("deinit", flags))
    }

    fn kubeconfig(&self) -> String {
        self.folder.path().join("karmada-apiserver.config").to_str().unwrap().into()
    }
}

#[track_caller]
fn assert_fails(outcome: &Outcome, words: &[&str]) {
    let last = outcome.stderr.lines().last().unwrap_or_default();
    assert!(outcome.code == Some(1) && words.iter().all(|word| last.contains(word)), "{words:?} in {outcome:?}");
}

#[test]
fn a_dry_run_needs_no_cluster_follows_the_namespace_and_prints_no_key() {
    let printed = keelson(&["init", "--dry-run", "--namespace=team-a", "--etcd-replicas=3"]);
    printed.succeeds();
    let objects: Vec<Value> = serde_saphyr::from_multiple(&printed.stdout).unwrap();
    let text: String = objects.iter().map(plain_text).collect();
    assert!(!text.contains("karmada-system") && !text.contains("PRIVATE KEY"));
    for expected in [
        "server: https://karmada-apiserver.team-a.svc.cluster.local:5443",
        "https://karmada-webhook.team-a.svc.cluster.local:8443/mutate-propagationpolicy",
        "karmada-etcd-2=https://karmada-etcd-2.karmada-etcd.team-a.svc.cluster.local:2380",
    ] {
        assert!(text.contains(expected), "{expected}");
    }
    assert_eq!(text.matches("--leader-elect-resource-namespace=team-a").count(), 2);

    // The hub's own `default` is for users.
    assert!(keelson(&["init", "--dry-run", "-n", "default"]).stdout.contains("--system-namespace=keelson-system"));
}

#[test]
fn extra_arguments_may_not_move_the_data() {
    let refuses =
        |flags: &[&str], words: &str| assert_fails(&keelson(&[&["init", "--dry-run"], flags].concat()), &[words]);
    refuses(&["--etcd-extra-args=--data-dir=/var/lib/etcd/other"], "--etcd-data");
    refuses(&["--karmada-apiserver-extra-args=--etcd-servers=https://a"], "--external-etcd-servers");
    refuses(&["--karmada-apiserver-extra-args=--etcd-prefix="], "--etcd-prefix");
    let external = ["--external-etcd-servers=https://a:2379", "--external-etcd-key-prefix=/a"];
    refuses(&[external[0], external[1], "--karmada-apiserver-extra-args=--etcd-prefix=/b"], "differs");
}

#[test]
fn init_resumes_and_upgrades_and_deinit_takes_only_what_init_made() {
    let fleet = Fleet::shared();
    let installation = Installation::new(&fleet);
    let host = installation.host;
    let ns = installation.ns;
    let etcd = workload("StatefulSet", ns, "karmada-etcd");
    let server = workload("Deployment", ns, "karmada-apiserver");
    let claimed = ["--etcd-storage-mode=PVC", "--karmada-apiserver-replicas=2"];
    let stalls = |flags: &[&str], step: &str| {
        let outcome = installation.init(&[&claimed, flags].concat());
        assert_fails(&outcome, &["still waiting for", step, "resume"]);
        outcome
    };

    host.create(&namespace(ns));
    let foreign = host.create(&secret(ns, "karmada-admin-config"));
    assert_fails(&installation.init(&claimed), &["karmada-admin-config exists and is not this control plane's"]);
    assert_eq!(names(&everything(host, ns)), [foreign.name()]);
    host.delete(&foreign);

    stalls(&[], "karmada-etcd");
    let first = everything(host, ns);
    assert_eq!(host.get(&server)["spec"]["paused"], true);
    assert_eq!(fs::metadata(installation.kubeconfig()).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!first.iter().any(|object| plain_text(object).contains("karmada-system")));
    assert!(!stalls(&[], "karmada-etcd").stderr.contains("wrote"));
    assert_eq!(everything(host, ns), first);

    // An upgrade, once etcd is up, to fewer replicas.
    report(host, &host.get(&etcd), true);
    stalls(&["--kube-image-tag=v9", "--karmada-apiserver-replicas=1"], "karmada-apiserver");
    let upgraded = host.get(&server);
    assert_eq!(container(&upgraded)["image"], "registry.k8s.io/kube-apiserver:v9");
    assert!(upgraded["spec"]["paused"].is_null());
    assert_eq!(host.get(&workload("Deployment", ns, "karmada-kube-controller-manager"))["spec"]["paused"], true);
    assert!(!host.has(&object("policy/v1", "PodDisruptionBudget", ns, server.name())));
    let secrets = |objects: &[Value]| objects.iter().filter(|it| it["kind"] == "Secret").cloned().collect::<Vec<_>>();
    assert_eq!(secrets(&everything(host, ns)), secrets(&first));
    assert_fails(&installation.init(&[]), &["volume claims", "left behind", "host path"]);

    // Create the claim that the StatefulSet's controller would, and a user's own copies of that claim and of a Secret.
    let template = &host.get(&etcd)["spec"]["volumeClaimTemplates"][0];
    let claim = object("v1", "PersistentVolumeClaim", ns, "etcd-data-karmada-etcd-0");
    for claim in [&claim, &object("v1", "PersistentVolumeClaim", ns, "clone")] {
        host.create(&claim.with_spec(template["spec"].clone()).with_labels(template["metadata"]["labels"].clone()));
    }
    let roots = host.get(&secret(ns, "karmada-cert"));
    host.create(&secret(ns, "backup").with_labels(roots["metadata"]["labels"].clone()));
    let before = everything(host, ns);
    assert_fails(&installation.deinit(&[]), &["nothing was removed"]);
    assert!(installation.deinit(&["--dry-run"]).stdout.contains(&format!("Deployment {ns}/karmada-apiserver")));
    assert_eq!(everything(host, ns), before);

    installation.deinit(&["--force"]).succeeds();
    assert_eq!(names(&everything(host, ns)), ["backup", "karmada-cert", "clone", claim.name()]);
    assert!(!Path::new(&installation.kubeconfig()).exists());
    stalls(&[], "karmada-etcd");
    assert_eq!(host.get(&roots)["data"], roots["data"]);

    host.delete(&roots);
    assert_fails(&installation.init(&claimed), &["karmada-cert is gone"]);
    installation.deinit(&["--force", "--purge-namespace"]).succeeds();
    assert_eq!(names(&everything(host, ns)), ["backup", "clone"]);
    assert!(host.get(&namespace(ns)).is_alive());
}

#[test]
fn a_host_path_keeps_to_its_node_and_a_purge_erases_it_there() {
    // The fleet is exclusive because the test's node would add to the spare's capacity.
    let fleet = Fleet::exclusive();
    let installation = Installation::new(&fleet);
    let host = installation.host;
    let ns = installation.ns;
    let node = |name: &str| object("v1", "Node", "", &format!("{ns}-{name}"));
    host.create(&node("a").with_spec(json!({"taints": [{"key": "busy", "effect": "NoSchedule"}]})));
    let chosen = host.create(&node("b"));
    host.patch_status(&node("a"), json!({"addresses": [{"type": "InternalIP", "address": "127.0.0.7"}]}));

    assert_fails(&installation.init(&["--etcd-replicas=3"]), &["3 members need a node each", "1 can"]);
    assert_fails(&installation.init(&[]), &["still waiting"]);
    assert!(fs::read_to_string(installation.kubeconfig()).unwrap().contains("server: https://127.0.0.7:"));
    let etcd = host.get(&workload("StatefulSet", ns, "karmada-etcd"));
    assert!(etcd["spec"]["template"]["spec"]["affinity"]["nodeAffinity"].to_string().contains(chosen.name()));
    assert_fails(&installation.init(&["--etcd-node-selector-labels=disk=ssd"]), &[chosen.name(), "lacks the labels"]);

    host.create(&node("0"));
    host.patch_status(&node("0"), json!({"addresses": [{"type": "InternalIP", "address": "127.0.0.8"}]}));
    assert_fails(&installation.init(&[]), &["still waiting"]);
    assert!(fs::read_to_string(installation.kubeconfig()).unwrap().contains("server: https://127.0.0.7:"));

    // No etcd may start while a pod that erases its data could still run.
    let purge = || installation.deinit(&["--force", "--purge-namespace", "--timeout=1"]);
    assert_fails(&purge(), &["to be erased", "--keep-host-paths"]);
    assert_fails(&installation.init(&[]), &["karmada-etcd-erase-0", "could still erase"]);
    let stale = host.get(&object("v1", "Pod", ns, "karmada-etcd-erase-0"));
    assert!(!stale.is_alive() && !host.has(&etcd));
    host.call(Method::DELETE, &format!("{}?gracePeriodSeconds=0", path_of(&stale)), None);
    assert_fails(&installation.init(&[]), &["karmada-etcd"]);
    let kept = installation.deinit(&["--force", "--purge-data", "--keep-host-paths"]);
    assert!(kept.stdout.contains("To be kept:\n  the hub's data") && everything(host, ns).is_empty(), "{kept:?}");

    host.delete(&node("0"));
    assert_fails(&installation.init(&[]), &["still waiting"]);
    assert_fails(&purge(), &["to be erased"]);
    let eraser = host.get(&object("v1", "Pod", ns, "karmada-etcd-erase-0"));
    assert_eq!(eraser["spec"]["nodeName"], chosen.name());
    let folder = eraser["spec"]["containers"][0]["command"][3].text();
    assert!(container(&etcd)["command"].items().contains(&json!(format!("--data-dir={folder}"))));
    host.patch_status(&eraser, json!({"phase": "Succeeded"}));
    installation.deinit(&["--force", "--purge-namespace"]).succeeds();
    assert!(everything(host, ns).is_empty() && !host.get(&namespace(ns)).is_alive());
}

#[test]
fn the_rendered_commands_make_a_working_hub_and_the_operator_makes_another_on_its_etcd() {
    let fleet = Fleet::shared();
    let installation = Installation::new(&fleet);
    let host = installation.host;
    let ns = installation.ns;
    let mut kubelet = Kubelet::new(host, ns);
    let [manager, controllers] = ["controller-manager", "kube-controller-manager"]
        .map(|name| format!("--karmada-{name}-extra-args={}", LONG_LEASES.join(",")));
    let flags =
        ["--service-type=LoadBalancer", "--etcd-storage-mode=emptyDir", LOOPBACK_SUBNET, &manager, &controllers];
    let mut init = Process::spawn(
        &[&["keelson"][..], &installation.words("init", &flags)].concat(),
        &installation.folder.path().join("log"),
    );
    kubelet.run_until("init ends", || init.status().is_some());
    assert!(init.status().unwrap().success());

    let path = installation.kubeconfig();
    let config = block_on(kubeconfig::read(Some(Path::new(&path)), None)).unwrap();
    let hub = block_on(async { Connection::new(&config, None, Fence::open()) }).unwrap();
    let read = |path: &str| {
        let body = block_on(api::get(&hub, path, "application/json")).unwrap();
        serde_json::from_slice::<Value>(&body).unwrap()
    };
    let leases = format!("/apis/coordination.k8s.io/v1/namespaces/{ns}/leases");
    eventually("every component holds its Lease in the namespace", || read(&leases)["items"].items().len() == 3);
    let webhooks = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    for path in ["/api/v1/namespaces", "/api/v1/secrets", "/api/v1/services", webhooks] {
        assert!(!read(path).to_string().contains("karmada-system"), "{path}");
    }

    // Check that admission answers, and that bootstrap tokens and approved certificate requests are signed.
    let policies = Api::of::<keelson_api::policy::PropagationPolicy>(&hub);
    let admitted = block_on(policies.create("default", &policy_for(&config_map("default", "a"), on(&["a"])))).unwrap();
    assert!(admitted.parse::<Value>().unwrap().label(keelson_api::keys::label::POLICY_ID).is_string());
    let token = keelson(&["token", "create", "--kubeconfig", &path]);
    assert_eq!((token.code, &*token.stderr), (Some(0), ""));
    let request = rcgen::CertificateParams::default().serialize_request(&rcgen::KeyPair::generate().unwrap()).unwrap();
    let request = object("certificates.k8s.io/v1", "CertificateSigningRequest", "", "a").with_spec(json!({
        "request": BASE64_STANDARD.encode(request.pem().unwrap()),
        "signerName": "kubernetes.io/kube-apiserver-client",
        "usages": ["client auth"],
    }));
    let requests = Api::of::<CertificateSigningRequest>(&hub);
    let key = Key::new("", "a");
    block_on(requests.create("", &request)).unwrap();
    let approval = kube::api::Patch::Merge(json!({"status": {"conditions": [{"type": "Approved", "status": "True"}]}}));
    let typed = block_on(async { kube::Api::<CertificateSigningRequest>::all(hub.client()) });
    block_on(typed.patch_approval("a", &Default::default(), &approval)).unwrap();
    let status = || block_on(requests.get(&key)).unwrap().unwrap().parse::<Value>().unwrap()["status"].take();
    eventually("the request is signed", || status()["certificate"].is_string());

    let configured = read(webhooks)["items"].take();
    let again = keelson(&installation.words("init", &flags));
    assert!(again.code == Some(0) && !again.stderr.contains("wrote"), "{again:?}");
    assert_eq!(read(webhooks)["items"], configured);

    let _operator = Operator::start(host, ns);
    let address = host.get(&object("v1", "Service", ns, "karmada-etcd-client"))["spec"]["clusterIP"].take();
    let second = on_etcd(ns, "second", &format!("https://{}:2379", address.text()), "karmada-etcd-client-cert")
        .with_annotations(json!({"keelson.dev/etcd-prefix": "/second"}))
        .with_spec(json!({"components": {
            "karmadaAPIServer": {"serviceSubnet": "127.96.0.0/16"},
            "kubeControllerManager": {"extraArgs": {"leader-elect": "false"}},
            "karmadaControllerManager": {"extraArgs": {"leader-elect": "false"}},
        }}));
    host.create(&second);
    kubelet.run_until("the second hub is ready", || host.get(&second).condition("Ready")["status"] == "True");
    assert!(host.get(&second)["status"]["kubernetesVersion"].text().starts_with("v1."));
    assert_fails(&installation.deinit(&["--force", "--purge-namespace"]), &["also holds second"]);
    host.delete(&second);
    host.until_gone(&second);
    assert_eq!(read("/apis/policy.karmada.io/v1alpha1/propagationpolicies")["items"].items().len(), 1);

    installation.deinit(&["--force"]).succeeds();
    assert_eq!(names(&everything(host, ns)), [""; 0]);
}
