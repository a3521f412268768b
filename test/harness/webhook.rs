//! An HTTPS server on loopback, for an API server or the manager to call.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use axum::{Router, serve::Listener};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::header;
use rustls::{ServerConfig, pki_types::PrivateKeyDer};
use serde_json::{Value, json};
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinHandle,
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

use super::{Json, block_on, wait::RUNTIME};

/// A running server. Dropping it closes the port.
pub(crate) struct Webhook {
    client_config: Value,
    task: JoinHandle<io::Result<()>>,
}

impl Webhook {
    /// `respond` turns a review's `request` into its `response`. The envelope and the UID are filled in.
    pub(crate) fn serve(respond: impl Fn(&Value) -> Value + Send + Sync + 'static) -> Self {
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is the provider that kube uses")]
        let provider = rustls::crypto::ring::default_provider();
        let builder =
            ServerConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions().unwrap();
        let config = builder.with_no_client_auth().with_single_cert(vec![identity.cert.der().clone()], key);
        let listener = Tls {
            tcp: block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).unwrap(),
            acceptor: Arc::new(config.unwrap()).into(),
        };
        let url = format!("https://{}/", listener.local_addr().unwrap());

        let respond = Arc::new(respond);
        let router = Router::new().fallback(async move |body: String| {
            let review: Value = serde_json::from_str(&body).unwrap();
            let response = respond(&review["request"]).with(json!({"uid": review["request"]["uid"]}));
            let answer = json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response});
            ([(header::CONTENT_TYPE, "application/json")], answer.to_string())
        });
        Self {
            client_config: json!({"url": url, "caBundle": BASE64_STANDARD.encode(identity.cert.pem())}),
            task: RUNTIME.spawn(axum::serve(listener, router).into_future()),
        }
    }

    pub(crate) fn client_config(&self) -> Value {
        self.client_config.clone()
    }

    /// The fields of a response that carry a JSON patch.
    pub(crate) fn patch(operations: Value) -> Value {
        json!({"patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(operations.to_string())})
    }
}

impl Drop for Webhook {
    fn drop(&mut self) {
        self.task.abort();
    }
}

struct Tls {
    tcp: TcpListener,
    acceptor: TlsAcceptor,
}

impl Listener for Tls {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, Self::Addr) {
        loop {
            let (stream, peer) = Listener::accept(&mut self.tcp).await;
            if let Ok(stream) = self.acceptor.accept(stream).await {
                return (stream, peer);
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.tcp.local_addr()
    }
}
