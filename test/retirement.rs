//! `keelson retire`. `member2` is used as a hub that Karmada set up.

use std::{io, net::Ipv4Addr, sync::Arc, thread};

use axum::body::{Body, to_bytes};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{Method, Request, Response, header};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::MicroTime, jiff::Timestamp};
use rustls::{ServerConfig, pki_types::PrivateKeyDer};
use tokio::{net::TcpListener, task::JoinSet};
use tokio_rustls::TlsAcceptor;
use tokio_util::task::AbortOnDropHandle;

use crate::harness::*;

const CLUSTERS: &str = "clusters.cluster.karmada.io";
const BINDINGS: &str = "resourcebindings.work.karmada.io";
const TEMPORARY_VERSION: &str = "v0retiring";

/// Karmada's conversion webhook and aggregated API server on one port. It converts bindings, and serves the Clusters
/// that `storage` has in `version`.
struct FakeKarmada {
    port: u16,
    bundle: String,
    _task: AbortOnDropHandle<io::Result<()>>,
}

impl FakeKarmada {
    async fn serve(storage: &Server, version: &'static str) -> Self {
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is the provider that kube uses")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = ServerConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions().unwrap();
        let tls = tls.with_no_client_auth().with_single_cert(vec![identity.cert.der().clone()], key).unwrap();
        let tls = TlsAcceptor::from(Arc::new(tls));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let storage = storage.cluster.config().clone();
        let storage = kube::Client::try_from(storage).unwrap();
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                let handshake = tls.accept(listener.accept().await?.0);
                let storage = storage.clone();
                connections.spawn(async move {
                    let service = service_fn(|request| Self::answer(request, storage.clone(), version));
                    anyhow::Ok(http1::Builder::new().serve_connection(TokioIo::new(handshake.await?), service).await?)
                });
            }
        });
        Self { port, bundle: BASE64_STANDARD.encode(identity.cert.pem()), _task: AbortOnDropHandle::new(task) }
    }

    async fn answer(
        request: Request<Incoming>,
        storage: kube::Client,
        version: &str,
    ) -> anyhow::Result<Response<Body>> {
        let (head, body) = request.into_parts();
        if head.uri.path() == "/convert" {
            let review: Value = serde_json::from_slice(&to_bytes(Body::new(body), usize::MAX).await?)?;
            let request = &review["request"];
            let version = json!({"apiVersion": review["request"]["desiredAPIVersion"]});
            let objects: Vec<_> = request["objects"].items().iter().map(|it| it.with(version.clone())).collect();
            let response = json!({"uid": request["uid"], "result": {"status": "Success"}, "convertedObjects": objects});
            let review = review.with(json!({"request": null, "response": response})).to_string();
            return Ok(Response::builder().header(header::CONTENT_TYPE, "application/json").body(review.into())?);
        }
        if head.method != Method::GET || !head.uri.path().starts_with("/apis/cluster.karmada.io") {
            return Ok(Response::builder().status(404).body(Body::empty())?);
        }
        let accept = head.headers.get(header::ACCEPT).cloned().unwrap_or(header::HeaderValue::from_static("*/*"));
        let path = head.uri.to_string().replace("v1alpha1", version);
        let answer = storage.send(Request::get(&path).header(header::ACCEPT, accept).body(Vec::new().into())?).await?;
        if path.contains("watch=") || !path.contains(TEMPORARY_VERSION) {
            return Ok(answer.map(Body::new));
        }
        let (mut head, body) = answer.into_parts();
        head.headers.remove(header::CONTENT_LENGTH);
        let text = String::from_utf8(to_bytes(Body::new(body), usize::MAX).await?.into())?;
        Ok(Response::from_parts(head, text.replace(TEMPORARY_VERSION, "v1alpha1").into()))
    }

    /// Makes `hub` send its requests for Clusters to this server.
    fn register(&self, hub: &Server, ns: &str) -> Value {
        let address = json!({"type": "ExternalName", "externalName": "127.0.0.1"});
        hub.create(&object("v1", "Service", ns, "aggregated").with_spec(address));
        hub.create(&object("apiregistration.k8s.io/v1", "APIService", "", "v1alpha1.cluster.karmada.io").with_spec(json!({
            "group": "cluster.karmada.io", "version": "v1alpha1", "groupPriorityMinimum": 2000, "versionPriority": 10,
            "insecureSkipTLSVerify": true, "service": {"namespace": ns, "name": "aggregated", "port": self.port},
        })))
    }
}

fn owned_by(object: Value, cluster: &Value) -> Value {
    let owner = json!({
        "apiVersion": cluster["apiVersion"], "kind": "Cluster", "name": cluster.name(), "uid": cluster.uid(),
        "controller": true, "blockOwnerDeletion": true,
    });
    object.with(json!({"metadata": {"ownerReferences": [owner]}}))
}

