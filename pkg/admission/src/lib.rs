//! The admission server, which every replica of the manager runs.
//!
//! ```text
//! API server ──▶ server ──▶ review ──▶ keelson_core::admission
//!     ▲             ▲
//!     │             └── certificate ◀──┐
//!     └── caBundle ◀── configurations ─┴─ keeper
//! ```
//!
//! The configurations are deployed by others. All that is ever written here is their CA bundles, and one Secret.
//! This crate is internal: its API may change in any release.

mod advice;
mod certificate;
mod configurations;
mod keeper;
mod metrics;
mod review;
mod server;
mod settings;

use std::{
    net::SocketAddr,
    sync::{Arc, OnceLock},
    time::Duration,
};

pub use certificate::{CertificateError, KeyPairError};
use keelson_api::cluster::Cluster;
use keelson_runtime::{
    cache::Store,
    client::Connection,
    endpoints::{Pending, Readiness},
    events::Recorder,
};
use prometheus_client::registry::Registry;
pub use settings::{MountedCertificate, Settings};
use tokio::net::TcpListener;

use crate::{
    advice::Adviser,
    certificate::{Presented, Source},
    keeper::Keeper,
    metrics::Requests,
    review::Reviewer,
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: SocketAddr, cause: std::io::Error },
    #[error(transparent)]
    Certificate(#[from] CertificateError),
    #[error(transparent)]
    Tls(#[from] rustls::Error),
    #[error(
        "no webhook configuration has appeared after {} s{}; apply the output of `keelson manifests admission` to the \
         hub, or leave out --webhook-bind-address",
        waited.as_secs(),
        obstacle.as_ref().map(|obstacle| format!(" ({obstacle})")).unwrap_or_default()
    )]
    Unconfigured { waited: Duration, obstacle: Option<String> },
}

/// The manager's cache of Clusters, once it has synced. Until then no cluster name gets a warning.
pub type Clusters = Arc<OnceLock<Store<Cluster>>>;

/// A server that has its port, and has not started.
pub struct Admission {
    settings: Settings,
    listener: TcpListener,
    presented: Arc<Presented>,
    requests: Requests,
    unready: Pending,
}

impl Admission {
    /// Keeps the process unready until it has looked for its certificate once, whatever it finds.
    pub async fn bind(settings: Settings, readiness: &Readiness, registry: &mut Registry) -> Result<Self, Error> {
        let address = settings.address;
        let presented = Arc::new(Presented::default());
        if let Some(files) = &settings.mounted_certificate {
            presented.set(&files.read().await?);
        }
        let listener = TcpListener::bind(address).await.map_err(|cause| Error::Listen { address, cause })?;
        let requests = metrics::register(registry, presented.clone());
        Ok(Self { settings, listener, presented, requests, unready: readiness.wait_for("the webhook's certificate") })
    }

    /// Returns only if it can't go on. `hub` must be free to write whether or not this replica leads.
    pub async fn run(self, hub: Connection, system_namespace: String, clusters: Clusters) -> Error {
        let Self { settings, listener, presented, requests, unready } = self;
        let tls = match certificate::acceptor(presented.clone(), settings.allows_tls_1_2) {
            Ok(tls) => tls,
            Err(error) => return error.into(),
        };
        let reviewer = Reviewer::new(&hub, &settings, Adviser::new(&hub, clusters), requests);
        let (recorder, sending) = Recorder::new(&hub);
        let source = Source::new(&hub, &system_namespace, &settings);
        let keeper = Keeper::new(&hub, &settings, source, presented, recorder.as_source("admission"));
        tracing::info!(address = %settings.address, webhooks = %settings.enabled, "serving admission");
        let serving = async { tokio::join!(server::serve(listener, tls, Arc::new(reviewer)), sending).0 };
        tokio::select! { error = keeper.run(unready) => error, never = serving => match never {} }
    }
}
