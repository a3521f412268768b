//! `keelson token`, `register` and `unregister`, the approver, and an agent with the identity that they give it.

use std::{collections::BTreeSet, fs, path::Path};

use base64::prelude::{BASE64_STANDARD, Engine};
use http::Request;
use keelson_runtime::{
    client::{Connection, Fence},
    kubeconfig,
};
use kube::Config;
use rcgen::{CertificateParams, DistinguishedName, DnType, KeyPair};
use tempfile::TempDir;

use crate::harness::*;

const FILE: &str = "hub.kubeconfig";
const AGENT: &str = "system:karmada:agent:member3";
const AGENTS: &str = "system:karmada:agents";
const REQUESTS: &str = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
const CLUSTERS: &str = "/apis/cluster.karmada.io/v1alpha1/clusters";

/// What `keelson token create` prints.
#[derive(Clone)]
struct JoinToken {
    endpoint: String,
    token: String,
    pin: String,
}

impl JoinToken {
    fn new(hub: &Server) -> Self {
        let printed = keelson(&["token", "create", "--print-register-command", "--kubeconfig", hub.kubeconfig()]);
        assert_eq!((printed.code, &*printed.stderr), (Some(0), ""));
        let words: Vec<_> = printed.stdout.split_whitespace().collect();
        let ["keelson", "register", endpoint, "--token", token, "--discovery-token-ca-cert-hash", pin] = words[..]
        else {
            panic!("{printed:?}")
        };
        Self { endpoint: endpoint.into(), token: token.into(), pin: pin.into() }
    }

    #[track_caller]
    fn register(&self, member: &Server, flags: &[&str]) -> Outcome {
        let Self { endpoint, token, pin } = self;
        let args = ["register", endpoint, "--token", token, "--discovery-token-ca-cert-hash", pin];
        keelson(&[&args[..], &["--kubeconfig", member.kubeconfig()], flags].concat())
    }

    fn bearer(&self, hub: &Server) -> Config {
        let mut config = hub.cluster.config().clone();
        config.auth_info.token = Some(self.token.as_str().into());
        config
    }
}

/// `member3`, registered until this is dropped.
pub(crate) struct Registration<'a> {
    fleet: &'a Exclusive,
    join_token: JoinToken,
    identity: Config,
    folder: TempDir,
}

impl<'a> Registration<'a> {
    pub(crate) fn new(fleet: &'a Exclusive, flags: &[&str]) -> Self {
        fleet.until_namespaces_settle(&fleet.hub);
        let join_token = JoinToken::new(&fleet.hub);
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(FILE);
        join_token
            .register(&fleet.spare, &[&["--write-kubeconfig", path.to_str().unwrap()], flags].concat())
            .succeeds();
        Self { fleet, join_token, identity: read(&path), folder }
    }

    /// Runs the agent with the arguments of its Deployment, as a kubelet would.
    pub(crate) fn start_agent(&self, flags: &[&str]) -> Manager {
        let spare = &self.fleet.spare;
        let file = self.folder.path().join(FILE);
        let stored = spare.get(&agent_deployment());
        let own = stored["spec"]["template"]["spec"]["containers"][0]["args"].items().iter().map(Json::text);
        let mounts = ["--karmada-kubeconfig", file.to_str().unwrap(), "--kubeconfig", spare.kubeconfig()];
        let flags: Vec<_> = own.chain(mounts).chain(flags.iter().copied()).collect();
        let mut agent = Manager::agent(&flags, self.folder.path());
        agent.until_ready();
        self.fleet.hub.until_condition(&cluster("member3"), "Ready", "True");
        agent
    }

    /// To the hub, with the agent's certificate.
    pub(crate) fn connection(&self) -> Connection {
        block_on(async { Connection::new(&self.identity, None, Fence::open()).unwrap() })
    }

    fn unregister(&self, flags: &[&str]) -> Outcome {
        let hub = self.fleet.hub.kubeconfig();
        let member = self.fleet.spare.kubeconfig();
        keelson(&[&["unregister", "member3", "--karmada-config", hub, "--cluster-kubeconfig", member], flags].concat())
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        self.unregister(&["--wait=1s", "--force"]);
    }
}