fn configuration(webhook_type: &str, hooks: &[&str], url: &str) -> Value {
    let one = admission(webhook_type, &job("nowhere", ""), json!({"url": url}));
    let webhooks: Vec<_> = hooks.iter().map(|name| one["webhooks"][0].with(json!({"name": name}))).collect();
    one.with(json!({"metadata": {"name": format!("{}-config", webhook_type.to_lowercase())}, "webhooks": webhooks}))
}

/// A binding that is stored in the older version, under a CRD that has moved on.
fn store_old_binding(hub: &Server, ns: &str, fake_karmada: &FakeKarmada) -> Value {
    let old = object("work.karmada.io/v1alpha1", "ResourceBinding", ns, "old").with_spec(json!({"replicas": 3}));
    let client =
        json!({"url": format!("https://127.0.0.1:{}/convert", fake_karmada.port), "caBundle": fake_karmada.bundle});
    let webhook = json!({"clientConfig": client, "conversionReviewVersions": ["v1"]});
    let definition = crd_of(&old).with_spec(json!({"conversion": {"strategy": "Webhook", "webhook": webhook}}));
    hub.install(&definition);
    hub.create(&old);
    let first = &definition["spec"]["versions"][0];
    let versions = [first.with(json!({"storage": false})), first.with(json!({"name": "v1alpha2"}))];
    hub.patch(&definition, json!({"spec": {"versions": versions}}));
    hub.until_present(&old.with(json!({"apiVersion": "work.karmada.io/v1alpha2"})))
}

/// A hub answers 503 for a moment after it has stored an APIService as Available.
#[track_caller]
fn until_clusters_are_served(hub: &Server) {
    eventually("Clusters are served", || hub.try_call(Method::GET, &collection_of(&cluster(""))).is_ok());
}

#[test]
fn a_retirement_that_is_cut_short_after_every_write_loses_nothing() {
    let fleet = Fleet::exclusive();
    let (storage, _, hub, ns) = fleet.parts();
    keelson(&["retire", "--kubeconfig", hub.kubeconfig()]).fails_with(1, &["serves no Clusters"]);

    let fake_karmada = block_on(FakeKarmada::serve(storage, "v1alpha1"));
    let binding = store_old_binding(hub, ns, &fake_karmada);
    let url = format!("https://127.0.0.1:{}/admit", fake_karmada.port);
    let mutating = hub.create(&configuration("Mutating", &["work.karmada.io"], &url));
    let validating = hub.create(&configuration("Validating", &["config.karmada.io", "own.example.com"], &url));
    hub.until_condition(&fake_karmada.register(hub, ns), "Available", "True");

    let original = storage.patch(&cluster("member1"), json!({"metadata": {"labels": {"tier": "gold"}}}));
    until_clusters_are_served(hub);
    hub.until_present(&original);
    let secret = object("v1", "Secret", ns, "member1").with(json!({"stringData": {"token": "hush"}}));
    let dependents = [secret, cluster_role(ns)].map(|it| hub.create(&owned_by(it, &original)));

    let interceptor = WriteInterceptor::default();
    let relay = Relay::to(hub, &interceptor);
    let retire = |flags: &[&str]| keelson(&[&["retire", "--kubeconfig", relay.kubeconfig()], flags].concat());
    let rehearsal = retire(&["--dry-run"]);
    rehearsal.succeeds();
    assert!(rehearsal.stdout.contains(&format!("the Secret {ns}/member1")), "{rehearsal:?}");
    assert_eq!(interceptor.writes(), [""; 0]);

    let home = namespace("karmada-cluster");
    if !hub.has(&home) {
        hub.create(&home);
    }
    let path = hub.kubeconfig();
    let heartbeat = lease(home.name(), ns).with_spec(json!({"holderIdentity": "agent", "leaseDurationSeconds": 30}));
    hub.create(&heartbeat);
    thread::scope(|scope| {
        let run = scope.spawn(|| keelson(&["retire", "--kubeconfig", path, "--only=aggregated-apiserver"]));
        eventually("the run ends", || {
            hub.patch(&heartbeat, json!({"spec": {"renewTime": MicroTime(Timestamp::now())}}));
            run.is_finished()
        });
        let outcome = run.join().unwrap();
        assert!(outcome.code == Some(1) && outcome.stderr.contains("and every agent"), "{outcome:?}");
    });
    hub.delete(&heartbeat);
    let group = || hub.call(Method::GET, "/apis/cluster.karmada.io", None);
    eventually("discovery lists the temporary version", || group()["versions"].items().len() == 2);
    assert_eq!(group()["preferredVersion"]["version"], "v1alpha1");

    let mut cuts = 0;
    loop {
        // Nothing shows in which version a binding is stored, so a resumed run stores it again.
        let is_repeat = interceptor.writes().last().is_some_and(|write| write.ends_with("/resourcebindings/old"));
        interceptor.arm(1 + usize::from(is_repeat), WriteFault::LoseResponse);
        let outcome = retire(&[]);
        assert!(!format!("{outcome:?}").contains(&BASE64_STANDARD.encode("hush")));
        let served = hub.get(&original);
        assert!(served["spec"] == original["spec"] && served.condition("Ready")["status"] == "True", "{served}");
        for owners in dependents.iter().map(|it| hub.get(it)["metadata"]["ownerReferences"].clone()) {
            assert!(owners.items().iter().all(|owner| owner["uid"] == served.uid()), "{outcome:?}");
        }
        if interceptor.writes().is_empty() {
            outcome.succeeds();
            break;
        }
        cuts += 1;
        assert!(outcome.code == Some(1) && cuts < 40, "{outcome:?} {:?}", interceptor.writes());
    }
    assert!(cuts >= 14, "only {cuts} writes");
    drop(fake_karmada);

    let moved = hub.get(&original);
    assert_ne!(moved.uid(), original.uid());
    for field in ["labels", "annotations", "finalizers"] {
        assert_eq!(moved["metadata"][field], original["metadata"][field]);
    }
    for before in &dependents {
        let after = hub.get(before);
        assert_eq!((after.uid(), &after["data"]), (before.uid(), &before["data"]));
        assert_eq!(after["metadata"]["ownerReferences"], owned_by(json!({}), &moved)["metadata"]["ownerReferences"]);
    }
    assert_eq!(hub.get(&crd(CLUSTERS))["spec"], storage.get(&crd(CLUSTERS))["spec"]);
    assert!(!hub.has(&mutating));
    assert!(hub.get(&validating).resembles(&json!({"webhooks": [{"name": "own.example.com"}]})));
    let versions = json!([{"name": "v1alpha1", "served": false}, {"name": "v1alpha2", "served": true}]);
    let converted = json!({"spec": {"conversion": {"strategy": "None"}, "versions": versions}});
    assert!(hub.get(&crd(BINDINGS)).resembles(&converted.with(json!({"status": {"storedVersions": ["v1alpha2"]}}))));
    assert_ne!(hub.get(&binding).version(), binding.version());
    assert_eq!(hub.get(&binding)["spec"], binding["spec"]);

    hub.list(&original, "").iter().for_each(|it| hub.force_delete(it));
    for name in [CLUSTERS, BINDINGS] {
        hub.delete(&crd(name));
        hub.until_gone(&crd(name));
    }
}

