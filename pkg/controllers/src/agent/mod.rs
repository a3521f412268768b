//! Pull mode: one member's share of the controllers, run from inside it. Every connection goes outwards.
//!
//! ```text
//! identify the member ──▶ lead ──▶ register ──▶ sync ──▶ serve ──┐
//!                                      ▲                         │ the hub is unreachable, or was restored
//!                                      └─────────────────────────┘
//! ```
//!
//! Each round is a `session`, with caches of its own. Between sessions nothing is written to the member's workloads.

mod cluster_watch;
mod credentials;
mod heartbeat;
mod options;
mod registration;
mod rotation;
mod session;
mod tunnel;

use std::{convert::Infallible, sync::Arc, time::Duration};

use keelson_core::object::names::ClusterName;
use keelson_interpreter::Rules;
use keelson_runtime::{
    client::{Connection, Fence},
    endpoints::Readiness,
    events::Recorder,
    lease::Candidate,
    metrics::Metrics,
    queue::Backoff,
};
use prometheus_client::registry::Registry;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use self::cluster_watch::DeletionFlag;
pub use self::options::{AgentElection, AgentOptions, CertRotation, ReportSecrets};
use crate::{
    Error, bootstrap, leadership,
    options::validate_lease_timing,
    tasks::{Tasks, process_metrics},
};

/// Longer than the manager's, because one hub may have thousands of agents.
const AUTHENTICATION_PERIOD: Duration = Duration::from_secs(15);
const BACKOFF: Backoff = Backoff { base: Duration::from_millis(200), max: Duration::from_secs(5) };

/// Registers a member with a hub, reports on it, and executes its Works.
pub struct Agent {
    hub: kube::Config,
    member: kube::Config,
    options: AgentOptions,
    rules: Vec<Arc<dyn Rules>>,
}

impl Agent {
    /// An agent that connects the cluster of `member` to the hub of `hub`. Nothing is contacted before
    /// [`run`](Self::run).
    pub fn new(hub: kube::Config, member: kube::Config, options: AgentOptions) -> Self {
        Self { hub, member, options, rules: Vec::new() }
    }

    /// Adds rules written in Rust, as [`Manager::with_rules`](crate::Manager::with_rules) does. Give both the same.
    #[must_use]
    pub fn with_rules(mut self, rules: impl Rules + 'static) -> Self {
        self.rules.push(Arc::new(rules));
        self
    }

    /// Runs on the current tokio runtime until `shutdown` is cancelled, and then releases its Lease in the member.
    ///
    /// An unreachable hub is not an error: the agent keeps trying, and is not ready meanwhile.
    pub async fn run(self, shutdown: CancellationToken) -> Result<(), Error> {
        let mut tasks = Tasks::default();
        let mut candidate = None;
        let outcome = shutdown.run_until_cancelled(Box::pin(self.serve(&mut tasks, &mut candidate))).await;
        tasks.shutdown().await;
        if let Some(candidate) = &mut candidate {
            candidate.release().await;
        }
        match outcome {
            None => Ok(()),
            Some(Err(error)) => Err(error),
        }
    }

