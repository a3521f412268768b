//! HTTPS around the handler.

use std::{convert::Infallible, io, sync::Arc};

use anyhow::Context;
use axum::body::{Body, to_bytes};
use http::{Request, Response, StatusCode, header};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use keelson_api::config::ResourceInterpreterContext;
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio::{net::TcpListener, task::JoinSet};
use tokio_rustls::TlsAcceptor;

use super::handler;

const MAX_REQUEST_BYTES: usize = 8 << 20;

/// Makes a TLS acceptor from a certificate chain and its key, in PEM.
pub(crate) fn acceptor(chain: &[u8], key: &[u8]) -> anyhow::Result<TlsAcceptor> {
    let chain =
        CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>().context("the certificate is not PEM")?;
    let key = PrivateKeyDer::from_pem_slice(key).context("the key is not PEM")?;
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is the provider that kube uses")]
    let provider = rustls::crypto::ring::default_provider();
    let builder = ServerConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions()?;
    Ok(Arc::new(builder.with_no_client_auth().with_single_cert(chain, key)?).into())
}

/// Answers on every path. Dropping the future closes every connection.
pub(crate) async fn serve(listener: TcpListener, tls: TlsAcceptor) -> io::Result<Infallible> {
    let mut connections = JoinSet::new();
    loop {
        let (socket, _) = listener.accept().await?;
        let handshake = tls.accept(socket);
        connections.spawn(async move {
            let stream = TokioIo::new(handshake.await?);
            anyhow::Ok(http1::Builder::new().serve_connection(stream, service_fn(exchange)).await?)
        });
        // The client reports a connection that fails, so finished tasks are only cleared away here.
        while connections.try_join_next().is_some() {}
    }
}

async fn exchange(request: Request<Incoming>) -> http::Result<Response<Body>> {
    match answer(Body::new(request.into_body())).await {
        Ok(json) => Response::builder().header(header::CONTENT_TYPE, "application/json").body(json.into()),
        Err(error) => Response::builder().status(StatusCode::BAD_REQUEST).body(format!("{error}\n").into()),
    }
}

async fn answer(body: Body) -> anyhow::Result<Vec<u8>> {
    let context: ResourceInterpreterContext = serde_json::from_slice(&to_bytes(body, MAX_REQUEST_BYTES).await?)?;
    let response = handler::respond(&context.request.context("the body has no request")?);
    Ok(serde_json::to_vec(&ResourceInterpreterContext::from(response))?)
}
