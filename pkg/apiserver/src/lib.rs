//! The aggregated API server, which every replica of the manager runs, and both ends of an agent's tunnel.
//!
//! ```text
//!                                        ┌─▶ stored ──────────────────▶ the hub's CRDs
//! hub ─▶ authentication ─▶ routes ───────┼─▶ members ─┬─▶ push ───────▶ a member
//!                                        └─▶ fleet ─▶─┘└─▶ tunnel ─▶ agent ─▶ its member
//! ```
//!
//! Every request goes on as the user who made it, and never with the manager's own rights. Nothing of a member is
//! cached. This crate is internal: its API may change in any release.

mod authentication;
mod authorization;
mod call;
mod discovery;
mod fleet;
mod limits;
mod members;
mod push;
mod registration;
mod relay;
mod response;
mod routes;
mod stored;
pub mod tunnel;

use std::{
    net::SocketAddr,
    sync::{Arc, OnceLock},
    time::Duration,
};

use keelson_api::cluster::Cluster;
use keelson_runtime::{
    cache::Store,
    client::Connection,
    endpoints::{Pending, Readiness},
    events::Recorder,
    https,
    metrics::Metrics,
};
use keelson_serving::{CertificateResolver, CertificateSource, CertificateSync, ClientCertificates, Registrations};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::{authentication::Client, registration::ApiServices, routes::Server, tunnel::Agents};

const CERTIFICATE_LIFE: Duration = Duration::from_secs(365 * 24 * 60 * 60);
/// Each open request has a connection, and so does each tunnel.
const MAX_CONNECTIONS: usize = 32_768;

/// The aggregated API server's settings. Start from [`Settings::new`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The address and port on which the server listens for HTTPS.
    pub address: SocketAddr,
}

impl Settings {
    /// The defaults, for a server that listens at `address`.
    pub fn new(address: SocketAddr) -> Self {
        Self { address }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: SocketAddr, cause: std::io::Error },
    #[error(transparent)]
    Tls(#[from] rustls::Error),
}

/// A server that has bound its port, and has not started to serve.
pub struct ApiServer {
    listener: TcpListener,
    readiness_gate: Pending,
}

impl ApiServer {
    /// Keeps the process unready until it has looked for its certificate once. Readiness never waits for an APIService,
    /// which can't be available before a replica is ready.
    pub async fn bind(Settings { address }: Settings, readiness: &Readiness) -> Result<Self, Error> {
        let listener = TcpListener::bind(address).await.map_err(|cause| Error::Listen { address, cause })?;
        tracing::info!(%address, "serving the aggregated APIs");
        Ok(Self { listener, readiness_gate: readiness.wait_for(ApiServices::NAMES.certificate) })
    }

    /// Returns only if the server can't start. `hub` must be free to write whether or not this replica leads. No member
    /// can be reached until `clusters` is set.
    pub async fn run(
        self,
        hub: Connection,
        system_namespace: String,
        clusters: Arc<OnceLock<Store<Cluster>>>,
        agents: Agents,
        metrics: Metrics,
    ) -> Error {
        let resolver = Arc::new(CertificateResolver::default());
        let tls = match resolver.clone().acceptor(true, ClientCertificates::Requested) {
            Ok(tls) => tls,
            Err(error) => return error.into(),
        };
        let (recorder, send_events) = Recorder::new(&hub);
        let certificate_sync = CertificateSync {
            hub: hub.clone(),
            registrations: ApiServices,
            source: CertificateSource::self_issued(&hub, &system_namespace, ApiServices::NAMES, CERTIFICATE_LIFE),
            resolver: resolver.clone(),
            recorder: recorder.as_source("aggregated-api"),
            configuration_timeout: Duration::MAX,
        };
        let stopping = CancellationToken::new();
        let _ends_upgraded_connections = stopping.clone().drop_guard();
        let server = Arc::new(Server::new(hub, system_namespace, clusters, resolver, &metrics, stopping));
        agents.0.get_or_init(|| server.clone());
        let serving = https::serve(self.listener, tls, MAX_CONNECTIONS, {
            let server = server.clone();
            move |peer| {
                let client = Arc::new(Client::new(peer));
                move |request| server.clone().answer(client.clone(), request)
            }
        });
        match tokio::join!(serving, server.sync_caches(), certificate_sync.run(self.readiness_gate), send_events).0 {}
    }
}
