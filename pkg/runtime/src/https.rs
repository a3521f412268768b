//! The server behind admission, the aggregated APIs and the web view. Only the last may go without TLS.
//!
//! It speaks HTTP/1.1 only. Each stream then has a connection of its own, so a reader that stalls holds up no other.

use std::{convert::Infallible, net::SocketAddr, time::Duration};

use http::{Request, Response};
use hyper::{
    body::{Body, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use rustls::pki_types::CertificateDer;
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use tokio_util::either::Either;
use tower::BoxError;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// This is longer than an API server keeps an idle connection, so that it never sends on one that is being closed.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);
/// Bounds a request's headers, and what is queued for a reader that stalls.
const BUFFER_BYTES: usize = 128 << 10;

/// What is known of a client after its handshake.
pub struct Peer {
    /// The chain that it presented, if any. It holds the leaf's key, but nothing else has been verified.
    pub certificates: Vec<CertificateDer<'static>>,
    /// The address at which it reached this server.
    pub local_address: SocketAddr,
}

/// Calls `connected` for each connection, and what that returns for each request on it. Dropping the future closes
/// every connection that has not been upgraded.
pub async fn serve<Connected, Handler, Answer, B>(
    listener: TcpListener,
    tls: impl Into<Option<TlsAcceptor>>,
    max_connections: usize,
    connected: Connected,
) -> Infallible
where
    Connected: FnOnce(Peer) -> Handler + Clone + Send + 'static,
    Handler: Fn(Request<Incoming>) -> Answer + Send + 'static,
    Answer: Future<Output = Response<B>> + Send + 'static,
    B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
{
    let tls = tls.into();
    let mut connections = JoinSet::new();
    loop {
        let accepted = tokio::select! {
            Some(_) = connections.join_next() => continue,
            accepted = listener.accept(), if connections.len() < max_connections => accepted,
        };
        let socket = match accepted {
            Ok((socket, _)) => socket,
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(ACCEPT_RETRY_DELAY).await;
                continue;
            }
        };
        let tls = tls.clone();
        let connected = connected.clone();
        connections.spawn(async move {
            // A failed connection gets no warning, because the API server reports it to the user whose request it was.
            let (stream, peer) = match handshake(socket, tls.as_ref()).await {
                Ok(opened) => opened,
                Err(error) => return tracing::debug!("a TLS handshake failed: {error}"),
            };
            let handler = connected(peer);
            let service = service_fn(move |request| {
                let answer = handler(request);
                async { Ok::<_, Infallible>(answer.await) }
            });
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(BUFFER_BYTES);
            // A caller has a header for each of its groups.
            http.max_headers(1000);
            let _ = http.serve_connection(TokioIo::new(stream), service).with_upgrades().await;
        });
    }
}

async fn handshake(
    socket: TcpStream,
    tls: Option<&TlsAcceptor>,
) -> std::io::Result<(Either<TlsStream<TcpStream>, TcpStream>, Peer)> {
    socket.set_nodelay(true)?;
    let local_address = socket.local_addr()?;
    let Some(tls) = tls else { return Ok((Either::Right(socket), Peer { certificates: Vec::new(), local_address })) };
    let stream = timeout(HANDSHAKE_TIMEOUT, tls.accept(socket)).await??;
    let certificates = stream.get_ref().1.peer_certificates().unwrap_or_default().to_vec();
    Ok((Either::Left(stream), Peer { certificates, local_address }))
}
