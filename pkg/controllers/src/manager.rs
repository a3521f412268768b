//! Starts the hub's controllers in order, and stops them together.
//!
//! ```text
//! namespaces and CRDs ──▶ configuration ──▶ bindings and Works ──▶ ready ──▶ the controllers of every replica
//!                                       └─▶ the Lease ──▶ catch-up and warm-up ──▶ the leader's controllers
//! ```

use std::{sync::Arc, time::Duration};

use futures::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use keelson_admission::Admission;
use keelson_api::keys::namespace;
use keelson_apiserver::{ApiServer, tunnel::Agents};
use keelson_interpreter::{InterpreterLoader, Rules};
use keelson_members::Members;
use keelson_runtime::{
    client::Connection,
    endpoints::{Pending, Readiness},
    events::Recorder,
    metrics::Metrics,
    queue::Backoff,
};
use keelson_state::{HubConfiguration, HubLoader, HubState, Progress};
use prometheus_client::registry::Registry;
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};
use tokio_util::sync::CancellationToken;

use crate::{
    Controller, Error, Options, bootstrap, controllers,
    estimator::MemberEstimator,
    leader_start::LeaderStart,
    leadership::{Leadership, WriteFences},
    member_reader::MemberReader,
    tasks::Tasks,
    warm_up::{Delivery, RecentEdits},
    wiring::{Context, Wiring},
    writer::Writer,
};

const AUTHENTICATION_PERIOD: Duration = Duration::from_secs(5);
const WEBHOOK_BACKOFF: Backoff = Backoff { base: Duration::from_millis(200), max: Duration::from_secs(3) };

/// Every hub controller, the scheduler, admission and the aggregated APIs.
pub struct Manager {
    hub: kube::Config,
    options: Options,
    rules: Vec<Arc<dyn Rules>>,
    state: watch::Sender<Option<Arc<HubState>>>,
}

/// What the first phase of the start-up, which installs the namespaces and CRDs, hands to the second.
struct Startup {
    readiness: Readiness,
    /// Keeps `/readyz` failing until it is dropped.
    starting: Pending,
    metrics: Metrics,
    /// The connection for Leases, which has no rate limit.
    unlimited: Connection,
    /// The servers' handle on the cache of Clusters, which is filled in once that has synced.
    clusters: keelson_admission::Clusters,
    agents: Agents,
}

impl Manager {
    /// A manager for the hub that `hub` points to. Nothing is contacted before [`run`](Self::run).
    pub fn new(hub: kube::Config, mut options: Options) -> Self {
        options.scope = options.scope.reserving(&options.system_namespace);
        Self { hub, options, rules: Vec::new(), state: watch::Sender::default() }
    }

    /// The manager's caches, from when they have synced. The type is internal.
    #[doc(hidden)]
    pub fn hub_state(&self) -> watch::Receiver<Option<Arc<HubState>>> {
        self.state.subscribe()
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
        let mut tasks = Tasks::default();
        let mut leadership = None;
        let outcome = shutdown.run_until_cancelled(Box::pin(self.serve(&mut tasks, &mut leadership))).await;
        tasks.shutdown().await;
        if let Some(leadership) = &mut leadership {
            leadership.release().await;
        }
        outcome.unwrap_or(Ok(()))
    }

    async fn serve(self, tasks: &mut Tasks, leadership: &mut Option<Leadership>) -> Result<(), Error> {
        self.options.validate()?;
        let readiness = Readiness::default();
        let starting = readiness.wait_for("the start-up");
        let mut registry = Registry::default();
        let admission = match self.options.admission.clone() {
            Some(settings) => Some(Admission::bind(settings, &readiness, &mut registry).await?),
            None => None,
        };
        let api_server = match self.options.api.clone() {
            Some(settings) => Some(ApiServer::bind(settings, &readiness).await?),
            None => None,
        };
        let metrics = crate::tasks::process_metrics(registry);
        tasks.serve_health(self.options.health_address, &readiness).await?;
        tasks.serve_metrics(self.options.metrics_address, &metrics).await?;

        // Leases keep this connection to themselves, so no flood of writes can delay a renewal.
        let unlimited = bootstrap::connect(&self.hub).await?;
        let checking = unlimited.clone().report_authentication("the hub", AUTHENTICATION_PERIOD, readiness.clone());
        tasks.spawn("authentication check", checking);
        let namespace = &self.options.system_namespace;
        retry_webhook_failures(&starting, self.options.sync_timeout, || async {
            bootstrap::ensure_namespace(&unlimited, namespace).await?;
            bootstrap::ensure_namespace(&unlimited, namespace::CLUSTER).await?;
            bootstrap::ensure_crds(&unlimited, api_server.is_some()).await
        })
        .await?;

        let startup = Startup {
            readiness,
            starting,
            metrics,
            unlimited,
            clusters: Default::default(),
            agents: Agents::default(),
        };
        let mut servers = FuturesUnordered::<BoxFuture<Error>>::new();
        if let Some(admission) = admission {
            let hub = bootstrap::connect(&self.hub).await?;
            servers.push(admission.run(hub, namespace.clone(), startup.clusters.clone()).map(Error::from).boxed());
        }
        if let Some(api_server) = api_server {
            let hub = bootstrap::connect(&self.hub).await?;
            let serving = api_server.run(
                hub,
                namespace.clone(),
                startup.clusters.clone(),
                startup.agents.clone(),
                startup.metrics.clone(),
            );
            servers.push(serving.map(Error::from).boxed());
        }
        tokio::select! {
            Some(error) = servers.next() => Err(error),
            end = self.run_controllers(startup, tasks, leadership) => end,
        }
    }