#[test]
fn clusters_in_the_hubs_own_storage_keep_their_identity() {
    let fleet = Fleet::exclusive();
    let (model, _, hub, ns) = fleet.parts();
    // Only a CRD can put a Cluster in this hub's storage, so the run finds one, as it would when resumed.
    let fake_karmada = block_on(FakeKarmada::serve(hub, TEMPORARY_VERSION));
    let service = fake_karmada.register(hub, ns);
    let usual = model.get(&crd(CLUSTERS));
    let version = &usual["spec"]["versions"][0];
    let versions = json!({"versions": [version, version.with(json!({"name": TEMPORARY_VERSION, "storage": false}))]});
    let definition = crd(CLUSTERS).with_annotations(usual["metadata"]["annotations"].clone());
    hub.create(&definition.with_spec(usual["spec"].with(versions)));
    hub.until_condition(&definition, "Established", "True");
    let stored = cluster("edge").with(json!({"apiVersion": format!("cluster.karmada.io/{TEMPORARY_VERSION}")}));
    hub.create(&stored.with_spec(json!({"syncMode": "Pull"})));
    hub.until_condition(&service, "Available", "True");
    until_clusters_are_served(hub);
    let original = hub.until_present(&cluster("edge"));
    let secret = hub.create(&owned_by(object("v1", "Secret", ns, "edge"), &original));

    let outcome = keelson(&["retire", "--kubeconfig", hub.kubeconfig(), "--only=aggregated-apiserver"]);
    assert!(outcome.code == Some(0) && outcome.stdout.contains("shares their storage"), "{outcome:?}");
    drop(fake_karmada);
    let kept = hub.until_present(&original);
    assert_eq!((kept.uid(), kept.version(), &kept["spec"]), (original.uid(), original.version(), &original["spec"]));
    assert_eq!(hub.get(&secret), secret);
    assert_eq!(hub.get(&definition)["spec"], usual["spec"]);

    hub.force_delete(&kept);
    hub.delete(&definition);
    hub.until_gone(&definition);
}
