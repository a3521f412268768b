//! What no real API server does on demand. `test/credentials.rs` has the rest.

mod batched;
mod certificates;
mod credentials;
mod refusals;

use std::{
    net::Ipv4Addr,
    sync::atomic::{AtomicUsize, Ordering},
};

use rcgen::{CertificateParams, KeyPair};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use tokio_util::task::AbortOnDropHandle;

use super::*;

/// What a [`Peer`] does with a request.
#[derive(Clone, Copy, Debug)]
enum Reaction {
    Answer,
    /// A GOAWAY that says the request was not taken.
    GoAwayBefore,
    /// A GOAWAY that says the request was taken, and then no answer.
    GoAwayAfter,
    RefuseStream,
}

/// An HTTP/2 server on loopback. It writes its frames itself, because h2 never refuses a request with a GOAWAY.
struct Peer {
    config: Config,
    requests: Arc<AtomicUsize>,
    _task: AbortOnDropHandle<()>,
}

impl Peer {
    /// The last reaction is repeated. `config` trusts just `certificate`.
    async fn start(certificate: &CertificateDer<'static>, key: &KeyPair, reactions: &'static [Reaction]) -> Self {
        let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is the provider that kube uses")]
        let tls = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let mut tls = tls.with_single_cert(vec![certificate.clone()], key).unwrap();
        tls.alpn_protocols = vec![b"h2".into()];
        let acceptor = TlsAcceptor::from(Arc::new(tls));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let mut config = Config::new(format!("https://{}", listener.local_addr().unwrap()).parse().unwrap());
        config.root_cert = Some(vec![certificate.to_vec()]);
        let requests = Arc::<AtomicUsize>::default();
        let counted = requests.clone();
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let handshake = acceptor.accept(stream);
                let counted = counted.clone();
                connections.spawn(async move { serve(handshake.await?, reactions, &counted).await });
            }
        });
        Self { config, requests, _task: AbortOnDropHandle::new(task) }
    }

    async fn post(&self) -> Result<StatusCode, String> {
        let connection = Connection::new(&self.config, None, Fence::open()).map_err(|error| error.to_string())?;
        let answer = connection.send(Request::post("/").body(Bytes::new()).unwrap()).await;
        answer.map(|answer| answer.status()).map_err(|error| error.to_string())
    }
}

fn for_loopback() -> CertificateParams {
    CertificateParams::new(["127.0.0.1".into()]).unwrap()
}

async fn serve(mut stream: TlsStream<TcpStream>, reactions: &[Reaction], count: &AtomicUsize) -> std::io::Result<()> {
    const PREFACE_BYTES: usize = 24;
    const HEADERS: u8 = 1;
    const RST_STREAM: u8 = 3;
    const SETTINGS: u8 = 4;
    const GOAWAY: u8 = 7;
    const END_OF_HEADERS_AND_STREAM: u8 = 5;
    const STATUS_200: u8 = 0x88;
    let frame = |kind: u8, flags: u8, id: u32, payload: &[u8]| {
        [&[0, 0, payload.len() as u8, kind, flags][..], &id.to_be_bytes(), payload].concat()
    };
    let go_away = |last_id: u32| frame(GOAWAY, 0, 0, &[last_id.to_be_bytes(), [0; 4]].concat());
    stream.write_all(&frame(SETTINGS, 0, 0, &[])).await?;
    stream.read_exact(&mut [0; PREFACE_BYTES]).await?;
    loop {
        let [length @ .., kind] = stream.read_u32().await?.to_be_bytes();
        let _flags = stream.read_u8().await?;
        let id = stream.read_u32().await?;
        stream.read_exact(&mut vec![0; u32::from_be_bytes([0, length[0], length[1], length[2]]) as usize]).await?;
        if kind != HEADERS {
            continue;
        }
        let reaction = reactions[count.fetch_add(1, Ordering::Relaxed).min(reactions.len() - 1)];
        let reply = match reaction {
            Reaction::Answer => frame(HEADERS, END_OF_HEADERS_AND_STREAM, id, &[STATUS_200]),
            Reaction::GoAwayBefore => go_away(id.saturating_sub(2)),
            Reaction::GoAwayAfter => go_away(id),
            Reaction::RefuseStream => frame(RST_STREAM, 0, id, &u32::from(h2::Reason::REFUSED_STREAM).to_be_bytes()),
        };
        stream.write_all(&reply).await?;
        if matches!(reaction, Reaction::GoAwayAfter) {
            stream.shutdown().await?;
        }
    }
}
