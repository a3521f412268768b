//! Runs a control plane for each `Karmada` resource.
//!
//! ```text
//! Karmada + its Secrets ──validation──▶ translation ──▶ Plane ──▶ Host::converge ──▶ status
//! ```

mod manifests;
mod reconcile;
#[cfg(test)]
mod tests;
mod translation;
mod triggers;
mod validation;

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use keelson_runtime::{
    client::{BuildError, Connection, Fence},
    endpoints::{self, Readiness},
    events::Recorder,
    lease::{Candidate, LeaseTiming, Lost},
    queue::{Backoff, Lane, Queue, QueueMetrics},
};
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub use self::manifests::manifests;
use self::{reconcile::Instances, triggers::Watches};
use crate::{Host, plane::Identity};

const NAME: &str = "keelson-operator";
const WORKERS: usize = 4;
const BACKOFF: Backoff = Backoff { base: Duration::from_millis(200), max: Duration::from_secs(30) };

pub struct Options {
    /// For the managers whose resource names no image.
    pub manager_image: String,
    /// The Lease's namespace, and its timing.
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
    Deposed(#[from] Lost),
}

/// Runs until `shutdown` is cancelled, and then releases its Lease.
pub async fn run(host: &kube::Config, options: Options, shutdown: CancellationToken) -> Result<(), Error> {
    let fence = if options.election.is_some() { Fence::closed() } else { Fence::open() };
    let (unfenced, fenced) = (Connection::new(host, None, Fence::open())?, Connection::new(host, None, fence.clone())?);
    let mut candidate = options.election.as_ref().map(|(namespace, timing)| {
        let identity = format!("{}_{}", std::env::var("HOSTNAME").unwrap_or(NAME.into()), uuid::Uuid::new_v4());
        Candidate::new(&unfenced, namespace, NAME, &identity, *timing, fence)
    });
    let (readiness, metrics, mut registry) = (Readiness::default(), QueueMetrics::default(), Registry::default());
    metrics.register(&mut registry);
    let starting = readiness.wait_for("the caches");

    let work = async {
        let watches = Watches::sync(&fenced, starting).await;
        tracing::info!(host = %host.cluster_url, version = env!("CARGO_PKG_VERSION"), "ready");
        if let Some(((namespace, _), candidate)) = options.election.as_ref().zip(candidate.as_mut()) {
            Host::new(&unfenced, None).ensure_namespace(&Identity::of_instance(namespace, NAME)).await?;
            candidate.acquire().await;
        }
        let (recorder, sending) = Recorder::new(&fenced);
        let queue = Queue::new("karmada", BACKOFF, &metrics, |_| Lane::default());
        let _subscriptions = watches.connect(&queue);
        let instances = Instances {
            karmadas: watches.karmadas.clone(),
            host: Host::new(&fenced, host.proxy_url.clone()),
            events: recorder.as_source(NAME),
            started: jiff::Timestamp::now(),
            manager_image: options.manager_image.clone(),
        };
        let holding = async {
            match candidate.as_mut() {
                Some(candidate) => Err(Error::from(candidate.hold().await)),
                None => Ok(()),
            }
        };
        let working = futures::future::join(sending, queue.run(WORKERS, Arc::new(instances)));
        futures::try_join!(holding, async { Ok(working.await) })
    };
    let probes = serve(options.health_address, |listener| endpoints::serve_health(listener, readiness.clone()));
    let meters = serve(options.metrics_address, |listener| endpoints::serve_metrics(listener, Arc::new(registry)));
    let outcome = shutdown.run_until_cancelled(Box::pin(async { futures::try_join!(probes, meters, work) })).await;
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
