//! What one call costs, by the source that answers it, for a Deployment of 5 KB.
//!
//! ```sh
//! cargo bench -p keelson-interpreter
//! ```

use std::{convert::Infallible, sync::Arc};

use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::Bytes;
use divan::Bencher;
use http_body_util::{BodyExt, Full};
use hyper::{Request, Response, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use keelson_api::config::ResourceInterpreterCustomization;
use keelson_interpreter::{Interpreter, offline};
use rustls::{ServerConfig, crypto::ring, pki_types::PrivatePkcs8KeyDer};
use serde_json::{Value, json};
use tokio::{net::TcpListener, runtime::Runtime};
use tokio_rustls::TlsAcceptor;

type BoxError = Box<dyn std::error::Error>;

const SOURCES: [&str; 3] = ["built-in", "lua", "webhook"];
const OBJECT_BYTES: usize = 5000;

fn main() {
    divan::main();
}

/// An operation that only reads the object.
#[divan::bench(args = SOURCES, sample_count = 2000)]
fn replicas(bencher: Bencher, source: &str) {
    measure(bencher, source, async |interpreter, object| {
        interpreter.replicas(object).await.expect("the call failed").is_some_and(|replicas| replicas.count == 6)
    });
}

/// An operation that returns the whole object.
#[divan::bench(args = SOURCES, sample_count = 2000)]
fn revise_replicas(bencher: Bencher, source: &str) {
    measure(bencher, source, async |interpreter, object| {
        let revised = interpreter.revise_replicas(object, 2).await.expect("the call failed");
        revised.is_some_and(|revised| revised["spec"]["replicas"] == 2)
    });
}

/// `call` returns whether the answer was right.
fn measure(bencher: Bencher, source: &str, call: impl AsyncFn(&Interpreter, &Value) -> bool) {
    let runtime = Runtime::new().expect("cannot start threads");
    let interpreter = match source {
        "lua" => with_scripts(),
        "webhook" => runtime.block_on(with_webhook()),
        _ => Ok(offline(&[], &[])),
    };
    let interpreter = interpreter.expect("cannot set up the source");
    let object = deployment();
    let once = || assert!(runtime.block_on(call(&interpreter, &object)));
    // The first call makes the Lua state or the connection.
    once();
    bencher.bench_local(once);
}

/// A Deployment that is mostly many small fields, which cost more to convert than a few long strings.
fn deployment() -> Value {
    let container = |number: usize| {
        let env: Vec<_> =
            (0..6).map(|n| json!({"name": format!("SETTING_{n}"), "value": format!("{number}-{n}")})).collect();
        json!({
            "name": format!("part-{number}"), "image": format!("registry.example.com/shop/part-{number}:1.4.2"),
            "env": env, "ports": [{"name": "http", "containerPort": 8080 + number, "protocol": "TCP"}],
            "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
            "readinessProbe": {"httpGet": {"path": "/readyz", "port": "http"}, "periodSeconds": 10},
        })
    };
    let mut containers = Vec::new();
    loop {
        containers.push(container(containers.len()));
        let labels = json!({"app.kubernetes.io/name": "shop"});
        let template = json!({"metadata": {"labels": labels}, "spec": {"containers": containers}});
        let object = json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "shop", "namespace": "default"},
            "spec": {"replicas": 6, "selector": {"matchLabels": labels}, "template": template},
        });
        if object.to_string().len() >= OBJECT_BYTES {
            return object;
        }
    }
}

fn with_scripts() -> Result<Interpreter, BoxError> {
    let count = "function GetReplicas(object)
        return object.spec.replicas, {resourceRequest = object.spec.template.spec.containers[1].resources.requests}
    end";
    let revise = "function ReviseReplica(object, share) object.spec.replicas = share return object end";
    let spec = serde_json::from_value(json!({
        "target": {"apiVersion": "apps/v1", "kind": "Deployment"},
        "customizations": {"replicaResource": {"luaScript": count}, "replicaRevision": {"luaScript": revise}},
    }))?;
    Ok(offline(&[ResourceInterpreterCustomization::new("bench", spec)], &[]))
}

/// Starts a server on loopback, which ends with the runtime.
#[expect(deprecated, reason = "ring is the provider that the client uses")]
async fn with_webhook() -> Result<Interpreter, BoxError> {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".into()])?;
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let config =
        ServerConfig::builder_with_provider(ring::default_provider().into()).with_safe_default_protocol_versions()?;
    let config = config.with_no_client_auth().with_single_cert(vec![identity.cert.der().clone()], key.into())?;
    let tls = TlsAcceptor::from(Arc::new(config));
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("https://{}", listener.local_addr()?);
    let configuration = serde_json::from_value(json!({"metadata": {"name": "bench"}, "webhooks": [{
        "name": "bench.example.com", "interpreterContextVersions": ["v1alpha1"],
        "clientConfig": {"url": url, "caBundle": STANDARD.encode(identity.cert.pem())},
        "rules": [{"operations": ["*"], "apiGroups": ["apps"], "apiVersions": ["v1"], "kinds": ["Deployment"]}],
    }]}))?;
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            socket.set_nodelay(true).expect("cannot set TCP_NODELAY");
            let stream = TokioIo::new(tls.accept(socket).await.expect("the handshake failed"));
            tokio::spawn(http1::Builder::new().serve_connection(stream, service_fn(respond)));
        }
    });
    Ok(offline(&[], &[configuration]))
}

async fn respond(request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
    let body = request.into_body().collect().await.expect("the request was cut short").to_bytes();
    let context: Value = serde_json::from_slice(&body).expect("the request is not JSON");
    let request = &context["request"];
    let mut response = json!({"uid": request["uid"], "successful": true});
    if request["operation"] == "ReviseReplica" {
        let patch = json!([{"op": "replace", "path": "/spec/replicas", "value": request["replicas"]}]);
        response["patch"] = STANDARD.encode(patch.to_string()).into();
        response["patchType"] = "JSONPatch".into();
    } else {
        response["replicas"] = request["object"]["spec"]["replicas"].clone();
    }
    let context = json!({"apiVersion": context["apiVersion"], "kind": context["kind"], "response": response});
    Ok(Response::new(context.to_string().into()))
}
