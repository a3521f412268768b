//! A TLS server that writes its own HTTP, so that it can get it wrong.

use std::{io, net::SocketAddr, sync::Arc};

use base64::{Engine, engine::general_purpose::STANDARD};
use keelson_api::config::ResourceInterpreterContext;
use parking_lot::Mutex;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, pki_types::CertificateDer};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use tokio_util::task::AbortOnDropHandle;

use crate::webhook::tls::provider;

pub(super) struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub(super) fn new() -> Self {
        Self::from(params(super::SERVICE_NAME))
    }

    pub(super) fn from(mut params: CertificateParams) -> Self {
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "authority");
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub(super) fn bundle(&self) -> String {
        STANDARD.encode(self.0.pem())
    }

    pub(super) fn issue(&self, name: &str) -> TlsAcceptor {
        self.sign(&params(name))
    }

    pub(super) fn sign(&self, params: &CertificateParams) -> TlsAcceptor {
        let key = KeyPair::generate().unwrap();
        acceptor(params.signed_by(&key, &self.0).unwrap().der(), &key)
    }

    /// Serves the authority's own certificate.
    pub(super) fn itself(&self) -> TlsAcceptor {
        acceptor(self.0.der(), self.0.key())
    }
}

pub(super) fn params(name: &str) -> CertificateParams {
    CertificateParams::new([name.to_owned()]).unwrap()
}

fn acceptor(certificate: &CertificateDer<'static>, key: &KeyPair) -> TlsAcceptor {
    let builder = ServerConfig::builder_with_provider(provider());
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    Arc::new(builder.with_single_cert(vec![certificate.clone()], key.serialize_der().try_into().unwrap()).unwrap())
        .into()
}

pub(super) enum Reply {
    Body(String),
    /// These bytes, and then the socket is closed.
    Raw(String),
    Hang,
}

/// What the example webhook says.
pub(super) fn as_widget(request: &Value) -> Reply {
    let response = super::widget::respond(&serde_json::from_str(&request.to_string()).unwrap());
    Reply::Body(serde_json::to_string(&ResourceInterpreterContext::from(response)).unwrap())
}

/// A successful response, with these fields on top.
pub(super) fn response(request: &Value, fields: &Value) -> String {
    let mut response = json!({"uid": request["uid"], "successful": true});
    response.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    json!({"response": response}).to_string()
}

#[derive(Default)]
pub(super) struct Seen {
    pub(super) connections: usize,
    /// The head and the body of each request.
    pub(super) requests: Vec<(String, Value)>,
}

pub(super) struct Server {
    pub(super) address: SocketAddr,
    pub(super) seen: Arc<Mutex<Seen>>,
    task: AbortOnDropHandle<()>,
}

type Replier = dyn Fn(&Value) -> Reply + Send + Sync;

impl Server {
    pub(super) async fn start(
        address: &str,
        tls: TlsAcceptor,
        reply: impl Fn(&Value) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind(address).await.unwrap();
        let address = listener.local_addr().unwrap();
        let seen = Arc::<Mutex<Seen>>::default();
        let reply = Arc::new(reply);
        let log = seen.clone();
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((socket, _)) = listener.accept().await {
                log.lock().connections += 1;
                let handshake = tls.accept(socket);
                let log = log.clone();
                let reply = reply.clone();
                connections.spawn(async move { serve_connection(handshake.await?, &log, &*reply).await });
            }
        });
        Self { address, seen, task: AbortOnDropHandle::new(task) }
    }

    pub(super) fn calls(&self) -> usize {
        self.seen.lock().requests.len()
    }

    pub(super) async fn stop(&mut self) {
        self.task.abort();
        assert!((&mut self.task).await.unwrap_err().is_cancelled());
    }
}

async fn serve_connection(stream: TlsStream<TcpStream>, seen: &Mutex<Seen>, reply: &Replier) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if stream.read_line(&mut head).await? == 0 {
                return Ok(());
            }
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = vec![0; length.parse().unwrap()];
        stream.read_exact(&mut body).await?;
        let context: Value = serde_json::from_slice(&body).unwrap();
        seen.lock().requests.push((head, context.clone()));
        let (text, is_last) = match reply(&context["request"]) {
            Reply::Body(body) => (format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len()), false),
            Reply::Raw(text) => (text, true),
            Reply::Hang => std::future::pending().await,
        };
        stream.write_all(text.as_bytes()).await?;
        stream.flush().await?;
        if is_last {
            return Ok(());
        }
    }
}