    async fn run_controllers(
        self,
        startup: Startup,
        tasks: &mut Tasks,
        leadership: &mut Option<Leadership>,
    ) -> Result<(), Error> {
        let Self { hub: config, options, rules, state } = self;
        let Startup { readiness, starting, metrics, unlimited, clusters, agents } = startup;
        let fences = WriteFences::new(options.leader_election.is_some());
        let connection = Connection::for_hub(&config, options.hub_rate_limit, fences.controllers.clone());
        let connection = connection.map_err(|error| Error::Config(error.to_string()))?;
        let mut candidacy = None;
        if let Some(election) = &options.leader_election {
            let namespace = election.namespace.as_ref().unwrap_or(&options.system_namespace);
            let leadership = leadership.insert(Leadership::new(&unlimited, namespace, election, &fences));
            let before_lists = leadership.observe().await;
            candidacy = Some((leadership, before_lists));
        }

        let deadline = SyncDeadline::new(&readiness, options.sync_timeout);
        let interpreter = InterpreterLoader::new(&connection, &readiness).ready(rules, options.sync_timeout);
        let scheduler_fence = fences.scheduler.clone();
        let syncing = HubConfiguration::sync(&connection, &readiness, interpreter, options.settings(), scheduler_fence);
        let configuration = deadline.enforce(syncing).await?.map_err(|error| Error::NotReady(error.to_string()))?;
        clusters.get_or_init(|| configuration.clusters.clone());
        if let Some(namespace) = options.leader_election.as_ref().and_then(|election| election.namespace.as_ref()) {
            retry_webhook_failures(&starting, options.sync_timeout, || {
                bootstrap::ensure_namespace(&unlimited, namespace)
            })
            .await?;
        }

        let (recorder, sending) = Recorder::new(&connection);
        tasks.spawn("event recorder", sending);
        let loader = HubLoader::new(configuration.clone());
        tasks.spawn("template watcher", loader.clone().watch_templates(metrics.clone()));
        let members = Arc::new(Members::default());
        let registry = controllers::members::push_members(&configuration, members.clone(), &options, &fences);
        tasks.spawn_controller("member registry", registry, options.backoff, &metrics);
        let member_reader = MemberReader { clusters: configuration.clusters.clone(), members: members.clone(), agents };
        if let Some(settings) = options.estimator.clone() {
            let estimator = MemberEstimator::new(member_reader.clone(), settings, &metrics);
            configuration.estimator.get_or_init(|| Box::new(estimator));
        }

        let (start_leading, is_leading) = watch::channel(false);
        let edits = RecentEdits::watch(&configuration, &loader.templates, &metrics);
        let edits_listed = edits.until_listed();
        let leader_start = LeaderStart {
            connection,
            hub: state.subscribe(),
            edits,
            delivery: Delivery::new(configuration, members.clone(), recorder.clone(), metrics.clone(), &options),
            metrics: metrics.clone(),
            sync_timeout: options.sync_timeout,
            start_leading,
        };
        let running = async {
            edits_listed.await;
            let hub = deadline.enforce(loader.load(&readiness)).await?;
            state.send_replace(Some(hub.clone()));
            drop(starting);
            tracing::info!(hub = %config.cluster_url, version = env!("CARGO_PKG_VERSION"), "ready");
            let progress = Arc::new(Progress::new(options.runs(Controller::Binding)));
            let writer = Writer { hub: hub.clone(), progress: progress.clone(), recorder, turns: Arc::default() };
            let context = Arc::new(Context { options, hub, members, member_reader, progress, writer, metrics, fences });
            controllers::start_all(&mut Wiring { context, tasks, is_leading });
            Err(tasks.first_exit().await)
        };
        tokio::select! { biased; end = running => end, error = leader_start.lead(candidacy) => Err(error) }
    }
}

/// Retries `write` while an admission webhook can't be called. A hub's webhooks may come up after the manager does, and
/// until then they fail the writes that they intercept.
async fn retry_webhook_failures<F>(starting: &Pending, limit: Duration, write: impl Fn() -> F) -> Result<(), Error>
where
    F: Future<Output = Result<(), Error>>,
{
    let started = Instant::now();
    let mut failures = 0_u32;
    loop {
        match write().await {
            // The API server gives this failure no status code or reason of its own, so the text is matched.
            Err(error) if error.to_string().contains("failed calling webhook") && started.elapsed() < limit => {
                failures = failures.saturating_add(1);
                if failures == 1 {
                    tracing::warn!("trying again for up to {} s: {error}", limit.as_secs());
                }
                starting.set_error(error.to_string());
                sleep(WEBHOOK_BACKOFF.after(failures)).await;
            }
            outcome => return outcome,
        }
    }
}

/// The time by which every cache that is always watched must have been listed.
struct SyncDeadline<'a> {
    readiness: &'a Readiness,
    timeout: Duration,
    started: Instant,
}

impl<'a> SyncDeadline<'a> {
    fn new(readiness: &'a Readiness, timeout: Duration) -> Self {
        Self { readiness, timeout, started: Instant::now() }
    }

    async fn enforce<T>(&self, syncing: impl Future<Output = T>) -> Result<T, Error> {
        let overdue = async {
            sleep(self.timeout.saturating_sub(self.started.elapsed())).await;
            let seconds = self.timeout.as_secs();
            Error::NotReady(format!("after {seconds} s, still waiting for {}", self.readiness.awaited().join(", ")))
        };
        // The timeout is polled first, so that its message can name the caches that readiness still waits for.
        tokio::select! {
            biased;
            error = overdue => Err(error),
            synced = syncing => Ok(synced),
        }
    }
}