fn read(path: &Path) -> Config {
    block_on(kubeconfig::read(Some(path), None)).unwrap()
}

/// Sends a request as `who`, and returns the response's status and body. A patch is a merge patch.
fn ask(who: &Config, method: &str, path: &str, body: &Value) -> (u16, Value) {
    let format = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
    let request = Request::builder().method(method).uri(path).header("content-type", format);
    let request = request.body(if body.is_null() { Vec::new() } else { body.to_string().into() }).unwrap();
    match block_on(async { keelson_runtime::client::connect(who).unwrap().request(request).await }) {
        Ok(answer) => (200, answer),
        Err(kube::Error::Api(status)) => (status.code, Value::Null),
        Err(error) => panic!("{method} {path}: {error}"),
    }
}

fn request_certificate(who: &Config, user: &str, groups: &[&str]) -> (u16, Value) {
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    // rcgen keeps one value for each type, so a second organisation is added under the raw OID.
    let types = [DnType::OrganizationName, DnType::CustomDnType(vec![2, 5, 4, 10])];
    types.into_iter().zip(groups).for_each(|(kind, &group)| params.distinguished_name.push(kind, group));
    params.distinguished_name.push(DnType::CommonName, user);
    let request = params.serialize_request(&KeyPair::generate().unwrap()).unwrap().pem().unwrap();
    let spec = json!({
        "request": BASE64_STANDARD.encode(request),
        "signerName": "kubernetes.io/kube-apiserver-client",
        "usages": ["digital signature", "key encipherment", "client auth"],
    });
    ask(who, "POST", REQUESTS, &json!({"metadata": {"generateName": "test-"}, "spec": spec}))
}

fn agent_deployment() -> Value {
    object("apps/v1", "Deployment", "karmada-system", "karmada-agent")
}

fn kubeconfig_secret() -> Value {
    object("v1", "Secret", "karmada-system", "karmada-kubeconfig")
}

#[test]
fn a_registered_agent_does_its_work_and_can_reach_nothing_else() {
    let fleet = Fleet::exclusive();
    let hub = &fleet.hub;
    let spare = &fleet.spare;
    let ns = &fleet.ns;
    let registration = Registration::new(&fleet, &["--cluster-region=north"]);
    let agent = &registration.identity;
    let token = &registration.join_token.bearer(hub);
    assert!(hub.get(&cluster("member3")).resembles(&json!({"spec": {"syncMode": "Pull", "region": "north"}})));

    let works = "/apis/work.karmada.io/v1alpha1";
    let secrets = "/api/v1/namespaces/karmada-cluster/secrets";
    let nothing = Value::Null;
    let new = json!({"metadata": {"name": "new"}});
    let forbidden = [
        (agent, "GET", format!("{works}/namespaces/karmada-es-member1/works"), &nothing),
        (agent, "GET", format!("{works}/works"), &nothing),
        (agent, "GET", format!("{CLUSTERS}/member1"), &nothing),
        (agent, "GET", CLUSTERS.into(), &nothing),
        (agent, "GET", format!("{secrets}/member1"), &nothing),
        (agent, "GET", secrets.into(), &nothing),
        (agent, "GET", "/apis/coordination.k8s.io/v1/namespaces/karmada-cluster/leases/member1".into(), &nothing),
        (agent, "GET", REQUESTS.into(), &nothing),
        (agent, "POST", secrets.into(), &new),
        (agent, "POST", CLUSTERS.into(), &new),
        (agent, "PATCH", format!("{CLUSTERS}/member3"), &json!({"spec": {"syncMode": "Push"}})),
        (token, "GET", REQUESTS.into(), &nothing),
        (token, "GET", format!("{CLUSTERS}/member3"), &nothing),
        (token, "POST", "/apis/rbac.authorization.k8s.io/v1/clusterroles".into(), &new),
    ];
    for (who, method, path, body) in forbidden {
        assert_eq!(ask(who, method, &path, body).0, 403, "{method} {path}");
    }

    let mut process = registration.start_agent(&[]);
    let web = deployment(ns, "web", 2);
    hub.propagate(&web, on(&["member3"]));
    spare.patch_status(&web, json!({"replicas": 2, "readyReplicas": 2}));
    hub.until_like(&web, json!({"status": {"readyReplicas": 2}}));
    hub.until_like(&lease("karmada-cluster", "member3"), json!({"spec": {"holderIdentity": "member3"}}));
    let credentials = object("v1", "Secret", "karmada-cluster", "member3");
    hub.until(&credentials, "holds the member's token", |secret| secret["data"]["token"].is_string());
    assert!(!process.log().contains("forbidden"), "{}", process.log());

    registration.unregister(&[]).succeeds();
    assert!(process.terminate().success());
    assert!(!spare.has(&web) && !spare.has(&agent_deployment()) && !spare.has(&kubeconfig_secret()));
    hub.until_gone(&cluster_role("system:karmada:member3:agent"));
    eventually("the agent has no rights", || ask(agent, "GET", &format!("{secrets}/member3"), &nothing).0 == 403);
}

