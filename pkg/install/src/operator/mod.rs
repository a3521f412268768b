//! Runs a control plane for each `Karmada` resource.
//!
//! ```text
//! watches ──▶ controller ──▶ reconcile: validation ──▶ translation ──▶ Host::converge ──▶ status
//! ```

mod controller;
mod hosts;
mod karmadas;
mod manifests;
mod metrics;
mod reconcile;
#[cfg(test)]
mod tests;
mod translation;
mod validation;

use std::{io, net::SocketAddr, time::Duration};

use keelson_runtime::{
    client::{BuildError, Connection, Fence},
    endpoints::{self, Readiness},
    events::Recorder,
    lease::{Candidate, LeaseTiming, Lost},
    metrics::Metrics,
};
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub use self::manifests::manifests;
use self::{controller::CONTROLLER, karmadas::KarmadaCache, metrics::WorkqueueMetrics, reconcile::Reconciler};
use crate::{Host, control_plane::Identity};

const NAME: &str = "keelson-operator";
const AUTHENTICATION_PERIOD: Duration = Duration::from_secs(5);

pub struct Options {
    /// The manager's image, for a `Karmada` resource that names none.
    pub manager_image: String,
    /// The Lease's namespace and timing. `None` turns leader election off.
    pub election: Option<(String, LeaseTiming)>,
    pub health_address: Option<SocketAddr>,
    pub metrics_address: Option<SocketAddr>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot make a client for the host: {0}")]
    Client(#[from] BuildError),
    #[error("cannot serve at {address}: {cause}")]
    Serve { address: SocketAddr, cause: io::Error },
    #[error(transparent)]
    Host(#[from] crate::Error),
    #[error(transparent)]
    LeadershipLost(#[from] Lost),
}

/// Runs until `shutdown` is cancelled, and then releases its Lease.
pub async fn run(host: &kube::Config, options: Options, shutdown: CancellationToken) -> Result<(), Error> {
    let fence = if options.election.is_some() { Fence::closed() } else { Fence::open() };
    let unfenced = Connection::new(host, None, Fence::open())?;
    let fenced = Connection::new(host, None, fence.clone())?;
    let mut candidate = options.election.as_ref().map(|(namespace, timing)| {
        let identity = format!("{}_{}", std::env::var("HOSTNAME").unwrap_or(NAME.into()), uuid::Uuid::new_v4());
        Candidate::new(&unfenced, namespace, NAME, &identity, *timing, fence.clone())
    });
    let readiness = Readiness::default();
    let mut registry = Registry::default();
    let metrics = WorkqueueMetrics::register(&mut registry, CONTROLLER);
    let (recorder, send_events) = Recorder::new(&fenced);
    let reconciler = Reconciler {
        karmadas: KarmadaCache::new(),
        connection: fenced.clone(),
        hosts: hosts::Hosts::new(Host::new(&fenced, host.proxy_url.clone()), fence),
        events: recorder.as_source(NAME),
        manager_image: options.manager_image.clone(),
    };
    let (mut controller, run_controller) =
        controller::new(&fenced, reconciler, metrics, readiness.wait_for("the caches"));

    let lead = async {
        controller.synced().await;
        tracing::info!(host = %host.cluster_url, version = env!("CARGO_PKG_VERSION"), "ready");
        let Some(((namespace, _), candidate)) = options.election.as_ref().zip(candidate.as_mut()) else {
            controller.start_reconciling();
            return Ok(());
        };
        Host::new(&unfenced, None).ensure_namespace(&Identity::of_instance(namespace, NAME)).await?;
        candidate.acquire().await;
        controller.start_reconciling();
        Err(Error::from(candidate.hold().await))
    };
    let check_authentication =
        unfenced.clone().report_authentication("the host", AUTHENTICATION_PERIOD, readiness.clone());
    let work = async { Ok(futures::join!(run_controller, send_events, check_authentication)) };
    let serve_health = serve(options.health_address, |listener| endpoints::serve_health(listener, readiness.clone()));
    let serve_metrics =
        serve(options.metrics_address, |listener| endpoints::serve_metrics(listener, Metrics::new(registry)));
    let tasks = Box::pin(async { futures::try_join!(serve_health, serve_metrics, lead, work) });
    let outcome = shutdown.run_until_cancelled(tasks).await;
    if let Some(candidate) = &mut candidate {
        candidate.release().await;
    }
    outcome.transpose().map(drop)
}

async fn serve<F: Future<Output = io::Result<()>>>(
    address: Option<SocketAddr>,
    server: impl FnOnce(TcpListener) -> F,
) -> Result<(), Error> {
    let Some(address) = address else { return Ok(()) };
    let serving = async { server(TcpListener::bind(address).await?).await };
    serving.await.map_err(|cause| Error::Serve { address, cause })
}
