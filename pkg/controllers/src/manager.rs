//! Starts the hub's controllers in order, and stops them together.

use std::{collections::HashMap, net::SocketAddr, sync::Arc, time::Duration};

use keelson_api::keys::namespace;
use keelson_interpreter::{Rules, Starting};
use keelson_runtime::{
    client::Connection,
    endpoints::{self, Readiness},
    events::Recorder,
    queue::{Priority, Queue, Reconciler},
};
use prometheus_client::registry::Registry;
use tokio::{net::TcpListener, task::JoinSet};
use tokio_util::sync::CancellationToken;

use crate::{
    Controller, Error, Options,
    binding::Bindings,
    bootstrap,
    cluster::Clusters,
    detector::Detector,
    events::Events,
    hub::{Caches, Hub},
    leadership::{Leadership, Mandate},
    member,
    metrics::Metrics,
    namespace::Namespaces,
    policy::{OverridePolicies, Policies},
    scheduler::Scheduler,
    status::Status,
    triggers,
};

/// Every hub controller, and the scheduler.
pub struct Manager {
    hub: kube::Config,
    options: Options,
    rules: Vec<Arc<dyn Rules>>,
}

impl Manager {
    pub fn new(hub: kube::Config, mut options: Options) -> Self {
        options.scope = options.scope.reserving(&options.system_namespace);
        Self { hub, options, rules: Vec::new() }
    }

    /// Adds rules written in Rust. They are asked after the hub's scripts and webhooks, and before Keelson's own rules.
    #[must_use]
    pub fn with_rules(mut self, rules: impl Rules + 'static) -> Self {
        self.rules.push(Arc::new(rules));
        self
    }

    /// Runs on the current tokio runtime until `shutdown` is cancelled, and then releases its Leases.
    ///
    /// Work in progress is dropped, not finished: the next leader takes it up from what is stored.
    pub async fn run(self, shutdown: CancellationToken) -> Result<(), Error> {
        let (mut tasks, mut leadership) = (Tasks::default(), None);
        let outcome = shutdown.run_until_cancelled(Box::pin(self.serve(&mut tasks, &mut leadership))).await;
        tasks.running.shutdown().await;
        if let Some(leadership) = &mut leadership {
            leadership.release().await;
        }
        outcome.unwrap_or(Ok(()))
    }

    async fn serve(self, tasks: &mut Tasks, leadership: &mut Option<Leadership>) -> Result<(), Error> {
        let Self { hub: config, options, rules } = self;
        let (readiness, mut registry) = (Readiness::default(), Registry::default());
        let (starting, metrics) = (readiness.wait_for("the start-up"), Metrics::new(&mut registry));
        if let Some(listener) = listen(options.health_address).await? {
            tasks.spawn("health endpoint", endpoints::serve_health(listener, readiness.clone()));
        }
        if let Some(listener) = listen(options.metrics_address).await? {
            tasks.spawn("metrics endpoint", endpoints::serve_metrics(listener, Arc::new(registry)));
        }

        // Leases keep this connection to themselves, so no flood of writes can delay a renewal.
        let unlimited = bootstrap::connect(&config).await?;
        bootstrap::namespace(&unlimited, &options.system_namespace).await?;
        bootstrap::namespace(&unlimited, namespace::CLUSTER).await?;
        bootstrap::crds(&unlimited).await?;

        let mandate = Mandate::new(options.leader_election.is_some());
        let connection = Connection::new(&config, Some(options.hub_rate_limit), mandate.controllers.clone());
        let connection = connection.map_err(|error| Error::Config(error.to_string()))?;
        let interpreter = async {
            Starting::new(&connection, &readiness)
                .ready(rules, options.sync_timeout)
                .await
                .map_err(|error| Error::NotReady(error.to_string()))
        };
        let (caches, interpreter) =
            futures::try_join!(sync(&connection, &readiness, options.sync_timeout), interpreter)?;
        drop(starting);
        tracing::info!(hub = %config.cluster_url, version = env!("CARGO_PKG_VERSION"), "ready");

        if let Some(election) = &options.leader_election {
            let namespace = election.namespace.as_ref().unwrap_or(&options.system_namespace);
            bootstrap::namespace(&unlimited, namespace).await?;
            leadership.insert(Leadership::new(&unlimited, namespace, election, &mandate)).acquire().await;
        }
        let (recorder, sending) = Recorder::new(&connection);
        tasks.spawn("event recorder", sending);
        let hub = Arc::new(Hub::new(options, connection, caches, interpreter, Events(recorder), metrics, mandate));
        tasks.start_controllers(&hub);

        let Some(leadership) = leadership else { return Err(tasks.first_death().await) };
        let schedule_all = || hub.queues.scheduler.add_all(hub.caches.bindings.all_keys(), Priority::Backlog);
        Err(tokio::select! { error = leadership.hold(schedule_all) => error, error = tasks.first_death() => error })
    }
}