#[test]
fn only_the_holder_of_a_name_gets_its_identity() {
    let fleet = Fleet::exclusive();
    let hub = &fleet.hub;
    let spare = &fleet.spare;
    let registration = Registration::new(&fleet, &[]);
    let join_token = &registration.join_token;
    let first = spare.get(&kubeconfig_secret());

    join_token.register(&fleet.m2, &["--cluster-name=member3"]).fails_with(1, &["belongs to a different cluster"]);
    join_token.register(spare, &["--cluster-name=member1"]).fails_with(1, &["belongs to a different cluster"]);
    join_token.register(spare, &["--cluster-name=alias"]).fails_with(1, &["under another name"]);
    assert!(!fleet.m2.has(&kubeconfig_secret()) && !hub.has(&cluster("alias")));
    let again = join_token.register(spare, &["--wait=1ms"]);
    assert!(again.stdout.contains("had already") && again.stderr.contains("has not reported yet"), "{again:?}");
    assert_eq!(spare.get(&first).version(), first.version());
    spare.delete(&first);
    join_token.register(spare, &["--wait=0"]).succeeds();
    assert!(spare.get(&first)["data"].is_object() && spare.get(&first)["data"] != first["data"]);

    let agent = &registration.identity;
    let token = &join_token.bearer(hub);
    let (_, unrelated) = request_certificate(hub.cluster.config(), "alice", &["developers"]);
    let refused: [(_, _, &[&str], _); 5] = [
        (agent, "system:karmada:agent:member1", &[AGENTS], "only that agent itself"),
        (agent, AGENT, &[AGENTS, "operators"], "subject must be exactly"),
        (token, "admin", &["developers"], "subject must be exactly"),
        (token, AGENT, &[AGENTS], "does not describe the cluster"),
        (token, "system:karmada:agent:rbac-generator", &[AGENTS], "is reserved"),
    ];
    for (who, user, groups, reason) in refused {
        hub.until_condition_says(&request_certificate(who, user, groups).1, "Denied", "True", &[reason]);
    }
    // The API server refuses this request before the manager sees it.
    assert_eq!(request_certificate(agent, AGENT, &[AGENTS, "system:masters"]).0, 403);
    hub.until_condition(&request_certificate(agent, AGENT, &[AGENTS]).1, "Approved", "True");
    assert_eq!(hub.get(&unrelated)["status"], json!({}));
}

