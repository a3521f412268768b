//! The admission webhooks, deployed from `keelson manifests admission`.

use std::{fs, net::TcpListener};

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{Method, Request, header};

use crate::harness::*;

const POLICY_ID: &str = "propagationpolicy.karmada.io/permanent-id";
const PROTECTED: &str = "resourcetemplate.karmada.io/deletion-protected";

/// A free port on a dedicated loopback address, where no outgoing connection can take it before it is used.
pub(crate) fn free_address(host: u8) -> String {
    TcpListener::bind(format!("127.0.0.{host}:0")).unwrap().local_addr().unwrap().to_string()
}

pub(crate) fn serve_at(address: &str) -> String {
    format!("--webhook-bind-address={address}")
}

fn manifests(address: &str) -> Vec<Value> {
    let printed = keelson(&["manifests", "admission", &format!("--url=https://{address}")]);
    printed.succeeds();
    serde_saphyr::from_multiple(&printed.stdout).unwrap()
}

/// The webhooks' CA bundle, if they all have the same one.
fn bundle(hub: &Server, configurations: &[Value]) -> Option<Vec<u8>> {
    let stored: Vec<_> = configurations.iter().map(|it| hub.get(it)).collect();
    let mut bundles =
        stored.iter().flat_map(|it| it["webhooks"].items()).map(|it| it["clientConfig"]["caBundle"].text());
    let first = bundles.next().filter(|first| !first.is_empty())?;
    bundles.all(|other| other == first).then(|| STANDARD.decode(first).unwrap())
}

/// Creates the configurations or applies them again, and waits until both phases answer.
pub(crate) fn deploy(fleet: &Fleet, address: &str) -> Vec<Value> {
    let configurations = manifests(address);
    for it in &configurations {
        assert!(it["webhooks"].items().iter().all(|webhook| webhook["clientConfig"]["caBundle"] == ""));
        let _ = if fleet.hub.has(it) { fleet.hub.patch(it, it.clone()) } else { fleet.hub.create(it) };
    }
    eventually("the bundles are filled in", || bundle(&fleet.hub, &configurations).is_some());
    until_answered(fleet);
    configurations
}

fn until_answered(fleet: &Fleet) {
    let sound = policy_for(&config_map(&fleet.ns, "probe"), json!({}));
    let unsound = sound.with_spec(json!({"placement": {"spreadConstraints": [{"minGroups": 3, "maxGroups": 2}]}}));
    eventually("the webhooks answer", || {
        fleet.hub.preview(&sound).is_ok_and(|stored| stored.label(POLICY_ID).is_string())
            && fleet.hub.preview(&unsound).is_err_and(|refusal| refusal.contains("denied the request"))
    });
}

/// The warnings that a dry run gets, or its refusal.
fn attempt(hub: &Server, method: Method, path: &str, body: Value) -> Result<Vec<String>, String> {
    let format = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
    let request = Request::builder().method(method).uri(format!("{path}?dryRun=All"));
    let request = request.header(header::CONTENT_TYPE, format).body(body.to_string().into_bytes().into()).unwrap();
    block_on(async {
        let client = kube::Client::try_from(hub.cluster.config().clone()).unwrap();
        let (head, body) = client.send(request).await.unwrap().into_parts();
        let warnings = head.headers.get_all(header::WARNING).iter().map(|it| it.to_str().unwrap().to_owned());
        let body = String::from_utf8_lossy(&body.collect_bytes().await.unwrap()).into_owned();
        if head.status.is_success() { Ok(warnings.collect()) } else { Err(body) }
    })
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, String>, words: &str) {
    let refusal = outcome.unwrap_err();
    assert!(refusal.contains(words), "expected {words:?} in {refusal}");
}