    async fn serve(self, tasks: &mut Tasks, candidate: &mut Option<Candidate>) -> Result<Infallible, Error> {
        let Self { hub: hub_config, member: member_config, options, rules } = self;
        validate(&options).map_err(Error::Options)?;
        if let Some(election) = &options.leader_election {
            validate_lease_timing(&election.timing)?;
        }
        let fence = if options.leader_election.is_some() { Fence::closed() } else { Fence::open() };
        let hub = Connection::for_hub(&hub_config, options.hub_rate_limit, fence.clone())
            .map_err(|error| Error::Config(error.to_string()))?;
        let to_member = |limit, fence| {
            Connection::new(&member_config, limit, fence).map_err(|error| Error::MemberConfig(error.to_string()))
        };
        let member = to_member(Some(options.member_rate_limit), fence.clone())?;

        let readiness = Readiness::default();
        let mut registry = Registry::default();
        let mut starting = Some(readiness.wait_for("the start-up"));
        let rotation = rotation::Rotation::new(&hub_config, &hub, &member, &fence, &mut registry);
        if let Some((rotation, settings)) = rotation.zip(options.cert_rotation.clone()) {
            tasks.spawn("certificate rotation", rotation.run(settings));
        }
        let metrics = process_metrics(registry);
        tasks.serve_health(options.health_address, &readiness).await?;
        tasks.serve_metrics(options.metrics_address, &metrics).await?;
        for (server, connection) in [("the hub", &hub), ("the member", &member)] {
            let checking = connection.clone().report_authentication(server, AUTHENTICATION_PERIOD, readiness.clone());
            tasks.spawn("authentication check", checking);
        }
        let id = retry_until_ok(&readiness, "the member's identity", || keelson_members::cluster_id(&member)).await;
        let (recorder, sending) = Recorder::new(&hub);
        tasks.spawn("event recorder", sending);
        let deletion = DeletionFlag::default();
        let context = AgentContext {
            options,
            rules,
            hub,
            member,
            member_config: member_config.clone(),
            id,
            readiness,
            metrics,
            recorder,
            deletion,
        };

        if let Some(election) = &context.options.leader_election {
            // The Lease keeps this connection to itself, so no flood of writes can delay a renewal.
            let unlimited = to_member(None, Fence::open())?;
            if let Err(error) = bootstrap::ensure_namespace(&unlimited, &election.namespace).await {
                tracing::debug!("{error}");
            }
            let name = format!("karmada-agent-{}", context.options.cluster_name);
            let identity = leadership::identity();
            let ours = Candidate::new(&unlimited, &election.namespace, &name, &identity, election.timing, fence);
            let elected = candidate.insert(ours).acquire();
            tokio::select! { () = elected => {}, never = context.stand_by(&mut starting) => match never {} }
        }

        let leading = async {
            match candidate {
                Some(candidate) => Error::LeadershipLost(candidate.hold().await.to_string()),
                None => std::future::pending().await,
            }
        };
        Err(tokio::select! {
            error = context.run_sessions(starting) => error,
            error = leading => error,
            error = tasks.first_exit() => error,
        })
    }
}

/// The agent's state that is kept from one session with the hub to the next.
struct AgentContext {
    options: AgentOptions,
    rules: Vec<Arc<dyn Rules>>,
    hub: Connection,
    member: Connection,
    member_config: kube::Config,
    /// The cluster ID, which is the UID of the member's kube-system namespace.
    id: String,
    readiness: Readiness,
    metrics: Metrics,
    recorder: Recorder,
    deletion: DeletionFlag,
}

fn validate(options: &AgentOptions) -> Result<(), String> {
    let name = &options.cluster_name;
    name.parse::<ClusterName>().map_err(|invalid| format!("{name:?} can't name a Cluster: {invalid}"))?;
    if options.report_secrets.credentials && credentials::is_reserved(name) {
        return Err(format!("the name {name} is reserved for the account that impersonates users; choose another"));
    }
    if !(options.lease_renew_fraction > 0.0 && options.lease_renew_fraction < 1.0) {
        return Err("the share of its duration after which the Lease is renewed must lie between 0 and 1".into());
    }
    if options.lease_duration < Duration::from_secs(1) || options.clusters.status_period.is_zero() {
        return Err("the Lease must last at least a second, and the status period can't be zero".into());
    }
    if let Some(rotation) = &options.cert_rotation {
        if rotation.check_period.is_zero() {
            return Err("the period at which the certificate is checked can't be zero".into());
        }
        if !(0.0..=1.0).contains(&rotation.remaining_threshold) {
            return Err("the share of its life at which the certificate is renewed must be from 0 to 1".into());
        }
    }
    Ok(())
}

/// Retries `attempt` until it succeeds. Meanwhile `/readyz` shows the latest error, and each new error is logged.
async fn retry_until_ok<T, E: ToString, F>(readiness: &Readiness, what: &str, attempt: impl Fn() -> F) -> T
where
    F: Future<Output = Result<T, E>>,
{
    let pending = readiness.wait_for(what);
    let mut failures = 0_u32;
    let mut logged = String::new();
    loop {
        let message = match attempt().await {
            Ok(value) => return value,
            Err(error) => error.to_string(),
        };
        if message != logged {
            tracing::warn!("waiting for {what}: {message}");
            pending.set_error(message.clone());
            logged = message;
        }
        failures = failures.saturating_add(1);
        sleep(BACKOFF.after(failures)).await;
    }
}