#[test]
fn a_wrong_hash_or_token_registers_nothing() {
    let fleet = Fleet::exclusive();
    let hub = &fleet.hub;
    let spare = &fleet.spare;
    let good = JoinToken::new(&fleet.hub);
    let (id, secret) = good.token.split_once('.').unwrap();
    let cases = [
        (JoinToken { pin: format!("sha256:{}", "0".repeat(64)), ..good.clone() }, "30s", "does not match --discovery"),
        (JoinToken { token: format!("{id}.{}", "0".repeat(16)), ..good.clone() }, "30s", "does not match the token"),
        (JoinToken { token: format!("000000.{secret}"), ..good.clone() }, "3s", "knows no token"),
        (JoinToken { token: format!("{id}-{secret}"), ..good.clone() }, "30s", "cannot use --token"),
    ];
    for (join_token, timeout, fault) in cases {
        let outcome = join_token.register(spare, &["--discovery-timeout", timeout]);
        outcome.fails_with(1, &[fault]);
        assert!(!outcome.stderr.contains(secret));
    }
    assert!(good.register(spare, &["--dry-run"]).stdout.contains("would create Deployment"));
    assert!(!hub.has(&cluster("member3")) && !spare.has(&kubeconfig_secret()));

    let token = |args: &[&str]| keelson(&[&["token"], args, &["--kubeconfig", hub.kubeconfig()]].concat());
    let listed = token(&["list"]).stdout;
    assert!(listed.contains(id) && !listed.contains(secret), "{listed}");
    token(&["delete", &good.token]).succeeds();
    token(&["delete", id]).fails_with(1, &["no token"]);
}

#[test]
fn an_agent_renews_its_certificate_and_carries_on_with_the_new_one() {
    let fleet = Fleet::exclusive();
    let hub = &fleet.hub;
    let spare = &fleet.spare;
    let ns = &fleet.ns;
    let registration = Registration::new(&fleet, &["--cert-expiration-seconds=600"]);
    let first = spare.get(&kubeconfig_secret());
    // The API server notes on each request which certificate was shown with it.
    let certificates_shown = || -> BTreeSet<String> {
        let all = hub.list(&object("certificates.k8s.io/v1", "CertificateSigningRequest", "", ""), "");
        let renewals =
            all.iter().filter(|it| it["spec"]["username"] == AGENT && it["spec"]["expirationSeconds"] == 600);
        renewals.map(|it| it["spec"]["extra"]["authentication.kubernetes.io/credential-id"].to_string()).collect()
    };
    let always_due = ["--cert-rotation-remaining-time-threshold=0.9", "--cert-rotation-checking-interval=1s"];
    let mut agent = registration.start_agent(&always_due);
    eventually("the agent has used three certificates", || certificates_shown().len() >= 3);
    assert!(spare.get(&first)["data"] != first["data"]);
    hub.propagate(&config_map(ns, "after-renewal"), on(&["member3"]));
    let left = agent.metrics().sum("agent_certificate_ttl_seconds", &[]);
    assert!(left.is_some_and(|seconds| seconds > 0.0 && seconds <= 600.0), "{left:?}");
    assert!(agent.terminate().success());

    // An agent that starts with an expired certificate in its file falls back on the one in its Secret.
    let mut expired = CertificateParams::default();
    let key = KeyPair::generate().unwrap();
    expired.distinguished_name.push(DnType::CommonName, AGENT);
    expired.not_after = rcgen::date_time_ymd(2000, 1, 1);
    let file = registration.folder.path().join(FILE);
    let user = json!({
        "client-certificate-data": BASE64_STANDARD.encode(expired.self_signed(&key).unwrap().pem()),
        "client-key-data": BASE64_STANDARD.encode(key.serialize_pem()),
    });
    let current: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    fs::write(&file, current.with(json!({"users": [{"name": "member3", "user": user}]})).to_string()).unwrap();
    let mut agent = registration.start_agent(&[]);
    hub.propagate(&config_map(ns, "after-restart"), on(&["member3"]));
    assert!(agent.terminate().success());
}

#[test]
fn a_registered_cluster_is_created_with_its_labels_and_taints() {
    let fleet = Fleet::exclusive();
    let _registration = Registration::new(&fleet, &["--labels=ring=edge", "--taints=onboarding=yes:NoSchedule"]);
    let created = fleet.hub.get(&cluster("member3"));
    assert_eq!(created.label("ring"), "edge");
    let taint = json!({"key": "onboarding", "value": "yes", "effect": "NoSchedule"});
    assert!(created["spec"]["taints"].items().iter().any(|it| it.resembles(&taint)), "{created}");
}