#[test]
fn writes_are_defaulted_judged_and_warned_of_and_the_managers_own_never_wait() {
    let fleet = Fleet::exclusive();
    let address = free_address(21);
    let (hub, m1, _, ns) = fleet.parts();
    let policies = format!("/apis/policy.karmada.io/v1alpha1/namespaces/{ns}/propagationpolicies");
    let delete = |name: &str| {
        attempt(hub, Method::DELETE, &format!("/api/v1/namespaces/{ns}/configmaps/{name}"), json!({"dryRun": ["All"]}))
    };
    fleet.restart_manager(&[&serve_at(&address)]);
    let configurations = deploy(&fleet, &address);

    let settings = config_map(ns, "settings");
    let by_kind = json!({"apiVersion": "v1", "kind": "ConfigMap"});
    let stored = hub.preview(&policy(ns, "p", by_kind.clone(), json!({"spreadConstraints": [{"maxGroups": 2}]})));
    let spread = json!({"spreadConstraints": [{"spreadByField": "cluster", "minGroups": 1, "maxGroups": 2}]});
    assert!(stored.unwrap()["spec"].resembles(&json!({"resourceSelectors": [{"namespace": ns}], "placement": spread})));
    let global = hub.preview(&policy("", ns, by_kind.clone(), json!({}))).unwrap();
    assert!(global.label("clusterpropagationpolicy.karmada.io/permanent-id").is_string());
    assert_refused(
        hub.preview(&policy("", ns, by_kind, json!({})).with_spec(json!({"preemption": "Always"}))),
        ".name",
    );

    let kept = hub.create(&policy_for(&settings, on(&["member1"])));
    let edit = |patch| attempt(hub, Method::PATCH, &format!("{policies}/{}", kept.name()), patch);
    assert_refused(edit(json!({"spec": {"schedulerName": "other"}})), "schedulerName");
    assert_refused(edit(json!({}).with_labels(json!({POLICY_ID: "other"}))), POLICY_ID);
    assert_refused(edit(json!({"metadata": {"labels": null}})), POLICY_ID);
    assert_refused(edit(json!({"spec": null})), "spec");
    assert_eq!(edit(json!({"spec": {"priority": 1}})), Ok(Vec::new()));

    let selectors = [("apps/v1beta1", "Deployment"), ("apps/v1", "Deploymnet"), ("apps/v1", "Deployment")]
        .map(|(version, kind)| json!({"apiVersion": version, "kind": kind}));
    let typos = json!({"resourceSelectors": selectors, "placement": on(&["member1", "membr2"])});
    // The warnings about kinds are left out if discovery is slow.
    let warnings = retry(|| match edit(json!({"spec": typos})) {
        Ok(warnings) if warnings.len() == 3 => Ok(warnings),
        other => Err(format!("there are three warnings: {other:?}")),
    });
    for (warning, words) in warnings.iter().zip(["write apiVersion apps/v1", "Deploymnet", "membr2"]) {
        assert!(warning.contains(words), "{warning}");
    }

    let script = |name: &str, source: &str| {
        let target = json!({"apiVersion": format!("{ns}.example.com/v1"), "kind": "Widget"});
        object("config.karmada.io/v1alpha1", "ResourceInterpreterCustomization", "", &format!("{ns}-{name}"))
            .with_spec(json!({"target": target, "customizations": {"retention": {"luaScript": source}}}))
    };
    assert_refused(hub.preview(&script("first", "function Retain(a, b) return")), "line 1");
    hub.create(&script("first", "function Retain(a, b) return a end"));
    assert_refused(hub.preview(&script("second", "function Retain(a, b) return b end")), "already has a script");

    let by_hand = config_map(ns, "by-hand");
    let made = hub.create(&work("member1", ns).with_spec(json!({"workload": {"manifests": [by_hand]}})));
    let id = made.label("work.karmada.io/permanent-id");
    assert!(id.is_string() && made["spec"]["workload"]["manifests"][0].label("work.karmada.io/permanent-id") == id);
    m1.until_present(&by_hand);

    let guarded = hub.create(&config_map(ns, "guarded").with_labels(json!({PROTECTED: "Always"})));
    assert_refused(delete("guarded"), "This resource is protected");

    // A policy created before admission was on has no ID. From here on, no manager answers the webhooks.
    fleet.stop_manager();
    configurations.iter().for_each(|it| hub.delete(it));
    let early = policy_for(&config_map(ns, "early"), on(&["member1"]));
    eventually("the webhooks are gone", || hub.preview(&early).is_ok());
    hub.create(&early);
    configurations.iter().for_each(|it| drop(hub.create(it)));
    eventually("the webhooks fail", || hub.preview(&early).is_err_and(|it| it.contains("failed calling webhook")));
    fleet.restart_manager(&[]);

    hub.until(&early, "has an ID", |it| it.label(POLICY_ID).is_string());
    fleet.create_namespace(&format!("{ns}-new"));
    hub.create(&settings);
    m1.until_present(&settings);
    hub.patch(&settings, edition(2));
    m1.until_like(&settings, edition(2));
    for gone in [&settings, &kept, &made] {
        hub.delete(gone);
        hub.until_gone(gone);
    }
    m1.until_gone(&settings);
    assert_refused(delete("guarded"), "failed calling webhook");
    hub.patch(&guarded, json!({"metadata": {"labels": null}}));
    assert_eq!(delete("guarded"), Ok(Vec::new()));
}

