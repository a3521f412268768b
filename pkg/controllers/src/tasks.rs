//! What a manager and an agent start in the same way: their probes, their metrics, and tasks that must not end.

use std::{collections::HashMap, net::SocketAddr};

use keelson_runtime::{
    controller::{self, Controller},
    endpoints::{self, Readiness},
    metrics::Metrics,
    queue::Backoff,
};
use prometheus_client::registry::Registry;
use tokio::{net::TcpListener, task::JoinSet};

use crate::Error;

/// Tasks that are meant to run for ever. The end of any one ends the process.
#[derive(Default)]
pub(crate) struct Tasks {
    running: JoinSet<()>,
    names: HashMap<tokio::task::Id, &'static str>,
}

impl Tasks {
    pub(crate) fn spawn(&mut self, name: &'static str, task: impl Future + Send + 'static) {
        self.names.insert(self.running.spawn(async { drop(task.await) }).id(), name);
    }

    pub(crate) fn spawn_controller(
        &mut self,
        name: &'static str,
        controller: impl Controller,
        backoff: Backoff,
        metrics: &Metrics,
    ) {
        let metrics = metrics.clone();
        self.spawn(name, async move { controller::run(controller, backoff, &metrics).await });
    }

    pub(crate) async fn serve_health(
        &mut self,
        address: Option<SocketAddr>,
        readiness: &Readiness,
    ) -> Result<(), Error> {
        if let Some(listener) = listen(address).await? {
            self.spawn("health endpoint", endpoints::serve_health(listener, readiness.clone()));
        }
        Ok(())
    }

    pub(crate) async fn serve_metrics(&mut self, address: Option<SocketAddr>, metrics: &Metrics) -> Result<(), Error> {
        if let Some(listener) = listen(address).await? {
            self.spawn("metrics endpoint", endpoints::serve_metrics(listener, metrics.clone()));
        }
        Ok(())
    }

    /// Waits until any task ends, and returns an error that names it.
    pub(crate) async fn first_exit(&mut self) -> Error {
        let Some(end) = self.running.join_next_with_id().await else { return std::future::pending().await };
        let id = end.map_or_else(|error| error.id(), |(id, ())| id);
        Error::Stopped(self.names.get(&id).copied().unwrap_or("process"))
    }

    /// Returns once every task has stopped.
    pub(crate) async fn shutdown(&mut self) {
        self.running.shutdown().await;
    }
}

pub(crate) async fn listen(address: Option<SocketAddr>) -> Result<Option<TcpListener>, Error> {
    let Some(address) = address else { return Ok(None) };
    TcpListener::bind(address).await.map(Some).map_err(|cause| Error::Listen { address, cause })
}

/// The metrics of a manager or an agent, to which each controller adds its own.
pub(crate) fn process_metrics(registry: Registry) -> Metrics {
    let metrics = Metrics::new(registry);
    let build = [
        ("git_version", concat!("v", env!("CARGO_PKG_VERSION"))),
        ("compiler", "rustc"),
        ("implementation", "keelson"),
    ];
    metrics.gauge("karmada_build_info", "Always 1, with the version as a label").set(&build, 1);
    metrics
}
