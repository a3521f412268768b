//! Starts the hub's controllers in order, and stops them together.

use std::{sync::Arc, time::Duration};

use keelson_admission::Admission;
use keelson_api::keys::namespace;
use keelson_interpreter::{InterpreterLoader, Rules};
use keelson_runtime::{
    client::Connection,
    endpoints::{Pending, Readiness},
    events::Recorder,
    queue::{Backoff, Priority},
};
use prometheus_client::registry::Registry;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::{
    Controller, Error, Options,
    binding::Bindings,
    bootstrap,
    cluster::{self, Clusters},
    detector::Detector,
    events::Events,
    hub::{Caches, Hub},
    leadership::{Leadership, WriteFences},
    member,
    metrics::Metrics,
    namespace::Namespaces,
    policy::{OverridePolicies, Policies},
    scheduler::Scheduler,
    status::Status,
    tasks::Tasks,
    triggers,
};

const WEBHOOK_BACKOFF: Backoff = Backoff { base: Duration::from_millis(200), max: Duration::from_secs(3) };

/// Every hub controller, the scheduler, and admission.
pub struct Manager {
    hub: kube::Config,
    options: Options,
    rules: Vec<Arc<dyn Rules>>,
}

/// What there is once the hub has its namespaces and CRDs.
struct Start {
    readiness: Readiness,
    starting: Pending,
    metrics: Metrics,
    unlimited: Connection,
    clusters: keelson_admission::Clusters,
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
        tasks.shutdown().await;
        if let Some(leadership) = &mut leadership {
            leadership.release().await;
        }
        outcome.unwrap_or(Ok(()))
    }

    async fn serve(self, tasks: &mut Tasks, leadership: &mut Option<Leadership>) -> Result<(), Error> {
        let (readiness, mut registry) = (Readiness::default(), Registry::default());
        let (starting, metrics) = (readiness.wait_for("the start-up"), Metrics::new(&mut registry));
        let admission = match self.options.admission.clone() {
            Some(settings) => Some(Admission::bind(settings, &readiness, &mut registry).await?),
            None => None,
        };
        tasks.serve_health(self.options.health_address, &readiness).await?;
        tasks.serve_metrics(self.options.metrics_address, registry).await?;

        // Leases keep this connection to themselves, so no flood of writes can delay a renewal.
        let unlimited = bootstrap::connect(&self.hub).await?;
        let (namespace, patience) = (&self.options.system_namespace, self.options.sync_timeout);
        past_webhooks(&starting, patience, || async {
            bootstrap::namespace(&unlimited, namespace).await?;
            bootstrap::namespace(&unlimited, namespace::CLUSTER).await?;
            bootstrap::crds(&unlimited).await
        })
        .await?;

        let start = Start { readiness, starting, metrics, unlimited, clusters: Default::default() };
        let Some(admission) = admission else { return self.control(start, tasks, leadership).await };
        let admitting = admission.run(bootstrap::connect(&self.hub).await?, namespace.clone(), start.clusters.clone());
        tokio::select! { error = admitting => Err(error.into()), end = self.control(start, tasks, leadership) => end }
    }

    async fn control(self, start: Start, tasks: &mut Tasks, leadership: &mut Option<Leadership>) -> Result<(), Error> {
        let Self { hub: config, options, rules } = self;
        let Start { readiness, starting, metrics, unlimited, clusters } = start;
        let mandate = WriteFences::new(options.leader_election.is_some());
        let connection = Connection::new(&config, Some(options.hub_rate_limit), mandate.controllers.clone());
        let connection = connection.map_err(|error| Error::Config(error.to_string()))?;
        let interpreter = async {
            InterpreterLoader::new(&connection, &readiness)
                .ready(rules, options.sync_timeout)
                .await
                .map_err(|error| Error::NotReady(error.to_string()))
        };
        let (caches, interpreter) =
            futures::try_join!(sync(&connection, &readiness, options.sync_timeout), interpreter)?;
        clusters.get_or_init(|| caches.clusters.clone());
        if let Some(namespace) = options.leader_election.as_ref().and_then(|election| election.namespace.as_ref()) {
            past_webhooks(&starting, options.sync_timeout, || bootstrap::namespace(&unlimited, namespace)).await?;
        }
        drop(starting);
        tracing::info!(hub = %config.cluster_url, version = env!("CARGO_PKG_VERSION"), "ready");
        tasks.spawn("takeover notice", crate::takeover::run(connection.clone()));

        if let Some(election) = &options.leader_election {
            let namespace = election.namespace.as_ref().unwrap_or(&options.system_namespace);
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

/// A hub's webhooks may come up after the manager does, and until then they fail the writes that they intercept.
async fn past_webhooks<F>(starting: &Pending, patience: Duration, write: impl Fn() -> F) -> Result<(), Error>
where
    F: Future<Output = Result<(), Error>>,
{
    let (started, mut failures) = (Instant::now(), 0_u32);
    loop {
        match write().await {
            // The refusal has no code or reason of its own.
            Err(error) if error.to_string().contains("failed calling webhook") && started.elapsed() < patience => {
                failures = failures.saturating_add(1);
                if failures == 1 {
                    tracing::warn!("trying again for up to {} s: {error}", patience.as_secs());
                }
                starting.set_error(error.to_string());
                sleep(WEBHOOK_BACKOFF.after(failures)).await;
            }
            outcome => return outcome,
        }
    }
}

async fn sync(connection: &Connection, readiness: &Readiness, patience: Duration) -> Result<Caches, Error> {
    let overdue = async {
        sleep(patience).await;
        Error::NotReady(format!("after {} s, still waiting for {}", patience.as_secs(), readiness.awaited().join(", ")))
    };
    tokio::select! { caches = Caches::sync(connection, readiness) => Ok(caches), error = overdue => Err(error) }
}

impl Tasks {
    fn start_controllers(&mut self, hub: &Arc<Hub>) {
        let (queues, workers, subscriber) = (&hub.queues, &hub.options.concurrency, hub.clone());
        self.spawn("triggers", async move {
            // No controller has anything to do before the triggers are connected.
            while subscriber.options.leader_election.is_some()
                && let Err(error) = subscriber.caches.doubt_the_past().await
            {
                tracing::warn!("cannot tell how current the caches are: {error}");
                sleep(Duration::from_secs(1)).await;
            }
            let _subscriptions = triggers::connect(&subscriber);
            std::future::pending::<()>().await;
        });
        self.spawn("settings publisher", crate::settings::publish(hub.clone()));
        self.spawn("template watcher", hub.templates.clone().run(hub.clone()));
        self.spawn("member supervisor", member::run(hub.clone()));
        self.spawn("failover controllers", crate::failover::run(hub.clone()));
        self.spawn("autoscaling controllers", crate::autoscaling::run(hub.clone()));
        self.drive("policy controller", &queues.policies, workers.policies, Policies(hub.clone()));
        self.drive("override policy controller", &queues.overrides, 1, OverridePolicies(hub.clone()));
        self.drive("detector", &queues.templates, workers.templates, Detector::new(hub));
        self.drive("scheduler", &queues.scheduler, workers.templates, Scheduler(hub.clone()));
        self.drive("status controller", &queues.status, workers.bindings, Status(hub.clone()));
        if hub.runs(Controller::AgentCsrApproving) {
            self.spawn("agent approver", crate::approver::run(hub.clone()));
        }
        if hub.runs(Controller::Binding) {
            self.drive("binding controller", &queues.bindings, workers.bindings, Bindings(hub.clone()));
        }
        if hub.runs(Controller::WorkloadRebalancer) {
            self.spawn("workload rebalancer", crate::rebalancer::run(hub.clone()));
        }
        if hub.runs(Controller::Namespace) {
            self.drive("namespace controller", &queues.namespaces, workers.namespaces, Namespaces(hub.clone()));
        }
        if hub.runs(Controller::Cluster) {
            self.drive("cluster controller", &queues.clusters, workers.clusters, Clusters::new(hub));
            self.spawn("agent monitor", cluster::monitor::run(hub.clone()));
        }
    }
}