#[test]
fn replicas_share_a_certificate_that_follows_the_configurations_and_is_renewed() {
    let fleet = Fleet::exclusive();
    let [first, second, third] = [22, 23, 24].map(free_address);
    let hub = &fleet.hub;
    let secret = object("v1", "Secret", "karmada-system", "keelson-webhook-cert");
    let foreign = admission("Validating", &job(&fleet.ns, ""), json!({"url": format!("https://{first}/mutate-work")}));
    let foreign = hub.create(&foreign.with_labels(json!({"keelson.dev/admission": "true"})));
    hub.delete(&secret);
    fleet.restart_manager(&[&serve_at(&first)]);
    let mut standby = fleet.another_manager(hub, &[&serve_at(&second), "--enabled-admission=*,-work"]);
    standby.until_ready();

    let configurations = deploy(&fleet, &first);
    let authority = bundle(hub, &configurations);
    let for_first = hub.get(&secret);
    hub.until_warning(&configurations[0], &["/mutate-work", "--enabled-admission"]);
    standby.until_logged("/mutate-work, which is disabled");

    deploy(&fleet, &second);
    assert_eq!(bundle(hub, &configurations), authority);
    assert_ne!(hub.get(&secret)["data"]["tls.crt"], for_first["data"]["tls.crt"]);
    assert!(standby.metrics().sum("admission_requests_total", &[("result", "denied")]) >= Some(1.0));

    let versions = || configurations.iter().chain([&secret]).map(|it| hub.get(it).version()).collect::<Vec<_>>();
    eventually("only the new address is left", || hub.get(&secret)["data"]["hosts"] == STANDARD.encode("127.0.0.23\n"));
    let before = versions();
    assert!(standby.terminate().success());
    fleet.restart_manager(&[&serve_at(&second)]);
    until_answered(&fleet);
    assert_eq!(versions(), before);

    fleet.stop_manager();
    hub.patch(&secret, json!({"metadata": {"labels": null}}));
    let mut blocked = fleet.another_manager(hub, &[&serve_at(&second)]);
    hub.until_warning(&configurations[0], &["keelson-webhook-cert is somebody else's"]);
    let says_why = |(code, text): (u16, String)| code == 503 && text.contains("somebody else's");
    eventually("a replica with no certificate is not ready", || blocked.probe("/readyz").is_some_and(says_why));
    assert!(blocked.terminate().success());
    hub.delete(&secret);
    fleet.restart_manager(&[&serve_at(&second), "--webhook-cert-validity=10s"]);
    let short_lived = hub.get(&secret);
    let before = versions();
    hub.until(&secret, "is renewed", |it| it["data"]["tls.crt"] != short_lived["data"]["tls.crt"]);
    eventually("the new certificate is shown", || {
        fleet.manager().metrics().sum("admission_certificate_ttl_seconds", &[]) > Some(5.0)
    });
    until_answered(&fleet);
    assert_eq!(versions()[..2], before[..2]);

    let folder = tempfile::tempdir().unwrap();
    let mount = || {
        let made = rcgen::generate_simple_self_signed(["127.0.0.24".to_owned()]).unwrap();
        fs::write(folder.path().join("tls.key"), made.signing_key.serialize_pem()).unwrap();
        fs::write(folder.path().join("tls.crt"), made.cert.pem()).unwrap();
        Some(made.cert.pem().into_bytes())
    };
    let mounted = mount();
    fleet.restart_manager(&[&serve_at(&third), &format!("--webhook-cert-dir={}", folder.path().display())]);
    hub.until_warning(&configurations[0], &["not valid for 127.0.0.23"]);
    hub.delete(&secret);
    assert_eq!(bundle(hub, &deploy(&fleet, &third)), mounted);
    let remounted = mount();
    eventually("the bundles follow the files", || bundle(hub, &configurations) == remounted);
    until_answered(&fleet);

    assert!(!hub.has(&secret));
    assert_eq!(hub.get(&foreign).version(), foreign.version());
}

#[test]
fn a_start_outlasts_a_webhook_that_is_down_and_configurations_that_never_come_are_an_error() {
    let fleet = Fleet::exclusive();
    let closed = ClosedPort::new();
    let hub = &fleet.hub;
    let system = format!("{}-system", fleet.ns);
    let in_the_way = admission("Validating", &object("v1", "Namespace", &system, ""), json!({"url": closed.url()}));
    hub.create(&in_the_way);
    eventually("the webhook is in the way", || hub.preview(&namespace(&system)).is_err());
    fleet.stop_manager();

    let flags = [serve_at(&free_address(25)), format!("--system-namespace={system}")];
    let start = |flag: &str| fleet.another_manager(hub, &[&flags[0], &flags[1], flag]);
    let mut impatient = start("--cluster-cache-sync-timeout=1s");
    assert_eq!(impatient.until_exit().code(), Some(1));
    assert!(impatient.log().contains("error: cannot install the namespace"), "{}", impatient.log());

    let mut manager = start("--webhook-configuration-timeout=1h");
    manager.until_logged("failed calling webhook");
    hub.delete(&in_the_way);
    manager.until_ready();
    hub.propagate(&config_map(&fleet.ns, "settings"), on(&["member1"]));
    assert!(manager.terminate().success());

    let mut manager = start("--webhook-configuration-timeout=1s");
    assert_eq!(manager.until_exit().code(), Some(1));
    assert!(manager.log().contains("no webhook configuration has appeared after 1 s"), "{}", manager.log());
}
