//! The manager's end of the tunnels.

use std::{future::pending, net::SocketAddr, sync::Arc};

use bytes::Bytes;
use dashmap::DashMap;
use http::{Request, Response, StatusCode, header};
use http_body_util::Full;
use hyper::{
    client::conn::{http1, http2},
    upgrade::Upgraded,
};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use keelson_api::cluster::Cluster;
use keelson_core::object::{meta::MetaExt, selector::name_of};
use keelson_runtime::{
    cause,
    client::{Connection, DEADLINE, SendError},
    metrics::{Gauges, Metrics},
};
use keelson_serving::CertificateResolver;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tower::BoxError;

use super::{
    CONNECTION_WINDOW, MAX_AGE, MAX_FRAME_BYTES, PING_INTERVAL, PING_TIMEOUT, PROTOCOL, STREAM_WINDOW,
    replica::Replicas,
};
use crate::{
    call::Call,
    relay,
    response::{Body, StatusError, boxed},
};

/// HTTP needs a host. The agent ignores it, and reaches its own API server whatever it says.
const AUTHORITY: &str = "member:443";

/// The tunnels that end in this replica, by the UIDs of their Clusters.
pub(crate) struct Tunnels {
    open: DashMap<String, Arc<Tunnel>>,
    replicas: Replicas,
    gauge: Gauges,
}

pub(crate) struct Tunnel {
    cluster: String,
    sender: http2::SendRequest<Full<Bytes>>,
}

impl Tunnels {
    pub(crate) fn new(
        hub: &Connection,
        namespace: String,
        certificate: Arc<CertificateResolver>,
        metrics: &Metrics,
    ) -> Self {
        let gauge = metrics.gauge("agent_tunnels", "Tunnels from agents that end in this replica");
        gauge.set(&[], 0);
        Self { open: DashMap::new(), replicas: Replicas::new(hub, namespace, certificate), gauge }
    }

    pub(crate) fn local(&self, cluster: &Cluster) -> Option<Arc<Tunnel>> {
        self.open.get(cluster.metadata.uid()).map(|tunnel| tunnel.clone())
    }

    pub(crate) async fn send_through_holder(
        &self,
        cluster: &str,
        request: &Request<Bytes>,
    ) -> Result<Response<Body>, StatusError> {
        self.replicas.forward(cluster, request).await
    }

    /// Answers an agent's upgrade. The newest tunnel of a cluster takes its requests, and `cut` closes it.
    pub(crate) async fn accept(
        self: &Arc<Self>,
        cluster: &Cluster,
        address: SocketAddr,
        call: Call,
        cut: CancellationToken,
    ) -> Result<Response<Body>, StatusError> {
        let Call { upgrade, permit, .. } = call;
        let Some((_, upgrade)) = upgrade.filter(|(protocol, _)| *protocol == PROTOCOL) else {
            return Err(StatusError::bad_request(format!("a tunnel is opened by an upgrade to {PROTOCOL:?}")));
        };
        self.replicas.record_holder(cluster, address).await?;
        let tunnels = self.clone();
        let name = name_of(cluster).to_owned();
        let uid = cluster.metadata.uid().to_owned();
        tokio::spawn(cut.run_until_cancelled_owned(async move {
            let _permit = permit;
            if let Err(error) = async { tunnels.hold(&name, &uid, upgrade.await?).await }.await {
                tracing::debug!(cluster = name, "the tunnel has ended: {}", cause(&error));
            }
        }));
        let mut response = Response::new(Body::default());
        *response.status_mut() = StatusCode::SWITCHING_PROTOCOLS;
        relay::set_upgrade(response.headers_mut(), PROTOCOL);
        Ok(response)
    }

    /// Returns when the connection ends. One that has been replaced ends with its last stream.
    async fn hold(&self, cluster: &str, uid: &str, socket: Upgraded) -> hyper::Result<()> {
        let (sender, connection) = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_TIMEOUT)
            .keep_alive_while_idle(true)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_frame_size(MAX_FRAME_BYTES)
            .handshake(socket)
            .await?;
        let tunnel = Arc::new(Tunnel { cluster: cluster.into(), sender });
        let listed = Listed { tunnels: self, uid, tunnel: Arc::downgrade(&tunnel) };
        self.open.insert(uid.into(), tunnel);
        self.count();
        let retiring = async {
            sleep(MAX_AGE).await;
            drop(listed);
            pending().await
        };
        tokio::select! { end = connection => end, never = retiring => never }
    }

    fn count(&self) {
        self.gauge.set(&[], self.open.len().try_into().unwrap_or(i64::MAX));
    }
}

/// Takes a tunnel out of the list when it is dropped, unless a newer one has taken its place.
struct Listed<'a> {
    tunnels: &'a Tunnels,
    uid: &'a str,
    tunnel: std::sync::Weak<Tunnel>,
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        self.tunnels.open.remove_if(self.uid, |_, open| Arc::as_ptr(open) == self.tunnel.as_ptr());
        self.tunnels.count();
    }
}

impl Tunnel {
    /// Returns when the answer's headers have arrived.
    pub(crate) async fn send(&self, request: Request<Bytes>) -> Result<Response<Body>, StatusError> {
        let cluster = &self.cluster;
        let answer = timeout(DEADLINE, self.exchange(request.map(Full::new))).await;
        let answer = answer.map_err(|_| StatusError::unanswered(cluster, &SendError::Timeout))?;
        answer.map_err(|error| StatusError::unavailable(format!("the tunnel to {cluster} failed: {}", cause(&*error))))
    }

    async fn exchange(&self, mut request: Request<Full<Bytes>>) -> Result<Response<Body>, BoxError> {
        let mut sender = self.sender.clone();
        if !request.headers().contains_key(header::UPGRADE) {
            *request.uri_mut() = format!("https://{AUTHORITY}{}", request.uri()).parse()?;
            return Ok(sender.send_request(request).await?.map(boxed));
        }
        let stream = sender.send_request(Request::connect(AUTHORITY).body(Full::default())?).await?;
        let (mut inner, connection) = http1::handshake(hyper::upgrade::on(stream).await?).await?;
        // This ends with the upgrade, or once the answer is read or dropped.
        tokio::spawn(connection.with_upgrades());
        Ok(inner.send_request(request).await?.map(boxed))
    }
}
