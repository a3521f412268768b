//! A hub that is slow to list what the interpreter needs.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use axum::body::{Body, to_bytes};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{Request, Response};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use rustls::{ServerConfig, pki_types::PrivateKeyDer};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_util::task::AbortOnDropHandle;

use crate::harness::*;

const AWAITED: &str = "the interpreter's list of Services";

fn size(count: impl Into<Value>) -> Value {
    json!({"spec": {"size": count.into()}})
}

/// An interpreter webhook that divides Widgets by their size. Only its Service leads to it.
struct Hook {
    connections: Arc<AtomicUsize>,
    _task: AbortOnDropHandle<Infallible>,
}

impl Hook {
    fn install(hub: &Server, ns: &str) -> Self {
        // The Service has a loopback address of its own, so any port is free.
        const PORT: u16 = 18443;
        let service = hub.create(&object("v1", "Service", ns, "hook").with_spec(json!({"ports": [{"port": PORT}]})));
        let identity = rcgen::generate_simple_self_signed([format!("hook.{ns}.svc")]).unwrap();
        let configuration = object("config.karmada.io/v1alpha1", "ResourceInterpreterWebhookConfiguration", "", ns);
        hub.create(&configuration.with(json!({"webhooks": [{
            "name": "widgets.example.com",
            "interpreterContextVersions": ["v1alpha1"],
            "clientConfig": {
                "caBundle": BASE64_STANDARD.encode(identity.cert.pem()),
                "service": {"namespace": ns, "name": "hook", "port": PORT},
            },
            "rules": [{
                "operations": ["InterpretReplica", "ReviseReplica"],
                "apiGroups": [format!("{ns}.example.com")], "apiVersions": ["*"], "kinds": ["Widget"],
            }],
        }]})));

        let key = PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is the provider that kube uses")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = ServerConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions().unwrap();
        let tls = tls.with_no_client_auth().with_single_cert(vec![identity.cert.into()], key);
        let acceptor = TlsAcceptor::from(Arc::new(tls.unwrap()));
        let connections = Arc::<AtomicUsize>::default();
        let listener = TcpListener::bind((service["spec"]["clusterIP"].text(), PORT));
        let count = connections.clone();
        let listener = block_on(listener).unwrap();
        let serve = async move {
            loop {
                let handshake = acceptor.accept(listener.accept().await.unwrap().0);
                count.fetch_add(1, Ordering::Relaxed);
                tokio::spawn(async {
                    let stream = TokioIo::new(handshake.await.ok()?);
                    http1::Builder::new().serve_connection(stream, service_fn(answer)).await.ok()
                });
            }
        };
        block_on(async { Self { connections, _task: AbortOnDropHandle::new(tokio::spawn(serve)) } })
    }
}

async fn answer(call: Request<Incoming>) -> Result<Response<String>, axum::Error> {
    let context: Value = serde_json::from_slice(&to_bytes(Body::new(call.into_body()), usize::MAX).await?).unwrap();
    let request = &context["request"];
    let response = match request["operation"].text() {
        "InterpretReplica" => json!({"replicas": request["object"]["spec"]["size"]}),
        _ => Webhook::patch(json!([{"op": "replace", "path": "/spec/size", "value": request["replicas"]}])),
    };
    let response = response.with(json!({"uid": request["uid"], "successful": true}));
    Ok(Response::new(context.with(json!({"request": null, "response": response})).to_string()))
}

#[test]
fn nothing_is_interpreted_or_written_until_the_services_are_listed() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    let widget = object(&format!("{ns}.example.com/v1"), "Widget", ns, "gear").with(size(6));
    hub.install(&crd_of(&widget));
    [m1, m2].into_iter().for_each(|member| fleet.enable_api(member, &widget));
    fleet.stop_manager();
    let hook = Hook::install(hub, ns);
    hub.place(&widget, weighted(&[("member1", 1), ("member2", 2)]));

    let interceptor = WriteInterceptor::default();
    let relay = Relay::to(hub, &interceptor);
    relay.block_resource("services");
    let mut patient = fleet.another_manager(hub, &["--kubeconfig", relay.kubeconfig()]);
    let awaits_only_services = || {
        let answer = patient.probe("/readyz");
        answer.is_some_and(|(code, body)| code != 200 && body.contains(AWAITED) && body.matches("list of").count() == 1)
    };
    eventually("/readyz names the Services, and no other list", awaits_only_services);

    // While this second manager runs into its timeout, the first has time to make any wrong decision.
    let mut short_timeout =
        fleet.another_manager(hub, &["--kubeconfig", relay.kubeconfig(), "--cluster-cache-sync-timeout=2s"]);
    assert_eq!(short_timeout.until_exit().code(), Some(1));
    assert!(short_timeout.log().lines().last().unwrap().contains(AWAITED), "{}", short_timeout.log());

    assert!(awaits_only_services());
    assert_eq!(patient.probe("/healthz").unwrap().0, 200);
    assert_eq!((hook.connections.load(Ordering::Relaxed), interceptor.writes()), (0, Vec::new()));
    assert!(!hub.has(&binding_of(&widget)) && !m1.has(&widget));

    relay.clear_faults();
    patient.until_ready();
    for (member, share) in [(m1, 2), (m2, 4)] {
        let copy = member.until_present(&widget);
        assert!(copy.resembles(&size(share).with(json!({"metadata": {"generation": 1}}))), "{copy}");
    }
}