async fn listen(address: Option<SocketAddr>) -> Result<Option<TcpListener>, Error> {
    let Some(address) = address else { return Ok(None) };
    TcpListener::bind(address).await.map(Some).map_err(|cause| Error::Listen { address, cause })
}

async fn sync(connection: &Connection, readiness: &Readiness, patience: Duration) -> Result<Caches, Error> {
    let overdue = async {
        tokio::time::sleep(patience).await;
        Error::NotReady(format!("after {} s, still waiting for {}", patience.as_secs(), readiness.awaited().join(", ")))
    };
    tokio::select! { caches = Caches::sync(connection, readiness) => Ok(caches), error = overdue => Err(error) }
}

/// Tasks that are meant to run for ever. The end of any one ends the manager.
#[derive(Default)]
struct Tasks {
    running: JoinSet<()>,
    names: HashMap<tokio::task::Id, &'static str>,
}

impl Tasks {
    fn spawn(&mut self, name: &'static str, task: impl Future + Send + 'static) {
        self.names.insert(self.running.spawn(async { drop(task.await) }).id(), name);
    }

    fn drive<R: Reconciler>(&mut self, name: &'static str, queue: &Queue<R::Key>, workers: usize, reconciler: R) {
        let queue = queue.clone();
        self.spawn(name, async move { queue.run(workers, Arc::new(reconciler)).await });
    }

    fn start_controllers(&mut self, hub: &Arc<Hub>) {
        let (queues, workers, subscriber) = (&hub.queues, &hub.options.concurrency, hub.clone());
        self.spawn("triggers", async move {
            let _subscriptions = triggers::connect(&subscriber);
            std::future::pending::<()>().await;
        });
        self.spawn("template watcher", hub.templates.clone().run(hub.clone()));
        self.spawn("member supervisor", member::run(hub.clone()));
        self.drive("policy controller", &queues.policies, workers.policies, Policies(hub.clone()));
        self.drive("override policy controller", &queues.overrides, 1, OverridePolicies(hub.clone()));
        self.drive("detector", &queues.templates, workers.templates, Detector::new(hub));
        self.drive("scheduler", &queues.scheduler, workers.templates, Scheduler(hub.clone()));
        self.drive("status controller", &queues.status, workers.bindings, Status(hub.clone()));
        if hub.runs(Controller::Binding) {
            self.drive("binding controller", &queues.bindings, workers.bindings, Bindings(hub.clone()));
        }
        if hub.runs(Controller::Namespace) {
            self.drive("namespace controller", &queues.namespaces, workers.namespaces, Namespaces(hub.clone()));
        }
        if hub.runs(Controller::Cluster) {
            self.drive("cluster controller", &queues.clusters, workers.clusters, Clusters::new(hub));
        }
    }

    async fn first_death(&mut self) -> Error {
        let id = self.running.join_next_with_id().await.map(|end| end.map_or_else(|error| error.id(), |(id, ())| id));
        Error::Stopped(id.and_then(|id| self.names.get(&id).copied()).unwrap_or("manager"))
    }
}
