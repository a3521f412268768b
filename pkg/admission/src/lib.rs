//! The admission server, which every replica of the manager runs.
//!
//! ```text
//! API server ──▶ server ──▶ review ──▶ keelson_core::admission
//!     ▲             ▲
//!     └─ caBundle ──┴── keelson_serving ◀── configurations
//! ```
//!
//! An installer or an administrator deploys the webhook configurations. This crate writes only their CA bundles and one
//! Secret. It is internal: its API may change in any release.

mod configurations;
mod metrics;
mod review;
mod server;
mod settings;
mod warnings;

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
};
pub use keelson_serving::{CertificateError, KeyPairError, MountedCertificate};
use keelson_serving::{
    CertificateResolver, CertificateSource, CertificateSync, ClientCertificates, Registrations, Unconfigured,
};
use prometheus_client::registry::Registry;
pub use settings::Settings;
use tokio::net::TcpListener;

use crate::{configurations::Configurations, metrics::RequestCounter, review::Reviewer, warnings::PolicyWarnings};

const MAX_CONNECTIONS: usize = 1024;

/// Why the admission server could not start, or had to stop.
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
        warning.as_ref().map(|warning| format!(" ({warning})")).unwrap_or_default()
    )]
    Unconfigured { waited: Duration, warning: Option<String> },
}

/// The manager's cache of Clusters, once it has synced. Until then no cluster name gets a warning.
pub type Clusters = Arc<OnceLock<Store<Cluster>>>;

/// An admission server that has bound its port, and has not started to serve.
pub struct Admission {
    settings: Settings,
    listener: TcpListener,
    resolver: Arc<CertificateResolver>,
    requests: RequestCounter,
    readiness_gate: Pending,
}

impl Admission {
    /// Keeps the process unready until it has looked for its certificate once, whatever it finds.
    pub async fn bind(settings: Settings, readiness: &Readiness, registry: &mut Registry) -> Result<Self, Error> {
        let address = settings.address;
        let resolver = Arc::new(CertificateResolver::default());
        if let Some(files) = &settings.mounted_certificate {
            resolver.set(files.read().await?.into());
        }
        let listener = TcpListener::bind(address).await.map_err(|cause| Error::Listen { address, cause })?;
        let requests = metrics::register(registry, resolver.clone());
        Ok(Self {
            settings,
            listener,
            resolver,
            requests,
            readiness_gate: readiness.wait_for("the webhook's certificate"),
        })
    }

    /// Returns only if the server can't go on. `hub` must be free to write whether or not this replica leads.
    pub async fn run(self, hub: Connection, system_namespace: String, clusters: Clusters) -> Error {
        let Self { settings, listener, resolver, requests, readiness_gate } = self;
        let tls = match resolver.clone().acceptor(settings.allows_tls_1_2, ClientCertificates::Ignored) {
            Ok(tls) => tls,
            Err(error) => return error.into(),
        };
        let reviewer = Reviewer::new(&hub, &settings, PolicyWarnings::new(&hub, clusters), requests);
        let (recorder, send_events) = Recorder::new(&hub);
        let source = match &settings.mounted_certificate {
            Some(files) => CertificateSource::Mounted(files.clone()),
            None => CertificateSource::self_issued(
                &hub,
                &system_namespace,
                Configurations::NAMES,
                settings.certificate_life,
            ),
        };
        let certificate_sync = CertificateSync {
            hub,
            registrations: Configurations { enabled: settings.enabled.clone() },
            source,
            resolver,
            recorder: recorder.as_source("admission"),
            configuration_timeout: settings.configuration_timeout,
        };
        tracing::info!(address = %settings.address, webhooks = %settings.enabled, "serving admission");
        let reviewer = Arc::new(reviewer);
        let connected = move |_| move |request| server::answer(request, reviewer.clone());
        let serving = async { tokio::join!(https::serve(listener, tls, MAX_CONNECTIONS, connected), send_events).0 };
        tokio::select! {
            Unconfigured { waited, warning } = certificate_sync.run(readiness_gate) => {
                Error::Unconfigured { waited, warning }
            }
            never = serving => match never {},
        }
    }
}
